//! The schedule of a path that no search controls. A thread runs until it waits, or has had its turn.

use surely_machine::{Engine, Move, Outcome, Path, Stop};

use super::{open, prepare, ready, refresh};
use crate::dispatch::Dispatcher;
use crate::{Linux, State};

/// The instructions of a turn.
const TURN: u64 = 1 << 18;

pub(super) fn run(
    linux: &Linux,
    path: &mut Path<State>,
    engine: &mut Engine,
    limit: u64,
) -> Result<Outcome, Stop> {
    loop {
        engine.check_interrupt()?;
        let outcome = match open(linux, path, engine)? {
            Some(outcome) => outcome,
            None if path.state.system.tasks.is_only_thread() => Dispatcher { linux, path, engine }.run(limit),
            None => {
                let end = path.state.system.tasks.step.start + TURN;
                match (Dispatcher { linux, path, engine }).run(limit.min(end)) {
                    Outcome::Paused if path.machine.steps() >= end => Outcome::Yielded,
                    outcome => outcome,
                }
            }
        };
        if !matches!(outcome, Outcome::Yielded) {
            return Ok(outcome);
        }
        refresh(linux, path);
        let next = next_move(linux, path);
        path.state.system.tasks.step = Default::default();
        prepare(linux, path, next);
        // Threads that only wait for times may take turns for ever.
        path.machine.spend_step(engine);
        if path.machine.steps() >= limit {
            return Ok(Outcome::Paused);
        }
    }
}

/// Threads go in turn. Time passes once none can run, or once the instructions so far could have taken that long.
fn next_move(linux: &Linux, path: &Path<State>) -> Move {
    let (tasks, all) = (&path.state.system.tasks, ready(linux, path));
    let mut running = all.iter().filter(|it| it.stall.is_none()).map(|it| it.thread);
    let first_due = tasks.timeline.ahead().min_by_key(|&(_, left)| left);
    let least_work = path.machine.steps().saturating_sub(tasks.timeline.now);
    match first_due.filter(|&(id, [left, _])| left <= least_work && all.iter().any(|it| it.thread == id)) {
        Some((id, _)) => Move::Run(id),
        None => running
            .clone()
            .find(|&id| id > tasks.current)
            .or_else(|| running.next())
            .map_or(Move::Idle, Move::Run),
    }
}
