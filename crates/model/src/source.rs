//! The sources of luck, and their names.

use std::str::FromStr;

use serde::{Deserialize, Serialize};
use strum::{Display, IntoStaticStr, VariantArray};

use crate::NameError;

/// Something that differs between runs of one program on one input.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    Display,
    IntoStaticStr,
    VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
#[strum(serialize_all = "kebab-case")]
pub enum Source {
    /// The stack protector's value. Its lowest byte is zero.
    Canary,
    /// The stack's address.
    Stack,
    /// The address of each heap block.
    Heap,
    /// The load address of a position-independent program, and of each shared library.
    Image,
    /// Memory and registers that the program has not written.
    Uninit,
    /// Clocks and cycle counters.
    Time,
    /// Process ids.
    Pid,
    /// Random bytes from the kernel or the processor.
    Random,
    /// Flags and results that the processor's manual leaves undefined.
    Undefined,
    /// The environment's variables: each is unset, or has any value.
    Env,
    /// Whether standard input is a pipe or a regular file.
    Stdin,
    /// The order of a folder's entries, inode numbers, and the names of temporary files.
    Files,
    /// Whether an allocation or a system call fails. Off by default.
    Faults,
    /// How much of a read or a write is done. Off by default.
    ShortIo,
    /// Which thread or process runs next, which waiter wakes, and when a signal arrives.
    Schedule,
    /// Whether a fixed name in a shared temporary folder is already taken. Off by default.
    Neighbours,
    /// An uncontrolled variable that the question itself describes. Its declaration says which side it is on.
    // It stays last, for `ALL` to leave out.
    Variable,
}

impl Source {
    /// Every source that can be controlled or pinned, which is all but [`Source::Variable`].
    pub const ALL: &[Self] = Self::VARIANTS.split_last().expect("`Variable` is last").1;

    /// Whether it plays no part unless a question gives it a side.
    pub fn is_off_by_default(self) -> bool {
        matches!(self, Self::Faults | Self::ShortIo | Self::Neighbours)
    }

    /// What varies, for a sentence.
    #[doc(hidden)]
    pub fn meaning(self) -> &'static str {
        match self {
            Self::Canary => "the stack protector's secret value",
            Self::Stack => "the address of the stack",
            Self::Heap => "where heap blocks are placed",
            Self::Image => "where the program and its libraries are loaded",
            Self::Uninit => "memory or registers that the program never wrote",
            Self::Time => "the clock",
            Self::Pid => "the process id",
            Self::Random => "random bytes from the system",
            Self::Undefined => "a flag or result that the processor leaves undefined",
            Self::Env => "the environment variables",
            Self::Faults => "whether an allocation or a system call fails",
            Self::ShortIo => "how much of a read or a write is done",
            Self::Stdin => "whether standard input is a pipe or a file",
            Self::Files => "the order of a folder, an inode number or a temporary name",
            Self::Schedule => "the order in which threads, processes and signals take turns",
            Self::Neighbours => "whether another program has taken a name in a shared folder",
            Self::Variable => "the value of this uncontrolled variable",
        }
    }

    /// What a verdict no longer covers once it is pinned, for a sentence.
    #[doc(hidden)]
    pub fn hidden_by_pin(self) -> &'static str {
        match self {
            Self::Canary => "a run with another canary",
            Self::Stack | Self::Heap | Self::Image => "a run with other addresses",
            Self::Uninit => "a run that finds other leftovers in memory",
            Self::Time => "a run that is slow, or starts at another time such as midnight",
            Self::Pid => "a run with another process id",
            Self::Random => "a run that draws other random bytes",
            Self::Undefined => "a run on a processor that leaves other flags",
            Self::Env => "a run with other variables, such as another time zone",
            Self::Stdin => "a run with the other kind of standard input",
            Self::Files => "a run that finds a folder in another order",
            Self::Faults => "a run in which a call fails",
            Self::ShortIo => "a run with a partial read or write",
            Self::Schedule => "a run in which threads take turns in another order",
            Self::Neighbours => "a run in which another program has taken a name first",
            Self::Variable => "a run in which it has another value",
        }
    }

    /// The word for it, on the command line and in JSON.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

impl FromStr for Source {
    type Err = NameError;

    fn from_str(word: &str) -> Result<Self, NameError> {
        NameError::find(word, Self::ALL)
    }
}
