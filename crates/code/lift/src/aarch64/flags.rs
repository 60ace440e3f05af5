//! The flags, in shapes that simplify to a comparison when a condition reads them.

use surely_ir::BinaryOp::*;
use surely_ir::{Width, mask};

use super::Instruction;
use super::registers::FLAGS;
use crate::arm_family;
use crate::graph::Value;

/// The flags, with `is_less` for the sign of the exact result: overflow is its difference from `negative`.
#[derive(Clone, Copy)]
pub struct Flags {
    pub negative: Value,
    pub zero: Value,
    pub carry: Value,
    pub is_less: Value,
}

impl Instruction<'_, '_> {
    /// Whether the condition `c` holds.
    pub fn holds(&mut self) -> Value {
        let condition = self.field('c');
        arm_family::holds(self.code, condition, FLAGS)
    }

    pub fn set_flags(&mut self, Flags { negative, zero, carry, is_less }: Flags) {
        let overflow = self.code.graph.xor(is_less, negative);
        for (slot, flag) in FLAGS.into_iter().zip([negative, zero, carry, overflow]) {
            self.code.set(slot, flag);
        }
    }

    /// Sets these flags if the condition `c` holds, and else those in the field `f`.
    pub fn set_flags_if(&mut self, flags: Flags) {
        let (holds, others, graph) = (self.holds(), self.field('f'), &mut self.code.graph);
        let fails = graph.not(holds);
        let mut choose = |flag, other: u32| match other & 1 {
            0 => graph.and(holds, flag),
            _ => graph.or(fails, flag),
        };
        let chosen = Flags {
            negative: choose(flags.negative, others >> 3),
            zero: choose(flags.zero, others >> 2),
            carry: choose(flags.carry, others >> 1),
            is_less: choose(flags.is_less, others >> 3 ^ others),
        };
        self.set_flags(chosen);
    }

    /// Those of a logical operation, which neither carries nor overflows.
    pub fn result_flags(&mut self, result: Value, width: Width) -> Flags {
        let graph = &mut self.code.graph;
        let negative = graph.is_negative(result, width);
        Flags { negative, zero: graph.is_zero(result, width), carry: Value::ZERO, is_less: negative }
    }

    pub fn difference_flags(&mut self, left: Value, right: Value, width: Width) -> Flags {
        let graph = &mut self.code.graph;
        let result = graph.binary(Subtract, width, left, right);
        Flags {
            negative: graph.is_negative(result, width),
            zero: graph.binary(Equal, width, left, right),
            carry: graph.binary(LessOrEqual, width, right, left),
            is_less: graph.binary(SignedLess, width, left, right),
        }
    }

    /// Those of `left + right + carry`.
    pub fn sum_flags(&mut self, left: Value, right: Value, carry: Value, width: Width) -> Flags {
        // This is how code compares with a negative constant.
        if let (Some(number @ 1..0x100_0000), Value::ZERO) = (self.code.graph.as_constant(right), carry) {
            let opposite = self.constant(number.wrapping_neg() & mask(width));
            return self.difference_flags(left, opposite, width);
        }
        let result = self.add_with_carry(left, right, carry, width);
        let (flags, graph) = (self.result_flags(result, width), &mut self.code.graph);
        let [wrapped, shrank] =
            [(Less, LessOrEqual), (SignedLess, SignedLessOrEqual)].map(|(plain, carried)| {
                let [plain, carried] = [plain, carried].map(|op| graph.binary(op, width, result, left));
                graph.select(carry, carried, plain)
            });
        let should_shrink = graph.is_negative(right, width);
        let overflow = graph.xor(shrank, should_shrink);
        Flags { carry: wrapped, is_less: graph.xor(overflow, flags.negative), ..flags }
    }

    pub fn add_with_carry(&mut self, left: Value, right: Value, carry: Value, width: Width) -> Value {
        let sum = self.binary(Add, width, left, right);
        self.binary(Add, width, sum, carry)
    }
}
