//! What a process inherits from the shell that starts it, against a real run from the same shell.

use std::path::Path;
use std::process::Command;

use crate::support::{Program, Ran, X86_64};

#[test]
fn limits_signals_and_the_layout_are_those_of_the_shell() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/system/inherited.c");
    let program = Program::compile(&source, X86_64, &["-O1"]);
    for start in [
        "ulimit -n 50; umask 077; trap '' HUP INT; exec",
        "ulimit -s $(ulimit -Hs); exec",
        "ulimit -s 2048; exec setarch -R",
    ] {
        let run = |command: &Command| {
            let mut shell = Command::new("sh");
            shell.args(["-c", &format!("{start} \"$@\" </dev/null"), "sh"]);
            Ran::from(shell.arg(command.get_program()).args(command.get_args()))
        };
        let goal = format!("exit:{}", run(&Command::new(&program.path)).status.unwrap());
        let ran = run(&program.command(&["check", "--json", "--goal", &goal]));
        assert_eq!(ran.status, Some(0), "after `{start}`: {}{}", ran.stdout, ran.stderr);
        assert_eq!(ran.json()["verdict"], "robust", "after `{start}`");
    }
}
