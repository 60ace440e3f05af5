//! The answer for a person.

mod luck;
mod schedule;
mod table;

use std::fmt::{self, Display, Formatter};

use surely_model::{Arrival, Reason, Scope, Stats, Verdict, Watched, printable};

use self::luck::{luck, odds};
pub use self::schedule::schedule_lines;
pub use self::table::table;
use crate::Answer;
use crate::phrases::{count, thousands};

const BYTES_PER_ROW: usize = 16;
const MAX_ROWS: usize = 32;
const MAX_ITEMS: usize = 10;
/// Only one that lists paths has more letters.
const LONGEST_ASSUMPTION: usize = 200;

impl Display for Answer {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}: {}", self.verdict, meaning(self))?;
        for (name, bytes) in self.trigger.iter().flat_map(|trigger| trigger.iter()) {
            writeln!(f, "\nTrigger ({}, {}):", printable(name), count(bytes.len() as u64, "byte"))?;
            hex_dump(f, bytes)?;
        }
        list(f, "Luck:", self.luck.iter().map(|it| luck(it, self.odds.as_ref())))?;
        for (found, side) in [(&self.miss_schedule, "miss"), (&self.hit_schedule, "hit")] {
            found.iter().try_for_each(|it| f.write_str(&schedule::paragraph(it, side)))?;
        }
        list(f, "Odds:", odds(self))?;
        let real = self.real_allocator.iter().flat_map(|real| self.under_real_allocator(real));
        list(f, "Under the program's own allocator (--allocator real):", real)?;
        list(f, "Values:", self.watches.iter().map(watch))?;
        short_list(f, "Arrivals, which may need luck:", self.arrivals.iter().map(arrival))?;
        let heading = if is_contradictory(self) { "Reason:" } else { "Left unexplored:" };
        short_list(f, heading, self.reasons.iter().map(reason))?;
        list(f, "Assumptions:", assumptions(self, f.alternate()))?;
        write!(f, "\n{}", stats(self.stats))?;
        self.profile.map_or(Ok(()), |profile| write!(f, "\n\n{profile}"))
    }
}

impl Answer {
    fn under_real_allocator(&self, real: &Self) -> Vec<String> {
        let mut items = vec![format!("{}: {}", real.verdict, meaning(real))];
        if real.trigger.is_some() && real.trigger != self.trigger {
            items.push("That is said of another trigger, which --json or that option gives.".into());
        }
        let sources: Vec<_> = real.luck.iter().map(|luck| format!("`{}`", luck.source)).collect();
        items.extend((!sources.is_empty()).then(|| format!("Its luck is {}.", sources.join(" and "))));
        if real.odds.as_ref().is_some_and(|odds| !odds.is_nominal()) {
            items.extend(odds(real).into_iter().take(1));
        }
        items.extend(real.reasons.first().map(reason));
        items
    }
}

/// Unless they are wanted `in_full`, the standing ones are only counted, and long ones are cut short.
fn assumptions(answer: &Answer, in_full: bool) -> Vec<String> {
    let standing = if in_full { &[][..] } else { &answer.standing_assumptions };
    let item = |text: &String| match text.char_indices().nth(LONGEST_ASSUMPTION) {
        Some((end, _)) if !in_full => {
            format!("{} ...", printable(text[..end].rsplit_once(' ').map_or(&text[..end], |it| it.0)))
        }
        _ => printable(text),
    };
    let rest = format!(
        "{} standing ones, about the machine and the system; --assumptions lists all in full.",
        standing.len()
    );
    let shown = answer.assumptions.iter().filter(|it| !standing.contains(it)).map(item);
    shown.chain((!standing.is_empty()).then_some(rest)).collect()
}

fn is_contradictory(answer: &Answer) -> bool {
    answer.reasons.contains(&Reason::contradictory())
}

fn meaning(answer: &Answer) -> String {
    let (noun, among) = match answer.scope {
        Scope::Variables => ("trigger", "trigger"),
        _ => ("input", "input of this size"),
    };
    let is_given = answer.scope == Scope::GivenInput;
    let doubt = match is_given {
        _ if !answer.robustness_was_asked => "this algorithm does not ask whether it needs luck",
        true => "whether it always does is undecided",
        false => "whether any always does is undecided",
    };
    match answer.verdict {
        Verdict::Robust => format!("this {noun} reaches the goal in every run."),
        Verdict::Fragile if is_given => "this input reaches the goal only with luck.".into(),
        Verdict::Fragile => {
            format!("this {noun} reaches the goal with luck, and no {noun} does in every run.")
        }
        Verdict::Unreachable if is_given => "this input never reaches the goal, with any luck.".into(),
        Verdict::Unreachable => format!("no {among} reaches the goal, with any luck."),
        Verdict::Reachable => format!("this {noun} can reach the goal; {doubt}."),
        _ if is_contradictory(answer) => "no run meets the assumptions, so there is nothing to judge.".into(),
        Verdict::Unknown => "no run that reaches the goal was found, but some runs were not explored.".into(),
    }
}

/// A list of which only the first items are shown.
fn short_list(f: &mut Formatter<'_>, heading: &str, mut items: impl Iterator<Item = String>) -> fmt::Result {
    list(f, heading, items.by_ref().take(MAX_ITEMS))?;
    match items.count() {
        0 => Ok(()),
        hidden => writeln!(f, "  ... and {hidden} more, which --json lists"),
    }
}

fn list(f: &mut Formatter<'_>, heading: &str, items: impl IntoIterator<Item = String>) -> fmt::Result {
    let items: String = items.into_iter().map(|item| format!("  - {item}\n")).collect();
    if items.is_empty() { Ok(()) } else { write!(f, "\n{heading}\n{items}") }
}

fn hex_dump(f: &mut Formatter<'_>, bytes: &[u8]) -> fmt::Result {
    let offsets = (0..).step_by(BYTES_PER_ROW);
    for (offset, row) in offsets.zip(bytes.chunks(BYTES_PER_ROW)).take(MAX_ROWS) {
        let half = |half: &[u8]| half.iter().map(|byte| format!(" {byte:02x}")).collect::<String>();
        let hex = row.chunks(BYTES_PER_ROW / 2).map(half).collect::<Vec<_>>().join(" ");
        let letter = |&byte: &u8| if matches!(byte, b' '..=b'~') { char::from(byte) } else { '.' };
        let text: String = row.iter().map(letter).collect();
        writeln!(f, "  {offset:04x} {hex:width$}  |{text}|", width = 3 * BYTES_PER_ROW + 1)?;
    }
    match bytes.len().saturating_sub(MAX_ROWS * BYTES_PER_ROW) {
        0 => Ok(()),
        hidden => writeln!(f, "  ... and {hidden} more, which --trigger FILE and --json include"),
    }
}

fn watch(Watched { place, expression, values, .. }: &Watched) -> String {
    let values: Vec<_> = values.iter().map(|value| format!("{value:#x}")).collect();
    let values = if values.is_empty() { "none found".to_owned() } else { values.join(", ") };
    format!("{} at {}: {values}", printable(expression), printable(place))
}

fn arrival(Arrival { goal, trigger, .. }: &Arrival) -> String {
    let value = |(name, bytes): (&str, &[u8])| {
        let shown = bytes.len().min(2 * BYTES_PER_ROW);
        let rest = if shown < bytes.len() { "..." } else { "" };
        format!("\n    {}: {}{rest}", printable(name), hex::encode(&bytes[..shown]))
    };
    printable(goal) + &trigger.iter().map(value).collect::<String>()
}

fn reason(Reason { what, place, remedy, paths, .. }: &Reason) -> String {
    let place = place.as_deref().map(|place| format!(", at {}", printable(place))).unwrap_or_default();
    let paths = if *paths > 1 { format!(" ({})", count(*paths, "path")) } else { String::new() };
    let remedy = remedy.as_deref().map(|it| format!("\n    remedy: {}", printable(it))).unwrap_or_default();
    format!("{}{place}{paths}{remedy}", printable(what))
}

fn stats(Stats { paths, pruned, instructions, queries, seconds, .. }: Stats) -> String {
    let pruned = if pruned > 0 { format!(", {} pruned", thousands(pruned)) } else { String::new() };
    let (instructions, queries) = (count(instructions, "instruction"), count(queries, "query"));
    format!("{}{pruned}, {instructions}, {queries}, {seconds:.2} s", count(paths, "path"))
}
