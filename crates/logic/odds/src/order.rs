//! The order of a decision diagram's variables, which decides its size.
//!
//! Words that meet in arithmetic or a comparison form a cluster, and have their bits interleaved by weight.
//! Clusters follow one another, so that a condition on one is settled before the next begins.

use rustc_hash::FxHashMap;
use surely_solver::DisjointSets;
use surely_term::{Node, Term, Var};

use crate::Counter;
use crate::space::Space;

/// How the bits of a cluster are ordered.
#[derive(Clone, Copy)]
pub(crate) enum Direction {
    HighBitsFirst,
    LowBitsFirst,
}

/// The inputs of a circuit. Among bits of one weight, the trigger's come before the luck's.
pub(crate) fn order(counter: &Counter, space: &Space, direction: Direction) -> Vec<(Var, u8)> {
    let terms = counter.terms;
    let nodes = terms.post_order(&space.roots);
    let places: FxHashMap<Term, usize> = nodes.iter().copied().zip(0..).collect();
    let mut clusters = DisjointSets::new(nodes.len());
    // Of each term's lowest bit, in the first word that it is found to be part of.
    let mut weights: Vec<Option<i64>> = vec![None; nodes.len()];
    for (place, &term) in nodes.iter().enumerate().rev() {
        let node = terms.node(term);
        for operand in node.operands().filter(|&it| terms.width(it) > 1 && terms.as_constant(it).is_none()) {
            clusters.join(place, places[&operand]);
            let shift = match *node {
                Node::Concat { high, low } if high == operand => terms.width(low).into(),
                Node::Extract { low, .. } => -i64::from(low),
                Node::Sum { ref addends, .. } => {
                    let found = addends.iter().find(|&&(_, addend)| addend == operand);
                    found.map_or(0, |(factor, _)| factor.trailing_zeros().into())
                }
                _ => 0,
            };
            let weight = weights[place].unwrap_or(0) + shift;
            weights[places[&operand]].get_or_insert(weight);
        }
    }
    let mut inputs: Vec<_> = space.inputs().collect();
    inputs.sort_by_cached_key(|&(var, position)| {
        let place = places[&terms.var(var)];
        let weight = weights[place].unwrap_or(0) + i64::from(position);
        let rank = match direction {
            Direction::HighBitsFirst => -weight,
            Direction::LowBitsFirst => weight,
        };
        (clusters.least(place), rank, counter.is_luck(var), var)
    });
    inputs
}
