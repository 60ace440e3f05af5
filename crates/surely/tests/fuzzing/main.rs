//! Triggers behind parsers, which the fuzzer finds and the exact engine proves. Real runs check each.

#[path = "../support/mod.rs"]
mod support;

use std::os::unix::fs::symlink;
use std::process::Command;
use std::sync::{Arc, Mutex};

use serde_json::Value;
use support::{AARCH64, Program, Ran, Target, X86, X86_64, trigger};
use surely::{Control, Progress, Question};

fn parser(name: &str, target: Target) -> Program {
    Program::from_source(include_str!("parsers.c"), target, &["-O2", &format!("-D{name}")])
}

fn reach(program: &Program, options: &[&str]) -> Ran {
    program.run(&[&["reach", "--goal", "bug", "--json", "--jobs", "1", "--timeout", "200"], options].concat())
}

#[track_caller]
fn robust_trigger(program: &Program, answer: &Value) -> Vec<u8> {
    assert_eq!(answer["verdict"], "robust", "{answer}");
    let input = trigger(answer).unwrap();
    assert_eq!(program.hits("bug", &input, 8), 8, "{}", input.escape_ascii());
    input
}

#[test]
fn a_text_is_built_from_nothing() {
    for target in [X86, AARCH64] {
        let program = parser("TREE=1", target);
        robust_trigger(&program, &reach(&program, &["--size", "18"]).json());
    }
}

#[test]
fn one_job_does_the_same_every_time() {
    let program = parser("TREE=1", X86_64);
    let [first, second] = [(); 2].map(|()| reach(&program, &["--size", "18"]).json());
    assert_eq!(robust_trigger(&program, &first), trigger(&second).unwrap());
    for count in ["paths", "instructions", "queries"] {
        assert_eq!(first["stats"][count].as_u64().unwrap(), second["stats"][count].as_u64().unwrap());
    }
}

#[test]
fn the_length_is_searched_too() {
    let program = parser("TREE=2", X86_64);
    let input = robust_trigger(&program, &reach(&program, &["--size", "0..24"]).json());
    assert_eq!(input.last(), Some(&b')'));
}

#[test]
fn a_lucky_hit_leads_on_to_a_robust_one() {
    let program = parser("TREE=3", X86_64);
    let input = robust_trigger(&program, &reach(&program, &["--size", "22"]).json());
    let text = String::from_utf8_lossy(&input);
    let first = text.split(|it: char| !it.is_ascii_digit()).find(|it| !it.is_empty()).unwrap();
    assert_eq!(first.parse::<u64>().unwrap() % 128, 90, "{text}");
}

#[test]
fn checksums_are_mended() {
    let program = parser("FRAMES", X86_64);
    robust_trigger(&program, &reach(&program, &["--size", "30"]).json());
}

#[test]
fn lines_that_each_set_one_flag_are_put_together() {
    let program = parser("FLAGS", X86_64);
    robust_trigger(&program, &reach(&program, &["--size", "20"]).json());
}

#[test]
fn progress_counts_inputs_and_edges_and_tells_the_distance() {
    let (program, seen) = (parser("TREE=1", X86_64), Arc::new(Mutex::new(Vec::<Progress>::new())));
    let shared = Arc::clone(&seen);
    let control = Control::default().on_progress(move |progress| shared.lock().unwrap().push(progress));
    let question = Question::new(&program.path, "bug".parse().unwrap()).search(18);
    question.jobs(1.try_into().unwrap()).ask_with(&control).unwrap();
    let seen = seen.lock().unwrap();
    let last = seen.last().unwrap();
    assert!(last.inputs > 100 && last.edges > 20 && last.distance == Some(0), "{last:?}");
    assert!(seen.iter().filter_map(|it| it.distance).rev().is_sorted());
}

#[test]
fn a_corpus_may_hold_anything() {
    let program = parser("PASSWORD", X86_64);
    let corpus = program.scratch("corpus");
    for folder in ["corpus/queue/.state", "corpus/empty"] {
        std::fs::create_dir_all(program.scratch(folder)).unwrap();
    }
    program.write("corpus/a", b"");
    program.write("corpus/b\n\x1b[31m", &vec![b'x'; (1 << 20) + 1]);
    program.write("corpus/queue/.state/hidden", &vec![b'x'; (1 << 20) + 1]);
    program.write("corpus/queue/id:000001,src:000000", b"open the gate to all who come");
    symlink("nowhere", program.scratch("corpus/broken")).unwrap();
    symlink(&corpus, program.scratch("corpus/loop")).unwrap();
    assert_eq!(Ran::from(Command::new("mkfifo").arg(program.scratch("corpus/pipe"))).status, Some(0));

    let ran = reach(&program, &["--seed", &corpus, "--size", "20"]);
    assert_eq!(robust_trigger(&program, &ran.json()), b"open the gate to me\0");
    assert!(ran.stderr.contains("passed over 4 seeds") && !ran.stderr.contains('\x1b'), "{ran:?}");
}

#[test]
fn several_seeds_give_the_range_of_sizes() {
    let program = parser("PASSWORD", X86_64);
    let [short, long] = [("short", "open the gate to"), ("long", "shut the gate to me")]
        .map(|(name, text)| program.write(name, text.as_bytes()));
    let answer = reach(&program, &["--seed", &long, "--seed", &short]).json();
    assert_eq!(robust_trigger(&program, &answer), b"open the gate to me");
}

#[test]
fn seeds_that_give_nothing_to_go_by_are_refused() {
    let program = parser("FRAMES", X86_64);
    let (empty, seed) = (program.scratch("empty"), program.write("seed", b"x"));
    std::fs::create_dir(&empty).unwrap();
    for (options, cause) in [
        (&["--seed", &empty][..], "needs a size or a seed"),
        (&["--seed", &seed, "--seed", "/no/such/file"], "cannot read the seed /no/such/file"),
        (&["--seed", &seed, "--seed", &seed, "--free", "0"], "just one"),
    ] {
        let ran = reach(&program, options);
        assert!(ran.status == Some(2) && ran.stderr.contains(cause), "{ran:?}");
    }
    let ran = reach(&program, &["--seed", &empty, "--size", "1"]);
    assert!(
        ran.stderr.contains("no input to start from") && ran.json()["verdict"] == "unreachable",
        "{ran:?}"
    );
}
