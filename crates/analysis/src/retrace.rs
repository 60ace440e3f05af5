//! Single runs of a crash's input, to learn what its verdict does not tell.
//!
//! In one of them the input stays in terms along its own path. The decisions on the way then say which other inputs
//! take that path, and so how far those can move the bad access.

use std::collections::{BTreeSet, HashMap};

use surely_linux::{Linux, Span, State};
use surely_machine::{Concolic, Decision, Engine, Outcome, Path, Precision, Step, Valuation, Value, Walks};
use surely_model::crash::{ControlRange, Finding, Rank};
use surely_solver::{Budget, Constraints, GaveUp, Model};
use surely_term::{Term, Var};

use crate::crashes::Site;

const STEP: Step = Step { fuel: 20_000, budget: Budget::conflicts(0), precision: Precision::Exact };
/// A run that builds more terms than this takes seconds, and is given up.
const MOST_TERMS: usize = 400_000;
/// So many instructions are watched for overflows, and so much work of the solver.
const MOST_WATCHED: u64 = 5_000_000;
const MOST_WORK: u64 = 20_000;
const BOUNDING: Budget = Budget::conflicts(20_000);
/// An access that a sanitizer has let through comes within so many instructions of its check.
const CHECK_LENGTH: u64 = 32;
/// A fault that turns on more bytes than this turns on none in particular.
const MOST_DECIDING: usize = 64;

/// What the input has to do with a crash.
pub(crate) struct Influence {
    pub control: Option<ControlRange>,
    pub deciding_bytes: Vec<u64>,
}

/// Follows a path with ordinary luck to its end, and gives its site if it crashes.
pub(crate) fn run_once(linux: &Linux, engine: &mut Engine<'_>, path: &mut Path<State>) -> Option<Site> {
    let terms = &engine.world.terms;
    let most_terms = terms.len() + MOST_TERMS;
    path.machine.fix_luck(engine.world, Valuation::guess(0));
    while !engine.interrupt.is_raised() && (engine.concolic.is_none() || terms.len() < most_terms) {
        match STEP.take(linux, path, engine).0 {
            Outcome::Paused => {}
            Outcome::Hit => return Site::of(linux, path, engine),
            _ => break,
        }
    }
    None
}

/// The first overflow of a local or a global on one path, and whether every run takes that path.
pub(crate) fn find_overflow(
    linux: &Linux,
    engine: &mut Engine<'_>,
    mut path: Path<State>,
) -> Option<(Site, bool)> {
    let (step, mut is_certain) = (Step { budget: BOUNDING, ..STEP }, true);
    engine.walks = Some(Walks::default());
    while !engine.interrupt.is_raised()
        && engine.instructions < MOST_WATCHED
        && engine.solving_work() < MOST_WORK
    {
        match step.take(linux, &mut path, engine).0 {
            Outcome::Paused => {}
            Outcome::Forked(fork) => {
                is_certain &= fork.fails.is_none();
                path.machine.constraints = fork.holds;
            }
            Outcome::Hit => {
                let site = Site::of(linux, &path, engine).filter(|site| site.kind.is_overflow_of_variable());
                return site
                    .filter(|_| path.machine.sure_run(engine.world).is_some())
                    .map(|site| (site, is_certain));
            }
            _ => break,
        }
    }
    None
}

/// For a path whose input is all free, with the crash's so many bytes as its seed. That run must have the finding's cause.
pub(crate) fn influence(
    linux: &Linux,
    engine: &mut Engine<'_>,
    mut path: Path<State>,
    length: usize,
    finding: &Finding,
) -> Option<Influence> {
    let (world, terms) = (engine.world, &engine.world.terms);
    let mut concolic = Concolic::new(terms, Model::default());
    concolic.is_complete = true;
    engine.concolic = Some(concolic);
    let is_of_variable =
        finding.kind?.is_overflow_of_variable() || finding.kind?.shows_overflow() && finding.access.is_some();
    engine.walks = (is_of_variable && !linux.has_asan()).then(Walks::default);
    let site =
        run_once(linux, engine, &mut path).filter(|site| Some(&site.cause) == finding.cause().as_ref())?;
    let span = surely_linux::misuse(linux, &path, engine).and_then(|misuse| misuse.span);
    let Concolic { decisions, last_check, .. } = engine.concolic.take()?;
    let word = |value: Value| world.term(path.machine.fixed(world, value), world.width);
    let span = span.map(|Span { first, last, size }| [first, last, size].map(word));

    // The access's own check would only say that it goes wrong.
    let here = Some(path.machine.instruction(world));
    let before_fault = decisions.iter().rposition(|it| it.site[0] != here).map_or(0, |last| last + 1);
    let check =
        last_check.filter(|it| !site.may_survive || engine.instructions - it.instructions <= CHECK_LENGTH);
    let leading = &decisions[..check.map_or(before_fault, |it| it.decisions)];

    let offsets: HashMap<Var, u64> = (0..length)
        .filter_map(|index| {
            Some((terms.as_var(world.term(linux.script().input.byte(world, index), 8))?, index as u64))
        })
        .collect();
    let bytes_in =
        |named: &[Term]| Vec::from_iter(terms.vars(named).iter().filter_map(|it| offsets.get(it).copied()));
    let last_decision = || decisions.last().map(|it| bytes_in(&[it.term])).unwrap_or_default();
    let mut deciding_bytes =
        span.map(|it| bytes_in(&it)).filter(|it| !it.is_empty()).unwrap_or_else(last_decision);
    deciding_bytes.sort_unstable();
    if deciding_bytes.len() > MOST_DECIDING {
        deciding_bytes.clear();
    }
    let control = span.and_then(|span| control(engine, leading, span).ok());
    Some(Influence { control: control.map(|range| with_other_luck(range, finding)), deciding_bytes })
}

/// A range is that of one run's luck, and proves nothing where other luck gives another access.
fn with_other_luck(range: ControlRange, finding: &Finding) -> ControlRange {
    let moved = finding.access.as_ref().filter(|it| it.varies).and_then(|it| it.offset);
    let (low, high) =
        moved.map_or((range.low, range.high), |offset| (range.low.min(offset), range.high.max(offset)));
    let is_alike = moved.is_none() && finding.rank() <= Rank::RobustWithoutEnv;
    ControlRange { low, high, proved: range.proved && is_alike, ..range }
}

/// The bounds of a span among the inputs that make some decisions alike.
fn control(
    engine: &mut Engine<'_>,
    decisions: &[Decision],
    [first, last, size]: [Term; 3],
) -> Result<ControlRange, GaveUp> {
    let (terms, width) = (&engine.world.terms, engine.world.width);
    let named: BTreeSet<Var> = terms.vars(&[first, last, size]).into_iter().collect();
    let (mut constraints, mut proved) = (Constraints::default(), true);
    for &Decision { term, value, .. } in decisions.iter().filter(|_| !named.is_empty()) {
        let held = terms.eq(term, terms.constant(terms.width(term), value));
        constraints = engine.solver.assume(&constraints, held, Budget::UNLIMITED)?.unwrap_or(constraints);
        // A wider term was fixed only to go on, and inputs that give it another value may take the same path.
        proved &= terms.width(term) == 1;
    }
    let half = 1 << (width - 1);
    let mut bounds = |term, shift: u64| {
        let shifted = terms.add_constant(term, shift);
        let found =
            engine.solver.bounds(&constraints, shifted, BOUNDING).map(|range| [range.low, range.high]);
        proved &= found.is_ok();
        found
            .unwrap_or_else(|_| [constraints.model().evaluate(terms, shifted); 2])
            .map(|it| it.wrapping_sub(shift))
    };
    let ([low, _], [_, high], [low_size, high_size]) =
        (bounds(first, half), bounds(last, half), bounds(size, 0));
    // An offset that does not vary may have come from a loop, which another input may carry further.
    Ok(ControlRange {
        low: low as i64,
        // The end of a huge range wraps round.
        high: if high_size >= half { i64::MAX } else { high as i64 },
        low_size,
        high_size,
        proved: proved && (!named.is_empty() || decisions.is_empty()),
    })
}
