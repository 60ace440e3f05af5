//! What stored findings depend on. A change to either hash leaves every user's results unused.

use std::ffi::OsStr;
use std::path::PathBuf;

use surely_problem::{Allocator, Assumption, Limits};
use surely_triage::Digest;

use crate::engine::Prepared;
use crate::{Source, Stance};

/// The version of this hash, which names the folders that users have.
const VERSION: &str = "1";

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
    let switches = [problem.env_unset, problem.allocator == Allocator::Model];
    let file = |path: &PathBuf| [os(path.as_os_str()), Digest::of_tree(path)];
    Digest::of([
        Digest::of_bytes(VERSION),
        os(problem.program.as_os_str()),
        Digest::of(problem.arguments.iter().map(|argument| os(argument))),
        Digest::of(problem.env.iter().flat_map(|(name, value)| [os(name), os(value)])),
        Digest::of(problem.stances.iter().map(stance).map(Digest::of_bytes)),
        Digest::of(problem.assumptions.iter().map(assumption).map(Digest::of_bytes)),
        Digest::of(problem.avoid.iter().map(|avoid| Digest::of_bytes(avoid.place.to_string()))),
        Digest::of_bytes(problem.algorithm.to_string()),
        Digest::of_bytes(switches.map(u8::from)),
        Digest::of(prepared.images().iter().map(|image| Digest::of_bytes(&**image.bytes()))),
        Digest::of(problem.readable_files().iter().flat_map(file)),
    ])
}

pub(super) fn limits(Limits { timeout, memory, depth, .. }: &Limits) -> Digest {
    Digest::of_bytes(format!("{} {timeout:?} {memory:?} {depth:?}", env!("CARGO_PKG_VERSION")))
}
