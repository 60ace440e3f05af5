//! A Linux process: start-up, system calls, library models and sources of luck. Internal to `surely`.
//!
//! [`Linux`] maps a program and its loader as the kernel would, and is the kernel from then on.
//!
//! | module | what it owns |
//! | --- | --- |
//! | `guest` | the interface to the program: decide, load, store, call; its address space and its stack |
//! | `startup` | `execve`, and the phases up to `main` |
//! | `kernel` | system calls; files, descriptors, clocks and signals |
//! | `libc` | models of the C library's functions; the heap and the environment |
//! | `runtime` | what a fuzzer or a sanitizer links into a program |
//! | `scheduling` | several threads and processes on one machine |
//! | `dispatch` | which of those gets each event of the machine |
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
//! assert_eq!(surely_linux::start(&surely_linux::Linux::new(&problem, image)?)?.machine.steps(), 0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod abi;
mod assumptions;
mod cpu;
mod crash;
mod dispatch;
mod fault;
mod goal;
mod guest;
mod host;
mod kernel;
mod libc;
mod linux;
mod objects;
mod rehearsal;
mod reliance;
mod runtime;
mod scheduling;
mod settings;
mod shortcut;
mod startup;
mod state;
mod summary;
mod trap;

pub use assumptions::assumptions;
pub use crash::{Caller, Harm, HeapError, Misuse, Span, call_stack, harm, misuse};
pub use host::{Host, consulted_libraries, consulted_settings, machine_settings};
pub use kernel::vfs::{consulted_paths, path_state};

pub use linux::{Linux, Loaded};
use reliance::Reliance;
pub use runtime::Instrumentation;
use settings::Settings;
pub use startup::{exec::start, head_start::head_start};
pub use state::State;
use surely_model::Error;
