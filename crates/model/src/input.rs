//! The controlled input: which bytes it may hold, and how it gets to the program.

use std::ffi::{OsStr, OsString};
use std::ops::RangeInclusive;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::Problem;

/// What AFL++ and honggfuzz write for the path of the input, anywhere in an argument.
const FILE_MARKERS: [&[u8]; 2] = [b"@@", b"___FILE___"];
const ARGUMENT_MARKER: &[u8] = b"@arg";

/// What the program gets through its [`Channel`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Input {
    /// Nothing, and the trigger has no part called `input` for it.
    #[default]
    None,
    /// Any of these inputs.
    Search(Search),
    /// These bytes.
    Given(Arc<Vec<u8>>),
}

impl Input {
    /// The most bytes in a search.
    pub const MAX_SEARCHED: usize = 1 << 20;
    /// The most bytes that can be given.
    pub const MAX_GIVEN: usize = 256 << 20;

    /// These bytes, which copies of the input share.
    pub fn given(bytes: impl Into<Vec<u8>>) -> Self {
        Self::Given(Arc::new(bytes.into()))
    }

    /// The name that an input keeps if it is read from `path`. A pipe has none that would mean anything.
    pub fn name_of(path: &Path) -> Option<&OsStr> {
        path.file_name().filter(|_| path.is_file())
    }

    /// The lengths that it may have. The trigger chooses among them.
    pub fn sizes(&self) -> RangeInclusive<usize> {
        match self {
            Self::None => 0..=0,
            Self::Search(search) => search.sizes(),
            Self::Given(bytes) => bytes.len()..=bytes.len(),
        }
    }
}

/// The inputs that a search chooses among. It needs a size or a seed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Search {
    /// The least and the most bytes; by default, from the shortest seed to the longest.
    pub size: Option<RangeInclusive<usize>>,
    /// The input to start from: each byte has its value here until the search needs another.
    pub seed: Option<Vec<u8>>,
    /// More inputs to start from, such as a fuzzer has kept. One that is too long is cut.
    pub corpus: Arc<[Vec<u8>]>,
    /// If there are any, the only offsets at which the seed may change. What lies past the seed is always free.
    pub free: Vec<RangeInclusive<usize>>,
}

impl Search {
    /// The most inputs in a corpus.
    pub const MAX_SEEDS: usize = 1 << 16;
    /// The most bytes in all of them.
    pub const MAX_CORPUS: usize = 64 << 20;

    /// The seed, and then the corpus.
    pub fn seeds(&self) -> impl Iterator<Item = &[u8]> {
        self.seed.iter().chain(&*self.corpus).map(Vec::as_slice)
    }

    /// The lengths that the input may have.
    pub fn sizes(&self) -> RangeInclusive<usize> {
        let lengths = || self.seeds().map(<[u8]>::len);
        self.size.clone().unwrap_or_else(|| lengths().min().unwrap_or(0)..=lengths().max().unwrap_or(0))
    }

    /// The first seed's byte at this offset.
    pub fn seed_byte(&self, offset: usize) -> Option<u8> {
        self.seeds().next()?.get(offset).copied()
    }

    /// The byte at this offset, if the search may not change it.
    pub fn fixed_byte(&self, offset: usize) -> Option<u8> {
        let is_free = self.free.is_empty() || self.free.iter().any(|range| range.contains(&offset));
        self.seed_byte(offset).filter(|_| !is_free)
    }

    pub(crate) fn check(&self) -> Result<(), String> {
        let (least, most) = self.sizes().into_inner();
        let seeded = self.seed.as_ref().map(Vec::len);
        let last_free = self.free.iter().map(|range| *range.end()).max();
        match (seeded, last_free) {
            (None, Some(_)) => {
                Err("free bytes need a seed, and just one, which gives the other bytes".into())
            }
            (None, _) if self.size.is_none() && self.corpus.is_empty() => {
                Err("a search needs a size or a seed".into())
            }
            _ if self.corpus.len() > Self::MAX_SEEDS
                || self.corpus.iter().map(Vec::len).sum::<usize>() > Self::MAX_CORPUS =>
            {
                Err(format!(
                    "the corpus is larger than the limit of {} inputs or {} MiB",
                    Self::MAX_SEEDS,
                    Self::MAX_CORPUS >> 20
                ))
            }
            (Some(seeded), _) if seeded > Input::MAX_SEARCHED => {
                Err(format!("the seed is larger than the limit of {} MiB", Input::MAX_SEARCHED >> 20))
            }
            _ if least > most || self.free.iter().any(RangeInclusive::is_empty) => {
                Err("a range ends before it starts; write the lower number first".into())
            }
            (Some(seeded), _) if seeded > most => {
                Err(format!("the seed has {seeded} bytes, but the size is at most {most}"))
            }
            (_, Some(last)) if last >= most => Err(format!(
                "byte {last} cannot be free in an input of {most} bytes; offsets start at 0, and a range \
                 includes both its ends"
            )),
            _ => Ok(()),
        }
    }
}

/// How the input gets to the program. Unless that is by standard input, standard input is empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Channel {
    /// The program reads it from standard input.
    StandardInput,
    /// It is a file, whose path stands for each `@@` and `___FILE___` in the arguments.
    File,
    /// Up to its first zero byte, it stands for `@arg` in each argument that is `@arg` or ends in `=@arg`.
    Argument,
}

impl Channel {
    /// The channel that a mark in this argument asks for.
    pub(crate) fn marked_in(argument: &OsStr) -> impl Iterator<Item = Self> {
        let is_file = with_path(argument, b"") != argument;
        let is_argument = Self::before_input(argument).is_some();
        is_file.then_some(Self::File).into_iter().chain(is_argument.then_some(Self::Argument))
    }

    /// If the input is the rest of this argument, what comes before it: nothing, or such as `--name=`.
    pub fn before_input(argument: &OsStr) -> Option<&[u8]> {
        let before = argument.as_bytes().strip_suffix(ARGUMENT_MARKER)?;
        (before.is_empty() || before.ends_with(b"=")).then_some(before)
    }
}

fn with_path(argument: &OsStr, path: &[u8]) -> OsString {
    let (mut rest, mut result) = (argument.as_bytes(), Vec::new());
    while let Some((&first, others)) = rest.split_first() {
        let after_marker = FILE_MARKERS.iter().find_map(|marker| rest.strip_prefix(*marker));
        match after_marker {
            Some(_) => result.extend(path),
            None => result.push(first),
        }
        rest = after_marker.unwrap_or(others);
    }
    OsString::from_vec(result)
}

impl Problem {
    /// How the input gets to the program.
    pub fn channel(&self) -> Channel {
        self.arguments.iter().flat_map(|it| Channel::marked_in(it)).next().unwrap_or(Channel::StandardInput)
    }

    /// The arguments, if the file that holds the input is at `path`.
    pub fn arguments_with_file(&self, path: &Path) -> Vec<OsString> {
        self.arguments.iter().map(|argument| with_path(argument, path.as_os_str().as_bytes())).collect()
    }

    /// The arguments, if `input` is passed as one of them.
    pub fn arguments_with_text(&self, input: &[u8]) -> Vec<OsString> {
        let text = input.split(|&byte| byte == 0).next().unwrap_or_default();
        let filled = |argument: &OsString| match Channel::before_input(argument) {
            Some(before) => OsString::from_vec([before, text].concat()),
            None => argument.clone(),
        };
        self.arguments.iter().map(filled).collect()
    }

    /// The host's files and folders that the program may read: [`Problem::files`], and each regular file that
    /// is named by an argument, or by what follows the first `=` in one.
    pub fn readable_files(&self) -> Vec<PathBuf> {
        let plain = self.arguments.iter().filter(|argument| Channel::marked_in(argument).next().is_none());
        let names = plain.flat_map(|argument| {
            let whole = argument.as_bytes();
            [Some(whole), whole.splitn(2, |&byte| byte == b'=').nth(1)]
        });
        let paths = names.flatten().map(|name| PathBuf::from(OsStr::from_bytes(name)));
        self.files.iter().cloned().chain(paths.filter(|path| path.is_file())).collect()
    }
}
