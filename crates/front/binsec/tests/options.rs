//! Flags, configuration files, and what is asked of the program.

mod support;

use std::process::Command;

use support::{X86, lines, translate, with};
use surely_model::{Algorithm, Place, VisitLimit};

const CONFIG: &str = "\
[kernel]
isa = x86
file = absent
entrypoint = 0x80490ab

# depth = 1 \\
depth = 2
[sse]
enabled = true
robust
robust-incremental = false
depth = 500
directives = \\
    0x80490cd reach if eax<32> = \\
        0x000000ef; \\
    0x80490ef cut
[fml]
solver = boolector
optim-all = true
";

fn words(text: &str) -> Vec<&str> {
    text.split_whitespace().collect()
}

#[test]
fn a_configuration_file_is_its_flags() {
    let mut flags = words("sse absent -isa x86 -entrypoint 0x80490ab -sse-robust -sse-no-robust-incremental");
    flags.extend([
        "-sse-depth",
        "500",
        "-sse-directives",
        "0x80490cd reach if eax<32> = 239<32>; 0x80490ef cut",
    ]);
    assert_eq!(translate(&[], &[("-config", CONFIG)]).unwrap(), translate(&flags, &[]).unwrap());
}

#[test]
fn how_a_file_was_saved_makes_no_difference() {
    let memory = "controlled a<32>; # The input.\n@[0x080490ab, 4] :=\n  a<32>;\n";
    let saved = |save: fn(&str) -> String| {
        translate(&[], &[("-config", &save(CONFIG)), ("-sse-memory", &save(memory))]).unwrap()
    };
    let ways: [fn(&str) -> String; 8] = [
        |text| text.replace('\n', "\r"),
        |text| text.replace('\n', "\r\n"),
        |text| format!("\u{feff}{text}"),
        |text| text.replace("0ab", "0AB").replace("0ef", "0Ef").replace("0x", "0X"),
        |text| text.replace('\n', "\n\n").replace("\\\n\ndepth", "\\\ndepth"),
        |text| text.replace('\n', " \t\n"),
        |text| text.replace("cut\n", "cut \\\n\n"),
        |text| text.trim_end().replace("true", "True"),
    ];
    for way in ways {
        assert_eq!(saved(way), saved(str::to_owned), "{}", way(CONFIG));
    }
}

#[test]
fn the_command_line_wins_wherever_the_file_is_named_and_lists_do_not_add_up() {
    let flags = "-sse-depth 7 -sse-no-robust -sse-no-explore 1,2 -sse-no-explore 0x30 \
        -sse-visit-until 9:9 -sse-visit-until 0x40:1,0x40:2,0x80490ab:3";
    let problem = translate(&words(flags), &[("-config", CONFIG)]).unwrap();
    assert_eq!((problem.limits.depth, problem.algorithm), (Some(7), Algorithm::Se));
    assert_eq!(lines(&problem.avoid.iter().map(|it| &it.place).collect::<Vec<_>>()), ["0x80490ef", "0x30"]);
    let limit = |address, count| VisitLimit { place: Place::Address(address), count };
    assert_eq!(problem.limits.visits, [limit(0x40, 2), limit(0x80490ab, 4)]);
}

#[test]
fn the_flags_of_the_paper_choose_its_algorithms() {
    for (flags, algorithm) in [
        ("-sse-no-robust -sse-ignore-controlled", Algorithm::Se),
        ("-sse-no-robust -sse-yolo -sse-robust-merge yes", Algorithm::Bmc),
        ("", Algorithm::Rse),
        ("-sse-robust-merge opportunistic", Algorithm::Rse),
        ("-sse-robust-mode validation -sse-robust-merge yes", Algorithm::RsePlus),
        ("-sse-robust-mode exploration", Algorithm::RseForall),
        ("-sse-robust-mode exploration -sse-robust-merge opportunistic", Algorithm::RseForallPlus),
        ("-sse-yolo -sse-robust-merge yes", Algorithm::Rbmc),
    ] {
        assert_eq!(with(&words(&format!("-sse-robust {flags}"))).unwrap().algorithm, algorithm, "{flags}");
    }
}

#[test]
fn harmless_flags_change_nothing() {
    let flags = "-fml-solver z3 -fml-solver-options --fast -fml-no-optim-all -fml-no-stitching -sse-jump-enum 2 \
        -sse-no-all-controlled -x86-protected-mode -sse-loglevel debug -quiet -sse-heuristics bfs";
    assert_eq!(with(&words(flags)).unwrap(), with(&[]).unwrap());
}

#[test]
fn flags_that_would_change_the_meaning_are_refused() {
    for (flags, complaint) in [
        ("-sse-all-controlled", "is not supported"),
        ("-x86-handle-seg gs,ds", "column 4: `ds` is not supported"),
        ("-isa riscv", "use one of x86, arm32"),
        ("-sse-dpeth 3", "did you mean `-sse-depth`?"),
        ("-sse-no-depth 3", "not a flag"),
        ("-sse-depth", "needs a value"),
        ("-sse-depth deep", "expected a number"),
        ("-sse-visit-until 0x10", "ADDRESS:COUNT"),
        ("-sse-memory absent", "cannot read absent"),
        ("-sse-explore ,", "no goal"),
        ("-sse-load-ro-sections", "no such file"),
        (
            "-sse-robust -sse-robust-mode exploration -sse-robust-merge yes",
            "needs -sse-robust-mode validation",
        ),
        ("other", "both named as the program"),
    ] {
        let error = with(&words(flags)).unwrap_err().to_string();
        assert!(error.contains(complaint), "{error}");
    }
}

#[test]
fn a_mistake_in_a_configuration_file_is_pointed_at() {
    for (right, wrong, position) in [
        ("depth = 500", "dpeth = 500", (12, 1)),
        ("depth = 500", "depth = x", (12, 9)),
        ("0x000000ef;", "0x000000ef +;", (15, 21)),
        ("[fml]", "[fml", (17, 1)),
        ("optim-all = true", "optim-all = yes", (19, 13)),
    ] {
        let error = translate(&[], &[("-config", &CONFIG.replace(right, wrong))]).unwrap_err();
        assert_eq!(error.position(), Some(position), "{error}");
    }
}

#[test]
fn the_program_gives_its_processor_symbols_and_sections() {
    let folder = tempfile::tempdir().unwrap();
    let (source, program) = (folder.path().join("a.s"), folder.path().join("a.out"));
    std::fs::write(&source, ".globl _start\n_start: nop\nnext: ret\n.data\n.long 1, 2\n").unwrap();
    let linking = ["-nostdlib", "-static", "-Wl,-Ttext=0x10000,-Tdata=0x20000,--build-id=none", "-o"];
    let compiler = Command::new("i686-linux-gnu-gcc").args(linking).args([&program, &source]).status();
    assert!(compiler.expect("this test needs i686-linux-gnu-gcc").success());
    let ask = |flags| translate(&[&X86[4..], &[program.to_str().unwrap()], &words(flags)].concat(), &[]);

    assert_eq!(lines(&ask("-sse-load-ro-sections").unwrap().setup[2..]), ["load(0x10000, 2)"]);
    assert_eq!(lines(&ask("-sse-load-sections .data,.got").unwrap().setup[2..]), ["load(0x20000, 8)"]);
    assert_eq!(ask("-entrypoint <_start+1>").unwrap().from.unwrap().to_string(), "_start+0x1");
    assert_eq!(ask("-sse-directives <next-1>cut").unwrap().avoid[0].place, Place::Address(0x10000));
    assert_eq!(ask("-sse-no-explore 0x20000").unwrap().avoid, []);
    assert!(ask("-entrypoint nxet").unwrap_err().message().contains("did you mean `next`?"));
    assert!(ask("-isa arm32").unwrap_err().message().contains("not built for"));
}
