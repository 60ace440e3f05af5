//! Output for a script. A type of the vocabulary stands for itself only where all its fields are in the format.

mod campaign;
mod frame;
mod schedule;

use std::{fmt, io};

use serde::{Serialize, Serializer};
use surely_model::{
    Arrival, CrossCheck, Example, Luck, Method, Odds, Reason, Stats, Tally, Trigger, Watched, is_active,
};

pub use self::campaign::campaign;
pub use self::schedule::SavedSchedules;
pub(crate) use self::schedule::ScheduleJson;
use crate::{Answer, Profile};

const FORMAT: u32 = 1;

#[derive(Serialize)]
struct AnswerJson<'a> {
    format: u32,
    verdict: &'a str,
    trigger: Option<TriggerJson<'a>>,
    luck: Vec<LuckJson<'a>>,
    odds: Option<OddsJson>,
    #[serde(skip_serializing_if = "Option::is_none")]
    odds_reason: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    miss_schedule: Option<ScheduleJson>,
    #[serde(skip_serializing_if = "Option::is_none")]
    hit_schedule: Option<ScheduleJson>,
    #[serde(skip_serializing_if = "Option::is_none")]
    real_allocator: Option<Box<AnswerJson<'a>>>,
    assumptions: &'a [String],
    #[serde(skip_serializing_if = "Option::is_none")]
    cross_check: Option<CrossCheck>,
    reasons: &'a [Reason],
    watches: Vec<WatchJson<'a>>,
    arrivals: Vec<ArrivalJson<'a>>,
    stats: StatsJson,
}

struct TriggerJson<'a>(&'a Trigger);

#[derive(Serialize)]
struct LuckJson<'a> {
    source: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<&'a str>,
    place: Option<&'a str>,
    condition: Option<&'a str>,
    hit: Option<&'a str>,
    miss: Option<&'a str>,
    function: Option<&'a str>,
    file: Option<&'a str>,
    line: Option<u32>,
    variable: Option<&'a str>,
    allocation: Option<&'a str>,
    decided_at: Option<&'a str>,
    examples: &'a [Example],
}

#[derive(Serialize)]
struct OddsJson {
    low: f64,
    high: f64,
    method: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    confidence: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    samples: Option<u64>,
    nominal: bool,
    best: Option<bool>,
}

#[derive(Serialize)]
struct WatchJson<'a> {
    place: &'a str,
    expression: &'a str,
    /// As text, because many readers of JSON round a number of 64 bits.
    values: Vec<String>,
}

#[derive(Serialize)]
struct ArrivalJson<'a> {
    goal: &'a str,
    trigger: TriggerJson<'a>,
}

#[derive(Serialize)]
struct StatsJson {
    #[serde(flatten)]
    counts: Stats,
    #[serde(flatten)]
    profile: Option<ProfileJson>,
}

#[derive(Serialize)]
struct ProfileJson {
    time: TimeJson,
    peak_bytes: Option<u64>,
}

struct TimeJson(Profile);

impl Serialize for TimeJson {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.parts().map(|(name, seconds)| (name, to_the_microsecond(seconds))))
    }
}

fn to_the_microsecond(seconds: f64) -> f64 {
    (seconds * 1e6).round() / 1e6
}

impl Answer {
    /// The answer as one JSON object, on one line.
    pub fn to_json(&self) -> String {
        line(&self.json())
    }

    /// Writes [`to_json`](Self::to_json) piece by piece, which takes no memory for a long trigger.
    pub fn write_json(&self, output: impl io::Write) -> io::Result<()> {
        write(&self.json(), output)
    }

    fn json<'a>(&'a self) -> AnswerJson<'a> {
        let mut counts = self.stats;
        counts.seconds = to_the_microsecond(counts.seconds);
        let arrival = |it: &'a Arrival| ArrivalJson { goal: &it.goal, trigger: TriggerJson(&it.trigger) };
        let profile = self.profile.map(|it| ProfileJson { time: TimeJson(it), peak_bytes: it.peak_bytes });
        AnswerJson {
            format: FORMAT,
            verdict: self.verdict.name(),
            trigger: self.trigger.as_ref().map(TriggerJson),
            luck: self.luck.iter().map(luck).collect(),
            odds: self.odds.as_ref().map(odds),
            odds_reason: self.why_no_odds.as_deref(),
            miss_schedule: self.miss_schedule.as_ref().map(Into::into),
            hit_schedule: self.hit_schedule.as_ref().map(Into::into),
            real_allocator: self.real_allocator.as_ref().map(|real| Box::new(real.json())),
            assumptions: &self.assumptions,
            cross_check: self.cross_check,
            reasons: &self.reasons,
            watches: self.watches.iter().map(watch).collect(),
            arrivals: self.arrivals.iter().map(arrival).collect(),
            stats: StatsJson { counts, profile },
        }
    }
}

/// A value as JSON on one line, with nothing that a terminal would act on.
fn line(value: &impl Serialize) -> String {
    let mut line = Vec::new();
    write(value, &mut line).expect("every key is a string");
    String::from_utf8(line).expect("JSON is text")
}

fn write(value: &impl Serialize, output: impl io::Write) -> io::Result<()> {
    Ok(value.serialize(&mut serde_json::Serializer::with_formatter(output, TerminalSafe))?)
}

fn luck(luck: &Luck) -> LuckJson<'_> {
    LuckJson {
        source: luck.source.name(),
        name: luck.name.as_deref(),
        place: luck.place.as_deref(),
        condition: luck.condition.as_deref(),
        hit: luck.examples.first().map(|example| example.hit.as_str()),
        miss: luck.examples.first().map(|example| example.miss.as_str()),
        function: luck.function.as_deref(),
        file: luck.file.as_deref(),
        line: luck.line,
        variable: luck.variable.as_deref(),
        allocation: luck.allocation.as_deref(),
        decided_at: luck.decided_at.as_deref(),
        examples: &luck.examples,
    }
}

fn odds(odds: &Odds) -> OddsJson {
    let (method, confidence, samples) = match odds.method {
        Method::Sampled { runs, confidence } => ("sampled", Some(confidence), Some(runs)),
        _ => ("exact", None, None),
    };
    let (low, high, nominal, best) = (odds.low, odds.high, odds.is_nominal(), odds.is_best);
    OddsJson { low, high, method, confidence, samples, nominal, best }
}

fn watch(Watched { place, expression, values, .. }: &Watched) -> WatchJson<'_> {
    WatchJson { place, expression, values: values.iter().map(|value| format!("{value:#x}")).collect() }
}

/// What `replay` prints. If it has forced a schedule, `forced` is `hit` or `miss`, with the number of departures.
pub fn tally(tally: Tally, forced: Option<(&str, u64)>, reasons: &[Reason]) -> String {
    #[derive(Serialize)]
    struct TallyJson<'a> {
        format: u32,
        #[serde(flatten)]
        tally: Tally,
        #[serde(skip_serializing_if = "Option::is_none")]
        forced: Option<&'a str>,
        #[serde(skip_serializing_if = "Option::is_none")]
        departures: Option<u64>,
        #[serde(skip_serializing_if = "<[_]>::is_empty")]
        reasons: &'a [Reason],
    }
    let (forced, departures) = forced.unzip();
    line(&TallyJson { format: FORMAT, tally, forced, departures, reasons })
}

impl Serialize for TriggerJson<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(name, bytes)| (name, Hex(bytes))))
    }
}

struct Hex<'a>(&'a [u8]);

impl fmt::Display for Hex<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chunks(4096).try_for_each(|chunk| formatter.write_str(&hex::encode(chunk)))
    }
}

impl Serialize for Hex<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// Escapes all that a terminal would act on. JSON itself escapes only the codes below the space.
struct TerminalSafe;

impl serde_json::ser::Formatter for TerminalSafe {
    fn write_string_fragment<W: io::Write + ?Sized>(&mut self, output: &mut W, text: &str) -> io::Result<()> {
        text.split_inclusive(is_active).try_for_each(|piece| match piece.char_indices().next_back() {
            Some((at, last)) if is_active(last) => {
                write!(output, "{}\\u{:04x}", &piece[..at], u32::from(last))
            }
            _ => output.write_all(piece.as_bytes()),
        })
    }
}
