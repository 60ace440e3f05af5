//! Doing each job in a copy of this process.
//!
//! A copy starts with all that was prepared, for the price of a `fork`. Whatever it allocates, and however it
//! fails, ends with it.

use std::io::{self, PipeReader, Read, Write};
use std::os::fd::AsFd;
use std::panic::{self, AssertUnwindSafe};
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, poll};
use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{WaitStatus, waitpid};
use nix::unistd::{ForkResult, Pid, fork, getpid, getppid};
use surely_model::{Error, ReasonKind};

use super::{Batch, FAILED, Reply, cannot_start};
use crate::GiveUp;

const MILLISECONDS_BETWEEN_LOOKS: u8 = 100;
/// The kernel lists a thread for a moment after it has been joined.
const MILLISECONDS_FOR_THREADS: u32 = 2000;

/// Dropping it kills it.
struct Worker {
    /// Until it has been waited for.
    pid: Option<Pid>,
    job: usize,
    start: Instant,
    pipe: PipeReader,
    reply: Vec<u8>,
}

impl Batch<'_> {
    /// Does `work` for each job, and passes its result to `take`. A process is killed when the `patience` with it ends.
    /// Neither `take` nor anything before it may leave a thread running.
    pub fn in_processes<T: Reply>(
        self,
        patience: Duration,
        mut work: impl FnMut(usize, GiveUp<'_, T>) -> T,
        mut take: impl FnMut(usize, Result<T, ReasonKind>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let (mut waiting, mut running) = (self.jobs.iter(), Vec::<Worker>::new());
        while !self.control.is_cancelled() {
            for &job in waiting.by_ref().take(self.at_once - running.len()) {
                running.push(self.start(job, &mut work)?);
            }
            if running.is_empty() {
                break;
            }
            let readable = readable(&running).map_err(cannot_start)?;
            for (index, is_readable) in readable.into_iter().enumerate().rev() {
                let worker = &mut running[index];
                let result = match is_readable {
                    true if worker.listen().map_err(cannot_start)? => continue,
                    true => worker.result(),
                    false if worker.start.elapsed() > patience => Err(ReasonKind::Timeout),
                    false => continue,
                };
                let job = running.swap_remove(index).job;
                if !self.control.is_cancelled() {
                    take(job, result)?;
                }
            }
        }
        Ok(())
    }

    #[expect(unsafe_code)]
    fn start<T: Reply>(
        self,
        job: usize,
        work: &mut impl FnMut(usize, GiveUp<'_, T>) -> T,
    ) -> Result<Worker, Error> {
        let ((pipe, writer), parent) = (io::pipe().map_err(cannot_start)?, getpid());
        wait_to_be_alone()?;
        // SAFETY: this is the only thread, so the copy inherits no lock that another holds.
        let side = unsafe { fork() };
        if let ForkResult::Parent { child } = side.map_err(|errno| cannot_start(errno.into()))? {
            return Ok(Worker { pid: Some(child), job, start: Instant::now(), pipe, reply: Vec::new() });
        }
        let reply = |result: T| {
            // A signal's handler may have set this copy of the flag, and then the result is not the job's.
            let bytes = serde_json::to_vec(&result).ok().filter(|_| !self.control.is_cancelled());
            exit(bytes.is_some_and(|bytes| (&writer).write_all(&bytes).is_ok()));
        };
        if nix::sys::prctl::set_pdeathsig(Signal::SIGKILL).is_ok() && getppid() == parent {
            drop(panic::catch_unwind(AssertUnwindSafe(|| reply(work(job, &reply)))));
        }
        exit(false)
    }
}

#[expect(unsafe_code)]
fn exit(has_replied: bool) -> ! {
    // SAFETY: it has no preconditions, and it skips the clean-up that is the parent's to do.
    unsafe { nix::libc::_exit(i32::from(!has_replied)) }
}

fn readable(workers: &[Worker]) -> io::Result<Vec<bool>> {
    let mut pipes: Vec<_> =
        workers.iter().map(|it| PollFd::new(it.pipe.as_fd(), PollFlags::POLLIN)).collect();
    match poll(&mut pipes, MILLISECONDS_BETWEEN_LOOKS) {
        Ok(_) | Err(Errno::EINTR) => Ok(pipes.iter().map(|pipe| pipe.any() == Some(true)).collect()),
        Err(errno) => Err(errno.into()),
    }
}

impl Worker {
    /// Takes in some of the reply, and tells whether there may be more.
    fn listen(&mut self) -> io::Result<bool> {
        let mut buffer = [0; 1 << 14];
        let count = self.pipe.read(&mut buffer)?;
        self.reply.extend(&buffer[..count]);
        Ok(count > 0)
    }

    fn result<T: Reply>(&mut self) -> Result<T, ReasonKind> {
        let ending = self.pid.take().map(|pid| waitpid(pid, None));
        serde_json::from_slice(&self.reply).map_err(|_| match ending {
            Some(Ok(WaitStatus::Signaled(_, signal, _))) => ReasonKind::Killed { signal: signal.to_string() },
            _ => FAILED,
        })
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        if let Some(pid) = self.pid {
            let _ = kill(pid, Signal::SIGKILL).and_then(|()| waitpid(pid, None));
        }
    }
}

fn wait_to_be_alone() -> Result<(), Error> {
    for _ in 0..MILLISECONDS_FOR_THREADS {
        if std::fs::read_dir("/proc/self/task").map_err(cannot_start)?.count() == 1 {
            return Ok(());
        }
        std::thread::sleep(Duration::from_millis(1));
    }
    Err(Error::Triage("cannot fork a worker, since this process has other threads".into()))
}
