//! Compiled code against the interpreter, on random programs over numbers, pointers, terms and pages.

mod float;
mod program;

use std::sync::Arc;

use fastrand::Rng;
use surely_ir::Slot;
use surely_machine::{
    Abstracting, Access, Address, Base, Clobbered, Content, Engine, Event, File, Hook, Machine, Memory,
    Precision, Segment, Stop, Value, World,
};
use surely_solver::Budget;
use surely_term::Domain;

use self::program::{BLOCKS, FLAGS, LINK, Listed, MIXED, MODE, NUMBERS, POINTERS, STRIDE};
use crate::runs::{self, EXTENT};

const CODE: u64 = 0x2000;

/// Where the pointers point.
type Spots = [Address; POINTERS as usize];

/// A machine at the first block. With an `rng`, some blocks are a library's and one may be hooked.
fn start(world: &World, mut memory: Memory, home: Base, rng: Option<&mut Rng>) -> Machine {
    let size = BLOCKS * STRIDE;
    let (library, hooked) =
        rng.map_or((0, size), |rng| (rng.usize(..3) * STRIDE, rng.usize(..4 * BLOCKS) * STRIDE));
    let file = Arc::new(File {
        id: 0,
        bytes: Arc::new((0..size).map(|at| (at / STRIDE) as u8).collect::<Vec<_>>()),
        hooks: [(hooked as u64, Hook(0))].into_iter().collect(),
        is_library: false,
        is_c_library: false,
        exceptions: std::iter::once((size - library) as u64..size as u64).collect(),
    });
    let code = Content::File { file, shift: CODE.wrapping_neg(), end: size as u64 };
    memory.map(world, home, Segment::new(CODE..EXTENT, Access { execute: true, ..Access::READ }, code));
    Machine::new(world, memory, Address { base: home, offset: CODE })
}

/// Code and a block of the heap, pages that are written, unwritten and read-only, and absolute addresses.
fn machine(world: &World, rng: &mut Rng) -> (Machine, Spots) {
    let ([first, second, third], mut memory) = (runs::bases(world, rng), Memory::default());
    let home = if rng.bool() { first } else { Base::ABSOLUTE };
    memory.map(world, home, Segment::new(0..CODE, Access::DATA, Content::Zero));
    memory.map(world, second, Segment::new(0..EXTENT, Access::DATA, Content::Unwritten));
    memory.allocate(world, third, Value::Number(48), 48, Content::Zero);
    let last = if rng.u8(..4) == 0 { rng.u64(0x1fc0..0x1ff0) } else { 0x1800 };
    let spots = [(home, 0xfe0), (home, 0x1000), (second, 0x1000), (third, 24), (home, last)];
    memory.write_bytes(world, Address { base: second, offset: 0xfe8 - rng.u64(..16) / 15 * 0xe0 }, &[7; 48]);
    (start(world, memory, home, Some(rng)), spots.map(|(base, offset)| Address { base, offset }))
}

/// Whether the run is a long one, in which unwritten bytes are indeterminate.
fn is_long(seed: u64) -> bool {
    seed % 4 == 3
}

/// Gives the registers new values, which are mostly of the kinds that they had last time.
fn stir(world: &World, machine: &mut Machine, spots: &[Address], seed: u64, rng: &mut Rng) {
    let habits = &mut Rng::with_seed(seed);
    for slot in 0..NUMBERS {
        let (habit, oddity) = (habits.usize(..8), rng.u8(..100));
        let spot = if oddity < 8 {
            rng.usize(..8)
        } else if slot < POINTERS {
            slot.into()
        } else {
            habit
        };
        let value = match (spots.get(spot), oddity) {
            (_, 99) if slot >= POINTERS && seed.is_multiple_of(2) => {
                Value::Term(runs::input(world, &format!("{}.{slot}", machine.steps()), world.width))
            }
            (_, 50..) if is_long(seed) && (POINTERS..MIXED).contains(&slot) => {
                let unknown = rng.u64(1..1 << world.word()) as u8;
                let known = (0..world.word())
                    .map(|byte| u64::from(rng.u8(..3) * (!unknown >> byte & 1)) << (8 * byte));
                Value::Indeterminate { unknown, known: known.sum() }
            }
            (_, 40..) if seed % 8 == 5 && (POINTERS..MIXED).contains(&slot) => {
                let template = world.unspecified("order", &[], 8, Domain { low: 1, ..Domain::full(8) });
                world.instance(template, rng.u64(..))
            }
            (Some(&spot), 98) if slot >= POINTERS => world.offset(spot.into(), runs::number(rng, 64) as i64),
            (Some(&spot), _) if slot < MIXED => spot.into(),
            (None, _) if slot < POINTERS => spots[usize::from(slot)].into(),
            _ => Value::Number(runs::number(rng, world.width) * u64::from(rng.u8(..8) > 0)),
        };
        machine.set(Slot(slot), value);
    }
}

/// Runs to a limit or a stop, following the first run of each fork, and tells all that was met on the way.
fn advance(machine: &mut Machine, engine: &mut Engine<'_>, limit: u64) -> (Vec<String>, Result<Event, Stop>) {
    let mut events = Vec::new();
    loop {
        let ending = machine.run(engine, limit);
        let registers: Vec<_> = (0..=MODE.0).map(|slot| machine.get(Slot(slot))).collect();
        let place =
            (machine.instruction(engine.world), machine.steps(), engine.instructions, machine.last_return());
        let what = if let Err(Stop::Fork(fork)) = &ending {
            format!("{:?}", fork.condition)
        } else {
            format!("{ending:?}")
        };
        events.push(format!("{what} at {place:?} in {:?}: {registers:?}", machine.calls()));
        match ending {
            Err(Stop::Fork(fork)) => machine.constraints = fork.holds,
            Ok(Event::Hook(_)) => machine.pass_hook(),
            Ok(Event::LeftLibrary(_)) => machine.leave_library(),
            ending => return (events, ending),
        }
    }
}

/// All that a machine does in some rounds, and how much of it was compiled.
fn history(world: &World, mut machine: Machine, spots: Spots, seed: u64, hot: u32) -> (Vec<String>, u64) {
    let rng = &mut Rng::with_seed(seed);
    let engine = Engine::new(world, <_>::default());
    let engine = engine.with_precision(if rng.u8(..4) == 0 { Precision::Exact } else { Precision::Symbolic });
    let mut engine = if rng.u8(..4) == 0 { engine.traced() } else { engine };
    (engine.hot, engine.budget) = (hot, Budget::conflicts(0));
    let (entry, mut history, mut forks) = (machine.pc(), Vec::new(), Vec::new());
    machine.set(LINK, entry.into());
    if is_long(seed) {
        engine.abstracting = Abstracting::Freely;
        (0..1 << 21).for_each(|_| machine.spend_step(&mut engine));
        machine.abstract_unwritten(&mut engine).unwrap();
    }
    for _ in 0..60 {
        stir(world, &mut machine, &spots, seed, rng);
        if rng.u8(..16) == 0 {
            forks.push(machine.fork());
        }
        let limit = machine.steps() + rng.u64(1..32) + rng.u64(..8) / 7 * 48;
        let (events, ending) = advance(&mut machine, &mut engine, limit);
        history.extend(events);
        history
            .extend(engine.trace.as_mut().map(|trace| format!("{:?}", std::mem::take(&mut trace.records))));
        machine.constraints = <_>::default();
        if !matches!(ending, Ok(Event::OutOfFuel)) {
            Clobbered::new(&*world.processor, []).forget(&mut machine);
            machine.jump(entry.plus((rng.usize(..BLOCKS) * STRIDE) as u64));
            FLAGS.into_iter().for_each(|flag| machine.set(flag, rng.bool().into()));
        } else if rng.u8(..4) == 0 {
            history.push(format!("{:?}", FLAGS.map(|flag| machine.register(&mut engine, flag))));
        }
        machine.set(MODE, Value::Number(machine.get(MODE).as_number().unwrap_or(0)));
    }
    for machine in forks.iter_mut().chain([&mut machine]) {
        for spot in spots {
            let words = (-6..6).map(|index| spot.plus((4 * index) as u64));
            history.extend(words.map(|word| format!("{word:?}: {:?}", machine.memory.read(world, word, 4))));
        }
    }
    // Each use of an indeterminate value makes a new variable, so the terms of a long run are never the same twice.
    let history =
        if is_long(seed) { history.iter().map(|line| without_terms(line)).collect() } else { history };
    (history, engine.compiled_instructions)
}

/// A line without the numbers of its terms, each of which follows a `t`.
fn without_terms(line: &str) -> String {
    line.split('t').map(|part| part.trim_start_matches(|it: char| it.is_ascii_digit())).collect()
}

/// `SURELY_JIT_SEEDS` asks for a longer sweep.
fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("SURELY_JIT_SEEDS").map_or(300, |count| count.parse().unwrap())
}

fn world(seed: u64) -> World {
    World::new(Box::new(Listed::random(&mut Rng::with_seed(!seed))), <_>::default())
}

fn assert_same(interpreted: &[String], compiled: &[String], seed: u64) {
    interpreted.iter().zip(compiled).for_each(|(one, other)| assert_eq!(one, other, "seed {seed}"));
    assert_eq!(interpreted.len(), compiled.len(), "seed {seed}");
}

#[test]
fn compiled_code_leaves_what_interpreted_code_does() {
    let mut instructions = 0;
    for seed in seeds() {
        // A long run may refute the abstraction for its whole world.
        let worlds: Vec<_> = (0..1 + usize::from(is_long(seed))).map(|_| world(seed)).collect();
        let [interpreted, compiled] =
            [(worlds.first(), u32::MAX), (worlds.last(), seed as u32 % 9)].map(|(world, hot)| {
                let (machine, spots) = machine(world.unwrap(), &mut Rng::with_seed(seed));
                history(world.unwrap(), machine, spots, seed, hot)
            });
        assert_same(&interpreted.0, &compiled.0, seed);
        instructions += compiled.1;
    }
    assert!(instructions > 100 * seeds().end, "only {instructions} instructions ran compiled");
}

#[test]
fn threads_that_share_code_do_what_one_interpreter_does() {
    for seed in seeds().step_by(10) {
        let world = world(seed);
        let (mut first, spots) = machine(&world, &mut Rng::with_seed(seed));
        let interpreted = history(&world, first.fork(), spots, seed, u32::MAX).0;
        std::thread::scope(|scope| {
            for hot in 0..4 {
                let (world, interpreted, machine) = (&world, &interpreted, first.fork());
                scope.spawn(move || {
                    assert_same(interpreted, &history(world, machine, spots, seed, hot).0, seed)
                });
            }
        });
    }
}
