//! Stand-ins for the functions of the C library that would fork on luck, or byte by byte.
//!
//! Each is hooked at its function's first instruction. It either does the whole call or lets the real code
//! run, and it gives the results that the real code would. It stands in only for calls that C defines.

mod calendar;
mod division;
pub(crate) mod environment;
mod heap;
pub(crate) mod indirect;
mod inquiry;
mod letters;
mod parse;
mod print;
mod processor;
mod stream;
pub(crate) mod string;
pub(crate) mod sync;
mod table;
mod temporary;
mod uniform;

use imbl::OrdMap;
use surely_machine::{Address, Value, World};
use surely_model::ReasonKind;
use surely_solver::Constraints;

pub(crate) use self::calendar::Conversion;
pub(crate) use self::division::long_division;
use self::environment::Environment;
pub(crate) use self::heap::{Allocator, Demand, Family, GRAIN, Heap, is_tuned};
pub(crate) use self::inquiry::result_of;
use self::inquiry::{errno_address, inquire, result_with, run_alone};
use self::letters::{Locale, has_plain_letters, is_known_to_have_plain_letters};
pub(crate) use self::parse::{Refill, resume_scanf};
pub(crate) use self::print::resume_print;
pub(crate) use self::string::nameless_resolvers;
pub(crate) use self::table::{MODELS, Model, stand_in};
use crate::Settings;

/// What the models remember of one process.
#[derive(Clone, Debug, Default)]
pub(crate) struct Libc {
    pub heap: Heap,
    pub environment: Environment,
    /// What each resolver has chosen, by its decoy.
    choices: OrdMap<Address, Address>,
    /// The most comparisons whose magnitude was unspecified in any run, which names that of the next.
    comparisons: u64,
    /// The last table of character classes that was found to have the letters of ASCII.
    plain_classes: Option<Address>,
    /// A thread pointer, and that thread's variable that points to its table of character classes.
    classes_variable: Option<(Value, Value)>,
    /// Whether all runs have read a floating-point number that is more than digits and a point.
    has_unusual_number: bool,
    /// Once `memcmp` has been called.
    memcmp: Option<string::MemcmpVariants>,
}

impl Libc {
    pub fn new(settings: &Settings) -> Self {
        Self { environment: Environment::new(settings), ..Self::default() }
    }

    /// Equal address spaces have the same blocks, so the heaps need no comparing.
    pub fn is_compatible(&self, other: &Self) -> bool {
        self.environment == other.environment && self.choices == other.choices
    }

    /// Takes over what the resolvers have chosen on a later path.
    pub fn adopt_choices(&mut self, later: &Self) {
        self.choices = later.choices.clone();
    }

    pub fn merge(&mut self, other: &Self) {
        self.heap.merge(&other.heap);
        self.comparisons = self.comparisons.max(other.comparisons);
        self.has_unusual_number &= other.has_unusual_number;
    }

    /// Why these runs are rare ones, if they are.
    pub fn detour(&self, world: &World, constraints: &Constraints) -> Option<ReasonKind> {
        let number = self.has_unusual_number.then_some(ReasonKind::UnusualNumber);
        self.environment.detour(world, constraints).or(number)
    }
}

/// The values of `errno` that models set.
const EINVAL: u64 = 22;
const ERANGE: u64 = 34;
