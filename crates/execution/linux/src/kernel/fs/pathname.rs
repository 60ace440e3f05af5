//! Paths as system calls take them: each with the descriptor of the folder that it starts from.

use nix::libc::AT_FDCWD;
use surely_machine::Value;

use super::load_path;
use crate::guest::Guest;
use crate::kernel::{Kernel, Reply};

/// The descriptor that stands for the working folder.
pub const HERE: Value = Value::Number(AT_FDCWD as u32 as u64);

/// A path in the program's memory.
#[derive(Clone, Copy)]
pub(crate) struct PathAt {
    pub at: Value,
    pub pointer: Value,
}

/// A path that has been loaded.
pub(crate) struct Pathname {
    pub at: Value,
    pub bytes: Vec<u8>,
}

impl PathAt {
    pub fn load(self, guest: &mut Guest, kernel: &mut Kernel) -> Reply<Pathname> {
        Ok(Pathname { at: self.at, bytes: load_path(guest, kernel, self.pointer)? })
    }
}
