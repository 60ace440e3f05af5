//! Debug information that is kept in other files, looked for where GDB looks.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use object::Object;

use crate::MAX_FILE_SIZE;

const DEBUG_FOLDER: &str = "usr/lib/debug";

/// Where a file is, and the folders that stand for `/`.
pub(crate) struct Lookup {
    pub path: PathBuf,
    pub roots: Vec<PathBuf>,
}

pub(crate) struct SeparateFile {
    pub path: PathBuf,
    pub bytes: Vec<u8>,
}

impl Lookup {
    /// The file that was split from this very build of `program`.
    pub fn separate_file(&self, program: &[u8]) -> Option<SeparateFile> {
        let program = object::File::parse(program).ok()?;
        let by_id = || {
            let id = program.build_id().ok()??;
            first_that(self.by_build_id(id), |bytes| has_build_id(bytes, id))
        };
        let by_link = || {
            let (name, checksum) = program.gnu_debuglink().ok()??;
            let name = Path::new(OsStr::from_bytes(name)).file_name()?;
            let folder = self.path.canonicalize().ok()?.parent()?.to_owned();
            let mirrors = self.roots.iter().filter_map(|root| {
                Some(root.join(DEBUG_FOLDER).join(folder.strip_prefix(root.canonicalize().ok()?).ok()?))
            });
            let folders = [folder.clone(), folder.join(".debug")].into_iter().chain(mirrors);
            first_that(folders.map(|folder| folder.join(name)), |bytes| crc32fast::hash(bytes) == checksum)
        };
        by_id().or_else(by_link)
    }

    /// The file that `dwz` made for the debug information in `bytes`, which came from `path`.
    pub fn shared_file(&self, path: &Path, bytes: &[u8]) -> Option<Vec<u8>> {
        let (name, id) = object::File::parse(bytes).ok()?.gnu_debugaltlink().ok()??;
        let name = Path::new(OsStr::from_bytes(name));
        let named: Vec<_> = match name.strip_prefix("/") {
            Ok(name) => self.roots.iter().map(|root| root.join(name)).collect(),
            Err(_) => vec![path.canonicalize().ok()?.parent()?.join(name)],
        };
        first_that(named.into_iter().chain(self.by_build_id(id)), |bytes| has_build_id(bytes, id))
            .map(|file| file.bytes)
    }

    fn by_build_id(&self, id: &[u8]) -> impl Iterator<Item = PathBuf> {
        let digits: String = id.iter().map(|byte| format!("{byte:02x}")).collect();
        let (folder, name) = digits.split_at(digits.len().min(2));
        let name = format!("{DEBUG_FOLDER}/.build-id/{folder}/{name}.debug");
        self.roots.iter().map(move |root| root.join(&name))
    }
}

fn has_build_id(bytes: &[u8], id: &[u8]) -> bool {
    object::File::parse(bytes).is_ok_and(|file| file.build_id() == Ok(Some(id)))
}

fn first_that(paths: impl Iterator<Item = PathBuf>, belongs: impl Fn(&[u8]) -> bool) -> Option<SeparateFile> {
    paths.into_iter().find_map(|path| {
        let bytes = read_named(&path).filter(|bytes| belongs(bytes))?;
        Some(SeparateFile { path, bytes })
    })
}

/// Reads a file whose name the program chose.
pub(super) fn read_named(path: &Path) -> Option<Vec<u8>> {
    // A pipe would block, and so may a file of /proc, whose size is zero.
    path.metadata().ok().filter(|it| it.is_file() && (1..=MAX_FILE_SIZE).contains(&it.len()))?;
    std::fs::read(path).ok()
}
