//! Plain numbers of a given width.

/// A number of bits, from 1 to 64. Conditions have width 1.
pub type Width = u8;

/// The number whose low `width` bits are set.
#[inline]
pub const fn mask(width: Width) -> u64 {
    if width >= 64 { u64::MAX } else { (1 << width) - 1 }
}

/// Reads the low `width` bits of `value` as two's complement.
#[inline]
pub const fn signed(value: u64, width: Width) -> i64 {
    ((value << (64 - width)) as i64) >> (64 - width)
}

/// The number that `odd` multiplies to 1, modulo any power of two.
#[inline]
pub fn inverse(odd: u64) -> u64 {
    // An odd number is its own inverse modulo 8, and each Newton step doubles the correct bits.
    (0..5).fold(odd, |guess, _| guess.wrapping_mul(2_u64.wrapping_sub(odd.wrapping_mul(guess))))
}
