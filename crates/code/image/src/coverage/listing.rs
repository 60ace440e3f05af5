//! The instructions of one function, and the ways between them.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use super::instruction::{Decoder, Flow, Instruction};
use crate::Machine;

/// How many entries of a table of jumps are read.
const MAX_CASES: usize = 4096;

pub(super) struct Listing {
    pub entry: u64,
    pub ranges: Vec<Range<u64>>,
    /// In ascending order.
    pub instructions: Vec<Instruction>,
    /// The targets of its computed jumps, as far as they show: once for each case.
    cases: Vec<u64>,
    pub jumps: Jumps,
}

/// Where a function's computed jumps lead.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Jumps {
    /// Each has a table that was read.
    Known,
    /// Some have no table, so they are tail calls or computed `goto`s.
    Calls,
    /// Some may have a table of a kind that is not read.
    Unknown,
}

impl Listing {
    pub fn new(decoder: &Decoder, entry: u64, ranges: Vec<Range<u64>>) -> Self {
        let mut instructions: Vec<_> = ranges.iter().flat_map(|it| decoder.sweep(it.start, it.end)).collect();
        instructions.sort_by_key(|instruction| instruction.address);
        let mut listing = Self { entry, ranges, instructions, cases: Vec::new(), jumps: Jumps::Known };
        let (count, is_readable) =
            (listing.computed_jumps().count(), decoder.image.machine() == Machine::X86_64);
        if count > 0 {
            let starts: BTreeSet<_> = listing.instructions.iter().filter_map(|it| it.mention).collect();
            let tables = starts.iter().map(|&start| listing.table(decoder, start, &starts));
            let tables: Vec<_> = tables.filter(|it| is_readable && !it.is_empty()).collect();
            listing.cases = tables.concat();
            if tables.len() < count {
                let has_read_all = is_readable && decoder.image.is_position_independent();
                listing.jumps = if has_read_all { Jumps::Calls } else { Jumps::Unknown };
            }
        }
        listing
    }

    /// The targets in a table of distances from itself, which is what compilers make for x86-64.
    fn table(&self, decoder: &Decoder, start: u64, tables: &BTreeSet<u64>) -> Vec<u64> {
        let length = tables.range(start..).nth(1).map_or(MAX_CASES, |next| (next - start) as usize / 4);
        let (words, _) = decoder.image.bytes_at(start).as_chunks();
        let targets = words.iter().map(|&word| start.wrapping_add_signed(i32::from_le_bytes(word).into()));
        targets.take(length.min(MAX_CASES)).take_while(|&target| self.at(target).is_some()).collect()
    }

    pub fn at(&self, address: u64) -> Option<&Instruction> {
        let index = self.instructions.binary_search_by_key(&address, |instruction| instruction.address);
        index.ok().map(|index| &self.instructions[index])
    }

    pub fn within(&self, range: &Range<u64>) -> &[Instruction] {
        let [first, end] =
            [range.start, range.end].map(|at| self.instructions.partition_point(|it| it.address < at));
        self.instructions.get(first..end).unwrap_or_default()
    }

    pub fn has(&self, test: impl FnMut(&Instruction) -> bool) -> bool {
        self.instructions.iter().any(test)
    }

    pub fn contains(&self, address: u64) -> bool {
        self.ranges.iter().any(|range| range.contains(&address))
    }

    /// If an instruction calls a function or jumps to one: that function or a pointer to it, where known.
    pub fn callee(&self, instruction: &Instruction) -> Option<Option<u64>> {
        match instruction.flow {
            Flow::Call(callee) => Some(callee),
            Flow::Jump(target) if !self.contains(target) => Some(Some(target)),
            Flow::ComputedJump(Some(pointer)) => Some(Some(pointer)),
            _ => None,
        }
    }

    fn computed_jumps(&self) -> impl Iterator<Item = u64> {
        self.instructions.iter().filter(|it| it.flow == Flow::ComputedJump(None)).map(|it| it.address)
    }

    /// What is run from an address on, up to and with the first instruction that has a choice.
    pub fn run_from(&self, address: u64) -> impl Iterator<Item = &Instruction> {
        let next = |last: &&Instruction| match last.flow {
            _ if last.is_conditional => None,
            Flow::Next | Flow::Call(_) | Flow::Opaque => self.at(last.end),
            Flow::Jump(target) => self.at(target),
            Flow::ComputedJump(_) | Flow::Return | Flow::Trap => None,
        };
        std::iter::successors(self.at(address), next).take(self.instructions.len())
    }

    pub fn graph(&self, returns: impl Fn(u64) -> bool) -> Graph {
        let mut graph = Graph { entry: self.entry, ..Graph::default() };
        for instruction in &self.instructions {
            let goes_on = match instruction.flow {
                Flow::Next | Flow::Opaque => true,
                Flow::Call(callee) => callee.is_none_or(&returns),
                _ => false,
            };
            let mut targets = match instruction.flow {
                Flow::Jump(target) => vec![target],
                Flow::ComputedJump(None) => self.cases.clone(),
                _ => Vec::new(),
            };
            targets.extend((goes_on || instruction.is_conditional).then_some(instruction.end));
            graph.successors.insert(instruction.address, targets);
        }
        // Padding is never run, so it leads nowhere.
        let jumps =
            self.instructions.iter().filter(|it| !it.is_blank).map(|it| &graph.successors[&it.address]);
        let mut entered: BTreeSet<u64> = jumps.flatten().copied().chain([self.entry]).collect();
        for instruction in &self.instructions {
            if !instruction.is_blank || entered.contains(&instruction.address) {
                for &target in &graph.successors[&instruction.address] {
                    entered.insert(target);
                    graph.predecessors.entry(target).or_default().push(instruction.address);
                }
            }
        }
        // Code that nothing leads to shows that a jump which looks like a call is none.
        let is_orphan = |it: &Instruction| !it.is_blank && !entered.contains(&it.address);
        if self.jumps == Jumps::Unknown
            || self.jumps == Jumps::Calls && self.instructions.iter().any(is_orphan)
        {
            graph.unknown_jumps = self.computed_jumps().collect();
            graph.successors.extend(self.computed_jumps().map(|jump| (jump, Vec::new())));
        }
        graph
    }
}

type Edges = HashMap<u64, Vec<u64>>;

#[derive(Default)]
pub(super) struct Graph {
    entry: u64,
    successors: Edges,
    predecessors: Edges,
    /// The jumps that may lead to any instruction.
    pub unknown_jumps: Vec<u64>,
}

/// How control gets to an instruction, since it last had a choice.
pub(super) enum Approach {
    /// From the start of the function.
    Entry,
    /// By one side of a branch, which leads to this address.
    Branch(u64),
    /// From these instructions, or from some that do not show.
    Join(Vec<u64>),
}

impl Graph {
    pub fn approach(&self, mut address: u64) -> Approach {
        for _ in 0..self.successors.len() {
            match self.ways_into(address)[..] {
                _ if address == self.entry => return Approach::Entry,
                [only] if self.successors[&only].len() == 1 => address = only,
                [_] => return Approach::Branch(address),
                ref several => return Approach::Join(several.to_vec()),
            }
        }
        Approach::Join(Vec::new())
    }

    /// An address, after at most some more that a run must pass just before it, with no call among them.
    pub fn way_to(&self, listing: &Listing, address: u64, most: usize) -> Vec<u64> {
        let earlier = |address: &u64| match self.predecessors.get(address)?[..] {
            [only] if *address != self.entry && self.unknown_way_into(*address).is_none() => {
                matches!(listing.at(only)?.flow, Flow::Next | Flow::Jump(_)).then_some(only)
            }
            _ => None,
        };
        let mut way: Vec<_> = std::iter::successors(Some(address), earlier).take(most + 1).collect();
        way.reverse();
        way
    }

    /// The predecessors of an instruction, but for those that only close a loop that it starts.
    pub fn ways_into(&self, address: u64) -> Vec<u64> {
        let mut ways = self.predecessors.get(&address).cloned().unwrap_or_default();
        if ways.len() > 1 {
            ways.retain(|&from| self.is_reached_without(from, address));
        }
        // Several cases may share a target, so such a jump is a join by itself.
        ways.extend(self.unknown_way_into(address).into_iter().flat_map(|jump| [jump; 2]));
        ways
    }

    fn unknown_way_into(&self, address: u64) -> Option<u64> {
        self.unknown_jumps.iter().copied().find(|&jump| self.is_reached_without(jump, address))
    }

    /// The first address that passes a test on each way from the entry. `None` if a way ends without one.
    pub fn first_on_each_way(&self, test: impl Fn(u64) -> bool) -> Option<BTreeSet<u64>> {
        nearest(&self.successors, vec![self.entry], test)
    }

    /// The last address that passes a test on each way to some others. `None` if a way has none.
    pub fn last_on_each_way(&self, to: &[u64], test: impl Fn(u64) -> bool) -> Option<BTreeSet<u64>> {
        nearest(&self.predecessors, to.to_vec(), test).filter(|_| self.unknown_jumps.is_empty())
    }

    fn is_reached_without(&self, target: u64, barred: u64) -> bool {
        let (mut seen, mut pending) = (BTreeSet::from([barred]), vec![target]);
        while let Some(address) = pending.pop() {
            if seen.insert(address) {
                match self.predecessors.get(&address) {
                    Some(earlier) if address != self.entry => pending.extend(earlier),
                    _ => return true,
                }
            }
        }
        false
    }
}

fn nearest(edges: &Edges, mut pending: Vec<u64>, test: impl Fn(u64) -> bool) -> Option<BTreeSet<u64>> {
    let (mut seen, mut found) = (BTreeSet::new(), BTreeSet::new());
    while let Some(address) = pending.pop() {
        if test(address) {
            found.insert(address);
        } else if seen.insert(address) {
            pending.extend(edges.get(&address).filter(|next| !next.is_empty())?);
        }
    }
    Some(found)
}
