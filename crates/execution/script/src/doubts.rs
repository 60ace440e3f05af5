//! What cannot be claimed of a run, because addresses do not stand exactly for a place of the source.

use surely_image::{Coverage, Doubt};
use surely_model::{Place, ReasonKind};

/// Which of a run's possible fates a doubt rules out claiming.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Claim {
    Hit,
    Miss,
    Either,
}

/// The doubts that hang over some runs, as indices of [`Doubts::reasons`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Doubted {
    hit: Option<usize>,
    miss: Option<usize>,
}

impl Doubted {
    pub fn add(&mut self, claim: Claim, reason: usize) {
        if claim != Claim::Miss {
            self.hit.get_or_insert(reason);
        }
        if claim != Claim::Hit {
            self.miss.get_or_insert(reason);
        }
    }

    pub fn can_merge(self, other: Self) -> bool {
        (self.hit.is_some(), self.miss.is_some()) == (other.hit.is_some(), other.miss.is_some())
    }
}

#[derive(Default)]
pub(crate) struct Doubts {
    reasons: Vec<ReasonKind>,
    /// Those that hang over every run.
    pub everywhere: Doubted,
}

impl Doubts {
    pub fn intern(&mut self, place: &Place, coverage: &Coverage, doubt: &Doubt) -> usize {
        let reason = ReasonKind::DoubtfulPlace {
            place: place.to_string(),
            doubt: doubt.to_string(),
            remedy: coverage.remedy(),
        };
        self.reasons.iter().position(|known| *known == reason).unwrap_or_else(|| {
            self.reasons.push(reason);
            self.reasons.len() - 1
        })
    }

    /// Why the runs of a path that has met a goal are not sure to be hits.
    pub fn against_hit(&self, path: Doubted) -> Option<ReasonKind> {
        path.hit.or(self.everywhere.hit).map(|index| self.reasons[index].clone())
    }

    /// Why those of a path that has met none are not sure to be misses.
    pub fn against_miss(&self, path: Doubted) -> Option<ReasonKind> {
        path.miss.or(self.everywhere.miss).map(|index| self.reasons[index].clone())
    }

    /// Why a path's runs that break an assumption cannot be left out: they may have hit before they got to it.
    pub fn against_exclusion(&self, path: Doubted) -> Option<ReasonKind> {
        path.miss.map(|index| self.reasons[index].clone())
    }
}
