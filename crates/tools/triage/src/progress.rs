//! How far triage has come.

use strum::Display;

/// A pass over the inputs. It displays as one word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display)]
#[non_exhaustive]
#[strum(serialize_all = "kebab-case")]
pub enum Stage {
    /// Each input gets its verdict.
    Judging,
    /// A surer input is sought near each fragile one.
    Improving,
    /// Each input is judged on the build that users run.
    Shipped,
    /// A shortest input is sought for each group.
    Minimising,
    /// Each input is run for real.
    Replaying,
}

/// How far a stage has come. Files with equal contents count once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct StageProgress {
    /// The stage.
    pub stage: Stage,
    /// The results that it found stored.
    pub stored: usize,
    /// Those that it lacked.
    pub missing: usize,
    /// How many of those are done.
    pub done: usize,
}
