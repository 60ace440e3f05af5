//! What an answer says of its trigger's odds and luck, against the count of the real runs.

use serde_json::Value;

use crate::support;
use crate::truth::{Goal, Input, Truth};

/// The range of a clock or an address is not a whole number of periods of the bits that are read.
const SLACK: f64 = 1e-4;

/// The share of the runs on an input that hit, unless none counts.
fn chance(truth: &Truth, goal: Goal, input: Input) -> Option<f64> {
    let fates: Vec<bool> = truth.fates(goal, input).collect();
    (!fates.is_empty()).then(|| fates.iter().filter(|&&hits| hits).count() as f64 / fates.len() as f64)
}

/// `was_free` tells that no option kept the search from following every run.
pub fn judge(
    truth: &Truth,
    goal: Goal,
    trigger: Input,
    was_free: bool,
    answer: &Value,
) -> Result<(), String> {
    let (odds, is_fragile) = (&answer["odds"], answer["verdict"] == "fragile");
    let Some((low, high)) = odds["low"].as_f64().zip(odds["high"].as_f64()) else {
        let is_excused = !is_fragile && answer["odds_reason"].is_string();
        return if is_excused { Ok(()) } else { Err("it gives no odds".into()) };
    };
    let own = chance(truth, goal, trigger).ok_or("no run on the trigger counts")?;
    if !(low - SLACK..=high + SLACK).contains(&own) {
        return Err(format!("the odds are really {own}"));
    }
    if was_free && high - low > own.min(1.0 - own) / 2.0 + SLACK {
        return Err(format!("the bounds are loose around {own}"));
    }
    let best = Input::all().into_iter().filter_map(|input| chance(truth, goal, input)).fold(0.0, f64::max);
    if odds["best"] == true && best > own {
        return Err(format!("the trigger is called the best, but another has odds of {best}"));
    }
    let named = support::luck(answer);
    let is_missing = |source: &&str| truth.decides(source, goal, trigger) && !named.contains(source);
    if let Some(source) = truth.sources().find(is_missing).filter(|_| is_fragile && was_free) {
        return Err(format!("`{source}` decides, and is not named"));
    }
    let is_unexplained = |luck: &&Value| {
        truth.decides(luck["source"].as_str().unwrap(), goal, trigger)
            && (["place", "condition"].iter().any(|field| luck[field].is_null())
                || luck["hit"] == luck["miss"])
    };
    match answer["luck"].as_array().unwrap().iter().find(is_unexplained) {
        Some(luck) if was_free => Err(format!("{} is not explained", luck["source"])),
        _ => Ok(()),
    }
}
