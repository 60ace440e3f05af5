//! ∃a. (∃x. ψ) ∧ ∀x. ψ ⇒ body, guided by counterexamples.
//!
//! Take a candidate `a` that meets the instances so far, look for an `x` that defeats it, and add the
//! instance at that `x`. Every instance is a consequence of the formula, so when no candidate is left there
//! is no answer. Besides the instance at a value there are two that rule out far more: `x` as a term of `a`
//! ([`invert`]), and an `x` that equals nothing that it is compared with ([`distinct`]).

mod absorb;
mod distinct;
mod invert;
mod obligation;

use surely_term::{Substitution, Tags, Term, Terms, Var};

pub(crate) use self::obligation::Counterexamples;
use self::obligation::Obligation;
use crate::blast::Blaster;
use crate::conjuncts::{conjuncts, independent};
use crate::cross_check;
use crate::effort::{Budget, Result};
use crate::model::Model;
use crate::query::Query;
use crate::solver::Solver;

/// The formula ∃a. (∃x. ψ) ∧ ∀x. ψ ⇒ body.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Quantified {
    /// The variables with any of these tags are `x`, and the others are `a`.
    pub universal: Tags,
    /// With the premises of the bases in it and in the body, this is ψ.
    pub assumption: Term,
    /// What must hold.
    pub body: Term,
}

/// A conjunct of ψ or of the body.
#[derive(Clone, Copy)]
enum Conjunct {
    Assumed(Term),
    Goal(Term),
}

impl Conjunct {
    fn term(self) -> Term {
        let (Self::Assumed(term) | Self::Goal(term)) = self;
        term
    }
}

impl Solver {
    /// An `a` for which the body holds whatever `x` is, if there is one. The model mentions no `x`.
    pub fn exists_forall(&mut self, formula: &Quantified, budget: Budget) -> Result<Option<Model>> {
        self.exists_forall_near(formula, &Model::default(), budget)
    }

    /// The same, trying `hint` first and staying close to it. The witness of a path in the body is a good
    /// hint, as it saves solving that path again.
    pub fn exists_forall_near(
        &mut self,
        formula: &Quantified,
        hint: &Model,
        budget: Budget,
    ) -> Result<Option<Model>> {
        if let Some(answer) =
            absorb::absorbing_answer(&mut self.query(budget.min(absorb::BUDGET)), formula, hint)?
        {
            return Ok(Some(answer));
        }
        let mut query = self.query(budget);
        let answer = exists_forall(&mut query, formula, hint)?;
        cross_check::submit_answer(&query, formula, answer.as_ref())?;
        Ok(answer)
    }

    /// An `x` that meets ψ and breaks the body for this `a`, if there is one, in one model with `a`.
    ///
    /// Whatever `a` says of universal variables is ignored.
    pub fn counterexample(
        &mut self,
        formula: &Quantified,
        a: &Model,
        budget: Budget,
    ) -> Result<Option<Model>> {
        let mut query = self.query(budget);
        let terms = query.terms;
        let assumptions = assumptions(&query, formula)?;
        let mut conditions =
            fix(&query, formula.universal, a, &[&assumptions[..], &[formula.body]].concat())?;
        if let Some(body) = conditions.last_mut() {
            *body = terms.not(*body);
        }
        let found = query.satisfy(&conditions, existential(terms, formula.universal, a))?;
        cross_check::submit_instance(&query, formula, a, false, found.is_some())?;
        Ok(found)
    }

    /// Whether `a` is an answer: with it, ψ ∧ body is satisfiable and ψ ∧ ¬body is not.
    ///
    /// This shares only the bit-blaster with [`exists_forall`](Self::exists_forall). It rewrites nothing, and
    /// uses no cache.
    pub fn confirm(&mut self, formula: &Quantified, a: &Model, budget: Budget) -> Result<bool> {
        let mut query = self.query(budget);
        let terms = query.terms;
        let assumptions = assumptions(&query, formula)?;
        let meter = &mut query.meter;
        let mut blaster = Blaster::new(terms, Model::default());
        for var in meter.vars(terms, &[&assumptions[..], &[formula.body]].concat())? {
            if !is_universal(terms, formula.universal, var) {
                blaster.pin(var, a.get(terms, var));
            }
        }
        for assumption in assumptions {
            blaster.require(assumption, meter)?;
        }
        let body = blaster.observe(formula.body, meter)?[0];
        let mut can_be = |value: bool| {
            let is_possible = blaster.solve(&[body.negated_if(!value)], &mut query.meter)?;
            cross_check::submit_instance(&query, formula, a, value, is_possible).map(|()| is_possible)
        };
        Ok(can_be(true)? && !can_be(false)?)
    }

    /// The conjuncts of ψ.
    pub fn assumptions(&mut self, formula: &Quantified) -> Result<Vec<Term>> {
        assumptions(&self.query(Budget::UNLIMITED), formula)
    }
}

/// The conjuncts of ψ.
pub(crate) fn assumptions(query: &Query, formula: &Quantified) -> Result<Vec<Term>> {
    query.meter.poll()?;
    let mut assumptions = query.premises_of(&[formula.assumption, formula.body])?;
    assumptions.push(formula.assumption);
    Ok(conjuncts(query.terms, &assumptions))
}

fn exists_forall(query: &mut Query, formula: &Quantified, hint: &Model) -> Result<Option<Model>> {
    let (terms, universal) = (query.terms, formula.universal);
    let assumed = assumptions(query, formula)?.into_iter().map(Conjunct::Assumed);
    let goals = conjuncts(terms, &[formula.body]).into_iter().map(Conjunct::Goal);
    let all: Vec<Conjunct> = assumed.chain(goals).collect();

    let Some(mut model) = query.satisfy(&unquantified(terms, universal, &all), hint.clone())? else {
        return Ok(None);
    };
    for part in
        independent(terms, &all, Conjunct::term, |term| terms.as_constant(term).is_none(), &query.meter)?
    {
        if !improve(query, &part, universal, &mut model)? {
            return Ok(None);
        }
    }
    Ok(Some(existential(terms, universal, &model)))
}

/// Turns a model of the unquantified conjuncts of an independent part into an answer to it, if it has one.
fn improve(query: &mut Query, part: &[Conjunct], universal: Tags, model: &mut Model) -> Result<bool> {
    let terms = query.terms;
    query.meter.poll()?;
    let mut obligations = Obligation::all_of(query, universal, part)?;
    if obligations.is_empty() {
        return Ok(true);
    }
    // No instance mentions `x`, so in this problem `x` itself serves as the fresh copy for ∃x. ψ.
    let mut candidates = Blaster::new(terms, model.clone());
    let mut requirements = unquantified(terms, universal, part);
    loop {
        query.meter.charge_round()?;
        let known = requirements.len();
        for obligation in &mut obligations {
            requirements.extend(obligation.instances_against(query, model)?);
        }
        if requirements.len() == known {
            return Ok(true);
        }
        if requirements.contains(&Term::FALSE) {
            return Ok(false);
        }
        for requirement in requirements.drain(..) {
            candidates.require(requirement, &mut query.meter)?;
        }
        if !candidates.solve(&[], &mut query.meter)? {
            return Ok(false);
        }
        model.extend(candidates.solution());
    }
}

pub(crate) fn is_universal(terms: &Terms, universal: Tags, var: Var) -> bool {
    terms.variable(var).tags.intersects(universal)
}

/// What a candidate and its witness for ψ must meet outright: ψ, and the goals that are free of `x`.
fn unquantified(terms: &Terms, universal: Tags, conjuncts: &[Conjunct]) -> Vec<Term> {
    let is_lucky = |goal| terms.tags(goal).intersects(universal);
    let outright = |conjunct: &Conjunct| !matches!(*conjunct, Conjunct::Goal(goal) if is_lucky(goal));
    conjuncts.iter().copied().filter(outright).map(Conjunct::term).collect()
}

/// What a model says of `a`.
fn existential(terms: &Terms, universal: Tags, model: &Model) -> Model {
    model.iter().filter(|&(var, _)| !is_universal(terms, universal, var)).collect()
}

/// The conditions, with the model's values in place of `a`.
fn fix(query: &Query, universal: Tags, model: &Model, conditions: &[Term]) -> Result<Vec<Term>> {
    let terms = query.terms;
    let value = |var| terms.constant(terms.variable(var).width, model.get(terms, var));
    let mut substitution =
        Substitution::new(terms, |var| (!is_universal(terms, universal, var)).then(|| value(var)));
    conditions.iter().map(|&condition| substitution.try_apply(condition, || query.meter.poll())).collect()
}
