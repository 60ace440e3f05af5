//! Seeing that a condition is a plain one, such as a range or a remainder, however it is written.

use biodivine_lib_bdd::{Bdd, BddValuation, BddVariable};
use surely_term::{Term, Var, mask};

use crate::Counter;
use crate::diagram::{Diagrams, diagrams};
use crate::order::Direction;
use crate::space::plain_space;

/// How many values are tried in search of a period.
const MOST_GUESSES: usize = 256;

/// A set of values, within a variable's domain.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Shape {
    One(u64),
    Below(u64),
    From(u64),
    Between(u64, u64),
    Remainder {
        modulus: u64,
        remainder: u64,
    },
    /// The bits of `mask` are those of `value`.
    Pattern {
        mask: u64,
        value: u64,
    },
}

/// The shapes that the solutions of a condition on `var` have, each with whether it is turned inside out.
pub(crate) fn shapes(counter: &mut Counter, condition: Term, var: Var) -> Vec<(Shape, bool)> {
    let Some(diagrams) = plain_diagrams(counter, condition) else { return Vec::new() };
    let mut shapes = Vec::new();
    for (set, is_negated) in [(&diagrams.hits, false), (&diagrams.misses, true)] {
        shapes.extend(shapes_of(counter, &diagrams, set, var).into_iter().map(|shape| (shape, is_negated)));
    }
    if shapes.is_empty() {
        let mut sides = [(condition, false), (counter.terms.not(condition), true)].into_iter();
        shapes
            .extend(sides.find_map(|(side, is_negated)| Some((remainder(counter, side, var)?, is_negated))));
    }
    shapes
}

/// A comparison of two variables that a condition on them is the same as.
pub(crate) fn as_comparison(counter: &mut Counter, condition: Term, vars: [Var; 2]) -> Option<Term> {
    let (terms, [a, b]) = (counter.terms, vars.map(|var| counter.terms.var(var)));
    let plain =
        (terms.width(a) == terms.width(b)).then(|| [terms.eq(a, b), terms.ult(a, b), terms.ult(b, a)])?;
    let [firsts, seconds] = vars.map(|var| terms.variable(var).domain).map(|it| [it.low, it.high]);
    let corners: Vec<_> = firsts.into_iter().flat_map(|a| seconds.map(|b| [a, b])).collect();
    let at = |term, values: &[u64; 2]| terms.evaluate(term, &|var| values[usize::from(var == vars[1])]);
    let candidates = plain.into_iter().flat_map(|it| [it, terms.not(it)]);
    let mut likely =
        candidates.filter(|&it| corners.iter().all(|values| at(it, values) == at(condition, values)));
    likely.find(|&candidate| are_the_same(counter, candidate, condition))
}

/// Guesses a modulus from the first two solutions.
fn remainder(counter: &mut Counter, condition: Term, var: Var) -> Option<Shape> {
    let (terms, variable) = (counter.terms, counter.terms.variable(var));
    let values = (variable.domain.low..=variable.domain.high).step_by(1 << variable.domain.alignment);
    let mut solutions = values.take(MOST_GUESSES).filter(|&value| terms.evaluate(condition, &|_| value) == 1);
    let (first, second) = (solutions.next()?, solutions.next()?);
    let (modulus, remainder) = (second - first, first % (second - first));
    let [divisor, rest] = [modulus, remainder].map(|value| terms.constant(variable.width, value));
    let guess = terms.eq(terms.urem(terms.var(var), divisor), rest);
    (modulus > 1 && are_the_same(counter, guess, condition))
        .then_some(Shape::Remainder { modulus, remainder })
}

/// False if that is too hard to tell.
fn are_the_same(counter: &mut Counter, a: Term, b: Term) -> bool {
    plain_diagrams(counter, counter.terms.xor(a, b)).is_some_and(|it| it.hits.is_false())
}

fn plain_diagrams(counter: &mut Counter, condition: Term) -> Option<Diagrams> {
    let space = plain_space(counter, condition).ok()?;
    diagrams(counter, &space, Direction::HighBitsFirst).ok()
}

fn shapes_of(counter: &Counter, diagrams: &Diagrams, set: &Bdd, var: Var) -> Vec<Shape> {
    let domain = counter.terms.variable(var).domain;
    let bits = || (0..).map(BddVariable::from_index).zip(diagrams.levels.iter().map(|&(_, at)| 1_u64 << at));
    let read: u64 = bits().map(|(_, bit)| bit).sum();
    let value = |valuation: BddValuation| -> u64 {
        bits().filter(|&(level, _)| valuation.value(level)).map(|(_, bit)| bit).sum()
    };
    let (Some(first), Some(last), Some(forced)) =
        (set.first_valuation(), set.last_valuation(), set.necessary_clause())
    else {
        return Vec::new();
    };
    // A bit that the circuit does not read is either fixed by the domain or free.
    let known = counter.terms.known_bits(counter.terms.var(var));
    let free = mask(counter.terms.variable(var).width) & !known.known() & !read;
    let (low, high) = (value(first) | known.ones, value(last) | known.ones | free);
    let members = u128::from((high - low) >> domain.alignment) + 1;
    let mut shapes = Vec::new();
    // The diagram's spare level doubles each count.
    if set.exact_cardinality() << free.count_ones() == (2 * members).into() {
        shapes.push(match (low == domain.low, high == domain.high) {
            _ if low == high => return vec![Shape::One(low)],
            (true, false) => Shape::Below(high + 1),
            (false, true) => Shape::From(low),
            _ => Shape::Between(low, high),
        });
    }
    let mut pattern = forced;
    for (level, _) in bits() {
        let mut looser = pattern.clone();
        looser.unset_value(level);
        if pattern.has_value(level) && diagrams.runs.select_valuation(&looser) == *set {
            pattern = looser;
        }
    }
    if diagrams.runs.select_valuation(&pattern) == *set {
        let mask = bits().filter(|&(level, _)| pattern.has_value(level)).map(|(_, bit)| bit).sum();
        shapes.push(Shape::Pattern { mask, value: low & mask });
        // With the bits that alignment fixes, it may be a remainder.
        let mask = mask | surely_term::mask(domain.alignment);
        shapes.push(Shape::Pattern { mask, value: low & mask });
    }
    shapes
}
