//! A Linux process: start-up, system calls, library models and sources of luck. Internal to `surely`.
//!
//! [`Linux`] maps a program and its loader as the kernel would, and is the kernel from then on.
//!
//! - It never acts on the host. It reads the loader's cache and shared libraries, and nothing else.
//! - Whatever has no semantics here leaves its path unexplored, with a reason. Nothing is skipped.
//! - A system call or a model makes all its decisions before it changes anything, since a fork starts it again.
//!
//! ```
//! use surely_linux::{Luck, Stance, Stances};
//!
//! let mut stances = Stances::default();
//! stances.set(Luck::Canary, Stance::Controlled);
//! assert!(!stances.source(Luck::Canary).tags.intersects(surely_machine::LUCK));
//! ```

mod abi;
mod assumptions;
mod clock;
mod exec;
mod files;
mod heap;
mod layout;
mod linux;
mod luck;
mod process;
mod settings;
mod stack;
mod strings;
mod syscall;
mod task;
mod trap;

pub use linux::Linux;
pub use luck::{INPUT, Luck, Stance, Stances};
pub use process::Process;
pub use settings::{Error, Goal, Input, Settings};
