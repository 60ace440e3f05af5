//! Stand-ins for the functions of the C library that would fork on luck, or byte by byte.
//!
//! Each is hooked at its function's first instruction. It either does the whole call or lets the real code
//! run, and it gives the results that the real code would. It stands in only for calls that C defines.

mod compare;
mod copy;
mod division;
mod fields;
mod format;
mod heap;
mod identification;
mod inquiry;
mod locale;
mod logic;
mod number;
mod overlap;
mod program_break;
mod reading;
mod scan;
mod scanf;
mod search;
mod strings;
mod undefined;
mod unit;
mod variadic;

use surely_machine::{Address, Value};

pub use self::heap::HeapError;
pub(crate) use self::heap::{Allocator, Heap, is_tuned};
pub(crate) use self::identification::identify;
pub(crate) use self::logic::Logic;
pub(crate) use self::number::{Fourth, Parser, Size};
pub(crate) use self::reading::Standard;
pub(crate) use self::scanf::{Refill, Scanner, Text};
pub(crate) use self::strings::{StringCall, StringFunction};
pub(crate) use self::unit::Unit;
pub(crate) use self::variadic::Variadic;

/// What the models of strings remember of one path. None of it keeps two paths from merging.
#[derive(Clone, Debug, Default)]
pub(crate) struct Models {
    /// The most comparisons whose magnitude was unspecified in any run, which names that of the next.
    comparisons: u64,
    /// The last table of character classes that was found to have the letters of ASCII.
    plain_classes: Option<Address>,
}

impl Models {
    pub fn merge(&mut self, other: &Self) {
        self.comparisons = self.comparisons.max(other.comparisons);
    }
}

/// Zero, as a pointer, a byte or a truth value.
const NULL: Value = Value::Number(0);

/// The values of `errno` that models set.
const EINVAL: u64 = 22;
const ERANGE: u64 = 34;
