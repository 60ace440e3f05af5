//! One run, from `exec` to its outcome.

use std::io;
use std::process::{Command, ExitStatus};
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use nix::errno::Errno;
use surely_linux::Instrumentation;
use surely_model::Goal;

use crate::streams::{InputFile, Output, Stdin};
use crate::tracer::{Event, Thread, Tracer};
use crate::waiting::{Rest, Timers, Waits};
use crate::{Replay, ReplayError};

pub(crate) const HIJACK_MARKER: u64 = 0xdead_beef;
/// The status with which the loaders of glibc and musl give up.
const LOADER_FAILURE: i32 = 127;
const DEFAULT_TIME_LIMIT: Duration = Duration::from_secs(10);
const SHORTEST_PAUSE: Duration = Duration::from_micros(10);
const LONGEST_PAUSE: Duration = Duration::from_millis(5);

#[derive(Clone, Copy)]
pub(crate) enum Outcome {
    Hit,
    Miss,
    TimedOut,
    Cancelled,
}

/// Why a run is over.
pub(crate) enum Ending {
    Judged(Outcome),
    /// Its first process is gone.
    Ended(ExitStatus),
}

/// What a run's handler is told.
pub(crate) enum Notice<'a> {
    /// A thread has stopped, and waits to be resumed.
    Stopped(Thread, Event),
    /// A thread other than the first is gone.
    Ended(Thread),
    /// Nothing has happened. If the threads are known to be at rest, this tells how.
    Idle(Option<&'a Rest>),
}

/// How far a program had started up.
#[derive(Clone, Copy)]
pub(crate) enum StartUp {
    Unmapped,
    Linking,
    Started,
}

/// A program's processes. Dropping it kills them all.
pub(crate) struct Run<'a> {
    replay: &'a Replay<'a>,
    tracer: Tracer,
    output: Output<'a>,
    /// Only for a deadlock or a schedule.
    waits: Option<Waits>,
    _stdin: Option<InputFile>,
}

impl<'a> Run<'a> {
    /// No core dump is larger than `core_limit`.
    pub fn start(
        replay: &'a Replay<'a>,
        mut command: Command,
        stdin: Stdin,
        core_limit: u64,
    ) -> Result<Self, ReplayError> {
        let start = || {
            let standard_input = match &replay.input_file {
                Some(file) => file.renew(replay.input).map(|()| &[][..])?,
                None => replay.input,
            };
            if let Some(scratch) = replay.scratch {
                command.current_dir(scratch.renew()?);
            }
            let (output, writer) = Output::new(replay.goal)?;
            let (reader, _stdin) = stdin.holding(standard_input)?;
            command.stdin(reader).stdout(writer);
            let waits = (*replay.goal == Goal::Deadlock || replay.schedule.is_some()).then(|| {
                Timers::trace(&mut command);
                Waits::default()
            });
            io::Result::Ok(Self {
                replay,
                tracer: Tracer::spawn(command, core_limit)?,
                output,
                waits,
                _stdin,
            })
        };
        start().map_err(ReplayError::Start)
    }

    pub fn root(&self) -> Thread {
        self.tracer.root
    }

    /// Tells `handle` of all that happens, until it gives an outcome or the run is over.
    pub fn finish(
        mut self,
        mut handle: impl FnMut(Notice) -> Result<Option<Outcome>, ReplayError>,
    ) -> Result<Ending, ReplayError> {
        let start = Instant::now();
        let mut pause = SHORTEST_PAUSE;
        // Polling needs neither a timer signal nor a second thread that could kill a reused process id.
        while !self.replay.cancel.load(Ordering::Relaxed) {
            let event = self.tracer.poll()?;
            let is_idle = event.is_none();
            let ending = match self.dispatch(event, &mut handle) {
                // Another thread has ended this one since it stopped; its end is reported next.
                Err(ReplayError::Trace(error)) if error.raw_os_error() == Some(Errno::ESRCH as i32) => None,
                ending => ending?,
            };
            // Whatever was written before the ending is in the pipe by now.
            let has_written = self.output.read()?;
            if self.output.has_text() {
                return Ok(Ending::Judged(Outcome::Hit));
            } else if let Some(ending) = ending {
                return Ok(ending);
            } else if start.elapsed() > self.replay.problem.limits.timeout.unwrap_or(DEFAULT_TIME_LIMIT) {
                return Ok(Ending::Judged(Outcome::TimedOut));
            } else if is_idle && !has_written {
                std::thread::sleep(pause);
                pause = (pause + pause / 4).min(LONGEST_PAUSE);
            } else {
                pause = SHORTEST_PAUSE;
            }
        }
        Ok(Ending::Judged(Outcome::Cancelled))
    }

    fn dispatch(
        &mut self,
        event: Option<(Thread, Event)>,
        handle: &mut impl FnMut(Notice) -> Result<Option<Outcome>, ReplayError>,
    ) -> Result<Option<Ending>, ReplayError> {
        let Some((thread, event)) = event else { return Ok(self.idle(handle)?.map(Ending::Judged)) };
        self.waits.iter_mut().for_each(|waits| waits.note(thread, &event));
        let notice = match event {
            Event::Ended(status) if thread == self.root() => return Ok(Some(Ending::Ended(status))),
            Event::Ended(_) => Notice::Ended(thread),
            event => Notice::Stopped(thread, event),
        };
        Ok(handle(notice)?.map(Ending::Judged))
    }

    fn idle(
        &mut self,
        handle: &mut impl FnMut(Notice) -> Result<Option<Outcome>, ReplayError>,
    ) -> Result<Option<Outcome>, ReplayError> {
        let rest = self.waits.as_mut().and_then(|waits| waits.rest(self.tracer.threads()));
        let ending = if *self.replay.goal == Goal::Deadlock { Outcome::Hit } else { Outcome::Miss };
        let deadlock = rest.as_ref().filter(|rest| rest.is_deadlock()).map(|_| ending);
        Ok(handle(Notice::Idle(rest.as_ref()))?.or(deadlock))
    }
}

impl Ending {
    pub fn judge(self, replay: &Replay, start_up: StartUp) -> Result<Outcome, ReplayError> {
        let code = match self {
            Self::Judged(outcome) => return Ok(outcome),
            Self::Ended(status) => status.code(),
        };
        if let (StartUp::Unmapped, _) | (StartUp::Linking, Some(LOADER_FAILURE)) = (start_up, code) {
            return Err(ReplayError::LoaderFailed);
        }
        let hit = match (replay.goal, code) {
            (&Goal::Exit(wanted), Some(code)) => code == i32::from(wanted),
            (Goal::ExitNonzero, Some(code)) => code != 0,
            (Goal::Crash, Some(code)) => {
                replay.fuzzer.has_libfuzzer() && code == i32::from(Instrumentation::CRASH_STATUS)
            }
            (Goal::Crash, None) => true,
            _ => false,
        };
        Ok(if hit { Outcome::Hit } else { Outcome::Miss })
    }
}
