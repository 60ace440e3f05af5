//! Hashes, which name inputs, set-ups and causes.

use std::fmt;
use std::fs::{self, File};
use std::io;
use std::path::Path;

use sha2::{Digest as _, Sha256};

/// The first 128 bits of a SHA-256 hash. It displays as hex digits, of which a precision picks the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ContentHash(u128);

impl ContentHash {
    /// The hash of some bytes.
    pub fn of_bytes(bytes: impl AsRef<[u8]>) -> Self {
        Self::finish(Sha256::new_with_prefix(bytes))
    }

    /// The hash of a sequence.
    pub fn of(parts: impl IntoIterator<Item = Self>) -> Self {
        Self::of_bytes(parts.into_iter().flat_map(|part| part.0.to_be_bytes()).collect::<Vec<_>>())
    }

    /// The hash of a file's contents, or of the names and contents in a folder. What cannot be read is empty.
    pub fn of_tree(path: &Path) -> Self {
        Self::of_node(path, true).unwrap_or_else(|_| Self::of([]))
    }

    fn of_node(path: &Path, follows_link: bool) -> io::Result<Self> {
        if path.is_file() {
            let mut hasher = Sha256::new();
            io::copy(&mut File::open(path)?, &mut hasher)?;
            return Ok(Self::finish(hasher));
        } else if path.is_symlink() && !follows_link {
            // Links to folders may lead in a circle.
            return Ok(Self::of_bytes(fs::read_link(path)?.as_os_str().as_encoded_bytes()));
        }
        let mut names = fs::read_dir(path)?.map(|it| Ok(it?.file_name())).collect::<io::Result<Vec<_>>>()?;
        names.sort();
        Ok(Self::of(names.iter().flat_map(|name| {
            let contents = Self::of_node(&path.join(name), false);
            [Self::of_bytes(name.as_encoded_bytes()), contents.unwrap_or_else(|_| Self::of([]))]
        })))
    }

    fn finish(hasher: Sha256) -> Self {
        Self(hasher.finalize().iter().take(16).fold(0, |high, &byte| high << 8 | u128::from(byte)))
    }

    pub fn remainder(self, divisor: u32) -> u32 {
        (self.0 % u128::from(divisor)) as u32
    }
}

impl fmt::Display for ContentHash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{:032x}", self.0))
    }
}
