//! Which sources of luck decide whether a trigger works.
//!
//! A source is to blame if two runs on the trigger, alike in all other luck, hit and miss.

use surely_machine::{BASE, Engine, LUCK};
use surely_solver::{Budget, GaveUp, Model, Premises};
use surely_term::{Substitution, Tags, Term, Terms, Var, Variable};

/// The effort for each source. Past it, a source that occurs in the outcome is named.
const BUDGET: Budget = Budget::conflicts(100_000);

pub(crate) struct Blame {
    /// The tags of the sources to blame or, if none is proved to be, of all that may be.
    pub sources: Tags,
    /// A run of unknown fate that would put the blame on one more source if it missed.
    pub lead: Option<Model>,
}

/// `waiting` is the set of the runs that can still be followed.
pub(crate) fn blame(engine: &mut Engine<'_>, trigger: &Model, [hits, misses, waiting]: [Term; 3]) -> Blame {
    let terms = &engine.world.terms;
    let fix = |variable: Var| {
        let Variable { tags, width, .. } = *terms.variable(variable);
        (!tags.intersects(LUCK)).then(|| terms.constant(width, trigger.get(terms, variable)))
    };
    let mut fixed = Substitution::new(terms, &fix);
    let [hits, misses, waiting] = [hits, misses, waiting].map(|runs| fixed.apply(runs));
    let present = Tags((terms.tags(hits) | terms.tags(misses)).0 & !(LUCK | BASE).0);
    if present.0.count_ones() == 1 {
        return Blame { sources: present, lead: None };
    }
    let (mut guilty, mut lead) = (Tags::NONE, None);
    for source in (0..u32::BITS).map(|bit| Tags(1 << bit)).filter(|source| present.intersects(*source)) {
        if !matches!(turn(engine, trigger, source, hits, misses), Ok(None)) {
            guilty = guilty | source;
        } else if lead.is_none() {
            lead = turn(engine, trigger, source, hits, waiting).ok().flatten();
        }
    }
    Blame { sources: if guilty == Tags::NONE { present } else { guilty }, lead }
}

fn twin(terms: &Terms, variable: Var) -> Term {
    let original = terms.variable(variable);
    terms.declare(Variable { name: format!("{}'", original.name), tags: LUCK, ..original.clone() })
}

/// A run in the set `to` that differs from one in `from` only in the variables of one source.
fn turn(
    engine: &mut Engine<'_>,
    trigger: &Model,
    source: Tags,
    from: Term,
    to: Term,
) -> Result<Option<Model>, GaveUp> {
    let (terms, bases) = (&engine.world.terms, &engine.world.bases);
    let may_change = |variable: Var| terms.variable(variable).tags.intersects(source);
    let mut changed =
        Substitution::new(terms, |variable| may_change(variable).then(|| twin(terms, variable)));
    let mut conditions = vec![from, changed.apply(to)];
    // The solver knows the premises of the bases, but not that they hold of their twins too.
    let variables = terms.vars(&[from, to]);
    let addresses: Vec<Var> = variables
        .iter()
        .copied()
        .filter(|&variable| terms.variable(variable).tags.intersects(BASE))
        .collect();
    for (index, &first) in addresses.iter().enumerate() {
        let premises = addresses[..index].iter().filter_map(|&second| bases.between(first, second));
        conditions.extend(premises.map(|premise| changed.apply(premise)));
    }
    Ok(engine.solver.satisfy(&conditions, BUDGET)?.map(|both| {
        let mut run = trigger.clone();
        run.extend(
            variables
                .into_iter()
                .map(|variable| (variable, both.evaluate(terms, changed.apply(terms.var(variable))))),
        );
        run
    }))
}
