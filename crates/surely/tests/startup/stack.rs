use crate::support::{self, Program, X86};
use crate::{UNSET, assert_odds, build, build_for, expect, run};

/// Reads this many bytes from a small local, by a library call or by a loop.
fn over_reads(count: usize) -> [Program; 2] {
    ["memcpy(out, local, count);", "for (size_t i = 0; i < count; i++) out[i] = local[i];"].map(|copy| {
        build(&format!(
            "char out[1 << 23]; int main(void) {{ char local[16]; volatile size_t count = {count}; touch(local); {copy} }}"
        ))
    })
}

#[test]
fn an_over_read_crashes_as_often_as_the_gap_is_short() {
    for program in over_reads(5000) {
        let answer = expect(&program, "crash", &UNSET, "fragile");
        assert_eq!(support::luck(&answer), ["stack"]);
        assert_odds(&answer, &program, None);
    }
}

#[test]
fn only_an_over_read_past_any_environment_always_crashes() {
    for program in over_reads(20_000) {
        expect(&program, "crash", &UNSET, "robust");
        assert_eq!(run(&program, &[]), None);
    }
    let [program, _] = over_reads(20_000);
    assert!(support::luck(&expect(&program, "crash", &[], "fragile")).contains(&"env"));
    assert_eq!(run(&program, &[("LONG", &"x".repeat(30_000))]), Some(0));
    let [program, _] = over_reads(7 << 20);
    expect(&program, "crash", &[], "robust");
}

#[test]
fn a_system_call_that_runs_off_the_stack_does_not_crash() {
    for call in ["write(ends[1], local, 12000)", "write(ends[1], local + 5000, 1)", "open(local + 5000, 0)"] {
        let program =
            build(&format!("int main(void) {{ char local[16]; int ends[2]; pipe(ends); {call}; }}"));
        assert_eq!(run(&program, &[]), Some(0));
        let answer = program.ask(&["check", "--goal", "crash", "--pin", "env=unset"]);
        assert!(["unknown", "unreachable"].contains(&answer["verdict"].as_str().unwrap()), "{answer}");
    }
}

#[test]
fn a_short_over_read_never_crashes() {
    for program in over_reads(400) {
        expect(&program, "crash", &[], "unreachable");
    }
}

#[test]
fn an_over_read_finds_zeros_or_the_text() {
    let mut program = build(
        "int main(void) { volatile char local[16]; volatile size_t at = 3000; return local[at] == 'Q' ? 1 : local[at] == 0 ? 2 : 3; }",
    );
    program.arguments = vec!["Q".repeat(1500)];
    for status in [1, 2] {
        assert_odds(&expect(&program, &format!("exit:{status}"), &UNSET, "fragile"), &program, Some(status));
    }
}

#[test]
fn an_overflow_changes_the_text_if_the_gap_is_short() {
    let program = build(
        "char *name; int main(int count, char **arguments) { char local[16]; static size_t i; name = arguments[0];
         for (; i < 2500; i++) local[i] = 'A'; _exit(*name == 'A'); }",
    );
    let answer = expect(&program, "exit:1", &UNSET, "fragile");
    assert_odds(&answer, &program, Some(1));
}

#[test]
fn the_text_ends_at_a_page_unless_the_environment_is_luck() {
    let source = "int main(int count, char **arguments) { return ((size_t)arguments[0] + 2 * strlen(arguments[0]) + 10) % 4096 != 0; }";
    let program = build(source);
    assert_eq!([run(&program, &[]), run(&program, &[("A", "b")])], [Some(0), Some(1)]);
    for program in [program, build_for(X86, source, &["-static"])] {
        expect(&program, "exit:0", &UNSET, "robust");
        expect(&program, "exit:0", &[], "fragile");
    }
}

#[test]
fn the_text_lies_a_random_distance_above_the_frames() {
    let distance = |test: &str| {
        build(&format!(
            "int main(int count, char **arguments) {{ long gap = arguments[0] - (char *)arguments; return {test}; }}"
        ))
    };
    let program = distance("gap < 2500");
    assert_odds(&expect(&program, "exit:1", &UNSET, "fragile"), &program, Some(1));
    expect(&distance("gap > 0 && gap < 9000"), "exit:1", &UNSET, "robust");
    expect(&distance("gap > 0 && gap < 9 << 20"), "exit:1", &[], "robust");
}

#[test]
fn the_arguments_lie_below_the_name_of_the_program() {
    expect(
        &build("int main(int c, char **v) { return v[0] >= (char *)getauxval(AT_EXECFN); }"),
        "exit:0",
        &[],
        "robust",
    );
}

#[test]
fn a_deep_recursion_fits_by_luck_and_an_endless_one_never_does() {
    let recursion = |bytes: i64| {
        build(&format!(
            "#include <sys/resource.h>\nchar *first; long most;
             void down(void) {{ char frame[200]; touch(frame); if (first - frame < most) down(); }}
             int main(void) {{ struct rlimit limit; getrlimit(RLIMIT_STACK, &limit);
             first = (char *)&limit, most = limit.rlim_cur + {bytes}; down(); }}"
        ))
    };
    let program = recursion(-5000);
    assert_odds(&expect(&program, "crash", &UNSET, "fragile"), &program, None);
    expect(&recursion(-20_000), "crash", &UNSET, "unreachable");
    expect(&recursion(-20_000), "crash", &[], "fragile");
    expect(&recursion(1 << 20), "crash", &[], "robust");
}

#[test]
fn a_pinned_stack_has_room_for_variables_that_are_luck() {
    let program = build(
        r#"int main(void) { char *a = getenv("A"), *b = getenv("B"); return a && b && *a == *b + 1; }"#,
    );
    let pin = ["--pin", "stack=0x7ffffffde000"];
    expect(&program, "crash", &pin, "unreachable");
    expect(&program, "exit:1", &pin, "fragile");
}
