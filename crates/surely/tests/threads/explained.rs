//! What an answer says beside its verdict: a schedule, a kind of crash, a reason.

use crate::stated;
use crate::support::{Program, X86_64};

const RUNS: u64 = 10;

fn compile(name: &str) -> Program {
    Program::compile(&stated::folder().join(name), X86_64, &["-O0", "-pthread"])
}

/// The real program takes both sides of the race at will, though it seldom takes one of them by itself.
fn both_schedules_can_be_forced(name: &str, goal: &str) {
    let program = compile(name);
    let answer = program.ask(&["check", "--goal", goal, "--timeout", "60"]);
    assert_eq!(answer["verdict"], "fragile", "{answer}");
    let (file, runs) = (program.write("answer.json", answer.to_string().as_bytes()), RUNS.to_string());
    for (side, hits) in [("hit", RUNS), ("miss", 0)] {
        let tally =
            program.ask(&["replay", "--goal", goal, "--runs", &runs, "--schedule", &file, "--force", side]);
        assert!(tally["hits"] == hits && tally["departures"] == 0, "{side}: {tally} under {answer}");
    }
}

#[test]
fn a_lost_update_can_be_forced() {
    both_schedules_can_be_forced("semaphore_of_two.c", "exit:0");
}

#[test]
fn a_crash_can_be_forced() {
    both_schedules_can_be_forced("cleared_under_reader.c", "crash");
}

#[test]
fn a_deadlock_can_be_forced() {
    both_schedules_can_be_forced("lock_order.c", "deadlock");
}

#[test]
fn triage_tells_a_sure_deadlock_from_a_lucky_one() {
    let source = r#"
#include "case.h"
#include <pthread.h>
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *keep(void *unused) { pthread_mutex_lock(&lock); return unused; }
int main(void) {
    pthread_t other;
    char input;
    fill(&input, 1);
    pthread_create(&other, NULL, keep, NULL);
    if (input == 's') pthread_join(other, NULL);
    if (input == 's' || input == 'l') pthread_mutex_lock(&lock);
    return 0;
}"#;
    for (input, verdict) in [(b"s", "robust"), (b"l", "fragile")] {
        let program = Program::from_source(source, X86_64, &["-pthread"]);
        std::fs::create_dir(program.scratch("found")).unwrap();
        program.write("found/hang", input);
        let report = program.ask(&["triage", &program.scratch("found"), "--out", &program.scratch("out")]);
        let crash = &report["crashes"][0];
        assert!(crash["kind"] == "deadlock" && crash["verdict"] == verdict, "not {verdict}: {report}");
    }
}

/// The program is only analysed. Each parent waits, so that there is one schedule and the limit is what ends it.
#[test]
fn endless_forking_is_undecided_with_its_reason() {
    let source = "#include <sys/wait.h>\n#include <unistd.h>\nint main(void) { while (!fork()) {} wait(0); return 0; }";
    let answer =
        Program::from_source(source, X86_64, &[]).ask(&["check", "--goal", "exit:0", "--timeout", "60"]);
    assert_eq!(answer["verdict"], "unknown", "{answer}");
    assert!(
        answer["reasons"]
            .as_array()
            .unwrap()
            .iter()
            .any(|it| it["what"].to_string().contains("threads and processes")),
        "{answer}"
    );
}

#[test]
fn a_child_that_outlives_its_parent_may_still_meet_the_goal() {
    let source = "#include <unistd.h>
        void bug(void) { _exit(42); }
        int main(void) { if (!fork()) sleep(5), bug(); }";
    let program = crate::support::Program::from_source(source, crate::support::X86_64, &["-O0"]);
    let answer = program.ask(&["check", "--goal", "bug", "--timeout", "60"]);
    assert_eq!(answer["verdict"], "unknown", "{answer}");
    assert!(answer["reasons"][0]["what"].as_str().unwrap().contains("outlives"), "{answer}");
}
