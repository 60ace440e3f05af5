//! A schedule in JSON. `replay` reads it back.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use surely_model::schedule::{Access, Point, Sampled, Schedule, Turn, TurnEnd};

use super::FORMAT;
use super::frame::FrameJson;

const LAST_SIGNAL: u8 = 64;

#[derive(Serialize, Deserialize)]
pub(crate) struct ScheduleJson {
    #[serde(skip_deserializing)]
    preemptions: usize,
    turns: Vec<TurnJson>,
    race: Option<[AccessJson; 2]>,
    /// In seconds.
    stall: Option<f64>,
    sampled: Option<Sampled>,
}

#[derive(Serialize, Deserialize)]
struct TurnJson {
    thread: usize,
    #[serde(flatten)]
    end: EndJson,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "end", rename_all = "kebab-case")]
enum EndJson {
    Preempted(PointJson),
    PreemptedWithin(PointJson),
    Blocked {
        at: Option<FrameJson>,
    },
    Ended,
    Signalled {
        signal: u8,
        #[serde(flatten)]
        point: PointJson,
    },
}

#[derive(Serialize, Deserialize)]
struct PointJson {
    at: FrameJson,
    visit: u64,
    caller: Option<FrameJson>,
}

#[derive(Serialize, Deserialize)]
struct AccessJson {
    thread: usize,
    write: bool,
    at: FrameJson,
}

impl From<&Point> for PointJson {
    fn from(Point { instruction, visit, caller }: &Point) -> Self {
        Self { at: instruction.into(), visit: *visit, caller: caller.as_ref().map(Into::into) }
    }
}

impl From<&Schedule> for ScheduleJson {
    fn from(schedule: &Schedule) -> Self {
        let turn = |Turn { thread, end }: &Turn| TurnJson {
            thread: *thread,
            end: match end {
                TurnEnd::Preempted(point) => EndJson::Preempted(point.into()),
                TurnEnd::PreemptedWithin(point) => EndJson::PreemptedWithin(point.into()),
                TurnEnd::Blocked(place) => EndJson::Blocked { at: place.as_ref().map(Into::into) },
                TurnEnd::Ended => EndJson::Ended,
                TurnEnd::Signalled { signal, at } => EndJson::Signalled { signal: *signal, point: at.into() },
            },
        };
        let access =
            |it: &Access| AccessJson { thread: it.thread, write: it.is_write, at: (&it.place).into() };
        Self {
            preemptions: schedule.preemptions(),
            turns: schedule.turns.iter().map(turn).collect(),
            race: schedule.race.as_ref().map(|race| race.each_ref().map(access)),
            stall: schedule.stall.map(|stall| stall.as_secs_f64()),
            sampled: schedule.sampled,
        }
    }
}

impl PointJson {
    fn read(self) -> Result<Point, String> {
        if self.visit == 0 {
            return Err("visits are counted from 1".into());
        }
        let caller = self.caller.map(FrameJson::read).transpose()?;
        Ok(Point { instruction: self.at.read()?, visit: self.visit, caller })
    }
}

impl TurnJson {
    fn read(self) -> Result<Turn, String> {
        let end = match self.end {
            EndJson::Preempted(point) => TurnEnd::Preempted(point.read()?),
            EndJson::PreemptedWithin(point) => TurnEnd::PreemptedWithin(point.read()?),
            EndJson::Blocked { at } => TurnEnd::Blocked(at.map(FrameJson::read).transpose()?),
            EndJson::Ended => TurnEnd::Ended,
            EndJson::Signalled { signal: signal @ 1..=LAST_SIGNAL, point } => {
                TurnEnd::Signalled { signal, at: point.read()? }
            }
            EndJson::Signalled { signal, .. } => return Err(format!("there is no signal {signal}")),
        };
        Ok(Turn { thread: self.thread, end })
    }
}

impl ScheduleJson {
    fn read(self) -> Result<Schedule, String> {
        let turn =
            |(turn, number): (TurnJson, usize)| turn.read().map_err(|why| format!("in turn {number}, {why}"));
        let access = |AccessJson { thread, write, at }| {
            at.read().map(|place| Access { thread, is_write: write, place })
        };
        let stall = |seconds| {
            Duration::try_from_secs_f64(seconds).map_err(|_| format!("a stall cannot last {seconds:?} s"))
        };
        Ok(Schedule {
            turns: self.turns.into_iter().zip(1..).map(turn).collect::<Result<_, _>>()?,
            race: match self.race {
                Some([first, second]) => Some([access(first)?, access(second)?]),
                None => None,
            },
            stall: self.stall.map(stall).transpose()?,
            sampled: self.sampled,
        })
    }
}

/// What `replay` needs of a saved answer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SavedSchedules {
    /// The input that they are for, if the answer has one.
    pub input: Option<Vec<u8>>,
    /// The one that hits the goal.
    pub hit: Option<Schedule>,
    /// The one that misses it.
    pub miss: Option<Schedule>,
}

impl SavedSchedules {
    /// Reads what [`Answer::to_json`](crate::Answer::to_json) has written, or says what is wrong with it.
    pub fn from_json(text: &str) -> Result<Self, String> {
        #[derive(Deserialize)]
        #[serde(expecting = "an answer")]
        struct AnswerJson {
            format: u32,
            trigger: Option<TriggerJson>,
            hit_schedule: Option<ScheduleJson>,
            miss_schedule: Option<ScheduleJson>,
        }
        #[derive(Deserialize)]
        struct TriggerJson {
            input: Option<String>,
        }

        let answer: AnswerJson = serde_json::from_str(text.trim_start_matches('\u{feff}'))
            .map_err(|error| format!("it is not what --json prints: {error}"))?;
        if answer.format != FORMAT {
            return Err(format!("its format is {}, and this version reads {FORMAT}", answer.format));
        }
        let input = answer.trigger.and_then(|trigger| trigger.input).map(hex::decode).transpose();
        Ok(Self {
            input: input.map_err(|_| "its trigger is not pairs of hex digits")?,
            hit: answer.hit_schedule.map(ScheduleJson::read).transpose()?,
            miss: answer.miss_schedule.map(ScheduleJson::read).transpose()?,
        })
    }
}
