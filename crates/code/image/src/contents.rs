//! The bytes of a file, in memory of our own, so that nothing can change them under an analysis.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Deref;
use std::path::Path;

use memmap2::{Advice, MmapMut};

const HUGE_PAGE: usize = 2 << 20;
/// Clearing a huge page takes less time than the faults of the small pages that hold this much.
const WORTH_A_HUGE_PAGE: usize = HUGE_PAGE / 4;

/// The bytes of a file.
pub struct Contents(Storage);

enum Storage {
    Heap(Vec<u8>),
    /// The first so many bytes of a mapping.
    Pages(MmapMut, usize),
}

impl Contents {
    /// Reads a regular file. A large one gets huge pages if the system has some: reading the C library is
    /// otherwise mostly page faults.
    pub fn read(path: &Path) -> io::Result<Self> {
        let mut file = File::open(path)?;
        let size = usize::try_from(file.metadata()?.len()).map_err(|_| io::ErrorKind::FileTooLarge)?;
        if size < WORTH_A_HUGE_PAGE {
            let mut bytes = Vec::new();
            file.read_to_end(&mut bytes)?;
            return Ok(bytes.into());
        }
        // Linux aligns a mapping whose size is a multiple of a huge page's.
        let mut pages = MmapMut::map_anon(size.next_multiple_of(HUGE_PAGE))?;
        let _ =
            pages.advise_range(Advice::HugePage, 0, (size - WORTH_A_HUGE_PAGE).next_multiple_of(HUGE_PAGE));
        file.read_exact(&mut pages[..size])?;
        Ok(Self(Storage::Pages(pages, size)))
    }
}

impl From<Vec<u8>> for Contents {
    fn from(bytes: Vec<u8>) -> Self {
        Self(Storage::Heap(bytes))
    }
}

impl Deref for Contents {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match &self.0 {
            Storage::Heap(bytes) => bytes,
            Storage::Pages(pages, size) => &pages[..*size],
        }
    }
}

impl AsRef<[u8]> for Contents {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_of_any_size_is_read_whole() {
        let (file, mut random) = (tempfile::NamedTempFile::new().unwrap(), fastrand::Rng::with_seed(1));
        for size in [0, 1, WORTH_A_HUGE_PAGE - 1, WORTH_A_HUGE_PAGE, HUGE_PAGE, HUGE_PAGE + 1] {
            let mut bytes = vec![0; size];
            random.fill(&mut bytes);
            std::fs::write(&file, &bytes).unwrap();
            assert!(*Contents::read(file.path()).unwrap() == bytes, "{size}");
        }
    }
}
