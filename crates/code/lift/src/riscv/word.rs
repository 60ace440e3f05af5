//! The fields of an instruction of four bytes, under the manual's names.

use surely_ir::sign_extend;

pub mod opcode {
    pub const LOAD: u32 = 0b000_0011;
    pub const LOAD_FP: u32 = 0b000_0111;
    pub const MISC_MEM: u32 = 0b000_1111;
    pub const OP_IMM: u32 = 0b001_0011;
    pub const AUIPC: u32 = 0b001_0111;
    pub const OP_IMM_32: u32 = 0b001_1011;
    pub const STORE: u32 = 0b010_0011;
    pub const STORE_FP: u32 = 0b010_0111;
    pub const AMO: u32 = 0b010_1111;
    pub const OP: u32 = 0b011_0011;
    pub const LUI: u32 = 0b011_0111;
    pub const OP_32: u32 = 0b011_1011;
    pub const MADD: u32 = 0b100_0011;
    pub const MSUB: u32 = 0b100_0111;
    pub const NMSUB: u32 = 0b100_1011;
    pub const NMADD: u32 = 0b100_1111;
    pub const OP_FP: u32 = 0b101_0011;
    pub const BRANCH: u32 = 0b110_0011;
    pub const JALR: u32 = 0b110_0111;
    pub const JAL: u32 = 0b110_1111;
    pub const SYSTEM: u32 = 0b111_0011;
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Word(pub u32);

impl Word {
    pub const ECALL: Self = Self(0x0000_0073);
    pub const EBREAK: Self = Self(0x0010_0073);
    /// A write to the read-only `cycle`, which assemblers call `unimp`.
    pub const ILLEGAL: Self = Self(0xc000_1073);

    /// Bits `high` down to `low`.
    pub fn bits(self, high: u8, low: u8) -> u32 {
        self.0 << (31 - high) >> (31 - high + low)
    }

    /// A number whose bits are scattered: these ranges side by side, the most significant first.
    #[inline(always)]
    pub fn gather<const COUNT: usize>(self, ranges: [(u8, u8); COUNT]) -> u32 {
        ranges.iter().fold(0, |above, &(high, low)| above << (high - low + 1) | self.bits(high, low))
    }

    pub fn opcode(self) -> u32 {
        self.bits(6, 0)
    }

    pub fn rd(self) -> u32 {
        self.bits(11, 7)
    }

    pub fn funct3(self) -> u32 {
        self.bits(14, 12)
    }

    pub fn rs1(self) -> u32 {
        self.bits(19, 15)
    }

    pub fn rs2(self) -> u32 {
        self.bits(24, 20)
    }

    pub fn funct7(self) -> u32 {
        self.bits(31, 25)
    }

    pub fn funct5(self) -> u32 {
        self.bits(31, 27)
    }

    pub fn immediate(self) -> i64 {
        sign_extend(self.bits(31, 20).into(), 12)
    }

    pub fn upper_immediate(self) -> i64 {
        sign_extend(self.bits(31, 12).into(), 20) << 12
    }

    pub fn store_offset(self) -> i64 {
        sign_extend(self.gather([(31, 25), (11, 7)]).into(), 12)
    }

    pub fn branch_offset(self) -> i64 {
        2 * sign_extend(self.gather([(31, 31), (7, 7), (30, 25), (11, 8)]).into(), 12)
    }

    pub fn jump_offset(self) -> i64 {
        2 * sign_extend(self.gather([(31, 31), (19, 12), (20, 20), (30, 21)]).into(), 20)
    }
}
