//! From counted runs to the odds that the user is told.

use surely_machine::{Quantity, RegionKind, tag};
use surely_model::{Method, Odds, Source};
use surely_solver::GaveUp;

use crate::places::Places;

/// The odds as the user gets them, or why there are none.
pub(crate) fn odds(places: &Places<'_>, counted: &surely_odds::Odds) -> Result<Odds, String> {
    let (world, terms) = (places.world, &places.world.terms);
    let variables = |source| {
        counted.deciding.iter().filter(move |&&var| terms.variable(var).tags.intersects(tag(source)))
    };
    // Single runs read the text on the stack whether or not its place decides, which only makes their odds nominal.
    let is_sampled = matches!(counted.method, surely_odds::Method::Sampled(_));
    let is_mere_place = |var| is_sampled && world.bases.of_variable(var).is_some();
    if variables(Source::Env).any(|&var| terms.variable(var).width > 1 && !is_mere_place(var)) {
        return Err("the value of an environment variable has no natural range".into());
    }
    let placement = |&var: &_| world.bases.of_variable(var).map(|base| world.bases.placement(base));
    let bases = |source, kind| variables(source).filter_map(placement).filter(|it| it.kind == kind).count();
    let depends_on_kernel = |var| {
        placement(var).is_some_and(|it| it.depends_on_kernel)
            || world.origin(*var).is_some_and(|it| matches!(it.quantity, Quantity::Kernel(_)))
    };
    let is_nominal = |&source: &Source| match source {
        _ if variables(source).any(depends_on_kernel) => true,
        // Schedules have no natural distribution.
        Source::Schedule => world.has_threads && world.stances.pin(source).is_none(),
        Source::Canary | Source::Stack | Source::Random => false,
        // The model puts each block anywhere, and a real loader puts libraries side by side.
        Source::Heap => bases(source, RegionKind::Block) > 0,
        Source::Image => bases(source, RegionKind::Mapping) > 1,
        _ => variables(source).next().is_some(),
    };
    let method = match counted.method {
        surely_odds::Method::Exact => Method::Exact,
        surely_odds::Method::Sampled(runs) => Method::Sampled { runs, confidence: surely_odds::CONFIDENCE },
    };
    let mut odds = Odds::new(counted.low, counted.high, method);
    odds.least_miss = counted.least_miss;
    odds.nominal = Source::ALL.iter().copied().filter(is_nominal).collect();
    Ok(odds)
}

pub(crate) fn why_uncounted(gave_up: GaveUp) -> String {
    match gave_up {
        GaveUp::Interrupted => "the search was stopped before the runs were counted".into(),
        GaveUp::OverBudget => "the condition on luck is too large to count".into(),
    }
}
