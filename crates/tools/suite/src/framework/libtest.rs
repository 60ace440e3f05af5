//! Rust's own harness. It refuses an option that is given twice.

use std::ffi::OsString;

use super::options::{Item, split, without};
use super::{Framework, Test, with};

/// Options about the output, or that would keep a test from running.
const OVERRULED: &[&str] = &[
    "--bench",
    "--color",
    "--format",
    "--list",
    "--logfile",
    "--no-capture",
    "--nocapture",
    "--quiet",
    "-q",
    "--report-time",
    "--show-output",
    "--shuffle",
    "--shuffle-seed",
    "--test-threads",
];
const FILTERS: &[&str] = &["", "--exact", "--skip"];

pub(super) struct Libtest;

fn items(arguments: &[OsString]) -> Vec<Item<'_>> {
    split(arguments, |name| {
        ["--color", "--format", "--logfile", "--shuffle-seed", "--skip", "--test-threads", "-Z"]
            .contains(&name)
    })
}

impl Framework for Libtest {
    fn name(&self) -> &'static str {
        "libtest"
    }

    fn marks(&self) -> &'static [&'static str] {
        &["__RUST_TEST_INVOKE", "16test_main_static"]
    }

    fn list(&self, arguments: &[OsString]) -> Vec<OsString> {
        with(without(items(arguments), &[OVERRULED]), ["--list"])
    }

    fn read_list(&self, output: &str, _: &[OsString]) -> Option<Vec<Test>> {
        let total = output.lines().next_back()?;
        let name = |line| str::strip_suffix(line, ": test").or_else(|| line.strip_suffix(": benchmark"));
        (total.contains(" test") && total.contains(" benchmark"))
            .then(|| output.lines().filter_map(name).map(Test::new).collect())
    }

    /// With one thread, the harness waits for the test without a timer. Captured text would be kept as terms.
    fn select(&self, arguments: &[OsString], test: &Test, _: &[String]) -> Vec<OsString> {
        let own = ["--test-threads=1", "--nocapture", "--exact", &test.name];
        with(without(items(arguments), &[OVERRULED, FILTERS]), own)
    }

    fn only_disabled(&self, arguments: &[OsString]) -> Option<Vec<OsString>> {
        let runs_them = arguments.iter().any(|it| it == "--ignored" || it == "--include-ignored");
        (!runs_them).then(|| with(arguments, ["--ignored"]))
    }
}
