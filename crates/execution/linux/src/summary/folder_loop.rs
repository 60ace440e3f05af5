//! A loop that reads a folder to its end, run once for each subset of the entries and not for each order.
//!
//! Each record of a listing is a choice among the entries. Before `readdir` returns one, a copy of the path is made
//! for each entry that may come next, with that entry in the record. The copies run to their next call of `readdir`,
//! and those that have read the same entries merge. After the last record one path is left, which has all the runs.
//! If anything else happens on the way, the copies are dropped, and the path goes on as it was.
//!
//! A program that keeps the names in order to sort them really has a state for each order of the files. It gets a
//! path for each, and only the places of `.` and `..` are merged.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::ops::Range;
use std::sync::Arc;

use surely_machine::{Address, Engine, Location, Outcome, Path, Stop, System, Value};
use surely_solver::Constraints;
use surely_term::Term;

use crate::guest::Operations;
use crate::kernel::vfs::{Id, Listed};
use crate::state::split;
use crate::{Linux, State};

/// `.` and `..`, which have the lowest numbers.
const DOTS: usize = 2;
/// The most entries for which each subset can have a copy.
pub(crate) const MOST_ENTRIES: usize = DOTS + 10;
/// The most for which each order of the files can have a path.
const MOST_SORTED: usize = DOTS + 7;
/// The most instructions between two calls of `readdir`.
const MOST_STEPS: u64 = 20_000;

/// A whole folder that the kernel has just put in the buffer of `readdir`.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct FolderLoop {
    pub folder: Id,
    pub listed: Arc<Listed>,
    pub readdir: Address,
    pub buffer: Address,
    /// The offsets that each record takes in the buffer.
    pub records: Vec<Range<u64>>,
    pub may_sort: bool,
    /// Whether the path is forking on the order of the files.
    pub is_sorting: bool,
}

/// Why a loop has no summary.
enum Obstacle {
    /// The program remembers in which order it has read the entries.
    KeepsOrder,
    Other,
}

/// The runs that have read the same entries.
struct Subset {
    path: Path<State>,
    runs: Term,
    /// The numbers of all the entries, as one of these runs has them.
    order: Vec<usize>,
}

impl FolderLoop {
    /// Takes the path to the end of the loop, if that can be done.
    pub fn advance(&self, linux: &Linux, path: &mut Path<State>, engine: &mut Engine) -> Outcome {
        // With its luck fixed, the path has only one order.
        if path.machine.valuation().is_some() {
            path.state.system.tree.folder_loop = None;
            return Outcome::Paused;
        }
        if self.is_sorting
            && let Err(stop) = self.fork_on_files(path, engine)
        {
            return stop.into();
        }
        let (count, origin) = (self.records.len(), path.constraints().clone());
        let mut summariser = Summariser { linux, engine, of: self, origin };
        match summariser.summarise(path, if self.is_sorting { DOTS } else { count }) {
            Ok(summary) => *path = summary,
            Err(Obstacle::KeepsOrder)
                if self.may_sort
                    && !self.is_sorting
                    && count <= MOST_SORTED
                    && summariser.summarise(path, DOTS).is_ok() =>
            {
                path.state.system.tree.folder_loop =
                    Some(Arc::new(Self { is_sorting: true, ..self.clone() }));
                return Outcome::Paused;
            }
            Err(_) => {}
        }
        path.state.system.tree.folder_loop = None;
        Outcome::Paused
    }

    fn fork_on_files(&self, path: &mut Path<State>, engine: &mut Engine) -> Result<(), Stop> {
        let exact = |&place| path.machine.number(engine, place, 32).map(Value::Number);
        let places = self.listed.places[DOTS..].iter().map(exact).collect::<Result<_, _>>()?;
        path.state.system.tree.orders.insert(self.folder, places);
        Ok(())
    }

    fn is_in_buffer(&self, address: Address) -> bool {
        let offset = address.offset.wrapping_sub(self.buffer.offset);
        address.base == self.buffer.base && self.records.iter().any(|record| record.contains(&offset))
    }
}

struct Summariser<'a, 'w> {
    linux: &'a Linux,
    engine: &'a mut Engine<'w>,
    of: &'a FolderLoop,
    /// Every copy has these constraints, so that no query is about the order. What they prove holds for its own runs too.
    origin: Constraints,
}

impl Summariser<'_, '_> {
    /// The first `free` entries may come anywhere. The others keep the order that they have in the witness.
    fn summarise(&mut self, start: &mut Path<State>, free: usize) -> Result<Path<State>, Obstacle> {
        let (world, count) = (self.engine.world, self.of.records.len());
        let in_witness = |&entry| self.origin.model().evaluate(&world.terms, world.term(entry, 8)) as usize;
        let order = self.of.listed.order.iter().map(in_witness).collect();
        let mut level = BTreeMap::from([(0_u32, Subset { path: start.fork(), runs: Term::TRUE, order })]);
        let mut system_calls = Vec::new();
        for position in 0..count {
            for (read, mut subset) in std::mem::take(&mut level) {
                let first_bound = (position..count).find(|&index| subset.order[index] >= free);
                for index in position..count {
                    let entry = subset.order[index];
                    if entry < free || Some(index) == first_bound {
                        let next = self.round(&mut subset, position, index).ok_or(Obstacle::Other)?;
                        match level.entry(read | 1 << entry) {
                            Entry::Vacant(place) => _ = place.insert(next),
                            Entry::Occupied(other) => self.merge(other.into_mut(), next)?,
                        }
                    }
                }
            }
            // Unless the kernel gets to see the names, the program can work on the choices as they are.
            system_calls.push(level.values().map(|subset| subset.path.state.thread.draws.system_calls).max());
            if free == count && matches!(system_calls[..], [first, second] if first == second) {
                return Err(Obstacle::Other);
            }
        }
        let mut path = level.pop_first().ok_or(Obstacle::Other)?.1.path;
        path.machine.constraints = self.origin.clone();
        Ok(path)
    }

    /// Moves the entry at `index` up to `position`, and runs a copy on it until that asks for the next.
    fn round(&mut self, subset: &mut Subset, position: usize, index: usize) -> Option<Subset> {
        let (world, mut order, mut path) = (self.engine.world, subset.order.clone(), subset.path.fork());
        order[position..=index].rotate_right(1);
        let entry = Value::Number(order[position] as u64);
        path.machine.constraints = self.constraints_with(&order)?;
        self.put(&mut path, position, entry)?;
        let end = path.machine.steps() + MOST_STEPS;
        loop {
            let fuel = path.machine.fuel_for_one_block();
            let is_going = matches!(self.linux.run(&mut path, self.engine, fuel), Outcome::Paused);
            if !is_going || path.machine.steps() > end {
                return None;
            } else if path.machine.pc() == self.of.readdir && path.machine.is_between_blocks() {
                let is_next = world.equal(8, self.of.listed.order[position], entry);
                let runs = world.terms.and(subset.runs, world.term(is_next, 1));
                return Some(Subset { path, runs, order });
            }
        }
    }

    /// The constraints, with a witness that has this order. A goal that is met takes its example from there.
    fn constraints_with(&mut self, order: &[usize]) -> Option<Constraints> {
        let (world, mut witness) = (self.engine.world, self.origin.model().clone());
        for (position, &entry) in order.iter().enumerate() {
            if let Some(place) = world.terms.as_var(world.term(self.of.listed.places[entry], 32)) {
                witness.set(place, order[..position].iter().filter(|&&other| other > entry).count() as u64);
            }
        }
        let is_a_run = witness.evaluate(&world.terms, self.origin.conjunction()) == 1;
        is_a_run.then(|| self.engine.solver.adopt(&self.origin, witness, self.engine.budget).ok())?
    }

    /// Replaces the choice in a record by one entry. Fails if the program has written over it.
    fn put(&self, path: &mut Path<State>, position: usize, entry: Value) -> Option<()> {
        let (world, listed, record) = (self.engine.world, &self.of.listed, &self.of.records[position]);
        let (start, length) = (self.of.buffer.plus(record.start), record.end - record.start);
        let [old, new] = [listed.order[position], entry].map(|entry| listed.fields(world, entry, length));
        for ((offset, size, old), (.., new)) in old.into_iter().zip(new) {
            (path.machine.memory.read(world, start.plus(offset), size) == old).then_some(())?;
            path.machine.memory.write(world, start.plus(offset), size, new);
        }
        for (_, true_length) in path.state.system.tree.padded.iter_mut().filter(|(at, _)| *at == start) {
            *true_length = listed.length(world, entry);
        }
        Some(())
    }

    fn merge(&mut self, ours: &mut Subset, mut theirs: Subset) -> Result<(), Obstacle> {
        let world = self.engine.world;
        // Once the path is sorting, a trial on one order has shown that the dots are not kept.
        let may_keep = self.of.may_sort && !self.of.is_sorting;
        if !ours.path.can_merge(&theirs.path, self.linux, world)
            || may_keep && self.have_kept_names(&mut ours.path, &mut theirs.path)
        {
            return Err(Obstacle::KeepsOrder);
        }
        let selector = world.value(ours.runs);
        ours.path.machine.merge_by(theirs.path.machine, selector, self.engine);
        self.linux.merge(world, &mut ours.path.state, theirs.path.state, selector);
        ours.runs = world.terms.or(ours.runs, theirs.runs);
        Ok(())
    }

    /// Whether two paths differ in more than what each round leaves behind.
    fn have_kept_names(&mut self, ours: &mut Path<State>, theirs: &mut Path<State>) -> bool {
        let stack = split(self.linux, ours, self.engine).0.stack().base;
        let differences = ours.machine.differences(&mut theirs.machine, self.engine);
        differences.into_iter().flatten().any(|(location, _)| {
            matches!(location, Location::Memory(at, _) if at.base != stack && !self.of.is_in_buffer(at))
        })
    }
}
