//! Which arguments a format of `printf` takes.

use surely_ir::Width;

/// With more, the real code may allocate, and may fail.
pub(super) const MOST_PADDING: u64 = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Argument {
    /// A width or a precision.
    Count,
    Integer(Width),
    /// An integer as wide as a pointer.
    Word,
    Double,
    String(Precision),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Precision {
    None,
    Given(u64),
    /// The one before.
    Argument,
}

/// There is no list if the format stores a count, numbers its arguments, or has a conversion that may fail.
pub(super) fn arguments(mut format: &[u8]) -> Option<Vec<Argument>> {
    let mut arguments = Vec::new();
    while let Some(start) = memchr::memchr(b'%', format) {
        format = &format[start + 1..];
        take_while(&mut format, |byte| b"-+ #0'".contains(byte));
        count(&mut format, &mut arguments)?;
        let precision = match take_while(&mut format, |&byte| byte == b'.') {
            b"" => Precision::None,
            b"." => count(&mut format, &mut arguments)?,
            _ => return None,
        };
        let length = take_while(&mut format, |byte| b"hljzt".contains(byte));
        arguments.push(match (length, format.split_off_first()?) {
            (b"", b'%') => continue,
            (b"" | b"h" | b"hh", b'd' | b'i' | b'o' | b'u' | b'x' | b'X') | (b"", b'c') => {
                Argument::Integer(32)
            }
            (b"l" | b"z" | b"t", b'd' | b'i' | b'o' | b'u' | b'x' | b'X') | (b"", b'p') => Argument::Word,
            (b"ll" | b"j", b'd' | b'i' | b'o' | b'u' | b'x' | b'X') => Argument::Integer(64),
            (b"" | b"l", b'a' | b'A' | b'e' | b'E' | b'f' | b'F' | b'g' | b'G') => Argument::Double,
            (b"", b's') => Argument::String(precision),
            _ => return None,
        });
    }
    Some(arguments)
}

fn take_while<'a>(format: &mut &'a [u8], is_taken: impl Fn(&u8) -> bool) -> &'a [u8] {
    let taken;
    (taken, *format) = format.split_at(format.iter().take_while(|byte| is_taken(byte)).count());
    taken
}

/// Takes a width or a precision, which is zero if it has no digits.
fn count(format: &mut &[u8], arguments: &mut Vec<Argument>) -> Option<Precision> {
    if let Some(rest) = format.strip_prefix(b"*") {
        *format = rest;
        arguments.push(Argument::Count);
        return Some(Precision::Argument);
    }
    let add = |number: u64, digit: &u8| {
        Some(10 * number + u64::from(digit - b'0')).filter(|&it| it <= MOST_PADDING)
    };
    take_while(format, u8::is_ascii_digit).iter().try_fold(0, add).map(Precision::Given)
}

#[cfg(test)]
mod tests {
    use super::Argument::*;
    use super::*;

    #[test]
    fn each_conversion_takes_what_c_says() {
        let taken = [Integer(32), Double, Count, Count, String(Precision::Argument), Word, Integer(64)];
        assert_eq!(arguments(b"%02d%% in %.3f s: %-*.*s at %p, %llx"), Some(taken.into()));
        assert_eq!(arguments(b"%.s%10s"), Some(vec![String(Precision::Given(0)), String(Precision::None)]));
        for refused in ["%n", "%1$d", "%ls", "%Lf", "%", "%99999d", "%*1$d", "%m"] {
            assert_eq!(arguments(refused.as_bytes()), None, "{refused}");
        }
    }
}
