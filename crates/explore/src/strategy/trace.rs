//! The way that a run took at each fork, and mutations of it.
//!
//! A trace says nothing of bytes. So a word can be made longer, or a record repeated, and the solver finds
//! the input that goes with it.

use std::collections::VecDeque;

use fastrand::Rng;
use rustc_hash::FxHashMap;

use crate::Tuning;
use crate::executor::Site;

#[derive(Clone, Default)]
pub(crate) struct Trace(Vec<(Site, bool)>);

/// The ways to take at each site, in order. When one site's forks change, the others' still apply.
#[derive(Default)]
pub(crate) struct Plan(FxHashMap<Site, VecDeque<bool>>);

impl Plan {
    pub fn next(&mut self, site: Site) -> Option<bool> {
        self.0.get_mut(&site)?.pop_front()
    }
}

impl Trace {
    pub fn push(&mut self, site: Site, way: bool) {
        self.0.push((site, way));
    }

    /// A plan that differs a little from this trace, and may go on as the `other` does.
    pub fn mutate(mut self, other: &Self, tuning: &Tuning, rng: &mut Rng) -> Plan {
        for _ in 0..*rng.choice(&[1, 1, 2, 4]).unwrap_or(&1) {
            if !self.0.is_empty() {
                self.change(other, tuning, rng);
            }
        }
        let mut plan = Plan::default();
        self.0.into_iter().for_each(|(site, way)| plan.0.entry(site).or_default().push_back(way));
        plan
    }

    fn change(&mut self, other: &Self, tuning: &Tuning, rng: &mut Rng) {
        let steps = &mut self.0;
        // Half of the changes are near the end, where the run failed.
        let span = if rng.bool() { steps.len() } else { rng.usize(1..=steps.len()) };
        let at = steps.len() - rng.usize(1..=span);
        let (site, way) = steps[at];
        let later = (at + 1..steps.len()).take(tuning.longest_round).filter(|&index| steps[index].0 == site);
        let round = at..later.take(1 << rng.u32(..3)).last().unwrap_or(at + 1);
        match rng.u32(..10) {
            0..2 => steps[at].1 = !way,
            2..4 => {
                steps[at].1 = !way;
                steps.truncate(at + 1);
            }
            4..6 => drop(steps.splice(at..at, vec![(site, !way); 1 << rng.u32(..3)])),
            6 => drop(steps.splice(at..at, steps[round].to_vec())),
            7 => drop(steps.drain(round)),
            _ => {
                let meetings: Vec<usize> =
                    (0..other.0.len()).filter(|&index| other.0[index].0 == site).collect();
                steps.splice(
                    at..,
                    rng.choice(meetings).map_or(&[][..], |from| &other.0[from..]).iter().copied(),
                );
            }
        }
    }
}
