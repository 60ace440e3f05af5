//! What triage tells of a bug: its place and group, its access, what is at stake, and what has become of it.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Program, Ran, Target, X86_64};
use crate::{assert_refused, function, here, name, text, triage_of};

fn build(file: &str, compiler: &'static str, flags: &[&str]) -> Program {
    Program::compile(&here("tests/triage/crashes").join(file), Target { compiler, ..X86_64 }, flags)
}

/// The crashes of some inputs, from the highest rank. Each file is named by its place in the list.
fn ranked(program: &Program, inputs: &[&[u8]], options: &[&str]) -> Vec<Value> {
    let named = inputs.iter().enumerate().map(|(index, input)| (index.to_string(), input.to_vec()));
    triage_of(program, named, options)["crashes"].as_array().unwrap().clone()
}

/// The same in the order of the inputs, none of which real runs may contradict.
fn judged(program: &Program, inputs: &[&[u8]]) -> Vec<Value> {
    let mut all = ranked(program, inputs, &["--replay", "--runs", "2"]);
    assert!(all.iter().all(|crash| crash["replay"]["disagreement"].is_null()), "{all:?}");
    all.sort_by_key(|crash| name(crash).parse::<usize>().unwrap());
    all
}

fn fields<const N: usize>(all: &[Value], names: [&str; N]) -> Value {
    all.iter()
        .map(|crash| Value::from_iter(names.map(|name| crash.pointer(&format!("/{name}")).cloned())))
        .collect()
}

#[test]
fn an_overflow_of_a_local_is_not_hidden_by_what_follows() {
    let mut ids = Vec::new();
    for (compiler, flags) in
        [("gcc", &["-O2", "-fsanitize=address"][..]), ("gcc", &["-O2"]), ("clang", &["-O0"])]
    {
        for crash in judged(&build("stack_write.c", compiler, flags), &[b"\x16!", b"\x16."]) {
            let found = fields(
                std::slice::from_ref(&crash),
                ["verdict", "kind", "place", "access/object", "access/offset"],
            );
            assert_eq!(
                found[0],
                json!(["robust", "stack-overflow-write", "fill (stack_write.c:10)", "name", 20]),
                "{flags:?}"
            );
            ids.push(text(&crash, "group").to_owned());
        }
    }
    assert!(ids.iter().all(|id| *id == ids[0]));
}

#[test]
fn a_plain_build_shows_the_overflows_of_variables_that_are_certain() {
    let inputs: [&[u8]; 20] = [
        b"a\x11", b"b\x11", b"c\x14", b"d\x11", b"e\x11", b"a\x10", b"b\x10", b"c\x10", b"d\x10", b"e\x10",
        b"A\x10", b"B\x10", b"C\x40", b"D\x10", b"E\x10", b"F\x10", b"G\x10", b"H\x12", b"f\x0f", b"g\x0f",
    ];
    for (compiler, level) in [("gcc", "-O0"), ("gcc", "-O2"), ("clang", "-O0"), ("clang", "-O1")] {
        let all = judged(&build("variables.c", compiler, &[level, "-fno-builtin"]), &inputs);
        let wanted = json!([
            ["stack-overflow-write", "one", 16],
            ["global-overflow-write", "table", 16],
            ["stack-overflow-read", "numbers", 16],
            ["stack-overflow-write", "one", 16],
            ["global-overflow-read", "table", 16],
        ]);
        assert_eq!(
            fields(&all[..5], ["kind", "access/object", "access/offset"]),
            wanted,
            "{compiler} {level}"
        );
        assert_eq!([&all[4]["control"]["high"], &all[4]["control"]["high_size"]], [254, 255]);
        let is_cleared = |crash: &Value| {
            crash["verdict"] == "unreachable" && text(crash, "not_shown").contains("-fsanitize=address")
        };
        assert!(all[5..].iter().all(is_cleared), "{compiler} {level}: {:?}", &all[5..]);
    }
}

#[test]
fn an_index_past_its_array_is_found_in_gcc_s_unoptimised_code() {
    for flags in [["-pie", "-fPIE"], ["-no-pie", "-fno-PIE"]] {
        let program = build("variables.c", "gcc", &flags);
        let found = fields(
            &judged(&program, &[b"f\x12", b"g\x12"]),
            ["kind", "access/object", "access/offset", "control/high"],
        );
        let wanted =
            json!([["stack-overflow-write", "one", 18, 255], ["global-overflow-write", "table", 18, 255]]);
        assert_eq!(found, wanted, "{flags:?}");
    }
}

fn of_byte(body: &str, flags: &[&str]) -> Program {
    let source = format!(
        "#include \"case.h\"\nvolatile int sink;\nint main(void) {{ unsigned char c; fill(&c, 1);\n{body} }}"
    );
    Program::from_source(&source, X86_64, flags)
}

#[test]
fn an_access_that_starts_inside_its_block_keeps_its_size() {
    let all = judged(&of_byte("sink = *(int *)((char *)calloc(16, 1) + c % 32);", &[]), &[b"\x0e"]);
    assert_eq!(
        fields(&all, ["access/size", "access/offset", "control/low", "control/high"]),
        json!([[4, 14, 0, 31]])
    );
}

#[test]
fn a_range_that_luck_moves_is_not_proved() {
    let program = of_byte(
        "char *volatile p = malloc(16); p[16 + c % 4 + getpid() % 2 * 8] = 1;",
        &["-fsanitize=address"],
    );
    assert_eq!(fields(&judged(&program, &[b"a"]), ["verdict", "control/proved"]), json!([["robust", false]]));
}

#[test]
fn what_libfuzzer_has_left_in_the_heap_is_not_taken_for_zeros() {
    let source = "#include <stdlib.h>\nint LLVMFuzzerTestOneInput(const char *data, size_t size) {
        char *volatile *cells = malloc(64); free(cells[4]); return 0; }";
    let program =
        Program::from_source(source, Target { compiler: "clang", ..X86_64 }, &["-fsanitize=fuzzer"]);
    assert_eq!(
        fields(&ranked(&program, &[b"a"], &[]), ["verdict", "fatal"]),
        json!([["fragile", "unknown"]])
    );
}

#[test]
fn a_read_of_libfuzzer_s_own_blocks_is_not_called_survived() {
    let source = "#include <stdlib.h>\nint LLVMFuzzerTestOneInput(const char *data, size_t size) {
        char *volatile own = malloc(24); for (int i = 40; i < 400; i++) if (own[i]) abort(); return 0; }";
    let program =
        Program::from_source(source, Target { compiler: "clang", ..X86_64 }, &["-fsanitize=fuzzer"]);
    assert_eq!(fields(&ranked(&program, &[b"a"], &[]), ["verdict", "fatal"]), json!([["robust", "unknown"]]));
}

#[test]
fn a_panic_that_was_caught_is_not_blamed_for_an_abort() {
    let program = Program::from_source("int main(void) {}", X86_64, &[]);
    let source = b"fn main() { let _ = std::panic::catch_unwind(|| panic!()); std::process::abort() }";
    let built = Ran::from(
        Command::new("rustc")
            .args(["-g", "-O", &program.write("caught.rs", source), "-o"])
            .arg(&program.path),
    );
    assert_eq!(built.status, Some(0), "{built:?}");
    assert_eq!(fields(&judged(&program, &[b"a"]), ["kind", "message"]), json!([["abort", null]]));
}

#[test]
fn an_exception_has_its_type_and_the_line_that_led_to_it() {
    let harness = judged(&build("uncaught_in_harness.cc", "clang", &["-O1", "-fsanitize=fuzzer"]), &[b"a"]);
    let all = [harness, judged(&build("two_exceptions.cc", "gcc", &["-O2"]), &[b"a", b"b"])].concat();
    let wanted = [
        ("std::out_of_range: vector::_M_range_check", "uncaught_in_harness.cc:7)"),
        ("std::out_of_range: vector::_M_range_check", "two_exceptions.cc:8)"),
        ("std::length_error: vector", "two_exceptions.cc:9)"),
    ];
    for (crash, (message, line)) in all.iter().zip(wanted) {
        assert_eq!([text(crash, "verdict"), text(crash, "kind")], ["robust", "exception"], "{crash}");
        assert!(
            text(crash, "message").starts_with(message) && text(crash, "place").ends_with(line),
            "{crash}"
        );
    }
    assert_ne!(all[1]["group"], all[2]["group"]);
}

#[test]
fn a_panic_has_its_message_and_needs_no_pins() {
    let libfuzzer =
        Ran::from(Command::new("clang").arg("-print-file-name=libclang_rt.fuzzer-x86_64.a")).stdout;
    let program = Program::from_source("int main(void) {}", X86_64, &[]);
    let mut rustc = Command::new("rustc");
    rustc.env("RUSTC_BOOTSTRAP", "1").args(["-g", "-O", "-Zsanitizer=address", "-o"]).arg(&program.path);
    let built = Ran::from(
        rustc
            .arg(format!("-Clink-args={} -lstdc++ -lc", libfuzzer.trim()))
            .arg(here("tests/triage/crashes/two_panics.rs")),
    );
    assert_eq!(built.status, Some(0), "{built:?}");
    let all = judged(&program, &[b"a", b"b"]);
    let wanted = json!([
        [
            "robust",
            "panic",
            "two_panics::index (two_panics.rs:6)",
            "index out of bounds: the len is 1 but the index is 100"
        ],
        ["robust", "panic", "two_panics::divide (two_panics.rs:11)", "attempt to divide by zero"],
    ]);
    assert_eq!(fields(&all, ["verdict", "kind", "place", "message"]), wanted);
}

#[test]
fn each_caller_of_an_accessor_is_a_bug_of_its_own_in_every_build() {
    let builds =
        [["-O2", "-fsanitize=fuzzer"], ["-O0", "-fsanitize=fuzzer"], ["-O1", "-fsanitize=fuzzer,address"]];
    let found = builds.map(|flags| judged(&build("shared_helper.c", "clang", &flags), &[b"Hx", b"E\x09"]));
    for all in &found {
        assert_eq!([function(&all[0]), function(&all[1])], ["header", "entry"]);
        assert_eq!(fields(all, ["group"]), fields(&found[0], ["group"]));
        assert_eq!(
            fields(&all[1..], ["control/low", "control/high", "deciding_bytes"])[0],
            json!([0, 255, [1]])
        );
    }
}

#[test]
fn a_silent_read_ranks_below_a_certain_fault() {
    let program = build("silent_or_fatal.c", "clang", &["-O1", "-fsanitize=fuzzer"]);
    let all = ranked(&program, &[b"a", b"b"], &["--replay", "--runs", "3"]);
    let wanted = json!([["null-write", "always", 3], ["heap-overflow-read", "never", 0]]);
    assert_eq!(fields(&all, ["kind", "fatal", "replay/hits"]), wanted);

    let sanitized = build("silent_or_fatal.c", "clang", &["-O1", "-fsanitize=fuzzer,address"]);
    assert_eq!(ranked(&sanitized, &[b"a", b"b"], &[])[0]["kind"], "null-write");
    let all = ranked(&sanitized, &[b"a", b"b"], &["--shipped", program.path.to_str().unwrap()]);
    let wanted = json!([["null-write", "robust", "null-write"], ["heap-overflow-read", "unreachable", null]]);
    assert_eq!(fields(&all, ["kind", "shipped/verdict", "shipped/kind"]), wanted);
}

#[test]
fn undefined_behaviour_has_its_check_and_its_line() {
    let builds = [("clang", "-fsanitize-undefined-trap-on-error"), ("clang", "-g"), ("gcc", "-g")];
    for (compiler, flag) in builds {
        let all = judged(
            &build("bounds_trap.c", compiler, &["-O2", "-fsanitize=bounds", flag]),
            &[b"\x04\x00", b"\x00\x04"],
        );
        let wanted = [7, 8].map(|line| {
            json!(["undefined-behaviour", "out of bounds", format!("main (bounds_trap.c:{line})")])
        });
        assert_eq!(fields(&all, ["kind", "message", "place"]), json!(wanted), "{compiler} {flag}");
    }
}

#[test]
fn an_undecided_input_has_the_kind_and_the_stack_of_one_run() {
    let all = ranked(&build("sort_unwritten.c", "gcc", &["-O2"]), &[b"\x20"], &["--timeout", "3"]);
    assert_eq!(
        fields(&all, ["kind", "place"]),
        json!([["heap-overflow-read", "main (sort_unwritten.c:14)"]])
    );
}

/// A parser with a stale pointer at `f`, an unchecked index at `i`, and a null pointer at `n`. Some can be fixed.
fn parser(flags: &[&str]) -> Program {
    let source = r#"#include "case.h"
        volatile char sink;
        OPAQUE char *make(void) { return calloc(8, 1); }
        OPAQUE void drop(char *block) { free(block); }
        OPAQUE void look_up(volatile char *table, unsigned index) {
            if (index >= 200) return;
            if (index % 2)
                table[index] = 1;
            for (int i = 0; i < 2; i++)
                sink = table[index];
        }
        int main(void) {
            unsigned char input[64] = {0};
            char *block = make();
            read(0, input, sizeof input);
            for (int at = 0; at < 63; at++) {
                if (input[at] == 'f' && !FIXED) drop(block), sink = block[3];
                if (input[at] == 'i') look_up(block, input[at + 1]);
                if (input[at] == 'n' && FIXED) sink = *(char *)(size_t)sink;
            }
        }"#;
    Program::from_source(source, X86_64, &[&["-O0"], flags].concat())
}

#[test]
fn a_bad_access_has_its_object_and_the_inputs_control_of_it() {
    let all = judged(&parser(&["-DFIXED=0"]), &[b"f", b"..i\x08", b"i\x09"]);
    let names =
        ["access/offset", "access/object_size", "access/allocated/0/function", "access/freed/0/function"];
    assert_eq!(fields(&all[..2], names), json!([[3, 8, "make", "drop"], [8, 8, "make", null]]));
    let control = fields(&all[1..], ["control/low", "control/high", "control/proved", "deciding_bytes"]);
    assert_eq!(control, json!([[0, 198, true, [3]], [1, 199, true, [1]]]));
    assert!(all[1]["group"] == all[2]["group"] && all[0]["group"] != all[1]["group"]);
}

#[test]
fn each_group_gets_a_smallest_input() {
    let program = parser(&["-DFIXED=0"]);
    let inputs = [
        ("a".to_owned(), b"a long way to f, and on".to_vec()),
        ("b".to_owned(), b"look up: i\x09 and more".to_vec()),
    ];
    let report = triage_of(&program, inputs, &["--minimize"]);
    let read =
        |group: &Value| fs::read(program.scratch(&format!("out/{}", text(group, "minimised")))).unwrap();
    assert_eq!(
        report["groups"].as_array().unwrap().iter().map(read).collect::<Vec<_>>(),
        [&b"i\x09"[..], b"f"]
    );
}

#[test]
fn a_baseline_tells_what_is_new_and_what_is_fixed() {
    let inputs =
        |names: &[&str]| Vec::from_iter(names.iter().map(|&it| (it.to_owned(), it.as_bytes().to_vec())));
    let (before, after) = (parser(&["-DFIXED=0"]), parser(&["-DFIXED=1"]));
    let baseline = triage_of(&before, inputs(&["f", "iz", "n"]), &[]).to_string();
    let statuses = |names: &[&str], baseline: &str| {
        let report = triage_of(
            &after,
            inputs(names),
            &["--baseline", &after.write("earlier.json", baseline.as_bytes())],
        );
        fields(report["groups"].as_array().unwrap(), ["kind", "status"])
    };
    let (read, new, stale) =
        (json!(["heap-overflow-read", "remaining"]), json!(["null-read", "new"]), "use-after-free-read");
    assert_eq!(statuses(&["iz", "n"], &baseline), json!([read, new, [stale, "unknown"]]));
    let as_saved = format!("\u{feff}{baseline}\r\n");
    assert_eq!(statuses(&["f"], &as_saved), json!([read, new, [Value::Null, Value::Null], [stale, "fixed"]]));

    // The first release named an input by its file alone.
    let released = baseline.replace("\"hash\":", "\"unread\":").replace("\"sanitizers\":", "\"unread too\":");
    assert_eq!(statuses(&["f"], &released), statuses(&["f"], &baseline));

    let wrong = after.write("earlier.json", b"{}");
    assert_refused(
        &after.run(&[
            "triage",
            &after.scratch("found"),
            "--out",
            &after.scratch("out"),
            "--baseline",
            &wrong,
        ]),
        "report.json",
    );
}

#[test]
fn a_bug_is_fixed_only_if_its_own_input_passes_the_same_checks() {
    let (body, asan) = ("char local[8], *volatile p = local; sink = p[8];", "-fsanitize=address");
    let input = |bytes: &[u8]| [("same name".to_owned(), bytes.to_vec())];
    let baseline = triage_of(&of_byte(body, &[asan]), input(b"a"), &[]).to_string();
    let last_status = |body: &str, flags: &[&str], bytes: &[u8]| {
        let program = of_byte(body, flags);
        let report = triage_of(
            &program,
            input(bytes),
            &["--baseline", &program.write("earlier.json", baseline.as_bytes())],
        );
        report["groups"].as_array().unwrap().last().unwrap()["status"].clone()
    };
    assert_eq!(last_status("", &[asan], b"a"), "fixed");
    assert_eq!(last_status("", &[asan], b"b"), "unknown");
    assert_eq!(last_status("", &[], b"a"), "unknown");
}
