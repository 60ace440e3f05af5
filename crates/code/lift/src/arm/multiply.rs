//! The signed multiplications of halves and top words, on exact 64-bit sums.
//!
//! The factors are `n` and `m`. One that accumulates a word adds `a`. One that accumulates 64 bits keeps
//! them in `d` and, below that, `t`.

use surely_ir::BinaryOp::{Add, Multiply, NotEqual, SignedShiftRight, Subtract};

use super::Instruction;
use super::registers::general;
use crate::graph::Value;
use crate::pcode::{Result, require};

impl Instruction<'_, '_> {
    /// The long multiplications that the specification has.
    pub fn multiply_long(&mut self) -> Result {
        self.specified_if(|it| it.field('d') != it.field('t'))
    }

    /// `smulxy`, `smlaxy` and `smlalxy`, where `x` and `y` choose the halves.
    pub fn multiply_halves(&mut self) -> Result {
        let product = self.product_of_halves(self.field('x'), self.field('y'));
        self.accumulate(product)
    }

    /// `smulwy` and `smlawy`.
    pub fn multiply_word_by_half(&mut self) -> Result {
        let (word, half) = (self.signed_word('n'), self.signed_half('m', self.field('y')));
        let product = self.code.graph.binary(Multiply, 64, word, half);
        let top = self.code.graph.with_constant(SignedShiftRight, 64, product, 16);
        self.accumulate(top)
    }

    /// The sum or, if `o` is set, the difference of two products of halves, which `x` crosses.
    pub fn multiply_dual(&mut self) -> Result {
        let [low, high] = [0, 1].map(|half| self.product_of_halves(half, half ^ self.field('x')));
        let both = self.code.graph.binary(if self.is_set('o') { Subtract } else { Add }, 64, low, high);
        self.accumulate(both)
    }

    /// `smmul`, `smmla` or, if `o` is set, `smmls`. They round if `r` is set.
    pub fn multiply_top(&mut self) -> Result {
        let (left, right) = (self.signed_word('n'), self.signed_word('m'));
        let addend = self.optional('a').map_or(Value::ZERO, |number| self.register(number));
        let (op, rounding) =
            (if self.is_set('o') { Subtract } else { Add }, self.constant(self.field('r') << 31));
        let graph = &mut self.code.graph;
        let (start, product) =
            (graph.concat(addend, rounding, 32, 64), graph.binary(Multiply, 64, left, right));
        let sum = graph.binary(op, 64, start, product);
        let top = graph.extract(sum, 32, 32);
        self.set_result(top)
    }

    fn accumulate(&mut self, product: Value) -> Result {
        if let Some(lower) = self.optional('t') {
            require(lower != self.field('d'))?;
            let (high, low) = (self.operand('d'), self.register(lower));
            let old = self.code.graph.concat(high, low, 32, 64);
            let sum = self.code.graph.binary(Add, 64, old, product);
            self.code.set(general(lower), sum);
            let high = self.code.graph.extract(sum, 32, 32);
            return self.set_result(high);
        }
        let addend = if self.optional('a').is_some() { self.signed_word('a') } else { Value::ZERO };
        let graph = &mut self.code.graph;
        let sum = graph.binary(Add, 64, product, addend);
        let word = graph.extract(sum, 0, 32);
        let kept = graph.sign_extend(word, 32, 64);
        let overflows = graph.binary(NotEqual, 64, kept, sum);
        self.saturate_if(overflows);
        self.set_result(word)
    }

    fn product_of_halves(&mut self, left: u32, right: u32) -> Value {
        let (left, right) = (self.signed_half('n', left), self.signed_half('m', right));
        self.code.graph.binary(Multiply, 64, left, right)
    }

    fn signed_half(&mut self, letter: char, half: u32) -> Value {
        let word = self.operand(letter);
        let half = self.code.graph.extract(word, 16 * half as u8, 16);
        self.code.graph.sign_extend(half, 16, 64)
    }

    fn signed_word(&mut self, letter: char) -> Value {
        let word = self.operand(letter);
        self.code.graph.sign_extend(word, 32, 64)
    }
}
