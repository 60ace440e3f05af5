//! The recipes of docs/flaky-tests.md for build tools, on the examples that it shows.

use std::path::Path;
use std::process::Command;
use std::{env, iter};

use crate::support::Ran;

/// A tool that starts in the examples' folder, and finds the built command on its `PATH`.
fn tool(name: &str) -> Command {
    let built = Path::new(env!("CARGO_BIN_EXE_surely")).parent().unwrap().to_owned();
    let path = env::join_paths(iter::once(built).chain(env::split_paths(&env::var_os("PATH").unwrap())));
    let mut tool = Command::new(name);
    tool.current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples/flaky-tests"));
    tool.env("PATH", path.unwrap());
    tool
}

#[test]
fn cargo_test() {
    const RUNNER: &str = r#"target."cfg(all())".runner = ["surely", "test", "--allow-no-tests", "--"]"#;
    let folder = tempfile::tempdir().unwrap();
    let test = |filter: &str| {
        let mut cargo = tool(env!("CARGO"));
        cargo.args(["test", "--tests", "--no-fail-fast", "--config", RUNNER, filter]);
        cargo.args(["--frozen", "--manifest-path", "lease/Cargo.toml", "--target-dir"]).arg(folder.path());
        // The example's places need debug information, whatever this build's own settings are.
        Ran::from(cargo.env("CARGO_PROFILE_TEST_DEBUG", "true"))
    };

    let sturdy = test("at_least");
    assert!(
        sturdy.status == Some(0) && sturdy.stdout.contains("sturdy     lasts_at_least_a_minute"),
        "{sturdy:?}"
    );
    let flaky = test("lasts");
    assert_eq!(flaky.status, Some(101), "{flaky:?}");
    for words in ["flaky      lasts_exactly_a_minute", "the clock; it enters at lease::now (lib.rs:7)"] {
        assert!(flaky.stdout.contains(words), "{flaky:?}");
    }
}

#[test]
fn ctest() {
    let folder = tempfile::tempdir().unwrap();
    let build = folder.path().to_str().unwrap();
    for arguments in [["-B", build], ["--build", build]] {
        let ran = Ran::from(tool("cmake").args(arguments));
        assert_eq!(ran.status, Some(0), "{ran:?}");
    }
    let ran = Ran::from(tool("ctest").args(["--test-dir", build, "--output-on-failure", "-L", "surely"]));
    let verdicts = "sturdy     Retry.WaitsUnderASecond\nflaky      Retry.AddsJitter\n";
    assert!(ran.status == Some(8) && ran.stdout.contains(verdicts), "{ran:?}");
    let junit = std::fs::read_to_string(folder.path().join("retry_test.xml")).unwrap();
    assert!(junit.contains("delay_ms (retry_test.cc:11)"), "{junit}");
}
