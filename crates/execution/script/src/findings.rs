//! What there is to report besides the verdict, and triggers by the names of their parts.

use std::collections::BTreeMap;
use std::sync::Arc;

use surely_ir::Width;
use surely_machine::{LUCK, Value, World};
use surely_model::Problem;
use surely_solver::Model;
use surely_term::{Tags, Var};

use crate::Script;

/// Names with their bytes, least significant first.
pub type Values = Vec<(String, Arc<Vec<u8>>)>;

/// A list that is complete at some length.
pub(crate) struct Quota<T> {
    pub found: Vec<T>,
    wanted: usize,
}

impl<T> Quota<T> {
    fn new(wanted: u32) -> Self {
        Self { found: Vec::new(), wanted: wanted as usize }
    }

    pub fn wants_more(&self) -> bool {
        self.found.len() < self.wanted
    }
}

pub(crate) struct Findings {
    /// For each watch.
    pub values: Vec<Quota<u64>>,
    /// For each goal. One arrival is not worth a list: the trigger tells of it.
    pub arrivals: Vec<Quota<Model>>,
    /// The first run that met a goal.
    pub first_hit: Option<Model>,
}

impl Findings {
    pub fn new(problem: &Problem) -> Self {
        let several = |count| if count > 1 { count } else { 0 };
        Self {
            values: problem.watches.iter().map(|watch| Quota::new(watch.count)).collect(),
            arrivals: problem.goals.iter().map(|goal| Quota::new(several(goal.arrivals))).collect(),
            first_hit: None,
        }
    }

    pub fn wants_more(&self) -> bool {
        self.values.iter().any(Quota::wants_more) || self.arrivals.iter().any(Quota::wants_more)
    }

    /// Whether there is no goal, and the watches have their values.
    pub fn is_all_that_was_asked(&self) -> bool {
        self.arrivals.is_empty() && !self.wants_more()
    }
}

impl Script {
    /// Whether a watch or a goal has less to report than was asked of it.
    pub fn wants_more(&self) -> bool {
        self.findings.lock().wants_more()
    }

    /// The values that each watch has found, in ascending order.
    pub fn watched(&self) -> Vec<Vec<u64>> {
        let sorted = |mut values: Vec<u64>| {
            values.sort_unstable();
            values
        };
        self.findings.lock().values.iter().map(|values| sorted(values.found.clone())).collect()
    }

    /// For each goal that asked for several arrivals, the controlled values of each.
    pub fn arrivals(&self, world: &World) -> Vec<Vec<Values>> {
        let trigger = |run| self.trigger_of(world, run);
        self.findings.lock().arrivals.iter().map(|runs| runs.found.iter().map(trigger).collect()).collect()
    }

    /// The controlled values of the first run that met a goal.
    pub fn first_hit(&self, world: &World) -> Option<Values> {
        self.findings.lock().first_hit.as_ref().map(|run| self.trigger_of(world, run))
    }

    fn trigger_of(&self, world: &World, run: &Model) -> Values {
        self.trigger(world, run.iter().filter(|&(it, _)| !world.terms.variable(it).tags.intersects(LUCK)))
    }

    /// The input and every controlled variable, with the least value where any will do, and then whatever
    /// else has been chosen.
    pub fn trigger(&self, world: &World, chosen: impl IntoIterator<Item = (Var, u64)>) -> Values {
        let (terms, mut chosen) = (&world.terms, chosen.into_iter().collect::<BTreeMap<Var, u64>>());
        let bytes =
            |number: u64, width: Width| number.to_le_bytes().into_iter().take(width.div_ceil(8).into());
        let mut take = |(value, width): (Value, Width)| {
            let number = match value {
                Value::Term(term) => {
                    terms.as_var(term).map(|it| chosen.remove(&it).unwrap_or(terms.variable(it).typical))
                }
                other => other.as_number(),
            };
            bytes(number.unwrap_or(0), width)
        };
        let mut values = Values::new();
        if let Some(given) = self.input.given() {
            values.push(("input".into(), Arc::clone(given)));
        } else if self.input.exists() {
            let size = take((self.input.size(world), world.width)).rev();
            let size = size.fold(0, |size, byte| size << 8 | usize::from(byte));
            let input = (0..self.input.max_size()).map(|index| (self.input.trigger_byte(world, index), 8));
            // The bytes past the end are taken too, so that they are not listed as choices of their own.
            let mut input: Vec<u8> = input.flat_map(&mut take).collect();
            input.truncate(size);
            values.push(("input".into(), input.into()));
        }
        for (name, pieces) in &self.controlled {
            values.push((name.clone(), Arc::new(pieces.iter().copied().flat_map(&mut take).collect())));
        }
        for (variable, number) in chosen {
            let variable = terms.variable(variable);
            values.push((variable.key.to_string(), Arc::new(bytes(number, variable.width).collect())));
        }
        values
    }

    /// The names of the problem's own luck that has these tags.
    pub fn luck_named_by(&self, tags: Tags) -> Vec<String> {
        self.labels.named_by(tags)
    }
}
