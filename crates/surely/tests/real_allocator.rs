//! Luck that only the model allocator has, against real runs.

mod support;

use support::{Program, X86_64};

fn program(body: &str) -> Program {
    Program::from_source(&format!("#include \"case.h\"\nint main(void) {{ {body} }}"), X86_64, &["-O0"])
}

#[test]
fn the_second_verdict_is_that_of_real_runs() {
    let fresh = "long *block = malloc(32); return block[2] >> 8 != 0;";
    let adjacent = "char *a = malloc(32), *b = malloc(32); return b - a != 48;";
    let falling = "char *a = malloc(32), *b = malloc(32); return a < b;";
    for (body, verdict, hits) in
        [(fresh, "robust", 20), (adjacent, "robust", 20), (falling, "unreachable", 0)]
    {
        let (program, check) = (program(body), ["check", "--goal", "exit:0", "--pin", "env=unset"]);
        let answer = program.ask(&check);
        assert!(answer["verdict"] == "fragile" && answer["odds"]["nominal"] == true, "{answer}");
        assert_eq!(answer["real_allocator"]["verdict"], verdict, "{body}");
        assert_eq!(program.hits("exit:0", b"", 20), hits, "{body}");
        let text = program.run(&check).stdout;
        assert!(!text.contains("runs, by") && text.contains(&format!("real):\n  - {verdict}")), "{text}");
    }
}

#[test]
fn other_luck_and_heap_errors_get_no_second_verdict() {
    let by_pid = program("free(malloc(8)); return getpid() % 2;");
    let overflow = program("char *block = malloc(8); if (*block) block[8] = 1;");
    for (program, goal) in [(by_pid, "exit:0"), (overflow, "heap-error")] {
        let answer = program.ask(&["check", "--goal", goal]);
        assert!(answer["verdict"] == "fragile" && answer["real_allocator"].is_null(), "{answer}");
    }
}
