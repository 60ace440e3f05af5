//! The part of a run that is the same for every input, done once.

use surely_machine::{Engine, Outcome, Path, System};
use surely_model::Channel;

use super::exec::start;
use crate::guest::Phase;
use crate::{Error, Linux, State};

/// A program that takes longer to look at its input does the rest for each.
const MOST_STEPS: u64 = 1 << 28;
const BLOCKS_BETWEEN_COPIES: u32 = 1024;

/// The process just before it first looks at its input, forks or ends. There is none if the input is an
/// argument, but the libraries are loaded all the same.
pub fn head_start(linux: &Linux, engine: &mut Engine) -> Result<Option<Path<State>>, Error> {
    let mut path = start(linux)?;
    if linux.settings.channel == Channel::Argument {
        while path.state.process.lifecycle.phase == Phase::Loading && goes_on(linux, &mut path, engine) {}
        return linux.loader_failure().cloned().map_or(Ok(None), Err);
    }
    // The block that stops a path has changed it, so the last copy is brought up to that block.
    let (mut copy, mut blocks) = (path.fork(), 0);
    while goes_on(linux, &mut path, engine) && !linux.script().input.is_used() {
        blocks += 1;
        if blocks == BLOCKS_BETWEEN_COPIES {
            (copy, blocks) = (path.fork(), 0);
        }
    }
    let mut head = copy.fork();
    let is_level = (0..blocks).all(|_| goes_on(linux, &mut head, engine));
    linux.loader_failure().cloned().map_or(Ok(Some(if is_level { head } else { copy })), Err)
}

fn goes_on(linux: &Linux, path: &mut Path<State>, engine: &mut Engine) -> bool {
    path.machine.steps() < MOST_STEPS
        && matches!(linux.advance(path, engine, 1), Outcome::Paused)
        && !engine.interrupt.is_raised()
        && !path.state.has_company()
}
