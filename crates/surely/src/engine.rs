//! From a problem to its answer: choose the platform, and search it.

mod answer;
mod certificate;
mod coroner;
mod diagnosis;
mod luck;
mod odds;
mod outside;
mod places;
mod prepared;
mod profile;
mod real_allocator;
mod words;

use std::sync::Arc;
use std::time::Instant;

use surely_bare::Bare;
use surely_explore::{self as explore, Conclusion, Limits};
use surely_image::Image;
use surely_linux::{self as linux, Linux, Process};
use surely_machine::{Frame, Path, System, World};
use surely_problem::{Algorithm, Platform, Problem};

use self::answer::Findings;
use self::certificate::certificate;
use self::outside::Outside;
use self::places::Places;
pub(crate) use self::prepared::{Prepared, Searched};
use self::profile::profile;
use crate::watchdog::{Watchdog, nothing_known};
use crate::{Answer, Control, Error, Progress, Question, Reason};

pub(crate) fn answer(question: &Question, control: &Control) -> Result<Answer, Error> {
    let problem = &question.problem;
    let search = Search { problem, control, watchdog: Watchdog::new(&problem.limits, control) };
    let image = Arc::new(question.open()?);
    let mut answer = match problem.platform {
        Platform::Linux => search.linux(image)?,
        Platform::Bare(settings) => search.bare(settings, image)?,
    };
    answer.stats.seconds = search.watchdog.start.elapsed().as_secs_f64();
    Ok(answer)
}

struct Search<'a> {
    problem: &'a Problem,
    control: &'a Control,
    watchdog: Watchdog<'a>,
}

impl Search<'_> {
    fn linux(&self, image: Arc<Image>) -> Result<Answer, Error> {
        let system = self.load(|| Linux::new(self.problem, Arc::clone(&image))).map_err(refusal)?;
        let mut answer = self.process(&system, &system, system.start().map_err(refusal)?)?;
        let spent = self.watchdog.start.elapsed();
        let Some(time) = real_allocator::time_for(&system, &answer, spent) else {
            self.control.discard(system);
            return Ok(answer);
        };
        // The second search needs the memory.
        drop(system);
        answer.stats.seconds = spent.as_secs_f64();
        Ok(self.add_real_allocator(answer, image, time))
    }

    /// Searches a process of `linux`, as `system` presents it.
    fn process(
        &self,
        linux: &Linux,
        system: &impl System<State = Process>,
        path: Path<Process>,
    ) -> Result<Answer, Error> {
        let (world, script) = (linux.world(), linux.script());
        let code = |frame: &Frame| {
            let (id, offset) = frame.file?;
            let (_, image, _) = linux.file(id).filter(|&(.., is_c_library)| !is_c_library)?;
            let address = image.segments().iter().find_map(|segment| segment.address_of(offset))?;
            Some((image, address))
        };
        let findings = Findings { problem: self.problem, script, places: Places { world, code: &code } };
        let answer = self.run(system, path, &findings, || linux.assumptions());
        linux.loader_failure().map_or(answer, |failure| Err(refusal(failure.clone())))
    }

    fn bare(&self, settings: surely_problem::Bare, image: Arc<Image>) -> Result<Answer, Error> {
        let system = self.load(|| Bare::new(self.problem, settings, Arc::clone(&image))).map_err(mismatch)?;
        let (world, script) = (system.world(), system.script());
        let code = |frame: &Frame| Some((Arc::clone(&image), frame.code.offset));
        let findings = Findings { problem: self.problem, script, places: Places { world, code: &code } };
        let answer = self.run(&system, system.start(), &findings, || system.assumptions());
        self.control.discard(system);
        answer
    }

    /// Searches, and tells what was found. The platform knows its `premises` only afterwards.
    fn run<S: System>(
        &self,
        system: &S,
        path: Path<S::State>,
        findings: &Findings<'_>,
        premises: impl Fn() -> Vec<String> + Sync,
    ) -> Result<Answer, Error> {
        let (world, loading) = (findings.places.world, self.watchdog.start.elapsed());
        let outside = self.control.outside_solver.clone().map(|command| Outside::referee(world, command));
        let (conclusion, limit) = self.explore(system, world, path, || findings.so_far(premises()));
        let (times, ended) = (conclusion.times, Instant::now());
        let proof = self.control.wants_certificate.then(|| conclusion.verdict.clone());
        let mut answer = findings.answer(conclusion, limit, premises());
        answer.profile = self.control.wants_profile.then(|| profile(loading, world, times, ended));
        answer.cross_check = outside.map(|it| it.outcome()).transpose()?;
        if let Some(explore::Verdict::Robust(trigger, claim)) = proof {
            let write = |_| certificate(world, &trigger, &claim, &answer.assumptions);
            answer.certificate = Some(self.watchdog.watch(|| findings.so_far(premises()), write).0);
        }
        Ok(answer)
    }

    /// What the search finds, and the limit that was reached, if one was.
    fn explore<S: System>(
        &self,
        system: &S,
        world: &World,
        path: Path<S::State>,
        so_far: impl FnOnce() -> Answer + Send,
    ) -> (Conclusion, Option<Reason>) {
        let observe = |explore::Progress { paths, pending, instructions, queries, .. }| {
            self.control.report_progress(Progress { paths, pending, instructions, queries });
        };
        let limits = Limits {
            depth: self.problem.limits.depth,
            algorithm: algorithm(self.problem.algorithm),
            jobs: self.problem.limits.jobs,
        };
        let search = |interrupt| explore::search(system, world, &interrupt, path, limits, &observe);
        self.watchdog.watch(so_far, search)
    }

    /// Loading cannot be interrupted, but it can overrun.
    fn load<T>(&self, load: impl FnOnce() -> T) -> T {
        self.watchdog.watch(nothing_known, |_| load()).0
    }
}

fn algorithm(algorithm: Algorithm) -> explore::Algorithm {
    match algorithm {
        Algorithm::Auto => explore::Algorithm::Auto,
        Algorithm::Se => explore::Algorithm::Se,
        Algorithm::Bmc => explore::Algorithm::Bmc,
        Algorithm::Rse => explore::Algorithm::Rse,
        Algorithm::RsePlus => explore::Algorithm::RsePlus,
        Algorithm::RseForall => explore::Algorithm::RseForall,
        Algorithm::RseForallPlus => explore::Algorithm::RseForallPlus,
        Algorithm::Rbmc => explore::Algorithm::Rbmc,
    }
}

fn refusal(error: linux::Error) -> Error {
    match error {
        linux::Error::Loader(text) => Error::MissingLibrary(text),
        linux::Error::Program(text) => Error::Program(text),
        linux::Error::Setting(text) => Error::InvalidSetting(text),
        linux::Error::Script(error) => mismatch(error),
    }
}

fn mismatch(error: surely_script::Error) -> Error {
    match error {
        surely_script::Error::Text(error) => error.into(),
        surely_script::Error::Place(text) => Error::Place(text),
        surely_script::Error::Setting(text) => Error::InvalidSetting(text),
    }
}
