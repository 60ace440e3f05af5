//! The small C-like language of expressions and statements.

mod expression;
mod lexer;
mod parser;
mod statements;

use std::ops::Range;

use parser::Parser;
use surely_model::{Assumption, Expr, Place, Statement, Text, TextError};

/// A part of a text that is in this language.
pub(crate) struct Fragment {
    pub text: Text,
    pub range: Range<usize>,
}

impl Fragment {
    pub fn whole(text: &Text) -> Self {
        Self { text: text.clone(), range: 0..text.content().len() }
    }

    pub fn expression(&self) -> Result<Expr, TextError> {
        Parser::new(self)?.whole_expression()
    }

    pub fn statements(&self) -> Result<Vec<Statement>, TextError> {
        Parser::new(self)?.whole_program()
    }

    pub fn assumption(&self) -> Result<Assumption, TextError> {
        let content = &self.text.content()[self.range.clone()];
        // A colon that is part of an expression comes after one of these.
        let head = content.split(['?', '[', '"', '\'', '`', '#']).next().unwrap_or_default();
        let Some(colon) = head.rfind(':') else {
            return Ok(Assumption { place: None, condition: self.expression()? });
        };
        let place = head[..colon].trim().parse::<Place>();
        let place = place.map_err(|error| self.text.at(self.range.start).error(error.to_string()))?;
        let rest = Self { text: self.text.clone(), range: self.range.start + colon + 1..self.range.end };
        Ok(Assumption { place: Some(place), condition: rest.expression()? })
    }
}

/// Reads an expression.
pub fn expression(text: &Text) -> Result<Expr, TextError> {
    Fragment::whole(text).expression()
}

/// Reads a set-up or an effect. A block under `if` or `else` becomes labels and `goto`s.
pub fn statements(text: &Text) -> Result<Vec<Statement>, TextError> {
    Fragment::whole(text).statements()
}

/// Reads `EXPR` or `PLACE: EXPR`.
pub fn assumption(text: &Text) -> Result<Assumption, TextError> {
    Fragment::whole(text).assumption()
}
