//! GoogleTest. Of two flags with one name, the later holds.

use std::ffi::OsString;

use super::options::{split, without};
use super::{Framework, SkipCheck, Test, with};

/// Flags that would keep a test from running, or have its times formatted.
const OVERRULED: &[&str] = &["--gtest_list_tests", "--gtest_output", "--gtest_shuffle", "--gtest_filter"];
const RUNS_DISABLED: &str = "--gtest_also_run_disabled_tests";

pub(super) struct GoogleTest;

impl Framework for GoogleTest {
    fn name(&self) -> &'static str {
        "GoogleTest"
    }

    fn marks(&self) -> &'static [&'static str] {
        &["--gtest_list_tests", "_ZN7testing8internal23MakeAndRegisterTestInfo", "_ZN7testing8UnitTest3RunEv"]
    }

    fn list(&self, arguments: &[OsString]) -> Vec<OsString> {
        with(without(split(arguments, |_| false), &[&["--gtest_output"]]), ["--gtest_list_tests"])
    }

    /// A suite starts a line and ends in a dot, and its tests are indented below it.
    fn read_list(&self, output: &str, arguments: &[OsString]) -> Option<Vec<Test>> {
        let runs_disabled =
            arguments.iter().filter_map(|it| it.to_str()?.strip_prefix(RUNS_DISABLED)).next_back();
        let runs_disabled =
            runs_disabled.is_some_and(|it| !["=0", "=f", "=F"].iter().any(|no| it.starts_with(no)));
        let is_disabled = |part: &str| part.starts_with("DISABLED_") || part.contains("/DISABLED_");
        let (mut suite, mut tests) = (None, Vec::new());
        for line in output.lines() {
            let line = line.split("  # ").next().unwrap_or(line);
            match (suite, line.strip_prefix("  ")) {
                _ if line.contains("[==========]") => return None,
                (Some(suite), Some(name)) => tests.push(Test {
                    is_disabled: !runs_disabled && (is_disabled(suite) || is_disabled(name)),
                    ..Test::new(&format!("{suite}{name}"))
                }),
                _ => suite = Some(line).filter(|it| it.ends_with('.') && !it.starts_with(' ')),
            }
        }
        Some(tests)
    }

    fn select(&self, arguments: &[OsString], test: &Test, others: &[String]) -> Vec<OsString> {
        let others: Vec<_> = others.iter().map(|name| pattern(name)).collect();
        let excluded = if others.is_empty() { String::new() } else { format!("-{}", others.join(":")) };
        let filter = format!("--gtest_filter={}{excluded}", pattern(&test.name));
        with(without(split(arguments, |_| false), &[OVERRULED]), [&filter, "--gtest_print_time=0"])
    }

    /// Many a `main` sets a filter of its own.
    fn selects_exactly(&self) -> bool {
        false
    }

    fn is_plain(&self, name: &str) -> bool {
        !name.contains(is_special)
    }

    fn with_flag_file(&self, arguments: &[OsString]) -> Option<Vec<OsString>> {
        Some(with(without(split(arguments, |_| false), &[OVERRULED]), ["--gtest_flagfile=@@"]))
    }

    /// The XML is written even if the program has removed the usual printer.
    fn skip_check(&self) -> Option<SkipCheck> {
        let has_run = |output: &str| {
            [r#"status="run""#, "[ RUN      ]"].iter().any(|it| output.contains(it))
                && ![r#"result="skipped""#, "[  SKIPPED ]"].iter().any(|it| output.contains(it))
        };
        Some(SkipCheck { flags: &["--gtest_output=xml:/dev/stdout"], has_run })
    }
}

/// Only a test that is registered at run time can have one of these in its name.
fn is_special(letter: char) -> bool {
    matches!(letter, ':' | '-' | '*' | '?' | '@')
}

/// A filter has no escapes, so a wildcard stands for each special character.
fn pattern(name: &str) -> String {
    name.replace(is_special, "?")
}
