//! From a program to its list of tests, and from that to a report.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::{Duration, Instant};

use surely_analysis::{Batch, Control, GiveUp, Launcher};
use surely_image::Image;
use surely_model::{Error, Problem, ReasonKind};
use surely_report::Invocation;
use surely_report::suite::{Report, Status, TestResult};

use crate::framework::{self, Framework, Test};
use crate::judge::{Judge, Judged, NoList};

/// A test has a search and up to three single runs, each within the timeout.
const TIMEOUTS_PER_TEST: u32 = 4;
const GRACE: Duration = Duration::from_secs(60);

/// Which tests to judge, and how.
#[derive(Clone, Debug)]
pub struct Plan {
    /// The program with the user's own arguments, and the goal that it exits with 0. The limits are for each test.
    pub problem: Problem,
    /// How many processors to use.
    pub jobs: NonZeroUsize,
    /// Whether each test has a copy of this process, or else a thread.
    pub forks: bool,
}

/// How far the judging has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// The tests to judge.
    pub total: usize,
    /// Those that have been.
    pub done: usize,
    /// Those of them that are flaky or failing.
    pub failed: usize,
}

impl Plan {
    /// Judges every test that the arguments select, which may be none.
    pub fn run(&self, control: &Control, observer: impl FnMut(Progress)) -> Result<Report, Error> {
        let (start, image) = (Instant::now(), Arc::new(surely_analysis::open(&self.problem)?));
        let (mut report, mut launcher) = (Report::default(), Launcher::new(Arc::clone(&image)));
        report.program = self.problem.program.file_name().unwrap_or_default().to_string_lossy().into_owned();

        let mut judge = Judge::new(&self.problem, framework::recognise(&image), &image, control);
        let tests = match judge.list(&mut launcher)? {
            Ok(tests) => tests,
            Err(NoList::NotKept) => {
                judge.framework = None;
                vec![Test::new(&report.program)]
            }
            Err(NoList::Unexplored(reason)) => {
                report.tests.push(TestResult::undecided(&report.program, reason));
                Vec::new()
            }
        };
        report.framework = judge.framework.map(|it| Framework::name(it).into());
        let results = self.judge_all(judge, &tests, &image, launcher, observer)?;
        for (test, result) in tests.into_iter().zip(results) {
            match result {
                Judged::Tested(result) => report.tests.push(*result),
                Judged::Skipped => report.skipped.push(test.name),
            }
        }
        report.seconds = start.elapsed().as_secs_f64();
        Ok(report)
    }

    fn judge_all(
        &self,
        mut judge: Judge<'_>,
        tests: &[Test],
        image: &Arc<Image>,
        mut launcher: Launcher,
        mut observer: impl FnMut(Progress),
    ) -> Result<Vec<Judged>, Error> {
        let undecided = |test: &Test, kind| {
            Judged::undecided(&test.name, surely_report::reason(&kind, Invocation::default()))
        };
        let until_judged = |test: &Test| match test.is_disabled {
            true => Judged::Skipped,
            false => undecided(test, ReasonKind::Interrupted),
        };
        let mut results: Vec<_> = tests.iter().map(until_judged).collect();
        let jobs: Vec<_> = (0..tests.len()).filter(|&index| !tests[index].is_disabled).collect();
        // With fewer tests than processors, each search gets several.
        let threads = NonZeroUsize::new(self.jobs.get() / jobs.len().max(1));
        judge.problem.limits.jobs = threads.or(Some(NonZeroUsize::MIN));

        if self.forks && jobs.len() > 1 {
            judge.share_start_up(tests, &mut launcher)?;
        }
        let mut progress = Progress { total: jobs.len(), ..Progress::default() };
        observer(progress);
        let take = |index: usize, reply: Result<Result<Judged, String>, ReasonKind>| {
            let judged =
                reply.unwrap_or_else(|kind| Ok(undecided(&tests[index], kind))).map_err(Error::Program)?;
            let has_failed = matches!(&judged, Judged::Tested(it) if matches!(it.status(), Status::Flaky | Status::Failing));
            (progress.done, progress.failed) = (progress.done + 1, progress.failed + usize::from(has_failed));
            results[index] = judged;
            observer(progress);
            Ok(())
        };
        let work = |launcher: &mut Launcher, index: usize, give_up: GiveUp<'_, Result<Judged, String>>| {
            judge.test(&tests[index], launcher, &|it| give_up(Ok(it))).map_err(|error| error.to_string())
        };
        let batch = Batch { jobs: &jobs, at_once: self.jobs.get(), control: judge.control };
        if self.forks {
            let timeout = self.problem.limits.timeout.unwrap_or(Duration::MAX);
            let patience = timeout.saturating_mul(TIMEOUTS_PER_TEST).saturating_add(GRACE);
            batch.in_processes(patience, |index, give_up| work(&mut launcher, index, give_up), take)?;
        } else {
            batch
                .on_threads(|index| Ok(work(&mut Launcher::new(Arc::clone(image)), index, &|_| {})), take)?;
        }
        Ok(results)
    }
}
