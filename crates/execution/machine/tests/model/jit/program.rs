//! Random programs of the intermediate language, and a processor that has them as its code.

use fastrand::Rng;
use surely_ir::{
    BinaryOp, Block, Draw, Exit, Fault, Instruction, Mode, Op, Operand, Processor, Register, Slot, Transfer,
    UnaryOp, Width, mask,
};

use crate::arithmetic::{ON_ADDRESSES, OTHERS, UNARY};
use crate::runs;

pub const BLOCKS: usize = 8;
/// The length of each, which makes some jumps short and others far.
pub const STRIDE: usize = 40;

// Slots by what they hold, each kind ending where the next starts. The first is the stack pointer.
pub const POINTERS: u8 = 5;
/// Numbers or pointers. The first is the frame pointer.
pub const MIXED: u8 = 10;
/// More than the host has registers for.
pub const NUMBERS: u8 = 22;
pub const LINK: Slot = Slot(22);
pub const MODE: Slot = Slot(23);
pub const FLAGS: [Slot; 3] = [Slot(24), Slot(25), Slot(26)];
const SET_ASIDE: [Slot; 2] = [Slot(27), Slot(28)];
const REGISTERS: u8 = 29;
const SLOTS: u8 = 35;

/// Each byte of code is the index of a block.
pub struct Listed {
    width: Width,
    has_modes: bool,
    registers: Vec<Register>,
    blocks: Vec<Block>,
}

impl Listed {
    pub fn new(width: Width, has_modes: bool, blocks: Vec<Block>) -> Self {
        let register = |slot| {
            let is_flag = FLAGS.contains(&Slot(slot));
            let name = if slot == POINTERS { "rbp" } else { "r" }.into();
            Register {
                name,
                width: if is_flag { 1 } else { width },
                initial: 0,
                is_flag,
                is_deferred_operand: false,
                is_rare: false,
            }
        };
        Self { width, has_modes, registers: (0..REGISTERS).map(register).collect(), blocks }
    }

    pub fn random(rng: &mut Rng) -> Self {
        let (word, has_modes, wildness) = (if rng.bool() { 32 } else { 64 }, rng.u8(..4) == 0, rng.u8(..4));
        let block = |index| Author::new(rng, word, wildness).block(index, has_modes);
        Self::new(word, has_modes, (0..BLOCKS).map(block).collect())
    }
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

    fn mode_register(&self) -> Option<Slot> {
        self.has_modes.then_some(MODE)
    }

    fn lift(&self, code: &[u8], _: Mode, _: &dyn Fn(u64) -> bool) -> Block {
        self.blocks[usize::from(code[0])].clone()
    }
}

/// A block of one instruction that leaves the flags alone.
pub fn plain_block(ops: Vec<Op>, exit: Exit) -> Block {
    let instructions = [Instruction { distance: 0, first_op: 0 }].into();
    Block { needs_flags: false, ops: ops.into(), deferred: None, exit, length: STRIDE as u16, instructions }
}

/// Writes operations whose operands fit their widths.
struct Author<'a> {
    rng: &'a mut Rng,
    word: Width,
    /// How often, in 32 times, plain arithmetic gets what may be a pointer, and so makes a term.
    wildness: u8,
    /// Of what each slot holds; 0 if it must not be read.
    widths: [Width; SLOTS as usize],
    ops: Vec<Op>,
}

impl<'a> Author<'a> {
    fn new(rng: &'a mut Rng, word: Width, wildness: u8) -> Self {
        let widths = std::array::from_fn(|slot| if slot < NUMBERS.into() { word } else { 0 });
        Self { rng, word, wildness, widths, ops: Vec::new() }
    }

    fn constant(&mut self, width: Width) -> Operand {
        let edge = self.rng.choice([0, 1, 7, 8, 15, 31, 32, 63, 64, 4095, 4096, !0, !7, !15, !4095]).unwrap();
        Operand::Constant(if self.rng.bool() { edge & mask(width) } else { runs::number(self.rng, width) })
    }

    fn operand(&mut self, width: Width) -> Operand {
        let first = if self.rng.u8(..32) < self.wildness { 0 } else { MIXED };
        let fitting = (first..SLOTS).filter(|&slot| (1..=width).contains(&self.widths[usize::from(slot)]));
        match self.rng.choice(fitting.collect::<Vec<_>>()) {
            Some(slot) if self.rng.u8(..4) > 0 => Operand::Slot(Slot(slot)),
            _ => self.constant(width),
        }
    }

    fn pointer(&mut self) -> Operand {
        let end = if self.rng.u8(..16) == 0 { MIXED } else { POINTERS };
        Operand::Slot(Slot(self.rng.u8(..end)))
    }

    fn mixed(&mut self) -> Operand {
        Operand::Slot(Slot(self.rng.u8(..MIXED)))
    }

    fn mixed_result(&mut self) -> Slot {
        Slot(self.rng.u8(POINTERS..MIXED))
    }

    fn result(&mut self, width: Width) -> Slot {
        let is_kept = width <= self.word && self.rng.bool();
        let slot = if is_kept { self.rng.u8(MIXED..NUMBERS) } else { self.rng.u8(REGISTERS..SLOTS) };
        self.widths[usize::from(slot)] = width;
        Slot(slot)
    }

    /// A number that has just been cut to a width.
    fn narrow(&mut self, width: Width) -> Operand {
        if self.rng.bool() || width >= self.word {
            return self.operand(width);
        }
        let (from, low) = (self.operand(self.word), self.rng.u8(..=self.word - width) * self.rng.u8(..2));
        let to = self.result(width);
        self.ops.push(Op::Extract { to, from, low, width });
        Operand::Slot(to)
    }

    fn truth(&mut self) -> Operand {
        match self.rng.u8(..4) {
            0 => return self.narrow(1),
            1 => self.compare_pointers(),
            _ => self.binary(|op| op.is_comparison()),
        }
        let from = Operand::Slot(self.ops.last().and_then(Op::written).unwrap());
        if self.rng.u8(..4) > 0 {
            return from;
        }
        let to = self.result(1);
        self.ops.push(Op::Unary { op: UnaryOp::Not, width: 1, to, from });
        Operand::Slot(to)
    }

    fn width(&mut self) -> Width {
        let odd = self.rng.u8(2..=64);
        self.rng.choice([8, 16, 32, 64, self.word, self.word, odd]).unwrap()
    }

    fn binary(&mut self, is_wanted: impl Fn(&BinaryOp) -> bool) {
        let all: Vec<_> = ON_ADDRESSES.into_iter().chain(OTHERS).filter(is_wanted).collect();
        let (op, width) = (self.rng.choice(all).unwrap(), self.width());
        let (left, right) = (self.narrow(width), self.operand(width));
        let (left, right) = if self.rng.u8(..4) == 0 { (right, left) } else { (left, right) };
        let to = self.result(if op.is_comparison() { 1 } else { width });
        self.ops.push(Op::Binary { op, width, left, right, to });
    }

    fn calculate(&mut self) {
        let width = self.width();
        let part = self.rng.choice([8, 16, 32].into_iter().filter(|it| *it < width).collect::<Vec<_>>());
        let part = part.filter(|_| self.rng.bool()).unwrap_or(self.rng.u8(1..width));
        let op = match self.rng.u8(..16) {
            0 => Op::Copy { from: self.operand(width), to: self.result(width) },
            1 => {
                let (op, from) = (self.rng.choice(UNARY).unwrap(), self.narrow(width));
                Op::Unary { op, width, from, to: self.result(width) }
            }
            2 => {
                let (from, low) = (self.operand(width), self.rng.u8(..=width - part));
                Op::Extract { from, low, width: part, to: self.result(part) }
            }
            3 => Op::SignExtend { from: self.narrow(part), from_width: part, width, to: self.result(width) },
            4 => {
                let (high, low) = (self.narrow(width - part), self.operand(part));
                Op::Concat { high, low, low_width: part, width, to: self.result(width) }
            }
            5 => {
                let (condition, then, otherwise) = (self.truth(), self.operand(width), self.operand(width));
                Op::Select { condition, then, otherwise, width, to: self.result(width) }
            }
            6 if self.word == 64 => {
                let [high, low, divisor] = [(); 3].map(|()| Slot(self.rng.u8(MIXED..NUMBERS)));
                self.ops.push(Op::Copy { to: high, from: Operand::Constant(self.rng.u64(..2)) });
                Op::DivideWide { high, low, divisor, to: self.result(64) }
            }
            7 => return self.rotate(),
            _ => return self.binary(|_| true),
        };
        self.ops.push(op);
    }

    /// As lifters write it.
    fn rotate(&mut self) {
        let width = self.rng.choice([16, 32, self.word]).unwrap();
        let (from, count) = (self.operand(self.word), self.rng.u8(1..width));
        let mut parts = [(0, count), (count, width - count)].map(|(low, width)| {
            let to = self.result(width);
            (Op::Extract { to, from, low, width }, to)
        });
        let [high, low] = parts.map(|(_, slot)| Operand::Slot(slot));
        if high != low {
            self.rng.shuffle(&mut parts);
            self.ops.extend(parts.map(|(op, _)| op));
            let to = self.result(width);
            self.ops.push(Op::Concat { to, high, low, low_width: width - count, width });
        } else {
            self.ops.push(parts[1].0);
        }
    }

    fn compare_pointers(&mut self) {
        let all: Vec<_> = ON_ADDRESSES.into_iter().filter(|op| op.is_comparison()).collect();
        let op = if self.rng.bool() { BinaryOp::Equal } else { self.rng.choice(all).unwrap() };
        let (left, right) =
            (self.mixed(), if self.rng.bool() { self.mixed() } else { self.constant(self.word) });
        let (left, right) = if self.rng.u8(..4) == 0 { (right, left) } else { (left, right) };
        let to = self.result(1);
        self.ops.push(Op::Binary { op, width: self.word, left, right, to });
    }

    fn use_pointers(&mut self) {
        let (width, to, from) = (self.word, self.mixed_result(), self.mixed());
        let op = match self.rng.u8(..10) {
            0 => Op::Copy { to, from },
            1 => Op::Here { to, distance: self.rng.i64(-9..9) },
            2 if self.wildness > 0 => Op::Draw { to, width, kind: Draw::Undefined },
            3 => Op::Select { width, to, condition: self.truth(), then: from, otherwise: self.mixed() },
            4 => {
                let (low, part) =
                    self.rng.choice([(0, 2), (0, 4), (1, 3), (3, 1), (0, 12), (0, width)]).unwrap();
                Op::Extract { to, from, low, width: part }
            }
            5 => {
                let right = Operand::Constant((8 * self.rng.i64(-2..=2)) as u64 & mask(width));
                Op::Binary { op: BinaryOp::Add, width, to: Slot(0), left: Operand::Slot(Slot(0)), right }
            }
            _ => {
                use BinaryOp::*;
                let op = self.rng.choice([Add, Add, Subtract, Subtract, And, Or, Xor]).unwrap();
                let other =
                    [self.mixed(), from, self.operand(width), self.constant(width), self.constant(width)];
                let other = self.rng.choice(other).unwrap();
                let (left, right) = if self.rng.u8(..4) == 0 { (other, from) } else { (from, other) };
                Op::Binary { op, width, to, left, right }
            }
        };
        self.ops.push(op);
    }

    /// What code does to padding, and to a register whose lowest byte it sets.
    fn move_bytes(&mut self) {
        use BinaryOp::*;
        let (width, to) = (self.word, self.mixed_result());
        let [from, other] = [(); 2].map(|()| Operand::Slot(self.mixed_result()));
        let (low, bytes) = (8 * self.rng.u8(..width / 8), self.rng.choice([1, 2, 4]).unwrap());
        let (address, displacement) = (self.pointer(), self.rng.i32(-24..-4));
        let binary = |op, right| Op::Binary { op, width, to, left: from, right };
        let op = match self.rng.u8(..9) {
            0 => {
                let rest = Slot(SLOTS);
                self.ops.push(Op::Extract { to: rest, from, low: 8, width: width - 8 });
                let low = if self.rng.bool() { self.operand(8) } else { Operand::Constant(1) };
                Op::Concat { to, high: Operand::Slot(rest), low, low_width: 8, width }
            }
            1 => Op::Extract { to, from, low, width: 8 * self.rng.u8(1..=(width - low) / 8) },
            2 => Op::Extract { to, from, low: low + 1, width: self.rng.u8(1..8) },
            3 => binary(And, Operand::Constant(mask(8 * bytes) << low & mask(width))),
            4 => binary(Or, other),
            5 => binary(self.rng.choice([ShiftLeft, ShiftRight]).unwrap(), Operand::Constant(low.into())),
            6 => Op::Load { to, bytes, address, displacement },
            _ => {
                self.ops.push(Op::Extract { to, from, low: 0, width: 8 * bytes });
                Op::Store { from: Operand::Slot(to), bytes, address, displacement }
            }
        };
        self.ops.push(op);
    }

    /// Pointers are stored after an address and numbers before it, unless the program is wild.
    fn access(&mut self, address: Operand) {
        let (word, bytes) = (self.word / 8, self.rng.choice([1, 2, 4, 8]).unwrap());
        let is_wild = self.rng.u8(..16) < self.wildness;
        let anywhere = self.rng.i32(-24..16);
        let before = if is_wild { anywhere } else { self.rng.i32(-24..=-i32::from(bytes)) };
        let after = if is_wild { anywhere } else { i32::from(word) * self.rng.i32(0..3) };
        let op = match self.rng.u8(..4) {
            0 => Op::Load { address, displacement: before, bytes, to: self.result(8 * bytes) },
            1 => Op::Store { address, displacement: before, bytes, from: self.operand(8 * bytes) },
            2 => Op::Load { address, displacement: after, bytes: word, to: self.mixed_result() },
            _ => Op::Store { address, displacement: after, bytes: word, from: self.mixed() },
        };
        self.ops.push(op);
    }

    fn set_mode(&mut self) {
        let from = if self.rng.bool() { self.truth() } else { Operand::Constant(self.rng.u64(..2)) };
        self.ops.push(Op::Copy { to: MODE, from });
    }

    /// The deferred operations of a block that writes the first few flags.
    fn defer(&mut self, flags: usize) -> Vec<Op> {
        let width = self.word;
        for to in SET_ASIDE {
            let from = if self.rng.u8(..4) == 0 { self.mixed() } else { self.operand(width) };
            self.ops.push(Op::Copy { to, from });
        }
        let ([left, right], difference) = (SET_ASIDE.map(Operand::Slot), Slot(REGISTERS));
        let mut ops = vec![Op::Binary { op: BinaryOp::Subtract, width, to: difference, left, right }];
        ops.extend(FLAGS[..flags].iter().map(|&to| match self.rng.u8(..8) {
            0 if self.wildness > 0 => Op::Draw { to, width: 1, kind: Draw::Undefined },
            ..4 => Op::Extract { to, from: Operand::Slot(difference), low: width - 1, width: 1 },
            _ => Op::Binary { op: BinaryOp::Less, width, to, left, right },
        }));
        ops
    }

    fn exit(&mut self, index: usize) -> Exit {
        let [one, other] = [(); 2].map(|()| (self.rng.i64(0..BLOCKS as i64) - index as i64) * STRIDE as i64);
        let transfer =
            if index + 1 < BLOCKS && self.rng.u8(..3) == 0 { Transfer::Call } else { Transfer::Jump };
        let exit = match self.rng.u8(..8) {
            0 | 1 => Exit::Direct { transfer, distance: one },
            2 => return Exit::Indirect { transfer: Transfer::Return, target: Operand::Slot(LINK) },
            3 => {
                let (condition, to, [then, otherwise]) =
                    (self.truth(), Slot(SLOTS), [SLOTS, SLOTS + 1].map(Slot));
                self.ops.extend([
                    Op::Here { to: then, distance: one },
                    Op::Here { to: otherwise, distance: other },
                ]);
                let [then, otherwise] = [then, otherwise].map(Operand::Slot);
                self.ops.push(Op::Select { width: self.word, to, condition, then, otherwise });
                Exit::Indirect { transfer, target: Operand::Slot(to) }
            }
            _ => return Exit::Branch { condition: self.truth(), taken: one, not_taken: other },
        };
        if transfer == Transfer::Call {
            self.ops.push(Op::Here { to: LINK, distance: STRIDE as i64 });
        }
        exit
    }

    fn block(mut self, index: usize, has_modes: bool) -> Block {
        let (reads_flags, written_flags) = (self.rng.u8(..3) == 0, self.rng.choice([0, 0, 2, 3, 3]).unwrap());
        if reads_flags {
            let (flag, to) = (self.rng.choice(FLAGS).unwrap(), self.result(1));
            self.widths[usize::from(flag.0)] = 1;
            self.ops.push(Op::Copy { to, from: Operand::Slot(flag) });
        }
        if self.rng.u8(..8) == 0 {
            let (condition, distance) = (self.truth(), -((index * STRIDE) as i64));
            self.ops.push(Op::LeaveIf { condition, distance });
        }
        for _ in 0..self.rng.usize(1..12) {
            match self.rng.u8(..64) {
                0 => {
                    let (condition, fault) = (self.truth(), Fault::Division);
                    self.ops.push(Op::FaultIf { condition, fault });
                }
                1..4 if has_modes => self.set_mode(),
                1..32 => self.calculate(),
                32..36 if self.wildness > 0 => self.move_bytes(),
                32..44 => self.use_pointers(),
                _ => {
                    let address = self.pointer();
                    (0..self.rng.u8(1..4)).for_each(|_| self.access(address));
                }
            }
        }
        let deferred = (written_flags > 0).then(|| self.defer(written_flags).into());
        let exit = self.exit(index);
        let instructions =
            (0..self.rng.u16(1..4)).map(|distance| Instruction { distance, first_op: distance });
        let needs_flags = reads_flags || written_flags == 2;
        Block { needs_flags, deferred, instructions: instructions.collect(), ..plain_block(self.ops, exit) }
    }
}
