//! As much of what an instruction does as shows what a compiler has done.

use std::collections::HashMap;

use surely_ir::{Block, Exit, Mode, Op, Operand, Processor, Slot, Transfer, mask, sign_extend};

use crate::{Image, Machine, linking};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Flow {
    Next,
    /// To a function, or through a pointer at a fixed address, or else to no known place.
    Call(Option<u64>),
    Jump(u64),
    /// Through a pointer at this address, if that is fixed.
    ComputedJump(Option<u64>),
    Return,
    Trap,
    /// A system call, or an instruction that is not known. It goes on to the next.
    Opaque,
}

#[derive(Clone, Debug)]
pub(super) struct Instruction {
    pub address: u64,
    pub end: u64,
    pub flow: Flow,
    /// Whether it may do nothing, and go on to the next.
    pub is_conditional: bool,
    /// The register that it sets to a constant, and that constant.
    pub constant: Option<(Slot, u64)>,
    /// The address in the file that it computes, reads or writes, or from which it counts one.
    pub mention: Option<u64>,
    /// Whether it writes memory outside the stack frame.
    pub stores: bool,
    /// What it writes to memory, if that is a constant.
    pub stored: Option<u64>,
    /// Where it reads and writes the frame, from the frame pointer or the stack pointer.
    pub reads_frame: Option<(Slot, i32)>,
    pub writes_frame: Option<(Slot, i32)>,
    pub sets_frame_pointer: bool,
    pub is_blank: bool,
}

impl Instruction {
    pub fn has_choice(&self) -> bool {
        self.is_conditional || self.flow == Flow::ComputedJump(None)
    }
}

pub(super) struct Decoder<'a> {
    pub image: &'a Image,
    pub processor: &'a dyn Processor,
}

/// The numbers that a block computes from constants and from its own address.
#[derive(Default)]
struct Constants {
    slots: HashMap<Slot, u64>,
    /// The last fixed address that it accesses.
    accessed: Option<u64>,
    here: Option<u64>,
}

impl Decoder<'_> {
    /// The instructions from `start` up to `end`, one after the other.
    pub fn sweep(&self, start: u64, end: u64) -> Vec<Instruction> {
        let (mut address, mut mode, mut all) = (start, self.mode_at(start), Vec::new());
        while address < end
            && let Some(block) = self.lift(address, mode, true)
        {
            let constants = self.constants(&block, address, Constants::default());
            let instruction = self.summary(&block, address, mode, &constants);
            let written = self.processor.mode_register().and_then(|slot| constants.slots.get(&slot));
            mode = match written {
                Some(&written) if instruction.flow == Flow::Next => Mode(written as u32),
                _ => mode.instruction_set(),
            };
            // Data among the code may not decode, and then has no length.
            address =
                if instruction.end > address { instruction.end } else { (address + 1).next_multiple_of(4) };
            all.push(instruction);
        }
        all
    }

    /// The pointer that the stub of an imported function jumps through, if one is at this address.
    pub fn stub_pointer(&self, address: u64) -> Option<u64> {
        let mut known = Constants::default();
        if self.image.machine() == Machine::X86 {
            known.slots.extend(self.processor.register("ebx").zip(linking::offset_table(self.image)));
        }
        let block = self.lift(address, Mode(0), false)?;
        matches!(block.exit, Exit::Indirect { .. })
            .then(|| self.constants(&block, address, known).accessed)?
    }

    /// The instruction at an address, outside any block of conditional ones.
    pub fn single(&self, address: u64) -> Option<Block> {
        self.lift(address, self.mode_at(address), true)
    }

    /// What some instructions leave in a register, whatever came before them.
    pub fn constant_after(&self, addresses: &[u64], register: Slot) -> Option<u64> {
        let run = |known, &address: &u64| Some(self.constants(&self.single(address)?, address, known));
        addresses.iter().try_fold(Constants::default(), run)?.slots.get(&register).copied()
    }

    /// The register that holds the first argument of a call, if one does.
    pub fn first_argument(&self) -> Option<Slot> {
        ["rdi", "x0", "a0", "r0"].into_iter().find_map(|name| self.processor.register(name))
    }

    fn mode_at(&self, address: u64) -> Mode {
        Mode(self.image.is_thumb(address).into())
    }

    fn lift(&self, address: u64, mode: Mode, is_single: bool) -> Option<Block> {
        let code = self.image.bytes_at(address);
        let is_aligned = address.is_multiple_of(self.processor.code_alignment(mode));
        let block =
            (is_aligned && !code.is_empty()).then(|| self.processor.lift(code, mode, &|_| is_single))?;
        (block.exit != Exit::Truncated && block.length > 0).then_some(block)
    }

    fn constants(&self, block: &Block, address: u64, mut known: Constants) -> Constants {
        let wrap = |number: u64| number & mask(self.processor.address_width());
        for op in &block.ops {
            let value = |operand| match operand {
                Operand::Constant(number) => Some(number),
                Operand::Slot(slot) => known.slots.get(&slot).copied(),
            };
            let result = match *op {
                Op::Here { distance, .. } => Some(wrap(address.wrapping_add_signed(distance))),
                Op::Load { address, displacement, .. } | Op::Store { address, displacement, .. } => {
                    let fixed =
                        value(address).map(|base| wrap(base.wrapping_add_signed(displacement.into())));
                    known.accessed = fixed.or(known.accessed);
                    None
                }
                _ => evaluate(op, value),
            };
            if let Op::Here { .. } = op {
                known.here = result;
            }
            match (op.written(), result) {
                (Some(slot), Some(number)) => drop(known.slots.insert(slot, number)),
                (Some(slot), None) => drop(known.slots.remove(&slot)),
                (None, _) => {}
            }
        }
        known
    }

    fn summary(&self, block: &Block, address: u64, mode: Mode, constants: &Constants) -> Instruction {
        let at = |distance| self.image.machine().code_address(address.wrapping_add_signed(distance));
        let length = i64::from(block.length);
        let flow = match block.exit {
            Exit::Direct { transfer: Transfer::Call, distance } => Flow::Call(Some(at(distance))),
            // A string instruction repeats itself.
            Exit::Direct { distance: 0, .. } | Exit::Branch { taken: 0, .. } if !block.ops.is_empty() => {
                Flow::Next
            }
            Exit::Direct { distance, .. } if distance == length && !self.is_jump(address) => Flow::Next,
            Exit::Direct { distance, .. } => Flow::Jump(at(distance)),
            Exit::Branch { taken, not_taken, .. } => {
                Flow::Jump(at(if taken == length { not_taken } else { taken }))
            }
            Exit::Indirect { transfer: Transfer::Call, .. } => Flow::Call(constants.accessed),
            Exit::Indirect { transfer: Transfer::Jump, .. } => Flow::ComputedJump(constants.accessed),
            Exit::Indirect { transfer: Transfer::Return, .. } => Flow::Return,
            Exit::Fault(_) => Flow::Trap,
            _ => Flow::Opaque,
        };
        let has = |test: &dyn Fn(&Op) -> bool| block.ops.iter().any(test);
        let is_predicated = self.image.machine() == Machine::Arm
            && (mode != mode.instruction_set()
                || has(&|op| matches!(op, Op::LeaveIf { .. } | Op::Select { .. })));
        let (stack, frame) = (self.processor.stack_pointer(), self.frame_pointer(mode));
        let in_frame = |base, displacement| match base {
            Operand::Slot(slot) if slot == stack || Some(slot) == frame => Some((slot, displacement)),
            _ => None,
        };
        let moves_stack = has(&|op| op.written() == Some(stack));
        let reads_stack = has(&|op| op.read().any(|slot| slot == stack));
        let (mut reads_frame, mut writes_frame, mut stores, mut loads) = (None, None, false, false);
        for op in &block.ops {
            match *op {
                Op::Load { address, displacement, .. } => {
                    (reads_frame, loads) = (in_frame(address, displacement), true)
                }
                Op::Store { address, displacement, .. } => {
                    writes_frame = in_frame(address, displacement);
                    stores |= writes_frame.is_none() && !reads_stack;
                }
                _ => {}
            }
        }
        let register = |slot: Slot| self.processor.registers().get(usize::from(slot.0));
        let is_general = |slot| register(slot).is_some_and(|it| it.width >= 32 && it.name.len() <= 3);
        let constant =
            constants.slots.iter().map(|(&slot, &number)| (slot, number)).filter(|it| is_general(it.0));
        let constant = constant.min().filter(|_| flow == Flow::Next);
        let is_mapped = |number| self.image.segments().iter().any(|it| it.contains(number));
        let is_address = |&number: &u64| !self.image.is_position_independent() && is_mapped(number);
        let computed =
            constants.here.filter(|_| flow == Flow::Next).map(|here| constant.map_or(here, |it| it.1));
        Instruction {
            address,
            end: at(length),
            flow,
            is_conditional: is_predicated || flow != Flow::Next && matches!(block.exit, Exit::Branch { .. }),
            constant,
            mention: constants.accessed.or(computed).or(constant.map(|it| it.1).filter(is_address)),
            stores,
            stored: block.ops.iter().find_map(|op| match *op {
                Op::Store { from: Operand::Constant(value), .. } => Some(value),
                _ => None,
            }),
            reads_frame: reads_frame.filter(|_| !moves_stack),
            writes_frame: writes_frame.filter(|_| !moves_stack),
            sets_frame_pointer: reads_stack && !loads && has(&|op| frame.is_some() && op.written() == frame),
            is_blank: block.ops.is_empty() && flow == Flow::Next,
        }
    }

    /// A jump to the next instruction is lifted like an instruction that does nothing.
    fn is_jump(&self, address: u64) -> bool {
        let jumps: &[&[u8]] = match self.image.machine() {
            Machine::X86 | Machine::X86_64 => &[b"\xeb\0", b"\xe9\0\0\0\0"],
            Machine::Arm => &[b"\xff\xe7", b"\xff\xff\xff\xea"],
            Machine::AArch64 => &[b"\x01\0\0\x14"],
            Machine::RiscV64 => &[b"\x09\xa0", b"\x6f\0\x40\0"],
        };
        jumps.iter().any(|jump| self.image.bytes_at(address).starts_with(jump))
    }

    fn frame_pointer(&self, mode: Mode) -> Option<Slot> {
        self.processor.register(match self.image.machine() {
            Machine::X86_64 => "rbp",
            Machine::X86 => "ebp",
            Machine::Arm if mode.instruction_set() == Mode(1) => "r7",
            Machine::Arm => "r11",
            Machine::AArch64 => "x29",
            Machine::RiscV64 => "s0",
        })
    }
}

/// The result of an operation on integers, if its operands are known.
pub(super) fn evaluate(op: &Op, value: impl Fn(Operand) -> Option<u64>) -> Option<u64> {
    Some(match *op {
        Op::Copy { from, .. } => value(from)?,
        Op::Unary { op, width, from, .. } => op.apply(width, value(from)?),
        Op::Binary { op, width, left, right, .. } => op.apply(width, value(left)?, value(right)?),
        Op::Extract { from, low, width, .. } => value(from)? >> low & mask(width),
        Op::SignExtend { from, from_width, width, .. } => {
            sign_extend(value(from)?, from_width) as u64 & mask(width)
        }
        Op::Concat { high, low, low_width, .. } => value(high)? << low_width | value(low)?,
        Op::Select { condition, then, otherwise, .. } => {
            value(if value(condition)? != 0 { then } else { otherwise })?
        }
        _ => return None,
    })
}
