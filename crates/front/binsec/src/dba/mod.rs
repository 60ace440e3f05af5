//! DBA, the language of Binsec's memory files, stubs and directives, read straight into a problem's terms.

mod constant;
mod directives;
mod expr;
mod memory;
mod names;
mod scanner;
mod statement;
mod stubs;

use surely_model::{Location, Place};

pub(crate) use self::directives::directives;
pub(crate) use self::memory::memory;
pub(crate) use self::names::Names;
use self::scanner::Scanner;
pub(crate) use self::stubs::stubs;
use crate::Result;
use crate::program::Program;
use crate::span::Span;

/// The width of an address, on each processor that Binsec/RSE has.
const ADDRESS_WIDTH: u32 = 32;
/// Bounds the time that a text takes. The largest file has room for fewer, if it sets memory byte by byte.
const MAX_OPERANDS: u32 = 1_600_000;
/// A new name takes several times as long as another operand.
const MAX_NAMES: usize = 500_000;

/// Reads one text. All the texts of a set-up share their names.
pub(crate) struct Parser<'a> {
    input: Scanner<'a>,
    names: &'a mut Names,
    program: &'a Program,
    /// How many expressions are open.
    nesting: u32,
    operands: u32,
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a Span, names: &'a mut Names, program: &'a Program) -> Self {
        Self { input: Scanner::new(text), names, program, nesting: 0, operands: 0 }
    }

    /// Counts the operand that is next, and gives its position.
    fn start_operand(&mut self) -> Result<Location> {
        let location = self.input.location();
        self.operands += 1;
        if self.operands > MAX_OPERANDS {
            return Err(location.error(format!("a text can have at most {MAX_OPERANDS} operands")));
        } else if self.names.count() > MAX_NAMES {
            return Err(location.error(format!("a set-up can have at most {MAX_NAMES} names")));
        }
        Ok(location)
    }

    /// An address, or `<symbol + offset>`.
    fn place(&mut self) -> Result<Place> {
        if !self.input.eat("<") {
            return Ok(Place::Address(self.input.integer("an address or `<symbol>`")?));
        }
        let location = self.input.location();
        let name = self.input.name().ok_or_else(|| self.input.expected("a symbol"))?;
        let mut offset = 0_i64;
        while let Some(sign) = self.input.eat_any(&[("+", 1), ("-", -1)]) {
            offset = offset.wrapping_add(self.input.integer::<i64>("an offset")? * sign);
        }
        self.input.expect(">")?;
        self.program.place(name, offset, &location)
    }
}
