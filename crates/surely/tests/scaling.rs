//! Long inputs and several threads: the verdicts stay, and the work that is counted grows no faster than it must.

mod support;

use serde_json::Value;
use support::{Program, X86_64};

/// 2,048 paths that no merge can join. `END` sees the way that was taken, from 2,048 to 4,095, and a lucky `coin`.
const MAZE: &str = r#"#include "case.h"
    #include <sys/random.h>
    static int cells[4096];
    OPAQUE unsigned left(unsigned way) { cells[way] += 1; return 2 * way; }
    OPAQUE unsigned right(unsigned way) { cells[way] += 2; return 2 * way + 1; }
    OPAQUE void note(unsigned way, unsigned coin) {}
    int main(void) {
        unsigned char turns[11], coin;
        unsigned way = 1;
        fill(turns, sizeof turns);
        getrandom(&coin, 1, 0);
        for (int i = 0; i < 10; i++) way = turns[i] > 100 ? left(way) : right(way);
        way = (turns[10] ^ (MIXED ? coin : 0)) & 1 ? left(way) : right(way);
        note(way, coin);
        if (END) bug();
    }"#;

fn maze(end: &str, is_last_turn_lucky: bool) -> Program {
    let flags = [format!("-DEND={end}"), format!("-DMIXED={}", u8::from(is_last_turn_lucky))];
    Program::from_source(MAZE, X86_64, &["-O1", &flags[0], &flags[1]])
}

fn reach(program: &Program, size: usize, options: &[&str]) -> Value {
    program.ask(
        &[&["reach", "--goal", "bug", "--timeout", "120", "--size", &size.to_string()], options].concat(),
    )
}

fn assert_works(program: &Program, answer: &Value) {
    assert_eq!(answer["verdict"], "robust", "{}", answer["reasons"]);
    assert_eq!(program.hits("bug", &support::trigger(answer).unwrap(), 3), 3);
}

#[test]
fn threads_follow_each_path_once() {
    let program = maze("cells[way]", false);
    for jobs in ["1", "2", "7"] {
        let answer = reach(&program, 11, &["--algorithm", "se", "--jobs", jobs]);
        assert!(answer["verdict"] == "unreachable" && answer["stats"]["paths"] == 2048, "{jobs}: {answer}");
    }
}

#[test]
fn threads_agree_with_one_on_the_verdict() {
    let assumption = ["--assume", "note: arg0 != 3000 || arg1 == 7"];
    for (end, is_last_turn_lucky, algorithm, options, verdict) in [
        ("way == 3000", false, "se", &[][..], "reachable"),
        ("way == 3000", false, "rse", &[], "robust"),
        ("way == 3000 && getsid(0) && cells[0]", false, "rse+", &[], "unknown"),
        ("way / 2 == 1500", true, "rse", &[], "reachable"),
        ("way / 2 == 1500", true, "rse+", &[], "robust"),
        ("way % 64 == 5 && coin == 7", false, "rse+", &[], "fragile"),
        ("way % 64 == 5 && coin == 7", false, "auto", &[], "fragile"),
        ("way == 3000 && coin == 7", false, "rse+", &assumption, "robust"),
    ] {
        let program = maze(end, is_last_turn_lucky);
        for jobs in ["1", "4"] {
            let answer =
                reach(&program, 11, &[&["--algorithm", algorithm, "--jobs", jobs], options].concat());
            assert_eq!(answer["verdict"], verdict, "{end} by {algorithm} with {jobs} jobs: {answer}");
        }
    }
}

#[test]
fn one_job_gives_the_same_answer_every_time() {
    let program = maze("way % 64 == 5 && coin == 7", false);
    for algorithm in ["auto", "rse+"] {
        let [first, second] = [(); 2].map(|()| {
            let mut answer = reach(&program, 11, &["--algorithm", algorithm, "--jobs", "1"]);
            answer["stats"]["seconds"].take();
            answer
        });
        assert_eq!(first, second);
    }
}

fn with_long_input(size: usize, body: &str) -> Program {
    let text = format!(
        "#include \"case.h\"
        enum {{ SIZE = {size} }};
        unsigned char input[SIZE + 1], key[SIZE + 1];
        int main(void) {{
            for (int i = 0; i < SIZE; i++) key[i] = 'a' + i % 26;
            touch(key);
            {body}
            bug();
        }}"
    );
    Program::from_source(&text, X86_64, &["-O2", "-fno-builtin"])
}

#[test]
fn ten_times_the_bytes_take_about_ten_times_the_queries() {
    for body in [
        "for (int i = 0; i < SIZE; i++) { fill(input, 1); if (*input != key[i]) return 1; }",
        "fill(input, SIZE); for (int i = 1; i < SIZE; i++) if ((input[i] ^ input[i - 1]) != key[i]) return 1;",
        "int sum = 0;
        fill(input, SIZE);
        for (int i = 0; i < SIZE; sum += input[i++]) if (input[i] < 'a' || input[i] > 'z') return 1;
        if (sum != SIZE * 'm') return 1;",
        "fill(input, SIZE); if (memcmp(input, key, SIZE)) return 1;",
        "fill(input, SIZE); if (strcmp(input, key)) return 1;",
    ] {
        let [few, many] = [500, 5000].map(|size| {
            let program = with_long_input(size, body);
            let answer = reach(&program, size, &["--jobs", "1"]);
            assert_works(&program, &answer);
            answer["stats"]["queries"].as_u64().unwrap()
        });
        assert!(many <= 12 * few, "{few} and {many} queries for {body}");
    }
}

#[test]
fn a_long_scan_has_its_exact_result() {
    const SIZE: usize = 100;
    for (condition, is_possible) in [
        ("memcmp(input, key, SIZE) == -'z'", true),
        ("memcmp(input, key, SIZE) == -'z' - 1", false),
        ("memcmp(input, key, SIZE) == 255 - 'a'", true),
        ("memcmp(input, key, SIZE) == 256 - 'a'", false),
        ("strcmp(input, key) == -1 && !memcmp(input, key, SIZE - 1)", true),
        ("strcmp(input, key) == 1 && !memcmp(input, key, SIZE)", false),
        ("memchr(input, 7, SIZE) == input + SIZE - 1", true),
        ("memchr(input, 7, SIZE) == input + 80 && input[3] == 7", false),
        ("!memchr(input, 0, SIZE)", true),
        ("!memchr(input, 0, SIZE) && !input[SIZE - 1]", false),
    ] {
        let program = with_long_input(SIZE, &format!("fill(input, SIZE); if (!({condition})) return 1;"));
        let answer = reach(&program, SIZE, &[]);
        assert_eq!(answer["verdict"], if is_possible { "robust" } else { "unreachable" }, "{condition}");
        if is_possible {
            assert_works(&program, &answer);
        }
    }
}
