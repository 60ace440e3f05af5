//! What a fragile answer says of its luck and its odds, on programs whose truth is plain to see.

use serde_json::{Value, json};

use crate::support::{self, Program, TARGETS, Target, X86_64};

/// The text starts at line 4.
fn compile(text: &str, target: Target, level: &str) -> Program {
    let headers = "#include \"case.h\"\n#include <sys/random.h>\n#include <time.h>\n";
    Program::from_source(&format!("{headers}{text}"), target, &[level])
}

fn reach(program: &Program, size: &str, options: &[&str]) -> Value {
    program.ask(&[&["reach", "--goal", "bug", "--size", size], options].concat())
}

fn ask(text: &str, size: &str) -> Value {
    reach(&compile(text, X86_64, "-O0"), size, &[])
}

#[track_caller]
fn assert_has(found: &Value, wanted: Value) {
    for (field, value) in wanted.as_object().unwrap() {
        assert_eq!(&found[field], value, "`{field}` of {found}");
    }
}

fn number(text: &Value) -> u64 {
    let text = text.as_str().unwrap();
    text.strip_prefix("0x").map_or_else(|| text.parse(), |digits| u64::from_str_radix(digits, 16)).unwrap()
}

#[test]
fn only_the_deciding_source_is_named_with_its_line_and_its_condition() {
    let text = "OPAQUE int own_id(void) {
                    return getpid() + 1;
                }
                int main(void) {
                    volatile long unused = time(0);
                    if (own_id() % 2) bug();
                }";
    for (target, level) in TARGETS.into_iter().zip(["-O0", "-O2"].into_iter().cycle()) {
        let answer = compile(text, target, level).ask(&["check", "--goal", "bug"]);
        assert_eq!(support::luck(&answer), ["pid"]);
        let luck = &answer["luck"][0];
        assert_has(luck, json!({"function": "own_id", "line": 5, "condition": "pid % 2 == 0"}));
        assert!(luck["decided_at"].as_str().unwrap().ends_with(".c:9)"), "{luck}");
        assert_eq!([number(&luck["hit"]) % 2, number(&luck["miss"]) % 2], [0, 1]);
        // Of the ids from 1 to 2^22 - 1, one fewer are even than odd.
        let even = f64::from((1 << 21) - 1) / f64::from((1 << 22) - 1);
        let odds = &answer["odds"];
        assert!(
            ["low", "high"].iter().all(|end| (odds[end].as_f64().unwrap() - even).abs() < 1e-12),
            "{odds}"
        );
        assert_has(odds, json!({"method": "exact", "nominal": true, "best": null}));
    }
}

#[test]
fn unwritten_memory_is_named_by_its_variable_or_its_allocation() {
    let local = "struct header { char kind; uint16_t sizes[3]; };
                 OPAQUE int is_magic(struct header *h) { return h->sizes[2] == 0xbeef; }
                 int main(void) {
                     struct header header;
                     if (is_magic(&header)) bug();
                 }";
    for (target, level) in TARGETS.into_iter().flat_map(|target| [(target, "-O0"), (target, "-O2")]) {
        let answer = reach(&compile(local, target, level), "1", &[]);
        let wanted = json!({"variable": "header", "line": 5, "condition": "header.sizes[2] == 0xbeef", "hit": "0xbeef"});
        assert_has(&answer["luck"][0], wanted);
        assert_has(&answer["odds"], json!({"low": 1.0 / 65536.0, "nominal": true, "best": true}));
    }
    let block = "int main(void) {
                     unsigned char *bytes = malloc(32);
                     touch(bytes);
                     if (bytes[20] < 64) bug();
                 }";
    let luck = &ask(block, "1")["luck"][0];
    assert_has(luck, json!({"source": "uninit", "line": 7, "condition": "block[20] < 64"}));
    assert!(luck["allocation"].as_str().unwrap().ends_with(".c:5)"), "{luck}");
}

#[test]
fn clangs_local_is_named_just_after_the_prologue() {
    let text = "int main(void) { volatile int token; if (token == 5) bug(); }";
    let answer = reach(&compile(text, Target { compiler: "clang", ..X86_64 }, "-O0"), "1", &[]);
    assert_eq!(answer["luck"][0]["condition"], "token == 5");
}

#[test]
fn the_trigger_with_the_best_odds_is_found_on_whichever_path_it_lies() {
    let text = "int main(void) {
                    unsigned char in[2], die;
                    fill(in, 2);
                    getrandom(&die, 1, 0);
                    if (die == 255) return 0;
                    if (in[0] != 'x') { if (die == 0) bug(); return 0; }
                    if (in[1] <= 200 && die < in[1]) bug();
                }";
    let answer = ask(text, "2");
    assert_eq!(support::trigger(&answer).unwrap(), [b'x', 200]);
    assert_has(
        &answer["odds"],
        json!({"low": 200.0 / 256.0, "high": 200.0 / 256.0, "nominal": false, "best": true}),
    );
    assert_eq!(answer["luck"][0]["condition"], "random[0] < 200");
}

#[test]
fn assumptions_narrow_the_runs_and_unexplored_ones_widen_the_bounds() {
    let text = "OPAQUE void roll(int die) {
                    if (die < 64) bug();
                    if (die >= 192) for (volatile int i = 0; i < 100000; i++) {}
                }
                int main(void) {
                    unsigned char die;
                    getrandom(&die, 1, 0);
                    roll(die);
                }";
    let program = compile(text, X86_64, "-O0");
    assert_has(&reach(&program, "1", &[])["odds"], json!({"low": 0.25, "high": 0.25}));
    assert_has(
        &reach(&program, "1", &["--depth", "5000"])["odds"],
        json!({"low": 0.25, "high": 0.5, "best": false}),
    );
    let assumed = reach(&program, "1", &["--assume", "roll: (arg0 & 0x80) == 0"]);
    assert_has(&assumed["odds"], json!({"low": 0.5, "high": 0.5}));
}

#[test]
fn tangled_luck_is_sampled_and_agrees_with_real_runs() {
    let text = "int main(void) {
                    uint64_t x;
                    getrandom(&x, 8, 0);
                    x *= 0x9e3779b97f4a7c15;
                    x ^= x >> 31;
                    if (x * 0xbf58476d1ce4e5b9 >> 62 == 0) bug();
                }";
    let program = compile(text, X86_64, "-O2");
    let odds = &program.ask(&["check", "--goal", "bug"])["odds"];
    assert_has(odds, json!({"method": "sampled", "confidence": 0.9999, "nominal": false}));
    let [low, high] = ["low", "high"].map(|bound| odds[bound].as_f64().unwrap());
    assert!(0.23 < low && low < 0.25 && 0.25 < high && high < 0.27, "{odds}");
    // A quarter of the runs fall outside these bounds less than once in a billion tries.
    assert!((12..=92).contains(&program.hits("bug", &[], 200)));
}

#[test]
fn an_environment_variable_is_named_and_its_value_has_no_odds() {
    let answer = ask("int main(void) { char *it = getenv(\"LEVEL\"); if (it && *it == '2') bug(); }", "1");
    assert_has(
        &answer["luck"][0],
        json!({"variable": "LEVEL", "condition": "is_set(LEVEL) && LEVEL[0] == '2'", "hit": "\"2\""}),
    );
    assert!(answer["odds"].is_null() && answer["odds_reason"].as_str().unwrap().contains("no natural range"));
}

#[test]
fn a_source_that_only_decides_when_other_luck_is_drawn_is_not_named() {
    let draws = [("uninit", "*unwritten"), ("time", "time(0)"), ("random", "random_byte()")];
    for (source, draw) in draws {
        let text = format!(
            "volatile unsigned char *unwritten;
             int random_byte(void) {{ unsigned char byte; getrandom(&byte, 1, 0); return byte; }}
             int once(void) {{ static int value, is_drawn; if (!is_drawn++) value = {draw} & 1; return value; }}
             int main(void) {{
                 unsigned char local;
                 unwritten = &local;
                 if (getpid() & 1) {{
                     if (getpid() & 2) once();
                     if (once()) bug();
                 }} else if (once()) bug();
             }}"
        );
        let answer = ask(&text, "1");
        assert_eq!(support::luck(&answer), [source], "{answer}");
        assert!((answer["odds"]["low"].as_f64().unwrap() - 0.5).abs() < 1e-6, "{answer}");
    }
}

#[test]
fn luck_that_the_loader_met_first_enters_in_the_program() {
    let without_lines = compile("int main(void) { if (getpid() & 1) bug(); }", X86_64, "-g0");
    assert_has(&reach(&without_lines, "1", &[])["luck"][0], json!({"source": "pid", "function": "main"}));
}

#[test]
fn sources_that_a_limit_keeps_from_being_told_apart_are_only_suspects() {
    let text = "int main(void) {
        int odd = getpid() & 1;
        if (odd != (time(0) & 1)) for (volatile int turn = 0; turn < 20000; turn++);
        if (odd) bug();
    }";
    let program = compile(text, X86_64, "-O0");
    let told = |options: &[&str]| {
        program.run(&[&["reach", "--goal", "bug", "--size", "1"], options].concat()).stdout
    };
    let (cut, whole) = (told(&["--depth", "20000"]), told(&[]));
    assert!(
        cut.contains("pid: the outcome may depend") && cut.contains("time: the outcome may depend"),
        "{cut}"
    );
    assert!(whole.contains("pid: the outcome depends") && !whole.contains("time: "), "{whole}");
}

#[test]
fn a_source_that_decides_which_draw_a_run_sees_is_named() {
    let text = "int main(void) {
        char byte;
        if (getpid() & 1) getrandom(&byte, 1, 0);
        getrandom(&byte, 1, 0);
        if (byte & 1) bug();
    }";
    let answer = ask(text, "1");
    assert_has(&answer["luck"][0], json!({"source": "pid"}));
    assert_has(&answer["luck"][1], json!({"source": "random"}));
}
