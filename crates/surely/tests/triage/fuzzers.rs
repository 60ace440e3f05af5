//! Real campaigns of AFL++ and libFuzzer on `examples/triage`, judged with the fuzzers' own builds.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::support::{Program, Ran, Target, X86_64, surely};
use crate::{assert_refused, crashes, function, here, text};

fn triage(folder: &Path, inputs: &str, program: &str, options: &[&str]) -> Vec<Value> {
    let arguments = [&["triage", inputs, "--out", "out", "--json"], options, &["--", program]].concat();
    crashes(&Ran::from(surely(&arguments).current_dir(folder)))
}

/// What `messages.c` says of a message that has crashed: the function, the rank, and the odds.
fn planted(message: &[u8]) -> (&'static str, &'static str, f64) {
    match (message[0], message[1] % 8) {
        (b'a', _) => ("average", "robust", 1.0),
        (b'c', _) => ("colour", "robust", 1.0),
        (b'f', _) => ("forward", "robust", 1.0),
        (b'g', _) => ("greet", "robust-without-env", 0.5),
        (b'm', _) => ("remember", "fragile", 0.125),
        (b'r', 7) => ("retry", "robust", 1.0),
        (b'r', base) => ("retry", "fragile", f64::from(base - 3) / 4.0),
        _ => panic!("no bug was planted for {message:?}"),
    }
}

/// Checks a campaign against the planted bugs, and gives the group of each that it has found.
fn groups(folder: &Path, all: &[Value]) -> BTreeMap<&'static str, String> {
    let (mut groups, mut order) = (BTreeMap::new(), Vec::new());
    for crash in all {
        let (place, rank, odds) = planted(&fs::read(folder.join(text(crash, "file"))).unwrap());
        assert_eq!((function(crash), text(crash, "rank")), (place, rank), "{crash}");
        if rank != "robust-without-env" {
            assert_eq!([&crash["odds"]["low"], &crash["odds"]["high"]], [odds, odds], "{crash}");
        }
        assert_eq!(*groups.entry(place).or_insert_with(|| text(crash, "group").to_owned()), crash["group"]);
        assert!(crash["replay"]["runs"] != 0 && crash["replay"]["disagreement"].is_null(), "{crash}");
        order.push((rank == "fragile", -odds));
    }
    assert!(order.is_sorted() && groups.values().collect::<BTreeSet<_>>().len() == groups.len());
    groups
}

#[test]
fn both_fuzzers_crashes_are_ranked_and_grouped_as_they_were_planted() {
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path();
    let fuzzed = Ran::from(Command::new("sh").arg(here("../../examples/triage/fuzz")).current_dir(folder));
    assert_eq!(fuzzed.status, Some(0), "this needs afl++, clang, libclang-rt-dev and zlib1g-dev: {fuzzed:?}");

    let options = ["--replay", "--runs", "2"];
    let by_afl = groups(folder, &triage(folder, "findings", "./messages-afl", &options));
    let by_libfuzzer = groups(folder, &triage(folder, "artifacts", "./messages-libfuzzer", &options));
    assert!(by_afl.len() >= 3 && by_libfuzzer.len() >= 3, "{by_afl:?} and {by_libfuzzer:?}");
    assert!(by_afl.iter().all(|(place, group)| by_libfuzzer.get(place).is_none_or(|other| other == group)));

    // What a fuzzer finds is luck too, so these are given: a crash behind zlib, and two that need luck.
    fs::create_dir(folder.join("given")).unwrap();
    fs::write(folder.join("given/blanks"), b"a\x53\x50\x50\x00\x00").unwrap();
    assert_eq!(groups(folder, &triage(folder, "given", "./messages-libfuzzer", &options)).len(), 1);
    fs::create_dir(folder.join("lucky")).unwrap();
    fs::write(folder.join("lucky/retry"), b"r\x05").unwrap();
    fs::write(folder.join("lucky/remember"), b"m\x08").unwrap();
    let lucky = triage(folder, "lucky", "./messages-afl", &["--improve", "--replay", "--runs", "1000"]);
    groups(folder, &lucky);
    for crash in &lucky {
        let expected = 1000.0 * crash["odds"]["low"].as_f64().unwrap();
        assert!((crash["replay"]["hits"].as_f64().unwrap() - expected).abs() < 80.0, "{crash}");
    }

    assert!(lucky[1]["better"].is_null(), "no input picks the missing bucket at every address");
    assert!(folder.join("out").join(text(&lucky[0], "better")).is_file());
    fs::rename(folder.join("out/robust"), folder.join("improved")).unwrap();
    let improved = &triage(folder, "improved", "./messages-afl", &["--replay"])[0];
    assert_eq!([&improved["verdict"], &improved["group"]], [&"robust".into(), &lucky[0]["group"]]);
    assert_eq!(improved["replay"]["hits"], 20);
}

#[test]
fn a_harness_gets_its_initializer_and_a_block_of_the_inputs_size() {
    let source = "int ready; int LLVMFuzzerInitialize(int *count, char ***words) { ready = *count; return 0; }
        int LLVMFuzzerTestOneInput(const char *data, unsigned long size) { return ready && size ? data[*data] : 0; }";
    for compiler in ["clang", "afl-clang-fast"] {
        let program = Program::from_source(source, Target { compiler, ..X86_64 }, &["-fsanitize=fuzzer"]);
        fs::create_dir(program.scratch("found")).unwrap();
        for (name, input) in [("found/empty", &b""[..]), ("found/inside", b"\x01."), ("found/past", b"\x02.")]
        {
            program.write(name, input);
        }
        let all = triage(Path::new(&program.scratch("")), "found", "./program", &[]);
        let rows: Vec<_> = all.iter().map(|crash| (text(crash, "verdict"), text(crash, "kind"))).collect();
        assert_eq!(rows, [("robust", "heap-overflow-read"), ("unreachable", ""), ("unreachable", "")]);
    }
}

#[test]
fn a_trap_of_a_sanitizer_is_a_crash_and_other_sanitizers_are_refused() {
    let source = "int main(int count) { return count + 0x7fffffff; }";
    let program = Program::from_source(source, X86_64, &["-fsanitize=thread"]);
    assert_refused(
        &program.run(&["triage", &program.scratch(""), "--out", &program.scratch("out")]),
        "ThreadSanitizer",
    );
    // Only clang's trap says what it is for.
    for (compiler, kind) in [("gcc", "illegal-instruction"), ("clang", "undefined-behaviour")] {
        let flags = ["-fsanitize=undefined", "-fsanitize-undefined-trap-on-error"];
        let program = Program::from_source(source, Target { compiler, ..X86_64 }, &flags);
        fs::create_dir(program.scratch("found")).unwrap();
        program.write("found/empty", b"");
        let all = triage(Path::new(&program.scratch("")), "found", "./program", &[]);
        assert_eq!([text(&all[0], "verdict"), text(&all[0], "kind")], ["robust", kind]);
    }
}
