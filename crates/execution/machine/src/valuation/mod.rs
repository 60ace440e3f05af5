//! One value for every draw of luck, so that a path has a single run and needs no solver.
//!
//! A machine that has a valuation still draws variables, and replaces each by its value at the first use. Only
//! addresses stay terms for a while, since a pointer must keep its base when it is copied in pieces or mangled.

mod choice;
mod layout;

use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use surely_model::Source;
use surely_solver::{Constraints, Model};
use surely_term::{Evaluator, ScratchMap, Tags, Term, Var, Variable};

pub use self::choice::Choice;
use self::layout::Layout;
use crate::context::task_ids;
use crate::{BASE, Base, INPUT, LUCK, UNSPECIFIED, Value, World, tag};

/// A term over addresses with more nodes than this is a hash, and no pointer will come of it.
const LARGEST_ADDRESS: usize = 32;

/// The luck of one run. Clones are the same run.
#[derive(Clone)]
pub struct Valuation {
    /// For each source, and last for the problem's own variables.
    choices: Choices,
    /// What goes before the choices.
    given: Model,
    fixes_input: bool,
    /// A guess has none.
    record: Option<Arc<Mutex<Record>>>,
}

/// How the variables of each source get their values, by the source's number.
pub type Choices = [Choice; Source::ALL.len() + 1];

#[derive(Default)]
struct Record {
    used: Model,
    subterms: ScratchMap,
    layout: Layout,
    breaks_premise: bool,
}

impl Valuation {
    /// Ordinary luck, at the least cost. It also fixes what C leaves open, so its runs prove nothing.
    pub fn guess(seed: u64) -> Self {
        Self { choices: Choice::ordinary(seed), given: Model::default(), fixes_input: false, record: None }
    }

    /// A run that can be [told](Self::run) exactly. It has the values that are `given`, the input's among them.
    pub fn recorded(choices: Choices, given: Model) -> Self {
        Self { choices, given, fixes_input: true, record: Some(Arc::default()) }
    }

    /// The same luck on one input, whose variables then become numbers too.
    pub fn with_input(self, input: Model) -> Self {
        Self { given: input, fixes_input: true, ..self }
    }

    /// The same luck, with the input left free.
    pub fn on_all_inputs(self) -> Self {
        Self { fixes_input: false, ..self }
    }

    /// The values that the run has used so far: every run that has them has done the same. There are none for a guess,
    /// or if its regions could not be laid out as the premises ask.
    pub fn run(&self) -> Option<Model> {
        let record = self.record.as_ref()?.lock();
        (!record.breaks_premise).then(|| record.used.clone())
    }

    /// The values of the variables that it fixes in some terms.
    pub fn model(&self, world: &World, terms: &[Term]) -> Model {
        let variables = world.terms.vars(terms).into_iter();
        let fixed = variables.filter(|&it| self.fixes(world.terms.variable(it).tags));
        fixed.map(|it| (it, self.get(world, it))).collect()
    }

    /// The value with all that this fixes put in. A plain pointer stays one.
    pub fn fix(&self, world: &World, value: Value) -> Value {
        let term = match value {
            Value::Number(_) | Value::Pointer(..) => return value,
            _ => world.narrowest_term(value, 64),
        };
        let tags = world.terms.tags(term);
        let has_input = tags.intersects(INPUT) || world.stances.controls_any(tags);
        let keeps_some =
            has_input && !self.fixes_input || self.record.is_some() && tags.intersects(UNSPECIFIED);
        if !keeps_some {
            return Value::Number(self.evaluate(world, term));
        }
        if !self.fixes_input && !tags.intersects(LUCK) {
            return value;
        }
        self.substitute(world, term, Tags::NONE)
    }

    /// A recorded run may start among long chains of terms, and read each link.
    fn evaluate(&self, world: &World, term: Term) -> u64 {
        let lookup = |variable| self.get(world, variable);
        let Some(record) = &self.record else { return world.terms.evaluate(term, &lookup) };
        let mut kept = std::mem::take(&mut record.lock().subterms);
        let value = Evaluator::resume(&world.terms, lookup, &mut kept, term);
        record.lock().subterms = kept;
        value
    }

    /// Puts in the values of all that it fixes, but for the variables with some tags.
    fn substitute(&self, world: &World, term: Term, kept: Tags) -> Value {
        let terms = &world.terms;
        world.value(terms.substitute(term, &|it| {
            let Variable { tags, width, .. } = *terms.variable(it);
            (self.fixes(tags) && !tags.intersects(kept)).then(|| terms.constant(width, self.get(world, it)))
        }))
    }

    /// The same, unless the value may be a pointer or a piece of one.
    pub(crate) fn simplify(&self, world: &World, value: Value) -> Value {
        let Value::Term(term) = value else { return value };
        let terms = &world.terms;
        if !terms.tags(term).intersects(BASE) || terms.width(term) == 1 {
            return self.fix(world, value);
        }
        let is_small = terms.is_within_size(&[term], LARGEST_ADDRESS);
        let of_addresses = LUCK | BASE | tag(Source::Stack) | tag(Source::Heap) | tag(Source::Image);
        if !is_small && world.split(value).0 == Base::ABSOLUTE {
            self.fix(world, value)
        } else if terms.tags(term) | of_addresses == of_addresses {
            value
        } else {
            self.substitute(world, term, BASE)
        }
    }

    /// Whether unwritten memory holds zeros of which no record is kept.
    pub(crate) fn zeroes_memory(&self, world: &World) -> bool {
        self.record.is_none() && !world.stances.0.contains_key(&Source::Uninit)
    }

    /// Keeps the luck that some constraints name as their witness has it.
    pub(crate) fn agreeing_with(mut self, world: &World, constraints: &Constraints) -> Self {
        let terms = &world.terms;
        let named = terms.vars(&[constraints.conjunction()]);
        for &variable in named.iter().filter(|&&it| terms.variable(it).tags.intersects(LUCK)) {
            self.given.set(variable, constraints.model().get(terms, variable));
        }
        if let Some(record) = &self.record {
            let holds = terms.evaluate(constraints.conjunction(), &|variable| self.get(world, variable));
            record.lock().breaks_premise |= holds == 0;
        }
        self
    }

    fn fixes(&self, tags: Tags) -> bool {
        match tags.intersects(UNSPECIFIED) {
            true => self.record.is_none(),
            false => self.fixes_input || tags.intersects(LUCK),
        }
    }

    fn get(&self, world: &World, variable: Var) -> u64 {
        let (terms, declared) = (&world.terms, world.terms.variable(variable));
        if let Some(record) = self.record.as_ref().map(|it| it.lock())
            && record.used.mentions(variable)
        {
            return record.used.get(terms, variable);
        }
        let given = self.given.mentions(variable).then(|| self.given.get(terms, variable));
        let source = Source::ALL.iter().position(|&source| declared.tags.intersects(tag(source)));
        let choice = match declared.tags.intersects(LUCK) && !declared.tags.intersects(UNSPECIFIED) {
            true => self.choices[source.unwrap_or(Source::ALL.len())],
            false => Choice::Typical,
        };
        let Some(record) = &self.record else { return given.unwrap_or_else(|| choice.value(declared)) };
        // Only a premise asks for such a one, and would hold for just one input.
        record.lock().breaks_premise |= !self.fixes(declared.tags);
        let value = match world.bases.of_variable(variable) {
            None => {
                let mut record = record.lock();
                let value = task_ids::untaken(
                    terms,
                    &record.used,
                    variable,
                    given.unwrap_or_else(|| choice.value(declared)),
                );
                record.breaks_premise |= given.is_some_and(|given| given != value);
                value
            }
            Some(base) => {
                let layout = || MutexGuard::map(record.lock(), |it| &mut it.layout);
                let placed = layout::place(world, layout, base, given, choice, &|it| self.get(world, it));
                record.lock().breaks_premise |= placed.is_none();
                placed.unwrap_or(declared.typical)
            }
        };
        record.lock().used.set(variable, value);
        value
    }
}
