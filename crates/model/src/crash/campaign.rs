//! A finished campaign: its crashes in order, and their groups.

use std::cmp::Ordering;
use std::path::PathBuf;

use indexmap::IndexMap;

use super::{Finding, Rank};
use crate::Verdict;

/// Every input of a campaign, judged. It holds no times, so equal work gives an equal campaign.
#[derive(Clone, Debug, PartialEq)]
pub struct Campaign {
    /// The program and its arguments.
    pub command: Vec<String>,
    /// The folder that the inputs were found in.
    pub folder: PathBuf,
    /// Best first.
    pub crashes: Vec<Crash>,
    /// In the order of their best crashes. Each crash is in exactly one.
    pub groups: Vec<Group>,
}

/// One input.
#[derive(Clone, Debug, PartialEq)]
pub struct Crash {
    /// Its path, which starts with the campaign's folder.
    pub file: PathBuf,
    /// Its length.
    pub size: u64,
    /// Its bytes, or the first [`Crash::MOST_KEPT`] of them.
    pub input: Vec<u8>,
    /// The id of its group.
    pub group: String,
    /// What is known of it.
    pub finding: Finding,
}

impl Crash {
    /// The most bytes of an input that a campaign holds.
    pub const MOST_KEPT: usize = 4096;
}

/// The inputs that go wrong in one way at one place. Those with no known crash are grouped by their verdict.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Group {
    /// Hex digits that depend only on the cause, or else `unknown` or `unreachable`.
    pub id: String,
    /// Indices into [`Campaign::crashes`], best first. There is at least one.
    pub crashes: Vec<usize>,
}

impl Campaign {
    /// Ranks and groups some crashes.
    pub fn new(command: Vec<String>, folder: PathBuf, mut crashes: Vec<Crash>) -> Self {
        crashes.sort_by(order);
        let mut groups = IndexMap::<_, Vec<_>>::new();
        for (index, crash) in crashes.iter().enumerate() {
            groups.entry(&crash.group).or_default().push(index);
        }
        let groups = groups.into_iter().map(|(id, crashes)| Group { id: id.clone(), crashes }).collect();
        Self { command, folder, crashes, groups }
    }

    /// A group's crashes, best first.
    pub fn members<'a>(&'a self, group: &'a Group) -> impl Iterator<Item = &'a Crash> {
        group.crashes.iter().map(|&index| &self.crashes[index])
    }

    /// The crash that stands for a group.
    pub fn best_of(&self, group: &Group) -> &Crash {
        &self.crashes[group.crashes[0]]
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
