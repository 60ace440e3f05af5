//! Finding a model that is close to a given one, by solving only what that one breaks.

use rustc_hash::{FxHashMap, FxHashSet};
use surely_term::{Term, Terms, Var};

use crate::blast::Blaster;
use crate::conjuncts::{conjuncts, independent};
use crate::effort::Result;
use crate::index::{Entry, Index, Origin};
use crate::model::Model;
use crate::query::Query;
use crate::repair::{make_room, repair};
use crate::restriction::Restriction;
use crate::values::Values;

/// The first slice has about this many entries. If its solution breaks others, the next is larger.
const FIRST_SLICE: usize = 32;
/// A formula with more subterms than this is not indexed, which can take quadratic time, but blasted whole.
const INDEXED_TERMS: usize = 1024;
/// Where more entries than this may be broken, those of single variables are mended all at once.
const FEW_SUSPECTS: usize = 16;
/// The cache is emptied when its problems and solutions have this many intervals and values in all.
const CACHE_WEIGHT: usize = 1 << 19;

type Problem = Vec<(Term, Values)>;
type Solution = Vec<(Var, u64)>;

/// The SAT solver's answers to slices.
#[derive(Default)]
pub(crate) struct Cache {
    answers: FxHashMap<Problem, Option<Solution>>,
    weight: usize,
}

impl Cache {
    fn insert(&mut self, problem: Problem, answer: Option<Solution>) {
        if self.weight > CACHE_WEIGHT {
            *self = Self::default();
        }
        self.weight += problem.iter().map(|(_, values)| values.intervals().len()).sum::<usize>();
        self.weight += answer.as_ref().map_or(0, Vec::len);
        self.answers.insert(problem, answer);
    }
}

impl<'s> Query<'s> {
    /// A model of exactly these conditions, with no premises added, that differs little from `model`.
    pub fn satisfy(&mut self, conditions: &[Term], mut model: Model) -> Result<Option<Model>> {
        let terms = self.terms;
        self.meter.poll()?;
        let conditions = conjuncts(terms, conditions);
        if conditions.contains(&Term::FALSE) {
            return Ok(None);
        }
        let varies = |term| terms.as_constant(term).is_none();
        for group in independent(terms, &conditions, |condition| condition, varies, &self.meter)? {
            self.meter.poll()?;
            if all_hold(terms, &group, &model) {
                continue;
            }
            let Some(mended) = self.satisfy_group(&group, model)? else { return Ok(None) };
            debug_assert!(all_hold(terms, &group, &mended), "a model breaks its formula");
            model = mended;
        }
        Ok(Some(model))
    }

    fn satisfy_group(&mut self, group: &[Term], model: Model) -> Result<Option<Model>> {
        if !self.terms.is_within_size(group, INDEXED_TERMS) {
            return self.satisfy_directly(group, model);
        }
        let mut index = Index::default();
        let mut subjects = Vec::new();
        for &condition in group {
            subjects.extend(self.learn(&mut index, condition, true, Origin::Constraint)?);
        }
        self.find(&index, &subjects, model)
    }

    /// The same by the bit-blaster alone, with no index and no cache.
    fn satisfy_directly(&mut self, conditions: &[Term], mut model: Model) -> Result<Option<Model>> {
        let mut blaster = Blaster::new(self.terms, model.clone());
        for &condition in conditions {
            blaster.require(condition, &mut self.meter)?;
        }
        if !blaster.solve(&[], &mut self.meter)? {
            return Ok(None);
        }
        model.extend(blaster.solution());
        debug_assert!(all_hold(self.terms, conditions, &model), "a model breaks its formula");
        Ok(Some(model))
    }

    /// A model of the index, from one that meets all of it except perhaps the entries of `suspects`.
    pub fn find(&mut self, index: &Index, suspects: &[Term], mut model: Model) -> Result<Option<Model>> {
        let mut suspects: Vec<&Entry> = suspects.iter().filter_map(|&subject| index.entry(subject)).collect();
        if suspects.iter().any(|entry| entry.restriction.values.is_empty()) {
            return Ok(None);
        }
        if suspects.len() > FEW_SUSPECTS {
            let moved = move_variables(self.terms, &suspects, &mut model);
            suspects.extend(index.broken_by(self.terms, moved.into_iter(), &model));
        }
        // Mending one entry breaks no other, so one pass is enough.
        for entry in suspects {
            self.meter.poll()?;
            if !entry.holds(self.terms, &model) {
                let Some(mended) = self.mend(index, entry, &model)? else { return Ok(None) };
                model = mended;
            }
        }
        Ok(Some(model))
    }

    /// A model in which one more entry holds, by the cheapest method that works.
    fn mend(&mut self, index: &Index, broken: &Entry, model: &Model) -> Result<Option<Model>> {
        let terms = self.terms;
        if broken.restriction.vars.iter().all(|&var| index.fixed(terms, var) == Some(model.get(terms, var))) {
            return Ok(None);
        }
        if broken.origin == Origin::Premise
            && let Some(moved) = make_room(self, index, broken, model)
        {
            return Ok(Some(moved));
        }
        match repair(self, index, broken, model)? {
            None => self.solve_around(index, broken, model),
            repaired => Ok(repaired),
        }
    }

    /// Solves ever larger slices around a broken entry, until one is unsatisfiable or its solution breaks
    /// nothing outside it.
    fn solve_around(&mut self, index: &Index, broken: &Entry, start: &Model) -> Result<Option<Model>> {
        let terms = self.terms;
        let mut seeds = vec![broken];
        let mut limit = FIRST_SLICE;
        loop {
            let slice = slice(terms, index, &seeds, limit, Origin::Constraint);
            let Some(mut changes) = self.solve_slice(&slice, start)? else { return Ok(None) };
            changes.retain(|&(var, value)| start.get(terms, var) != value);
            let mut model = start.clone();
            model.extend(changes.iter().copied());
            debug_assert!(slice.iter().all(|entry| entry.holds(terms, &model)), "a model breaks its slice");

            let known = seeds.len();
            seeds.extend(index.broken_by(terms, changes.iter().map(|&(var, _)| var), &model));
            if seeds.len() == known {
                return Ok(Some(model));
            }
            limit = limit.saturating_mul(8);
        }
    }

    fn solve_slice(&mut self, slice: &[&Entry], hints: &Model) -> Result<Option<Solution>> {
        self.meter.poll()?;
        let mut problem: Problem =
            slice.iter().map(|entry| (entry.restriction.subject, entry.restriction.values.clone())).collect();
        problem.sort_unstable_by_key(|&(subject, _)| subject);
        if let Some(answer) = self.caches.slices.answers.get(&problem) {
            return Ok(answer.clone());
        }
        let mut blaster = self.blast_slice(slice, hints)?;
        // A variable that the circuit has no need of takes any value that it may.
        let mut aside = Solution::new();
        for Entry { restriction: Restriction { subject, values, .. }, .. } in slice {
            let Some(var) = self.terms.as_var(*subject).filter(|_| !blaster.has_met(*subject)) else {
                continue;
            };
            match values.nearest(hints.get(self.terms, var)) {
                Some(value) if self.terms.variable(var).domain.contains(value) => aside.push((var, value)),
                _ => blaster.restrict(*subject, values, &mut self.meter)?,
            }
        }
        let answer = blaster
            .solve(&[], &mut self.meter)?
            .then(|| blaster.solution().chain(aside).collect::<Solution>());
        self.caches.slices.insert(problem, answer.clone());
        Ok(answer)
    }

    pub fn blast_slice(&mut self, slice: &[&Entry], hints: &Model) -> Result<Blaster<'s>> {
        let mut blaster = Blaster::new(self.terms, hints.clone());
        for Entry { restriction: Restriction { subject, values, .. }, .. } in slice {
            let Some(var) = self.terms.as_var(*subject) else { continue };
            match values.single() {
                Some(value) => blaster.pin(var, value),
                None => blaster.limit(*subject, values.clone()),
            }
        }
        for Entry { restriction: Restriction { subject, values, .. }, .. } in slice {
            if self.terms.as_var(*subject).is_none() {
                blaster.restrict(*subject, values, &mut self.meter)?;
            }
        }
        Ok(blaster)
    }
}

/// Gives each variable that is a subject the nearest value that it may have, and returns those that have moved. One
/// by one, each would have all that depends on it evaluated again, such as the length of its string.
fn move_variables(terms: &Terms, entries: &[&Entry], model: &mut Model) -> Vec<Var> {
    let mut moved = Vec::new();
    for Entry { restriction, .. } in entries {
        let Some(var) = terms.as_var(restriction.subject) else { continue };
        let (old, domain) = (model.get(terms, var), terms.variable(var).domain);
        if let Some(new) = restriction.values.nearest(old).filter(|&new| new != old && domain.contains(new)) {
            model.set(var, new);
            moved.push(var);
        }
    }
    moved
}

fn all_hold(terms: &Terms, conditions: &[Term], model: &Model) -> bool {
    let mut evaluator = model.evaluator(terms);
    conditions.iter().all(|&condition| evaluator.value(condition) == 1)
}

/// The seeds, and the entries of at least the `weakest` origin that shared variables connect to them,
/// nearest first, up to about `limit`. A variable's own entry always comes with it, and a variable with
/// only one value connects nothing.
pub(crate) fn slice<'k>(
    terms: &Terms,
    index: &'k Index,
    seeds: &[&'k Entry],
    limit: usize,
    weakest: Origin,
) -> Vec<&'k Entry> {
    let mut subjects = FxHashSet::default();
    let mut slice = seeds.to_vec();
    slice.retain(|entry| subjects.insert(entry.restriction.subject));
    let mut vars = FxHashSet::default();
    let mut room = limit;
    let mut next = 0;
    while let Some(&entry) = slice.get(next) {
        next += 1;
        for &var in entry.restriction.vars.iter().filter(|&&var| vars.insert(var)) {
            slice.extend(index.entry(terms.var(var)).filter(|own| subjects.insert(own.restriction.subject)));
            if index.fixed(terms, var).is_none() {
                let known = slice.len();
                let neighbours = index.watching(terms, var).filter(|entry| entry.origin >= weakest);
                slice
                    .extend(neighbours.filter(|entry| subjects.insert(entry.restriction.subject)).take(room));
                room -= slice.len() - known;
            }
        }
    }
    slice
}
