//! Programs in which an optimiser hides a function in one particular way.

use super::generate::{INPUTS, Program};
use super::{Score, build, judge, run};

/// Judges the function `f`, in a program whose `main` has these statements and the input `n`.
fn score(way: &str, function: &str, statements: &str) -> Score {
    let text = format!(
        "#include <stdio.h>\n#include <stdlib.h>\nint count; volatile int sink;\n{function}\n\
         int main(int argc, char **words) {{\nint n = atoi(words[1]);\n{statements}\nreturn count;\n}}\n"
    );
    let (folder, program) = (tempfile::tempdir().unwrap(), Program { text, places: vec![("f".into(), 4)] });
    let folder = folder.path();
    std::fs::write(folder.join("p.c"), &program.text).unwrap();
    build(folder, r#"gcc -w -DAT=fputs("at\0404\n",stderr); p.c -o truth"#);
    build(folder, &format!("{way} -w -DAT= p.c -o p"));
    let truths: Vec<_> = (0..INPUTS).map(|input| run(folder, &format!("env ./truth {input}"))).collect();
    let mut score = Score::default();
    judge(folder, &program, &truths, &format!("{way}: {statements}"), &mut score);
    let tries_both = score.hits[0].all > 0 && score.misses[0].all > 0;
    assert!(tries_both || !score.wrong.is_empty(), "{way}: {statements}");
    score
}

fn assert_right(scores: impl IntoIterator<Item = Score>) {
    let wrong: Vec<_> = scores.into_iter().flat_map(|score| score.wrong).collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

const PRINTS: &str = "static void f(void) { AT puts(\"a\"); }";
const EXITS: &str = "static void f(void) { AT exit(3); }";

#[test]
fn a_twin_behind_a_merged_test_is_no_hit() {
    let twins = [
        "if (n < 2)\nf();\nelse if (n > 5)\nputs(\"a\");",
        "n *= 300; if (n < 100) f(); else if (n > 1000) puts(\"a\");",
        "n *= 9; if (n > 9 && n < 30) f(); else if (n >= 30 && n < 50) puts(\"a\");",
        "if (n > 5)\nf();\nelse if (n > 2)\nputs(\"a\");",
        "if (n > 5)\nputs(\"a\");\nelse if (n > 2)\nf();",
        "if (n < 3) f();\nelse if (n > 3) puts(\"a\");",
        "if (n == 2)\nf();\nelse if (n == 3) puts(\"a\");",
        "if (n == 2) puts(\"a\");\nelse if (n == 3)\nf();",
        "switch ((unsigned char)(n * 8 + 40)) {\ncase '0' ... '9':\nf();\nbreak;\n\
         case 'A' ... 'Z':\nputs(\"a\");\nbreak;\ncase 'a': puts(\"b\");\n}",
    ];
    assert_right(twins.iter().flat_map(|it| ["gcc -O2 -g", "gcc -Os -g"].map(|way| score(way, PRINTS, it))));
}

#[test]
fn two_statements_on_one_line_are_not_one_condition() {
    let twins = [
        "if (n == 1) f(); sink = 1; if (n == 4) exit(3);",
        "if (n == 1) f(); else if (sink + n == 4) exit(3);",
    ];
    assert_right(twins.iter().flat_map(|it| ["gcc -O2 -g", "gcc -O2 -g1"].map(|way| score(way, EXITS, it))));
}

#[test]
fn a_copy_of_one_way_through_a_function_is_no_miss() {
    let long =
        r#"for (int i = 0; i < n; i++) { printf("%d %d", i, sink); printf("%x", i); printf("%o", i * i); }"#;
    let stores = format!("void f(int n) {{ AT if (n > 5) {{ {long} }} else count += n; }}");
    let returns = format!("void f(int n) {{ AT if (n > 5) {{ {long} {long} }} }}");
    let calls = "if (n == 1) f(1); else if (n == 2) f(sink);";
    let ways = ["gcc -O2", "clang -O2", "clang -O2 -g"];
    assert_right(ways.iter().flat_map(|way| [&stores, &returns].map(|it| score(way, it, calls))));
}

#[test]
fn a_place_with_no_room_for_a_twin_is_settled() {
    let apart = "__attribute__((noipa)) void f(void) { AT if (sink) puts(\"a\"); }";
    for (function, statements) in [
        (EXITS, "if (n >= 2 && n <= 5)\nf();"),
        (EXITS, "if (n == 2 || n == 4)\nf();"),
        (EXITS, "if (n == 2 || sink == 4)\nf();"),
        (EXITS, "if (n > 2) f();"),
        (PRINTS, "if (n > 2) {\nf();\n}"),
        (PRINTS, "\n\nif (n == 2) f();\n\n"),
        (apart, "if (n < 2) f(); else if (n > 5) puts(\"a\");"),
    ] {
        let score = score("gcc -O2 -g", function, statements);
        let is_settled = [score.hits[0], score.misses[0]].iter().all(|it| it.settled == it.all);
        assert!(is_settled && score.wrong.is_empty(), "{statements}: {score:?}");
    }
}
