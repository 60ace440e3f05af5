//! Cutting a formula into the conditions that must all hold, and those into independent groups.

use rustc_hash::{FxHashMap, FxHashSet};
use surely_term::{BinaryOp, Node, Term, Terms};

use crate::effort::{GaveUp, Meter};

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
) -> Result<Vec<Vec<T>>, GaveUp> {
    // Each item claims the subterms that no earlier one has, and is united with the owners of the rest.
    let mut leaders: Vec<usize> = (0..items.len()).collect();
    let mut owners = FxHashMap::default();
    let mut pending = Vec::new();
    for (index, &item) in items.iter().enumerate() {
        pending.push(condition(item));
        while let Some(term) = pending.pop() {
            meter.poll()?;
            if let Some(&owner) = owners.get(&term) {
                let (ours, theirs) = (leader(&mut leaders, index), leader(&mut leaders, owner));
                leaders[ours.max(theirs)] = ours.min(theirs);
            } else if links(term) {
                owners.insert(term, index);
                pending.extend(terms.node(term).operands());
            }
        }
    }
    let mut groups = vec![Vec::new(); items.len()];
    for (index, &item) in items.iter().enumerate() {
        groups[leader(&mut leaders, index)].push(item);
    }
    groups.retain(|group| !group.is_empty());
    Ok(groups)
}

fn leader(leaders: &mut [usize], mut index: usize) -> usize {
    while leaders[index] != index {
        leaders[index] = leaders[leaders[index]];
        index = leaders[index];
    }
    index
}
