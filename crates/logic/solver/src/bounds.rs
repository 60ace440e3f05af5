//! The least and the greatest value of a term.

use surely_term::{Range, Term, Terms, Var};

use crate::blast::{Bit, Blaster};
use crate::effort::{Budget, GaveUp};
use crate::facts::Facts;
use crate::find::slice;
use crate::knowledge::{Entry, Knowledge, Origin};
use crate::restriction::Restriction;
use crate::solver::{Query, Solver};
use crate::tables::Tables;
use crate::values::Values;

impl Solver {
    /// The exact unsigned bounds of a term under the facts.
    pub fn bounds(&mut self, facts: &Facts, term: Term, budget: Budget) -> Result<Range, GaveUp> {
        let mut query = self.query(budget);
        let (terms, range) = (query.terms, query.bounds(facts, term)?);
        let end = |value| terms.constant(terms.width(term), value);
        let is_outside = || terms.or(terms.ult(term, end(range.low)), terms.ult(end(range.high), term));
        query.submit_under(facts, term, is_outside, false)?;
        Ok(range)
    }
}

impl Query<'_> {
    fn bounds(&mut self, facts: &Facts, term: Term) -> Result<Range, GaveUp> {
        let terms = self.terms;
        self.meter.poll()?;
        let mut facts = facts.clone();
        let subjects = self.learn_premises(facts.knowledge_mut(), term)?;
        let possible = self.mend_witness(&mut facts, subjects)?;
        let value = facts.model.evaluate(terms, term);
        let vars = self.memory.reader.tables.survey(terms, term, &self.meter)?;
        if !possible || vars.iter().all(|&var| facts.knowledge.fixed(terms, var).is_some()) {
            return Ok(Range { low: value, high: value });
        }

        if let [var] = vars[..]
            && let Some(range) = tabulate(terms, &self.memory.reader.tables, &facts.knowledge, term, var)
        {
            return Ok(range);
        }

        let values = facts.knowledge.possible(terms, term);
        let (low, high) = values.ends().unwrap_or((value, value));
        let restriction = Restriction { subject: term, values, vars };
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
        let mut knowledge = Knowledge::clone(&facts.knowledge);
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

/// The bounds of a term from its table, if it has one and its variable is tied to nothing else.
fn tabulate(terms: &Terms, tables: &Tables, knowledge: &Knowledge, term: Term, var: Var) -> Option<Range> {
    let rows = tables.rows(terms, term)?;
    if knowledge.watching(terms, var).any(|entry| entry.restriction.subject != terms.var(var)) {
        return None;
    }
    let possible = knowledge.possible(terms, terms.var(var));
    let outputs =
        rows.filter(|&(input, _)| possible.contains(input)).map(|(_, low)| Range { low, high: low });
    outputs.reduce(|a, b| Range { low: a.low.min(b.low), high: a.high.max(b.high) })
}
