//! Goals and places, as a user writes them.

use std::fmt;
use std::str::FromStr;

use surely_image::PlaceSyntaxError;
use surely_problem::{Event, TextError};

use crate::Error;

/// What a run must do to count as a hit. It parses from, and displays as, the text that `--goal` takes.
///
/// ```
/// use surely::Goal;
///
/// assert_eq!("exit:3".parse(), Ok(Goal::Exit(3)));
/// assert_eq!("main+0x1c".parse(), Ok(Goal::Place("main+0x1c".parse()?)));
/// # Ok::<(), surely::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Goal {
    /// Execution gets to this place.
    Place(Place),
    /// The function in which the run started returns.
    Return,
    /// The program exits with this status.
    Exit(u8),
    /// The program exits with a status other than zero.
    ExitNonzero,
    /// A signal kills the program.
    Crash,
    /// A return, an indirect jump or an indirect call lands on the address 0xdeadbeef.
    Hijack,
    /// These bytes have reached standard output, as a pipe would see it.
    Print(Vec<u8>),
    /// The program reaches outside a heap block, uses one that it has freed, or frees what is not a block.
    HeapError,
}

/// A place in a program's code, parsed from `SYMBOL`, `SYMBOL+0x1c`, `0xADDRESS` or `file.c:12`.
///
/// An address is as `objdump` prints it. A bare symbol, which may be a C++ or Rust name such as `ns::parse`,
/// means every copy of that function, and a line means every copy of that line. `SYMBOL+0` means just the
/// machine code at the symbol.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place(pub(crate) surely_image::Place);

impl FromStr for Place {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        text.parse().map(Self).map_err(|error: PlaceSyntaxError| Error::InvalidSetting(error.to_string()))
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Goal {
    pub(crate) fn event(self) -> Event {
        match self {
            Self::Place(Place(place)) => Event::Place(place),
            Self::Return => Event::Return,
            Self::Exit(status) => Event::Exit(status),
            Self::ExitNonzero => Event::ExitNonzero,
            Self::Crash => Event::Crash,
            Self::Hijack => Event::Hijack,
            Self::Print(text) => Event::Print(text),
            Self::HeapError => Event::HeapError,
        }
    }
}

impl FromStr for Goal {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let event = text.parse().map_err(|error: TextError| Error::InvalidSetting(error.message().into()))?;
        Ok(match event {
            Event::Place(place) => Self::Place(Place(place)),
            Event::Return => Self::Return,
            Event::Exit(status) => Self::Exit(status),
            Event::ExitNonzero => Self::ExitNonzero,
            Event::Crash => Self::Crash,
            Event::Hijack => Self::Hijack,
            Event::Print(text) => Self::Print(text),
            Event::HeapError => Self::HeapError,
        })
    }
}

impl fmt::Display for Goal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.clone().event().fmt(f)
    }
}
