//! Encodings, written as the manual draws them.
//!
//! In a pattern `0` and `1` must match, `.` is any bit, and the bits with one letter make up a field. Some
//! letters mean the same wherever they occur:
//!
//! | letter | field |
//! | --- | --- |
//! | `d`, `t` | the register of the result, or the one that is loaded or stored |
//! | `n`, `m`, `a` | the registers of the operands |
//! | `x` | general registers have 64 bits, not 32 |
//! | `q` | vectors have 128 bits, not 64 |
//! | `z` | the logarithm of a size in bytes |
//! | `u` | numbers are unsigned |

use surely_ir::sign_extend;

use super::Instruction;
use crate::pcode::{Result, Unsupported};

pub type Meaning = fn(&mut Instruction) -> Result;

/// Some encodings, and what they mean. The first form whose bits match decides.
pub struct Form {
    /// For the user, if an encoding is refused.
    pub name: &'static str,
    pub meaning: Meaning,
    mask: u32,
    bits: u32,
    /// By letter.
    fields: [u32; 26],
}

pub const fn form(pattern: &str, name: &'static str, meaning: Meaning) -> Form {
    let mut form = Form { name, meaning, mask: 0, bits: 0, fields: [0; 26] };
    let (mut symbols, mut position) = (pattern.as_bytes(), 32);
    while let [symbol, rest @ ..] = symbols {
        position -= (*symbol != b' ') as u32;
        match *symbol {
            b' ' | b'.' => {}
            b'0' | b'1' => {
                form.mask |= 1 << position;
                form.bits |= ((*symbol - b'0') as u32) << position;
            }
            letter => form.fields[(letter - b'a') as usize] |= 1 << position,
        }
        symbols = rest;
    }
    assert!(position == 0, "a pattern has 32 bits");
    form
}

/// Encodings that have a name but no meaning here.
pub const fn unsupported(pattern: &str, name: &'static str) -> Form {
    form(pattern, name, |_| Err(Unsupported))
}

/// The bits that tell the main groups of instructions apart.
const GROUP: u32 = 0x1f00_0000;

/// For each group, the forms that may match.
pub struct Decoder([Vec<&'static Form>; 32]);

impl Decoder {
    pub fn new(tables: &[&'static [Form]]) -> Self {
        Self(std::array::from_fn(|group| {
            let word = (group as u32) << GROUP.trailing_zeros();
            tables
                .iter()
                .copied()
                .flatten()
                .filter(|form| (word ^ form.bits) & form.mask & GROUP == 0)
                .collect()
        }))
    }

    pub fn look_up(&self, word: u32) -> Option<&'static Form> {
        let group = &self.0[((word & GROUP) >> GROUP.trailing_zeros()) as usize];
        group.iter().copied().find(|form| word & form.mask == form.bits)
    }
}

impl Instruction<'_, '_> {
    fn positions(&self, letter: char) -> u32 {
        self.form.fields[letter as usize - 'a' as usize]
    }

    pub fn has(&self, letter: char) -> bool {
        self.positions(letter) != 0
    }

    /// Zero if the form lacks it.
    pub fn field(&self, letter: char) -> u32 {
        let (mut positions, mut field, mut width) = (self.positions(letter), 0, 0);
        while positions != 0 {
            let low = positions.trailing_zeros();
            let run = positions & !positions.wrapping_add(1 << low);
            field |= (self.word & run) >> low << width;
            (positions, width) = (positions ^ run, width + run.count_ones());
        }
        field
    }

    /// A field in two's complement.
    pub fn signed(&self, letter: char) -> i64 {
        sign_extend(self.field(letter).into(), self.positions(letter).count_ones() as u8)
    }

    pub fn is_set(&self, letter: char) -> bool {
        self.word & self.positions(letter) != 0
    }

    pub fn is_signed(&self) -> bool {
        !self.is_set('u')
    }
}
