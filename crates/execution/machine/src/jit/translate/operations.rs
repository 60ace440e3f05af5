//! One operation: the guess about its values, and the code for them.

use std::mem::offset_of;

use surely_ir::{BinaryOp, Draw, Op, Operand, Slot, UnaryOp, Width};

use super::frame::{BITS, HEAD, Held};
use super::writer::Writer;
use super::{access, arithmetic, float, log, pointers};
use crate::Unknown;
use crate::cpu::Cpu;
use crate::execute::nearby;
use crate::jit::assembler::Condition::{Equal, NotEqual};
use crate::jit::assembler::{Assembler, Binary, CPU, Test};
use crate::jit::site::{Doubt, Word};
use crate::value::tag;

pub(super) fn operate(writer: &mut Writer<'_>, op: &Op) {
    match *op {
        Op::Copy { to, from } => copy(writer, to, from),
        Op::Here { to, distance } => {
            let address = nearby(writer.world, writer.moment.pc, distance);
            let words = [address.base.head(), address.offset].map(Word::Constant);
            writer.set(to, Held { words, is_address: true });
        }
        Op::Select { to, condition, then, otherwise, .. } => {
            select(writer, op, to, condition, [then, otherwise])
        }
        Op::Load { to, bytes, address, displacement } => {
            access::load(writer, to, bytes, address, displacement)
        }
        Op::Store { from, bytes, address, displacement } => {
            access::store(writer, from, bytes, address, displacement)
        }
        Op::Draw { to, width, kind: Draw::Undefined } => {
            undefined(writer, to, width, 1);
            count_draws(writer, 1);
        }
        Op::Order(_) if !writer.world.has_threads => {}
        Op::Draw { .. } | Op::Order(_) => {
            let handover = writer.handover(None);
            writer.code.jump(handover);
        }
        Op::FaultIf { condition, .. }
        | Op::UnsupportedIf { condition, .. }
        | Op::LeaveIf { condition, .. } => {
            writer.require_number(condition, None);
            let test = truth_of(writer, condition);
            writer.hand_over_if(test, None);
        }
        Op::Float { operation, part, to, ref from } => float::operate(writer, op, operation, part, to, from),
        Op::Unary { to, .. }
        | Op::Binary { to, .. }
        | Op::Extract { to, .. }
        | Op::SignExtend { to, .. }
        | Op::Concat { to, .. }
        | Op::DivideWide { to, .. } => {
            if guess_numbers(writer, op) {
                on_numbers(writer, op, to);
            } else {
                pointers::operate(writer, op, to);
            }
        }
    }
}

pub(super) fn copy(writer: &mut Writer<'_>, to: Slot, from: Operand) {
    writer.require_exact(from);
    let value = writer.get(from);
    writer.set(to, value);
}

/// The test that a number is not zero.
pub(super) fn truth_of(writer: &mut Writer<'_>, condition: Operand) -> Test {
    match (writer.get(condition), writer.frame.test()) {
        (Held { words: [_, Word::Truth], .. }, Some(test)) => test,
        (held, _) => NotEqual.of(8, held.bits(), 0),
    }
}

/// Whether the operands are all numbers, after a guard if they have been so far.
pub(super) fn guess_numbers(writer: &mut Writer<'_>, op: &Op) -> bool {
    let were_numbers = |seen: [crate::Value; 3]| seen.iter().all(|value| value.as_number().is_some());
    if writer.seen(Doubt::Kind).is_some_and(|seen| were_numbers(seen.operands)) {
        op.operands().for_each(|operand| writer.require_number(operand, Some(Doubt::Kind)));
    }
    op.operands().all(|operand| writer.get(operand).is_number())
}

fn on_numbers(writer: &mut Writer<'_>, op: &Op, to: Slot) {
    if let Some(test) = negation(writer, op) {
        return writer.frame.set_test(&mut writer.code, to, test);
    }
    let operands = arithmetic::load_operands(writer, op);
    if let Some(result) = arithmetic::fold(op, &operands) {
        log::comparison(writer, op);
        return writer.set(to, Held::number(Word::Constant(result)));
    }
    if let Some(test) = arithmetic::as_test(op, &operands) {
        log::comparison(writer, op);
        return writer.frame.set_test(&mut writer.code, to, test);
    }
    let output = writer.output(to, false);
    arithmetic::compute(writer, op, &operands, output.bits);
    writer.finish(Some(to), false);
}

/// The opposite of the comparison that has been put off, if that is what an operation computes.
fn negation(writer: &mut Writer<'_>, op: &Op) -> Option<Test> {
    let from = match *op {
        Op::Unary { op: UnaryOp::Not, width: 1, from, .. }
        | Op::Binary { op: BinaryOp::Xor, width: 1, left: from, right: Operand::Constant(1), .. } => from,
        _ => return None,
    };
    (writer.get(from).words[BITS] == Word::Truth).then(|| !truth_of(writer, from))
}

fn select(writer: &mut Writer<'_>, op: &Op, to: Slot, condition: Operand, arms: [Operand; 2]) {
    guess_numbers(writer, op);
    if writer.seen(Doubt::Address).is_some_and(|seen| seen.operands[0].as_number().is_some()) {
        writer.require_number(condition, Some(Doubt::Address));
    }
    if let Some(truth) = writer.get(condition).constant() {
        return copy(writer, to, arms[usize::from(truth == 0)]);
    }
    arms.into_iter().for_each(|arm| writer.require_exact(arm));
    let [then, otherwise] = arms.map(|arm| writer.load(arm));
    let (test, condition) = (truth_of(writer, condition), writer.get(condition));
    if condition.is_number() && then.words[HEAD] == otherwise.words[HEAD] {
        let bits = writer.frame.allocate_result(&mut writer.code, to, BITS);
        writer.code.select(test, bits, then.bits(), otherwise.bits());
        return writer.set(to, Held { words: [then.words[HEAD], Word::Register(bits)], ..then });
    }
    let output = writer.output(to, true);
    writer.retry_if(!Equal.of(4, condition.head(), tag::NUMBER));
    output.head.into_iter().for_each(|head| writer.code.select(test, head, then.head(), otherwise.head()));
    writer.code.select(test, output.bits, then.bits(), otherwise.bits());
    writer.finish(Some(to), false);
}

/// What `Machine::fresh` gives when it is called for the `nth` time from now.
pub(super) fn undefined(writer: &mut Writer<'_>, to: Slot, width: Width, nth: u64) {
    let serial = writer.frame.allocate(&mut writer.code);
    writer.code.binary(Binary::Add, 8, serial, CPU.at(offset_of!(Cpu, draws)), nth);
    let head = tag::UNSET | (Unknown::Undefined as u64) << 32 | u64::from(width) << 40;
    writer.set(to, Held { words: [Word::Constant(head), Word::Register(serial)], is_address: false });
}

pub(super) fn count_draws(writer: &mut Writer<'_>, count: usize) {
    if count > 0 {
        writer.code.add_to(CPU.at(offset_of!(Cpu, draws)), count as i32, None);
    }
}
