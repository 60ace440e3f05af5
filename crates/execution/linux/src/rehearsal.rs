//! What becomes of a run that comes upon a private file.
//!
//! It is unexplored. So that one answer names all the files to give, a copy of it first goes a little further as
//! a rehearsal, in which each such file is made up and nothing counts.

use std::path::PathBuf;

use imbl::OrdSet;
use surely_machine::{Engine, Outcome, Path, Stop};
use surely_model::ReasonKind;

use crate::guest::Rehearsal;
use crate::{Linux, State};

/// A parser may accept only the first, and a program that wants a value only the second.
const CONTENTS: [&[u8]; 2] = [b"", b"1\n"];
/// How far a rehearsal goes.
const MOST_STEPS: u64 = 2_000_000;
const MOST_FORKS: u32 = 64;
/// How many rehearsals one analysis has.
const MOST_REHEARSALS: u32 = 16;

/// Why a path stops that is looking for a private file.
pub fn reason(linux: &Linux, path: &mut Path<State>, engine: &mut Engine, file: PathBuf) -> Stop {
    let others = OrdSet::unions(CONTENTS.map(|contents| rehearse(linux, path.fork(), engine, contents)))
        .without(&file);
    ReasonKind::FilesNotGiven { verb: "looks for", paths: [file].into_iter().chain(others).collect() }.into()
}

/// The private files that one of a path's runs would go on to, from the call that it is making.
fn rehearse(
    linux: &Linux,
    mut path: Path<State>,
    engine: &mut Engine,
    contents: &'static [u8],
) -> OrdSet<PathBuf> {
    if linux.settings.given.consulted.count_rehearsal() > MOST_REHEARSALS {
        return OrdSet::new();
    }
    path.state.process.lifecycle.rehearsal = Some(Rehearsal { contents, met: OrdSet::new() });
    let limit = path.machine.steps() + MOST_STEPS;
    for _ in 0..MOST_FORKS {
        let fuel = limit.saturating_sub(path.machine.steps());
        let Outcome::Forked(fork) = linux.run(&mut path, engine, fuel) else { break };
        path.machine.constraints = fork.holds;
    }
    path.state.process.lifecycle.rehearsal.map(|rehearsal| rehearsal.met).unwrap_or_default()
}
