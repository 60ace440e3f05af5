//! The keys of stored findings. A change to any hash leaves every user's results unused.

use std::ffi::OsStr;
use std::path::PathBuf;

use crate::hash::ContentHash;
use crate::input::Input;
use surely_analysis::Prepared;
use surely_model::crash::Finding;
use surely_model::{Allocator, Limits, Problem, Source, Stance, Verdict};

/// The version of this hash, which names the folders that users have.
const VERSION: &str = "1";
/// To be raised by a release that corrects verdicts. Earlier findings then stay on disk, and are judged again.
/// The keys of edition 1 have no number.
const EDITION: u32 = 6;

/// What names a result within its set-up, besides its input.
#[derive(Clone, Copy)]
pub(crate) struct Keys {
    options: ContentHash,
    limits: ContentHash,
}

impl Keys {
    pub fn new(problem: &Problem, forks: bool) -> Self {
        // Each search has one thread, and limits on visits are refused.
        let Limits { timeout, memory, depth, jobs: _, visits: _ } = &problem.limits;
        let limits =
            ContentHash::of_bytes(format!("{} {timeout:?} {memory:?} {depth:?}", env!("CARGO_PKG_VERSION")));
        // Threads share one limit on memory, so a process might get further.
        Self { options: options(problem), limits: if forks { limits } else { ContentHash::of([limits]) } }
    }

    pub fn lasting(self, input: &Input) -> String {
        format!("{}-{EDITION}-{:.12}", input.hash, self.options)
    }

    pub fn limited(self, input: &Input, purpose: &str) -> String {
        format!("{}-{purpose}-{:.12}", self.lasting(input), self.limits)
    }
}

/// It stays as the first release made it, so that the folders of that release can be merged.
pub(crate) fn setup(prepared: &Prepared) -> ContentHash {
    let problem = &prepared.problem;
    let os = |text: &OsStr| ContentHash::of_bytes(text.as_encoded_bytes());
    let stance = |(source, stance): (&Source, &Stance)| match stance {
        Stance::Controlled => format!("{source} controlled"),
        Stance::Pinned(value) => format!("{source} {value}"),
        _ => format!("{source} uncontrolled"),
    };
    let stances = problem.stances.iter().filter(|&(&source, _)| source != Source::Stdin);
    let switches = [problem.env_unset, problem.allocator == Allocator::Model];
    let file = |path: &PathBuf| [os(path.as_os_str()), ContentHash::of_tree(path)];
    ContentHash::of([
        ContentHash::of_bytes(VERSION),
        os(problem.program.as_os_str()),
        ContentHash::of(problem.arguments.iter().map(|argument| os(argument))),
        ContentHash::of(problem.env.iter().flat_map(|(name, value)| [os(name), os(value)])),
        ContentHash::of(stances.map(stance).map(ContentHash::of_bytes)),
        ContentHash::of(problem.assumptions.iter().map(|it| ContentHash::of_bytes(it.to_string()))),
        ContentHash::of(problem.avoid.iter().map(|avoid| ContentHash::of_bytes(avoid.place.to_string()))),
        ContentHash::of_bytes(problem.algorithm.to_string()),
        ContentHash::of_bytes(switches.map(u8::from)),
        ContentHash::of(prepared.images().iter().map(|image| ContentHash::of_bytes(&**image.bytes()))),
        ContentHash::of(problem.readable_files().iter().flat_map(file)),
    ])
}

/// What [`setup`] leaves out. Each field is named, so that no new one can be forgotten.
fn options(problem: &Problem) -> ContentHash {
    #[rustfmt::skip]
    let Problem {
        // These are in the set-up.
        program: _, arguments: _, files: _, env: _, env_unset: _, assumptions: _, avoid: _, algorithm: _,
        allocator: _,
        // These are the same in every campaign, or have a hash of their own.
        platform: _, from: _, variables: _, setup: _, goals: _, watches: _, replacements: _, input: _, limits: _,
        env_is_regional: _,
        stances, sysroot, input_name, cpu, cpus, max_stall, start_time,
    } = problem;
    ContentHash::of_bytes(format!("{:?}", (stances, sysroot, input_name, cpu, cpus, max_stall, start_time)))
}

/// The id of a finding's group.
pub fn group(finding: &Finding) -> String {
    match (finding.cause(), finding.verdict) {
        (Some(cause), _) => format!("{:.12}", ContentHash::of_bytes(cause)),
        (None, Verdict::Unreachable) => "unreachable".into(),
        (None, _) => "unknown".into(),
    }
}
