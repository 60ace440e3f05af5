//! Code that starts from a described state, with no operating system. Internal to `surely`.
//!
//! [`Bare`] runs an ELF or PE file in a flat memory, at the addresses that it was linked for.
//!
//! - Whatever the problem does not describe is luck, and any two pointers may be equal.
//! - No access faults. A system call, or a jump out of the file's code, leaves its path unexplored.
//!
//! ```
//! use std::sync::Arc;
//!
//! use surely_model::{Goal, Problem, Reach};
//!
//! let image = Arc::new(surely_image::Image::open(&std::env::current_exe()?)?);
//! let problem = Problem { goals: vec![Reach::new(Goal::Hijack)], ..Problem::default() };
//! let bare = surely_bare::Bare::new(&problem, Default::default(), image.clone())?;
//! assert_eq!(bare.start().machine.pc().offset, image.entry());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod bare;
mod dispatch;
mod layout;
mod start;

pub use bare::{Bare, State, processor};
