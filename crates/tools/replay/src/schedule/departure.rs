//! How a real run can leave its schedule.

use std::fmt;

use surely_model::schedule::{Turn, TurnEnd};

#[derive(Clone, Copy)]
pub(super) enum Cause {
    NotStarted,
    Exited,
    Stuck,
    Indivisible,
    RunOver,
    TimedOut,
}

pub(crate) struct Departure<'a> {
    pub(super) index: usize,
    pub(super) turn: &'a Turn,
    pub(super) cause: Cause,
}

impl fmt::Display for Departure<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "in turn {}, thread {} should ", self.index + 1, self.turn.thread)?;
        match &self.turn.end {
            TurnEnd::Preempted(at) | TurnEnd::PreemptedWithin(at) | TurnEnd::Signalled { at, .. } => {
                write!(f, "make visit {} to {}", at.visit, at.instruction)?
            }
            TurnEnd::Blocked(_) => f.write_str("run until it waits")?,
            TurnEnd::Ended => f.write_str("run to the end")?,
        }
        f.write_str(match self.cause {
            Cause::NotStarted => ", but it had not been started",
            Cause::Exited => ", but it exited first",
            Cause::Stuck => ", but it was waiting for another thread",
            Cause::Indivisible => ", but that instruction cannot be split into a load and a store",
            Cause::RunOver => ", but the run was over",
            Cause::TimedOut => ", but time ran out",
        })
    }
}
