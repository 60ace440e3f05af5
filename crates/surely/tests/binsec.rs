//! `surely binsec` from end to end, on a program and set-ups written for these tests.

mod support;

use serde_json::{Value, json};
use support::{Program, Ran, X86, surely};

/// `check` wins if the key, less what `offset` returns, is the word at `gs:4` or, by luck, `noise` is 7.
const SOURCE: &str = r#"
asm(".globl _start, check, offset, win, lose\n"
    "_start: hlt\n"
    "check:  cmpl $7, noise\n"
    "        je win\n"
    "        call offset\n"
    "        mov key, %edx\n"
    "        sub %eax, %edx\n"
    "        cmp %gs:4, %edx\n"
    "        jne lose\n"
    "win:    nop\n"
    "lose:   hlt\n"
    "offset: int $0x80\n"
    ".data\n"
    "key:    .long 0\n"
    "noise:  .long 0\n"
    "secret: .long 0x11223300\n");
"#;

const CONFIG: &str = "\
[kernel]
file = program
entrypoint = check

[x86]
handle-seg = gs

[sse]
enabled = true
robust = true
robust-merge = yes
directives = <win> reach; \\
             <lose> cut

[disasm]
decode-replacement = <offset> -> \\
  0: eax<32> := extu bias<8> 32; goto 1 \\
  1: esp<32> := esp<32> + 4<32>; goto 2 \\
  2: goto @[esp<32> - 4<32>, 4]
";

const MEMORY: &str = "\
controlled key<32>;
@[0x00020000, 4] := key<32>;
@[0x00020008, 4] from_file;
esp<32> := [0xfff00000, 0xffff0000]u;
gs_base<32> := 0x00020004;
bias<8> := 0x44;
";

fn set_up(memory: &str) -> Program {
    let program = Program::from_source(SOURCE, X86, &["-nostdlib", "-static", "-Wl,-Tdata=0x20000"]);
    program.write("config.ini", CONFIG.as_bytes());
    program.write("memory.txt", memory.as_bytes());
    program
}

fn run(program: &Program, arguments: &str) -> Ran {
    let arguments: Vec<_> = arguments.split(' ').collect();
    Ran::from(surely(&arguments).current_dir(program.path.parent().unwrap()))
}

fn ask(program: &Program, flags: &str) -> Value {
    run(program, &format!("binsec -config config.ini {flags}")).json()
}

#[test]
fn a_set_up_runs_unchanged() {
    let answer = ask(&set_up(MEMORY), "--json");
    assert_eq!((&answer["verdict"], &answer["trigger"]), (&json!("robust"), &json!({"key": "44332211"})));
}

#[test]
fn what_the_set_up_leaves_out_is_luck() {
    for line in ["@[0x00020008, 4] from_file;", "bias<8> := 0x44;"] {
        assert_eq!(ask(&set_up(&MEMORY.replace(line, "")), "--json")["verdict"], "fragile", "{line}");
    }
}

#[test]
fn a_segment_that_is_not_handled_is_ignored() {
    let answer = ask(&set_up(&format!("{MEMORY}@[0x00000004, 4] := 1<32>;")), "-x86-handle-seg fs --json");
    assert_eq!(answer["trigger"], json!({"key": "45000000"}));
}

#[test]
fn flags_choose_the_algorithm_and_the_depth_unless_an_option_does() {
    let program = set_up(MEMORY);
    for (flags, verdict) in [
        ("-sse-no-robust --json", "reachable"),
        ("-sse-robust-merge no --json", "reachable"),
        ("--algorithm auto -sse-no-robust --json", "robust"),
        ("--json -sse-depth 3", "reachable"),
        ("--depth=100 -sse-depth 3 -fml-solver-options --depth --json", "robust"),
    ] {
        assert_eq!(ask(&program, flags)["verdict"], verdict, "{flags}");
    }
}

#[test]
fn the_problem_file_of_a_set_up_gives_the_same_answer() {
    let program = set_up(MEMORY);
    std::fs::create_dir(program.scratch("elsewhere")).unwrap();
    assert_eq!(run(&program, "binsec --write-problem elsewhere/p.toml -config config.ini").status, Some(0));
    let (direct, saved) = (ask(&program, "--json"), run(&program, "reach elsewhere/p.toml --json").json());
    assert_eq!((&saved["verdict"], &saved["trigger"]), (&direct["verdict"], &direct["trigger"]));
}

#[test]
fn a_mistake_is_bad_input_with_its_position() {
    let ran = run(&set_up("\nesp := 0<32>;\n"), "binsec -config config.ini --json");
    assert_eq!((ran.status, &*ran.stdout), (Some(2), ""));
    assert!(ran.stderr.contains("memory.txt:2:1: `esp` has width 32"), "{}", ran.stderr);
}
