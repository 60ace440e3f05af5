//! Vector instructions that the specification leaves opaque, gets wrong, or spells out bit by bit.

use surely_ir::BinaryOp::{self, *};
use surely_ir::{UnaryOp, Width, mask};

use super::Instruction;
use crate::graph::{Graph, Value};
use crate::pcode::{Lanes, Place, Result, Unsupported};
use crate::registers::Cell;

/// How to read a number.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sign {
    Signed,
    Unsigned,
}

impl Sign {
    fn less(self) -> BinaryOp {
        if self == Self::Signed { SignedLess } else { Less }
    }

    /// The same number at twice the width.
    pub fn widen(self, graph: &mut Graph, value: Value, width: Width) -> Value {
        if self == Self::Signed { graph.sign_extend(value, width, 2 * width) } else { value }
    }

    /// The number of `width` bits that is nearest to a signed one of twice as many.
    fn saturate(self, graph: &mut Graph, value: Value, width: Width) -> Value {
        let (least, greatest) =
            if self == Self::Signed { (!mask(width - 1), mask(width - 1)) } else { (0, mask(width)) };
        let is_below = graph.with_constant(SignedLess, 2 * width, value, least);
        let is_within = graph.with_constant(SignedLessOrEqual, 2 * width, value, greatest);
        let [least, greatest] = [least, greatest].map(|limit| graph.constant(limit & mask(width)));
        let narrow = graph.extract(value, 0, width);
        let capped = graph.select(is_within, narrow, greatest);
        graph.select(is_below, least, capped)
    }

    pub fn saturating(
        self,
        graph: &mut Graph,
        op: BinaryOp,
        width: Width,
        left: Value,
        right: Value,
    ) -> Value {
        let [left, right] = [left, right].map(|value| self.widen(graph, value, width));
        let exact = graph.binary(op, 2 * width, left, right);
        self.saturate(graph, exact, width)
    }
}

/// By the letter that ends a mnemonic.
pub fn element_width(letter: u8) -> Width {
    8 << b"bwd".iter().take_while(|known| **known != letter).count()
}

pub fn split(graph: &mut Graph, lanes: &[Value], width: Width) -> Vec<Value> {
    let places = lanes.iter().flat_map(|lane| (0..64).step_by(width.into()).map(move |low| (*lane, low)));
    places.map(|(lane, low)| graph.extract(lane, low, width)).collect()
}

pub fn join(graph: &mut Graph, elements: &[Value], width: Width) -> Lanes {
    let (low, high) = elements.split_at(elements.len() / 2);
    [low, high].map(|half| graph.join(half, width))
}

/// The sum of the distances between bytes.
pub fn distance(graph: &mut Graph, left: &[Value], right: &[Value]) -> Value {
    left.iter().zip(right).fold(Value::ZERO, |sum, (&left, &right)| {
        let is_less = graph.binary(Less, 8, left, right);
        let (up, down) = (graph.binary(Subtract, 8, right, left), graph.binary(Subtract, 8, left, right));
        let distance = graph.select(is_less, up, down);
        graph.binary(Add, 16, sum, distance)
    })
}

impl Instruction<'_, '_> {
    pub fn operand(&mut self, position: u32) -> Result<Place> {
        match self.operands {
            Some(operands) => Ok(operands[position as usize]),
            None => self.code.operand(position),
        }
    }

    pub fn vector_operand(&mut self, position: u32) -> Result<(Place, Lanes)> {
        let place = self.operand(position)?;
        Ok((place, self.code.read_lanes(place)?))
    }

    /// An operand that has only `size` bytes if it is in memory, whatever the specification says.
    pub fn narrow_operand(&mut self, position: u32, size: u8) -> Result<Lanes> {
        let place = self.operand(position)?;
        self.code.read_lanes(place.address().map_or(place, |address| Place::memory(address, size)))
    }

    /// The immediate, where it has one byte.
    pub fn last_byte(&self) -> u8 {
        self.bytes[self.bytes.len() - 1]
    }

    /// Whether the first operand has one lane.
    fn is_mmx(&mut self) -> Result<bool> {
        Ok(self.operand(0)?.size == 8)
    }

    /// Does to the x87 stack what an instruction does that names an MMX register.
    pub fn note_mmx(&mut self) {
        let stack = self.layout.x87.stack;
        for position in [0, 1] {
            let offset = self.operand(position).ok().and_then(Place::register);
            if let Some(Cell::Register { slot, .. }) = offset.map(|offset| self.code.file.cell(offset as u32))
                && let Some([_, head]) = stack.into_iter().find(|number| number[0] == slot)
            {
                self.enter_mmx(u8::MAX);
                if position == 0 {
                    let ones = self.code.graph.constant(mask(16));
                    self.code.set(head, ones);
                }
            }
        }
    }

    /// Replaces the first operand by a function of the first two.
    pub fn combine(&mut self, function: impl FnOnce(&mut Graph, Lanes, Lanes) -> Lanes) -> Result {
        let ((target, left), (_, right)) = (self.vector_operand(0)?, self.vector_operand(1)?);
        let result = function(&mut self.code.graph, left, right);
        self.code.write_lanes(target, result)
    }

    /// The same, for each pair of elements.
    pub fn zip(&mut self, width: Width, function: impl Fn(&mut Graph, Value, Value) -> Value) -> Result {
        self.combine(|graph, left, right| {
            let pairs = split(graph, &left, width).into_iter().zip(split(graph, &right, width));
            let results: Vec<_> = pairs.map(|(left, right)| function(graph, left, right)).collect();
            join(graph, &results, width)
        })
    }

    pub fn move_whole(&mut self) -> Result {
        let (target, source) = (self.operand(0)?, self.operand(1)?);
        self.code.copy(target, source)
    }

    pub fn elementwise(&mut self, op: BinaryOp, width: Width) -> Result {
        self.zip(width, |graph, left, right| graph.binary(op, width, left, right))
    }

    /// `pandn`.
    pub fn and_not(&mut self) -> Result {
        self.zip(64, |graph, left, right| {
            let inverted = graph.unary(UnaryOp::Not, 64, left);
            graph.binary(And, 64, inverted, right)
        })
    }

    /// Sets each element to ones where the second operand's stands in this relation to it, and else to zeros.
    pub fn compare_elements(&mut self, op: BinaryOp, width: Width) -> Result {
        self.zip(width, |graph, left, right| {
            let holds = graph.binary(op, width, right, left);
            graph.sign_extend(holds, 1, width)
        })
    }

    /// Picks the low half from one operand, and the high half from the second.
    pub fn shuffle(&mut self, width: Width, low_source: usize) -> Result {
        let (order, count) = (self.last_byte(), 128 / width);
        self.combine(|graph, left, right| {
            let sources = [[left, right][low_source], right].map(|lanes| split(graph, &lanes, width));
            let pick = |index: u8| {
                sources[usize::from(index >= count / 2)]
                    [usize::from(order >> (index * count / 2) & (count - 1))]
            };
            join(graph, &(0..count).map(pick).collect::<Vec<_>>(), width)
        })
    }

    pub fn minimum(&mut self, sign: Sign, width: Width) -> Result {
        self.zip(width, |graph, left, right| {
            let is_less = graph.binary(sign.less(), width, left, right);
            graph.select(is_less, left, right)
        })
    }

    pub fn maximum(&mut self, sign: Sign, width: Width) -> Result {
        self.zip(width, |graph, left, right| {
            let is_less = graph.binary(sign.less(), width, left, right);
            graph.select(is_less, right, left)
        })
    }

    pub fn saturating(&mut self, op: BinaryOp, sign: Sign, width: Width) -> Result {
        self.zip(width, |graph, left, right| sign.saturating(graph, op, width, left, right))
    }

    pub fn average(&mut self, width: Width) -> Result {
        self.zip(width, |graph, left, right| {
            let sum = graph.binary(Add, 2 * width, left, right);
            let rounded = graph.with_constant(Add, 2 * width, sum, 1);
            graph.extract(rounded, 1, width)
        })
    }

    pub fn multiply_and_add(&mut self) -> Result {
        self.zip(32, |graph, left, right| {
            let [low, high] = [0, 16].map(|low| {
                let [left, right] = [left, right].map(|pair| {
                    let word = graph.extract(pair, low, 16);
                    graph.sign_extend(word, 16, 32)
                });
                graph.binary(Multiply, 32, left, right)
            });
            graph.binary(Add, 32, low, high)
        })
    }

    pub fn sum_distances(&mut self) -> Result {
        self.zip(64, |graph, left, right| {
            let [left, right] = [left, right].map(|lane| split(graph, &[lane], 8));
            distance(graph, &left, &right)
        })
    }

    /// Turns each element of both operands into one of half its width.
    pub fn narrow(&mut self, width: Width, function: impl Fn(&mut Graph, Value) -> Value) -> Result {
        let is_mmx = self.is_mmx()?;
        self.combine(|graph, left, right| {
            let lanes = if is_mmx { [[left[0], right[0]]; 2] } else { [left, right] };
            let wide = split(graph, lanes.as_flattened(), width);
            let narrow: Vec<_> = wide.into_iter().map(|value| function(graph, value)).collect();
            join(graph, &narrow, width / 2)
        })
    }

    pub fn pack(&mut self, sign: Sign, width: Width) -> Result {
        self.narrow(2 * width, |graph, value| sign.saturate(graph, value, width))
    }

    /// Takes elements in turn from one half of each operand.
    pub fn interleave(&mut self, width: Width, half: usize) -> Result {
        let (lane, first) = if self.is_mmx()? { (0, half) } else { (half, 0) };
        self.combine(|graph, left, right| {
            let pairs =
                split(graph, &[left[lane]], width).into_iter().zip(split(graph, &[right[lane]], width));
            let lanes = join(graph, &pairs.flat_map(<[Value; 2]>::from).collect::<Vec<_>>(), width);
            [lanes[first], lanes[1]]
        })
    }

    pub fn shuffle_words(&mut self, lane: usize) -> Result {
        let order = self.last_byte();
        self.combine(|graph, _, mut source| {
            let words = [0, 2, 4, 6].map(|low| graph.extract(source[lane], 16 * (order >> low & 3), 16));
            source[lane] = graph.join(&words, 16);
            source
        })
    }

    /// `pinsrw`.
    pub fn insert_word(&mut self) -> Result {
        let ((target, mut lanes), word) = (self.vector_operand(0)?, self.elements(1, 16, 1)?[0]);
        let index = self.last_byte() % (target.size / 2);
        let lane = &mut lanes[usize::from(index / 4)];
        *lane = self.code.graph.insert(*lane, 64, word, 16 * (index % 4), 16);
        self.code.write_lanes(target, lanes)
    }

    /// Every element moves by the same count, which is all of the second operand's low lane.
    pub fn shift_elements(&mut self, op: BinaryOp, width: Width) -> Result {
        self.combine(|graph, lanes, [count, _]| {
            let count = graph.at_most(count, 64, width);
            let elements = split(graph, &lanes, width);
            let moved: Vec<_> =
                elements.into_iter().map(|element| graph.binary(op, width, element, count)).collect();
            join(graph, &moved, width)
        })
    }

    /// `direction` is 1 for right and -1 for left.
    pub fn shift_bytes(&mut self, direction: i64) -> Result {
        let bits = 8 * direction * i64::from(self.last_byte());
        self.combine(|graph, lanes, _| [0, 64].map(|low| graph.window(&lanes, low + bits)))
    }

    /// Takes a register's worth of bytes from the two operands side by side.
    pub fn align_bytes(&mut self) -> Result {
        let (bits, count) = (8 * i64::from(self.last_byte()), if self.is_mmx()? { 1 } else { 2 });
        self.combine(|graph, high, low| {
            [0, 64].map(|start| graph.window(&[&low[..count], &high[..count]].concat(), start + bits))
        })
    }

    pub fn shuffle_bytes(&mut self) -> Result {
        let is_mmx = self.is_mmx()?;
        self.combine(|graph, [low, high], indices| {
            let high = if is_mmx { low } else { high };
            let indices = split(graph, &indices, 8).into_iter();
            let pick = |index| {
                let [is_high, is_cleared] = [3, 7].map(|position| graph.bit(index, position));
                let (lane, byte) = (graph.select(is_high, high, low), graph.extract(index, 0, 3));
                let skip = graph.with_constant(ShiftLeft, 8, byte, 3);
                let moved = graph.binary(ShiftRight, 64, lane, skip);
                let picked = graph.extract(moved, 0, 8);
                graph.select(is_cleared, Value::ZERO, picked)
            };
            let bytes: Vec<_> = indices.map(pick).collect();
            join(graph, &bytes, 8)
        })
    }

    pub fn gather_signs(&mut self, width: Width) -> Result {
        let (target, (source, lanes)) = (self.operand(0)?, self.vector_operand(1)?);
        if source.address().is_some() {
            return Err(Unsupported);
        }
        let graph = &mut self.code.graph;
        let signs: Vec<_> =
            split(graph, &lanes, width).into_iter().map(|each| graph.bit(each, width - 1)).collect();
        let signs = graph.join(&signs, 1);
        self.code.write(target, signs)
    }
}
