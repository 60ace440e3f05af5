//! The paper's rules for assumptions and for making a value exact.

use surely::Verdict::{Fragile, Reachable, Robust, Unknown, Unreachable};
use surely::{Answer, Reason, Verdict};

use crate::support::{Program, X86_64};
use crate::{PLATFORMS, ask, chosen, luck};

const SOURCE: &str = "
    void goal(void) {}
    void inside(unsigned long x) {}
    void when_zero(unsigned long a, unsigned long x) { if (a == 0) goal(); }
    void when_small(unsigned long a, unsigned long x) { if (x < 3) goal(); }
    void when_large(unsigned long a, unsigned long x) { if (x > 10) { inside(x); goal(); } }
    void other(void) {}
    void (*const table[])(void) = { goal, other };
    void dispatch(unsigned long a, unsigned long x) { table[(a | x) & 1](); }
    int main(void) {}";
const ROBUST_ALGORITHMS: [&str; 6] = ["auto", "rse", "rse+", "rse-forall", "rse-forall+", "rbmc"];

/// The answers of each robust algorithm on each platform, for a controlled `a` and an uncontrolled `x`.
fn answers(function: &str, assumptions: &str) -> impl Iterator<Item = (&'static str, Answer)> {
    let program = Program::from_source(SOURCE, X86_64, &["-no-pie"]);
    let settings = PLATFORMS.into_iter().flat_map(|platform| ROBUST_ALGORITHMS.map(|it| (platform, it)));
    settings.map(move |(platform, algorithm)| {
        let problem = format!(
            "platform = '{platform}'\nalgorithm = '{algorithm}'\nfrom = '{function}'\ngoal = 'goal'
            assume = [{assumptions}]
            variables = {{ a = 'controlled', x = 'uncontrolled' }}
            registers = {{ arg0 = 'a', arg1 = 'x' }}"
        );
        (algorithm, ask(&program, &problem))
    })
}

/// Only `auto` must prove that something is not robust.
#[track_caller]
fn assert_not_robust(verdict: Verdict, (algorithm, answer): &(&str, Answer)) {
    let may_be_undecided = *algorithm != "auto" && matches!(answer.verdict, Reachable | Unknown);
    assert!(answer.verdict == verdict || may_be_undecided, "{algorithm}: {answer}");
}

#[test]
fn a_trigger_must_leave_some_run() {
    answers("when_zero", "'x < a'").for_each(|answer| assert_not_robust(Unreachable, &answer));
}

#[test]
fn a_trigger_may_narrow_the_luck_through_an_assumption() {
    for (algorithm, answer) in answers("when_small", "'x < a'") {
        assert_eq!(answer.verdict, Robust, "{algorithm}: {answer}");
        assert!((1..=3).contains(&chosen(&answer, "a")), "{algorithm}: {answer}");
    }
}

#[test]
fn an_assumption_binds_only_the_runs_that_get_to_it() {
    for answer in answers("when_large", "'inside: arg0 > 20'") {
        assert_not_robust(Fragile, &answer);
        assert!(answer.1.verdict != Fragile || luck(&answer.1) == ["x"], "{answer:?}");
    }
    for (algorithm, answer) in answers("when_large", "'x > 20'") {
        assert_eq!(answer.verdict, Robust, "{algorithm}: {answer}");
    }
}

#[test]
fn contradictory_assumptions_are_reported() {
    for (algorithm, answer) in answers("when_large", "'x > 20', 'x < a', 'a < 21'") {
        assert_eq!((answer.verdict, answer.reasons), (Unknown, vec![Reason::contradictory()]), "{algorithm}");
    }
}

#[test]
fn a_jump_that_luck_decides_is_not_fixed_to_one_target() {
    answers("dispatch", "").for_each(|answer| assert_not_robust(Fragile, &answer));
}
