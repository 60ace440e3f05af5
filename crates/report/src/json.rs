//! The answer for a script. These types are the format, so that the answer's own are free to grow.

use serde::{Serialize, Serializer};

use crate::escape::is_active;
use crate::{Answer, Arrival, Luck, Reason, Stats, Trigger, Watched};

const FORMAT: u32 = 1;

/// The value of a field that the format has and nothing computes.
type Null = ();

#[derive(Serialize)]
struct AnswerJson<'a> {
    format: u32,
    verdict: &'a str,
    trigger: Option<TriggerJson<'a>>,
    luck: Vec<LuckJson<'a>>,
    odds: Null,
    assumptions: &'a [String],
    reasons: Vec<ReasonJson<'a>>,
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
    condition: Null,
    hit: Null,
    miss: Null,
}

#[derive(Serialize)]
struct ReasonJson<'a> {
    what: &'a str,
    place: Option<&'a str>,
    remedy: Option<&'a str>,
    paths: u64,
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
    paths: u64,
    pruned: u64,
    instructions: u64,
    queries: u64,
    seconds: f64,
}

impl Answer {
    /// The answer as one JSON object, on one line.
    pub fn to_json(&self) -> String {
        let Stats { paths, pruned, instructions, queries, seconds } = self.stats;
        let answer = AnswerJson {
            format: FORMAT,
            verdict: self.verdict.name(),
            trigger: self.trigger.as_ref().map(TriggerJson),
            luck: self.luck.iter().map(luck).collect(),
            odds: (),
            assumptions: &self.assumptions,
            reasons: self.reasons.iter().map(reason).collect(),
            watches: self.watches.iter().map(watch).collect(),
            arrivals: self.arrivals.iter().map(arrival).collect(),
            stats: StatsJson { paths, pruned, instructions, queries, seconds: (seconds * 1e6).round() / 1e6 },
        };
        escape_active(&serde_json::to_string(&answer).expect("every key is a string"))
    }
}

fn luck(Luck { source, name, place }: &Luck) -> LuckJson<'_> {
    let (name, place) = (name.as_deref(), place.as_deref());
    LuckJson { source: source.name(), name, place, condition: (), hit: (), miss: () }
}

fn watch(Watched { place, expression, values }: &Watched) -> WatchJson<'_> {
    WatchJson { place, expression, values: values.iter().map(|value| format!("{value:#x}")).collect() }
}

fn arrival(Arrival { goal, trigger }: &Arrival) -> ArrivalJson<'_> {
    ArrivalJson { goal, trigger: TriggerJson(trigger) }
}

fn reason(Reason { what, place, remedy, paths }: &Reason) -> ReasonJson<'_> {
    ReasonJson { what, place: place.as_deref(), remedy: remedy.as_deref(), paths: *paths }
}

impl Serialize for TriggerJson<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(name, bytes)| (name, hex(bytes))))
    }
}

pub(crate) fn hex(bytes: &[u8]) -> String {
    let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 0xf]);
    digits.filter_map(|digit| char::from_digit(digit.into(), 16)).collect()
}

/// JSON itself escapes only the codes below the space. The others can occur only inside strings.
fn escape_active(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    for letter in json.chars() {
        if is_active(letter) {
            escaped += &format!("\\u{:04x}", u32::from(letter));
        } else {
            escaped.push(letter);
        }
    }
    escaped
}
