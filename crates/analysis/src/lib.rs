//! From a problem to its answer: drive the search, explain the luck, describe a crash, certify. Internal to
//! `surely`.
//!
//! - The program is never run.
//! - An error means that the problem could not be posed. A limit that is reached gives an undecided answer.
//!
//! ```no_run
//! use surely_analysis::{Control, answer};
//! use surely_model::{Goal, Problem, Reach};
//! use surely_report::Frontend;
//!
//! let problem = Problem { program: "./t".into(), goals: vec![Reach::new(Goal::Crash)], ..Problem::default() };
//! println!("{}", answer(&problem, Frontend::Options, &Control::default())?.verdict);
//! # Ok::<(), surely_model::Error>(())
//! ```

mod analysis;
mod answer;
mod batch;
mod certificate;
mod control;
mod crashes;
mod cross_check;
mod diagnosis;
mod launcher;
mod luck;
pub mod memory;
mod odds;
mod places;
mod prepared;
mod profile;
mod real_allocator;
mod retrace;
mod schedule;
mod watchdog;
mod words;

pub use analysis::{answer, open};
pub use batch::{Batch, Reply};
pub use control::{Control, SearchProgress};
pub use launcher::{Launcher, Transcript};
pub use prepared::{GiveUp, Prepared, Searched};
pub use real_allocator::is_allocator_luck;

/// Whether a program was built with AddressSanitizer.
pub fn has_asan(image: &surely_image::Image) -> Result<bool, surely_model::Error> {
    surely_linux::Instrumentation::of(image).map(|it| it.has_asan())
}
