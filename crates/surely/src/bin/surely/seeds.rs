//! The files and folders of `--seed`, where it gives more than one input.

use std::path::{Path, PathBuf};

use surely_model::{Input, Search};
use surely_problem_file::{Deadline, Stream};

use crate::{Failure, input, terminal};

/// Folders that lie deeper in a corpus are passed over.
const MOST_DEPTH: usize = 8;

/// Seeds that are being read. One that was named must be usable, while a folder may hold anything.
pub struct Corpus {
    seeds: Vec<Vec<u8>>,
    /// The file that gave the first.
    pub first: Option<PathBuf>,
    bytes: usize,
    /// What was passed over, and why.
    skipped: Vec<String>,
    is_full: bool,
    deadline: Deadline,
}

impl Corpus {
    pub fn read(paths: &[PathBuf], deadline: Deadline) -> Result<Self, Failure> {
        let mut corpus =
            Self { seeds: Vec::new(), first: None, bytes: 0, skipped: Vec::new(), is_full: false, deadline };
        for path in paths {
            if is_folder(path) {
                let refusal = |error| format!("cannot read the seeds in {}: {error}", path.display());
                corpus.add_folder(path, 0).map_err(refusal)?;
            } else {
                corpus.add(path, input::read("seed", path, Input::MAX_SEARCHED, deadline.left())?);
            }
        }
        Ok(corpus)
    }

    /// The seeds, after a note on any that are missing.
    pub fn finish(self) -> Vec<Vec<u8>> {
        let note = |text: String| terminal::diagnostic("note", &text);
        match &self.skipped[..] {
            [] => {}
            [only] => note(format!("passed over the seed {only}")),
            [first, ..] => note(format!("passed over {} seeds, such as {first}", self.skipped.len())),
        }
        if self.is_full {
            let (seeds, size) = (Search::MAX_SEEDS, Search::MAX_CORPUS >> 20);
            note(format!(
                "only {} seeds are used, since the limit is {seeds} or {size} MiB",
                self.seeds.len()
            ));
        } else if self.seeds.is_empty() {
            note("--seed has given no input to start from".into());
        }
        self.seeds
    }

    fn add(&mut self, path: &Path, seed: Vec<u8>) {
        self.is_full |= self.seeds.len() == Search::MAX_SEEDS || self.bytes + seed.len() > Search::MAX_CORPUS;
        if !self.is_full {
            self.first.get_or_insert_with(|| path.into());
            self.bytes += seed.len();
            self.seeds.push(seed);
        }
    }

    /// Takes the files in the order of their names. Hidden ones are a fuzzer's own records.
    fn add_folder(&mut self, folder: &Path, depth: usize) -> std::io::Result<()> {
        let mut entries = std::fs::read_dir(folder)?.collect::<Result<Vec<_>, _>>()?;
        entries.retain(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
        entries.sort_by_cached_key(|entry| entry.file_name());
        for entry in entries {
            if self.is_full {
                break;
            }
            let path = entry.path();
            // A link to a folder is not followed, since it may lead back here.
            let added = if entry.file_type().is_ok_and(|it| it.is_dir()) && depth < MOST_DEPTH {
                self.add_folder(&path, depth + 1)
            } else {
                self.add_file(&path)
            };
            self.skipped.extend(added.err().map(|error| format!("{}: {error}", path.display())));
        }
        Ok(())
    }

    fn add_file(&mut self, path: &Path) -> std::io::Result<()> {
        if !path.metadata()?.is_file() {
            return Err(std::io::Error::other("it is not a regular file"));
        }
        self.add(path, Stream::open(path, self.deadline)?.read_all(Input::MAX_SEARCHED)?);
        Ok(())
    }
}

pub fn is_folder(path: &Path) -> bool {
    !input::is_stdin(path) && path.is_dir()
}
