//! Why a campaign cannot go on.

use std::io;
use std::path::{Path, PathBuf};

/// Why a campaign cannot go on. Paths in its text are not escaped.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A folder of inputs cannot be listed.
    #[error("cannot read the folder {}: {cause}; give the folder that holds the fuzzer's output", .path.display())]
    Folder {
        /// Which.
        path: PathBuf,
        /// Why.
        cause: io::Error,
    },
    /// A result or a report cannot be saved.
    #[error(
        "cannot write {}: {cause}; {}, and run the same command again: the results so far are kept",
        .path.display(),
        remedy(.cause)
    )]
    Write {
        /// Which.
        path: PathBuf,
        /// Why.
        cause: io::Error,
    },
    /// A result was stored by a later release.
    #[error("{} has format {format}, which is of a later release; upgrade surely, or give another --out", .path.display())]
    Format {
        /// Which.
        path: PathBuf,
        /// Its version.
        format: u32,
    },
    /// A folder to merge has nothing to offer.
    #[error(
        "{} holds no results for this program and these options; give --merge the --out of a shard that ran \
         the same command, with the same libraries",
        .0.display()
    )]
    Foreign(PathBuf),
    /// A process that has several threads cannot be copied.
    #[error("cannot fork a worker, since this process has other threads")]
    Threaded,
    /// No process or thread can be started.
    #[error("cannot start a worker: {0}; lower --jobs")]
    Worker(io::Error),
    /// The program cannot be run for real.
    #[error("{0}")]
    Replay(String),
}

impl Error {
    pub(crate) fn writing(path: &Path) -> impl FnOnce(io::Error) -> Self {
        |cause| Self::Write { path: path.to_owned(), cause }
    }
}

fn remedy(cause: &io::Error) -> &'static str {
    use io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
    match cause.kind() {
        StorageFull | QuotaExceeded | FileTooLarge => "make room",
        _ => "see that --out is a folder that you can write to",
    }
}
