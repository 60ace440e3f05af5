//! Each framework's tests are found, selected one by one, and judged.

use std::path::Path;
use std::process::Command;

use surely::suite::{Status, Suite};
use surely::{Goal, Question};

use crate::support::{Program, Ran, X86_64};
use crate::{compile, expect, expect_error, judge};

const NO_MATCH: &str = "has no test that its arguments select";
const ALL_SKIPPED: &str = "has only tests that are disabled or skipped";
/// What `cases.h` gives.
const CASES: [&str; 7] = [
    "robust: adds",
    "unreachable: adds, wrongly",
    "robust: adds*",
    "fragile random: draws",
    "fragile pid: prints what it drew",
    r#"unreachable: ~a[0] <b>: "c" \ ?@@"#,
    "robust: #1",
];

fn xpath(file: &str, query: &str) -> String {
    let ran = Ran::from(Command::new("xmllint").args(["--xpath", query, file]));
    assert_eq!(ran.status, Some(0), "{ran:?}");
    ran.stdout.trim_end().into()
}

#[test]
fn googletest() {
    let program = compile("googletest.cc", &["-lgtest_main", "-lgtest"]);
    let junit = program.scratch("junit.xml");
    let all = [
        "robust: Sum.Adds",
        "unreachable: Sum.AddsWrongly",
        "fragile random: Luck.Draws",
        "fragile pid: Luck.PrintsWhatItDrew",
        "robust: Setting.IsGiven",
        "robust: Odd.a:b",
        "unreachable: Odd.axb",
        "unreachable: Odd.<c-d>&\"\x1b",
        "robust: Small/Even.Halves/0",
        "unreachable: Small/Even.Halves/1",
        "skipped: Left.DISABLED_Out",
        "skipped: Left.Skipped",
    ];
    expect(&judge(&program, &["--junit", &junit, "--env", "COLOUR=red"], &[]), 1, &all);
    let counts =
        "concat(count(//testcase), ' ', count(//failure), ' ', //testsuite/@failures, ' ', count(//skipped))";
    assert_eq!(xpath(&junit, counts), "12 6 6 2");
    assert_eq!(xpath(&junit, "string(//testcase[8]/@name)"), r#"Odd.<c-d>&"\u{1b}"#);
    assert!(xpath(&junit, "string(//failure[@type='flaky'])").contains("random[0] != 0"));

    let only = |filter: &str, options| judge(&program, options, &[&format!("--gtest_filter={filter}")]);
    expect(&only("*.Adds:Left.*", &[]), 0, &[all[0], all[10], all[11]]);
    expect(&only("Setting.*", &[]), 1, &["unreachable: Setting.IsGiven"]);
    expect_error(&only("Misspelt.*", &[]), NO_MATCH);
    expect_error(&only("Left.*", &[]), ALL_SKIPPED);
    expect(&only("Misspelt.*", &["--allow-no-tests"]), 0, &[]);
    let disabled = ["--gtest_filter=*Out", "--gtest_also_run_disabled_tests", "--gtest_list_tests"];
    expect(&judge(&program, &[], &disabled), 1, &["unreachable: Left.DISABLED_Out"]);
    expect_error(&judge(&program, &[], &["--gtest_filter=*.Adds", "--gtest_repeat=0"]), ALL_SKIPPED);

    let question = Question::new(&program.path, Goal::Exit(0)).arguments(["--gtest_filter=Sum.*"]);
    let tests = Suite::new(question).unwrap().run().unwrap().tests;
    assert_eq!(Vec::from_iter(tests.iter().map(|test| test.status())), [Status::Sturdy, Status::Failing]);
}

/// With whichever version is installed.
#[test]
fn catch2() {
    let is_v3 = Path::new("/usr/include/catch2/catch_test_macros.hpp").exists();
    let program = compile("catch2.cc", if is_v3 { &["-lCatch2Main", "-lCatch2"] } else { &[] });
    expect(&judge(&program, &[], &[]), 1, &[&CASES[..], &["unknown: case"]].concat());
    expect(&judge(&program, &[], &["-d", "yes", "adds,hidden", "-s"]), 1, &[CASES[0], "unreachable: hidden"]);
    expect_error(&judge(&program, &[], &["misspelt"]), NO_MATCH);
    expect_error(&judge(&program, &[], &["--misspelt"]), "fails when it is asked to list its tests");

    let twins = judge(&program, &[], &["[twins]"]);
    expect(&twins, 3, &["unknown: case"]);
    assert!(twins.stdout.contains("no filter of Catch2 selects this test alone"), "{twins:?}");
}

#[test]
fn doctest() {
    let program = compile("doctest.cc", &[]);
    expect(&judge(&program, &[], &[]), 1, &[&CASES[..], &["unreachable: adds"]].concat());
    expect(&judge(&program, &[], &["-tc=adds*", "--first=2", "--last=3", "--no-exitcode"]), 1, &CASES[1..3]);
    expect_error(&judge(&program, &[], &["-tc=skipped"]), NO_MATCH);
}

#[test]
fn libtest_leaves_out_what_it_would_not_run() {
    let program = compile("libtest.rs", &["--test"]);
    expect_error(&judge(&program, &[], &["misspelt"]), NO_MATCH);
    expect_error(&judge(&program, &[], &["ignored", "--test-threads", "4"]), ALL_SKIPPED);
    expect_error(&judge(&program, &[], &["--misspelt"]), "fails when it is asked to list its tests");
}

#[test]
fn libtest() {
    let program = compile("libtest.rs", &["--test"]);
    let all = [
        "robust: adds",
        "unreachable: adds_wrongly",
        "robust: panics",
        "fragile pid: prints_what_it_drew",
        "skipped: is_ignored",
    ];
    expect(&judge(&program, &[], &[]), 1, &all);
    expect(&judge(&program, &[], &["adds", "--skip", "wrongly", "--nocapture"]), 0, &all[..1]);
    expect(&judge(&program, &[], &["--ignored"]), 1, &["unreachable: is_ignored"]);
}

#[test]
fn any_other_program_is_one_test() {
    let program = compile("cmocka.c", &["-lcmocka"]);
    expect(&judge(&program, &[], &[]), 1, &["fragile random: program"]);
    let junit = program.scratch("junit.xml");
    expect(&judge(&program, &["--depth", "10", "--junit", &junit], &[]), 3, &["unknown: program"]);
    assert!(xpath(&junit, "string(//error[@type='undecided'])").contains("raise --depth"));
}

/// A build with Abseil has no `--gtest_flagfile`, and a `main` may overrule the filter.
#[test]
fn a_googletest_without_a_file_of_flags_gets_arguments() {
    let source = r#"
        #include <stdio.h>
        #include <string.h>
        int main(int count, char **words) {
            const char *last = words[count - 1];
            if (strstr(last, "flagfile")) return puts("unknown flag"), 0;
            if (count == 2) return puts("A.\n  passes\n  fails\n  overruled"), 0;
            const char *name = strstr(words[1], "overruled") ? "passes" : strchr(words[1], '.') + 1;
            if (!strcmp(last, "--gtest_list_tests")) return printf("A.\n  %s\n", name), 0;
            return puts("[ RUN      ]"), !strcmp(words[1], "--gtest_filter=A.fails");
        }"#;
    let judged = judge(&Program::from_source(source, X86_64, &[]), &[], &[]);
    expect(&judged, 1, &["robust: A.passes", "unreachable: A.fails", "unknown: A.overruled"]);
}

#[test]
fn a_program_that_does_not_heed_its_framework_is_one_test() {
    let source = r#"int main() { puts("[==========] no --gtest_list_tests here"); return 1; }"#;
    expect(&judge(&Program::from_source(source, X86_64, &[]), &[], &[]), 1, &["unreachable: program"]);
}

#[test]
fn a_list_that_cannot_be_had_is_undecided() {
    let source = r#"int main() { puts("--gtest_list_tests"); return syscall(175, 0, 0, 0); }"#;
    let judged = judge(&Program::from_source(source, X86_64, &[]), &[], &[]);
    expect(&judged, 3, &["unknown: program"]);
    assert!(judged.stdout.contains("the tests could not be listed: the system call"), "{judged:?}");
}
