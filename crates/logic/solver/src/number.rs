//! Arithmetic on plain numbers.

use surely_term::{Domain, Width, inverse, mask};

/// Splits a non-zero coefficient into `odd << shift`, and gives `shift` and the inverse of `odd`.
pub(crate) fn reciprocal(coefficient: u64) -> (Width, u64) {
    let shift = coefficient.trailing_zeros();
    (shift as Width, inverse(coefficient >> shift))
}

/// A member of the domain that is close to `value`.
pub(crate) fn clamp(value: u64, domain: Domain) -> u64 {
    value.clamp(domain.low, domain.high) & !mask(domain.alignment)
}

/// A member of the domain, each with the same chance.
#[inline]
pub fn draw(random: &mut fastrand::Rng, domain: Domain) -> u64 {
    random.u64(domain.low >> domain.alignment..=domain.high >> domain.alignment) << domain.alignment
}

/// The domain's members in ascending order, if they are at most `limit`.
pub(crate) fn members(domain: Domain, limit: u64) -> Option<impl Iterator<Item = u64>> {
    let steps = (domain.high - domain.low) >> domain.alignment;
    (steps < limit).then(|| (0..=steps).map(move |step| domain.low + (step << domain.alignment)))
}
