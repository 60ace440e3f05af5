//! Opening a path, and the calls that only look at one.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use imbl::Vector;
use nix::libc::{AT_EACCESS, AT_EMPTY_PATH, AT_SYMLINK_NOFOLLOW};
use surely_machine::{PAGE, Value};

use super::{
    EXECUTE, Last, PathAt, Pathname, READ, WRITE, check_changeable, check_mount, check_owner, check_rights,
    existing_node, free_descriptor, is_own_process, locate, lookup_flags, mark_read, new_node, not_given,
    open_maps, replace_contents, resolve, set_entry, settle_input, write_characters,
};
use crate::Reliance;
use crate::guest::{Guest, Phase, ZERO, unsupported};
use crate::kernel::vfs::{Data, Id, Kind, Node, Opening, flag, neighbours};
use crate::kernel::{Errno, Kernel, Reply, SUCCESS, require};
use crate::objects::Library;

/// Whether the loader's own code makes the call. On x86 it also lends the C library its way into the kernel.
fn is_loaders_call(guest: &Guest) -> bool {
    let caller = guest.machine.calls().last().and_then(|call| guest.object_at(call.return_to));
    guest.linux.objects.is_in_loader(guest.machine) && caller.is_none_or(|(caller, _)| caller.is_loader)
}

/// Whether the loader is asking, rather than a library's constructor or the program.
pub fn is_loader(guest: &Guest) -> bool {
    guest.lifecycle.phase == Phase::Loading && is_loaders_call(guest)
}

/// The same, or the loader is at work for `dlopen`. In musl that cannot be told from the rest of the library.
pub fn is_seeking_library(guest: &Guest) -> bool {
    is_loader(guest) || is_loaders_call(guest) && !guest.linux.is_musl
}

/// The flags that a file is opened with, whatever the program asks for.
pub fn implied_open_flags(kernel: &Kernel) -> u32 {
    if kernel.world.width == 64 { kernel.dialect().open_flags().large_file } else { 0 }
}

pub fn open(guest: &mut Guest, kernel: &mut Kernel, path: PathAt, flags: Value, mode: Value) -> Reply {
    let (flags, path) = (guest.int(flags)?, path.load(guest, kernel)?);
    open_path(guest, kernel, &path, flags as u32, mode)
}

pub fn open_path(guest: &mut Guest, kernel: &mut Kernel, path: &Pathname, flags: u32, mode: Value) -> Reply {
    const FOR_OPENING: u32 =
        flag::CREATE | flag::EXCLUSIVE | flag::NO_TERMINAL | flag::TRUNCATE | flag::CLOSE_ON_EXEC;
    const STATUS: u32 = flag::APPEND | flag::NONBLOCK | flag::SYNC | flag::NO_ATIME;
    const KEPT: u32 = STATUS | flag::ACCESS | flag::PATH | flag::TEMPORARY;
    let (mut flags, own) = (flags | implied_open_flags(kernel), kernel.dialect().open_flags());
    if flags & flag::SYNC != 0 {
        flags |= flag::DATA_SYNC;
    }
    if flags & flag::PATH != 0 {
        flags &= flag::PATH | flag::CLOSE_ON_EXEC | own.folder | own.no_follow;
    }
    if flags & !(FOR_OPENING | KEPT | own.large_file | own.folder | own.no_follow) != 0
        || flags & flag::ACCESS == flag::ACCESS
    {
        return unsupported(format_args!("`open` with the flags {flags:#o}"));
    }
    let number = free_descriptor(guest, kernel, 0)?;
    let library = match is_seeking_library(guest) {
        true => open_library(kernel, Path::new(OsStr::from_bytes(&path.bytes)))?,
        false => None,
    };
    let node = library.map_or_else(|| open_node(guest, kernel, path, flags, mode), Ok)?;
    let opening = Opening::new(node, flags & !FOR_OPENING);
    kernel.descriptors.open(number, opening, flags & flag::CLOSE_ON_EXEC != 0);
    Ok(Value::Number(number.into()))
}

/// The library at a path, if there is one. It is the host's, and knows nothing of what the program has done.
fn open_library(kernel: &Kernel, path: &Path) -> Reply<Option<Id>> {
    const MADE_UP: [&str; 3] = ["/dev/fd", "/dev/stdin", "/proc/self/fd"];
    let (tree, given) = (&kernel.tree, &kernel.linux.settings.given);
    let is_rewritten = |(&id, node): (&Id, &Node)| {
        matches!(node.kind, Kind::File(Data::Written(_))) && given.path(id).file_name() == path.file_name()
    };
    if MADE_UP.iter().any(|root| path.starts_with(root))
        || given.input.as_deref() == Some(path)
        || path.is_relative() && kernel.tasks.group().context.working_folder != given.working_folder
        || tree.names.keys().any(|(_, name)| path.iter().any(|part| part.as_bytes() == &**name))
        || tree.nodes.iter().any(is_rewritten)
    {
        return unsupported("loading a library from the input, or by a path that the program has changed,");
    }
    let library = kernel.linux.objects.find(&kernel.linux.settings, path);
    if let Some(x86) = &kernel.linux.x86 {
        x86.glibc.check_loading(kernel.linux, path, library.usable().as_deref())?;
    }
    match library {
        Library::Usable(known) => Ok(Some(Id::Library(known.file.id as u32))),
        Library::Private(path) => Err(not_given("loads", &[path]).into()),
        Library::PassedOver => Err(Errno::NoEntry.into()),
        Library::None => Ok(None),
    }
}

/// Fails unless a node's contents may be changed, which those of the running program may not.
pub fn check_writable(kernel: &Kernel, id: Id) -> Reply<()> {
    let settings = &kernel.linux.settings;
    check_mount(kernel, id)?;
    check_rights(kernel, &kernel.node(id), WRITE)?;
    require(settings.given.program != Some(id) || settings.library.is_some(), Errno::TextBusy)
}

fn open_node(guest: &mut Guest, kernel: &mut Kernel, path: &Pathname, flags: u32, mode: Value) -> Reply<Id> {
    let (has, own) = (|flag: u32| flags & flag != 0, kernel.dialect().open_flags());
    let (is_exclusive, writes) = (has(flag::CREATE) && has(flag::EXCLUSIVE), has(flag::ACCESS));
    require(!has(flag::TEMPORARY) || writes && has(own.folder), Errno::Invalid)?;
    require(!has(flag::CREATE) || !has(own.folder), Errno::Invalid)?;
    let follows =
        if path.bytes.ends_with(b"/") { !has(flag::CREATE) } else { !is_exclusive && !has(own.no_follow) };
    let empties = has(flag::TRUNCATE) && writes && !is_exclusive && !has(own.folder);
    let place = locate(guest, kernel, path, Last { follows, empties })?;
    require(!has(flag::CREATE) || !place.has_slash || !place.is_entry(), Errno::IsFolder)?;
    if has(flag::CREATE) && place.node.is_none() {
        return create_file(guest, kernel, place.folder, mode, 1)
            .inspect(|&id| set_entry(guest, kernel, &place, Some(id)));
    }
    let id = existing_node(kernel, &place)?;
    settle_input(guest, kernel, id)?;
    let node = kernel.node(id);
    require(!is_exclusive, Errno::Exists)?;
    require(!has(own.folder) || node.is_folder(), Errno::NotFolder)?;
    if has(flag::TEMPORARY) {
        if node.links == 0 {
            return unsupported("`O_TMPFILE` in a folder that is removed");
        }
        return create_file(guest, kernel, id, mode, 0);
    }
    let changes = writes || has(flag::TRUNCATE);
    match node.kind {
        _ if has(flag::PATH) => return Ok(id),
        Kind::Link(_) => return Err(Errno::Loop.into()),
        Kind::Folder(_) if changes || has(flag::CREATE) => return Err(Errno::IsFolder.into()),
        Kind::File(Data::Maps) if !changes => return open_maps(guest, kernel, id),
        Kind::Input(_) if !writes => {}
        Kind::Output if flags & flag::ACCESS == flag::WRITE_ONLY => {}
        _ if node.is_pipe() => return unsupported("opening another end of a pipe"),
        _ => {}
    }
    if flags & flag::ACCESS != flag::WRITE_ONLY {
        check_rights(kernel, &node, READ)?;
    }
    if changes {
        check_writable(kernel, id)?;
    }
    if !has(flag::TRUNCATE) && neighbours::has_contents(guest, kernel, id)? {
        return unsupported("opening what a neighbour has left in a shared folder, unless it is empty,");
    }
    if has(flag::NO_ATIME) {
        check_owner(kernel, &node)?;
    }
    if matches!(&node.kind, Kind::File(Data::Host(file)) if file.size > i32::MAX as u64) {
        require(has(own.large_file), Errno::Overflow)?;
    }
    if has(flag::TRUNCATE) && matches!(node.kind, Kind::File(_)) {
        replace_contents(guest, kernel, id, Vector::new())?;
    }
    Ok(id)
}

/// An empty file in a folder, which is to have so many names there.
fn create_file(guest: &mut Guest, kernel: &mut Kernel, folder: Id, mode: Value, links: u32) -> Reply<Id> {
    check_changeable(kernel, folder)?;
    let permissions = guest.int(mode)? as u16 & 0o7777 & !kernel.tasks.group().context.umask;
    let node = new_node(guest, kernel, folder, Kind::File(Data::Written(0)), permissions);
    Ok(kernel.tree.add(Node { links, ..node }))
}

pub fn access(guest: &mut Guest, kernel: &mut Kernel, path: PathAt, rights: Value, flags: Value) -> Reply {
    let rights @ 0..8 = guest.int(rights)? else { return Err(Errno::Invalid.into()) };
    let id = lookup_flags(guest, flags, AT_EACCESS).and_then(|flags| resolve(guest, kernel, path, flags))?;
    check_rights(kernel, &kernel.node(id), rights as u16)?;
    if rights as u16 & WRITE != 0 {
        check_mount(kernel, id)?;
    }
    SUCCESS
}

pub fn readlink(guest: &mut Guest, kernel: &mut Kernel, path: PathAt, buffer: Value, size: Value) -> Reply {
    let size @ 1.. = guest.int(size)? else { return Err(Errno::Invalid.into()) };
    let is_empty = path.load(guest, kernel)?.bytes.is_empty();
    let id = resolve(guest, kernel, path, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH)?;
    let Kind::Link(target) = kernel.node(id).kind else {
        return Err(if is_empty { Errno::NoEntry } else { Errno::Invalid }.into());
    };
    let target = kernel.spell(&target);
    let target = &target[..target.len().min(size as usize)];
    mark_read(guest, kernel, id);
    write_characters(guest, buffer, target)?;
    Ok(Value::Number(target.len() as u64))
}

pub fn getcwd(guest: &mut Guest, kernel: &mut Kernel, buffer: Value, size: Value) -> Reply {
    guest.linux.rely_on(Reliance::WorkingFolder);
    let (mut id, mut path) = (kernel.tasks.group().context.working_folder, Vec::new());
    require(kernel.node(id).links > 0, Errno::NoEntry)?;
    while let Some(folder) = kernel.node(id).folder().filter(|_| id != Id::ROOT || path.is_empty()) {
        if is_own_process(kernel, id) {
            return unsupported("asking for the name of a working folder in /proc/self");
        }
        path = [b"/", &*folder.name, &path].concat();
        id = folder.parent;
    }
    let path = [kernel.spell(&path), vec![ZERO]].concat();
    require(path.len() as u64 <= PAGE, Errno::NameTooLong)?;
    require(guest.at_most(size, path.len() as u64)? == path.len() as u64, Errno::OutOfRange)?;
    write_characters(guest, buffer, &path)?;
    Ok(Value::Number(path.len() as u64))
}

pub fn change_folder(kernel: &mut Kernel, id: Id) -> Reply {
    let node = kernel.node(id);
    require(node.is_folder(), Errno::NotFolder)?;
    check_rights(kernel, &node, EXECUTE)?;
    kernel.tasks.group_mut().context.working_folder = id;
    SUCCESS
}
