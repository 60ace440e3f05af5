//! Comparisons, and the lesser or the greater of two numbers.

use surely_ir::float::{Event, Order, Rules};

use crate::encoding::Float;
use crate::natural::Natural;
use crate::unit::{Outcome, Unit, choose};

/// Whether one number comes before another, with negative zero before positive zero.
#[inline(always)]
fn precedes<N: Natural>(a: &Float<N>, b: &Float<N>) -> N {
    let (left, right) = (a.magnitude(), b.magnitude());
    a.sign.select(!b.sign | right.less(left), !b.sign & left.less(right))
}

impl<N: Natural> Unit<N> {
    pub fn compare(&self, a: &Float<N>, b: &Float<N>, is_signalling: bool) -> Outcome<N> {
        let (is_unordered, are_zeros) = (a.is_nan | b.is_nan, a.is_zero & b.is_zero);
        let is_equal = are_zeros | a.sign.equals(b.sign) & a.magnitude().equals(b.magnitude());
        let may_differ = !is_unordered & !are_zeros;
        let order = (may_differ & precedes(a, b)) << Order::Less as u8
            | (!is_unordered & is_equal) << Order::Equal as u8
            | (may_differ & precedes(b, a)) << Order::Greater as u8
            | is_unordered << Order::Unordered as u8;
        let is_invalid = if is_signalling { is_unordered } else { a.is_signalling | b.is_signalling };
        Outcome::exact(order).with(Event::Invalid, is_invalid)
    }

    pub fn extremum(
        &self,
        a: &Float<N>,
        b: &Float<N>,
        is_maximum: bool,
        prefers_numbers: bool,
    ) -> Outcome<N> {
        let is_signalling = a.is_signalling | b.is_signalling;
        let gives_nan = match (prefers_numbers, self.rules) {
            (false, _) => a.is_nan | b.is_nan,
            (true, Rules::RiscV) => a.is_nan & b.is_nan,
            (true, _) => a.is_nan & b.is_nan | is_signalling,
        };
        let is_better = if is_maximum { precedes(b, a) } else { precedes(a, b) };
        let number = (b.is_nan | !a.is_nan & is_better).select(a.bits, b.bits);
        choose(
            gives_nan,
            || self.propagate(a.format, &[*a, *b]),
            || Outcome::exact(number).with(Event::Invalid, is_signalling),
        )
    }
}
