//! The nodes that every path starts with: the kernel's, the input, and what the user names on the host.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::Metadata;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use surely_machine::Value;
use surely_problem::{Channel, Problem};

use super::{Data, Folder, HostFile, Id, Kind, Listing, Name, Node, Stamp, User};
use crate::Host;
use crate::clock::Reading;

/// Where the input is, if it is a file.
pub(crate) const INPUT_PATH: &str = "/tmp/surely-input";
/// The kernel's limit on the links in one path.
pub(crate) const MOST_LINKS: u32 = 40;
const MOST_ENTRIES: usize = 1 << 16;

/// What a name in a given folder leads to.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Found {
    Node(Id),
    Absent,
    /// A device or the like, or something that could not be examined.
    Unusable,
}

/// Shared by all paths. Below a folder that the user gave, it grows as they look.
pub(crate) struct Given {
    table: Mutex<Table>,
    pub working_folder: Id,
    /// The file that the problem is about.
    pub program: Option<Id>,
    /// Whoever runs the analysis, since a replay runs as them too.
    pub user: User,
    pub groups: Vec<u32>,
    /// The paths whose contents the user gave.
    pub named: Vec<PathBuf>,
}

#[derive(Default)]
struct Table {
    /// Each with the path that it has at first.
    nodes: Vec<(Node, PathBuf)>,
    names: BTreeMap<(Id, Name), Found>,
    /// By the host's device and inode, so that hard links stay one file.
    files: BTreeMap<(u64, u64), Id>,
}

impl Given {
    pub fn new(problem: &Problem, host: &Host) -> Self {
        let user = User { id: nix::unistd::geteuid().as_raw(), group: nix::unistd::getegid().as_raw() };
        let groups = nix::unistd::getgroups().unwrap_or_default();
        let here = std::env::current_dir().unwrap_or_else(|_| "/".into());
        let program = std::fs::canonicalize(&problem.program).unwrap_or_else(|_| here.join(&problem.program));

        let mut table = Table::with_kernel_nodes(user, &program);
        for (path, text) in host.processors.files() {
            table.put(path, Node::old(Kind::File(Data::Fixed(text.as_bytes().into())), 0o444, User::ROOT));
        }
        for usual in ["/etc", "/home", "/opt", "/run", "/tmp", "/usr", "/var/tmp"] {
            table.admit(Path::new(usual), Listing::Partial);
        }
        let working_folder = table.admit(&here, Listing::Partial).unwrap_or(Id::ROOT);
        if problem.channel() == Channel::File {
            table.put(INPUT_PATH, Node::old(Kind::File(Data::Input), 0o644, user));
        }
        let named = problem.readable_files();
        for path in &named {
            table.admit(&here.join(path), Listing::Whole);
        }
        let program = table.admit(&here.join(&problem.program), Listing::Whole);
        for argument in problem.arguments.iter().map(Path::new).filter(|argument| argument.is_dir()) {
            table.admit(&here.join(argument), Listing::Withheld);
        }
        let groups = groups.into_iter().map(|group| group.as_raw()).collect();
        Self { table: Mutex::new(table), working_folder, program, user, groups, named }
    }

    pub fn node(&self, index: u32) -> Node {
        self.table.lock().nodes[index as usize].0.clone()
    }

    /// The path that a given node has at first.
    pub fn path(&self, id: Id) -> PathBuf {
        self.table.lock().entry(id).map(|(_, path)| path.clone()).unwrap_or_default()
    }

    /// What a folder holds by this name at first, if that is known.
    pub fn child(&self, folder: Id, name: &[u8]) -> Option<Found> {
        let mut table = self.table.lock();
        match table.listing(folder) {
            None => Some(Found::Absent),
            Some(Listing::Whole) => Some(table.examine(folder, name, Listing::Whole)),
            Some(_) => table.names.get(&(folder, name.into())).copied(),
        }
    }

    /// The names that a whole folder holds at first, in the host's order.
    pub fn names(&self, folder: Id) -> Option<Vec<Name>> {
        let Id::Given(_) = folder else { return Some(Vec::new()) };
        let entries = std::fs::read_dir(self.path(folder)).ok()?.take(MOST_ENTRIES + 1);
        let names = entries.map(|entry| Some(entry.ok()?.file_name().as_bytes().into()));
        names.collect::<Option<Vec<Name>>>().filter(|names| names.len() <= MOST_ENTRIES)
    }
}

impl Table {
    fn with_kernel_nodes(user: User, program: &Path) -> Self {
        let mut table = Self::default();
        let root = Folder { parent: Id::ROOT, name: Arc::from([]), listing: Listing::Partial };
        table.nodes.push((Node::old(Kind::Folder(root), 0o755, User::ROOT), "/".into()));
        for stream in [Kind::Input(0), Kind::Output, Kind::Output] {
            table.nodes.push((Node::old(stream, 0o600, user), PathBuf::new()));
        }
        let devices = [
            ("/dev/null", Kind::Null),
            ("/dev/zero", Kind::Zero),
            ("/dev/full", Kind::Full),
            ("/dev/random", Kind::Random(8)),
            ("/dev/urandom", Kind::Random(9)),
        ];
        for (path, kind) in devices {
            table.put(path, Node::old(kind, 0o666, User::ROOT));
        }
        let links: [(&str, &[u8]); 5] = [
            ("/dev/fd", b"/proc/self/fd"),
            ("/dev/stdin", b"/proc/self/fd/0"),
            ("/dev/stdout", b"/proc/self/fd/1"),
            ("/dev/stderr", b"/proc/self/fd/2"),
            ("/proc/self/exe", program.as_os_str().as_bytes()),
        ];
        for (path, target) in links {
            table.put(path, Node::old(Kind::Link(target.into()), 0o777, User::ROOT));
        }
        let descriptors = table.kernel_folder(Path::new("/proc/self/fd"));
        table.reveal(descriptors, Listing::Descriptors);
        table
    }

    fn entry(&mut self, id: Id) -> Option<&mut (Node, PathBuf)> {
        let Id::Given(index) = id else { return None };
        self.nodes.get_mut(index as usize)
    }

    fn listing(&mut self, id: Id) -> Option<Listing> {
        Some(self.entry(id)?.0.folder()?.listing)
    }

    fn reveal(&mut self, id: Id, listing: Listing) {
        if let Some((Node { kind: Kind::Folder(folder), .. }, _)) = self.entry(id) {
            folder.listing = listing;
        }
    }

    fn path_in(&mut self, folder: Id, name: &[u8]) -> PathBuf {
        self.entry(folder).map(|(_, path)| path.join(OsStr::from_bytes(name))).unwrap_or_default()
    }

    fn add(&mut self, folder: Id, name: &[u8], node: Node) -> Id {
        let (id, path) = (Id::Given(self.nodes.len() as u32), self.path_in(folder, name));
        self.nodes.push((node, path));
        self.names.insert((folder, name.into()), Found::Node(id));
        id
    }

    /// The folder at an absolute path. Those on the way that do not exist yet are made the kernel's.
    fn kernel_folder(&mut self, path: &Path) -> Id {
        path.iter().skip(1).map(OsStr::as_bytes).fold(Id::ROOT, |parent, name| {
            if let Some(&Found::Node(id)) = self.names.get(&(parent, name.into())) {
                return id;
            }
            let folder = Folder { parent, name: name.into(), listing: Listing::Kernel };
            self.add(parent, name, Node::old(Kind::Folder(folder), 0o755, User::ROOT))
        })
    }

    fn put(&mut self, path: &str, node: Node) {
        let (folder, name) = path.rsplit_once('/').unwrap_or_default();
        let folder = self.kernel_folder(Path::new(folder));
        self.add(folder, name.as_bytes(), node);
    }

    /// Takes in an absolute path of the host, with the folders and links on the way to it.
    fn admit(&mut self, path: &Path, listing: Listing) -> Option<Id> {
        let parts = |path: &Path| -> Vec<PathBuf> { path.iter().rev().map(PathBuf::from).collect() };
        let (mut at, mut rest, mut links) = (Id::ROOT, parts(path), 0);
        while let Some(part) = rest.pop() {
            let folder = self.entry(at)?.0.folder().filter(|it| it.listing != Listing::Descriptors)?.clone();
            match part.components().next()? {
                Component::RootDir => at = Id::ROOT,
                Component::ParentDir => at = folder.parent,
                Component::Normal(name) => {
                    let inherited = Some(folder.listing).filter(|&it| it == Listing::Whole);
                    let found = self.examine(at, name.as_bytes(), inherited.unwrap_or(Listing::Partial));
                    let Found::Node(id) = found else { return None };
                    match &self.entry(id)?.0.kind {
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
        match listing {
            Listing::Whole => self.give_whole(at),
            Listing::Withheld if at != Id::ROOT && self.listing(at) == Some(Listing::Partial) => {
                self.reveal(at, listing)
            }
            _ => {}
        }
        Some(at)
    }

    /// Makes all of a folder known, with the folders that have been met below it.
    fn give_whole(&mut self, top: Id) {
        let Some((_, top)) = self.entry(top).cloned() else { return };
        for (node, _) in self.nodes.iter_mut().filter(|(_, path)| path.starts_with(&top)) {
            if let Kind::Folder(folder @ Folder { listing: Listing::Partial, .. }) = &mut node.kind {
                folder.listing = Listing::Whole;
            }
        }
    }

    /// What the host has by a name, unless that is settled already. A folder gets the listing.
    fn examine(&mut self, folder: Id, name: &[u8], listing: Listing) -> Found {
        if let Some(&found) = self.names.get(&(folder, name.into())) {
            return found;
        }
        let path = self.path_in(folder, name);
        let found = match std::fs::symlink_metadata(&path) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Found::Absent,
            Err(_) => Found::Unusable,
            Ok(metadata) => {
                let (identity, size, blocks) =
                    ((metadata.dev(), metadata.ino()), metadata.len(), metadata.blocks());
                let kind = if metadata.is_dir() {
                    Some(Kind::Folder(Folder { parent: folder, name: name.into(), listing }))
                } else if metadata.is_file() {
                    Some(Kind::File(Data::Host(Arc::new(HostFile {
                        path,
                        size,
                        blocks,
                        bytes: OnceLock::new(),
                    }))))
                } else {
                    std::fs::read_link(&path)
                        .ok()
                        .map(|target| Kind::Link(target.as_os_str().as_bytes().into()))
                };
                match (self.files.get(&identity).filter(|_| metadata.is_file()), kind) {
                    (Some(&id), _) => Found::Node(id),
                    (None, Some(kind)) => {
                        let id = self.add(folder, name, host_node(kind, &metadata));
                        self.files.insert(identity, id);
                        Found::Node(id)
                    }
                    (None, None) => Found::Unusable,
                }
            }
        };
        self.names.insert((folder, name.into()), found);
        found
    }
}

fn host_node(kind: Kind, metadata: &Metadata) -> Node {
    let stamps = [
        (metadata.atime(), metadata.atime_nsec()),
        (metadata.mtime(), metadata.mtime_nsec()),
        (metadata.ctime(), metadata.ctime_nsec()),
    ];
    let stamps = stamps.map(|(seconds, nanoseconds)| {
        Stamp::Known(Reading {
            whole: Value::Number(seconds as u64),
            nanoseconds: Value::Number(nanoseconds as u64),
        })
    });
    let owner = User { id: metadata.uid(), group: metadata.gid() };
    Node { links: metadata.nlink() as u32, stamps, ..Node::old(kind, metadata.mode() as u16 & 0o7777, owner) }
}
