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

    /// The value of a template in one occurrence, which is what more `counts` of just `serial` would have given. A
    /// template is made of numbers and unspecified values.
    ///
    /// A long run may have millions of occurrences and test only their signs, so each must cost no term.
    #[inline]
    pub fn instance(&self, template: Value, serial: u64) -> Value {
        match template {
            Value::Term(template) => Value::Instance { template, serial },
            number => number,
        }
    }

    pub(crate) fn instantiate(&self, template: Term, serial: u64) -> Term {
        self.terms.substitute(template, &|variable| {
            let Variable { key, width, domain, .. } = self.terms.variable(variable);
            let Unspecified { word, occurrence, .. } = key.get()?;
            let counts = [&occurrence.0[..], &[serial]].concat();
            Some(self.term(self.unspecified(word, &counts, *width, *domain), *width))
        })
    }

    /// The result of an operation on numbers and at least one instance, by way of its template.
    #[inline]
    pub(crate) fn on_instance<const N: usize>(
        &self,
        operands: [Value; N],
        operation: impl FnOnce([Value; N]) -> Value,
    ) -> Option<Value> {
        let (mut occurrence, mut templates) = (None, operands);
        for operand in &mut templates {
            match *operand {
                Value::Number(_) => {}
                Value::Instance { template, serial } if *occurrence.get_or_insert(serial) == serial => {
                    *operand = Value::Term(template);
                }
                _ => return None,
            }
        }
        occurrence.map(|serial| self.instance(operation(templates), serial))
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
