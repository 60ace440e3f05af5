//! When to merge the sides of a fork, and which of them to prune.

mod group;
mod order;

use rustc_hash::FxHashMap;
use surely_machine::{Fork, LUCK, Outcome, Path, is_of_hashes};
use surely_model::ReasonKind;

use self::group::Group;
use self::order::Order;
use crate::MergeLimit;
use crate::executor::{Executor, Retries, Site, site};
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
    /// The paths that a fork leaves, after merging and pruning where the policy does. Unless they merged, the
    /// witness's is the last.
    pub fn split<S: Clone + Send>(
        &mut self,
        executor: &mut Executor<'_, S>,
        path: Path<S>,
        fork: Fork,
    ) -> Vec<Path<S>> {
        let is_on_luck = executor.engine.world.terms.tags(fork.condition).intersects(LUCK);
        // The sides have a key at different places of a table, which a merge would make symbolic again.
        let stays_apart = is_of_hashes(&executor.engine.world.terms, fork.condition);
        let origin = path.constraints().clone();
        let mut paths = executor.sides(path, fork);
        if let Some((limit, is_trial)) = self.limit(executor, &paths, is_on_luck).filter(|_| !stays_apart) {
            let group = Group::new(origin, limit);
            paths = match is_trial {
                true => self.merge_on_trial(executor, group, paths),
                false => group.run(executor, &mut self.order, paths).paths,
            };
        }
        if executor.policy.prunes {
            let Executor { prover, engine, .. } = executor;
            let doomed: Vec<_> =
                paths.extract_if(.., |path| !prover.may_be_robust(engine, path.constraints())).collect();
            for path in doomed {
                let reason = ReasonKind::Pruned;
                executor.file(path, Outcome::Unexplored(reason), Retries::NONE);
                executor.counts.pruned += 1;
            }
        }
        paths
    }

    /// How long to wait for the sides of a fork to meet, if at all, and whether that is only a trial.
    fn limit<S: Clone + Send>(
        &mut self,
        executor: &mut Executor<'_, S>,
        sides: &[Path<S>],
        is_on_luck: bool,
    ) -> Option<(MergeLimit, bool)> {
        let Executor { system, engine, prover, tuning, policy, .. } = executor;
        match policy.merging {
            _ if sides.len() < 2 || sides[0].machine.is_wild() => None,
            Merging::Always => Some((MergeLimit { instructions: u64::MAX, work: u64::MAX }, false)),
            Merging::BeforePruning => {
                let is_needed = sides.iter().any(|path| !prover.may_be_robust(engine, path.constraints()));
                is_needed.then_some((tuning.luck_merge, false))
            }
            Merging::WherePaying | Merging::OnLuck if is_on_luck => {
                let is_detour = sides.iter().any(|path| system.detour(path).is_some());
                let limit = if is_detour { tuning.detour_merge } else { tuning.luck_merge };
                Some((limit, policy.merging == Merging::OnLuck))
            }
            Merging::WherePaying => {
                let forks = self.forks.entry(site(&sides[0].machine)).or_default();
                *forks += 1;
                (*forks > tuning.explosive_forks).then_some((tuning.input_merge, true))
            }
            Merging::Never | Merging::OnLuck => None,
        }
    }

    /// Merges paths, but takes that back if an address then varies. Runs that ended before the first merge
    /// are then filed twice, which changes no set.
    fn merge_on_trial<S: Clone + Send>(
        &mut self,
        executor: &mut Executor<'_, S>,
        group: Group<S>,
        mut paths: Vec<Path<S>>,
    ) -> Vec<Path<S>> {
        let (site, trials) = (site(&paths[0].machine), executor.tuning.merge_trials);
        let score = self.scores.get(&site).copied().unwrap_or(0);
        if score <= -trials {
            return paths;
        }
        let unmerged = paths.iter_mut().map(Path::fork).collect();
        let mut group = group.run(executor, &mut self.order, paths);
        if group.has_merged && score < trials {
            group.paths.iter_mut().for_each(|path| group.address_varies |= probe(executor, path.fork()));
        }
        let has_failed = group.has_merged && group.address_varies;
        let score = if has_failed { -trials } else { score + if group.has_merged { 1 } else { -1 } };
        self.scores.insert(site, score.min(2 * trials));
        if has_failed && group.can_be_undone { unmerged } else { group.paths }
    }
}

/// Runs a copy of a path a little way along its witness, and tells whether an address varies.
fn probe<S: Clone + Send>(executor: &mut Executor<'_, S>, mut path: Path<S>) -> bool {
    let ((forks, fuel), budget) = (executor.tuning.merge_probe, Retries::NONE.budget(executor.tuning));
    for _ in 0..forks {
        match executor.probe(&mut path, fuel, budget) {
            (_, feedback) if feedback.has_symbolic_address => return true,
            (Outcome::Forked(fork), _) => path.machine.constraints = fork.holds,
            _ => break,
        }
    }
    false
}
