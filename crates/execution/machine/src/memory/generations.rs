//! How often each byte of a region has become unwritten again, which names the luck that it holds.
//!
//! A byte keeps its name while only others become unwritten, so paths that differ in those still agree on it.

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Generations {
    /// An offset, and the generation of the bytes below it. Later generations end lower, since each hides the earlier
    /// ones that it covers.
    ends: Vec<(u64, u64)>,
}

impl Generations {
    /// The generation of the byte at an offset, from 0.
    pub fn at(&self, offset: u64) -> u64 {
        self.ends[..self.ends.partition_point(|&(end, _)| end > offset)]
            .last()
            .map_or(0, |&(_, number)| number)
    }

    /// Returns the new generation.
    #[inline]
    pub fn advance_below(&mut self, end: u64) -> u64 {
        let next = self.ends.last().map_or(0, |&(_, last)| last) + 1;
        while self.ends.pop_if(|(covered, _)| *covered <= end).is_some() {}
        self.ends.push((end, next));
        next
    }

    /// Gives each byte the greater of its numbers: a name that neither side has used, if it is unwritten on both.
    pub fn merge(&mut self, other: &Self) {
        self.ends.extend(&other.ends);
        self.ends.sort_unstable_by(|one, other| other.cmp(one));
        self.ends.dedup_by(|(_, lower), (_, higher)| lower <= higher);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SIZE: usize = 12;

    fn advance_at_random(rng: &mut fastrand::Rng, (generations, numbers): &mut (Generations, [u64; SIZE])) {
        for _ in 0..rng.u32(..6) {
            let (end, next) = (rng.usize(1..=SIZE), numbers[0] + 1);
            generations.advance_below(end as u64);
            numbers[..end].fill(next);
        }
    }

    #[test]
    fn generations_and_merges_agree_with_a_number_for_each_byte() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let mut ours = (Generations::default(), [0; SIZE]);
            for _ in 0..3 {
                let mut theirs = ours.clone();
                advance_at_random(&mut rng, &mut ours);
                advance_at_random(&mut rng, &mut theirs);
                ours.0.merge(&theirs.0);
                ours.1 = std::array::from_fn(|at| ours.1[at].max(theirs.1[at]));
                assert_eq!(std::array::from_fn(|at| ours.0.at(at as u64)), ours.1);
            }
        }
    }
}
