//! Numbers, times and sizes, as the command line and problem files write them.

use std::time::Duration;

/// A number in decimal or `0x` hex.
pub fn number(text: &str) -> Result<u64, String> {
    let (digits, radix) =
        text.strip_prefix("0x").or(text.strip_prefix("0X")).map_or((text, 10), |hex| (hex, 16));
    u64::from_str_radix(digits, radix)
        .map_err(|_| "write a whole number below 2^64, in decimal or 0x-hex".into())
}

/// A time above zero.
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
}
