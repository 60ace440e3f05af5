//! The coprocessor instructions that only move bits, in both instruction sets.
//!
//! A register of the floating-point unit takes two fields: `v` with the odd bit `h`, `f` with `g`, or `j`
//! with `k`. Where `q` is set, it is a pair of doubles.

use surely_ir::BinaryOp::{self, Add, And, Or, Xor};
use surely_ir::{Slot, Width, mask};

use super::form::{Form, form};
use super::registers::{FLAGS, FPSCR, PC, SP, THREAD_POINTER, double, general};
use super::{Instruction, require};
use crate::graph::Value;
use crate::pcode::{Result, Unsupported};

/// The bits of `fpscr` that exist without traps and short vectors.
const FPSCR_MASK: u64 = 0xffc0_009f;

#[rustfmt::skip]
pub static FORMS: &[Form] = &[
    // mrc of the thread pointer; vmrs; vmsr
    form("1110 1110 0001 1101 dddd 1111 0111 0000", |it| it.read_special(THREAD_POINTER)),
    form("1110 1110 1111 0001 1111 1010 0001 0000", |it| it.copy_flags()),
    form("1110 1110 1111 0001 dddd 1010 0001 0000", |it| it.read_special(FPSCR)),
    form("1110 1110 1110 0001 tttt 1010 0001 0000", |it| it.write_status()),
    // vmov to or from general registers.
    form("1110 1110 000l vvvv tttt 1010 h001 0000", |it| it.move_words(it.first_word('v', 'h'))),
    form("1110 1100 010l eeee tttt 101. 00h1 vvvv", |it| it.move_words(it.first_word('v', 'h'))),
    form("1110 1110 00xl vvvv tttt 1011 h001 0000", |it| it.move_words(it.first_word('v', 'h') + it.field('x'))),
    // Within the unit: vmov; vabs; vneg; vmov and vmvn of constants
    form("1110 1110 1h11 0000 vvvv 101. 01g0 ffff", |it| it.move_float(Or, 0)),
    form("1110 1110 1h11 0000 vvvv 101. 11g0 ffff", |it| it.move_float(And, !it.sign())),
    form("1110 1110 1h11 0001 vvvv 101. 01g0 ffff", |it| it.move_float(Xor, it.sign())),
    form("1110 1110 1h11 iiii vvvv 101. 0000 iiii", |it| it.move_float_constant()),
    form("1111 001i 1h00 0iii vvvv cccc 0qo1 iiii", |it| it.move_vector_constant()),
    // vand; vorr, which is also vmov; veor
    form("1111 0010 0h00 jjjj vvvv 0001 kqg1 ffff", |it| it.bitwise(And)),
    form("1111 0010 0h10 jjjj vvvv 0001 kqg1 ffff", |it| it.bitwise(Or)),
    form("1111 0011 0h00 jjjj vvvv 0001 kqg1 ffff", |it| it.bitwise(Xor)),
    // vldr, vstr; vldm, vstm, vpop, vpush; vld1, vst1
    form("1110 1101 uh0l NNNN vvvv 101. iiii iiii", |it| it.transfer_float()),
    form("1110 110p uhwl NNNN vvvv 101. iiii iiii", |it| it.transfer_floats()),
    form("1111 0100 0hl0 NNNN vvvv cccc ..xx MMMM", |it| it.transfer_vectors()),
];

impl Instruction<'_, '_> {
    fn read_special(&mut self, slot: Slot) -> Result {
        let value = self.code.get(slot);
        self.set_result(value)
    }

    fn copy_flags(&mut self) -> Result {
        let status = self.code.get(FPSCR);
        for (slot, position) in FLAGS.into_iter().zip([31, 30, 29, 28]) {
            let flag = self.code.graph.bit(status, position);
            self.code.set(slot, flag);
        }
        Ok(())
    }

    fn write_status(&mut self) -> Result {
        let word = self.operand('t');
        let status = self.code.graph.with_constant(And, 32, word, FPSCR_MASK);
        self.code.set(FPSCR, status);
        Ok(())
    }

    /// Coprocessor 11 has the doubles, and 10 the singles.
    fn has_doubles(&self) -> bool {
        self.encoding.word() >> 8 & 1 != 0
    }

    /// Where a register starts among the 64 words of the unit.
    fn first_word(&self, main: char, odd: char) -> u32 {
        let (main, odd) = (self.field(main), self.field(odd));
        if self.has_doubles() { 2 * (odd << 4 | main) } else { main << 1 | odd }
    }

    fn width(&self) -> Width {
        if self.has_doubles() { 64 } else { 32 }
    }

    fn read_unit(&mut self, word: u32, width: Width) -> Value {
        let whole = self.code.get(double(word / 2));
        self.code.graph.extract(whole, 32 * (word % 2) as u8, width)
    }

    fn write_unit(&mut self, word: u32, width: Width, value: Value) {
        let old = self.code.get(double(word / 2));
        let new = self.code.graph.insert(old, 64, value, 32 * (word % 2) as u8, width);
        self.code.set(double(word / 2), new);
    }

    /// Copies `t`, and `e` if there is one, to the words from `first` on or, if `l` is set, back.
    fn move_words(&mut self, first: u32) -> Result {
        require(!self.loads() || self.optional('t') != self.optional('e'))?;
        for (number, word) in [self.optional('t'), self.optional('e')].into_iter().flatten().zip(first..) {
            require(word < 32 || self.has_doubles())?;
            if self.loads() {
                let value = self.read_unit(word, 32);
                self.code.set(general(number), value);
            } else {
                let value = self.register(number);
                self.write_unit(word, 32, value);
            }
        }
        Ok(())
    }

    fn sign(&self) -> u64 {
        1 << (self.width() - 1)
    }

    fn move_float(&mut self, op: BinaryOp, bits: u64) -> Result {
        let source = self.read_unit(self.first_word('f', 'g'), self.width());
        let value = self.code.graph.with_constant(op, self.width(), source, bits);
        self.write_unit(self.first_word('v', 'h'), self.width(), value);
        Ok(())
    }

    fn move_float_constant(&mut self) -> Result {
        let value = self.code.graph.constant(expand_float(self.field('i').into(), self.width()));
        self.write_unit(self.first_word('v', 'h'), self.width(), value);
        Ok(())
    }

    /// The doubles that make up a vector register.
    fn doubles(&self, main: char, odd: char) -> Result<std::ops::RangeInclusive<u32>> {
        let first = self.field(odd) << 4 | self.field(main);
        require(first & self.field('q') == 0)?;
        Ok(first..=first + self.field('q'))
    }

    fn move_vector_constant(&mut self) -> Result {
        let number = expand_vector(self.field('c'), self.is_set('o'), self.field('i').into())?;
        let value = self.code.graph.constant(number);
        self.doubles('v', 'h')?.for_each(|number| self.code.set(double(number), value));
        Ok(())
    }

    fn bitwise(&mut self, op: BinaryOp) -> Result {
        let sources = self.doubles('j', 'k')?.zip(self.doubles('f', 'g')?);
        for (target, (left, right)) in self.doubles('v', 'h')?.zip(sources) {
            let (left, right) = (self.code.get(double(left)), self.code.get(double(right)));
            let value = self.code.graph.binary(op, 64, left, right);
            self.code.set(double(target), value);
        }
        Ok(())
    }

    fn transfer_float(&mut self) -> Result {
        let address = self.address(4)?;
        self.require_alignment(address, 4);
        self.transfer_unit(address, self.first_word('v', 'h'), 1, self.width());
        Ok(())
    }

    fn transfer_floats(&mut self) -> Result {
        let (first, words, width) = (self.first_word('v', 'h'), self.field('i'), self.width());
        let words_each = u32::from(width / 32);
        require(self.field('p') != self.field('u') && self.field('n') != PC)?;
        require((1..=32).contains(&words) && words % words_each == 0 && first + words <= 32 * words_each)?;
        let address = if self.is_set('w') { self.address(4)? } else { self.operand('n') };
        self.require_alignment(address, 4);
        self.transfer_unit(address, first, words / words_each, width);
        Ok(())
    }

    /// `vld1` and `vst1` of whole registers: `c` says how many, and `x` how the address is aligned.
    fn transfer_vectors(&mut self) -> Result {
        let (count, most_aligned) = match self.field('c') {
            0b0111 => (1, 1),
            0b1010 => (2, 2),
            0b0110 => (3, 1),
            // qemu, our oracle, does not check the alignment to 32 bytes that the manual also offers.
            0b0010 => (4, 2),
            _ => return Err(Unsupported),
        };
        let first = self.field('h') << 4 | self.field('v');
        require(self.field('x') <= most_aligned && first + count <= 32 && self.field('n') != PC)?;
        let address = self.operand('n');
        if self.is_set('x') {
            self.require_alignment(address, 4 << self.field('x'));
        }
        let step = match self.field('m') {
            PC => Value::ZERO,
            SP => self.constant(8 * count),
            number => self.register(number),
        };
        self.transfer_unit(address, 2 * first, count, 64);
        let moved = self.code.graph.binary(Add, 32, address, step);
        self.code.set(general(self.field('n')), moved);
        Ok(())
    }

    /// Loads or stores `count` registers of `width` bits.
    fn transfer_unit(&mut self, start: Value, first_word: u32, count: u32, width: Width) {
        for words in (0..count).map(|index| index * u32::from(width / 32)) {
            let address = self.code.graph.offset(start, (4 * words).into());
            if self.loads() {
                let value = self.code.graph.load(address, width / 8);
                self.write_unit(first_word + words, width, value);
            } else {
                let value = self.read_unit(first_word + words, width);
                self.code.graph.store(address, width / 8, value);
            }
        }
    }
}

/// The manual's `VFPExpandImm`.
fn expand_float(byte: u64, width: Width) -> u64 {
    let repeats = if width == 64 { 8 } else { 5 };
    let exponent = if byte & 0x40 == 0 { 1 << repeats } else { mask(repeats) };
    ((byte >> 7) << (repeats + 7) | exponent << 6 | byte & 0x3f) << (width - repeats - 8)
}

/// The manual's `AdvSIMDExpandImm`, for `vmov` and `vmvn`.
fn expand_vector(kind: u32, is_other: bool, byte: u64) -> Result<u64> {
    let repeat = |element: u64, width| element * (u64::MAX / mask(width));
    require(byte != 0 || matches!(kind, 0 | 8 | 14 | 15))?;
    let number = match (kind, is_other) {
        (0 | 2 | 4 | 6, _) => repeat(byte << (4 * kind), 32),
        (8 | 10, _) => repeat(byte << (4 * (kind - 8)), 16),
        (12, _) => repeat(byte << 8 | 0xff, 32),
        (13, _) => repeat(byte << 16 | 0xffff, 32),
        (14, false) => repeat(byte, 8),
        (14, true) => return Ok((0..8).map(|bit| ((byte >> bit & 1) * 0xff) << (8 * bit)).sum()),
        (15, false) => repeat(expand_float(byte, 32), 32),
        _ => return Err(Unsupported),
    };
    Ok(if is_other { !number } else { number })
}
