//! What each input is given besides its bytes, and what its stored result rests on.

use std::fs;
use std::time::{Duration, Instant};

use crate::support::{Program, X86_64};
use crate::{Subject, name, text};

fn subject(body: &str, inputs: &[&str]) -> Subject {
    let source = format!("#include \"case.h\"\nint main(int argc, char **argv) {{ {body} }}");
    let subject = Subject(Program::from_source(&source, X86_64, &["-O0"]));
    fs::create_dir(subject.path("found")).unwrap();
    inputs.iter().for_each(|input| subject.add(input));
    subject
}

#[track_caller]
fn assert_judges(subject: &Subject, options: &[&str], count: usize) {
    let ran = subject.run("out", options);
    assert!(ran.stderr.contains(&format!("judging: {count} to do")), "{options:?}: {ran:?}");
}

#[test]
fn each_option_has_results_of_its_own() {
    let subject = subject("if (getchar() == 'a') abort();", &["a"]);
    let options: [&[&str]; 7] = [
        &[],
        &["--cpu", "x86-64"],
        &["--cpus", "3"],
        &["--max-stall", "none"],
        &["--pin", "time=1..2"],
        &["--pin", "stdin=pipe"],
        &["--input-name", "x"],
    ];
    options.iter().for_each(|options| assert_judges(&subject, options, 1));
    assert_judges(&subject, &["--pin", "stdin=file"], 0);
    assert_eq!(fs::read_dir(subject.path("out/results")).unwrap().count(), 1);
}

#[test]
fn a_crash_that_needs_the_model_allocators_luck_is_judged_under_the_real_one_too() {
    let body =
        "int letter = getchar(); long *block = malloc(32); if ((block[2] == 0) == (letter == 'a')) abort();";
    let crashes = subject(body, &["a", "b"]).crashes(&["--replay", "--runs", "4"]);
    for (crash, (input, verdict, hits)) in crashes.iter().zip([("a", "robust", 4), ("b", "unreachable", 0)]) {
        assert_eq!([name(crash), text(crash, "verdict")], [input, "fragile"]);
        assert!(crash["real_allocator"]["verdict"] == verdict && crash["replay"]["hits"] == hits, "{crash}");
    }
}

#[test]
fn the_shared_start_up_obeys_the_timeout() {
    let subject = subject("for (volatile double x = 1;; x = x * 0.5 + 1) {}", &["a"]);
    let start = Instant::now();
    assert_eq!(subject.crashes(&["--timeout", "1"])[0]["reasons"][0]["what"], "time ran out");
    assert!(start.elapsed() < Duration::from_secs(20));
}
