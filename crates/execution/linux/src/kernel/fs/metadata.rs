//! Calls that change a node's permissions, owner or times.

use nix::libc::AT_FDCWD;
use surely_ir::BinaryOp;
use surely_machine::{Stop, Value, World};
use surely_model::ReasonKind;

use super::{
    PathAt, WRITE, change_status, check_mount, check_rights, is_in_group, lookup_flags, resolve,
    usable_descriptor,
};
use crate::Reliance;
use crate::guest::{Guest, Operations, ZERO, unsupported};
use crate::kernel::clock::Reading;
use crate::kernel::vfs::{Chance, Id, Node, Stamp};
use crate::kernel::{Call, Errno, Failure, Kernel, Reply, SUCCESS, load_timespec, require};

pub const SET_USER: u16 = 0o4000;
pub const SET_GROUP: u16 = 0o2000;
pub const GROUP_EXECUTES: u16 = 0o010;

/// What `utimensat` is asked to do with one time.
#[derive(Clone, Copy, PartialEq)]
enum Update {
    Now,
    Keep,
    Set(Reading),
}

pub fn check_owner(kernel: &Kernel, node: &Node) -> Reply<()> {
    let user = if node.owner.id == kernel.user().id { kernel.user() } else { kernel.told_user() };
    require(user.is_root() || user.id == node.owner.id, Errno::NotPermitted)
}

/// Fails for a program that does not run with the rights of whoever starts it.
pub fn check_own_rights(kernel: &Kernel) -> Result<(), Stop> {
    if kernel.linux.settings.given.changes_rights && kernel.linux.settings.library.is_none() {
        return Err(ReasonKind::SetIdBit.into());
    }
    Ok(())
}

pub fn umask(guest: &mut Guest, kernel: &mut Kernel, mask: Value) -> Reply {
    guest.linux.rely_on(Reliance::FileSystem);
    let mask = guest.int(mask)? as u16 & 0o777;
    Ok(Value::Number(std::mem::replace(&mut kernel.tasks.group_mut().context.umask, mask).into()))
}

pub fn chmod(guest: &mut Guest, kernel: &mut Kernel, id: Id, mode: Value) -> Reply {
    if id == Id::INPUT {
        return unsupported("changing the permissions of standard input");
    }
    check_mount(kernel, id)?;
    check_owner(kernel, &kernel.node(id))?;
    let mut permissions = guest.int(mode)? as u16 & 0o7777;
    if !kernel.user().is_root() && !is_in_group(kernel, kernel.node(id).owner.group) {
        permissions &= !SET_GROUP;
    }
    change_status(guest, kernel, id, |node| node.permissions = permissions);
    SUCCESS
}

pub fn chown(guest: &mut Guest, kernel: &mut Kernel, id: Id, owner: Value, group: Value) -> Reply {
    check_mount(kernel, id)?;
    let (node, user) = (kernel.node(id), kernel.told_user());
    let [owner, group] = [guest.int(owner)?, guest.int(group)?].map(|id| (id != -1).then_some(id as u32));
    if owner.or(group).is_some() {
        check_owner(kernel, &node)?;
    }
    let keeps_owner = owner.is_none_or(|owner| owner == node.owner.id);
    let is_own_group = group.is_none_or(|group| group == node.owner.group || is_in_group(kernel, group));
    require(user.is_root() || keeps_owner && is_own_group, Errno::NotPermitted)?;
    change_status(guest, kernel, id, |node| {
        node.owner.id = owner.unwrap_or(node.owner.id);
        node.owner.group = group.unwrap_or(node.owner.group);
        if !node.is_folder() {
            node.permissions &=
                !(SET_USER | if node.permissions & GROUP_EXECUTES != 0 { SET_GROUP } else { 0 });
        }
    });
    SUCCESS
}

fn load_update(guest: &mut Guest, pointer: Value, size: u8) -> Reply<Update> {
    const NOW: u64 = (1 << 30) - 1;
    const OMIT: u64 = (1 << 30) - 2;
    let nanoseconds = guest.load_field(pointer, size.into(), guest.world.word())?;
    for (special, update) in [(NOW, Update::Now), (OMIT, Update::Keep)] {
        if guest.is_equal(nanoseconds, special)? {
            return Ok(update);
        }
    }
    load_timespec(guest, pointer, size).map(|time| Update::Set(as_kept(guest.world, time)))
}

/// A file system keeps the times from 1901 to 2446 exactly, and moves another to the end of its own range.
fn as_kept(world: &World, time: Reading) -> Reading {
    const EARLIEST: i64 = i32::MIN as i64;
    const LATEST: i64 = EARLIEST + (1 << 34) - 1;
    let chance = Chance { world };
    let is_before = |left, right| world.binary(BinaryOp::SignedLess, 64, left, right);
    let end = |name, bound: i64, op, most| {
        world.binary(op, 64, Value::Number(bound as u64), chance.of_kernel(name, &[], 64, most))
    };
    let first = end("earliest", EARLIEST, BinaryOp::Subtract, i64::MIN.abs_diff(EARLIEST));
    let last = end("latest", LATEST, BinaryOp::Add, i64::MAX.abs_diff(LATEST));
    let (is_early, is_late) = (is_before(time.whole, first), is_before(last, time.whole));
    let is_moved = world.either(is_early, is_late);
    Reading {
        whole: world.select(64, is_early, first, world.select(64, is_late, last, time.whole)),
        nanoseconds: world.select(32, is_moved, ZERO, time.nanoseconds),
    }
}

fn load_updates(guest: &mut Guest, times: Value, size: u8) -> Reply<[Update; 2]> {
    if guest.is_null(times)? {
        return Ok([Update::Now; 2]);
    }
    let second = guest.world.offset(times, 2 * i64::from(size));
    Ok([load_update(guest, times, size)?, load_update(guest, second, size)?])
}

pub fn utimensat(guest: &mut Guest, kernel: &mut Kernel, call: Call) -> Reply {
    let ([at, pointer, times, flags, ..], size) = (call.arguments, call.time_size());
    // Linux minds an invalid time only once it has found the file.
    let updates = match load_updates(guest, times, size) {
        Ok([Update::Keep, Update::Keep]) => return SUCCESS,
        Err(Failure::Errno(Errno::Invalid)) => None,
        other => Some(other?),
    };
    let id = if guest.is_null(pointer)? && guest.int(at)? != AT_FDCWD {
        require(guest.int(flags)? == 0, Errno::Invalid)?;
        usable_descriptor(guest, kernel, at)?.1.node
    } else {
        lookup_flags(guest, flags, 0)
            .and_then(|flags| resolve(guest, kernel, PathAt { at, pointer }, flags))?
    };
    let (node, updates) = (kernel.node(id), updates.ok_or(Errno::Invalid)?);
    check_mount(kernel, id)?;
    if updates != [Update::Now; 2] {
        check_owner(kernel, &node)?;
    } else if node.owner.id != kernel.user().id {
        check_rights(kernel, &node, WRITE)?;
    }
    change_status(guest, kernel, id, |node| {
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
