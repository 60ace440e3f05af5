//! The files of a campaign, and how they are shared out.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::str::FromStr;

use crate::hash::ContentHash;
use surely_model::crash::Crash;

/// One of several equal parts of a campaign. An input's contents decide which it is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    index: u32,
    count: u32,
}

impl Shard {
    pub(crate) fn holds(self, input: &Input) -> bool {
        input.hash.remainder(self.count) == self.index
    }
}

/// `K/N`, where `K` counts from 1.
impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers = text.split_once('/').and_then(|(k, n)| k.parse::<u32>().ok().zip(n.parse().ok()));
        match numbers {
            Some((number, count)) if (1..=count).contains(&number) => Ok(Self { index: number - 1, count }),
            _ => Err("write K/N with K from 1 to N, such as 3/8"),
        }
    }
}

/// A file as it was when the campaign began.
pub(crate) struct Input {
    pub file: PathBuf,
    /// Of its contents or, if they cannot be read, of its name.
    pub hash: ContentHash,
    pub size: u64,
    /// The first bytes, or why there are none.
    pub start: Result<Vec<u8>, String>,
}

impl Input {
    pub fn new(file: PathBuf) -> Self {
        let size = file.metadata().map_or(0, |metadata| metadata.len());
        match read(&file, surely_model::Input::MAX_GIVEN) {
            Ok(bytes) => {
                let start = Ok(bytes[..bytes.len().min(Crash::MOST_KEPT)].to_vec());
                Self { hash: ContentHash::of_bytes(&bytes), size: bytes.len() as u64, start, file }
            }
            Err(error) => {
                let name = ContentHash::of_bytes(file.file_name().unwrap_or_default().as_encoded_bytes());
                let start = Err(format!("the input cannot be read: {error}"));
                Self { hash: ContentHash::of([name]), size, start, file }
            }
        }
    }

    /// All its bytes. A fuzzer that still runs may have rewritten them.
    pub fn bytes(&self) -> Result<Vec<u8>, String> {
        let start = self.start.clone()?;
        if start.len() as u64 == self.size {
            return Ok(start);
        }
        let bytes = read(&self.file, self.size as usize).ok();
        bytes
            .filter(|it| ContentHash::of_bytes(it) == self.hash)
            .ok_or_else(|| "the input has changed".into())
    }
}

fn read(file: &Path, most_bytes: usize) -> io::Result<Vec<u8>> {
    let too_large = || io::Error::other(format!("it has more than {most_bytes} bytes"));
    let file = File::open(file)?;
    let size = usize::try_from(file.metadata()?.len()).ok().filter(|&size| size <= most_bytes);
    let mut bytes = Vec::with_capacity(size.ok_or_else(too_large)?);
    file.take(most_bytes as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > most_bytes { Err(too_large()) } else { Ok(bytes) }
}
