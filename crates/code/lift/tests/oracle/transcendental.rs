//! The processor's logarithms, powers and angles are among the results that the lifter draws from.

use fastrand::Rng;
use surely_float::evaluate;
use surely_ir::float::{Event, Format, Function, Operation, Part, Rules, Transcendental, control};
use surely_lift::Architecture;

use crate::generate::Generator;
use crate::native::{self, STACK, State, X87};
use crate::{float_rounds, floats};

/// The flag for an inexact result, in the status word.
const PRECISION: u64 = 0x20;

fn state(rng: &mut Rng, generator: &mut Generator, opcode: u8) -> State {
    let mut state = generator.state_for(vec![0xd9, opcode]);
    // Two numbers on the stack, no flags, and any rounding and precision.
    state.words[X87] = 3 << 32 | rng.u64(..4) << 10 | rng.choice([0, 2, 3]).unwrap() << 8 | 0x7f;
    for register in state.words[STACK..][..4].chunks_mut(2) {
        let number = floats::number(rng, Format::Extended);
        let usual = [rng.u64(..) | 1 << 63, rng.u64(..2) << 15 | rng.u64(0x3ffa..0x4001)];
        register.copy_from_slice(&if rng.bool() { usual } else { [number as u64, (number >> 64) as u64] });
    }
    state
}

#[test]
fn results_are_among_the_choices() {
    use Transcendental::*;
    let (mut rng, mut generator) = (Rng::with_seed(3), Generator::new(64, 3));
    for (opcode, function) in
        [(0xf0, PowerMinusOne), (0xf1, Logarithm), (0xf3, Angle), (0xf9, LogarithmOfOnePlus)]
    {
        let function = Function::Approximate(function);
        let operation = Operation { function, format: Format::Extended, rules: Rules::X87, rounding: None };
        let states: Vec<_> =
            (0..100 * float_rounds()).map(|_| state(&mut rng, &mut generator, opcode)).collect();
        let mut confirmed = 0;
        for (before, after) in states.iter().zip(native::run(Architecture::X86_64, states.iter())) {
            let data = &before.words[STACK..][..operation.data_words()];
            let choices = |part| {
                (0..4).filter_map(move |choice| {
                    evaluate(operation, part, &[&[choice << control::CHOICE], data, &[0]].concat())
                })
            };
            let results: Vec<_> = choices(Part::Low).zip(choices(Part::High)).collect();
            if results.is_empty() {
                continue;
            }
            confirmed += 1;
            let (real, flags) = ((after.words[STACK], after.words[STACK + 1]), after.words[X87] >> 16 & 0xff);
            assert!(results.contains(&real), "{function:?} of {data:x?} is {real:x?}, not in {results:x?}");
            let is_possible = |events| flags == if events == Event::Inexact.bit() { PRECISION } else { 0 };
            assert!(
                choices(Part::Status).any(is_possible),
                "{function:?} of {data:x?} has the flags {flags:#x}"
            );
        }
        assert!(confirmed > states.len() / 8, "only {confirmed} cases of {function:?}");
    }
}
