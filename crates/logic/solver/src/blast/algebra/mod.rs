//! A circuit as equations over GF(2). Clause learning is at its worst on long exclusive ors, as in
//! checksums and carry-less products, and elimination is at its best.

mod linear;
mod polynomial;
mod quadratic;

pub(super) use self::linear::parities;
pub(super) use self::quadratic::Linearisation;
