//! Places in a program as a user writes them, and their addresses.

use std::fmt;
use std::str::FromStr;

use crate::{Image, SymbolKind};

/// A place in a program's code: `SYMBOL`, `SYMBOL+0x1c` or `0xADDRESS`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    /// Some bytes past a symbol. With no offset, every copy of the function is meant.
    Symbol {
        /// The symbol's name.
        name: String,
        /// The distance from its address.
        offset: u64,
    },
    /// An address as `objdump` prints it.
    Address(u64),
}

/// Where a [`Place`] is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Located {
    /// At these addresses of the image. There is at least one.
    Here(Vec<u64>),
    /// In whichever library defines this symbol, and at any copies that the library's headers inlined.
    Imported {
        /// The symbol's name.
        name: String,
        /// The distance from its address.
        offset: u64,
    },
}

/// Why a text is not a [`Place`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PlaceSyntaxError {
    /// It has none of the three forms.
    #[error("write a place as SYMBOL, SYMBOL+0x1c or 0xADDRESS")]
    Malformed,
    /// It has the form `file.c:12`.
    #[error("source lines are not supported yet; use SYMBOL+0x1c or 0xADDRESS, which `objdump -dl` shows")]
    SourceLine,
}

/// Why an image has no such [`Place`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PlaceError {
    /// No symbol has that name.
    #[error("the program has no function `{name}`; {}", suggest(.similar))]
    Unknown {
        /// The name that was asked for.
        name: String,
        /// Names that may have been meant.
        similar: Vec<String>,
    },
    /// No symbol has that name, and the symbol table has been removed.
    #[error("the program is stripped, so `{0}` cannot be found; give an address, or a build with symbols")]
    Stripped(String),
    /// The symbol is a variable.
    #[error("`{0}` is data, not code; name a function")]
    Data(String),
    /// The symbol is an `ifunc`, so its address is not that of the function.
    #[error("`{0}` is chosen among several versions at start-up; name one of them, or its caller")]
    Indirect(String),
    /// An offset was given from a function that has no symbol of its own.
    #[error("`{0}` exists only as inlined or specialised copies; leave out the offset, or give an address")]
    OnlyCopies(String),
    /// The place is not in an executable segment.
    #[error("{0} is not in the program's code; give an address as `objdump -d` prints it")]
    NotCode(Place),
}

fn suggest(similar: &[String]) -> String {
    match similar {
        [] => "if it was inlined, build with -g".to_owned(),
        _ => format!("did you mean `{}`?", similar.join("`, `")),
    }
}

impl Image {
    /// Finds a place, in this image or among its imports.
    pub fn locate(&self, place: &Place) -> Result<Located, PlaceError> {
        let addresses = match *place {
            Place::Address(address) => vec![self.machine().code_address(address)],
            Place::Symbol { ref name, offset } => {
                let starts = if offset == 0 { self.entries_of(name) } else { self.starts_of(name) };
                if self.imports(name) && self.starts_of(name).is_empty() {
                    return Ok(Located::Imported { name: name.clone(), offset });
                } else if starts.is_empty() {
                    return Err(self.why_not_found(name));
                }
                starts.iter().map(|start| start.saturating_add(offset)).collect()
            }
        };
        if addresses.iter().all(|&address| self.is_code(address)) {
            Ok(Located::Here(addresses))
        } else {
            Err(PlaceError::NotCode(place.clone()))
        }
    }

    /// The addresses of a place that are in this image. For an import, those are its inlined copies.
    pub fn own_addresses(&self, place: &Located) -> Vec<u64> {
        match place {
            Located::Here(addresses) => addresses.clone(),
            Located::Imported { name, offset: 0 } => self.entries_of(name),
            Located::Imported { .. } => Vec::new(),
        }
    }

    fn starts_of(&self, name: &str) -> Vec<u64> {
        let mut starts: Vec<_> =
            self.code_symbols().filter(|it| it.name == name).map(|it| it.address).collect();
        starts.sort_unstable();
        starts.dedup();
        starts
    }

    fn why_not_found(&self, name: &str) -> PlaceError {
        let name = name.to_owned();
        match self.symbols_named(&name).first().map(|symbol| symbol.kind) {
            Some(SymbolKind::Indirect) => PlaceError::Indirect(name),
            Some(_) => PlaceError::Data(name),
            None if !self.entries_of(&name).is_empty() => PlaceError::OnlyCopies(name),
            None if self.is_stripped() => PlaceError::Stripped(name),
            None => PlaceError::Unknown { similar: self.similar_symbols(&name), name },
        }
    }
}

impl FromStr for Place {
    type Err = PlaceSyntaxError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_line = |line: &str| !line.is_empty() && line.bytes().all(|byte| byte.is_ascii_digit());
        if text.rsplit_once(':').is_some_and(|(_, line)| is_line(line)) {
            return Err(PlaceSyntaxError::SourceLine);
        }
        if let Some(address) = hexadecimal(text) {
            return Ok(Self::Address(address));
        }
        let (name, offset) = match text.split_once('+') {
            Some((name, offset)) => (name, hexadecimal(offset).or_else(|| digits(offset, 10))),
            None => (text, Some(0)),
        };
        let is_name = name.starts_with(|first: char| !first.is_ascii_digit())
            && !name.contains(|letter: char| letter.is_whitespace() || letter.is_control());
        match offset {
            Some(offset) if is_name => Ok(Self::Symbol { name: name.to_owned(), offset }),
            _ => Err(PlaceSyntaxError::Malformed),
        }
    }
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
            Self::Symbol { name, offset: 0 } => f.write_str(name),
            Self::Symbol { name, offset } => write!(f, "{name}+{offset:#x}"),
            Self::Address(address) => write!(f, "{address:#x}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn places_print_as_they_are_written() {
        for text in ["bug", "main+0x1c", "0x401136", "f.part.0", "_ZN1a1bEv"] {
            assert_eq!(text.parse::<Place>().unwrap().to_string(), text);
        }
        assert_eq!("main+28".parse::<Place>().unwrap().to_string(), "main+0x1c");
        assert_eq!("0X1aB".parse(), Ok(Place::Address(0x1ab)));
    }

    #[test]
    fn other_texts_are_refused() {
        for text in
            ["", "+4", "main+", "main+1c", "main++1", "0x", "0x+1", "401136", "a b", "0x10000000000000000"]
        {
            assert_eq!(text.parse::<Place>(), Err(PlaceSyntaxError::Malformed), "{text}");
        }
        assert_eq!("file.c:12".parse::<Place>(), Err(PlaceSyntaxError::SourceLine));
    }
}
