//! Numbers, times and sizes, as the command line and problem files write them.

use std::num::{NonZeroU32, NonZeroUsize};
use std::ops::RangeInclusive;
use std::time::Duration;

use crate::{Input, Problem};

/// A number in decimal or `0x` hex.
pub fn number(text: &str) -> Result<u64, String> {
    let (digits, radix) =
        text.strip_prefix("0x").or(text.strip_prefix("0X")).map_or((text, 10), |hex| (hex, 16));
    u64::from_str_radix(digits, radix)
        .map_err(|_| "write a whole number below 2^64, in decimal or 0x-hex".into())
}

/// The lengths of an input: `N`, or `MIN..MAX` with both ends included.
pub fn sizes(text: &str) -> Result<RangeInclusive<usize>, String> {
    let bound = |text: &str| {
        let bound = usize::try_from(number(text.trim())?).ok().filter(|&bound| bound <= Input::MAX_SEARCHED);
        bound.ok_or_else(|| format!("the limit is {} bytes", Input::MAX_SEARCHED))
    };
    range(text, bound)
}

/// Seconds since 1970, as `LOW..HIGH` with both ends included.
pub fn dates(text: &str) -> Result<RangeInclusive<u64>, String> {
    range(text, |text| number(text.trim()))
}

fn range<T: Ord>(text: &str, bound: impl Fn(&str) -> Result<T, String>) -> Result<RangeInclusive<T>, String> {
    let (low, high) = text.split_once("..").unwrap_or((text, text));
    if low.trim().is_empty() || high.trim().is_empty() {
        return Err("write a number, or a range with both its ends, such as 4..8".into());
    }
    let range = bound(low)?..=bound(high.strip_prefix('=').unwrap_or(high))?;
    if range.is_empty() { Err("write the lower end of a range first".into()) } else { Ok(range) }
}

/// Offsets in an input, such as `4..8,20`. A range includes both its ends.
pub fn offsets(text: &str) -> Result<Vec<RangeInclusive<usize>>, String> {
    text.split(',').map(sizes).collect()
}

/// A range as [`sizes`] reads it.
pub fn range_text(range: &RangeInclusive<usize>) -> String {
    match (range.start(), range.end()) {
        (low, high) if low == high => low.to_string(),
        (low, high) => format!("{low}..{high}"),
    }
}

/// A number of threads.
pub fn jobs(text: &str) -> Result<NonZeroUsize, String> {
    const MOST: u64 = 1024;
    let jobs =
        Some(number(text)?).filter(|&jobs| jobs <= MOST).and_then(|jobs| NonZeroUsize::new(jobs as usize));
    jobs.ok_or_else(|| format!("it must be from 1 to {MOST}"))
}

/// A number of processors.
pub fn cpus(text: &str) -> Result<NonZeroU32, String> {
    let cpus = u32::try_from(number(text)?).ok().filter(|&cpus| cpus <= Problem::MAX_CPUS);
    cpus.and_then(NonZeroU32::new).ok_or_else(|| format!("it must be from 1 to {}", Problem::MAX_CPUS))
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
    fn ranges_include_both_ends() {
        assert_eq!(offsets("4..8, 20,0x10..=0x11"), Ok(vec![4..=8, 20..=20, 16..=17]));
        for text in ["", "4..", "..4", "8..4", "4-8", "1..2..3", "1,,2", "0..1048577"] {
            assert!(offsets(text).is_err(), "{text}");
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
