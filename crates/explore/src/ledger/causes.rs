//! Which sources of luck decide whether a trigger works.
//!
//! A source is a cause if two runs on the trigger, alike in all other luck, hit and miss.

use surely_machine::{BASE, Engine, LUCK};
use surely_odds::Outcomes;
use surely_solver::{Budget, GaveUp, Model, Premises};
use surely_term::{Substitution, Tags, Term, Terms, Var, Variable};

use super::explainer::Evidence;
use crate::{Cause, Tuning};

/// The causes or, if no source is proved to be one, all that may be; and a pending run that would show one more if
/// it missed. The evidence is on the trigger of `witness`, which hits.
pub(super) fn find_causes(
    engine: &mut Engine<'_>,
    tuning: &Tuning,
    witness: &Model,
    Evidence { outcomes: Outcomes { hits, misses, .. }, pending }: Evidence,
) -> (Vec<Cause>, Option<Model>) {
    let terms = &engine.world.terms;
    let present = Tags((terms.tags(hits) | terms.tags(misses)).0 & !(LUCK | BASE).0);
    let suspects = (0..u32::BITS).map(|bit| Tags(1 << bit)).filter(|source| present.intersects(*source));
    let budget = if present.0.count_ones() == 1 { tuning.example_budget } else { tuning.cause_budget };
    let (mut causes, mut to_follow) = (Vec::new(), None);
    for source in suspects.clone() {
        let mut flip_to = |to| Flip { tuning, witness, source, from: hits, to }.find(engine, budget);
        match flip_to(misses) {
            Ok(None) => to_follow = to_follow.or_else(|| flip_to(pending).ok()?.map(|[_, run]| run)),
            runs => causes.push(Cause { source, runs: runs.ok().flatten() }),
        }
    }
    if causes.is_empty() {
        causes.extend(suspects.map(|source| Cause { source, runs: None }));
    }
    (causes, to_follow)
}

fn primed(terms: &Terms, variable: Var) -> Term {
    let original = terms.variable(variable);
    terms.declare(Variable { key: original.key.suffixed("'"), tags: LUCK, ..original.clone() })
}

/// A way from one set of runs to another that changes only the variables of one source.
struct Flip<'a> {
    tuning: &'a Tuning,
    witness: &'a Model,
    source: Tags,
    from: Term,
    to: Term,
}

impl Flip<'_> {
    /// A run in each set. The first is the witness, if that will do.
    fn find(&self, engine: &mut Engine<'_>, budget: Budget) -> Result<Option<[Model; 2]>, GaveUp> {
        let (terms, bases) = (&engine.world.terms, &engine.world.bases);
        if self.to == Term::FALSE {
            return Ok(None);
        }
        // The solver knows the premises of the bases, but not that they hold of their primed copies too.
        let mut addresses = terms.vars(&[self.from, self.to]);
        addresses.retain(|&variable| terms.variable(variable).tags.intersects(BASE));
        let pairs =
            addresses.iter().enumerate().flat_map(|(at, &a)| addresses[..at].iter().map(move |&b| (a, b)));
        let target = terms.and(self.to, terms.all(pairs.filter_map(|(a, b)| bases.between(a, b))));

        let may_change = |variable: Var| terms.variable(variable).tags.intersects(self.source);
        let mut variables = terms.vars(&[self.from, target]);
        variables.retain(|&variable| terms.variable(variable).tags.intersects(LUCK));
        let (changing, staying): (Vec<Var>, Vec<Var>) = variables.iter().partition(|&&it| may_change(it));
        let as_witnessed =
            |variable| terms.constant(terms.variable(variable).width, self.witness.get(terms, variable));
        let near = terms.substitute(target, &|variable| {
            Some(if may_change(variable) { primed(terms, variable) } else { as_witnessed(variable) })
        });
        let mut first = self.witness.clone();
        let found = match engine.solver.satisfy(&[near], budget)? {
            None if !staying.is_empty() => {
                let anywhere = terms.substitute(target, &|it| may_change(it).then(|| primed(terms, it)));
                let found = engine.solver.satisfy(&[self.from, anywhere], budget)?;
                first.extend(
                    found.iter().flat_map(|both| variables.iter().map(|&it| (it, both.get(terms, it)))),
                );
                found
            }
            found => found,
        };
        Ok(found.map(|found| {
            let mut second = first.clone();
            second.extend(changing.iter().map(|&it| (it, found.evaluate(terms, primed(terms, it)))));
            let second = self.minimise_difference(terms, [&first, &second], &changing, target);
            [first, second]
        }))
    }

    /// The second run, with the values of the first, or else their neighbours, wherever it still meets `target` then.
    fn minimise_difference(&self, terms: &Terms, runs: [&Model; 2], free: &[Var], target: Term) -> Model {
        let (other, mut run) = (runs[0], runs[1].clone());
        let tries = self.tuning.most_evaluations / terms.post_order(&[target]).len();
        let differing = free.iter().filter(|&&it| runs[1].get(terms, it) != other.get(terms, it));
        for &variable in differing.rev().take(tries) {
            let (value, domain) = (other.get(terms, variable), terms.variable(variable).domain);
            let (step, own) = (1 << domain.alignment, run.get(terms, variable));
            let near = [value, value.wrapping_add(step), value.wrapping_sub(step)];
            for value in near.into_iter().filter(|&value| domain.contains(value)).chain([own]) {
                run.set(variable, value);
                if run.evaluate(terms, target) == 1 {
                    break;
                }
            }
        }
        run
    }
}

/// Puts the trigger of a run in the place of the controlled variables.
pub(crate) fn on_trigger<'a>(
    terms: &'a Terms,
    run: &'a Model,
) -> Substitution<'a, impl Fn(Var) -> Option<Term>> {
    Substitution::new(terms, move |variable| {
        let Variable { tags, width, .. } = *terms.variable(variable);
        (!tags.intersects(LUCK)).then(|| terms.constant(width, run.get(terms, variable)))
    })
}
