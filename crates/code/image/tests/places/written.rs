//! Programs in which an optimiser hides a function in one particular way.

use super::generate::{INPUTS, Program};
use super::{Score, build, judge, run};

/// Judges the line with `AT` among these statements of `main`, whose input is `n`, or else the function `f`.
fn score(way: &str, function: &str, statements: &str) -> Score {
    let text = format!(
        "#include <stdio.h>\n#include <stdlib.h>\nint count; volatile int sink;\n{function}\n\
         int main(int argc, char **words) {{\nint n = atoi(words[1]);\n{statements}\nreturn count;\n}}\n"
    );
    let line = 1 + text.lines().position(|line| line.contains("AT ")).unwrap();
    let place = if function.contains("AT ") { "f".into() } else { format!("p.c:{line}") };
    let (folder, program) = (tempfile::tempdir().unwrap(), Program { text, places: vec![(place, line)] });
    let folder = folder.path();
    std::fs::write(folder.join("p.c"), &program.text).unwrap();
    build(folder, r#"gcc -w -DAT=fprintf(stderr,"at\040%d\n",__LINE__); p.c -o truth"#);
    // A macro that is empty would still move the columns of its line.
    std::fs::write(folder.join("p.c"), program.text.replace("AT ", "")).unwrap();
    build(folder, &format!("{way} -w p.c -o p"));
    let truths: Vec<_> = (0..INPUTS).map(|input| run(folder, &format!("env ./truth {input}"))).collect();
    let mut score = Score::default();
    judge(folder, &program, &truths, &format!("{way}: {statements}"), &mut score);
    let tries_both = [score.hits, score.misses].iter().all(|shares| shares.iter().any(|it| it.all > 0));
    let has_gone = function.is_empty() && score.hits[1].all + score.misses[1].all == 0;
    assert!(tries_both || has_gone || !score.wrong.is_empty(), "{way}: {statements}");
    score
}

fn assert_right(scores: impl IntoIterator<Item = Score>) {
    let wrong: Vec<_> = scores.into_iter().flat_map(|score| score.wrong).collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

fn assert_settled(way: &str, function: &str, statements: &str) {
    let score = score(way, function, statements);
    let is_settled = score.hits.iter().chain(&score.misses).all(|it| it.settled == it.all)
        && score.hits.iter().any(|it| it.all > 0);
    assert!(is_settled && score.wrong.is_empty(), "{way}: {function} {statements}: {score:?}");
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
        (PRINTS, "for (int i = 0; i < n; i++)\n  if (i + sink == 3)\n    f();"),
        (PRINTS, "while (n-- > 0) {\n  if (n + sink == 3)\n    f();\n}"),
        (PRINTS, "if (n > 2) {\nf();\n}"),
        (PRINTS, "\n\nif (n == 2) f();\n\n"),
        (apart, "if (n < 2) f(); else if (n > 5) puts(\"a\");"),
    ] {
        assert_settled("gcc -O2 -g", function, statements);
    }
}

#[test]
fn an_arm_whose_test_has_gone_is_no_hit() {
    let arms = [
        "if (n < 6) {\n  if (n > 2)\n    @\n  else\n    #\n}",
        "if (n == 1 || n == 4) {\n  if (n > 2) {\n    sink = 1;\n    @\n  } else {\n    sink = 1;\n    #\n  }\n}",
        "if (n == 0) {\n  sink = 1;\n} else if (n > 2) {\n  @\n} else {\n  #\n}",
        "if (n > 2) @ else #",
        "if (atoi(words[1]) > 2)\n  @\nelse\n  #",
        "if (n > 2) {\n  @\n  return 0;\n}\n#\nreturn 0;",
    ];
    for (way, [own, twin]) in
        [("gcc -O2 -g", ['@', '#']), ("gcc -Os -g", ['@', '#']), ("gcc -Os -g", ['#', '@'])]
    {
        let text = |arm: &str, statement| arm.replace(twin, "puts(\"a\");").replace(own, statement);
        assert_right(arms.map(|arm| score(way, PRINTS, &text(arm, "f();"))));
        let own_lines = arms.iter().filter(|arm| arm.contains('\n'));
        assert_right(own_lines.map(|arm| score(way, "", &text(arm, "{ AT puts(\"a\"); }"))));
    }
}

#[test]
fn a_copy_that_was_merged_into_its_twin_is_no_miss() {
    let exported = ["void f(void) { AT puts(\"a\"); }", "void f(void) { AT abort(); }"];
    let twins = ["if (n > 5) puts(\"a\"); else if (n > 2) f();", "if (n > 5) abort(); if (n > 2) f();"];
    for (function, twin) in exported.into_iter().zip(twins) {
        let statements = format!("if (n == 1) f();\nsink = 1;\n{twin}");
        assert_right(["gcc -O2 -g", "gcc -Os -g"].map(|way| score(way, function, &statements)));
    }
}

#[test]
fn a_function_that_only_writes_through_a_pointer_may_be_inlined_unseen() {
    let stores: String = (0..24).map(|index| format!("p[{index} * 3] = n * {index};")).collect();
    let function = format!("void f(int *p, int n) {{ AT {stores} }}");
    let calls = "static int all[99]; int own[99]; if (n == 1) { f(own, n); count = own[3]; } \
        else if (__builtin_expect(n == 2, 0)) f(all, sink); sink = all[sink];";
    assert_right(["clang -O2", "clang -O2 -g"].map(|way| score(way, &function, calls)));
}

#[test]
fn ordinary_goals_are_settled() {
    let empty = "__attribute__((noinline)) void f(void) { AT __asm__ volatile(\"\"); }";
    for way in ["gcc -O1 -g", "gcc -O2 -g -D_FORTIFY_SOURCE=2", "clang -O2 -g"] {
        assert_settled(way, "", "if (n == 2) {\n  AT putchar(n + 48);\n}");
        assert_settled(way, "", "if (n == 2) {\n  AT printf(\"%d\", n);\n}");
        assert_settled(way, "", "sink = 0;\nif (n == 2) {\n  AT sink = 1;\n}\nputs(\"a\");\nsink = 3;");
        assert_settled(way, "", "if (n == 2) {\n  AT count = 1;\n  puts(\"a\");\n}");
        assert_settled(way, empty, "if (n == 2) f();");
    }
    assert_settled("gcc -O2", empty, "if (n == 2) f();");
    assert_settled("gcc -O2 -g", EXITS, "char text[4]; int unused; if (n == 2) f();");
}

#[test]
fn a_call_names_the_twin_that_it_means() {
    let [own, twin] = ["f(int n) { AT", "g(int n) {"]
        .map(|it| format!("static __attribute__((noinline)) void {it} printf(\"%d\", n); }}"));
    for (way, functions) in
        [("gcc -O2 -g", format!("{own} {twin}")), ("gcc -Os -gdwarf-4", format!("{twin} {own}"))]
    {
        let score = score(way, &functions, "if (n > 5) f(n); else if (n > 2) g(n);");
        assert!(score.wrong.is_empty() && score.hits[0].settled == score.hits[0].all, "{way}: {score:?}");
    }
}

#[test]
fn a_test_that_was_joined_to_the_one_around_it_is_no_hit() {
    let tests = "static void f(int n) { AT if (n == 1) puts(\"a\"); }";
    for way in ["gcc -O1 -g", "gcc -O2 -g"] {
        let line = score(way, "", "if (n & 1) {\n  AT if (n == 1)\n    puts(\"a\");\n}");
        assert_right([line, score(way, tests, "if (n & 1)\n  f(n);")]);
    }
}

#[test]
fn a_test_that_implies_the_one_around_it_is_no_miss() {
    let outer = ["if (n > 2) {\n", "if (n > 2)\n", "if (n == 0) {\n  sink = 5;\n} else if (n > 2) {\n"];
    let inner =
        ["if (n > 5) count = 1;", "if (n == 5) sink = 1;", "if (n > 5) puts(\"a\");", "if (n == 4) abort();"];
    for (outer, inner) in outer.into_iter().flat_map(|outer| inner.map(|inner| (outer, inner))) {
        let end = if outer.contains('{') { "}" } else { "" };
        assert_right([score("clang -O2 -g", "", &format!("{outer}  AT {inner}\n{end}"))]);
    }
}

#[test]
fn a_short_test_that_has_joined_another_is_no_miss() {
    let lines = [
        "if (n) puts(\"b\");\nAT if (n) puts(\"a\");",
        "if(n)puts(\"b\");\nAT if(n)puts(\"a\");",
        "if (n) {\n    puts(\"b\");\n}\nAT if (n) puts(\"a\");",
        "if (n)\n    puts(\"b\");\nAT if (n) puts(\"a\");",
        "if (n < 5) {\n    AT if (n) puts(\"a\");\n}",
        "if (n < 5) {\n  AT if (n > 2) puts(\"a\");\n}",
        "if (n == 1) return 0;\nAT if (n == 2) puts(\"a\");",
        "if (n == 1) return 0;\nAT if (!n) puts(\"a\");",
    ];
    let lines = lines.map(|it| format!("if (n == 7) exit(0);\nsink = 2;\n{it}"));
    assert_right(lines.iter().flat_map(|it| ["clang -O2 -g", "gcc -O2 -g"].map(|way| score(way, "", it))));
}
