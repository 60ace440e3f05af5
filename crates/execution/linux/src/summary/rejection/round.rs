//! The bytes of a loop's first round, and how a later round's state is the same with other bytes.

use std::collections::BTreeMap;
use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;
use surely_ir::Width;
use surely_machine::{Difference, Engine, LUCK, Path, Value, World, tag};
use surely_model::Source;
use surely_solver::Split;
use surely_term::{Domain, Term, Terms, Var};

use super::BUDGET;
use crate::State;
use crate::guest::Draws;

/// The most bytes that one round draws.
const MOST_BYTES: u64 = 256;

/// The bytes that a path has just drawn, and has done nothing with but calculate.
pub(super) struct Round {
    /// By variable, its number.
    bytes: BTreeMap<Var, u64>,
    /// The number of the next byte.
    end: u64,
}

/// How a run that has come back to the test differs from its start.
pub(super) struct Return {
    /// Whether it has drawn from the same source again, and not from a clock.
    pub is_uniform: bool,
    /// The bytes that it has new ones for.
    pub redrawn: Vec<Var>,
    /// What the new bytes do not account for.
    pub differences: Vec<Difference>,
}

fn variable_of(terms: &Terms, byte: Value) -> Option<Var> {
    let Value::Term(term) = byte else { return None };
    terms.as_var(term)
}

impl Round {
    pub fn of(world: &World, draws: &Draws) -> Self {
        let numbered = |index| Some((variable_of(&world.terms, Draws::byte(world, index))?, index));
        let bytes = draws.fresh().rev().take(MOST_BYTES as usize).filter_map(numbered).collect();
        Self { bytes, end: draws.count }
    }

    pub fn has(&self, variable: Var) -> bool {
        self.bytes.contains_key(&variable)
    }

    pub fn is_tested_by(&self, terms: &Terms, condition: Term) -> bool {
        !self.bytes.is_empty() && terms.vars(&[condition]).into_iter().any(|variable| self.has(variable))
    }

    /// Compares a path with its start, at whose branch it has stopped. It has come back on the condition `rejected`.
    pub fn compare(
        &self,
        engine: &mut Engine,
        start: &mut Path<State>,
        later: &mut Path<State>,
        rejected: Term,
    ) -> Option<Return> {
        let (world, terms) = (engine.world, &engine.world.terms);
        let conditions = [&*start, &*later].map(|path| path.machine.branch_condition(world));
        let [first_test, next_test] = [world.term(conditions[0]?, 1), world.term(conditions[1]?, 1)];
        let shift = later.state.thread.draws.count - self.end;
        let successors = match shift {
            0 if later.state.system.clocks.uses == start.state.system.clocks.uses => return None,
            0 => self.bytes_in_place(world, start.machine.fork().differences(&mut later.machine, engine)?),
            _ => self.next_bytes(world, shift),
        };
        let lookup = |variable| successors.get(&variable).copied();
        let again = terms.substitute(rejected, &lookup);
        // A clock that is pinned never gives other bytes. One that is not must be able to give some that pass.
        if shift == 0 && terms.tags(again).intersects(LUCK) && !fails_at_some_time(terms, later, again) {
            return None;
        }
        let mut expected = start.machine.fork();
        expected.substitute(world, world.stances.tags(Source::Random), lookup);
        let mut differences = expected.differences(&mut later.machine, engine)?;
        differences.retain(|&(location, values)| !are_equal(engine, later, location.width(world), values));
        let tests = [terms.substitute(first_test, &lookup), next_test].map(|test| world.value(test));
        if !are_equal(engine, later, 1, tests)
            || !differences.iter().all(|(location, _)| location.can_be_set(world))
        {
            return None;
        }
        Some(Return { is_uniform: shift > 0, redrawn: successors.into_keys().collect(), differences })
    }

    /// For each of the last bytes, the one that many places on.
    fn next_bytes(&self, world: &World, shift: u64) -> BTreeMap<Var, Term> {
        let last = self.bytes.iter().filter(|&(_, index)| index + shift >= self.end);
        last.map(|(&variable, index)| (variable, world.term(Draws::byte(world, index + shift), 8))).collect()
    }

    /// For each byte, what has taken its place: best, something made of a clock's reading.
    fn bytes_in_place(&self, world: &World, mut differences: Vec<Difference>) -> BTreeMap<Var, Term> {
        let is_timed =
            |value| matches!(value, Value::Term(it) if world.terms.tags(it).intersects(tag(Source::Time)));
        differences.sort_by_key(|&(_, [_, new])| !is_timed(new));
        let mut found = BTreeMap::new();
        for (location, [old, new]) in
            differences.into_iter().filter(|(_, [old, _])| matches!(old, Value::Term(_)))
        {
            for low in (0..location.width(world) / 8).map(|byte| 8 * byte) {
                if let Some(variable) =
                    variable_of(&world.terms, world.extract(old, low, 8)).filter(|&it| self.has(it))
                {
                    found.entry(variable).or_insert_with(|| world.term(world.extract(new, low, 8), 8));
                }
            }
        }
        found
    }
}

/// Whether a condition is false in a path's witness, with one of a few other readings of the clocks.
fn fails_at_some_time(terms: &Terms, path: &Path<State>, condition: Term) -> bool {
    let mut clocks = terms.vars(&[condition]);
    clocks.retain(|&variable| terms.variable(variable).tags.intersects(tag(Source::Time)));
    fails_often(terms, path, condition, &clocks)
}

/// Whether a condition is false in a path's witness, with one of a few other values of some variables.
pub(super) fn fails_often(terms: &Terms, path: &Path<State>, condition: Term, variables: &[Var]) -> bool {
    const TRIES: u64 = 256;
    (0..TRIES).any(|attempt| {
        let mut run = path.constraints().model().clone();
        run.extend(variables.iter().map(|&variable| {
            let Domain { low, high, .. } = terms.variable(variable).domain;
            (variable, low + FxBuildHasher.hash_one((attempt, variable)) % (high - low).saturating_add(1))
        }));
        run.evaluate(terms, condition) == 0
    })
}

/// Whether two values are equal in all the runs of a path, although they may be written differently.
fn are_equal(engine: &mut Engine, path: &Path<State>, width: Width, values: [Value; 2]) -> bool {
    let (world, terms) = (engine.world, &engine.world.terms);
    let [Value::Term(_), Value::Term(_)] = values else { return values[0] == values[1] };
    let [left, right] = values.map(|value| world.term(value, width));
    let equal = terms.eq(left, right);
    left == right
        || terms.tags(left) == terms.tags(right)
            && path.constraints().model().evaluate(terms, equal) == 1
            && matches!(engine.solver.split(path.constraints(), equal, BUDGET), Ok(Split::Always(true)))
}
