//! Calls that change the names in a folder.

use std::sync::Arc;

use nix::libc::{AT_REMOVEDIR, AT_SYMLINK_FOLLOW, AT_SYMLINK_NOFOLLOW};
use surely_machine::Value;

use super::{
    EXECUTE, GROUP_EXECUTES, Last, PathAt, Pathname, Place, SET_GROUP, WRITE, change_contents, change_status,
    check_mount, check_rights, child_of, existing_node, is_in_group, load_path, locate, locate_entry,
    not_given, resolve, stamp_now,
};
use crate::guest::{Guest, unsupported};
use crate::kernel::vfs::{Exposure, Folder, Id, Kind, Listing, Name, Node, neighbours};
use crate::kernel::{Errno, Kernel, Reply, SUCCESS, require};

/// In a folder with this permission, only an entry's owner may remove it.
const STICKY: u16 = 0o1000;

/// Fails unless names can be added to a folder and removed from it.
pub fn check_changeable(kernel: &Kernel, id: Id) -> Reply<()> {
    let node = kernel.node(id);
    require(node.links > 0, Errno::NoEntry)?;
    match node.folder().map(|folder| folder.listing) {
        Some(Listing::Kernel | Listing::Descriptors) => unsupported("changing a folder of the kernel's"),
        _ => check_mount(kernel, id).and_then(|()| check_rights(kernel, &node, WRITE | EXECUTE)),
    }
}

fn check_removable(kernel: &Kernel, place: &Place, node: &Node) -> Reply<()> {
    check_changeable(kernel, place.folder)?;
    let (folder, user) = (kernel.node(place.folder), kernel.user());
    if node.is_folder() && node.device != folder.device {
        return unsupported("removing a mount point");
    }
    let is_owner = user.is_root() || [folder.owner.id, node.owner.id].contains(&user.id);
    require(folder.permissions & STICKY == 0 || is_owner, Errno::NotPermitted)
}

/// Gives a name to a node, or to none. A folder's link to its parent counts among the parent's.
pub fn set_entry(guest: &mut Guest, kernel: &mut Kernel, place: &Place, node: Option<Id>) {
    let [lost, gained] =
        [place.node, node].map(|id| u32::from(id.is_some_and(|id| kernel.node(id).is_folder())));
    kernel.tree.names.insert((place.folder, Arc::clone(&place.name)), node);
    change_contents(guest, kernel, place.folder, |folder| {
        folder.links = (folder.links + gained).saturating_sub(lost).max(1);
    });
}

/// Counts that a node has lost a name.
fn drop_link(guest: &mut Guest, kernel: &mut Kernel, id: Id) {
    let node = kernel.node(id);
    let links = if node.is_folder() { 0 } else { node.links.saturating_sub(1) };
    let is_in_use = node.is_folder() || kernel.descriptors.openings_of(id).next().is_some();
    if links > 0 || is_in_use {
        change_status(guest, kernel, id, |node| node.links = links);
    } else {
        // Nobody can ask when that was, and a time would keep apart the orders in which files were removed.
        kernel.change_node(id, |node| node.links = 0);
    }
}

/// A place for a new name that is not a folder's.
fn vacancy(guest: &mut Guest, kernel: &mut Kernel, path: PathAt) -> Reply<Place> {
    let place = locate_entry(guest, kernel, path)?;
    require(place.node.is_none(), Errno::Exists)?;
    require(!place.has_slash, Errno::NoEntry)?;
    check_changeable(kernel, place.folder)?;
    Ok(place)
}

/// A folder's entries, apart from `.` and `..`.
pub fn folder_entries(guest: &Guest, kernel: &Kernel, id: Id) -> Reply<Vec<(Name, Id)>> {
    let (given, tree) = (&guest.linux.settings.given, &kernel.tree);
    if kernel.node(id).folder().is_some_and(|folder| folder.listing != Listing::Plain) {
        return unsupported(format_args!("listing {}", given.path(id).display()));
    }
    if kernel.node(id).exposure < Exposure::Public {
        return Err(not_given("lists", &[given.path(id)]).into());
    }
    let Some(names) = given.names(id) else {
        return unsupported(format_args!("{}, which is unreadable or too large,", given.path(id).display()));
    };
    let mut entries = Vec::new();
    for name in names.into_iter().filter(|name| !tree.names.contains_key(&(id, Arc::clone(name)))) {
        entries.extend(child_of(guest, kernel, id, &name, &[])?.map(|child| (name, child)));
    }
    entries.extend(tree.changes_in(id).filter_map(|(name, child)| Some((Arc::clone(name), child?))));
    Ok(entries)
}

pub fn mkdir(guest: &mut Guest, kernel: &mut Kernel, path: PathAt, mode: Value) -> Reply {
    let (path, mode) = (path.load(guest, kernel)?, guest.int(mode)?);
    make_folder(guest, kernel, &path, mode as u16)
}

pub fn make_folder(guest: &mut Guest, kernel: &mut Kernel, path: &Pathname, mode: u16) -> Reply {
    let place = locate(guest, kernel, path, Last::ENTRY)?;
    require(place.node.is_none(), Errno::Exists)?;
    check_changeable(kernel, place.folder)?;
    let permissions = mode & 0o1777 & !kernel.tasks.group().context.umask;
    let folder = Folder { parent: place.folder, name: Arc::clone(&place.name), listing: Listing::Plain };
    create(guest, kernel, &place, Kind::Folder(folder), permissions)
}

pub fn symlink(guest: &mut Guest, kernel: &mut Kernel, target: Value, path: PathAt) -> Reply {
    let target = load_path(guest, kernel, target)?;
    require(!target.is_empty(), Errno::NoEntry)?;
    let place = vacancy(guest, kernel, path)?;
    create(guest, kernel, &place, Kind::Link(target.into()), 0o777)
}

/// A folder that has the set-group bit hands on its group, and to a folder the bit too.
pub fn new_node(guest: &mut Guest, kernel: &mut Kernel, folder: Id, kind: Kind, permissions: u16) -> Node {
    let (folder, mut node) =
        (kernel.node(folder), Node::new(kind, permissions, kernel.user(), stamp_now(guest, kernel)));
    node.device = folder.device;
    if folder.permissions & SET_GROUP != 0 {
        node.owner.group = folder.owner.group;
        if matches!(node.kind, Kind::Folder(_)) {
            node.permissions |= SET_GROUP;
        } else if permissions & GROUP_EXECUTES != 0
            && !kernel.user().is_root()
            && !is_in_group(kernel, node.owner.group)
        {
            node.permissions &= !SET_GROUP;
        }
    }
    node
}

fn create(guest: &mut Guest, kernel: &mut Kernel, place: &Place, kind: Kind, permissions: u16) -> Reply {
    let node = new_node(guest, kernel, place.folder, kind, permissions);
    let id = kernel.tree.add(node);
    set_entry(guest, kernel, place, Some(id));
    SUCCESS
}

pub fn link(guest: &mut Guest, kernel: &mut Kernel, old: PathAt, path: PathAt, flags: Value) -> Reply {
    let id = match guest.int(flags)? {
        0 => resolve(guest, kernel, old, AT_SYMLINK_NOFOLLOW)?,
        AT_SYMLINK_FOLLOW => resolve(guest, kernel, old, 0)?,
        flags => return unsupported(format_args!("`linkat` with the flags {flags:#x}")),
    };
    let (place, node) = (vacancy(guest, kernel, path)?, kernel.node(id));
    require(node.device == kernel.node(place.folder).device, Errno::CrossDevice)?;
    require(!node.is_folder(), Errno::NotPermitted)?;
    if !matches!(node.kind, Kind::File(_) | Kind::Link(_)) || node.owner.id != kernel.user().id {
        return unsupported("a link to a special file, or to another user's");
    }
    if node.links == 0 {
        return unsupported("a link to a file that has no name");
    }
    set_entry(guest, kernel, &place, Some(id));
    change_status(guest, kernel, id, |node| node.links += 1);
    SUCCESS
}

pub fn unlink(guest: &mut Guest, kernel: &mut Kernel, path: PathAt, flags: Value) -> Reply {
    let flags @ (0 | AT_REMOVEDIR) = guest.int(flags)? else { return Err(Errno::Invalid.into()) };
    let place = locate_entry(guest, kernel, path)?;
    let id = existing_node(kernel, &place)?;
    let node = kernel.node(id);
    match (flags, &*place.name) {
        (AT_REMOVEDIR, b".") => return Err(Errno::Invalid.into()),
        (AT_REMOVEDIR, b"") => return Err(Errno::Busy.into()),
        (AT_REMOVEDIR, _) => require(place.is_entry(), Errno::NotEmpty)?,
        _ => require(place.is_entry(), Errno::IsFolder)?,
    }
    check_removable(kernel, &place, &node)?;
    check_replaceable(guest, kernel, id, flags == AT_REMOVEDIR)?;
    set_entry(guest, kernel, &place, None);
    drop_link(guest, kernel, id);
    SUCCESS
}

/// Fails unless a node is an empty folder where one is expected, and no folder elsewhere.
fn check_replaceable(guest: &mut Guest, kernel: &Kernel, id: Id, expects_folder: bool) -> Reply<()> {
    match (kernel.node(id).is_folder(), expects_folder) {
        (true, true) if neighbours::has_contents(guest, kernel, id)? => Err(Errno::NotEmpty.into()),
        (true, true) => require(folder_entries(guest, kernel, id)?.is_empty(), Errno::NotEmpty),
        (true, false) => Err(Errno::IsFolder.into()),
        (false, true) => Err(Errno::NotFolder.into()),
        (false, false) => Ok(()),
    }
}

/// Whether a folder is another, or lies below it.
fn is_within(kernel: &Kernel, folder: Id, other: Id) -> bool {
    let parent = |&id: &Id| kernel.node(id).folder().map(|it| it.parent).filter(|_| id != Id::ROOT);
    std::iter::successors(Some(folder), parent).any(|id| id == other)
}

pub fn rename(guest: &mut Guest, kernel: &mut Kernel, old: PathAt, new: PathAt, flags: Value) -> Reply {
    const NO_REPLACE: i32 = 1;
    let flags = guest.int(flags)?;
    let (from, to) = (locate_entry(guest, kernel, old)?, locate_entry(guest, kernel, new)?);
    if flags & !NO_REPLACE != 0 || !from.is_entry() || !to.is_entry() {
        return unsupported("exchanging two names, or renaming `.`");
    }
    require(kernel.node(from.folder).device == kernel.node(to.folder).device, Errno::CrossDevice)?;
    require(flags == 0 || from.node.is_none() || to.node.is_none(), Errno::Exists)?;
    let id = existing_node(kernel, &from)?;
    let node = kernel.node(id);
    require(node.is_folder() || !to.has_slash, Errno::NotFolder)?;
    require(!is_within(kernel, to.folder, id), Errno::Invalid)?;
    if to.node == Some(id) {
        return SUCCESS;
    }
    check_removable(kernel, &from, &node)?;
    check_changeable(kernel, to.folder)?;
    if from.folder != to.folder {
        // A folder's `..` changes.
        check_rights(kernel, &node, if node.is_folder() { WRITE } else { 0 })?;
    }
    if let Some(replaced) = to.node {
        require(!is_within(kernel, from.folder, replaced), Errno::NotEmpty)?;
        check_removable(kernel, &to, &kernel.node(replaced))?;
        check_replaceable(guest, kernel, replaced, node.is_folder())?;
        drop_link(guest, kernel, replaced);
    }
    set_entry(guest, kernel, &from, None);
    set_entry(guest, kernel, &to, Some(id));
    change_status(guest, kernel, id, |node| {
        if let Kind::Folder(folder) = &mut node.kind {
            (folder.parent, folder.name) = (to.folder, to.name);
        }
    });
    SUCCESS
}
