//! The kernel: system calls, and the files, clocks and signals that they work on.

// A misspelt `Sysno` in a pattern would otherwise compile, as a variable that matches every call.
#![deny(non_snake_case)]

pub(crate) mod alarm;
pub(crate) mod clock;
pub(crate) mod dependence;
mod dialect;
mod faults;
pub(crate) mod fs;
mod futex;
mod identity;
mod mapping;
mod numbers;
mod operands;
mod output;
pub(crate) mod process;
mod reply;
pub(crate) mod signal;
mod syscall;
pub(crate) mod tasks;
mod thread;
pub(crate) mod time;
pub(crate) mod timer;
pub(crate) mod vfs;
pub(crate) mod wait;

use std::sync::Arc;

use surely_machine::{Value, World};

use self::clock::Clocks;
pub(crate) use self::dialect::Dialect;
pub(crate) use self::faults::is_prone_to;
use self::faults::shorten;
use self::identity::draw_for_moment;
pub(crate) use self::identity::{PROCESS_IDS, current_processor, id_of};
pub(crate) use self::numbers::Sysno;
pub(crate) use self::operands::Call;
pub(crate) use self::output::{Output, is_unread};
use self::output::{Piece, print};
pub(crate) use self::reply::{Errno, Failure, Reply, require};
use self::reply::{SUCCESS, after_effect, error_result};
pub(crate) use self::syscall::system_call;
use self::tasks::Tasks;
use self::time::{clocks_for, load_duration, read_now, write_pair};
pub(crate) use self::time::{load_timespec, read_cycles, this_moment};
use self::vfs::{Chance, Data, Descriptors, Id, Kind, Node, Stamp, Tree, User, Written};
use crate::host::{Fact, Host};
use crate::{Linux, Reliance};

/// What the kernel keeps for one thread, for its process and for the system.
pub(crate) struct Kernel<'a> {
    pub linux: &'a Linux,
    pub world: &'a World,
    pub tasks: &'a mut Tasks,
    pub descriptors: &'a mut Descriptors,
    pub tree: &'a mut Tree,
    pub written: &'a mut Written,
    pub clocks: &'a mut Clocks,
    pub output: &'a mut Output,
}

impl<'a> Kernel<'a> {
    pub fn chance(&self) -> Chance<'a> {
        Chance { world: self.world }
    }

    pub fn node(&self, id: Id) -> Node {
        match (self.tree.nodes.get(&id), id) {
            (Some(node), _) => node.clone(),
            (None, Id::Given(index)) => self.linux.settings.given.node(index),
            (None, Id::Library(index)) => {
                let file = Arc::clone(&self.linux.objects.get(index as usize).file);
                Node::new(Kind::File(Data::Library(file)), 0o755, User::ROOT, Stamp::Unordered)
            }
            (None, Id::Made(_)) => unreachable!("a path keeps every node that it has made"),
        }
    }

    fn change_node(&mut self, id: Id, change: impl FnOnce(&mut Node)) {
        let mut node = self.node(id);
        change(&mut node);
        self.tree.nodes.insert(id, node);
    }

    fn user(&self) -> User {
        self.linux.settings.given.user
    }

    /// The user, now that the outcome may depend on who it is.
    fn told_user(&self) -> User {
        self.linux.rely_on(Reliance::User);
        self.user()
    }

    /// This machine, now that the outcome may depend on a fact about it.
    fn told_host(&self, fact: Fact) -> &Host {
        self.linux.rely_on(fact);
        &self.linux.settings.host
    }

    pub fn spell(&self, name: &[u8]) -> Vec<Value> {
        self.tree.temporaries.spell(name)
    }

    fn dialect(&self) -> Dialect {
        self.linux.settings.dialect
    }
}
