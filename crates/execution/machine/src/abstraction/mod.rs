//! More luck than there is: a value that is costly to reason about becomes a variable of its own, its stand-in.
//!
//! Every real run is still a run, with each stand-in at the value that it replaces. So what holds of all runs is true,
//! but a run that names a stand-in may not exist. The search then refutes the abstraction, and starts again without it.

mod duration;
mod mixing;

use std::fmt;
use std::sync::atomic::{AtomicU8, Ordering};

use surely_ir::{BinaryOp, Op, Width, mask};
use surely_model::{ReasonKind, Source};
use surely_solver::GaveUp;
use surely_term::{Domain, Key, Term, Terms, Var, Variable};

use self::mixing::Depths;
use crate::cpu::Cursor;
use crate::{ABSTRACT, Engine, LUCK, Machine, Occurrence, Result, UNSPECIFIED, Value, World, tag};

/// What a stand-in replaces.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Abstraction {
    /// A word that luck has been mixed into many times.
    Hash,
    /// The result of a floating-point operation.
    Float,
    /// The difference of two clock readings.
    Duration,
    /// A field of a date.
    Calendar,
    /// The length of some text that was not formatted.
    Text,
    /// The number that is parsed from an environment variable.
    Setting,
    /// An unwritten byte in a long run.
    Unwritten,
}

/// Whether an engine abstracts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Abstracting {
    /// It keeps every value exact.
    Never,
    /// It gives up just before it first would, so that the path can be saved while it is exact.
    Announce,
    /// It has done so.
    Announced,
    /// Whatever has not been refuted.
    Freely,
}

/// The key of a stand-in.
#[derive(PartialEq, Eq, Hash)]
struct StandIn(Abstraction, Occurrence);

impl fmt::Display for StandIn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "stand_in.{}{}", self.0, self.1)
    }
}

/// What all paths know of the abstractions. Each set has a bit for each.
#[derive(Default)]
pub struct Abstractions {
    used: AtomicU8,
    refuted: AtomicU8,
    /// Those that were refuted before this search began.
    retired: AtomicU8,
    depths: Depths,
}

impl Abstraction {
    fn bit(self) -> u8 {
        1 << self as u8
    }
}

impl Abstractions {
    /// Notes that a search for a new question begins.
    pub fn reset(&self) {
        [&self.used, &self.refuted, &self.retired]
            .into_iter()
            .for_each(|set| set.store(0, Ordering::Relaxed));
    }

    /// Notes that a search begins, which does without those that have been refuted.
    pub fn restart(&self) {
        self.retired.store(self.refuted.load(Ordering::Relaxed), Ordering::Relaxed);
    }

    /// Whether one has been refuted since then.
    pub fn is_refuted(&self) -> bool {
        self.refuted.load(Ordering::Relaxed) != self.retired.load(Ordering::Relaxed)
    }

    /// Whether some path has met a value to abstract.
    pub fn is_any_used(&self) -> bool {
        self.used.load(Ordering::Relaxed) != 0
    }

    /// Whether some path has met one of this kind.
    pub fn is_used(&self, abstraction: Abstraction) -> bool {
        self.used.load(Ordering::Relaxed) & abstraction.bit() != 0
    }

    /// Whether this one was refuted by an earlier search.
    pub fn is_retired(&self, abstraction: Abstraction) -> bool {
        self.retired.load(Ordering::Relaxed) & abstraction.bit() != 0
    }

    /// Notes that a verdict needs the exact values.
    pub fn refute(&self, abstraction: Abstraction) {
        self.refuted.fetch_or(abstraction.bit(), Ordering::Relaxed);
    }

    /// Refutes those that have a stand-in among some variables.
    pub fn refute_among(&self, terms: &Terms, variables: impl IntoIterator<Item = Var>) {
        let keys = variables.into_iter().filter_map(|it| terms.variable(it).key.get::<StandIn>());
        keys.for_each(|key| self.refute(key.0));
    }
}

impl Engine<'_> {
    /// Does a task with every value exact.
    pub fn exactly<T>(&mut self, task: impl FnOnce(&mut Self) -> T) -> T {
        let before = std::mem::replace(&mut self.abstracting, Abstracting::Never);
        let result = task(self);
        self.abstracting = before;
        result
    }
}

impl Machine {
    /// Whether there is any use in looking for a value to abstract.
    pub fn may_abstract(&self, engine: &Engine<'_>, abstraction: Abstraction) -> bool {
        engine.abstracting != Abstracting::Never
            && self.valuation().is_none()
            && !engine.world.abstractions.is_retired(abstraction)
    }
}

/// To be called once a value is to be abstracted, and before anything is changed.
pub fn begin_abstraction(engine: &mut Engine<'_>, abstraction: Abstraction) -> Result<()> {
    engine.world.abstractions.used.fetch_or(abstraction.bit(), Ordering::Relaxed);
    if engine.abstracting == Abstracting::Freely {
        return Ok(());
    }
    engine.abstracting = Abstracting::Announced;
    Err(GaveUp::OverBudget.into())
}

/// A value from `low` to `high`, in two's complement. On one path, equal `counts` must stand for equal values.
pub fn stand_in(
    world: &World,
    of: Abstraction,
    counts: &[u64],
    width: Width,
    [low, high]: [i128; 2],
) -> Term {
    let (terms, key) = (&world.terms, Key::new(StandIn(of, Occurrence(counts.into()))));
    let shift = low.min(0);
    let domain = Domain { low: (low - shift) as u64, high: (high - shift) as u64, alignment: 0 };
    let variable = terms.declare(Variable::keyed(key, width).within(domain).tagged(LUCK | ABSTRACT));
    terms.add_constant(variable, shift as u64 & mask(width))
}

/// A value that an abstraction has lost, such as a pointer. A run that depends on it refutes that.
pub fn lost_value(world: &World, of: Abstraction, counts: &[u64], width: Width) -> Value {
    let variable = Variable::keyed(Key::new(StandIn(of, Occurrence(counts.into()))), width);
    Value::Term(world.terms.declare(variable.tagged(LUCK | ABSTRACT | UNSPECIFIED)))
}

/// Refutes an abstraction, and gives the reason for the path that needs the exact value. The next search has none such.
pub fn refutation(world: &World, abstraction: Abstraction) -> ReasonKind {
    world.abstractions.refute(abstraction);
    ReasonKind::Internal("a path needs a value that was abstracted")
}

/// Bounds on a signed difference of clock readings.
pub fn duration_bounds(world: &World, difference: Value) -> [i128; 2] {
    let term = world.term(difference, 64);
    let range = world.terms.signed_range(term);
    duration::bounds(&world.terms, term).unwrap_or([range.low.into(), range.high.into()])
}

/// The same for how far a value is from a variable that it was reckoned from, by sums and choices.
pub fn distance_bounds(world: &World, value: Value, start: Value) -> Option<[i128; 2]> {
    let (times, bounds) = duration::affine(
        &world.terms,
        world.term(value, 64),
        world.term(start, 64),
        &mut Default::default(),
    )?;
    (times == 1).then_some(bounds)
}

/// In a larger table, few keys collide, and a path for each place would only multiply the work.
pub(crate) const MOST_PLACES: u64 = 16;

/// Whether a term is a few operations on the hashes of one or two keys, and on nothing else.
pub fn is_of_hashes(terms: &Terms, term: Term) -> bool {
    const MOST_NODES: usize = 16;
    let is_hash = |&it: &Var| matches!(terms.variable(it).key.get(), Some(StandIn(Abstraction::Hash, _)));
    terms.tags(term) == LUCK | ABSTRACT
        && terms.is_within_size(&[term], MOST_NODES)
        && matches!(&terms.vars(&[term])[..], hashes @ ([_] | [_, _]) if hashes.iter().all(is_hash))
}

/// Whether an operation gives a key's place in a small table, or compares the byte that a table keeps of its hash.
/// With a path for each result, the table stays plain numbers.
pub(crate) fn is_place(machine: &Machine, world: &World, op: &Op, result: Term) -> bool {
    use BinaryOp::{And, Equal, Remainder, Subtract};
    matches!(op, Op::Binary { op: And | Remainder | Subtract, .. } | Op::Binary { op: Equal, width: 8, .. })
        && world.terms.range(result).high < MOST_PLACES
        && is_of_hashes(&world.terms, result)
        && can_restart(machine, world, op)
}

/// False for a deferred operation.
fn can_restart(machine: &Machine, world: &World, op: &Op) -> bool {
    let Cursor::Within(block, index) = machine.cpu.cursor else { return false };
    world.blocks.get(block).block.ops.get(index).is_some_and(|own| std::ptr::eq(own, op))
}

/// The result of an operation, or its stand-in if it is costly.
pub(crate) fn result(machine: &Machine, engine: &mut Engine<'_>, op: &Op, result: Term) -> Result<Term> {
    let (world, terms) = (engine.world, &engine.world.terms);
    let tags = terms.tags(result);
    if !tags.intersects(LUCK) || tags.intersects(UNSPECIFIED) || terms.as_var(result).is_some() {
        return Ok(result);
    }
    let allows = |abstraction| machine.may_abstract(engine, abstraction) && can_restart(machine, world, op);
    let known = || [terms.range(result).low, terms.range(result).high].map(i128::from);
    let found = match *op {
        // Only the old status varies. Kept exact, it soon stops changing.
        Op::Float { operation, from, .. }
            if from[..=operation.data_words()]
                .iter()
                .all(|&slot| machine.get(slot).as_number().is_some()) =>
        {
            None
        }
        Op::Float { .. } if allows(Abstraction::Float) => Some((Abstraction::Float, known())),
        Op::Binary { op, left, right, .. } => {
            let operands = [left, right].map(|it| machine.operand(it));
            let adds_time =
                matches!(op, BinaryOp::Add | BinaryOp::Subtract) && tags.intersects(tag(Source::Time));
            let bounds =
                (adds_time && allows(Abstraction::Duration)).then(|| duration::bounds(terms, result));
            bounds.flatten().map(|bounds| (Abstraction::Duration, bounds)).or_else(|| {
                let is_hash = allows(Abstraction::Hash)
                    && world.abstractions.depths.is_hash(terms, op, operands, result);
                is_hash.then(|| (Abstraction::Hash, known()))
            })
        }
        _ => None,
    };
    let Some((abstraction, bounds)) = found else { return Ok(result) };
    begin_abstraction(engine, abstraction)?;
    Ok(stand_in(world, abstraction, &[result.index() as u64], terms.width(result), bounds))
}
