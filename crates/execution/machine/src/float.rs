//! Floating-point operations on values.

use surely_ir::float::{Event, Function, Operation, Part};
use surely_ir::{BinaryOp, Slot};
use surely_model::ReasonKind;

use crate::cpu::Cursor;
use crate::{Engine, Machine, Result, Stop, Value};

#[cold]
fn refusal(operation: Operation) -> Stop {
    let what = match operation.function {
        Function::Approximate(_) => "an x87 logarithm, power or angle of a number that varies or is extreme",
        _ => "a floating-point exception that traps, or flushing a subnormal number to zero,",
    };
    ReasonKind::UnsupportedInstruction(what.into()).into()
}

/// One part of an operation.
#[inline(never)]
pub(crate) fn evaluate(
    machine: &mut Machine,
    engine: &mut Engine<'_>,
    operation: Operation,
    part: Part,
    from: &[Slot],
) -> Result<Value> {
    let (world, from) = (engine.world, &from[..operation.inputs(part)]);
    let mut numbers = [0; Operation::MOST_INPUTS];
    let mut known = 0;
    // A concolic run does without circuits, which take longer than all the rest of it.
    let is_concolic = engine.concolic.is_some();
    let is_recorded = engine.concolic.as_ref().is_some_and(|it| it.is_complete);
    let mut number = |value: Value| match value {
        Value::Number(number) => Some(number),
        _ if is_recorded => machine.concolic_number(engine, value),
        _ => is_concolic.then(|| machine.witness(engine, value)),
    };
    while let Some(number) = from.get(known).and_then(|slot| number(machine.get(*slot))) {
        numbers[known] = number;
        known += 1;
    }
    if known > operation.data_words() {
        let word = surely_float::evaluate(operation, part, &numbers).ok_or_else(|| refusal(operation))?;
        // If only the old status varies, the events need no circuit.
        return Ok(from.get(known).map_or(Value::Number(word), |old| {
            let old = world.binary(BinaryOp::And, 8, machine.get(*old), Value::Number(Event::STICKY));
            world.binary(BinaryOp::Or, 8, old, Value::Number(word))
        }));
    }
    // One circuit takes as long as thousands of other instructions. But flags that are settled between
    // blocks could not be taken up again.
    if let Cursor::Within(..) = machine.cpu.cursor {
        engine.check_interrupt()?;
    }
    let inputs: Vec<_> = from.iter().map(|slot| world.narrowest_term(machine.get(*slot), 64)).collect();
    let circuit = surely_float::build(&world.terms, operation, part, &inputs);
    if machine.decide(engine, world.value(circuit.is_refused))? {
        // The exact operands may be plain numbers.
        world.abstractions.refute_among(&world.terms, world.terms.vars(&inputs));
        return Err(refusal(operation));
    }
    Ok(world.value(circuit.word))
}
