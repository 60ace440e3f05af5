//! Cutting out what a kept input does not need, which makes room in an input of a fixed size.

use super::candidate::Candidate;
use super::trials::{Target, Trials};

/// The longest piece that is cut out at every offset of an input on the frontier: an attribute, or a member.
const LONGEST_CUT: usize = 6;
/// With less room left than a word takes, shorter encodings are tried too, if the input is short enough to try all.
const TIGHT: usize = 8;
const MOST_CONTRACTED: usize = 32;

pub(super) struct Shrinking<'a> {
    trials: &'a mut Trials,
    target: &'a mut dyn Target,
    best: Candidate,
    nearness: u32,
}

impl<'a> Shrinking<'a> {
    /// Shrinks an entry of the corpus, with so many runs for cuts. Tells whether it has changed.
    pub fn run(
        trials: &'a mut Trials,
        target: &'a mut dyn Target,
        index: usize,
        tries: usize,
        is_thorough: bool,
    ) -> bool {
        let entry = &trials.corpus.entries[index];
        trials.observer.watched = entry.essentials();
        let mut this = Self { best: entry.candidate.clone(), nearness: entry.nearness, trials, target };
        this.cut(tries, if is_thorough { LONGEST_CUT } else { 1 });
        let size = this.best.bytes.len();
        if is_thorough && size + TIGHT > this.trials.shape.most() && size <= MOST_CONTRACTED {
            this.contract();
        }
        this.trials.observer.watched.clear();
        let old = &mut this.trials.corpus.entries[index].candidate;
        std::mem::replace(old, this.best) != *old
    }

    /// Takes a candidate if it does as well.
    fn adopt(&mut self, shorter: Candidate) -> bool {
        self.trials.run(self.target, &shorter, &self.trials.shape.input(&shorter));
        let is_as_good =
            self.trials.observer.last.nearness() >= self.nearness && self.trials.observer.has_watched();
        if is_as_good {
            self.best = shorter;
        }
        is_as_good
    }

    /// Cuts out halves, quarters and so on, and then every piece of up to `longest` bytes.
    fn cut(&mut self, mut tries: usize, longest: usize) {
        let halves = std::iter::successors(Some(self.best.bytes.len() / 2), |half| Some(half / 2));
        for length in halves.take_while(|&half| half > longest).chain((1..=longest).rev()) {
            let mut end = self.best.bytes.len();
            while end >= length && tries > 0 && !self.target.should_stop() {
                let is_cut = self.adopt(self.best.with(end - length..end, &[]));
                end -= if is_cut || length > longest { length } else { 1 };
                tries -= 1;
            }
        }
    }

    /// Binary formats let a small number share a byte with its tag, where a longer form has the tag and then the number.
    fn contract(&mut self) {
        for start in (0..self.best.bytes.len()).rev() {
            for size in [1, 2, 4, 8] {
                let Some([_, zeros @ .., number @ 0..32]) = self.best.bytes.get(start..=start + size) else {
                    continue;
                };
                if number.is_ascii_whitespace() && size == 1 || zeros.iter().any(|&it| it != 0) {
                    continue;
                }
                let number = *number;
                let _ = (0..16)
                    .any(|tag| self.adopt(self.best.with(start..start + size + 1, &[tag << 4 | number])));
            }
        }
    }
}
