//! What a term that is made of nested choices can come to.

use rustc_hash::FxHashMap;
use surely_ir::mask;
use surely_term::{Node, Term, Terms};

use crate::Value;

/// The values of a term that is a small tree of choices between constants.
pub(crate) fn leaves(terms: &Terms, term: Term) -> Option<Vec<u64>> {
    const MOST_NODES: usize = 64;
    let (times, tree, plus) = match terms.node(term) {
        Node::Sum { constant, addends } if addends.len() == 1 => (addends[0].0, addends[0].1, *constant),
        _ => (1, term, 0),
    };
    let (mut found, mut waiting) = (Vec::new(), vec![tree]);
    for _ in 0..MOST_NODES {
        match waiting.pop().map(|term| terms.node(term)) {
            Some(Node::Constant(leaf)) => {
                found.push(leaf.wrapping_mul(times).wrapping_add(plus) & mask(terms.width(term)))
            }
            Some(Node::Ite { then, otherwise, .. }) => waiting.extend([*then, *otherwise]),
            Some(_) => return None,
            None => {
                found.sort_unstable();
                found.dedup();
                return Some(found);
            }
        }
    }
    None
}

/// Each arm of nested choices with the condition for it, if there are few arms and some are met twice.
///
/// Merges leave such terms, as in the slot of a function that only some runs have bound yet. To fork on each
/// of their conditions would take apart all that was merged.
pub(crate) fn recurring_arms(terms: &Terms, root: Term) -> Option<Vec<(Term, Term)>> {
    const MOST_ARMS: usize = 4;
    const MOST_CHOICES: usize = 1024;
    let (mut arms, mut waiting) = (Vec::new(), vec![root]);
    // For each term, the conditions that it comes to each arm.
    let mut known: FxHashMap<Term, [Term; MOST_ARMS]> = FxHashMap::default();
    while let Some(&term) = waiting.last() {
        if known.len() + waiting.len() > MOST_CHOICES {
            return None;
        }
        let conditions = match *terms.node(term) {
            _ if known.contains_key(&term) => known[&term],
            Node::Ite { condition, then, otherwise } => match (known.get(&then), known.get(&otherwise)) {
                (Some(then), Some(otherwise)) => {
                    std::array::from_fn(|arm| terms.ite(condition, then[arm], otherwise[arm]))
                }
                (None, _) => {
                    waiting.push(then);
                    continue;
                }
                (_, None) => {
                    waiting.push(otherwise);
                    continue;
                }
            },
            _ if arms.len() == MOST_ARMS => return None,
            _ => {
                arms.push(term);
                std::array::from_fn(|arm| terms.boolean(arm + 1 == arms.len()))
            }
        };
        known.insert(term, conditions);
        waiting.pop();
    }
    (known.len() >= 2 * arms.len()).then(|| known[&root].into_iter().zip(arms).collect())
}

/// The parts of a concatenation, two levels deep. Some may come twice.
pub(crate) fn pieces(terms: &Terms, term: Term) -> impl Iterator<Item = Term> {
    let parts = |term: Term| match *terms.node(term) {
        Node::Concat { high, low } => [high, low],
        _ => [term; 2],
    };
    parts(term).into_iter().flat_map(parts)
}

/// The term and the mask, if a value is a term with its lowest bits cleared.
pub(crate) fn rounded_down(terms: &Terms, value: Value) -> Option<(Term, u64)> {
    let Value::Term(term) = value else { return None };
    // Bits that are known may have become a third part, or have joined the cleared ones.
    pieces(terms, term).find_map(|part| {
        let Node::Extract { of, low: low @ 1.. } = *terms.node(part) else { return None };
        let width = Some(terms.width(term)).filter(|&width| width == terms.width(of))?;
        let mut masks = (1..=low).map(|cleared| mask(width) & !mask(cleared));
        masks.find(|&kept| terms.and(of, terms.constant(width, kept)) == term).map(|kept| (of, kept))
    })
}
