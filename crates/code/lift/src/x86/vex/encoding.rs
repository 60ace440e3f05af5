//! The fields of an instruction that has a VEX prefix.

use crate::block::Refusal;
use crate::x86::features::Feature::{self, *};

/// The opcode maps, by the escapes that they have without VEX.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Map {
    M0f,
    M38,
    M3a,
}

/// The prefix that is part of the opcode.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Prefix {
    Bare,
    P66,
    Pf3,
    Pf2,
}

use Map::*;
use Prefix::*;

#[derive(Clone, Copy)]
pub enum Base {
    Absent,
    Register(u8),
    NextInstruction,
}

#[derive(Clone, Copy)]
pub struct Addressing {
    pub base: Base,
    /// As it is encoded, with the logarithm of its scale. For a gather it is a vector register.
    pub index: Option<(u8, u8)>,
    pub displacement: i32,
}

#[derive(Clone, Copy)]
pub enum Operand {
    Register(u8),
    Memory(Addressing),
}

#[derive(Clone, Copy)]
pub struct Encoding {
    pub map: Map,
    pub opcode: u8,
    pub prefix: Prefix,
    /// `VEX.L`: whether vectors have 256 bits.
    pub is_long: bool,
    /// `VEX.W`.
    pub is_wide: bool,
    /// `ModRM.reg`.
    pub register: u8,
    /// `VEX.vvvv`, which is zero where it names nothing.
    pub extra: u8,
    /// `ModRM.r/m`.
    pub operand: Operand,
    pub immediate: u8,
    pub length: usize,
}

impl Encoding {
    /// `code` starts at the VEX prefix.
    pub fn decode(code: &[u8], is_64_bit: bool) -> Result<Self, Refusal> {
        let mut bytes = code.iter().copied();
        let mut next = || bytes.next().ok_or(Refusal::Truncated);
        let (is_short, second) = (next()? == 0xc5, next()?);
        let (first, last) = if is_short { (second & 0x80 | 0x61, second & 0x7f) } else { (second, next()?) };
        let map =
            *[M0f, M38, M3a].get(usize::from(first & 31).wrapping_sub(1)).ok_or(Refusal::Undecodable)?;
        let [r, x, b] = [7, 6, 5].map(|bit| if is_64_bit { (!first >> bit & 1) << 3 } else { 0 });
        let opcode = next()?;
        let modrm = if (map, opcode) == (M0f, 0x77) { 0xc0 } else { next()? };
        let (mode, mut base, mut index) = (modrm >> 6, modrm & 7, None);
        let operand = if mode == 3 {
            Operand::Register(b | base)
        } else {
            if base == 4 {
                let sib = next()?;
                (base, index) = (sib & 7, Some((x | sib >> 3 & 7, sib >> 6)));
            }
            let base = match (mode, base) {
                (0, 5) if is_64_bit && index.is_none() => Base::NextInstruction,
                (0, 5) => Base::Absent,
                _ => Base::Register(b | base),
            };
            let displacement = match (mode, base) {
                (0, Base::Register(_)) => 0,
                (1, _) => (next()? as i8).into(),
                _ => i32::from_le_bytes([next()?, next()?, next()?, next()?]),
            };
            Operand::Memory(Addressing { base, index, displacement })
        };
        let has_immediate = matches!((map, opcode), (M3a, _) | (M0f, 0x70..=0x73 | 0xc2 | 0xc4..=0xc6));
        let immediate = if has_immediate { next()? } else { 0 };
        Ok(Self {
            map,
            opcode,
            prefix: [Bare, P66, Pf3, Pf2][usize::from(last & 3)],
            is_long: last & 4 != 0,
            is_wide: last & 0x80 != 0,
            register: r | modrm >> 3 & 7,
            extra: !last >> 3 & 15,
            operand,
            immediate,
            length: code.len() - bytes.len(),
        })
    }

    pub fn is_in_memory(&self) -> bool {
        matches!(self.operand, Operand::Memory(_))
    }

    /// The newest extension that the instruction needs.
    pub fn feature(&self) -> Feature {
        let if_long = |long, short| if self.is_long { long } else { short };
        match (self.map, self.opcode) {
            (M0f, 0x41..=0x4b | 0x90..=0x99) | (M3a, 0x30..=0x33) => Avx512,
            (M0f, 0x6f | 0x77 | 0x7c..=0x7f | 0xe6 | 0xe7 | 0xf0) | (M38, 0x2c..=0x2f) => Avx,
            (M0f, 0x60..=0x76 | 0xd1..) | (M38, ..=0x0b | 0x1c..=0x40) if self.opcode != 0x36 => {
                if_long(Avx2, Avx)
            }
            (M3a, 0x0e | 0x0f | 0x42 | 0x4c) => if_long(Avx2, Avx),
            (M38, 0x18 | 0x19) if !self.is_in_memory() => Avx2,
            (M38, 0x16 | 0x36 | 0x45..=0x47 | 0x58..=0x5a | 0x78 | 0x79 | 0x8c..=0x93) => Avx2,
            (M3a, ..=0x02 | 0x38 | 0x39 | 0x46) => Avx2,
            (M38, 0x13) | (M3a, 0x1d) => F16c,
            (M38, 0x50..=0x53) => AvxVnni,
            (M38, 0x96..=0x9f | 0xa6..=0xaf | 0xb6..=0xbf) => Fma,
            (M38, 0xcf) | (M3a, 0xce | 0xcf) => Gfni,
            (M38, 0xdb..=0xdf) | (M3a, 0xdf) => if_long(WideAes, Aes),
            (M3a, 0x44) => if_long(WidePclmul, Pclmul),
            (M3a, 0x5c..=0x5f | 0x68..=0x7f) => Fma4,
            (M38, 0xf2 | 0xf3) => Bmi1,
            (M38, 0xf7) if self.prefix == Bare => Bmi1,
            (M38, 0xf5..=0xf7) | (M3a, 0xf0) => Bmi2,
            _ => Avx,
        }
    }
}
