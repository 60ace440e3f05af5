//! From a problem to its answer: choose the platform, and search it.

use std::sync::Arc;
use std::time::Instant;

use surely_bare::Bare;
use surely_explore::{self as explore, Monitor, Observations, Settings, Statistics};
use surely_image::Image;
use surely_linux::{Linux, Loaded, State};
use surely_machine::{Frame, Path, System};
use surely_model::{Error, Platform, Premises, Problem, Reason, ReasonKind};
use surely_report::{Answer, Frontend, Invocation};

use crate::answer::AnswerBuilder;
use crate::certificate::certificate;
use crate::cross_check::ExternalSolver;
use crate::places::Places;
use crate::profile::profile;
use crate::watchdog::Watchdog;
use crate::{Control, SearchProgress, real_allocator};

/// Finds the answer. The program is not run.
pub fn answer(problem: &Problem, frontend: Frontend, control: &Control) -> Result<Answer, Error> {
    let search = Analysis { problem, frontend, control, watchdog: Watchdog::new(&problem.limits, control) };
    let image = Arc::new(open(problem)?);
    let mut answer = match problem.platform {
        Platform::Linux => search.linux(image, None)?,
        Platform::Bare(settings) => search.bare(settings, image)?,
    };
    answer.stats.seconds = search.watchdog.start.elapsed().as_secs_f64();
    Ok(answer)
}

/// Reads the program, if the settings make sense.
pub fn open(problem: &Problem) -> Result<Image, Error> {
    problem.check()?;
    if let Some(folder) = problem.sysroot.as_ref().filter(|folder| !folder.is_dir()) {
        return Err(Error::InvalidSetting(format!("the sysroot {} is not a folder", folder.display())));
    }
    for path in &problem.files {
        let refuse = |why: &str| Error::InvalidSetting(format!("cannot use {}: {why}", path.display()));
        let kind = path.metadata().map_err(|error| refuse(&error.to_string()))?.file_type();
        if !kind.is_file() && !kind.is_dir() {
            return Err(refuse("it is neither a regular file nor a folder"));
        }
    }
    let read = if problem.from.is_some() { Image::read } else { Image::open };
    let image = read(&problem.program)
        .map_err(|error| Error::Program(format!("cannot use {}: {error}", problem.program.display())))?;
    Ok(problem.sysroot.iter().cloned().fold(image, Image::with_sysroot))
}

pub(crate) struct Analysis<'a> {
    pub problem: &'a Problem,
    pub frontend: Frontend,
    pub control: &'a Control,
    pub watchdog: Watchdog<'a>,
}

impl Analysis<'_> {
    pub fn linux(&self, image: Arc<Image>, earlier: Option<Loaded>) -> Result<Answer, Error> {
        self.linux_by(Linux::new, image, earlier)
    }

    /// The same for a program that is known to need a scheduler.
    pub fn scheduled(&self, image: Arc<Image>, earlier: Option<Loaded>) -> Result<Answer, Error> {
        self.linux_by(Linux::scheduled, image, earlier)
    }

    fn linux_by(
        &self,
        make: fn(&Problem, Arc<Image>) -> Result<Linux, Error>,
        image: Arc<Image>,
        earlier: Option<Loaded>,
    ) -> Result<Answer, Error> {
        // Loading cannot be interrupted, but it can overrun.
        let system = self.watchdog.watch_start_up(|_| make(self.problem, Arc::clone(&image))).0?;
        let system = earlier.into_iter().fold(system, Linux::reusing);
        let (mut answer, _) = self.process(&system, &(), surely_linux::start(&system)?)?;
        if system.take_need_for_scheduler() && !answer.verdict.is_decided() {
            return self.scheduled(image, Some(system.into_loaded()));
        }
        let spent = self.watchdog.start.elapsed();
        let Some(time) = real_allocator::time_for(&system, &answer, spent) else {
            self.control.discard(system);
            return Ok(answer);
        };
        // The second search needs the rest of the memory.
        let loaded = system.into_loaded();
        answer.stats.seconds = spent.as_secs_f64();
        Ok(self.add_real_allocator(answer, image, loaded, time))
    }

    /// A reason, with the remedy that this command accepts.
    pub fn reason(&self, kind: &ReasonKind) -> Reason {
        surely_report::reason(kind, Invocation::new(self.frontend, self.problem))
    }

    /// Searches a process of `linux`.
    pub fn process<M: Monitor<State>>(
        &self,
        linux: &Linux,
        monitor: &M,
        path: Path<State>,
    ) -> Result<(Answer, Observations<M::Payload>), Error> {
        let (world, script) = (linux.world(), linux.script());
        let code = |frame: &Frame| {
            let (id, offset) = frame.file?;
            let (_, image, _) = linux.file(id).filter(|&(.., is_c_library)| !is_c_library)?;
            let address = image.segments().iter().find_map(|segment| segment.address_of(offset))?;
            Some((image, address))
        };
        let builder = AnswerBuilder {
            analysis: self,
            script,
            places: Places { world, code: &code },
            linux: Some(linux),
        };
        let answer = self.run(linux, monitor, path, &builder, || surely_linux::assumptions(linux));
        linux.loader_failure().map_or(answer, |failure| Err(failure.clone()))
    }

    fn bare(&self, settings: surely_model::Bare, image: Arc<Image>) -> Result<Answer, Error> {
        let system =
            self.watchdog.watch_start_up(|_| Bare::new(self.problem, settings, Arc::clone(&image))).0?;
        let (world, script) = (system.world(), system.script());
        let code = |frame: &Frame| Some((Arc::clone(&image), frame.code.offset));
        let builder =
            AnswerBuilder { analysis: self, script, places: Places { world, code: &code }, linux: None };
        let answer = self.run(&system, &(), system.start(), &builder, || system.assumptions());
        self.control.discard(system);
        Ok(answer?.0)
    }

    /// Searches, and tells what was found. The platform knows its `premises` only afterwards.
    fn run<S: System, M: Monitor<S::State>>(
        &self,
        system: &S,
        monitor: &M,
        path: Path<S::State>,
        builder: &AnswerBuilder<'_>,
        premises: impl Fn() -> Premises + Sync,
    ) -> Result<(Answer, Observations<M::Payload>), Error> {
        let (world, loading) = (builder.places.world, self.watchdog.start.elapsed());
        let external =
            self.control.external_solver.clone().map(|command| ExternalSolver::attach(world, command));
        let report =
            |Statistics { paths, pending, instructions, queries, inputs, edges, distance, .. }| {
                self.control.report_progress(SearchProgress {
                    paths,
                    pending,
                    instructions,
                    queries,
                    inputs,
                    edges,
                    distance,
                });
            };
        let Problem { algorithm, ref limits, .. } = *self.problem;
        let settings = Settings { depth: limits.depth, algorithm, jobs: limits.jobs, ..Settings::default() };
        let search =
            |interrupt| explore::search(system, monitor, world, &interrupt, path, &settings, &report);
        let ((conclusion, observations), limit) = self.watchdog.watch(|| builder.so_far(premises()), search);
        let (statistics, ended) = (conclusion.statistics, Instant::now());
        let proof = self.control.wants_certificate.then(|| conclusion.verdict.clone());
        let mut answer = builder.answer(conclusion, limit, premises());
        answer.profile = self.control.wants_profile.then(|| profile(loading, world, statistics, ended));
        answer.cross_check = external.map(|it| it.outcome()).transpose()?;
        if let Some(explore::Verdict::Robust(trigger, claim)) = proof {
            let write = |_| certificate(world, &trigger, &claim, &answer.assumptions);
            answer.certificate = Some(self.watchdog.watch(|| builder.so_far(premises()), write).0);
        }
        Ok((answer, observations))
    }
}
