//! The small language that every instruction becomes. Internal to `surely`.
//!
//! A [`Block`] is straight-line code over a frame of [`Slot`]s: the registers first, then scratch space.
//!
//! - A slot holds an unsigned number of at most 64 bits. An operation of width `w` takes operands that
//!   fit in `w` bits, so zero-extension needs no operation, and wide registers take several slots.
//! - A block does not know its address: every place in it is a distance from its first byte.
//! - Most flags are never read, so a block leaves them to its [`Block::deferred`] operations.
//!
//! ```
//! use surely_ir::BinaryOp;
//!
//! assert_eq!(BinaryOp::Add.apply(8, 0xff, 2), 1);
//! assert_eq!(BinaryOp::SignedLess.apply(8, 0xff, 2), 1);
//! ```

mod arithmetic;
mod block;
pub mod float;
mod order;
mod processor;

pub use arithmetic::{BinaryOp, UnaryOp, Width, divide_wide, mask, sign_extend};
pub use block::{Block, Draw, Exit, Fault, Instruction, Op, Operand, Slot, Transfer};
pub use order::{Order, Strength};
pub use processor::{Mode, Processor, Register};
