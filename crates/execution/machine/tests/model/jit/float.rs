//! Compiled floating point against the exact unit, on operands at the edges.

use fastrand::Rng;
use surely_ir::float::{Event, Format, Function, Integer, Operation, Part, Rounding, Rules};
use surely_ir::{Exit, Op, Slot, Transfer, mask};
use surely_machine::{Base, Engine, Memory, Value, World};

use super::program::{Listed, MIXED, plain_block};
use super::start;
use crate::runs;

const ROUNDS: usize = 600;
const INPUTS: u8 = MIXED;
const OUTPUTS: [(Part, Slot); 2] = [(Part::Status, Slot(INPUTS + 6)), (Part::Low, Slot(INPUTS + 7))];

fn operations(format: Format, other: Format) -> Vec<(Function, Option<Rounding>)> {
    use Function::*;
    use Rounding::*;
    let plain = [Add, Subtract, Multiply, Divide, SquareRoot, MultiplyAdd, Convert(other)];
    let mut all: Vec<_> = plain.into_iter().map(|function| (function, None)).collect();
    all.extend([(Add, Some(Up)), (Convert(format), None), (Minimum { prefers_numbers: true }, None)]);
    for flag in [false, true] {
        let integers = [16, 32, 64].map(|width| Integer { width, is_signed: flag, fraction: 0 });
        all.push((Compare { is_signalling: flag }, None));
        all.extend(integers.map(|integer| (FromInteger(integer), None)));
        for rounding in [None, Some(TowardZero), Some(Down), Some(Up), Some(NearestAway)] {
            all.push((RoundToIntegral { reports_inexact: flag }, rounding));
            all.extend(integers.map(|integer| (ToInteger(integer), rounding)));
        }
    }
    all
}

/// Runs of equal bits, which make exact results, ties and long carries.
fn pattern(rng: &mut Rng, width: u8) -> u64 {
    let run = u64::MAX.unbounded_shl(rng.u32(..=u32::from(width)));
    let any = rng.u64(..);
    rng.choice([0, run, !run, any & run, any & run, any & !run, any]).unwrap() & mask(width)
}

fn number(rng: &mut Rng, format: Format) -> u64 {
    let top = mask(format.exponent_width()) as i64;
    let near_one = [0, 0, 0, 0, 15, 31, 63, -126, 127].map(|power| top / 2 + power);
    let edge =
        if rng.u8(..3) == 0 { rng.choice([0, top, top / 4, 3 * top / 4]) } else { rng.choice(near_one) };
    let spread = rng.choice([0, 1, 3, 30]).unwrap();
    let exponent = (edge.unwrap() + rng.i64(-spread..=spread)).clamp(0, top) as u64;
    let head = u64::from(rng.bool()) << format.exponent_width() | exponent;
    head << (format.precision() - 1) | pattern(rng, format.precision() - 1)
}

fn inputs(rng: &mut Rng, operation: Operation) -> Vec<u64> {
    let first = match operation.function {
        Function::FromInteger(integer) => pattern(rng, integer.width),
        _ => number(rng, operation.format),
    };
    let mut inputs = vec![if rng.u8(..32) == 0 { Rounding::Up as u64 } else { 0 }, first];
    for _ in 1..operation.data_words() {
        let near = first ^ rng.u64(..2) ^ u64::from(rng.bool()) << (operation.format.width() - 1);
        inputs.push(if rng.u8(..6) == 0 { near } else { number(rng, operation.format) });
    }
    inputs
        .push(rng.choice([0, Event::Inexact.bit(), Event::RoundedUp.bit() | Event::Invalid.bit()]).unwrap());
    inputs
}

#[test]
fn compiled_floating_point_is_exact() {
    let rng = &mut Rng::with_seed(0);
    for (format, other) in [(Format::Single, Format::Double), (Format::Double, Format::Single)] {
        for (function, rounding) in operations(format, other) {
            let rules = rng.choice([Rules::Sse, Rules::Sse, Rules::Arm, Rules::RiscV]).unwrap();
            let operation = Operation { function, format, rules, rounding };
            let from = std::array::from_fn(|index| Slot(INPUTS + index as u8));
            let ops = OUTPUTS.map(|(part, to)| Op::Float { operation, part, to, from }).into();
            let block = plain_block(ops, Exit::Direct { transfer: Transfer::Jump, distance: 0 });
            let world = World::new(Box::new(Listed::new(64, false, vec![block])), <_>::default());
            let mut engine = Engine::new(&world, <_>::default());
            let mut machine = start(&world, Memory::default(), Base::ABSOLUTE, None);
            engine.hot = 0;
            for _ in 0..ROUNDS {
                let inputs = inputs(rng, operation);
                (INPUTS..).zip(&inputs).for_each(|(slot, &word)| machine.set(Slot(slot), word.into()));
                machine.run(&mut engine, machine.steps() + 4).unwrap();
                for (part, slot) in OUTPUTS {
                    let expected = surely_float::evaluate(operation, part, &inputs).map(Value::Number);
                    assert_eq!(Some(machine.get(slot)), expected, "{part:?} of {operation:?} on {inputs:x?}");
                }
            }
            assert!(engine.compiled_instructions > ROUNDS as u64, "{operation:?} was interpreted");
        }
    }
}

#[test]
fn a_status_that_varies_gets_the_same_events() {
    let rng = &mut Rng::with_seed(0);
    let operation =
        Operation { function: Function::Add, format: Format::Double, rules: Rules::Sse, rounding: None };
    let (from, status) = (std::array::from_fn(|index| Slot(INPUTS + index as u8)), Slot(INPUTS + 3));
    let ops = vec![Op::Float { operation, part: Part::Status, to: status, from }];
    let block = plain_block(ops, Exit::Direct { transfer: Transfer::Jump, distance: 0 });
    let world = World::new(Box::new(Listed::new(64, false, vec![block])), <_>::default());
    let mut first = start(&world, Memory::default(), Base::ABSOLUTE, None);
    let mut sides = [u32::MAX, 0].map(|hot| {
        let mut engine = Engine::new(&world, <_>::default());
        engine.hot = hot;
        (engine, first.fork())
    });
    for round in 0..ROUNDS {
        let inputs = inputs(rng, operation);
        let [interpreted, compiled] = sides.each_mut().map(|(engine, machine)| {
            (INPUTS..).zip(&inputs[..3]).for_each(|(slot, &word)| machine.set(Slot(slot), word.into()));
            if round % 8 == 0 {
                machine.set(status, Value::Term(runs::input(&world, "status", 8)));
            }
            machine.run(engine, machine.steps() + 4).unwrap();
            machine.get(status)
        });
        assert_eq!(interpreted, compiled, "{inputs:x?}");
    }
}
