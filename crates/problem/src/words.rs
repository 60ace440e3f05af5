//! The words for goals and algorithms, which the command line and problem files share.

use std::fmt;
use std::str::FromStr;

use surely_image::PlaceSyntaxError;
use surely_report::printable;

use crate::{Algorithm, Event, Origin, TextError};

impl FromStr for Event {
    type Err = TextError;

    fn from_str(text: &str) -> Result<Self, TextError> {
        let refuse = |message: &str| Origin::default().error(message);
        match (text, text.split_once(':')) {
            ("crash", _) => Ok(Self::Crash),
            ("hijack", _) => Ok(Self::Hijack),
            ("return", _) => Ok(Self::Return),
            ("exit:nonzero", _) => Ok(Self::ExitNonzero),
            (_, Some(("exit", status))) => status
                .parse()
                .map(Self::Exit)
                .map_err(|_| refuse("write exit:N, with N from 0 to 255, or exit:nonzero")),
            ("heap-error", _) => Err(refuse("the goal `heap-error` is not supported yet")),
            (_, Some(("print", _))) => Err(refuse("the goal `print:TEXT` is not supported yet")),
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
        }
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
