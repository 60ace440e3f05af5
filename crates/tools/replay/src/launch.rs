//! The command that starts the program: directly, through a sysroot's loader, or in an emulator.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use surely_image::Machine;

use surely_model::Goal;

use crate::{Replay, ReplayError};

/// What has each sanitizer end a crash by a signal, and leave signals alone. The check for leaks fails under a tracer.
const CRASH_OPTIONS: [(&str, &str); 2] = [
    (
        "UBSAN_OPTIONS",
        "handle_segv=0:handle_sigbus=0:handle_sigfpe=0:halt_on_error=1:abort_on_error=1:symbolize=0",
    ),
    ("ASAN_OPTIONS", "abort_on_error=1:symbolize=0:detect_leaks=0"),
];
/// The same for any other goal.
const OTHER_OPTIONS: [(&str, &str); 2] =
    [("UBSAN_OPTIONS", "symbolize=0"), ("ASAN_OPTIONS", "symbolize=0:detect_leaks=0")];

pub(crate) struct Launcher<'a> {
    pub replay: &'a Replay<'a>,
    /// The program's path as the kernel lists it among a process's mappings.
    pub canonical_path: PathBuf,
    /// The sysroot's dynamic loader, which is not where the kernel would look.
    loader: Option<PathBuf>,
    /// As an absolute path.
    sysroot: Option<PathBuf>,
    /// The variables to set.
    environment: Vec<(OsString, OsString)>,
    /// Whether the program gets only those, and none of this process's.
    clears_environment: bool,
}

impl<'a> Launcher<'a> {
    pub fn new(replay: &'a Replay<'a>) -> Result<Self, ReplayError> {
        let Replay { problem, image, fuzzer, .. } = replay;
        let canonical_path = problem.program.canonicalize().map_err(ReplayError::Start)?;
        let (sysroot, wanted) =
            (problem.sysroot.as_ref().map(std::path::absolute).transpose()?, image.interpreter());
        let loader = sysroot
            .as_ref()
            .zip(wanted)
            .map(|(root, path)| root.join(path.strip_prefix("/").unwrap_or(path)));
        let loader = loader.filter(|path| path.is_file());
        if let Some(wanted) = wanted.filter(|wanted| loader.is_none() && !wanted.is_file()) {
            return Err(ReplayError::MissingLoader(wanted.to_owned()));
        }
        let is_runtimes = |(name, _): &(OsString, OsString)| fuzzer.unsets(name.as_encoded_bytes());
        let filters = !problem.env_unset && std::env::vars_os().any(|pair| is_runtimes(&pair));
        let inherited = std::env::vars_os().filter(|pair| filters && !is_runtimes(pair));
        let wanted = if *replay.goal == Goal::Crash { CRASH_OPTIONS } else { OTHER_OPTIONS };
        let options = wanted.into_iter().filter(|_| fuzzer.has_sanitizer()).map(|(name, options)| {
            let mut value = problem.env.get(OsStr::new(name)).cloned().unwrap_or_default();
            value.push(format!(":{options}"));
            (name.into(), value)
        });
        let environment = inherited.chain(problem.env.clone()).chain(options).collect();
        let clears_environment = problem.env_unset || filters;
        Ok(Self { replay, canonical_path, loader, sysroot, environment, clears_environment })
    }

    pub fn native_command(&self) -> io::Result<Command> {
        let mut command = self.command(self.loader.as_ref().unwrap_or(&self.path()));
        match self.sysroot.as_ref().filter(|_| self.loader.is_some()) {
            Some(root) => command
                .arg("--library-path")
                .arg(library_path(root, self.replay.image.machine())?)
                .arg(self.path()),
            None => command.arg0(&self.replay.problem.program),
        };
        command.args(&self.replay.arguments).envs(self.environment.iter().cloned());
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
        command.arg("-g").arg(socket).arg("-0").arg(&self.replay.problem.program);
        if let Some(sysroot) = &self.sysroot {
            command.arg("-L").arg(sysroot);
        }
        for (name, value) in &self.environment {
            // `-E` keeps such as `LD_PRELOAD` from the emulator itself, but it splits its value at commas.
            match [name, value.as_os_str()].join(OsStr::new("=")) {
                pair if pair.as_encoded_bytes().contains(&b',') => command.env(name, value),
                pair => command.arg("-E").arg(pair),
            };
        }
        command.arg(self.path()).args(&self.replay.arguments);
        Ok(command)
    }

    /// Without a slash, both the standard library and the loader would search for the name.
    fn path(&self) -> PathBuf {
        let here = self.replay.scratch.and_then(|_| std::env::current_dir().ok());
        here.unwrap_or_else(|| ".".into()).join(&self.replay.problem.program)
    }

    fn command(&self, path: &Path) -> Command {
        let mut command = Command::new(path);
        if self.clears_environment {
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
