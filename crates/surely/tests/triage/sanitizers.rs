//! Builds with AddressSanitizer, against the reports of the real one.

use std::fs::{self, File};
use std::process::Command;

use serde_json::Value;

use crate::support::{self, Program, Ran, Target, X86_64};
use crate::{here, name, text, triage_of};

const LINES: &str = "abcdefghijklmnopqrstuvwxyzABC";
/// Near the ends of the objects in `misuses.cc`, and within the redzones that every layout has.
const NUMBERS: [u8; 5] = [0, 12, 13, 20, 25];

/// The word that follows some text in a report.
fn after<'a>(report: &'a str, start: &str) -> Option<&'a str> {
    report.split_once(start)?.1.split_whitespace().next()
}

/// For each object that a report names: how far into it the first bad byte is, and how large it is.
fn objects(report: &str) -> Vec<(i64, i64)> {
    let number = |word: &str| word.trim_matches(|it: char| !it.is_ascii_digit()).parse::<i64>().ok();
    let object = |line: &str| {
        if line.contains("<== Memory access at offset") {
            let (start, end) = (number(after(line, "[")?)?, number(after(line, ", ")?)?);
            return Some((number(after(line, "at offset ")?)? - start, end - start));
        }
        let size = line.split_whitespace().find(|word| word.ends_with("-byte")).or(after(line, " of size "));
        let (distance, size) = (number(after(line, " is located ")?)?, number(size?)?);
        let is_after = line.contains("right of") || line.contains("bytes after");
        Some((
            if line.contains("inside of") {
                distance
            } else if is_after {
                size + distance
            } else {
                -distance
            },
            size,
        ))
    };
    report.lines().filter_map(object).collect()
}

fn compare(crash: &Value, real: &Ran, line: usize) -> Result<(), String> {
    let Some(word) = after(&real.stderr, "SUMMARY: AddressSanitizer: ") else {
        return (real.status == Some(0) && crash["verdict"] == "unreachable")
            .then_some(())
            .ok_or("no crash".into());
    };
    let (access, kind) = (&crash["access"], text(crash, "kind"));
    let usage = [("READ of size ", "-write"), ("WRITE of size ", "-read")]
        .into_iter()
        .find_map(|(start, opposite)| Some((after(&real.stderr, start)?.parse::<u64>().ok()?, opposite)));
    // Of a string that the library makes or scans, only a part has been touched by the time of the fault.
    let has_size = !"pq".contains(&name(crash)[..1]);
    let frames = crash["stack"].as_array().unwrap();
    let own = frames.iter().find(|frame| frame["function"] == "run");
    let (objects, start) = (objects(&real.stderr), access["offset"].as_i64().unwrap_or(i64::MIN));
    // An access may start within its object.
    let is_named = |&(offset, size): &(i64, i64)| {
        access["object_size"] == size && (start == offset || start < size && offset == size)
    };
    let checks = [
        (crash["verdict"] == "robust" && crash["fatal"] == "always", "verdict"),
        // It has no word for a range that starts in a granule which is partly usable.
        (crash["message"] == word || word == "unknown-crash", "word"),
        (
            usage.is_none_or(|(size, opposite)| {
                !kind.ends_with(opposite) && (!has_size || access["size"] == size)
            }),
            "access",
        ),
        (objects.is_empty() || word.ends_with("overlap") || objects.iter().any(is_named), "object"),
        // A call that the compiler has merged with another has no line.
        (
            own.is_some_and(|frame| {
                frame["line"] == line || frame["line"].is_null() && kind.ends_with("free")
            }),
            "line",
        ),
    ];
    checks.iter().find(|(holds, _)| !holds).map_or(Ok(()), |(_, what)| Err((*what).into()))
}

fn agrees_with_real_reports(compiler: &'static str, flags: &[&str], options: &str) {
    let source = here("tests/triage/crashes/misuses.cc");
    let flags = [&["-fsanitize=address", "-fno-builtin"], flags].concat();
    let (program, source) = (
        Program::compile(&source, Target { compiler, ..X86_64 }, &flags),
        fs::read_to_string(source).unwrap(),
    );
    let inputs = LINES.chars().flat_map(|line| {
        NUMBERS.map(|number| (format!("{line}{number}"), [&[line as u8, number][..], &[b'.'; 40]].concat()))
    });
    let all = triage_of(&program, inputs, &["--env", &format!("ASAN_OPTIONS={options}")])["crashes"].take();
    let wrong = all.as_array().unwrap().iter().filter_map(|crash| {
        let input = File::open(program.scratch(text(crash, "file"))).unwrap();
        let real = Ran::from(
            Command::new(&program.path).stdin(input).env("ASAN_OPTIONS", format!("{options}:symbolize=0")),
        );
        let line =
            1 + source.lines().position(|it| it.contains(&format!("case '{}'", &name(crash)[..1]))).unwrap();
        let report: Vec<&str> = real
            .stderr
            .lines()
            .filter(|it| ["SUMM", "of size", "located", "<=="].iter().any(|part| it.contains(part)))
            .collect();
        let fields = ["verdict", "message", "place", "reasons"].map(|field| &crash[field]);
        let access = ["size", "offset", "object_size"].map(|field| &crash["access"][field]);
        compare(crash, &real, line)
            .err()
            .map(|what| format!("{} {what}: {fields:?} {access:?} {report:?}", name(crash)))
    });
    assert_eq!(wrong.collect::<Vec<_>>().join("\n"), "");
}

#[test]
fn gcc_s_reports_are_the_real_ones() {
    agrees_with_real_reports("gcc", &["-O0"], "detect_leaks=0:detect_stack_use_after_return=1");
    agrees_with_real_reports(
        "gcc",
        &["-O2", "-no-pie", "--param=asan-instrumentation-with-call-threshold=0"],
        "detect_leaks=0:detect_stack_use_after_return=1",
    );
}

#[test]
fn clang_s_reports_are_the_real_ones() {
    agrees_with_real_reports("clang", &["-O1"], "detect_leaks=0:detect_stack_use_after_return=1");
    agrees_with_real_reports("clang", &["-O0", "-no-pie"], "detect_leaks=0:detect_stack_use_after_return=0");
}

fn sanitized(compiler: &'static str, body: &str) -> Program {
    let source =
        format!("#include \"case.h\"\nchar table[10]; void *volatile kept;\nint main(void) {{ {body} }}");
    Program::from_source(&source, Target { compiler, ..X86_64 }, &["-O1", "-fsanitize=address"])
}

#[test]
fn a_search_finds_the_input_that_the_sanitizer_reports() {
    for compiler in ["gcc", "clang"] {
        for array in
            ["table", "(char[10]){0}", "(kept = calloc(10, 1))", "(kept = calloc(input[1] % 8 + 10, 1))"]
        {
            let ask = |bound: u32| {
                let body = format!(
                    "unsigned char input[2]; fill(input, 2); volatile char *array = {array}; return input[0] < {bound} ? array[input[0]] : 0;"
                );
                let program = sanitized(compiler, &body);
                (program.ask(&["reach", "--goal", "crash", "--size", "2", "--timeout", "60"]), program)
            };
            let (answer, program) = ask(11);
            assert_eq!(answer["verdict"], "robust", "{array}: {answer}");
            assert_eq!(program.hits("crash", &support::trigger(&answer).unwrap(), 3), 3, "{array}");
            assert_eq!(ask(10).0["verdict"], "unreachable", "{array}");
        }
    }
}

#[test]
fn a_leak_is_never_passed_over() {
    let cases = [
        ("kept = malloc(8); kept = 0;", "unknown"),
        ("kept = malloc(8); *(void **)kept = malloc(8); puts(\"\");", "robust"),
    ];
    for (body, verdict) in cases {
        for program in ["gcc", "clang"].map(|compiler| sanitized(compiler, body)) {
            let answer = program.ask(&["check", "--goal", "exit:0"]);
            assert_eq!(answer["verdict"], verdict, "{answer}");
            let unchecked =
                program.ask(&["check", "--goal", "exit:0", "--env", "ASAN_OPTIONS=detect_leaks=0"]);
            assert_eq!(unchecked["verdict"], "robust", "{unchecked}");
        }
    }
}

#[test]
fn a_report_ends_the_process_with_the_real_status() {
    for body in ["((volatile char *)table)[10 + !!kept] = 1;", "*(volatile char *)kept = 1;"] {
        let program = sanitized("gcc", body);
        assert_eq!(Ran::from(&mut Command::new(&program.path)).status, Some(1));
        assert_eq!(program.ask(&["check", "--goal", "exit:1"])["verdict"], "robust");
    }
    let program = Program::from_source(
        "int main(int count) { return count + 0x7fffffff != 0 ? 5 : 6; }",
        X86_64,
        &["-fsanitize=undefined"],
    );
    assert_eq!(Ran::from(&mut Command::new(&program.path)).status, Some(5));
    for goal in ["exit:5", "crash"] {
        assert_eq!(
            (&program.ask(&["check", "--goal", goal])["verdict"], program.hits(goal, b"", 1)),
            (&"robust".into(), 1)
        );
    }
}

#[test]
fn an_access_that_may_jump_over_the_redzone_is_not_called_fatal() {
    let body = "unsigned char at; fill(&at, 1); char *volatile own = malloc(10); kept = malloc(10); own[at] = 1; free(own);";
    let program = sanitized("clang", body);
    assert_eq!(program.hits("crash", &[32], 1), 0);
    let answer = program.ask(&["check", "--goal", "crash", "--input", &program.write("far", &[32])]);
    assert_eq!(answer["reasons"][0]["remedy"], "ask for the goal `heap-error`", "{answer}");
    let crash = &triage_of(&program, [("far".to_owned(), vec![32])], &[])["crashes"][0];
    assert_eq!([&crash["kind"], &crash["fatal"]], ["heap-overflow-write", "unknown"]);
    assert_eq!([&crash["control"]["low"], &crash["control"]["high"]], [0, 255]);
}

#[test]
fn a_library_call_is_reported_only_where_the_runtime_checks_it() {
    let cases = [
        ("wchar_t wide[2] = {1, 2}; kept = wide; return wcslen(kept) == 99;", "robust", 1),
        ("kept = wmemset(malloc(8), 1, 2); return wcslen(kept) == 99;", "robust", 1),
        ("writev(1, &(struct iovec){table, 12}, 1);", "robust", 1),
        ("writev(1, &(struct iovec){table, 10}, 1);", "unreachable", 0),
        (
            "getline(&(char *){table}, &(size_t){64}, fmemopen(\"a line that is long\", 19, \"r\"));",
            "robust",
            1,
        ),
        // The library calls `malloc` for its buffer first, and clang links that into the program.
        ("kept = table; fgets(kept, 64, fmemopen(\"a line that is long\", 19, \"r\"));", "robust", 1),
        ("kept = table; fgets(kept, 64, fmemopen(\"short\", 5, \"r\"));", "unreachable", 0),
        ("kept = memset(table, 'a', 10); mbsrtowcs(0, &(const char *){kept}, 0, 0);", "unknown", 0),
        ("kept = table; return memrchr(kept, 1, 18) == table;", "robust", 1),
        ("kept = memset(table, 'a', 10); say(\"%s\", kept);", "robust", 1),
        ("kept = memset(table, 'a', 10); printf(\"%.*s\", 12, kept);", "unknown", 0),
    ];
    for (body, verdict, hits) in cases {
        let source = format!(
            "#define _GNU_SOURCE\n#include <stdarg.h>\n#include <sys/uio.h>\n#include <wchar.h>\n#include \"case.h\"
            char table[10]; void *volatile kept;
            void say(const char *format, ...) {{ va_list list; va_start(list, format); vprintf(format, list); }}
            int main(void) {{ {body} }}"
        );
        let program =
            Program::from_source(&source, Target { compiler: "clang", ..X86_64 }, &["-fsanitize=address"]);
        let answer = program.ask(&["check", "--goal", "crash"]);
        assert_eq!(
            (text(&answer, "verdict"), program.hits("crash", b"", 1)),
            (verdict, hits),
            "{body}: {answer}"
        );
    }
}

#[test]
fn the_class_of_an_object_is_checked_as_the_runtime_does() {
    for compiler in ["gcc", "clang"] {
        let source = here("tests/triage/crashes/classes.cc");
        let program =
            Program::compile(&source, Target { compiler, ..X86_64 }, &["-O1", "-fsanitize=undefined"]);
        let inputs = "abcdef".chars().map(|it| (it.to_string(), vec![it as u8]));
        let report = triage_of(&program, inputs, &[]);
        for crash in report["crashes"].as_array().unwrap() {
            let (is_wrong, input) = (name(crash) >= "d", name(crash).as_bytes());
            assert_eq!(program.hits("crash", input, 1), u64::from(is_wrong), "{compiler}: {crash}");
            assert_eq!(
                crash["verdict"],
                if is_wrong { "robust" } else { "unreachable" },
                "{compiler}: {crash}"
            );
        }
    }
}

#[test]
fn endless_recursion_through_aligned_frames_exhausts_the_stack() {
    let source = "char *volatile kept; int down(int depth) { char local[64]; kept = local; return down(depth + 1) + *kept; }
        int main(void) { return down(0); }";
    let program =
        Program::from_source(source, Target { compiler: "clang", ..X86_64 }, &["-O1", "-fsanitize=address"]);
    let crash = &triage_of(&program, [("any".to_owned(), vec![0])], &["--timeout", "120"])["crashes"][0];
    assert_eq!([&crash["verdict"], &crash["kind"]], ["robust", "stack-overflow"]);
}
