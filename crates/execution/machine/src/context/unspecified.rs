//! Values that are neither input nor luck: a real run has one, but which is not known.
//!
//! They may be moved and computed with. A run whose course depends on one is unexplored, so no constraint ever names one.

use std::fmt;

use surely_ir::Width;
use surely_model::ReasonKind;
use surely_term::{Domain, Key, Term, Variable};

use crate::{LUCK, Occurrence, UNSPECIFIED, Value, World};

/// The key of such a value.
#[derive(PartialEq, Eq, Hash)]
struct Unspecified {
    word: &'static str,
    occurrence: Occurrence,
    /// To give for the runs that depend on it.
    reason: ReasonKind,
}

impl fmt::Display for Unspecified {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.word, self.occurrence)
    }
}

impl World {
    /// One occurrence of a value that C leaves open.
    pub fn unspecified(&self, word: &'static str, counts: &[u64], width: Width, domain: Domain) -> Value {
        let key =
            Unspecified { word, occurrence: Occurrence(counts.into()), reason: ReasonKind::LeftOpenByC };
        self.declare_unspecified(key, width, domain)
    }

    /// An unspecified value of any size, with the reason to give for the runs that depend on it.
    pub fn unknown(&self, word: &'static str, counts: &[u64], width: Width, reason: ReasonKind) -> Value {
        let key = Unspecified { word, occurrence: Occurrence(counts.into()), reason };
        self.declare_unspecified(key, width, Domain::full(width))
    }

    fn declare_unspecified(&self, key: Unspecified, width: Width, domain: Domain) -> Value {
        let variable = Variable::keyed(Key::new(key), width).within(domain);
        Value::Term(self.terms.declare(variable.tagged(UNSPECIFIED | LUCK)))
    }

    /// Why the runs that depend on a condition with unspecified values are unexplored.
    pub(crate) fn give_up_on(&self, condition: Term) -> ReasonKind {
        let variables = self.terms.vars(&[condition]);
        self.summaries.refute(&variables);
        let is_lost = |&it: &_| self.terms.variable(it).tags.intersects(UNSPECIFIED);
        self.abstractions.refute_among(&self.terms, variables.iter().copied().filter(is_lost));
        let keys = variables.iter().filter_map(|&it| self.terms.variable(it).key.get::<Unspecified>());
        let mut reasons = keys.map(|key| key.reason.clone());
        reasons.find(|it| *it != ReasonKind::LeftOpenByC).unwrap_or(ReasonKind::LeftOpenByC)
    }
}
