//! What memory files and stubs share: assignments and assumptions.

use surely_model::{Location, Side, Statement, StatementKind};

use super::Parser;
use super::expr::Value;
use super::names::Name;
use crate::Result;

/// What an assignment writes.
pub(super) enum Target<'a> {
    /// All of a name. It is looked up last, since the value may be the first to mention it.
    Whole(Name<'a>),
    /// Memory, or a slice of a name.
    Part(Value),
}

impl<'a> Target<'a> {
    /// A name for a new variable that gives this target its value.
    pub fn variable_name(&self, alias: Option<&'a str>) -> Name<'a> {
        let (text, width, location) = match self {
            Self::Whole(name) => (name.text, name.width, &name.location),
            Self::Part(part) => ("unnamed", part.width, &part.expr.location),
        };
        Name { text: alias.unwrap_or(text), width, location: location.clone() }
    }
}

impl<'a> Parser<'a> {
    pub(super) fn target(&mut self) -> Result<Target<'a>> {
        if self.input.sees("@") {
            return Ok(Target::Part(self.memory_value()?));
        }
        self.start_operand()?;
        let name = Name::read(&mut self.input)?;
        if !self.input.eat("{") {
            return Ok(Target::Whole(name));
        }
        let whole = self.names.read(&name)?;
        Ok(Target::Part(self.slice(whole)?))
    }

    pub(super) fn resolve(&mut self, target: Target) -> Result<Value> {
        match target {
            Target::Whole(name) => self.names.read(&name),
            Target::Part(part) => Ok(part),
        }
    }

    pub(super) fn assign(&mut self, target: Target, value: Value, location: Location) -> Result<Statement> {
        let kind = match target {
            Target::Whole(name) if self.names.is_new(&name) => {
                self.names.add_temporary(&name);
                StatementKind::Let { name: name.text.to_owned(), value: value.of_width(name.width)? }
            }
            target => {
                let target = self.resolve(target)?;
                StatementKind::Assign { value: value.of_width(target.width)?, target: target.expr }
            }
        };
        Ok(kind.at(location))
    }

    /// `controlled`, if that is next.
    pub(super) fn side(&mut self) -> Result<Side> {
        if self.input.sees("forall") {
            return Err(self.input.error("`forall` is not supported; a variable is controlled or not"));
        }
        Ok(if self.input.eat("controlled") { Side::Controlled } else { Side::Uncontrolled })
    }

    /// `as name`, if that is next.
    pub(super) fn alias(&mut self) -> Result<Option<&'a str>> {
        if !self.input.eat("as") {
            return Ok(None);
        }
        self.input.name().map(Some).ok_or_else(|| self.input.expected("a name"))
    }

    /// Reads `assume (condition)` or `assert (condition)`, if one is next.
    pub(super) fn check(&mut self, statements: &mut Vec<Statement>) -> Result<bool> {
        self.refuse(&["print", "free", "nondet_assume"])?;
        let location = self.input.location();
        let Some(is_premise) = self.input.eat_any(&[("assume", true), ("assert", false)]) else {
            return Ok(false);
        };
        let condition = self.condition()?;
        // Binsec logs an assertion that can fail, and goes on as if it were not there.
        statements.extend(is_premise.then(|| StatementKind::Assume(condition).at(location)));
        Ok(true)
    }

    /// Refuses words of DBA that Binsec's own symbolic execution stops at.
    pub(super) fn refuse(&self, words: &[&str]) -> Result<()> {
        let word = words.iter().find(|word| self.input.sees(word));
        word.map_or(Ok(()), |word| {
            Err(self.input.error(format!("symbolic execution does not support `{word}`")))
        })
    }
}
