//! What happens when an option is left out, or names a pipe.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::support::{Program, Ran, X86_64};

/// It crashes if its input starts with `!`, and with an argument it only asks, as Rust does, if that is open.
const READER: &str = "#include \"case.h\"\n#include <poll.h>
    int main(int argc, char **argv) { poll(&(struct pollfd){0}, 1, 0); if (argc == 1 && getchar() == '!') abort(); }";

/// Runs a script beside the program, in which `surely` is the built command.
fn script(program: &Program, text: &str) -> Ran {
    program.write("crash", b"!");
    let mut bash = Command::new("bash");
    bash.args(["-c", &format!("surely() {{ \"$0\" \"$@\"; }}; {text}"), env!("CARGO_BIN_EXE_surely")]);
    Ran::from(bash.current_dir(program.scratch("")).stdin(Stdio::null()))
}

#[test]
fn data_on_standard_input_is_refused_and_left_there() {
    let program = Program::from_source(READER, X86_64, &[]);
    for command in ["check", "replay"] {
        let run = format!("{{ surely {command} --goal crash -- ./program; echo $?; cat; }}");
        for text in [
            format!("{run} < crash"),
            format!("cat crash | {run}"),
            format!("(sleep 0.3; cat crash) | {run}"),
        ] {
            let ran = script(&program, &text);
            assert!(ran.stdout == "2\n!" && ran.stderr.contains("--input -"), "{text}: {ran:?}");
        }
    }
}

#[test]
fn standard_input_is_no_obstacle_if_it_is_empty_or_not_wanted() {
    let program = Program::from_source(READER, X86_64, &[]);
    let check = "surely check --goal crash --expect unreachable";
    for text in [
        format!("{check} -- ./program"),
        format!("true | {check} -- ./program"),
        format!("{{ read -n 1; {check} -- ./program; }} < crash"),
    ] {
        let ran = script(&program, &text);
        assert!(ran.status == Some(0) && ran.stderr.contains("which is empty"), "{text}: {ran:?}");
    }
    for rest in ["-- ./program never", "--input /dev/null -- ./program"] {
        let ran =
            script(&program, &format!("seq 2 | while read n; do {check} {rest} >/dev/null && echo $n; done"));
        assert!(ran.stdout == "1\n2\n" && ran.stderr.is_empty(), "{rest}: {ran:?}");
    }
}

#[test]
fn the_input_and_the_trigger_may_be_pipes() {
    let program = Program::from_source(READER, X86_64, &[]);
    program.write(
        "problem.toml",
        format!("format = 1\nprogram = {:?}\ngoal = 'crash'\nsize = 1", program.path).as_bytes(),
    );
    let check = "surely check --goal crash --expect robust --timeout 60";
    for text in [
        format!("{check} --input - -- ./program < crash"),
        format!("cat crash | {check} --input - -- ./program"),
        format!("{check} --input <(sleep 0.3; cat crash) -- ./program"),
        format!("mkfifo late; (sleep 0.3; cat crash > late) & {check} --input late -- ./program"),
        "mkfifo out; surely reach <(cat problem.toml) --timeout 60 --trigger out & sleep 1; cmp out crash"
            .into(),
    ] {
        let ran = script(&program, &text);
        assert_eq!(ran.status, Some(0), "{text}: {ran:?}");
    }
}

#[test]
fn no_pipe_is_waited_for_past_the_timeout() {
    let program = Program::from_source(READER, X86_64, &[]);
    program.write(
        "problem.toml",
        b"format = 1\nprogram = 'program'\ngoal = 'crash'\ninput = 'fifo'\nlimits.timeout = 0.2",
    );
    assert_eq!(script(&program, "mkfifo fifo").status, Some(0));
    for arguments in [
        "check --goal crash --timeout 0.2 --input fifo -- ./program",
        "check --goal crash --timeout 0.2 --input - -- ./program <> fifo",
        "replay --goal crash --timeout 0.2 --input fifo -- ./program",
        "reach --goal crash --timeout 0.2 --seed fifo -- ./program",
        "reach fifo --timeout 0.2",
        "reach problem.toml",
        "check --goal crash --timeout 4 --input crash --trigger fifo -- ./program",
    ] {
        let (start, ran) = (Instant::now(), script(&program, &format!("surely {arguments}")));
        assert!(
            ran.status == Some(2) && ran.stderr.contains("while waiting for its"),
            "{arguments}: {ran:?}"
        );
        assert!(start.elapsed() < Duration::from_secs(15));
    }
}

#[test]
fn endless_allocation_ends_with_an_answer_within_the_limits_of_the_process() {
    let program =
        Program::from_source("#include \"case.h\"\nint main(void) { for (;;) malloc(100); }", X86_64, &[]);
    for limit in ["-v 800000", "-d 400000"] {
        let ran = script(&program, &format!("ulimit {limit}; surely check --goal crash --json -- ./program"));
        assert!(
            ran.status == Some(3) && ran.json()["reasons"][0]["what"] == "memory ran out",
            "{limit}: {ran:?}"
        );
    }
}
