//! The least and the greatest value of a term.

use surely_term::{Range, Term, Terms, Var};

use crate::blast::{Bit, Blaster};
use crate::effort::{Budget, GaveUp};
use crate::facts::Facts;
use crate::find::slice;
use crate::knowledge::{Entry, Knowledge, Origin};
use crate::number::members;
use crate::restriction::{Restriction, TABLE_ROWS, TABLE_TERMS};
use crate::solver::{Query, Solver};
use crate::tape::Tape;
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
        let subjects = self.learn_premises(facts.knowledge_mut(), term)?;
        let possible = self.mend_witness(&mut facts, subjects)?;
        let value = facts.model.evaluate(terms, term);
        let vars = terms.vars(&[term]);
        if !possible || vars.iter().all(|&var| facts.knowledge.fixed(terms, var).is_some()) {
            return Ok(Range { low: value, high: value });
        }

        if let [var] = vars[..]
            && let Some(range) = tabulate(terms, &facts.knowledge, term, var)
        {
            return Ok(range);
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

/// The bounds of a small term from each value of its only variable, if those are few and tied to nothing else.
fn tabulate(terms: &Terms, knowledge: &Knowledge, term: Term, var: Var) -> Option<Range> {
    let inputs = members(terms.variable(var).domain, TABLE_ROWS)?;
    let order = terms.post_order(&[term]);
    let is_tied = knowledge.watching(terms, var).any(|entry| entry.restriction.subject != terms.var(var));
    if is_tied || order.len() > TABLE_TERMS {
        return None;
    }
    let possible = knowledge.possible(terms, terms.var(var));
    let mut tape = Tape::of_subterms(terms, &order);
    let outputs = inputs.filter(|&input| possible.contains(input)).map(|input| {
        tape.run(&[input]);
        Range { low: tape.value(term), high: tape.value(term) }
    });
    outputs.reduce(|a, b| Range { low: a.low.min(b.low), high: a.high.max(b.high) })
}
