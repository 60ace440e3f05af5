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

#[test]
fn a_broken_pipe_kills_unless_the_shell_ignores_its_signal() {
    let source = "#include <unistd.h>
        int main(void) { int ends[2]; return pipe(ends) || close(ends[0]) || write(ends[1], \"\", 1) != -1; }";
    let program = Program::from_source(source, X86_64, &[]);
    for (start, survives) in [("exec", false), ("trap '' PIPE; exec", true)] {
        let run = |command: &Command| {
            let mut shell = Command::new("sh");
            shell.args(["-c", &format!("{start} \"$@\" </dev/null"), "sh"]);
            Ran::from(shell.arg(command.get_program()).args(command.get_args()))
        };
        assert_eq!(run(&Command::new(&program.path)).status == Some(0), survives);
        let ask = |command| run(&program.command(&[command, "--json", "--goal", "exit:0"])).json();
        assert_eq!(ask("check")["verdict"], if survives { "robust" } else { "unreachable" });
        let replayed = ask("replay");
        assert_eq!(replayed["hits"], if survives { replayed["runs"].clone() } else { 0.into() });
    }
}

#[test]
fn a_process_has_a_group_and_may_lower_its_limits() {
    let source = "#include <errno.h>
        #include <sys/resource.h>
        #include <unistd.h>
        int main(void) {
            struct rlimit none = {0, 0}, few = {8, 9}, backwards = {9, 8}, told;
            int sets = !setrlimit(RLIMIT_CORE, &none) && !setrlimit(RLIMIT_NOFILE, &few);
            int refuses = setrlimit(RLIMIT_NOFILE, &backwards) && errno == EINVAL;
            int tells = !getrlimit(RLIMIT_NOFILE, &told) && told.rlim_cur == 8 && told.rlim_max == 9;
            int binds = dup2(2, 7) == 7 && dup2(2, 8) < 0;
            return sets + 2 * refuses + 4 * tells + 8 * binds + 16 * (getpgrp() == getpgid(getpid()));
        }";
    let program = Program::from_source(source, X86_64, &[]);
    assert_eq!(Ran::from(&mut Command::new(&program.path)).status, Some(31));
    assert_eq!(program.ask(&["check", "--goal", "exit:31"])["verdict"], "robust");
    let leads = "#include <unistd.h>\nint main(void) { return getpgrp() == getpid(); }";
    assert_eq!(
        Program::from_source(leads, X86_64, &[]).ask(&["check", "--goal", "exit:1"])["verdict"],
        "fragile"
    );
}
