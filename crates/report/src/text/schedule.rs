//! A schedule in a few lines.

use surely_model::printable;
use surely_model::schedule::{Access, Point, Sampled, Schedule, Turn, TurnEnd};

use crate::phrases::{count, thousands};

/// The most turns that are shown.
const MAX_TURNS: usize = 12;

/// A paragraph for the answer. `side` is `hit` or `miss`, as `replay --force` takes it.
pub(super) fn paragraph(schedule: &Schedule, side: &str) -> String {
    let verb = if side == "hit" { "hits" } else { "misses" };
    let preemptions = match schedule.preemptions() {
        0 => "no preemption".into(),
        some => count(some as u64, "preemption"),
    };
    let sampled = schedule.sampled.map(|Sampled { failures, runs }| {
        format!("Under the PCT scheduler, {} of {} {side} the goal.", thousands(failures), count(runs, "run"))
    });
    let replay = format!(
        "To force it, save this answer with --json, and run: surely replay --schedule ANSWER.json --force {side} \
         --goal GOAL -- PROGRAM"
    );
    let lines = schedule_lines(schedule).into_iter().chain(sampled).chain([replay]);
    let lines: String = lines.map(|line| format!("  {line}\n")).collect();
    format!("\nA schedule that {verb} the goal, with {preemptions}:\n{lines}")
}

/// The turns, the race and the stall, each on a line that is safe to print.
pub fn schedule_lines(schedule: &Schedule) -> Vec<String> {
    let (turns, mut lines, mut next) = (&schedule.turns, Vec::new(), 0);
    for index in shown(turns).into_iter().chain([turns.len()]) {
        if index > next {
            lines.push(format!("... {}, which --json lists", count((index - next) as u64, "more turn")));
        }
        lines.extend(turns.get(index).map(|it| format!("{}. {}", index + 1, turn(it))));
        next = index + 1;
    }
    let race =
        |[first, second]: &[Access; 2]| format!("The race: {}, and {}.", access(first), access(second));
    lines.extend(schedule.race.as_ref().map(race));
    lines.extend(schedule.stall.map(|stall| format!("It needs a stall of {} s.", stall.as_secs_f64())));
    lines.iter().map(|line| printable(line)).collect()
}

/// The turns that tell most: each interruption with the turn after it, and then those at the two ends.
fn shown(turns: &[Turn]) -> Vec<usize> {
    let is_interrupted = |index: usize| turns[index].end.point().is_some();
    let mut indices: Vec<usize> = (0..turns.len()).collect();
    indices.sort_by_key(|&index| {
        let is_telling = is_interrupted(index) || index > 0 && is_interrupted(index - 1);
        (!is_telling, index.min(turns.len() - 1 - index))
    });
    indices.truncate(MAX_TURNS);
    indices.sort_unstable();
    indices
}

fn turn(Turn { thread, end }: &Turn) -> String {
    match end {
        TurnEnd::Preempted(at) => format!("thread {thread} is preempted before {}", point(at)),
        TurnEnd::PreemptedWithin(at) => {
            format!("thread {thread} is preempted between a load and its store in {}", point(at))
        }
        TurnEnd::Blocked(Some(place)) => format!("thread {thread} runs until it waits in {place}"),
        TurnEnd::Blocked(None) => format!("thread {thread} runs until it waits"),
        TurnEnd::Ended => format!("thread {thread} runs to the end"),
        TurnEnd::Signalled { signal, at } => {
            format!("thread {thread} gets signal {signal} before {}", point(at))
        }
    }
}

fn point(Point { instruction, visit, caller }: &Point) -> String {
    let place = match (caller, &instruction.function) {
        (Some(caller), Some(function)) => format!("{function}, called from {caller}"),
        (Some(caller), None) => format!("{instruction}, called from {caller}"),
        (None, _) => instruction.to_string(),
    };
    if *visit > 1 { format!("{place}, on visit {}", thousands(*visit)) } else { place }
}

fn access(Access { thread, is_write, place }: &Access) -> String {
    format!("thread {thread} {} in {place}", if *is_write { "writes" } else { "reads" })
}
