//! What is said of each input, and in which order.

use std::collections::HashSet;
use std::fs;

use crate::support::{self, AARCH64, Program, X86};
use crate::{Subject, assert_refused, crashes, function, here, name, text};

const KINDS: [(&str, &str, &str); 21] = [
    ("a", "null-read", "null_read"),
    ("b", "null-write", "null_write"),
    ("c", "null-jump", "null_jump"),
    ("d", "wild-read", "wild_read"),
    ("e", "wild-write", "wild_write"),
    ("f", "wild-jump", "wild_jump"),
    ("g", "null-read", "in_library"),
    ("h", "division", "division"),
    ("i", "abort", "aborts"),
    ("j", "assertion", "asserts"),
    ("k", "illegal-instruction", "traps"),
    ("l", "signal", "signals"),
    ("m", "smashed-canary", "smashes"),
    ("n", "fortify-failure", "fortified"),
    ("o", "heap-overflow-read", "reads_past"),
    ("p", "heap-overflow-write", "writes_past"),
    ("q", "use-after-free-read", "reads_freed"),
    ("r", "use-after-free-write", "writes_freed"),
    ("s", "double-free", "frees_twice"),
    ("t", "bad-free", "frees_inside"),
    ("u", "stack-overflow", "p"),
];

#[test]
fn each_way_to_crash_has_its_kind_its_place_and_its_group() {
    let subject = Subject::with(KINDS.iter().map(|kind| kind.0).chain(["a, again", "v"]));
    let all = subject.crashes(&["--replay", "--runs", "1"]);
    let crash = |input| all.iter().find(|crash| name(crash) == input).unwrap();
    for (input, kind, place) in KINDS {
        let crash = crash(input);
        assert_eq!((text(crash, "verdict"), text(crash, "kind")), ("robust", kind), "{crash}");
        assert!(function(crash).starts_with(place) && crash["replay"]["disagreement"].is_null(), "{crash}");
    }
    let stack: Vec<_> =
        crash("g")["stack"].as_array().unwrap().iter().map(|it| text(it, "function")).collect();
    assert_eq!(stack, ["in_library", "main"]);
    assert_eq!(crash("o")["replay"]["hits"], 0, "a real run survives this heap error");

    assert_eq!(all.iter().map(|crash| text(crash, "group")).collect::<HashSet<_>>().len(), KINDS.len());
    assert_eq!(crash("a")["group"], crash("a, again")["group"]);
    assert_eq!(crash("u")["group"], crash("v")["group"]);
}

#[test]
fn the_surest_come_first_and_a_bad_input_costs_only_its_own_row() {
    let subject = Subject::with(["-", "E", "F", "P1", "P2", "P3", "a"]);
    fs::File::create(subject.path("found/huge")).unwrap().set_len(257 << 20).unwrap();
    let ran = subject.run("out", &["--json", "--depth", "200000"]);
    let all = crashes(&ran);
    let rows: Vec<_> = all.iter().map(|crash| (name(crash), text(crash, "rank"))).collect();
    let expected = [
        ("a", "robust"),
        ("E", "robust-without-env"),
        ("P3", "fragile"),
        ("P2", "fragile"),
        ("P1", "fragile"),
        ("F", "undecided"),
        ("huge", "undecided"),
        ("-", "cannot-crash"),
    ];
    assert_eq!((rows.as_slice(), ran.status), (&expected[..], Some(3)));
    assert_eq!(support::luck(&all[2]), ["pid"]);
    assert!((all[2]["odds"]["low"].as_f64().unwrap() - 0.75).abs() < 1e-6, "{}", all[2]);
    assert_eq!(all[5]["reasons"][0]["remedy"], "raise --depth");
    assert!(text(&all[6]["reasons"][0], "what").contains("more than 268435456 bytes"));

    // What was decided holds under other limits too.
    let hurried = subject.run("out", &["--json", "--timeout", "0.2", "--expect", "robust", "--replay"]);
    assert_eq!(
        [&crashes(&hurried)[5]["replay"]["runs"], &crashes(&hurried)[5]["replay"]["timeouts"]],
        [1, 1]
    );
    assert_eq!(crashes(&hurried)[5]["reasons"][0]["what"], "time ran out");
    assert!(hurried.stderr.contains("2 to do, 6 already stored"), "{hurried:?}");
    assert_eq!(hurried.status, Some(1));
}

#[test]
fn the_input_may_be_a_file_or_an_argument_and_the_program_foreign() {
    let mut subject = Subject::with(["-", "P1", "b"]);
    let assert_judged = |subject: &Subject| {
        let all = subject.crashes(&["--replay", "--runs", "2"]);
        let rows: Vec<_> = all.iter().map(|crash| (text(crash, "verdict"), function(crash))).collect();
        assert_eq!(rows, [("robust", "null_write"), ("fragile", "by_pid"), ("unreachable", "")]);
        assert_eq!([&all[0]["replay"]["hits"], &all[2]["replay"]["hits"]], [2, 0]);
    };
    for arguments in [&["@@"][..], &["--", "@arg"]] {
        subject.0.arguments = arguments.iter().map(|&it| it.to_owned()).collect();
        assert_judged(&subject);
    }
    for target in [X86, AARCH64] {
        let foreign = Subject(Program::compile(&here("tests/triage/kinds.c"), target, &[]));
        std::os::unix::fs::symlink(subject.path("found"), foreign.path("found")).unwrap();
        assert_judged(&foreign);
    }
}

#[test]
fn real_runs_are_each_in_a_fresh_folder_and_may_contradict_a_verdict() {
    let subject = Subject::with(["D", "L"]);
    subject.0.write("settings", b"");
    let all = subject.crashes(&["--file", "settings", "--replay", "--runs", "3"]);
    assert_eq!((name(&all[0]), all[0]["replay"]["hits"].as_u64()), ("L", Some(3)));
    assert!(all[0]["replay"]["disagreement"].is_null() && !subject.path("litter").exists());
    assert_eq!(all[1]["replay"]["disagreement"], "it cannot crash, yet 3 of 3 real runs crashed");
}

#[test]
fn what_ifs_apply_to_every_input() {
    let subject = Subject::with(["P1", "i"]);
    let verdicts = |options: &[&str]| {
        let all = subject.crashes(options);
        ["P1", "i"].map(|input| all.iter().find(|crash| name(crash) == input).unwrap()["verdict"].clone())
    };
    assert_eq!(verdicts(&[]), ["fragile", "robust"]);
    assert_eq!(verdicts(&["--pin", "pid=8"]), ["robust", "robust"]);
    assert_eq!(verdicts(&["--avoid", "aborts"]), ["fragile", "unreachable"]);
    assert_eq!(verdicts(&["--assume", "aborts: 1 == 0"]), ["fragile", "unknown"]);
    assert_eq!(verdicts(&["--algorithm", "se"]), ["reachable", "reachable"]);
}

#[test]
fn names_stay_text() {
    let subject = Subject::with(["a\x1b[2J"]);
    let ran = subject.run("out\x1b[2J", &["--expect", "fragile"]);
    assert!(ran.stdout.contains("[2J") && !(ran.stdout + &ran.stderr).contains('\x1b'));
}

#[test]
fn bad_usage_is_refused_with_a_remedy() {
    let subject = Subject::with(["a"]);
    assert_refused(&subject.run("found", &[]), "a folder of its own");
    assert_refused(&subject.run("program", &[]), "a folder that you can write to");
    assert_refused(&subject.run("out", &["--shard", "0/2"]), "from 1 to N");
    assert_refused(&subject.run("out", &["--replay", "--pin", "pid=1"]), "cannot be chosen in a real run");
    assert_refused(&subject.run("out", &["--merge", "found"]), "holds no results");
    assert_refused(&subject.0.run(&["triage", "/no/such/folder", "--out", "out"]), "cannot read the folder");
}
