//! Counting a thread's visits to the instructions at which it is to be interrupted.
//!
//! Breakpoints are in memory only while their thread executes its own code. So no other thread meets one, and no
//! child inherits one.

use std::collections::BTreeMap;
use std::io;

use surely_model::schedule::{Point, Turn};

use crate::launch::Launcher;
use crate::mappings::{Libraries, Mappings};
use crate::native::INT3;
use crate::tracer::Thread;

/// A file's name, and an address in that file.
type Site<'a> = (&'a str, u64);

fn site(point: &Point) -> Site<'_> {
    (&point.instruction.module, point.instruction.address)
}

/// Those of one thread.
pub(super) struct Breakpoints<'a> {
    counters: BTreeMap<Site<'a>, Counter>,
    /// Each that is in memory, with the byte under it.
    planted: Vec<(u64, u8)>,
    is_located: bool,
}

#[derive(Default)]
struct Counter {
    /// Where the instruction is, if its file is mapped.
    address: Option<u64>,
    executions: u64,
    /// The last turn that ends there.
    last_turn: usize,
}

impl<'a> Breakpoints<'a> {
    pub fn of(thread: usize, turns: &'a [Turn]) -> Self {
        let own = turns.iter().enumerate().filter(|(_, turn)| turn.thread == thread);
        let mut counters = BTreeMap::<_, Counter>::new();
        for (index, point) in own.filter_map(|(index, turn)| Some((index, turn.end.point()?))) {
            counters.entry(site(point)).or_default().last_turn = index;
        }
        Self { counters, planted: Vec::new(), is_located: false }
    }

    /// Files may have been mapped or unmapped.
    pub fn forget_addresses(&mut self) {
        self.is_located = false;
    }

    /// Sets those that this turn or a later one needs.
    pub fn plant(
        &mut self,
        thread: Thread,
        turn: usize,
        launcher: &Launcher,
        libraries: &mut Libraries,
    ) -> io::Result<()> {
        self.counters.retain(|_, counter| counter.last_turn >= turn);
        if !self.is_located && !self.counters.is_empty() {
            let mappings = Mappings::of(thread.0)?;
            for (&site, counter) in &mut self.counters {
                counter.address = locate(site, &mappings, launcher, libraries);
            }
            self.is_located = true;
        }
        for address in self.counters.values().filter_map(|counter| counter.address) {
            self.planted.push((address, thread.replace_byte(address, INT3)?));
        }
        Ok(())
    }

    /// Takes them out of memory, and gives the addresses that they had.
    pub fn lift(&mut self, thread: Thread) -> nix::Result<Vec<u64>> {
        let restore = |(address, byte)| thread.replace_byte(address, byte).map(|_| address);
        self.planted.drain(..).rev().map(restore).collect()
    }

    /// Whether a thread that is about to execute the instruction at `address` is at this point.
    pub fn is_at(&self, address: u64, point: &Point) -> bool {
        let counter = self.counters.get(&site(point));
        counter.is_some_and(|it| it.address == Some(address) && it.executions + 1 == point.visit)
    }

    pub fn count_execution(&mut self, address: u64) {
        self.counters.values_mut().filter(|it| it.address == Some(address)).for_each(|it| it.executions += 1);
    }
}

fn locate(
    (module, address): Site,
    mappings: &Mappings,
    launcher: &Launcher,
    libraries: &mut Libraries,
) -> Option<u64> {
    let (replay, path) = (launcher.replay, &launcher.canonical_path);
    let is_program = [&replay.problem.program, path].iter().any(|it| it.file_name() == Some(module.as_ref()));
    let (path, image) = if is_program {
        (path.as_path(), replay.image)
    } else {
        let path = mappings.file_named(module)?;
        (path, libraries.image(path, replay.image.machine())?)
    };
    mappings.bias(path, image).filter(|_| image.is_code(address)).map(|bias| address.wrapping_add(bias))
}
