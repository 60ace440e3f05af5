//! A set of restrictions, indexed by subject and by variable.

use std::sync::Arc;

use rustc_hash::FxHashSet;
use surely_term::{Node, Term, Terms, Var};

use crate::SharedMap;
use crate::list::List;
use crate::model::Model;
use crate::premises::Bases;
use crate::restriction::Restriction;
use crate::simplify::SHALLOW;
use crate::values::Values;

/// Where a restriction comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Origin {
    /// Premises tie every base to every other yet rarely matter, so they join a problem only once broken.
    Premise,
    Constraint,
}

/// All that is known of one subject.
pub(crate) struct Entry {
    pub restriction: Restriction,
    pub origin: Origin,
}

impl Entry {
    pub fn holds(&self, terms: &Terms, model: &Model) -> bool {
        self.restriction.values.contains(model.evaluate(terms, self.restriction.subject))
    }
}

/// Persistent, so that forked paths share most of it.
#[derive(Clone, Default)]
pub(crate) struct Index {
    entries: SharedMap<Term, Arc<Entry>>,
    /// For each variable, the subjects other than itself that mention it.
    watchers: SharedMap<Var, List<Term>>,
    /// Deep conditions whose value has been found to follow from the entries.
    consequences: SharedMap<Term, bool>,
    pub bases: Bases,
    /// The subjects of the premises.
    pub premises: List<Term>,
}

impl Index {
    pub fn entry(&self, subject: Term) -> Option<&Entry> {
        self.entries.get(&subject).map(Arc::as_ref)
    }

    /// The values that are left to a term, judging by its own entry and its range.
    pub fn possible(&self, terms: &Terms, subject: Term) -> Values {
        self.entry(subject).map_or_else(|| in_range(terms, subject), |entry| entry.restriction.values.clone())
    }

    /// The value of a variable that has only one left.
    pub fn fixed(&self, terms: &Terms, var: Var) -> Option<u64> {
        self.entry(terms.var(var))?.restriction.values.single()
    }

    /// The value of a condition that has been noted, or is a subject itself.
    pub fn truth(&self, condition: Term) -> Option<bool> {
        let as_subject = || Some(self.entry(condition)?.restriction.values.single()? == 1);
        self.consequences.get(&condition).copied().or_else(as_subject)
    }

    /// Remembers a value that the entries imply, if finding it again would take long.
    pub fn note(&mut self, terms: &Terms, condition: Term, value: bool) {
        match *terms.node(condition) {
            Node::Not(of) => self.note(terms, of, !value),
            _ if terms.depth(condition) > SHALLOW => _ = self.consequences.insert(condition, value),
            _ => {}
        }
    }

    /// Restricts a subject in an index that will never be solved, and so needs no variables.
    pub fn suppose(&mut self, terms: &Terms, subject: Term, values: &Values) {
        let restriction = Restriction { subject, values: values.clone(), vars: Arc::default() };
        self.add(terms, &restriction, Origin::Constraint);
    }

    /// The entries that a change of the variable might break, its own first.
    pub fn watching<'k>(&'k self, terms: &Terms, var: Var) -> impl Iterator<Item = &'k Entry> + use<'k> {
        let others = self.watchers.get(&var).into_iter().flat_map(List::iter).copied();
        std::iter::once(terms.var(var)).chain(others).filter_map(|subject| self.entry(subject))
    }

    /// The entries that mention a changed variable and fail in the model, once each.
    pub fn broken_by<'k, 'm>(
        &'k self,
        terms: &'m Terms,
        changed: impl Iterator<Item = Var>,
        model: &'m Model,
    ) -> impl Iterator<Item = &'k Entry> {
        let mut seen = FxHashSet::default();
        let mut evaluator = model.evaluator(terms);
        changed.flat_map(move |var| self.watching(terms, var)).filter(move |entry| {
            let Restriction { subject, values, .. } = &entry.restriction;
            !values.contains(evaluator.value(*subject)) && seen.insert(*subject)
        })
    }

    /// Whether all of the restrictions hold or one of them fails, if a look at their subjects tells.
    pub fn decides(&self, terms: &Terms, restrictions: &[Restriction]) -> Option<bool> {
        let mut implied = true;
        for restriction in restrictions {
            let range = in_range(terms, restriction.subject);
            let possible = self.entry(restriction.subject).map_or(&range, |entry| &entry.restriction.values);
            if !possible.intersects(&restriction.values) {
                return Some(false);
            }
            implied &= possible.is_subset(&restriction.values);
        }
        implied.then_some(true)
    }

    pub fn add(&mut self, terms: &Terms, restriction: &Restriction, origin: Origin) {
        let Restriction { subject, values, vars } = restriction;
        let values = self.possible(terms, *subject).intersection(values);
        let earlier = self.entry(*subject).map(|entry| entry.origin);
        if earlier.is_none() && terms.as_var(*subject).is_none() {
            for &var in vars.iter() {
                self.watchers.entry(var).or_default().push(*subject);
            }
        }
        if origin == Origin::Premise {
            self.premises.push(*subject);
        }
        let restriction = Restriction { subject: *subject, values, vars: vars.clone() };
        self.entries
            .insert(*subject, Arc::new(Entry { restriction, origin: origin.max(earlier.unwrap_or(origin)) }));
    }
}

fn in_range(terms: &Terms, term: Term) -> Values {
    let range = terms.range(term);
    Values::between(range.low, range.high)
}
