//! Floating-point numbers at the edges, and states of the units that work on them.

use fastrand::Rng;
use surely_ir::float::Format;
use surely_ir::mask;

use crate::native::{MXCSR, STACK, WORDS, X87};

/// Runs of equal bits, which make ties and long carries.
fn pattern(rng: &mut Rng, width: u8) -> u64 {
    let run = |rng: &mut Rng| u64::MAX.unbounded_shl(rng.u32(..=u32::from(width)));
    mask(width)
        & match rng.u8(..7) {
            0 | 1 => 0,
            2 => run(rng),
            3 => !run(rng),
            4 => run(rng) ^ run(rng) ^ run(rng),
            5 => rng.u64(..) & run(rng),
            _ => rng.u64(..),
        }
}

pub fn number(rng: &mut Rng, format: Format) -> u128 {
    let top = mask(format.exponent_width()) as i64;
    let powers =
        [0, 0, 0, 0, 15, 31, 63, -126, 127, -1022, 1023, top / 4, -top / 4, top / 2 + 1, -top / 2, -top / 2];
    let spread = rng.choice([0, 0, 1, 3, 70]).unwrap();
    let exponent = (top / 2 + rng.choice(powers).unwrap() + rng.i64(-spread..=spread)).clamp(0, top) as u128;
    let mut head = u128::from(rng.bool()) << format.exponent_width() | exponent;
    if format == Format::Extended {
        // Now and then the leading bit is at odds with the exponent.
        head = head << 1 | u128::from((exponent != 0) != (rng.u8(..16) == 0));
    }
    head << (format.precision() - 1) | u128::from(pattern(rng, format.precision() - 1))
}

/// A double, or two singles.
pub fn lane(rng: &mut Rng, format: Format) -> u64 {
    let low = number(rng, format);
    (if format == Format::Single { number(rng, format) << 32 | low } else { low }) as u64
}

/// Mostly none of these bits.
fn rarely(rng: &mut Rng, bits: u64) -> u64 {
    if rng.u8(..8) == 0 { rng.u64(..) & rng.u64(..) & bits } else { 0 }
}

/// Fills in `mxcsr` and all of x87. Its stack is mostly neither empty nor full.
pub fn set_units(rng: &mut Rng, words: &mut [u64; WORDS], is_for_mmx: bool) {
    let flags = |rng: &mut Rng| rarely(rng, 0x3f) | rng.u64(..) & 0x20;
    let rounding = |rng: &mut Rng| rng.u64(..6).saturating_sub(2);
    words[MXCSR] = (0x1f80 ^ rarely(rng, 0x9fc0)) | rounding(rng) << 13 | flags(rng);
    let (flagged, precision) = (flags(rng), rng.choice([3, 3, 3, 2, 0]).unwrap());
    let control = (0x7f ^ rarely(rng, 0x3f & !flagged)) | precision << 8 | rounding(rng) << 10;
    let top = if is_for_mmx { 0 } else { rng.u8(..8) };
    let status = rng.u64(..) & 0x4700 | u64::from(top) << 11 | flagged;
    let occupied = rng.choice([0x7f_u8, 0x7f, 0x7f, 0x0f, 0x1f, 0xff, 0xfe]).unwrap().rotate_left(top.into());
    words[X87] = u64::from(occupied) << 32 | status << 16 | control;
    let first = number(rng, Format::Extended);
    for register in words[STACK..][..16].chunks_mut(2) {
        let near =
            first ^ u128::from(rng.u8(..2)) ^ u128::from(rng.u8(..2)) << 79 ^ u128::from(rng.u8(..4)) << 64;
        let number = if rng.u8(..3) == 0 { near } else { number(rng, Format::Extended) };
        register.copy_from_slice(&[number as u64, (number >> 64) as u64]);
    }
}
