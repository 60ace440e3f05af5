//! `surely triage`, end to end.

mod campaigns;
mod folders;
mod fuzzers;
mod library;
mod rows;
mod sanitizers;
mod stories;
#[path = "../support/mod.rs"]
mod support;
mod surroundings;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use support::{Program, Ran, X86_64};

fn here(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// `kinds.c`, compiled, beside a folder of inputs. Commands run in the folder that holds both.
struct Subject(Program);

impl Subject {
    /// Each input is a file of the same name.
    fn with(inputs: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let flags = ["-O0", "-fno-builtin", "-fstack-protector-all"];
        let subject = Self(Program::compile(&here("tests/triage/kinds.c"), X86_64, &flags));
        fs::create_dir(subject.path("found")).unwrap();
        inputs.into_iter().for_each(|input| subject.add(input.as_ref()));
        subject
    }

    fn add(&self, input: &str) {
        self.0.write(&format!("found/{input}"), input.as_bytes());
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.scratch(name).into()
    }

    /// `surely triage found --out OUT OPTIONS -- PROGRAM`.
    fn command(&self, out: &str, options: &[&str]) -> Command {
        let mut command = self.0.command(&[&["triage", "found", "--out", out], options].concat());
        command.current_dir(self.path(""));
        command
    }

    fn run(&self, out: &str, options: &[&str]) -> Ran {
        Ran::from(&mut self.command(out, options))
    }

    fn crashes(&self, options: &[&str]) -> Vec<Value> {
        crashes(&self.run("out", &[options, &["--json"]].concat()))
    }
}

/// Adds some named inputs to the folder `found` beside a program, and gives the report on all that are there.
fn triage_of(
    program: &Program,
    inputs: impl IntoIterator<Item = (String, Vec<u8>)>,
    options: &[&str],
) -> Value {
    fs::create_dir_all(program.scratch("found")).unwrap();
    inputs.into_iter().for_each(|(name, bytes)| drop(program.write(&format!("found/{name}"), &bytes)));
    let mut command = program.command(&[&["triage", "found", "--out", "out", "--json"], options].concat());
    Ran::from(command.current_dir(program.scratch(""))).json()
}

fn crashes(ran: &Ran) -> Vec<Value> {
    ran.json()["crashes"].as_array().unwrap().clone()
}

fn text<'a>(crash: &'a Value, field: &str) -> &'a str {
    crash[field].as_str().unwrap_or_default()
}

/// The file name of a crash's input.
fn name(crash: &Value) -> &str {
    text(crash, "file").rsplit('/').next().unwrap()
}

fn function(crash: &Value) -> &str {
    text(crash, "place").split(' ').next().unwrap()
}

#[track_caller]
fn assert_refused(ran: &Ran, words: &str) {
    assert!(ran.status == Some(2) && ran.stderr.contains(words), "no `{words}` in {ran:?}");
}
