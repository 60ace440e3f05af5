//! Arithmetic circuits on words: rows of bits, the least significant first.

use surely_term::Domain;

use super::gates::{Bit, Gates};

pub(super) type Word = Vec<Bit>;

pub(super) fn constant(value: u64, width: usize) -> Word {
    (0..width).map(|position| Bit::constant(value >> position & 1 == 1)).collect()
}

pub(super) fn flipped(word: &[Bit]) -> Word {
    word.iter().map(|&bit| !bit).collect()
}

/// The number of bits that remain without the leading zeros.
fn significant(word: &[Bit]) -> usize {
    word.iter().rposition(|&bit| bit != Bit::FALSE).map_or(0, |top| top + 1)
}

impl Gates {
    pub fn bitwise(&mut self, a: &[Bit], b: &[Bit], gate: fn(&mut Self, Bit, Bit) -> Bit) -> Word {
        a.iter().zip(b).map(|(&a, &b)| gate(self, a, b)).collect()
    }

    pub fn select_word(&mut self, condition: Bit, then: &[Bit], otherwise: &[Bit]) -> Word {
        then.iter().zip(otherwise).map(|(&a, &b)| self.select(condition, a, b)).collect()
    }

    /// Adds `addend`, cut or padded with zeros, into `total`, and returns the carry.
    fn add_into(&mut self, total: &mut [Bit], addend: &[Bit], mut carry: Bit) -> Bit {
        for (position, bit) in total.iter_mut().enumerate() {
            let (a, b) = (*bit, addend.get(position).copied().unwrap_or(Bit::FALSE));
            let half = self.xor(a, b);
            *bit = self.xor(half, carry);
            carry = self.majority(a, b, carry);
        }
        carry
    }

    /// Adds `factor * word` into `total`. A run of ones in the factor costs one addition and one subtraction.
    pub fn add_multiple(&mut self, total: &mut [Bit], mut factor: u64, word: &[Bit]) {
        for shift in 0..total.len() {
            // A lone pair of ones is as cheap to add, which keeps the upper bits of a small product zero.
            if factor & 7 == 7 {
                self.add_into(&mut total[shift..], &flipped(word), Bit::TRUE);
                factor = factor.wrapping_add(1);
            } else if factor & 1 == 1 {
                self.add_into(&mut total[shift..], word, Bit::FALSE);
            }
            factor >>= 1;
        }
    }

    /// The low `width` bits of the unsigned product.
    pub fn multiply(&mut self, a: &[Bit], b: &[Bit], width: usize) -> Word {
        let rows = |word: &[Bit]| word.iter().filter(|&&bit| bit != Bit::FALSE).count();
        let (multiplier, multiplicand) = if rows(a) <= rows(b) { (a, b) } else { (b, a) };
        let mut product = vec![Bit::FALSE; width];
        for (shift, &digit) in multiplier.iter().enumerate().filter(|(_, digit)| **digit != Bit::FALSE) {
            let row: Word =
                multiplicand.iter().take(width - shift).map(|&bit| self.and(digit, bit)).collect();
            self.add_into(&mut product[shift..], &row, Bit::FALSE);
        }
        product
    }

    /// The quotient and the remainder, by long division. A zero divisor gives all ones and the dividend.
    pub fn divide(&mut self, dividend: &[Bit], divisor: &[Bit]) -> (Word, Word) {
        let width = dividend.len();
        // A power of two in the divisor only moves bits from the quotient to the remainder.
        let zeros = divisor.iter().take_while(|&&bit| bit == Bit::FALSE).count();
        if zeros > 0 && divisor.contains(&Bit::TRUE) {
            let (mut quotient, remainder) = self.divide(&dividend[zeros..], &divisor[zeros..]);
            quotient.resize(width, Bit::FALSE);
            return (quotient, [&dividend[..zeros], &remainder].concat());
        }
        // The remainder stays below a divisor that cannot be zero, so it needs no more bits than that.
        let kept = if divisor.contains(&Bit::TRUE) { significant(divisor) } else { width };
        let negative = flipped(divisor);
        let mut quotient = vec![Bit::FALSE; width];
        let mut remainder = Word::new();
        for position in (0..width).rev() {
            remainder.insert(0, dividend[position]);
            let mut carries = vec![Bit::TRUE];
            for (&bit, &subtrahend) in remainder.iter().zip(&negative) {
                carries.push(self.majority(bit, subtrahend, carries[carries.len() - 1]));
            }
            let no_borrow = carries[remainder.len()];
            let fits = negative[remainder.len()..].iter().fold(no_borrow, |fits, &zero| self.and(fits, zero));
            remainder.truncate(kept);
            // Flipping the bits that the subtraction changes is cheaper than choosing between two results.
            for ((bit, &subtrahend), carry) in remainder.iter_mut().zip(&negative).zip(carries) {
                let changes = self.xor(subtrahend, carry);
                let flips = self.and(fits, changes);
                *bit = self.xor(*bit, flips);
            }
            quotient[position] = fits;
        }
        remainder.resize(width, Bit::FALSE);
        (quotient, remainder)
    }

    /// Shifts towards the low end, bringing in `fill`.
    pub fn shift_right(&mut self, word: &[Bit], amount: &[Bit], fill: Bit) -> Word {
        let stages = word.len().next_power_of_two().trailing_zeros() as usize;
        let mut word = word.to_vec();
        for (stage, &enabled) in amount[..stages].iter().enumerate() {
            let mut moved = word[1 << stage..].to_vec();
            moved.resize(word.len(), fill);
            word = self.select_word(enabled, &moved, &word);
        }
        let too_far = amount[stages..].iter().fold(Bit::FALSE, |any, &bit| self.or(any, bit));
        self.select_word(too_far, &vec![fill; word.len()], &word)
    }

    pub fn shift_left(&mut self, word: &[Bit], amount: &[Bit]) -> Word {
        let mirrored: Word = word.iter().rev().copied().collect();
        let mut shifted = self.shift_right(&mirrored, amount, Bit::FALSE);
        shifted.reverse();
        shifted
    }

    pub fn equal(&mut self, a: &[Bit], b: &[Bit]) -> Bit {
        let differences = self.bitwise(a, b, Self::xor);
        differences.into_iter().fold(Bit::TRUE, |same, differs| self.and(same, !differs))
    }

    /// Unsigned comparison: the borrow of `a - b`, without the difference.
    pub fn below(&mut self, a: &[Bit], b: &[Bit]) -> Bit {
        a.iter().zip(b).fold(Bit::FALSE, |borrow, (&a, &b)| self.majority(!a, b, borrow))
    }

    /// Signed comparison, which is the unsigned one with the sign bits exchanged.
    pub fn less(&mut self, a: &[Bit], b: &[Bit]) -> Bit {
        let sign = a.len() - 1;
        let borrow = self.below(&a[..sign], &b[..sign]);
        self.majority(a[sign], !b[sign], borrow)
    }

    /// Whether a word that has the alignment of a domain lies in it.
    pub fn in_domain(&mut self, word: &[Bit], Domain { low, high, alignment }: Domain) -> Bit {
        self.within(&word[alignment.into()..], &[(low >> alignment, high >> alignment)])
    }

    /// Whether the word lies in one of the ascending, inclusive intervals, as a decision diagram on its bits.
    pub fn within(&mut self, word: &[Bit], intervals: &[(u64, u64)]) -> Bit {
        self.within_block(word, 0, intervals)
    }

    /// The same, for the value `start + word` and the intervals that it can meet. Recurses once for each bit.
    fn within_block(&mut self, word: &[Bit], start: u64, intervals: &[(u64, u64)]) -> Bit {
        let Some(&(low, high)) = intervals.first() else { return Bit::FALSE };
        let Some((&top, rest)) = word.split_last() else { return Bit::TRUE };
        let middle = start + (1 << rest.len());
        if low <= start && middle + (middle - start - 1) <= high {
            return Bit::TRUE;
        }
        let lower = &intervals[..intervals.partition_point(|&(low, _)| low < middle)];
        let upper = &intervals[intervals.partition_point(|&(_, high)| high < middle)..];
        let (lower, upper) = (self.within_block(rest, start, lower), self.within_block(rest, middle, upper));
        self.select(top, upper, lower)
    }
}
