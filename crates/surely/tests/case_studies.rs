//! The models of the paper's four case studies, as the manual shows them.

mod support;

use std::path::Path;
use std::process::Command;

use serde_json::Value;
use support::{Ran, from_hex, surely, trigger};
use tempfile::TempDir;

/// A compiled copy of the examples.
struct Studies(TempDir);

impl Studies {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let examples = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples/case-studies");
        for entry in examples.read_dir().unwrap().map(Result::unwrap).filter(|entry| entry.path().is_file()) {
            std::fs::copy(entry.path(), folder.path().join(entry.file_name())).unwrap();
        }
        let compiled = Ran::from(Command::new("bash").arg(folder.path().join("compile")));
        assert_eq!(compiled.status, Some(0), "{}", compiled.stderr);
        Self(folder)
    }

    fn ask(&self, command: &str) -> Value {
        let mut words: Vec<&str> = command.split(' ').collect();
        words.insert(1, "--json");
        Ran::from(surely(&words).current_dir(self.0.path())).json()
    }

    fn expect(&self, verdict: &str, command: &str) -> Value {
        let answer = self.ask(command);
        assert_eq!(answer["verdict"], verdict, "{command}: {answer}");
        answer
    }
}

#[test]
fn doas_needs_the_first_rule_to_leave_the_id_behind() {
    let studies = Studies::new();
    studies.expect("reachable", "reach doas.toml --algorithm se --trigger lucky");
    let lucky = studies.expect("fragile", "check --goal grant --input lucky -- build/doas");
    assert_eq!(support::luck(&lucky), ["uninit"]);

    let rules = trigger(&studies.expect("robust", "reach doas.toml --trigger sure")).unwrap();
    assert_eq!((&rules[1..3], rules[4]), (&b"7\0"[..], b'p'));
    assert_eq!(studies.ask("replay --goal grant --input sure --runs 20 -- build/doas")["hits"], 20);
    studies.expect("unreachable", "reach doas.toml -- build/doas-fixed");
}

#[test]
fn libvncserver_is_as_safe_as_its_canary() {
    let studies = Studies::new();
    let luck = &studies.expect("fragile", "reach libvncserver.toml")["luck"];
    assert!(luck.as_array().unwrap().len() == 1 && luck.to_string().contains("canary"), "{luck}");

    let leaked = studies.expect("robust", "reach libvncserver-leaked.toml");
    let canary = from_hex(leaked["trigger"]["canary"].as_str().unwrap());
    assert_eq!(trigger(&leaked).unwrap()[108..112], canary);

    studies.expect("unreachable", "reach libvncserver-glibc.toml");
    studies.expect("unreachable", "reach libvncserver-leaked.toml -- build/libvncserver-fixed");
}

#[test]
fn u_boot_takes_merging() {
    let studies = Studies::new();
    let answer = studies.expect("robust", "reach u-boot.toml");
    let packet = from_hex(answer["trigger"]["packet"].as_str().unwrap());
    assert!(u16::from_be_bytes([packet[6], packet[7]]) < 16);

    studies.expect("reachable", "reach u-boot.toml --algorithm rse");
    studies.expect("robust", "reach u-boot.toml --algorithm rse-forall+");
    studies.expect("unreachable", "reach u-boot.toml -- build/u-boot-fixed");
}

#[test]
fn mongoose_loops_in_every_run() {
    let studies = Studies::new();
    studies.expect("robust", "reach mongoose.toml --trigger message");
    let real = studies.ask("replay --goal exit:0 --input message --runs 1 --timeout 1 -- build/mongoose");
    assert_eq!((&real["hits"], &real["timeouts"]), (&0.into(), &1.into()));
    studies.expect("unreachable", "reach mongoose.toml -- build/mongoose-fixed");
}
