//! Stores, loads, forks and merges do to a machine what they do to each of its runs' own bytes.

use std::collections::{BTreeMap, HashMap};

use fastrand::Rng;
use surely_ir::{BinaryOp, Width, mask};
use surely_machine::{
    Access, Address, Base, Content, Engine, Fault, Fork, LUCK, Machine, Memory, PAGE, Segment, Stop, Value,
    World,
};
use surely_solver::Interrupt;

use crate::runs::{self, Run};

const SEEDS: u64 = 60;
const STEPS: usize = 80;
/// There is one run for each value of all the inputs, so no fork goes unchecked.
const INPUTS: usize = 3;
const INPUT_WIDTH: Width = 2;
/// Each region has two pages of data, and then one that can only be read.
const WRITABLE: u64 = 2 * PAGE;
const FIXED_ADDRESS: u64 = 0x1_0000;

/// One run, with its memory. A byte that is absent is zero or, in an unwritten region, not yet seen.
struct Plain {
    run: Run,
    bytes: HashMap<u64, u8>,
}

/// A machine, and the runs that it stands for.
struct Path {
    machine: Machine,
    runs: Vec<Plain>,
}

#[derive(Clone, Copy, Debug)]
enum Step {
    Load { address: Value, length: u8 },
    Store { address: Value, length: u8, value: Value },
    Decide(Value),
    Forget(Address),
}

struct Bench<'w> {
    engine: Engine<'w>,
    rng: Rng,
    seed: u64,
    inputs: [Value; INPUTS],
    /// Where each region starts. The first is unwritten, and the others are zero.
    regions: Vec<Address>,
    /// What loads have given, with its length.
    loaded: Vec<(Value, u8)>,
    paths: Vec<Path>,
    /// How often each thing of interest has happened.
    census: &'w mut BTreeMap<&'static str, u64>,
}

impl<'w> Bench<'w> {
    fn new(world: &'w World, mut rng: Rng, seed: u64, census: &'w mut BTreeMap<&'static str, u64>) -> Self {
        let bases = runs::bases(world, &mut rng);
        let mut regions = bases.map(|base| Address { base, offset: 0 }).to_vec();
        regions.push(Address { base: Base::ABSOLUTE, offset: FIXED_ADDRESS });
        let mut memory = Memory::default();
        for (index, &Address { base, offset }) in regions.iter().enumerate() {
            let content = if index == 0 { Content::Unwritten } else { Content::Zero };
            let (middle, end) = (offset + WRITABLE, offset + runs::EXTENT);
            memory.map(world, base, Segment::new(offset..middle, Access::DATA, content.clone()));
            memory.map(world, base, Segment::new(middle..end, Access::READ, content));
        }
        let inputs: [_; INPUTS] =
            std::array::from_fn(|at| runs::input(world, &format!("input{at}"), INPUT_WIDTH));
        let plain = |bits: u64| {
            let mut run = Run::new(world, &bases, &mut rng);
            for (at, input) in (0..).zip(inputs) {
                run.set(world, input, bits >> (at * INPUT_WIDTH) & mask(INPUT_WIDTH));
            }
            Plain { run, bytes: HashMap::new() }
        };
        let runs = (0..1 << (INPUTS * usize::from(INPUT_WIDTH))).map(plain).collect();
        let paths = vec![Path { machine: Machine::new(world, memory, regions[0]), runs }];
        let (engine, inputs) = (Engine::new(world, Interrupt::new()), inputs.map(Value::Term));
        Self { engine, rng, seed, inputs, regions, loaded: Vec::new(), paths, census }
    }

    fn count(&mut self, what: &'static str) {
        *self.census.entry(what).or_default() += 1;
    }

    fn input(&mut self) -> Value {
        self.rng.choice(self.inputs).unwrap()
    }

    fn condition(&mut self) -> Value {
        let op = self.rng.choice([BinaryOp::Equal, BinaryOp::Less]).unwrap();
        let right = if self.rng.bool() { self.input() } else { Value::Number(self.rng.u64(1..4)) };
        self.engine.world.binary(op, INPUT_WIDTH, self.input(), right)
    }

    /// Accesses crowd around the ends of pages, so that they overlap each other and those ends.
    fn spot(&mut self) -> Address {
        let region = self.regions[if self.rng.bool() { 0 } else { self.rng.usize(..self.regions.len()) }];
        let border = if self.rng.u32(..6) == 0 { WRITABLE } else { PAGE };
        let alignment = self.rng.choice([1, 4, 8]).unwrap();
        region.plus((border - 20 + self.rng.u64(..28)) / alignment * alignment)
    }

    fn address(&mut self) -> Value {
        let world = self.engine.world;
        match self.rng.u32(..8) {
            0..2 => {
                let stride = Value::Number(self.rng.choice([1, 2, 3, 4, 8, 12]).unwrap());
                let offset = world.binary(BinaryOp::Multiply, world.width, self.input(), stride);
                world.binary(BinaryOp::Add, world.width, self.address(), offset)
            }
            2 => world.select(world.width, self.condition(), self.address(), self.address()),
            _ => self.spot().into(),
        }
    }

    fn length(&mut self) -> u8 {
        if self.rng.u32(..3) == 0 { self.engine.world.word() } else { self.rng.u8(1..=8) }
    }

    fn value(&mut self, length: u8) -> Value {
        let (world, width) = (self.engine.world, 8 * length);
        let number = Value::Number(self.rng.u64(..) & mask(width));
        let earlier =
            self.rng.choice(&self.loaded).filter(|(_, own)| *own <= length).map(|(value, _)| *value);
        match self.rng.u32(..5) {
            0 => world.binary(BinaryOp::Multiply, width, self.input(), number),
            1 | 2 => world.extract(self.address(), 0, width),
            3 => earlier.unwrap_or(number),
            _ => number,
        }
    }

    fn act(&mut self) {
        let length = self.length();
        let step = match self.rng.u32(..20) {
            0..7 => Step::Store { address: self.address(), length, value: self.value(length) },
            7..13 => Step::Load { address: self.address(), length },
            13..15 => Step::Decide(self.condition()),
            15 => Step::Forget(self.regions[0].plus(PAGE - 16 + self.rng.u64(..24))),
            _ => return self.merge(),
        };
        let path = self.take_path();
        self.perform(path, step);
    }

    fn take_path(&mut self) -> Path {
        self.paths.swap_remove(self.rng.usize(..self.paths.len()))
    }

    fn merge(&mut self) {
        if self.paths.len() < 2 {
            return;
        }
        let (world, mut left, mut right) = (self.engine.world, self.take_path(), self.take_path());
        // The sides of a fork cannot merge until they have moved on.
        [&mut left, &mut right].into_iter().for_each(|path| path.machine.spend_step(&mut self.engine));
        assert!(left.machine.can_merge(&right.machine, world), "seed {}", self.seed);
        let selector = left.machine.merge(right.machine, &mut self.engine);
        for (runs, expected) in [(&left.runs, 1), (&right.runs, 0)] {
            assert!(runs.iter().all(|it| it.run.evaluate(world, selector) == expected), "seed {}", self.seed);
        }
        left.runs.extend(right.runs);
        self.paths.push(left);
        self.count("merges");
    }

    /// Takes a step on a path and on all the paths that this splits it into, and keeps those.
    fn perform(&mut self, mut path: Path, step: Step) {
        let (world, engine, machine) = (self.engine.world, &mut self.engine, &mut path.machine);
        let outcome = match step {
            Step::Load { address, length } => machine.load(engine, address, length).map(Some),
            Step::Store { address, length, value } => {
                machine.store(engine, address, length, value).map(|()| None)
            }
            Step::Decide(condition) => machine.decide(engine, condition).map(|truth| Some(truth.into())),
            Step::Forget(address) => {
                machine.memory.pages.forget_below(world, address);
                Ok(None)
            }
        };
        let outcome = match outcome {
            Err(Stop::Fork(fork)) => return self.split(path, *fork, step),
            Err(Stop::Fault(Fault::Memory)) => Err(Fault::Memory),
            Err(stop) => panic!("seed {}: {step:x?} gives {stop:?}", self.seed),
            Ok(value) => Ok(value),
        };
        for plain in &mut path.runs {
            assert!(self.agrees(plain, step, outcome), "seed {}: {step:x?} gives {outcome:x?}", self.seed);
        }
        match (step, outcome) {
            (Step::Load { length, .. }, Ok(Some(value))) => {
                self.loaded.push((value, length));
                self.count(match value {
                    Value::Number(_) => "loads of numbers",
                    Value::Pointer(..) => "loads of pointers",
                    _ => "loads of terms",
                });
            }
            (_, Err(_)) => self.count("faults"),
            _ => {}
        }
        self.paths.push(path);
    }

    fn split(&mut self, mut path: Path, fork: Fork, step: Step) {
        let (world, condition) = (self.engine.world, Value::Term(fork.condition));
        let (holds, fails) = path.runs.into_iter().partition(|it| it.run.evaluate(world, condition) == 1);
        let sides = [(path.machine.fork(), Some(fork.holds), holds), (path.machine, fork.fails, fails)];
        for (mut machine, constraints, runs) in sides {
            machine.constraints = constraints.expect("the solver has no budget to run out of");
            let side = Path { machine, runs };
            assert!(!side.runs.is_empty(), "seed {}: {step:x?} forks off no runs", self.seed);
            self.perform(side, step);
        }
        self.count("forks");
    }

    /// Takes a step on one run, and tells whether the machine's outcome is that run's too.
    fn agrees(&self, plain: &mut Plain, step: Step, outcome: Result<Option<Value>, Fault>) -> bool {
        let (world, Plain { run, bytes }) = (self.engine.world, plain);
        let starts: Vec<u64> = self.regions.iter().map(|it| run.address(it.base) + it.offset).collect();
        let number = |value| run.evaluate(world, value);
        match (step, outcome) {
            (Step::Load { address, length }, Ok(Some(value))) => {
                let (found, mut expected) = (number(value).to_le_bytes(), [0; 8]);
                let is_luck = world.terms.tags(world.term(value, 64)).intersects(LUCK);
                for (at, address) in (number(address)..).take(length.into()).enumerate() {
                    let is_unwritten = (starts[0]..starts[0] + runs::EXTENT).contains(&address);
                    if is_unwritten && !is_luck && !bytes.contains_key(&address) {
                        return false;
                    }
                    expected[at] = *bytes.entry(address).or_insert(if is_unwritten { found[at] } else { 0 });
                }
                found == expected
            }
            (Step::Store { address, length, value }, _) => {
                let range = number(address)..number(address) + u64::from(length);
                let is_allowed =
                    starts.iter().any(|&start| start <= range.start && range.end <= start + WRITABLE);
                if is_allowed {
                    bytes.extend(range.zip(number(value).to_le_bytes()));
                }
                outcome.is_ok() == is_allowed
            }
            (Step::Decide(condition), Ok(Some(truth))) => number(condition) == number(truth),
            (Step::Forget(end), Ok(None)) => {
                bytes.retain(|address, _| !(starts[0]..starts[0] + end.offset).contains(address));
                true
            }
            _ => false,
        }
    }

    /// Merges all that is left, and reads back every byte that a step is likely to have touched.
    fn finish(&mut self) {
        while self.paths.len() > 1 {
            self.merge();
        }
        for region in self.regions.clone() {
            for offset in (PAGE - 24..PAGE + 64).chain(WRITABLE - 24..WRITABLE).step_by(8) {
                let path = self.take_path();
                self.perform(path, Step::Load { address: region.plus(offset).into(), length: 8 });
            }
        }
    }

    fn check_facts(&self) {
        for Path { machine, .. } in &self.paths {
            let constraints = Value::Term(machine.constraints.conjunction());
            for owner in &self.paths {
                let expected = u64::from(std::ptr::eq(&owner.machine, machine));
                let agrees = |it: &Plain| it.run.evaluate(self.engine.world, constraints) == expected;
                assert!(
                    owner.runs.iter().all(agrees),
                    "seed {}: constraints admit the wrong runs",
                    self.seed
                );
            }
        }
    }
}

#[test]
fn memory_agrees_with_an_array_of_bytes_for_each_run() {
    let mut census = BTreeMap::new();
    for seed in 0..SEEDS {
        let mut rng = Rng::with_seed(seed);
        let world = runs::world(&mut rng);
        let mut bench = Bench::new(&world, rng, seed, &mut census);
        for _ in 0..STEPS {
            bench.act();
            bench.check_facts();
        }
        bench.finish();
    }
    for what in ["loads of numbers", "loads of pointers", "loads of terms", "faults", "forks", "merges"] {
        assert!(census.get(what) > Some(&(SEEDS / 10)), "too few {what}: {census:?}");
    }
}
