//! The integer instructions and moves that came with SSE3 and later.

use surely_ir::BinaryOp::{self, *};
use surely_ir::{UnaryOp, Width};

use super::Instruction;
use super::vector::{Sign, distance, element_width, join, split};
use crate::graph::{Graph, Polynomial, Value};
use crate::pcode::{Place, Result};

pub fn negate_if(graph: &mut Graph, sign: Value, value: Value, width: Width) -> Value {
    let (is_negative, opposite) =
        (graph.is_negative(sign, width), graph.unary(UnaryOp::Negate, width, value));
    graph.select(is_negative, opposite, value)
}

impl Instruction<'_, '_> {
    /// Fills the first operand with the second's elements at these indices.
    pub fn duplicate(&mut self, width: Width, count: u8, indices: &[usize]) -> Result {
        let elements = self.elements(1, width, count)?;
        self.set_elements(width, &indices.iter().map(|index| elements[*index]).collect::<Vec<_>>())
    }

    pub fn absolute(&mut self, width: Width) -> Result {
        self.zip(width, |graph, _, value| negate_if(graph, value, value, width))
    }

    pub fn apply_signs(&mut self, width: Width) -> Result {
        self.zip(width, |graph, value, sign| {
            let (is_zero, signed) = (graph.is_zero(sign, width), negate_if(graph, sign, value, width));
            graph.select(is_zero, Value::ZERO, signed)
        })
    }

    /// Combines neighbouring elements, of the first operand and then of the second.
    pub fn horizontal(&mut self, op: BinaryOp, width: Width, saturates: bool) -> Result {
        self.narrow(2 * width, |graph, pair| {
            let [left, right] = [0, width].map(|low| graph.extract(pair, low, width));
            if saturates {
                Sign::Signed.saturating(graph, op, width, left, right)
            } else {
                graph.binary(op, width, left, right)
            }
        })
    }

    /// `pmaddubsw`.
    pub fn multiply_bytes_and_add(&mut self) -> Result {
        self.zip(16, |graph, left, right| {
            let [low, high] = [0, 8].map(|low| {
                let [left, right] = [left, right].map(|pair| graph.extract(pair, low, 8));
                let right = graph.sign_extend(right, 8, 16);
                graph.binary(Multiply, 16, left, right)
            });
            Sign::Signed.saturating(graph, Add, 16, low, high)
        })
    }

    /// `pmuldq` and `pmuludq`.
    pub fn multiply_low_halves(&mut self, sign: Sign) -> Result {
        self.zip(64, |graph, left, right| {
            let [left, right] = [left, right].map(|lane| {
                let half = graph.extract(lane, 0, 32);
                sign.widen(graph, half, 32)
            });
            graph.binary(Multiply, 64, left, right)
        })
    }

    /// `pmulhrsw`.
    pub fn multiply_fractions(&mut self) -> Result {
        self.zip(16, |graph, left, right| {
            let [left, right] = [left, right].map(|word| graph.sign_extend(word, 16, 32));
            let product = graph.binary(Multiply, 32, left, right);
            let rounded = graph.with_constant(Add, 32, product, 1 << 14);
            graph.extract(rounded, 15, 16)
        })
    }

    /// `pmovsx` and `pmovzx`, by the letters for their widths.
    pub fn extend(&mut self, sign: Sign, letters: [u8; 2]) -> Result {
        let [from, width] = letters.map(element_width);
        let mut elements = self.elements(1, from, 128 / width)?;
        if sign == Sign::Signed {
            elements.iter_mut().for_each(|each| *each = self.code.graph.sign_extend(*each, from, width));
        }
        self.set_elements(width, &elements)
    }

    /// Takes the second operand's elements for which the immediate has a bit.
    pub fn blend(&mut self, width: Width) -> Result {
        let bits = self.last_byte();
        let choices: Vec<_> =
            (0..8).map(|index| self.code.graph.constant((bits >> index & 1).into())).collect();
        self.blend_by(width, &choices)
    }

    /// Takes those for which `xmm0` has a negative one.
    pub fn blend_by_signs(&mut self, width: Width) -> Result {
        let lanes = [0, 1].map(|lane| self.code.get(self.layout.lanes[lane]));
        let graph = &mut self.code.graph;
        let choices: Vec<_> =
            split(graph, &lanes, width).into_iter().map(|each| graph.bit(each, width - 1)).collect();
        self.blend_by(width, &choices)
    }

    fn blend_by(&mut self, width: Width, choices: &[Value]) -> Result {
        self.combine(|graph, left, right| {
            let pairs = split(graph, &left, width).into_iter().zip(split(graph, &right, width));
            let chosen: Vec<_> = pairs
                .zip(choices)
                .map(|((left, right), choice)| graph.select(*choice, right, left))
                .collect();
            join(graph, &chosen, width)
        })
    }

    /// `extractps`.
    pub fn extract_single(&mut self) -> Result {
        let element = self.elements(1, 32, 4)?[usize::from(self.last_byte() & 3)];
        let target = self.operand(0)?;
        self.code.write(target.address().map_or(target, |address| Place::memory(address, 4)), element)
    }

    /// `insertps`.
    pub fn insert_single(&mut self) -> Result {
        let choice = usize::from(self.last_byte());
        let source = if self.operand(1)?.address().is_some() { 0 } else { choice >> 6 };
        let mut elements = self.elements(0, 32, 4)?;
        elements[choice >> 4 & 3] = self.elements(1, 32, source as u8 + 1)?[source];
        (0..4).filter(|index| choice >> index & 1 == 1).for_each(|index| elements[index] = Value::ZERO);
        self.set_elements(32, &elements)
    }

    /// `phminposuw`.
    pub fn least_word(&mut self) -> Result {
        self.combine(|graph, _, source| {
            let words = split(graph, &source, 16).into_iter().zip(0..);
            let first = graph.extract(source[0], 0, 16);
            let (least, position) = words.fold((first, Value::ZERO), |(least, position), (word, index)| {
                let (is_less, index) = (graph.binary(Less, 16, word, least), graph.constant(index));
                (graph.select(is_less, word, least), graph.select(is_less, index, position))
            });
            [graph.concat(position, least, 16, 32), Value::ZERO]
        })
    }

    /// `mpsadbw`.
    pub fn sum_sliding_distances(&mut self) -> Result {
        let choice = usize::from(self.last_byte());
        self.combine(|graph, left, right| {
            let [left, right] = [left, right].map(|lanes| split(graph, &lanes, 8));
            let windows = left[choice & 4..].windows(4).take(8);
            let sums: Vec<_> =
                windows.map(|window| distance(graph, window, &right[4 * (choice & 3)..])).collect();
            join(graph, &sums, 16)
        })
    }

    /// `pclmulqdq`. A checksum's constant is mostly the second factor, so the first one's bits choose.
    pub fn multiply_polynomials(&mut self) -> Result {
        let choice = usize::from(self.last_byte());
        self.combine(|graph, left, right| {
            let (left, right) = (left[choice & 1], right[choice >> 4 & 1]);
            (0..64).fold([Value::ZERO; 2], |sum, index| {
                let (is_set, multiple) =
                    (graph.bit(left, index), graph.shift_lanes_left([right, Value::ZERO], index.into()));
                [0, 1].map(|lane| {
                    let term = graph.select(is_set, multiple[lane], Value::ZERO);
                    graph.binary(Xor, 64, sum[lane], term)
                })
            })
        })
    }

    /// `crc32`.
    pub fn accumulate_checksum(&mut self) -> Result {
        let (target, source) = (self.operand(0)?, self.operand(1)?);
        let (old, data) = (self.code.read(target)?, self.code.read(source)?);
        let old = self.code.graph.extract(old, 0, 32);
        let checksum = self.code.graph.checksum(Polynomial::Castagnoli, old, data, source.width());
        self.code.write(target, checksum)
    }
}
