//! A working folder that each run finds anew.

use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use tempfile::TempDir;

/// A temporary working folder, which holds only copies of some files. It is removed when this is dropped.
#[derive(Debug)]
pub struct Scratch {
    root: TempDir,
    /// Relative to the current folder.
    copied: Vec<PathBuf>,
}

impl Scratch {
    /// One in which each of these files and folders is found under the same path as here.
    pub fn new(mut files: Vec<PathBuf>) -> io::Result<Self> {
        files.retain(|path| path.is_relative());
        Ok(Self { root: tempfile::tempdir()?, copied: files })
    }

    /// Clears away what the last run left, and gives the working folder.
    pub(crate) fn renew(&self) -> io::Result<PathBuf> {
        let top = self.root.path().join("run");
        if top.exists() {
            fs::remove_dir_all(&top)?;
        }
        // The folder lies so deep that no `..` leads out of the top.
        let climbs = |path: &PathBuf| path.components().filter(|part| *part == Component::ParentDir).count();
        let depth = self.copied.iter().map(climbs).max().unwrap_or(0);
        let folder = (0..depth).fold(top, |folder, _| folder.join(".below"));
        fs::create_dir_all(&folder)?;
        self.copied.iter().try_for_each(|path| self.copy(path, &folder.join(path)))?;
        Ok(folder)
    }

    fn copy(&self, from: &Path, to: &Path) -> io::Result<()> {
        if from.is_file() && !to.exists() {
            fs::create_dir_all(to.parent().unwrap_or(to))?;
            fs::copy(from, to)?;
        } else if from.is_dir() && from.canonicalize()? != self.root.path().canonicalize()? {
            fs::create_dir_all(to)?;
            for entry in fs::read_dir(from)? {
                let entry = entry?;
                // Links to folders may lead in a circle.
                if !(entry.file_type()?.is_symlink() && entry.path().is_dir()) {
                    self.copy(&entry.path(), &to.join(entry.file_name()))?;
                }
            }
        }
        Ok(())
    }
}
