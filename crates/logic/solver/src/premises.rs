//! What always holds between address bases.

use surely_term::{Tags, Term, Terms, Var};

use crate::SharedMap;
use crate::effort::{Meter, Result};
use crate::list::List;

/// What holds of each pair of address bases in every run, such as that two blocks are disjoint.
///
/// The solver adds the premises of the bases that occur in a query, and of those that these mention in turn.
pub trait Premises: Send + Sync {
    /// A variable with any of these tags is a base.
    fn tags(&self) -> Tags;

    /// What holds of two different bases, in either order.
    fn between(&self, a: Var, b: Var) -> Option<Term>;

    /// If a base lies near another: that one, and the first as a term of it and of a small variable. Each pair of
    /// values that meets their premise comes from one value of that variable.
    fn relative(&self, _: Var) -> Option<(Var, Term)> {
        None
    }
}

/// No variable is a base.
#[derive(Clone, Copy, Debug, Default)]
pub struct NoPremises;

impl Premises for NoPremises {
    fn tags(&self) -> Tags {
        Tags::NONE
    }

    fn between(&self, _: Var, _: Var) -> Option<Term> {
        None
    }
}

/// The bases whose premises have been collected.
#[derive(Clone, Default)]
pub(crate) struct Bases {
    members: SharedMap<Var, ()>,
    in_order: List<Var>,
}

impl Bases {
    /// Adds the bases that `roots` mention, and returns the premises that this brings in.
    pub fn admit(
        &mut self,
        terms: &Terms,
        premises: &dyn Premises,
        roots: &[Term],
        meter: &Meter,
    ) -> Result<Vec<Term>> {
        let tags = premises.tags();
        let has_base = |term: &Term| terms.tags(*term).intersects(tags);
        let mut found = Vec::new();
        let mut unread: Vec<Term> = roots.iter().copied().filter(has_base).collect();
        while !unread.is_empty() {
            let known = found.len();
            let order = terms.try_post_order(&unread, |term| meter.poll().map(|()| has_base(&term)))?;
            let mut bases: Vec<Var> =
                order.into_iter().filter(has_base).filter_map(|term| terms.as_var(term)).collect();
            bases.sort_unstable();
            for base in bases {
                meter.poll()?;
                if !self.members.contains_key(&base) {
                    found.extend(self.in_order.iter().filter_map(|&other| premises.between(other, base)));
                    self.members.insert(base, ());
                    self.in_order.push(base);
                }
            }
            unread = found[known..].to_vec();
        }
        Ok(found)
    }
}
