//! Telling a machine's runs apart.

use surely_ir::{BinaryOp, Width};
use surely_model::ReasonKind;
use surely_solver::Split;
use surely_term::Term;

use crate::context::provenance;
use crate::simplify::OPAQUE;
use crate::{Engine, Fork, Machine, Result, Stop, UNSPECIFIED, Value};

/// The most values that one operation is tried with, where it needs an exact one.
pub(crate) const MOST_VALUES: u32 = 1024;

impl Machine {
    /// Whether a condition holds, if all runs agree. Otherwise the machine must fork.
    #[inline]
    pub fn decide(&mut self, engine: &mut Engine<'_>, condition: Value) -> Result<bool> {
        match condition {
            Value::Number(truth) => Ok(truth != 0),
            _ => self.decide_by_solver(engine, condition),
        }
    }

    #[inline(never)]
    fn decide_by_solver(&mut self, engine: &mut Engine<'_>, condition: Value) -> Result<bool> {
        // A hit would only skip a check that has passed before.
        if self.cpu.missed_type_cache.take() == Some(self.cpu.steps) {
            return Ok(self.witness(engine, condition) != 0);
        }
        let mut condition = match self.fixed(engine.world, condition) {
            Value::Number(truth) => return Ok(truth & 1 != 0),
            condition => engine.world.term(condition, 1),
        };
        if let Some(concolic) = &mut engine.concolic {
            return Ok(concolic.decide(self, engine.world, condition) == 1);
        }
        engine.asked = engine.world.terms.tags(condition);
        if engine.asked.intersects(UNSPECIFIED) {
            condition = self.specified(engine, condition)?;
        }
        let (condition, split) =
            engine.solver.decide(&mut self.constraints, condition, OPAQUE, engine.budget)?;
        match split {
            Split::Always(truth) => Ok(truth),
            Split::Both { value, same, other } => {
                provenance::note_branch(self, engine.world, condition);
                engine.world.spacing.note_fork(engine.world, condition, self.cpu.is_wild);
                self.cpu.forks = ((self.cpu.steps, self.cpu.cursor), self.cpu.forks_here() + 1);
                let condition = if value { condition } else { engine.world.terms.not(condition) };
                Err(Stop::Fork(Box::new(Fork { condition, holds: same, fails: other })))
            }
        }
    }

    /// An equal condition that names no unspecified value, after forking off the runs for which there is none.
    #[cold]
    pub fn specified(&mut self, engine: &mut Engine<'_>, condition: Term) -> Result<Term> {
        let (world, terms) = (engine.world, &engine.world.terms);
        let is_specified = |term: Term| !terms.tags(term).intersects(UNSPECIFIED);
        if is_specified(condition) {
            return Ok(condition);
        }
        let typical = terms.replace(condition, &|term| match terms.as_var(term) {
            _ if is_specified(term) => Some(term),
            variable => variable.map(|it| terms.constant(terms.width(term), terms.variable(it).typical)),
        });
        if engine.solver.assume(&self.constraints, terms.xor(condition, typical), engine.budget)?.is_none() {
            return Ok(typical);
        }
        let parts = terms.try_post_order(&[condition], |term| Ok::<_, Stop>(!is_specified(term)))?;
        for guard in parts.into_iter().filter(|&part| is_specified(part) && terms.width(part) == 1) {
            self.decide(engine, world.value(guard))?;
        }
        Err(world.give_up_on(condition).into())
    }

    /// Whether a comparison of two words holds, if all runs agree.
    pub fn compare(
        &mut self,
        engine: &mut Engine<'_>,
        left: Value,
        op: BinaryOp,
        right: Value,
    ) -> Result<bool> {
        self.decide(engine, engine.world.on_words(left, op, right))
    }

    /// Succeeds once a condition that is true in the witness is true in all runs. After `most_forks` of
    /// the same operation, the runs that are left are unexplored.
    pub(crate) fn constrain(
        &mut self,
        engine: &mut Engine<'_>,
        condition: Value,
        most_forks: u32,
        excess: impl FnOnce() -> ReasonKind,
    ) -> Result<()> {
        match self.decide(engine, condition) {
            Ok(true) => Ok(()),
            Ok(false) => Err(ReasonKind::Internal("a path's example run contradicts the path").into()),
            Err(Stop::Fork(_)) if self.cpu.forks_here() > most_forks => Err(excess().into()),
            Err(stop) => Err(stop),
        }
    }

    /// The value in the machine's witness, which is one of its runs.
    pub fn witness(&self, engine: &Engine<'_>, value: Value) -> u64 {
        let (world, value) = (engine.world, self.fixed(engine.world, value));
        value.as_number().unwrap_or_else(|| {
            let term = world.narrowest_term(value, 64);
            match &engine.concolic {
                Some(concolic) => concolic.evaluate(term),
                None => self.constraints.model().evaluate(&world.terms, term),
            }
        })
    }

    /// The number that a value is in all runs, after forking as often as that takes.
    pub fn number(&mut self, engine: &mut Engine<'_>, value: Value, width: Width) -> Result<u64> {
        if let Some(number) = self.concolic_number(engine, value) {
            return Ok(number);
        }
        let number = self.witness(engine, value);
        let is_that = engine.world.binary(BinaryOp::Equal, width, value, Value::Number(number));
        self.constrain(engine, is_that, MOST_VALUES, || ReasonKind::TooManyValues(MOST_VALUES.into()))?;
        Ok(number)
    }

    /// The number that a value is in a concolic run, which from then on depends on that.
    pub(crate) fn concolic_number(&self, engine: &mut Engine<'_>, value: Value) -> Option<u64> {
        let (world, concolic) = (engine.world, engine.concolic.as_mut()?);
        let value = self.fixed(world, value);
        Some(
            value
                .as_number()
                .unwrap_or_else(|| concolic.decide(self, world, world.narrowest_term(value, 64))),
        )
    }

    /// The greatest number that a word is in any run.
    pub fn greatest(&self, engine: &mut Engine<'_>, value: Value) -> Result<u64> {
        let value = self.fixed(engine.world, value);
        if let Some(number) = value.as_number().or_else(|| self.concolic_number(engine, value)) {
            return Ok(number);
        }
        let word = engine.world.term(value, engine.world.width);
        Ok(engine.solver.bounds(&self.constraints, word, engine.budget)?.high)
    }
}
