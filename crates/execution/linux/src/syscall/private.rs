//! What becomes of a run that comes upon a private file.
//!
//! It is unexplored. So that one answer names all the files to give, a copy of it first goes a little further as
//! a rehearsal, in which each such file is made up and nothing counts.

use std::path::PathBuf;

use imbl::OrdSet;
use rustix::fs::Access;
use surely_machine::{Outcome, Stop, Value};
use surely_model::ReasonKind;

use crate::task::Task;
use crate::vfs::{Data, Exposure, Id, Kind, Node, Rehearsal, is_of_kernel};

/// A parser may accept only the first, and a program that wants a value only the second.
const CONTENTS: [&[u8]; 2] = [b"", b"1\n"];
/// How far a rehearsal goes.
const MOST_STEPS: u64 = 2_000_000;
const MOST_FORKS: u32 = 64;
/// How many rehearsals one analysis has.
const MOST_REHEARSALS: u32 = 16;

/// The reason for a run that does something to paths that it was not given.
pub(super) fn not_given(verb: &'static str, paths: &[PathBuf]) -> Stop {
    ReasonKind::FilesNotGiven { verb, paths: paths.into() }.into()
}

impl Task<'_, '_> {
    /// Fails if a node is private, except in a rehearsal.
    pub(super) fn check_exposed(&mut self, id: Id) -> Result<(), Stop> {
        let node = self.node(id);
        if node.exposure != Exposure::Private {
            return Ok(());
        }
        let path = self.linux.settings.given.path(id);
        let tree = &mut self.process.shape.tree;
        let Some(Rehearsal { contents, met }) = &mut tree.rehearsal else {
            let others = OrdSet::unions(CONTENTS.map(|contents| self.rehearse(contents))).without(&path);
            return Err(not_given("looks for", &[path].into_iter().chain(others).collect::<Vec<_>>()));
        };
        met.insert(path);
        let kind =
            if node.is_folder() { node.kind } else { Kind::File(Data::Written(contents.len() as u64)) };
        self.process.written.set(id, contents.iter().map(|&byte| Value::Number(byte.into())).collect());
        let blank = Node::old(kind, 0o755, self.linux.settings.given.user);
        tree.nodes.insert(id, Node { exposure: Exposure::OnTheWay, ..blank });
        Ok(())
    }

    /// Lets a private file be opened by a call that empties it, if it is a plain one of the user's own and that
    /// call cannot fail. The program then learns no more than its permissions and its group.
    pub(super) fn expose_emptied(&mut self, id: Id) {
        const READ_AND_WRITE: u16 = 0o600;
        /// To run it, or to change rights.
        const SPECIAL: u16 = 0o7111;
        let node = self.node(id);
        let Kind::File(Data::Host(file)) = &node.kind else { return };
        if node.exposure == Exposure::Private
            && (node.owner.id, node.links) == (self.user().id, 1)
            && node.permissions & (READ_AND_WRITE | SPECIAL) == READ_AND_WRITE
            && file.size <= i32::MAX as u64
            && !is_of_kernel(&file.path)
            && rustix::fs::access(&file.path, Access::WRITE_OK).is_ok()
        {
            self.linux.settings.given.consulted.note_overwritten(file.path.clone());
            let empty = Node::old(Kind::File(Data::Written(0)), node.permissions, node.owner);
            self.process.shape.tree.nodes.insert(id, Node { device: node.device, ..empty });
        }
    }

    /// The private files that one of the path's runs would go on to, from the system call that it is making.
    fn rehearse(&mut self, contents: &'static [u8]) -> OrdSet<PathBuf> {
        if self.is_seeking_library()
            || self.linux.settings.given.consulted.count_rehearsal() > MOST_REHEARSALS
        {
            return OrdSet::new();
        }
        let (mut machine, mut process) = (self.machine.fork(), self.process.clone());
        process.shape.tree.rehearsal = Some(Rehearsal { contents, met: OrdSet::new() });
        let limit = machine.steps() + MOST_STEPS;
        let (linux, world) = (self.linux, self.world);
        let mut task =
            Task { linux, world, engine: self.engine, machine: &mut machine, process: &mut process };
        for _ in 0..MOST_FORKS {
            match task.advance(limit).unwrap_or_else(Outcome::from) {
                Outcome::Forked(fork) => task.machine.facts = fork.holds,
                _ => break,
            }
        }
        process.shape.tree.rehearsal.map(|rehearsal| rehearsal.met).unwrap_or_default()
    }
}
