//! Every operation, and operands at the edges.

use fastrand::Rng;
use surely_ir::float::{Format, Function, Integer};
use surely_ir::mask;

pub const FORMATS: [Format; 4] = [Format::Half, Format::Single, Format::Double, Format::Extended];

/// `SURELY_FLOAT_ROUNDS` asks for a longer sweep.
pub fn rounds(usual: usize) -> usize {
    usual * std::env::var("SURELY_FLOAT_ROUNDS").map_or(1, |factor| factor.parse().unwrap())
}

pub fn functions(format: Format) -> Vec<Function> {
    use Function::*;
    let mut functions = vec![Add, Subtract, Multiply, Divide, SquareRoot];
    functions.extend(FORMATS.into_iter().filter(|other| *other != format).map(Convert));
    for flag in [false, true] {
        functions.extend([Compare { is_signalling: flag }, RoundToIntegral { reports_inexact: flag }]);
        functions.extend(match format {
            Format::Extended => [Remainder { is_nearest: flag }, Quotient { is_nearest: flag }],
            _ => [Minimum { prefers_numbers: flag }, Maximum { prefers_numbers: flag }],
        });
        for (width, fraction) in [(16, 0), (32, 0), (64, 0), (32, 5)] {
            let integer = Integer { width, is_signed: flag, fraction };
            functions.extend([FromInteger(integer), ToInteger(integer)]);
        }
    }
    functions.extend_from_slice(match format {
        Format::Extended => &[Scale, Exponent, Significand],
        _ => &[MultiplyAdd, Widen],
    });
    functions
}

/// Runs of equal bits, which make ties and long carries.
pub fn pattern(rng: &mut Rng, width: u8) -> u64 {
    let run = |rng: &mut Rng| u64::MAX.unbounded_shl(rng.u32(..=u32::from(width)));
    mask(width)
        & match rng.u8(..8) {
            0 => 0,
            1 => run(rng),
            2 => !run(rng),
            3 => run(rng) ^ run(rng) ^ run(rng),
            4 => rng.u64(..) & run(rng),
            5 => rng.u64(..) & !run(rng),
            _ => rng.u64(..),
        }
}

/// A well-formed number.
pub fn number(rng: &mut Rng, format: Format) -> u128 {
    let top = mask(format.exponent_width()) as i64;
    let bias = top / 2;
    let edges = [
        0,
        0,
        top,
        bias,
        bias,
        bias,
        bias / 2,
        bias + bias / 2,
        bias + 31,
        bias + 63,
        bias - 126,
        bias + 127,
    ];
    let spread = rng.choice([0, 1, 3, 70]).unwrap();
    let exponent = (rng.choice(edges).unwrap() + rng.i64(-spread..=spread)).clamp(0, top) as u128;
    let head = u128::from(rng.bool()) << format.exponent_width() | exponent;
    let head = if format == Format::Extended { head << 1 | u128::from(exponent != 0) } else { head };
    head << (format.precision() - 1) | u128::from(pattern(rng, format.precision() - 1))
}

/// Three numbers, which are often close enough to cancel.
pub fn operands(rng: &mut Rng, format: Format, function: Function) -> [u128; 3] {
    if let Function::FromInteger(integer) = function {
        return [pattern(rng, integer.width).into(); 3];
    }
    let first = number(rng, format);
    let mut other = || match rng.u8(..6) {
        0 => first ^ u128::from(rng.u8(..4)),
        _ => number(rng, format),
    };
    [first, other(), other()]
}

/// The words that an operation reads.
pub fn inputs(format: Format, count: usize, control: u64, operands: [u128; 3], status: u64) -> Vec<u64> {
    let words = operands
        .into_iter()
        .flat_map(|bits| [bits as u64, (bits >> 64) as u64].into_iter().take(format.words()));
    [control].into_iter().chain(words.take(count)).chain([status]).collect()
}
