//! Where a search has spent its work, for when it ends without a verdict.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;
use surely_machine::Reason;

use crate::Gap;
use crate::frontier::Site;

/// A site is described once it has had this much work, since describing takes time too.
const NOTABLE: u64 = 256;
const MOST_NAMED: usize = 3;
const LEAST_PERCENT: u64 = 5;

#[derive(Default)]
struct Account {
    work: u64,
    paths: u64,
    place: Option<String>,
}

#[derive(Default)]
pub(crate) struct Expenses(FxHashMap<Site, Account>);

impl Expenses {
    /// Notes that a path takes its turn at a site.
    pub fn open(&mut self, site: Site, describe: impl FnOnce() -> String) {
        let account = self.0.entry(site).or_default();
        account.paths += 1;
        if account.work >= NOTABLE && account.place.is_none() {
            account.place = Some(describe());
        }
    }

    pub fn charge(&mut self, site: Site, work: u64) {
        self.0.entry(site).or_default().work += work;
    }

    /// The mean work of the turns that began at a site.
    pub fn typical(&self, site: Site) -> u64 {
        self.0.get(&site).map_or(0, |account| account.work / account.paths.max(1))
    }

    pub fn greatest(&self) -> Vec<Gap> {
        let total: u64 = self.0.values().map(|account| account.work).sum();
        let mut accounts: Vec<&Account> = self.0.values().filter(|account| account.place.is_some()).collect();
        accounts.sort_by_key(|account| (Reverse(account.work), &account.place));
        let gap = |account: &Account| {
            let percent = 100 * account.work / total;
            let remedy = if account.work < NOTABLE * account.paths {
                "a smaller --size, --seed with --free, or --avoid leaves fewer paths"
            } else {
                "--seed with --free makes queries easier, and --from skips the code before a function"
            };
            let reason = Reason::new(format!("{percent}% of the work went into paths from one place"));
            let gap =
                Gap { reason: reason.remedy(remedy), place: account.place.clone(), paths: account.paths };
            (percent >= LEAST_PERCENT).then_some(gap)
        };
        accounts.into_iter().take(MOST_NAMED).filter_map(gap).collect()
    }
}
