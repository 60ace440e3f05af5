//! Blocks and the operations in them.

use std::sync::Arc;

use crate::float::{Operation, Part};
use crate::{BinaryOp, Order, UnaryOp, Width};

/// A place in the frame. One byte, so that indexing a frame of [`Slot::COUNT`] needs no check.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Slot(pub u8);

impl Slot {
    /// The size of every frame.
    pub const COUNT: usize = 256;
}

/// What an operation reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    /// The number in a slot.
    Slot(Slot),
    /// A number.
    Constant(u64),
}

/// One step of a block. It reads all its operands before it writes `to`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Op {
    Copy {
        to: Slot,
        from: Operand,
    },
    /// The address `distance` bytes from the start of the block.
    Here {
        to: Slot,
        distance: i64,
    },
    Unary {
        op: UnaryOp,
        width: Width,
        to: Slot,
        from: Operand,
    },
    Binary {
        op: BinaryOp,
        width: Width,
        to: Slot,
        left: Operand,
        right: Operand,
    },
    /// `width` bits of `from`, starting at bit `low`.
    Extract {
        to: Slot,
        from: Operand,
        low: u8,
        width: Width,
    },
    SignExtend {
        to: Slot,
        from: Operand,
        from_width: Width,
        width: Width,
    },
    /// `high << low_width | low`, which has `width` bits in all.
    Concat {
        to: Slot,
        high: Operand,
        low: Operand,
        low_width: Width,
        width: Width,
    },
    Select {
        width: Width,
        to: Slot,
        condition: Operand,
        then: Operand,
        otherwise: Operand,
    },
    /// See [`divide_wide`](crate::divide_wide). Its operands are slots to keep `Op` small.
    DivideWide {
        to: Slot,
        high: Slot,
        low: Slot,
        divisor: Slot,
    },
    /// One word of a floating-point operation's outcome. It reads the first [`Operation::inputs`] slots.
    Float {
        operation: Operation,
        part: Part,
        to: Slot,
        from: [Slot; Operation::MOST_INPUTS],
    },
    /// Reads 1, 2, 4 or 8 little-endian bytes at `address + displacement`, wrapped to the address width.
    Load {
        to: Slot,
        bytes: u8,
        address: Operand,
        displacement: i32,
    },
    /// The counterpart of `Load`.
    Store {
        from: Operand,
        bytes: u8,
        address: Operand,
        displacement: i32,
    },
    Order(Order),
    /// A number that the program's state does not determine.
    Draw {
        to: Slot,
        width: Width,
        kind: Draw,
    },
    FaultIf {
        condition: Operand,
        fault: Fault,
    },
    /// Leaves unexplored the runs in which the condition holds. `what` tells the user what they met.
    UnsupportedIf {
        condition: Operand,
        what: &'static str,
    },
    /// Goes to the code `distance` bytes from the start of the block, skipping the rest.
    ///
    /// It occurs only in a block of one instruction, before anything is written but scratch slots and
    /// the mode register.
    LeaveIf {
        condition: Operand,
        distance: i64,
    },
}

impl Op {
    /// The slot that it writes.
    pub fn written(&self) -> Option<Slot> {
        match *self {
            Self::Copy { to, .. }
            | Self::Here { to, .. }
            | Self::Unary { to, .. }
            | Self::Binary { to, .. }
            | Self::Extract { to, .. }
            | Self::SignExtend { to, .. }
            | Self::Concat { to, .. }
            | Self::Select { to, .. }
            | Self::DivideWide { to, .. }
            | Self::Float { to, .. }
            | Self::Load { to, .. }
            | Self::Draw { to, .. } => Some(to),
            Self::Store { .. }
            | Self::Order(_)
            | Self::FaultIf { .. }
            | Self::UnsupportedIf { .. }
            | Self::LeaveIf { .. } => None,
        }
    }

    /// What it reads. An address or a condition comes first.
    #[inline(always)]
    pub fn operands(&self) -> impl Iterator<Item = Operand> + use<> {
        #[inline(always)]
        fn padded<const N: usize>(some: [Operand; N]) -> ([Operand; Operation::MOST_INPUTS], usize) {
            let mut all = [Operand::Constant(0); Operation::MOST_INPUTS];
            all[..N].copy_from_slice(&some);
            (all, N)
        }
        let (operands, count) = match *self {
            Self::Here { .. } | Self::Draw { .. } | Self::Order(_) => padded([]),
            Self::Copy { from: only, .. }
            | Self::Unary { from: only, .. }
            | Self::Extract { from: only, .. }
            | Self::SignExtend { from: only, .. }
            | Self::Load { address: only, .. }
            | Self::FaultIf { condition: only, .. }
            | Self::UnsupportedIf { condition: only, .. }
            | Self::LeaveIf { condition: only, .. } => padded([only]),
            Self::Binary { left, right, .. } => padded([left, right]),
            Self::Concat { high, low, .. } => padded([high, low]),
            Self::Store { address, from, .. } => padded([address, from]),
            Self::Select { condition, then, otherwise, .. } => padded([condition, then, otherwise]),
            Self::DivideWide { high, low, divisor, .. } => padded([high, low, divisor].map(Operand::Slot)),
            Self::Float { operation, part, from, .. } => (from.map(Operand::Slot), operation.inputs(part)),
        };
        operands.into_iter().take(count)
    }

    /// The slots among those.
    pub fn read(&self) -> impl Iterator<Item = Slot> + use<> {
        self.operands().filter_map(|operand| match operand {
            Operand::Slot(slot) => Some(slot),
            Operand::Constant(_) => None,
        })
    }
}

/// Where an undetermined number comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Draw {
    /// A flag or result that the manual leaves undefined.
    Undefined,
    /// The cycle counter.
    Cycles,
    /// The hardware's random numbers.
    Random,
    /// Whether a source of them that can run dry has one ready.
    Readiness,
    /// The kernel's number for the core that runs the code.
    Core,
    /// Whether the code is the dynamic loader's, for instructions that are lifted only as that uses them.
    InLoader,
}

/// An exception that the processor raises.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fault {
    /// Division by zero, or a quotient that does not fit.
    Division,
    /// A misaligned vector access, or an instruction that needs privileges.
    Protection,
    /// An instruction that is defined to be invalid.
    Illegal,
    /// A breakpoint instruction.
    Breakpoint,
}

/// Why control goes somewhere else.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
pub enum Transfer {
    /// A jump.
    Jump,
    /// A call, expected back at the end of the block. The operations have saved that address.
    Call,
    /// A return. The operations have popped its address.
    Return,
}

/// How a block ends. Distances count from the block's first byte.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Exit {
    Direct {
        transfer: Transfer,
        distance: i64,
    },
    Indirect {
        transfer: Transfer,
        target: Operand,
    },
    Branch {
        condition: Operand,
        taken: i64,
        not_taken: i64,
    },
    /// Enters the kernel, which resumes at the end of the block.
    SystemCall,
    /// x86's `cpuid`, which the system answers before it resumes at the end of the block.
    Identify,
    Fault(Fault),
    /// The block's one instruction has no semantics here. Holds its name, for the user.
    Unsupported(Box<str>),
    /// The same, for an instruction that older processors lack, so that code may have a way round it.
    Optional(Box<str>),
    /// The block's one instruction runs past the bytes that were given.
    Truncated,
}

impl Exit {
    /// The slot that decides where it goes.
    pub fn decider(&self) -> Option<Slot> {
        match *self {
            Self::Indirect { target: Operand::Slot(slot), .. }
            | Self::Branch { condition: Operand::Slot(slot), .. } => Some(slot),
            _ => None,
        }
    }
}

/// Where one instruction of a block starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instruction {
    /// Bytes from the start of the block.
    pub distance: u16,
    /// The index of its first operation. Accesses and faults stay with their instruction.
    pub first_op: u16,
}

/// Instructions that run one after the other.
///
/// Registers are exact only between blocks: an access that faults leaves them in no particular state.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Block {
    /// Whether the flags must be up to date on entry: the block reads some, or writes only some.
    pub needs_flags: bool,
    /// The work itself.
    pub ops: Box<[Op]>,
    /// Present if the block writes flags: what brings them up to date, in place of any earlier block's.
    ///
    /// These operations run between blocks, at most once, and only if someone needs the flags. They
    /// read constants and the registers that the processor sets aside for their operands, which only
    /// blocks with deferred operations write. They never access memory, fault, leave or use `Here`.
    pub deferred: Option<Arc<[Op]>>,
    /// Where control goes after the operations.
    pub exit: Exit,
    /// In bytes.
    pub length: u16,
    /// Never empty.
    pub instructions: Box<[Instruction]>,
}

impl Block {
    /// The distance to the instruction that the operation at `index` belongs to.
    pub fn distance_of(&self, index: usize) -> u16 {
        let after = self.instructions.partition_point(|start| usize::from(start.first_op) <= index);
        self.instructions[after.saturating_sub(1)].distance
    }
}
