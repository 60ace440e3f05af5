//! Calls that change a node's permissions, owner or times.

use surely_ir::BinaryOp;
use surely_machine::{Stop, Value};
use surely_model::ReasonKind;

use super::lookup::{WORKING_FOLDER, WRITE};
use super::{Errno, Failure, Reply, SUCCESS, require};
use crate::clock::Reading;
use crate::reliance::Reliance;
use crate::task::{Task, unsupported};
use crate::vfs::{Id, Node, Stamp};

pub(super) const SET_USER: u16 = 0o4000;
pub(super) const SET_GROUP: u16 = 0o2000;
pub(super) const GROUP_EXECUTES: u16 = 0o010;

/// What `utimensat` is asked to do with one time.
#[derive(Clone, Copy, PartialEq)]
enum Update {
    Now,
    Keep,
    Set(Reading),
}

impl Task<'_, '_> {
    pub(super) fn check_owner(&self, node: &Node) -> Result<(), Failure> {
        let user = if node.owner.id == self.user().id { self.user() } else { self.told_user() };
        require(user.is_root() || user.id == node.owner.id, Errno::NotPermitted)
    }

    /// Fails for a program that does not run with the rights of whoever starts it.
    pub(super) fn check_own_rights(&self) -> Result<(), Stop> {
        if self.linux.settings.given.changes_rights && self.linux.settings.library.is_none() {
            return Err(ReasonKind::SetIdBit.into());
        }
        Ok(())
    }

    pub(super) fn umask(&mut self, mask: Value) -> Reply {
        self.rely_on(Reliance::FileSystem);
        let mask = self.int(mask)? as u16 & 0o777;
        Ok(Value::Number(std::mem::replace(&mut self.process.shape.tree.umask, mask).into()))
    }

    pub(super) fn chmod(&mut self, id: Id, mode: Value) -> Reply {
        if id == Id::INPUT {
            return unsupported("changing the permissions of standard input");
        }
        self.check_mount(id)?;
        self.check_owner(&self.node(id))?;
        let mut permissions = self.int(mode)? as u16 & 0o7777;
        if !self.user().is_root() && !self.is_in_group(self.node(id).owner.group) {
            permissions &= !SET_GROUP;
        }
        self.change_status(id, |node| {
            node.permissions = permissions;
        });
        SUCCESS
    }

    pub(super) fn chown(&mut self, id: Id, owner: Value, group: Value) -> Reply {
        self.check_mount(id)?;
        let (node, user) = (self.node(id), self.told_user());
        let [owner, group] = [self.int(owner)?, self.int(group)?].map(|id| (id != -1).then_some(id as u32));
        if owner.or(group).is_some() {
            self.check_owner(&node)?;
        }
        let keeps_owner = owner.is_none_or(|owner| owner == node.owner.id);
        let is_own_group = group.is_none_or(|group| group == node.owner.group || self.is_in_group(group));
        require(user.is_root() || keeps_owner && is_own_group, Errno::NotPermitted)?;
        self.change_status(id, |node| {
            node.owner.id = owner.unwrap_or(node.owner.id);
            node.owner.group = group.unwrap_or(node.owner.group);
            if !node.is_folder() {
                node.permissions &=
                    !(SET_USER | if node.permissions & GROUP_EXECUTES != 0 { SET_GROUP } else { 0 });
            }
        });
        SUCCESS
    }

    fn update(&mut self, pointer: Value, size: u8) -> Result<Update, Failure> {
        const NOW: u64 = (1 << 30) - 1;
        const OMIT: u64 = (1 << 30) - 2;
        let nanoseconds = self.load_field(pointer, size.into(), self.world.word())?;
        for (special, update) in [(NOW, Update::Now), (OMIT, Update::Keep)] {
            if self.compare(nanoseconds, BinaryOp::Equal, Value::Number(special))? {
                return Ok(update);
            }
        }
        self.timespec(pointer, size).map(|time| Update::Set(self.as_kept(time)))
    }

    /// A file system keeps the times from 1901 to 2446 exactly, and moves another to the end of its own range.
    fn as_kept(&self, time: Reading) -> Reading {
        const EARLIEST: i64 = i32::MIN as i64;
        const LATEST: i64 = EARLIEST + (1 << 34) - 1;
        let (world, chance) = (self.world, self.chance());
        let is_before = |left, right| world.binary(BinaryOp::SignedLess, 64, left, right);
        let end = |name, bound: i64, op, most| {
            world.binary(op, 64, Value::Number(bound as u64), chance.of_kernel(name, &[], 64, most))
        };
        let first = end("earliest", EARLIEST, BinaryOp::Subtract, i64::MIN.abs_diff(EARLIEST));
        let last = end("latest", LATEST, BinaryOp::Add, i64::MAX.abs_diff(LATEST));
        let (is_early, is_late) = (is_before(time.whole, first), is_before(last, time.whole));
        let is_moved = world.binary(BinaryOp::Or, 1, is_early, is_late);
        Reading {
            whole: world.select(64, is_early, first, world.select(64, is_late, last, time.whole)),
            nanoseconds: world.select(32, is_moved, Value::Number(0), time.nanoseconds),
        }
    }

    fn updates(&mut self, times: Value, size: u8) -> Result<[Update; 2], Failure> {
        if self.is_null(times)? {
            return Ok([Update::Now; 2]);
        }
        Ok([self.update(times, size)?, self.update(self.world.offset(times, 2 * i64::from(size)), size)?])
    }

    pub(super) fn utimensat(&mut self, [at, path, times, flags]: [Value; 4], size: u8) -> Reply {
        // Linux minds an invalid time only once it has found the file.
        let updates = match self.updates(times, size) {
            Ok([Update::Keep, Update::Keep]) => return SUCCESS,
            Err(Failure::Errno(Errno::Invalid)) => None,
            other => Some(other?),
        };
        let id = if self.is_null(path)? && self.int(at)? != WORKING_FOLDER {
            require(self.int(flags)? == 0, Errno::Invalid)?;
            self.usable(at)?.1.node
        } else {
            self.resolve_with(at, path, flags, 0)?
        };
        let (node, updates) = (self.node(id), updates.ok_or(Errno::Invalid)?);
        self.check_mount(id)?;
        if updates != [Update::Now; 2] {
            self.check_owner(&node)?;
        } else if node.owner.id != self.user().id {
            self.check_rights(&node, WRITE)?;
        }
        self.change_status(id, |node| {
            let now = node.stamps[2];
            for (stamp, update) in node.stamps.iter_mut().zip(updates) {
                match update {
                    Update::Now => *stamp = now,
                    Update::Keep => {}
                    Update::Set(reading) => *stamp = Stamp::Known(reading),
                }
            }
        });
        SUCCESS
    }
}
