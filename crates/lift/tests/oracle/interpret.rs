//! A plain interpreter for blocks, which holds them to the contract and tracks which bits were drawn.

use std::ops::Range;

use surely_ir::{BinaryOp, Block, Exit, Fault, Mode, Op, Operand, Processor, Slot, Width};
use surely_ir::{divide_wide, mask, sign_extend};

use crate::native::*;

const MAX_BLOCKS: usize = 200;
/// Linux never maps these.
const NULL_PAGE: Range<u64> = 0..4096;
const FLAG_POSITIONS: [(&str, u8); 7] =
    [("cf", 0), ("pf", 2), ("af", 4), ("zf", 6), ("sf", 7), ("df", 10), ("of", 11)];

#[derive(Clone, Copy, Default)]
pub struct Bits {
    pub value: u64,
    /// Those that depend on a draw.
    pub drawn: u64,
}

fn known(value: u64) -> Bits {
    Bits { value, drawn: 0 }
}

/// A result of `width` bits, each of which depends on all bits of the operands.
fn mixed(value: u64, width: Width, operands: &[Bits]) -> Bits {
    Bits { value, drawn: if operands.iter().any(|operand| operand.drawn != 0) { mask(width) } else { 0 } }
}

/// Moves the bits of two operands about.
fn moved(first: Bits, second: Bits, function: impl Fn(u64, u64) -> u64) -> Bits {
    Bits { value: function(first.value, second.value), drawn: function(first.drawn, second.drawn) }
}

/// What the processor should report.
pub enum Outcome {
    /// The run came to a breakpoint. Holds the words of a state, and its data.
    Finished(Box<[Bits; WORDS]>, Vec<Bits>),
    Signal {
        signal: u64,
        address: u64,
    },
    Unsupported,
    /// It left the memory that we know, called the kernel, ran on and on, or went by a draw.
    Unknown,
}

enum Stop {
    Leave(i64),
    Signal(u64),
    Unknown,
}

pub struct Machine<'a> {
    processor: &'a dyn Processor,
    frame: [Option<Bits>; Slot::COUNT],
    data: Vec<Bits>,
    /// The address of the block.
    start: u64,
    deferred: Option<Box<[Op]>>,
}

/// The word of a state that holds a register, and the lowest of its bits there.
fn home(name: &str, slot: usize) -> Option<(usize, u8)> {
    let lane = name.strip_prefix("xmm").and_then(|rest| rest.split_once('.'));
    match (name, lane) {
        (_, Some((index, half))) => {
            Some((LANES + 2 * index.parse::<usize>().ok()? + half.parse::<usize>().ok()?, 0))
        }
        ("mxcsr", _) => Some((MXCSR, 0)),
        ("x87_control", _) => Some((X87_CONTROL, 0)),
        _ if name.starts_with(['r', 'e']) => Some((slot, 0)),
        _ => FLAG_POSITIONS.iter().find(|flag| flag.0 == name).map(|flag| (FLAGS, flag.1)),
    }
}

impl<'a> Machine<'a> {
    pub fn new(processor: &'a dyn Processor, state: &State) -> Self {
        let mut frame = [None; Slot::COUNT];
        for (slot, register) in processor.registers().iter().enumerate() {
            frame[slot] = Some(known(match (&*register.name, home(&register.name, slot)) {
                (_, Some((word, low))) => state.words[word] >> low & mask(register.width),
                ("fs_offset", _) => FS_BASE,
                ("gs_offset", _) => GS_BASE,
                _ => register.initial,
            }));
        }
        let data = state.data.iter().map(|byte| known((*byte).into())).collect();
        Self { processor, frame, data, start: CODE, deferred: None }
    }

    /// Runs `code`, ending blocks at the addresses for which `splits` holds.
    pub fn run(mut self, code: &[u8], splits: impl Fn(u64) -> bool) -> Outcome {
        let mut page = [INT3; 3 * CODE_SIZE];
        page[CODE_SIZE..][..code.len()].copy_from_slice(code);
        for _ in 0..MAX_BLOCKS {
            let offset = self.start.wrapping_sub(CODE - CODE_SIZE as u64) as usize;
            let Some(code) = page.get(offset..).filter(|code| code.len() > 16) else { break };
            let block = self.processor.lift(code, Mode(0), &|distance| splits(self.start + distance));
            if let Some(outcome) = self.run_block(&block) {
                return outcome;
            }
        }
        Outcome::Unknown
    }

    fn run_block(&mut self, block: &Block) -> Option<Outcome> {
        if block.needs_flags {
            self.update_flags();
        }
        let registers = self.processor.registers().len();
        self.frame[registers..].fill(None);
        let mut has_written = false;
        for (index, op) in block.ops.iter().enumerate() {
            assert!(!matches!(op, Op::LeaveIf { .. }) || (block.instructions.len() == 1 && !has_written));
            match self.step(*op) {
                Ok(written) => {
                    has_written |= self.check_write(written, block) || matches!(op, Op::Store { .. })
                }
                Err(Stop::Leave(distance)) => return self.go(distance),
                Err(Stop::Unknown) => return Some(Outcome::Unknown),
                Err(Stop::Signal(signal)) => {
                    return Some(Outcome::Signal {
                        signal,
                        address: self.start + u64::from(block.distance_of(index)),
                    });
                }
            }
        }
        let decided = match block.exit {
            Exit::Indirect { target: operand, .. } | Exit::Branch { condition: operand, .. } => {
                self.certain(operand)
            }
            _ => Ok(0),
        };
        if block.deferred.is_some() {
            self.deferred.clone_from(&block.deferred);
        }
        match (&block.exit, decided) {
            (Exit::SystemCall | Exit::Truncated, _) | (_, Err(_)) => Some(Outcome::Unknown),
            (Exit::Direct { distance, .. }, _)
            | (Exit::Branch { taken: distance, .. }, Ok(1))
            | (Exit::Branch { not_taken: distance, .. }, _) => self.go(*distance),
            (Exit::Indirect { .. }, Ok(target)) => self.go(target.wrapping_sub(self.start) as i64),
            (Exit::Fault(Fault::Breakpoint), _) => Some(self.finish(self.start + u64::from(block.length))),
            (Exit::Fault(fault), _) => Some(Outcome::Signal { signal: signal(*fault), address: self.start }),
            (Exit::Unsupported(_), _) => Some(Outcome::Unsupported),
        }
    }

    /// Whether a register was written.
    fn check_write(&self, written: Option<Slot>, block: &Block) -> bool {
        let register = written.and_then(|slot| self.processor.registers().get(usize::from(slot.0)));
        register
            .inspect(|register| {
                assert!(!register.is_flag, "only deferred operations write flags");
                assert!(block.deferred.is_some() || !register.name.starts_with("deferred"));
            })
            .is_some()
    }

    fn go(&mut self, distance: i64) -> Option<Outcome> {
        self.start = self.here(distance);
        None
    }

    fn here(&self, distance: i64) -> u64 {
        self.start.wrapping_add_signed(distance) & mask(self.processor.address_width())
    }

    /// Runs the deferred operations, which may see nothing but the registers that are set aside for them.
    fn update_flags(&mut self) {
        let Some(ops) = self.deferred.take() else { return };
        let (registers, mut whole) = (self.processor.registers(), self.frame);
        for (index, slot) in self.frame.iter_mut().enumerate() {
            *slot =
                slot.filter(|_| registers.get(index).is_some_and(|each| each.name.starts_with("deferred")));
        }
        for op in ops {
            assert!(!matches!(op, Op::Load { .. } | Op::Here { .. }));
            let Ok(Some(Slot(to))) = self.step(op) else { panic!("{op:?} cannot be deferred") };
            assert!(registers.get(usize::from(to)).is_none_or(|register| register.is_flag));
            whole[usize::from(to)] = self.frame[usize::from(to)];
        }
        self.frame = whole;
    }

    fn finish(&mut self, address: u64) -> Outcome {
        self.update_flags();
        let mut words = Box::new([Bits::default(); WORDS]);
        for (slot, register) in self.processor.registers().iter().enumerate() {
            let bits = self.read(Operand::Slot(Slot(slot as u8)), register.width);
            if let Some((word, low)) = home(&register.name, slot) {
                words[word] = moved(words[word], bits, |word, bits| word | bits << low);
            }
        }
        words[FLAGS].drawn |= !FLAG_POSITIONS.iter().map(|flag| 1 << flag.1).sum::<u64>();
        (words[IP], words[SIGNAL]) = (known(address), known(SIGTRAP));
        Outcome::Finished(words, std::mem::take(&mut self.data))
    }

    fn read(&self, operand: Operand, width: Width) -> Bits {
        let bits = match operand {
            Operand::Constant(number) => known(number),
            Operand::Slot(Slot(slot)) => {
                self.frame[usize::from(slot)].expect("a slot is written before it is read")
            }
        };
        assert!(bits.value <= mask(width), "{operand:?} does not fit in {width} bits");
        Bits { drawn: bits.drawn & mask(width), ..bits }
    }

    fn certain(&self, operand: Operand) -> Result<u64, Stop> {
        let bits = self.read(operand, self.processor.address_width());
        if bits.drawn == 0 { Ok(bits.value) } else { Err(Stop::Unknown) }
    }

    fn memory(&mut self, address: Operand, displacement: i32, bytes: u8) -> Result<&mut [Bits], Stop> {
        assert!(matches!(bytes, 1 | 2 | 4 | 8));
        let address = self.certain(address)?.wrapping_add_signed(displacement.into());
        let address = address & mask(self.processor.address_width());
        let stop = if NULL_PAGE.contains(&address) { Stop::Signal(SIGSEGV) } else { Stop::Unknown };
        self.data
            .get_mut(address.wrapping_sub(DATA) as usize..)
            .and_then(|rest| rest.get_mut(..bytes.into()))
            .ok_or(stop)
    }

    fn binary(&self, op: BinaryOp, width: Width, left: Operand, right: Operand) -> Bits {
        let (left, right) = (self.read(left, width), self.read(right, width));
        let value = op.apply(width, left.value, right.value);
        match op {
            BinaryOp::And | BinaryOp::Or | BinaryOp::Xor => Bits { value, drawn: left.drawn | right.drawn },
            _ => mixed(value, if op.is_comparison() { 1 } else { width }, &[left, right]),
        }
    }

    /// Gives the slot that the operation wrote.
    fn step(&mut self, op: Op) -> Result<Option<Slot>, Stop> {
        let none = Bits::default();
        let (to, bits) = match op {
            Op::Copy { to, from } => (to, self.read(from, 64)),
            Op::Here { to, distance } => (to, known(self.here(distance))),
            Op::Unary { op, width, to, from } => {
                let from = self.read(from, width);
                (to, mixed(op.apply(width, from.value), width, &[from]))
            }
            Op::Binary { op, width, to, left, right } => (to, self.binary(op, width, left, right)),
            Op::Extract { to, from, low, width } => {
                assert!(low + width <= 64);
                (to, moved(self.read(from, 64), none, |bits, _| bits >> low & mask(width)))
            }
            Op::SignExtend { to, from, from_width, width } => {
                let extend = |bits, _| sign_extend(bits, from_width) as u64 & mask(width);
                (to, moved(self.read(from, from_width), none, extend))
            }
            Op::Concat { to, high, low, low_width, width } => {
                let (high, low) = (self.read(high, width - low_width), self.read(low, low_width));
                (to, moved(high, low, |high, low| high << low_width | low))
            }
            Op::Select { width, to, condition, then, otherwise } => {
                let (condition, choices) =
                    (self.read(condition, 1), [otherwise, then].map(|each| self.read(each, width)));
                let chosen = choices[condition.value as usize];
                (to, if condition.drawn == 0 { chosen } else { mixed(chosen.value, width, &[condition]) })
            }
            Op::DivideWide { to, high, low, divisor } => {
                let parts = [high, low, divisor].map(|slot| self.read(Operand::Slot(slot), 64));
                (to, mixed(divide_wide(parts[0].value, parts[1].value, parts[2].value), 64, &parts))
            }
            Op::Load { to, bytes, address, displacement } => {
                let bytes = self.memory(address, displacement, bytes)?;
                (to, bytes.iter().rfold(none, |high, low| moved(high, *low, |high, low| high << 8 | low)))
            }
            Op::Draw { to, width, .. } => (to, Bits { value: 0, drawn: mask(width) }),
            Op::Store { from, bytes, address, displacement } => {
                let from = self.read(from, 8 * bytes);
                for (index, byte) in self.memory(address, displacement, bytes)?.iter_mut().enumerate() {
                    *byte = moved(from, none, |bits, _| bits >> (8 * index) & 0xff);
                }
                return Ok(None);
            }
            Op::FaultIf { condition, .. } | Op::LeaveIf { condition, .. }
                if self.certain(condition)? == 0 =>
            {
                return Ok(None);
            }
            Op::Float { .. } | Op::UnsupportedIf { .. } => return Err(Stop::Unknown),
            Op::FaultIf { fault, .. } => return Err(Stop::Signal(signal(fault))),
            Op::LeaveIf { distance, .. } => return Err(Stop::Leave(distance)),
        };
        self.frame[usize::from(to.0)] = Some(bits);
        Ok(Some(to))
    }
}

fn signal(fault: Fault) -> u64 {
    match fault {
        Fault::Division => SIGFPE,
        Fault::Protection => SIGSEGV,
        Fault::Illegal => SIGILL,
        Fault::Breakpoint => SIGTRAP,
    }
}
