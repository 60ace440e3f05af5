//! Which sources of luck decide whether a trigger works.

use surely_machine::{BASE, Engine, LUCK};
use surely_solver::{Budget, Model, Premises};
use surely_term::{Substitution, Tags, Term, Var, Variable};

/// The effort for each source. Past it, a source that occurs in the outcome is named.
const BUDGET: Budget = Budget::conflicts(200_000);

/// The tags of the sources for which two runs on the trigger, alike in all other luck, hit and miss.
///
/// With runs still unexplored, no single source may lead from a known hit to a known miss. So `others`
/// holds the misses and then, to fall back on, all runs that are not hits.
pub(crate) fn blame(engine: &mut Engine<'_>, trigger: &Model, hits: Term, others: [Term; 2]) -> Tags {
    let terms = &engine.world.terms;
    let fix = |variable: Var| {
        let Variable { tags, width, .. } = *terms.variable(variable);
        (!tags.intersects(LUCK)).then(|| terms.constant(width, trigger.get(terms, variable)))
    };
    let (hits, others) = (terms.substitute(hits, &fix), others.map(|other| terms.substitute(other, &fix)));
    let present = Tags((terms.tags(hits) | terms.tags(others[0])).0 & !(LUCK | BASE).0);
    let sources: Vec<Tags> =
        (0..u32::BITS).map(|bit| Tags(1 << bit)).filter(|source| present.intersects(*source)).collect();
    if sources.len() == 1 {
        return present;
    }
    others
        .into_iter()
        .find_map(|other| {
            sources
                .iter()
                .copied()
                .filter(|&source| can_turn(engine, source, hits, other))
                .reduce(|a, b| a | b)
        })
        .unwrap_or(present)
}

/// Whether changing only the variables of one source can take a run from one set to another.
fn can_turn(engine: &mut Engine<'_>, source: Tags, from: Term, to: Term) -> bool {
    let (terms, bases) = (&engine.world.terms, &engine.world.bases);
    let twin = |variable: Var| {
        let original = terms.variable(variable);
        let twin = || {
            terms.declare(Variable { name: format!("{}'", original.name), tags: LUCK, ..original.clone() })
        };
        original.tags.intersects(source).then(twin)
    };
    let mut changed = Substitution::new(terms, &twin);
    let mut conditions = vec![from, changed.apply(to)];
    // The solver knows the premises of the bases, but not that they hold of their twins too.
    let mut addresses = terms.vars(&[from, to]);
    addresses.retain(|&variable| terms.variable(variable).tags.intersects(BASE));
    for (index, &first) in addresses.iter().enumerate() {
        conditions.extend(
            addresses[..index]
                .iter()
                .filter_map(|&second| bases.between(first, second))
                .map(|premise| changed.apply(premise)),
        );
    }
    !matches!(engine.solver.satisfy(&conditions, BUDGET), Ok(None))
}
