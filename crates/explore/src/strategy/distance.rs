//! How many blocks lie between a path and the goal, by way of the calls that it has yet to return from.
//!
//! The graph covers the program's own code, and grows from the places where paths turn up. It misses what
//! only a pointer leads to, so a distance orders paths and never rules one out.

use std::cmp::Reverse;
use std::collections::btree_map::{BTreeMap, Entry};
use std::collections::{BinaryHeap, VecDeque};

use rustc_hash::FxHashMap;
use surely_ir::{Exit, Transfer};
use surely_machine::{Address, Content, Machine, System};

use crate::executor::Executor;
use crate::flow::{continuations, mode_after, written_mode};

pub(crate) const FAR: u32 = u32::MAX;

#[derive(Default)]
struct Node {
    successors: Vec<Address>,
    callee: Option<Address>,
    is_goal: bool,
    /// Whether it returns, or jumps to somewhere that may.
    may_return: bool,
    is_switch: bool,
}

#[derive(Default)]
pub(crate) struct Distances {
    blocks: BTreeMap<Address, Node>,
    to_return: FxHashMap<Address, u32>,
    to_goal: FxHashMap<Address, u32>,
    measured: usize,
}

fn is_own_code(machine: &Machine, address: Address) -> bool {
    machine.memory.segment(address).is_some_and(|segment| match &segment.content {
        Content::File { file, shift, .. } => !file.is_library_at(address.offset.wrapping_add(*shift)),
        _ => false,
    })
}

impl Distances {
    pub fn of(&mut self, executor: &mut Executor<'_, impl System>, machine: &mut Machine) -> u32 {
        let tuning = executor.tuning;
        let callers = machine.calls().iter().rev().take(tuning.distance_frames).map(|call| call.return_to);
        let places: Vec<Address> = std::iter::once(machine.pc()).chain(callers).collect();
        let (mut least, mut climbed) = (FAR, 0u32);
        for place in places {
            if !self.blocks.contains_key(&place)
                && self.blocks.len() < tuning.distance_blocks
                && self.measured < tuning.most_measured
                && is_own_code(machine, place)
            {
                self.grow(executor, machine, place);
                self.measure();
            }
            least = least.min(climbed.saturating_add(self.to_goal.get(&place).copied().unwrap_or(FAR)));
            let unknown = if self.blocks.contains_key(&place) { FAR } else { 1 };
            climbed = climbed.saturating_add(self.to_return.get(&place).copied().unwrap_or(unknown));
        }
        least
    }

    /// Adds the blocks from `root` on, which is taken to be a case of the last computed jump before it.
    fn grow(&mut self, executor: &mut Executor<'_, impl System>, machine: &mut Machine, root: Address) {
        let Executor { system, engine, tuning, .. } = executor;
        if let Some((_, switch)) =
            self.blocks.range_mut(..root).rev().take(tuning.switch_reach).find(|(_, node)| node.is_switch)
        {
            switch.successors.push(root);
        }
        let limit = self.blocks.len() + tuning.distance_blocks_per_root;
        let mut queue = VecDeque::from([(root, machine.mode(engine).instruction_set())]);
        while let Some((address, mode)) = queue.pop_front().filter(|_| self.blocks.len() < limit) {
            let Entry::Vacant(place) = self.blocks.entry(address) else { continue };
            let node =
                place.insert(Node { is_goal: system.has_goal_at(machine, address), ..Node::default() });
            let block = is_own_code(machine, address).then(|| machine.peek(engine, address, mode)).flatten();
            let Some(block) = block else {
                node.may_return = true;
                continue;
            };
            node.successors = continuations(block).into_iter().map(|to| address.plus(to as u64)).collect();
            let next_mode = mode_after(block, mode, engine.world.processor.mode_register());
            queue.extend(node.successors.iter().map(|&next| (next, next_mode)));
            match block.exit {
                Exit::Direct { transfer: Transfer::Call, distance } => {
                    node.callee = Some(address.plus(distance as u64));
                    let entered = written_mode(block, mode, engine.world.processor.mode_register());
                    queue.extend(node.callee.map(|callee| (callee, entered)));
                }
                Exit::Indirect { transfer: Transfer::Return, .. } => node.may_return = true,
                Exit::Indirect { transfer: Transfer::Jump, .. } => {
                    (node.may_return, node.is_switch) = (true, true)
                }
                _ => {}
            }
        }
    }

    fn measure(&mut self) {
        self.measured += self.blocks.len();
        let mut users: FxHashMap<Address, Vec<Address>> = FxHashMap::default();
        for (&address, node) in &self.blocks {
            node.successors
                .iter()
                .chain(&node.callee)
                .for_each(|&to| users.entry(to).or_default().push(address));
        }
        let onwards = |node: &Node, known: &FxHashMap<Address, u32>, returns: &FxHashMap<Address, u32>| {
            let call = node.callee.map_or(Some(0), |callee| returns.get(&callee).copied())?;
            Some(node.successors.iter().filter_map(|next| known.get(next)).min()?.saturating_add(call))
        };
        self.to_return =
            self.settle(&users, |node| node.may_return, |node, known| onwards(node, known, known));
        self.to_goal = self.settle(
            &users,
            |node| node.is_goal,
            |node, known| {
                let within = node.callee.and_then(|callee| known.get(&callee).copied());
                within.into_iter().chain(onwards(node, known, &self.to_return)).min()
            },
        );
    }

    /// Dijkstra's algorithm, backwards from the `ends`. `after` gives the distance from the end of a block.
    fn settle(
        &self,
        users: &FxHashMap<Address, Vec<Address>>,
        is_end: impl Fn(&Node) -> bool,
        after: impl Fn(&Node, &FxHashMap<Address, u32>) -> Option<u32>,
    ) -> FxHashMap<Address, u32> {
        let ends = self.blocks.iter().filter(|(_, node)| is_end(node));
        let mut queue: BinaryHeap<_> = ends.map(|(&address, _)| Reverse((0u32, address))).collect();
        let mut known = FxHashMap::default();
        while let Some(Reverse((distance, address))) = queue.pop() {
            if known.contains_key(&address) {
                continue;
            }
            known.insert(address, distance);
            for &user in users.get(&address).into_iter().flatten() {
                queue.extend(
                    after(&self.blocks[&user], &known).map(|rest| Reverse((rest.saturating_add(1), user))),
                );
            }
        }
        known
    }
}
