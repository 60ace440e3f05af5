//! From a counterexample to one that works against many candidates: `x` as a term of `a`.
//!
//! If `x = 6` defeats `a = 1` because `5a + 1 = x`, then `x := 5a + 1` defeats them all. We collect the
//! comparisons that the counterexample relies on, and solve each for `x` by undoing the operations around it.
//! A poor solution does no harm, since the formula holds at every `x` in its domain.

use rustc_hash::{FxHashMap, FxHashSet};
use surely_term::{BinaryOp, Node, Substitution, Tags, Term, Terms, Var, mask};

use super::is_universal;
use crate::effort::{Meter, Result};
use crate::number::reciprocal;
use crate::query::Query;
use crate::tape::Tape;

/// How many operations deep one comparison is undone, and how many in all for one counterexample.
const DEPTH: u32 = 96;
const VISITS: u32 = 1 << 14;
/// How long a chain of variables, each solved in terms of the next, is followed.
const CHAIN: usize = 8;

/// How far the images may stray from the counterexample.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Style {
    /// Meet an inequality at its boundary, and solve both arms of a choice. Usually rules out more.
    Boundary,
    /// Keep an inequality's slack, and follow the arm that was taken. Keeps the counterexample itself.
    Slack,
}

pub(super) type Images = FxHashMap<Var, Term>;

/// Images, free of `x`, for some of the `x` in `roots`, on which the tape has just run a counterexample.
pub(super) fn invert(
    query: &mut Query,
    universal: Tags,
    tape: &Tape,
    roots: &[Term],
    style: Style,
) -> Result<Images> {
    let (terms, random, meter) = (query.terms, &mut query.random, &query.meter);
    let mut inverter =
        Inverter { terms, universal, tape, style, random, visits: VISITS, solved: FxHashMap::default() };
    let mut comparisons = inverter.reasons(roots, meter)?;
    let controlled = controlled(terms, universal, &comparisons, meter)?;
    // What ties `x` to `a` goes first. An equality among the `x` then passes the images on.
    let is_equality = |comparison| matches!(terms.node(comparison), Node::Binary(BinaryOp::Eq, ..));
    comparisons.sort_by_key(|&comparison| (!is_equality(comparison), !controlled.contains(&comparison)));
    for comparison in comparisons {
        meter.poll()?;
        if controlled.contains(&comparison) || is_equality(comparison) && !inverter.solved.is_empty() {
            inverter.keep(comparison);
        }
    }
    inverter.images(meter)
}

/// The subterms that mention some `a`.
fn controlled(terms: &Terms, universal: Tags, roots: &[Term], meter: &Meter) -> Result<FxHashSet<Term>> {
    let mut controlled = FxHashSet::default();
    for term in meter.post_order(terms, roots)? {
        meter.poll()?;
        let is_input = terms.as_var(term).is_some_and(|var| !is_universal(terms, universal, var));
        if is_input || terms.node(term).operands().any(|operand| controlled.contains(&operand)) {
            controlled.insert(term);
        }
    }
    Ok(controlled)
}

/// A value for some bits of a term. It may mention `x`.
#[derive(Clone, Copy)]
struct Target {
    value: Term,
    bits: u64,
}

struct Inverter<'a> {
    terms: &'a Terms,
    universal: Tags,
    tape: &'a Tape,
    style: Style,
    random: &'a mut fastrand::Rng,
    visits: u32,
    /// The bits of each `x` that have been solved for. Its other bits are the counterexample's.
    solved: FxHashMap<Var, Target>,
}

impl Inverter<'_> {
    fn has_luck(&self, term: Term) -> bool {
        self.terms.tags(term).intersects(self.universal)
    }

    /// The term's value in the counterexample.
    fn current(&self, term: Term) -> Term {
        self.terms.constant(self.terms.width(term), self.tape.value(term))
    }

    /// Conditions on `x` that are enough to give the roots their values. A false equality is left out:
    /// nearly any constant keeps it false.
    fn reasons(&mut self, roots: &[Term], meter: &Meter) -> Result<Vec<Term>> {
        let terms = self.terms;
        let mut reasons = Vec::new();
        let mut seen = FxHashSet::default();
        let mut pending = roots.to_vec();
        while let Some(term) = pending.pop() {
            meter.poll()?;
            if !self.has_luck(term) || !seen.insert(term) {
                continue;
            }
            let value = self.tape.value(term);
            match *terms.node(term) {
                Node::Binary(op @ (BinaryOp::And | BinaryOp::Or), a, b)
                    if terms.width(term) == 1 && (value == 1) == (op == BinaryOp::Or) =>
                {
                    let mut deciding = [a, b];
                    self.random.shuffle(&mut deciding);
                    let decides =
                        |&operand: &Term| self.tape.value(operand) == value && self.has_luck(operand);
                    pending.extend(deciding.into_iter().find(decides));
                }
                Node::Ite { condition, then, otherwise } => {
                    pending.extend([condition, if self.tape.holds(condition) { then } else { otherwise }]);
                }
                ref node => {
                    let is_reason = match *node {
                        Node::Binary(BinaryOp::Eq, ..) => value == 1,
                        Node::Binary(BinaryOp::Xor, ..) | Node::Extract { .. } => terms.width(term) == 1,
                        Node::Binary(op, ..) => op.is_comparison(),
                        _ => false,
                    };
                    reasons.extend(is_reason.then_some(term));
                    pending.extend(node.operands());
                }
            }
        }
        Ok(reasons)
    }

    /// Solves for some `x` so that the condition keeps its value whatever `a` is.
    fn keep(&mut self, condition: Term) {
        let terms = self.terms;
        let (a, b) = match *terms.node(condition) {
            Node::Binary(op, a, b) if op.is_comparison() => (a, b),
            _ => {
                self.solve(condition, Target { value: self.current(condition), bits: 1 }, DEPTH);
                return;
            }
        };
        let is_strict = matches!(terms.node(condition), Node::Binary(BinaryOp::Ult | BinaryOp::Slt, ..))
            && self.tape.holds(condition);
        let gap = match self.style {
            Style::Boundary => u64::from(is_strict),
            Style::Slack => self.tape.value(b).wrapping_sub(self.tape.value(a)),
        };
        let mut sides = [(a, b, gap.wrapping_neg()), (b, a, gap)];
        self.random.shuffle(&mut sides);
        let bits = mask(terms.width(a));
        for (side, other, offset) in sides {
            if self.has_luck(side)
                && self.solve(side, Target { value: terms.add_constant(other, offset & bits), bits }, DEPTH)
            {
                break;
            }
        }
    }

    /// Tries to make a term meet the target. True if some bits of an `x` were still free to be used for that.
    fn solve(&mut self, term: Term, target: Target, depth: u32) -> bool {
        if !self.has_luck(term) || target.bits == 0 || depth == 0 || self.visits == 0 {
            return false;
        }
        self.visits -= 1;
        let (terms, depth) = (self.terms, depth - 1);
        let Target { value, bits } = target;
        let slice = |part: Term, low: u8| {
            let width = terms.width(part);
            Target { value: terms.extract(value, low, width), bits: bits >> low & mask(width) }
        };
        match *terms.node(term) {
            Node::Constant(_) => false,
            Node::Var(var) => self.assign(var, target),
            Node::Not(of) => self.solve(of, Target { value: terms.not(value), bits }, depth),
            Node::SignExtend(of) => self.solve(of, slice(of, 0), depth),
            Node::Concat { high, low } => {
                self.solve(low, slice(low, 0), depth) | self.solve(high, slice(high, terms.width(low)), depth)
            }
            Node::Extract { of, low } => {
                let width = terms.width(of);
                let value = terms.shl(terms.zero_extend(value, width), terms.constant(width, low.into()));
                self.solve(of, Target { value, bits: bits << low }, depth)
            }
            Node::Sum { ref addends, .. } => self.solve_sum(term, addends, target, depth),
            Node::Binary(op, a, b) => self.solve_binary(op, a, b, target, depth),
            Node::Ite { .. } => {
                self.arms(term).into_iter().fold(false, |any, arm| self.solve(arm, target, depth) | any)
            }
        }
    }

    fn solve_sum(&mut self, sum: Term, addends: &[(u64, Term)], target: Target, depth: u32) -> bool {
        let terms = self.terms;
        let width = terms.width(sum);
        // Carries come from below, so the lower bits matter too. They stay as they are.
        let below = u64::MAX >> target.bits.leading_zeros();
        let value = self.blend(Target { bits: target.bits | !below, ..target }, self.current(sum));
        let mut lucky: Vec<_> =
            addends.iter().copied().filter(|&(_, addend)| self.has_luck(addend)).collect();
        self.random.shuffle(&mut lucky);
        lucky.sort_by_key(|&(factor, _)| factor.trailing_zeros());
        lucky.into_iter().any(|(factor, addend)| {
            let product = terms.sum(width, 0, [(1, value), (mask(width), sum), (factor, addend)]);
            let (shift, inverse) = reciprocal(factor);
            let odd_product = terms.lshr(product, terms.constant(width, shift.into()));
            let value = terms.sum(width, 0, [(inverse & mask(width), odd_product)]);
            self.solve(addend, Target { value, bits: below >> shift }, depth)
        })
    }

    fn solve_binary(&mut self, op: BinaryOp, a: Term, b: Term, target: Target, depth: u32) -> bool {
        let terms = self.terms;
        let Target { value, bits } = target;
        let whole = |value| Target { value, bits: mask(terms.width(a)) };
        let mut sides = [(a, b), (b, a)];
        self.random.shuffle(&mut sides);
        match op {
            BinaryOp::Xor => sides.into_iter().any(|(side, other)| {
                self.has_luck(side)
                    && self.solve(side, Target { value: terms.xor(value, other), bits }, depth)
            }),
            BinaryOp::And | BinaryOp::Or => sides.into_iter().fold(false, |any, (side, other)| {
                let known = terms.known_bits(other);
                let forced = if op == BinaryOp::And { known.zeros } else { known.ones };
                self.solve(side, Target { value, bits: bits & !forced }, depth) | any
            }),
            BinaryOp::URem => self.solve(a, whole(value), depth),
            BinaryOp::UDiv => self.solve(a, whole(terms.mul(value, b)), depth),
            BinaryOp::Shl => self.solve(a, whole(terms.lshr(value, b)), depth),
            BinaryOp::LShr | BinaryOp::AShr => self.solve(a, whole(terms.shl(value, b)), depth),
            BinaryOp::Mul | BinaryOp::MulHigh | BinaryOp::Eq | BinaryOp::Ult | BinaryOp::Slt => false,
        }
    }

    /// The terms that nested choices choose from, the one that was taken first.
    fn arms(&self, choice: Term) -> Vec<Term> {
        let mut arms = Vec::new();
        let mut seen = FxHashSet::default();
        let mut pending = vec![choice];
        while let Some(term) = pending.pop() {
            match *self.terms.node(term) {
                _ if !self.has_luck(term) || !seen.insert(term) => {}
                Node::Ite { condition, then, otherwise } => {
                    let (taken, spare) =
                        if self.tape.holds(condition) { (then, otherwise) } else { (otherwise, then) };
                    pending.extend((self.style == Style::Boundary).then_some(spare));
                    pending.push(taken);
                }
                _ => arms.push(term),
            }
        }
        arms
    }

    fn assign(&mut self, var: Var, target: Target) -> bool {
        let untouched = Target { value: self.current(self.terms.var(var)), bits: 0 };
        let earlier = self.solved.get(&var).copied().unwrap_or(untouched);
        let bits = target.bits & !earlier.bits;
        if bits != 0 {
            let value = self.blend(Target { bits, ..target }, earlier.value);
            self.solved.insert(var, Target { value, bits: earlier.bits | bits });
        }
        bits != 0
    }

    /// The target's bits, among the other bits of `rest`.
    fn blend(&self, target: Target, rest: Term) -> Term {
        let terms = self.terms;
        let width = terms.width(rest);
        let run = |low: u8| {
            let bits = target.bits >> low;
            let source = if bits & 1 == 1 { target.value } else { rest };
            let length = bits.trailing_ones().max(bits.trailing_zeros());
            terms.extract(source, low, (length as u8).min(width - low))
        };
        let mut blended = run(0);
        while terms.width(blended) < width {
            blended = terms.concat(run(terms.width(blended)), blended);
        }
        blended
    }

    /// The solutions with `x` taken out of them: a variable gives way to its own image if that can be made
    /// first, and otherwise to its value in the counterexample.
    fn images(&self, meter: &Meter) -> Result<Images> {
        let terms = self.terms;
        let mut images = FxHashMap::default();
        let mut waiting: Vec<(Var, Term)> =
            self.solved.iter().map(|(&var, target)| (var, target.value)).collect();
        for link in 1..=CHAIN {
            let (mut later, mut ready) = (Vec::new(), Vec::new());
            for (var, value) in waiting {
                let is_waiting = |other: &Var| {
                    *other != var && self.solved.contains_key(other) && !images.contains_key(other)
                };
                let must_wait = link < CHAIN
                    && self.has_luck(value)
                    && meter.vars(terms, &[value])?.iter().any(is_waiting);
                if must_wait { &mut later } else { &mut ready }.push((var, value));
            }
            let image = |var| {
                let current = || self.current(terms.var(var));
                is_universal(terms, self.universal, var)
                    .then(|| images.get(&var).copied().unwrap_or_else(current))
            };
            let mut substitution = Substitution::new(terms, image);
            let make = |(var, value)| Ok((var, substitution.try_apply(value, || meter.poll())?));
            let made: Vec<_> = ready.into_iter().map(make).collect::<Result<_, _>>()?;
            images.extend(made);
            waiting = later;
        }
        Ok(images)
    }
}
