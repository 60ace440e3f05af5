//! The least and the greatest value of a term.

use surely_term::{Range, Term};

use crate::blast::{Bit, Blaster};
use crate::effort::{Budget, GaveUp};
use crate::facts::Facts;
use crate::find::slice;
use crate::knowledge::{Entry, Origin};
use crate::restriction::Restriction;
use crate::solver::{Query, Solver};
use crate::values::Values;

impl Solver {
    /// The exact unsigned bounds of a term under the facts.
    pub fn bounds(&mut self, facts: &Facts, term: Term, budget: Budget) -> Result<Range, GaveUp> {
        self.query(budget).bounds(facts, term)
    }
}

impl Query<'_> {
    fn bounds(&mut self, facts: &Facts, term: Term) -> Result<Range, GaveUp> {
        let terms = self.terms;
        self.meter.poll()?;
        let mut facts = facts.clone();
        let subjects = self.learn_premises(&mut facts.knowledge, term)?;
        let possible = self.mend_witness(&mut facts, subjects)?;
        let value = facts.model.evaluate(terms, term);
        let vars = terms.vars(&[term]);
        if !possible || vars.iter().all(|&var| facts.knowledge.fixed(terms, var).is_some()) {
            return Ok(Range { low: value, high: value });
        }

        let values = facts.knowledge.possible(terms, term);
        let (low, high) = values.ends().unwrap_or((value, value));
        let restriction = Restriction { subject: term, values, vars: vars.into() };
        if self.reaches(&facts, &restriction, low)? && self.reaches(&facts, &restriction, high)? {
            return Ok(Range { low, high });
        }

        let seed = Entry { restriction, origin: Origin::Constraint };
        let slice = slice(terms, &facts.knowledge, &[&seed], usize::MAX, Origin::Premise);
        let mut blaster = self.blast_slice(&facts.knowledge, &slice, &facts.model)?;
        let word = blaster.observe(term, &mut self.meter)?;
        let same = blaster.within(term, &Values::only(value), &mut self.meter)?;
        if !blaster.solve(&[!same], &mut self.meter)? {
            return Ok(Range { low: value, high: value });
        }
        let second = blaster.value(&word);
        let low = self.extreme(&mut blaster, &word, value.min(second), false)?;
        let high = self.extreme(&mut blaster, &word, value.max(second), true)?;
        Ok(Range { low, high })
    }

    /// Whether a small change to the witness gives the subject this value.
    fn reaches(&mut self, facts: &Facts, restriction: &Restriction, value: u64) -> Result<bool, GaveUp> {
        let restriction = Restriction { values: Values::only(value), ..restriction.clone() };
        let mut knowledge = facts.knowledge.clone();
        knowledge.add(self.terms, &restriction, Origin::Constraint);
        let entry = Entry { restriction, origin: Origin::Constraint };
        Ok(entry.holds(self.terms, &facts.model) || self.repair(&knowledge, &entry, &facts.model)?.is_some())
    }

    /// Improves on a value that the word can take, from the top bit down, making each bit `wanted` if it can.
    fn extreme(
        &mut self,
        blaster: &mut Blaster,
        word: &[Bit],
        mut best: u64,
        wanted: bool,
    ) -> Result<u64, GaveUp> {
        let mut settled = Vec::new();
        for (position, bit) in word.iter().enumerate().rev() {
            settled.push(bit.negated_if(!wanted));
            if (best >> position & 1 == 1) == wanted {
                continue;
            }
            if blaster.solve(&settled, &mut self.meter)? {
                best = blaster.value(word);
            } else {
                // The bits above force this one, so it need not be assumed.
                settled.pop();
            }
        }
        Ok(best)
    }
}
