//! Values that are neither input nor luck: a real run has one, but which is not known.
//!
//! They may be moved and computed with. A run whose course depends on one is unexplored, so no fact ever names one.

use surely_ir::Width;
use surely_term::{Domain, Tags, Term, Variable};

use crate::{Engine, LUCK, Machine, Reason, Stop, Value, World};

/// Marks the variables that stand for such values.
pub const UNSPECIFIED: Tags = Tags(1 << 31);

static LEFT_OPEN: Reason = Reason::fixed(
    "the run depends on what C leaves open, such as more than the sign of a comparison, or the result of an \
     overlapping copy",
    "test a comparison only against 0, and copy with `memmove`",
);

impl World {
    /// The unspecified value that has this name.
    pub fn unspecified(&self, name: String, width: Width, domain: Domain) -> Value {
        let variable = Variable { name, width, domain, typical: domain.low, tags: UNSPECIFIED | LUCK };
        Value::Term(self.terms.declare(variable))
    }

    /// An unspecified value of any size, with the reason to give for the runs that depend on it.
    pub fn unknown(&self, name: String, width: Width, reason: &'static Reason) -> Value {
        let value = self.unspecified(name, width, Domain::full(width));
        self.unknowns
            .lock()
            .extend(self.terms.as_var(self.term(value, width)).map(|variable| (variable, reason)));
        value
    }

    /// Why the runs that depend on a condition with unspecified values are unexplored.
    fn give_up_on(&self, condition: Term) -> Reason {
        let variables = self.terms.vars(&[condition]);
        self.summaries.refute(&variables);
        let unknowns = self.unknowns.lock();
        variables.iter().find_map(|variable| unknowns.get(variable).copied()).unwrap_or(&LEFT_OPEN).clone()
    }
}

impl Machine {
    /// An equal condition that names no unspecified value, after forking off the runs for which there is none.
    #[cold]
    pub fn specified(&mut self, engine: &mut Engine<'_>, condition: Term) -> Result<Term, Stop> {
        let (world, terms) = (engine.world, &engine.world.terms);
        let is_specified = |term: Term| !terms.tags(term).intersects(UNSPECIFIED);
        if is_specified(condition) {
            return Ok(condition);
        }
        let typical = terms.replace(condition, &|term| match terms.as_var(term) {
            _ if is_specified(term) => Some(term),
            variable => variable.map(|it| terms.constant(terms.width(term), terms.variable(it).typical)),
        });
        if engine.solver.assume(&self.facts, terms.xor(condition, typical), engine.budget)?.is_none() {
            return Ok(typical);
        }
        let parts = terms.try_post_order(&[condition], |term| Ok::<_, Stop>(!is_specified(term)))?;
        for guard in parts.into_iter().filter(|&part| is_specified(part) && terms.width(part) == 1) {
            self.decide(engine, world.value(guard))?;
        }
        Err(world.give_up_on(condition).into())
    }
}
