//! How often each byte of a region has become unwritten again, which names the luck that it holds.
//!
//! A byte keeps its name while only others become unwritten, so paths that differ in those still agree on it.

use imbl::OrdMap;

#[derive(Clone, Debug, Default)]
pub(crate) struct Generations {
    /// The generation of the bytes below each offset. Later generations end lower, since each hides
    /// the earlier ones that it covers.
    ends: OrdMap<u64, u64>,
}

impl Generations {
    /// The generation of the byte at an offset, from 0.
    pub fn at(&self, offset: u64) -> u64 {
        self.ends.get_next(&(offset + 1)).map_or(0, |(_, &number)| number)
    }

    pub fn advance_below(&mut self, end: u64) {
        self.insert(end, self.ends.get_min().map_or(0, |&(_, last)| last) + 1);
    }

    /// Gives each byte the greater of its numbers: a name that neither side has used, if it is unwritten on both.
    pub fn merge(&mut self, other: &Self) {
        for (&end, &number) in &other.ends {
            if self.ends.get_next(&end).is_none_or(|(_, &own)| own < number) {
                self.insert(end, number);
            }
        }
    }

    fn insert(&mut self, end: u64, number: u64) {
        while let Some((&covered, _)) = self.ends.get_prev(&end).filter(|&(_, &older)| older <= number) {
            self.ends.remove(&covered);
        }
        self.ends.insert(end, number);
    }

    pub fn is_shared_with(&self, other: &Self) -> bool {
        self.ends.ptr_eq(&other.ends) || self.ends.is_empty() && other.ends.is_empty()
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
