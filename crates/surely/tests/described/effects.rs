//! What happens at a place: conditions, watches, limits and replacements.

use surely::Verdict::{Fragile, Robust, Unknown, Unreachable};
use surely::{Answer, Verdict};

use crate::support::{Program, X86_64};
use crate::{PLATFORMS, chosen, expect, has_reason, luck};

const SOURCE: &str = "
    void goal(void) {}
    long step(long n) { return n; }
    void count(void) { for (long n = 0; n < 5; n++) step(n); }
    long twice(long a) { long first = step(a); return first - step(a); }
    void (*volatile next)(void);
    void call_next(void) { step(0); next(); }
    int main(void) {}";

/// Checks the verdict on both platforms.
#[track_caller]
fn on_both(verdict: Verdict, text: &str) -> Vec<Answer> {
    let program = Program::from_source(SOURCE, X86_64, &[]);
    PLATFORMS.map(|platform| expect(verdict, &program, &format!("platform = '{platform}'\n{text}"))).into()
}

#[test]
fn a_run_goes_on_while_a_condition_fails() {
    on_both(Robust, "from = 'count'\ngoal = 'step'\nif = 'arg0 == 4'");
    on_both(Unreachable, "from = 'count'\ngoal = 'step'\nif = 'arg0 == 5'");
    on_both(Robust, "from = 'count'\ngoal = 'return'\navoid = [{ at = 'step', if = 'arg0 == 5' }]");
    on_both(Unreachable, "from = 'count'\ngoal = 'return'\navoid = [{ at = 'step', if = 'arg0 == 4' }]");
}

#[test]
fn things_happen_at_a_place_in_order() {
    let problem = "from = 'step'
        replace = [{ at = 'step', effect = 'stop' }]
        avoid = 'step'
        goal = [{ at = 'step', if = 'arg0 < 3' }]
        watch = [{ at = 'step', value = 'arg0' }]
        assume = 'step: arg0 < 3'";
    for answer in on_both(Robust, problem) {
        assert_eq!(answer.watches[0].values, [0, 1, 2]);
    }
}

#[test]
fn watches_and_arrivals_look_past_the_first_hit() {
    let problem = "from = 'count'\ngoal = [{ at = 'step', arrivals = 3 }]";
    on_both(Robust, problem).iter().for_each(|answer| assert_eq!(answer.arrivals.len(), 3));
    let problem = "from = 'count'\ngoal = 'step'\nwatch = [{ at = 'step', value = '2 * arg0' }]\nassume = 'step: arg0 < 4'";
    on_both(Robust, problem)
        .iter()
        .for_each(|answer| assert_eq!(answer.watches[0].values[..4], [0, 2, 4, 6]));
}

#[test]
fn what_lies_beyond_a_limit_is_unexplored() {
    let visits = |count| {
        format!("from = 'count'\ngoal = 'return'\nlimits.visits = [{{ at = 'step', count = {count} }}]")
    };
    on_both(Robust, &visits(5));
    assert!(on_both(Unknown, &visits(4)).iter().all(|answer| has_reason(answer, "more often")));
    for endless in
        ["setup = 'again: goto again'", "replace = [{ at = 'step', effect = 'again: goto again' }]"]
    {
        let answers =
            on_both(Unknown, &format!("from = 'count'\ngoal = 'return'\nlimits.depth = 500\n{endless}"));
        assert!(answers.iter().all(|answer| has_reason(answer, "longer than the limit")));
    }
}

#[test]
fn each_call_draws_new_luck_within_its_range() {
    let problem = |condition| {
        format!(
            "from = 'twice'\ngoal = 'return'\nif = '{condition}'\nreplace = [{{ at = 'step', effect = 'result = any(5, 7)' }}]"
        )
    };
    on_both(Robust, &problem("result + 2 <= 4"));
    assert!(on_both(Fragile, &problem("result == 0")).iter().all(|answer| luck(answer) == ["result"]));
}

#[test]
fn an_effect_that_forks_runs_each_statement_once() {
    let problem = "from = 'twice'\ngoal = 'return'\nif = 'calls == 2 && sum == 12 && result == 0'
        setup = 'let calls = 0; let sum = 0'
        variables = { a = { value = 'controlled', range = [0, 9] }, x = { bits = 1 } }
        registers = { arg0 = 'a' }
        [[replace]]
        at = 'step'
        effect = '''
            if (x) { calls = calls + 1 } else { calls = calls + 3; calls = calls - 2 }
            let left = arg0
            again: if (left == 0) return 9
            sum = sum + left; left = left - 1; goto again'''";
    assert!(on_both(Robust, problem).iter().all(|answer| chosen(answer, "a") == 3));
}

#[test]
fn an_effect_can_jump_and_allocate() {
    let replaced = |goal, effect| {
        format!("from = 'call_next'\n{goal}\nreplace = [{{ at = 'step', effect = '{effect}' }}]")
    };
    on_both(Robust, &replaced("goal = 'goal'", "jump &goal"));
    on_both(Robust, &replaced("goal = 'hijack'", "mem[sp] = 0xdeadbeef"));
    on_both(Robust, &replaced("goal = 'hijack'", "mem[next] = 0xdeadbeef"));
    let buffers =
        "let p = 0; let q = 0; p = alloc(8); q = alloc(8); mem[p] = 1; mem[q] = 2; mem[next] = &goal";
    on_both(Robust, &replaced("goal = 'goal'\nif = 'mem[p] == 1 && p % 16 == 0'", buffers));
}

#[test]
fn every_controlled_variable_is_in_the_trigger() {
    let problem = "from = 'step'\ngoal = 'return'\nif = 'key == \"twelve bytes\"'
        [variables]
        key = { value = 'controlled', bytes = 12 }
        unused = { value = 'controlled', bits = 12, range = [0x101, 0x200], align = 16 }";
    for answer in on_both(Robust, problem) {
        let parts: Vec<_> = answer.trigger.iter().flat_map(|trigger| trigger.iter()).collect();
        assert_eq!(parts, [("key", &b"twelve bytes"[..]), ("unused", &[0x10, 1])]);
    }
}
