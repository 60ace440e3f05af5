//! The sources `faults` and `short-io`: calls that fail, and transfers that stop early.

use surely_machine::{Origin, Quantity, Stop, Value};
use surely_model::Source;
use surely_term::Domain;

use super::fs::close;
use super::mapping::brk;
use super::operands::Call;
use super::vfs::flag;
use super::{Errno, Kernel, Reply, Sysno, error_result};
use crate::guest::{Guest, Operations, Phase, Stage, ZERO};

/// The errors that a call can meet through no fault of its caller's.
fn possible_errors(Call { name, arguments, .. }: Call) -> &'static [Errno] {
    use Errno::*;
    use Sysno::*;
    let may_create = |flags: Value| {
        flags.as_number().is_none_or(|flags| flags as u32 & (flag::CREATE | flag::TEMPORARY) != 0)
    };
    match name {
        Open if !may_create(arguments[1]) => &[TooManyOpen, SystemFull, NoMemory],
        Openat if !may_create(arguments[2]) => &[TooManyOpen, SystemFull, NoMemory],
        Open | Openat | Creat => &[TooManyOpen, SystemFull, NoMemory, NoSpace, Quota],
        Pipe | Pipe2 => &[TooManyOpen, SystemFull, NoMemory],
        Read | Readv | Pread64 | Getdents64 | Unlink | Unlinkat | Rmdir => &[Io],
        Write | Writev | Pwrite64 | Close | Fsync | Fdatasync | Mkdir | Mkdirat | Rename | Renameat
        | Renameat2 | Link | Linkat | Symlink | Symlinkat => &[Io, NoSpace, Quota],
        Truncate | Truncate64 | Ftruncate | Ftruncate64 => &[Io],
        Chmod | Fchmod | Fchmodat | Chown | Chown32 | Lchown | Lchown32 | Fchown | Fchown32 | Fchownat
        | Utimensat | UtimensatTime64 => &[Io],
        Flock => &[NoLocks],
        Dup => &[TooManyOpen],
        Brk | Mmap | Mmap2 | Mremap | Mprotect | Stat | Stat64 | Lstat | Lstat64 | Fstat | Fstat64
        | Newfstatat | Fstatat64 | Statx | Access | Faccessat | Faccessat2 | Readlink | Readlinkat
        | Chdir | Poll | Ppoll | PpollTime64 | Pselect6 | Pselect6Time64 => &[NoMemory],
        Getrandom => &[NotImplemented],
        _ => &[],
    }
}

/// Whether a source that is off by default is on, and `main` has begun.
pub fn is_prone_to(guest: &Guest, source: Source) -> bool {
    guest.linux.settings.stances.is_on(source)
        && guest.lifecycle.phase != Phase::Loading
        && guest.lifecycle.stage == Stage::Running
}

/// A draw from 0 to `high` that stays the same until the current call has ended.
fn draw_for_call(guest: &Guest, source: Source, quantity: Quantity, width: u8, high: u64) -> Value {
    let origin = Origin::new(source, quantity).at(&[guest.draws.system_calls]);
    guest.world.draw(origin, width, Domain { low: 0, high, alignment: 0 })
}

/// The call's result, in the runs in which it fails.
pub(super) fn fail_by_luck(guest: &mut Guest, kernel: &mut Kernel, call: Call) -> Reply<Option<Value>> {
    let errors = if is_prone_to(guest, Source::Faults) { possible_errors(call) } else { &[] };
    if errors.is_empty() {
        return Ok(None);
    }
    let (world, quantity) = (guest.world, Quantity::Failure(call.name.name()));
    let drawn = draw_for_call(guest, Source::Faults, quantity, 8, errors.len() as u64);
    if guest.is_null(drawn)? {
        return Ok(None);
    }
    match call.name {
        Sysno::Brk => return brk(guest, ZERO).map(Some),
        // The descriptor is released all the same.
        Sysno::Close => drop(close(guest, kernel, call.arguments[0])?),
        _ => {}
    }
    let choose = |otherwise, (index, &errno)| {
        let is_drawn = world.equal(8, drawn, index);
        world.select(world.width, is_drawn, error_result(kernel, errno), otherwise)
    };
    Ok(Some((2..).zip(&errors[1..]).fold(error_result(kernel, errors[0]), choose)))
}

/// How much of a transfer is done: all of it or, by luck, at least one byte.
pub(super) fn shorten(guest: &mut Guest, call: &'static str, length: u64) -> Result<u64, Stop> {
    if length < 2 || !is_prone_to(guest, Source::ShortIo) {
        return Ok(length);
    }
    let undone = draw_for_call(guest, Source::ShortIo, Quantity::Shortfall(call), 32, length - 1);
    Ok(length - guest.exact(undone, length - 1)?)
}
