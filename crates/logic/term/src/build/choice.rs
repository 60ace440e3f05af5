//! If-then-else.

use super::partner;
use super::wiring::{Bits, TwoWay};
use crate::{BinaryOp, Node, Term, Terms};

impl Terms {
    /// `then` where `condition` holds, and `otherwise` elsewhere.
    pub fn ite(&self, condition: Term, then: Term, otherwise: Term) -> Term {
        self.common_width(condition, Term::TRUE);
        self.common_width(then, otherwise);
        match *self.node(condition) {
            Node::Constant(0) => otherwise,
            Node::Constant(_) => then,
            Node::Not(condition) => self.ite(condition, otherwise, then),
            _ => {
                let (then, otherwise) = self.arms(condition, then, otherwise);
                self.choose_offset(condition, then, otherwise)
                    .unwrap_or_else(|| self.choose(condition, then, otherwise))
            }
        }
    }

    /// Each arm without a choice of its own on the same condition.
    fn arms(&self, condition: Term, then: Term, otherwise: Term) -> (Term, Term) {
        let split = |arm| match *self.node(arm) {
            _ if arm == condition => (Term::TRUE, Term::FALSE),
            Node::Ite { condition: own, then, otherwise } if own == condition => (then, otherwise),
            Node::Ite { .. } => (arm, arm),
            _ => match self.as_two_way(arm).filter(|own| own.condition == condition) {
                Some(own) => {
                    [own.then, own.otherwise].map(|value| self.constant(self.width(arm), value)).into()
                }
                None => (arm, arm),
            },
        };
        (split(then).0, split(otherwise).1)
    }

    /// Moves what two sums share out of the choice, so that a merged pointer still shows its base.
    fn choose_offset(&self, condition: Term, then: Term, otherwise: Term) -> Option<Term> {
        let is_sum = |term| matches!(self.node(term), Node::Sum { .. });
        if then == otherwise || !(is_sum(then) || is_sum(otherwise)) {
            return None;
        }
        let width = self.width(then);
        let (mut then, mut otherwise) = (self.linear(then), self.linear(otherwise));
        let common = then.take_common(&mut otherwise).addends;
        let only_constants_differ = then.addends.is_empty() && otherwise.addends.is_empty();
        if !only_constants_differ && !common.iter().any(|&(_, term)| self.is_base(term)) {
            return None;
        }
        let (then, otherwise) = self.arms(condition, self.intern_linear(then), self.intern_linear(otherwise));
        Some(self.sum(width, 0, common.into_iter().chain([(1, self.choose(condition, then, otherwise))])))
    }

    fn choose(&self, condition: Term, then: Term, otherwise: Term) -> Term {
        let width = self.width(then);
        let picks_between_equals = || {
            self.as_binary(BinaryOp::Eq, condition).and_then(|sides| partner(sides, then)) == Some(otherwise)
        };
        if then == otherwise || picks_between_equals() {
            return otherwise;
        }
        let are_complements = |a, b| *self.node(a) == Node::Not(b);
        match (self.as_constant(then), self.as_constant(otherwise)) {
            (Some(then), Some(otherwise)) => self
                .assemble(&self.two_way_bits(width, TwoWay { condition, then, otherwise }).collect::<Bits>()),
            _ if then == Term::TRUE => self.or(condition, otherwise),
            _ if then == Term::FALSE => self.and(self.not(condition), otherwise),
            _ if otherwise == Term::TRUE => self.implies(condition, then),
            _ if otherwise == Term::FALSE => self.and(condition, then),
            _ if width == 1 && (are_complements(then, otherwise) || are_complements(otherwise, then)) => {
                self.xor(condition, otherwise)
            }
            _ => self
                .choose_narrow(condition, then, otherwise)
                .unwrap_or_else(|| self.intern(width, Node::Ite { condition, then, otherwise })),
        }
    }

    /// Moves zero extension out of the choice. Extended conditions stay: they are the leaves of tables.
    fn choose_narrow(&self, condition: Term, then: Term, otherwise: Term) -> Option<Term> {
        let holds_a_byte = |arm| self.as_constant(arm).is_none() && self.unsigned_width(arm) >= 8;
        if !holds_a_byte(then) && !holds_a_byte(otherwise) {
            return None;
        }
        let (narrow_then, narrow_otherwise) = self.unextended((then, otherwise), Self::unsigned_width)?;
        Some(self.zero_extend(self.ite(condition, narrow_then, narrow_otherwise), self.width(then)))
    }
}
