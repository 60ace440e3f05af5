//! Exact floating point, on numbers and on terms. Internal to `surely`.
//!
//! Each operation is written once, without branches on data, over natural numbers of up to 128 bits.
//! Run on plain numbers it is a software floating-point unit, and run on terms it builds a circuit.
//!
//! # Invariants
//! - Results and events are those of the processor, bit for bit, NaN payloads included.
//! - A term has, under every assignment, the value that [`evaluate`] gives.
//! - The transcendental functions of x87 give a choice of four results, among which is the processor's.
//! - The host's arithmetic is used only where IEEE 754 leaves it no choice.
//!
//! ```
//! use surely_ir::float::{Event, Format, Function, Operation, Part, Rounding, Rules};
//!
//! let divide = Operation { function: Function::Divide, format: Format::Single, rules: Rules::Sse, rounding: None };
//! let inputs = [Rounding::Down as u64, 1_f32.to_bits().into(), 3_f32.to_bits().into(), 0];
//!
//! assert_eq!(surely_float::evaluate(divide, Part::Low, &inputs), Some(0x3eaa_aaaa));
//! assert_eq!(surely_float::evaluate(divide, Part::Status, &inputs), Some(Event::Inexact.bit()));
//! ```

mod approximate;
mod arithmetic;
mod compare;
mod convert;
mod encoding;
mod host;
mod natural;
mod plain;
mod round;
mod table;
mod unit;
mod wires;
mod x87;

use surely_ir::float::{Function, Operation, Part};
use surely_term::{Term, Terms};

use plain::Plain;
use wires::Wires;

/// One part of an operation on the first [`Operation::inputs`] of `inputs`.
///
/// The status is `None` if a guarded event happens, and so is any part of an approximation that is refused.
#[inline]
pub fn evaluate(operation: Operation, part: Part, inputs: &[u64]) -> Option<u64> {
    host::evaluate(operation, part, inputs).or_else(|| evaluate_in_software(operation, part, inputs))
}

fn evaluate_in_software(operation: Operation, part: Part, inputs: &[u64]) -> Option<u64> {
    if let Function::Approximate(function) = operation.function {
        return approximate::evaluate(function, part, inputs, operation.data_words());
    }
    let (word, is_guarded) = unit::perform(operation, part, |index| Plain(inputs[index].into()));
    (is_guarded.0 == 0).then_some(word.0 as u64)
}

/// One part of an operation on terms.
#[derive(Clone, Copy, Debug)]
pub struct Circuit {
    /// It has the part's [width](Operation::width).
    pub word: Term,
    /// Whether there is no word: see [`evaluate`].
    pub is_refused: Term,
}

/// The counterpart of [`evaluate`]. An input of any width stands for its unsigned value.
///
/// Approximations have no circuit, so they are refused unless their inputs hang on only a few bits.
pub fn build(terms: &Terms, operation: Operation, part: Part, inputs: &[Term]) -> Circuit {
    let width = operation.width(part).max(1);
    if let Some(table) = table::build(terms, operation, part, inputs) {
        return table;
    }
    if let Function::Approximate(_) = operation.function {
        return Circuit { word: terms.constant(width, 0), is_refused: Term::TRUE };
    }
    let (word, is_guarded) = unit::perform(operation, part, |index| Wires::new(terms, inputs[index]));
    Circuit { word: word.term(width), is_refused: is_guarded.term(1) }
}
