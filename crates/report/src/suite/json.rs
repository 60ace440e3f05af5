//! The tests for a script.

use serde::Serialize;
use serde_json::{Map, Value};
use surely_model::is_active;

use super::{Report, TestResult};

const FORMAT: u32 = 1;
/// What a test has in common with an answer.
const SHARED_FIELDS: [&str; 8] =
    ["verdict", "luck", "odds", "odds_reason", "miss_schedule", "hit_schedule", "reasons", "real_allocator"];

#[derive(Serialize)]
struct ReportJson<'a> {
    format: u32,
    framework: Option<&'a str>,
    tests: Vec<TestJson<'a>>,
    skipped: &'a [String],
}

#[derive(Serialize)]
struct TestJson<'a> {
    name: &'a str,
    #[serde(flatten)]
    shared: Map<String, Value>,
    assumptions: &'a [String],
    seconds: f64,
}

impl Report {
    /// The report as one JSON object, on one line.
    pub fn to_json(&self) -> String {
        let (framework, tests) = (self.framework.as_deref(), self.tests.iter().map(test).collect());
        let report = ReportJson { format: FORMAT, framework, tests, skipped: &self.skipped };
        let line = serde_json::to_string(&report).expect("every key is a string");
        // JSON itself escapes only the codes below the space.
        let safe =
            |letter| if is_active(letter) { format!("\\u{:04x}", u32::from(letter)) } else { letter.into() };
        line.chars().map(safe).collect()
    }
}

fn test(test: &TestResult) -> TestJson<'_> {
    let mut shared: Map<_, _> =
        serde_json::from_str(&test.answer().to_json()).expect("an answer is an object");
    shared.retain(|field, _| SHARED_FIELDS.contains(&field.as_str()));
    TestJson {
        name: &test.name,
        shared,
        assumptions: &test.assumptions,
        seconds: (test.seconds * 1e3).round() / 1e3,
    }
}
