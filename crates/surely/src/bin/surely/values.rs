//! The values that options take.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use surely::Source;
use surely_problem::units::number;
pub use surely_problem::units::{jobs, memory, seconds, sizes};

/// The value of `--pin`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pin {
    Value(Source, u64),
    UnsetEnvironment,
}

pub fn pin(text: &str) -> Result<Pin, String> {
    match text.split_once('=') {
        Some(("env", "unset")) => Ok(Pin::UnsetEnvironment),
        Some(("env", _)) => Err("write env=unset; to set a variable, use --env NAME=VALUE".into()),
        Some((source, value)) => {
            Ok(Pin::Value(source.parse::<Source>().map_err(|error| error.to_string())?, number(value)?))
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
        assert_eq!(pin("pid=1000"), Ok(Pin::Value(Source::Pid, 1000)));
        assert_eq!(pin("canary=0xAb00"), Ok(Pin::Value(Source::Canary, 0xab00)));
        assert_eq!(pin("env=unset"), Ok(Pin::UnsetEnvironment));
        for text in ["pid", "pid=", "pid=-1", "pid=ab", "env=1", "luck=1"] {
            assert!(pin(text).is_err(), "{text}");
        }
    }
}
