//! The command that starts the program, directly or through a sysroot's loader.

use std::ffi::OsString;
use std::io::{self, PipeReader, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use nix::fcntl::{FcntlArg, fcntl};
use surely_image::Machine;

use crate::{Replay, ReplayError};

pub(crate) struct Launcher<'a> {
    replay: &'a Replay<'a>,
    loader: Option<Loader>,
    /// The program's path as the kernel lists it among a process's mappings.
    pub canonical_path: PathBuf,
}

/// A dynamic loader that is not where the kernel would look, and so must be run as a program.
struct Loader {
    path: PathBuf,
    library_path: OsString,
}

impl<'a> Launcher<'a> {
    pub fn new(replay: &'a Replay<'a>) -> Result<Self, ReplayError> {
        let canonical_path = replay.program.canonicalize().map_err(ReplayError::Start)?;
        Ok(Self { replay, loader: Loader::find(replay)?, canonical_path })
    }

    pub fn command(&self) -> io::Result<Command> {
        let Replay { program, arguments, input, empty_environment, .. } = *self.replay;
        // Without a slash, both the standard library and the loader would search for the name.
        let path = Path::new(".").join(program);
        let mut command = Command::new(self.loader.as_ref().map_or(&path, |loader| &loader.path));
        match &self.loader {
            Some(loader) => command.arg("--library-path").arg(&loader.library_path).arg(&path),
            None => command.arg0(program),
        };
        if empty_environment {
            command.env_clear();
        }
        command.args(arguments).stdin(pipe_holding(input)?).stdout(Stdio::null()).stderr(Stdio::null());
        Ok(command)
    }
}

impl Loader {
    fn find(replay: &Replay) -> Result<Option<Self>, ReplayError> {
        let Some(wanted) = replay.image.interpreter() else { return Ok(None) };
        if let Some(sysroot) = replay.sysroot {
            let path = sysroot.join(wanted.strip_prefix("/").unwrap_or(wanted));
            if path.is_file() {
                return Ok(Some(Self { path, library_path: library_path(sysroot, replay.image.machine())? }));
            }
        }
        if wanted.is_file() { Ok(None) } else { Err(ReplayError::MissingLoader(wanted.to_owned())) }
    }
}

fn library_path(sysroot: &Path, machine: Machine) -> io::Result<OsString> {
    let folders = match machine {
        Machine::X86_64 => ["lib/x86_64-linux-gnu", "lib64", "lib"],
        Machine::X86 => ["lib/i386-linux-gnu", "lib32", "lib"],
        Machine::Arm => ["lib/arm-linux-gnueabihf", "lib/arm-linux-gnueabi", "lib"],
        Machine::AArch64 => ["lib/aarch64-linux-gnu", "lib64", "lib"],
        Machine::RiscV64 => ["lib/riscv64-linux-gnu", "lib64", "lib"],
    };
    let folders = folders.iter().flat_map(|folder| [sysroot.join(folder), sysroot.join("usr").join(folder)]);
    std::env::join_paths(folders.filter(|folder| folder.is_dir())).map_err(io::Error::other)
}

/// A pipe, as in the analysis. It holds as much as it can before the program starts, so that no read is short.
fn pipe_holding(bytes: &[u8]) -> io::Result<PipeReader> {
    /// The most that Linux grants by default.
    const LARGEST_PIPE: usize = 1 << 20;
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
