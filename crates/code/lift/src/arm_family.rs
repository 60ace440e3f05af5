//! What ARMv7 and AArch64 define alike: conditions, constants, division, and the floating-point modes.

use surely_ir::BinaryOp::{self, Or};
use surely_ir::float::{Event, Rounding, control};
use surely_ir::{Slot, Width, mask};

use surely_ir::Strength;

use crate::graph::{Graph, Value};
use crate::pcode::Translator;

// The fields of `fpscr`, and of `fpcr`.
const ROUNDING_MODE: u8 = 22;
const FLUSH_TO_ZERO: u8 = 24;
const DEFAULT_NAN: u8 = 25;
const ALTERNATIVE_HALF: u8 = 26;

/// As encodings and those registers number them.
pub const ROUNDINGS: [Rounding; 4] =
    [Rounding::NearestEven, Rounding::Up, Rounding::Down, Rounding::TowardZero];

/// The bits of a control word that stand for flushing to zero.
pub const FLUSHING: [u8; 2] = [control::GUARDS + Event::Subnormal as u8, control::GUARDS + Event::Tiny as u8];

/// Whether the condition with this number holds. It reads no more of the flags than it must.
pub fn holds(code: &mut Translator, condition: u32, [negative, zero, carry, overflow]: [Slot; 4]) -> Value {
    let kind = condition >> 1;
    let mut even = match kind {
        0 => code.get(zero),
        1 | 4 => code.get(carry),
        2 => code.get(negative),
        3 => code.get(overflow),
        5 | 6 => {
            let (negative, overflow) = (code.get(negative), code.get(overflow));
            let is_less = code.graph.xor(negative, overflow);
            code.graph.not(is_less)
        }
        _ => return Value::ONE,
    };
    // "Higher" and "greater" are "at least", and not equal.
    if matches!(kind, 4 | 6) {
        let is_equal = code.get(zero);
        let differs = code.graph.not(is_equal);
        even = code.graph.and(even, differs);
    }
    if condition & 1 == 0 { even } else { code.graph.not(even) }
}

/// Division by zero gives zero.
pub fn quotient(graph: &mut Graph, op: BinaryOp, width: Width, dividend: Value, divisor: Value) -> Value {
    let (quotient, is_by_zero) = (graph.binary(op, width, dividend, divisor), graph.is_zero(divisor, width));
    graph.select(is_by_zero, Value::ZERO, quotient)
}

/// The control word for a value of `fpscr` or `fpcr`.
pub fn control_word(graph: &mut Graph, modes: Value) -> Value {
    let index = graph.extract(modes, ROUNDING_MODE, 2);
    let rounding = graph.look_up(index, 2, &ROUNDINGS.map(|rounding| rounding as u64));
    let moves =
        [(DEFAULT_NAN, control::DEFAULT_NAN), (FLUSH_TO_ZERO, FLUSHING[0]), (FLUSH_TO_ZERO, FLUSHING[1])];
    let switches = graph.move_bits(modes, &moves);
    graph.binary(Or, control::WIDTH, rounding, switches)
}

/// Leaves unexplored the runs in which `fpscr` or `fpcr` gives half precision a format without infinities.
pub fn refuse_alternative_half(code: &mut Translator, register: Slot) {
    let modes = code.get(register);
    let is_alternative = code.graph.bit(modes, ALTERNATIVE_HALF);
    code.graph.unsupported_if(is_alternative, "the alternative half-precision format");
}

/// Copies of a pattern of `width` bits, side by side.
pub fn replicate(pattern: u64, width: Width) -> u64 {
    pattern * (u64::MAX / mask(width))
}

/// The manual's `VFPExpandImm`: a byte has a sign, three bits of exponent and four of fraction.
pub fn expand_float(byte: u64, width: Width) -> u64 {
    let repeats = if width == 64 { 8 } else { 5 };
    let exponent = if byte & 0x40 == 0 { 1 << repeats } else { mask(repeats) };
    ((byte >> 7) << (repeats + 7) | exponent << 6 | byte & 0x3f) << (width - repeats - 8)
}

/// The manual's `AdvSIMDExpandImm`, inverted for the instructions that clear bits or move the complement.
pub fn expand_vector(kind: u32, is_other: bool, byte: u64) -> u64 {
    let pattern = match (kind, is_other) {
        (0..8, _) => replicate(byte << (8 * (kind / 2)), 32),
        (8..12, _) => replicate(byte << (8 * (kind / 2 - 4)), 16),
        (12, _) => replicate(byte << 8 | 0xff, 32),
        (13, _) => replicate(byte << 16 | 0xffff, 32),
        (14, false) => replicate(byte, 8),
        (14, true) => (0..8).map(|bit| ((byte >> bit & 1) * 0xff) << (8 * bit)).sum(),
        (_, false) => replicate(expand_float(byte, 32), 32),
        (_, true) => expand_float(byte, 64),
    };
    if is_other && kind < 14 { !pattern } else { pattern }
}

/// What `dmb` or `dsb` with this option orders, among the processors of one system.
pub fn barrier(option: u32) -> Strength {
    const NOT_SHARED: u32 = 0b01;
    match (option >> 2, option & 0b11) {
        (NOT_SHARED, _) => Strength::RELAXED,
        (_, 0b11) => Strength::FULL,
        (_, 0b01) => Strength { acquires: true, ..Strength::RELAXED },
        _ => Strength::RELAXED,
    }
}
