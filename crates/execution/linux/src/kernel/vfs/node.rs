//! Files, folders, links, pipes and devices.

use std::fs::Metadata;
use std::io::Read;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use surely_machine::{File, Value};

use super::Exposure;
use crate::kernel::clock::Reading;

/// The most that is read of a file of the host.
const MOST_GIVEN_BYTES: u64 = 256 << 20;

/// One component of a path.
pub(crate) type Name = Arc<[u8]>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Id {
    Given(u32),
    /// A file that the loader has opened.
    Library(u32),
    Made(u32),
}

impl Id {
    pub const ROOT: Self = Self::Given(0);
    pub const INPUT: Self = Self::Given(1);
    pub const OUTPUT: Self = Self::Given(2);
    pub const ERRORS: Self = Self::Given(3);

    /// A small number that no other node has.
    pub fn serial(self) -> u64 {
        match self {
            Self::Given(index) => 3 * u64::from(index) + 2,
            Self::Library(index) => 3 * u64::from(index) + 3,
            Self::Made(index) => 3 * u64::from(index) + 4,
        }
    }
}

/// Whom the process runs as, or whom a node belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct User {
    pub id: u32,
    pub group: u32,
}

impl User {
    pub const ROOT: Self = Self { id: 0, group: 0 };

    pub fn is_root(self) -> bool {
        self.id == 0
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Node {
    pub kind: Kind,
    pub permissions: u16,
    pub owner: User,
    pub links: u32,
    /// When it was last read, written and changed.
    pub stamps: [Stamp; 3],
    pub born: Stamp,
    /// Whether it has been read since it last changed.
    pub is_read: bool,
    pub sharing: Sharing,
    pub exposure: Exposure,
    /// The number of the device that it is on.
    pub device: u64,
    pub on_host: Option<HostStatus>,
}

/// What else the host tells of one of its nodes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct HostStatus {
    pub inode: u64,
    pub size: u64,
    /// Of 512 bytes.
    pub blocks: u64,
    /// Its time of modification. Size and blocks hold for as long as that does.
    pub written: Stamp,
}

/// One of a node's times.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Stamp {
    Known(Reading),
    /// That of the path's event with this number.
    Event(u32),
    /// Any time before the run. A node has several, which this tells apart.
    Earlier(u8),
    /// Any time at all.
    Unordered,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Kind {
    File(Data),
    Folder(Folder),
    Link(Name),
    /// A pipe of the program's own making, with this many bytes in it.
    Pipe(u64),
    /// Standard input, until it is found to be a file. As a pipe, its writer writes all that fits and then goes.
    /// This many bytes were read.
    Input(Value),
    /// A pipe whose reader takes everything.
    Output,
    Null,
    Zero,
    Full,
    /// With its minor number.
    Random(u8),
    Counter(Counter),
}

/// What `eventfd` and `timerfd_create` make.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Counter {
    pub count: u64,
    /// Whether a read takes one, and not all.
    pub is_semaphore: bool,
    pub is_timer: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Data {
    Input,
    Host(Arc<HostFile>),
    Library(Arc<File>),
    /// A file of the kernel's.
    Fixed(Arc<[u8]>),
    /// `/proc/self/maps`.
    Maps,
    /// This many bytes, which the path keeps.
    Written(u64),
}

/// Whether a file has a mapping, and whether that can write to it. Mappings are copies, which follow the file no
/// more than it does them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Sharing {
    None,
    Readable,
    Writable,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Folder {
    pub parent: Id,
    pub name: Name,
    pub listing: Listing,
}

/// What decides the names in a folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Listing {
    Plain,
    /// A folder of the kernel's, which never changes.
    Kernel,
    /// `/proc/self/fd`.
    Descriptors,
}

/// A file of the host, which is read once, when a path first needs it.
#[derive(Debug)]
pub(crate) struct HostFile {
    pub path: PathBuf,
    pub size: u64,
    bytes: OnceLock<Option<Vec<u8>>>,
}

impl HostFile {
    pub fn new(path: PathBuf, metadata: &Metadata) -> Self {
        Self { path, size: metadata.len(), bytes: OnceLock::new() }
    }

    pub fn bytes(&self) -> Option<&[u8]> {
        let read = || {
            let mut bytes = Vec::new();
            // Some regular files of the kernel's would make a reader wait.
            let file =
                std::fs::File::options().read(true).custom_flags(nix::libc::O_NONBLOCK).open(&self.path);
            let file = file.ok().filter(|_| self.size <= MOST_GIVEN_BYTES)?;
            let length = file.take(MOST_GIVEN_BYTES + 1).read_to_end(&mut bytes).ok()?;
            (length as u64 <= MOST_GIVEN_BYTES).then_some(bytes)
        };
        self.bytes.get_or_init(read).as_deref()
    }
}

impl PartialEq for HostFile {
    fn eq(&self, other: &Self) -> bool {
        self.path == other.path
    }
}

impl Node {
    pub fn new(kind: Kind, permissions: u16, owner: User, born: Stamp) -> Self {
        let links = if matches!(kind, Kind::Folder(_)) { 2 } else { 1 };
        Self {
            kind,
            permissions,
            owner,
            links,
            stamps: [born; 3],
            born,
            is_read: false,
            sharing: Sharing::None,
            exposure: Exposure::Given,
            device: 0,
            on_host: None,
        }
    }

    pub fn of_host(kind: Kind, metadata: &Metadata) -> Self {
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
        let node = Self::old(kind, metadata.mode() as u16 & 0o7777, owner);
        let (inode, size, blocks) = (metadata.ino(), metadata.len(), metadata.blocks());
        let on_host = Some(HostStatus { inode, size, blocks, written: stamps[1] });
        Self { links: metadata.nlink() as u32, stamps, device: metadata.dev(), on_host, ..node }
    }

    /// A node that is older than the process, so that its times need not be equal.
    pub fn old(kind: Kind, permissions: u16, owner: User) -> Self {
        Self {
            stamps: [1, 2, 3].map(Stamp::Earlier),
            ..Self::new(kind, permissions, owner, Stamp::Earlier(0))
        }
    }

    pub fn folder(&self) -> Option<&Folder> {
        match &self.kind {
            Kind::Folder(folder) => Some(folder),
            _ => None,
        }
    }

    pub fn is_folder(&self) -> bool {
        self.folder().is_some()
    }

    /// Whether a file system holds its contents.
    pub fn is_stored(&self) -> bool {
        matches!(self.kind, Kind::File(_) | Kind::Folder(_) | Kind::Link(_))
    }

    pub fn is_pipe(&self) -> bool {
        matches!(self.kind, Kind::Pipe(_) | Kind::Input(_) | Kind::Output)
    }

    /// Whether a thread can wait for another to change it.
    pub fn is_channel(&self) -> bool {
        matches!(self.kind, Kind::Pipe(_) | Kind::Counter(_))
    }

    /// The type's number, as in a folder's entry. Twelve bits higher, it is part of the mode.
    pub fn type_code(&self) -> u16 {
        match self.kind {
            Kind::Pipe(_) | Kind::Input(_) | Kind::Output => 1,
            Kind::Null | Kind::Zero | Kind::Full | Kind::Random(_) => 2,
            Kind::Counter(_) => 0,
            Kind::Folder(_) => 4,
            Kind::File(_) => 8,
            Kind::Link(_) => 10,
        }
    }
}
