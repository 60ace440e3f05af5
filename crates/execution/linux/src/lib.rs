//! A Linux process: start-up, system calls, library models and sources of luck. Internal to `surely`.
//!
//! [`Linux`] maps a program and its loader as the kernel would, and is the kernel from then on.
//!
//! - It never acts on the host. It reads the system's public files, and those that the user gives.
//! - Whatever has no semantics here leaves its path unexplored, with a reason. Nothing is skipped.
//! - A system call or a model makes all its decisions before it changes anything, since a fork starts it again.
//!
//! ```
//! use std::sync::Arc;
//!
//! use surely_model::{Goal, Problem, Reach};
//!
//! let program = std::env::current_exe()?;
//! let image = Arc::new(surely_image::Image::open(&program)?);
//! let problem = Problem { program, goals: vec![Reach::new(Goal::Crash)], ..Problem::default() };
//! assert_eq!(surely_linux::Linux::new(&problem, image)?.start()?.machine.steps(), 0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod abi;
mod assumptions;
mod autopsy;
mod auxiliary;
mod boundary;
mod call;
mod callers;
mod clock;
mod continuation;
mod cpu;
mod environment;
mod events;
mod exec;
mod files;
mod folder_loop;
mod fuzzing;
mod head_start;
mod host;
mod indirect;
mod layout;
mod library_host;
mod linux;
mod models;
mod output;
mod pieces;
mod process;
mod rejection;
mod reliance;
mod scripted;
mod settings;
mod stack;
mod synthetic;
mod syscall;
mod task;
mod trap;
mod vdso;
mod vfs;

pub use autopsy::{Caller, Harm};
pub use fuzzing::Instrumentation;
pub use host::Host;
pub use linux::Linux;
pub use models::HeapError;
pub use process::Process;
use settings::Settings;
use surely_model::Error;
pub use vfs::path_state;
