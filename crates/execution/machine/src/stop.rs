//! Why an operation did not finish.

use surely_model::ReasonKind;
use surely_solver::{Constraints, GaveUp};
use surely_term::Term;

use crate::Address;

/// Why an operation did not finish. It has changed nothing, and starts again when the machine runs.
#[derive(Debug)]
pub enum Stop {
    /// The runs part ways here.
    Fork(Box<Fork>),
    /// The processor refuses, in all of the machine's runs.
    Fault(Fault),
    /// What these runs do next is not known.
    Unexplored(Box<ReasonKind>),
    /// A query ran out of budget, or was interrupted.
    GaveUp(GaveUp),
    /// Another thread may run first.
    Yield,
    /// The schedule decides among so many alternatives.
    Choose(u32),
}

pub(crate) type Result<T, E = Stop> = std::result::Result<T, E>;

/// A division of a machine's runs.
#[derive(Debug)]
pub struct Fork {
    /// True in the machine's witness.
    pub condition: Term,
    /// The constraints of the runs in which the condition holds.
    pub holds: Constraints,
    /// The constraints of the others, or `None` if it is not yet known whether there are any.
    pub fails: Option<Constraints>,
}

/// An exception, or an access whose effect only the operating system can tell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// Raised by an instruction.
    Processor(surely_ir::Fault),
    /// An access to memory that is unmapped, or mapped without that right.
    Memory,
    /// An access near an allocated block but outside it, or to one that is gone.
    Block,
    /// An access to a byte that has a [fence](crate::Machine::add_fence), or one that a [walk](crate::Walks) is not yet allowed.
    Fence,
    /// An access to an unmodelled segment, with its address if all runs agree on it.
    Unmodelled(Option<Address>),
}

impl From<ReasonKind> for Stop {
    fn from(reason: ReasonKind) -> Self {
        Self::Unexplored(Box::new(reason))
    }
}

impl From<Fault> for Stop {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault)
    }
}

impl From<GaveUp> for Stop {
    fn from(gave_up: GaveUp) -> Self {
        Self::GaveUp(gave_up)
    }
}
