//! Values without the choices on the input that a path has settled, such as whether a byte lies within a length.

use surely_solver::Supposition;
use surely_term::{Tags, Term, Width};

use crate::{Engine, LUCK, Machine, Result, UNSPECIFIED, Value};

/// What depends on these is left as it is, so that the search still sees where a value came from.
pub(crate) const OPAQUE: Tags = Tags(LUCK.0 | UNSPECIFIED.0);

impl Machine {
    /// A value that is equal in all the machine's runs, and may be simpler. It takes no query.
    #[inline]
    pub fn simplify(&mut self, engine: &mut Engine<'_>, value: Value) -> Result<Value> {
        let Value::Term(term) = value else { return Ok(value) };
        Ok(engine.world.value(engine.solver.simplify(&mut self.constraints, term, OPAQUE)?))
    }
}

/// Those of a machine's runs in which some more conditions hold, such as that a scan has got this far.
pub struct Subset(Supposition);

impl Subset {
    /// All of them, so far.
    pub fn of(machine: &Machine) -> Self {
        Self(Supposition::new(&machine.constraints))
    }

    /// Keeps the runs in which a condition holds, and returns one that is as good for that and may be simpler.
    #[inline]
    pub fn keep(&mut self, engine: &Engine<'_>, condition: Value) -> Value {
        let (world, Value::Term(_)) = (engine.world, condition) else { return condition };
        world.value(self.0.add(&world.terms, world.term(condition, 1), OPAQUE))
    }

    /// A value that is equal in these runs, and may be simpler.
    #[inline]
    pub fn simplify(&mut self, engine: &mut Engine<'_>, value: Value) -> Value {
        let Value::Term(term) = value else { return value };
        engine.world.value(engine.solver.simplify_supposing(&mut self.0, term, OPAQUE))
    }
}

/// Simplifies what a read finds at each of its ascending offsets, for the runs that read there or further on. So
/// `data[size - 1]` does not choose among bytes that lie beyond `size`.
pub(crate) fn simplify_candidates(
    machine: &Machine,
    engine: &mut Engine<'_>,
    offset: Term,
    candidates: &[u64],
    values: &mut [Value],
) {
    let (terms, mut further) = (&engine.world.terms, Subset::of(machine));
    let is_choice = |value: &Value| matches!(*value, Value::Term(term) if terms.depth(term) > 1);
    if terms.tags(offset).intersects(OPAQUE) || !values.iter().any(is_choice) || !candidates.is_sorted() {
        return;
    }
    for (&candidate, value) in candidates.iter().zip(values) {
        let is_reached = terms.ule(terms.constant(engine.world.width, candidate), offset);
        further.keep(engine, engine.world.value(is_reached));
        *value = further.simplify(engine, *value);
    }
}

/// What a read finds at a unary offset: a choice by its own conditions, which the solver follows far better than its
/// bits. The candidates ascend.
pub(crate) fn choose_by_unary(
    machine: &mut Machine,
    engine: &mut Engine<'_>,
    offset: Term,
    candidates: &[u64],
    (values, width): (&[Value], Width),
) -> Result<Value> {
    let (world, terms) = (engine.world, &engine.world.terms);
    let reaches = |&candidate: &u64| {
        let condition = terms.ule(terms.constant(world.width, candidate), offset);
        engine.solver.simplify(&mut machine.constraints, condition, OPAQUE)
    };
    let thresholds = candidates[1..].iter().map(reaches).collect::<std::result::Result<Vec<Term>, _>>()?;
    Ok(world.choose(width, values, |entries| terms.search_tree(entries, &thresholds)))
}
