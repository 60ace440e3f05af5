//! What has changed since an earlier campaign.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Campaign, Crash, Frame, Kind, Rank, Sanitizer};

/// As much of an earlier `report.json` as is compared.
#[derive(Clone, Debug, Deserialize)]
pub struct Baseline {
    groups: Vec<EarlierGroup>,
    crashes: Vec<EarlierCrash>,
}

/// A group of a baseline.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct EarlierGroup {
    /// Its id.
    pub id: String,
    /// The rank of its best crash.
    pub rank: Rank,
    /// The kind of that, unless its inputs were not known to crash.
    pub kind: Option<Kind>,
    /// Its place.
    pub place: Option<String>,
    crashes: Vec<usize>,
}

#[derive(Clone, Debug, Deserialize)]
struct EarlierCrash {
    file: PathBuf,
    size: u64,
    /// The first release gave none.
    hash: Option<String>,
    #[serde(default)]
    sanitizers: Vec<Sanitizer>,
}

/// How a bug stands to a baseline.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::IntoStaticStr)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Status {
    /// The baseline lacks it.
    New,
    /// Both have it.
    Remaining,
    /// Each of its inputs has been judged again, and none crashes in that way.
    Fixed,
    /// No input is known to crash in that way, but some of its own are missing or undecided, or the build lacks a
    /// sanitizer that the baseline's had.
    Unknown,
}

/// A campaign, set against a baseline.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Comparison {
    /// By the id of each of the campaign's groups that has a kind.
    pub statuses: HashMap<String, Status>,
    /// The baseline's groups that the campaign lacks.
    pub gone: Vec<(EarlierGroup, Status)>,
}

impl EarlierGroup {
    /// Whether a crash has its line, or its kind and its function. An edit that moves the line changes the id.
    fn is_like(&self, crash: &Crash) -> bool {
        let (Some(own), Some(other)) = (&self.place, crash.finding.place().map(Frame::to_string)) else {
            return false;
        };
        match own.rsplit_once(" (").zip(other.rsplit_once(" (")) {
            Some((own, other)) => own.1 == other.1 || own.0 == other.0 && crash.finding.kind == self.kind,
            // An address says nothing across builds.
            None => crash.finding.kind == self.kind,
        }
    }
}

impl Baseline {
    /// Matches groups by their ids, and else by their inputs.
    pub fn compare(&self, campaign: &Campaign) -> Comparison {
        let all = || campaign.crashes.iter();
        let by_hash: HashMap<&str, &Crash> = all().map(|it| (&*it.hash, it)).collect();
        let by_name: HashMap<(Option<&OsStr>, u64), &Crash> =
            all().map(|it| ((it.file.file_name(), it.size), it)).collect();
        let now = |earlier: &EarlierCrash| match &earlier.hash {
            Some(hash) => by_hash.get(&**hash).copied(),
            None => by_name.get(&(earlier.file.file_name(), earlier.size)).copied(),
        };
        let is_cleared = |earlier: &EarlierCrash| {
            now(earlier).is_some_and(|Crash { finding, .. }| {
                finding.verdict.is_decided()
                    && earlier.sanitizers.iter().all(|it| finding.sanitizers.contains(it))
            })
        };
        let ids: HashSet<&str> = campaign.groups.iter().map(|group| &*group.id).collect();
        let (mut remaining, mut gone) = (HashSet::new(), Vec::new());
        // A group that was already gone then has no inputs.
        for group in self.groups.iter().filter(|it| it.kind.is_some() && !it.crashes.is_empty()) {
            let inputs = || group.crashes.iter().map(|&index| self.crashes.get(index));
            let moved =
                inputs().filter_map(|it| now(it?)).filter(|it| group.is_like(it)).map(|it| &*it.group);
            let heirs: Vec<&str> = moved.chain(ids.get(&*group.id).copied()).collect();
            let is_settled = inputs().all(|it| it.is_some_and(is_cleared));
            gone.extend(
                heirs
                    .is_empty()
                    .then(|| (group.clone(), if is_settled { Status::Fixed } else { Status::Unknown })),
            );
            remaining.extend(heirs);
        }
        let bugs = campaign.groups.iter().filter(|group| campaign.best_of(group).finding.kind.is_some());
        let status = |id: &String| {
            (id.clone(), if remaining.contains(&**id) { Status::Remaining } else { Status::New })
        };
        Comparison { statuses: bugs.map(|group| status(&group.id)).collect(), gone }
    }
}
