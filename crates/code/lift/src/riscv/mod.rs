//! 64-bit RISC-V in user mode: RV64GC, with Zba, Zbb and Zbs.
//!
//! The encodings are so regular that a `match` on their fields is shorter and faster than a specification.
//! Reserved encodings are unsupported rather than illegal, since extensions keep giving them meanings.

mod branch;
mod compressed;
mod float;
mod integer;
mod memory;
mod registers;
mod system;
mod word;

use surely_ir::{Block, Mode, Processor, Register, Slot, Width};

use crate::block::{self, InstructionSet, Refusal};
use crate::graph::Graph;
use crate::pcode::{Flow, Result, Translator, Unsupported};
use crate::registers::RegisterFile;
use crate::sleigh::Specification;
use word::{Word, opcode};

pub struct RiscV {
    file: RegisterFile,
}

/// One instruction on its way into a block.
struct Instruction<'a, 'block> {
    code: &'a mut Translator<'block>,
    /// Expanded, if it was compressed.
    word: Word,
    /// The distances from the block's start to the instruction's start and end.
    start: i64,
    end: i64,
}

impl RiscV {
    pub fn new() -> Self {
        Self { file: registers::lay_out() }
    }
}

impl InstructionSet for RiscV {
    fn translator(&self) -> Translator<'_> {
        Translator::new(Specification::NONE, &self.file, Graph::new(64))
    }

    fn translate(
        &self,
        translator: &mut Translator,
        code: &[u8],
        start: usize,
        _: Mode,
    ) -> std::result::Result<usize, Refusal> {
        let code = &code[start..];
        let half = u16::from_le_bytes(*code.first_chunk().ok_or(Refusal::Truncated)?);
        let (word, length) = match half & 0b11 {
            0b11 => (Word(u32::from_le_bytes(*code.first_chunk().ok_or(Refusal::Truncated)?)), 4),
            _ => (compressed::expand(half).ok_or(Refusal::Undecodable)?, 2),
        };
        translator.flow = Flow::Next;
        let mut instruction =
            Instruction { code: translator, word, start: start as i64, end: (start + length) as i64 };
        let refusal = |Unsupported| Refusal::Named(format!("the encoding {:08x}", word.0).into(), length);
        instruction.perform().map(|()| length).map_err(refusal)
    }
}

impl Processor for RiscV {
    fn address_width(&self) -> Width {
        64
    }

    fn registers(&self) -> &[Register] {
        &self.file.registers
    }

    fn stack_pointer(&self) -> Slot {
        registers::general(registers::SP)
    }

    fn code_alignment(&self, _: Mode) -> u64 {
        2
    }

    fn lift(&self, code: &[u8], mode: Mode, ends_before: &dyn Fn(u64) -> bool) -> Block {
        block::lift(self, code, mode, ends_before)
    }
}

impl Instruction<'_, '_> {
    fn perform(&mut self) -> Result {
        match self.word.opcode() {
            opcode::LUI => self.load_upper(),
            opcode::AUIPC => self.add_upper_to_pc(),
            opcode::OP_IMM => self.with_immediate(),
            opcode::OP_IMM_32 => self.word_with_immediate(),
            opcode::OP => self.with_register(),
            opcode::OP_32 => self.word_with_register(),
            opcode::JAL => self.jump(),
            opcode::JALR => self.jump_to_register(),
            opcode::BRANCH => self.branch(),
            opcode::LOAD => self.load(),
            opcode::STORE => self.store(),
            opcode::AMO => self.atomic(),
            opcode::LOAD_FP => self.load_float(),
            opcode::STORE_FP => self.store_float(),
            opcode::OP_FP => self.float(),
            opcode::MADD | opcode::MSUB | opcode::NMSUB | opcode::NMADD => self.multiply_add(),
            opcode::MISC_MEM => self.fence(),
            opcode::SYSTEM => self.system(),
            _ => Err(Unsupported),
        }
    }
}
