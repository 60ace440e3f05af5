//! Simplifying a term by what is plainly known on a path, with no search.
//!
//! A write of unknown length leaves `ite(i < length, new, old)` in each byte, and a length may depend on thousands of
//! bytes. A path soon knows which way most of these choices go. Without them, a branch on one byte is again about
//! that byte alone.

use std::sync::Arc;

use smallvec::SmallVec;
use surely_term::{BinaryOp, Node, Range, Tags, Term, Terms, Unary, mask};

use crate::constraints::Constraints;
use crate::index::Index;
use crate::restriction::{CONNECTIVE_DEPTH, peel, when_true};
use crate::values::Values;

/// After this many comparisons that could go either way, the rest of a term is left as it is.
const MOST_UNKNOWN: u32 = 64;
/// A long chain of conditions is left as it is after this many links that could go either way.
const MOST_OPEN_LINKS: u32 = 2;
/// What is no deeper than this is a link, and no long chain.
const LINK_DEPTH: u32 = 12;
/// How deep the calls go. A chain of conditions takes only one, however long it is.
const MOST_LEVELS: u32 = 12;
/// How many choices within each other are looked at, if none of them is settled.
const MOST_CHOICES: u32 = 4;
/// A sum of more is no length or address.
const MOST_ADDENDS: usize = 4;
/// A condition no deeper than this is as cheap to judge again as to look up.
pub(crate) const SHALLOW: u32 = 6;

/// A path's constraints, and more conditions that need not be possible. It can simplify, and nothing else.
#[derive(Clone)]
pub struct Supposition(pub(crate) Arc<Index>);

impl Supposition {
    /// One that supposes nothing yet.
    pub fn new(constraints: &Constraints) -> Self {
        Self(constraints.index.clone())
    }

    /// Supposes that a condition holds, and returns one that was equal to it before, in which no part repeats what
    /// another says.
    pub fn add(&mut self, terms: &Terms, condition: Term, opaque: Tags) -> Term {
        let (mut parts, mut open) = (SmallVec::<[Term; 8]>::new(), SmallVec::<[Term; 8]>::new());
        self.add_plain_parts(terms, condition, &mut parts, &mut open);
        let mut is_same = true;
        for part in std::mem::take(&mut open) {
            let simpler = Simplifier::new(terms, &mut self.0, opaque).term(part);
            is_same &= simpler == part;
            self.add_plain_parts(terms, simpler, &mut parts, &mut open);
        }
        for &part in &open {
            let (subject, values) = peel(terms, part, Values::only(1));
            Arc::make_mut(&mut self.0).suppose(terms, subject, &values);
        }
        if is_same { condition } else { terms.all(parts.into_iter().chain(open)) }
    }

    /// Takes a conjunction apart. What is about one subject is supposed, and the rest is left `open`.
    fn add_plain_parts(
        &mut self,
        terms: &Terms,
        whole: Term,
        parts: &mut impl Extend<Term>,
        open: &mut impl Extend<Term>,
    ) {
        let index = Arc::make_mut(&mut self.0);
        let mut pending = SmallVec::<[_; 8]>::from_slice(&[(whole, true)]);
        while let Some((term, value)) = pending.pop() {
            if let Some(truth) = terms.as_constant(term).map(|bit| bit == 1).or_else(|| index.truth(term)) {
                parts.extend((truth != value).then_some(Term::FALSE));
                continue;
            }
            let literal = || [if value { term } else { terms.not(term) }];
            match (terms.node(term), value) {
                (&Node::Not(of), _) => pending.push((of, !value)),
                (&Node::Binary(BinaryOp::And, a, b), true) | (&Node::Binary(BinaryOp::Or, a, b), false) => {
                    index.note(terms, term, value);
                    pending.extend([(a, value), (b, value)]);
                }
                (Node::Binary(BinaryOp::And | BinaryOp::Or, ..), _) if !is_of_one_variable(terms, term) => {
                    open.extend(literal());
                }
                _ => {
                    let (subject, values) = when_true(terms, term, CONNECTIVE_DEPTH);
                    let values = if value { values } else { values.complement(terms.width(subject)) };
                    if let Some(unary) = terms.unary(subject) {
                        pending.push((among(terms, &unary, &values), true));
                    } else {
                        index.suppose(terms, subject, &values);
                        parts.extend(literal());
                    }
                }
            }
        }
    }
}

/// One simplification.
pub(crate) struct Simplifier<'a> {
    terms: &'a Terms,
    index: &'a mut Arc<Index>,
    /// Conditions with one of these tags are left as they are.
    opaque: Tags,
    unknown: u32,
    pub visits: u64,
}

impl<'a> Simplifier<'a> {
    pub fn new(terms: &'a Terms, index: &'a mut Arc<Index>, opaque: Tags) -> Self {
        Self { terms, index, opaque, unknown: 0, visits: 0 }
    }

    /// A term that is equal wherever the index holds.
    pub fn term(&mut self, term: Term) -> Term {
        if self.terms.width(term) == 1 { self.condition(term) } else { self.word(term, MOST_CHOICES) }
    }

    fn condition(&mut self, term: Term) -> Term {
        if self.terms.tags(term).intersects(self.opaque) { term } else { self.chain(term, MOST_LEVELS) }
    }

    fn word(&mut self, mut term: Term, choices: u32) -> Term {
        let terms = self.terms;
        loop {
            if let Some(number) = ShiftedUnary::of(terms, term) {
                let range = number.shift(terms, self.range(&number.unary, 1));
                let only = range.filter(|range| range.low == range.high);
                return only.map_or(term, |range| terms.constant(terms.width(term), range.low));
            }
            match *terms.node(term) {
                Node::Ite { condition, then, otherwise } if choices > 0 => {
                    let settled = self.condition(condition);
                    if let Some(holds) = terms.as_constant(settled) {
                        term = if holds == 1 { then } else { otherwise };
                        continue;
                    }
                    let [first, second] = [then, otherwise].map(|arm| self.word(arm, choices - 1));
                    let is_same = (settled, first, second) == (condition, then, otherwise);
                    return if is_same { term } else { terms.ite(settled, first, second) };
                }
                Node::Sum { constant, ref addends } if choices > 0 && addends.len() <= MOST_ADDENDS => {
                    let simpler: SmallVec<[_; MOST_ADDENDS]> = addends
                        .iter()
                        .map(|&(factor, addend)| (factor, self.word(addend, choices - 1)))
                        .collect();
                    let is_same = simpler[..] == addends[..];
                    return if is_same { term } else { terms.sum(terms.width(term), constant, simpler) };
                }
                // The parts get narrower, which bounds the calls.
                Node::Concat { high, low } if choices == MOST_CHOICES => {
                    let parts = [high, low].map(|part| match terms.width(part) {
                        ..8 => part,
                        _ => self.word(part, choices),
                    });
                    return if parts == [high, low] { term } else { terms.concat(parts[0], parts[1]) };
                }
                _ => return term,
            }
        }
    }

    /// Goes down the deeper operand of each connective in a loop, and into the other by a call.
    fn chain(&mut self, mut term: Term, levels: u32) -> Term {
        let terms = self.terms;
        // Each connective that was passed, with its shallow operand as that is now.
        let mut passed = SmallVec::<[(Term, Term); 8]>::new();
        let mut open_links = 0;
        let mut result = loop {
            self.visits += 1;
            if let Some(value) = self.index.truth(term) {
                break terms.boolean(value);
            }
            match *terms.node(term) {
                Node::Constant(_) => break term,
                Node::Not(of) => passed.push((std::mem::replace(&mut term, of), Term::TRUE)),
                _ if levels == 0 || self.unknown >= MOST_UNKNOWN => break term,
                _ if open_links >= MOST_OPEN_LINKS && terms.depth(term) > LINK_DEPTH => break term,
                Node::Binary(op @ (BinaryOp::And | BinaryOp::Or), a, b)
                    if !is_of_one_variable(terms, term) =>
                {
                    let (shallow, deep) = terms.by_depth(a, b);
                    let shallow = self.chain(shallow, levels - 1);
                    passed.push((std::mem::replace(&mut term, deep), shallow));
                    open_links += u32::from(terms.as_constant(shallow).is_none());
                    if shallow == terms.boolean(op == BinaryOp::Or) {
                        break term;
                    }
                }
                _ => break self.comparison(term, levels - 1),
            }
        };
        for (connective, shallow) in passed.into_iter().rev() {
            result = match *terms.node(connective) {
                Node::Binary(_, a, b) if terms.by_depth(a, b) == (shallow, result) => connective,
                Node::Binary(op, ..) => terms.binary(op, shallow, result),
                Node::Not(of) if of == result => connective,
                _ => terms.not(result),
            };
            if let Some(value) = terms.as_constant(result)
                && terms.depth(connective) > SHALLOW
                && matches!(terms.node(connective), Node::Binary(..))
            {
                Arc::make_mut(self.index).note(terms, connective, value == 1);
            }
        }
        result
    }

    fn comparison(&mut self, term: Term, levels: u32) -> Term {
        let terms = self.terms;
        let (subject, values) = when_true(terms, term, CONNECTIVE_DEPTH);
        if let Some(unary) = terms.unary(subject) {
            return self.chain(among(terms, &unary, &values), levels);
        }
        let possible = self.index.possible(terms, subject);
        if let Some(value) = possible.settles(&values) {
            return terms.boolean(value);
        }
        self.unknown += 1;
        // Once `i <= n` is known, `i < n` and `i != n` must be one term for a choice on both to collapse.
        let is_equality = matches!(terms.node(term), Node::Binary(BinaryOp::Eq, ..));
        let equals = |value| terms.eq(subject, terms.constant(terms.width(subject), value));
        let fails = || possible.intersection(&values.complement(terms.width(subject))).single();
        match possible.intersection(&values).single() {
            _ if is_equality || subject == term => term,
            Some(only) => equals(only),
            None => fails().map_or(term, |only| terms.not(equals(only))),
        }
    }

    /// Bounds on a unary number that are plainly known. The upper one is sought among so many of its lowest values.
    pub fn range(&mut self, unary: &Unary, tried: usize) -> Range {
        let values = unary.values();
        let mut is = |bound, truth| {
            self.unknown = 0;
            self.condition(unary.at_least(bound)) == truth
        };
        // What is known is not always monotonic, so each end is one at which a search has seen the answer.
        let reached = last_where(values.len(), |at| is(values[at], Term::TRUE));
        let last = values.len() - 1;
        let highest = (reached..last).take(tried).find(|&at| is(values[at + 1], Term::FALSE));
        Range { low: values[reached], high: values[highest.unwrap_or(last)] }
    }
}

/// Whether a small condition only limits one variable, as `n < 10 && n == 5` does.
fn is_of_one_variable(terms: &Terms, condition: Term) -> bool {
    terms.depth(condition) <= SHALLOW
        && terms.as_var(when_true(terms, condition, CONNECTIVE_DEPTH).0).is_some()
}

/// By bisection, an index below `count` that is zero or passes the test, and whose successor does not.
fn last_where(count: usize, mut test: impl FnMut(usize) -> bool) -> usize {
    let (mut passes, mut fails) = (0, count);
    while fails - passes > 1 {
        let middle = passes.midpoint(fails);
        *(if test(middle) { &mut passes } else { &mut fails }) = middle;
    }
    passes
}

/// The condition that a unary number has one of the values.
fn among(terms: &Terms, unary: &Unary, values: &Values) -> Term {
    terms.any(values.intervals().iter().map(|&(low, high)| unary.between(terms, low, high)))
}

/// Whether a term is a unary number, or one with a constant added.
pub fn is_unary(terms: &Terms, term: Term) -> bool {
    ShiftedUnary::of(terms, term).is_some()
}

/// A unary number under extensions and additions of constants.
pub(crate) struct ShiftedUnary {
    pub unary: Arc<Unary>,
    /// Those, from the outermost.
    steps: SmallVec<[Term; 4]>,
}

impl ShiftedUnary {
    pub fn of(terms: &Terms, mut term: Term) -> Option<Self> {
        let mut steps = SmallVec::new();
        while steps.len() <= steps.inline_size() {
            let inner = match *terms.node(term) {
                Node::Sum { ref addends, .. } if matches!(**addends, [(1, _)]) => addends[0].1,
                Node::Concat { high, low } if terms.as_constant(high) == Some(0) => low,
                Node::SignExtend(of) => of,
                _ => return Some(Self { unary: terms.unary(term)?, steps }),
            };
            steps.push(std::mem::replace(&mut term, inner));
        }
        None
    }

    /// The range of the whole for one of the number, unless it wraps around.
    pub fn shift(&self, terms: &Terms, range: Range) -> Option<Range> {
        self.steps.iter().rev().try_fold(range, |Range { low, high }, &step| match *terms.node(step) {
            Node::Sum { constant, .. } => {
                let [low, high] = [low, high].map(|end| end.wrapping_add(constant) & mask(terms.width(step)));
                (low <= high).then_some(Range { low, high })
            }
            Node::SignExtend(of) => (high <= mask(terms.width(of) - 1)).then_some(Range { low, high }),
            _ => Some(Range { low, high }),
        })
    }
}
