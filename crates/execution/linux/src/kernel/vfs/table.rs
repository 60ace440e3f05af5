//! The host's tree of files, as far as any path has looked at it.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::fs::Metadata;
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use super::exposure::Exposure;
use super::{Data, Folder, HostFile, Id, Kind, Listing, Name, Node, User, exposure};

/// The kernel's limit on the links in one path.
pub(crate) const MOST_LINKS: u32 = 40;

/// What a name in a given folder leads to.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Found {
    Node(Id),
    Absent,
    /// A device or the like, or something that could not be examined.
    Unusable,
}

/// Where a node is on the host.
#[derive(Clone)]
pub(super) struct Location {
    pub path: PathBuf,
    /// Whether everyone may read it, and each folder on its way.
    is_open: bool,
    is_in_sysroot: bool,
}

pub(super) struct Entry {
    pub node: Node,
    /// The path that it has at first.
    pub path: PathBuf,
    /// A folder may be both in the sysroot and on the host, and then holds the names of both.
    pub locations: Vec<Location>,
}

pub(super) struct Table {
    pub entries: Vec<Entry>,
    names: BTreeMap<(Id, Name), Found>,
    /// By the host's device and inode, so that hard links stay one file.
    files: BTreeMap<(u64, u64), Id>,
    /// The host's paths that were examined for the program. As paths, they would compare without a last slash.
    pub examined: BTreeSet<OsString>,
    /// If not, the host's files about processors would contradict the problem.
    has_hosts_processors: bool,
}

impl Table {
    pub fn new(sysroot: Option<&Path>, has_hosts_processors: bool) -> Self {
        let sysroot = sysroot.map(|path| Location { path: path.into(), is_open: true, is_in_sysroot: true });
        let host = Location { path: "/".into(), is_open: true, is_in_sysroot: false };
        let folder = Folder { parent: Id::ROOT, name: Arc::from([]), listing: Listing::Plain };
        let node = match std::fs::metadata(&host.path) {
            Ok(metadata) => Node::of_host(Kind::Folder(folder), &metadata),
            Err(_) => Node::old(Kind::Folder(folder), 0o755, User::ROOT),
        };
        let root = Entry {
            node: Node { exposure: Exposure::OnTheWay, ..node },
            path: "/".into(),
            locations: sysroot.into_iter().chain([host]).collect(),
        };
        Self {
            entries: vec![root],
            names: BTreeMap::new(),
            files: BTreeMap::new(),
            examined: BTreeSet::new(),
            has_hosts_processors,
        }
    }

    pub fn entry(&self, id: Id) -> Option<&Entry> {
        let Id::Given(index) = id else { return None };
        self.entries.get(index as usize)
    }

    /// Adds a node that the host does not have, or that stands in for the host's.
    pub fn put(&mut self, path: &Path, node: Node) {
        let (folder, name) = self.place_for(path);
        self.add(folder, &name, Entry { node, path: path.into(), locations: Vec::new() });
    }

    /// The same for a folder. One of the kernel's also has the host's names.
    pub fn put_folder(&mut self, path: &Path, listing: Listing, owner: User) -> Id {
        let (parent, name) = self.place_for(path);
        let kind = Kind::Folder(Folder { parent, name: Arc::clone(&name), listing });
        let node = match listing {
            Listing::Plain => Node::old(kind, 0o755, owner),
            Listing::Kernel => Node { exposure: Exposure::OnTheWay, ..Node::old(kind, 0o555, owner) },
            Listing::Descriptors => Node { exposure: Exposure::OnTheWay, ..Node::old(kind, 0o500, owner) },
        };
        let on_host = Location { path: path.into(), is_open: true, is_in_sysroot: false };
        let locations = (listing == Listing::Kernel).then_some(on_host).into_iter().collect();
        self.add(parent, &name, Entry { node, path: path.into(), locations })
    }

    /// The folder of a path, which is made if the host lacks it, and its last name.
    fn place_for(&mut self, path: &Path) -> (Id, Name) {
        let above = path.parent().unwrap_or(path);
        let folder = self.admit(above, Exposure::OnTheWay);
        let folder = folder.unwrap_or_else(|| self.put_folder(above, Listing::Kernel, User::ROOT));
        (folder, path.file_name().unwrap_or_default().as_bytes().into())
    }

    fn add(&mut self, folder: Id, name: &[u8], mut entry: Entry) -> Id {
        if entry.node.on_host.is_none() {
            entry.node.device = self.entry(folder).map_or(0, |folder| folder.node.device);
        }
        let id = Id::Given(self.entries.len() as u32);
        self.entries.push(entry);
        self.names.insert((folder, name.into()), Found::Node(id));
        id
    }

    /// Exposes an absolute path of the host, and the folders and links on the way to it.
    pub fn admit(&mut self, path: &Path, exposure: Exposure) -> Option<Id> {
        let parts = |path: &Path| -> Vec<PathBuf> { path.iter().rev().map(PathBuf::from).collect() };
        let (mut at, mut rest, mut links) = (Id::ROOT, parts(path), 0);
        while let Some(part) = rest.pop() {
            let folder = self.entry(at)?.node.folder()?;
            match part.components().next()? {
                Component::RootDir => at = Id::ROOT,
                Component::ParentDir => at = folder.parent,
                Component::Normal(name) => {
                    let Found::Node(id) = self.settle(at, name.as_bytes(), true) else { return None };
                    match &self.entry(id)?.node.kind {
                        Kind::Link(_) if links == MOST_LINKS => return None,
                        Kind::Link(target) => {
                            links += 1;
                            rest.extend(parts(Path::new(OsStr::from_bytes(target))));
                        }
                        _ => at = id,
                    }
                }
                Component::CurDir | Component::Prefix(_) => {}
            }
        }
        if exposure == Exposure::Given {
            let top = self.entry(at)?.path.clone();
            let is_plain =
                |entry: &Entry| !entry.locations.is_empty() && entry.path != Path::new("/proc/self");
            for entry in self.entries.iter_mut().filter(|it| it.path.starts_with(&top) && is_plain(it)) {
                entry.node.exposure = exposure;
            }
        }
        Some(at)
    }

    /// What a folder holds by a name.
    pub fn child(&mut self, folder: Id, name: &[u8]) -> Found {
        self.settle(folder, name, false)
    }

    /// The user's own paths are the host's, whatever the sysroot has.
    fn settle(&mut self, folder: Id, name: &[u8], is_users: bool) -> Found {
        if let Some(&found) = self.names.get(&(folder, name.into())) {
            return found;
        }
        let found = self.examine(folder, name, is_users);
        self.names.insert((folder, name.into()), found);
        found
    }

    fn examine(&mut self, folder: Id, name: &[u8], is_users: bool) -> Found {
        let Some(parent) = self.entry(folder) else { return Found::Absent };
        let (path, inherited) = (parent.path.join(OsStr::from_bytes(name)), parent.node.exposure);
        if exposure::is_about_a_process(&path) {
            return Found::Unusable;
        }
        let is_contradicted = !self.has_hosts_processors && exposure::is_about_processors(&path);
        if is_contradicted && !is_users {
            return Found::Unusable;
        }
        let mut candidates = Vec::new();
        for above in parent.locations.clone() {
            if above.is_in_sysroot && !exposure::is_of_system(&path) {
                continue;
            }
            let place = above.path.join(OsStr::from_bytes(name));
            match std::fs::symlink_metadata(&place) {
                Ok(metadata) => {
                    let is_open = above.is_open && exposure::is_readable_by_all(&metadata);
                    candidates.push((Location { path: place.clone(), is_open, ..above }, metadata));
                }
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                Err(_) => return Found::Unusable,
            }
            self.examined.extend((!is_users).then_some(place.into_os_string()));
        }
        let chosen = if is_users { candidates.last() } else { candidates.first() };
        let Some((location, metadata)) = chosen.cloned() else { return Found::Absent };
        let is_fact = exposure::is_machine_fact(&path) && !is_contradicted;
        let exposure = if inherited == Exposure::Given {
            Exposure::Given
        } else if is_fact || location.is_open && exposure::is_of_system(&path) {
            Exposure::Public
        } else if is_users || metadata.is_dir() && path.starts_with(exposure::CONTROL_GROUPS) {
            Exposure::OnTheWay
        } else {
            Exposure::Private
        };
        let identity = (metadata.is_file() && exposure > Exposure::Private && metadata.nlink() > 1)
            .then(|| (metadata.dev(), metadata.ino()));
        if let Some(&id @ Id::Given(index)) = identity.and_then(|identity| self.files.get(&identity)) {
            let node = &mut self.entries[index as usize].node;
            node.exposure = node.exposure.max(exposure);
            return Found::Node(id);
        }
        let (kind, locations) = if metadata.is_dir() {
            let is_kernels = exposure::is_of_kernel(&path) || path == Path::new("/dev");
            let listing = if is_kernels { Listing::Kernel } else { Listing::Plain };
            let locations = candidates.into_iter().filter_map(as_folder).collect();
            (Some(Kind::Folder(Folder { parent: folder, name: name.into(), listing })), locations)
        } else {
            (kind_of_leaf(&location, &metadata, exposure, is_fact), vec![location])
        };
        let Some(kind) = kind else { return Found::Unusable };
        let node = Node { exposure, ..Node::of_host(kind, &metadata) };
        let id = self.add(folder, name, Entry { node, path, locations });
        self.files.extend(identity.map(|identity| (identity, id)));
        Found::Node(id)
    }
}

/// The folder at a location. Where a sysroot has a folder, the host may have a link to one, as `/lib` often is.
fn as_folder((location, metadata): (Location, Metadata)) -> Option<Location> {
    if metadata.is_dir() {
        return Some(location);
    }
    let path = std::fs::canonicalize(&location.path).ok().filter(|_| !location.is_in_sysroot)?;
    let is_open = location.is_open && exposure::is_of_system(&path) && exposure::is_open_to_all(&path);
    (path.is_dir() && is_open).then_some(Location { path, ..location })
}

/// What is at a location that is no folder, unless it is special.
fn kind_of_leaf(location: &Location, metadata: &Metadata, exposure: Exposure, is_fact: bool) -> Option<Kind> {
    if metadata.is_symlink() {
        // Where a link leads may be a secret too.
        if exposure == Exposure::Private && !location.is_open {
            return Some(Kind::Link(Arc::from([])));
        }
        return Some(Kind::Link(std::fs::read_link(&location.path).ok()?.as_os_str().as_bytes().into()));
    }
    let file = metadata.is_file().then(|| HostFile::new(location.path.clone(), metadata))?;
    Some(Kind::File(if is_fact { Data::Fixed(file.bytes()?.into()) } else { Data::Host(Arc::new(file)) }))
}
