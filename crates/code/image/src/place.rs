//! Places in a program as a user writes them, and their addresses.

use std::fmt;
use std::str::FromStr;

use crate::{Image, LineError, SymbolKind};

/// A place in a program's code: `SYMBOL`, `SYMBOL+0x1c`, `0xADDRESS` or `file.c:12`.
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

/// Where a [`Place`] is.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Located {
    /// At these addresses of the image.
    Here(Vec<u64>),
    /// In whichever library defines this symbol, and at any copies that the library's headers inlined.
    Imported {
        /// The symbol's name.
        name: String,
        /// The distance from its address.
        offset: u64,
        /// The addresses of those copies in the image.
        copies: Vec<u64>,
    },
}

/// Why a text is not a [`Place`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PlaceSyntaxError {
    /// It has none of the forms.
    #[error(
        "write a place as SYMBOL, SYMBOL+0x1c, 0xADDRESS or file.c:12; a C++ name takes no argument list"
    )]
    Malformed,
    /// It is longer than any name.
    #[error("a place has at most {MAX_LENGTH} bytes; give its address")]
    TooLong,
}

const MAX_LENGTH: usize = 1 << 16;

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
    /// The debug information has the function, but no code for it.
    #[error("`{0}` was optimised away; build with -O0")]
    Vanished(String),
    /// The place is not in an executable segment.
    #[error("{0} is not in the program's code; give an address as `objdump -d` prints it")]
    NotCode(Place),
    /// The name fits functions that cannot be one place.
    #[error("`{name}` may be {}; name one of them", listed(.candidates))]
    Ambiguous {
        /// The name that was asked for.
        name: String,
        /// A name for each that is more exact.
        candidates: Vec<String>,
    },
    /// The source line has no address.
    #[error(transparent)]
    Line(#[from] LineError),
}

/// The first few of some alternatives.
pub(crate) fn listed(names: &[String]) -> String {
    const SHOWN: usize = 6;
    let shown = format!("`{}`", names[..names.len().min(SHOWN)].join("` or `"));
    if names.len() > SHOWN { format!("{shown} or {} more", names.len() - SHOWN) } else { shown }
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
        let located = match *place {
            Place::Address(address) => Located::Here(vec![self.machine().code_address(address)]),
            Place::Line { ref file, line } => {
                Located::Here(Vec::from_iter(self.code_of_line(file, line)?.starts))
            }
            Place::Function(ref name) => self.locate_function(name, None)?,
            Place::Symbol { ref name, offset } => self.locate_function(name, Some(offset))?,
        };
        match located {
            Located::Here(addresses) if !addresses.iter().all(|&address| self.is_code(address)) => {
                Err(PlaceError::NotCode(place.clone()))
            }
            located => Ok(located),
        }
    }

    /// The addresses of a place that are in this image. For an import, those are its inlined copies.
    pub fn own_addresses(&self, place: &Located) -> Vec<u64> {
        match place {
            Located::Here(addresses) | Located::Imported { copies: addresses, .. } => addresses.clone(),
        }
    }

    fn locate_function(&self, name: &str, offset: Option<u64>) -> Result<Located, PlaceError> {
        let symbols = self.symbols_meant(name)?;
        let is_import = |symbol: &&str| self.imports(symbol) && self.starts(&[*symbol].into()).is_empty();
        let import = Some(name).filter(is_import).or_else(|| symbols.iter().copied().find(is_import));
        let starts = if offset.is_none() { self.entries(&symbols) } else { self.starts(&symbols) };
        let (is_function, offset) = (offset.is_none(), offset.unwrap_or(0));
        let ambiguous = || PlaceError::Ambiguous {
            name: name.into(),
            candidates: symbols.iter().map(|&symbol| symbol.into()).collect(),
        };
        match import {
            Some(import) if import == name || symbols.len() == 1 => {
                let copies = if is_function { self.entries_of(import) } else { Vec::new() };
                Ok(Located::Imported { name: import.into(), offset, copies })
            }
            Some(_) => Err(ambiguous()),
            None if starts.is_empty() && !self.entries(&symbols).is_empty() => {
                Err(PlaceError::OnlyCopies(name.into()))
            }
            None if starts.is_empty() && !symbols.is_empty() => Err(PlaceError::Vanished(name.into())),
            None if starts.is_empty() => Err(self.why_not_found(name)),
            // One offset cannot be right for several overloads.
            None if offset != 0 && symbols.len() > 1 && starts.len() > 1 => Err(ambiguous()),
            None => Ok(Located::Here(starts.iter().map(|start| start.saturating_add(offset)).collect())),
        }
    }

    fn why_not_found(&self, name: &str) -> PlaceError {
        let name = name.to_owned();
        match self.all_symbols().find(|symbol| symbol.name == name).map(|symbol| symbol.kind) {
            Some(SymbolKind::Indirect) => PlaceError::Indirect(name),
            Some(_) => PlaceError::Data(name),
            None if self.is_stripped() && self.separate().is_none() => PlaceError::Stripped(name),
            None => PlaceError::Unknown { similar: self.similar_symbols(&name), name },
        }
    }
}

impl FromStr for Place {
    type Err = PlaceSyntaxError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text.len() > MAX_LENGTH {
            return Err(PlaceSyntaxError::TooLong);
        }
        if text.contains(char::is_control) {
            return Err(PlaceSyntaxError::Malformed);
        }
        if let Some((file, line)) = text.rsplit_once(':')
            && let Some(line) = digits(line, 10)
        {
            let line = u32::try_from(line).ok().filter(|&line| line > 0 && !file.is_empty());
            return line
                .map(|line| Self::Line { file: file.into(), line })
                .ok_or(PlaceSyntaxError::Malformed);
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
            _ if !is_name => Err(PlaceSyntaxError::Malformed),
            Some((_, offset)) => Ok(Self::Symbol { name: name.to_owned(), offset }),
            None => Ok(Self::Function(name.to_owned())),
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
            assert_eq!(text.parse::<Place>(), Err(PlaceSyntaxError::Malformed), "{text}");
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
            assert_eq!(text.parse::<Place>(), Err(PlaceSyntaxError::Malformed), "{text}");
        }
    }
}
