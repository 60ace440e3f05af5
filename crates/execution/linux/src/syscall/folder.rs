//! Calls that change the names in a folder.

use std::sync::Arc;

use surely_machine::Value;

use super::lookup::{EXECUTE, NO_FOLLOW, Place, REMOVE_FOLDER, WRITE};
use super::metadata::{GROUP_EXECUTES, SET_GROUP};
use super::private::not_given;
use super::{Errno, Failure, Reply, SUCCESS, require};
use crate::task::{Task, unsupported};
use crate::vfs::{Exposure, Folder, Id, Kind, Listing, Name, Node};

/// In a folder with this permission, only an entry's owner may remove it.
const STICKY: u16 = 0o1000;

impl Task<'_, '_> {
    /// Fails unless names can be added to a folder and removed from it.
    pub(super) fn check_changeable(&self, id: Id) -> Result<(), Failure> {
        let node = self.node(id);
        require(node.links > 0, Errno::NoEntry)?;
        match node.folder().map(|folder| folder.listing) {
            Some(Listing::Kernel | Listing::Descriptors) => unsupported("changing a folder of the kernel's"),
            _ => self.check_mount(id).and_then(|()| self.check_rights(&node, WRITE | EXECUTE)),
        }
    }

    fn check_removable(&self, place: &Place, node: &Node) -> Result<(), Failure> {
        self.check_changeable(place.folder)?;
        let (folder, user) = (self.node(place.folder), self.user());
        if node.is_folder() && node.device != folder.device {
            return unsupported("removing a mount point");
        }
        let is_owner = user.is_root() || [folder.owner.id, node.owner.id].contains(&user.id);
        require(folder.permissions & STICKY == 0 || is_owner, Errno::NotPermitted)
    }

    /// Gives a name to a node, or to none. A folder's link to its parent counts among the parent's.
    pub(super) fn set_entry(&mut self, place: &Place, node: Option<Id>) {
        let [lost, gained] =
            [place.node, node].map(|id| u32::from(id.is_some_and(|id| self.node(id).is_folder())));
        self.process.shape.tree.names.insert((place.folder, Arc::clone(&place.name)), node);
        self.change_contents(place.folder, |folder| {
            folder.links = (folder.links + gained).saturating_sub(lost).max(1);
        });
    }

    /// Counts that a node has lost a name.
    fn drop_link(&mut self, id: Id) {
        let (node, shape) = (self.node(id), &self.process.shape);
        let links = if node.is_folder() { 0 } else { node.links.saturating_sub(1) };
        let is_in_use = node.is_folder() || shape.descriptors.openings_of(id).next().is_some();
        if links > 0 || is_in_use {
            self.change_status(id, |node| node.links = links);
        } else {
            // Nobody can ask when that was, and a time would keep apart the orders in which files were removed.
            self.change_node(id, |node| node.links = 0);
        }
    }

    /// A place for a new name that is not a folder's.
    fn vacancy(&mut self, at: Value, path: Value) -> Result<Place, Failure> {
        let place = self.entry(at, path)?;
        require(place.node.is_none(), Errno::Exists)?;
        require(!place.has_slash, Errno::NoEntry)?;
        self.check_changeable(place.folder)?;
        Ok(place)
    }

    /// A folder's entries, apart from `.` and `..`.
    pub(super) fn entries(&self, id: Id) -> Result<Vec<(Name, Id)>, Failure> {
        let (given, tree) = (&self.linux.settings.given, &self.process.shape.tree);
        if self.node(id).folder().is_some_and(|folder| folder.listing != Listing::Plain) {
            return unsupported(format_args!("listing {}", given.path(id).display()));
        }
        if self.node(id).exposure < Exposure::Public {
            return Err(not_given("lists", &[given.path(id)]).into());
        }
        let Some(names) = given.names(id) else {
            return unsupported(format_args!(
                "{}, which is unreadable or too large,",
                given.path(id).display()
            ));
        };
        let mut entries = Vec::new();
        for name in names.into_iter().filter(|name| !tree.names.contains_key(&(id, Arc::clone(name)))) {
            entries.extend(self.child(id, &name, &[])?.map(|child| (name, child)));
        }
        entries.extend(tree.changes_in(id).filter_map(|(name, child)| Some((Arc::clone(name), child?))));
        Ok(entries)
    }

    pub(super) fn mkdir(&mut self, at: Value, path: Value, mode: Value) -> Reply {
        let (path, mode) = (self.path(path)?, self.int(mode)?);
        self.make_folder(at, &path, mode as u16)
    }

    pub(super) fn make_folder(&mut self, at: Value, path: &[u8], mode: u16) -> Reply {
        let place = self.locate(at, path, false)?;
        require(place.node.is_none(), Errno::Exists)?;
        self.check_changeable(place.folder)?;
        let permissions = mode & 0o1777 & !self.process.shape.tree.umask;
        let folder = Folder { parent: place.folder, name: Arc::clone(&place.name), listing: Listing::Plain };
        self.create(&place, Kind::Folder(folder), permissions)
    }

    pub(super) fn symlink(&mut self, target: Value, at: Value, path: Value) -> Reply {
        let target = self.path(target)?;
        require(!target.is_empty(), Errno::NoEntry)?;
        let place = self.vacancy(at, path)?;
        self.create(&place, Kind::Link(target.into()), 0o777)
    }

    /// A folder that has the set-group bit hands on its group, and to a folder the bit too.
    pub(super) fn new_node(&mut self, folder: Id, kind: Kind, permissions: u16) -> Node {
        let (folder, mut node) = (self.node(folder), Node::new(kind, permissions, self.user(), self.stamp()));
        node.device = folder.device;
        if folder.permissions & SET_GROUP != 0 {
            node.owner.group = folder.owner.group;
            if matches!(node.kind, Kind::Folder(_)) {
                node.permissions |= SET_GROUP;
            } else if permissions & GROUP_EXECUTES != 0
                && !self.user().is_root()
                && !self.is_in_group(node.owner.group)
            {
                node.permissions &= !SET_GROUP;
            }
        }
        node
    }

    fn create(&mut self, place: &Place, kind: Kind, permissions: u16) -> Reply {
        let node = self.new_node(place.folder, kind, permissions);
        let id = self.process.shape.tree.add(node);
        self.set_entry(place, Some(id));
        SUCCESS
    }

    pub(super) fn link(&mut self, [old_at, old]: [Value; 2], [at, path]: [Value; 2], flags: Value) -> Reply {
        const FOLLOW: i32 = 0x400;
        let id = match self.int(flags)? {
            0 => self.resolve(old_at, old, NO_FOLLOW)?,
            FOLLOW => self.resolve(old_at, old, 0)?,
            flags => return unsupported(format_args!("`linkat` with the flags {flags:#x}")),
        };
        let (place, node) = (self.vacancy(at, path)?, self.node(id));
        require(node.device == self.node(place.folder).device, Errno::CrossDevice)?;
        require(!node.is_folder(), Errno::NotPermitted)?;
        if !matches!(node.kind, Kind::File(_) | Kind::Link(_)) || node.owner.id != self.user().id {
            return unsupported("a link to a special file, or to another user's");
        }
        if node.links == 0 {
            return unsupported("a link to a file that has no name");
        }
        self.set_entry(&place, Some(id));
        self.change_status(id, |node| {
            node.links += 1;
        });
        SUCCESS
    }

    pub(super) fn unlink(&mut self, at: Value, path: Value, flags: Value) -> Reply {
        let flags @ (0 | REMOVE_FOLDER) = self.int(flags)? else { return Err(Errno::Invalid.into()) };
        let place = self.entry(at, path)?;
        let id = self.existing(&place)?;
        let node = self.node(id);
        match (flags, &*place.name) {
            (REMOVE_FOLDER, b".") => return Err(Errno::Invalid.into()),
            (REMOVE_FOLDER, b"") => return Err(Errno::Busy.into()),
            (REMOVE_FOLDER, _) => require(place.is_entry(), Errno::NotEmpty)?,
            _ => require(place.is_entry(), Errno::IsFolder)?,
        }
        self.check_removable(&place, &node)?;
        self.check_replaceable(id, flags == REMOVE_FOLDER)?;
        self.set_entry(&place, None);
        self.drop_link(id);
        SUCCESS
    }

    /// Fails unless a node is an empty folder where one is expected, and no folder elsewhere.
    fn check_replaceable(&self, id: Id, expects_folder: bool) -> Result<(), Failure> {
        match (self.node(id).is_folder(), expects_folder) {
            (true, true) => require(self.entries(id)?.is_empty(), Errno::NotEmpty),
            (true, false) => Err(Errno::IsFolder.into()),
            (false, true) => Err(Errno::NotFolder.into()),
            (false, false) => Ok(()),
        }
    }

    /// Whether a folder is another, or lies below it.
    fn is_within(&self, folder: Id, other: Id) -> bool {
        let parent = |&id: &Id| self.node(id).folder().map(|it| it.parent).filter(|_| id != Id::ROOT);
        std::iter::successors(Some(folder), parent).any(|id| id == other)
    }

    pub(super) fn rename(
        &mut self,
        [old_at, old]: [Value; 2],
        [new_at, new]: [Value; 2],
        flags: Value,
    ) -> Reply {
        const NO_REPLACE: i32 = 1;
        let (flags, from, to) = (self.int(flags)?, self.entry(old_at, old)?, self.entry(new_at, new)?);
        if flags & !NO_REPLACE != 0 || !from.is_entry() || !to.is_entry() {
            return unsupported("exchanging two names, or renaming `.`");
        }
        require(self.node(from.folder).device == self.node(to.folder).device, Errno::CrossDevice)?;
        require(flags == 0 || from.node.is_none() || to.node.is_none(), Errno::Exists)?;
        let id = self.existing(&from)?;
        let node = self.node(id);
        require(node.is_folder() || !to.has_slash, Errno::NotFolder)?;
        require(!self.is_within(to.folder, id), Errno::Invalid)?;
        if to.node == Some(id) {
            return SUCCESS;
        }
        self.check_removable(&from, &node)?;
        self.check_changeable(to.folder)?;
        if from.folder != to.folder {
            // A folder's `..` changes.
            self.check_rights(&node, if node.is_folder() { WRITE } else { 0 })?;
        }
        if let Some(replaced) = to.node {
            require(!self.is_within(from.folder, replaced), Errno::NotEmpty)?;
            self.check_removable(&to, &self.node(replaced))?;
            self.check_replaceable(replaced, node.is_folder())?;
            self.drop_link(replaced);
        }
        self.set_entry(&from, None);
        self.set_entry(&to, Some(id));
        self.change_status(id, |node| {
            if let Kind::Folder(folder) = &mut node.kind {
                (folder.parent, folder.name) = (to.folder, to.name);
            }
        });
        SUCCESS
    }
}
