//! The steps of SHA-1 and SHA-256, with the names that FIPS 180 gives their words.

use surely_ir::BinaryOp::{self, Add, And, Xor};

use super::Instruction;
use super::vector::join;
use crate::graph::{Graph, Value};
use crate::pcode::{Lanes, Result};

/// The words of a vector, the lowest first.
type Words = [Value; 4];

fn words(graph: &mut Graph, lanes: Lanes) -> Words {
    [0, 1, 2, 3].map(|index| graph.extract(lanes[index / 2], 32 * (index as u8 % 2), 32))
}

fn all(graph: &mut Graph, op: BinaryOp, words: &[Value]) -> Value {
    words[1..].iter().fold(words[0], |result, word| graph.binary(op, 32, result, *word))
}

fn choose(graph: &mut Graph, chooser: Value, set: Value, clear: Value) -> Value {
    let differences = all(graph, Xor, &[set, clear]);
    let chosen = all(graph, And, &[chooser, differences]);
    all(graph, Xor, &[chosen, clear])
}

fn majority(graph: &mut Graph, a: Value, b: Value, c: Value) -> Value {
    let disagree = all(graph, Xor, &[a, b]);
    choose(graph, disagree, c, b)
}

fn big_sigma(graph: &mut Graph, word: Value, distances: [u8; 3]) -> Value {
    let rotated = distances.map(|by| graph.rotate_right(word, 32, by));
    all(graph, Xor, &rotated)
}

fn small_sigma(graph: &mut Graph, word: Value, [first, second, shift]: [u8; 3]) -> Value {
    let [first, second] = [first, second].map(|by| graph.rotate_right(word, 32, by));
    let shifted = graph.extract(word, shift, 32 - shift);
    all(graph, Xor, &[first, second, shifted])
}

impl Instruction<'_, '_> {
    fn combine_words(&mut self, function: impl FnOnce(&mut Graph, Words, Words) -> Words) -> Result {
        // Intel's processors fault there, and AMD's do not.
        if let Some(address) = self.operand(1)?.address() {
            let is_misaligned = self.code.graph.is_misaligned(address, 16);
            self.code.graph.unsupported_if(is_misaligned, "a misaligned operand of a SHA instruction");
        }
        self.combine(|graph, left, right| {
            let [left, right] = [left, right].map(|lanes| words(graph, lanes));
            let result = function(graph, left, right);
            join(graph, &result, 32)
        })
    }

    /// `sha1rnds4`.
    pub fn sha1_rounds(&mut self) -> Result {
        let stage = usize::from(self.last_byte() & 3);
        self.combine_words(|graph, [mut d, mut c, mut b, mut a], message| {
            let constant = graph.constant([0x5a82_7999, 0x6ed9_eba1, 0x8f1b_bcdc, 0xca62_c1d6][stage]);
            // The first word of the message has it added already.
            let mut e = Value::ZERO;
            for word in message.into_iter().rev() {
                let mixed = match stage {
                    0 => choose(graph, b, c, d),
                    2 => majority(graph, b, c, d),
                    _ => all(graph, Xor, &[b, c, d]),
                };
                let rotated = graph.rotate_right(a, 32, 27);
                let next = all(graph, Add, &[mixed, rotated, word, e, constant]);
                [a, b, c, d, e] = [next, a, graph.rotate_right(b, 32, 2), c, d];
            }
            [d, c, b, a]
        })
    }

    /// `sha1nexte`.
    pub fn sha1_next_e(&mut self) -> Result {
        self.combine_words(|graph, [.., a], [w3, w2, w1, w0]| {
            let e = graph.rotate_right(a, 32, 2);
            [w3, w2, w1, all(graph, Add, &[w0, e])]
        })
    }

    /// `sha1msg1`.
    pub fn sha1_begin_message(&mut self) -> Result {
        self.combine_words(|graph, [w3, w2, w1, w0], [_, _, w5, w4]| {
            [[w5, w3], [w4, w2], [w3, w1], [w2, w0]].map(|pair| all(graph, Xor, &pair))
        })
    }

    /// `sha1msg2`.
    pub fn sha1_end_message(&mut self) -> Result {
        self.combine_words(|graph, partial, [w15, w14, w13, _]| {
            let mut finish = |index: usize, earlier| {
                let mixed = all(graph, Xor, &[partial[index], earlier]);
                graph.rotate_right(mixed, 32, 31)
            };
            let w16 = finish(3, w13);
            [finish(0, w16), finish(1, w15), finish(2, w14), w16]
        })
    }

    /// `sha256rnds2`, which finds its words of the message in `xmm0`.
    pub fn sha256_rounds(&mut self) -> Result {
        let message = self.code.get(self.layout.lanes[0]);
        self.combine_words(|graph, [mut h, mut g, mut d, mut c], [mut f, mut e, mut b, mut a]| {
            for low in [0, 32] {
                let terms = [
                    choose(graph, e, f, g),
                    big_sigma(graph, e, [6, 11, 25]),
                    graph.extract(message, low, 32),
                    h,
                ];
                let first = all(graph, Add, &terms);
                let terms = [first, majority(graph, a, b, c), big_sigma(graph, a, [2, 13, 22])];
                [a, b, c, d, e, f, g, h] =
                    [all(graph, Add, &terms), a, b, c, all(graph, Add, &[first, d]), e, f, g];
            }
            [f, e, b, a]
        })
    }

    /// `sha256msg1`.
    pub fn sha256_begin_message(&mut self) -> Result {
        self.combine_words(|graph, [w0, w1, w2, w3], [w4, ..]| {
            [[w0, w1], [w1, w2], [w2, w3], [w3, w4]].map(|[word, next]| {
                let mixed = small_sigma(graph, next, [7, 18, 3]);
                all(graph, Add, &[word, mixed])
            })
        })
    }

    /// `sha256msg2`.
    pub fn sha256_end_message(&mut self) -> Result {
        self.combine_words(|graph, partial, [_, _, w14, w15]| {
            let mut finish = |index: usize, earlier| {
                let mixed = small_sigma(graph, earlier, [17, 19, 10]);
                all(graph, Add, &[partial[index], mixed])
            };
            let (w16, w17) = (finish(0, w14), finish(1, w15));
            [w16, w17, finish(2, w16), finish(3, w17)]
        })
    }
}
