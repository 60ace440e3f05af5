//! Problem files, in TOML.

mod item;
mod process;
mod read;
mod state;
mod write;

use std::path::Path;

use crate::{Deadline, Origin, Problem, Stream, Text, TextError};

const FORMAT: u64 = 1;

/// The keys that come before the first table, and that a register or a given variable may not be called.
const SETTINGS: [&str; 14] = [
    "format",
    "program",
    "platform",
    "arguments",
    "size",
    "input",
    "sysroot",
    "from",
    "goal",
    "if",
    "avoid",
    "assume",
    "algorithm",
    "setup",
];
/// The other keys that come there, which are fine names for a variable.
const PROCESS_SETTINGS: [&str; 5] = ["seed", "free", "input-name", "files", "allocator"];
const TABLES: [&str; 10] =
    ["bare", "env", "machine", "luck", "limits", "variables", "registers", "memory", "watch", "replace"];

impl Problem {
    /// The most bytes in a problem file.
    pub const MAX_FILE_SIZE: usize = 4 << 20;

    /// Reads a problem file.
    pub fn read(path: &Path) -> Result<Self, TextError> {
        Self::read_by(path, Deadline::default())
    }

    /// The same, if it or a file that it names may be a pipe. With no deadline, its own timeout gives one.
    pub fn read_by(path: &Path, deadline: Deadline) -> Result<Self, TextError> {
        let refuse = |why: &str| Origin::default().error(format!("cannot read {}: {why}", path.display()));
        let bytes = Stream::open(path, deadline).and_then(|file| file.read_part(0, Self::MAX_FILE_SIZE + 1));
        let bytes = bytes.map_err(|error| refuse(&error.to_string()))?;
        if bytes.starts_with(b"\x7fELF") {
            return Err(refuse("it is a program, not a problem file; a program comes after `--`"));
        }
        if bytes.len() > Self::MAX_FILE_SIZE {
            return Err(refuse(&format!("it is larger than {} MiB", Self::MAX_FILE_SIZE >> 20)));
        }
        let text = String::from_utf8(bytes).map_err(|_| refuse("TOML is text in UTF-8; save it as that"))?;
        Self::parse(&text, path, deadline)
    }

    /// Reads the text of a problem file. `path` names it in errors, and its own paths start from that folder.
    pub fn from_toml(text: &str, path: &Path) -> Result<Self, TextError> {
        Self::parse(text, path, Deadline::default())
    }

    fn parse(text: &str, path: &Path, deadline: Deadline) -> Result<Self, TextError> {
        // The last line break makes every error give its line.
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n") + "\n";
        read::problem(&Text::new(path.display().to_string(), text), folder_of(path), deadline)
    }

    /// The text of a problem file that, saved at `path`, reads back as this problem. A file outside that
    /// folder is named by its absolute path.
    pub fn to_toml(&self, path: &Path) -> Result<String, TextError> {
        let refuse = |why: &str| Origin::default().error(format!("this cannot be a problem file: {why}"));
        let text = write::problem(self, folder_of(path)).map_err(|why| refuse(&why))?;
        if text.len() > Self::MAX_FILE_SIZE {
            return Err(refuse(&format!("it would be larger than {} MiB", Self::MAX_FILE_SIZE >> 20)));
        }
        // A problem that was not read from text may pass a limit of the language.
        Self::from_toml(&text, path).map_err(|error| refuse(error.message()))?;
        Ok(text)
    }
}

fn is_setting(key: &str) -> bool {
    SETTINGS.contains(&key) || PROCESS_SETTINGS.contains(&key)
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(Path::new(""))
}
