//! Why an operation did not finish.

use std::borrow::Cow;

use surely_solver::{Facts, GaveUp};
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
    Unexplored(Box<Reason>),
    /// A query ran out of budget, or was interrupted.
    GaveUp(GaveUp),
}

/// A division of a machine's runs.
#[derive(Debug)]
pub struct Fork {
    /// True in the machine's witness.
    pub condition: Term,
    /// The facts of the runs in which the condition holds.
    pub holds: Facts,
    /// The facts of the others, or `None` if it is not yet known whether there are any.
    pub fails: Option<Facts>,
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
    /// An access to an uncharted segment, with its address if all runs agree on it.
    Uncharted(Option<Address>),
}

/// Why some runs are unexplored, in words for the user.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Reason {
    /// What stopped them.
    pub what: Cow<'static, str>,
    /// What would let them go on.
    pub remedy: Option<Cow<'static, str>>,
}

impl Reason {
    /// A reason with no remedy.
    pub fn new(what: impl Into<Cow<'static, str>>) -> Self {
        Self { what: what.into(), remedy: None }
    }

    /// A reason whose words never vary, with its remedy.
    pub const fn fixed(what: &'static str, remedy: &'static str) -> Self {
        Self { what: Cow::Borrowed(what), remedy: Some(Cow::Borrowed(remedy)) }
    }

    /// The same reason, with a remedy.
    pub fn remedy(self, remedy: impl Into<Cow<'static, str>>) -> Self {
        Self { remedy: Some(remedy.into()), ..self }
    }
}

impl From<Reason> for Stop {
    fn from(reason: Reason) -> Self {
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
