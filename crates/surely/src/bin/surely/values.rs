//! The values that options take.

use std::time::Duration;

use surely::{Question, Source};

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

pub fn seconds(text: &str) -> Result<Duration, String> {
    // Far beyond any search, and small enough to add to any clock.
    const CENTURY: f64 = 100.0 * 365.0 * 86400.0;
    match text.parse::<f64>() {
        Ok(seconds) if seconds > 0.0 => Ok(Duration::from_secs_f64(seconds.min(CENTURY))),
        _ => Err("write a number of seconds above zero, such as 20 or 0.5".into()),
    }
}

/// Bytes, with an optional unit that is a power of 1024.
pub fn memory(text: &str) -> Result<u64, String> {
    let (amount, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let power = match unit.to_ascii_uppercase().as_str() {
        "" | "B" => Some(0),
        "K" | "KB" | "KIB" => Some(1),
        "M" | "MB" | "MIB" => Some(2),
        "G" | "GB" | "GIB" => Some(3),
        "T" | "TB" | "TIB" => Some(4),
        _ => None,
    };
    let bytes = amount.parse::<f64>().ok().zip(power).map(|(amount, power)| amount * 1024_f64.powi(power));
    match bytes {
        Some(bytes) if (1.0..u64::MAX as f64).contains(&bytes) => Ok(bytes as u64),
        _ => Err("write a size above zero, such as 512M or 2G".into()),
    }
}

fn number(text: &str) -> Result<u64, String> {
    let (digits, radix) =
        text.strip_prefix("0x").or(text.strip_prefix("0X")).map_or((text, 10), |hex| (hex, 16));
    u64::from_str_radix(digits, radix)
        .map_err(|_| "write a whole number below 2^64, in decimal or 0x-hex".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_have_binary_units() {
        assert_eq!(memory("512M"), Ok(512 << 20));
        assert_eq!(memory("1.5gib"), Ok(3 << 29));
        assert_eq!(memory("4096"), Ok(4096));
        for text in ["", "M", "0", "-1G", "2X", "1e3", "inf", "99999999999T"] {
            assert!(memory(text).is_err(), "{text}");
        }
    }

    #[test]
    fn times_are_positive_and_bounded() {
        assert_eq!(seconds("0.25"), Ok(Duration::from_millis(250)));
        assert!(std::time::Instant::now().checked_add(seconds("1e300").unwrap()).is_some());
        for text in ["", "0", "-1", "nan", "5s"] {
            assert!(seconds(text).is_err(), "{text}");
        }
    }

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
