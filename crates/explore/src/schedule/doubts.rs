//! What may make real runs do more than any interleaving of whole steps does.

use rustc_hash::{FxHashMap, FxHashSet};
use surely_machine::{Footprint, Outcome, Path, Span};
use surely_model::ReasonKind;
use surely_term::{Term, Terms};

use super::step::{Run, Stepper};
use super::summary::{Conflict, Part};
use crate::executor::Executor;

/// Keeps track of the heads that a processor may reorder.
#[derive(Default)]
pub(super) struct Reorderings {
    /// The spans on which heads race.
    contended: FxHashSet<Span>,
    /// For the spans of two heads of one thread: the runs in which the second may pass the first, and where.
    pairs: FxHashMap<[Span; 2], (Term, String)>,
}

impl Reorderings {
    pub fn note_race(&mut self, conflict: &Conflict) {
        self.contended.extend(conflict.accesses.map(|it| it.touch.span));
    }

    pub fn note_step<S: Clone + Send>(
        &mut self,
        executor: &Executor<'_, S>,
        footprint: &Footprint,
        path: &Path<S>,
    ) {
        let terms: &Terms = &executor.engine.world.terms;
        for (&earlier, later) in footprint.overtakes.iter().zip(footprint.head.first().into_iter().cycle()) {
            let first = || (Term::FALSE, executor.system.describe(path));
            let (runs, _) = self.pairs.entry([earlier, later.span]).or_insert_with(first);
            *runs = terms.or(*runs, path.condition());
        }
    }

    /// Leaves unexplored the runs in which another thread could tell that two accesses have changed places.
    pub fn file<S: Clone + Send>(&self, executor: &Executor<'_, S>) {
        let mut ledger = executor.ledger.lock();
        for (spans, (runs, place)) in &self.pairs {
            if spans.iter().all(|span| self.contended.contains(span)) {
                ledger.unexplored.add(&executor.engine.world.terms, *runs);
                ledger.add_gap(ReasonKind::WeakMemory, Some(place.clone()));
            }
        }
    }
}

/// Leaves a state's runs unexplored if a race there is with something that is not one access, and cannot be made one.
pub(super) fn check_race<S: Clone + Send>(
    stepper: &mut Stepper<'_, S>,
    executor: &mut Executor<'_, S>,
    run: &mut Run<S>,
    conflict: &Conflict,
) {
    if conflict.accesses.iter().any(|it| it.part != Part::Head) {
        stepper.file(executor, &mut run.path, &run.trail, Outcome::Unexplored(ReasonKind::RacingCall));
    }
}
