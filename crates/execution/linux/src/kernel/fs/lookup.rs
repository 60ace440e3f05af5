//! From a path to a node, as path_resolution(7) describes.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use surely_machine::Value;

use super::descriptor::open_descriptor;
use super::open::is_seeking_library;
use super::private::{check_exposed, expose_emptied};
use super::spelling::{load_path, respell};
use super::stamps::mark_read;
use crate::guest::{Guest, unsupported};
use crate::host::Fact;
use crate::kernel::vfs::{Exposure, Found, Id, Kind, Listing, MOST_LINKS, Name, Node, Temporaries};
use crate::kernel::{Errno, Kernel, Reply, require};
use crate::reliance::Reliance;

pub const WORKING_FOLDER: i32 = -100;
/// The same, as an argument.
pub const HERE: Value = Value::Number(WORKING_FOLDER as u32 as u64);
pub const NO_FOLLOW: i32 = 0x100;
pub const REMOVE_FOLDER: i32 = 0x200;
pub const EMPTY_PATH: i32 = 0x1000;

pub const READ: u16 = 4;
pub const WRITE: u16 = 2;
pub const EXECUTE: u16 = 1;

const NAME_MAX: usize = 255;

/// What is to be done with the node at a path.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    Any,
    Emptying,
}

/// Where a path leads.
pub(super) struct Place {
    pub folder: Id,
    /// Empty for the root.
    pub name: Name,
    pub node: Option<Id>,
    /// Whether the path ends in a slash, which only a folder's may.
    pub has_slash: bool,
}

impl Place {
    /// Whether the name is one that can be removed or replaced, unlike `.` and `..`.
    pub fn is_entry(&self) -> bool {
        !matches!(&*self.name, b"" | b"." | b"..")
    }
}

/// The components of a path, last first.
fn components(path: &[u8]) -> impl Iterator<Item = Name> {
    path.rsplit(|&byte| byte == b'/').filter(|name| !name.is_empty()).map(Name::from)
}

pub fn is_in_group(kernel: &Kernel, group: u32) -> bool {
    kernel.user().group == group || kernel.linux.settings.given.groups.contains(&group)
}

/// Fails unless the user has these rights to a node.
pub fn check_rights(kernel: &Kernel, node: &Node, rights: u16) -> Reply<()> {
    let user = kernel.user();
    let class =
        if node.owner.id == user.id { 6 } else { 3 * u16::from(is_in_group(kernel, node.owner.group)) };
    let is_granted = node.permissions >> class & rights == rights;
    if !is_granted || class != 6 && node.permissions & rights != rights {
        kernel.linux.rely_on(Reliance::User);
    }
    let is_inert = rights & EXECUTE != 0 && !node.is_folder() && node.permissions & 0o111 == 0;
    require(is_granted || user.is_root() && !is_inert, Errno::Denied)
}

/// The node that a path starts from, unless it is absolute.
fn path_origin(guest: &mut Guest, kernel: &mut Kernel, at: Value) -> Reply<Id> {
    match guest.int(at)? {
        WORKING_FOLDER => Ok(kernel.context.working_folder),
        _ => Ok(open_descriptor(guest, kernel, at)?.1.node),
    }
}

/// The node at a path, which must exist. The flags are those of `fstatat`.
pub fn resolve(guest: &mut Guest, kernel: &mut Kernel, at: Value, path: Value, flags: i32) -> Reply<Id> {
    if flags & EMPTY_PATH != 0 && guest.is_null(path)? {
        return unsupported("a null path, which only some kernels take for an empty one,");
    }
    let path = load_path(guest, kernel, path)?;
    if path.is_empty() && flags & EMPTY_PATH != 0 {
        return path_origin(guest, kernel, at);
    }
    let place = locate(guest, kernel, at, &path, flags & NO_FOLLOW == 0 || path.ends_with(b"/"))?;
    existing_node(kernel, &place)
}

/// The same, for flags that the program gives. Some `others` may be among them.
pub fn resolve_with(
    guest: &mut Guest,
    kernel: &mut Kernel,
    at: Value,
    path: Value,
    flags: Value,
    others: i32,
) -> Reply<Id> {
    let flags = guest.int(flags)?;
    require(flags & !(NO_FOLLOW | EMPTY_PATH | others) == 0, Errno::Invalid)?;
    resolve(guest, kernel, at, path, flags)
}

pub fn existing_node(kernel: &Kernel, place: &Place) -> Reply<Id> {
    let id = place.node.ok_or(Errno::NoEntry)?;
    require(!place.has_slash || kernel.node(id).is_folder(), Errno::NotFolder)?;
    Ok(id)
}

/// The entry that a path names, and not what a link there leads to.
pub fn locate_entry(guest: &mut Guest, kernel: &mut Kernel, at: Value, path: Value) -> Reply<Place> {
    let path = load_path(guest, kernel, path)?;
    locate(guest, kernel, at, &path, false)
}

/// Where a path leads. All but its last component must exist.
pub fn locate(guest: &mut Guest, kernel: &mut Kernel, at: Value, path: &[u8], follows: bool) -> Reply<Place> {
    locate_for(guest, kernel, Purpose::Any, at, path, follows)
}

pub fn locate_for(
    guest: &mut Guest,
    kernel: &mut Kernel,
    purpose: Purpose,
    at: Value,
    path: &[u8],
    follows: bool,
) -> Reply<Place> {
    require(!path.is_empty(), Errno::NoEntry)?;
    let mut folder = if path[0] == b'/' { Id::ROOT } else { path_origin(guest, kernel, at)? };
    let (mut rest, mut has_slash, mut links) =
        (components(path).collect::<Vec<Name>>(), path.ends_with(b"/"), 0);
    while let Some(name) = rest.pop() {
        let name = respell(guest, kernel, folder, name)?;
        let node = look_up_child(guest, kernel, folder, &name, &rest)?;
        let is_descriptor = kernel.node(folder).folder().is_some_and(|it| it.listing == Listing::Descriptors);
        match node.map(|id| (id, kernel.node(id).kind)) {
            Some((link, Kind::Link(target))) if !target.is_empty() && (follows || !rest.is_empty()) => {
                mark_read(guest, kernel, link);
                links += 1;
                require(links <= MOST_LINKS, Errno::Loop)?;
                has_slash |= rest.is_empty() && target.ends_with(b"/");
                rest.extend(components(&target));
                folder = if target.starts_with(b"/") { Id::ROOT } else { folder };
            }
            Some(_) if is_descriptor && !follows && rest.is_empty() => {
                return unsupported("examining a link in /proc/self/fd");
            }
            Some((id, Kind::Folder(_))) if !rest.is_empty() => folder = id,
            Some((id, _)) if !follows && &*name == b"self" && is_own_process(kernel, id) => {
                return unsupported("examining the link /proc/self");
            }
            Some((id, _)) => {
                if purpose == Purpose::Emptying && rest.is_empty() && !has_slash {
                    expose_emptied(kernel, id);
                }
                check_exposed(guest, kernel, id)?;
                note_consulted(kernel, id);
                require(rest.is_empty(), Errno::NotFolder)?;
                return Ok(Place { folder, name, node, has_slash });
            }
            None if rest.is_empty() => return Ok(Place { folder, name, node, has_slash }),
            None => return Err(Errno::NoEntry.into()),
        }
    }
    Ok(Place { folder, name: Arc::from([]), node: Some(folder), has_slash })
}

/// Whether a node is `/proc/self`, which is really a link to a folder that has the process's id as its name.
pub fn is_own_process(kernel: &Kernel, id: Id) -> bool {
    kernel.linux.settings.given.path(id) == Path::new("/proc/self")
}

fn note_consulted(kernel: &Kernel, id: Id) {
    let given = &kernel.linux.settings.given;
    if kernel.node(id).exposure == Exposure::Public {
        given.consulted.note_public(given.path(id));
    } else if given.path(id).starts_with("/sys/devices/system/cpu") {
        kernel.linux.rely_on(Reliance::Host(Fact::Processors));
    }
}

/// What a folder holds by a name. `rest` is what the path goes on with, last first.
pub fn look_up_child(
    guest: &Guest,
    kernel: &Kernel,
    id: Id,
    name: &Name,
    rest: &[Name],
) -> Reply<Option<Id>> {
    let (node, given) = (kernel.node(id), &guest.linux.settings.given);
    let folder = node.folder().ok_or(Errno::NotFolder)?;
    check_rights(kernel, &node, EXECUTE)?;
    require(name.len() <= NAME_MAX || kernel.spell(name).len() <= NAME_MAX, Errno::NameTooLong)?;
    match &**name {
        b"." => return Ok(Some(id)),
        b".." => return Ok(Some(folder.parent)),
        _ if folder.listing == Listing::Descriptors => {
            let number = str::from_utf8(name).ok().and_then(|number| number.parse::<u32>().ok());
            let number = number.filter(|number| number.to_string().as_bytes() == &**name);
            let Some(number) = number else { return Ok(None) };
            guest.linux.rely_on(Reliance::Host(Fact::Descriptors));
            return Ok(kernel.descriptors.get(number)?.map(|opening| opening.node));
        }
        _ => {}
    }
    if let Some(&changed) = kernel.tree.names.get(&(id, Arc::clone(name))) {
        return Ok(changed);
    }
    if Temporaries::is_in(name) {
        return Ok(None);
    }
    let whole = || -> PathBuf {
        let names = [name].into_iter().chain(rest.iter().rev()).take_while(|it| !Temporaries::is_in(it));
        names.fold(given.path(id), |path, name| path.join(OsStr::from_bytes(name)))
    };
    match given.child(id, name) {
        Found::Node(child) => Ok(Some(child)),
        Found::Absent => {
            // The loader tries many paths for each library, which the user has no need to see.
            if matches!(id, Id::Given(_)) && !is_seeking_library(guest) {
                given.consulted.note_absent(whole());
            }
            Ok(None)
        }
        Found::Unusable => unsupported(format_args!("the special file {}", whole().display())),
    }
}
