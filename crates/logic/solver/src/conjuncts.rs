//! Cutting a formula into the conditions that must all hold, and those into independent groups.

use rustc_hash::{FxHashMap, FxHashSet};
use surely_term::{BinaryOp, Node, Term, Terms};

use crate::effort::{Meter, Result};

/// Conditions, each with the value that it must have, which together say that the `roots` have theirs.
/// None is a negation, a true conjunction or a false disjunction.
pub(crate) fn literals(terms: &Terms, roots: impl IntoIterator<Item = (Term, bool)>) -> Vec<(Term, bool)> {
    let mut pending: Vec<_> = roots.into_iter().collect();
    let mut seen = FxHashSet::default();
    let mut literals = Vec::new();
    while let Some((term, value)) = pending.pop() {
        match (terms.node(term), value) {
            (&Node::Not(of), _) => pending.push((of, !value)),
            (&Node::Constant(constant), _) if constant == u64::from(value) => {}
            _ if !seen.insert((term, value)) => {}
            (&Node::Binary(BinaryOp::And, a, b), true) | (&Node::Binary(BinaryOp::Or, a, b), false) => {
                pending.extend([(b, value), (a, value)]);
            }
            _ => literals.push((term, value)),
        }
    }
    literals
}

/// The `roots`, with every conjunction taken apart.
pub(crate) fn conjuncts(terms: &Terms, roots: &[Term]) -> Vec<Term> {
    let literals = literals(terms, roots.iter().map(|&root| (root, true)));
    literals.into_iter().map(|(term, value)| if value { term } else { terms.not(term) }).collect()
}

/// Groups the items so that the conditions of different groups share no variable that `links`.
///
/// `links` must also hold of every term that mentions such a variable, and of no other.
pub(crate) fn independent<T: Copy>(
    terms: &Terms,
    items: &[T],
    condition: impl Fn(T) -> Term,
    links: impl Fn(Term) -> bool,
    meter: &Meter,
) -> Result<Vec<Vec<T>>> {
    // Each item claims the subterms that no earlier one has, and is united with the owners of the rest.
    let mut sets = DisjointSets::new(items.len());
    let mut owners = FxHashMap::default();
    let mut pending = Vec::new();
    for (index, &item) in items.iter().enumerate() {
        pending.push(condition(item));
        while let Some(term) = pending.pop() {
            meter.poll()?;
            if let Some(&owner) = owners.get(&term) {
                sets.join(index, owner);
            } else if links(term) {
                owners.insert(term, index);
                pending.extend(terms.node(term).operands());
            }
        }
    }
    let mut groups = vec![Vec::new(); items.len()];
    for (index, &item) in items.iter().enumerate() {
        groups[sets.least(index)].push(item);
    }
    groups.retain(|group| !group.is_empty());
    Ok(groups)
}

/// A partition of the numbers below some count.
pub struct DisjointSets(Vec<usize>);

impl DisjointSets {
    /// Each number by itself.
    pub fn new(count: usize) -> Self {
        Self((0..count).collect())
    }

    /// The least member of a number's set.
    pub fn least(&mut self, mut member: usize) -> usize {
        while self.0[member] != member {
            self.0[member] = self.0[self.0[member]];
            member = self.0[member];
        }
        member
    }

    /// Makes one set of those of two numbers.
    pub fn join(&mut self, a: usize, b: usize) {
        let (a, b) = (self.least(a), self.least(b));
        self.0[a.max(b)] = a.min(b);
    }
}
