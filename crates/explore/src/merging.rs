//! When to merge the sides of a fork, and running them until they meet.

use rustc_hash::FxHashMap;
use surely_machine::{Fork, LUCK, Outcome, Path, System};
use surely_solver::Facts;

use crate::algorithm::Merging;
use crate::frontier::{Effort, Site, Waiting, site};
use crate::group::{Group, Patience};
use crate::search::{Next, Search};

/// Paths that luck has parted must be merged if any of them is to be robust.
const PATIENCE_WITH_LUCK: Patience = Patience { instructions: 50_000, work: 3_000 };
/// Paths that the input has parted are merged only where they multiply, and only if they meet soon.
const PATIENCE_WITH_INPUT: Patience = Patience { instructions: 400, work: 300 };
/// A detour must not hold up the usual runs.
const PATIENCE_WITH_DETOUR: Patience = Patience { instructions: 50_000, work: 300 };
const ENDLESS_PATIENCE: Patience = Patience { instructions: u64::MAX, work: u64::MAX };
/// The further work that a fork on the input counts as, since it is not what the group is for.
const INPUT_FORK: u64 = 24;
/// How many forks at a site show that it multiplies paths.
const CROWD: u64 = 12;
/// How far a merged path is tried out, to see whether the merge blurs an address.
const PROBED_FORKS: u32 = 3;
const PROBED_INSTRUCTIONS: u64 = 200;
/// How many trials it takes to trust a site, or to give it up.
const TRIALS: i32 = 4;

/// What has happened at each site of forks.
#[derive(Default)]
pub(crate) struct Record {
    forks: FxHashMap<Site, u64>,
    /// The trials that merged well, less those that merged nothing.
    scores: FxHashMap<Site, i32>,
}

impl Record {
    /// Counts a fork, and tells whether its site multiplies paths.
    fn is_crowded(&mut self, site: Site) -> bool {
        *self.forks.entry(site).and_modify(|forks| *forks += 1).or_default() >= CROWD
    }
}

impl<S: System> Search<'_, '_, S> {
    /// The paths that a fork leaves, after merging where the algorithm does. Unless they merged, the
    /// witness's is the last.
    pub fn merged_sides(&mut self, path: Path<S::State>, fork: Fork) -> Vec<Path<S::State>> {
        let is_on_luck = self.engine.world.terms.tags(fork.condition).intersects(LUCK);
        self.has_input_forks |= !is_on_luck;
        let origin = path.facts().clone();
        let paths = self.sides(path, fork);
        let merging = self.policy.merging;
        let patience = match merging {
            _ if paths.len() < 2 || paths[0].machine.is_wild() => return paths,
            Merging::Always => ENDLESS_PATIENCE,
            Merging::BeforePruning if paths.iter().any(|path| !self.may_be_robust(path)) => {
                PATIENCE_WITH_LUCK
            }
            Merging::WherePaying | Merging::OnLuck if is_on_luck => {
                let is_detour = paths.iter().any(|path| self.system.detour(path).is_some());
                let patience = if is_detour { PATIENCE_WITH_DETOUR } else { PATIENCE_WITH_LUCK };
                if merging == Merging::OnLuck {
                    return self.merge_on_trial(origin, paths, patience);
                }
                patience
            }
            Merging::WherePaying if self.record.is_crowded(site(&paths[0].machine)) => {
                return self.merge_on_trial(origin, paths, PATIENCE_WITH_INPUT);
            }
            Merging::Never | Merging::BeforePruning | Merging::WherePaying | Merging::OnLuck => return paths,
        };
        let mut group = Group::new(origin, patience);
        self.run_in_step(&mut group, paths);
        group.disband()
    }

    /// Merges paths, but takes that back if an address then varies. Runs that ended before the first merge
    /// are then filed twice, which changes no set.
    fn merge_on_trial(
        &mut self,
        origin: Facts,
        mut paths: Vec<Path<S::State>>,
        patience: Patience,
    ) -> Vec<Path<S::State>> {
        let site = site(&paths[0].machine);
        let score = self.record.scores.get(&site).copied().unwrap_or(0);
        if score <= -TRIALS {
            return paths;
        }
        let unmerged: Vec<_> = paths.iter_mut().map(Path::fork).collect();
        let (mut group, choices) = (Group::new(origin, patience), self.engine.choices);
        self.run_in_step(&mut group, paths);
        let (has_merged, can_be_undone) = (group.has_merged(), group.can_be_undone());
        let mut merged = group.disband();
        if has_merged && score < TRIALS {
            merged.iter_mut().for_each(|path| self.probe(path.fork()));
        }
        let blurs = has_merged && self.engine.choices > choices;
        self.record.scores.insert(
            site,
            if blurs { -TRIALS } else { (score + if has_merged { 1 } else { -1 }).min(2 * TRIALS) },
        );
        if blurs && can_be_undone { unmerged } else { merged }
    }

    /// Runs a copy of a path a little way along its witness.
    fn probe(&mut self, mut path: Path<S::State>) {
        for _ in 0..PROBED_FORKS {
            let Outcome::Forked(fork) = self.system.advance(&mut path, self.engine, PROBED_INSTRUCTIONS)
            else {
                return;
            };
            path.machine.facts = fork.holds;
        }
    }

    /// Runs paths a block at a time, the one behind first, and merges those that meet.
    fn run_in_step(&mut self, group: &mut Group<S::State>, paths: Vec<Path<S::State>>) {
        paths.into_iter().for_each(|path| group.add(self.system, self.engine, path));
        while !self.should_pause()
            && let Some(path) = group.next(self.engine, &mut self.order)
        {
            let (instructions, work) = (self.engine.instructions, self.engine.work());
            let fuel = path.machine.fuel_for_one_block();
            match self.advance(path, fuel, Effort::default()) {
                Next::Nothing => group.lose_runs(),
                Next::Same(path) | Next::Narrowed(path) | Next::Fork(path, _) if path.machine.is_wild() => {
                    group.lose_runs();
                    self.wait(Waiting::new(path));
                }
                Next::Same(path) => group.add(self.system, self.engine, path),
                Next::Narrowed(path) => {
                    group.lose_runs();
                    group.add(self.system, self.engine, path);
                }
                Next::Fork(path, fork) => {
                    let is_on_luck = self.engine.world.terms.tags(fork.condition).intersects(LUCK);
                    group.spend(0, if is_on_luck { 0 } else { INPUT_FORK });
                    if fork.fails.is_none() {
                        group.lose_runs();
                    }
                    self.sides(path, *fork)
                        .into_iter()
                        .for_each(|side| group.add(self.system, self.engine, side));
                }
            }
            // A hook or an effect takes time without running an instruction.
            group.spend((self.engine.instructions - instructions).max(1), self.engine.work() - work);
        }
    }
}
