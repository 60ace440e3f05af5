//! The places that a real run watches, and how exactly it can.

use surely_image::{Coverage, Image, Located};
use surely_model::{Goal, Place};

use crate::{Error, Question, Reason, Tally};

impl Question {
    /// Why a tally of real runs may be off, if it may. A real run counts only the addresses that are sure to be
    /// those of a function or a line, and optimised code may have others.
    pub fn replay_doubts(&self, tally: &Tally) -> Result<Vec<Reason>, Error> {
        let goals = self.problem.goals.iter().filter(|_| tally.hits < tally.runs);
        let goals = goals.filter_map(|it| if let Goal::Place(place) = &it.goal { Some(place) } else { None });
        let avoided = self.problem.avoid.iter().filter(|_| tally.hits > 0).map(|avoid| &avoid.place);
        let mut reasons = Vec::new();
        for place in goals.chain(avoided) {
            let coverage = coverage(&surely_analysis::open(&self.problem)?, place)?;
            reasons.extend(coverage.doubt().map(|doubt| {
                let mut reason = Reason::new(format!("`{place}` {doubt}"));
                (reason.remedy, reason.paths) = (Some(coverage.remedy()), 0);
                reason
            }));
        }
        Ok(reasons)
    }
}

/// Where a run is sure to have got to a place.
pub(crate) fn locate(image: &Image, place: &Place) -> Result<Located, Error> {
    Ok(coverage(image, place)?.sure_addresses())
}

fn coverage(image: &Image, place: &Place) -> Result<Coverage, Error> {
    image.coverage(place, &*surely_bare::processor(image)).map_err(|error| Error::Place(error.to_string()))
}
