//! The answer for a script. These types are the format, so that the answer's own are free to grow.

use serde::{Serialize, Serializer};

use crate::escape::is_active;
use crate::{Answer, Arrival, Example, Luck, Method, Odds, Reason, Stats, Trigger, Watched};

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
    assumptions: &'a [String],
    reasons: Vec<ReasonJson<'a>>,
    watches: Vec<WatchJson<'a>>,
    arrivals: Vec<ArrivalJson<'a>>,
    stats: StatsJson,
}

struct TriggerJson<'a>(&'a Trigger);

/// A source of luck, as scripts read it.
#[derive(Serialize)]
pub struct LuckJson<'a> {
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
    examples: Vec<ExampleJson<'a>>,
}

#[derive(Serialize)]
struct ExampleJson<'a> {
    name: &'a str,
    hit: &'a str,
    miss: &'a str,
}

/// Odds, as scripts read them.
#[derive(Serialize)]
pub struct OddsJson {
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

/// A reason, as scripts read it.
#[derive(Serialize)]
pub struct ReasonJson<'a> {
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
            odds: self.odds.as_ref().map(odds),
            odds_reason: self.why_no_odds.as_deref(),
            assumptions: &self.assumptions,
            reasons: self.reasons.iter().map(reason).collect(),
            watches: self.watches.iter().map(watch).collect(),
            arrivals: self.arrivals.iter().map(arrival).collect(),
            stats: StatsJson { paths, pruned, instructions, queries, seconds: (seconds * 1e6).round() / 1e6 },
        };
        line(&answer)
    }
}

/// A value as JSON on one line, with nothing that a terminal would act on.
pub fn line(value: &impl Serialize) -> String {
    escape_active(&serde_json::to_string(value).expect("every key is a string"))
}

/// The form for scripts.
pub fn luck(luck: &Luck) -> LuckJson<'_> {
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
        examples: luck
            .examples
            .iter()
            .map(|Example { name, hit, miss }| ExampleJson { name, hit, miss })
            .collect(),
    }
}

/// The form for scripts.
pub fn odds(odds: &Odds) -> OddsJson {
    let (method, confidence, samples) = match odds.method {
        Method::Exact => ("exact", None, None),
        Method::Sampled { runs, confidence } => ("sampled", Some(confidence), Some(runs)),
    };
    let (low, high, nominal, best) = (odds.low, odds.high, odds.is_nominal(), odds.is_best);
    OddsJson { low, high, method, confidence, samples, nominal, best }
}

fn watch(Watched { place, expression, values }: &Watched) -> WatchJson<'_> {
    WatchJson { place, expression, values: values.iter().map(|value| format!("{value:#x}")).collect() }
}

fn arrival(Arrival { goal, trigger }: &Arrival) -> ArrivalJson<'_> {
    ArrivalJson { goal, trigger: TriggerJson(trigger) }
}

/// The form for scripts.
pub fn reason(Reason { what, place, remedy, paths }: &Reason) -> ReasonJson<'_> {
    ReasonJson { what, place: place.as_deref(), remedy: remedy.as_deref(), paths: *paths }
}

impl Serialize for TriggerJson<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(name, bytes)| (name, hex(bytes))))
    }
}

/// Two digits for each byte.
pub fn hex(bytes: &[u8]) -> String {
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
