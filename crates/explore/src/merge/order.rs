//! Which of two paths is behind the other, so that it can run until they meet.
//!
//! The blocks of a function are ranked so that each comes after those that lead to it. A loop's blocks
//! stay together, with its head last: a path that is back at the head waits there for the rest of its
//! round, and a path that has left waits for all rounds. A wrong rank costs a merge and nothing else.

use std::cmp::Ordering;
use std::ops::Bound;

use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;
use rustc_hash::{FxHashMap, FxHashSet};
use surely_machine::{Address, Engine, Machine};

use crate::Tuning;
use crate::cfg::{self, Extent, Graph};

#[derive(Default)]
struct Function {
    blocks: Graph,
    roots: Vec<Address>,
    ranks: FxHashMap<Address, usize>,
}

impl Function {
    /// Adds the blocks from `root` on. A new root is taken to be a target of every computed jump so far.
    fn grow(&mut self, engine: &mut Engine<'_>, tuning: &Tuning, machine: &mut Machine, root: Address) {
        self.roots.push(root);
        self.blocks.values_mut().filter(|node| node.is_switch).for_each(|node| node.successors.push(root));
        cfg::grow(&mut self.blocks, engine, machine, root, Extent::Function(tuning.order_blocks_per_root));
        self.rank();
    }

    fn successors(&self, address: Address) -> impl Iterator<Item = Address> {
        let targets = self.blocks.get(&address).into_iter().flat_map(|node| &node.successors);
        targets.copied().filter(|target| self.blocks.contains_key(target))
    }

    /// The block that this one runs into, since lifted blocks overlap.
    fn overlapped(&self, address: Address) -> Option<Address> {
        let (&next, _) = self.blocks.range((Bound::Excluded(address), Bound::Unbounded)).next()?;
        (next < address.plus(self.blocks.get(&address)?.length.into())).then_some(next)
    }

    fn rank(&mut self) {
        // In depth-first order, the first block of each loop is its head, even if the loop is entered by
        // falling into it.
        let (mut found, mut seen) = (Vec::new(), FxHashSet::default());
        let mut waiting: Vec<Address> = self.blocks.keys().chain(self.roots.iter().rev()).copied().collect();
        while let Some(address) = waiting.pop() {
            if seen.insert(address) {
                found.push(address);
                waiting.extend(self.successors(address).chain(self.overlapped(address)));
            }
        }
        // The last set gets the highest ranks that are left.
        let (mut sets, mut next_rank) = (self.components(&found), found.len());
        while let Some(set) = sets.pop() {
            next_rank -= 1;
            self.ranks.insert(set[0], next_rank);
            sets.extend(self.components(&set[1..]));
        }
    }

    /// The loops and single blocks among `blocks`, each after those that lead to it, and each in the
    /// order of `blocks`.
    fn components(&self, blocks: &[Address]) -> Vec<Vec<Address>> {
        let mut graph: DiGraph<Address, ()> = DiGraph::default();
        let nodes: FxHashMap<Address, _> =
            blocks.iter().map(|&block| (block, graph.add_node(block))).collect();
        for block in blocks {
            for target in self.successors(*block).filter_map(|address| nodes.get(&address)) {
                graph.add_edge(nodes[block], *target, ());
            }
        }
        let sorted = |mut component: Vec<_>| {
            component.sort_unstable();
            component.into_iter().map(|node| graph[node]).collect()
        };
        kosaraju_scc(&graph).into_iter().rev().map(sorted).collect()
    }
}

/// The functions in which paths have been compared, by where they were called.
#[derive(Default)]
pub(crate) struct Order(FxHashMap<Option<Address>, Function>);

impl Order {
    /// Whether the first machine is behind the second. Both are between blocks.
    pub fn compare(
        &mut self,
        engine: &mut Engine<'_>,
        tuning: &Tuning,
        first: &mut Machine,
        second: &Machine,
    ) -> Ordering {
        let depth =
            first.calls().iter().zip(second.calls()).take_while(|(ours, theirs)| ours == theirs).count();
        // A path within a call is just before the place that it will return to.
        let position = |machine: &Machine| {
            machine.calls().get(depth).map_or((machine.pc(), true), |call| (call.return_to, false))
        };
        let ((ours, we_are_there), (theirs, they_are_there)) = (position(first), position(second));
        if ours == theirs {
            return we_are_there.cmp(&they_are_there);
        }
        let entry = depth.checked_sub(1).map(|outer| first.calls()[outer].callee);
        let function = self.0.entry(entry).or_default();
        for address in entry.into_iter().chain([ours, theirs]) {
            if !function.blocks.contains_key(&address) && function.roots.len() < tuning.order_roots {
                function.grow(engine, tuning, first, address);
            }
        }
        function.ranks.get(&ours).cmp(&function.ranks.get(&theirs))
    }
}

#[cfg(test)]
mod tests {
    use surely_machine::Base;

    use super::*;

    /// The blocks in order, given where each one leads and which of them run into the next.
    fn ranked(edges: &[&[u64]], overlapping: &[u64]) -> Vec<u64> {
        let address = |offset| Address { base: Base::ABSOLUTE, offset };
        let node = |(block, targets): (u64, &&[u64])| {
            let (length, successors) =
                (1 + u16::from(overlapping.contains(&block)), targets.iter().copied().map(address));
            (address(block), cfg::Node { length, successors: successors.collect(), ..Default::default() })
        };
        let blocks = (0..).zip(edges).map(node).collect();
        let mut function = Function { blocks, roots: vec![address(0)], ..Function::default() };
        function.rank();
        let mut blocks: Vec<u64> = (0..edges.len() as u64).collect();
        blocks.sort_by_key(|&block| function.ranks[&address(block)]);
        blocks
    }

    #[test]
    fn a_loop_that_is_entered_by_falling_through_has_one_head() {
        assert_eq!(ranked(&[&[2, 3], &[2, 3], &[1, 4], &[1, 4], &[]], &[0, 2])[3..], [1, 4]);
    }

    #[test]
    fn a_loop_whose_arms_run_through_its_test_waits_at_its_body() {
        let edges: &[&[u64]] = &[&[5], &[2, 3], &[4], &[1, 6], &[1, 6], &[1, 6], &[]];
        assert_eq!(ranked(edges, &[3, 4])[5..], [1, 6]);
    }

    #[test]
    fn a_join_comes_after_its_longer_arm() {
        assert_eq!(ranked(&[&[1, 2], &[], &[3], &[1]], &[]), [0, 2, 3, 1]);
    }

    #[test]
    fn a_head_comes_after_its_loop_and_before_the_exit() {
        assert_eq!(ranked(&[&[1], &[2, 3], &[], &[4], &[1]], &[]), [0, 3, 4, 1, 2]);
    }

    #[test]
    fn an_inner_loop_stays_together() {
        assert_eq!(ranked(&[&[1, 4], &[2, 3], &[1], &[0], &[]], &[]), [2, 1, 3, 0, 4]);
    }
}
