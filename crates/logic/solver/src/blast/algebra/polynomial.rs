//! Gates as polynomials over GF(2).

use rustc_hash::FxHashSet;

use crate::blast::gates::{Bit, Gate, Gates};
use crate::effort::{Meter, Result};

/// How many monomials the polynomials of one circuit may have in all.
const MOST_MONOMIALS: usize = 1 << 23;

/// The product of two gates, the older first. [`Bit::TRUE`] stands in for a missing factor.
pub(super) type Monomial = [Bit; 2];

const ONE: Monomial = [Bit::TRUE; 2];

/// A sum of different monomials, in ascending order.
#[derive(Clone, Default)]
pub(super) struct Polynomial(Vec<Monomial>);

impl Polynomial {
    fn variable(gate: Bit) -> Self {
        Self(vec![[Bit::TRUE, gate]])
    }

    pub fn monomials(&self) -> &[Monomial] {
        &self.0
    }

    /// Its variables, some of them more than once.
    pub fn variables(&self) -> impl Iterator<Item = Bit> + '_ {
        self.0.iter().flatten().copied().filter(|&factor| factor != Bit::TRUE)
    }

    pub fn degree(&self) -> usize {
        self.0.last().map_or(0, |last| last.iter().filter(|&&factor| factor != Bit::TRUE).count())
    }

    fn sum(mut monomials: Vec<Monomial>) -> Self {
        // The stable sort merges runs that are sorted already.
        monomials.sort();
        let odd = monomials.chunk_by(|a, b| a == b).filter(|same| same.len() % 2 == 1);
        Self(odd.map(|same| same[0]).collect())
    }

    fn plus(&self, other: &Self) -> Self {
        Self::sum([&self.0[..], &other.0].concat())
    }

    /// The product, if its degree is sure to be at most `degree`, which is 1 or 2.
    fn times(&self, other: &Self, degree: usize) -> Option<Self> {
        if self.0.is_empty() || other.0 == [ONE] {
            return Some(self.clone());
        } else if other.0.is_empty() || self.0 == [ONE] {
            return Some(other.clone());
        } else if self.degree() + other.degree() > degree
            || self.0.len() * other.0.len() > MOST_MONOMIALS / 64
        {
            return None;
        }
        let product = |a: Bit, b: Bit| if a == b { [Bit::TRUE, a] } else { [a.min(b), a.max(b)] };
        let rows = self.0.iter().flat_map(|&[_, a]| other.0.iter().map(move |&[_, b]| product(a, b)));
        Some(Self::sum(rows.collect()))
    }
}

/// Polynomials of at most `degree` that are zero wherever the `required` bits are true.
///
/// A gate whose polynomial would be too high or too long becomes a variable, like an input.
pub(super) fn equations(
    gates: &Gates,
    required: &[Bit],
    degree: usize,
    meter: &Meter,
) -> Result<Vec<Polynomial>> {
    let conjuncts = conjuncts(gates, required);
    let mut polynomials = vec![Polynomial::default(); gates.len()];
    let of = |polynomials: &[Polynomial], bit: Bit| {
        polynomials[bit.gate()].plus(&Polynomial(Vec::from_iter(bit.is_negated().then_some(ONE))))
    };
    let mut size = 0;
    for bit in gates.cone(&conjuncts) {
        meter.poll()?;
        let of = |bit| of(&polynomials, bit);
        let select = |condition: Polynomial, then: Polynomial, otherwise: Polynomial| {
            Some(condition.times(&then.plus(&otherwise), degree)?.plus(&otherwise))
        };
        let polynomial = match gates.get(bit) {
            _ if size > MOST_MONOMIALS => None,
            Gate::Input => None,
            Gate::Xor([a, b]) => Some(of(a).plus(&of(b))),
            Gate::And([a, b]) => of(a).times(&of(b), degree),
            Gate::Select([condition, then, otherwise]) => select(of(condition), of(then), of(otherwise)),
            Gate::Majority([a, b, c]) => select(of(a).plus(&of(b)), of(c), of(a)),
        };
        polynomials[bit.gate()] = polynomial.unwrap_or_else(|| Polynomial::variable(bit));
        size += polynomials[bit.gate()].0.len();
    }
    Ok(conjuncts.into_iter().map(|bit| of(&polynomials, !bit)).filter(|zero| !zero.0.is_empty()).collect())
}

/// The same requirement, with every conjunction taken apart.
fn conjuncts(gates: &Gates, required: &[Bit]) -> Vec<Bit> {
    let mut pending = required.to_vec();
    let mut seen = FxHashSet::default();
    let mut conjuncts = Vec::new();
    while let Some(bit) = pending.pop() {
        match gates.get(bit) {
            _ if !seen.insert(bit) => {}
            Gate::And(operands) if !bit.is_negated() => pending.extend(operands),
            _ => conjuncts.push(bit),
        }
    }
    conjuncts
}
