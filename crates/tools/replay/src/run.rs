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
            io::Result::Ok(Self { replay, tracer: Tracer::spawn(command, core_limit)?, output, _stdin })
        };
        start().map_err(ReplayError::Start)
    }

    pub fn root(&self) -> Thread {
        self.tracer.root
    }

    /// Passes each stop of a thread to `handle`, which resumes it, and calls it with `None` in between.
    pub fn finish(
        mut self,
        mut handle: impl FnMut(Option<(Thread, Event)>) -> Result<Option<Outcome>, ReplayError>,
    ) -> Result<Ending, ReplayError> {
        let start = Instant::now();
        let mut pause = SHORTEST_PAUSE;
        // Polling needs neither a timer signal nor a second thread that could kill a reused process id.
        while !self.replay.cancel.load(Ordering::Relaxed) {
            let event = self.tracer.poll()?;
            let is_idle = event.is_none();
            let ending = match event {
                Some((thread, Event::Ended(status))) => {
                    (thread == self.root()).then_some(Ending::Ended(status))
                }
                event => match handle(event) {
                    // Another thread has ended this one since it stopped; its end is reported next.
                    Err(ReplayError::Trace(error)) if error.raw_os_error() == Some(Errno::ESRCH as i32) => {
                        None
                    }
                    outcome => outcome?.map(Ending::Judged),
                },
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
