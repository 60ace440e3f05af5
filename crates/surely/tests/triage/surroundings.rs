//! What each input is given besides its bytes, and what its stored result rests on.

use std::fs;
use std::time::{Duration, Instant};

use crate::campaigns::after;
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

#[test]
fn standard_input_is_a_file_unless_that_is_asked_otherwise() {
    let subject = subject("if (lseek(0, 0, SEEK_END) == 1) abort();", &["a"]);
    let options: [(&[&str], _, _); 3] = [
        (&[], "robust", 1),
        (&["--pin", "stdin=pipe"], "unreachable", 0),
        (&["--uncontrolled", "stdin"], "fragile", 0),
    ];
    for (options, verdict, hits) in options {
        let crash = &subject.crashes(&[options, &["--replay", "--runs", "1"]].concat())[0];
        assert!(crash["verdict"] == verdict && crash["replay"]["hits"] == hits, "{options:?}: {crash}");
    }
}

#[test]
fn an_input_keeps_its_name_or_in_triage_its_extension() {
    let mut subject = subject("if (strstr(strrchr(argv[1], '/'), \".png\")) abort();", &["a.png", "b.gif"]);
    subject.0.arguments = vec!["@@".into()];
    subject.0.write("found/same-bytes", b"a.png");
    let crashes = subject.crashes(&["--replay", "--runs", "1"]);
    let rows = crashes.iter().map(|it| (name(it), text(it, "verdict"), it["replay"]["hits"] == 1));
    let expected =
        [("a.png", "robust", true), ("b.gif", "unreachable", false), ("same-bytes", "unreachable", false)];
    assert_eq!(Vec::from_iter(rows), expected);
    assert!(subject.crashes(&["--input-name", "x.png"]).iter().all(|it| it["verdict"] == "robust"));

    let picture = subject.0.scratch("found/a.png");
    let names: [(&[&str], _, _); 2] = [(&[], "robust", 1), (&["--input-name", "x"], "unreachable", 0)];
    for (name, verdict, hits) in names {
        let ask = |words: &[&str]| subject.0.ask(&[words, &[&picture, "--goal", "crash"], name].concat());
        assert_eq!(ask(&["check", "--input"])["verdict"], verdict);
        assert_eq!(ask(&["reach", "--seed"])["verdict"], verdict);
        assert_eq!(ask(&["replay", "--runs", "1", "--input"])["hits"], hits);
    }
}

#[test]
fn a_result_is_judged_again_when_a_path_that_it_looked_at_changes() {
    let subject = subject("if (getchar() == 'a' && access(\"settings\", F_OK)) abort();", &["a", "b"]);
    assert_judges(&subject, &[], 2);
    assert_judges(&subject, &[], 0);
    subject.0.write("settings", b"");
    assert_judges(&subject, &[], 1);
    assert!(subject.crashes(&[]).iter().all(|crash| crash["verdict"] != "robust"));
}

#[test]
fn a_result_is_judged_again_when_the_times_that_it_was_told_change() {
    let body =
        "long status[18]; if (getchar() == 'a' && !stat(\"stamp\", status) && status[11] == 0) abort();";
    let subject = subject(body, &["a", "b"]);
    let stamp = subject.0.write("stamp", b"");
    assert_judges(&subject, &["--file", &stamp], 2);
    assert_judges(&subject, &["--file", &stamp], 0);
    fs::File::open(&stamp).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    assert_eq!(subject.crashes(&["--file", &stamp])[0]["verdict"], "robust");
}

#[test]
fn a_result_is_judged_again_when_a_library_that_it_opened_late_changes() {
    let body = "void *dlopen(), *dlsym();
        if (getchar() == 'a' && ((int (*)(void))dlsym(dlopen(getenv(\"PLUGIN\"), 2), \"answer\"))()) abort();";
    let subject = subject(body, &["a"]);
    let setting = format!("PLUGIN={}", subject.0.scratch("plugin.so"));
    for (answer, verdict) in [(1, "robust"), (0, "unreachable")] {
        let source = format!("int answer(void) {{ return {answer}; }}");
        let plugin = Program::from_source(&source, X86_64, &["-shared", "-fPIC"]);
        fs::copy(&plugin.path, subject.path("plugin.so")).unwrap();
        assert_eq!(subject.crashes(&["--env", &setting, "--pin", "env=unset"])[0]["verdict"], verdict);
    }
}

#[test]
fn a_result_is_judged_again_when_a_limit_that_it_rests_on_changes() {
    let body =
        "long limit[2]; if (getchar() == 'a' && !getrlimit(8 /* locked bytes */, limit) && !*limit) abort();";
    let subject = subject(body, &["a", "b"]);
    assert_judges(&subject, &[], 2);
    for (limit, count) in [("-l 0", 1), ("-s 4096", 2)] {
        let ran = after(&format!("ulimit {limit}"), &subject.command("out", &[]));
        assert!(ran.stderr.contains(&format!("judging: {count} to do")), "{limit}: {ran:?}");
    }
}
