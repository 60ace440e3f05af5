//! A fixed name in a shared folder may be taken.

use std::process::Command;

use crate::support::Ran;
use crate::{compile, expect, judge};

const FLAKY: &str = "fragile neighbours: program";
const STURDY: &str = "robust: program";

#[test]
fn only_a_fixed_name_in_a_shared_folder_is_luck() {
    let program = compile("neighbours.c", &[]);
    for (arguments, status, verdict) in [
        (["create", "/tmp/surely-fixed"], 1, FLAKY),
        (["create", "/dev/shm/surely-fixed"], 1, FLAKY),
        (["mkdir", "/var/tmp/surely-fixed"], 1, FLAKY),
        (["remove-first", "/tmp/surely-fixed"], 1, FLAKY),
        (["either", "/tmp/surely-fixed"], 0, STURDY),
        (["read", "/tmp/surely-fixed"], 3, "reachable: program"),
        (["create", "surely-fixed"], 0, STURDY),
        (["mkstemp", ""], 0, STURDY),
        (["mkdtemp", ""], 0, STURDY),
        (["pid", ""], 0, STURDY),
    ] {
        expect(&judge(&program, &[], &arguments), status, &[verdict]);
    }
}

#[test]
fn the_source_is_off_elsewhere() {
    let mut program = compile("neighbours.c", &[]);
    program.arguments = vec!["create".into(), "/tmp/surely-fixed".into()];
    expect(&judge(&program, &["--pin", "neighbours=0"], &[]), 0, &[STURDY]);
    assert_eq!(program.ask(&["check", "--goal", "exit:0"])["verdict"], "robust");
    let answer = program.ask(&["check", "--goal", "exit:0", "--uncontrolled", "neighbours"]);
    assert_eq!(answer["luck"][0]["condition"], "taken(/tmp/surely-fixed) == 0");
}

#[test]
fn what_a_real_run_leaves_fails_the_next_and_changes_no_verdict() {
    let program = compile("neighbours.c", &[]);
    let taken = tempfile::Builder::new().tempdir_in("/tmp").unwrap();
    // An argument that named the folder itself would give it to the program.
    let arguments = ["mkdir-there", taken.path().file_name().unwrap().to_str().unwrap()];
    std::fs::remove_dir(&taken).unwrap();
    let statuses = [(); 2].map(|()| Ran::from(Command::new(&program.path).args(arguments)).status);
    assert_eq!(statuses, [Some(0), Some(1)]);
    expect(&judge(&program, &[], &arguments), 1, &[FLAKY]);
}
