//! Questions about Debian's own stripped programs.

use serde_json::Value;

use crate::support::{self, Ran, surely};

fn ask(question: &[&str], command: &str) -> Value {
    Ran::from(surely(question).args(["--json", "--timeout", "120", "--"]).args(command.split(' '))).json()
}

#[test]
fn triggers_for_filters_work_for_real() {
    let input = tempfile::NamedTempFile::new().unwrap();
    for (goal, size, command) in [
        ("print:hello", "8", "base64 -d"),
        ("exit:0", "20", "gzip -t"),
        ("print:HELLO", "8", "tr a-z A-Z"),
        ("print:hello", "12", "cut -d: -f2"),
        ("print:b\\na", "4", "tac"),
        ("print:68 69", "2", "od -An -tx1"),
    ] {
        let answer = ask(&["reach", "--goal", goal, "--size", size, "--pin", "env=unset"], command);
        assert_eq!(answer["verdict"], "robust", "{command}: {answer}");
        std::fs::write(&input, support::trigger(&answer).unwrap()).unwrap();
        let replay = ["replay", "--goal", goal, "--runs", "3", "--input", input.path().to_str().unwrap()];
        assert_eq!(ask(&replay, command)["hits"], 3, "{command}: {answer}");
    }
}

#[test]
fn a_filter_that_sets_the_locale_has_a_trigger_in_every_environment() {
    let answer = ask(&["reach", "--goal", "print:hello", "--size", "8"], "base64 -d");
    assert_eq!(answer["verdict"], "robust", "{answer}");
}

#[test]
fn a_file_has_one_digest() {
    // The digest of "abc", from FIPS 180-2.
    let digest = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
    let input = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&input, "abc").unwrap();
    for (text, verdict) in [(digest, "robust"), (&digest.replace("ad", "ae"), "unreachable")] {
        let question =
            ["check", "--goal", &format!("print:{text}"), "--input", input.path().to_str().unwrap()];
        assert_eq!(ask(&question, "sha256sum")["verdict"], verdict);
    }
}

#[test]
fn gzip_hangs_on_its_variable() {
    let answer = ask(&["reach", "--goal", "exit:0", "--size", "20"], "gzip -t");
    assert!(answer["verdict"] == "fragile" && answer["luck"][0]["variable"] == "GZIP", "{answer}");
}
