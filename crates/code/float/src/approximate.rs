//! The transcendental functions of x87, on numbers only.
//!
//! Processors differ in the last bit. Their manuals promise an error of at most one and a half units, so
//! the control word chooses one of the four numbers around the true value, which is computed to 113 bits.

use rustc_apfloat::ieee::{Quad, X87DoubleExtended as Extended};
use rustc_apfloat::{Float, FloatConvert, Round};
use surely_ir::float::{Event, Part, Transcendental, control};

const LN_2: u128 = 0x3ffe_62e4_2fef_a39e_f357_93c7_6730_07e6;
const PI: u128 = 0x4000_921f_b544_42d1_8469_898c_c517_01b8;
/// How many bits a quadruple number has beyond an extended one.
const EXTRA: u32 = 49;
/// Nothing over- or underflows on the way from operands whose exponents are within this.
const MOST_EXPONENT: i32 = 4000;

fn whole(number: i32) -> Quad {
    Quad::from_i128(number.into()).value
}

fn times(a: Quad, b: Quad) -> Quad {
    (a * b).value
}

fn over(a: Quad, b: Quad) -> Quad {
    (a / b).value
}

fn plus(a: Quad, b: Quad) -> Quad {
    (a + b).value
}

/// The sum of terms that each follow from the last and their index, by a factor of at most a half.
fn series(first: Quad, factor: impl Fn(i32) -> Quad) -> Quad {
    let (mut sum, mut term) = (first, first);
    for index in 1..Quad::PRECISION as i32 {
        term = times(term, factor(index));
        if plus(sum, term) == sum {
            break;
        }
        sum = plus(sum, term);
    }
    sum
}

/// log₂(1 + x), for a small x.
fn log_of_one_plus(x: Quad) -> Quad {
    let z = over(x, plus(x, whole(2)));
    let half = series(z, |index| times(times(z, z), over(whole(2 * index - 1), whole(2 * index + 1))));
    over(half.scalbn(1), Quad::from_bits(LN_2))
}

/// By Euler's series, for a ratio from zero to one.
fn arctangent(ratio: Quad) -> Quad {
    let first = over(ratio, plus(times(ratio, ratio), whole(1)));
    series(first, |index| times(times(first, ratio), over(whole(2 * index), whole(2 * index + 1))))
}

/// `None` outside the function's domain.
fn true_value(function: Transcendental, x: Quad, y: Quad) -> Option<Quad> {
    let pi = Quad::from_bits(PI);
    Some(match function {
        Transcendental::PowerMinusOne if x.abs() <= whole(1) => {
            let exponent = times(x, Quad::from_bits(LN_2));
            series(exponent, |index| over(exponent, whole(index + 1))).copy_sign(x)
        }
        Transcendental::Logarithm if x > Quad::ZERO => {
            let power = times(x, over(whole(3), whole(2))).ilogb();
            times(y, plus(log_of_one_plus(plus(x.scalbn(-power), whole(-1))), whole(power)))
        }
        Transcendental::LogarithmOfOnePlus if x.abs() < over(whole(29_289), whole(100_000)) => {
            times(y, log_of_one_plus(x))
        }
        Transcendental::Angle if !(x.is_zero() && y.is_zero()) => {
            let acute = if y.abs() <= x.abs() {
                arctangent(over(y, x).abs())
            } else {
                plus(pi.scalbn(-1), -arctangent(over(x, y).abs()))
            };
            if x.is_negative() { plus(pi, -acute) } else { acute }.copy_sign(y)
        }
        _ => return None,
    })
}

/// `None` unless it is zero, or well-formed and far from the ends of the range.
fn operand(words: &[u64]) -> Option<Quad> {
    let number = Extended::from_bits(u128::from(words[1]) << 64 | u128::from(words[0]));
    let is_zero = words[0] == 0 && words[1] << 49 == 0;
    let is_ordinary = words[0] >> 63 == 1 && number.is_normal() && number.ilogb().abs() <= MOST_EXPONENT;
    (is_zero || is_ordinary).then(|| number.convert(&mut false).value)
}

/// `None` for unusual operands, and if inexact results trap.
pub fn evaluate(function: Transcendental, part: Part, inputs: &[u64], data_words: usize) -> Option<u64> {
    let (x, y) = (operand(&inputs[1..])?, operand(&inputs[data_words - 1..])?);
    let (value, choice) = (true_value(function, x, y)?, inputs[0] >> control::CHOICE & 3);
    // Without their leading bits, the encodings of neighbouring numbers are neighbours too.
    let (bits, beyond) = (value.to_bits() >> EXTRA, value.to_bits() >> (EXTRA - 8) & 0xff);
    let is_at_a_power_of_two = bits as u64 & (u64::MAX >> 1) == 0 && beyond < 0x80;
    let chosen =
        if value.is_zero() { bits } else { bits + u128::from(choice) - 1 - u128::from(is_at_a_power_of_two) };
    let result: Extended = Quad::from_bits(chosen << EXTRA).convert_r(Round::TowardZero, &mut false).value;
    match part {
        Part::Low => Some(result.to_bits() as u64),
        Part::High => Some((result.to_bits() >> 64) as u64),
        Part::Status => {
            // A processor need not notice that a result is exact.
            let is_exact = value.is_zero() || matches!(beyond, 0 | 0xff) && choice == 0;
            let events = if is_exact { 0 } else { Event::Inexact.bit() };
            let may_trap = inputs[0] >> control::GUARDS & Event::Inexact.bit() != 0;
            (!may_trap).then_some(inputs[1 + data_words] & Event::STICKY | events)
        }
    }
}
