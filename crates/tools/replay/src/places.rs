//! The places that a real run watches, and how exactly it can.

use surely_image::{Coverage, Image};
use surely_model::{Error, Place, Problem, ReasonKind, Tally};

/// Why a tally of real runs may be off, if it may.
pub fn doubts(problem: &Problem, tally: &Tally) -> Result<Vec<ReasonKind>, Error> {
    let goals = problem.goals.iter().filter(|_| tally.hits < tally.runs).filter_map(|it| it.goal.place());
    let avoided = problem.avoid.iter().filter(|_| tally.hits > 0).map(|avoid| &avoid.place);
    let mut reasons = Vec::new();
    for place in goals.chain(avoided) {
        let coverage = coverage(&surely_analysis::open(problem)?, place)?;
        reasons.extend(coverage.doubt().map(|doubt| ReasonKind::DoubtfulPlace {
            place: place.to_string(),
            doubt: doubt.to_string(),
            remedy: coverage.remedy(),
        }));
    }
    Ok(reasons)
}

pub(crate) fn coverage(image: &Image, place: &Place) -> Result<Coverage, Error> {
    Ok(image.coverage(place, &*surely_bare::processor(image))?)
}
