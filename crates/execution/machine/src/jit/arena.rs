//! Memory for compiled code. No mapping of it is ever writable: code is appended through a file in memory,
//! while other threads run what is already there.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use memmap2::{Mmap, MmapOptions};
use nix::sys::resource::{Resource, getrlimit};
use rustix::fs::{MemfdFlags, memfd_create};

/// More than the longest superblock takes.
const CHUNK: usize = 1 << 20;
/// Beyond this much, code that is not yet compiled is interpreted.
const MOST_CHUNKS: usize = 256;
/// A line of the host's caches.
const ALIGNMENT: usize = 64;

#[derive(Default)]
pub(super) struct Arena {
    chunks: Vec<Mmap>,
    /// That of the last chunk, and how many of its bytes are in use.
    file: Option<(File, usize)>,
    is_closed: bool,
}

impl Arena {
    /// Whether it is full, or the host has refused executable memory.
    pub fn is_closed(&self) -> bool {
        self.is_closed
    }

    /// The address at which the code can run, for as long as the arena lives.
    pub fn append(&mut self, code: &[u8]) -> Option<usize> {
        let address = self.try_append(code).ok();
        self.is_closed |= address.is_none();
        address
    }

    fn try_append(&mut self, code: &[u8]) -> io::Result<usize> {
        let (file, used) = match self.file.take() {
            Some((file, used)) if used + code.len() <= CHUNK => (file, used),
            _ => (self.new_chunk()?, 0),
        };
        let place = self.chunks.last().and_then(|chunk| chunk.get(used..used + code.len()));
        let place = place.ok_or(io::ErrorKind::OutOfMemory)?.as_ptr_range();
        file.write_all_at(code, used as u64)?;
        #[cfg(target_arch = "aarch64")]
        synchronize(&place);
        self.file = Some((file, (used + code.len()).next_multiple_of(ALIGNMENT)));
        Ok(place.start.expose_provenance())
    }

    #[allow(unsafe_code)]
    fn new_chunk(&mut self) -> io::Result<File> {
        // A file that outgrows its limit would kill the process.
        let is_allowed = getrlimit(Resource::RLIMIT_FSIZE)?.0 >= CHUNK as u64;
        if self.chunks.len() == MOST_CHUNKS || !is_allowed {
            return Err(io::ErrorKind::OutOfMemory.into());
        }
        let file = File::from(memfd_create("surely-code", MemfdFlags::CLOEXEC)?);
        file.set_len(CHUNK as u64)?;
        // SAFETY: Only this arena has the file, and it writes each byte once, before anything reads it.
        self.chunks.push(unsafe { MmapOptions::new().len(CHUNK).map_exec(&file)? });
        Ok(file)
    }
}

/// Makes every core fetch the new instructions.
#[cfg(target_arch = "aarch64")]
#[allow(unsafe_code)]
fn synchronize(code: &std::ops::Range<*const u8>) {
    use rustix::thread::{MembarrierCommand, membarrier};

    unsafe extern "C" {
        fn __clear_cache(start: *const u8, end: *const u8);
    }
    // SAFETY: The range is mapped, and the function only maintains caches.
    unsafe { __clear_cache(code.start, code.end) };
    // A kernel before 4.16 has no such barrier. No core has run these addresses, which is then enough in practice.
    let _ = membarrier(MembarrierCommand::RegisterPrivateExpeditedSyncCore)
        .and_then(|()| membarrier(MembarrierCommand::PrivateExpeditedSyncCore));
}
