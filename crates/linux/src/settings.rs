//! What is asked about which program.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use surely_image::{Image, Located};

use crate::Stances;

/// What counts as a hit.
#[derive(Clone, Debug)]
pub enum Goal {
    /// Getting to this code.
    Place(Located),
    /// Exiting with this status.
    Exit(u8),
    /// Exiting with any status but zero.
    ExitNonzero,
    /// Being killed by a signal.
    Crash,
    /// An indirect transfer to the marker address.
    Hijack,
}

/// What standard input holds.
#[derive(Clone, Debug)]
pub enum Input {
    /// This many controlled bytes.
    Controlled(usize),
    /// These bytes.
    Given(Vec<u8>),
}

/// Everything that decides how the process starts and when a run counts.
pub struct Settings {
    /// The program's path, which is also its first argument.
    pub program: PathBuf,
    /// The program.
    pub image: Arc<Image>,
    /// The other arguments.
    pub arguments: Vec<OsString>,
    /// Standard input.
    pub input: Input,
    /// What counts as a hit.
    pub goal: Goal,
    /// Where a run counts as a miss.
    pub avoid: Vec<Located>,
    /// Which side each source of luck is on.
    pub stances: Stances,
    /// Whether the program may rely on an empty environment.
    pub env_unset: bool,
    /// Where the loader and the libraries are looked for first.
    pub sysroot: Option<PathBuf>,
}

/// Why a process cannot start.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// The loader or a library is missing or unusable.
    #[error("{0}")]
    Loader(String),
    /// The program cannot be placed in memory.
    #[error("{0}")]
    Program(String),
    /// A pinned value is one that the source never takes, or the arguments are too long.
    #[error("{0}")]
    Setting(String),
}
