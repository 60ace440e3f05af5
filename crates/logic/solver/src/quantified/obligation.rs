//! One universal claim: the search for its counterexamples, and the instances that they lead to.

use std::collections::VecDeque;

use rustc_hash::FxHashSet;
use surely_term::{Substitution, Tags, Term, Terms, Var, Variable};

use super::distinct::without_equalities;
use super::invert::{Images, Style, invert};
use super::{Conjunct, fix, is_universal};
use crate::conjuncts::independent;
use crate::effort::Result;
use crate::model::Model;
use crate::number::draw;
use crate::query::Query;
use crate::tape::Tape;

const RANDOM_PROBES: usize = 8;
const REMEMBERED: usize = 16;

/// The latest counterexamples that evaluation did not find. The next formula is often much like the last.
#[derive(Default)]
pub(crate) struct Counterexamples(VecDeque<Model>);

/// ∀x. assumption ⇒ goal, for some `x` that no other obligation mentions.
pub(super) struct Obligation {
    universal: Tags,
    assumption: Term,
    goal: Term,
    /// Of the assumption and the goal.
    tape: Tape,
    /// The variables of the assumption.
    assumed: FxHashSet<Var>,
    /// Whether the instance that makes every equality false has been added.
    has_distinct: bool,
}

impl Obligation {
    /// The obligations in these conjuncts. Each keeps only the assumptions about its own `x`, which is
    /// right for a candidate that can meet the others.
    pub fn all_of(query: &Query, universal: Tags, conjuncts: &[Conjunct]) -> Result<Vec<Self>> {
        let (terms, meter) = (query.terms, &query.meter);
        let has_luck = |term| terms.tags(term).intersects(universal);
        let quantified: Vec<Conjunct> =
            conjuncts.iter().copied().filter(|conjunct| has_luck(conjunct.term())).collect();
        let obligation = |group: Vec<Conjunct>| {
            let (goals, assumed): (Vec<_>, Vec<_>) =
                group.into_iter().partition(|conjunct| matches!(conjunct, Conjunct::Goal(_)));
            let [goal, assumption] =
                [goals, assumed].map(|side| terms.all(side.into_iter().map(Conjunct::term)));
            (goal != Term::TRUE).then(|| {
                let tape = Tape::new(terms, &[assumption, goal], meter)?;
                let assumed = meter.vars(terms, &[assumption])?.into_iter().collect();
                Ok(Self { universal, assumption, goal, tape, assumed, has_distinct: false })
            })
        };
        let groups = independent(terms, &quantified, Conjunct::term, has_luck, meter)?;
        groups.into_iter().filter_map(obligation).collect()
    }

    /// The value of each of the tape's variables: the candidate's for `a`, and what `luck` gives for `x`.
    fn inputs(
        &self,
        terms: &Terms,
        candidate: &Model,
        mut luck: impl FnMut(Var, &Variable) -> u64,
    ) -> Vec<u64> {
        let value = |&var: &Var| match is_universal(terms, self.universal, var) {
            true => luck(var, terms.variable(var)),
            false => candidate.get(terms, var),
        };
        self.tape.vars().iter().map(value).collect()
    }

    /// Whether these inputs are a counterexample. If they break the assumption, its variables first go back
    /// to the candidate's witness.
    fn is_refuted_by(&mut self, terms: &Terms, candidate: &Model, inputs: &mut [u64]) -> bool {
        self.tape.run(inputs);
        if !self.tape.holds(self.assumption) {
            let assumed = inputs.iter_mut().zip(self.tape.vars()).filter(|it| self.assumed.contains(it.1));
            assumed.for_each(|(input, &var)| *input = candidate.get(terms, var));
            self.tape.run(inputs);
        }
        self.tape.holds(self.assumption) && !self.tape.holds(self.goal)
    }

    /// The claim at one `x`: the images where there are some, and else the values on the tape.
    fn instance(&self, query: &Query, claim: Term, images: &Images) -> Result<Term> {
        let (terms, meter) = (query.terms, &query.meter);
        let image = |var: Var| {
            let constant = || terms.constant(terms.variable(var).width, self.tape.value(terms.var(var)));
            is_universal(terms, self.universal, var)
                .then(|| images.get(&var).copied().unwrap_or_else(constant))
        };
        let in_domains =
            terms.all(images.iter().map(|(&var, &image)| terms.in_domain(image, terms.variable(var).domain)));
        Ok(terms.implies(in_domains, Substitution::new(terms, image).try_apply(claim, || meter.poll())?))
    }

    /// Consequences of the obligation that rule the candidate out; none if the candidate meets it.
    pub fn instances_against(&mut self, query: &mut Query, candidate: &Model) -> Result<Vec<Term>> {
        let terms = query.terms;
        if !self.refute(query, candidate)? {
            return Ok(Vec::new());
        }
        let Self { universal, assumption, goal, .. } = *self;
        let claim = terms.implies(assumption, goal);
        let at_value = Images::default();
        let mut instances = vec![self.instance(query, claim, &at_value)?];
        debug_assert_eq!(candidate.evaluate(terms, instances[0]), 0, "an instance spares its candidate");
        if instances[0] == Term::FALSE {
            return Ok(instances);
        }
        if !std::mem::replace(&mut self.has_distinct, true) {
            // The variables that equal nothing are gone from the result, so the tape's values do not reach them.
            if let Some(goal) = without_equalities(query, universal, goal, &self.assumed)? {
                instances.push(self.instance(query, terms.implies(assumption, goal), &at_value)?);
            }
        }
        for style in [Style::Boundary, Style::Slack] {
            query.meter.poll()?;
            let images = invert(query, universal, &self.tape, &[assumption, goal], style)?;
            if images.is_empty() {
                break;
            }
            let instance = self.instance(query, claim, &images)?;
            if candidate.evaluate(terms, instance) == 0 {
                instances.push(instance);
                break;
            }
        }
        Ok(instances)
    }

    /// Whether some `x` defeats the candidate. If so, the tape has just run on it.
    fn refute(&mut self, query: &mut Query, candidate: &Model) -> Result<bool> {
        let terms = query.terms;
        // The ends of the domains give the simplest instances, and random values the most varied.
        let mut probes = vec![
            self.inputs(terms, candidate, |_, variable| variable.domain.low),
            self.inputs(terms, candidate, |_, variable| variable.domain.high),
        ];
        for earlier in &query.caches.counterexamples.0 {
            probes.push(self.inputs(terms, candidate, |var, _| earlier.get(terms, var)));
        }
        for _ in 0..RANDOM_PROBES {
            probes
                .push(self.inputs(terms, candidate, |_, variable| draw(&mut query.random, variable.domain)));
        }
        for inputs in &mut probes {
            query.meter.poll()?;
            if self.is_refuted_by(terms, candidate, inputs) {
                return Ok(true);
            }
        }

        let hints = self.tape.vars().iter().copied().zip(probes.pop().unwrap_or_default()).collect();
        let conditions = fix(query, self.universal, candidate, &[self.assumption, terms.not(self.goal)])?;
        let Some(found) = query.satisfy(&conditions, hints)? else { return Ok(false) };
        self.tape.run(&self.inputs(terms, candidate, |var, _| found.get(terms, var)));
        let remembered = &mut query.caches.counterexamples.0;
        remembered.truncate(REMEMBERED - 1);
        remembered.push_front(found);
        Ok(true)
    }
}
