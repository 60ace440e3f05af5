//! Compiled blocks against the interpreter, on random programs over numbers, pointers, terms and pages.

use std::sync::Arc;

use fastrand::Rng;
use surely_ir::{
    BinaryOp, Block, Draw, Exit, Fault, Instruction, Mode, Op, Operand, Processor, Register, Slot, Transfer,
    Width, mask,
};
use surely_machine::{
    Access, Address, Base, Content, Engine, File, Machine, Memory, Precision, Segment, Stop, Value, World,
};

use crate::arithmetic::{ON_ADDRESSES, OTHERS, UNARY};
use crate::runs::{self, EXTENT};

const BLOCKS: usize = 6;
/// Slots by what they hold: pointers that no block changes, then words, flags and scratch space.
const POINTERS: u8 = 5;
const WORDS: u8 = 12;
const REGISTERS: u8 = 14;
const SLOTS: u8 = 20;

/// Each byte of code is the index of a block.
struct Listed {
    width: Width,
    registers: Vec<Register>,
    blocks: Vec<Block>,
}

impl Processor for Listed {
    fn address_width(&self) -> Width {
        self.width
    }

    fn registers(&self) -> &[Register] {
        &self.registers
    }

    fn stack_pointer(&self) -> Slot {
        Slot(0)
    }

    fn lift(&self, code: &[u8], _: Mode, _: &dyn Fn(u64) -> bool) -> Block {
        self.blocks[usize::from(code[0])].clone()
    }
}

/// Writes operations whose operands fit their widths.
struct Author<'a> {
    rng: &'a mut Rng,
    word: Width,
    /// Of what each slot holds; 0 if it must not be read.
    widths: [Width; SLOTS as usize],
    ops: Vec<Op>,
}

impl<'a> Author<'a> {
    fn new(rng: &'a mut Rng, word: Width) -> Self {
        let widths = std::array::from_fn(|slot| if slot < WORDS.into() { word } else { 0 });
        Self { rng, word, widths, ops: Vec::new() }
    }

    fn operand(&mut self, width: Width) -> Operand {
        let first = if self.rng.u8(..8) == 0 { 0 } else { POINTERS };
        let fitting = (first..SLOTS).filter(|&slot| (1..=width).contains(&self.widths[usize::from(slot)]));
        match self.rng.choice(fitting.collect::<Vec<_>>()) {
            Some(slot) if self.rng.u8(..4) > 0 => Operand::Slot(Slot(slot)),
            _ if self.rng.bool() => {
                Operand::Constant(self.rng.choice([0, 63, 64, u64::MAX]).unwrap() & mask(width))
            }
            _ => Operand::Constant(runs::number(self.rng, width)),
        }
    }

    fn pointer(&mut self) -> Operand {
        Operand::Slot(Slot(self.rng.u8(..POINTERS)))
    }

    fn result(&mut self, width: Width) -> Slot {
        let is_kept = width <= self.word && self.rng.bool();
        let slot = if is_kept { self.rng.u8(POINTERS..WORDS) } else { self.rng.u8(REGISTERS..SLOTS) };
        self.widths[usize::from(slot)] = width;
        Slot(slot)
    }

    fn calculate(&mut self) {
        let odd = self.rng.u8(2..=64);
        let width = self.rng.choice([8, 16, 32, 64, self.word, self.word, odd]).unwrap();
        let ([left, right], part) = ([(); 2].map(|()| self.operand(width)), self.rng.u8(1..width));
        let op = match self.rng.u8(..16) {
            0 => Op::Copy { from: left, to: self.result(width) },
            1 => Op::Unary { op: self.rng.choice(UNARY).unwrap(), width, from: left, to: self.result(width) },
            2 | 3 => Op::Extract {
                from: left,
                low: self.rng.u8(..=width - part),
                width: part,
                to: self.result(part),
            },
            4 => Op::SignExtend { from: self.operand(part), from_width: part, width, to: self.result(width) },
            5 => {
                let (high, low) = (self.operand(width - part), self.operand(part));
                Op::Concat { high, low, low_width: part, width, to: self.result(width) }
            }
            6 => Op::Select {
                condition: self.operand(1),
                then: left,
                otherwise: right,
                width,
                to: self.result(width),
            },
            _ => {
                let op = self.rng.choice([&ON_ADDRESSES[..], &OTHERS].concat()).unwrap();
                Op::Binary {
                    op,
                    width,
                    left,
                    right,
                    to: self.result(if op.is_comparison() { 1 } else { width }),
                }
            }
        };
        self.ops.push(op);
    }

    fn act(&mut self) {
        let (word, bytes) = (self.word, self.rng.choice([1, 2, 4, 8, self.word / 8, self.word / 8]).unwrap());
        let displacement = self.rng.i32(-3..3) * self.rng.choice([1, 4, 8, 8, 8]).unwrap();
        let op = match self.rng.u8(..32) {
            // A pointer that is partly overwritten.
            24 => {
                let (address, from) = (self.pointer(), self.pointer());
                self.ops.push(Op::Store { address, displacement: 0, bytes: word / 8, from });
                self.ops.push(Op::Store { address, displacement, bytes: 1, from: Operand::Constant(1) });
                Op::Load { address, displacement: 0, bytes: word / 8, to: self.result(word) }
            }
            ..=6 => Op::Load { address: self.pointer(), displacement, bytes, to: self.result(8 * bytes) },
            7..=12 => {
                Op::Store { address: self.pointer(), displacement, bytes, from: self.operand(8 * bytes) }
            }
            13 | 14 => {
                Op::Store { address: self.pointer(), displacement, bytes: word / 8, from: self.pointer() }
            }
            15..=19 => {
                let op = self.rng.choice([BinaryOp::Add, BinaryOp::Subtract, BinaryOp::Equal]).unwrap();
                let [left, right] =
                    [(); 2].map(|()| if self.rng.bool() { self.pointer() } else { self.operand(word) });
                Op::Binary { op, width: word, left, right, to: self.result(word) }
            }
            20 => Op::Here { distance: self.rng.i64(-9..9), to: self.result(word) },
            21 => Op::Draw { kind: Draw::Undefined, width: word, to: self.result(word) },
            22 if self.rng.u8(..8) == 0 => Op::FaultIf { condition: self.operand(1), fault: Fault::Division },
            23 if word == 64 => {
                let [high, low, divisor] = [(); 3].map(|()| Slot(self.rng.u8(POINTERS..WORDS)));
                Op::DivideWide { high, low, divisor, to: self.result(64) }
            }
            _ => Op::Copy { from: Operand::Constant(runs::number(self.rng, word)), to: self.result(word) },
        };
        self.ops.push(op);
    }
}

fn block(rng: &mut Rng, word: Width, index: usize) -> Block {
    let mut author = Author::new(rng, word);
    for _ in 0..author.rng.usize(1..12) {
        if author.rng.bool() { author.calculate() } else { author.act() }
    }
    let [taken, not_taken] = [(); 2].map(|()| author.rng.i64(0..BLOCKS as i64) - index as i64);
    let exit = match author.operand(1) {
        Operand::Constant(_) => Exit::Direct { transfer: Transfer::Jump, distance: taken },
        condition => Exit::Branch { condition, taken, not_taken },
    };
    let flag = |slot| {
        let [left, right] = [(); 2].map(|()| Operand::Slot(Slot(author.rng.u8(POINTERS..WORDS))));
        Op::Binary { op: BinaryOp::Less, width: word, to: Slot(slot), left, right }
    };
    let deferred = Some((WORDS..REGISTERS).map(flag).collect());
    let (ops, instructions) = (author.ops.into(), [Instruction { distance: 0, first_op: 0 }].into());
    Block { needs_flags: rng.u8(..3) == 0, ops, deferred, exit, length: 1, instructions }
}

/// Code and a block of the heap, pages that are written, unwritten and read-only, and absolute addresses.
fn machine(world: &World, rng: &mut Rng) -> (Machine, [Address; POINTERS as usize]) {
    let ([first, second, third], mut memory) = (runs::bases(world, rng), Memory::default());
    let bytes = Arc::new((0..BLOCKS as u8).collect::<Vec<_>>());
    let file = Arc::new(File {
        id: 0,
        bytes,
        hooks: <_>::default(),
        is_library: false,
        presumes_order: false,
        exceptions: Vec::new(),
    });
    let code = Content::File { file, shift: 0x2000_u64.wrapping_neg(), end: BLOCKS as u64 };
    let home = if rng.bool() { first } else { Base::ABSOLUTE };
    memory.map(world, home, Segment::new(0x2000..EXTENT, Access { execute: true, ..Access::READ }, code));
    memory.map(world, home, Segment::new(0..0x2000, Access::DATA, Content::Zero));
    memory.map(world, second, Segment::new(0..EXTENT, Access::DATA, Content::Unwritten));
    memory.allocate(world, third, Value::Number(48), 48, Content::Zero);
    let spots =
        [(home, 0x100), (home, 0x1000), (second, 0x1000), (third, 24), (home, rng.u64(0x1fc0..0x1ff0))];
    let spots = spots.map(|(base, offset)| Address { base, offset });
    memory.write_bytes(world, Address { base: second, offset: 0xff0 }, &[7; 48]);
    let mut machine = Machine::new(world, memory, Address { base: home, offset: 0x2000 });
    (0..).zip(spots).for_each(|(slot, spot)| machine.set(Slot(slot), spot.into()));
    (machine, spots)
}

/// The state after each of some steps, in which the first run of each fork is followed.
fn history(seed: u64, hot: u32) -> Vec<String> {
    let rng = &mut Rng::with_seed(seed);
    let width = if rng.bool() { 32 } else { 64 };
    let register = |slot| {
        let is_flag = slot >= WORDS;
        Register {
            name: "r".into(),
            width: if is_flag { 1 } else { width },
            initial: 0,
            is_flag,
            is_rare: false,
        }
    };
    let blocks = (0..BLOCKS).map(|index| block(rng, width, index)).collect();
    let world = World::new(
        Box::new(Listed { width, registers: (0..REGISTERS).map(register).collect(), blocks }),
        <_>::default(),
    );
    let (engine, (mut machine, spots)) = (Engine::new(&world, <_>::default()), machine(&world, rng));
    let mut engine = engine.with_precision(if rng.bool() { Precision::Exact } else { Precision::Symbolic });
    engine.hot = hot;
    let (mut history, mut forks) = (Vec::new(), Vec::new());
    for step in 0..40 {
        for slot in POINTERS..WORDS {
            let value = match rng.u8(..40) {
                0 => Value::Term(runs::input(&world, &format!("{step}.{slot}"), width)),
                1 | 2 => rng.choice(spots).unwrap().into(),
                _ => Value::Number(runs::number(rng, width)),
            };
            machine.set(Slot(slot), value);
        }
        if rng.u8(..10) == 0 {
            forks.push(machine.fork());
        }
        let limit = machine.steps() + rng.u64(1..5);
        let ending = loop {
            match machine.run(&mut engine, limit) {
                Err(Stop::Fork(fork)) => machine.constraints = fork.holds,
                ending => break ending,
            }
        };
        let registers: Vec<_> = (0..REGISTERS).map(|slot| machine.get(Slot(slot))).collect();
        history.push(format!(
            "{ending:?} at {:?}, step {}: {registers:?}",
            machine.pc(),
            engine.instructions
        ));
        if ending.is_err() {
            break;
        }
    }
    for machine in forks.iter_mut().chain([&mut machine]) {
        for spot in spots {
            let words = (-6..6).map(|index| spot.plus((4 * index) as u64));
            history.extend(words.map(|word| format!("{word:?}: {:?}", machine.memory.read(&world, word, 4))));
        }
    }
    history
}

#[test]
fn compiled_blocks_leave_what_interpreted_ones_do() {
    for seed in 0..400 {
        let (interpreted, compiled) = (history(seed, u32::MAX), history(seed, seed as u32 % 5));
        interpreted.iter().zip(&compiled).for_each(|(one, other)| assert_eq!(one, other, "seed {seed}"));
    }
}
