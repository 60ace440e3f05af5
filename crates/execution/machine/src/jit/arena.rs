//! Memory for compiled code, which is never writable and executable at once.

use std::io;

use memmap2::{Mmap, MmapMut};

use super::Position;
use crate::cpu::Cpu;
use crate::memory::View;

const CHUNK: usize = 64 << 10;
const ALIGNMENT: usize = 16;

/// Takes the views and the index of the last, the block of its region to start at, and a limit on the steps.
pub(super) type Code = unsafe extern "C" fn(*mut Cpu, *const View, usize, usize, u64) -> Position;

#[derive(Default)]
pub(super) struct Arena {
    chunks: Vec<Mmap>,
    /// The bytes in use at the start of the last chunk.
    used: usize,
    has_failed: bool,
}

impl Arena {
    /// Whether the host has refused executable memory. Earlier code may then be gone.
    pub fn has_failed(&self) -> bool {
        self.has_failed
    }

    /// Makes a function of bytes that the compiler gave.
    #[allow(unsafe_code)]
    pub fn install(&mut self, bytes: &[u8]) -> Option<Code> {
        let start = if self.has_failed { None } else { self.append(bytes).ok() };
        self.has_failed = start.is_none();
        // SAFETY: The bytes are executable now, and were compiled for this host with this signature.
        start.map(|start| unsafe { std::mem::transmute::<*const u8, Code>(start) })
    }

    fn append(&mut self, bytes: &[u8]) -> io::Result<*const u8> {
        let (mut chunk, start) = match self.chunks.pop_if(|last| self.used + bytes.len() <= last.len()) {
            Some(last) => (last.make_mut()?, self.used),
            None => (MmapMut::map_anon(bytes.len().next_multiple_of(CHUNK))?, 0),
        };
        chunk[start..][..bytes.len()].copy_from_slice(bytes);
        self.used = (start + bytes.len()).next_multiple_of(ALIGNMENT);
        let chunk = chunk.make_exec()?;
        let address = chunk[start..].as_ptr();
        self.chunks.push(chunk);
        Ok(address)
    }
}
