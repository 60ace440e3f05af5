//! Goals, as a user writes them.

use std::fmt;
use std::str::FromStr;

use crate::{Error, Place};

/// What a run must do to count as a hit. It parses from, and displays as, the text that `--goal` takes.
///
/// ```
/// # use surely_model::Goal;
/// assert_eq!("exit:3".parse(), Ok(Goal::Exit(3)));
/// assert_eq!("main+0x1c".parse(), Ok(Goal::Place("main+0x1c".parse()?)));
/// # Ok::<(), surely_model::Error>(())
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
    /// The program has not ended, and each of its threads and processes waits for ever.
    Deadlock,
}

impl Goal {
    /// The place, if it is one.
    pub fn place(&self) -> Option<&Place> {
        if let Self::Place(place) = self { Some(place) } else { None }
    }
}

impl FromStr for Goal {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let refuse = |message: &str| Error::InvalidSetting(message.into());
        match (text, text.split_once(':')) {
            ("crash", _) => Ok(Self::Crash),
            ("deadlock", _) => Ok(Self::Deadlock),
            ("hijack", _) => Ok(Self::Hijack),
            ("return", _) => Ok(Self::Return),
            ("exit:nonzero", _) => Ok(Self::ExitNonzero),
            (_, Some(("exit", status))) if !status.starts_with(':') => status
                .parse()
                .map(Self::Exit)
                .map_err(|_| refuse("write exit:N, with N from 0 to 255, or exit:nonzero")),
            ("heap-error", _) => Ok(Self::HeapError),
            (_, Some(("print", ""))) => Err(refuse("write print:TEXT, with the text to look for")),
            (_, Some(("print", text))) if !text.starts_with(':') => Ok(Self::Print(unescape(text))),
            _ => text.parse().map(Self::Place),
        }
    }
}

impl fmt::Display for Goal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Place(place) => match place.to_string() {
                text if text.parse().as_ref() == Ok(self) => f.write_str(&text),
                // A function that is called `crash`.
                text => write!(f, "{text}+0"),
            },
            Self::Return => f.write_str("return"),
            Self::Exit(status) => write!(f, "exit:{status}"),
            Self::ExitNonzero => f.write_str("exit:nonzero"),
            Self::Crash => f.write_str("crash"),
            Self::Hijack => f.write_str("hijack"),
            Self::Print(text) => write!(f, "print:{}", escape(text)),
            Self::Deadlock => f.write_str("deadlock"),
            Self::HeapError => f.write_str("heap-error"),
        }
    }
}

/// The bytes that `\n`, `\r`, `\t`, `\\` and `\xHH` stand for. Any other backslash is itself.
fn unescape(text: &str) -> Vec<u8> {
    let digit = |byte: &u8| char::from(*byte).to_digit(16).map(|digit| digit as u8);
    let (mut rest, mut bytes) = (text.as_bytes(), Vec::new());
    loop {
        let (byte, length) = match rest {
            [] => return bytes,
            [b'\\', b'n', ..] => (b'\n', 2),
            [b'\\', b'r', ..] => (b'\r', 2),
            [b'\\', b't', ..] => (b'\t', 2),
            [b'\\', b'\\', ..] => (b'\\', 2),
            [b'\\', b'x', high, low, ..] => {
                digit(high).zip(digit(low)).map_or((b'\\', 1), |(high, low)| (high << 4 | low, 4))
            }
            [byte, ..] => (*byte, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
}

fn escape(bytes: &[u8]) -> String {
    let escaped = |(index, &byte): (usize, &u8)| match byte {
        // `print::name` is a function in a namespace.
        b':' if index == 0 => r"\x3a".into(),
        b'"' | b'\'' => char::from(byte).into(),
        _ => byte.escape_ascii().to_string(),
    };
    bytes.iter().enumerate().map(escaped).collect()
}
