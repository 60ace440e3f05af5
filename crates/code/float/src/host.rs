//! The common cases, on the host's arithmetic: IEEE 754 fixes them, and Rust promises IEEE 754.

use std::cmp::Ordering;
use std::num::FpCategory;

use surely_ir::float::{Event, Format, Function, Operation, Order, Part, Rounding, Rules};

macro_rules! evaluate_as {
    ($name:ident, $float:ty) => {
        /// The result, and whether it may be inexact, if nothing else can have happened.
        #[inline(always)]
        fn $name(function: Function, a: u64, b: u64, last: u64) -> Option<(u64, bool)> {
            let [a, b, last] = [a, b, last].map(|bits| <$float>::from_bits(bits as _));
            let is_ordinary =
                |number: $float| matches!(number.classify(), FpCategory::Normal | FpCategory::Zero);
            if !(is_ordinary(a) && is_ordinary(b) && is_ordinary(last)) {
                return None;
            }
            let (result, is_exactly_zero) = match function {
                Function::Add => (a + b, a == -b),
                Function::Subtract => (a - b, a == b),
                Function::Multiply => (a * b, a == 0.0 || b == 0.0),
                Function::Divide => (a / b, a == 0.0 && b != 0.0),
                Function::MultiplyAdd => (a.mul_add(b, last), (a == 0.0 || b == 0.0) && last == 0.0),
                Function::SquareRoot => (a.sqrt(), a == 0.0),
                Function::Compare { .. } => return Some((order(a.partial_cmp(&b)?), false)),
                _ => return None,
            };
            // The least normal number may have been tiny before it was rounded.
            let is_in_range = result.is_finite() && result.abs() > <$float>::MIN_POSITIVE;
            (is_in_range || is_exactly_zero).then_some((result.to_bits().into(), !is_exactly_zero))
        }
    };
}

evaluate_as!(single, f32);
evaluate_as!(double, f64);

fn order(ordering: Ordering) -> u64 {
    1 << match ordering {
        Ordering::Less => Order::Less,
        Ordering::Equal => Order::Equal,
        Ordering::Greater => Order::Greater,
    } as u8
}

/// `None` unless the case is a common one.
#[inline]
pub fn evaluate(operation: Operation, part: Part, inputs: &[u64]) -> Option<u64> {
    // Without SSE2, Rust computes in x87's registers and rounds twice.
    let is_faithful = cfg!(any(not(target_arch = "x86"), target_feature = "sse2"));
    let is_default = inputs[0] == 0 && matches!(operation.rounding, None | Some(Rounding::NearestEven));
    if !is_faithful || !is_default || operation.rules == Rules::X87 {
        return None;
    }
    let words = operation.data_words();
    let (result, may_be_inexact) = match operation.format {
        Format::Single => single(operation.function, inputs[1], inputs[words.min(2)], inputs[words])?,
        Format::Double => double(operation.function, inputs[1], inputs[words.min(2)], inputs[words])?,
        Format::Half | Format::Extended => return None,
    };
    match part {
        Part::Low => Some(result),
        Part::High => None,
        Part::Status => Some(inputs[1 + words] & Event::STICKY)
            .filter(|old| !may_be_inexact || old & Event::Inexact.bit() != 0),
    }
}
