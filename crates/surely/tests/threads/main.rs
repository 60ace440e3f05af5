//! Verdicts on programs with threads, signals and processes.
//!
//! | module | the truth comes from |
//! | --- | --- |
//! | `generated` | an enumeration of every interleaving |
//! | `litmus` | each architecture's memory model |
//! | `stated` | the case's own lines, and real runs |
//! | `explained` | real runs under the schedule in the answer |

mod explained;
mod generate;
mod generated;
mod interleave;
#[path = "../judge/mod.rs"]
mod judge;
mod language;
mod litmus;
mod stated;
#[path = "../support/mod.rs"]
mod support;
