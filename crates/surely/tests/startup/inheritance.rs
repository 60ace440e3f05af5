//! Descriptors and signal masks that outlast `execve`.

use std::process::Command;

use crate::support::{Program, Ran, X86_64};

/// The verdict on exiting with 0, in a process that Perl has prepared and left no other descriptor, and the status
/// of a real run there.
fn judge_after(preparation: &str, body: &str) -> (String, Option<i32>) {
    let source =
        format!("#include \"case.h\"\n#include <fcntl.h>\n#include <signal.h>\nint main(void) {{ {body} }}");
    let program = Program::from_source(&source, X86_64, &[]);
    let script = format!("POSIX::close($_) for 3..1023; {preparation}; exec @ARGV");
    let run = |command: &Command| {
        let mut perl = Command::new("perl");
        Ran::from(perl.args(["-MPOSIX", "-e", &script]).arg(command.get_program()).args(command.get_args()))
    };
    let answer = run(&program.command(&["check", "--json", "--goal", "exit:0"])).json();
    (answer["verdict"].as_str().unwrap().into(), run(&Command::new(&program.path)).status)
}

#[test]
fn open_descriptors_and_blocked_signals_are_inherited() {
    let (open, block) = ("POSIX::open('/dev/null')", "sigprocmask(SIG_BLOCK, POSIX::SigSet->new(SIGUSR1))");
    let lowest = "return open(\"/dev/null\", O_RDONLY) != 3;";
    let closing = format!("for (int i = 3; i < 300; i++) fcntl(i, F_SETFD, FD_CLOEXEC), close(i); {lowest}");
    for (preparation, body, verdict, status) in [
        ("", lowest, "robust", Some(0)),
        (open, lowest, "unreachable", Some(1)),
        (open, &closing, "robust", Some(0)),
        (open, "char byte; return read(3, &byte, 1);", "unknown", Some(0)),
        ("", "raise(SIGUSR1);", "unreachable", None),
        (block, "raise(SIGUSR1);", "robust", Some(0)),
    ] {
        assert_eq!(
            judge_after(preparation, body),
            (verdict.into(), status),
            "`{body}` after `{preparation}`"
        );
    }
}
