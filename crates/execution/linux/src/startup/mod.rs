//! How a process starts: what `execve` maps and lays out, and the phases up to `main`.

pub(crate) mod auxiliary;
pub(crate) mod exec;
pub(crate) mod head_start;
pub(crate) mod library_host;
pub(crate) mod phase;
pub(crate) mod replace;
mod synthetic;
pub(crate) mod vdso;
