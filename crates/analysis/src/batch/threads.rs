//! Doing each job on a thread, which is safe in any process but cannot be killed.

use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;
use std::thread;

use surely_model::{Error, ReasonKind};

use super::{Batch, FAILED, cannot_start};

/// That of a main thread, on which a forked worker runs.
const STACK_SIZE: usize = 8 << 20;

impl Batch<'_> {
    /// Does `work` for each job, and passes its result to `take` on this thread.
    pub fn on_threads<T: Send>(
        self,
        work: impl Fn(usize) -> Result<T, ReasonKind> + Sync,
        mut take: impl FnMut(usize, Result<T, ReasonKind>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let next = AtomicUsize::new(0);
        let serve = |results: mpsc::Sender<_>| {
            while !self.control.is_cancelled()
                && let Some(&job) = self.jobs.get(next.fetch_add(1, Ordering::Relaxed))
            {
                let result = panic::catch_unwind(AssertUnwindSafe(|| work(job))).unwrap_or(Err(FAILED));
                if self.control.is_cancelled() || results.send((job, result)).is_err() {
                    break;
                }
            }
        };
        thread::scope(|scope| {
            let (sender, results) = mpsc::channel();
            for sender in std::iter::repeat_n(sender, self.at_once.min(self.jobs.len())) {
                let thread = thread::Builder::new().stack_size(STACK_SIZE);
                thread.spawn_scoped(scope, move || serve(sender)).map_err(cannot_start)?;
            }
            results.into_iter().try_for_each(|(job, result)| take(job, result))
        })
    }
}
