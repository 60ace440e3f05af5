//! Stand-ins for the functions of the C library that would fork on luck, or byte by byte.
//!
//! Each is hooked at its function's first instruction. It either does the whole call or lets the real code
//! run, and it gives the results that the real code would.

mod compare;
mod copy;
mod division;
mod fields;
mod format;
mod heap;
mod inquiry;
mod logic;
mod number;
mod reading;
mod scan;
mod scanf;
mod search;
mod strings;

use surely_machine::Value;

pub use self::heap::HeapError;
pub(crate) use self::heap::{Allocator, Heap};
pub(crate) use self::logic::Logic;
pub(crate) use self::number::{Parser, Size};
pub(crate) use self::scanf::Text;
pub(crate) use self::strings::StringFunction;

/// Zero, as a pointer, a byte or a truth value.
const NULL: Value = Value::Number(0);

/// The values of `errno` that models set.
const EINVAL: u64 = 22;
const ERANGE: u64 = 34;
