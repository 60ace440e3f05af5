//! What stored findings depend on. A change to any hash leaves every user's results unused.

use std::ffi::OsStr;
use std::path::PathBuf;

use surely_analysis::Prepared;
use surely_model::{Allocator, Assumption, Limits, Problem};
use surely_triage::Digest;

use crate::{Source, Stance};

/// The version of this hash, which names the folders that users have.
const VERSION: &str = "1";

/// It stays as the first release made it, so that the folders of that release can be merged.
pub(super) fn setup(prepared: &Prepared) -> Digest {
    let problem = &prepared.problem;
    let os = |text: &OsStr| Digest::of_bytes(text.as_encoded_bytes());
    let stance = |(source, stance): (&Source, &Stance)| match stance {
        Stance::Controlled => format!("{source} controlled"),
        Stance::Pinned(value) => format!("{source} {value}"),
        _ => format!("{source} uncontrolled"),
    };
    let assumption = |Assumption { place, condition }: &Assumption| match place {
        Some(place) => format!("{place}: {condition}"),
        None => condition.to_string(),
    };
    let stances = problem.stances.iter().filter(|&(&source, _)| source != Source::Stdin);
    let switches = [problem.env_unset, problem.allocator == Allocator::Model];
    let file = |path: &PathBuf| [os(path.as_os_str()), Digest::of_tree(path)];
    Digest::of([
        Digest::of_bytes(VERSION),
        os(problem.program.as_os_str()),
        Digest::of(problem.arguments.iter().map(|argument| os(argument))),
        Digest::of(problem.env.iter().flat_map(|(name, value)| [os(name), os(value)])),
        Digest::of(stances.map(stance).map(Digest::of_bytes)),
        Digest::of(problem.assumptions.iter().map(assumption).map(Digest::of_bytes)),
        Digest::of(problem.avoid.iter().map(|avoid| Digest::of_bytes(avoid.place.to_string()))),
        Digest::of_bytes(problem.algorithm.to_string()),
        Digest::of_bytes(switches.map(u8::from)),
        Digest::of(prepared.images().iter().map(|image| Digest::of_bytes(&**image.bytes()))),
        Digest::of(problem.readable_files().iter().flat_map(file)),
    ])
}

/// What [`setup`] leaves out. Each field is named, so that no new one can be forgotten.
pub(super) fn options(problem: &Problem) -> Digest {
    #[rustfmt::skip]
    let Problem {
        // These are in the set-up.
        program: _, arguments: _, files: _, env: _, env_unset: _, assumptions: _, avoid: _, algorithm: _,
        allocator: _,
        // These are the same in every campaign, or have a hash of their own.
        platform: _, from: _, variables: _, setup: _, goals: _, watches: _, replacements: _, input: _, limits: _,
        stances, sysroot, input_name, cpu, cpus, max_stall, start_time,
    } = problem;
    Digest::of_bytes(format!("{:?}", (stances, sysroot, input_name, cpu, cpus, max_stall, start_time)))
}

pub(super) fn limits(Limits { timeout, memory, depth, .. }: &Limits) -> Digest {
    Digest::of_bytes(format!("{} {timeout:?} {memory:?} {depth:?}", env!("CARGO_PKG_VERSION")))
}
