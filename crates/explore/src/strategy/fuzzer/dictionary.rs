//! The bytes and the words that the program has shown an interest in.

use fastrand::Rng;
use rustc_hash::FxHashSet;

use super::observer::{Comparison, Operands};
use super::syntax;

/// More would each be tried too seldom to help.
const MOST_WORDS: usize = 1024;
/// The longest input that is taken for a value which may stand within another.
const LONGEST_VALUE: usize = 10;

#[derive(Default)]
pub(super) struct Dictionary {
    pub letters: Vec<u8>,
    pub words: Vec<Vec<u8>>,
    /// Those of the code near the goal.
    pub near_words: Vec<Vec<u8>>,
    known: FxHashSet<(Vec<u8>, bool)>,
}

impl Dictionary {
    pub fn add_letter(&mut self, letter: u8) {
        if !self.letters.contains(&letter) {
            self.letters.push(letter);
        }
    }

    pub fn add_word(&mut self, word: &[u8], is_near: bool) {
        let words = if is_near { &mut self.near_words } else { &mut self.words };
        if !word.is_empty() && words.len() < MOST_WORDS && self.known.insert((word.to_vec(), is_near)) {
            words.push(word.to_vec());
        }
    }

    /// Takes the last word of a shrunk input that has shown new code, or all of a short one that was accepted.
    pub fn learn_from(&mut self, input: &[u8], was_accepted: bool) {
        if was_accepted && input.len() <= LONGEST_VALUE {
            self.add_word(input, false);
        } else if let Some(word) = syntax::words(input).last().filter(|it| it.len() > 1) {
            self.add_word(&input[word], false);
        }
    }

    /// Takes the strings and the printable constants that were compared, but none that comes from the input.
    pub fn learn_from_comparison(
        &mut self,
        &Comparison { ref operands, is_near, .. }: &Comparison,
        input: &[u8],
    ) {
        let is_foreign =
            |word: &&Vec<u8>| !word.is_empty() && !input.windows(word.len()).any(|it| it == *word);
        match *operands {
            Operands::Strings(ref sides) => {
                sides.iter().filter(is_foreign).for_each(|it| self.add_word(it, is_near))
            }
            Operands::Numbers([_, constant], _, true) if constant > 0xff => {
                let word = &constant.to_le_bytes()[..constant.ilog2() as usize / 8 + 1];
                if word.iter().all(u8::is_ascii_graphic) {
                    self.add_word(word, is_near);
                }
            }
            _ => {}
        }
    }

    /// The pairs that the program looks for.
    pub fn brackets(&self) -> impl Iterator<Item = [u8; 2]> {
        syntax::BRACKETS.into_iter().filter(|[open, _]| self.letters.contains(open))
    }

    pub fn letter(&self, rng: &mut Rng) -> u8 {
        rng.choice(&self.letters).copied().unwrap_or_else(|| rng.u8(..))
    }

    pub fn word(&self, rng: &mut Rng) -> Option<&[u8]> {
        let is_near = self.words.is_empty() || !self.near_words.is_empty() && rng.bool();
        rng.choice(if is_near { &self.near_words } else { &self.words }).map(Vec::as_slice)
    }
}
