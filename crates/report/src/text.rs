//! The answer for a person.

use std::fmt::{self, Display, Formatter};

use crate::{Answer, Luck, Reason, Source, Stats, Verdict, printable};

const BYTES_PER_ROW: usize = 16;
const MAX_ROWS: usize = 32;
const MAX_REASONS: usize = 10;

impl Display for Answer {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}: {}", self.verdict, meaning(self.verdict, self.input_was_given))?;
        for (name, bytes) in self.trigger.iter().flat_map(|trigger| trigger.iter()) {
            writeln!(f, "\nTrigger ({}, {}):", printable(name), count(bytes.len() as u64, "byte", "bytes"))?;
            hex_dump(f, bytes)?;
        }
        list(f, "Luck:", self.luck.iter().map(luck))?;
        list(f, "Left unexplored:", self.reasons.iter().take(MAX_REASONS).map(reason))?;
        if let hidden @ 1.. = self.reasons.len().saturating_sub(MAX_REASONS) {
            writeln!(f, "  ... and {hidden} more, which --json lists")?;
        }
        list(f, "Assumptions:", self.assumptions.iter().map(|assumption| printable(assumption)))?;
        write!(f, "\n{}", stats(self.stats))
    }
}

fn meaning(verdict: Verdict, input_was_given: bool) -> &'static str {
    match (verdict, input_was_given) {
        (Verdict::Robust, _) => "this input reaches the goal in every run.",
        (Verdict::Fragile, false) => "this input reaches the goal with luck, and no input does in every run.",
        (Verdict::Fragile, true) => "this input reaches the goal only with luck.",
        (Verdict::Unreachable, false) => "no input of this size reaches the goal, with any luck.",
        (Verdict::Unreachable, true) => "this input never reaches the goal, with any luck.",
        (Verdict::Reachable, false) => "this input can reach the goal; whether any always does is undecided.",
        (Verdict::Reachable, true) => "this input can reach the goal; whether it always does is undecided.",
        (Verdict::Unknown, _) => "no run that reaches the goal was found, but some runs were not explored.",
    }
}

fn list(f: &mut Formatter<'_>, heading: &str, items: impl ExactSizeIterator<Item = String>) -> fmt::Result {
    if items.len() > 0 {
        writeln!(f, "\n{heading}")?;
    }
    items.into_iter().try_for_each(|item| writeln!(f, "  - {item}"))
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

fn luck(Luck { source, place }: &Luck) -> String {
    let what = match source {
        Source::Canary => "the stack protector's secret value",
        Source::Stack => "the address of the stack",
        Source::Heap => "where heap blocks are placed",
        Source::Image => "where the program and its libraries are loaded",
        Source::Uninit => "memory or registers that the program never wrote",
        Source::Time => "the clock",
        Source::Pid => "the process id",
        Source::Random => "random bytes from the system",
        Source::Undefined => "a flag or result that the processor leaves undefined",
    };
    let entry = place.as_deref().map(|place| format!("; it enters at {}", printable(place)));
    format!("{source}: the outcome depends on {what}{}.", entry.unwrap_or_default())
}

fn reason(Reason { what, place, remedy, paths }: &Reason) -> String {
    let place = place.as_deref().map(|place| format!(", at {}", printable(place))).unwrap_or_default();
    let paths = if *paths > 1 { format!(" ({})", count(*paths, "path", "paths")) } else { String::new() };
    let remedy = remedy.as_deref().map(|it| format!("\n    remedy: {}", printable(it))).unwrap_or_default();
    format!("{}{place}{paths}{remedy}", printable(what))
}

fn stats(Stats { paths, instructions, queries, seconds }: Stats) -> String {
    format!(
        "{}, {}, {}, {seconds:.2} s",
        count(paths, "path", "paths"),
        count(instructions, "instruction", "instructions"),
        count(queries, "query", "queries"),
    )
}

/// A number, with its thousands apart, and its noun.
fn count(number: u64, one: &str, many: &str) -> String {
    let digits = number.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    format!("{} {}", groups.join(","), if number == 1 { one } else { many })
}
