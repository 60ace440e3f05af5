//! Lifted code against qemu-user, for the architectures that this processor cannot run.
//!
//! With `SURELY_SWEEP=1`, they try many more cases, and every encoding in the C libraries.

mod aarch64;
mod arm;
mod generate;
#[path = "../support/interpret.rs"]
mod interpret;
#[path = "../support/listing.rs"]
mod listing;
mod machine;
mod riscv;
mod target;
mod trial;
