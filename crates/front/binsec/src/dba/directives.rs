//! Directives: what to do when a run gets to a place.

use std::collections::HashSet;

use surely_model::{Assumption, Avoid, Goal, Problem, Reach, Watch};

use super::Parser;
use crate::Result;
use crate::program::Identity;

/// These choose which side of a branch is explored first.
const BRANCH_HINTS: [&str; 6] = ["+", "consequent", "then", "-", "alternative", "else"];

/// Adds a list of directives that semicolons separate.
pub(crate) fn directives(parser: &mut Parser, problem: &mut Problem) -> Result<()> {
    let mut observed = HashSet::new();
    while !parser.input.is_done() {
        directive(parser, problem, &mut observed)?;
        if !parser.input.is_done() {
            parser.input.expect(";")?;
        }
    }
    Ok(())
}

/// `observed` has the places of the `reach` and `enumerate` directives so far.
fn directive(parser: &mut Parser, problem: &mut Problem, observed: &mut HashSet<Identity>) -> Result<()> {
    let place = parser.place()?;
    let location = parser.input.location();
    if parser.input.eat("reach") {
        let arrivals = if parser.input.eat("*") { Reach::EVERY_ARRIVAL } else { count(parser)? };
        let condition = parser.input.eat("if").then(|| parser.condition()).transpose()?;
        observed.insert(parser.program.identity(&place));
        problem.goals.push(Reach { goal: Goal::Place(place), condition, arrivals });
    } else if parser.input.eat("enumerate") || parser.input.eat("enum") {
        observed.insert(parser.program.identity(&place));
        problem.watches.push(Watch { place, value: parser.expr()?.expr, count: count(parser)? });
    } else if parser.input.eat("cut") {
        problem.avoid.push(Avoid { place, condition: None });
    } else if parser.input.eat("assume") {
        // Binsec takes directives in the order written, and a problem takes its assumptions first.
        if observed.contains(&parser.program.identity(&place)) {
            let why = "an `assume` after a `reach` or an `enumerate` of the same place is not supported";
            return Err(location.error(format!("{why}; put it first, or at the next instruction")));
        }
        problem.assumptions.push(Assumption { place: Some(place), condition: parser.condition()? });
    } else if BRANCH_HINTS.iter().any(|hint| parser.input.eat(hint)) {
        parser.input.eat("alternate");
    } else {
        return Err(parser.input.expected("`reach`, `cut`, `assume` or `enumerate`"));
    }
    Ok(())
}

/// `(count)`, or else 1.
fn count(parser: &mut Parser) -> Result<u32> {
    if !parser.input.eat("(") {
        return Ok(1);
    }
    let count = parser.input.size("a count", u32::MAX)?;
    parser.input.expect(")")?;
    Ok(count)
}
