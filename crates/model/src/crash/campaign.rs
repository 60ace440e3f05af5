//! A finished campaign: its crashes in order, and their groups.

use std::cmp::{Ordering, Reverse};
use std::path::PathBuf;

use indexmap::IndexMap;

use super::{Comparison, Fatal, Finding, Kind, Rank};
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
    /// How those stand to a baseline, if one was given.
    pub comparison: Option<Comparison>,
}

/// One input.
#[derive(Clone, Debug, PartialEq)]
pub struct Crash {
    /// Its path, which starts with the campaign's folder.
    pub file: PathBuf,
    /// Its length.
    pub size: u64,
    /// Hex digits that depend only on its bytes.
    pub hash: String,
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

/// The inputs that have one [cause](super::cause). Those with no known crash are grouped by their verdict.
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
        Self { command, folder, crashes, groups, comparison: None }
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

/// An input that can move an access over so many bytes outside its object does harm even where the process lives.
const WIDE_REACH: u64 = 16;

/// The least comes first: what corrupts memory, then what is fatal or reaches far, and then the graver kind. Among
/// overflows, how far they reach counts for more than where their object lies.
fn stakes(finding: &Finding) -> Option<impl Ord> {
    let (kind, reach) = (finding.kind?, finding.reach().unwrap_or(0));
    let danger = if reach >= WIDE_REACH { Fatal::Always } else { finding.fatal_to_users() };
    let overflow = if kind.corrupts() { Kind::HeapOverflowWrite } else { Kind::HeapOverflowRead };
    let gravity = if kind.is_overflow() { overflow } else { kind };
    Some((!kind.corrupts(), danger, gravity, Reverse(reach), finding.fatal_to_users(), kind))
}

/// By class, then by odds, then by what is at stake, and then the shorter input.
fn order(left: &Crash, right: &Crash) -> Ordering {
    let class = |crash: &Crash| (crash.finding.rank(), crash.finding.verdict == Verdict::Unknown);
    let odds = |crash: &Crash| {
        let open = crash.finding.best_odds().filter(|_| crash.finding.rank() >= Rank::Fragile);
        open.map(|odds| (odds.low, odds.high, -odds.least_miss))
    };
    (class(left).cmp(&class(right)))
        .then_with(|| odds(right).partial_cmp(&odds(left)).unwrap_or(Ordering::Equal))
        .then_with(|| left.finding.kind.is_none().cmp(&right.finding.kind.is_none()))
        .then_with(|| stakes(&left.finding).cmp(&stakes(&right.finding)))
        .then_with(|| left.size.cmp(&right.size))
        .then_with(|| left.file.cmp(&right.file))
}
