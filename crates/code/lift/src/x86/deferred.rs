//! The flags of a sum, a difference or a logical result, which are built only when something reads them.

use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;
use surely_ir::BinaryOp::{self, *};
use surely_ir::{Draw, Op, Slot, Width};

use super::X86;
use super::flags::{self, Flag, parity};
use super::registers::Layout;
use crate::block::InstructionSet;
use crate::emit::{Deferred, emit_flags};
use crate::graph::{Graph, Value};
use crate::pcode::{FlagOperation, Translator};

/// One flag after `Add`, `Subtract` or a logical operation.
pub fn flag_of(operation: FlagOperation, flag: Flag, graph: &mut Graph) -> Value {
    let FlagOperation { op, width, operands: [left, right] } = operation;
    let result = graph.binary(op, width, left, right);
    match (flag, op) {
        (Flag::Zero, _) => graph.is_zero(result, width),
        (Flag::Sign, _) => graph.is_negative(result, width),
        (Flag::Parity, _) => parity(graph, result),
        (Flag::Carry, Add) => graph.binary(Less, width, result, left),
        (Flag::Carry, Subtract) => graph.binary(Less, width, left, right),
        (Flag::Overflow, Add) => {
            let shrank = graph.binary(SignedLess, width, result, left);
            let should_shrink = graph.is_negative(right, width);
            graph.xor(shrank, should_shrink)
        }
        // In this form, "overflow differs from sign" cancels to the comparison.
        (Flag::Overflow, Subtract) => {
            let is_less = graph.binary(SignedLess, width, left, right);
            let is_negative = graph.is_negative(result, width);
            graph.xor(is_less, is_negative)
        }
        (Flag::Adjust, Add | Subtract) => {
            let sum_without_carries = graph.binary(Xor, width, left, right);
            let carries = graph.binary(Xor, width, sum_without_carries, result);
            graph.bit(carries, 4)
        }
        (Flag::Adjust, _) => graph.draw(Draw::Undefined, 1),
        (Flag::Carry | Flag::Overflow, _) => Value::ZERO,
    }
}

/// Puts the flags of the last operation in their registers, for an instruction that takes them from there.
#[inline]
pub fn build_flags(translator: &mut Translator, layout: &Layout) {
    if let Some(operation) = translator.last_operation.take() {
        for (slot, value) in all_flags(operation, &mut translator.graph, layout) {
            translator.set(slot, value);
        }
    }
}

fn all_flags(operation: FlagOperation, graph: &mut Graph, layout: &Layout) -> [(Slot, Value); 6] {
    flags::ALL.map(|flag| (layout.flags[flag as usize], flag_of(operation, flag, graph)))
}

/// An operation, with those of its operands that are constants.
type Shape = (BinaryOp, Width, [Option<u64>; 2]);

/// The deferred operations of each shape. They outnumber a typical block's own, so blocks share them.
#[derive(Default)]
pub struct FlagRoutines(Mutex<FxHashMap<Shape, Arc<[Op]>>>);

impl FlagRoutines {
    pub fn defer(&self, operation: FlagOperation, graph: &Graph, cpu: &X86) -> Deferred {
        let shape = (operation.op, operation.width, operation.operands.map(|it| graph.as_constant(it)));
        let mut known = self.0.lock().expect("making a routine does not panic");
        Deferred {
            ops: Arc::clone(known.entry(shape).or_insert_with(|| routine(shape, cpu))),
            saved: operation.operands.map(|it| graph.as_constant(it).is_none().then_some(it)),
        }
    }
}

fn routine((op, width, constants): Shape, cpu: &X86) -> Arc<[Op]> {
    let mut translator = cpu.translator();
    let operands = [0, 1].map(|index| match constants[usize::from(index)] {
        Some(number) => translator.graph.constant(number),
        None => {
            let slot = Slot(cpu.file.deferred.start + index);
            *translator.registers.entry(slot).insert(translator.graph.input(slot, width))
        }
    });
    let flags = all_flags(FlagOperation { op, width, operands }, &mut translator.graph, &cpu.layout);
    emit_flags(&translator, flags.into()).expect("a frame has room for a dozen values")
}
