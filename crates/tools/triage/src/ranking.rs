//! Which crashes share a cause, and which come first.

use std::cmp::Ordering;
use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use surely_model::Verdict;

use crate::finding::place;
use crate::{Campaign, Crash, Digest, Finding, Frame, Group, Kind, Rank};

/// The id of a group: a hash of what goes wrong and where. With debug information, it does not depend on how
/// or in which folder the program was built.
pub fn cause(kind: Kind, stack: &[Frame]) -> String {
    let spot = match kind {
        Kind::StackOverflow => recursion(stack),
        _ => None,
    };
    let spot = spot.or_else(|| place(stack).map(Frame::to_string)).unwrap_or_default();
    format!("{:.12}", Digest::of_bytes(format!("{} {spot}", kind.name())))
}

/// The stack may end in any function of a cycle, or in one that it calls. The first by name stands for all.
fn recursion(stack: &[Frame]) -> Option<String> {
    let mut counts = BTreeMap::<String, usize>::new();
    for function in stack.iter().map(|frame| frame.function.clone().unwrap_or_else(|| frame.to_string())) {
        *counts.entry(function).or_default() += 1;
    }
    counts.into_iter().find(|&(_, count)| count > 2).map(|(function, _)| function)
}

impl Finding {
    /// The id of its group.
    pub fn group(&self) -> String {
        match (self.kind, self.verdict) {
            (Some(kind), _) => cause(kind, &self.stack),
            (None, Verdict::Unreachable) => "unreachable".into(),
            (None, _) => "unknown".into(),
        }
    }
}

impl Campaign {
    /// Ranks and groups some crashes.
    pub fn new(command: Vec<String>, folder: PathBuf, mut crashes: Vec<Crash>) -> Self {
        crashes.sort_by(order);
        let (mut groups, mut positions) = (Vec::<Group>::new(), HashMap::new());
        for (index, crash) in crashes.iter().enumerate() {
            let position = *positions.entry(&crash.group).or_insert(groups.len());
            if position == groups.len() {
                groups.push(Group { id: crash.group.clone(), crashes: Vec::new() });
            }
            groups[position].crashes.push(index);
        }
        Self { command, folder, crashes, groups }
    }
}

/// By class, then by odds, then the graver kind, and then the shorter input.
fn order(left: &Crash, right: &Crash) -> Ordering {
    let class = |crash: &Crash| (crash.finding.rank(), crash.finding.verdict == Verdict::Unknown);
    let odds = |crash: &Crash| {
        let open = crash.finding.best_odds().filter(|_| crash.finding.rank() >= Rank::Fragile);
        open.map(|odds| (odds.low, odds.high, -odds.least_miss))
    };
    let rest = |crash: &Crash| (crash.finding.kind.is_none(), crash.finding.kind, crash.size);
    (class(left).cmp(&class(right)))
        .then_with(|| odds(right).partial_cmp(&odds(left)).unwrap_or(Ordering::Equal))
        .then_with(|| rest(left).cmp(&rest(right)))
        .then_with(|| left.file.cmp(&right.file))
}
