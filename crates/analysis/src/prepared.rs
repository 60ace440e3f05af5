//! A program that has started up, and the search for its crashes on one input.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use surely_explore::Observations;
use surely_image::Image;
use surely_linux::{Linux, State};
use surely_machine::{Engine, Path};
use surely_model::crash::{Dependency, Finding};
use surely_model::{Error, Input, Limits, Problem, Trigger};
use surely_report::{Answer, Frontend};
use surely_solver::Interrupt;

use crate::analysis::Analysis;
use crate::crashes::{CrashMonitor, Site, likeliest};
use crate::watchdog::Watchdog;
use crate::{Control, real_allocator};

/// Enough to load the libraries, which name the set-up of stored results whatever the limits are.
const LEAST_START_UP_TIME: Duration = Duration::from_secs(1);
const LEAST_START_UP_MEMORY: u64 = 64 << 20;

/// Takes the result so far of a job that will not stop. A process ends there; on a thread, the job goes on.
pub type GiveUp<'a, T> = &'a (dyn Fn(T) + Sync);

/// A program that has run up to its first look at the input.
pub struct Prepared {
    /// What it was started for.
    pub problem: Problem,
    /// Whether a limit has ended the start-up.
    pub was_cut_short: bool,
    image: Arc<Image>,
    linux: Linux,
    head_start: Option<Path<State>>,
}

/// What the search on one input has found.
pub struct Searched {
    /// Whether it crashes, and the likeliest way.
    pub finding: Finding,
    /// What makes it crash.
    pub trigger: Option<Trigger>,
    /// Whether some path has asked for an environment variable that is left to luck.
    pub has_env_luck: bool,
    /// How long to search under the program's own allocator, if the answer calls for that.
    pub time_for_real_allocator: Option<Duration>,
}

impl Prepared {
    /// Runs the program up to its first look at the input. A limit leaves the rest of that to each search.
    pub fn new(problem: Problem, image: &Arc<Image>) -> Result<Self, Error> {
        let linux = Linux::new(&problem, Arc::clone(image))?;
        let start = |interrupt| surely_linux::head_start(&linux, &mut Engine::new(linux.world(), interrupt));
        let memory = problem.limits.memory.map(|limit| limit.max(LEAST_START_UP_MEMORY));
        let timeout = problem.limits.timeout.map(|limit| limit.max(LEAST_START_UP_TIME));
        let limits = Limits { timeout, memory, ..Limits::default() };
        let (head_start, limit) = Watchdog::new(&limits, &Control::default()).watch_start_up(start);
        let (head_start, was_cut_short) = (head_start?, limit.is_some());
        Ok(Self { problem, was_cut_short, image: Arc::clone(image), linux, head_start })
    }

    /// The program, and the libraries that it has loaded.
    pub fn images(&self) -> Vec<Arc<Image>> {
        self.linux.images()
    }

    /// This machine, as the program finds it.
    pub fn machine_settings(&self) -> BTreeMap<String, String> {
        surely_linux::machine_settings(&self.linux)
    }

    /// If a cause is `wanted`, a crash with any other is a miss.
    pub fn search(
        &mut self,
        input: Input,
        timeout: Option<Duration>,
        wanted: Option<&str>,
        control: &Control,
        give_up: GiveUp<'_, Searched>,
    ) -> Result<Searched, Error> {
        let mut problem = Problem { input, ..self.problem.clone() };
        problem.limits.timeout = timeout;
        problem.check()?;
        let watchdog = Watchdog::new(&problem.limits, control);
        let (start, path) = (watchdog.start, self.first_path(&problem)?);

        let monitor = CrashMonitor { linux: &self.linux, wanted, first: OnceLock::new() };
        let searched = |mut answer: Answer, site: Option<Site>| Searched {
            time_for_real_allocator: real_allocator::time_for(&self.linux, &answer, start.elapsed()),
            has_env_luck: false,
            trigger: answer.trigger.take(),
            finding: self.finding(answer, site),
        };
        let on_overrun = |answer: &Answer| give_up(searched(answer.clone(), monitor.first.get().cloned()));
        let watchdog = Watchdog { on_overrun: Some(&on_overrun), ..watchdog };
        let analysis = Analysis { problem: &problem, frontend: Frontend::Triage, control, watchdog };
        let (answer, Observations { hits, is_flagged }) = analysis.process(&self.linux, &monitor, path)?;
        let likeliest = |interrupt| likeliest(self.linux.world(), &hits, &interrupt);
        // A decided finding is stored for good, so no limit may have a say in its place.
        let site = match answer.verdict.is_decided() {
            true => likeliest(Interrupt::new()),
            false => watchdog.watch(|| answer.clone(), likeliest).0,
        };
        let mut searched = Searched { has_env_luck: is_flagged, ..searched(answer, site) };
        searched.finding.may_survive = hits.iter().flat_map(|hit| &hit.payload).any(|site| site.may_survive);
        Ok(searched)
    }

    fn finding(&self, answer: Answer, site: Option<Site>) -> Finding {
        let Answer { verdict, luck, odds, why_no_odds, reasons, assumptions, .. } = answer;
        let mut finding = Finding { luck, odds, why_no_odds, reasons, assumptions, ..Finding::new(verdict) };
        if let Some(Site { kind, stack, may_survive, .. }) = site {
            (finding.kind, finding.stack, finding.may_survive) = (Some(kind), stack, may_survive);
        }
        let (linux, dependencies) = (&self.linux, &mut finding.dependencies.all);
        dependencies.extend(surely_linux::consulted_settings(linux).into_iter().map(Dependency::Setting));
        dependencies.extend(surely_linux::consulted_paths(linux).into_iter().map(Dependency::from));
        dependencies.extend(surely_linux::consulted_libraries(linux).into_iter().map(Dependency::from));
        finding
    }

    fn first_path(&mut self, problem: &Problem) -> Result<Path<State>, Error> {
        if let Some(path) = &mut self.head_start {
            self.linux.set_input(problem.input.clone());
            return Ok(path.fork());
        }
        self.linux = Linux::new(problem, Arc::clone(&self.image))?;
        surely_linux::start(&self.linux)
    }
}
