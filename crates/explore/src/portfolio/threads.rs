//! The searches of a program that has threads.
//!
//! The search of schedules takes inputs as the solver gives them, and luck depth first. The other strategies are far better
//! with both, so they go first, under one fixed schedule.

use std::time::Duration;

use surely_solver::{Interrupt, Model};

use super::Report;
use crate::{Statistics, Verdict};

/// The time that each of the two has at first, while neither has ended. It grows fourfold with each round.
const FIRST_TURN: Duration = Duration::from_secs(2);

/// Which schedules a search follows.
#[derive(Clone)]
pub(super) enum Scheduling {
    /// The one that the system has by itself.
    Fixed,
    /// All, for this input first.
    All(Model),
}

/// `run` makes one search, which tells of its progress and ends at the interrupt.
pub(super) fn search<P>(
    interrupt: &Interrupt,
    mut run: impl FnMut(Scheduling, &Interrupt, &(dyn Fn(Statistics) + Sync)) -> Report<P>,
    report: &(dyn Fn(Statistics) + Sync),
) -> Report<P> {
    let (mut input, mut turn) = (Model::default(), Some(FIRST_TURN));
    let (mut earlier, mut is_fixed): (Option<Report<P>>, _) = (None, true);
    loop {
        let (end, before) =
            (interrupt.nested(), earlier.as_ref().map(|it| it.0.statistics).unwrap_or_default());
        let watch = |statistics: Statistics| {
            report(before + statistics);
            if turn.is_some_and(|turn| statistics.working > turn) {
                end.raise();
            }
        };
        let (mut conclusion, mut seen) =
            run(if is_fixed { Scheduling::Fixed } else { Scheduling::All(input.clone()) }, &end, &watch);
        let was_cut_short = conclusion.was_interrupted;
        // One long run would only be made again and again.
        let has_forked = conclusion.statistics.paths + conclusion.statistics.inputs > 0
            || conclusion.statistics.pending > 1;
        if is_fixed {
            // One schedule is enough for a hit and for a miss, and for nothing more.
            conclusion.verdict = match conclusion.verdict {
                Verdict::Robust(trigger, _) | Verdict::Reachable(trigger, _) => {
                    input = trigger.iter().copied().collect();
                    Verdict::Reachable(trigger, None)
                }
                Verdict::Unreachable => Verdict::Unknown,
                other => other,
            };
            conclusion.was_interrupted = true;
        }
        if let Some((last, mut observations)) = earlier.take() {
            conclusion.statistics = conclusion.statistics + Statistics { pending: 0, ..last.statistics };
            conclusion.verdict =
                if conclusion.verdict == Verdict::Unknown { last.verdict } else { conclusion.verdict };
            seen.hits.append(&mut observations.hits);
            seen.is_flagged |= observations.is_flagged;
        }
        if conclusion.verdict.is_decided()
            || interrupt.is_raised()
            || !is_fixed && (!was_cut_short || turn.is_none())
        {
            return (conclusion, seen);
        }
        turn = turn
            .filter(|_| was_cut_short && (has_forked || !is_fixed))
            .map(|turn| if is_fixed { turn } else { 4 * turn });
        (earlier, is_fixed) = (Some((conclusion, seen)), !is_fixed);
    }
}
