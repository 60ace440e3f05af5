//! Unwritten bytes without names, for long runs.
//!
//! Programs copy padding and dead registers all the time, and a variable for each such byte costs a microsecond and
//! stays for good. So a long run keeps only which bytes of a value are unwritten. Two of them that were copies of each
//! other can no longer be told to be equal, so each use gets a variable of its own that no constraint may name. A run
//! that depends on one refutes the abstraction, and the search starts again without it.

use surely_ir::{BinaryOp, Op, Operand, Width, mask};
use surely_model::Source;
use surely_term::Term;

use crate::context::code::BlockId;
use crate::cpu::Cursor;
use crate::{Abstraction, Engine, LUCK, Machine, Result, Value, World, begin_abstraction, lost_value};

/// A run is long after so many instructions, in which names may have cost it a tenth of a second.
const LONG: u64 = 1 << 21;
/// Or after this many, if it has spent as much time on so many unwritten bytes.
const FAIRLY_LONG: u64 = 1 << 18;
const MANY_BYTES: u64 = 1 << 13;

/// All bits of the bytes that have a bit in `bytes`.
#[inline(always)]
pub(crate) fn bits_of(bytes: u8) -> u64 {
    let spread = (u64::from(bytes) * 0x0101_0101_0101_0101) & 0x8040_2010_0804_0201;
    ((spread + 0x7f7f_7f7f_7f7f_7f7f) >> 7 & 0x0101_0101_0101_0101) * 0xff
}

/// A bit for each byte whose lowest bit is set.
#[inline(always)]
pub(crate) fn bytes_of(bits: u64) -> u8 {
    ((bits & 0x0101_0101_0101_0101).wrapping_mul(0x0102_0408_1020_4080) >> 56) as u8
}

impl Value {
    /// From 1 to 8 indeterminate bytes.
    pub(crate) fn indeterminate(bytes: u8) -> Self {
        Self::Indeterminate { unknown: mask(bytes) as u8, known: 0 }
    }

    /// A number, but for the bytes that have a bit in `unknown`.
    #[inline(always)]
    pub(crate) fn partly_known(number: u64, unknown: u8) -> Self {
        match unknown {
            0 => Self::Number(number),
            _ => Self::Indeterminate { unknown, known: number & !bits_of(unknown) },
        }
    }
}

/// A number or an indeterminate value, bit by bit.
#[derive(Clone, Copy)]
struct Bits {
    /// Zero where they are unknown.
    known: u64,
    unknown: u64,
}

impl Bits {
    fn of(value: Value) -> Option<Self> {
        match value {
            Value::Number(known) => Some(Self { known, unknown: 0 }),
            Value::Indeterminate { unknown, known } => Some(Self { known, unknown: bits_of(unknown) }),
            _ => None,
        }
    }

    fn map(self, change: impl Fn(u64) -> u64) -> Self {
        Self { known: change(self.known), unknown: change(self.unknown) }
    }

    /// With all bits of a byte unknown if any is, but for the lowest byte.
    fn by_whole_bytes(self) -> Self {
        let rounded =
            u64::from_le_bytes(self.unknown.to_le_bytes().map(|byte| if byte == 0 { 0 } else { 0xff }));
        Self { unknown: self.unknown | rounded & !0xff, ..self }
    }

    /// The value of so many low bits, unless some byte of it is only partly unknown.
    fn value(self, width: Width) -> Option<Value> {
        let Self { known, unknown } = self.map(|bits| bits & mask(width));
        (bits_of(bytes_of(unknown)) == unknown).then(|| Value::partly_known(known, bytes_of(unknown)))
    }

    fn binary(op: BinaryOp, width: Width, left: Self, right: Self) -> Option<Self> {
        let (either, known) = (left.unknown | right.unknown, op.apply(width, left.known, right.known));
        let unknown = match op {
            BinaryOp::And => either & (left.known | left.unknown) & (right.known | right.unknown),
            BinaryOp::Or => either & !known,
            BinaryOp::Xor => either,
            BinaryOp::ShiftLeft | BinaryOp::ShiftRight if right.unknown == 0 => {
                op.apply(width, left.unknown, right.known)
            }
            _ => return None,
        };
        Some(Self { known, unknown })
    }
}

#[inline(always)]
pub(crate) fn is_among(values: &[Value]) -> bool {
    values.iter().any(|value| matches!(value, Value::Indeterminate { .. }))
}

/// A term with a new variable for the unknown bytes.
pub(crate) fn term(world: &World, unknown: u8, known: u64) -> Term {
    // The table of terms grows with each, so no path gets one twice.
    let (terms, serial) = (&world.terms, world.terms.len() as u64);
    let any = world.term(lost_value(world, Abstraction::Unwritten, &[serial], 64), 64);
    terms.or(terms.and(any, terms.constant(64, bits_of(unknown))), terms.constant(64, known))
}

/// The same value, in a form that equals another only if they are the same in every run.
#[inline]
pub(crate) fn named(world: &World, value: Value) -> Value {
    match value {
        Value::Indeterminate { unknown, known } => Value::Term(term(world, unknown, known)),
        _ => value,
    }
}

pub(crate) fn binary(world: &World, op: BinaryOp, width: Width, left: Value, right: Value) -> Value {
    let bits =
        Bits::of(left).zip(Bits::of(right)).and_then(|(left, right)| Bits::binary(op, width, left, right));
    // After `setcc`, compilers work on whole registers of which only the lowest byte matters.
    let is_truth = |value| matches!(value, Value::Indeterminate { unknown, .. } if unknown & 0xf == 0xe);
    let is_logic = matches!(op, BinaryOp::And | BinaryOp::Or) && (is_truth(left) || is_truth(right));
    let exact = bits.and_then(|bits| if is_logic { bits.by_whole_bytes() } else { bits }.value(width));
    exact.unwrap_or_else(|| world.binary(op, width, named(world, left), named(world, right)))
}

pub(crate) fn extract(world: &World, value: Value, low: u8, width: Width) -> Value {
    let exact = Bits::of(value).and_then(|bits| bits.map(|all| all >> low).value(width));
    exact.unwrap_or_else(|| world.extract(named(world, value), low, width))
}

pub(crate) fn concat(world: &World, high: Value, low: Value, low_width: Width, width: Width) -> Value {
    let exact = Bits::of(high).zip(Bits::of(low)).and_then(|(high, low)| {
        let (high, low) = (high.map(|bits| bits << low_width), low.map(|bits| bits & mask(low_width)));
        Bits { known: high.known | low.known, unknown: high.unknown | low.unknown }.value(width)
    });
    exact.unwrap_or_else(|| world.concat(named(world, high), named(world, low), low_width, width))
}

/// What an instruction that overwrites the lowest byte of a register keeps of a pointer or an unset value there, in a
/// long run. `setcc` does that to whatever a dead register holds, and the exact bytes would be a new term each time.
#[inline(always)]
pub(crate) fn stale_bytes(
    machine: &Machine,
    world: &World,
    from: Operand,
    low: u8,
    width: Width,
) -> Option<Value> {
    let Cursor::Within(block, _) = machine.cpu.cursor else { return None };
    let is_stale = machine.memory.is_indeterminate
        && matches!(machine.operand(from), Value::Pointer(..) | Value::Unset { .. })
        && takes_stale_bytes(world, block, from, low, width);
    is_stale.then(|| Value::indeterminate(width / 8))
}

/// Whether these bits of an operand are what a block keeps of a register whose lowest byte it overwrites.
#[inline]
pub(crate) fn takes_stale_bytes(world: &World, block: BlockId, from: Operand, low: u8, width: Width) -> bool {
    // Code that tags or aligns a pointer by its lowest byte reads that byte too.
    let reads_byte = |op: &Op| matches!(*op, Op::Extract { from: same, low: 0, .. } if same == from);
    low == 8 && low + width == world.width && !world.blocks.get(block).block.ops.iter().any(reads_byte)
}

impl Machine {
    /// Makes unwritten bytes and registers indeterminate from now on, if the run has become long. So too
    /// among threads, where names would tell apart states that are alike.
    #[inline]
    pub fn abstract_unwritten(&mut self, engine: &mut Engine<'_>) -> Result<()> {
        let (stances, steps) = (&engine.world.stances, self.steps());
        if !self.memory.is_indeterminate
            && (steps >= LONG
                || steps >= FAIRLY_LONG && self.memory.unwritten_reads >= MANY_BYTES
                || self.memory.pages.is_shared())
            && self.may_abstract(engine, Abstraction::Unwritten)
            && stances.pin(Source::Uninit).is_none()
            && stances.tags(Source::Uninit).intersects(LUCK)
        {
            begin_abstraction(engine, Abstraction::Unwritten)?;
            self.memory.is_indeterminate = true;
        }
        Ok(())
    }
}
