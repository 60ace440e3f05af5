//! Doing several jobs at once, each apart from the others.

mod processes;
mod threads;

use std::io;

use serde::Serialize;
use serde::de::DeserializeOwned;
use surely_model::{Error, ReasonKind};

use crate::Control;

/// What can pass from a worker to its caller.
pub trait Reply: Serialize + DeserializeOwned + Send {}

impl<T: Serialize + DeserializeOwned + Send> Reply for T {}

/// Why a job has no result, if nothing tells more.
const FAILED: ReasonKind = ReasonKind::Internal("the analysis failed");

/// Some jobs. Those that a cancellation has cut short or left waiting get no result.
#[derive(Clone, Copy)]
pub struct Batch<'a> {
    /// Their numbers, in the order in which they start.
    pub jobs: &'a [usize],
    /// How many may run together; at least 1.
    pub at_once: usize,
    /// What cancels them.
    pub control: &'a Control,
}

fn cannot_start(cause: io::Error) -> Error {
    Error::Triage(format!("cannot start a worker: {cause}; lower --jobs"))
}
