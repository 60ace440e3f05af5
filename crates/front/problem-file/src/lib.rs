//! Problem files, in TOML, and the language of their expressions and statements. Internal to `surely`.
//!
//! - Writing a problem and reading it again gives an equal value.
//! - What is read is within `MAX_DEPTH` and `MAX_WIDTH`, so it is safe to walk by recursion.
//!
//! ```
//! use std::path::Path;
//! use surely_problem_file::{from_toml, to_toml};
//!
//! let text = r#"
//!     format = 1
//!     program = "libparse.so"
//!     from = "parse"
//!     goal = "crash"
//!     registers.arg0 = { buffer = 4, value = "controlled", name = "packet" }
//! "#;
//! let path = Path::new("checks/parse.toml");
//! let problem = from_toml(text, path)?;
//! assert_eq!(problem.program, Path::new("checks/libparse.so"));
//! assert_eq!(problem.setup[1].to_string(), "mem32[arg0] = $packet");
//! assert_eq!(from_toml(&to_toml(&problem, path)?, path)?, problem);
//! # Ok::<(), surely_model::TextError>(())
//! ```

mod item;
mod language;
mod process;
mod read;
mod state;
mod stream;
mod write;

use std::path::Path;

use surely_model::{Problem, Text, TextError};

pub use self::language::{assumption, expression, statements};
pub use self::stream::{Deadline, Stream};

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

/// The most bytes in a problem file.
const MAX_FILE_SIZE: usize = 4 << 20;

/// Reads a problem file. It, or a file that it names, may be a pipe: with no deadline, its own timeout gives one.
pub fn read(path: &Path, deadline: Deadline) -> Result<Problem, TextError> {
    let refuse = |why: &str| TextError::new(format!("cannot read {}: {why}", path.display()));
    let bytes = Stream::open(path, deadline).and_then(|file| file.read_part(0, MAX_FILE_SIZE + 1));
    let bytes = bytes.map_err(|error| refuse(&error.to_string()))?;
    if bytes.starts_with(b"\x7fELF") {
        return Err(refuse("it is a program, not a problem file; a program comes after `--`"));
    }
    if bytes.len() > MAX_FILE_SIZE {
        return Err(refuse(&format!("it is larger than {} MiB", MAX_FILE_SIZE >> 20)));
    }
    let text = String::from_utf8(bytes).map_err(|_| refuse("TOML is text in UTF-8; save it as that"))?;
    parse(&text, path, deadline)
}

/// Reads the text of a problem file. `path` names it in errors, and its own paths start from that folder.
pub fn from_toml(text: &str, path: &Path) -> Result<Problem, TextError> {
    parse(text, path, Deadline::default())
}

fn parse(text: &str, path: &Path, deadline: Deadline) -> Result<Problem, TextError> {
    // The last line break makes every error give its line.
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n") + "\n";
    read::problem(&Text::new(path.display().to_string(), text), folder_of(path), deadline)
}

/// The text of a problem file that, saved at `path`, reads back as `problem`. A file outside that
/// folder is named by its absolute path.
pub fn to_toml(problem: &Problem, path: &Path) -> Result<String, TextError> {
    let refuse = |why: &str| TextError::new(format!("this cannot be a problem file: {why}"));
    let text = write::problem(problem, folder_of(path)).map_err(|why| refuse(&why))?;
    if text.len() > MAX_FILE_SIZE {
        return Err(refuse(&format!("it would be larger than {} MiB", MAX_FILE_SIZE >> 20)));
    }
    // A problem that was not read from text may pass a limit of the language.
    from_toml(&text, path).map_err(|error| refuse(error.message()))?;
    Ok(text)
}

fn is_setting(key: &str) -> bool {
    SETTINGS.contains(&key) || PROCESS_SETTINGS.contains(&key)
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(Path::new(""))
}
