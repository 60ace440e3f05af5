//! What `Image::coverage` claims, against what generated programs print and the instructions that they run.
//!
//! An unoptimised build prints the lines that it runs. Every other build runs under qemu, which lists the
//! instructions. `SEEDS=100..200` tries more programs, each in `BUILDS` ways.

mod generate;
mod written;

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::Path;
use std::process::{Command, Output};

use generate::{INPUTS, Language, Program};
use surely_image::{Image, Machine};
use surely_lift::Architecture;

const C_BUILDS: [&str; 27] = [
    "gcc -O2 -g",
    "clang -O2 -g",
    "gcc -O2",
    "gcc -O0",
    "gcc -Os -g",
    "clang -O2",
    "gcc -O2 -g1",
    "gcc -O3 -g -gsplit-dwarf",
    "clang -O1 -g -ffunction-sections -fuse-ld=lld -Wl,--icf=all",
    "gcc -O2 -g -flto",
    "aarch64-linux-gnu-gcc -O2 -g",
    "gcc -O1 -g",
    "gcc -O0 -g",
    "clang -Os -gline-tables-only",
    "arm-linux-gnueabihf-gcc -O2 -g",
    "clang -O0",
    "gcc -O1 -g -ffunction-sections -fuse-ld=gold -Wl,--icf=all",
    "riscv64-linux-gnu-gcc -O2 -g",
    "clang -O3 -gdwarf-4 -gsplit-dwarf",
    "i686-linux-gnu-gcc -O2 -g",
    "gcc -O2 -fno-omit-frame-pointer",
    "clang -O2 -g -flto -fuse-ld=lld",
    "gcc -O2 -gdwarf-4 -fno-inline",
    "gcc -Og -g",
    "aarch64-linux-gnu-gcc -O1",
    "g++ -O2 -g",
    "clang -O0 -g",
];
const RUST_BUILDS: [&str; 4] =
    ["-Copt-level=0 -g", "-Copt-level=3 -g", "-Copt-level=s -Cdebuginfo=1", "-Copt-level=2"];

fn run(folder: &Path, command: &str) -> Output {
    let (name, arguments) = command.split_once(' ').unwrap();
    let output = Command::new(name).args(arguments.split(' ')).current_dir(folder).output();
    output.unwrap_or_else(|error| panic!("this test needs {name}: {error}"))
}

fn build(folder: &Path, command: &str) {
    let output = run(folder, command);
    assert!(output.status.success(), "{command}: {}", String::from_utf8_lossy(&output.stderr));
}

fn tools(machine: Machine) -> (Architecture, &'static str) {
    match machine {
        Machine::X86_64 => (Architecture::X86_64, "qemu-x86_64"),
        Machine::X86 => (Architecture::X86, "qemu-i386 -L /usr/i686-linux-gnu"),
        Machine::Arm => (Architecture::Arm, "qemu-arm -L /usr/arm-linux-gnueabihf"),
        Machine::AArch64 => (Architecture::AArch64, "qemu-aarch64 -L /usr/aarch64-linux-gnu"),
        Machine::RiscV64 => (Architecture::RiscV64, "qemu-riscv64 -L /usr/riscv64-linux-gnu"),
    }
}

/// For each input, the link-time addresses of the instructions that a run gets to, and what it prints.
fn traces(folder: &Path, image: &Image) -> Vec<(BTreeSet<u64>, Vec<u8>)> {
    let hex = |text: &str| u64::from_str_radix(text.trim().strip_prefix("0x")?, 16).ok();
    let logged = |options: &str, input| {
        let output = run(folder, &format!("{} {options} -D log ./p {input}", tools(image.machine()).1));
        (std::fs::read_to_string(folder.join("log")).unwrap(), output.stdout)
    };
    let start =
        logged("-d page", 0).0.lines().find_map(|line| hex(line.strip_prefix("start_code")?)).unwrap();
    let code = image.segments().iter().find(|segment| segment.executable).unwrap();
    let trace = |input| {
        let (log, printed) = logged(&format!("-d in_asm -dfilter {start:#x}+{:#x}", code.memory_size), input);
        let addresses = log.lines().filter_map(|line| hex(line.split_once(':')?.0));
        (addresses.map(|address| address - start + code.address).collect(), printed)
    };
    (0..INPUTS).map(trace).collect()
}

/// How many runs there were, and for how many the addresses settled whether they get to the place.
#[derive(Clone, Copy, Debug, Default)]
struct Share {
    settled: usize,
    all: usize,
}

#[derive(Debug, Default)]
struct Score {
    /// For functions, and then for lines.
    hits: [Share; 2],
    misses: [Share; 2],
    wrong: Vec<String>,
}

fn judge(folder: &Path, program: &Program, truths: &[Output], what: &str, score: &mut Score) {
    let image = Image::open(&folder.join("p")).unwrap();
    let processor = surely_lift::processor(tools(image.machine()).0);
    let traces = traces(folder, &image);
    for (place, line) in &program.places {
        let Ok(coverage) = image.coverage(&place.parse().unwrap(), &*processor) else { continue };
        for (input, ((addresses, printed), truth)) in traces.iter().zip(truths).enumerate() {
            assert_eq!(*printed, truth.stdout, "{what} on {input}");
            let is_hit = String::from_utf8_lossy(&truth.stderr).contains(&format!("at {line}\n"));
            let sure = coverage.starts.union(&coverage.inside).find(|it| addresses.contains(it));
            let may_hit =
                coverage.unseen.is_some() || coverage.doubtful.keys().any(|it| addresses.contains(it));
            let is_settled = sure.is_some() || !may_hit;
            let share = &mut if is_hit { &mut score.hits } else { &mut score.misses }
                [usize::from(place.contains(':'))];
            *share = Share { settled: share.settled + usize::from(is_settled), all: share.all + 1 };
            if is_settled && sure.is_some() != is_hit {
                score.wrong.push(format!("{what}: `{place}` on {input} is said to be met at {sure:x?}"));
                break;
            }
        }
    }
}

/// The seeds and the number of builds for each, unless the environment gives others.
fn extent(seeds: Range<u64>, each: usize) -> (Range<u64>, usize) {
    let given = |name| std::env::var(name).ok();
    let range = |text: String| {
        text.split_once("..").and_then(|(from, to)| Some(from.parse().ok()?..to.parse().ok()?))
    };
    (
        given("SEEDS").and_then(range).unwrap_or(seeds),
        given("BUILDS").map_or(each, |count| count.parse().unwrap()),
    )
}

fn campaign(language: Language, builds: &[&str], (seeds, each): (Range<u64>, usize)) -> Vec<Score> {
    let mut scores: Vec<_> = builds.iter().map(|_| Score::default()).collect();
    for seed in seeds {
        let (folder, program) = (tempfile::tempdir().unwrap(), generate::program(seed, language));
        let (folder, rustc) = (folder.path(), "rustc --edition=2021 -Cpanic=abort -Cprefer-dynamic=no p.rs");
        let (file, reference) = match language {
            Language::C => ("p.c", "gcc -w -DTRACE p.c -o truth".to_owned()),
            Language::Rust => ("p.rs", format!("{rustc} --cfg trace -o truth")),
        };
        std::fs::write(folder.join(file), &program.text).unwrap();
        build(folder, &reference);
        let truths: Vec<_> = (0..INPUTS).map(|input| run(folder, &format!("env ./truth {input}"))).collect();
        for index in (0..each).map(|turn| (seed as usize * each + turn) % builds.len()) {
            let way = builds[index];
            build(
                folder,
                &if language == Language::C {
                    format!("{way} -w p.c -o p")
                } else {
                    format!("{rustc} {way} -o p")
                },
            );
            let before = scores[index].wrong.len();
            judge(folder, &program, &truths, &format!("seed {seed}, {way}"), &mut scores[index]);
            if scores[index].wrong.len() > before {
                let kept = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("places-{seed}-{file}"));
                std::fs::write(&kept, &program.text).unwrap();
                println!("kept {}", kept.display());
            }
        }
    }
    for (way, Score { hits, misses, .. }) in builds.iter().zip(&scores) {
        let shares = [hits[0], misses[0], hits[1], misses[1]].map(|it| format!("{}/{}", it.settled, it.all));
        println!(
            "{way}: settled of functions' hits, their misses, lines' hits, their misses: {}",
            shares.join(" ")
        );
    }
    let wrong: Vec<_> = scores.iter().flat_map(|score| score.wrong.clone()).collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    scores
}

#[test]
fn what_addresses_settle_is_what_c_programs_print() {
    let scores = campaign(Language::C, &C_BUILDS, extent(0..9, 3));
    let shares = |is_optimised: bool| {
        let chosen = C_BUILDS.iter().zip(&scores).filter(|(way, _)| way.contains("-O0") != is_optimised);
        let all = chosen.flat_map(|(_, score)| score.hits.into_iter().chain(score.misses));
        all.fold((0, 0), |(settled, all), share| (settled + share.settled, all + share.all))
    };
    let (plain, optimised) = (shares(false), shares(true));
    assert!(plain.0 == plain.1 && plain.1 > 0, "{plain:?}");
    assert!(3 * optimised.0 > optimised.1, "{optimised:?}");
}

/// In these, GCC folds a function but keeps a body for it, leaves a mark just past a folded copy, or drops the test
/// of an arm that is not indented, hoists the entry of a copy, or inlines a twin's thunk.
/// In the last three, the test of one line has joined that of another.
#[test]
fn twins_that_leave_a_faint_trace_are_no_hit() {
    for (seed, way) in [
        (44, "gcc -O2"),
        (67, "gcc -Os -g"),
        (106, "gcc -Os -g"),
        (144, "gcc -O2 -g"),
        (1004, "riscv64-linux-gnu-gcc -O2 -g"),
        (1008, "gcc -O2 -g"),
        (264, "gcc -O1 -g"),
        (330, "clang -O3 -g"),
        (341, "g++ -O2 -g"),
    ] {
        campaign(Language::C, &[way], (seed..seed + 1, 1));
    }
}

#[test]
fn a_table_that_is_not_read_may_lead_anywhere() {
    campaign(Language::C, &["i686-linux-gnu-gcc -O2 -g", "gcc -O2 -g -fno-pie -no-pie"], (339..340, 2));
}

#[test]
fn what_addresses_settle_is_what_rust_programs_print() {
    let scores = campaign(Language::Rust, &RUST_BUILDS, extent(0..1, 1));
    let unoptimised = scores[0].hits.into_iter().chain(scores[0].misses);
    assert!(unoptimised.clone().all(|it| it.settled == it.all && it.all > 0), "{unoptimised:?}");
}
