//! What the end-to-end tests and the benchmarks share: compiling C, and running the built command.
#![allow(dead_code, reason = "each test and benchmark uses only a part")]

pub mod case;
pub mod real;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use serde_json::Value;
use tempfile::TempDir;

/// An architecture, and the tools for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target {
    pub name: &'static str,
    pub compiler: &'static str,
    pub sysroot: Option<&'static str>,
}

pub const X86_64: Target = Target { name: "x86-64", compiler: "gcc", sysroot: None };
pub const X86: Target =
    Target { name: "x86", compiler: "i686-linux-gnu-gcc", sysroot: Some("/usr/i686-linux-gnu") };
pub const ARM: Target =
    Target { name: "arm", compiler: "arm-linux-gnueabihf-gcc", sysroot: Some("/usr/arm-linux-gnueabihf") };
pub const AARCH64: Target =
    Target { name: "aarch64", compiler: "aarch64-linux-gnu-gcc", sysroot: Some("/usr/aarch64-linux-gnu") };
pub const RISCV64: Target =
    Target { name: "riscv64", compiler: "riscv64-linux-gnu-gcc", sysroot: Some("/usr/riscv64-linux-gnu") };
pub const TARGETS: [Target; 2] = [X86_64, X86];

/// A compiled program, in a folder of its own that goes when it does.
pub struct Program {
    pub path: PathBuf,
    pub target: Target,
    pub arguments: Vec<String>,
    folder: TempDir,
}

impl Program {
    /// Compiles a C or C++ file, which may include `case.h`, or a Rust file.
    pub fn compile(source: &Path, target: Target, flags: &[&str]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("program");
        let language = source.extension().unwrap_or_default();
        let mut compiler = Command::new(match language.to_str() {
            Some("rs") => "rustc".into(),
            Some("cc") => target.compiler.replace("clang", "clang++").replace("gcc", "g++"),
            _ => target.compiler.into(),
        });
        compiler.arg("-g").arg(source).arg("-o").arg(&path);
        if language == "rs" {
            compiler.arg("--edition=2021").args(flags.iter().map(|it| it.replace("-O", "-Copt-level=")));
        } else {
            compiler.args(["-w", "-I"]).arg(case::folder()).args(flags);
        }
        let compiled = Ran::from(&mut compiler);
        assert_eq!(compiled.status, Some(0), "{}", compiled.stderr);
        Self { path, target, arguments: Vec::new(), folder }
    }

    /// Compiles C text, which may include `case.h`.
    pub fn from_source(text: &str, target: Target, flags: &[&str]) -> Self {
        let source = tempfile::Builder::new().suffix(".c").tempfile().unwrap();
        std::fs::write(&source, text).unwrap();
        Self::compile(source.path(), target, flags)
    }

    /// The path of a scratch file beside the program.
    pub fn scratch(&self, name: &str) -> String {
        self.folder.path().join(name).to_str().unwrap().to_owned()
    }

    /// Writes a scratch file, and gives its path.
    pub fn write(&self, name: &str, bytes: &[u8]) -> String {
        let path = self.scratch(name);
        std::fs::write(&path, bytes).unwrap();
        path
    }

    /// The command `surely ARGUMENTS -- PROGRAM`, with the target's sysroot.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = surely(arguments);
        command.args(self.target.sysroot.iter().flat_map(|sysroot| ["--sysroot", sysroot]));
        command.arg("--").arg(&self.path).args(&self.arguments);
        command
    }

    /// Runs `surely ARGUMENTS -- PROGRAM`.
    pub fn run(&self, arguments: &[&str]) -> Ran {
        Ran::from(&mut self.command(arguments))
    }

    /// The JSON that `surely ARGUMENTS --json -- PROGRAM` prints.
    pub fn ask(&self, arguments: &[&str]) -> Value {
        self.run(&[arguments, &["--json"]].concat()).json()
    }

    /// How many of `runs` real runs on `input` reach `goal`.
    pub fn hits(&self, goal: &str, input: &[u8], runs: u64) -> u64 {
        let input = self.write("input", input);
        let tally = self.ask(&["replay", "--goal", goal, "--input", &input, "--runs", &runs.to_string()]);
        tally["hits"].as_u64().unwrap()
    }
}

/// The built command, with these arguments.
pub fn surely(arguments: &[impl AsRef<OsStr>]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_surely"));
    command.args(arguments).stdin(Stdio::null());
    command
}

/// What a finished command left.
#[derive(Debug)]
pub struct Ran {
    /// `None` if a signal killed it.
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<&mut Command> for Ran {
    fn from(command: &mut Command) -> Self {
        let output = command.output();
        output
            .unwrap_or_else(|error| panic!("this needs {}: {error}", command.get_program().display()))
            .into()
    }
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self { status: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }
}

impl Ran {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("no JSON ({error}) in {self:?}"))
    }
}

/// The input in a JSON answer's trigger.
pub fn trigger(answer: &Value) -> Option<Vec<u8>> {
    answer["trigger"]["input"].as_str().map(from_hex)
}

/// The sources of luck that a JSON answer names.
pub fn luck(answer: &Value) -> Vec<&str> {
    answer["luck"].as_array().unwrap().iter().map(|luck| luck["source"].as_str().unwrap()).collect()
}

pub fn from_hex(text: &str) -> Vec<u8> {
    (0..text.len()).step_by(2).map(|at| u8::from_str_radix(&text[at..at + 2], 16).unwrap()).collect()
}
