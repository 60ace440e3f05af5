//! `check` on runs of about a billion instructions, against Valgrind watching the same run.

use std::fs::File;
use std::process::{Command, Stdio};

use crate::common::cost::Cost;
use crate::row::{Row, Target, answering, by_turns};
use crate::support::{Program, X86_64, surely};
use crate::verdicts::folder;

const TIMEOUT: &str = "120";
const PEER: &str = "`valgrind -q`";

/// What a run gets on its standard input.
#[derive(Clone, Copy)]
enum Data {
    None,
    Random { megabytes: usize },
    Objects(usize),
    Lines(usize),
}

/// What each run does, its command, and its data. A command with an extension is a file in `programs`.
const RUNS: [(&str, &[&str], Data); 8] = [
    ("`bzip2` of 3 MB", &["bzip2", "-c"], Data::Random { megabytes: 3 }),
    ("`jq` on 40,000 objects", &["jq", "map(.n * 1.5) | add"], Data::Objects(40_000)),
    ("ten million short `memcpy` calls", &["short_calls.c", "memcpy", "10000000"], Data::None),
    (
        "floating point in `mawk`",
        &["mawk", "BEGIN { for (i = 0; i < 5000000; i++) sum += i * 0.5 / (i + 1); print sum }"],
        Data::None,
    ),
    ("`sha256sum` of 27 MB", &["sha256sum"], Data::Random { megabytes: 27 }),
    ("`gzip` of 200,000 lines", &["gzip", "-cn"], Data::Lines(200_000)),
    ("C++ containers, 50,000 lines", &["containers.cc"], Data::Lines(50_000)),
    ("Rust collections, 50,000 lines", &["collections.rs"], Data::Lines(50_000)),
];

impl Data {
    fn bytes(self) -> Vec<u8> {
        let mut random = fastrand::Rng::with_seed(0);
        match self {
            Self::None => Vec::new(),
            Self::Random { megabytes } => Vec::from_iter((0..megabytes * 1_000_000).map(|_| random.u8(..))),
            Self::Objects(count) => {
                let object = |id| serde_json::json!({ "name": format!("item {id}"), "n": random.u16(..) });
                serde_json::Value::from_iter((0..count).map(object)).to_string().into()
            }
            Self::Lines(count) => {
                let word = |index: usize| {
                    let letters = String::from_iter((0..random.usize(3..10)).map(|_| random.char('a'..='p')));
                    letters + if index % 5 == 4 { "\n" } else { " " }
                };
                String::from_iter((0..5 * count).map(word)).into()
            }
        }
    }
}

pub fn rows(filter: &str, runs: u32) -> Result<Vec<Row>, String> {
    let mut rows = Vec::new();
    for (work, command, data) in RUNS.into_iter().filter(|(work, ..)| work.contains(filter)) {
        let [theirs, ours] = measure(command, data, runs)?;
        let target = Target::Within { time: 1.0, memory: 3.0 };
        rows.push(Row { work: work.into(), peer: PEER, theirs, ours, target });
    }
    let costs: Vec<_> = rows.iter().map(|row| [row.theirs, row.ours]).collect();
    let work = format!("{} long runs, geometric mean", rows.len());
    rows.push(Row::mean(work, PEER, &costs, Target::Faster(2.0))?);
    Ok(rows)
}

fn measure(command: &[&str], data: Data, runs: u32) -> Result<[Cost; 2], String> {
    let (source, arguments) = (folder("benches/speed/programs").join(command[0]), &command[1..]);
    let flags: &[&str] = if command[0].ends_with(".c") { &["-O2", "-fno-builtin"] } else { &["-O2"] };
    let built = source.extension().map(|_| Program::compile(&source, X86_64, flags));
    let program = built.as_ref().map_or(command[0].as_ref(), |it| it.path.as_os_str());
    let input = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&input, data.bytes()).unwrap();

    let mut check =
        surely(&["check", "--goal", "exit:0", "--pin", "env=unset", "--timeout", TIMEOUT, "--json"]);
    check.arg("--input").arg(input.path()).arg("--").arg(program).args(arguments);
    let mut valgrind = Command::new("valgrind");
    valgrind.arg("-q").arg(program).args(arguments);
    let watch = || {
        let (ran, cost) =
            Cost::of(&valgrind, |it| it.stdin(File::open(&input).unwrap()).stdout(Stdio::null()));
        if ran.status == Some(0) { Ok(cost) } else { Err(format!("{valgrind:?} failed: {}", ran.stderr)) }
    };
    by_turns(runs, |side| if side == 0 { watch() } else { answering("robust", &check) })
}
