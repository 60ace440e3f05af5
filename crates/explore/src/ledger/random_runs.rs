//! Random runs, and the triggers that do well on them.

use fastrand::Rng;
use surely_machine::{BASE, Engine, LUCK};
use surely_solver::{Budget, Model, draw};
use surely_term::{Term, Terms};

use super::causes::on_trigger;
use crate::Tuning;

/// Runs with random luck for a condition. They have the addresses of `run`, which meet the premises.
pub(crate) fn draws(
    terms: &Terms,
    rng: &mut Rng,
    run: &Model,
    condition: Term,
) -> impl Iterator<Item = Model> {
    let mut variables = terms.vars(&[condition]);
    variables
        .retain(|&it| terms.variable(it).tags.intersects(LUCK) && !terms.variable(it).tags.intersects(BASE));
    std::iter::repeat_with(move || {
        let mut run = run.clone();
        run.extend(variables.iter().map(|&it| (it, draw(rng, terms.variable(it).domain))));
        run
    })
}

/// A trigger that hits with more of a sample of luck than that of `current` does, and clearly with more of a
/// second sample. The solver gets `effort` conflicts for each of a few questions.
pub(crate) fn better_trigger(
    engine: &mut Engine<'_>,
    tuning: &Tuning,
    rng: &mut Rng,
    current: &Model,
    hits: Term,
    effort: u64,
) -> Option<Model> {
    let terms = &engine.world.terms;
    let copies =
        (tuning.most_copied / terms.post_order(&[hits]).len()).clamp(tuning.copies[0], tuning.copies[1]);
    let hit_with = |run: Model| {
        let hit = terms.substitute(hits, &|it| {
            let variable = terms.variable(it);
            variable.tags.intersects(LUCK).then(|| terms.constant(variable.width, run.get(terms, it)))
        });
        (1, terms.zero_extend(hit, 8))
    };
    let score = terms.sum(8, 0, draws(terms, rng, current, hits).take(copies).map(hit_with));

    let (mut best, mut too_high) = (current.clone(), copies as u64 + 1);
    while let reached = best.evaluate(terms, score)
        && reached + 1 < too_high
    {
        let aim = u64::midpoint(reached, too_high);
        match engine.solver.satisfy(&[terms.ule(terms.constant(8, aim), score)], Budget::conflicts(effort)) {
            Ok(Some(found)) => {
                best.extend(terms.vars(&[score]).into_iter().map(|it| (it, found.get(terms, it))))
            }
            _ => too_high = aim,
        }
    }
    if best == *current {
        return None;
    }

    let both = [current, &best].map(|trigger| on_trigger(terms, trigger).apply(hits));
    let (mut lost, mut won) = (0_u32, 0);
    for run in draws(terms, rng, current, hits).take(tuning.tests_per_copy * copies) {
        let mut run = run.evaluator(terms);
        let [before, after] = both.map(|hits| run.value(hits) == 1);
        lost += u32::from(before && !after);
        won += u32::from(after && !before);
    }
    // Chance alone seldom gives a lead of more than a few standard deviations.
    (won > lost + 3 * lost.isqrt()).then_some(best)
}
