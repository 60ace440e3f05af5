//! Directives: what to do when a run gets to a place.

use std::collections::HashSet;

use surely_model::{Assumption, Avoid, Goal, Place, Problem, Reach, Watch};

use super::Parser;
use crate::Result;
use crate::program::Identity;

/// These choose which side of a branch is explored first.
const BRANCH_HINTS: [&str; 6] = ["+", "consequent", "then", "-", "alternative", "else"];

impl Parser<'_> {
    /// Adds a list of directives that semicolons separate.
    pub fn directives(mut self, problem: &mut Problem) -> Result<()> {
        let mut observed = HashSet::new();
        while !self.input.is_done() {
            let place = self.place()?;
            self.directive(place, problem, &mut observed)?;
            if !self.input.is_done() {
                self.input.expect(";")?;
            }
        }
        Ok(())
    }

    /// `observed` has the places of the `reach` and `enumerate` directives so far.
    fn directive(
        &mut self,
        place: Place,
        problem: &mut Problem,
        observed: &mut HashSet<Identity>,
    ) -> Result<()> {
        let location = self.input.location();
        if self.input.eat("reach") {
            let arrivals = if self.input.eat("*") { Reach::EVERY_ARRIVAL } else { self.count()? };
            let condition = self.input.eat("if").then(|| self.condition()).transpose()?;
            observed.insert(self.program.identity(&place));
            problem.goals.push(Reach { goal: Goal::Place(place), condition, arrivals });
        } else if self.input.eat("enumerate") || self.input.eat("enum") {
            observed.insert(self.program.identity(&place));
            problem.watches.push(Watch { place, value: self.expr()?.expr, count: self.count()? });
        } else if self.input.eat("cut") {
            problem.avoid.push(Avoid { place, condition: None });
        } else if self.input.eat("assume") {
            // Binsec takes directives in the order written, and a problem takes its assumptions first.
            if observed.contains(&self.program.identity(&place)) {
                let why = "an `assume` after a `reach` or an `enumerate` of the same place is not supported";
                return Err(location.error(format!("{why}; put it first, or at the next instruction")));
            }
            problem.assumptions.push(Assumption { place: Some(place), condition: self.condition()? });
        } else if BRANCH_HINTS.iter().any(|hint| self.input.eat(hint)) {
            self.input.eat("alternate");
        } else {
            return Err(self.input.expected("`reach`, `cut`, `assume` or `enumerate`"));
        }
        Ok(())
    }

    /// `(count)`, or else 1.
    fn count(&mut self) -> Result<u32> {
        if !self.input.eat("(") {
            return Ok(1);
        }
        let count = self.size("a count", u32::MAX)?;
        self.input.expect(")")?;
        Ok(count)
    }
}
