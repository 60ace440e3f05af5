//! When to merge the sides of a fork, and running them until they meet.

mod group;
mod order;

use rustc_hash::FxHashMap;
use surely_machine::{Fork, LUCK, Outcome, Path, System};
use surely_solver::Facts;

use self::group::Group;
use self::order::Order;
use crate::MergeLimit;
use crate::executor::{Executor, Next, Pending, Retries, Site, site};
use crate::policy::Merging;

#[derive(Default)]
pub(crate) struct Merger {
    order: Order,
    /// How often the input has forked at each site.
    forks: FxHashMap<Site, u64>,
    /// The trials that merged well, less those that merged nothing.
    scores: FxHashMap<Site, i32>,
}

impl Merger {
    /// The paths that a fork leaves, after merging where the policy does. Unless they merged, the witness's is
    /// the last.
    pub fn split<S: System>(
        &mut self,
        executor: &mut Executor<'_, S>,
        path: Path<S::State>,
        fork: Fork,
    ) -> Vec<Path<S::State>> {
        let is_on_luck = executor.engine.world.terms.tags(fork.condition).intersects(LUCK);
        let origin = path.facts().clone();
        let paths = executor.sides(path, fork);
        let Executor { system, engine, prover, tuning, worker, .. } = executor;
        let (limit, is_trial) = match worker.policy.merging {
            _ if paths.len() < 2 || paths[0].machine.is_wild() => return paths,
            Merging::Always => (MergeLimit { instructions: u64::MAX, work: u64::MAX }, false),
            Merging::BeforePruning
                if paths.iter().any(|path| !prover.may_be_robust(engine, path.facts())) =>
            {
                (tuning.luck_merge, false)
            }
            merging @ (Merging::WherePaying | Merging::OnLuck) if is_on_luck => {
                let is_detour = paths.iter().any(|path| system.detour(path).is_some());
                (if is_detour { tuning.detour_merge } else { tuning.luck_merge }, merging == Merging::OnLuck)
            }
            Merging::WherePaying if self.count_fork(site(&paths[0].machine)) >= tuning.explosive_forks => {
                (tuning.input_merge, true)
            }
            Merging::Never | Merging::BeforePruning | Merging::WherePaying | Merging::OnLuck => return paths,
        };
        if is_trial {
            return self.merge_on_trial(executor, origin, paths, limit);
        }
        let mut group = Group::new(origin, limit);
        self.run_in_step(executor, &mut group, paths);
        group.into_paths()
    }

    /// Gives the number of earlier forks at the site.
    fn count_fork(&mut self, site: Site) -> u64 {
        *self.forks.entry(site).and_modify(|forks| *forks += 1).or_default()
    }

    /// Merges paths, but takes that back if an address then varies. Runs that ended before the first merge
    /// are then filed twice, which changes no set.
    fn merge_on_trial<S: System>(
        &mut self,
        executor: &mut Executor<'_, S>,
        origin: Facts,
        mut paths: Vec<Path<S::State>>,
        limit: MergeLimit,
    ) -> Vec<Path<S::State>> {
        let (site, trials) = (site(&paths[0].machine), executor.tuning.merge_trials);
        let score = self.scores.get(&site).copied().unwrap_or(0);
        if score <= -trials {
            return paths;
        }
        let (unmerged, mut group) = (paths.iter_mut().map(Path::fork).collect(), Group::new(origin, limit));
        let mut address_varies = self.run_in_step(executor, &mut group, paths);
        let (has_merged, can_be_undone) = (group.has_merged(), group.can_be_undone());
        let mut merged = group.into_paths();
        if has_merged && score < trials {
            merged.iter_mut().for_each(|path| address_varies |= probe(executor, path.fork()));
        }
        let has_failed = has_merged && address_varies;
        let score = if has_failed { -trials } else { score + if has_merged { 1 } else { -1 } };
        self.scores.insert(site, score.min(2 * trials));
        if has_failed && can_be_undone { unmerged } else { merged }
    }

    /// Runs paths a block at a time, the one behind first, and merges those that meet. Tells whether an address varied.
    fn run_in_step<S: System>(
        &mut self,
        executor: &mut Executor<'_, S>,
        group: &mut Group<S::State>,
        paths: Vec<Path<S::State>>,
    ) -> bool {
        let (system, tuning, mut address_varies) = (executor.system, executor.tuning, false);
        paths.into_iter().for_each(|path| group.add(system, &mut executor.engine, path));
        while !executor.should_stop()
            && let Some(path) = group.next(&mut executor.engine, tuning, &mut self.order)
        {
            let (instructions, work) = (executor.engine.instructions, executor.engine.work());
            let fuel = path.machine.fuel_for_one_block();
            let (next, feedback) = executor.advance(path, fuel, Retries::NONE);
            address_varies |= feedback.has_symbolic_address;
            match next {
                Next::Nothing => group.lose_runs(),
                Next::Same(path) | Next::Narrowed(path) | Next::Fork(path, _) if path.machine.is_wild() => {
                    group.lose_runs();
                    executor.deferred.push(Pending::new(path));
                }
                Next::Same(path) => group.add(system, &mut executor.engine, path),
                Next::Narrowed(path) => {
                    group.lose_runs();
                    group.add(system, &mut executor.engine, path);
                }
                Next::Fork(path, fork) => {
                    let is_on_luck = executor.engine.world.terms.tags(fork.condition).intersects(LUCK);
                    group.spend(0, if is_on_luck { 0 } else { tuning.input_fork_work });
                    if fork.fails.is_none() {
                        group.lose_runs();
                    }
                    for side in executor.sides(path, *fork) {
                        group.add(system, &mut executor.engine, side);
                    }
                }
            }
            // A hook or an effect takes time without running an instruction.
            group.spend((executor.engine.instructions - instructions).max(1), executor.engine.work() - work);
        }
        address_varies
    }
}

/// Runs a copy of a path a little way along its witness, and tells whether an address varies.
fn probe<S: System>(executor: &mut Executor<'_, S>, mut path: Path<S::State>) -> bool {
    let ((forks, fuel), budget) = (executor.tuning.merge_probe, Retries::NONE.budget(executor.tuning));
    for _ in 0..forks {
        match executor.probe(&mut path, fuel, budget) {
            (_, feedback) if feedback.has_symbolic_address => return true,
            (Outcome::Forked(fork), _) => path.machine.facts = fork.holds,
            _ => break,
        }
    }
    false
}
