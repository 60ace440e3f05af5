//! Mending a model without the SAT solver, by pushing the value that a term should have down to its
//! variables. This is a guess: it is checked by evaluation, and proves nothing when it fails.

use std::collections::BTreeMap;

use surely_term::{BinaryOp, Evaluator, Node, Term, Terms, Var, Width, mask, signed};

use crate::effort::Result;
use crate::index::{Entry, Index};
use crate::model::Model;
use crate::number::{clamp, draw, reciprocal};
use crate::query::Query;
use crate::restriction::{COMPARISON_DEPTH, when_true};
use crate::values::Values;

const ATTEMPTS: usize = 4;
/// How many entries one attempt mends, each broken by the one before.
const STEPS: usize = 3;
/// How many subterms one step visits, unless the entry has so many variables that they need more.
const VISITS: usize = 1024;
const VISITS_PER_VARIABLE: usize = 8;
/// How many places are tried for a base.
const DRAWS: usize = 32;

/// A model in which the broken entry holds, as does every entry whose variables have changed.
pub(crate) fn repair(
    query: &mut Query,
    index: &Index,
    broken: &Entry,
    start: &Model,
) -> Result<Option<Model>> {
    let terms = query.terms;
    for attempt in 0..ATTEMPTS {
        let mut model = start.clone();
        let mut changed = Vec::new();
        let mut next = broken;
        for _ in 0..STEPS {
            query.meter.poll()?;
            let changes = propagate(query, index, next, &model, attempt);
            if changes.is_empty() {
                break;
            }
            changed.extend(changes.keys());
            model.extend(changes);
            // The first change is to a variable of the broken entry, so that entry is checked as well.
            let still_broken = index.broken_by(terms, changed.iter().copied(), &model).next();
            let Some(entry) = still_broken else { return Ok(Some(model)) };
            next = entry;
        }
    }
    Ok(None)
}

/// The same for a premise, by moving at random one base that the model leaves open. Whoever made the
/// model has no stake in that base, and may well have one in the others.
pub(crate) fn make_room(query: &mut Query, index: &Index, premise: &Entry, start: &Model) -> Option<Model> {
    let terms = query.terms;
    let is_open =
        |&var: &Var| terms.variable(var).tags.intersects(query.premises.tags()) && !start.mentions(var);
    let base = premise.restriction.vars.iter().copied().filter(is_open).max()?;
    (0..DRAWS).find_map(|_| {
        let mut model = start.clone();
        model.set(base, draw(&mut query.random, terms.variable(base).domain));
        let fits = index.broken_by(terms, [base].into_iter(), &model).next().is_none();
        fits.then_some(model)
    })
}

/// New values for some of the entry's variables that may make it hold.
fn propagate(
    query: &mut Query,
    index: &Index,
    entry: &Entry,
    model: &Model,
    attempt: usize,
) -> BTreeMap<Var, u64> {
    let terms = query.terms;
    let (subject, values) = (entry.restriction.subject, &entry.restriction.values);
    let mut evaluator = model.evaluator(terms);
    let current = evaluator.value(subject);
    let wish = if attempt < ATTEMPTS / 2 { current } else { query.random.u64(..=mask(terms.width(subject))) };
    let pending = Vec::from_iter(values.nearest(wish).map(|target| (subject, target)));
    let (random, changes) = (&mut query.random, BTreeMap::new());
    Propagation { terms, index, attempt, evaluator, random, pending, changes }
        .run(VISITS.max(VISITS_PER_VARIABLE * entry.restriction.vars.len()))
}

struct Propagation<'a, F> {
    terms: &'a Terms,
    index: &'a Index,
    attempt: usize,
    evaluator: Evaluator<'a, F>,
    random: &'a mut fastrand::Rng,
    /// Terms, each with the value that it should have.
    pending: Vec<(Term, u64)>,
    changes: BTreeMap<Var, u64>,
}

impl<F: Fn(Var) -> u64> Propagation<'_, F> {
    fn run(mut self, visits: usize) -> BTreeMap<Var, u64> {
        for _ in 0..visits {
            let Some((term, target)) = self.pending.pop() else { break };
            let target = target & mask(self.terms.width(term));
            let current = self.evaluator.value(term);
            if target != current {
                self.visit(term, current, target);
            }
        }
        self.changes
    }

    fn visit(&mut self, term: Term, current: u64, target: u64) {
        let terms = self.terms;
        match *terms.node(term) {
            Node::Constant(_) => {}
            Node::Var(var) => self.assign(var, current, target),
            Node::Not(of) => self.pending.push((of, !target)),
            Node::SignExtend(of) => self.pending.push((of, target)),
            Node::Concat { high, low } => {
                self.pending.extend([(high, target >> terms.width(low)), (low, target)])
            }
            Node::Extract { of, low } => {
                self.pending.push((of, self.evaluator.value(of) ^ (current ^ target) << low));
            }
            Node::Sum { ref addends, .. } => {
                self.visit_sum(addends, target.wrapping_sub(current), terms.width(term))
            }
            Node::Ite { condition, then, otherwise } => {
                let holds = self.evaluator.value(condition);
                let (taken, spare) = if holds == 1 { (then, otherwise) } else { (otherwise, then) };
                if self.evaluator.value(spare) == target
                    || !self.can_move(taken)
                    || self.can_move(spare) && self.random.u8(..4) == 0
                {
                    self.pending.extend([(condition, !holds), (spare, target)]);
                } else {
                    self.pending.push((taken, target));
                }
            }
            Node::Binary(op, a, b) => self.visit_binary(op, a, b, target),
        }
    }

    /// Closes the gap with one addend, or shares it out where their ranges are too narrow for that.
    fn visit_sum(&mut self, addends: &[(u64, Term)], mut gap: u64, width: Width) {
        // The newest addends have had the least time to be constrained, so the first attempt starts there.
        let start = if self.attempt == 0 { 0 } else { self.random.usize(..addends.len()) };
        let (before, after) = addends.split_at(start);
        for &(factor, addend) in after.iter().chain(before).rev() {
            gap &= mask(width);
            if gap == 0 {
                break;
            }
            let own = self.evaluator.value(addend);
            let possible = self.possible(addend);
            let (shift, inverse) = reciprocal(factor);
            let exact = own.wrapping_add((gap >> shift).wrapping_mul(inverse)) & mask(width - shift);
            let wanted = if gap & mask(shift) == 0 && possible.contains(exact) {
                exact
            } else {
                let step = signed(gap, width).wrapping_div(signed(factor, width));
                possible.nearest(own.saturating_add_signed(step)).unwrap_or(own)
            };
            gap = gap.wrapping_sub(wanted.wrapping_sub(own).wrapping_mul(factor));
            self.pending.push((addend, wanted));
        }
    }

    fn visit_binary(&mut self, op: BinaryOp, a: Term, b: Term, target: u64) {
        let first = self.can_move(a) && (!self.can_move(b) || self.random.bool());
        let (moved, kept) = if first { (a, b) } else { (b, a) };
        let (own, other) = (self.evaluator.value(moved), self.evaluator.value(kept));
        let wanted = match op {
            BinaryOp::And => {
                self.pending.push((kept, other | target));
                target | own & !(other | target)
            }
            BinaryOp::Or => {
                self.pending.push((kept, other & target));
                target & (own | !other)
            }
            BinaryOp::Xor => target ^ other,
            BinaryOp::Eq => other ^ target ^ 1,
            BinaryOp::Ult | BinaryOp::Slt if first => other.wrapping_sub(target),
            BinaryOp::Ult | BinaryOp::Slt => other.wrapping_add(target),
            BinaryOp::Mul if other == 0 => {
                self.pending.push((kept, 1));
                target
            }
            BinaryOp::Mul => {
                let (shift, inverse) = reciprocal(other);
                (target >> shift).wrapping_mul(inverse)
            }
            BinaryOp::MulHigh => divide_up(target, other, self.terms.width(a)),
            BinaryOp::UDiv if first => target.wrapping_mul(other),
            BinaryOp::URem if first => target,
            BinaryOp::Shl if first => target >> other.min(63),
            BinaryOp::LShr | BinaryOp::AShr if first => target << other.min(63),
            _ => self.random.u64(..u64::from(self.terms.width(a))),
        };
        self.pending.push((moved, wanted));
    }

    /// The values that are left to a term. What is known of a byte holds of its zero extension too.
    fn possible(&self, term: Term) -> Values {
        let own = self.index.possible(self.terms, term);
        match *self.terms.node(term) {
            Node::Concat { high, low } if self.terms.as_constant(high) == Some(0) => {
                own.intersection(&self.index.possible(self.terms, low))
            }
            _ => own,
        }
    }

    fn can_move(&self, term: Term) -> bool {
        let is_open_comparison = || {
            let (subject, values) = when_true(self.terms, term, 0);
            self.index.possible(self.terms, subject).settles(&values).is_none()
        };
        let is_comparison = self.terms.width(term) == 1 && self.terms.depth(term) <= COMPARISON_DEPTH;
        match *self.terms.node(term) {
            Node::Not(of) if is_comparison => self.can_move(of),
            _ => {
                self.index.possible(self.terms, term).single().is_none()
                    && (!is_comparison || is_open_comparison())
            }
        }
    }

    /// Changes only the bits in which `target` differs, since another visit may have set others.
    fn assign(&mut self, var: Var, current: u64, target: u64) {
        let base = self.changes.remove(&var).unwrap_or(current);
        let wish = base & !(current ^ target) | target & (current ^ target);
        let allowed = self.index.possible(self.terms, self.terms.var(var)).nearest(wish);
        let value = clamp(allowed.unwrap_or(current), self.terms.variable(var).domain);
        if value != current {
            self.changes.insert(var, value);
        }
    }
}

/// The least number whose product with `factor` has an upper half of at least `high`.
fn divide_up(high: u64, factor: u64, width: Width) -> u64 {
    (u128::from(high) << width).div_ceil(factor.max(1).into()) as u64
}
