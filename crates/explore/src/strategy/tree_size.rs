//! An estimate of how many turns a search of all paths takes.
//!
//! It is Knuth's estimate of a tree's size, stratified by depth: the paths of a generation that still wait are taken
//! to leave as many successors as those that have had their turn.

#[derive(Clone, Copy, Default)]
struct Generation {
    turns: u64,
    successors: u64,
}

#[derive(Default)]
pub(super) struct TreeSize {
    generations: Vec<Generation>,
    pub turns: u64,
    /// The last estimate, and the number of turns at which the next is due.
    cached: (f64, u64),
}

impl TreeSize {
    pub fn note_turn(&mut self, generation: usize, successors: usize) {
        self.generations.resize(self.generations.len().max(generation + 1), Generation::default());
        self.generations[generation].turns += 1;
        self.generations[generation].successors += successors as u64;
        self.turns += 1;
    }

    /// It is infinite while no path of the last generation has had a turn.
    pub fn estimate(&mut self) -> f64 {
        if self.turns >= self.cached.1 {
            let (mut total, mut width) = (0.0, 1.0);
            for Generation { turns, successors } in &self.generations {
                total += width;
                width *= *successors as f64 / (*turns).max(1) as f64;
            }
            let is_open = self.generations.last().is_none_or(|last| last.successors > 0);
            // A turn pays for one generation of the walk.
            self.cached =
                (if is_open { f64::INFINITY } else { total }, self.turns + self.generations.len() as u64);
        }
        self.cached.0
    }
}
