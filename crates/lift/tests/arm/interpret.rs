//! A plain interpreter for ARM blocks, which also holds them to the contract.

use std::collections::BTreeMap;

use surely_ir::{Block, Exit, Fault, Mode, Op, Operand, Processor, Slot, Width, mask, sign_extend};

use crate::qemu::*;

const MAX_BLOCKS: usize = 40;

/// Why a run ends.
pub enum Stop {
    /// With the address of the instruction.
    Signal(u32, u32),
    Unsupported,
    /// It left the memory that we know, called the kernel, or ran on and on.
    Unknown,
}

/// The bits of a state that hold some of a register: a word, its lowest bit, how many, and the register's.
type Piece = (usize, u8, Width, u8);

fn pieces(name: &str, slot: usize) -> Vec<Piece> {
    match (name, name.strip_prefix('d').and_then(|number| number.parse::<usize>().ok())) {
        _ if slot < PC => vec![(slot, 0, 32, 0)],
        ("nf", _) => vec![(CPSR, 31, 1, 0)],
        ("zf", _) => vec![(CPSR, 30, 1, 0)],
        ("cf", _) => vec![(CPSR, 29, 1, 0)],
        ("vf", _) => vec![(CPSR, 28, 1, 0)],
        ("qf", _) => vec![(CPSR, 27, 1, 0)],
        ("ge", _) => vec![(CPSR, 16, 4, 0)],
        ("mode", _) => vec![(CPSR, 5, 1, 0), (CPSR, 25, 2, 1), (CPSR, 10, 6, 3)],
        ("fpscr", _) => vec![(FPSCR, 0, 32, 0)],
        (_, Some(number)) => vec![(VECTOR + 2 * number, 0, 32, 0), (VECTOR + 2 * number + 1, 0, 32, 32)],
        _ => Vec::new(),
    }
}

pub struct Machine<'a> {
    processor: &'a dyn Processor,
    /// By slot.
    pieces: Vec<Vec<Piece>>,
    memory: &'a [u8],
    code: Vec<u8>,
    written: BTreeMap<u32, u8>,
    frame: [Option<u64>; Slot::COUNT],
    deferred: Option<Box<[Op]>>,
    pc: u32,
    /// Whether the last run accessed a word at an address that is no multiple of four.
    pub was_misaligned: bool,
}

impl<'a> Machine<'a> {
    pub fn new(processor: &'a dyn Processor, memory: &'a [u8]) -> Self {
        let registers = processor.registers().iter().enumerate();
        Self {
            processor,
            pieces: registers.map(|(slot, register)| pieces(&register.name, slot)).collect(),
            memory,
            code: memory[..CODE.len()].to_vec(),
            written: BTreeMap::new(),
            frame: [None; Slot::COUNT],
            deferred: None,
            pc: 0,
            was_misaligned: false,
        }
    }

    /// Runs a case, ending blocks at the addresses for which `splits` holds.
    pub fn run(&mut self, case: &Case, splits: impl Fn(u32) -> bool) -> Result<End, Stop> {
        self.code[(START - CODE.start) as usize..][..CODE_SIZE].copy_from_slice(&case.code);
        for (value, pieces) in self.frame.iter_mut().zip(&self.pieces) {
            let bits =
                |&(word, low, width, at): &Piece| (u64::from(case.state[word]) >> low & mask(width)) << at;
            *value = Some(pieces.iter().map(bits).sum());
        }
        self.set(self.processor.register("tpidruro").unwrap(), THREAD_POINTER.into());
        (self.pc, self.deferred, self.was_misaligned) = (case.state[PC], None, false);
        self.written.clear();
        match (0..MAX_BLOCKS).try_for_each(|_| self.run_block(&splits)) {
            Err(Stop::Signal(signal, address)) => Ok(self.end(signal, address)),
            Err(stop) => Err(stop),
            Ok(()) => Err(Stop::Unknown),
        }
    }

    fn end(&mut self, signal: u32, address: u32) -> End {
        self.update_flags();
        let mut state: State = [0; FPSCR + 1];
        for (value, pieces) in self.frame.iter().zip(&self.pieces) {
            for &(word, low, width, at) in pieces {
                state[word] |= ((value.unwrap() >> at & mask(width)) << low) as u32;
            }
        }
        state[PC] = address;
        let is_changed = |(at, byte): &(&u32, &u8)| self.memory[(**at - CODE.start) as usize] != **byte;
        let words = self.written.iter().filter(is_changed).map(|(address, _)| address & !3);
        let changed_words = words.map(|at| (at, self.load(at, 4).unwrap() as u32)).collect();
        End { signal, state, changed_words }
    }

    fn run_block(&mut self, splits: &impl Fn(u32) -> bool) -> Result<(), Stop> {
        let mode_register = self.processor.mode_register().unwrap();
        let mode = Mode(self.read(Operand::Slot(mode_register), 9) as u32);
        let start = self.pc;
        if !u64::from(start).is_multiple_of(self.processor.code_alignment(mode)) || DATA.contains(&start) {
            return Err(Stop::Unknown);
        }
        if !CODE.contains(&start) {
            return Err(if RESERVED.contains(&start) { Stop::Signal(SIGSEGV, start) } else { Stop::Unknown });
        }
        let code = &self.code[(start - CODE.start) as usize..];
        let block = self.processor.lift(code, mode, &|distance| splits(start + distance as u32));
        if block.needs_flags {
            self.update_flags();
        }
        let registers = self.processor.registers();
        self.frame[registers.len()..].fill(None);
        let mut has_written = false;
        for (index, op) in block.ops.iter().enumerate() {
            match *op {
                Op::LeaveIf { condition, distance } => {
                    assert!(block.instructions.len() == 1 && !has_written, "{block:?}");
                    if self.read(condition, 1) == 1 {
                        self.pc = self.here(distance);
                        return Ok(());
                    }
                }
                Op::FaultIf { condition, fault } if self.read(condition, 1) == 1 => {
                    return Err(Stop::Signal(signal(fault), self.here(block.distance_of(index).into())));
                }
                Op::FaultIf { .. } => {}
                Op::Store { from, bytes, address, displacement } => {
                    let address = self.address(address, displacement, bytes);
                    self.store(address, &self.read(from, 8 * bytes).to_le_bytes()[..bytes.into()])?;
                    has_written = true;
                }
                _ => {
                    let to = self.calculate(*op).ok_or(Stop::Unknown)?;
                    let register = registers.get(usize::from(to.0));
                    assert!(register.is_none_or(|register| !register.is_flag), "flags are deferred");
                    has_written |= register.is_some() && to != mode_register;
                }
            }
        }
        self.leave(block)
    }

    fn leave(&mut self, block: Block) -> Result<(), Stop> {
        self.deferred = block.deferred.or(self.deferred.take());
        self.pc = match block.exit {
            Exit::Direct { distance, .. } => self.here(distance),
            Exit::Branch { condition, taken, not_taken } => {
                self.here(if self.read(condition, 1) == 1 { taken } else { not_taken })
            }
            Exit::Indirect { target, .. } => self.read(target, 32) as u32,
            Exit::Fault(fault) => return Err(Stop::Signal(signal(fault), self.pc)),
            Exit::Unsupported(_) => return Err(Stop::Unsupported),
            Exit::SystemCall | Exit::Truncated => return Err(Stop::Unknown),
        };
        assert_eq!(self.pc & 1, 0);
        Ok(())
    }

    fn update_flags(&mut self) {
        for op in self.deferred.take().into_iter().flatten() {
            self.calculate(op);
        }
    }

    fn here(&self, distance: i64) -> u32 {
        self.pc.wrapping_add(distance as u32)
    }

    fn set(&mut self, slot: Slot, value: u64) {
        self.frame[usize::from(slot.0)] = Some(value);
    }

    fn read(&self, operand: Operand, width: Width) -> u64 {
        let value = match operand {
            Operand::Constant(number) => number,
            Operand::Slot(slot) => {
                self.frame[usize::from(slot.0)].expect("a slot is written before it is read")
            }
        };
        assert!(value <= mask(width), "{operand:?} does not fit in {width} bits");
        value
    }

    fn address(&mut self, base: Operand, displacement: i32, bytes: u8) -> u32 {
        let address = (self.read(base, 32) as u32).wrapping_add_signed(displacement);
        self.was_misaligned |= bytes == 4 && address & 3 != 0;
        address
    }

    fn load(&self, address: u32, bytes: u8) -> Option<u64> {
        (0..bytes).rev().try_fold(0, |high, index| {
            let address = address.checked_add(index.into())?;
            let offset = address.checked_sub(CODE.start)? as usize;
            let byte = self.written.get(&address).or(self.code.get(offset)).or(self.memory.get(offset))?;
            Some(high << 8 | u64::from(*byte))
        })
    }

    fn store(&mut self, address: u32, bytes: &[u8]) -> Result<(), Stop> {
        if !(DATA.start..=DATA.end - bytes.len() as u32).contains(&address) {
            return Err(Stop::Unknown);
        }
        self.written.extend((address..).zip(bytes.iter().copied()));
        Ok(())
    }

    /// Gives the slot that the operation wrote, unless it reads unknown memory.
    fn calculate(&mut self, op: Op) -> Option<Slot> {
        let (to, value) = match op {
            Op::Copy { to, from } => (to, self.read(from, 64)),
            Op::Here { to, distance } => (to, self.here(distance).into()),
            Op::Unary { op, width, to, from } => (to, op.apply(width, self.read(from, width))),
            Op::Binary { op, width, to, left, right } => {
                (to, op.apply(width, self.read(left, width), self.read(right, width)))
            }
            Op::Extract { to, from, low, width } => (to, self.read(from, 64) >> low & mask(width)),
            Op::SignExtend { to, from, from_width, width } => {
                (to, sign_extend(self.read(from, from_width), from_width) as u64 & mask(width))
            }
            Op::Concat { to, high, low, low_width, width } => {
                (to, self.read(high, width - low_width) << low_width | self.read(low, low_width))
            }
            Op::Select { width, to, condition, then, otherwise } => {
                let choices = [otherwise, then].map(|choice| self.read(choice, width));
                (to, choices[self.read(condition, 1) as usize])
            }
            Op::Load { to, bytes, address, displacement } => {
                let address = self.address(address, displacement, bytes);
                (to, self.load(address, bytes)?)
            }
            _ => panic!("{op:?} has no place here"),
        };
        self.set(to, value);
        Some(to)
    }
}

fn signal(fault: Fault) -> u32 {
    match fault {
        Fault::Protection => SIGBUS,
        Fault::Illegal => SIGILL,
        Fault::Breakpoint => SIGTRAP,
        Fault::Division => panic!("division never faults on ARM"),
    }
}
