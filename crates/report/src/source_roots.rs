//! Which files a report may quote.
//!
//! Debug information is as untrusted as the program, and may name any path. A report gets shared, so a
//! program that says that it was compiled from `~/.ssh/id_rsa` must not get that file into one.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

const LARGEST_FILE: u64 = 16 << 20;

/// Of the languages that compile to machine code.
#[rustfmt::skip]
const EXTENSIONS: &[&str] = &[
    "adb", "ads", "asm", "c", "c++", "cc", "cpp", "cxx", "d", "f", "f90", "go", "h", "h++", "hh", "hpp", "hxx",
    "inl", "ipp", "l", "m", "mm", "nim", "pas", "rl", "rs", "s", "swift", "tcc", "y", "zig",
];

/// The folders whose source files a report may quote.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceRoots {
    /// With no symbolic links. SARIF's paths are relative to the first.
    roots: Vec<PathBuf>,
}

impl SourceRoots {
    /// The project of the current folder, that of `program`, and `more`. A folder's project is its Git work
    /// tree, or else itself.
    pub fn new(program: &Path, more: &[PathBuf]) -> Self {
        let beside = program.canonicalize().ok().and_then(|program| program.parent().map(Path::to_owned));
        let projects = std::env::current_dir().ok().into_iter().chain(beside).map(|folder| {
            folder.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(&folder).to_owned()
        });
        Self::only(projects.chain(more.iter().cloned()))
    }

    /// These folders and no others.
    pub fn only(folders: impl IntoIterator<Item = PathBuf>) -> Self {
        Self { roots: folders.into_iter().filter_map(|folder| folder.canonicalize().ok()).collect() }
    }

    pub(crate) fn project(&self) -> Option<&Path> {
        self.roots.first().map(PathBuf::as_path)
    }

    /// `path` without its `.` parts, and from the project's folder if it is below that.
    pub(crate) fn short_name(&self, path: &str) -> String {
        let path = Path::new(path);
        let below = self.project().and_then(|project| path.strip_prefix(project).ok());
        PathBuf::from_iter(below.unwrap_or(path)).to_string_lossy().into_owned()
    }

    /// The bytes of the file at `path`, if it may be quoted. The caller learns nothing of why not, so a
    /// report cannot tell which files exist.
    pub(crate) fn read(&self, path: &str) -> Option<Vec<u8>> {
        let path = Some(Path::new(path)).filter(|path| is_source(path))?.canonicalize().ok()?;
        let is_hidden = |below: &Path| below.iter().any(|name| name.as_encoded_bytes().starts_with(b"."));
        let is_allowed = self.roots.iter().any(|root| path.strip_prefix(root).is_ok_and(|it| !is_hidden(it)));
        // Opening a pipe would block, so its type is checked first.
        let is_plain = fs::metadata(&path).is_ok_and(|file| file.is_file() && file.len() <= LARGEST_FILE);
        if !(is_allowed && is_source(&path) && is_plain) {
            return None;
        }
        let mut bytes = Vec::new();
        File::open(path).ok()?.take(LARGEST_FILE).read_to_end(&mut bytes).ok()?;
        (!bytes.contains(&0)).then_some(bytes)
    }
}

fn is_source(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known)))
}
