//! Where a search has spent its work, for when it ends without a verdict.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use surely_model::ReasonKind;

use crate::executor::Site;
use crate::{Gap, Tuning};

#[derive(Default)]
struct Cost {
    work: u64,
    paths: u64,
    place: Option<String>,
}

#[derive(Default)]
pub(crate) struct Hotspots(FxHashMap<Site, Cost>);

impl Hotspots {
    /// Notes that a path takes its turn at a site.
    pub fn open(&mut self, site: Site, tuning: &Tuning, describe: impl FnOnce() -> String) {
        let cost = self.0.entry(site).or_default();
        cost.paths += 1;
        if cost.work >= tuning.hotspot_work && cost.place.is_none() {
            cost.place = Some(describe());
        }
    }

    pub fn charge(&mut self, site: Site, work: u64) {
        self.0.entry(site).or_default().work += work;
    }

    /// The mean work of the turns that began at a site.
    pub fn typical(&self, site: Site) -> u64 {
        self.0.get(&site).map_or(0, |cost| cost.work / cost.paths.max(1))
    }

    pub fn greatest(&self, tuning: &Tuning) -> Vec<Gap> {
        let (most, least_percent) = tuning.named_hotspots;
        let total: u64 = self.0.values().map(|cost| cost.work).sum();
        let mut costs: Vec<&Cost> = self.0.values().filter(|cost| cost.place.is_some()).collect();
        costs.sort_by_key(|cost| (Reverse(cost.work), &cost.place));
        let gap = |cost: &Cost| {
            let percent = 100 * cost.work / total;
            let reason = if cost.work < tuning.hotspot_work * cost.paths {
                ReasonKind::ManyPaths { percent }
            } else {
                ReasonKind::HardQueries { percent }
            };
            let gap = Gap { reason, place: cost.place.clone(), paths: cost.paths };
            (percent >= least_percent).then_some(gap)
        };
        costs.into_iter().take(most).filter_map(gap).collect()
    }
}
