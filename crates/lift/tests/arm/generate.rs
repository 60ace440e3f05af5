//! Random encodings, states and memory.

use fastrand::Rng;

use crate::qemu::*;

/// Undefined in ARM code. In Thumb code, an undefined instruction and a branch back to it.
const FILLER: [u8; 4] = 0xe7fd_defe_u32.to_le_bytes();
const USER_MODE: u32 = 0x10;
/// Without short vectors, which the lifter lacks.
pub const FPSCR_BITS: u32 = 0xffc0_009f;

/// The encodings of one row of the lifter's tables, in one instruction set.
#[derive(Clone, Copy, Debug)]
pub struct Form {
    pub pattern: &'static str,
    pub is_thumb: bool,
    /// Whether the pattern is in ARM's encoding.
    is_arm: bool,
}

/// The tables only suggest what to try: qemu says what it means.
pub fn forms() -> Vec<Form> {
    let read = |source: &'static str, is_thumb, is_arm| {
        let patterns = source.split("form(\"").skip(1).map(|rest| rest.split_once('"').unwrap().0);
        patterns.map(move |pattern| Form { pattern, is_thumb, is_arm })
    };
    let shared = include_str!("../../src/arm/vector.rs");
    read(include_str!("../../src/arm/forms_arm.rs"), false, true)
        .chain(read(include_str!("../../src/arm/forms_thumb.rs"), true, false))
        .chain(read(shared, false, true))
        .chain(read(shared, true, true))
        .collect()
}

impl Form {
    /// Without a condition.
    pub fn word(self, rng: &mut Rng) -> u32 {
        // Groups of all zeros or ones, and equal registers, are where the special cases are.
        let (favourite, choices, mut word) = (rng.u32(..16), [5, 16][rng.usize(..2)], 0);
        for group in self.pattern.split(' ') {
            let random = *[0, 15, favourite].get(rng.usize(..choices)).unwrap_or(&rng.u32(..16));
            for (index, symbol) in group.chars().enumerate() {
                word = word << 1 | symbol.to_digit(2).unwrap_or(random >> index & 1);
            }
        }
        match word >> 24 {
            0xf2..=0xf4 if self.is_thumb && self.is_arm => {
                [0xef, 0xff, 0xf9][(word >> 24) as usize - 0xf2] << 24 | word & 0xff_ffff
            }
            _ => word,
        }
    }

    pub fn bytes(self, word: u32) -> Vec<u8> {
        match (self.is_thumb, self.pattern.split(' ').count()) {
            (false, _) => word.to_le_bytes().into(),
            (true, 4) => (word as u16).to_le_bytes().into(),
            (true, _) => word.rotate_left(16).to_le_bytes().into(),
        }
    }

    /// In ARM code, sometimes with a condition.
    pub fn instruction(self, rng: &mut Rng) -> Vec<u8> {
        let word = self.word(rng);
        let is_conditional = !self.is_thumb && word >> 28 == 14 && rng.u8(..3) == 0;
        self.bytes(if is_conditional { rng.u32(..14) << 28 | word & 0x0fff_ffff } else { word })
    }
}

/// An `it` for `count` instructions.
pub fn if_then(rng: &mut Rng, count: u32) -> [u8; 2] {
    let mask = (rng.u8(..) | 1) << (4 - count) & 0xf;
    [rng.u8(..15) << 4 | mask, 0xbf]
}

fn number(rng: &mut Rng) -> u32 {
    const EDGES: [u32; 9] = [0, 32, 0x80, 0x100, 0x8000, 0x1_0000, 0x8000_0000, 0x8000_8000, 0x8080_8080];
    match rng.u8(..5) {
        0 | 1 => EDGES[rng.usize(..EDGES.len())].wrapping_add_signed(rng.i32(-1..=1)),
        2 => rng.u32(..40),
        _ => rng.u32(..),
    }
}

fn code_pointer(rng: &mut Rng) -> u32 {
    (START + 0x400 + 4 * rng.u32(..64)) | [0, 1, 3][rng.usize(..3)]
}

fn data_pointer(rng: &mut Rng) -> u32 {
    let address = DATA.start + 0x1000 + rng.u32(..0x1000);
    address & [!0, !3, !7, !31][rng.usize(..4)]
}

/// The code, which traps everywhere, and then the data.
pub fn memory(rng: &mut Rng) -> Vec<u8> {
    let mut word = || [number, code_pointer, data_pointer][rng.usize(..3)](rng).to_le_bytes();
    let data: Vec<u8> = DATA.step_by(4).flat_map(|_| word()).collect();
    [FILLER.repeat(CODE.len() / 4), data].concat()
}

/// `code` on a random state, and in Thumb at either half of a word.
pub fn case(rng: &mut Rng, code: &[u8], is_thumb: bool) -> Case {
    let small = |rng: &mut Rng| 4 * rng.u32(..8);
    let kinds: &[fn(&mut Rng) -> u32] = match rng.u8(..4) {
        0 | 1 => &[number],
        2 => &[data_pointer, data_pointer, small],
        _ => &[number, data_pointer, code_pointer, small],
    };
    let mut state: State = std::array::from_fn(|_| kinds[rng.usize(..kinds.len())](rng));
    let skip = if is_thumb && rng.bool() { 2 } else { 0 };
    state[PC] = START + skip as u32;
    state[CPSR] = rng.u32(..) & 0xf80f_0000 | u32::from(is_thumb) << 5 | USER_MODE;
    state[FPSCR] = rng.u32(..) & FPSCR_BITS;
    let mut bytes = std::array::from_fn(|index| FILLER[index % 4]);
    bytes[skip..][..code.len()].copy_from_slice(code);
    if is_thumb {
        bytes[skip + code.len()..][..2].copy_from_slice(&FILLER[..2]);
    }
    Case { state, code: bytes }
}
