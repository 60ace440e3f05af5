//! Places in a program, as a user writes them.

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use crate::Error;

const MAX_LENGTH: usize = 1 << 16;

/// A place in a program's code: `SYMBOL`, `SYMBOL+0x1c`, `0xADDRESS` or `file.c:12`.
///
/// A bare symbol means every copy of that function, and a line every copy of that line. `SYMBOL+0` means just
/// the machine code at the symbol.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    /// Every copy of a function, by its symbol or by a C++ or Rust name such as `ns::parse`.
    Function(String),
    /// Just the machine code some bytes past a symbol.
    Symbol {
        /// The symbol, or a C++ or Rust name such as `ns::parse`.
        name: String,
        /// The distance from its address.
        offset: u64,
    },
    /// An address as `objdump` prints it.
    Address(u64),
    /// Wherever a statement of a source line begins.
    Line {
        /// The file's name, or as much of the end of its path as tells it from the others.
        file: String,
        /// From 1.
        line: u32,
    },
}

impl FromStr for Place {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        if text.len() > MAX_LENGTH {
            return Err(Error::InvalidSetting(format!(
                "a place has at most {MAX_LENGTH} bytes; give its address"
            )));
        }
        if text.contains(char::is_control) {
            return Err(malformed());
        }
        if let Some((file, line)) = text.rsplit_once(':')
            && let Some(line) = digits(line, 10)
        {
            let line = u32::try_from(line).ok().filter(|&line| line > 0 && !file.is_empty());
            return line.map(|line| Self::Line { file: file.into(), line }).ok_or_else(malformed);
        }
        if let Some(address) = hexadecimal(text) {
            return Ok(Self::Address(address));
        }
        let with_offset = |(name, offset)| Some((name, hexadecimal(offset).or_else(|| digits(offset, 10))?));
        let code = text.rsplit_once('+').and_then(with_offset);
        let name = code.map_or(text, |(name, _)| name);
        // `operator+` and `operator new` are names too.
        let before_operator = name.split("operator").next().unwrap_or(name);
        let is_name = name.starts_with(|first: char| !first.is_ascii_digit())
            && !before_operator.contains(|letter: char| letter.is_whitespace() || letter == '+')
            // An offset follows neither a line nor another offset.
            && name.rsplit_once([':', '+']).and_then(with_offset).is_none();
        match code {
            _ if !is_name => Err(malformed()),
            Some((_, offset)) => Ok(Self::Symbol { name: name.to_owned(), offset }),
            None => Ok(Self::Function(name.to_owned())),
        }
    }
}

/// Whether a source file is of a compiler's own library, so that its code was inlined into the user's.
pub fn is_system_source(file: impl AsRef<Path>) -> bool {
    ["/usr/include", "/usr/lib", "/rustc"].iter().any(|folder| file.as_ref().starts_with(folder))
}

fn malformed() -> Error {
    let forms = "SYMBOL, SYMBOL+0x1c, 0xADDRESS or file.c:12; a C++ name takes no argument list";
    Error::InvalidSetting(format!("write a place as {forms}"))
}

fn hexadecimal(text: &str) -> Option<u64> {
    digits(text.strip_prefix("0x").or_else(|| text.strip_prefix("0X"))?, 16)
}

fn digits(text: &str, radix: u32) -> Option<u64> {
    u64::from_str_radix(text, radix).ok().filter(|_| !text.starts_with('+'))
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Function(name) => f.write_str(name),
            Self::Symbol { name, offset: 0 } => write!(f, "{name}+0"),
            Self::Symbol { name, offset } => write!(f, "{name}+{offset:#x}"),
            Self::Address(address) => write!(f, "{address:#x}"),
            Self::Line { file, line } => write!(f, "{file}:{line}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn places_print_as_they_are_written() {
        for text in [
            "bug",
            "bug+0",
            "main+0x1c",
            "0x401136",
            "f.part.0",
            "_ZN1a1bEv",
            "a::operator++0x4",
            "operator new",
            "my lib/a+b.c:12",
        ] {
            assert_eq!(text.parse::<Place>().unwrap().to_string(), text);
        }
        assert_eq!("main+28".parse::<Place>().unwrap().to_string(), "main+0x1c");
        for text in ["a.c:12+0", "operator+1+0"] {
            assert_eq!(text.parse::<Place>(), Err(malformed()), "{text}");
        }
        assert_eq!("0X1aB".parse(), Ok(Place::Address(0x1ab)));
    }

    #[test]
    fn other_texts_are_refused() {
        for text in [
            "",
            "+4",
            "main+",
            "main+1c",
            "main++1",
            "0x",
            "0x+1",
            "401136",
            "a b",
            ":1",
            "a.c:0",
            "0x10000000000000000",
        ] {
            assert_eq!(text.parse::<Place>(), Err(malformed()), "{text}");
        }
    }
}
