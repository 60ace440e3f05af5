//! From bytes to a [`Form`], by the opcode maps of Intel's manual (volume 2, appendix A).

use surely_ir::BinaryOp::{self, Add, And, Or, Subtract, Xor};
use surely_ir::{Slot, Transfer, Width};

use super::Operation::*;
use super::operand::{Address, Base, Operand};
use super::{Form, Operation};
use crate::x86::prefixes::{CS, DS, FS, GS, Prefixes};
use crate::x86::registers::{RAX, RCX, RDX};
use crate::x86::shift::Shift;
use crate::x86::vector::Sign;

const REPEAT: u8 = 0xf3;
const NONE: Operand = Operand::None;

type Decoded = Option<(Operation, Operand, Operand)>;

impl Form {
    /// `None` leaves the instruction to the specification, as does one that runs past `code`.
    #[inline]
    pub fn decode(code: &[u8], prefixes: &Prefixes, width: Width) -> Option<Self> {
        let size = match (prefixes.is_wide(), prefixes.short_operands) {
            (true, _) => 8,
            (_, true) => 2,
            _ => 4,
        };
        let mut decoder =
            Decoder { rest: code.get(prefixes.length..)?, prefixes, size, pointer_size: width / 8 };
        let (operation, first, second) = decoder.instruction()?;
        let suits_segment = match (prefixes.segment, operation) {
            (None | Some(DS), _) | (Some(CS), Nothing) => true,
            (Some(FS | GS), _) => !matches!(operation, LoadAddress),
            _ => false,
        };
        let length = code.len() - decoder.rest.len();
        (suits_segment && prefixes.are_plain()).then_some(Self {
            operation,
            operands: [first, second],
            length,
        })
    }
}

struct Decoder<'a> {
    rest: &'a [u8],
    prefixes: &'a Prefixes,
    /// Of most operands, in bytes.
    size: u8,
    pointer_size: u8,
}

impl Decoder<'_> {
    #[inline]
    fn instruction(&mut self) -> Decoded {
        match (self.byte()?, self.prefixes.repeat) {
            (0x0f, _) => self.escaped(),
            // Old compilers pad a return with the prefix.
            (opcode, None) | (opcode @ 0xc3, Some(REPEAT)) => self.plain(opcode),
            _ => None,
        }
    }

    #[inline]
    fn plain(&mut self, opcode: u8) -> Decoded {
        let (size, pointer_size) = (self.size, self.pointer_size);
        // The lowest bit of many opcodes chooses between bytes and words.
        let chosen = if opcode & 1 == 0 { 1 } else { size };
        // The stack and the instruction pointer keep their size only without that prefix.
        let is_usual = !self.prefixes.has_size_prefix;
        Some(match opcode {
            0x00..=0x3f if opcode & 7 < 4 => self.either_way(arithmetic(opcode >> 3)?, opcode, chosen)?,
            0x00..=0x3f if opcode & 7 < 6 => {
                (arithmetic(opcode >> 3)?, low_part(RAX, chosen), self.immediate(chosen)?)
            }
            0x40..=0x4f if pointer_size == 4 => {
                (Step(if opcode < 0x48 { Add } else { Subtract }), self.in_opcode(opcode, size), NONE)
            }
            0x50..=0x57 if is_usual => (Push, self.in_opcode(opcode, pointer_size), NONE),
            0x58..=0x5f if is_usual => (Pop, self.in_opcode(opcode, pointer_size), NONE),
            0x63 if size == 8 => self.with_register(MoveSigned, 8, 4)?,
            0x68 if is_usual => (Push, self.immediate(pointer_size)?, NONE),
            0x6a if is_usual => (Push, self.short_immediate(pointer_size)?, NONE),
            0x69 | 0x6b => {
                let (_, target, source) = self.with_register(Nothing, size, size)?;
                (Multiply(Some(self.signed(if opcode == 0x6b { 1 } else { size.min(4) })?)), target, source)
            }
            0x70..=0x7f => (JumpIf(opcode & 15, self.distance(1)?), NONE, NONE),
            0x80 | 0x81 => {
                let (extension, target) = self.group(chosen)?;
                (arithmetic(extension)?, target, self.immediate(chosen)?)
            }
            0x83 => {
                let (extension, target) = self.group(size)?;
                (arithmetic(extension)?, target, self.short_immediate(size)?)
            }
            0x84 | 0x85 => self.either_way(Compare(And), opcode, chosen)?,
            0x88..=0x8b => self.either_way(Move, opcode, chosen)?,
            0x8d => self.with_register(LoadAddress, size, size).filter(|form| is_memory(form.2))?,
            0x90 if !self.prefixes.extends_register() => (Nothing, NONE, NONE),
            0x98 => (MoveSigned, low_part(RAX, size), low_part(RAX, size / 2)),
            0x99 => (FillWithSign, low_part(RDX, size), low_part(RAX, size)),
            0xa8 | 0xa9 => (Compare(And), low_part(RAX, chosen), self.immediate(chosen)?),
            0xb0..=0xb7 => (Move, self.in_opcode(opcode, 1), self.immediate(1)?),
            0xb8..=0xbf => {
                (Move, self.in_opcode(opcode, size), Operand::Immediate { number: self.signed(size)?, size })
            }
            0xc0 | 0xc1 | 0xd0..=0xd3 => {
                let (extension, target) = self.group(chosen)?;
                let count = match opcode {
                    0xc0 | 0xc1 => self.immediate(1)?,
                    0xd0 | 0xd1 => Operand::Immediate { number: 1, size: 1 },
                    _ => low_part(RCX, 1),
                };
                (Operation::Shift(shift(extension)?), target, count)
            }
            0xc3 if is_usual => (Return, NONE, NONE),
            0xc6 | 0xc7 => {
                (Move, self.group(chosen).filter(|group| group.0 == 0)?.1, self.immediate(chosen)?)
            }
            0xc9 if is_usual => (Leave, NONE, NONE),
            0xe8 => (GoNear(Transfer::Call, self.distance(4)?), NONE, NONE),
            0xe9 => (GoNear(Transfer::Jump, self.distance(4)?), NONE, NONE),
            0xeb => (GoNear(Transfer::Jump, self.distance(1)?), NONE, NONE),
            0xf6 | 0xf7 => match self.group(chosen)? {
                (0, target) => (Compare(And), target, self.immediate(chosen)?),
                (2, target) => (Not, target, NONE),
                (3, target) => (Negate, target, NONE),
                (6, source) => (Divide(Sign::Unsigned), source, NONE),
                (7, source) => (Divide(Sign::Signed), source, NONE),
                _ => return None,
            },
            0xfe | 0xff => match self.rest.first()? >> 3 & 7 {
                0 => (Step(Add), self.group(chosen)?.1, NONE),
                1 => (Step(Subtract), self.group(chosen)?.1, NONE),
                _ if opcode == 0xfe || !is_usual => return None,
                2 => (Go(Transfer::Call), self.group(pointer_size)?.1, NONE),
                4 => (Go(Transfer::Jump), self.group(pointer_size)?.1, NONE),
                6 => (Push, self.group(pointer_size)?.1, NONE),
                _ => return None,
            },
            _ => return None,
        })
    }

    fn escaped(&mut self) -> Decoded {
        let (opcode, size) = (self.byte()?, self.size);
        Some(match (opcode, self.prefixes.repeat) {
            // `endbr64` and `endbr32`.
            (0x1e, Some(REPEAT)) if self.prefixes.length == 1 => {
                matches!(self.byte()?, 0xfa | 0xfb).then_some((Nothing, NONE, NONE))?
            }
            (0x1f, None) => self.group(size).filter(|group| group.0 == 0).map(|_| (Nothing, NONE, NONE))?,
            (0x40..=0x4f, None) => self.with_register(MoveIf(opcode & 15), size, size)?,
            (0x80..=0x8f, None) => (JumpIf(opcode & 15, self.distance(4)?), NONE, NONE),
            (0x90..=0x9f, None) => (SetIf(opcode & 15), self.group(1)?.1, NONE),
            (0xaf, None) => self.with_register(Multiply(None), size, size)?,
            (0xb6 | 0xb7, None) if size > opcode - 0xb5 => self.with_register(Move, size, opcode - 0xb5)?,
            (0xbe | 0xbf, None) if size > opcode - 0xbd => {
                self.with_register(MoveSigned, size, opcode - 0xbd)?
            }
            _ => self.vector(opcode)?,
        })
    }

    /// Those of SSE2 with which compilers and C libraries fill, copy and search memory.
    fn vector(&mut self, opcode: u8) -> Decoded {
        let selector = match (self.prefixes.has_size_prefix, self.prefixes.repeat) {
            (false, repeat) => repeat.unwrap_or(0),
            (true, None) => 0x66,
            _ => return None,
        };
        let (operation, is_store, size) = match (selector, opcode) {
            (0, 0x10 | 0x11) | (REPEAT, 0x6f | 0x7f) => (Move, matches!(opcode, 0x11 | 0x7f), 16),
            (0, 0x28 | 0x29) | (0x66, 0x6f | 0x7f) => (Vector(b"movaps"), matches!(opcode, 0x29 | 0x7f), 16),
            (0x66, 0x6e | 0x7e) => return self.move_between_files(opcode == 0x7e),
            (REPEAT, 0x7e) if !self.prefixes.is_wide() => (Move, false, 8),
            (0x66, 0xd6) if *self.rest.first()? < 0xc0 => (Move, true, 8),
            (0, 0x57) | (0x66, 0xef) => (Vector(b"pxor"), false, 16),
            (0x66, 0x62) => (Vector(b"punpckldq"), false, 16),
            (0x66, 0x6c) => (Vector(b"punpcklqdq"), false, 16),
            (0x66, 0x74) => (Vector(b"pcmpeqb"), false, 16),
            (0x66, 0xd4) => (Vector(b"paddq"), false, 16),
            (0x66, 0xdb) => (Vector(b"pand"), false, 16),
            (0x66, 0xeb) => (Vector(b"por"), false, 16),
            _ => return None,
        };
        let (number, other) = self.mod_rm(size, |_, number| Operand::Vector { number, size })?;
        Some(if is_store {
            (operation, other, Operand::Vector { number, size })
        } else {
            (operation, Operand::Vector { number, size: 16 }, other)
        })
    }

    /// `movd` and `movq`, between a vector register and a general one or memory.
    fn move_between_files(&mut self, is_store: bool) -> Decoded {
        let size = self.size.max(4);
        let (number, other) = self.register_or_memory(size)?;
        Some(if is_store {
            (Move, other, Operand::Vector { number, size })
        } else {
            (Move, Operand::Vector { number, size: 16 }, other)
        })
    }

    /// The second bit of the opcode says whether the register comes first.
    #[inline(always)]
    fn either_way(&mut self, operation: Operation, opcode: u8, size: u8) -> Decoded {
        let (_, register, other) = self.with_register(operation, size, size)?;
        Some(if opcode & 2 == 0 { (operation, other, register) } else { (operation, register, other) })
    }

    #[inline(always)]
    fn with_register(&mut self, operation: Operation, size: u8, source_size: u8) -> Decoded {
        let (number, source) = self.register_or_memory(source_size)?;
        Some((operation, self.general(number, size), source))
    }

    /// An extension of the opcode, and an operand.
    #[inline(always)]
    fn group(&mut self, size: u8) -> Option<(u8, Operand)> {
        self.register_or_memory(size).map(|(number, operand)| (number & 7, operand))
    }

    fn register_or_memory(&mut self, size: u8) -> Option<(u8, Operand)> {
        self.mod_rm(size, |this, number| this.general(number, size))
    }

    /// The register field of a ModRM byte, and the other operand.
    #[inline(always)]
    fn mod_rm(&mut self, size: u8, register: impl Fn(&Self, u8) -> Operand) -> Option<(u8, Operand)> {
        let (byte, rex) = (self.byte()?, self.prefixes.rex);
        let (mode, field, mut base) = (byte >> 6, byte >> 3 & 7 | (rex & 4) << 1, byte & 7);
        if mode == 3 {
            return Some((field, register(self, base | (rex & 1) << 3)));
        }
        let (has_index_byte, mut index) = (base == 4, None);
        if has_index_byte {
            let byte = self.byte()?;
            let number = byte >> 3 & 7 | (rex & 2) << 2;
            (base, index) = (byte & 7, (number != 4).then_some((Slot(number), 1 << (byte >> 6))));
        }
        let (base, displacement) = match (mode, base) {
            (0, 5) if self.pointer_size == 8 && !has_index_byte => (Base::NextInstruction, self.signed(4)?),
            (0, 5) => (Base::None, self.signed(4)?),
            _ => (Base::Register(Slot(base | (rex & 1) << 3)), self.signed(mode * mode)?),
        };
        let address = Address { base, index, displacement: displacement as i32 };
        Some((field, Operand::Memory { address, size }))
    }

    fn in_opcode(&self, opcode: u8, size: u8) -> Operand {
        self.general(opcode & 7 | (self.prefixes.rex & 1) << 3, size)
    }

    fn general(&self, number: u8, size: u8) -> Operand {
        let is_high = size == 1 && self.prefixes.rex == 0 && number >= 4;
        Operand::General { slot: Slot(if is_high { number - 4 } else { number }), skip: is_high.into(), size }
    }

    /// It has at most four bytes in the code.
    fn immediate(&mut self, size: u8) -> Option<Operand> {
        Some(Operand::Immediate { number: self.signed(size.min(4))?, size })
    }

    fn short_immediate(&mut self, size: u8) -> Option<Operand> {
        Some(Operand::Immediate { number: self.signed(1)?, size })
    }

    /// Of a transfer. One to the next instruction is no transfer at all, as the specification knows.
    fn distance(&mut self, size: u8) -> Option<i64> {
        self.signed(size).filter(|distance| *distance != 0 && !self.prefixes.has_size_prefix)
    }

    #[inline(always)]
    fn signed(&mut self, size: u8) -> Option<i64> {
        Some(match size {
            0 => 0,
            1 => i8::from_le_bytes(self.bytes()?).into(),
            2 => i16::from_le_bytes(self.bytes()?).into(),
            4 => i32::from_le_bytes(self.bytes()?).into(),
            _ => i64::from_le_bytes(self.bytes()?),
        })
    }

    fn byte(&mut self) -> Option<u8> {
        self.bytes().map(|[byte]| byte)
    }

    fn bytes<const N: usize>(&mut self) -> Option<[u8; N]> {
        let bytes;
        (bytes, self.rest) = self.rest.split_first_chunk()?;
        Some(*bytes)
    }
}

fn low_part(slot: Slot, size: u8) -> Operand {
    Operand::General { slot, skip: 0, size }
}

fn is_memory(operand: Operand) -> bool {
    matches!(operand, Operand::Memory { .. })
}

/// The two that read the carry are left out.
fn arithmetic(number: u8) -> Option<Operation> {
    const OPS: [Option<BinaryOp>; 7] =
        [Some(Add), Some(Or), None, None, Some(And), Some(Subtract), Some(Xor)];
    OPS.get(usize::from(number)).map_or(Some(Compare(Subtract)), |op| op.map(Calculate))
}

fn shift(extension: u8) -> Option<Shift> {
    Some(match extension {
        0 => Shift::RotateLeft,
        1 => Shift::RotateRight,
        4 => Shift::Left,
        5 => Shift::Right,
        7 => Shift::SignedRight,
        _ => return None,
    })
}
