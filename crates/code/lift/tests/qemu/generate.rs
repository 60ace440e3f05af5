//! Random encodings, numbers and memory, with the special cases made likely.

use fastrand::Rng;
use surely_ir::float::Format;
use surely_ir::{Width, mask, sign_extend};

use crate::target::{CODE, DATA, START};

/// Bits that match a pattern, in which anything but `0`, `1` and a space is open.
pub fn word(rng: &mut Rng, pattern: &str) -> u32 {
    // Groups of all zeros or ones, and equal registers, are where the special cases are.
    let (favourite, choices, mut word) = (rng.u32(..), [5, 16][rng.usize(..2)], 0);
    for group in pattern.split(' ') {
        let random = *[0, u32::MAX, favourite].get(rng.usize(..choices)).unwrap_or(&rng.u32(..));
        for (index, symbol) in group.chars().enumerate() {
            word = word << 1 | symbol.to_digit(2).unwrap_or(random >> index & 1);
        }
    }
    word
}

pub fn number(rng: &mut Rng, width: Width) -> u64 {
    const EDGES: [u64; 7] = [0, 32, 64, 0x8000_8000, 0x8080_8080_8080_8080, 1 << 31, 1 << 63];
    let number = match rng.u8(..10) {
        0 | 1 => EDGES[rng.usize(..EDGES.len())],
        2 => 1 << ((width >> rng.u8(..3)) - rng.u8(..2)).min(63),
        3 => u64::MAX << ((width >> rng.u8(..3)) - 1),
        4 | 5 => return rng.u64(..u64::from(width) + 8) & mask(width),
        6 => return sign_extend(rng.u64(..), rng.u8(1..=width)) as u64 & mask(width),
        _ => rng.u64(..),
    };
    number.wrapping_add_signed(rng.i64(-1..=1)) & mask(width)
}

/// The bits of a number in a format of one word.
pub fn float(rng: &mut Rng, format: Format) -> u64 {
    let (fraction_width, top) = (format.precision() - 1, mask(format.exponent_width()));
    let (bias, all) = (top / 2, mask(fraction_width));
    let exponent = match rng.u8(..12) {
        0 => 0,
        1 => top,
        2 => [1, top - 1, bias / 2, bias + bias / 2][rng.usize(..4)],
        // The limits of integers, and of the narrower formats.
        3 | 4 => {
            let limits = [7, 15, 16, 23, 30, 31, 32, 52, 62, 63, 64, 127, -14, -24, -126, -127, -149];
            bias.saturating_add_signed(limits[rng.usize(..limits.len())]).min(top)
        }
        5 => rng.u64(..=top),
        _ => bias - 2 + rng.u64(..6),
    };
    let fraction = match rng.u8(..8) {
        0 | 1 => 0,
        2 => [1, all][rng.usize(..2)],
        3 | 4 => rng.u64(..8) << (fraction_width - 3),
        _ => rng.u64(..=all),
    };
    (u64::from(rng.bool()) << format.exponent_width() | exponent) << fraction_width | fraction
}

/// Eight bytes of a vector register: integers of one width, or numbers of one format.
pub fn vector(rng: &mut Rng) -> u64 {
    let width = 8 << rng.u8(..4);
    let format = match width {
        32 if rng.u8(..3) != 0 => Some(Format::Single),
        64 if rng.u8(..3) != 0 => Some(Format::Double),
        _ => None,
    };
    let mut element = || if let Some(format) = format { float(rng, format) } else { number(rng, width) };
    (0..64 / width).map(|index| element() << (index * width)).sum()
}

fn code_pointer(rng: &mut Rng, _: Width) -> u64 {
    (START + 0x400 + 4 * rng.u64(..64)) | [0, 1, 3][rng.usize(..3)]
}

fn data_pointer(rng: &mut Rng, _: Width) -> u64 {
    let address = DATA.start + 0x1000 + rng.u64(..0x1000);
    address & [!0, !3, !7, !31][rng.usize(..4)]
}

/// Numbers, or what an access needs, or a bit of everything.
pub fn general_registers(rng: &mut Rng, width: Width, count: usize) -> Vec<u64> {
    let small = |rng: &mut Rng, _| 4 * rng.u64(..8);
    let kinds: &[fn(&mut Rng, Width) -> u64] = match rng.u8(..4) {
        0 | 1 => &[number],
        2 => &[data_pointer, data_pointer, small],
        _ => &[number, data_pointer, code_pointer, small],
    };
    (0..count).map(|_| kinds[rng.usize(..kinds.len())](rng, width)).collect()
}

/// The code, which traps everywhere, and then the data, in words of this width.
pub fn memory(rng: &mut Rng, filler: [u8; 4], width: Width) -> Vec<u8> {
    let mut memory: Vec<u8> = CODE.step_by(4).flat_map(|_| filler).collect();
    for _ in DATA.step_by(usize::from(width / 8)) {
        let word = [number, code_pointer, data_pointer][rng.usize(..3)](rng, width);
        memory.extend(&word.to_le_bytes()[..usize::from(width / 8)]);
    }
    memory
}
