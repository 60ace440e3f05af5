//! Random encodings of the forms in the lifter's tables.

use fastrand::Rng;
use surely_ir::Mode;

use crate::generate;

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
    let shared = include_str!("../../../src/arm/vector/forms.rs");
    read(include_str!("../../../src/arm/forms_arm.rs"), false, true)
        .chain(read(include_str!("../../../src/arm/forms_thumb.rs"), true, false))
        .chain(read(shared, false, true))
        .chain(read(shared, true, true))
        .collect()
}

impl Form {
    pub fn mode(self) -> Mode {
        Mode(self.is_thumb.into())
    }

    /// Without a condition.
    pub fn word(self, rng: &mut Rng) -> u32 {
        let word = generate::word(rng, self.pattern);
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
