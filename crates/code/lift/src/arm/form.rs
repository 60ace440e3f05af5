//! Encodings, written as the manual draws them.
//!
//! In a pattern `0` and `1` must match, `.` is any bit, and the bits with one letter make up a field.
//! These letters, in fields of four bits, also say which registers the manual allows:
//!
//! | letters | register |
//! | --- | --- |
//! | `a d e m n t` | not `pc` and, in Thumb code, not `sp` |
//! | `b` | not `pc` |
//! | the same in upper case | any |

use super::registers::{PC, SP};
use super::state::{ALWAYS, State};
use super::vector::forms::{COPROCESSORS, VECTORS};
use super::{Instruction, forms_arm, forms_thumb};
use crate::pcode::{Result, Unsupported, require};

pub type Meaning = fn(&mut Instruction) -> Result;

/// Some encodings, and what they mean. In a table, the first form whose bits match decides.
pub struct Form {
    pattern: &'static [u8],
    mask: u32,
    bits: u32,
    meaning: Meaning,
}

pub const fn form(pattern: &'static str, meaning: Meaning) -> Form {
    let pattern = pattern.as_bytes();
    assert!(pattern.len() == 19 || pattern.len() == 39, "four or eight groups of four bits");
    let (mut mask, mut bits, mut index) = (0, 0, 0);
    while index < pattern.len() {
        if pattern[index] != b' ' {
            mask = mask << 1 | matches!(pattern[index], b'0' | b'1') as u32;
            bits = bits << 1 | (pattern[index] == b'1') as u32;
        }
        index += 1;
    }
    Form { pattern, mask, bits, meaning }
}

/// By letter.
#[derive(Clone, Copy, Default)]
pub struct Fields([Option<u32>; 26]);

impl Form {
    fn fields(&self, word: u32, state: State) -> Result<Fields> {
        let (mut fields, mut widths) = (Fields::default(), [0; 26]);
        let symbols = self.pattern.iter().rev().filter(|symbol| **symbol != b' ');
        for (position, symbol) in symbols.enumerate().filter(|(_, symbol)| symbol.is_ascii_alphabetic()) {
            let index = index(char::from(symbol.to_ascii_lowercase()));
            let field = fields.0[index].get_or_insert(0);
            *field |= (word >> position & 1) << widths[index];
            widths[index] += 1;
            if widths[index] == 4 && b"abdemnt".contains(symbol) {
                require(*field != PC && !(*field == SP && state.is_thumb() && *symbol != b'b'))?;
            }
        }
        Ok(fields)
    }
}

fn index(letter: char) -> usize {
    letter as usize - 'a' as usize
}

/// An instruction's bits, without its condition.
#[derive(Clone, Copy)]
pub enum Encoding {
    /// Also the Thumb instructions for coprocessors and vectors, which only differ in their first byte.
    Arm(u32),
    Short(u16),
    /// A Thumb instruction with its first half in the high bits.
    Long(u32),
}

impl Encoding {
    /// The instruction at the start of `code`, and its condition.
    pub fn read(code: &[u8], state: State) -> Option<(Self, u32)> {
        if !state.is_thumb() {
            let word = u32::from_le_bytes(*code.first_chunk()?);
            return Some(match word >> 28 {
                0b1111 => (Self::Arm(word), ALWAYS),
                condition => (Self::Arm(ALWAYS << 28 | word & 0x0fff_ffff), condition),
            });
        }
        let first = u16::from_le_bytes(*code.first_chunk()?);
        if first >> 11 < 0b11101 {
            return Some((Self::Short(first), state.condition()));
        }
        let word = u32::from_le_bytes(*code.first_chunk()?).rotate_left(16);
        let as_arm = |first_byte: u32| Self::Arm(first_byte << 24 | word & 0x00ff_ffff);
        let encoding = match word >> 24 {
            0xec..=0xee => Self::Arm(word),
            0xef => as_arm(0xf2),
            0xff => as_arm(0xf3),
            0xf9 if word >> 20 & 1 == 0 => as_arm(0xf4),
            _ => Self::Long(word),
        };
        Some((encoding, state.condition()))
    }

    pub fn word(self) -> u32 {
        match self {
            Self::Arm(word) | Self::Long(word) => word,
            Self::Short(half) => half.into(),
        }
    }

    pub fn length(self) -> usize {
        if matches!(self, Self::Short(_)) { 2 } else { 4 }
    }

    pub fn bytes(self) -> [u8; 4] {
        self.word().rotate_left(if matches!(self, Self::Long(_)) { 16 } else { 0 }).to_le_bytes()
    }

    pub fn look_up(self, state: State) -> Result<(Meaning, Fields)> {
        let table = match self {
            Self::Arm(0xec00_0000..0xef00_0000) => COPROCESSORS,
            Self::Arm(0xf200_0000..0xf400_0000) => VECTORS,
            Self::Arm(word @ 0xf400_0000..0xf500_0000) if word >> 20 & 1 == 0 => VECTORS,
            Self::Arm(_) => forms_arm::FORMS,
            Self::Short(_) => forms_thumb::SHORT,
            Self::Long(_) => forms_thumb::LONG,
        };
        let word = self.word();
        let form = table.iter().find(|form| word & form.mask == form.bits).ok_or(Unsupported)?;
        Ok((form.meaning, form.fields(word, state)?))
    }
}

impl Instruction<'_, '_> {
    pub fn optional(&self, letter: char) -> Option<u32> {
        self.fields.0[index(letter)]
    }

    /// Zero if the form lacks it.
    pub fn field(&self, letter: char) -> u32 {
        self.optional(letter).unwrap_or(0)
    }

    pub fn is_set(&self, letter: char) -> bool {
        self.field(letter) != 0
    }

    /// Adds a field that the form implies.
    pub fn with(&mut self, letter: char, value: u32) -> &mut Self {
        self.fields.0[index(letter)] = Some(value);
        self
    }
}
