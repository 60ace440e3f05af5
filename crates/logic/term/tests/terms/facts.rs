//! How tight ranges and known bits must be. That they are sound is checked of every expression.

use surely_term::{KnownBits, Range, Terms};

use crate::rules::Reader;

#[test]
fn ranges_are_tight() {
    let terms = Terms::new();
    let mut reader = Reader::new(&terms);
    for (text, low, high) in [
        ("(sub b 40)", 0x7ff0_0000_0000 - 40, 0x7fff_0000_0000 - 40),
        ("(add b (sext u 64))", 0x7ff0_0000_0000 - 128, 0x7fff_0000_0000 + 127),
        ("(sub 205 i)", 5, 205),
        ("(sub (zext digit 64) 48)", 0, 9),
        ("(mul i 12)", 0, 2400),
        ("(mul i (zext u 64))", 0, 200 * 255),
        ("(and x i)", 0, 200),
        ("(and x 0xf0)", 0, 0xf0),
        ("(shl (zext digit 64) 3)", 48 * 8, 57 * 8),
        ("(shl 1 (and x 7))", 1, 128),
        ("(lshr i 2)", 0, 50),
        ("(lshr i x)", 0, 200),
        ("(urem x 10)", 0, 9),
        ("(udiv i 7)", 0, 28),
        ("(add (srem x 10) 9)", 0, 18),
        ("(ite c 3 (zext digit 64))", 3, 57),
        ("(ite c 5 3)", 3, 5),
        ("(concat digit u)", 48 * 256, 57 * 256 + 255),
        ("(extract (add i 1000) 0 16)", 1000, 1200),
        ("(ones x)", 0, 64),
        ("(ctz (or x 0x100))", 0, 8),
        ("(clz (zext m 64))", 32, 64),
    ] {
        assert_eq!(terms.range(reader.read(text).term), Range { low, high }, "{text}");
    }
}

#[test]
fn known_bits_are_tight() {
    let terms = Terms::new();
    let mut reader = Reader::new(&terms);
    for (text, zeros, ones) in [
        ("digit", 0xc0, 0x30),
        ("(add canary 0x105)", 0xfa, 0x05),
        ("(sub 3 canary)", 0xfc, 0x03),
        ("(mul x 12)", 0x03, 0),
        ("(mul canary (shl y 1))", 0x1ff, 0),
        ("(shl canary y)", 0xff, 0),
        ("(ite c (or u 3) 5)", 0, 0x01),
    ] {
        assert_eq!(terms.known_bits(reader.read(text).term), KnownBits { zeros, ones }, "{text}");
    }
}
