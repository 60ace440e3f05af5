//! Calls that change a node's permissions, owner or times.

use surely_machine::Value;

use super::lookup::WRITE;
use super::{Errno, Failure, Reply, SUCCESS, require};
use crate::clock::Reading;
use crate::reliance::Reliance;
use crate::task::Task;
use crate::vfs::{Id, Node};

/// What `utimensat` is asked to do with one time.
#[derive(Clone, Copy, PartialEq)]
enum Stamp {
    Now,
    Keep,
    Set(Reading),
}

impl Task<'_, '_> {
    fn check_owner(&self, node: &Node) -> Result<(), Failure> {
        let user = if node.owner.id == self.user().id { self.user() } else { self.told_user() };
        require(user.is_root() || user.id == node.owner.id, Errno::NotPermitted)
    }

    pub(super) fn umask(&mut self, mask: Value) -> Reply {
        self.rely_on(Reliance::FileSystem);
        let mask = self.int(mask)? as u16 & 0o777;
        Ok(Value::Number(std::mem::replace(&mut self.process.shape.tree.umask, mask).into()))
    }

    pub(super) fn chmod(&mut self, id: Id, mode: Value) -> Reply {
        self.check_owner(&self.node(id))?;
        let permissions = self.int(mode)? as u16 & 0o7777;
        self.change_node(id, |node| {
            node.permissions = permissions;
            node.mark_changed();
        });
        SUCCESS
    }

    pub(super) fn chown(&mut self, id: Id, owner: Value, group: Value) -> Reply {
        const SET_USER: u16 = 0o4000;
        const SET_GROUP: u16 = 0o2000;
        const GROUP_EXECUTES: u16 = 0o010;
        let (node, user) = (self.node(id), self.told_user());
        let [owner, group] = [self.int(owner)?, self.int(group)?].map(|id| (id != -1).then_some(id as u32));
        if owner.or(group).is_some() {
            self.check_owner(&node)?;
        }
        let keeps_owner = owner.is_none_or(|owner| owner == node.owner.id);
        let is_own_group = group.is_none_or(|group| group == node.owner.group || self.is_in_group(group));
        require(user.is_root() || keeps_owner && is_own_group, Errno::NotPermitted)?;
        self.change_node(id, |node| {
            node.owner.id = owner.unwrap_or(node.owner.id);
            node.owner.group = group.unwrap_or(node.owner.group);
            if !node.is_folder() {
                node.permissions &=
                    !(SET_USER | if node.permissions & GROUP_EXECUTES != 0 { SET_GROUP } else { 0 });
            }
            node.mark_changed();
        });
        SUCCESS
    }

    fn stamp(&mut self, pointer: Value, size: u8) -> Result<Stamp, Failure> {
        const NOW: u64 = (1 << 30) - 1;
        const OMIT: u64 = (1 << 30) - 2;
        let nanoseconds = self.load_field(pointer, size.into(), self.world.word())?;
        for (special, stamp) in [(NOW, Stamp::Now), (OMIT, Stamp::Keep)] {
            if self.compare(nanoseconds, surely_ir::BinaryOp::Equal, Value::Number(special))? {
                return Ok(stamp);
            }
        }
        self.timespec(pointer, size).map(Stamp::Set)
    }

    pub(super) fn utimensat(&mut self, [at, path, times, flags]: [Value; 4], size: u8) -> Reply {
        let stamps = match self.is_null(times)? {
            true => [Stamp::Now; 2],
            false => {
                [self.stamp(times, size)?, self.stamp(self.world.offset(times, 2 * i64::from(size)), size)?]
            }
        };
        if stamps == [Stamp::Keep; 2] {
            return SUCCESS;
        }
        let id = if self.is_null(path)? {
            self.usable(at)?.1.node
        } else {
            self.resolve_with(at, path, flags, 0)?
        };
        let node = self.node(id);
        if stamps != [Stamp::Now; 2] {
            self.check_owner(&node)?;
        } else if node.owner.id != self.user().id {
            self.check_rights(&node, WRITE)?;
        }
        let before = self.stamps(id, &node);
        self.change_node(id, |node| {
            node.mark_written();
            for (index, stamp) in stamps.into_iter().enumerate() {
                node.stamps[index] = match stamp {
                    Stamp::Now => None,
                    Stamp::Keep => Some(before[index]),
                    Stamp::Set(reading) => Some(reading),
                };
            }
        });
        SUCCESS
    }
}
