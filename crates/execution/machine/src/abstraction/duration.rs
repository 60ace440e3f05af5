//! Bounds on the difference of two clock readings, in whatever units a program has put them.
//!
//! A reading is a sum that has been divided into seconds and the rest, and a program scales and adds those parts again.
//! The range of each part says nothing about the difference, and a solver would have to see through the dividers. But
//! `x / d` is `(x - x % d) / d` in fractions, and in that form the clock's start and the large remainders cancel.

use std::collections::BTreeMap;

use num_rational::Ratio;
use num_traits::{CheckedAdd, CheckedMul, Zero};
use rustc_hash::FxHashMap;
use surely_ir::sign_extend;
use surely_term::{BinaryOp, Node, Term, Terms};

/// A reading is a few operations deep, beyond the stalls.
const MOST_LAYERS: u8 = 32;
/// Two readings have some dozens of subterms. A generator that the clock has seeded has thousands.
const MOST_PARTS: usize = 128;
/// How many readings may lie between the two, for the later to be known as the later.
const MOST_STALLS: usize = 1024;

type Fraction = Ratio<i128>;

/// An integer that is not taken apart.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Atom {
    One,
    /// Read as unsigned.
    Term(Term),
    /// Of a term, by a divisor.
    Remainder(Term, u64),
}

/// A sum of multiples of atoms, which is an integer in every run.
#[derive(Clone, Default, PartialEq)]
struct Form(BTreeMap<Atom, Fraction>);

impl Form {
    fn of(atom: Atom) -> Self {
        Self([(atom, 1.into())].into())
    }

    fn plus(mut self, times: impl Into<Fraction>, other: &Self) -> Option<Self> {
        let times = times.into();
        for (&atom, own) in &other.0 {
            let sum = self.0.remove(&atom).unwrap_or_default().checked_add(&own.checked_mul(&times)?)?;
            self.0.extend((!sum.is_zero()).then_some((atom, sum)));
        }
        Some(self)
    }

    fn bounds(&self, terms: &Terms) -> Option<[i128; 2]> {
        let mut sums = [Fraction::zero(); 2];
        for (&atom, times) in &self.0 {
            let mut ends = match atom {
                Atom::One => [1, 1],
                Atom::Term(term) => [terms.range(term).low, terms.range(term).high],
                Atom::Remainder(term, divisor) => [0, terms.range(term).high.min(divisor - 1)],
            };
            if *times < Fraction::zero() {
                ends.reverse();
            }
            for (sum, end) in sums.iter_mut().zip(ends) {
                *sum = sum.checked_add(&times.checked_mul(&i128::from(end).into())?)?;
            }
        }
        let [low, high] = sums.map(|sum| (sum.numer().div_euclid(*sum.denom()), sum.is_integer()));
        Some([low.0 + i128::from(!low.1), high.0])
    }
}

struct Reader<'a> {
    terms: &'a Terms,
    forms: FxHashMap<Term, Form>,
}

/// The least and the greatest integer that a sum stands for, if much of it cancels.
pub(super) fn bounds(terms: &Terms, sum: Term) -> Option<[i128; 2]> {
    let Node::Sum { addends, .. } = terms.node(sum) else { return None };
    let is_negative = |&(times, _): &(u64, Term)| sign_extend(times, terms.width(sum)) < 0;
    if !addends.iter().any(is_negative) || addends.iter().all(is_negative) {
        return None;
    }
    let mut room = 0..MOST_PARTS;
    let may_part = |term| !matches!(terms.node(term), Node::Ite { .. });
    terms.try_post_order(&[sum], |term| room.next().map(|_| may_part(term)).ok_or(())).ok()?;
    let mut reader = Reader { terms, forms: FxHashMap::default() };
    let form = reader.form(sum, MOST_LAYERS);
    let [mut low, high] = form.bounds(terms)?;
    let mut lesser = form;
    for _ in 0..MOST_STALLS {
        let Some(next) = reader.with_earlier_stall(&lesser) else { break };
        low = low.max(next.bounds(terms)?[0]);
        lesser = next;
    }
    let (range, signed) = (terms.range(sum), terms.signed_range(sum));
    let known = i128::from((range.high - range.low).min(signed.high.abs_diff(signed.low)));
    let half = 1 << (terms.width(sum) - 1);
    // A bound on one stall alone is worth its variable, since nothing else shows that time does not run backwards.
    (-half <= low && high < half && 3 * (high - low) <= 2 * known).then_some([low, high])
}

/// A multiple of some term, and bounds on what is added to it.
type Affine = Option<(i128, [i128; 2])>;

/// A term as a multiple of `start` plus a small number, modulo 2 to its width.
pub(super) fn affine(terms: &Terms, term: Term, start: Term, known: &mut FxHashMap<Term, Affine>) -> Affine {
    const SMALL: i128 = 1 << 40;
    if term == start {
        return Some((1, [0, 0]));
    } else if let Some(&found) = known.get(&term).or((known.len() > MOST_STALLS).then_some(&None)) {
        return found;
    }
    known.insert(term, None);
    let signed =
        |value| Some(i128::from(sign_extend(value, terms.width(term)))).filter(|it| it.abs() < SMALL);
    let found = match *terms.node(term) {
        Node::Sum { constant, ref addends } => addends.iter().try_fold(
            (0, [signed(constant)?; 2]),
            |(times, [low, high]), &(factor, addend)| {
                let (factor, (own, ends)) = (signed(factor)?, affine(terms, addend, start, known)?);
                let [one, other] = ends.map(|end| end * factor);
                Some((times + factor * own, [low + one.min(other), high + one.max(other)]))
            },
        )?,
        Node::Ite { then, otherwise, .. } => {
            let ((times, one), (others, other)) =
                (affine(terms, then, start, known)?, affine(terms, otherwise, start, known)?);
            (times == others).then_some((times, [one[0].min(other[0]), one[1].max(other[1])]))?
        }
        _ => (0, [terms.signed_range(term).low.into(), terms.signed_range(term).high.into()]),
    };
    let found = Some(found).filter(|(times, ends)| ends.iter().chain([times]).all(|it| it.abs() < SMALL));
    known.insert(term, found);
    found
}

impl Reader<'_> {
    /// A form that equals the term modulo 2 to its width.
    fn form(&mut self, term: Term, layers: u8) -> Form {
        if let Some(known) = self.forms.get(&term) {
            return known.clone();
        }
        let found = layers.checked_sub(1).and_then(|layers| self.take_apart(term, layers));
        self.forms.entry(term).or_insert(found.unwrap_or_else(|| Form::of(Atom::Term(term)))).clone()
    }

    /// A form that equals the term, read as unsigned.
    fn exact(&mut self, term: Term, layers: u8) -> Form {
        self.within(term, layers, 0).unwrap_or_else(|| Form::of(Atom::Term(term)))
    }

    /// A form for the one of the term's readings that is at least `least`, and less than 2 to the width above that.
    fn within(&mut self, term: Term, layers: u8, least: i128) -> Option<Form> {
        let (form, modulus) = (self.form(term, layers), 1_i128 << self.terms.width(term));
        let [low, high] = form.bounds(self.terms)?.map(|end| end.saturating_sub(least).div_euclid(modulus));
        (low == high).then(|| form.plus(low.checked_mul(-modulus)?, &Form::of(Atom::One)))?
    }

    fn take_apart(&mut self, term: Term, layers: u8) -> Option<Form> {
        let (terms, width) = (self.terms, self.terms.width(term));
        let number = |number: i128| Form::default().plus(number, &Form::of(Atom::One));
        let divisor = |term| terms.as_constant(term).filter(|&divisor| divisor > 0);
        match *terms.node(term) {
            Node::Constant(value) => number(value.into()),
            Node::Sum { constant, ref addends } => {
                let signed = |value| i128::from(sign_extend(value, width));
                let add = |sum: Form, &(times, addend)| sum.plus(signed(times), &self.form(addend, layers));
                addends.iter().try_fold(number(signed(constant))?, add)
            }
            Node::Extract { of, low: 0 } => Some(self.form(of, layers)),
            Node::Extract { of, low } => self.quotient(of, 1 << low, layers),
            Node::Concat { high, low } => {
                self.exact(low, layers).plus(1_i128 << terms.width(low), &self.form(high, layers))
            }
            Node::SignExtend(of) => self.within(of, layers, -(1 << (terms.width(of) - 1))),
            Node::Binary(BinaryOp::UDiv, dividend, by) => self.quotient(dividend, divisor(by)?, layers),
            Node::Binary(BinaryOp::URem, dividend, by) => {
                Some(Form::of(Atom::Remainder(dividend, divisor(by)?)))
            }
            _ => None,
        }
    }

    fn quotient(&mut self, dividend: Term, divisor: u64, layers: u8) -> Option<Form> {
        let multiple =
            self.exact(dividend, layers).plus(-1, &Form::of(Atom::Remainder(dividend, divisor)))?;
        Form::default().plus(Fraction::new(1, divisor.into()), &multiple)
    }

    /// A form that is no greater. The stall so far is the greater of a draw and the stall before, so this puts that
    /// earlier one in the place of the latest.
    fn with_earlier_stall(&mut self, form: &Form) -> Option<Form> {
        let terms = self.terms;
        let (atom, times, earlier) = form.0.iter().rev().find_map(|(&atom, &times)| {
            let Atom::Term(term) = atom else { return None };
            let Node::Ite { condition, then, otherwise } = *terms.node(term) else { return None };
            let Node::Binary(BinaryOp::Ult, less, more) = *terms.node(condition) else { return None };
            let [less, more, then, otherwise] =
                [less, more, then, otherwise].map(|it| self.exact(it, MOST_LAYERS));
            (times > Fraction::zero() && (&less, &more) == (&otherwise, &then)).then_some((atom, times, less))
        })?;
        form.clone().plus(-times, &Form::of(atom))?.plus(times, &earlier)
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;
    use surely_term::{Domain, Variable};

    use super::*;

    const BILLION: u64 = 1_000_000_000;

    #[test]
    fn every_difference_of_readings_lies_within_its_bounds() {
        let mut bounded = 0;
        for seed in 0..400 {
            let (mut rng, terms) = (Rng::with_seed(seed), &Terms::new());
            let constant = |number| terms.constant(64, number);
            let draw = |name: String, high| {
                terms.declare(Variable::new(name, 64).within(Domain { low: 0, high, alignment: 0 }))
            };
            let [seconds, nanoseconds] =
                [1 << 33, BILLION - 1].map(|high| draw(format!("start{high}"), high));
            let unit = rng.choice([1, 1000, 1_000_000, BILLION]).unwrap();
            let (most_stall, mut stall, mut slept) = (rng.u64(1..3 * BILLION), constant(0), 0);
            let mut read = |turn| {
                let drawn = draw(format!("stall{turn}"), most_stall);
                stall = terms.ite(terms.ult(stall, drawn), drawn, stall);
                slept += rng.u64(..3) * rng.u64(..BILLION);
                let sum = terms.add_constant(terms.add(nanoseconds, stall), slept);
                let whole = terms.add(seconds, terms.udiv(sum, constant(BILLION)));
                let part = terms.udiv(terms.urem(sum, constant(BILLION)), constant(unit));
                terms.add(terms.mul(whole, constant(BILLION / unit)), part)
            };
            let readings = [0, 1, 2, 3].map(&mut read);
            let difference = terms.sub(readings[rng.usize(..4)], readings[rng.usize(..4)]);
            let Some([low, high]) = bounds(terms, difference) else { continue };
            bounded += 1;
            for _ in 0..200 {
                let salt = rng.u64(..);
                let value = terms.evaluate(difference, &|variable| {
                    let (mut rng, high) = (
                        Rng::with_seed(salt ^ variable.index() as u64),
                        terms.variable(variable).domain.high,
                    );
                    [0, high, rng.u64(..=high)][rng.usize(..3)]
                });
                assert!(
                    (low..=high).contains(&i128::from(value as i64)),
                    "seed {seed}: {value} in {low}..={high}"
                );
            }
        }
        assert!(bounded > 100, "only {bounded} had bounds");
    }
}
