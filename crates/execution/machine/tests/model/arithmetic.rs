//! Operations on values give what the same operations give on the numbers that the values stand for.

use fastrand::Rng;
use surely_ir::BinaryOp::{self, *};
use surely_ir::{UnaryOp, Width, mask, sign_extend};
use surely_machine::{Base, Value, World};
use surely_term::Domain;

use crate::runs::{self, Run};

const SEEDS: u64 = 600;
const STEPS: usize = 60;
const RUNS: usize = 16;

pub const ON_ADDRESSES: [BinaryOp; 11] =
    [Add, Subtract, And, Or, Xor, Equal, NotEqual, Less, LessOrEqual, SignedLess, SignedLessOrEqual];
#[rustfmt::skip]
pub const OTHERS: [BinaryOp; 10] = [
    Multiply, MultiplyHigh, SignedMultiplyHigh, Divide, SignedDivide, Remainder, SignedRemainder,
    ShiftLeft, ShiftRight, SignedShiftRight,
];
pub const UNARY: [UnaryOp; 5] =
    [UnaryOp::Not, UnaryOp::Negate, UnaryOp::CountOnes, UnaryOp::LeadingZeros, UnaryOp::TrailingZeros];

/// A value, and the number that it should be in each run.
#[derive(Clone, Copy, Debug)]
struct Known {
    value: Value,
    width: Width,
    numbers: [u64; RUNS],
}

fn known(value: Value, width: Width, number: impl FnMut(usize) -> u64) -> Known {
    Known { value, width, numbers: std::array::from_fn(number) }
}

struct Calculator {
    world: World,
    rng: Rng,
    bases: [Base; 3],
    runs: [Run; RUNS],
    results: Vec<Known>,
    /// What the current step has done, for the message of a failure.
    story: String,
}

impl Calculator {
    fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let world = runs::world(&mut rng);
        let bases = runs::bases(&world, &mut rng);
        let mut runs = std::array::from_fn(|_| Run::new(&world, &bases, &mut rng));
        let inputs = [1, 4, 8, world.width].map(|width| {
            let input = runs::input(&world, &format!("input{width}"), width);
            known(Value::Term(input), width, |run| {
                let number = runs::number(&mut rng, width);
                Run::set(&mut runs[run], &world, input, number);
                number
            })
        });
        // Two occurrences of one template, which must never be taken for each other.
        let template = world.unspecified("order", &[], 8, Domain::full(8));
        let instances = [0, 1].map(|serial| {
            let variable = world.term(world.unspecified("order", &[serial], 8, Domain::full(8)), 8);
            known(world.instance(template, serial), 8, |run| {
                let number = runs::number(&mut rng, 8);
                Run::set(&mut runs[run], &world, variable, number);
                number
            })
        });
        Self { world, rng, bases, runs, results: [&inputs[..], &instances].concat(), story: String::new() }
    }

    /// A number, a pointer or an earlier result that fits in `width` bits.
    fn operand(&mut self, width: Width) -> Known {
        let (world, rng) = (&self.world, &mut self.rng);
        let (number, base) = (runs::number(rng, width), rng.choice(self.bases).unwrap());
        let operand = match rng.u32(..4) {
            0 if width > 1 => known(Value::Number(number), width, |_| number),
            1 if width >= world.width => {
                let offset = number & mask(world.width);
                let address =
                    |run: usize| self.runs[run].address(base).wrapping_add(offset) & mask(world.width);
                known(Value::Pointer(base, offset), width, address)
            }
            _ => {
                let fitting: Vec<_> = self.results.iter().filter(|result| result.width <= width).collect();
                *rng.choice(fitting).unwrap()
            }
        };
        self.story += &format!(" {:x?}", operand.value);
        operand
    }

    fn binary(&mut self, op: BinaryOp, width: Width) -> Known {
        self.story += &format!(" {op:?}");
        let (left, right) = (self.operand(width), self.operand(width));
        let value = self.world.binary(op, width, left.value, right.value);
        let number = |run: usize| op.apply(width, left.numbers[run], right.numbers[run]);
        known(value, if op.is_comparison() { 1 } else { width }, number)
    }

    fn step(&mut self) -> Known {
        let width = if self.rng.u32(..4) > 0 { self.world.width } else { 8 << self.rng.u8(..4) };
        let part = self.rng.u8(1..width);
        self.story = format!("at width {width}, part {part}:");
        match self.rng.u32(..16) {
            0 => {
                let (op, of) = (self.rng.choice(UNARY).unwrap(), self.operand(width));
                known(self.world.unary(op, width, of.value), width, |run| op.apply(width, of.numbers[run]))
            }
            1 | 2 => {
                let (of, low) =
                    (self.operand(width), if self.rng.bool() { 0 } else { self.rng.u8(..=width - part) });
                known(self.world.extract(of.value, low, part), part, |run| {
                    of.numbers[run] >> low & mask(part)
                })
            }
            3 => {
                let of = self.operand(part);
                let number = |run: usize| sign_extend(of.numbers[run], part) as u64 & mask(width);
                known(self.world.sign_extend(of.value, part, width), width, number)
            }
            4 => {
                let (high, low) = (self.operand(width - part), self.operand(part));
                let number = |run: usize| high.numbers[run] << part | low.numbers[run];
                known(self.world.concat(high.value, low.value, part, width), width, number)
            }
            5 | 6 => {
                let [condition, then, otherwise] = [1, width, width].map(|width| self.operand(width));
                let number =
                    |run: usize| if condition.numbers[run] == 1 { then } else { otherwise }.numbers[run];
                known(self.world.select(width, condition.value, then.value, otherwise.value), width, number)
            }
            kind => {
                let ops: &[BinaryOp] = if kind == 7 { &OTHERS } else { &ON_ADDRESSES };
                let op = *self.rng.choice(ops).unwrap();
                self.binary(op, width)
            }
        }
    }
}

#[test]
fn operations_agree_with_evaluation() {
    let mut pointers = 0;
    for seed in 0..SEEDS {
        let mut calculator = Calculator::new(seed);
        for _ in 0..STEPS {
            let result = calculator.step();
            let Calculator { world, runs, story, .. } = &calculator;
            let numbers = runs.each_ref().map(|run| run.evaluate(world, result.value));
            assert_eq!(numbers, result.numbers, "seed {seed}, {story} gives {:x?}", result.value);
            pointers += u64::from(matches!(result.value, Value::Pointer(..)));
            calculator.results.push(result);
        }
    }
    assert!(pointers > SEEDS / 2, "only {pointers} results stayed pointers");
}

#[test]
fn pointers_near_the_ends_of_regions_compare_as_their_addresses_do() {
    let offsets = [u64::MAX, 0, 1, runs::EXTENT - 1, runs::EXTENT, runs::EXTENT + 1, 0x8_0000];
    for seed in 0..SEEDS / 20 {
        let Calculator { world, bases, runs, .. } = Calculator::new(seed);
        let pointers =
            bases.map(|base| offsets.map(|offset| Value::Pointer(base, offset & mask(world.width))));
        let pointers = pointers.as_flattened();
        for (&left, &right) in
            pointers.iter().flat_map(|left| pointers.iter().map(move |right| (left, right)))
        {
            for op in ON_ADDRESSES {
                let result = world.binary(op, world.width, left, right);
                for run in &runs {
                    let [left_number, right_number, found] =
                        [left, right, result].map(|it| run.evaluate(&world, it));
                    let expected = op.apply(world.width, left_number, right_number);
                    assert_eq!(found, expected, "seed {seed}: {left:x?} {op:?} {right:x?} gives {result:x?}");
                }
            }
        }
    }
}

#[test]
fn what_is_known_of_a_result_holds_whatever_the_indeterminate_bytes_are() {
    let (mut rng, mut still_partial) = (Rng::with_seed(0), 0);
    let world = runs::world(&mut rng);
    let bits_of =
        |bytes: u8| (0..8).filter(|at| bytes >> at & 1 == 1).map(|at| 0xff_u64 << (8 * at)).sum::<u64>();
    for _ in 0..5000 {
        let width = 8 << rng.u8(..4);
        let [(left, ours), (right, theirs)] = [(); 2].map(|()| {
            let unknown = if rng.bool() { rng.u8(..) & mask(width / 8) as u8 } else { 0 };
            let number = if rng.bool() { runs::number(&mut rng, width) } else { 8 * rng.u64(..8) };
            let known = number & !bits_of(unknown);
            let value =
                if unknown == 0 { Value::Number(known) } else { Value::Indeterminate { unknown, known } };
            (value, known | rng.u64(..) & bits_of(unknown))
        });
        let op = rng.choice([And, Or, Xor, ShiftLeft, ShiftRight, Subtract, Equal]).unwrap();
        let low = if rng.bool() { 8 * rng.u8(..width / 8) } else { rng.u8(..width) };
        let (result, expected) = match rng.u32(..4) {
            0 => (world.extract(left, low, width - low), ours >> low),
            1 if width < 64 => (world.concat(left, right, width, 2 * width), ours << width | theirs),
            _ => (world.binary(op, width, left, right), op.apply(width, ours, theirs)),
        };
        match result {
            Value::Number(number) => assert_eq!(number, expected, "{left:x?} {op:?} {right:x?}"),
            Value::Indeterminate { unknown, known } => {
                assert_eq!(known, expected & !bits_of(unknown), "{left:x?} {op:?} {right:x?}");
                still_partial += 1;
            }
            _ => assert!(world.terms.tags(world.term(result, 64)).intersects(surely_machine::UNSPECIFIED)),
        }
    }
    assert!(still_partial > 500, "only {still_partial} results were kept without a term");
    let any = Value::Indeterminate { unknown: 1, known: 0 };
    assert_eq!(world.binary(Equal, 8, any, any).as_number(), None);
}
