//! Which of two paths is behind the other, so that it can run until they meet.
//!
//! The blocks of a function are ranked so that each comes after those that lead to it. A loop's blocks
//! stay together, with its head last: a path that is back at the head waits there for the rest of its
//! round, and a path that has left waits for all rounds. A wrong rank costs a merge and nothing else.

use std::cmp::Ordering;

use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;
use rustc_hash::FxHashMap;
use surely_ir::{Block, Exit, Op, Transfer};
use surely_machine::{Address, Engine, Machine};

/// The most blocks that are added to a function's graph for each place that a path turns up at.
const MOST_BLOCKS: usize = 512;
/// The most such places in one function.
const MOST_ROOTS: usize = 128;

#[derive(Default)]
struct Function {
    index: FxHashMap<Address, usize>,
    /// For each block, in the order in which they were found.
    successors: Vec<Vec<Address>>,
    /// The blocks that end in a computed jump.
    switches: Vec<usize>,
    roots: usize,
    ranks: Vec<usize>,
}

/// The distances at which a function may go on after a block.
fn continuations(block: &Block) -> Vec<i64> {
    let next = i64::from(block.length);
    let exits = match block.exit {
        Exit::Direct { transfer: Transfer::Call, .. }
        | Exit::Indirect { transfer: Transfer::Call, .. }
        | Exit::SystemCall => vec![next],
        Exit::Direct { distance, .. } => vec![distance],
        Exit::Branch { taken, not_taken, .. } => vec![not_taken, taken],
        Exit::Indirect { .. } | Exit::Fault(_) | Exit::Unsupported(_) | Exit::Truncated => Vec::new(),
    };
    let early = block
        .ops
        .iter()
        .filter_map(|op| if let Op::LeaveIf { distance, .. } = op { Some(*distance) } else { None });
    early.chain(exits).collect()
}

impl Function {
    /// Adds the blocks from `root` on. A new root is taken to be a target of every computed jump so far.
    fn grow(&mut self, engine: &mut Engine<'_>, machine: &mut Machine, root: Address) {
        self.roots += 1;
        for &switch in &self.switches {
            self.successors[switch].push(root);
        }
        let limit = self.successors.len() + MOST_BLOCKS;
        let mut queue = std::collections::VecDeque::from([root]);
        while let Some(address) = queue.pop_front().filter(|_| self.successors.len() < limit) {
            if self.index.contains_key(&address) {
                continue;
            }
            let block = machine.peek(engine, address);
            if let Some(Block { exit: Exit::Indirect { transfer: Transfer::Jump, .. }, .. }) = block {
                self.switches.push(self.successors.len());
            }
            let next: Vec<Address> = block
                .map(continuations)
                .into_iter()
                .flatten()
                .map(|distance| address.plus(distance as u64))
                .collect();
            queue.extend(&next);
            self.index.insert(address, self.successors.len());
            self.successors.push(next);
        }
        self.rank();
    }

    fn rank(&mut self) {
        self.ranks = vec![0; self.successors.len()];
        let mut next_rank = self.ranks.len();
        // Sets of blocks, each in the order of finding. The last set gets the highest ranks that are left.
        let mut sets = self.components(&(0..self.ranks.len()).collect::<Vec<usize>>());
        while let Some(set) = sets.pop() {
            next_rank -= 1;
            self.ranks[set[0]] = next_rank;
            sets.extend(self.components(&set[1..]));
        }
    }

    /// The loops and single blocks among `blocks`, each after those that lead to it.
    fn components(&self, blocks: &[usize]) -> Vec<Vec<usize>> {
        let mut graph: DiGraph<usize, ()> = DiGraph::default();
        let nodes: FxHashMap<usize, _> = blocks.iter().map(|&block| (block, graph.add_node(block))).collect();
        for block in blocks {
            for target in
                self.successors[*block].iter().filter_map(|address| nodes.get(self.index.get(address)?))
            {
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
    pub fn compare(&mut self, engine: &mut Engine<'_>, first: &mut Machine, second: &Machine) -> Ordering {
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
            if !function.index.contains_key(&address) && function.roots < MOST_ROOTS {
                function.grow(engine, first, address);
            }
        }
        let rank = |address| function.index.get(&address).map(|&block| function.ranks[block]);
        rank(ours).cmp(&rank(theirs))
    }
}

#[cfg(test)]
mod tests {
    use surely_machine::Base;

    use super::*;

    fn ranked(edges: &[&[u64]]) -> Vec<usize> {
        let address = |offset| Address { base: Base::ABSOLUTE, offset };
        let mut function = Function {
            index: (0..edges.len()).map(|block| (address(block as u64), block)).collect(),
            successors: edges.iter().map(|targets| targets.iter().copied().map(address).collect()).collect(),
            ..Function::default()
        };
        function.rank();
        let mut blocks: Vec<usize> = (0..edges.len()).collect();
        blocks.sort_by_key(|&block| function.ranks[block]);
        blocks
    }

    #[test]
    fn a_join_comes_after_its_longer_arm() {
        assert_eq!(ranked(&[&[1, 2], &[], &[3], &[1]]), [0, 2, 3, 1]);
    }

    #[test]
    fn a_head_comes_after_its_loop_and_before_the_exit() {
        assert_eq!(ranked(&[&[1], &[2, 3], &[], &[4], &[1]]), [0, 3, 4, 1, 2]);
    }

    #[test]
    fn an_inner_loop_stays_together() {
        assert_eq!(ranked(&[&[1, 4], &[2, 3], &[1], &[0], &[]]), [2, 1, 3, 0, 4]);
    }
}
