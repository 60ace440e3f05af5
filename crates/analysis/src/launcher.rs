//! One program that is started again and again, with other arguments each time.

use std::sync::Arc;

use surely_image::Image;
use surely_linux::{Linux, Loaded};
use surely_machine::{Engine, Outcome, Precision, Step, System, Valuation};
use surely_model::{Error, Problem, Reason, ReasonKind};
use surely_report::{Answer, Frontend, Invocation};
use surely_solver::Budget;

use crate::Control;
use crate::analysis::Analysis;
use crate::watchdog::Watchdog;

const STEP: Step = Step { fuel: 20_000, budget: Budget::UNLIMITED, precision: Precision::Exact };

/// Keeps the libraries that one start has read, and the code that it has lifted, for the next.
pub struct Launcher {
    image: Arc<Image>,
    loaded: Option<Loaded>,
}

/// What one run has shown.
pub struct Transcript {
    /// Its standard output.
    pub output: Vec<u8>,
    /// Whether it has reached the goal.
    pub is_hit: bool,
}

impl Launcher {
    /// For problems about this program, which must all have the same processor.
    pub fn new(image: Arc<Image>) -> Self {
        Self { image, loaded: None }
    }

    /// Follows one run with ordinary luck, which proves nothing. If that cannot be done to the end, tells why.
    pub fn run_once(
        &mut self,
        problem: &Problem,
        control: &Control,
    ) -> Result<Result<Transcript, Reason>, Error> {
        problem.check()?;
        let watchdog = Watchdog::new(&problem.limits, control);
        let linux = Linux::new(problem, Arc::clone(&self.image))?;
        let linux = self.loaded.take().into_iter().fold(linux, Linux::reusing);
        let mut path = surely_linux::start(&linux)?;
        path.machine.fix_luck(linux.world(), Valuation::guess(0));
        path.state.record_output();
        let (ending, limit) = watchdog.watch_start_up(|interrupt| {
            let engine = &mut Engine::new(linux.world(), interrupt);
            while !engine.interrupt.is_raised() {
                let is_hit = match STEP.take(&linux, &mut path, engine).0 {
                    Outcome::Paused => continue,
                    Outcome::Forked(fork) => {
                        path.machine.constraints = fork.holds;
                        continue;
                    }
                    Outcome::Hit => true,
                    Outcome::Miss => false,
                    Outcome::Unexplored(kind) => return Err(kind),
                    _ => break,
                };
                let output = path.state.recorded_output().map(|it| path.machine.witness(engine, it) as u8);
                return Ok(Transcript { output: output.collect(), is_hit });
            }
            Err(ReasonKind::Internal("a single run has no ending"))
        });
        if let Some(failure) = linux.loader_failure() {
            return Err(failure.clone());
        }
        let transcript = ending.map_err(|kind| {
            let invocation = Invocation::new(Frontend::Triage, problem);
            let mut reason = surely_report::reason(&limit.unwrap_or(kind), invocation);
            reason.place = Some(linux.describe(&path));
            reason
        });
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
        analysis.linux(Arc::clone(&self.image), self.loaded.take())
    }
}
