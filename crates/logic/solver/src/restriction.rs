//! Reading a condition as limits on the values of terms.
//!
//! `n > 3`, `n - 1 < 9` and `n != 5` all speak of `n`, so a loop that tests `n` again and again leaves one
//! set of values behind instead of a pile of constraints. Any condition on a single byte becomes a set of
//! bytes. A condition with no such reading limits itself, to the value 1.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use surely_term::{BinaryOp, Node, Term, Terms, Var, mask};

use crate::conjuncts::literals;
use crate::effort::{Meter, Result};
use crate::tables::Tables;
use crate::values::Values;

/// How many levels of boolean operations are searched for comparisons of one term.
pub(crate) const CONNECTIVE_DEPTH: u32 = 3;
/// The depth of a comparison of a widened variable with a constant.
pub(crate) const COMPARISON_DEPTH: u32 = 3;
/// How many equalities are put back together into one.
const PIECES: usize = 8;
const CACHED_READINGS: usize = 1 << 16;

/// A term, and the values that it may take.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Restriction {
    pub subject: Term,
    pub values: Values,
    /// The variables of the subject.
    pub vars: Arc<[Var]>,
}

/// Reads conditions, and remembers the readings: every path asks much the same.
#[derive(Default)]
pub(crate) struct Reader {
    readings: FxHashMap<(Term, bool), Arc<[Restriction]>>,
    pub tables: Tables,
}

impl Reader {
    /// Restrictions that together say that `condition` has the given value.
    pub fn read(
        &mut self,
        terms: &Terms,
        condition: Term,
        value: bool,
        meter: &Meter,
    ) -> Result<Arc<[Restriction]>> {
        if let Some(reading) = self.readings.get(&(condition, value)) {
            return Ok(reading.clone());
        }
        let mut pending = Vec::new();
        for (literal, value) in literals(terms, [(condition, value)]) {
            let (subject, values) = when_true(terms, literal, CONNECTIVE_DEPTH);
            pending.push((subject, if value { values } else { values.complement(terms.width(subject)) }));
        }
        let mut restrictions = Vec::new();
        while let Some((subject, values)) = pending.pop() {
            meter.poll()?;
            match (terms.node(subject), values.single()) {
                (&Node::Concat { high, low }, Some(value)) => {
                    let width = terms.width(low);
                    pending.push(peel(terms, high, Values::only(value >> width)));
                    pending.push(peel(terms, low, Values::only(value & mask(width))));
                }
                _ => restrictions.push(self.restriction(terms, subject, values, meter)?),
            }
        }
        if self.readings.len() >= CACHED_READINGS {
            self.readings.clear();
        }
        let reading: Arc<[Restriction]> = restrictions.into();
        self.readings.insert((condition, value), reading.clone());
        Ok(reading)
    }

    /// Restricts the subject, or its variable if it has only one, with few values.
    fn restriction(
        &mut self,
        terms: &Terms,
        subject: Term,
        values: Values,
        meter: &Meter,
    ) -> Result<Restriction> {
        let vars = self.tables.survey(terms, subject, meter)?;
        let Some(rows) = self.tables.rows(terms, subject).filter(|_| terms.as_var(subject).is_none()) else {
            return Ok(Restriction { subject, values, vars });
        };
        let passing = rows.filter(|&(_, output)| values.contains(output));
        let values = Values::from_ascending(passing.map(|(input, _)| input));
        Ok(Restriction { subject: terms.var(vars[0]), values, vars })
    }
}

/// A term, and those of its values that make the condition true.
pub(crate) fn when_true(terms: &Terms, condition: Term, depth: u32) -> (Term, Values) {
    if let Some(reading) = reassembled(terms, condition) {
        return reading;
    }
    let reading = match *terms.node(condition) {
        Node::Binary(op, a, b) if op.is_comparison() => comparison(terms, op, a, b),
        Node::Not(of) if depth > 0 => {
            let (subject, values) = when_true(terms, of, depth - 1);
            Some((subject, values.complement(terms.width(subject))))
        }
        Node::Binary(op @ (BinaryOp::And | BinaryOp::Or), a, b) if depth > 0 => {
            let ((subject, first), (other, second)) =
                (when_true(terms, a, depth - 1), when_true(terms, b, depth - 1));
            let combine = if op == BinaryOp::And { Values::intersection } else { Values::union };
            (subject == other).then(|| (subject, combine(&first, &second)))
        }
        // The top bit is the sign.
        Node::Extract { of, low } if low + 1 == terms.width(of) => {
            Some(peel(terms, of, Values::between(1 << low, mask(low + 1))))
        }
        _ => None,
    };
    reading.unwrap_or((condition, Values::only(1)))
}

/// The same for equalities of several pieces with constants. The rewriter makes these of `n == 5` when `n`
/// is put together from bytes, whose order of declaration is then usually that of their significance.
fn reassembled(terms: &Terms, condition: Term) -> Option<(Term, Values)> {
    let Node::Binary(BinaryOp::And, a, b) = *terms.node(condition) else { return None };
    let mut pending = vec![a, b];
    let mut pieces = Vec::new();
    while let Some(term) = pending.pop() {
        match *terms.node(term) {
            Node::Binary(BinaryOp::And, a, b) if pending.len() + pieces.len() + 2 <= PIECES => {
                pending.extend([a, b])
            }
            Node::Binary(BinaryOp::Eq, a, b) => {
                let with_constant = |piece, other| Some((piece, terms.as_constant(other)?));
                pieces.push(with_constant(a, b).or_else(|| with_constant(b, a))?);
            }
            _ => return None,
        }
    }
    pieces.sort_unstable();
    let (&(mut whole, mut value), higher) = pieces.split_first()?;
    for &(piece, bits) in higher {
        let low = terms.width(whole);
        if terms.width(piece) > 64 - low {
            return None;
        }
        (whole, value) = (terms.concat(piece, whole), bits << low | value);
    }
    Some((whole, Values::only(value)))
}

/// The same for a comparison, if one side is constant.
fn comparison(terms: &Terms, op: BinaryOp, a: Term, b: Term) -> Option<(Term, Values)> {
    comparison_with(terms, op, a, b, peel)
}

fn comparison_with(
    terms: &Terms,
    op: BinaryOp,
    a: Term,
    b: Term,
    peel: fn(&Terms, Term, Values) -> (Term, Values),
) -> Option<(Term, Values)> {
    let width = terms.width(a);
    // Adding the sign bit turns the signed order into the unsigned one, and back.
    let bias = if op == BinaryOp::Slt { 1 << (width - 1) } else { 0 };
    let (subject, values) = match (op, terms.as_constant(a), terms.as_constant(b)) {
        (_, None, None) => return None,
        (BinaryOp::Eq, Some(constant), _) => (b, Values::only(constant)),
        (BinaryOp::Eq, _, Some(constant)) => (a, Values::only(constant)),
        (_, Some(constant), _) => (b, Values::between(0, constant ^ bias).complement(width)),
        (_, _, Some(constant)) => (a, Values::between(constant ^ bias, mask(width)).complement(width)),
    };
    Some(peel(terms, subject, values.shifted(bias, width)))
}

/// Strips the operations from a subject that map intervals to intervals.
pub(crate) fn peel(terms: &Terms, subject: Term, values: Values) -> (Term, Values) {
    let (subject, values) = peel_linear(terms, subject, values);
    clamped(terms, subject, &values).unwrap_or((subject, values))
}

/// The same for a choice that is all about one term, such as the lesser of a length and a buffer's size.
fn clamped(terms: &Terms, choice: Term, values: &Values) -> Option<(Term, Values)> {
    let Node::Ite { condition, then, otherwise } = *terms.node(choice) else { return None };
    let Node::Binary(op, a, b) = *terms.node(condition) else { return None };
    let (subject, holds) = op.is_comparison().then(|| comparison_with(terms, op, a, b, peel_linear))??;
    let part = |arm, among: Values| match terms.as_constant(arm) {
        Some(value) => Some(if values.contains(value) { among } else { Values::default() }),
        None => {
            let (own, values) = peel_linear(terms, arm, values.clone());
            (own == subject).then(|| values.intersection(&among))
        }
    };
    let otherwise = part(otherwise, holds.complement(terms.width(subject)))?;
    Some((subject, part(then, holds)?.union(&otherwise)))
}

fn peel_linear(terms: &Terms, mut subject: Term, mut values: Values) -> (Term, Values) {
    loop {
        let width = terms.width(subject);
        (subject, values) = match *terms.node(subject) {
            Node::Not(of) => (of, values.flipped(width)),
            Node::Sum { constant, ref addends } if constant != 0 => {
                let rest = terms.sum(width, 0, addends.iter().copied());
                // The rewriter is free to bring the constant back, so the loop must not rest on its absence.
                if matches!(terms.node(rest), Node::Sum { constant: 1.., .. })
                    || terms.node(rest).operands().any(|operand| operand >= subject)
                {
                    return (subject, values);
                }
                (rest, values.shifted(constant.wrapping_neg(), width))
            }
            Node::Sum { ref addends, .. } => match **addends {
                [(factor, of)] if factor == mask(width) => (of, values.flipped(width).shifted(1, width)),
                _ => return (subject, values),
            },
            Node::Concat { high, low } => {
                let Some(high) = terms.as_constant(high) else { return (subject, values) };
                let (start, span) = (high << terms.width(low), mask(terms.width(low)));
                let reachable = values.intersection(&Values::between(start, start + span));
                (low, reachable.shifted(start.wrapping_neg(), width))
            }
            Node::SignExtend(of) => {
                let (narrow, half) = (terms.width(of), 1 << (terms.width(of) - 1));
                let reachable = values.shifted(half, width).intersection(&Values::between(0, mask(narrow)));
                (of, reachable.shifted(half, narrow))
            }
            _ => return (subject, values),
        };
    }
}
