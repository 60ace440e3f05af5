//! What the command does with an answer: its output, its files and its exit status.

mod support;

use std::process::{Command, Stdio};
use std::time::Duration;

use support::{Program, Ran, X86_64, surely};

const MAGIC: &str = r#"#include "case.h"
int main(void) { uint32_t n; fill(&n, sizeof n); if (n == 0x45525553) bug(); }"#;
const ENDLESS: &str = r#"#include "case.h"
int main(void) { for (volatile uint64_t n = 1; n; n++) {} bug(); }"#;

fn magic() -> Program {
    Program::from_source(MAGIC, X86_64, &["-O2"])
}

fn reach(more: &[&'static str]) -> Vec<&'static str> {
    [&["reach", "--goal", "bug", "--size", "4"], more].concat()
}

#[test]
fn the_status_says_whether_the_verdict_is_decided_or_expected() {
    let program = magic();
    for (options, status) in [
        (&[][..], 0),
        (&["--expect", "fragile,robust"], 0),
        (&["--expect", "unreachable"], 1),
        (&["--depth", "1"], 3),
        (&["--depth", "1", "--expect", "unknown"], 0),
        (&["--depth", "1", "--expect", "robust"], 1),
    ] {
        assert_eq!(program.run(&reach(options)).status, Some(status), "{options:?}");
    }
}

#[test]
fn a_saved_trigger_checks_and_replays() {
    let program = magic();
    let file = &program.scratch("trigger");
    let ran = program.run(&[reach(&[]), vec!["--trigger", file]].concat());
    assert!(
        ran.stdout.starts_with("robust") && ran.stdout.contains("|SURE|") && ran.stderr.is_empty(),
        "{ran:?}"
    );
    assert_eq!(std::fs::read(file).unwrap(), b"SURE");
    assert_eq!(program.ask(&["check", "--goal", "bug", "--input", file])["verdict"], "robust");
    assert_eq!(program.ask(&["check", "--goal", "bug"])["verdict"], "unreachable");
    assert_eq!(program.hits("bug", b"SURE", 3), 3);
}

#[test]
fn stats_account_for_the_time_and_come_only_when_asked_for() {
    const PARTS: [&str; 5] = ["loading", "lifting", "running", "solving", "odds"];
    let program = magic();
    let stats = &program.ask(&reach(&["--stats", "--jobs", "1"]))["stats"];
    let parts = PARTS.map(|part| stats["time"][part].as_f64().unwrap());
    let rounding = 1e-5;
    assert!(parts[..4].iter().all(|&seconds| seconds > 0.0), "{stats}");
    assert!(parts.iter().sum::<f64>() <= stats["seconds"].as_f64().unwrap() + rounding, "{stats}");
    assert!(stats["peak_bytes"].as_u64().unwrap() > 1 << 20, "{stats}");

    let undecided = program.run(&["check", "--goal", "bug", "--depth", "1", "--stats"]).stdout;
    assert!(PARTS.iter().chain(&["Peak memory"]).all(|part| undecided.contains(part)), "{undecided}");

    assert_eq!(program.ask(&reach(&[]))["stats"].as_object().unwrap().len(), 5);
    assert!(!program.run(&reach(&[])).stdout.contains("Peak memory"));
}

#[test]
fn the_answer_survives_a_trigger_that_cannot_be_saved() {
    let ran = magic().run(&reach(&["--json", "--trigger", "/no/such/folder/trigger"]));
    assert_eq!(ran.json()["verdict"], "robust");
    assert!(ran.status == Some(2) && ran.stderr.contains("cannot write the trigger"), "{ran:?}");
}

#[test]
fn a_closed_pipe_is_no_error_and_a_full_disk_is() {
    let program = magic();
    let replay = || program.command(&["replay", "--goal", "bug", "--runs", "1"]);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let ran = Ran::from(replay().stdout(writer));
    assert!(ran.status == Some(0) && ran.stderr.is_empty(), "{ran:?}");

    let ran = Ran::from(replay().stdout(std::fs::File::options().write(true).open("/dev/full").unwrap()));
    assert!(ran.status == Some(2) && ran.stderr.contains("cannot write to standard output"), "{ran:?}");
}

#[test]
fn replay_counts_hits_and_timeouts() {
    let ran = Ran::from(&mut surely(&["replay", "--goal", "exit:1", "--runs", "3", "--json", "--", "false"]));
    assert_eq!(ran.stdout, "{\"format\":1,\"runs\":3,\"hits\":3,\"timeouts\":0}\n");

    let endless = Program::from_source(ENDLESS, X86_64, &[]);
    let ran = endless.run(&["replay", "--goal", "bug", "--runs", "2", "--timeout", "0.05"]);
    assert_eq!(ran.stdout, "0 of 2 runs reached the goal; 2 ran out of time, which --timeout can extend.\n");
    assert_eq!(ran.status, Some(0));
}

#[test]
fn replay_fills_in_the_input_and_the_environment() {
    let program = magic();
    let input = program.write("input", b"one\0two");
    for (goal, command) in [
        (r"print:one\x00two", &["cat", "@@"][..]),
        ("print:two", &["dd", "if=___FILE___"]),
        (r"print:a=one\n", &["echo", "a=@arg"]),
        ("print:A=b=c", &["env"]),
    ] {
        let options =
            ["replay", "--goal", goal, "--input", &input, "--env", "A=b=c", "--runs", "2", "--json", "--"];
        assert_eq!(Ran::from(surely(&options).args(command)).json()["hits"], 2, "{goal}");
    }
}

#[test]
fn a_seed_changes_only_where_it_is_free() {
    let program = magic();
    let seed = program.write("seed", b"SxxE!");
    let ask = |free| program.ask(&["reach", "--goal", "bug", "--seed", &seed, "--free", free]);
    assert_eq!(ask("1..2")["trigger"]["input"], "5355524521");
    assert_eq!(ask("0..1,3..4")["verdict"], "unreachable");
}

#[test]
fn a_source_line_is_a_goal_for_the_search_and_for_real_runs() {
    let source = "#include \"case.h\"\n#line 1 \"lines.c\"\nint main(void) { char c; fill(&c, 1); if (c == 'x')\n puts(\"x\");\n}";
    let program = Program::from_source(source, X86_64, &["-O2", "-g", "-include", "stdio.h"]);
    assert_eq!(program.ask(&["reach", "--goal", "lines.c:2", "--size", "1"])["trigger"]["input"], "78");
    assert_eq!([b"x", b"y"].map(|input| program.hits("lines.c:2", input, 1)), [1, 0]);
}

/// Presses Ctrl-C as soon as the command listens for it.
fn interrupt(mut command: Command) -> Ran {
    const SIGINT_BIT: u64 = 1 << 1;
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let pid = child.id();
    let listens = || {
        let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
        let caught = status.lines().find_map(|line| line.strip_prefix("SigCgt:")).unwrap();
        u64::from_str_radix(caught.trim(), 16).unwrap() & SIGINT_BIT != 0
    };
    while !listens() {
        assert_eq!(child.try_wait().unwrap(), None, "it ended before Ctrl-C");
        std::thread::sleep(Duration::from_millis(5));
    }
    std::thread::sleep(Duration::from_millis(100));
    assert!(Command::new("sh").arg("-c").arg(format!("kill -INT {pid}")).status().unwrap().success());
    child.wait_with_output().unwrap().into()
}

#[test]
fn ctrl_c_prints_what_a_search_knows() {
    let endless = Program::from_source(ENDLESS, X86_64, &[]);
    let ran = interrupt(endless.command(&["check", "--goal", "bug", "--json", "--timeout", "60"]));
    let answer = ran.json();
    assert!(ran.status == Some(3) && answer["verdict"] == "unknown", "{ran:?}");
    assert!(answer["reasons"][0]["what"].as_str().is_some_and(|what| what.contains("interrupt")), "{answer}");
}

#[test]
fn ctrl_c_prints_the_runs_that_a_replay_has_finished() {
    let endless = Program::from_source(ENDLESS, X86_64, &[]);
    let ran =
        interrupt(endless.command(&["replay", "--goal", "bug", "--runs", "1", "--json", "--timeout", "60"]));
    assert!(ran.status == Some(3) && ran.json()["runs"] == 0, "{ran:?}");
}

#[test]
fn text_lists_the_standing_assumptions_only_on_request() {
    let (program, options) = (magic(), ["--pin", "pid=7", "--pin", "env=unset"]);
    let brief = program.run(&reach(&options)).stdout;
    assert!(brief.contains("`pid` is pinned") && brief.contains("`--env` does not give is unset"), "{brief}");
    assert!(brief.contains("--assumptions") && !brief.contains("`faults` is off"), "{brief}");

    let full = program.run(&reach(&[&options[..], &["--assumptions"]].concat())).stdout;
    let json = program.ask(&reach(&options));
    let all = json["assumptions"].as_array().unwrap().iter().map(|it| it.as_str().unwrap());
    assert!(all.eq(full.lines().filter_map(|line| line.strip_prefix("  - "))), "{full}");
    assert!(full.contains("`faults` is off"), "{full}");
}
