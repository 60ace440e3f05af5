//! The constraints of two paths that are merged.

use rustc_hash::FxHashSet;
use surely_term::{Term, Terms};

use crate::constraints::{Chain, Constraints, Link};
use crate::effort::{Budget, Result};
use crate::index::{Index, Origin};
use crate::query::Query;

/// What a join may spend on proving that the two paths cover their prefix, or on mending the witness.
pub(crate) const BUDGET: Budget = Budget::conflicts(500);

/// Two paths as one.
#[derive(Clone, Debug)]
pub struct Joined {
    /// What the paths have in common, and that the rest of one of them holds. Has the left one's witness,
    /// unless that breaks a premise of the right one's bases.
    pub constraints: Constraints,
    /// Under the constraints, true on the left path's runs and false on the right one's.
    pub selector: Term,
}

pub(crate) fn join(query: &mut Query, left: &Constraints, right: &Constraints) -> Result<Joined> {
    let terms = query.terms;
    let (prefix, mut lefts, mut rights) = diverge(&left.chain, &right.chain);
    let shared = take_shared(&mut lefts, &mut rights);
    let (selector, either) = choice(terms, &lefts, &rights);

    let index = index_at(query, prefix)?.into();
    let mut constraints = Constraints { chain: prefix.clone(), index, sibling: None, ..left.clone() };
    // A run that neither path has spares the attempt to prove that they have all.
    let siblings = [left, right].into_iter().filter(|side| side.len() > prefix.len());
    let outsider = siblings.filter_map(|side| side.sibling.as_ref()).find(|run| {
        let mut run = run.evaluator(terms);
        let is_outside = run.value(either) == 0 && shared.iter().all(|&it| run.value(it) == 1);
        query.meter.stats.visits += run.computed() as u64;
        is_outside
    });
    for constraint in shared {
        replay(query, constraints.index_mut(), constraint)?;
        constraints.record(terms, constraint);
    }
    if either != Term::TRUE
        && (outsider.is_some() || !matches!(query.extend(&constraints, either, false), Ok(None)))
    {
        let premises = replay(query, constraints.index_mut(), either)?;
        constraints.record(terms, either);
        constraints.sibling = outsider.cloned();
        if query.mend_witness(&mut constraints, premises) != Ok(true) {
            constraints.unchecked = true;
        }
    }
    Ok(Joined { constraints, selector })
}

/// The index of an earlier stage of a path, from the last checkpoint before it.
fn index_at(query: &mut Query, chain: &Chain) -> Result<Index> {
    let mut index = chain.iter().find_map(|link| link.checkpoint.as_deref()).cloned().unwrap_or_default();
    let since: Vec<&Link> = chain.iter().take_while(|link| link.checkpoint.is_none()).collect();
    for link in since.into_iter().rev() {
        replay(query, &mut index, link.constraint)?;
    }
    Ok(index)
}

/// Learns a constraint that the witness meets, and returns the subjects of its new premises.
fn replay(query: &mut Query, index: &mut Index, constraint: Term) -> Result<Vec<Term>> {
    query.learn(index, constraint, true, Origin::Constraint)?;
    query.learn_premises(index, constraint)
}

/// The longest common prefix, and the constraints after it on each side, oldest first.
fn diverge<'f>(mut left: &'f Chain, mut right: &'f Chain) -> (&'f Chain, Vec<Term>, Vec<Term>) {
    let (mut lefts, mut rights) = (Vec::new(), Vec::new());
    while (left.len(), left.conjunction()) != (right.len(), right.conjunction()) {
        let (longer, rest) =
            if left.len() >= right.len() { (&mut left, &mut lefts) } else { (&mut right, &mut rights) };
        let Some((link, earlier)) = longer.split() else { break };
        rest.push(link.constraint);
        *longer = earlier;
    }
    lefts.reverse();
    rights.reverse();
    (left, lefts, rights)
}

/// Removes and returns the constraints that both sides have.
fn take_shared(lefts: &mut Vec<Term>, rights: &mut Vec<Term>) -> Vec<Term> {
    let on_right: FxHashSet<Term> = rights.iter().copied().collect();
    let shared: Vec<Term> = lefts.extract_if(.., |constraint| on_right.contains(constraint)).collect();
    let on_both: FxHashSet<Term> = shared.iter().copied().collect();
    rights.retain(|constraint| !on_both.contains(constraint));
    shared
}

/// A term that tells the sides apart, and one that says that one of them holds.
fn choice(terms: &Terms, lefts: &[Term], rights: &[Term]) -> (Term, Term) {
    let on_right: FxHashSet<Term> = rights.iter().copied().collect();
    let all_but = |side: &[Term], left_out| {
        terms.all(side.iter().copied().filter(|&constraint| constraint != left_out))
    };
    match lefts.iter().find(|&&constraint| on_right.contains(&terms.not(constraint))) {
        Some(&fork) => (fork, terms.ite(fork, all_but(lefts, fork), all_but(rights, terms.not(fork)))),
        None => {
            let [left, right] = [lefts, rights].map(|side| terms.all(side.iter().copied()));
            (left, terms.or(left, right))
        }
    }
}
