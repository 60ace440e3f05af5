//! The addresses of a place.

use surely_model::Place;

use surely_ir::Processor;

use crate::{Coverage, Image, LineError, SymbolKind, coverage, debug};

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

impl From<PlaceError> for surely_model::Error {
    fn from(error: PlaceError) -> Self {
        Self::Place(error.to_string())
    }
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
                Located::Here(Vec::from_iter(debug::code_of_line(self, file, line)?.starts))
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

    /// Finds a place, and judges its addresses by the code that `processor` finds around them.
    pub fn coverage(&self, place: &Place, processor: &dyn Processor) -> Result<Coverage, PlaceError> {
        coverage::judge(self, place, processor)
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
