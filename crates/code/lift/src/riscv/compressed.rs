//! The instructions of two bytes, each of which is short for one of four.

use super::registers::{RA, SP, ZERO};
use super::word::Word;
use super::word::opcode::*;

/// What an instruction is short for, unless it is reserved.
pub fn expand(half: u16) -> Option<Word> {
    let half = Word(half.into());
    match half.bits(1, 0) {
        0b00 => first_quadrant(half),
        0b01 => second_quadrant(half),
        _ => third_quadrant(half),
    }
}

/// Accesses through the eight popular registers.
fn first_quadrant(half: Word) -> Option<Word> {
    let (base, data) = popular_registers(half);
    let (words, doubles) = (half.gather([(5, 5), (12, 10), (6, 6)]), half.gather([(6, 5), (12, 10)]));
    Some(match half.bits(15, 13) {
        0b000 if half.0 == 0 => Word::ILLEGAL,
        0b000 => i_type(OP_IMM, 0, data, SP, 4 * nonzero(half.gather([(10, 7), (12, 11), (5, 5), (6, 6)]))?),
        0b001 => i_type(LOAD_FP, 3, data, base, 8 * doubles),
        0b010 => i_type(LOAD, 2, data, base, 4 * words),
        0b011 => i_type(LOAD, 3, data, base, 8 * doubles),
        0b101 => s_type(STORE_FP, 3, base, data, 8 * doubles),
        0b110 => s_type(STORE, 2, base, data, 4 * words),
        0b111 => s_type(STORE, 3, base, data, 8 * doubles),
        _ => return None,
    })
}

/// Arithmetic and branches.
fn second_quadrant(half: Word) -> Option<Word> {
    let (rd, immediate) = (half.rd(), signed(half.gather([(12, 12), (6, 2)]), 6));
    Some(match half.bits(15, 13) {
        0b000 => i_type(OP_IMM, 0, rd, rd, immediate),
        0b001 => i_type(OP_IMM_32, 0, nonzero(rd)?, rd, immediate),
        0b010 => i_type(OP_IMM, 0, rd, ZERO, immediate),
        0b011 if rd == SP => {
            let steps = signed(half.gather([(12, 12), (4, 3), (5, 5), (2, 2), (6, 6)]), 6);
            i_type(OP_IMM, 0, SP, SP, nonzero(steps)? << 4)
        }
        0b011 => Word(nonzero(immediate)? << 12 | rd << 7 | LUI),
        0b100 => arithmetic(half, immediate)?,
        0b101 => {
            let steps = half.gather([(12, 12), (8, 8), (10, 9), (6, 6), (7, 7), (2, 2), (11, 11), (5, 3)]);
            Word(Word(signed(steps, 11)).gather([(19, 19), (9, 0), (10, 10), (18, 11)]) << 12 | JAL)
        }
        kind => {
            let steps = signed(half.gather([(12, 12), (6, 5), (2, 2), (11, 10), (4, 3)]), 8);
            let offset = Word(steps).gather([(11, 11), (9, 0), (10, 10)]);
            s_type(BRANCH, kind & 1, popular_registers(half).0, ZERO, offset)
        }
    })
}

fn arithmetic(half: Word, immediate: u32) -> Option<Word> {
    let (rd, rs2) = popular_registers(half);
    let combine = |opcode, funct7: u32, funct3| i_type(opcode, funct3, rd, rd, funct7 << 5 | rs2);
    Some(match (half.bits(11, 10), half.gather([(12, 12), (6, 5)])) {
        (0b00, _) => i_type(OP_IMM, 5, rd, rd, immediate & 63),
        (0b01, _) => i_type(OP_IMM, 5, rd, rd, 0x400 | immediate & 63),
        (0b10, _) => i_type(OP_IMM, 7, rd, rd, immediate),
        (_, 0b000) => combine(OP, 0x20, 0),
        (_, 0b001) => combine(OP, 0, 4),
        (_, 0b010) => combine(OP, 0, 6),
        (_, 0b011) => combine(OP, 0, 7),
        (_, 0b100) => combine(OP_32, 0x20, 0),
        (_, 0b101) => combine(OP_32, 0, 0),
        _ => return None,
    })
}

/// Accesses to the stack, and moves and jumps with any register.
fn third_quadrant(half: Word) -> Option<Word> {
    let (rd, rs2) = (half.rd(), half.bits(6, 2));
    let (loaded, stored) = (8 * half.gather([(4, 2), (12, 12), (6, 5)]), 8 * half.gather([(9, 7), (12, 10)]));
    Some(match half.bits(15, 13) {
        0b000 => i_type(OP_IMM, 1, rd, rd, half.gather([(12, 12), (6, 2)])),
        0b001 => i_type(LOAD_FP, 3, rd, SP, loaded),
        0b010 => i_type(LOAD, 2, nonzero(rd)?, SP, 4 * half.gather([(3, 2), (12, 12), (6, 4)])),
        0b011 => i_type(LOAD, 3, nonzero(rd)?, SP, loaded),
        0b100 => match (half.bits(12, 12), rd, rs2) {
            (0, _, ZERO) => i_type(JALR, 0, ZERO, nonzero(rd)?, 0),
            (0, ..) => i_type(OP, 0, rd, ZERO, rs2),
            (_, ZERO, ZERO) => Word::EBREAK,
            (_, _, ZERO) => i_type(JALR, 0, RA, rd, 0),
            _ => i_type(OP, 0, rd, rd, rs2),
        },
        0b101 => s_type(STORE_FP, 3, SP, rs2, stored),
        0b110 => s_type(STORE, 2, SP, rs2, 4 * half.gather([(8, 7), (12, 9)])),
        _ => s_type(STORE, 3, SP, rs2, stored),
    })
}

/// The manual's `rs1'` and `rs2'`.
fn popular_registers(half: Word) -> (u32, u32) {
    (8 + half.bits(9, 7), 8 + half.bits(4, 2))
}

fn nonzero(field: u32) -> Option<u32> {
    (field != 0).then_some(field)
}

fn signed(field: u32, width: u8) -> u32 {
    surely_ir::sign_extend(field.into(), width) as u32
}

/// Also makes an R-type, whose `funct7` and `rs2` are where this has its immediate.
fn i_type(opcode: u32, funct3: u32, rd: u32, rs1: u32, immediate: u32) -> Word {
    Word(immediate << 20 | rs1 << 15 | funct3 << 12 | rd << 7 | opcode)
}

fn s_type(opcode: u32, funct3: u32, rs1: u32, rs2: u32, offset: u32) -> Word {
    i_type(opcode, funct3, offset & 31, rs1, offset & !31 | rs2)
}
