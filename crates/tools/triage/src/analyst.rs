//! What a campaign needs of whatever judges its inputs.

use std::time::Duration;

use crate::{Digest, Finding, Machine, Tally};

/// Takes the result so far of a job that will not stop. A process ends there; on a thread, the job goes on.
pub type GiveUp<'a, T> = &'a (dyn Fn(T) + Sync);

/// What judges inputs. It is used up by one: each call that takes an input is made on a copy, or on a new one.
pub trait Analyst {
    /// The most bytes in an input.
    const MOST_BYTES: usize;

    /// The hash of the program and its main options. It names a folder that every release can merge.
    fn setup(&self) -> Digest;
    /// The hash of every option, but for the limits.
    fn options(&self) -> Digest;
    /// What tells whether the basis of a finding still holds.
    fn machine(&self) -> Machine;
    /// The hash of whatever decides how far a search gets.
    fn limits(&self) -> Digest;
    /// The limit for each search, and for each real run.
    fn timeout(&self) -> Duration;
    /// Judges an input, in at most three searches.
    fn examine(&mut self, input: &[u8], give_up: GiveUp<'_, Finding>) -> Finding;
    /// An input that crashes in every run, with the cause of this finding. It takes as long as one search.
    fn improve(&mut self, input: &[u8], finding: &Finding, give_up: GiveUp<'_, ()>) -> Option<Vec<u8>>;
    /// Runs the program for real.
    fn replay(&self, input: &[u8], runs: u64, is_env_unset: bool) -> Result<Tally, String>;
}

/// What keeps one job from affecting another, so that results do not depend on their order.
pub enum Isolation<'a, A> {
    /// Each has a copy of this process, which must have no other threads.
    Processes,
    /// Each has a thread, and a new analyst from this function.
    Threads(&'a (dyn Fn() -> Result<A, String> + Sync)),
}
