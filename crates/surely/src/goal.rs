//! Goals and places, as a user writes them.

use std::fmt;
use std::str::FromStr;

use surely_image::{Image, Located, PlaceSyntaxError};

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
    /// The program exits with this status.
    Exit(u8),
    /// The program exits with a status other than zero.
    ExitNonzero,
    /// A signal kills the program.
    Crash,
    /// A return, an indirect jump or an indirect call lands on the address 0xdeadbeef.
    Hijack,
}

/// A place in a program's code, parsed from `SYMBOL`, `SYMBOL+0x1c` or `0xADDRESS`.
///
/// An address is as `objdump` prints it. A bare symbol means every copy of that function.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place(surely_image::Place);

impl Place {
    pub(crate) fn locate(&self, image: &Image) -> Result<Located, Error> {
        image.locate(&self.0).map_err(|error| Error::Place(error.to_string()))
    }
}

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

impl FromStr for Goal {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let refuse = |message: &str| Error::InvalidSetting(message.to_owned());
        match (text, text.split_once(':')) {
            ("crash", _) => Ok(Self::Crash),
            ("hijack", _) => Ok(Self::Hijack),
            ("exit:nonzero", _) => Ok(Self::ExitNonzero),
            (_, Some(("exit", status))) => status
                .parse()
                .map(Self::Exit)
                .map_err(|_| refuse("write exit:N, with N from 0 to 255, or exit:nonzero")),
            ("heap-error", _) => Err(refuse("the goal `heap-error` is not supported yet")),
            (_, Some(("print", _))) => Err(refuse("the goal `print:TEXT` is not supported yet")),
            _ => text.parse().map(Self::Place),
        }
    }
}

impl fmt::Display for Goal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Place(place) => place.fmt(f),
            Self::Exit(status) => write!(f, "exit:{status}"),
            Self::ExitNonzero => f.write_str("exit:nonzero"),
            Self::Crash => f.write_str("crash"),
            Self::Hijack => f.write_str("hijack"),
        }
    }
}
