//! Watching and stopping a search from outside.

use std::ffi::OsString;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use surely_report::Answer;

/// How far a search has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct SearchProgress {
    /// The paths that have been followed.
    pub paths: u64,
    /// The paths that wait to be followed.
    pub pending: u64,
    /// The instructions that have been executed.
    pub instructions: u64,
    /// The queries that have been put to the solver.
    pub queries: u64,
    /// The inputs that have been tried with one draw of luck, as a fuzzer would.
    pub inputs: u64,
    /// The edges between blocks that those have taken.
    pub edges: u64,
    /// The fewest blocks that have lain between one of them and the goal, if that is a place and a way to it is known.
    pub distance: Option<u32>,
}

/// The means to watch a search, to check it and to stop it. The default does none of these.
#[derive(Clone, Default)]
#[must_use]
pub struct Control {
    cancel: Arc<AtomicBool>,
    pub(crate) wants_certificate: bool,
    pub(crate) external_solver: Option<Vec<OsString>>,
    observer: Option<Arc<dyn Fn(SearchProgress) + Send + Sync>>,
    skips_cleanup: bool,
    pub(crate) wants_profile: bool,
    pub(crate) on_overrun: Option<Arc<Overrun<'static>>>,
}

pub(crate) type Overrun<'a> = dyn Fn(&Answer) + Send + Sync + 'a;

impl Control {
    /// Stops the search soon after another thread, or a signal handler, sets `flag`. The answer is then
    /// what was known so far.
    pub fn cancel_on(mut self, flag: Arc<AtomicBool>) -> Self {
        self.cancel = flag;
        self
    }

    /// Has a robust answer come with its [certificate](Answer::certificate).
    pub fn with_certificate(mut self) -> Self {
        self.wants_certificate = true;
        self
    }

    /// Puts every query to an external solver too, such as `["z3", "-in"]`, which reads SMT-LIB on standard
    /// input. A disagreement ends the search with [`Error::CrossCheck`](surely_model::Error::CrossCheck).
    pub fn cross_check(mut self, command: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        self.external_solver = Some(command.into_iter().map(Into::into).collect());
        self
    }

    /// Calls `observer` as the search goes. It may be called often, so it should be quick.
    pub fn on_progress(mut self, observer: impl Fn(SearchProgress) + Send + Sync + 'static) -> Self {
        self.observer = Some(Arc::new(observer));
        self
    }

    /// Has the answer tell where its time and memory went, in [`Answer::profile`].
    pub fn with_profile(mut self) -> Self {
        self.wants_profile = true;
        self
    }

    /// Leaks the search's memory, which answers sooner in a process that is about to exit.
    pub fn skip_cleanup(mut self) -> Self {
        self.skips_cleanup = true;
        self
    }

    /// Calls `handler`, on another thread, if a search is well past its limit on time or memory and has not
    /// stopped. Only ending the process can stop it then, so the handler gets an undecided answer to give first.
    pub fn on_overrun(mut self, handler: impl Fn(&Answer) + Send + Sync + 'static) -> Self {
        self.on_overrun = Some(Arc::new(handler));
        self
    }

    /// One that asks for nothing besides the verdict.
    pub(crate) fn without_extras(&self) -> Self {
        Self { wants_certificate: false, wants_profile: false, external_solver: None, ..self.clone() }
    }

    /// The flag that cancels.
    #[doc(hidden)]
    pub fn cancel_flag(&self) -> &Arc<AtomicBool> {
        &self.cancel
    }

    #[doc(hidden)]
    pub fn is_cancelled(&self) -> bool {
        self.cancel.load(Ordering::Relaxed)
    }

    pub(crate) fn report_progress(&self, progress: SearchProgress) {
        if let Some(observer) = &self.observer {
            observer(progress);
        }
    }

    /// Drops what a finished search has built, unless the caller would rather not wait for that.
    pub(crate) fn discard<T>(&self, structures: T) {
        if self.skips_cleanup {
            std::mem::forget(structures);
        }
    }
}

impl fmt::Debug for Control {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Control").field("cancelled", &self.is_cancelled()).finish_non_exhaustive()
    }
}
