//! Instructions that do to each half of their vectors what their twin, without the prefix, does to a whole.

use super::encoding::Map::*;
use super::encoding::Prefix::*;
use super::{Encoding, Operand, Vex};
use crate::graph::Value;
use crate::pcode::{Lanes, Place, Result, Unsupported, require};
use crate::x86::Instruction;
use crate::x86::prefixes::Prefixes;

/// How the operands of an instruction become those of its twin.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    /// The extra register takes the place of what the destination held.
    Binary,
    /// The same, with one count for both halves.
    Shift,
    /// The same, on the low half alone.
    Scalar,
    /// There is no extra register, and each half of the result comes from this many bytes.
    Unary(u8),
    /// Each half gives one lane of the result.
    Narrowing,
    /// The extra register gets the operand, shifted by the immediate.
    ShiftByImmediate,
    FromGeneral,
    ToGeneral,
    /// The twin reads both operands, and writes neither.
    Comparison,
}

use Form::*;

impl Encoding {
    fn form(&self) -> Option<Form> {
        let (is_scalar, is_short) = (matches!(self.prefix, Pf3 | Pf2), !self.is_long);
        Some(match (self.map, self.prefix, self.opcode) {
            (M0f, _, 0x51..=0x53 | 0x58..=0x5a | 0x5c..=0x5f | 0xc2) if is_scalar => Scalar,
            (M0f, _, 0x2a) if is_scalar => FromGeneral,
            (M0f, _, 0x2c | 0x2d) if is_scalar => ToGeneral,
            (M0f, Bare | P66, 0x2e | 0x2f) => Comparison,
            (M0f, Pf3 | Pf2, 0x12) | (M0f, Pf3, 0x16) | (M0f, _, 0x51..=0x53 | 0x5b) => Unary(16),
            (M0f, P66 | Pf3 | Pf2, 0x70) => Unary(16),
            (M0f, Bare, 0x5a) | (M0f, Pf3, 0xe6) => Unary(8),
            (M0f, P66, 0x5a) | (M0f, P66 | Pf2, 0xe6) => Narrowing,
            (M0f, Bare | P66, 0x14 | 0x15 | 0x54..=0x5f | 0xc2 | 0xc6) => Binary,
            (M0f, P66 | Pf2, 0x7c | 0x7d | 0xd0) => Binary,
            (_, Bare | Pf3 | Pf2, _) => return None,
            (M0f, _, 0x71..=0x73) if !self.is_in_memory() => ShiftByImmediate,
            (M0f, _, 0xd1..=0xd3 | 0xe1 | 0xe2 | 0xf1..=0xf3) => Shift,
            (M0f, _, 0x60..=0x6d | 0x74..=0x76 | 0xd4 | 0xd5 | 0xd8..=0xe5 | 0xe8..=0xef) => Binary,
            (M0f, _, 0xf4..=0xf6 | 0xf8..=0xfe) => Binary,
            (M38, _, 0x00..=0x0b | 0x28 | 0x29 | 0x2b | 0x37..=0x40 | 0xdc..=0xdf) => Binary,
            (M38, _, 0x1c..=0x1e) | (M3a, _, 0x08 | 0x09) => Unary(16),
            (M38, _, 0x20..=0x25 | 0x30..=0x35) => Unary([8, 4, 2, 8, 4, 8][usize::from(self.opcode & 7)]),
            (M38, _, 0x41 | 0xdb) | (M3a, _, 0xdf) if is_short => Unary(16),
            (M3a, _, 0x0a | 0x0b) => Scalar,
            (M3a, _, 0x02) if !self.is_wide => Binary,
            (M3a, _, 0x0c..=0x0f | 0x40 | 0x42 | 0x44) => Binary,
            (M3a, _, 0x21 | 0x41) if is_short => Binary,
            (M3a, _, 0x60..=0x63) if is_short => Comparison,
            _ => return None,
        })
    }

    /// The twin's bytes, for one half. Its operands do not matter.
    fn twin(&self, half: u8, is_wide: bool) -> Vec<u8> {
        let (prefix, escape): (&[u8], &[u8]) = (
            [&[][..], &[0x66], &[0xf3], &[0xf2]][self.prefix as usize],
            [&[0x0f][..], &[0x0f, 0x38], &[0x0f, 0x3a]][self.map as usize],
        );
        // `vpblendd` is `vblendps` by another name.
        let opcode = if (self.map, self.opcode) == (M3a, 0x02) { 0x0c } else { self.opcode };
        let bits_of_each_half = match (self.map, self.prefix, opcode) {
            (M3a, _, 0x0c) => 4,
            (M3a, _, 0x42) => 3,
            (M3a, _, 0x0d) | (M0f, P66, 0xc6) => 2,
            _ => 0,
        };
        let rest = [opcode, 0xc0 | self.register << 3, self.immediate >> (half * bits_of_each_half)];
        [prefix, if is_wide { &[0x48] } else { &[] }, escape, &rest].concat()
    }
}

impl Vex<'_, '_> {
    pub fn as_twin(&mut self) -> Result {
        let (encoding, general) = (self.encoding, self.general_width());
        let form = encoding.form().ok_or(Unsupported)?;
        if matches!(form, Unary(_) | Narrowing | ToGeneral | Comparison) {
            self.refuse_extra()?;
        }
        let first = match form {
            Unary(_) | Narrowing | ToGeneral => [Value::ZERO; 4],
            ShiftByImmediate => self.source(self.size()),
            Comparison => self.vector(encoding.register, 16),
            _ => self.vector(self.extra(), self.size()),
        };
        let [low, high] = [0, 2].map(|lane| [first[lane], first[lane + 1]]);
        let lanes = match form {
            FromGeneral => {
                let number = self.general_source(general);
                let second = self.code.hold(1, general / 8, [number, Value::ZERO])?;
                self.run_twin(0, 16, low, second)?.to_vec()
            }
            ToGeneral => {
                let second = self.whole_operand()?;
                let [number, _] = self.run_twin(0, general / 8, low, second)?;
                return self.set_general(number);
            }
            Comparison => {
                let second = self.whole_operand()?;
                self.run_twin(0, 16, low, second)?;
                if matches!(encoding.opcode, 0x60 | 0x62) {
                    let mask = self.vector(0, 16);
                    self.set_vector(0, &mask);
                }
                return Ok(());
            }
            _ if form == Scalar || !encoding.is_long && form != ShiftByImmediate => {
                let second = self.whole_operand()?;
                self.run_twin(0, 16, low, second)?.to_vec()
            }
            _ => self.by_halves(form, [low, high])?,
        };
        self.set_vector(if form == ShiftByImmediate { self.extra() } else { encoding.register }, &lanes);
        Ok(())
    }

    /// The operand, of which the twin reads as much as it would anyway.
    fn whole_operand(&mut self) -> Result<Place> {
        match self.encoding.operand {
            Operand::Memory(addressing) => Ok(Place::memory(self.address(addressing), 16)),
            Operand::Register(number) => {
                let [low, high, ..] = self.vector(number, 16);
                self.code.hold(1, 16, [low, high])
            }
        }
    }

    fn by_halves(&mut self, form: Form, firsts: [Lanes; 2]) -> Result<Vec<Value>> {
        let (source, step) = match form {
            ShiftByImmediate => ([self.code.graph.constant(self.encoding.immediate.into()); 4], 0),
            Shift => (self.source(16), 0),
            Unary(bytes) => (self.source(2 * bytes), bytes),
            _ => (self.source(32), 16),
        };
        let mut lanes = Vec::with_capacity(4);
        for (half, first) in (0..self.size() / 16).zip(firsts) {
            let second = [0, 64].map(|low| self.code.graph.window(&source, 8 * i64::from(half * step) + low));
            let second = self.code.hold(1, 16, second)?;
            let result = self.run_twin(half, 16, first, second)?;
            lanes.extend(&result[..if form == Narrowing { 1 } else { 2 }]);
        }
        Ok(lanes)
    }

    /// What the twin leaves in its first operand, which has `size` bytes.
    fn run_twin(&mut self, half: u8, size: u8, first: Lanes, second: Place) -> Result<Lanes> {
        let bytes = self.encoding.twin(half, self.general_width() == 64);
        if half == 0 {
            require(self.code.decoded.decode(&bytes, self.cpu.context).is_some())?;
        }
        let (first, prefixes) =
            (self.code.hold(0, size, first)?, Prefixes::scan(&bytes, self.cpu.layout.is_64_bit()));
        Instruction {
            operands: Some([first, second]),
            is_twin: true,
            ..Instruction::new(self.cpu, self.code, prefixes, &bytes)
        }
        .translate_twin()?;
        self.code.read_lanes(first)
    }
}
