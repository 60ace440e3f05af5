//! The words that the reports for people share. Nothing here is escaped.

use std::collections::BTreeMap;

use surely_model::crash::{Crash, EarlierGroup, Finding, Rank, Replayed};
use surely_model::{Luck, Method, Odds, Reason, Verdict};

/// A chance below this is easier to take in as "1 in so many".
pub(crate) const RARE: f64 = 0.001;

/// How many of these crashes have each rank.
pub(crate) fn rank_counts<'a>(crashes: impl IntoIterator<Item = &'a Crash>) -> BTreeMap<Rank, usize> {
    let mut rank_counts = BTreeMap::new();
    for crash in crashes {
        *rank_counts.entry(crash.finding.rank()).or_default() += 1;
    }
    rank_counts
}

/// `3 robust, 1 fragile`.
pub(crate) fn breakdown<'a>(crashes: impl IntoIterator<Item = &'a Crash>) -> String {
    let part = |(class, number): (Rank, usize)| format!("{} {}", thousands(number as u64), rank(class));
    rank_counts(crashes).into_iter().map(part).collect::<Vec<_>>().join(", ")
}

pub(crate) fn rank(rank: Rank) -> &'static str {
    match rank {
        Rank::Robust => "robust",
        Rank::RobustWithoutEnv => "robust without env",
        Rank::Fragile => "fragile",
        Rank::Undecided => "undecided",
        Rank::CannotCrash => "cannot crash",
    }
}

pub(crate) fn kind(finding: &Finding) -> String {
    match (finding.kind, finding.verdict) {
        (Some(kind), _) => kind.label(),
        (None, Verdict::Unreachable) => "no crash".into(),
        (None, Verdict::Unknown) => "no crash found".into(),
        (None, _) => "crash".into(),
    }
}

/// The kind and the place of a baseline's group.
pub(crate) fn earlier(group: &EarlierGroup) -> String {
    let place = group.place.as_ref().map(|place| format!(" in {place}")).unwrap_or_default();
    format!("{}{place}", group.kind.map(|kind| kind.label()).unwrap_or_default())
}

/// What has been proved, as sentences.
pub(crate) fn verdict(finding: &Finding) -> String {
    let proved = match finding.rank() {
        Rank::Robust => "It happens in every run.",
        Rank::RobustWithoutEnv => "It happens in every run once environment variables are unset.",
        Rank::Fragile => "It happens only with luck.",
        Rank::Undecided if finding.verdict == Verdict::Reachable => {
            "It can happen; whether it always does is undecided."
        }
        Rank::Undecided if finding.kind.is_some() => {
            "It happens in one run with ordinary luck; no more is decided."
        }
        Rank::Undecided => "No run that crashes was found, but some runs were not explored.",
        Rank::CannotCrash => "It crashes in no run, with any luck.",
    };
    let may_pass = finding.may_survive && finding.real_allocator.is_none();
    let caveat = if may_pass { " A heap error need not kill the program." } else { "" };
    let real = real_allocator(finding).map(|fate| format!(" Under the program's own allocator, {fate}."));
    format!("{proved}{caveat}{}", real.unwrap_or_default())
}

/// The odds that say more than the rank does.
pub(crate) fn open_odds(finding: &Finding) -> Option<&Odds> {
    finding.odds.as_ref().filter(|_| matches!(finding.rank(), Rank::Fragile | Rank::Undecided))
}

/// The odds in a few letters. Only a proof reads as 100% or as 0%, and nominal odds as no number.
pub(crate) fn odds(finding: &Finding) -> String {
    match (finding.rank(), open_odds(finding)) {
        (Rank::Robust | Rank::RobustWithoutEnv, _) => "100%".into(),
        (Rank::CannotCrash, _) => "0%".into(),
        (_, None) => "?".into(),
        (_, Some(odds)) if odds.is_nominal() => "nominal".into(),
        (_, Some(odds)) => bounds(odds),
    }
}

fn bounds(odds: &Odds) -> String {
    let (low, high) = (chance(odds.low, f64::floor), chance(odds.high, f64::ceil));
    if odds.high == 0.0 {
        "nearly 0".into()
    } else if odds.is_one_number() || low == high {
        chance(odds.low, f64::round)
    } else {
        format!("{low} to {high}")
    }
}

/// The share that nominal odds are, which is not one of runs.
pub(crate) fn nominal_share(finding: &Finding) -> Option<String> {
    let odds = open_odds(finding).filter(|odds| odds.is_nominal())?;
    Some(format!("{} of the possible values", bounds(odds)))
}

/// What happens when the program's own allocator runs, as a clause.
pub(crate) fn real_allocator(finding: &Finding) -> Option<String> {
    finding.real_allocator.as_ref().map(|real| fate(real.verdict, real.odds.as_ref()))
}

/// Whether a process dies, as a clause.
pub(crate) fn fate(verdict: Verdict, odds: Option<&Odds>) -> String {
    match (verdict, odds.filter(|odds| !odds.is_nominal())) {
        (Verdict::Robust, _) => "it crashes in every run".into(),
        (Verdict::Unreachable, _) => "it never crashes".into(),
        (Verdict::Fragile, Some(odds)) => format!("it crashes with odds of {}", bounds(odds)),
        (Verdict::Fragile, None) => "it crashes only with luck".into(),
        (Verdict::Reachable, _) => "it can crash".into(),
        _ => "it is undecided".into(),
    }
}

fn chance(chance: f64, round: fn(f64) -> f64) -> String {
    // Fewer runs mean a greater chance, so they round the other way.
    let inverse = |runs: f64| -round(-runs);
    match chance {
        ..=0.0 => "0".into(),
        ..1e-6 => format!("1 in 2^{}", inverse(-chance.log2())),
        ..RARE => format!("1 in {}", thousands(inverse(chance.recip()) as u64)),
        ..0.01 => format!("{}%", round(chance * 1e4) / 1e2),
        ..=0.999 => format!("{}%", round(chance * 1e3) / 10.0),
        _ => ">99.9%".into(),
    }
}

/// How the odds were found, or why there are none.
pub(crate) fn basis(finding: &Finding) -> Option<String> {
    let Some(open) = open_odds(finding) else {
        let why = finding.why_no_odds.as_ref().filter(|_| finding.rank() >= Rank::Fragile);
        return why.map(|why| format!("There are no odds: {why}."));
    };
    let method = match open.method {
        Method::Sampled { runs, confidence } => {
            format!("with {}% confidence, from {}", (confidence * 1e6).round() / 1e4, count(runs, "sample"))
        }
        _ => "by an exact count".into(),
    };
    let Some(share) = nominal_share(finding) else {
        return Some(format!("The odds are {}, {method}.", bounds(open)));
    };
    let sources = open.nominal.iter().map(|source| source.name()).collect::<Vec<_>>().join(" and ");
    Some(format!(
        "Real runs may crash nearly always, or nearly never: they do not draw {sources} evenly. Nominally, it \
         crashes with {share}, {method}."
    ))
}

pub(crate) fn source(luck: &Luck) -> &str {
    luck.name.as_deref().unwrap_or(luck.source.name())
}

/// `pid, at main (main.c:9), needs pid % 2 == 0`, or `perhaps pid` for a suspect.
pub(crate) fn luck(luck: &Luck) -> String {
    let place = luck.place.as_ref().map(|place| format!(", at {place}")).unwrap_or_default();
    let condition = luck.condition.as_ref().map(|it| format!(", needs {it}")).unwrap_or_default();
    let doubt = if luck.examples.is_empty() { "perhaps " } else { "" };
    format!("{doubt}{}{place}{condition}", source(luck))
}

pub(crate) fn reason(reason: &Reason) -> String {
    let place = reason.place.as_ref().map(|place| format!(", at {place}")).unwrap_or_default();
    let remedy = reason.remedy.as_ref().map(|remedy| format!("; {remedy}")).unwrap_or_default();
    format!("{}{place}{remedy}", reason.what)
}

pub(crate) fn replay(Replayed { tally, .. }: &Replayed) -> String {
    let late =
        if tally.timeouts > 0 { format!(", {} timed out", thousands(tally.timeouts)) } else { String::new() };
    format!("{} of {} crashed{late}", thousands(tally.hits), count(tally.runs, "real run"))
}

/// How real runs contradict a finding, if they do.
pub(crate) fn disagreement(finding: &Finding) -> Option<&str> {
    finding.replay.as_ref()?.disagreement.as_deref()
}

/// A number and its noun.
pub(crate) fn count(number: u64, noun: &str) -> String {
    match (number, noun.strip_suffix('y')) {
        (1, _) => format!("1 {noun}"),
        (_, Some(stem)) => format!("{} {stem}ies", thousands(number)),
        (_, None) => format!("{} {noun}s", thousands(number)),
    }
}

pub(crate) fn thousands(number: u64) -> String {
    let digits = number.to_string();
    digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect::<Vec<_>>().join(",")
}

/// `text`, or its two ends if it has more than `most` letters.
pub(crate) fn shortened(text: &str, most: usize) -> String {
    let length = text.chars().count();
    if length <= most {
        return text.to_owned();
    }
    let kept = most.saturating_sub(3) / 2;
    text.chars().take(kept).chain("...".chars()).chain(text.chars().skip(length - kept)).collect()
}
