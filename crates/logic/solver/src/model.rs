//! Values for all variables.

use surely_term::{Evaluator, Term, Terms, Var};

use crate::SharedMap;

/// A value for every variable: its typical one, unless the model mentions it. Cheap to clone.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Model(SharedMap<Var, u64>);

impl Model {
    /// The value of a variable.
    pub fn get(&self, terms: &Terms, var: Var) -> u64 {
        self.0.get(&var).copied().unwrap_or_else(|| terms.variable(var).typical)
    }

    /// Gives a variable a value, which must lie in its domain.
    pub fn set(&mut self, var: Var, value: u64) {
        self.0.insert(var, value);
    }

    /// Whether the variable has been given a value.
    pub fn mentions(&self, var: Var) -> bool {
        self.0.contains_key(&var)
    }

    /// The variables that are mentioned and their values, in no particular order.
    pub fn iter(&self) -> impl Iterator<Item = (Var, u64)> + '_ {
        self.0.iter().map(|(&var, &value)| (var, value))
    }

    /// The value of a term.
    pub fn evaluate(&self, terms: &Terms, term: Term) -> u64 {
        self.evaluator(terms).value(term)
    }

    /// Evaluates many terms, and what they share only once.
    pub fn evaluator<'a>(&'a self, terms: &'a Terms) -> Evaluator<'a, impl Fn(Var) -> u64> {
        Evaluator::new(terms, move |var| self.get(terms, var))
    }
}

impl Extend<(Var, u64)> for Model {
    fn extend<I: IntoIterator<Item = (Var, u64)>>(&mut self, values: I) {
        values.into_iter().for_each(|(var, value)| self.set(var, value));
    }
}

impl FromIterator<(Var, u64)> for Model {
    fn from_iter<I: IntoIterator<Item = (Var, u64)>>(values: I) -> Self {
        let mut model = Self::default();
        model.extend(values);
        model
    }
}
