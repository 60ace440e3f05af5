//! A term for each byte of a page, in pieces that copies of the page share. Few bytes ever hold one.

use std::ops::{Index, Range};

use surely_term::Term;
use triomphe::Arc;

const PIECE: usize = 128;
const NONE: Term = Term::FALSE;

#[derive(Clone, Debug, Default)]
pub(super) struct TermOverlay(Vec<Option<Arc<[Term; PIECE]>>>);

impl TermOverlay {
    pub fn set(&mut self, bytes: Range<usize>, term: Term) {
        self.0.resize(self.0.len().max(bytes.end.div_ceil(PIECE)), None);
        for at in bytes {
            let piece = self.0[at / PIECE].get_or_insert_with(|| Arc::new([NONE; PIECE]));
            Arc::make_mut(piece)[at % PIECE] = term;
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = Term> {
        self.0.iter().flatten().flat_map(|piece| piece.iter().copied()).filter(|term| *term != NONE)
    }

    pub fn rewrite(&mut self, mut change: impl FnMut(Term) -> Term) {
        let terms = self.0.iter_mut().flatten().flat_map(Arc::make_mut);
        terms.filter(|term| **term != NONE).for_each(|term| *term = change(*term));
    }
}

impl Index<usize> for TermOverlay {
    type Output = Term;

    fn index(&self, at: usize) -> &Term {
        self.0.get(at / PIECE).and_then(Option::as_ref).map_or(&NONE, |piece| &piece[at % PIECE])
    }
}
