//! A campaign from start to end: for each stage, take what is stored and do what is missing.

use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use surely_report::{Reason, Verdict};

use crate::input::Input;
use crate::store::Store;
use crate::workers::{Loss, Workers};
use crate::{Better, Crash, Digest, Error, Finding, Rank, Shard, Tally, save};

/// What a worker gets beyond its limits, before it is taken to hang.
const GRACE: Duration = Duration::from_secs(10);

/// What judges inputs. Each call that takes an input is made in a copy of the process.
pub trait Analyst {
    /// The most bytes in an input.
    const MOST_BYTES: usize;

    /// The hash of all that a finding depends on, but for its input and the limits.
    fn setup(&self) -> Digest;
    /// The hash of whatever decides how far a search gets.
    fn limits(&self) -> Digest;
    /// The limit for each search, and for each real run.
    fn timeout(&self) -> Duration;
    /// Judges an input, in at most two searches.
    fn examine(&mut self, input: &[u8]) -> Finding;
    /// An input that crashes in every run, with the cause of this finding. It takes as long as one search.
    fn improve(&mut self, input: &[u8], finding: &Finding) -> Option<Vec<u8>>;
    /// Runs the program for real.
    fn replay(&self, input: &[u8], runs: u64, is_env_unset: bool) -> Result<Tally, String>;
}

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

struct Run<'a> {
    plan: &'a Plan,
    store: Store,
    limits: Digest,
    timeout: Duration,
    /// Each with contents of its own.
    inputs: Vec<&'a Input>,
    observe: &'a dyn Fn(Progress),
}

impl Plan {
    /// Judges these files. This process must have no other threads, and `observe` may start none.
    pub fn run<A: Analyst>(
        &self,
        analyst: &mut A,
        files: Vec<PathBuf>,
        observe: &dyn Fn(Progress),
    ) -> Result<Vec<Crash>, Error> {
        let store = Store::open(&self.out, &self.merged, analyst.setup())?;
        let all = files.into_iter().map(|file| Input::new(file, A::MOST_BYTES));
        let all: Vec<Input> = all.filter(|input| self.shard.is_none_or(|shard| shard.holds(input))).collect();
        let (mut inputs, mut positions) = (Vec::new(), HashMap::new());
        for input in &all {
            positions.entry(input.digest).or_insert_with(|| {
                inputs.push(input);
                inputs.len() - 1
            });
        }
        let run =
            Run { plan: self, store, limits: analyst.limits(), timeout: analyst.timeout(), inputs, observe };
        let mut findings = run.examine(analyst)?;
        if self.improves {
            run.improve(analyst, &mut findings)?;
        }
        if let Some(runs) = self.runs {
            run.replay(analyst, runs, &mut findings)?;
        }
        let crash = |Input { file, digest, size, start }| {
            let finding = findings[positions[&digest]].clone();
            Crash { file, size, input: start.unwrap_or_default(), group: finding.group(), finding }
        };
        Ok(all.into_iter().map(crash).collect())
    }
}

impl Run<'_> {
    fn examine(&self, analyst: &mut impl Analyst) -> Result<Vec<Finding>, Error> {
        // What no limit has affected is stored under the input alone, so raising a limit redoes only the rest.
        let key = |index: usize, is_final: bool| match is_final {
            true => self.inputs[index].digest.to_string(),
            false => self.limited_key(index, "limited"),
        };
        let stored = |index| match self.store.get(&key(index, true))? {
            None => self.store.get(&key(index, false)),
            found => Ok(found),
        };
        let mut findings = (0..self.inputs.len()).map(stored).collect::<Result<Vec<Option<Finding>>, _>>()?;
        let missing: Vec<usize> = (0..findings.len()).filter(|&index| findings[index].is_none()).collect();
        let (stored, work) = (findings.len() - missing.len(), |_, bytes: &[u8]| analyst.examine(bytes));
        self.stage(Stage::Examine, stored, &missing, 2, work, |index, result| {
            // Any other loss may be this machine's or this moment's, and is tried again next time.
            let is_lasting = matches!(result, Ok(Ok(_)) | Err(Loss::Overdue));
            let finding = result.unwrap_or_else(|loss| Ok(lost(loss))).unwrap_or_else(Finding::unknown);
            if is_lasting {
                self.store.put(&key(index, finding.is_final()), &finding)?;
            }
            findings[index] = Some(finding);
            Ok(())
        })?;
        Ok(findings.into_iter().map(|finding| finding.expect("each job has an outcome")).collect())
    }

    fn improve(&self, analyst: &mut impl Analyst, findings: &mut [Finding]) -> Result<(), Error> {
        let wanted =
            findings.iter().enumerate().filter(|(_, it)| it.rank() == Rank::Fragile && it.kind.is_some());
        let keys =
            wanted.map(|(index, it)| (index, self.limited_key(index, &format!("near-{}", it.group()))));
        let work = |index: usize, bytes: &[u8]| Ok(analyst.improve(bytes, &findings[index]));
        for (index, input) in self.complete(Stage::Improve, keys.collect(), 1, work)? {
            let Some(input) = input else { continue };
            let file = format!("robust/{}-{:.12}", findings[index].group(), Digest::of_bytes(&input));
            save(&self.plan.out.join(&file), &input)?;
            findings[index].better = Some(Better { input, file });
        }
        Ok(())
    }

    fn replay(&self, analyst: &impl Analyst, runs: u64, findings: &mut [Finding]) -> Result<(), Error> {
        let unsets = |index: usize| findings[index].is_robust_without_env;
        let purpose = |index| format!("{runs}-runs{}", if unsets(index) { "-unset" } else { "" });
        let keys = (0..findings.len()).map(|index| (index, self.limited_key(index, &purpose(index))));
        let work = |index, bytes: &[u8]| analyst.replay(bytes, runs, unsets(index));
        let turns = u32::try_from(runs).unwrap_or(u32::MAX);
        for (index, tally) in self.complete(Stage::Replay, keys.collect(), turns, work)? {
            findings[index].replay = Some(tally.against(&findings[index]));
        }
        Ok(())
    }

    fn limited_key(&self, index: usize, purpose: &str) -> String {
        format!("{}-{purpose}-{:.12}", self.inputs[index].digest, self.limits)
    }

    /// The results for some inputs, each under its key. That of a worker which is lost is left out.
    fn complete<T: Serialize + DeserializeOwned>(
        &self,
        stage: Stage,
        keys: HashMap<usize, String>,
        turns: u32,
        work: impl FnMut(usize, &[u8]) -> Result<T, String>,
    ) -> Result<Vec<(usize, T)>, Error> {
        let (mut results, mut missing) = (Vec::new(), Vec::new());
        for (&index, key) in &keys {
            match self.store.get(key)? {
                Some(result) => results.push((index, result)),
                None => missing.push(index),
            }
        }
        missing.sort_unstable();
        self.stage(stage, results.len(), &missing, turns, work, |index, result| {
            if let Ok(Ok(result)) = result {
                let result = result.map_err(Error::Replay)?;
                self.store.put(&keys[&index], &result)?;
                results.push((index, result));
            }
            Ok(())
        })?;
        Ok(results)
    }

    /// Works on the inputs that are `missing`, each for at most `turns` times the time limit. `take` gets the
    /// result, or why the input cannot be read.
    fn stage<T: Serialize + DeserializeOwned>(
        &self,
        stage: Stage,
        stored: usize,
        missing: &[usize],
        turns: u32,
        mut work: impl FnMut(usize, &[u8]) -> T,
        mut take: impl FnMut(usize, Result<Result<T, String>, Loss>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let mut progress = Progress { stage, stored, missing: missing.len(), done: 0 };
        (self.observe)(progress);
        let patience = self.timeout.saturating_mul(turns).saturating_mul(2).saturating_add(GRACE);
        let work = |index: usize| self.inputs[index].bytes().map(|bytes| work(index, &bytes));
        Workers { count: self.plan.jobs, patience }.run(missing, work, |index, result| {
            take(index, result)?;
            progress.done += 1;
            (self.observe)(progress);
            Ok(())
        })
    }
}

fn lost(loss: Loss) -> Finding {
    let (what, remedy) = match loss {
        Loss::Overdue => ("time ran out".into(), "raise --timeout"),
        Loss::Killed(signal) => {
            (format!("the analysis was ended by {signal}"), "if memory ran short, lower --jobs or --memory")
        }
        Loss::Failed => ("the analysis failed".into(), "please report this as a bug in surely"),
    };
    let mut reason = Reason::new(what);
    reason.remedy = Some(remedy.into());
    Finding { reasons: vec![reason], ..Finding::new(Verdict::Unknown) }
}
