//! A campaign from start to end: for each stage, take what is stored and do what is missing.

use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use surely_model::Reason;
use surely_report::Halt;

use crate::input::Input;
use crate::store::Store;
use crate::workers::{Loss, Reply, Workers};
use crate::{Analyst, Better, Crash, Digest, Error, Finding, GiveUp, Isolation, Rank, Shard, save};

/// What a worker gets beyond its limits, before it is taken to hang.
const GRACE: Duration = Duration::from_secs(10);
/// To be raised by a release that corrects verdicts. Earlier findings then stay on disk, and are judged again.
/// The keys of edition 1 have no number.
const EDITION: u32 = 3;

/// What to do with a campaign's inputs.
#[derive(Clone, Debug)]
pub struct Plan {
    /// The folder for results.
    pub out: PathBuf,
    /// Other such folders, to take results from.
    pub merged: Vec<PathBuf>,
    /// The only part to look at.
    pub shard: Option<Shard>,
    /// How many inputs to work on at once.
    pub jobs: NonZeroUsize,
    /// Whether to search near each fragile crash.
    pub improves: bool,
    /// How many real runs to make of each input.
    pub runs: Option<u64>,
}

/// A pass over the inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Stage {
    Examine,
    Improve,
    Replay,
}

/// How far a stage has come. Files with equal contents count once.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    /// Which.
    pub stage: Stage,
    /// The results that it found stored.
    pub stored: usize,
    /// Those that it lacked.
    pub missing: usize,
    /// How many of those are done.
    pub done: usize,
}

struct Run<'a, A> {
    plan: &'a Plan,
    store: &'a Store,
    keys: Keys,
    /// Each with contents of its own.
    inputs: &'a [&'a Input],
    workers: Workers<'a, A>,
    observe: &'a mut dyn FnMut(Progress),
}

impl Plan {
    /// Judges these files. Once `cancel` is set, those that have no result yet are undecided.
    pub fn run<A: Analyst>(
        &self,
        files: &[PathBuf],
        analyst: &mut A,
        isolation: Isolation<'_, A>,
        cancel: &AtomicBool,
        observe: &mut dyn FnMut(Progress),
    ) -> Result<Vec<Crash>, Error> {
        let store = Store::open(&self.out, &self.merged, analyst.setup())?;
        let all = files.iter().map(|file| Input::new(file.clone(), A::MOST_BYTES));
        let all: Vec<Input> = all.filter(|input| self.shard.is_none_or(|shard| shard.holds(input))).collect();
        let (mut inputs, mut positions) = (Vec::new(), HashMap::new());
        for input in &all {
            positions.entry(input.digest).or_insert_with(|| {
                inputs.push(input);
                inputs.len() - 1
            });
        }
        let limits = match isolation {
            Isolation::Processes => analyst.limits(),
            // Threads share one limit on memory, so a process might get further.
            Isolation::Threads(_) => Digest::of([analyst.limits()]),
        };
        let keys = Keys { options: analyst.options(), limits };
        let workers = Workers { analyst, isolation, count: self.jobs, cancel };
        let mut run = Run { plan: self, store: &store, keys, inputs: &inputs, workers, observe };
        let mut findings = run.examine()?;
        if self.improves {
            run.improve(&mut findings)?;
        }
        if let Some(runs) = self.runs {
            run.replay(runs, &mut findings)?;
        }
        let crash = |Input { file, digest, size, start }| {
            let finding = findings[positions[&digest]].clone();
            Crash { file, size, input: start.unwrap_or_default(), group: finding.group(), finding }
        };
        Ok(all.into_iter().map(crash).collect())
    }
}

impl<A: Analyst> Run<'_, A> {
    fn examine(&mut self) -> Result<Vec<Finding>, Error> {
        let (store, inputs, keys) = (self.store, self.inputs, self.keys);
        // What no limit has affected is stored without the limits, so raising a limit redoes only the rest.
        let key = |index: usize, is_final: bool| match is_final {
            true => keys.lasting(inputs[index]),
            false => keys.limited(inputs[index], "limited"),
        };
        let mut machine = self.workers.analyst.machine();
        let mut holds = |finding: &Finding| machine.bears_out(&finding.basis);
        let stored = |index| match store.get(&key(index, true), &mut holds)? {
            None => store.get(&key(index, false), &mut holds),
            found => Ok(found),
        };
        let mut findings = (0..inputs.len()).map(stored).collect::<Result<Vec<Option<Finding>>, _>>()?;
        let missing: Vec<usize> = (0..findings.len()).filter(|&index| findings[index].is_none()).collect();
        let work = |analyst: &mut A, _, bytes: &[u8], give_up: GiveUp<'_, _>| analyst.examine(bytes, give_up);
        self.stage(Stage::Examine, findings.len() - missing.len(), &missing, 3, work, |index, result| {
            // Any other loss may be this machine's or this moment's, and is tried again next time.
            let is_lasting = matches!(result, Ok(Ok(_)) | Err(Loss::Overdue));
            let finding = result.map_err(Loss::reason).and_then(|read| read.map_err(Reason::new));
            let mut finding = finding.unwrap_or_else(Finding::unknown);
            machine.stamp(&mut finding.basis);
            if is_lasting {
                store.put(&key(index, finding.is_final()), &finding)?;
            }
            findings[index] = Some(finding);
            Ok(())
        })?;
        let cancelled = || Finding::unknown(Halt::Cancelled.reason());
        Ok(findings.into_iter().map(|finding| finding.unwrap_or_else(cancelled)).collect())
    }

    fn improve(&mut self, findings: &mut [Finding]) -> Result<(), Error> {
        let wanted =
            findings.iter().enumerate().filter(|(_, it)| it.rank() == Rank::Fragile && it.kind.is_some());
        let purposes =
            wanted.map(|(index, it)| (index, format!("near-{}-{:.12}", it.group(), it.basis.state())));
        let work = |analyst: &mut A, index: usize, bytes: &[u8], give_up: GiveUp<'_, _>| {
            Ok(analyst.improve(bytes, &findings[index], &|()| give_up(Ok(None))))
        };
        for (index, input) in self.complete(Stage::Improve, purposes, 1, work)? {
            let Some(input) = input else { continue };
            let file = format!("robust/{}-{:.12}", findings[index].group(), Digest::of_bytes(&input));
            save(&self.plan.out.join(&file), &input)?;
            findings[index].better = Some(Better { input, file });
        }
        Ok(())
    }

    fn replay(&mut self, runs: u64, findings: &mut [Finding]) -> Result<(), Error> {
        let unsets = |index: usize| findings[index].is_robust_without_env;
        let purpose = |index| {
            let unset = if unsets(index) { "-unset" } else { "" };
            (index, format!("{runs}-runs{unset}-{:.12}", findings[index].basis.state()))
        };
        let work = |analyst: &mut A, index, bytes: &[u8], _: GiveUp<'_, _>| {
            analyst.replay(bytes, runs, unsets(index))
        };
        let turns = u32::try_from(runs).unwrap_or(u32::MAX);
        for (index, tally) in self.complete(Stage::Replay, (0..findings.len()).map(purpose), turns, work)? {
            findings[index].replay = Some(tally.against(&findings[index]));
        }
        Ok(())
    }

    /// The results for some inputs, each stored under its purpose. That of a worker which is lost is left out.
    fn complete<T: Reply>(
        &mut self,
        stage: Stage,
        purposes: impl Iterator<Item = (usize, String)>,
        turns: u32,
        work: impl Fn(&mut A, usize, &[u8], GiveUp<'_, Result<T, String>>) -> Result<T, String> + Sync,
    ) -> Result<Vec<(usize, T)>, Error> {
        let (store, mut results, mut missing, mut keys) =
            (self.store, Vec::new(), Vec::new(), HashMap::new());
        for (index, purpose) in purposes {
            let key = self.keys.limited(self.inputs[index], &purpose);
            match store.get(&key, |_| true)? {
                Some(result) => results.push((index, result)),
                None => missing.push(index),
            }
            keys.insert(index, key);
        }
        self.stage(stage, results.len(), &missing, turns, work, |index, result| {
            if let Ok(Ok(result)) = result {
                let result = result.map_err(Error::Replay)?;
                store.put(&keys[&index], &result)?;
                results.push((index, result));
            }
            Ok(())
        })?;
        Ok(results)
    }

    /// Works on the inputs that are `missing`, each for at most `turns` times the time limit. `take` gets the
    /// result, or why the input cannot be read.
    fn stage<T: Reply>(
        &mut self,
        stage: Stage,
        stored: usize,
        missing: &[usize],
        turns: u32,
        work: impl Fn(&mut A, usize, &[u8], GiveUp<'_, T>) -> T + Sync,
        mut take: impl FnMut(usize, Result<Result<T, String>, Loss>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let Self { inputs, workers, observe, .. } = self;
        let mut progress = Progress { stage, stored, missing: missing.len(), done: 0 };
        observe(progress);
        let patience =
            workers.analyst.timeout().saturating_mul(turns).saturating_mul(2).saturating_add(GRACE);
        let work = |analyst: &mut A, index: usize, give_up: GiveUp<'_, _>| {
            inputs[index].bytes().map(|bytes| work(analyst, index, &bytes, &|result| give_up(Ok(result))))
        };
        workers.run(missing, patience, work, |index, result| {
            take(index, result)?;
            progress.done += 1;
            observe(progress);
            Ok(())
        })
    }
}

/// What names a result within its set-up, besides its input.
#[derive(Clone, Copy)]
struct Keys {
    options: Digest,
    limits: Digest,
}

impl Keys {
    fn lasting(self, input: &Input) -> String {
        format!("{}-{EDITION}-{:.12}", input.digest, self.options)
    }

    fn limited(self, input: &Input, purpose: &str) -> String {
        format!("{}-{purpose}-{:.12}", self.lasting(input), self.limits)
    }
}
