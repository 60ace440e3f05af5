//! The values that options take.

use std::ffi::{OsStr, OsString};
use std::ops::RangeInclusive;
use std::os::unix::ffi::OsStrExt;

use surely::{Question, Source, Stance};
pub use surely_model::units::{cpus, jobs, memory, seconds, sizes};
use surely_model::units::{dates, number};

/// What `--pin`, `--control` or `--uncontrolled` says of one source.
#[derive(Clone, Debug, PartialEq)]
pub enum Choice {
    Stance(Source, Stance),
    UnsetEnvironment,
    StartTime(RangeInclusive<u64>),
}

impl Choice {
    pub fn source(&self) -> Source {
        match self {
            Self::Stance(source, _) => *source,
            Self::UnsetEnvironment => Source::Env,
            Self::StartTime(_) => Source::Time,
        }
    }

    pub fn apply(self, question: Question) -> Question {
        match self {
            Self::Stance(source, stance) => question.stance(source, stance),
            Self::UnsetEnvironment => question.unset_environment(),
            Self::StartTime(seconds) => question.start_time(seconds),
        }
    }
}

pub fn pin(text: &str) -> Result<Choice, String> {
    match text.split_once('=') {
        Some(("env", "unset")) => Ok(Choice::UnsetEnvironment),
        Some(("env", _)) => Err("write env=unset; to set a variable, use --env NAME=VALUE".into()),
        Some(("stdin", kind)) => Stance::of_stdin(kind)
            .map(|stance| Choice::Stance(Source::Stdin, stance))
            .ok_or_else(|| "write stdin=file or stdin=pipe".into()),
        Some(("time", range)) if range.contains("..") => dates(range).map(Choice::StartTime),
        Some((source, value)) => {
            let source = source.parse::<Source>().map_err(|error| error.to_string())?;
            Ok(Choice::Stance(source, Stance::Pinned(number(value)?)))
        }
        None => Err("write SOURCE=VALUE, such as pid=1000".into()),
    }
}

/// `NAME=VALUE`, which need not be text.
pub fn environment_variable(text: OsString) -> Result<(OsString, OsString), &'static str> {
    let mut parts =
        text.as_bytes().splitn(2, |&byte| byte == b'=').map(|part| OsStr::from_bytes(part).into());
    parts.next().zip(parts.next()).ok_or("write NAME=VALUE")
}

pub fn positive(text: &str) -> Result<u64, String> {
    Some(number(text)?).filter(|&number| number > 0).ok_or_else(|| "it must be at least 1".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pins_take_decimal_or_hex() {
        assert_eq!(pin("pid=1000"), Ok(Choice::Stance(Source::Pid, Stance::Pinned(1000))));
        assert_eq!(pin("canary=0xAb00"), Ok(Choice::Stance(Source::Canary, Stance::Pinned(0xab00))));
        assert_eq!(pin("env=unset"), Ok(Choice::UnsetEnvironment));
        assert_eq!(pin("stdin=file"), Ok(Choice::Stance(Source::Stdin, Stance::FILE)));
        assert_eq!(pin("time=5..0x10"), Ok(Choice::StartTime(5..=16)));
        for text in [
            "pid",
            "pid=",
            "pid=-1",
            "pid=ab",
            "env=1",
            "luck=1",
            "stdin=1",
            "time=9..1",
            "time=1..",
            "pid=1..2",
        ] {
            assert!(pin(text).is_err(), "{text}");
        }
    }
}
