//! Rejection sampling: a loop that draws random bytes again until they pass a test.
//!
//! Its paths never run out. But a run that is rejected comes back to the test in the state that it had there
//! before, with other bytes in place of the first. So the runs that pass at once already show all that any run
//! can do, and the loop is replaced by a summary: its first round, with bytes that always pass.

mod probe;
mod round;

use std::collections::{BTreeMap, BTreeSet};

use surely_machine::{Engine, Fork, LUCK, Location, Outcome, Path, Rejection, tag};
use surely_model::{ReasonKind, Source};
use surely_solver::{Budget, Quantified};
use surely_term::{Tags, Term, Var, Variable};

use self::probe::Probe;
use self::round::{Round, fails_often};
use crate::{Linux, State};

/// The effort for each query. A test that needs more is not summarised.
const BUDGET: Budget = Budget::conflicts(5_000);
/// How often the leftovers of one loop may grow.
const MOST_WIDENINGS: usize = 4;

/// The system calls that a loop counts as, if it seldom passes. Their work may take months on any clock.
const LONG_LOOP: u64 = 1 << 40;
/// How many sets of bytes it may take for one to pass in every run.
const MOST_FALLBACKS: usize = 4;

/// Which of the runs that come back to the test are taken for rejected. An outer loop also brings some back.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Guess {
    All,
    /// Those that have changed the fewest numbers.
    Nearest,
}

/// Looks at what came of advancing a path, and summarises the loop if it has forked at the test of one.
pub fn review(linux: &Linux, path: &mut Path<State>, engine: &mut Engine, outcome: Outcome) -> Outcome {
    let world = engine.world;
    let fork = match outcome {
        Outcome::Forked(fork) if world.terms.tags(fork.condition).intersects(tag(Source::Random)) => fork,
        other => return other,
    };
    let round = Round::of(world, &path.state.thread.draws);
    path.state.thread.draws.settle();
    let test = path.machine.instruction(world);
    let is_test =
        path.machine.branch_condition(world).is_some() && round.is_tested_by(&world.terms, fork.condition);
    let refutations = is_test.then(|| world.summaries.refutations(test));
    let Some(refutations) = refutations.flatten() else { return Outcome::Forked(fork) };
    let mut summariser = Summariser { linux, engine, round: &round, fork: &fork, leftovers: BTreeMap::new() };
    let mut guesses = [Guess::All, Guess::Nearest].into_iter().skip(refutations);
    let Some(summary) = guesses.find_map(|guess| summariser.summarise(path, guess)) else {
        world.summaries.note_failure(test);
        return Outcome::Forked(fork);
    };
    world.summaries.add(test, summary.rejection, summariser.leftovers.into_values());
    *path = summary.path;
    summary.outcome
}

/// A value for each byte that is drawn.
type Bytes = Vec<(Var, Term)>;

struct Summary {
    /// What goes on in place of the path that has forked.
    path: Path<State>,
    outcome: Outcome,
    rejection: Rejection,
}

struct Summariser<'a, 'w> {
    linux: &'a Linux,
    engine: &'a mut Engine<'w>,
    round: &'a Round,
    fork: &'a Fork,
    /// What differs from one round to the next, and the variable that stands for each.
    leftovers: BTreeMap<Location, Var>,
}

impl Summariser<'_, '_> {
    fn summarise(&mut self, path: &mut Path<State>, guess: Guess) -> Option<Summary> {
        let world = self.engine.world;
        if path.machine.memory.regions().has_size_with(world, tag(Source::Random)) {
            return None;
        }
        let mut start = path.fork();
        self.leftovers.clear();
        for _ in 0..MOST_WIDENINGS {
            let mut probe = Probe::run(self.linux, self.engine, self.round, &mut start, self.fork)?;
            if !self.leftovers.is_empty() && probe.is_stuck() {
                return None;
            }
            let is_known = |location: &Location| self.leftovers.contains_key(location);
            probe.keep_returns(is_known, guess == Guess::Nearest)?;
            let new: BTreeSet<Location> = probe.leftovers().filter(|it| !is_known(it)).collect();
            if new.is_empty() {
                return self.conclude(start, probe);
            }
            // The next probe starts from a state that stands for the start of any round.
            for location in new {
                let width = location.width(world);
                let value =
                    world.unknown("leftover", &[world.terms.len() as u64], width, ReasonKind::RedrawnRandom);
                location.set(&mut start.machine, world, value);
                self.leftovers.extend(world.terms.as_var(world.term(value, width)).map(|it| (location, it)));
            }
        }
        None
    }

    fn conclude(&mut self, start: Path<State>, probe: Probe) -> Option<Summary> {
        let (world, terms) = (self.engine.world, &self.engine.world.terms);
        let (origin, rejected) = (start.condition(), probe.rejected(terms));
        let variables = terms.vars(&[rejected]);
        let (drawn, older): (Vec<Var>, Vec<Var>) = variables.iter().partition(|&&it| probe.redraws(it));
        let accepted = self.sure_to_pass(origin, rejected, &drawn, &older)?;
        let has_luck = older.iter().any(|&it| terms.variable(it).tags.intersects(LUCK));
        let is_neutral = probe.is_uniform() && !has_luck && !terms.tags(origin).intersects(LUCK);
        let rejection = Rejection { runs: terms.and(origin, rejected), accepted, is_neutral };
        if !world.stances.tags(Source::Random).intersects(LUCK) {
            // A trigger that chooses the bytes must choose some that pass.
            return Some(Summary { path: start, outcome: Outcome::Assumed(terms.not(rejected)), rejection });
        }
        let constraints = start.constraints().clone();
        let passes_soon =
            drawn.len() == 1 || older.is_empty() && fails_often(terms, &start, rejected, &drawn);
        let mut path = probe.past_tests().unwrap_or(start);
        if !passes_soon {
            path.state.thread.draws.system_calls = path.state.thread.draws.system_calls.max(LONG_LOOP);
        }
        path.machine.constraints = constraints;
        path.machine.substitute(world, world.stances.tags(Source::Random), |variable| {
            let &(_, value) = rejection.accepted.iter().find(|&&(drawn, _)| drawn == variable)?;
            Some(terms.ite(rejected, value, terms.var(variable)))
        });
        Some(Summary { path, outcome: Outcome::Paused, rejection })
    }

    /// Bytes that pass the test in every run that gets to it. If there are such, the loop ends with probability 1.
    fn sure_to_pass(&mut self, origin: Term, rejected: Term, drawn: &[Var], older: &[Var]) -> Option<Bytes> {
        let terms = &self.engine.world.terms;
        // Here the drawn bytes are chosen, and all else is not: the input no more than other luck.
        let chosen =
            |it: Var| terms.declare(Variable::keyed(terms.variable(it).key.suffixed(".accepted"), 8));
        let body = terms.substitute(terms.not(rejected), &|it| drawn.contains(&it).then(|| chosen(it)));
        let (mut left, mut fallbacks) = (if older.is_empty() { Term::TRUE } else { origin }, Vec::new());
        for _ in 0..MOST_FALLBACKS {
            let formula = Quantified { universal: Tags(u32::MAX), assumption: left, body };
            let for_all = self.engine.solver.exists_forall(&formula, BUDGET).ok()?;
            let is_last = for_all.is_some();
            let found = for_all.or_else(|| self.engine.solver.satisfy(&[left, body], BUDGET).ok()?)?;
            let value = move |variable| terms.constant(8, found.evaluate(terms, chosen(variable)));
            let bytes: Bytes = drawn.iter().map(|&variable| (variable, value(variable))).collect();
            if is_last {
                return Some(fallbacks.into_iter().rfold(bytes, |later, (fails, own): (Term, Bytes)| {
                    let pairs = later.into_iter().zip(own);
                    pairs.map(|((byte, later), (_, own))| (byte, terms.ite(fails, later, own))).collect()
                }));
            }
            let fails = terms.substitute(rejected, &|it| drawn.contains(&it).then(|| value(it)));
            left = terms.and(left, fails);
            fallbacks.push((fails, bytes));
        }
        None
    }
}
