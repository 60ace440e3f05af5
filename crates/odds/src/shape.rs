//! Seeing that a condition on one variable picks a value, a range or a pattern of bits, however it is written.

use biodivine_lib_bdd::{Bdd, BddValuation, BddVariable};
use surely_term::{Term, Var, mask};

use crate::Counter;
use crate::diagram::Diagrams;
use crate::order::Direction;

/// A set of values, within a variable's domain.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Shape {
    One(u64),
    Below(u64),
    From(u64),
    Between(u64, u64),
    /// The bits of `mask` are those of `value`.
    Pattern {
        mask: u64,
        value: u64,
    },
}

impl Counter<'_> {
    /// The shapes that the solutions of a condition on `var` have, each with whether it is turned inside out.
    pub(crate) fn shapes(&mut self, condition: Term, var: Var) -> Vec<(Shape, bool)> {
        let space = self.plain_space(condition);
        let Ok(diagrams) = space.and_then(|space| self.diagrams(&space, Direction::HighBitsFirst)) else {
            return Vec::new();
        };
        let sides = [(&diagrams.hits, false), (&diagrams.misses, true)];
        let shapes = |(set, is_negated)| {
            self.shapes_of(&diagrams, set, var).into_iter().map(move |shape| (shape, is_negated))
        };
        sides.into_iter().flat_map(shapes).collect()
    }

    fn shapes_of(&self, diagrams: &Diagrams, set: &Bdd, var: Var) -> Vec<Shape> {
        let domain = self.terms.variable(var).domain;
        let bits =
            || (0..).map(BddVariable::from_index).zip(diagrams.levels.iter().map(|&(_, at)| 1_u64 << at));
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
        let known = self.terms.known_bits(self.terms.var(var));
        let free = mask(self.terms.variable(var).width) & !known.known() & !read;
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
}
