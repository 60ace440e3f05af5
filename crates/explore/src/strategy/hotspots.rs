//! Where a search has spent its work, for when it ends without a verdict.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use surely_machine::{INPUT, LUCK, tag};
use surely_model::{ReasonKind, Source};
use surely_term::Tags;

use crate::executor::Site;
use crate::{Gap, Tuning};

/// The sources, with those first that are most often the cause where several meet. Addresses are in most conditions.
const COSTLIEST: [Source; 14] = {
    use Source::*;
    [Random, Time, Pid, Files, Env, Uninit, ShortIo, Faults, Undefined, Canary, Stdin, Heap, Stack, Image]
};

/// The source of luck to blame for the cost of a condition, unless the input is.
pub(crate) fn costly_luck(tags: Tags) -> Option<Source> {
    let is_address = |source| matches!(source, Source::Heap | Source::Stack | Source::Image);
    let source = COSTLIEST.into_iter().find(|&source| tags.intersects(tag(source)))?;
    (tags.intersects(LUCK) && !(is_address(source) && tags.intersects(INPUT))).then_some(source)
}

#[derive(Default)]
struct Cost {
    work: u64,
    /// The solver's part of that.
    solving: u64,
    paths: u64,
    /// The work of the turns there, by the luck that the last condition of each is blamed on.
    by_luck: BTreeMap<Option<Source>, u64>,
    place: Option<String>,
}

#[derive(Default)]
pub(crate) struct Hotspots(FxHashMap<Site, Cost>);

impl Hotspots {
    /// Notes that a path waits or takes its turn at a site. Only a costly one is worth describing.
    pub fn describe(&mut self, site: Site, tuning: &Tuning, describe: impl FnOnce() -> String) {
        if let Some(cost) = self.0.get_mut(&site).filter(|cost| cost.work >= tuning.hotspot_work) {
            cost.place.get_or_insert_with(describe);
        }
    }

    /// Counts a turn.
    pub fn charge(&mut self, site: Site, [work, solving]: [u64; 2], tags: Tags) {
        let cost = self.0.entry(site).or_default();
        (cost.work, cost.paths) = (cost.work + work, cost.paths + 1);
        *cost.by_luck.entry(costly_luck(tags)).or_default() += work;
        cost.solving += solving;
    }

    /// The mean work of the turns that were charged to a site.
    pub fn typical(&self, site: Site) -> u64 {
        self.0.get(&site).map_or(0, |cost| cost.work / cost.paths)
    }

    /// `total` is all the work, in turns or not.
    pub fn greatest(&self, tuning: &Tuning, total: u64) -> Vec<Gap> {
        let (most, least_percent) = tuning.named_hotspots;
        let mut costs: Vec<&Cost> = self.0.values().filter(|cost| cost.place.is_some()).collect();
        costs.sort_by_key(|cost| (Reverse(cost.work), &cost.place));
        let gap = |cost: &Cost| {
            let percent = 100 * cost.work / total;
            let luck = cost.by_luck.iter().max_by_key(|&(_, work)| work).and_then(|(&luck, _)| luck);
            let reason = if cost.work < tuning.hotspot_work * cost.paths {
                ReasonKind::ManyPaths { percent, luck }
            } else if cost.solving * 10 < cost.work {
                ReasonKind::LongRun { percent }
            } else {
                ReasonKind::HardQueries { percent, luck }
            };
            let gap = Gap { reason, place: cost.place.clone(), paths: cost.paths };
            (percent >= least_percent).then_some(gap)
        };
        costs.into_iter().take(most).filter_map(gap).collect()
    }
}
