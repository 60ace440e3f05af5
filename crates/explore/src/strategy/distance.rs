//! How many blocks lie between a path and the goal, by way of the calls that it has yet to return from.
//!
//! The graph of the program's own code is never known to be whole, so a distance orders paths and rules none out.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};

use rustc_hash::FxHashMap;
use surely_machine::{Address, Machine};

use crate::Tuning;
use crate::cfg::{self, Extent, Graph, Node, is_own_code};
use crate::executor::Executor;

pub(crate) const FAR: u32 = u32::MAX;

type ByBlock<T> = FxHashMap<Address, T>;

#[derive(Default)]
pub(crate) struct Distances {
    blocks: Graph,
    to_return: ByBlock<u32>,
    to_goal: ByBlock<u32>,
    /// Where the functions of the graph begin, and those that were running when it grew.
    functions: BTreeSet<Address>,
    measured: usize,
}

impl Distances {
    pub fn of<S: Clone + Send>(&mut self, executor: &mut Executor<'_, S>, machine: &mut Machine) -> u32 {
        if !executor.system.has_place_goal() {
            return FAR;
        }
        let tuning = executor.tuning;
        let callers = machine.calls().iter().rev().take(tuning.distance_frames).map(|call| call.return_to);
        let places: Vec<Address> = std::iter::once(machine.pc()).chain(callers).collect();
        let (mut least, mut climbed) = (FAR, 0u32);
        for place in places {
            if !self.add_root(executor, machine, place).is_empty() {
                self.measure(tuning, |block| executor.system.has_goal_at(machine, block));
            }
            least = least.min(climbed.saturating_add(self.to_goal.get(&place).copied().unwrap_or(FAR)));
            let unknown = if self.blocks.contains_key(&place) { FAR } else { 1 };
            climbed = climbed.saturating_add(self.to_return.get(&place).copied().unwrap_or(unknown));
        }
        least
    }

    /// How many blocks lie between a place and the goal, by ways that do not return from its function.
    pub fn ahead<S: Clone + Send>(
        &mut self,
        executor: &mut Executor<'_, S>,
        machine: &mut Machine,
        place: Address,
    ) -> u32 {
        if !executor.system.has_place_goal() {
            return FAR;
        }
        let added = self.add_root(executor, machine, place);
        let is_goal = |block| executor.system.has_goal_at(machine, block);
        let leads_on = |block: &Address| {
            let Node { successors, callee, .. } = &self.blocks[block];
            is_goal(*block) || successors.iter().chain(callee).any(|next| self.to_goal.contains_key(next))
        };
        if added.iter().any(leads_on) {
            self.measure(executor.tuning, is_goal);
        }
        self.to_goal.get(&place).copied().unwrap_or(FAR)
    }

    /// Grows the graph from a place that it lacks, and lists the new blocks.
    fn add_root<S: Clone + Send>(
        &mut self,
        executor: &mut Executor<'_, S>,
        machine: &mut Machine,
        place: Address,
    ) -> Vec<Address> {
        let tuning = executor.tuning;
        let is_full = self.blocks.len() >= tuning.distance_blocks || self.measured >= tuning.most_measured;
        if is_full || self.blocks.contains_key(&place) || !is_own_code(machine, place) {
            return Vec::new();
        }
        // It is taken to be a case of the last computed jump before it.
        let earlier = self.blocks.range_mut(..place).rev().take(tuning.switch_reach);
        earlier.filter(|(_, node)| node.is_switch).take(1).for_each(|(_, node)| node.successors.push(place));
        let extent = Extent::Program(tuning.distance_blocks_per_root);
        let added = cfg::grow(&mut self.blocks, &mut executor.engine, machine, place, extent);
        self.functions.extend(machine.calls().iter().map(|call| call.callee));
        self.functions.extend(added.iter().filter_map(|block| self.blocks[block].callee));
        added
    }

    fn measure(&mut self, tuning: &Tuning, is_goal: impl Fn(Address) -> bool) {
        self.measured += self.blocks.len();
        let mut users: ByBlock<Vec<Address>> = ByBlock::default();
        for (&address, Node { successors, callee, .. }) in &self.blocks {
            successors.iter().chain(callee).for_each(|&to| users.entry(to).or_default().push(address));
        }
        // What follows a call that never returns is another function, or code that is jumped to.
        let aftermath = |callee: Address, next: Address| {
            let end = next.plus(self.blocks.get(&next).map_or(0, |it| it.length.into()));
            let is_import = self.blocks.get(&callee).is_some_and(|it| it.is_switch || it.length == 0);
            let is_doubtful = is_import && users[&next].len() > 1;
            self.functions.range(next..end).next().is_none().then_some(if is_doubtful {
                tuning.doubtful_return
            } else {
                0
            })
        };
        let onwards = |node: &Node, known: &ByBlock<u32>, returns: &ByBlock<u32>| {
            let call = node.callee.map_or(Some(0), |callee| {
                Some(returns.get(&callee)?.saturating_add(aftermath(callee, *node.successors.first()?)?))
            })?;
            Some(node.successors.iter().filter_map(|next| known.get(next)).min()?.saturating_add(call))
        };
        let may_return = |block| self.blocks[&block].may_return;
        self.to_return = self.settle(&users, may_return, |node, known| onwards(node, known, known));
        self.to_goal = self.settle(&users, is_goal, |node, known| {
            let within = node.callee.and_then(|callee| known.get(&callee).copied());
            within.into_iter().chain(onwards(node, known, &self.to_return)).min()
        });
    }

    /// Dijkstra's algorithm, backwards from the ends. `after` gives the distance from the end of a block.
    fn settle(
        &self,
        users: &ByBlock<Vec<Address>>,
        is_end: impl Fn(Address) -> bool,
        after: impl Fn(&Node, &ByBlock<u32>) -> Option<u32>,
    ) -> ByBlock<u32> {
        let ends = self.blocks.keys().filter(|&&block| is_end(block));
        let mut queue: BinaryHeap<_> = ends.map(|&block| Reverse((0u32, block))).collect();
        let mut known = ByBlock::default();
        while let Some(Reverse((distance, address))) = queue.pop() {
            if known.contains_key(&address) {
                continue;
            }
            known.insert(address, distance);
            for &user in users.get(&address).into_iter().flatten() {
                let rest = after(&self.blocks[&user], &known);
                queue.extend(rest.map(|rest| Reverse((rest.saturating_add(1), user))));
            }
        }
        known
    }
}
