//! The words for goals and settings, which the command line and problem files share.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use surely_image::PlaceSyntaxError;
use surely_report::printable;

use crate::{Algorithm, Allocator, CpuLevel, Event, MaxStall, Origin, Source, Stance, TextError, units};

impl FromStr for Event {
    type Err = TextError;

    fn from_str(text: &str) -> Result<Self, TextError> {
        let refuse = |message: &str| Origin::default().error(message);
        match (text, text.split_once(':')) {
            ("crash", _) => Ok(Self::Crash),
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
            _ => text.parse().map(Self::Place).map_err(|error: PlaceSyntaxError| refuse(&error.to_string())),
        }
    }
}

impl fmt::Display for Event {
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

impl fmt::Display for Allocator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Model => "model",
            Self::Real => "real",
        })
    }
}

impl FromStr for Allocator {
    type Err = String;

    fn from_str(word: &str) -> Result<Self, String> {
        match word {
            "model" => Ok(Self::Model),
            "real" => Ok(Self::Real),
            _ => Err(format!("`{}` is not one of model, real", printable(word))),
        }
    }
}

impl fmt::Display for CpuLevel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Baseline => "x86-64",
            Self::V2 => "x86-64-v2",
            Self::V3 => "x86-64-v3",
        })
    }
}

impl FromStr for CpuLevel {
    type Err = String;

    fn from_str(word: &str) -> Result<Self, String> {
        let level = [Self::Baseline, Self::V2, Self::V3].into_iter().find(|level| level.to_string() == word);
        level.ok_or_else(|| format!("`{}` is not one of x86-64, x86-64-v2, x86-64-v3", printable(word)))
    }
}

impl fmt::Display for MaxStall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Limited(time) => time.as_secs_f64().fmt(f),
            Self::Unlimited => f.pad("none"),
        }
    }
}

impl FromStr for MaxStall {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text {
            "none" => Ok(Self::Unlimited),
            _ if text.parse() == Ok(0.0) => Ok(Self::Limited(Duration::ZERO)),
            _ => units::seconds(text)
                .map(Self::Limited)
                .map_err(|_| "write a number of seconds, such as 3 or 0.5, or none".into()),
        }
    }
}

impl Stance {
    const STDIN_KINDS: [(Self, &str); 2] = [(Self::FILE, "file"), (Self::PIPE, "pipe")];

    /// The pin of [`Source::Stdin`] that this word stands for.
    #[doc(hidden)]
    pub fn of_stdin(word: &str) -> Option<Self> {
        Self::STDIN_KINDS.into_iter().find(|&(_, name)| name == word).map(|(stance, _)| stance)
    }

    /// The word for it, if it is a pin that is not written as a number.
    #[doc(hidden)]
    pub fn word(self, source: Source) -> Option<&'static str> {
        let kind = Self::STDIN_KINDS.into_iter().find(|&(stance, _)| stance == self);
        kind.filter(|_| source == Source::Stdin).map(|(_, name)| name)
    }
}

impl Algorithm {
    /// Every algorithm.
    pub const ALL: &[Self] = &[
        Self::Auto,
        Self::Se,
        Self::Bmc,
        Self::Rse,
        Self::RsePlus,
        Self::RseForall,
        Self::RseForallPlus,
        Self::Rbmc,
    ];

    /// The word for it, on the command line and in a problem file.
    pub fn name(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::Se => "se",
            Self::Bmc => "bmc",
            Self::Rse => "rse",
            Self::RsePlus => "rse+",
            Self::RseForall => "rse-forall",
            Self::RseForallPlus => "rse-forall+",
            Self::Rbmc => "rbmc",
        }
    }
}

impl fmt::Display for Algorithm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Algorithm {
    type Err = String;

    fn from_str(word: &str) -> Result<Self, String> {
        Self::ALL.iter().copied().find(|algorithm| algorithm.name() == word).ok_or_else(|| {
            let names: Vec<_> = Self::ALL.iter().map(|algorithm| algorithm.name()).collect();
            format!("`{}` is not one of {}", printable(word), names.join(", "))
        })
    }
}
