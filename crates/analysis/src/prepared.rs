//! A program that has started up, and the search for its crashes on one input.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use surely_explore::Observations;
use surely_image::Image;
use surely_linux::{Linux, State};
use surely_machine::{Engine, Path};
use surely_model::crash::{Dependency, Finding, Kind};
use surely_model::{
    Allocator, Error, Input, Limits, Method, Odds, Problem, ReasonKind, Search, Trigger, Verdict,
};
use surely_report::{Answer, Frontend, Invocation};
use surely_solver::Interrupt;

use crate::analysis::Analysis;
use crate::crashes::{CrashMonitor, Site, likeliest};
use crate::watchdog::Watchdog;
use crate::{Control, real_allocator, retrace};

/// Enough to load the libraries, which name the set-up of stored results whatever the limits are.
const LEAST_START_UP_TIME: Duration = Duration::from_secs(1);
const LEAST_START_UP_MEMORY: u64 = 64 << 20;

/// A longer input is not followed in terms.
const MOST_RETRACED: usize = 64 << 10;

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
    /// The same program with a scheduler, once some input has needed one.
    scheduled: Option<Box<Self>>,
}

/// What the search on one input has found.
#[derive(Clone)]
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
        Self::starting(Linux::new(&problem, Arc::clone(image))?, problem, image)
    }

    fn starting(linux: Linux, problem: Problem, image: &Arc<Image>) -> Result<Self, Error> {
        let linux = linux.keeping_history();
        let start = |interrupt| surely_linux::head_start(&linux, &mut Engine::new(linux.world(), interrupt));
        let memory = problem.limits.memory.map(|limit| limit.max(LEAST_START_UP_MEMORY));
        let timeout = problem.limits.timeout.map(|limit| limit.max(LEAST_START_UP_TIME));
        let limits = Limits { timeout, memory, ..Limits::default() };
        let (head_start, limit) = Watchdog::new(&limits, &Control::default()).watch_start_up(start);
        let (head_start, was_cut_short) = (head_start?, limit.is_some());
        Ok(Self { problem, was_cut_short, image: Arc::clone(image), linux, head_start, scheduled: None })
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
            time_for_real_allocator: None,
            has_env_luck: false,
            trigger: answer.trigger.take(),
            finding: self.finding(answer, site),
        };
        let on_overrun = |answer: &Answer| give_up(searched(answer.clone(), monitor.first.get().cloned()));
        let watchdog = Watchdog { on_overrun: Some(&on_overrun), ..watchdog };
        let analysis = Analysis { problem: &problem, frontend: Frontend::Triage, control, watchdog };
        let (answer, Observations { hits, is_flagged }) = analysis.process(&self.linux, &monitor, path)?;
        if self.linux.take_need_for_scheduler() && !answer.verdict.is_decided() {
            return self.search_scheduled(problem.input, timeout, wanted, control, give_up);
        }
        let likeliest = |interrupt| likeliest(self.linux.world(), &hits, &interrupt);
        // A decided finding is stored for good, so no limit may have a say in its place.
        let site = match answer.verdict.is_decided() {
            true => likeliest(Interrupt::new()),
            false => watchdog.watch(|| answer.clone(), likeliest).0,
        };
        let mut searched = Searched { has_env_luck: is_flagged, ..searched(answer, site) };
        searched.finding.may_survive = hits.iter().flat_map(|hit| &hit.payload).any(|site| site.may_survive);
        if matches!(problem.input, Input::Given(_))
            && problem.allocator == Allocator::Model
            && !self.has_asan()
        {
            self.add_overflow(problem.input.clone(), &mut searched, control, give_up);
        }
        searched.time_for_real_allocator =
            real_allocator::time_for_crash(&self.linux, &searched.finding, start.elapsed());
        Ok(searched)
    }

    /// The same with a scheduler. The inputs that need none go on without, so that no result depends on their order.
    fn search_scheduled(
        &mut self,
        input: Input,
        timeout: Option<Duration>,
        wanted: Option<&str>,
        control: &Control,
        give_up: GiveUp<'_, Searched>,
    ) -> Result<Searched, Error> {
        let scheduled = match &mut self.scheduled {
            Some(scheduled) => scheduled,
            empty => {
                let linux = Linux::scheduled(&self.problem, Arc::clone(&self.image))?;
                empty.insert(Box::new(Self::starting(linux, self.problem.clone(), &self.image)?))
            }
        };
        scheduled.search(input, timeout, wanted, control, give_up)
    }

    /// Puts an overflow of a variable in the place of what it has led to, which may be no crash at all.
    fn add_overflow(
        &mut self,
        input: Input,
        searched: &mut Searched,
        control: &Control,
        give_up: GiveUp<'_, Searched>,
    ) {
        // An overflow of a block is seldom the symptom of another, and most crashes are one.
        if searched.finding.may_survive
            && searched.finding.verdict == Verdict::Robust
            && searched.finding.kind.is_some_and(Kind::is_overflow)
        {
            return;
        }
        let found = self.retrace(input, control, &|()| give_up(searched.clone()), retrace::find_overflow);
        let finding = &mut searched.finding;
        let (site, verdict, odds, reasons) = match found {
            // These already tell of an overflow, and also of what it has hit.
            Some((site, _)) if finding.kind.is_some_and(Kind::shows_overflow) => {
                return finding.access = site.access;
            }
            Some((site, true)) => {
                (site, Verdict::Robust, Some(Odds::new(1.0, 1.0, Method::Exact)), Vec::new())
            }
            Some((site, false)) if finding.kind.is_none() => {
                let reason = surely_report::reason(
                    &ReasonKind::OverflowWithLuck,
                    Invocation::new(Frontend::Triage, &self.problem),
                );
                (site, Verdict::Reachable, None, vec![reason])
            }
            _ => return,
        };
        (finding.verdict, finding.odds, finding.reasons, finding.luck, finding.why_no_odds) =
            (verdict, odds, reasons, Vec::new(), None);
        site.tell(finding);
    }

    /// Whether the model allocator stands in for one that can run.
    pub fn can_run_own_allocator(&self) -> bool {
        self.linux.can_run_own_allocator()
    }

    /// Whether the program was built with AddressSanitizer.
    pub fn has_asan(&self) -> bool {
        self.linux.has_asan()
    }

    /// Adds to an undecided finding how one run with ordinary luck crashes, if it does.
    pub fn add_one_run(
        &mut self,
        input: &[u8],
        finding: &mut Finding,
        control: &Control,
        give_up: GiveUp<'_, ()>,
    ) {
        let site = self.retrace(Input::given(input), control, give_up, |linux, engine, mut path| {
            retrace::run_once(linux, engine, &mut path)
        });
        site.into_iter().for_each(|site| site.tell(finding));
    }

    /// Adds to a crash's finding which bytes of the input decide it, and how far they can move its access.
    pub fn add_influence(
        &mut self,
        input: &[u8],
        finding: &mut Finding,
        control: &Control,
        give_up: GiveUp<'_, ()>,
    ) {
        if finding.kind.is_none() || !(1..=MOST_RETRACED).contains(&input.len()) {
            return;
        }
        let free = Input::Search(Search { seed: Some(input.to_vec()), ..Search::default() });
        let found = self.retrace(free, control, give_up, |linux, engine, path| {
            retrace::influence(linux, engine, path, input.len(), finding)
        });
        if let Some(influence) = found {
            (finding.control, finding.deciding_bytes) = (influence.control, influence.deciding_bytes);
        }
    }

    /// Has a task follow the first path, within the limits of a search.
    fn retrace<T>(
        &mut self,
        input: Input,
        control: &Control,
        give_up: GiveUp<'_, ()>,
        task: impl FnOnce(&Linux, &mut Engine<'_>, Path<State>) -> Option<T>,
    ) -> Option<T> {
        let problem = Problem { input, ..self.problem.clone() };
        let (path, on_overrun) = (self.first_path(&problem).ok()?, |_: &Answer| give_up(()));
        let watchdog = Watchdog { on_overrun: Some(&on_overrun), ..Watchdog::new(&problem.limits, control) };
        watchdog
            .watch_start_up(|interrupt| {
                task(&self.linux, &mut Engine::new(self.linux.world(), interrupt), path)
            })
            .0
    }

    fn finding(&self, answer: Answer, site: Option<Site>) -> Finding {
        let Answer { verdict, luck, odds, why_no_odds, reasons, assumptions, .. } = answer;
        let mut finding = Finding { luck, odds, why_no_odds, reasons, assumptions, ..Finding::new(verdict) };
        site.into_iter().for_each(|site| site.tell(&mut finding));
        finding.sanitizers = self.linux.instrumentation().sanitizers();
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
        let make = if self.linux.is_scheduled() { Linux::scheduled } else { Linux::new };
        self.linux = make(problem, Arc::clone(&self.image))?.keeping_history();
        surely_linux::start(&self.linux)
    }
}
