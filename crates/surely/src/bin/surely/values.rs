//! The values that options take.

use surely::{Question, Source};
use surely_problem::units::number;
pub use surely_problem::units::{memory, seconds};

/// The value of `--pin`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pin {
    Value(Source, u64),
    UnsetEnvironment,
}

pub fn pin(text: &str) -> Result<Pin, String> {
    match text.split_once('=') {
        Some(("env", "unset")) => Ok(Pin::UnsetEnvironment),
        Some((source, value)) => {
            Ok(Pin::Value(source.parse::<Source>().map_err(|error| error.to_string())?, number(value)?))
        }
        None => Err("write SOURCE=VALUE, such as pid=1000".into()),
    }
}

pub fn input_size(text: &str) -> Result<usize, String> {
    if text.contains("..") {
        return Err("a range of sizes is not supported yet; ask once for each size".into());
    }
    let size = usize::try_from(number(text)?).ok().filter(|&size| size <= Question::MAX_SEARCH_SIZE);
    size.ok_or_else(|| format!("the limit is {} bytes", Question::MAX_SEARCH_SIZE))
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
