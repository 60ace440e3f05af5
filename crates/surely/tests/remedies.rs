//! Every reason's kind is in the schema, and its remedy names only options that the running command accepts.

mod support;

use std::collections::BTreeSet;
use std::process::{Command, Stdio};

use serde_json::Value;
use strum::IntoEnumIterator;
use surely_model::{Bare, Input, Platform, Problem, Reason, ReasonKind, Search, Source};
use surely_report::{Frontend, Invocation, reason};

use crate::support::{Program, X86_64};

fn kinds() -> impl Iterator<Item = ReasonKind> {
    let costly =
        Source::ALL.iter().map(|&source| ReasonKind::HardQueries { percent: 99, luck: Some(source) });
    let variant = ReasonKind::LibraryVariant { call: "a call", runs_on_known_processor: true };
    ReasonKind::iter().chain(costly).chain([variant])
}

/// Ours begin with two dashes. Of those with one, only Binsec's are meant for a command of ours.
fn options_in(remedy: &str) -> Vec<String> {
    let words = remedy.split(|it: char| !it.is_alphanumeric() && it != '-');
    let is_option = |word: &&str| ["--", "-sse-", "-disasm-"].iter().any(|start| word.starts_with(start));
    words.filter(is_option).map(String::from).collect()
}

fn accepts(command: &str, option: &str) -> bool {
    let mut surely = Command::new(env!("CARGO_BIN_EXE_surely"));
    let ran = surely.args([command, option]).stdin(Stdio::null()).output().unwrap();
    let complaint = String::from_utf8_lossy(&ran.stderr);
    !complaint.contains("unexpected argument") && !complaint.contains("is not a flag")
}

#[test]
fn a_remedy_names_only_options_of_the_running_command() {
    assert!(!accepts("check", "--seed") && !accepts("binsec", "--avoid") && !accepts("binsec", "-sse-none"));
    let process = |input| Problem { input, ..Problem::default() };
    let bare = || Problem { platform: Platform::Bare(Bare::default()), ..Problem::default() };
    let (searched, given) = (|| process(Input::Search(Search::default())), || process(Input::given([0])));
    for (command, frontend, problem) in [
        ("reach", Frontend::Options, searched()),
        ("reach", Frontend::Options, bare()),
        ("check", Frontend::Options, given()),
        ("triage", Frontend::Triage, given()),
        ("triage", Frontend::Triage, searched()),
        ("binsec", Frontend::Binsec, bare()),
    ] {
        let remedies = |invocation| kinds().filter_map(move |kind| reason(&kind, invocation).remedy);
        let options: BTreeSet<String> =
            remedies(Invocation::new(frontend, &problem)).flat_map(|it| options_in(&it)).collect();
        assert!(options.contains("--timeout"), "{command}: {options:?}");
        for option in &options {
            assert!(accepts(command, option), "`{command}` is advised {option}, and refuses it");
        }
        // These are parsed, and then refused for such a problem.
        for option in ["--size", "--seed", "--env", "--file", "--cpu", "--allocator"] {
            assert!(problem.platform == Platform::Linux || !options.contains(option), "{command} {option}");
        }
    }
}

#[test]
fn a_timeout_names_the_costly_luck_and_a_pin_that_settles_the_question() {
    // The number is a prime, which no solver proves in seconds.
    let source = "#include <stdlib.h>\n#include <sys/random.h>
        __attribute__((noipa)) void check(unsigned long x, unsigned long y) { if (x * y == 4611686018427387847) abort(); }
        int main(void) { unsigned key[2]; getrandom(key, sizeof key, 0); check(key[0], key[1]); }";
    let program = Program::from_source(source, X86_64, &["-O2"]);
    // With a hit, the time may go into the proof as a whole, which has no place.
    let answer = program.ask(&["check", "--goal", "crash", "--timeout", "4"]);
    let costly = answer["reasons"].as_array().unwrap().iter().find(|it| it["kind"] == "expensive-place");
    let text = |field: &str| costly.and_then(|it| it[field].as_str()).unwrap_or_else(|| panic!("{answer}"));
    assert!(text("what").contains("`random`") && text("place").starts_with("check+"), "{answer}");

    let pin: Vec<_> = text("remedy").split(' ').take(2).collect();
    let pinned = program.ask(&[&["check", "--goal", "crash"], &pin[..]].concat());
    assert_eq!(pinned["verdict"], "unreachable");
    assert!(
        pinned["assumptions"][0].as_str().unwrap().contains("leaves out a run that draws other"),
        "{pinned}"
    );
}

#[test]
fn a_timeout_in_a_long_loop_blames_no_luck() {
    let source = "#include <unistd.h>
        int main(void) { lseek(0, 0, SEEK_CUR); for (volatile unsigned long i = 1; i; i++); }";
    let program = Program::from_source(source, X86_64, &["-O2"]);
    let answer = program.ask(&["check", "--goal", "exit:0", "--timeout", "2"]);

    let reasons = answer["reasons"].to_string();
    assert!(reasons.contains("running code") && !reasons.contains("hard queries"), "{answer}");
}

#[test]
fn a_place_in_a_library_is_named_by_the_function_that_was_called() {
    let source = "#include <net/if.h>\nint main(void) { return !if_nametoindex(\"lo\"); }";
    let answer = Program::from_source(source, X86_64, &[]).ask(&["check", "--goal", "exit:0"]);
    let place = answer["reasons"][0]["place"].as_str().unwrap();
    assert!(place.starts_with("if_nametoindex in libc.so.6, called from main+"), "{place}");
}

#[test]
fn a_shell_is_given_no_environment_that_is_luck() {
    let program =
        Program::from_source("#include <stdlib.h>\nint main(void) { return system(\"true\"); }", X86_64, &[]);
    let answer = program.ask(&["check", "--goal", "exit:0", "--timeout", "60"]);
    assert!(answer["reasons"][0]["remedy"].as_str().unwrap().contains("--pin env=unset"), "{answer}");
    assert_eq!(program.ask(&["check", "--goal", "exit:0", "--pin", "env=unset"])["verdict"], "robust");
}

#[test]
fn the_schema_lists_exactly_the_kinds() {
    let schema: Value = serde_json::from_str(include_str!("../../../docs/schema.json")).unwrap();
    let listed = schema["$defs"]["reason"]["properties"]["kind"]["enum"].clone();
    let reasons = kinds().map(|kind| reason(&kind, Invocation::default()));
    let kinds = reasons.chain([Reason::contradictory(), Reason::new("")]).map(|reason| reason.kind);
    assert_eq!(serde_json::from_value::<BTreeSet<String>>(listed).unwrap(), kinds.collect());
}

#[test]
fn a_stored_reason_without_a_kind_still_opens() {
    let stored = r#"{"what":"time ran out","place":null,"remedy":"raise --timeout","paths":3}"#;
    let reason: Reason = serde_json::from_str(stored).unwrap();
    assert_eq!((&*reason.kind, &*reason.what, reason.paths), ("other", "time ran out", 3));
}
