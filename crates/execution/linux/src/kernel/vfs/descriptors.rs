//! Each process's table of descriptors, and the open files that they share.

use std::sync::Arc;

use imbl::OrdMap;
use surely_machine::{Stop, ThreadId, Value};
use surely_model::ReasonKind;

use super::{Id, Listed};
use crate::guest::ZERO;
use crate::host::Inheritance;

/// The flags of `open` that are the same on every architecture.
pub(crate) mod flag {
    pub const READ_ONLY: u32 = 0;
    pub const WRITE_ONLY: u32 = 1;
    pub const READ_WRITE: u32 = 2;
    pub const ACCESS: u32 = 3;
    pub const CREATE: u32 = 0o100;
    pub const EXCLUSIVE: u32 = 0o200;
    pub const NO_TERMINAL: u32 = 0o400;
    pub const TRUNCATE: u32 = 0o1000;
    pub const APPEND: u32 = 0o2000;
    pub const NONBLOCK: u32 = 0o4000;
    pub const DATA_SYNC: u32 = 0o10_000;
    /// Includes `DATA_SYNC`.
    pub const SYNC: u32 = 0o4_010_000;
    pub const ASYNC: u32 = 0o20_000;
    pub const NO_ATIME: u32 = 0o1_000_000;
    pub const CLOSE_ON_EXEC: u32 = 0o2_000_000;
    pub const PATH: u32 = 0o10_000_000;
    pub const TEMPORARY: u32 = 0o20_000_000;
}

/// What the manual calls an open file description.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Opening {
    pub node: Id,
    /// As `F_GETFL` gives them.
    pub flags: u32,
    /// 64 bits, never negative. In a folder it counts entries.
    pub position: Value,
    /// A folder's entries, as they were when it was first read.
    pub listed: Option<Arc<Listed>>,
    /// Where the read that is under way goes, if nothing will look there beyond the bytes that it brings.
    pub hidden_buffer: Option<Value>,
}

impl Opening {
    pub fn new(node: Id, flags: u32) -> Self {
        Self { node, flags, position: ZERO, listed: None, hidden_buffer: None }
    }

    pub fn has(&self, flag: u32) -> bool {
        self.flags & flag != 0
    }

    pub fn can_read(&self) -> bool {
        !self.has(flag::PATH) && self.flags & flag::ACCESS != flag::WRITE_ONLY
    }

    pub fn can_write(&self) -> bool {
        self.flags & flag::ACCESS != flag::READ_ONLY
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Descriptor {
    /// Absent if it is inherited from outside, and so unknown.
    opening: Option<u32>,
    closes_on_exec: bool,
}

type Table = OrdMap<u32, Descriptor>;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Descriptors {
    /// The table of the process that is selected.
    numbers: Table,
    selected: ThreadId,
    others: OrdMap<ThreadId, Table>,
    openings: OrdMap<u32, Opening>,
}

impl Descriptors {
    /// The three standard streams, and whatever else is open from the start.
    pub fn inheriting(from: &Inheritance) -> Self {
        let unknown = Descriptor { opening: None, closes_on_exec: false };
        let numbers = from.descriptors.iter().map(|&number| (number, unknown)).collect();
        let mut table = Self { numbers, ..Self::default() };
        table.open(0, Opening::new(Id::INPUT, flag::READ_ONLY), false);
        table.open(1, Opening::new(Id::OUTPUT, flag::WRITE_ONLY), false);
        table.open(2, Opening::new(Id::ERRORS, flag::WRITE_ONLY), false);
        table
    }

    /// Makes a process's table the one that all else here is about.
    pub fn select(&mut self, process: ThreadId) {
        if let Some(table) = self.others.remove(&process) {
            let old = std::mem::replace(&mut self.numbers, table);
            self.others.insert(std::mem::replace(&mut self.selected, process), old);
        }
    }

    /// Gives a new process a copy of the table.
    pub fn copy_for(&mut self, process: ThreadId) {
        self.others.insert(process, self.numbers.clone());
    }

    pub fn drop_table(&mut self, process: ThreadId) {
        self.others.remove(&process);
    }

    /// Whether the two are the same, whichever table is selected.
    pub fn is_like(&self, other: &Self) -> bool {
        let tables = |it: &Self| it.others.update(it.selected, it.numbers.clone());
        self.openings == other.openings && tables(self) == tables(other)
    }

    /// Something that is equal for two that are alike.
    pub fn outline(&self) -> Vec<Value> {
        self.openings.values().map(|opening| opening.position).collect()
    }

    /// What the numbers lead to.
    pub fn nodes(&self) -> impl Iterator<Item = Id> {
        self.numbers.values().filter_map(|it| Some(self.openings[&it.opening?].node))
    }

    /// One more than the highest number in use.
    pub fn end(&self) -> u32 {
        self.numbers.get_max().map_or(0, |(number, _)| number + 1)
    }

    /// The lowest number from `first` on that is not in use.
    pub fn free_from(&self, first: u32) -> u32 {
        let end = self.end().max(first);
        let has_gaps = self.numbers.len() < self.end() as usize;
        (first..end).take_while(|_| has_gaps).find(|number| !self.numbers.contains_key(number)).unwrap_or(end)
    }

    /// The numbers in use, in order.
    pub fn numbers(&self) -> impl Iterator<Item = u32> {
        self.numbers.keys().copied()
    }

    pub fn is_open(&self, number: u32) -> bool {
        self.numbers.contains_key(&number)
    }

    /// What a number leads to, if it is in use. A path that looks at what was inherited is unexplored.
    pub fn get(&self, number: u32) -> Result<Option<&Opening>, Stop> {
        match self.numbers.get(&number).map(|descriptor| descriptor.opening) {
            None => Ok(None),
            Some(Some(key)) => Ok(self.openings.get(&key)),
            Some(None) => Err(ReasonKind::InheritedDescriptor(number).into()),
        }
    }

    pub fn change(&mut self, number: u32, change: impl FnOnce(&mut Opening)) {
        self.numbers.get(&number).and_then(|it| self.openings.get_mut(&it.opening?)).map(change);
    }

    /// Changes every opening of a node.
    pub fn change_all(&mut self, node: Id, change: impl Fn(&mut Opening)) {
        for (key, mut opening) in self.openings.clone().into_iter().filter(|(_, it)| it.node == node) {
            change(&mut opening);
            self.openings.insert(key, opening);
        }
    }

    pub fn openings_of(&self, node: Id) -> impl Iterator<Item = &Opening> {
        self.openings.values().filter(move |opening| opening.node == node)
    }

    pub fn open(&mut self, number: u32, opening: Opening, closes_on_exec: bool) {
        let key = self.openings.get_max().map_or(0, |(key, _)| key + 1);
        self.openings.insert(key, opening);
        self.numbers.insert(number, Descriptor { opening: Some(key), closes_on_exec });
    }

    /// Makes `to`, which is not `from`, share its opening.
    pub fn duplicate(&mut self, from: u32, to: u32, closes_on_exec: bool) {
        if let Some(&descriptor) = self.numbers.get(&from) {
            self.close(to);
            self.numbers.insert(to, Descriptor { closes_on_exec, ..descriptor });
        }
    }

    pub fn close(&mut self, number: u32) {
        if let Some(key) = self.numbers.remove(&number).and_then(|closed| closed.opening)
            && self
                .others
                .values()
                .chain([&self.numbers])
                .flat_map(Table::values)
                .all(|it| it.opening != Some(key))
        {
            self.openings.remove(&key);
        }
    }

    pub fn closes_on_exec(&self, number: u32) -> bool {
        self.numbers.get(&number).is_some_and(|descriptor| descriptor.closes_on_exec)
    }

    pub fn set_close_on_exec(&mut self, number: u32, closes: bool) {
        if let Some(descriptor) = self.numbers.get_mut(&number) {
            descriptor.closes_on_exec = closes;
        }
    }
}
