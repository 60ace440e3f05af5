//! Decoding by Ghidra's SLEIGH specifications, for any architecture.

mod decode;
mod digest;
mod handle;
mod layout;

pub use decode::{Decoded, NodeId};
pub use digest::{Operation, Specification};
pub use handle::{Handle, Number, Space};
