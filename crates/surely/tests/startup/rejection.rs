use crate::support::{self, X86, X86_64};
use crate::{assert_odds, build, build_for, expect};

const BYTE: &str = "unsigned char byte(void) { unsigned char it; getrandom(&it, 1, 0); return it; }\n";

fn with_bytes(main: &str, level: &str) -> support::Program {
    build_for(X86_64, &format!("{BYTE}int main(void) {{ {main} }}"), &[level])
}

#[test]
fn a_loop_that_redraws_blocks_no_proof() {
    for level in ["-O0", "-O2"] {
        let program = with_bytes(
            "unsigned char x; do x = byte(); while (x >= 100); touch(&x); if (x < 100) bug();",
            level,
        );
        expect(&program, "bug", &[], "robust");
        expect(&program, "exit:0", &[], "unreachable");
    }
}

#[test]
fn the_c_library_s_uniform_numbers_are_within_their_bound() {
    let source = "int main(void) { int sum = 0; for (int i = 0; i < 3; i++) sum += arc4random_uniform(6); return sum > 15; }";
    for (target, level) in [(X86_64, "-O0"), (X86_64, "-O2"), (X86, "-O2"), (support::AARCH64, "-O2")] {
        expect(&build_for(target, source, &[level]), "exit:0", &[], "robust");
    }
}

#[test]
fn a_loop_within_another_is_told_from_it() {
    let main = "int sum = 0; for (int i = 0; i < 3; i++) { unsigned char x; do x = byte() & 7; while (x > 5); sum += x; } return sum > 15;";
    for level in ["-O0", "-O2"] {
        expect(&with_bytes(main, level), "exit:0", &[], "robust");
    }
}

#[test]
fn what_passes_may_depend_on_an_earlier_draw() {
    expect(
        &with_bytes("unsigned char x = byte(), y; do y = byte(); while (x == y); return x == y;", "-O0"),
        "exit:0",
        &[],
        "robust",
    );
}

#[test]
fn a_loop_that_seldom_passes_takes_its_time() {
    let until = |limit: &str| {
        with_bytes(&format!("unsigned x; alarm(9); do getrandom(&x, 4, 0); while (x > {limit});"), "-O0")
    };
    expect(&until("15"), "crash", &[], "fragile");
    expect(&until("1 << 30"), "crash", &[], "unreachable");
}

#[test]
fn a_device_is_redrawn_from_too() {
    let main = "int f = open(\"/dev/urandom\", 0); unsigned x; do read(f, &x, 4); while (x % 7 > 2); return x % 7 == 5;";
    expect(&with_bytes(main, "-O1"), "exit:0", &[], "robust");
}

#[test]
fn the_odds_are_among_the_draws_that_pass() {
    let program = with_bytes("unsigned char x; do x = byte(); while (x >= 100); if (x < 75) bug();", "-O0");
    let answer = expect(&program, "bug", &[], "fragile");
    assert_eq!([&answer["odds"]["low"], &answer["odds"]["high"]], [0.75; 2], "{answer}");
    assert_odds(&answer, &program, Some(42));
}

#[test]
fn a_loop_that_only_some_luck_enters_keeps_the_odds_within_their_bounds() {
    let main =
        "if (byte() & 1) return 0; unsigned char x; do x = byte(); while (x >= 200); if (x < 150) bug();";
    let answer = expect(&with_bytes(main, "-O0"), "bug", &[], "fragile");
    let [low, high] = ["low", "high"].map(|bound| answer["odds"][bound].as_f64().unwrap());
    assert!(low <= 0.375 && 0.375 <= high, "{answer}");
}

#[test]
fn a_count_of_the_rounds_matters_only_if_it_is_used() {
    let counting = "volatile int rounds = 0; do rounds++; while (byte() & 1);";
    expect(&with_bytes(&format!("{counting} bug();"), "-O0"), "bug", &[], "robust");
    for level in ["-O0", "-O2"] {
        expect(&with_bytes(&format!("{counting} if (rounds > 4) bug();"), level), "bug", &[], "fragile");
    }
}

#[test]
fn what_a_rejected_round_leaves_behind_is_not_lost() {
    let mains = [
        "volatile int again = 0; while (byte() > 9) again = 1; if (again) bug();",
        "unsigned char x = byte(), first = x; while (x > 9) x = byte(); if (first > 9) bug();",
        "unsigned char x = 0, last; do last = x, x = byte(); while (x > 9); if (last == 77) bug();",
        "for (int i = 0; i < 3; i++) if (byte() < 9) return 0; bug();",
    ];
    for main in mains {
        expect(&with_bytes(main, "-O0"), "bug", &[], "fragile");
    }
}

#[test]
fn a_loop_that_some_runs_never_leave_is_not_left_by_all() {
    let mains = [
        "unsigned limit = getpid() & 1; while (byte() >= limit); bug();",
        "volatile unsigned char x = byte(); while (x > 9) byte(); bug();",
    ];
    for main in mains {
        let answer = with_bytes(main, "-O0").ask(&["check", "--goal", "bug", "--depth", "3000"]);
        assert_eq!(answer["verdict"], "reachable", "{main}: {answer}");
    }
}

#[test]
fn the_bound_may_come_from_the_input() {
    let source = "int main(void) { unsigned char n, x; fill(&n, 1); if (n < 2) return 0;
        do getrandom(&x, 1, 0); while (x >= n); if (x < 2) bug(); }";
    let answer = build(source).ask(&["reach", "--goal", "bug", "--size", "1", "--timeout", "120"]);
    assert_eq!(
        (&answer["verdict"], support::trigger(&answer)),
        (&"robust".into(), Some(vec![2])),
        "{answer}"
    );
}
