//! The statements of a set-up, and of an effect that replaces code.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use crate::{Expr, Location, TextError};

/// One step of a set-up or of an effect. Steps run in order, and each sees what the earlier ones did.
///
/// A *target* is an [`Expr`] that names a register, an argument, a variable or a temporary, a slice of one of
/// those, or memory. Assigning to a slice keeps the other bits.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Statement {
    /// What it does.
    pub kind: StatementKind,
    /// Where it begins.
    pub location: Location,
}

/// The forms of a [`Statement`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum StatementKind {
    /// `target = value`, of one width.
    Assign {
        /// What is written.
        target: Expr,
        /// What it becomes.
        value: Expr,
    },
    /// `let name = value`: assigns a temporary, which stays with the path, so that later effects and conditions
    /// can read it.
    ///
    /// A temporary has the width of the value in its first `let`, looking at the set-up and then at each
    /// replacement. On a path that has not assigned it, it holds one uncontrolled value. To declare one and
    /// give it no value, use an uncontrolled [`Variable`](crate::Variable).
    Let {
        /// The temporary.
        name: String,
        /// What it becomes.
        value: Expr,
    },
    /// `target = any`, or `target = any(low, high)`: a new uncontrolled value each time this runs.
    Any {
        /// What is written. It gives the width.
        target: Expr,
        /// Unsigned bounds, which are a premise for the runs that get here.
        range: Option<RangeInclusive<u64>>,
    },
    /// `target = alloc(size)`: the address of a new buffer, which is not null, is aligned to 16 bytes and
    /// overlaps nothing else. Its bytes are unwritten.
    Allocate {
        /// What receives the address. It is as wide as a pointer.
        target: Expr,
        /// The number of bytes.
        size: u64,
    },
    /// `load(address, size)`: memory gets the bytes that the program's file has for these addresses, with zeros
    /// where a segment is longer in memory than in the file.
    LoadProgram {
        /// The first address. It must come to a constant, or to a symbol plus a constant.
        address: Expr,
        /// The number of bytes.
        size: u64,
    },
    /// `load(address, "path")`, or with more of `load(address, "path", offset, size)`: memory gets the bytes
    /// of a file.
    LoadFile {
        /// Where the first byte goes.
        address: Expr,
        /// The file, as it can be opened from the working folder.
        path: PathBuf,
        /// How many of its bytes to skip.
        offset: u64,
        /// How many to take; by default all the rest. It is an error if the file has fewer.
        size: Option<u64>,
    },
    /// `assume condition`: a premise for the runs that get here.
    Assume(Expr),
    /// `name:`, a point that a `goto` of the same set-up or effect can name, from before or after it.
    Label(String),
    /// `goto label`, or `if (condition) goto label`.
    Goto {
        /// If this is false, the next statement runs.
        condition: Option<Expr>,
        /// Where to go on.
        label: String,
    },
    /// `return`, or `return value`: returns to the caller as a function would at its first instruction, with
    /// the value, zero-extended, as its `result`. No other register changes. Only in an effect.
    Return(Option<Expr>),
    /// `jump address`: the program goes on there. A bare number is an address as `objdump` prints it; anything
    /// else is an address in this run. Only in an effect.
    Jump(Expr),
    /// `stop`: the run ends, as a miss.
    Stop,
}

impl Statement {
    /// An error that points at this statement.
    pub fn error(&self, message: impl Into<String>) -> TextError {
        self.location.error(message)
    }
}

impl StatementKind {
    /// The statement of this form that was written at `location`.
    pub fn at(self, location: Location) -> Statement {
        Statement { kind: self, location }
    }
}

impl From<StatementKind> for Statement {
    fn from(kind: StatementKind) -> Self {
        kind.at(Location::default())
    }
}
