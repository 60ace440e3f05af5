//! Luck and odds in plain sentences.

use surely_model::{Example, Luck, Method, Odds, Scope, Verdict, printable};

use crate::Answer;
use crate::phrases::{self, RARE, count, thousands};

/// An item of a list, whose later lines are indented.
pub(super) fn luck(luck: &Luck, odds: Option<&Odds>) -> String {
    let Luck { source, place, decided_at, condition, examples, .. } = luck;
    let entry = place.as_ref().map(|place| format!("; it enters at {place}")).unwrap_or_default();
    let name = phrases::source(luck);
    let depends = if examples.is_empty() { "may depend" } else { "depends" };
    let mut lines = vec![format!("{name}: the outcome {depends} on {}{entry}.", source.meaning())];
    // Only odds that are one number show that no other run hits.
    let subject =
        if odds.is_some_and(Odds::is_one_number) { "The goal needs" } else { "The hits found need" };
    lines.extend(condition.as_ref().map(|condition| format!("{subject}: {condition}")));
    if !examples.is_empty() {
        let values = |side: fn(&Example) -> &String| {
            examples.iter().map(|it| format!("{} = {}", it.name, side(it))).collect::<Vec<_>>().join(", ")
        };
        let (hit, miss) = (values(|it| &it.hit), values(|it| &it.miss));
        lines.push(format!("It hits with {hit}, and misses with {miss}."));
    }
    lines.extend(decided_at.as_ref().map(|place| format!("Hit and miss part ways at {place}.")));
    lines.iter().map(|line| printable(line)).collect::<Vec<_>>().join("\n    ")
}

/// The items of a list. A robust verdict has said it all.
pub(super) fn odds(answer: &Answer) -> Vec<String> {
    let Some(odds) = answer.odds.as_ref().filter(|_| answer.verdict != Verdict::Robust) else {
        return answer.why_no_odds.iter().map(|why| format!("None are given: {}.", printable(why))).collect();
    };
    let noun = if answer.scope == Scope::Variables { "trigger" } else { "input" };
    let basis = match odds.method {
        Method::Sampled { runs, confidence } => {
            format!("with {}% confidence, from {}", digits(100.0 * confidence, 6), count(runs, "sample"))
        }
        _ if odds.is_one_number() => "by an exact count".to_owned(),
        _ if odds.is_nominal() => "by an exact count; those in between were not explored".to_owned(),
        _ => "by an exact count; the runs in between were not explored".to_owned(),
    };
    let mut items = Vec::new();
    if odds.is_nominal() {
        let sources: Vec<_> = odds.nominal.iter().map(|source| format!("`{source}`")).collect();
        items.push(format!(
            "Real runs may hit nearly always, or nearly never: they do not draw {} evenly. `surely replay` \
             counts them.",
            sources.join(" and ")
        ));
        items.push(format!("Nominally, this {noun} {}, {basis}.", chance(odds)));
    } else {
        items.push(format!("This {noun} {}, {basis}.", chance(odds)));
    }
    let kind = if odds.is_nominal() { "nominal odds" } else { "odds" };
    items.extend(odds.is_best.map(|is_best| match is_best {
        true => format!("It is proved that no {noun} has better {kind}."),
        false => format!("No {noun} with better {kind} was found, but there may be one."),
    }));
    items
}

fn chance(odds: &Odds) -> String {
    // Nominal odds count values, and say nothing of runs.
    let (preposition, noun) = if odds.is_nominal() { ("with", "possible values") } else { ("in", "runs") };
    let Odds { low, high, least_miss, .. } = *odds;
    match odds.is_one_number() {
        true if 0.0 < least_miss && least_miss < RARE => {
            format!("misses {preposition} only {}", share(least_miss, noun))
        }
        true => format!("hits {preposition} {}", share(low, noun)),
        false => {
            // Rounding outwards keeps the bounds true.
            let unit = 10_f64.powf(high.min(1.0 - low).log10().floor() - 2.0).max(1e-9);
            let percent = |units: f64| digits((100.0 * units * unit).min(100.0), 10);
            let (low, high) = (percent((low / unit).floor()), percent((high / unit).ceil()));
            format!("hits {preposition} {low}% to {high}% of {noun}")
        }
    }
}

fn share(chance: f64, noun: &str) -> String {
    let (whole, power) = (chance.recip(), -chance.log2());
    let about = |is_exact: bool| if is_exact { "" } else { "about " };
    if chance == 0.0 {
        format!("too few {noun} to say")
    } else if chance >= RARE {
        let percent = digits(100.0 * chance, 4);
        format!("{}{percent}% of {noun}", about(percent.parse() == Ok(100.0 * chance)))
    } else if whole < 1e9 {
        format!("{}1 of {} {noun}", about(whole.fract() == 0.0), thousands(whole.round() as u64))
    } else {
        format!("{}1 of 2^{power:.0} {noun}", about(power.fract() == 0.0))
    }
}

/// A number with at most this many significant digits.
fn digits(number: f64, most: usize) -> String {
    format!("{number:.*e}", most - 1).parse().unwrap_or(number).to_string()
}
