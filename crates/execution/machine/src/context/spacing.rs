//! The distances between mappings.
//!
//! Linux draws one address for all mappings of a process, and packs them below it. The model draws each by itself,
//! which only adds runs. So what holds of all runs is true, but a run that rests on those distances may not exist.

use std::collections::BTreeSet;

use parking_lot::Mutex;
use surely_term::{BinaryOp, Node, Term};

use crate::{BASE, Base, RegionKind, World};

/// The mappings whose exact addresses some path has forked on.
#[derive(Default)]
pub struct Spacing(Mutex<BTreeSet<Base>>);

/// The mappings whose addresses some terms name.
fn mappings(world: &World, terms: &[Term]) -> Vec<Base> {
    let bases = world.terms.vars(terms).into_iter().filter_map(|it| world.bases.of_variable(it));
    bases.filter(|&base| world.bases.outline(base).kind == RegionKind::Mapping).collect()
}

impl Spacing {
    /// Notes the condition of a fork. A forged pointer is compared with one mapping after another, and may fall in
    /// each of them however they are spaced.
    pub(crate) fn note_fork(&self, world: &World, condition: Term, has_forged_pointer: bool) {
        let terms = &world.terms;
        if !terms.tags(condition).intersects(BASE) {
            return;
        }
        let test = if let &Node::Not(test) = terms.node(condition) { test } else { condition };
        let is_range_test =
            matches!(*terms.node(test), Node::Binary(BinaryOp::Ult, it, _) if terms.width(it) == world.width);
        let named = mappings(world, &[condition]);
        if named.len() > 1 || !(is_range_test || has_forged_pointer) {
            self.0.lock().extend(named);
        }
    }

    /// Whether the runs that some conditions pick out may differ by how far apart two mappings lie.
    pub fn matters_to(&self, world: &World, conditions: &[Term]) -> bool {
        let read = self.0.lock().clone();
        if read.len() < 2 {
            return false;
        }
        let mut named = mappings(world, conditions);
        named.retain(|base| read.contains(base));
        let meets_earlier = |(at, &one)| named[..at].iter().any(|&other| world.bases.share_path(one, other));
        named.iter().enumerate().any(meets_earlier)
    }
}
