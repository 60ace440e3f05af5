//! Integer instructions that the specification leaves opaque, or cannot decode without an address.

use surely_ir::BinaryOp::{self, *};
use surely_ir::{Width, mask};

use super::Instruction;
use super::registers::{CARRY, FLAGS, GREATER_OR_EQUAL, PC, SATURATED};
use super::vector::lanes::{Arithmetic, Lane};
use crate::arm_family;
use crate::graph::{Graph, Value};
use crate::pcode::{Result, Unsupported, require};

/// What a parallel sum does with a result that does not fit.
#[derive(Clone, Copy)]
enum Excess {
    Wrap,
    Saturate,
    Halve,
}

impl Instruction<'_, '_> {
    /// A register, shifted by `k` in the way that `y` says.
    pub fn shifted(&mut self, letter: char) -> Value {
        let (value, carry) = (self.operand(letter), self.code.get(CARRY));
        let (kind, count) = (self.field('y'), self.field('k') as u8);
        let right_count = if count == 0 { 32 } else { count.into() };
        let graph = &mut self.code.graph;
        match kind {
            0 => graph.with_constant(ShiftLeft, 32, value, count.into()),
            1 => graph.with_constant(ShiftRight, 32, value, right_count),
            2 => graph.with_constant(SignedShiftRight, 32, value, right_count),
            _ => {
                let high = if count == 0 { carry } else { graph.extract(value, 0, count) };
                let kept = 32 - count.max(1);
                let low = graph.extract(value, 32 - kept, kept);
                graph.concat(high, low, kept, 32)
            }
        }
    }

    /// Thumb's `adr`.
    pub fn address_of(&mut self, scale: i64) -> Result {
        let (base, offset) = (self.aligned_pc(), i64::from(self.field('i')) * scale);
        let address = self.code.graph.offset(base, offset);
        self.set_result(address)
    }

    /// Thumb's data processing with the constant `i`, which may not repeat a zero byte.
    pub fn with_modified_constant(&mut self) -> Result {
        self.specified_if(|it| !matches!(it.field('i'), 0x100 | 0x200 | 0x300))
    }

    /// The specification forgets that Thumb's `ands`, `bics`, `movs` and `mvns` get a carry from a rotation.
    pub fn logic_with_constant(&mut self) -> Result {
        self.with_modified_constant()?;
        // The rotated byte has its top bit set, and only the least rotation makes that the word's.
        if let rotation @ 8.. = self.field('i') >> 7
            && self.is_set('s')
        {
            self.code.set(CARRY, if rotation == 8 { Value::ONE } else { Value::ZERO });
        }
        Ok(())
    }

    /// It also forgets the carry from a shift.
    pub fn logic_with_shift(&mut self) -> Result {
        let source = self.operand('m');
        self.specified()?;
        let last_out = match (self.field('y'), self.field('k') as u8) {
            _ if !self.is_set('s') => return Ok(()),
            (0, 0) => return Ok(()),
            (0, count) => 32 - count,
            (1 | 2, 0) => 31,
            (_, count) => count.saturating_sub(1),
        };
        let carry = self.code.graph.bit(source, last_out);
        self.code.set(CARRY, carry);
        Ok(())
    }

    /// Thumb's long `lsr #32`, which the specification takes for a shift by zero.
    pub fn shift_all_out(&mut self) -> Result {
        if self.is_set('s') {
            let source = self.operand('m');
            let carry = self.code.graph.bit(source, 31);
            for (flag, value) in FLAGS.into_iter().zip([Value::ZERO, Value::ONE, carry]) {
                self.code.set(flag, value);
            }
        }
        self.set_result(Value::ZERO)
    }

    /// Thumb's short `cmp` with a high register.
    pub fn compare_any(&mut self) -> Result {
        self.specified_if(|it| (8..PC).contains(&it.field('n').max(it.field('m'))))
    }

    /// `sbfx`, or `ubfx` if `u` is set.
    pub fn extract_field(&mut self) -> Result {
        let (low, width) = (self.field('k') as u8, self.field('i') as u8 + 1);
        require(low + width <= 32)?;
        let source = self.operand('n');
        let field = self.code.graph.extract(source, low, width);
        let value = if self.is_set('u') { field } else { self.code.graph.sign_extend(field, width, 32) };
        self.set_result(value)
    }

    /// `bfi`, or `bfc` if there is no `n`.
    pub fn insert_field(&mut self) -> Result {
        let low = self.field('k') as u8;
        let width = (self.field('i') as u8).checked_sub(low).ok_or(Unsupported)? + 1;
        let whole = self.operand('d');
        let value = match self.optional('n') {
            Some(number) => {
                let source = self.register(number);
                let field = self.code.graph.extract(source, 0, width);
                self.code.graph.insert(whole, 32, field, low, width)
            }
            // A mask keeps a pointer's alignment in sight.
            None => self.code.graph.with_constant(And, 32, whole, !(mask(width) << low)),
        };
        self.set_result(value)
    }

    /// Whether a Thumb instruction that names its operand twice names the same one.
    pub fn repeats_operand(&self) -> bool {
        self.optional('n').is_none_or(|number| number == self.field('m'))
    }

    /// Reverses the order of the parts of `width` bits.
    pub fn reverse(&mut self, width: Width) -> Result {
        require(self.repeats_operand())?;
        let source = self.operand('m');
        let mut parts = parts(&mut self.code.graph, source, width);
        parts.reverse();
        let value = self.code.graph.join(&parts, width);
        self.set_result(value)
    }

    /// `sdiv`, or `udiv` if `u` is set.
    pub fn divide(&mut self) -> Result {
        let (dividend, divisor) = (self.operand('n'), self.operand('m'));
        let op = if self.is_set('u') { Divide } else { SignedDivide };
        let value = arm_family::quotient(&mut self.code.graph, op, 32, dividend, divisor);
        self.set_result(value)
    }

    /// `ssat`, or `usat` if `u` is set.
    pub fn saturate(&mut self) -> Result {
        // Thumb gives the encodings of the longest shift to `ssat16` and `usat16`.
        require(!self.state.is_thumb() || !self.is_set('y') || self.is_set('k'))?;
        let shift = 2 * self.field('y');
        let value = self.with('y', shift).shifted('n');
        let (bits, is_signed) = (self.field('i') as u8, !self.is_set('u'));
        let result = clamp(&mut self.code.graph, value, bits, is_signed);
        let has_changed = self.code.graph.binary(NotEqual, 32, result, value);
        self.saturate_if(has_changed);
        self.set_result(result)
    }

    /// `ssat16`, or `usat16` if `u` is set.
    pub fn saturate_halves(&mut self) -> Result {
        let (word, bits, is_signed) = (self.operand('n'), self.field('i') as u8, !self.is_set('u'));
        let graph = &mut self.code.graph;
        let halves = [0, 16].map(|low| {
            let half = graph.extract(word, low, 16);
            let half = graph.sign_extend(half, 16, 32);
            let nearest = clamp(graph, half, bits, is_signed);
            graph.extract(nearest, 0, 16)
        });
        let result = graph.join(&halves, 16);
        let has_changed = graph.binary(NotEqual, 32, result, word);
        self.saturate_if(has_changed);
        self.set_result(result)
    }

    /// `qadd`, or `qsub` if `o` is set. `x` first doubles `n`.
    pub fn saturating_sum(&mut self) -> Result {
        let (left, mut right) = (self.operand('m'), self.operand('n'));
        if self.is_set('x') {
            right = self.saturated(Add, right, right);
        }
        let result = self.saturated(if self.is_set('o') { Subtract } else { Add }, left, right);
        self.set_result(result)
    }

    fn saturated(&mut self, op: BinaryOp, left: Value, right: Value) -> Value {
        let word = Lane { width: 32, is_signed: true };
        let (result, overflows) = word.saturating(&mut self.code.graph, op, [left, right]);
        self.saturate_if(overflows);
        result
    }

    /// `usad8`, or `usada8` if there is an `a`.
    pub fn sum_distances(&mut self) -> Result {
        let (left, right) = (self.operand('n'), self.operand('m'));
        let start = self.optional('a').map_or(Value::ZERO, |number| self.register(number));
        let graph = &mut self.code.graph;
        let sum = parts(graph, left, 8).into_iter().zip(parts(graph, right, 8)).fold(start, |sum, pair| {
            let distance =
                Arithmetic::Distance.apply(graph, Lane { width: 8, is_signed: false }, pair.into());
            graph.binary(Add, 32, sum, distance)
        });
        self.set_result(sum)
    }

    pub fn saturate_if(&mut self, condition: Value) {
        let old = self.code.get(SATURATED);
        let new = self.code.graph.or(old, condition);
        self.code.set(SATURATED, new);
    }

    /// Sums of bytes or halfwords, unsigned if `u` is set. They wrap, saturate or halve as `q` counts up
    /// from `first_kind`. With `x` the halves of `m` change places, and the upper sum is of the other kind.
    pub fn parallel(&mut self, op: BinaryOp, width: Width, first_kind: u32) -> Result {
        let kind = self.field('q').wrapping_sub(first_kind) as usize;
        let excess = *[Excess::Wrap, Excess::Saturate, Excess::Halve].get(kind).ok_or(Unsupported)?;
        let (left, right, is_signed) = (self.operand('n'), self.operand('m'), !self.is_set('u'));
        let (exchanges, graph) = (self.is_set('x'), &mut self.code.graph);
        let (mut results, mut flags) = (Vec::new(), Vec::new());
        let mut pairs: Vec<_> = parts(graph, right, width).into_iter().map(|part| (op, part)).collect();
        if exchanges {
            pairs.reverse();
            pairs[1].0 = if op == Add { Subtract } else { Add };
        }
        for (left, (op, right)) in parts(graph, left, width).into_iter().zip(pairs) {
            let [left, right] =
                [left, right].map(|part| if is_signed { graph.sign_extend(part, width, 32) } else { part });
            let sum = graph.binary(op, 32, left, right);
            let result = match excess {
                Excess::Saturate => clamp(graph, sum, width - u8::from(is_signed), is_signed),
                Excess::Wrap | Excess::Halve => sum,
            };
            results.push(graph.extract(result, matches!(excess, Excess::Halve).into(), width));
            let threshold = graph.constant(if op == Add && !is_signed { 1 << width } else { 0 });
            let flag = graph.binary(SignedLessOrEqual, 32, threshold, sum);
            flags.extend((0..width / 8).map(|_| flag));
        }
        let (value, flags) = (graph.join(&results, width), graph.join(&flags, 1));
        if let Excess::Wrap = excess {
            self.code.set(GREATER_OR_EQUAL, flags);
        }
        self.set_result(value)
    }

    /// `sel`.
    pub fn select_bytes(&mut self) -> Result {
        let (first, second, flags) = (self.operand('n'), self.operand('m'), self.code.get(GREATER_OR_EQUAL));
        let graph = &mut self.code.graph;
        let bytes = [0, 1, 2, 3].map(|index| {
            let [then, otherwise] = [first, second].map(|word| graph.extract(word, 8 * index, 8));
            let flag = graph.bit(flags, index);
            graph.select(flag, then, otherwise)
        });
        let value = graph.join(&bytes, 8);
        self.set_result(value)
    }
}

/// The parts of a word, the least significant first.
fn parts(graph: &mut Graph, word: Value, width: Width) -> Vec<Value> {
    (0..32 / width).map(|index| graph.extract(word, index * width, width)).collect()
}

/// The nearest number to a signed word that has at most `bits` bits, besides any sign.
fn clamp(graph: &mut Graph, word: Value, bits: u8, is_signed: bool) -> Value {
    let most = (1 << bits) - 1;
    let (least, most) = (graph.constant(if is_signed { !most & mask(32) } else { 0 }), graph.constant(most));
    let is_below = graph.binary(SignedLess, 32, word, least);
    let is_above = graph.binary(SignedLess, 32, most, word);
    let at_most = graph.select(is_above, most, word);
    graph.select(is_below, least, at_most)
}
