//! The steps of AES, as FIPS 197 gives them. Byte `4 * column + row` of a vector is that of the state.

use surely_ir::BinaryOp::{ShiftLeft, ShiftRight, Xor};

use super::Instruction;
use super::vector::{join, split};
use crate::graph::{Graph, Value};
use crate::pcode::{Lanes, Result};

/// What the field's polynomial leaves of the eighth power.
const REDUCTION: u8 = 0x1b;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Encrypt,
    Decrypt,
}

/// The S-box, and its inverse.
const BOXES: [[u8; 256]; 2] = {
    // The powers of 3 are all the numbers but zero, so the inverse of one is as far from the other end.
    let (mut powers, mut exponent) = ([1_u8; 256], 1);
    while exponent < 256 {
        let last = powers[exponent - 1];
        powers[exponent] = last ^ last << 1 ^ ((last >> 7) * REDUCTION);
        exponent += 1;
    }
    let mut boxes = [[0; 256]; 2];
    while exponent > 0 {
        exponent -= 1;
        let (byte, inverse) =
            if exponent == 255 { (0, 0) } else { (powers[exponent], powers[255 - exponent]) };
        let rotated =
            inverse.rotate_left(1) ^ inverse.rotate_left(2) ^ inverse.rotate_left(3) ^ inverse.rotate_left(4);
        let substitute = inverse ^ rotated ^ 0x63;
        (boxes[0][byte as usize], boxes[1][substitute as usize]) = (substitute, byte);
    }
    boxes
};

impl Direction {
    fn substitute(self, graph: &mut Graph, byte: Value) -> Value {
        let words = BOXES[self as usize].as_chunks().0.iter();
        let words: Vec<_> = words.map(|word| graph.constant(u64::from_le_bytes(*word))).collect();
        let (word, index) = (graph.pick(&words, byte, 3), graph.extract(byte, 0, 3));
        let skip = graph.with_constant(ShiftLeft, 8, index, 3);
        let moved = graph.binary(ShiftRight, 64, word, skip);
        graph.extract(moved, 0, 8)
    }

    fn mix_columns(self, graph: &mut Graph, state: &[Value]) -> Vec<Value> {
        let factors = if self == Self::Encrypt { [2, 3, 1, 1] } else { [14, 11, 13, 9] };
        let mix = |at: usize| {
            (0..4).fold(Value::ZERO, |sum, step| {
                let product = multiply(graph, state[at & !3 | (at + step) & 3], factors[step]);
                graph.binary(Xor, 8, sum, product)
            })
        };
        (0..16).map(mix).collect()
    }
}

/// In the field.
fn multiply(graph: &mut Graph, byte: Value, factor: u8) -> Value {
    if factor <= 1 {
        return if factor == 1 { byte } else { Value::ZERO };
    }
    let (overflows, reduction) = (graph.bit(byte, 7), graph.constant(REDUCTION.into()));
    let (moved, excess) =
        (graph.with_constant(ShiftLeft, 8, byte, 1), graph.select(overflows, reduction, Value::ZERO));
    let doubled = graph.binary(Xor, 8, moved, excess);
    let (even, odd) = (multiply(graph, doubled, factor / 2), multiply(graph, byte, factor % 2));
    graph.binary(Xor, 8, even, odd)
}

fn add(graph: &mut Graph, left: Lanes, right: Lanes) -> Lanes {
    [0, 1].map(|lane| graph.binary(Xor, 64, left[lane], right[lane]))
}

impl Instruction<'_, '_> {
    pub fn cipher_round(&mut self, direction: Direction, is_last: bool) -> Result {
        let shift = if direction == Direction::Encrypt { 4 } else { 12 };
        self.combine(|graph, state, key| {
            let old = split(graph, &state, 8);
            let new: Vec<_> =
                (0..16).map(|at| direction.substitute(graph, old[(at + at % 4 * shift) % 16])).collect();
            let new = if is_last { new } else { direction.mix_columns(graph, &new) };
            let state = join(graph, &new, 8);
            add(graph, state, key)
        })
    }

    /// `aesimc`.
    pub fn unmix_columns(&mut self) -> Result {
        self.combine(|graph, _, key| {
            let bytes = split(graph, &key, 8);
            let unmixed = Direction::Decrypt.mix_columns(graph, &bytes);
            join(graph, &unmixed, 8)
        })
    }

    /// `aeskeygenassist`.
    pub fn expand_key(&mut self) -> Result {
        let constant = u64::from(self.last_byte()) << 32;
        self.combine(|graph, _, key| {
            key.map(|lane| {
                let [a, b, c, d] = [32, 40, 48, 56].map(|low| {
                    let byte = graph.extract(lane, low, 8);
                    Direction::Encrypt.substitute(graph, byte)
                });
                let words = graph.join(&[a, b, c, d, b, c, d, a], 8);
                graph.with_constant(Xor, 64, words, constant)
            })
        })
    }
}
