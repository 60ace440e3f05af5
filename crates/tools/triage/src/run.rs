//! A campaign from start to end: for each stage, take what is stored and do what is missing.

use std::collections::{HashMap, HashSet};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use crate::analyzer::{Analyzer, MOST_SEARCHES, Target};
use crate::hash::ContentHash;
use crate::host::HostState;
use crate::keys::{Keys, group, setup};
use surely_analysis::{Control, GiveUp, Reply};
use surely_image::Machine;
use surely_model::crash::{Campaign, Crash, Finding, Rank, SavedInput, Shipped};
use surely_model::{Allocator, Error, Problem, ReasonKind};

use crate::input::Input;
use crate::store::Store;
use crate::workers::{Workers, undecided};
use crate::{Shard, Stage, StageProgress, compare, names, save};

/// What a worker gets beyond its limits, before it is taken to hang.
const GRACE: Duration = Duration::from_secs(10);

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
    /// Whether each input has a copy of this process, which must have no other threads.
    pub forks: bool,
    /// Whether to search near each fragile crash.
    pub improves: bool,
    /// Whether to look for a shortest input of each group.
    pub minimises: bool,
    /// The build that users run, to judge each input on too.
    pub shipped: Option<PathBuf>,
    /// How many real runs to make of each input.
    pub runs: Option<u64>,
}

struct Run<'a> {
    plan: &'a Plan,
    store: &'a Store,
    keys: Keys,
    /// Each with contents of its own.
    inputs: &'a [&'a Input],
    workers: Workers<'a>,
    observe: &'a mut dyn FnMut(StageProgress),
}

impl Plan {
    /// Judges these files as inputs of `problem`. Once `control` cancels, those with no result yet are undecided.
    pub fn run(
        &self,
        problem: &Problem,
        files: &[PathBuf],
        control: &Control,
        observe: &mut dyn FnMut(StageProgress),
    ) -> Result<Vec<Crash>, Error> {
        if self.runs.is_some() {
            // With no runs, this only finds what would stop them, before a long analysis does.
            surely_replay::replay(problem, None, 0, control.cancel_flag())?;
        }
        let for_users = |program: &PathBuf| Problem {
            program: program.clone(),
            allocator: Allocator::Real,
            ..problem.clone()
        };
        let shipped = self.shipped.as_ref().map(for_users);
        // A build that will not do is refused before the other takes its time.
        if let Some(shipped) = &shipped
            && surely_analysis::has_asan(&surely_analysis::open(shipped)?)?
        {
            let remedy = "give --shipped the build that users run";
            return Err(Error::Triage(format!(
                "{} has AddressSanitizer; {remedy}",
                shipped.program.display()
            )));
        }
        let mut crashes = self.run_on(problem, files, control, observe)?;
        if let Some(shipped) = shipped {
            let plan = Self { improves: false, minimises: false, runs: None, ..self.clone() };
            let mut observe = |progress| observe(StageProgress { stage: Stage::Shipped, ..progress });
            for (crash, Crash { finding, .. }) in
                crashes.iter_mut().zip(plan.run_on(&shipped, files, control, &mut observe)?)
            {
                let (place, Finding { verdict, kind, odds, luck, .. }) = (finding.place().cloned(), finding);
                crash.finding.shipped = Some(Shipped { verdict, kind, place, odds, luck });
            }
        }
        Ok(crashes)
    }

    /// The crashes come in an order that depends only on the files.
    fn run_on(
        &self,
        problem: &Problem,
        files: &[PathBuf],
        control: &Control,
        observe: &mut dyn FnMut(StageProgress),
    ) -> Result<Vec<Crash>, Error> {
        let (image, mut crashes) = (&Arc::new(surely_analysis::open(problem)?), Vec::new());
        for (input_name, files) in names::batches(problem, files) {
            let problem = &Problem { input_name, ..problem.clone() };
            crashes.extend(self.run_batch(Target { problem, image, control }, files, observe)?);
        }
        Ok(crashes)
    }

    fn run_batch(
        &self,
        target: Target<'_>,
        files: Vec<PathBuf>,
        observe: &mut dyn FnMut(StageProgress),
    ) -> Result<Vec<Crash>, Error> {
        let mut analyzer = Analyzer::new(target)?;
        if self.forks {
            analyzer.prepare_for_copies()?;
        }
        let store = Store::open(&self.out, &self.merged, setup(&analyzer.as_asked))?;
        let all = files.into_iter().map(Input::new);
        let all: Vec<Input> = all.filter(|input| self.shard.is_none_or(|shard| shard.holds(input))).collect();
        let mut seen = HashSet::new();
        let inputs: Vec<&Input> = all.iter().filter(|input| seen.insert(input.hash)).collect();
        let keys = Keys::new(target.problem, self.forks);
        let workers = Workers { analyzer, forks: self.forks, count: self.jobs };
        let mut run = Run { plan: self, store: &store, keys, inputs: &inputs, workers, observe };
        let mut findings = run.judge()?;
        if self.improves {
            run.improve(&mut findings)?;
        }
        if self.minimises {
            run.minimise(&mut findings)?;
        }
        if let Some(runs) = self.runs {
            run.replay(runs, &mut findings)?;
        }
        let findings: HashMap<_, _> = inputs.iter().map(|input| input.hash).zip(findings).collect();
        let crash = |Input { file, hash, size, start }| {
            let finding = findings[&hash].clone();
            Crash {
                file,
                size,
                hash: hash.to_string(),
                input: start.unwrap_or_default(),
                group: group(&finding),
                finding,
            }
        };
        Ok(all.into_iter().map(crash).collect())
    }
}

impl Run<'_> {
    fn judge(&mut self) -> Result<Vec<Finding>, Error> {
        let (store, inputs, keys) = (self.store, self.inputs, self.keys);
        // What no limit has affected is stored without the limits, so raising a limit redoes only the rest.
        let key = |index: usize, is_final: bool| match is_final {
            true => keys.lasting(inputs[index]),
            false => keys.limited(inputs[index], "limited"),
        };
        let mut host = HostState::new(self.workers.analyzer.as_asked.machine_settings());
        let mut holds = |finding: &Finding| host.matches(&finding.dependencies);
        let stored = |index| match store.get(&key(index, true), &mut holds)? {
            None => store.get(&key(index, false), &mut holds),
            found => Ok(found),
        };
        let mut findings = (0..inputs.len()).map(stored).collect::<Result<Vec<Option<Finding>>, _>>()?;
        let missing: Vec<usize> = (0..findings.len()).filter(|&index| findings[index].is_none()).collect();
        let work =
            |analyzer: &mut Analyzer, _, bytes: &[u8], give_up: GiveUp<'_, _>| analyzer.judge(bytes, give_up);
        self.stage(
            Stage::Judging,
            findings.len() - missing.len(),
            &missing,
            MOST_SEARCHES,
            work,
            |index, result| {
                // Any other failure may be this machine's or this moment's, and is tried again next time.
                let is_lasting = matches!(result, Ok(Ok(_)) | Err(ReasonKind::Timeout));
                let finding = result.and_then(|read| read.map_err(ReasonKind::Error));
                let mut finding = finding.unwrap_or_else(undecided);
                finding.dependencies.state = host.state_of(&finding.dependencies);
                if is_lasting {
                    store.put(&key(index, finding.is_final()), &finding)?;
                }
                findings[index] = Some(finding);
                Ok(())
            },
        )?;
        let cancelled = || undecided(ReasonKind::Interrupted);
        Ok(findings.into_iter().map(|finding| finding.unwrap_or_else(cancelled)).collect())
    }

    fn improve(&mut self, findings: &mut [Finding]) -> Result<(), Error> {
        let wanted =
            findings.iter().enumerate().filter(|(_, it)| it.rank() == Rank::Fragile && it.kind.is_some());
        let purposes =
            wanted.map(|(index, it)| (index, format!("near-{}-{:.12}", group(it), it.dependencies.state)));
        let work = |analyzer: &mut Analyzer, index: usize, bytes: &[u8], give_up: GiveUp<'_, _>| {
            Ok(analyzer.improve(bytes, &findings[index], &|()| give_up(Ok(None))))
        };
        for (index, input) in self.complete(Stage::Improving, purposes, 1, work)? {
            findings[index].was_searched_near = true;
            let Some(input) = input else { continue };
            let file = format!("robust/{}-{:.12}", group(&findings[index]), ContentHash::of_bytes(&input));
            save(&self.plan.out.join(&file), &input)?;
            findings[index].better = Some(SavedInput { input, file });
        }
        Ok(())
    }

    /// Starts from the input that stands for each group.
    fn minimise(&mut self, findings: &mut [Finding]) -> Result<(), Error> {
        let crash = |(input, finding): (&&Input, &Finding)| {
            let (file, size) = (input.file.clone(), input.size);
            Crash {
                file,
                size,
                hash: String::new(),
                input: Vec::new(),
                group: group(finding),
                finding: finding.clone(),
            }
        };
        let ranked = Campaign::new(
            Vec::new(),
            PathBuf::new(),
            self.inputs.iter().zip(&*findings).map(crash).collect(),
        );
        let best: HashSet<&PathBuf> = ranked.groups.iter().map(|group| &ranked.best_of(group).file).collect();
        let is_wanted = |&index: &usize| {
            best.contains(&self.inputs[index].file) && findings[index].rank() <= Rank::Fragile
        };
        let purpose = |index: usize| {
            (index, format!("least-{}-{:.12}", group(&findings[index]), findings[index].dependencies.state))
        };
        let purposes: Vec<_> = (0..findings.len()).filter(is_wanted).map(purpose).collect();
        let work = |analyzer: &mut Analyzer, index: usize, bytes: &[u8], give_up: GiveUp<'_, _>| {
            Ok(analyzer.minimise(bytes, &findings[index], &|so_far| give_up(Ok(so_far))))
        };
        for (index, input) in self.complete(Stage::Minimising, purposes.into_iter(), 1, work)? {
            let file = format!("minimised/{}-{:.12}", group(&findings[index]), ContentHash::of_bytes(&input));
            save(&self.plan.out.join(&file), &input)?;
            findings[index].minimised = Some(SavedInput { input, file });
        }
        Ok(())
    }

    fn replay(&mut self, runs: u64, findings: &mut [Finding]) -> Result<(), Error> {
        let unsets = |index: usize| findings[index].is_robust_without_env;
        let purpose = |index| {
            let unset = if unsets(index) { "-unset" } else { "" };
            (index, format!("{runs}-runs{unset}-{:.12}", findings[index].dependencies.state))
        };
        let work = |analyzer: &mut Analyzer, index, bytes: &[u8], _: GiveUp<'_, _>| {
            analyzer.replay(bytes, runs, unsets(index))
        };
        let has_aslr = matches!(self.workers.analyzer.target.image.machine(), Machine::X86 | Machine::X86_64);
        let turns = u32::try_from(runs).unwrap_or(u32::MAX);
        let purposes = (0..findings.len()).map(purpose);
        for (index, tally) in self.complete(Stage::Replaying, purposes, turns, work)? {
            findings[index].replay = Some(compare(tally, has_aslr, &findings[index]));
        }
        Ok(())
    }

    /// The results for some inputs, each stored under its purpose. That of a worker which is lost is left out.
    fn complete<T: Reply>(
        &mut self,
        stage: Stage,
        purposes: impl Iterator<Item = (usize, String)>,
        turns: u32,
        work: impl Fn(&mut Analyzer, usize, &[u8], GiveUp<'_, Result<T, String>>) -> Result<T, String> + Sync,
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
        work: impl Fn(&mut Analyzer, usize, &[u8], GiveUp<'_, T>) -> T + Sync,
        mut take: impl FnMut(usize, Result<Result<T, String>, ReasonKind>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let Self { inputs, workers, observe, .. } = self;
        let mut progress = StageProgress { stage, stored, missing: missing.len(), done: 0 };
        observe(progress);
        let timeout = workers.analyzer.target.problem.limits.timeout.unwrap_or(Duration::MAX);
        let patience = timeout.saturating_mul(turns).saturating_mul(2).saturating_add(GRACE);
        let work = |analyzer: &mut Analyzer, index: usize, give_up: GiveUp<'_, _>| {
            inputs[index].bytes().map(|bytes| work(analyzer, index, &bytes, &|result| give_up(Ok(result))))
        };
        workers.run(missing, patience, work, |index, result| {
            take(index, result)?;
            progress.done += 1;
            observe(progress);
            Ok(())
        })
    }
}
