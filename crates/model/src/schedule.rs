//! The order in which the threads of one run take turns.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::Tally;
use crate::crash::Frame;

/// The turns of one run. After the last, any order will do.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Schedule {
    /// In order. Only one thread runs at a time.
    pub turns: Vec<Turn>,
    /// Two accesses that nothing orders, and whose order matters. The earlier is first.
    pub race: Option<[Access; 2]>,
    /// How long the run must be held up, in all.
    pub stall: Option<Duration>,
    /// How often a random scheduler made the run end like this one.
    pub sampled: Option<Sampled>,
}

impl Schedule {
    /// How often a thread is held although it could go on.
    pub fn preemptions(&self) -> usize {
        self.turns
            .iter()
            .filter(|turn| matches!(turn.end, TurnEnd::Preempted(_) | TurnEnd::PreemptedWithin(_)))
            .count()
    }
}

/// A stretch in which one thread runs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Turn {
    /// Threads and processes are numbered together, in the order of their birth in this run. The first is 0.
    pub thread: usize,
    /// How far it runs.
    pub end: TurnEnd,
}

/// What ends a turn.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum TurnEnd {
    /// The thread is held just before it executes this instruction. So is one that spins.
    Preempted(Point),
    /// It is held between the load and the store of this instruction, such as an `addl $1, total` with no `lock`.
    PreemptedWithin(Point),
    /// It waits or sleeps in the kernel. The place is only for display.
    Blocked(Option<Frame>),
    /// It exits, or the run is over.
    Ended,
    /// A signal arrives, and the same thread goes on.
    Signalled {
        /// The signal's number.
        signal: u8,
        /// The instruction that it comes before.
        at: Point,
    },
}

impl TurnEnd {
    /// The point at which the thread is interrupted, if it is.
    pub fn point(&self) -> Option<&Point> {
        match self {
            Self::Preempted(point) | Self::PreemptedWithin(point) | Self::Signalled { at: point, .. } => {
                Some(point)
            }
            Self::Blocked(_) | Self::Ended => None,
        }
    }
}

/// A moment in the life of a thread.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Point {
    /// An instruction of the program, or the first of a library function. Its address is that of its first byte.
    pub instruction: Frame,
    /// Which arrival of the thread at it, from 1. To come back from a preemption or a handler is no new arrival.
    pub visit: u64,
    /// The line of the program that has called a library function. It is only for display.
    pub caller: Option<Frame>,
}

/// One side of a data race.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Access {
    /// Numbered as in the turns.
    pub thread: usize,
    /// Otherwise it is a read.
    pub is_write: bool,
    /// Where it is made.
    pub place: Frame,
}

/// A count of runs under the PCT scheduler, which gives threads random priorities.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sampled {
    /// Those that ended like the schedule: in a miss if it misses the goal, and in a hit if it hits.
    pub failures: u64,
    /// All that were made.
    pub runs: u64,
}

/// How some real runs ended whose threads were held to a schedule.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Forced {
    /// All of them.
    pub tally: Tally,
    /// How many did not follow the schedule. Each ran freely from where it departed.
    pub departures: u64,
    /// How the first of those departed, in words.
    pub first_departure: Option<String>,
}
