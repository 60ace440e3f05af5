//! From a path to a node, as path_resolution(7) describes.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use nix::libc::{AT_EMPTY_PATH, AT_FDCWD, AT_SYMLINK_NOFOLLOW};
use surely_machine::Value;

use super::{
    PathAt, Pathname, check_exposed, expose_emptied, is_seeking_library, mark_read, open_descriptor, respell,
};
use crate::Reliance;
use crate::guest::{Guest, unsupported};
use crate::host::Fact;
use crate::kernel::vfs::{
    Exposure, Found, Id, Kind, Listing, MOST_LINKS, Name, Node, Temporaries, neighbours,
};
use crate::kernel::{Errno, Kernel, Reply, require};

pub const READ: u16 = 4;
pub const WRITE: u16 = 2;
pub const EXECUTE: u16 = 1;

const NAME_MAX: usize = 255;

/// What a lookup does with a path's last component.
#[derive(Clone, Copy)]
pub struct Last {
    /// Whether a link there is followed.
    pub follows: bool,
    /// Whether the file there is about to be emptied.
    pub empties: bool,
}

impl Last {
    pub const ENTRY: Self = Self { follows: false, empties: false };
}

/// Where a path leads.
pub struct Place {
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
        AT_FDCWD => Ok(kernel.tasks.group().context.working_folder),
        _ => Ok(open_descriptor(guest, kernel, at)?.1.node),
    }
}

/// The node at a path, which must exist. The flags are those of `fstatat`.
pub fn resolve(guest: &mut Guest, kernel: &mut Kernel, path: PathAt, flags: i32) -> Reply<Id> {
    if flags & AT_EMPTY_PATH != 0 && guest.is_null(path.pointer)? {
        return unsupported("a null path, which only some kernels take for an empty one,");
    }
    let path = path.load(guest, kernel)?;
    if path.bytes.is_empty() && flags & AT_EMPTY_PATH != 0 {
        return path_origin(guest, kernel, path.at);
    }
    let follows = flags & AT_SYMLINK_NOFOLLOW == 0 || path.bytes.ends_with(b"/");
    let place = locate(guest, kernel, &path, Last { follows, empties: false })?;
    existing_node(kernel, &place)
}

/// The flags that a program gives for [`resolve`]. Some `others` may be among them.
pub fn lookup_flags(guest: &mut Guest, flags: Value, others: i32) -> Reply<i32> {
    let flags = guest.int(flags)?;
    require(flags & !(AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH | others) == 0, Errno::Invalid).and(Ok(flags))
}

pub fn existing_node(kernel: &Kernel, place: &Place) -> Reply<Id> {
    let id = place.node.ok_or(Errno::NoEntry)?;
    require(!place.has_slash || kernel.node(id).is_folder(), Errno::NotFolder)?;
    Ok(id)
}

/// The entry that a path names, and not what a link there leads to.
pub fn locate_entry(guest: &mut Guest, kernel: &mut Kernel, path: PathAt) -> Reply<Place> {
    let path = path.load(guest, kernel)?;
    locate(guest, kernel, &path, Last::ENTRY)
}

/// Where a path leads. All but its last component must exist.
pub fn locate(guest: &mut Guest, kernel: &mut Kernel, path: &Pathname, last: Last) -> Reply<Place> {
    let (at, path, follows) = (path.at, &path.bytes, last.follows);
    require(!path.is_empty(), Errno::NoEntry)?;
    let mut folder = if path[0] == b'/' { Id::ROOT } else { path_origin(guest, kernel, at)? };
    let (mut rest, mut has_slash, mut links) =
        (components(path).collect::<Vec<Name>>(), path.ends_with(b"/"), 0);
    while let Some(name) = rest.pop() {
        let name = respell(guest, kernel, folder, name)?;
        neighbours::meet(guest, kernel, folder, &name)?;
        let node = child_of(guest, kernel, folder, &name, &rest)?;
        let is_descriptor = kernel.node(folder).folder().is_some_and(|it| it.listing == Listing::Descriptors);
        match node.map(|id| (id, kernel.node(id).kind)) {
            Some(_) if guest.space.helper.is_some() && &*name == b"exe" && is_own_process(kernel, folder) => {
                return unsupported("asking for /proc/self/exe in another program");
            }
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
                if last.empties && rest.is_empty() && !has_slash {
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
        kernel.linux.rely_on(Fact::Processors);
    }
}

/// What a folder holds by a name. `rest` is what the path goes on with, last first.
pub fn child_of(guest: &Guest, kernel: &Kernel, id: Id, name: &Name, rest: &[Name]) -> Reply<Option<Id>> {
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
            guest.linux.rely_on(Fact::Descriptors);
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
            // Nor those that single runs have made of their luck.
            if matches!(id, Id::Given(_)) && !is_seeking_library(guest) && guest.machine.valuation().is_none()
            {
                given.consulted.note_absent(whole());
            }
            Ok(None)
        }
        Found::Unusable => unsupported(format_args!("the special file {}", whole().display())),
    }
}
