//! Visiting each subterm once.

use std::convert::Infallible;

use crate::scratch::ScratchMap;
use crate::{Term, Terms, Var};

impl Terms {
    /// The `roots` and all their subterms, once each, with operands before the terms that use them.
    pub fn post_order(&self, roots: &[Term]) -> Vec<Term> {
        let Ok(order) = self.try_post_order(roots, |_| Ok::<_, Infallible>(true));
        order
    }

    /// The same, without the operands of terms that `descends` turns down. Its first error ends the walk.
    pub fn try_post_order<E>(
        &self,
        roots: &[Term],
        mut descends: impl FnMut(Term) -> Result<bool, E>,
    ) -> Result<Vec<Term>, E> {
        let mut order = Vec::new();
        let mut seen = ScratchMap::default();
        let mut stack: Vec<_> = roots.iter().rev().map(|&root| (root, false)).collect();
        while let Some((term, operands_done)) = stack.pop() {
            if operands_done {
                order.push(term);
            } else if seen.insert(term, 0) {
                stack.push((term, true));
                if descends(term)? {
                    stack.extend(self.node(term).operands().rev().map(|operand| (operand, false)));
                }
            }
        }
        Ok(order)
    }

    /// Whether `roots` have at most so many distinct subterms. It looks at no more than that.
    pub fn is_within_size(&self, roots: &[Term], most: usize) -> bool {
        let mut room = 0..most;
        self.try_post_order(roots, |_| room.next().map(|_| true).ok_or(())).is_ok()
    }

    /// The variables in `roots`, sorted, once each.
    pub fn vars(&self, roots: &[Term]) -> Vec<Var> {
        let mut vars: Vec<_> =
            self.post_order(roots).into_iter().filter_map(|term| self.as_var(term)).collect();
        vars.sort_unstable();
        vars
    }
}
