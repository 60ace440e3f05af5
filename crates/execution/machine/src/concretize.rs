//! Forking to keep values exact, where more paths cost less than harder queries.

use surely_ir::{BinaryOp, Op, mask};
use surely_term::Term;

use crate::context::provenance;
use crate::cpu::Cursor;
use crate::{Engine, LUCK, Machine, Result, Value, abstraction};

/// Rounding a pointer that has more results than this gives a term.
const MOST_ROUNDINGS: u64 = 8;

/// The result of an operation: a number if the constraints plainly fix it, or if it is a truth about the input.
/// So code with no branch, as compilers like to write it, forks just as its source reads.
#[cold]
pub(crate) fn result(machine: &mut Machine, engine: &mut Engine<'_>, op: &Op, result: Term) -> Result<Value> {
    let terms = &engine.world.terms;
    provenance::note_draws(machine, engine.world);
    let result = match machine.valuation().map(|it| it.simplify(engine.world, Value::Term(result))) {
        None => abstraction::result(machine, engine, op, result)?,
        Some(Value::Term(simpler)) => simpler,
        Some(plain) => return Ok(plain),
    };
    if abstraction::is_place(machine, engine.world, op, result) {
        return machine.number(engine, Value::Term(result), terms.width(result)).map(Value::Number);
    }
    // A checksum that is computed without a branch must stay one term for a concolic run.
    if !engine.is_exact() || engine.concolic.is_some() {
        return Ok(Value::Term(result));
    }
    if let Some(number) = machine.constraints.fixed_value(terms, result) {
        return Ok(Value::Number(number));
    }
    // Deferred operations run between blocks, where the machine cannot fork.
    let may_fork = |condition: Term| {
        matches!(machine.cpu.cursor, Cursor::Within(..)) && !terms.tags(condition).intersects(LUCK)
    };
    if let Op::Select { condition, then, otherwise, .. } = *op
        && let Value::Term(condition) = machine.operand(condition)
        && may_fork(condition)
    {
        let holds = machine.decide(engine, Value::Term(condition))?;
        return Ok(machine.operand(if holds { then } else { otherwise }));
    }
    if terms.width(result) == 1 && may_fork(result) {
        return machine.decide(engine, Value::Term(result)).map(Value::from);
    }
    Ok(Value::Term(result))
}

/// Forks over the few places that rounding a pointer down can lead to, as it is about to be used.
#[cold]
pub(crate) fn rounding(
    machine: &mut Machine,
    engine: &mut Engine<'_>,
    [pointer, kept]: [Value; 2],
    rounded: Value,
) -> Result<Value> {
    let world = engine.world;
    // Deferred operations run between blocks, where the machine cannot fork.
    let (Value::Pointer(base, offset), Cursor::Within(..)) = (pointer, machine.cpu.cursor) else {
        return Ok(rounded);
    };
    let is_few = |dropped: &u64| dropped >> world.bases.placement(base).window.alignment < MOST_ROUNDINGS;
    let Some(dropped) = kept.as_number().map(|kept| !kept & mask(world.width)).filter(is_few) else {
        return Ok(rounded);
    };
    // Each frame of a recursion may be aligned anew. The base's own low bits are the same question every time.
    let low = Value::Number((dropped + 1).next_power_of_two() - 1);
    let low_bits = world.binary(BinaryOp::And, world.width, Value::Pointer(base, 0), low);
    let excess = machine.number(engine, low_bits, world.width)?.wrapping_add(offset) & dropped;
    Ok(world.offset(pointer, -(excess as i64)))
}

/// Forks until the stack pointer is exact, since every push would otherwise blur the stack.
#[cold]
pub(crate) fn stack_pointer(machine: &mut Machine, engine: &mut Engine<'_>) -> Result<()> {
    if machine.memory.flat.is_none() {
        let exact = machine.exact_if_possible(engine, machine.get(engine.stack_pointer))?;
        machine.set(engine.stack_pointer, exact);
    }
    Ok(())
}
