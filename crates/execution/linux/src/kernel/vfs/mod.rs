//! The virtual file system: what all paths are given, and what each has changed.
//!
//! Nothing is ever written to the host. A path's changes lie over the given nodes and names.

mod chance;
mod consulted;
mod descriptors;
mod exposure;
mod given;
mod listed;
pub(crate) mod neighbours;
mod node;
mod table;
mod temporaries;

use std::sync::Arc;

use imbl::{OrdMap, Vector};
use surely_machine::{Address, Value, World};

use super::clock::Span;
use crate::summary::folder_loop::FolderLoop;

pub(crate) use self::chance::{Alphabet, Chance, TEMPORARY_LENGTH};
pub(crate) use self::consulted::{Consulted, Detail};
pub use self::consulted::{consulted_paths, path_state};
pub(crate) use self::descriptors::{Descriptors, Opening, flag};
pub(crate) use self::exposure::{Exposure, is_of_kernel, is_open_below, is_open_to_all};
pub(crate) use self::given::Given;
pub(crate) use self::listed::{LENGTH_AT, Listed, Record};
pub(crate) use self::node::{
    Counter, Data, Folder, HostFile, Id, Kind, Listing, Name, Node, Sharing, Stamp, User,
};
pub(crate) use self::table::{Found, MOST_LINKS};
pub(crate) use self::temporaries::Temporaries;

/// One path's changes to the tree, apart from the bytes that it has written.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Tree {
    pub nodes: OrdMap<Id, Node>,
    /// By folder and name. `None` marks a name that was removed.
    pub names: OrdMap<(Id, Name), Option<Id>>,
    /// The inode numbers that the program has been told.
    pub inodes: OrdMap<Id, Value>,
    /// How many events have set a node's time.
    pub events: u32,
    /// The times of those that the program has been told.
    pub times: OrdMap<u32, Value>,
    /// The orders that were forked on, which keep their paths from merging again.
    pub orders: OrdMap<Id, Arc<[Value]>>,
    /// Where the last call of `scandir` or `glob` returns to, if it hides the order of what it lists.
    pub sorted_listing: Option<Address>,
    /// The true lengths of the padded records that `readdir` has yet to return, by their addresses.
    pub padded: Vec<(Address, Value)>,
    /// A listing whose loop has yet to be summarised.
    pub folder_loop: Option<Arc<FolderLoop>>,
    pub temporaries: Temporaries,
    /// The nodes that neighbours have left, with the paths at which they were found.
    pub leftovers: OrdMap<Id, Arc<str>>,
    pub has_opened_maps: bool,
    made: u32,
}

/// What a process makes its paths and its new files with.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct FsContext {
    pub working_folder: Id,
    pub umask: u16,
}

impl Tree {
    pub fn add(&mut self, node: Node) -> Id {
        self.made += 1;
        self.nodes.insert(Id::Made(self.made), node);
        Id::Made(self.made)
    }

    /// The names that the path has added to a folder or removed from it.
    pub fn changes_in(&self, folder: Id) -> impl Iterator<Item = (&Name, Option<Id>)> {
        let rest = self.names.range((folder, Arc::from([]))..);
        rest.take_while(move |((id, _), _)| *id == folder).map(|((_, name), &id)| (name, id))
    }
}

/// The bytes in the files and pipes that a path has written, and when it did so. The [`Tree`] has their lengths
/// and the number of events, so paths with equal trees can merge whatever they wrote.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Written {
    bytes: OrdMap<Id, Vector<Value>>,
    events: Vector<Span>,
}

impl Written {
    pub fn get(&self, id: Id) -> Vector<Value> {
        self.bytes.get(&id).cloned().unwrap_or_default()
    }

    pub fn set(&mut self, id: Id, bytes: Vector<Value>) {
        self.bytes.insert(id, bytes);
    }

    /// Something that is equal for equal ones: the last few bytes of each file.
    pub fn outline(&self) -> Vec<Value> {
        self.bytes.values().flat_map(|bytes| bytes.iter().rev().take(64).copied()).collect()
    }

    pub fn total(&self) -> u64 {
        self.bytes.values().map(|bytes| bytes.len() as u64).sum()
    }

    pub fn add_event(&mut self, span: Span) {
        self.events.push_back(span);
    }

    pub fn event(&self, number: u32) -> Span {
        self.events[number as usize]
    }

    pub fn merge(&mut self, world: &World, other: &Self, selector: Value) {
        if !self.events.ptr_eq(&other.events) {
            let pairs = self.events.iter().zip(&other.events);
            self.events = pairs.map(|(&ours, &theirs)| Span::select(world, selector, ours, theirs)).collect();
        }
        for (&id, theirs) in &other.bytes {
            let ours = self.get(id);
            if !ours.ptr_eq(theirs) {
                let pairs = ours.iter().zip(theirs);
                self.set(id, pairs.map(|(&ours, &theirs)| world.select(8, selector, ours, theirs)).collect());
            }
        }
    }
}
