//! Loops whose paths would never run out, or grow too fast, and what stands in for them.

pub(crate) mod folder_loop;
pub(crate) mod rejection;
