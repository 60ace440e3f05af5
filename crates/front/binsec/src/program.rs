//! What a set-up leaves to the program's file: the processor, symbols and sections.

use std::path::PathBuf;

use surely_image::{Image, ImageError, Located, Machine};
use surely_model::{Location, Place, TextError};

use crate::Result;

/// The processors that both tools know.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Isa {
    X86,
    Arm,
}

#[derive(PartialEq, Eq, Hash)]
pub(crate) enum Identity {
    Located(Located),
    AsWritten(Place),
}

/// A file that need not exist until something is asked of it.
pub(crate) struct Program {
    pub path: PathBuf,
    image: std::result::Result<Image, ImageError>,
}

impl Program {
    pub fn new(path: PathBuf) -> Self {
        Self { image: Image::read(&path), path }
    }

    pub fn isa(&self, stated: Option<Isa>) -> Result<Isa> {
        if let (Some(isa), Err(_)) = (stated, &self.image) {
            return Ok(isa);
        }
        let isa = match self.image()?.machine() {
            Machine::X86 => Isa::X86,
            Machine::Arm => Isa::Arm,
            Machine::X86_64 => return Err(self.error("Binsec/RSE has no x86-64; write a problem file")),
            Machine::AArch64 | Machine::RiscV64 => {
                return Err(self.error("Binsec/RSE has neither AArch64 nor RISC-V 64; write a problem file"));
            }
        };
        if stated.is_some_and(|stated| stated != isa) {
            return Err(self.error("it is not built for the processor that -isa names"));
        }
        Ok(isa)
    }

    /// The one address that Binsec means by a symbol and an offset. It keeps its name where that says the same.
    pub fn place(&self, name: &str, offset: i64, location: &Location) -> Result<Place> {
        let named = u64::try_from(offset).ok().map(|offset| Place::Symbol { name: name.to_owned(), offset });
        if let (Some(place), Err(_)) = (&named, &self.image) {
            return Ok(place.clone());
        }
        let image = self.image()?;
        let Some(symbol) = image.symbols_named(name).first().copied() else {
            let near = image.similar_symbols(name);
            let advice = near.first().map_or(String::new(), |near| format!("; did you mean `{near}`?"));
            return Err(location.error(format!("the program has no symbol `{name}`{advice}")));
        };
        let address = symbol.address.wrapping_add_signed(offset);
        let is_exact = |place: &Place| image.locate(place) == Ok(Located::Here(vec![address]));
        Ok(named.filter(is_exact).unwrap_or(Place::Address(address)))
    }

    /// Whether the place is an address at which the file has no instruction.
    pub fn lacks(&self, place: &Place) -> bool {
        matches!((place, &self.image), (&Place::Address(address), Ok(image)) if !image.is_code(address))
    }

    /// What is equal for two places that are one, however each is written.
    pub fn identity(&self, place: &Place) -> Identity {
        let located = self.image.as_ref().ok().and_then(|image| image.locate(place).ok());
        located.map_or_else(|| Identity::AsWritten(place.clone()), Identity::Located)
    }

    pub fn image(&self) -> Result<&Image> {
        self.image.as_ref().map_err(|error| self.error(error))
    }

    fn error(&self, why: impl std::fmt::Display) -> TextError {
        TextError::new(format!("cannot use {}: {why}", self.path.display()))
    }
}
