//! Whatever a program does, the limits end its search, undecided and with the reason.

use crate::support::{Program, Ran};
use crate::{capped, scenes};

const MEMORY: &str = "100M";
/// Half as much again, since a busy machine may wake the watchdog late.
const MOST_MEMORY: u64 = 150 << 20;

/// The watch gives the search something to report. So it has to stop by itself, and is not abandoned.
fn search(program: &Program, scene: &str, limit: [&str; 2]) -> (Ran, u64) {
    let problem = format!(
        "format = 1\nprogram = 'program'\narguments = '{scene}'\nsize = 16\ngoal = ['bug', 'print:never']\n\
         watch = {{ at = 'main', value = 1, count = 1 }}"
    );
    capped(&["reach", &program.write("problem.toml", problem.as_bytes()), "--json", limit[0], limit[1]])
}

#[track_caller]
fn assert_stopped(ran: &Ran, what: &str, scene: &str) {
    assert_eq!(ran.status, Some(3), "{scene}: {ran:?}");
    let answer = ran.json();
    assert!(answer["verdict"] == "unknown" && answer["reasons"][0]["what"] == what, "{scene}: {answer}");
}

#[test]
fn endless_work_ends_at_the_timeout() {
    let program = scenes();
    for scene in ["loop", "recursion", "output", "factoring", "floats", "fill-with-input"] {
        assert_stopped(&search(&program, scene, ["--timeout", "1"]).0, "time ran out", scene);
    }
}

#[test]
fn endless_growth_ends_near_the_limit_on_memory() {
    let program = scenes();
    for scene in ["small-blocks", "fill", "copy-unwritten", "grow", "pages"] {
        let (ran, peak) = search(&program, scene, ["--memory", MEMORY]);
        assert_stopped(&ran, "memory ran out", scene);
        assert!(peak < MOST_MEMORY, "{scene} took {peak} bytes");
    }
}

#[test]
fn a_step_that_cannot_be_interrupted_is_abandoned() {
    let program = scenes();
    let setup = "mem8388608[sp] = any;".repeat(1000);
    let problem = format!("format = 1\nprogram = 'program'\ngoal = 'bug'\nsetup = '{setup}'");
    let problem = program.write("problem.toml", problem.as_bytes());
    let (ran, peak) = capped(&["reach", &problem, "--json", "--memory", MEMORY]);
    assert_stopped(&ran, "memory ran out", "loading");
    assert!(peak < MOST_MEMORY, "it took {peak} bytes");
    assert_eq!(capped(&["reach", &problem, "--memory", MEMORY, "--expect", "robust"]).0.status, Some(1));
}

#[test]
fn a_copy_that_is_cut_into_pages_may_overlap() {
    let (ran, _) = search(&scenes(), "overlap", ["--timeout", "60"]);
    assert_eq!(ran.json()["verdict"], "robust");
}
