//! The command that starts the program: directly, through a sysroot's loader, or in an emulator.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use surely_image::Machine;

use crate::{Replay, ReplayError};

pub(crate) struct Launcher<'a> {
    pub replay: &'a Replay<'a>,
    /// The program's path as the kernel lists it among a process's mappings.
    pub canonical_path: PathBuf,
    /// The sysroot's dynamic loader, which is not where the kernel would look.
    loader: Option<PathBuf>,
}

impl<'a> Launcher<'a> {
    pub fn new(replay: &'a Replay<'a>) -> Result<Self, ReplayError> {
        let canonical_path = replay.program.canonicalize().map_err(ReplayError::Start)?;
        let wanted = replay.image.interpreter();
        let sysroot = replay.sysroot.map(std::path::absolute).transpose()?;
        let loader =
            sysroot.zip(wanted).map(|(root, path)| root.join(path.strip_prefix("/").unwrap_or(path)));
        match (loader.filter(|path| path.is_file()), wanted) {
            (None, Some(wanted)) if !wanted.is_file() => Err(ReplayError::MissingLoader(wanted.to_owned())),
            (loader, _) => Ok(Self { replay, canonical_path, loader }),
        }
    }

    pub fn native_command(&self) -> io::Result<Command> {
        let mut command = self.command(self.loader.as_ref().unwrap_or(&self.path()));
        match self.replay.sysroot.filter(|_| self.loader.is_some()) {
            Some(root) => command
                .arg("--library-path")
                .arg(library_path(&std::path::absolute(root)?, self.replay.image.machine())?)
                .arg(self.path()),
            None => command.arg0(self.replay.program),
        };
        command.args(self.replay.arguments).envs(self.replay.environment.iter().cloned());
        Ok(command)
    }

    /// The emulator waits for a debugger at `socket`.
    pub fn emulated_command(&self, emulator: &'static str, socket: &Path) -> Result<Command, ReplayError> {
        let folders = std::env::var_os("PATH").unwrap_or_default();
        let names = [emulator.to_owned(), format!("{emulator}-static")];
        let mut paths =
            std::env::split_paths(&folders).flat_map(|folder| names.clone().map(|it| folder.join(it)));
        let mut command =
            self.command(&paths.find(|it| it.is_file()).ok_or(ReplayError::MissingEmulator(emulator))?);
        command.arg("-g").arg(socket).arg("-0").arg(self.replay.program);
        if let Some(sysroot) = self.replay.sysroot {
            command.arg("-L").arg(std::path::absolute(sysroot)?);
        }
        for (name, value) in self.replay.environment {
            // `-E` keeps such as `LD_PRELOAD` from the emulator itself, but it splits its value at commas.
            match [name, value.as_os_str()].join(OsStr::new("=")) {
                pair if pair.as_encoded_bytes().contains(&b',') => command.env(name, value),
                pair => command.arg("-E").arg(pair),
            };
        }
        command.arg(self.path()).args(self.replay.arguments);
        Ok(command)
    }

    /// Without a slash, both the standard library and the loader would search for the name.
    fn path(&self) -> PathBuf {
        let here = self.replay.scratch.and_then(|_| std::env::current_dir().ok());
        here.unwrap_or_else(|| ".".into()).join(self.replay.program)
    }

    fn command(&self, path: &Path) -> Command {
        let mut command = Command::new(path);
        if self.replay.empty_environment {
            command.env_clear();
        }
        command.stderr(Stdio::null());
        command
    }
}

fn library_path(sysroot: &Path, machine: Machine) -> io::Result<OsString> {
    let folders = match machine {
        Machine::X86 => ["lib/i386-linux-gnu", "lib32", "lib"],
        _ => ["lib/x86_64-linux-gnu", "lib64", "lib"],
    };
    let folders = folders.iter().flat_map(|folder| [sysroot.join(folder), sysroot.join("usr").join(folder)]);
    std::env::join_paths(folders.filter(|folder| folder.is_dir())).map_err(io::Error::other)
}
