//! The search, on a toy system whose runs can all be tried.

mod portfolio;
mod program;
mod system;
mod verdicts;

use std::num::NonZeroUsize;

use surely_explore::{Settings, Tuning};
use surely_model::Algorithm;

/// Under this tuning a small program meets all that a large one does: other strategies, helpers, trials of merging,
/// distances, short turns and a full worklist.
fn eager() -> Tuning {
    Tuning {
        head_start: 0,
        time_slice: 2,
        fuel: 3,
        turn_instructions: 12,
        few_paths: 0,
        most_pending: 12,
        explosive_forks: 1,
        novelty_counters: 1 << 10,
        ..Tuning::default()
    }
}

fn settings(algorithm: Algorithm, jobs: usize, tuning: Tuning) -> Settings {
    Settings { depth: None, algorithm, jobs: NonZeroUsize::new(jobs), tuning }
}
