//! Arithmetic on plain numbers.

use surely_term::{Domain, Width, mask};

/// Splits a non-zero coefficient into `odd << shift`, and gives `shift` and the inverse of `odd`.
pub(crate) fn reciprocal(coefficient: u64) -> (Width, u64) {
    let shift = coefficient.trailing_zeros();
    let odd = coefficient >> shift;
    // Newton's method: `odd` is its own inverse to three bits, and each step doubles that.
    let inverse = (0..5).fold(odd, |guess, _| guess.wrapping_mul(2u64.wrapping_sub(odd.wrapping_mul(guess))));
    (shift as Width, inverse)
}

/// Reads a value as two's complement.
pub(crate) fn signed(value: u64, width: Width) -> i64 {
    (value << (64 - width)) as i64 >> (64 - width)
}

/// A member of the domain that is close to `value`.
pub(crate) fn clamp(value: u64, domain: Domain) -> u64 {
    value.clamp(domain.low, domain.high) & !mask(domain.alignment)
}

/// A member of the domain, at random.
pub(crate) fn draw(domain: Domain, random: &mut fastrand::Rng) -> u64 {
    random.u64(domain.low >> domain.alignment..=domain.high >> domain.alignment) << domain.alignment
}

/// The domain's members in ascending order, if they are at most `limit`.
pub(crate) fn members(domain: Domain, limit: u64) -> Option<impl Iterator<Item = u64>> {
    let steps = (domain.high - domain.low) >> domain.alignment;
    (steps < limit).then(|| (0..=steps).map(move |step| domain.low + (step << domain.alignment)))
}
