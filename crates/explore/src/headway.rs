//! How far a search has got through the input.
//!
//! To check a long input takes long, however it is done. A search that keeps coming to new bytes has no need of
//! rivals, so that much of its work is not held against it. The input ends, and so does the credit.

use std::convert::Infallible;

use rustc_hash::FxHashSet;
use surely_machine::LUCK;
use surely_term::{Term, Terms};

/// The work that a fork on new input may take.
const CREDIT_PER_FORK: u64 = 32;
/// The head start covers this many of them.
const FIRST_FORKS: u64 = 64;

#[derive(Default)]
pub(crate) struct Headway {
    /// The conditions of the forks so far, and their subterms.
    seen: FxHashSet<Term>,
    forks_on_new_input: u64,
}

impl Headway {
    pub fn note_fork(&mut self, terms: &Terms, condition: Term) {
        if self.seen.contains(&condition) {
            return;
        }
        let mut has_new_input = false;
        let Ok(_) = terms.try_post_order(&[condition], |term| {
            let is_new = self.seen.insert(term);
            has_new_input |= is_new && terms.as_var(term).is_some() && !terms.tags(term).intersects(LUCK);
            Ok::<_, Infallible>(is_new)
        });
        self.forks_on_new_input += u64::from(has_new_input);
    }

    /// In the units of [`Engine::work`](surely_machine::Engine::work).
    pub fn credit(&self) -> u64 {
        self.forks_on_new_input.saturating_sub(FIRST_FORKS) * CREDIT_PER_FORK
    }
}
