//! How the input gets to a program, and how its output is looked at.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, ErrorKind, PipeReader, PipeWriter, Read, Write};
use std::path::PathBuf;
use std::process::Stdio;

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use surely_model::Goal;
use tempfile::TempDir;

/// The most that Linux grants by default.
const LARGEST_PIPE: usize = 1 << 20;

/// What standard input is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stdin {
    /// A pipe whose writer goes away once it has written everything.
    Pipe,
    /// A regular file, open for reading.
    File,
}

impl Stdin {
    /// One that holds these bytes, and the file that must outlive the run.
    pub fn holding(self, bytes: &[u8]) -> io::Result<(Stdio, Option<InputFile>)> {
        if self == Self::Pipe {
            return Ok((pipe_holding(bytes)?.into(), None));
        }
        let file = InputFile::new("stdin".as_ref())?;
        file.renew(bytes)?;
        Ok((File::open(file.path())?.into(), Some(file)))
    }
}

/// A temporary file for the input. Each run finds it whole, and alone in its folder.
pub(crate) struct InputFile {
    root: TempDir,
    name: OsString,
}

impl InputFile {
    /// Makes room for one of this name, which is removed when this is dropped.
    pub fn new(name: &OsStr) -> io::Result<Self> {
        Ok(Self { root: tempfile::tempdir()?, name: name.into() })
    }

    /// Where it is during a run.
    pub fn path(&self) -> PathBuf {
        self.folder().join(&self.name)
    }

    fn folder(&self) -> PathBuf {
        self.root.path().join("run")
    }

    pub fn renew(&self, bytes: &[u8]) -> io::Result<()> {
        if self.folder().exists() {
            std::fs::remove_dir_all(self.folder())?;
        }
        std::fs::create_dir(self.folder())?;
        std::fs::write(self.path(), bytes)
    }
}

/// Standard output, which is a pipe, as in the analysis.
pub(crate) struct Output<'a> {
    pipe: PipeReader,
    buffer: Vec<u8>,
    text: Option<&'a [u8]>,
    /// The latest bytes, and enough before them to find the text across two reads.
    recent: Vec<u8>,
}

impl<'a> Output<'a> {
    pub fn new(goal: &'a Goal) -> io::Result<(Self, PipeWriter)> {
        let (pipe, writer) = io::pipe()?;
        fcntl(&pipe, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
        let text = if let Goal::Print(text) = goal { Some(&text[..]) } else { None };
        Ok((Self { pipe, buffer: vec![0; LARGEST_PIPE], text, recent: Vec::new() }, writer))
    }

    /// Empties the pipe, and tells whether anything was in it.
    pub fn read(&mut self) -> io::Result<bool> {
        let count = match self.pipe.read(&mut self.buffer) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => 0,
            count => count?,
        };
        if let Some(text) = self.text {
            self.recent.drain(..self.recent.len().saturating_sub(text.len()));
            self.recent.extend(&self.buffer[..count]);
        }
        Ok(count > 0)
    }

    /// Whether the last read completed the goal's text.
    pub fn has_text(&self) -> bool {
        self.text.is_some_and(|text| text.is_empty() || self.recent.windows(text.len()).any(|it| it == text))
    }
}

/// It holds as much as it can before the program starts, so that no read is short.
fn pipe_holding(bytes: &[u8]) -> io::Result<PipeReader> {
    let (reader, mut writer) = io::pipe()?;
    let mut capacity = fcntl(&writer, FcntlArg::F_GETPIPE_SZ)?;
    if bytes.len() > capacity as usize {
        capacity =
            fcntl(&writer, FcntlArg::F_SETPIPE_SZ(bytes.len().min(LARGEST_PIPE) as i32)).unwrap_or(capacity);
    }
    let (now, later) = bytes.split_at(bytes.len().min(capacity as usize));
    writer.write_all(now)?;
    if !later.is_empty() {
        let later = later.to_vec();
        // When the run ends the write fails, and so the thread ends too.
        std::thread::Builder::new().spawn(move || writer.write_all(&later))?;
    }
    Ok(reader)
}
