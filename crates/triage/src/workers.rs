//! Doing each job in a copy of this process.
//!
//! A copy starts with all that was prepared, for the price of a `fork`. Whatever it allocates, and however it
//! fails, ends with it. And no job can affect another, so results do not depend on their order.

use std::io::{self, PipeReader, Read, Write};
use std::num::NonZeroUsize;
use std::os::fd::AsFd;
use std::panic::{self, AssertUnwindSafe};
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, poll};
use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{WaitStatus, waitpid};
use nix::unistd::{ForkResult, Pid, fork, getpid, getppid};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Error;

const MILLISECONDS_BETWEEN_LOOKS: u8 = 100;
/// The kernel lists a thread for a moment after it has been joined.
const MILLISECONDS_FOR_THREADS: u32 = 2000;

/// Why a job has no result.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Loss {
    Overdue,
    Killed(Signal),
    Failed,
}

pub(crate) struct Workers {
    pub count: NonZeroUsize,
    /// How long a job may take.
    pub patience: Duration,
}

/// Dropping it kills it.
struct Worker {
    /// Until it has been waited for.
    pid: Option<Pid>,
    job: usize,
    start: Instant,
    pipe: PipeReader,
    reply: Vec<u8>,
}

impl Workers {
    /// Does `work` for each job in a copy of this process, and passes its result to `take` in this one.
    /// Neither `take` nor anything before it may leave a thread running.
    pub fn run<T: Serialize + DeserializeOwned>(
        &self,
        jobs: &[usize],
        mut work: impl FnMut(usize) -> T,
        mut take: impl FnMut(usize, Result<T, Loss>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let (mut waiting, mut running) = (jobs.iter(), Vec::<Worker>::new());
        loop {
            for &job in waiting.by_ref().take(self.count.get() - running.len()) {
                running.push(Worker::start(job, &mut work).map_err(Error::Worker)?);
            }
            if running.is_empty() {
                return Ok(());
            }
            let readable = readable(&running).map_err(Error::Worker)?;
            for (index, is_readable) in readable.into_iter().enumerate().rev() {
                let worker = &mut running[index];
                let result = match is_readable {
                    true if worker.listen().map_err(Error::Worker)? => continue,
                    true => worker.result(),
                    false if worker.start.elapsed() > self.patience => Err(Loss::Overdue),
                    false => continue,
                };
                let job = running.swap_remove(index).job;
                take(job, result)?;
            }
        }
    }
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
    #[expect(unsafe_code)]
    fn start<T: Serialize>(job: usize, work: &mut impl FnMut(usize) -> T) -> io::Result<Self> {
        let ((pipe, mut writer), parent) = (io::pipe()?, getpid());
        wait_to_be_alone()?;
        // SAFETY: this is the only thread, so the copy inherits no lock that another holds.
        match unsafe { fork() }? {
            ForkResult::Parent { child } => {
                Ok(Self { pid: Some(child), job, start: Instant::now(), pipe, reply: Vec::new() })
            }
            ForkResult::Child => {
                let is_tied = nix::sys::prctl::set_pdeathsig(Signal::SIGKILL).is_ok() && getppid() == parent;
                let reply = || serde_json::to_vec(&work(job)).is_ok_and(|it| writer.write_all(&it).is_ok());
                let has_replied = is_tied && panic::catch_unwind(AssertUnwindSafe(reply)).unwrap_or(false);
                // SAFETY: it has no preconditions, and it skips the clean-up that is the parent's to do.
                unsafe { nix::libc::_exit(i32::from(!has_replied)) }
            }
        }
    }

    /// Takes in some of the reply, and tells whether there may be more.
    fn listen(&mut self) -> io::Result<bool> {
        let mut buffer = [0; 1 << 14];
        let count = self.pipe.read(&mut buffer)?;
        self.reply.extend(&buffer[..count]);
        Ok(count > 0)
    }

    fn result<T: DeserializeOwned>(&mut self) -> Result<T, Loss> {
        let ending = self.pid.take().map(|pid| waitpid(pid, None));
        serde_json::from_slice(&self.reply).map_err(|_| match ending {
            Some(Ok(WaitStatus::Signaled(_, signal, _))) => Loss::Killed(signal),
            _ => Loss::Failed,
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

fn wait_to_be_alone() -> io::Result<()> {
    for _ in 0..MILLISECONDS_FOR_THREADS {
        if std::fs::read_dir("/proc/self/task")?.count() == 1 {
            return Ok(());
        }
        std::thread::sleep(Duration::from_millis(1));
    }
    Err(io::Error::other("this process has other threads"))
}
