//! What a drawn variable stands for. Paths that draw the same origin get the same variable.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use smallvec::SmallVec;
use surely_model::Source;

use crate::{Address, RegionKind};

/// The key of a variable that is drawn from a source.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Origin {
    /// What varies.
    pub source: Source,
    /// What of it was drawn.
    pub quantity: Quantity,
    /// Which draw of that it is.
    pub occurrence: Occurrence,
}

/// Something that a source decides. A word in it is for the user, and nothing else depends on its text.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Quantity {
    /// A number by itself, such as `stall`.
    Number(Cow<'static, str>),
    /// The byte with this index in a row, such as `random`.
    Byte(Cow<'static, str>, u64),
    /// A byte of memory that has not been written.
    Unwritten(RegionKind, Address),
    /// Something about the environment variable with this name.
    Environment(Arc<str>, Setting),
    /// Which of a folder's remaining entries comes next.
    FolderOrder,
    /// Something that differs between kernels or file systems, so that its odds cannot be counted here.
    Kernel(&'static str),
    /// Not zero if this call fails.
    Failure(&'static str),
    /// The bytes that this call leaves undone.
    Shortfall(&'static str),
}

/// What there is to draw about an environment variable.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Setting {
    /// Whether it is set.
    IsSet,
    /// A byte of its value.
    Byte(u64),
    /// Whether it has this value, which is one of the few that the C library is tried with.
    Equals(Box<str>),
}

/// The counts that tell the draws of one quantity apart, such as how many system calls came before.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Occurrence(pub(crate) SmallVec<[u64; 2]>);

impl Origin {
    /// A quantity that is drawn once.
    pub fn new(source: Source, quantity: Quantity) -> Self {
        Self { source, quantity, occurrence: Occurrence::default() }
    }

    /// A [`Quantity::Number`] that is drawn once.
    pub fn number(source: Source, word: impl Into<Cow<'static, str>>) -> Self {
        Self::new(source, Quantity::Number(word.into()))
    }

    /// One of several draws of the quantity.
    pub fn at(mut self, counts: &[u64]) -> Self {
        self.occurrence.0.extend_from_slice(counts);
        self
    }
}

/// The variable's name, in SMT-LIB and in the trigger if its source is controlled.
impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { source, quantity, occurrence: at } = self;
        let name = match quantity {
            Quantity::Number(word) => format!("{word}{at}"),
            Quantity::Byte(row, index) => format!("{row}{at}[{index}]"),
            Quantity::Unwritten(kind, Address { base, offset }) => {
                format!("{}{base}+{offset:#x}{at}", kind.name())
            }
            Quantity::Environment(name, Setting::IsSet) => format!("{name}"),
            Quantity::Environment(name, Setting::Byte(index)) => format!("{name}[{index}]"),
            Quantity::Environment(name, Setting::Equals(value)) => format!("{name}={value}"),
            Quantity::FolderOrder => format!("order{at}"),
            Quantity::Kernel(word) => format!("kernel.{word}{at}"),
            Quantity::Failure(call) | Quantity::Shortfall(call) => format!("{call}{at}"),
        };
        let says_source =
            *source == Source::Variable || *source != Source::Env && name.starts_with(source.name());
        if says_source { f.write_str(&name) } else { write!(f, "{source}.{name}") }
    }
}

impl fmt::Display for Occurrence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|count| write!(f, ".{count}"))
    }
}
