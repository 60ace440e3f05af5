//! The least and the greatest value of a term.

use surely_term::{Range, Tags, Term, Terms, Unary, Var};

use crate::blast::{Bit, Blaster};
use crate::constraints::Constraints;
use crate::effort::Result;
use crate::find::slice;
use crate::index::{Entry, Index, Origin};
use crate::query::Query;
use crate::repair::repair;
use crate::restriction::Restriction;
use crate::simplify::{ShiftedUnary, Simplifier};
use crate::tables::Tables;
use crate::values::Values;

pub(crate) fn bounds(query: &mut Query, constraints: &Constraints, term: Term) -> Result<Range> {
    let terms = query.terms;
    query.meter.poll()?;
    let mut constraints = constraints.clone();
    let subjects = query.learn_premises(constraints.index_mut(), term)?;
    let possible = query.mend_witness(&mut constraints, subjects)?;
    if let Some(number) = ShiftedUnary::of(terms, term).filter(|_| possible)
        && let Some(range) = number.shift(terms, unary_bounds(query, &mut constraints, &number.unary)?)
    {
        return Ok(range);
    }
    let value = constraints.model.evaluate(terms, term);
    let vars = query.caches.reader.tables.survey(terms, term, &query.meter)?;
    if !possible || vars.iter().all(|&var| constraints.index.fixed(terms, var).is_some()) {
        return Ok(Range { low: value, high: value });
    }

    if let [var] = vars[..]
        && let Some(range) = tabulate(terms, &query.caches.reader.tables, &constraints.index, term, var)
    {
        return Ok(range);
    }

    let values = constraints.index.possible(terms, term);
    let (low, high) = values.ends().unwrap_or((value, value));
    let restriction = Restriction { subject: term, values, vars };
    if reaches(query, &constraints, &restriction, low)? && reaches(query, &constraints, &restriction, high)? {
        return Ok(Range { low, high });
    }

    let seed = Entry { restriction, origin: Origin::Constraint };
    let slice = slice(terms, &constraints.index, &[&seed], usize::MAX, Origin::Premise);
    let mut blaster = query.blast_slice(&slice, &constraints.model)?;
    let word = blaster.observe(term, &mut query.meter)?;
    let same = blaster.within(term, &Values::only(value), &mut query.meter)?;
    if !blaster.solve(&[!same], &mut query.meter)? {
        return Ok(Range { low: value, high: value });
    }
    let second = blaster.value(&word);
    let low = extreme(query, &mut blaster, &word, value.min(second), false)?;
    let high = extreme(query, &mut blaster, &word, value.max(second), true)?;
    Ok(Range { low, high })
}

/// Each end is most often the one that is plainly known, and else is found by bisection.
fn unary_bounds(query: &mut Query, constraints: &mut Constraints, unary: &Unary) -> Result<Range> {
    let (terms, values) = (query.terms, unary.values());
    let known = Simplifier::new(terms, &mut constraints.index, Tags::NONE).range(unary, usize::MAX);
    if known.low == known.high {
        return Ok(known);
    }
    let [first, last] = [known.low, known.high].map(|end| values.partition_point(|&value| value < end));
    let mut run = constraints.model.evaluator(terms);
    let witness = values.partition_point(|&value| run.value(unary.at_least(value)) == 1) - 1;
    let mut farthest = |end: usize, is_upwards: bool| {
        let (mut reached, mut open, mut next) = (witness, end, end);
        while reached != open {
            let threshold = unary.at_least(values[next + usize::from(!is_upwards)]);
            if query.extend(constraints, threshold, is_upwards)?.is_some() {
                reached = next;
            } else {
                open = if is_upwards { next - 1 } else { next + 1 };
            }
            // A scan has often gone just one step too far.
            next = if next == end { open } else { (reached + open + usize::from(is_upwards)) / 2 };
        }
        Ok(values[reached])
    };
    Ok(Range { low: farthest(first, false)?, high: farthest(last, true)? })
}

/// Whether a small change to the witness gives the subject this value.
fn reaches(
    query: &mut Query,
    constraints: &Constraints,
    restriction: &Restriction,
    value: u64,
) -> Result<bool> {
    let restriction = Restriction { values: Values::only(value), ..restriction.clone() };
    let mut index = Index::clone(&constraints.index);
    index.add(query.terms, &restriction, Origin::Constraint);
    let entry = Entry { restriction, origin: Origin::Constraint };
    Ok(entry.holds(query.terms, &constraints.model)
        || repair(query, &index, &entry, &constraints.model)?.is_some())
}

/// Improves on a value that the word can take, from the top bit down, making each bit `wanted` if it can.
fn extreme(
    query: &mut Query,
    blaster: &mut Blaster,
    word: &[Bit],
    mut best: u64,
    wanted: bool,
) -> Result<u64> {
    let mut settled = Vec::new();
    for (position, bit) in word.iter().enumerate().rev() {
        settled.push(bit.negated_if(!wanted));
        if (best >> position & 1 == 1) == wanted {
            continue;
        }
        if blaster.solve(&settled, &mut query.meter)? {
            best = blaster.value(word);
        } else {
            // The bits above force this one, so it need not be assumed.
            settled.pop();
        }
    }
    Ok(best)
}

/// The bounds of a term from its table, if it has one and its variable is tied to nothing else.
fn tabulate(terms: &Terms, tables: &Tables, index: &Index, term: Term, var: Var) -> Option<Range> {
    let rows = tables.rows(terms, term)?;
    if index.watching(terms, var).any(|entry| entry.restriction.subject != terms.var(var)) {
        return None;
    }
    let possible = index.possible(terms, terms.var(var));
    let outputs =
        rows.filter(|&(input, _)| possible.contains(input)).map(|(_, low)| Range { low, high: low });
    outputs.reduce(|a, b| Range { low: a.low.min(b.low), high: a.high.max(b.high) })
}
