//! One program that is started again and again, with other arguments or another input each time.

use std::ffi::OsString;
use std::sync::Arc;

use surely_image::Image;
use surely_linux::{Linux, Loaded, State};
use surely_machine::{Engine, Outcome, Path, Precision, Step, System, Valuation};
use surely_model::{Error, Problem, Reason, ReasonKind};
use surely_report::{Answer, Frontend, Invocation};
use surely_solver::Budget;

use crate::analysis::Analysis;
use crate::watchdog::Watchdog;
use crate::{Control, real_allocator};

const STEP: Step = Step { fuel: 20_000, budget: Budget::UNLIMITED, precision: Precision::Exact };

/// Keeps the libraries that one start has read, and the code that it has lifted, for the next. Its problems may differ
/// only in their arguments, their input and their limits.
pub struct Launcher {
    image: Arc<Image>,
    loaded: Option<Loaded>,
    head_start: Option<HeadStart>,
}

/// A process just before its first look at the input.
struct HeadStart {
    arguments: Vec<OsString>,
    linux: Linux,
    path: Path<State>,
}

/// What one run has shown.
pub struct Transcript {
    /// Its standard output, after any head start.
    pub output: Vec<u8>,
    /// Whether it has reached the goal.
    pub is_hit: bool,
}

impl Launcher {
    /// For problems about this program.
    pub fn new(image: Arc<Image>) -> Self {
        Self { image, loaded: None, head_start: None }
    }

    /// Runs the program up to its first look at the input. Later problems with these arguments go on from there.
    ///
    /// A process must not fork once one of those has run, since its copies would share the memory for compiled code.
    pub fn start_up(&mut self, problem: &Problem, control: &Control) -> Result<(), Error> {
        let linux = self.load(problem)?;
        let start = |interrupt| surely_linux::head_start(&linux, &mut Engine::new(linux.world(), interrupt));
        let (path, limit) = Watchdog::new(&problem.limits, control).watch_start_up(start);
        match path?.filter(|_| limit.is_none()) {
            Some(path) => {
                self.head_start = Some(HeadStart { arguments: problem.arguments.clone(), linux, path })
            }
            None => self.loaded = Some(linux.into_loaded()),
        }
        Ok(())
    }

    fn load(&mut self, problem: &Problem) -> Result<Linux, Error> {
        problem.check()?;
        let linux = Linux::new(problem, Arc::clone(&self.image))?;
        Ok(self.loaded.take().into_iter().fold(linux, Linux::reusing))
    }

    /// A copy of the head start, if that is this problem's.
    fn resume(&mut self, problem: &Problem) -> Option<(&Linux, Path<State>)> {
        let head = self.head_start.as_mut().filter(|head| head.arguments == problem.arguments)?;
        head.linux.set_input(problem.input.clone());
        Some((&head.linux, head.path.fork()))
    }

    /// Follows one run with ordinary luck, which proves nothing. If that cannot be done to the end, tells why.
    pub fn run_once(
        &mut self,
        problem: &Problem,
        control: &Control,
    ) -> Result<Result<Transcript, Reason>, Error> {
        if let Some((linux, path)) = self.resume(problem) {
            let transcript = transcribe(linux, path, problem, control);
            if !linux.take_need_for_scheduler() {
                return Ok(transcript);
            }
        }
        let linux = self
            .loaded
            .take()
            .into_iter()
            .fold(Linux::scheduled(problem, Arc::clone(&self.image))?, Linux::reusing);
        let transcript = transcribe(&linux, surely_linux::start(&linux)?, problem, control);
        if let Some(failure) = linux.loader_failure() {
            return Err(failure.clone());
        }
        self.loaded = Some(linux.into_loaded());
        Ok(transcript)
    }

    /// As [`answer`](crate::answer), with the remedies of a command that cannot describe a state.
    pub fn answer(
        &mut self,
        problem: &Problem,
        control: &Control,
        give_up: &(dyn Fn(&Answer) + Sync + Send),
    ) -> Result<Answer, Error> {
        problem.check()?;
        let watchdog = Watchdog { on_overrun: Some(give_up), ..Watchdog::new(&problem.limits, control) };
        let analysis = Analysis { problem, frontend: Frontend::Triage, control, watchdog };
        let image = Arc::clone(&self.image);
        let Some((linux, path)) = self.resume(problem) else {
            return analysis.linux(image, self.loaded.take());
        };
        let (answer, _) = analysis.process(linux, &(), path)?;
        if linux.take_need_for_scheduler() && !answer.verdict.is_decided() {
            return analysis.scheduled(image, self.loaded.take());
        }
        let time = real_allocator::time_for(linux, &answer, watchdog.start.elapsed());
        Ok(match time.and_then(|time| Some((time, self.head_start.take()?))) {
            Some((time, head)) => analysis.add_real_allocator(answer, image, head.linux.into_loaded(), time),
            None => answer,
        })
    }
}

fn transcribe(
    linux: &Linux,
    mut path: Path<State>,
    problem: &Problem,
    control: &Control,
) -> Result<Transcript, Reason> {
    path.machine.fix_luck(linux.world(), Valuation::guess(0));
    path.state.record_output();
    let (transcript, limit) = Watchdog::new(&problem.limits, control).watch_start_up(|interrupt| {
        let engine = &mut Engine::new(linux.world(), interrupt);
        while !engine.interrupt.is_raised() {
            match STEP.take(linux, &mut path, engine).0 {
                Outcome::Paused => {}
                Outcome::Forked(fork) => path.machine.constraints = fork.holds,
                ending @ (Outcome::Hit | Outcome::Miss) => {
                    let output =
                        path.state.recorded_output().map(|it| path.machine.witness(engine, it) as u8);
                    return Ok(Transcript {
                        output: output.collect(),
                        is_hit: matches!(ending, Outcome::Hit),
                    });
                }
                Outcome::Unexplored(kind) => return Err(kind),
                _ => break,
            }
        }
        Err(ReasonKind::Internal("a single run has no ending"))
    });
    transcript.map_err(|kind| {
        let mut reason =
            surely_report::reason(&limit.unwrap_or(kind), Invocation::new(Frontend::Triage, problem));
        reason.place = Some(linux.describe(&path));
        reason
    })
}
