//! Why a file cannot be analysed.

use crate::MAX_FILE_SIZE;

/// Why a file is not a program that can be loaded. The message completes "cannot use FILE: ".
#[derive(Debug, thiserror::Error)]
pub enum ImageError {
    /// Nothing has that path.
    #[error("there is no such file; check the path, and that the program has been built")]
    Missing,
    /// The operating system refused to read it.
    #[error("it cannot be read: {0}")]
    Unreadable(std::io::Error),
    /// The path names a folder.
    #[error("it is a folder; name the program inside it")]
    Folder,
    /// The path names a device, a pipe or a socket.
    #[error("it is not a regular file; copy the program to one")]
    NotRegular,
    /// The file is larger than [`MAX_FILE_SIZE`].
    #[error("it is larger than the limit of {} GiB; `strip --strip-debug` may shrink it", MAX_FILE_SIZE >> 30)]
    TooLarge,
    /// The file has no bytes.
    #[error("it is empty; build the program again")]
    Empty,
    /// The file starts with `#!`.
    #[error("it is a script; name the compiled program that it runs")]
    Script,
    /// The file is in some other format.
    #[error("it is not an ELF or PE program; name a compiled program")]
    UnknownFormat,
    /// The file ends before something that its headers point to.
    #[error("it is truncated; copy or build it again")]
    Truncated,
    /// The headers break a rule of the format.
    #[error("it is damaged ({0}); copy or build it again")]
    Damaged(&'static str),
    /// The file has not been linked.
    #[error("it is an object file; link it into a program first")]
    ObjectFile,
    /// The file is the memory of a dead process.
    #[error("it is a core dump; name the program that produced it")]
    CoreDump,
    /// The file is a shared library that cannot be run.
    #[error("it is a library with no entry point; name a program that calls it")]
    Library,
    /// The file cannot start as a process, because it is what is named.
    #[error("it is {0}, which cannot start as a process; describe its starting state in a problem file")]
    NeedsDescribedState(&'static str),
    /// Linux cannot map the file's segments, for this reason.
    #[error("it is damaged, or is no Linux program ({0}); build it again, or use the bare platform")]
    Unmappable(&'static str),
    /// The file is for another processor or ABI, which is named.
    #[error(
        "it is built for {0}, which is not supported; build it for x86-64, x86, ARM, AArch64 or RISC-V 64"
    )]
    UnsupportedArchitecture(String),
}

impl From<std::io::Error> for ImageError {
    fn from(error: std::io::Error) -> Self {
        match error.kind() {
            std::io::ErrorKind::NotFound => Self::Missing,
            _ => Self::Unreadable(error),
        }
    }
}
