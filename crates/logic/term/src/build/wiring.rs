//! A term as a row of bits, each of them a constant or a copy of some bit of a source.
//!
//! Extracts, concatenations, extensions, flips by a constant and choices between two constants only
//! route bits: they are *wiring*. Any other term is a *source*. [`Terms::bits`] takes wiring apart and
//! [`Terms::assemble`] is the only place that makes it, so wirings that route the same bits are the
//! same term, however they came about.

use std::ops::{Not, Range};

use smallvec::SmallVec;

use crate::{BinaryOp, Node, Term, Terms, Width, mask};

/// One bit of a term.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Bit {
    pub source: Term,
    pub position: u8,
    pub flipped: bool,
}

/// The bits of a term, from the lowest.
pub(super) type Bits = SmallVec<[Bit; 64]>;

impl Bit {
    pub const ZERO: Self = Self { source: Term::FALSE, position: 0, flipped: false };

    /// The bit of `value` at `position`.
    fn of(value: u64, position: u8) -> Self {
        Self::ZERO.flipped_if(value >> position & 1 == 1)
    }

    pub fn is_constant(self) -> bool {
        self.source == Term::FALSE
    }

    pub fn flipped_if(self, flip: bool) -> Self {
        Self { flipped: self.flipped != flip, ..self }
    }

    pub fn unflipped(self) -> Self {
        Self { flipped: false, ..self }
    }
}

impl Not for Bit {
    type Output = Self;

    fn not(self) -> Self {
        self.flipped_if(true)
    }
}

/// The number that `bits` spell when every source bit is 0.
pub(super) fn flips(bits: &[Bit]) -> u64 {
    bits.iter().rev().fold(0, |value, bit| value << 1 | u64::from(bit.flipped))
}

/// The lowest bit that is not a constant, and where it is.
pub(super) fn first_varying(bits: &[Bit]) -> Option<(usize, Bit)> {
    bits.iter().copied().enumerate().find(|(_, bit)| !bit.is_constant())
}

/// A choice between two numbers.
#[derive(Clone, Copy)]
pub(super) struct TwoWay {
    /// Never a negation.
    pub condition: Term,
    pub then: u64,
    pub otherwise: u64,
}

/// Adjacent bits of one source, and their place in a row.
struct Run {
    source: Term,
    low: u8,
    place: Range<usize>,
}

impl Terms {
    /// Whether `term` is a source of several bits, none of them known. Its row of bits says nothing,
    /// so builders need not make it.
    pub(super) fn is_opaque(&self, term: Term) -> bool {
        self.width(term) > 1 && self.known_bits(term).known() == 0 && !self.is_wiring(term)
    }

    fn is_wiring(&self, term: Term) -> bool {
        match *self.node(term) {
            Node::Not(_) | Node::Extract { .. } | Node::Concat { .. } | Node::SignExtend(_) => true,
            Node::Binary(BinaryOp::Xor, a, b) => self.split_constant((a, b)).is_some(),
            Node::Ite { then, otherwise, .. } => {
                self.as_constant(then).and(self.as_constant(otherwise)).is_some()
            }
            _ => false,
        }
    }

    pub(super) fn bits(&self, term: Term) -> Bits {
        let mut bits = Bits::new();
        self.push_bits(term, &mut bits);
        bits
    }

    /// The recursion is short, because a flip holds only a source or its extract, and the rest narrow.
    pub(super) fn push_bits(&self, term: Term, bits: &mut Bits) {
        let (start, width) = (bits.len(), self.width(term));
        match *self.node(term) {
            Node::Constant(value) => bits.extend((0..width).map(|position| Bit::of(value, position))),
            Node::Extract { of, low } => bits.extend(self.source_bits(of, low..low + width)),
            Node::Concat { high, low } => {
                self.push_bits(low, bits);
                self.push_bits(high, bits);
            }
            Node::SignExtend(of) => {
                self.push_bits(of, bits);
                bits.resize(start + usize::from(width), bits[bits.len() - 1]);
            }
            Node::Ite { condition, then, otherwise } if self.is_wiring(term) => {
                let [then, otherwise] = [then, otherwise].map(|arm| self.known_bits(arm).ones);
                bits.extend(self.two_way_bits(width, TwoWay { condition, then, otherwise }));
            }
            _ => match self.without_flips(term) {
                (_, 0) => bits.extend(self.source_bits(term, 0..width)),
                (of, flips) => {
                    self.push_bits(of, bits);
                    for (position, bit) in bits[start..].iter_mut().enumerate() {
                        *bit = bit.flipped_if(flips >> position & 1 == 1);
                    }
                }
            },
        }
    }

    /// `term` as the exclusive or of a term and a number.
    pub(super) fn without_flips(&self, term: Term) -> (Term, u64) {
        match *self.node(term) {
            Node::Not(of) => (of, mask(self.width(term))),
            Node::Binary(BinaryOp::Xor, a, b) => self.split_constant((a, b)).unwrap_or((term, 0)),
            _ => (term, 0),
        }
    }

    /// Some bits of a source, with constants for those that are known.
    pub(super) fn source_bits(&self, source: Term, positions: Range<u8>) -> impl Iterator<Item = Bit> {
        let known = self.known_bits(source);
        positions.map(move |position| match known.known() >> position & 1 {
            0 => Bit { source, position, flipped: false },
            _ => Bit::of(known.ones, position),
        })
    }

    /// Whether `bits` are the lowest bits of `source`.
    pub(super) fn is_low_end(&self, bits: &[Bit], source: Term) -> bool {
        let count = bits.len() as u8;
        count <= self.width(source) && self.source_bits(source, 0..count).eq(bits.iter().copied())
    }

    pub(super) fn two_way_bits(&self, width: Width, choice: TwoWay) -> impl Iterator<Item = Bit> {
        let condition = self.bits(choice.condition)[0];
        (0..width).map(move |position| {
            let varies = (choice.then ^ choice.otherwise) >> position & 1 == 1;
            (if varies { condition } else { Bit::ZERO }).flipped_if(choice.otherwise >> position & 1 == 1)
        })
    }

    /// `term` as a choice between two numbers, if it is wiring of a single bit.
    pub(super) fn as_two_way(&self, term: Term) -> Option<TwoWay> {
        match *self.node(term) {
            Node::Concat { low, .. } if self.is_opaque(low) => None,
            _ => self.is_wiring(term).then(|| self.two_way_of(&self.bits(term)))?,
        }
    }

    fn two_way_of(&self, bits: &[Bit]) -> Option<TwoWay> {
        let deciding = first_varying(bits)?.1.unflipped();
        let varying = bits.iter().rev().try_fold(0, |varying, bit| match bit.unflipped() {
            Bit::ZERO => Some(varying << 1),
            other => (other == deciding).then_some(varying << 1 | 1),
        })?;
        let otherwise = flips(bits);
        let condition = self.part(deciding.source, deciding.position, 1);
        Some(TwoWay { condition, then: otherwise ^ varying, otherwise })
    }

    /// The one term for a row of bits: runs and constants, joined from the lowest upwards.
    pub(super) fn assemble(&self, bits: &[Bit]) -> Term {
        if let Some(choice) = self.assemble_choice(bits) {
            return choice;
        }
        let mut assembled = None;
        let mut done = 0;
        while done < bits.len() {
            let rest = &bits[done..];
            let term = match assembled {
                Some(below) if !rest[0].is_constant() && rest[0] == bits[done - 1] => {
                    let copies = rest.iter().take_while(|&&bit| bit == rest[0]).count();
                    self.intern((done + copies) as Width, Node::SignExtend(below))
                }
                Some(low) => {
                    let high = self.first_piece(rest);
                    self.intern(self.width(high) + self.width(low), Node::Concat { high, low })
                }
                None => self.first_piece(rest),
            };
            done = self.width(term).into();
            assembled = Some(term);
        }
        assembled.expect("a term has at least one bit")
    }

    /// An `ite` for a row that depends on one bit, unless the row just extends a condition or a source.
    fn assemble_choice(&self, bits: &[Bit]) -> Option<Term> {
        let choice = self.two_way_of(bits)?;
        let (then, otherwise) = (choice.then, choice.otherwise);
        let extends_condition =
            then.min(otherwise) == 0 && (then | otherwise) & (then | otherwise).wrapping_add(1) == 0;
        let run = self.first_run(bits)?;
        if extends_condition || (run.place.len() > 1 && run.place.len() == self.width(run.source).into()) {
            return None;
        }
        let width = bits.len() as Width;
        let (then, otherwise) = (self.constant(width, then), self.constant(width, otherwise));
        Some(self.intern(width, Node::Ite { condition: choice.condition, then, otherwise }))
    }

    /// The run or the constant that a row starts with.
    fn first_piece(&self, bits: &[Bit]) -> Term {
        let run = match self.first_run(bits) {
            Some(run) if run.place.start == 0 => run,
            later => {
                let constant = &bits[..later.map_or(bits.len(), |run| run.place.start)];
                return self.constant(constant.len() as Width, flips(constant));
            }
        };
        let width = run.place.end as Width;
        let part = self.part(run.source, run.low, width);
        match flips(&bits[run.place]) & !(self.known_bits(run.source).known() >> run.low) {
            0 => part,
            flips if flips == mask(width) => self.intern(width, Node::Not(part)),
            flips => self.plain(BinaryOp::Xor, part, self.constant(width, flips)),
        }
    }

    /// The longest run from the first varying bit. It takes in known bits at its ends only to cover
    /// its whole source.
    fn first_run(&self, bits: &[Bit]) -> Option<Run> {
        let (start, Bit { source, position, .. }) = first_varying(bits)?;
        let width = self.width(source);
        let agreeing = |bits: &[Bit], low: u8| {
            let agree =
                |&(own, bit): &(Bit, &Bit)| own == if own.is_constant() { *bit } else { bit.unflipped() };
            self.source_bits(source, low..width).zip(bits).take_while(agree).count()
        };
        if let Some(start) = start.checked_sub(position.into())
            && agreeing(&bits[start..], 0) == width.into()
        {
            return Some(Run { source, low: 0, place: start..start + usize::from(width) });
        }
        let run = &bits[start..][..agreeing(&bits[start..], position)];
        let last = run.iter().rposition(|bit| !bit.is_constant())?;
        Some(Run { source, low: position, place: start..start + last + 1 })
    }

    fn part(&self, source: Term, low: u8, width: Width) -> Term {
        if width == self.width(source) {
            source
        } else {
            self.intern(width, Node::Extract { of: source, low })
        }
    }
}
