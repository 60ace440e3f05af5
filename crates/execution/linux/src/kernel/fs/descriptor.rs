//! Calls that make, close, move and control descriptors.

use nix::libc::{F_DUPFD, F_DUPFD_CLOEXEC, F_GETFD, F_GETFL, F_GETPIPE_SZ, F_SETFD, F_SETFL};
use surely_machine::{Value, World};

use super::{
    PIPE_CAPACITY, check_owner, clone_file, extent_of, file_or_pipe, implied_open_flags, is_loader,
    is_seeking_library, settle_input, stamp_now,
};
use crate::Reliance;
use crate::guest::{Guest, Operations, unsupported};
use crate::host::{Fact, Resource};
use crate::kernel::vfs::{Data, Descriptors, Id, Kind, Node, Opening, Sharing, flag};
use crate::kernel::{Call, Errno, Kernel, Reply, SUCCESS, Sysno, require};

/// Whether a descriptor that may vary is open, as one test for each stretch of numbers.
fn is_open(world: &World, descriptors: &Descriptors, number: Value) -> Value {
    if let Value::Number(number) = number {
        return descriptors.is_open(number as u32).into();
    }
    let numbers: Vec<u32> = descriptors.numbers().collect();
    world.any(numbers.chunk_by(|low, high| low + 1 == *high).map(|stretch| {
        world.less(32, world.subtract(32, number, u64::from(stretch[0])), stretch.len() as u64)
    }))
}

/// The number of a descriptor that is open, for a call that does not look at what it leads to.
fn open_number(guest: &mut Guest, kernel: &mut Kernel, number: Value) -> Reply<u32> {
    let is_open = is_open(guest.world, kernel.descriptors, guest.world.extract(number, 0, 32));
    if !guest.decide(is_open)? {
        guest.linux.rely_on(Fact::Descriptors);
        return Err(Errno::BadDescriptor.into());
    }
    let number = guest.int(number)? as u32;
    if guest.linux.settings.host.inheritance.descriptors.contains(&number) && !is_loader(guest) {
        guest.linux.rely_on(Fact::Descriptors);
    }
    Ok(number)
}

pub fn open_descriptor(guest: &mut Guest, kernel: &mut Kernel, number: Value) -> Reply<(u32, Opening)> {
    let number = open_number(guest, kernel, number)?;
    Ok((number, kernel.descriptors.get(number)?.ok_or(Errno::BadDescriptor)?.clone()))
}

/// A descriptor that does more than name a path.
pub fn usable_descriptor(guest: &mut Guest, kernel: &mut Kernel, number: Value) -> Reply<(u32, Opening)> {
    let (number, opening) = open_descriptor(guest, kernel, number)?;
    require(!opening.has(flag::PATH), Errno::BadDescriptor)?;
    Ok((number, opening))
}

/// The same, for a call that does one thing to a pipe and another to a file.
pub fn settled_descriptor(guest: &mut Guest, kernel: &mut Kernel, number: Value) -> Reply<(u32, Opening)> {
    let id = usable_descriptor(guest, kernel, number)?.1.node;
    settle_input(guest, kernel, id)?;
    usable_descriptor(guest, kernel, number)
}

pub fn free_descriptor(guest: &Guest, kernel: &Kernel, first: u32) -> Reply<u32> {
    let number = kernel.descriptors.free_from(first);
    if !is_seeking_library(guest) {
        guest.linux.rely_on(Fact::Descriptors);
    }
    check_descriptor_count(kernel, number + 1, Errno::TooManyOpen).map(|()| number)
}

/// Fails unless the limit allows so many descriptors.
pub fn check_descriptor_count(kernel: &Kernel, count: u32, errno: Errno) -> Reply<()> {
    /// What POSIX promises.
    const ALWAYS_ALLOWED: u32 = 20;
    let limit = kernel.tasks.group().limits.descriptors();
    if count > ALWAYS_ALLOWED.min(limit) {
        kernel.linux.rely_on(Fact::Limit(Resource::DESCRIPTORS));
    }
    require(count <= limit, errno)
}

pub fn close(guest: &mut Guest, kernel: &mut Kernel, number: Value) -> Reply {
    let number = open_number(guest, kernel, number)?;
    kernel.descriptors.close(number);
    SUCCESS
}

pub fn dup(guest: &mut Guest, kernel: &mut Kernel, number: Value) -> Reply {
    let number = open_number(guest, kernel, number)?;
    duplicate(kernel, number, free_descriptor(guest, kernel, 0)?, false)
}

fn duplicate(kernel: &mut Kernel, from: u32, to: u32, closes_on_exec: bool) -> Reply {
    if from != to {
        kernel.descriptors.duplicate(from, to, closes_on_exec);
    }
    Ok(Value::Number(to.into()))
}

/// `dup3` has flags, and `dup2` none.
pub fn dup_onto(guest: &mut Guest, kernel: &mut Kernel, call: Call) -> Reply {
    let [from, to, flags, ..] = call.arguments;
    let (to, flags) =
        (guest.int(to)? as u32, (call.name == Sysno::Dup3).then(|| guest.int(flags)).transpose()?);
    if let Some(flags) = flags {
        require(flags as u32 & !flag::CLOSE_ON_EXEC == 0 && guest.int(from)? as u32 != to, Errno::Invalid)?;
    }
    let from = open_number(guest, kernel, from)?;
    check_descriptor_count(kernel, to.saturating_add(1), Errno::BadDescriptor)?;
    duplicate(kernel, from, to, flags.is_some_and(|flags| flags != 0))
}

pub fn fcntl(guest: &mut Guest, kernel: &mut Kernel, call: Call) -> Reply {
    let [number, command, argument, ..] = call.arguments;
    let number = open_number(guest, kernel, number)?;
    match guest.int(command)? {
        command @ (F_DUPFD | F_DUPFD_CLOEXEC) => {
            let first = guest.int(argument)? as u32;
            check_descriptor_count(kernel, first.saturating_add(1), Errno::Invalid)?;
            duplicate(kernel, number, free_descriptor(guest, kernel, first)?, command == F_DUPFD_CLOEXEC)
        }
        F_GETFD => Ok(kernel.descriptors.closes_on_exec(number).into()),
        F_SETFD => {
            let closes = guest.int(argument)? & 1 != 0;
            kernel.descriptors.set_close_on_exec(number, closes);
            SUCCESS
        }
        command => control_file(guest, kernel, number, command, argument),
    }
}

/// The commands of `fcntl` that concern what a descriptor leads to.
fn control_file(guest: &mut Guest, kernel: &mut Kernel, number: u32, command: i32, argument: Value) -> Reply {
    const CHANGEABLE: u32 = flag::APPEND | flag::NONBLOCK | flag::NO_ATIME;
    let (_, opening) = open_descriptor(guest, kernel, Value::Number(number.into()))?;
    match command {
        F_GETFL if matches!(kernel.node(opening.node).kind, Kind::Input(_)) && !opening.has(flag::PATH) => {
            let [file, pipe] =
                [implied_open_flags(kernel), 0].map(|it| Value::Number((opening.flags | it).into()));
            Ok(file_or_pipe(kernel, 32, file, pipe))
        }
        F_GETFL => Ok(Value::Number(opening.flags.into())),
        _ if opening.has(flag::PATH) => Err(Errno::BadDescriptor.into()),
        F_SETFL => match guest.int(argument)? as u32 {
            flags if flags & flag::ASYNC != 0 => unsupported("input that is driven by signals"),
            flags if flags & kernel.dialect().open_flags().direct != 0 => unsupported("`O_DIRECT`"),
            flags => {
                if flags & !opening.flags & flag::NO_ATIME != 0 {
                    check_owner(kernel, &kernel.node(opening.node))?;
                }
                set_flags(kernel, number, CHANGEABLE, flags)
            }
        },
        F_GETPIPE_SZ => {
            settle_input(guest, kernel, opening.node)?;
            require(kernel.node(opening.node).is_pipe(), Errno::BadDescriptor)?;
            Ok(Value::Number(PIPE_CAPACITY))
        }
        command => unsupported(format_args!("`fcntl` {command}")),
    }
}

fn set_flags(kernel: &mut Kernel, number: u32, which: u32, flags: u32) -> Reply {
    kernel.descriptors.change(number, |opening| opening.flags = opening.flags & !which | flags & which);
    SUCCESS
}

pub fn pipe(guest: &mut Guest, kernel: &mut Kernel, result: Value, flags: Value) -> Reply {
    let flags = guest.int(flags)? as u32;
    if flags & !(flag::CLOSE_ON_EXEC | flag::NONBLOCK) != 0 {
        return unsupported(format_args!("`pipe2` with the flags {flags:#o}"));
    }
    let reader = free_descriptor(guest, kernel, 0)?;
    let ends = [(reader, flag::READ_ONLY), (free_descriptor(guest, kernel, reader + 1)?, flag::WRITE_ONLY)];
    guest.write_fields(result, &ends.map(|(number, _)| (Value::Number(number.into()), 4)))?;
    let node = Node::new(Kind::Pipe(0), 0o600, kernel.user(), stamp_now(guest, kernel));
    let pipe = kernel.tree.add(Node { device: kernel.node(Id::OUTPUT).device, ..node });
    for (number, access) in ends {
        let opening = Opening::new(pipe, access | flags & flag::NONBLOCK);
        kernel.descriptors.open(number, opening, flags & flag::CLOSE_ON_EXEC != 0);
    }
    SUCCESS
}

pub fn ioctl(guest: &mut Guest, kernel: &mut Kernel, call: Call) -> Reply {
    const FIONREAD: u32 = 0x541b;
    const FIONBIO: u32 = 0x5421;
    const FIONCLEX: u32 = 0x5450;
    const FIOCLEX: u32 = 0x5451;
    const FICLONE: u32 = 0x4004_9409;
    let [number, request, argument, ..] = call.arguments;
    let (number, opening) = usable_descriptor(guest, kernel, number)?;
    let kind = kernel.node(opening.node).kind;
    match guest.int(request)? as u32 {
        request @ (FIONCLEX | FIOCLEX) => kernel.descriptors.set_close_on_exec(number, request == FIOCLEX),
        FIONBIO => {
            let wanted = guest.load_field(argument, 0, 4)?;
            let flags = if guest.is_null(wanted)? { 0 } else { flag::NONBLOCK };
            return set_flags(kernel, number, flag::NONBLOCK, flags);
        }
        FIONREAD if matches!(kind, Kind::File(Data::Fixed(_))) => {
            return unsupported("asking how much a file of the kernel's holds");
        }
        FIONREAD if matches!(kind, Kind::File(_) | Kind::Input(_) | Kind::Pipe(_)) => {
            let (size, position) = extent_of(kernel, &kind, opening.position)?;
            let left = guest.world.subtract(64, size, position);
            if matches!(kind, Kind::Input(_)) && guest.is_less_wide(PIPE_CAPACITY, left)? {
                settle_input(guest, kernel, opening.node)?;
                if kernel.node(opening.node).is_pipe() {
                    return unsupported("asking how much of a long input is in its pipe");
                }
            }
            guest.write_structure(argument, 4, &[(0, 4, left)])?;
        }
        FICLONE => return clone_file(guest, kernel, argument, Value::Number(number.into())),
        // The requests for terminals, up to those that any descriptor takes.
        0x5401..=0x541a | 0x802c_542a if matches!(kind, Kind::Random(_)) => return Err(Errno::Invalid.into()),
        0x5401..=0x541a | 0x802c_542a => return Err(Errno::NotTerminal.into()),
        request => return unsupported(format_args!("`ioctl` {request:#x}")),
    }
    SUCCESS
}

pub fn fsync(guest: &mut Guest, kernel: &mut Kernel, number: Value) -> Reply {
    let (_, opening) = settled_descriptor(guest, kernel, number)?;
    require(matches!(kernel.node(opening.node).kind, Kind::File(_) | Kind::Folder(_)), Errno::Invalid)?;
    SUCCESS
}

/// No other process holds a lock, so only another opening of this one can be in the way.
pub fn flock(guest: &mut Guest, kernel: &mut Kernel, number: Value, operation: Value) -> Reply {
    const NONBLOCKING: i32 = 4;
    const MANDATORY: i32 = 32;
    let operation = guest.int(operation)?;
    if operation & MANDATORY != 0 {
        return unsupported("a mandatory lock");
    }
    require([1, 2, 8].contains(&(operation & !NONBLOCKING)), Errno::Invalid)?;
    let (_, opening) = usable_descriptor(guest, kernel, number)?;
    // A mapping keeps its opening, and so its lock, after the descriptor is closed.
    let is_mapped = kernel.node(opening.node).sharing != Sharing::None;
    if is_mapped || kernel.descriptors.openings_of(opening.node).count() > 1 {
        return unsupported("locking a file that is mapped or open twice");
    }
    guest.linux.rely_on(Reliance::FileSystem);
    SUCCESS
}
