//! The host's files that an answer rests on, although the user did not name them.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::Metadata;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering};

use parking_lot::Mutex;

use super::{HostFile, exposure};
use crate::Linux;

/// The most paths that one sentence names.
const MOST_NAMED: usize = 256;

/// What a program may be told of a file besides its contents, and what counts only for an answer whose runs were.
#[derive(Clone, Copy)]
pub(crate) enum Detail {
    Inode,
    /// Those of the last write and change. Any run changes that of the last read.
    Times,
}

impl Detail {
    /// After a path, it stands for this detail alone. No real path holds it.
    pub(super) fn mark(self) -> &'static str {
        match self {
            Self::Inode => "\0inode",
            Self::Times => "\0times",
        }
    }

    fn state(self, metadata: &Metadata) -> Vec<u8> {
        match self {
            Self::Inode => metadata.ino().to_le_bytes().into(),
            Self::Times => [metadata.mtime(), metadata.mtime_nsec(), metadata.ctime(), metadata.ctime_nsec()]
                .map(i64::to_le_bytes)
                .concat(),
        }
    }
}

/// The paths that some run has asked for.
#[derive(Default)]
pub(crate) struct Consulted {
    public: Mutex<BTreeSet<PathBuf>>,
    absent: Mutex<BTreeSet<PathBuf>>,
    overwritten: Mutex<BTreeSet<PathBuf>>,
    rehearsals: AtomicU32,
}

impl Consulted {
    pub fn note_public(&self, path: PathBuf) {
        self.public.lock().insert(path);
    }

    pub fn note_absent(&self, path: PathBuf) {
        self.absent.lock().insert(path);
    }

    pub fn note_overwritten(&self, path: PathBuf) {
        self.overwritten.lock().insert(path);
    }

    /// Counts a run that comes upon a private file, and tells how many have.
    pub fn count_rehearsal(&self) -> u32 {
        self.rehearsals.fetch_add(1, Ordering::Relaxed).saturating_add(1)
    }

    /// What a verdict assumes of these paths, and of those that the user has named.
    pub fn assumptions(&self, named: &[PathBuf]) -> impl Iterator<Item = String> {
        let sentences = [
            list("These are as they are on this machine now, and nothing else changes them", named.iter()),
            list("These files of the system are as they are on this machine", self.public.lock().iter()),
            list("As on this machine, nothing is at these paths", self.absent.lock().iter()),
            list(
                "As on this machine, these files exist and can be overwritten",
                self.overwritten.lock().iter(),
            ),
        ];
        sentences.into_iter().flatten()
    }
}

/// A sentence that ends in some paths, if there are any.
fn list<'a>(opening: &str, paths: impl ExactSizeIterator<Item = &'a PathBuf>) -> Option<String> {
    let more = paths.len().saturating_sub(MOST_NAMED);
    let mut names: Vec<String> = paths.take(MOST_NAMED).map(|path| path.display().to_string()).collect();
    names.extend((more > 0).then(|| format!("and {more} more")));
    (!names.is_empty()).then(|| format!("{opening}: {}.", names.join(", ")))
}

/// The host's paths that the runs so far have depended on, whether or not anything is there. An answer
/// holds for as long as each keeps its [`path_state`].
pub fn consulted_paths(linux: &Linux) -> Vec<PathBuf> {
    let given = &linux.settings.given;
    let (paths, here) = (given.examined(), given.path(given.working_folder));
    // In another working folder, the program may mean another file by the same name.
    let relative = paths.iter().filter_map(|path| path.strip_prefix(&here).ok());
    relative.map(|path| Path::new(".").join(path)).chain(paths.iter().cloned()).collect()
}

/// What a program could learn of one of [`consulted_paths`], as bytes to make a digest of.
pub fn path_state(path: &Path) -> Vec<u8> {
    for detail in [Detail::Inode, Detail::Times] {
        if let Some(path) = path.as_os_str().as_bytes().strip_suffix(detail.mark().as_bytes()) {
            return std::fs::symlink_metadata(OsStr::from_bytes(path))
                .map_or(Vec::new(), |it| detail.state(&it));
        }
    }
    let Ok(metadata) = std::fs::symlink_metadata(path) else { return Vec::new() };
    let mut state = [metadata.mode(), metadata.uid(), metadata.gid()].map(u32::to_le_bytes).concat();
    let is_told = exposure::is_machine_fact(path)
        || !exposure::is_of_kernel(path) && exposure::is_readable_by_all(&metadata);
    if let Ok(target) = std::fs::read_link(path) {
        state.extend(target.into_os_string().into_vec());
    } else if metadata.is_file() && is_told {
        state.extend(HostFile::new(path.into(), &metadata).bytes().unwrap_or_default());
    } else if path.as_os_str().as_bytes().ends_with(b"/") {
        let entries = std::fs::read_dir(path).into_iter().flatten().flatten();
        let names: BTreeSet<_> = entries.map(|entry| entry.file_name()).collect();
        state.extend(names.iter().flat_map(|name| name.as_bytes().iter().chain(b"/")));
    }
    state
}
