//! From a path to a node, as path_resolution(7) describes.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use surely_machine::Value;

use super::{Errno, Failure, require};
use crate::host::Fact;
use crate::reliance::Reliance;
use crate::task::{Task, unsupported};
use crate::vfs::{
    Chance, Data, Exposure, Found, Id, Kind, Listing, MOST_LINKS, Name, Node, Stamp, Temporaries, User,
};

pub(super) const WORKING_FOLDER: i32 = -100;
/// The same, as an argument.
pub(super) const HERE: Value = Value::Number(WORKING_FOLDER as u32 as u64);
pub(super) const NO_FOLLOW: i32 = 0x100;
pub(super) const REMOVE_FOLDER: i32 = 0x200;
pub(super) const EMPTY_PATH: i32 = 0x1000;

pub(super) const READ: u16 = 4;
pub(super) const WRITE: u16 = 2;
pub(super) const EXECUTE: u16 = 1;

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

impl<'w> Task<'_, 'w> {
    pub(super) fn chance(&self) -> Chance<'w> {
        Chance { world: self.world }
    }

    pub(super) fn node(&self, id: Id) -> Node {
        match (self.process.shape.tree.nodes.get(&id), id) {
            (Some(node), _) => node.clone(),
            (None, Id::Given(index)) => self.linux.settings.given.node(index),
            (None, Id::Library(index)) => {
                let file = Arc::clone(&self.linux.files.get(index as usize).file);
                Node::new(Kind::File(Data::Library(file)), 0o755, User::ROOT, Stamp::Unordered)
            }
            (None, Id::Made(_)) => unreachable!("a path keeps every node that it has made"),
        }
    }

    pub(super) fn change_node(&mut self, id: Id, change: impl FnOnce(&mut Node)) {
        let mut node = self.node(id);
        change(&mut node);
        self.process.shape.tree.nodes.insert(id, node);
    }

    pub(super) fn user(&self) -> User {
        self.linux.settings.given.user
    }

    pub(super) fn is_in_group(&self, group: u32) -> bool {
        self.user().group == group || self.linux.settings.given.groups.contains(&group)
    }

    /// Fails unless the user has these rights to a node.
    pub(super) fn check_rights(&self, node: &Node, rights: u16) -> Result<(), Failure> {
        let user = self.user();
        let class =
            if node.owner.id == user.id { 6 } else { 3 * u16::from(self.is_in_group(node.owner.group)) };
        let is_granted = node.permissions >> class & rights == rights;
        if !is_granted || class != 6 && node.permissions & rights != rights {
            self.rely_on(Reliance::User);
        }
        let is_inert = rights & EXECUTE != 0 && !node.is_folder() && node.permissions & 0o111 == 0;
        require(is_granted || user.is_root() && !is_inert, Errno::Denied)
    }

    /// The node that a path starts from, unless it is absolute.
    fn origin(&mut self, at: Value) -> Result<Id, Failure> {
        match self.int(at)? {
            WORKING_FOLDER => Ok(self.process.shape.tree.working_folder),
            _ => Ok(self.descriptor(at)?.1.node),
        }
    }

    /// The node at a path, which must exist. The flags are those of `fstatat`.
    pub(super) fn resolve(&mut self, at: Value, path: Value, flags: i32) -> Result<Id, Failure> {
        if flags & EMPTY_PATH != 0 && self.is_null(path)? {
            return unsupported("a null path, which only some kernels take for an empty one,");
        }
        let path = self.path(path)?;
        if path.is_empty() && flags & EMPTY_PATH != 0 {
            return self.origin(at);
        }
        let place = self.locate(at, &path, flags & NO_FOLLOW == 0 || path.ends_with(b"/"))?;
        self.existing(&place)
    }

    /// The same, for flags that the program gives. Some `others` may be among them.
    pub(super) fn resolve_with(
        &mut self,
        at: Value,
        path: Value,
        flags: Value,
        others: i32,
    ) -> Result<Id, Failure> {
        let flags = self.int(flags)?;
        require(flags & !(NO_FOLLOW | EMPTY_PATH | others) == 0, Errno::Invalid)?;
        self.resolve(at, path, flags)
    }

    pub(super) fn existing(&self, place: &Place) -> Result<Id, Failure> {
        let id = place.node.ok_or(Errno::NoEntry)?;
        require(!place.has_slash || self.node(id).is_folder(), Errno::NotFolder)?;
        Ok(id)
    }

    /// The entry that a path names, and not what a link there leads to.
    pub(super) fn entry(&mut self, at: Value, path: Value) -> Result<Place, Failure> {
        let path = self.path(path)?;
        self.locate(at, &path, false)
    }

    /// Where a path leads. All but its last component must exist.
    pub(super) fn locate(&mut self, at: Value, path: &[u8], follows: bool) -> Result<Place, Failure> {
        self.locate_for(Purpose::Any, at, path, follows)
    }

    pub(super) fn locate_for(
        &mut self,
        purpose: Purpose,
        at: Value,
        path: &[u8],
        follows: bool,
    ) -> Result<Place, Failure> {
        require(!path.is_empty(), Errno::NoEntry)?;
        let mut folder = if path[0] == b'/' { Id::ROOT } else { self.origin(at)? };
        let (mut rest, mut has_slash, mut links) =
            (components(path).collect::<Vec<Name>>(), path.ends_with(b"/"), 0);
        while let Some(name) = rest.pop() {
            let name = self.respell(folder, name)?;
            let node = self.child(folder, &name, &rest)?;
            let is_descriptor =
                self.node(folder).folder().is_some_and(|it| it.listing == Listing::Descriptors);
            match node.map(|id| (id, self.node(id).kind)) {
                Some((link, Kind::Link(target))) if !target.is_empty() && (follows || !rest.is_empty()) => {
                    self.mark_read(link);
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
                Some((id, _)) if !follows && &*name == b"self" && self.is_own_process(id) => {
                    return unsupported("examining the link /proc/self");
                }
                Some((id, _)) => {
                    if purpose == Purpose::Emptying && rest.is_empty() && !has_slash {
                        self.expose_emptied(id);
                    }
                    self.check_exposed(id)?;
                    self.note_consulted(id);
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
    pub(super) fn is_own_process(&self, id: Id) -> bool {
        self.linux.settings.given.path(id) == Path::new("/proc/self")
    }

    fn note_consulted(&self, id: Id) {
        let given = &self.linux.settings.given;
        if self.node(id).exposure == Exposure::Public {
            given.consulted.note_public(given.path(id));
        } else if given.path(id).starts_with("/sys/devices/system/cpu") {
            self.rely_on(Reliance::Host(Fact::Processors));
        }
    }

    /// What a folder holds by a name. `rest` is what the path goes on with, last first.
    pub(super) fn child(&self, id: Id, name: &Name, rest: &[Name]) -> Result<Option<Id>, Failure> {
        let (node, shape, given) = (self.node(id), &self.process.shape, &self.linux.settings.given);
        let folder = node.folder().ok_or(Errno::NotFolder)?;
        self.check_rights(&node, EXECUTE)?;
        require(name.len() <= NAME_MAX || self.spell(name).len() <= NAME_MAX, Errno::NameTooLong)?;
        match &**name {
            b"." => return Ok(Some(id)),
            b".." => return Ok(Some(folder.parent)),
            _ if folder.listing == Listing::Descriptors => {
                let number = str::from_utf8(name).ok().and_then(|number| number.parse::<u32>().ok());
                let number = number.filter(|number| number.to_string().as_bytes() == &**name);
                let Some(number) = number else { return Ok(None) };
                self.rely_on(Reliance::Host(Fact::Descriptors));
                return Ok(shape.descriptors.get(number)?.map(|opening| opening.node));
            }
            _ => {}
        }
        if let Some(&changed) = shape.tree.names.get(&(id, Arc::clone(name))) {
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
                if matches!(id, Id::Given(_)) && !self.is_seeking_library() {
                    given.consulted.note_absent(whole());
                }
                Ok(None)
            }
            Found::Unusable => unsupported(format_args!("the special file {}", whole().display())),
        }
    }
}
