//! The path condition.

use std::fmt;
use std::sync::Arc;

use smallvec::SmallVec;
use surely_term::{Term, Terms};

use crate::index::Index;
use crate::list::List;
use crate::model::Model;

/// Every so many constraints keep the index that they led to, for a join to go back to. If all of them
/// did, a long path would hold some kilobytes for each.
const CHECKPOINT_INTERVAL: usize = 16;
/// The most nodes that are worth a look at every operation.
const SMALL_TERM: usize = 16;

/// The constraints of a path, with a witness that satisfies them. Cheap to clone.
#[derive(Clone, Default)]
pub struct Constraints {
    pub(crate) chain: Chain,
    pub(crate) index: Arc<Index>,
    pub(crate) model: Model,
    /// The witness satisfies the constraints, but has yet to be checked against the premises.
    pub(crate) unchecked: bool,
    /// A run that meets all the constraints but the newest, if one is known.
    pub(crate) sibling: Option<Model>,
}

/// One constraint, and what is kept of those up to it.
pub(crate) struct Link {
    pub constraint: Term,
    pub conjunction: Term,
    pub len: usize,
    pub checkpoint: Option<Arc<Index>>,
}

pub(crate) type Chain = List<Link>;

impl Chain {
    pub fn conjunction(&self) -> Term {
        self.split().map_or(Term::TRUE, |(link, _)| link.conjunction)
    }

    pub fn len(&self) -> usize {
        self.split().map_or(0, |(link, _)| link.len)
    }
}

impl Constraints {
    /// The witness.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// All the constraints as one term, without the premises.
    pub fn conjunction(&self) -> Term {
        self.chain.conjunction()
    }

    /// The constraints, newest first.
    pub fn iter(&self) -> impl Iterator<Item = Term> + '_ {
        self.chain.iter().map(|link| link.constraint)
    }

    /// The number of constraints.
    pub fn len(&self) -> usize {
        self.chain.len()
    }

    /// Whether there are no constraints.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The value of a small term all of whose variables have only one value left.
    pub fn fixed_value(&self, terms: &Terms, term: Term) -> Option<u64> {
        let mut pending = SmallVec::<[Term; SMALL_TERM]>::from_slice(&[term]);
        for _ in 0..SMALL_TERM {
            let Some(next) = pending.pop() else { return Some(self.model.evaluate(terms, term)) };
            match terms.as_var(next) {
                Some(var) => _ = self.index.fixed(terms, var)?,
                None => pending.extend(terms.node(next).operands()),
            }
        }
        None
    }

    pub(crate) fn index_mut(&mut self) -> &mut Index {
        Arc::make_mut(&mut self.index)
    }

    /// Records a constraint that the index already includes.
    pub(crate) fn record(&mut self, terms: &Terms, constraint: Term) {
        let len = self.len() + 1;
        let checkpoint = len.is_multiple_of(CHECKPOINT_INTERVAL).then(|| self.index.clone());
        let conjunction = terms.and(self.conjunction(), constraint);
        self.chain.push(Link { constraint, conjunction, len, checkpoint });
        self.sibling = None;
    }
}

impl fmt::Debug for Constraints {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Constraints")
            .field("len", &self.len())
            .field("conjunction", &self.conjunction())
            .finish_non_exhaustive()
    }
}
