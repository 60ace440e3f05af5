//! The recipes of docs/flaky-tests.md, on the examples that it shows.

mod support;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, iter};

use serde_json::{Value, json};
use support::{Program, Ran, X86_64, surely};

const CHECK: &[&str] =
    &["check", "--goal", "exit:0", "--pin", "env=unset", "--expect", "robust", "--timeout", "120", "--json"];

fn example(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples/flaky-tests").join(name)
}

/// The exit status, the verdict, and for each source of luck where it enters and where it decides.
fn outline(checked: &Ran) -> Value {
    let answer = checked.json();
    let luck = answer["luck"].as_array().unwrap().iter();
    let luck = luck.map(|it| json!([it["source"], it["place"], it["decided_at"]]));
    json!([checked.status, answer["verdict"], Value::from_iter(luck)])
}

#[test]
fn googletest() {
    let program = Program::compile(&example("retry_test.cc"), X86_64, &["-lgtest_main", "-lgtest"]);

    let checked = program.run(CHECK);
    let luck =
        ["random", "delay_ms (retry_test.cc:11)", "Retry_AddsJitter_Test::TestBody (retry_test.cc:20)"];
    assert_eq!(outline(&checked), json!([1, "fragile", [luck]]));
    let odds = &checked.json()["odds"];
    assert_eq!(json!([odds["low"], odds["high"]]), json!([255.0 / 256.0, 255.0 / 256.0]));

    let built = Path::new(env!("CARGO_BIN_EXE_surely")).parent().unwrap().to_owned();
    let path = env::join_paths(iter::once(built).chain(env::split_paths(&env::var_os("PATH").unwrap())));
    let mut script = Command::new(example("check-each"));
    let each = Ran::from(script.arg(&program.path).args(["--timeout", "120"]).env("PATH", path.unwrap()));
    let opening = "sturdy      Retry.WaitsUnderASecond\nNOT PROVED  Retry.AddsJitter\nfragile";
    assert!(each.status == Some(1) && each.stdout.starts_with(opening), "{each:?}");
}

#[test]
fn rust_without_a_harness() {
    let folder = tempfile::tempdir().unwrap();
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["test", "--test", "expiry", "--no-run", "--frozen", "--message-format=json", "--target-dir"]);
    // The example's places need debug information, whatever this build's own settings are.
    cargo.arg(folder.path()).env("CARGO_PROFILE_TEST_DEBUG", "true").current_dir(example("lease"));
    let built = Ran::from(&mut cargo);
    let mut messages = built.stdout.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let program = messages.find_map(|message| message["executable"].as_str().map(String::from));
    let program = program.unwrap_or_else(|| panic!("{}", built.stderr));
    let check = |test: &str| {
        let rest = ["--avoid", "core::panicking::panic_fmt", "--", &program, test];
        outline(&Ran::from(&mut surely(&[CHECK, &rest].concat())))
    };

    assert_eq!(check("at_least"), json!([0, "robust", []]));
    let luck = ["time", "lease::now (lib.rs:7)", "expiry::lasts_exactly_a_minute (expiry.rs:12)"];
    assert_eq!(check("exactly"), json!([1, "fragile", [luck]]));
    assert_eq!(check("misspelt"), json!([1, "unreachable", []]));
}
