//! Encodings for AArch64. The code keeps to the registers that a function may change.

use surely_ir::float::Rounding;
use surely_ir::{mask, sign_extend};

use super::Source::{Constant, Memory, Register};
use super::{A, Assembler, Binary, Buffer, CONTEXT, Condition, Float, Label, Mem, Reg, Source, Test, Unary};

// A `Reg` is the register of its number. These hold operands that were not in one, and an address.
const LEFT: u32 = 15;
const RIGHT: u32 = 16;
const ADDRESS: u32 = 17;
const ZERO: u32 = 31;

// Opcodes for 4 bytes. `size` makes them those for 8.
const ADD: u32 = 0x0b00_0000;
const SUBTRACT: u32 = 0x4b00_0000;
const AND: u32 = 0x0a00_0000;
const OR: u32 = 0x2a00_0000;
const XOR: u32 = 0x4a00_0000;
const SETS_FLAGS: u32 = 0x2000_0000;
const AND_SETTING_FLAGS: u32 = 0x6a00_0000;
const STORE: u32 = 0x3800_0000;
const LOAD: u32 = 0x3840_0000;
const JUMP: u32 = 0x1400_0000;
const JUMP_ON: u32 = 0x5400_0000;
const IF_NEGATIVE: u32 = 4;

fn size(bytes: u8) -> u32 {
    u32::from(bytes == 8) << 31
}

fn number(register: Reg) -> u32 {
    register.0.into()
}

fn code(condition: Condition) -> u32 {
    match condition {
        Condition::Equal | Condition::Disjoint => 0,
        Condition::NotEqual | Condition::Overlaps => 1,
        Condition::AboveOrEqual => 2,
        Condition::Below => 3,
        Condition::Above => 8,
        Condition::BelowOrEqual => 9,
        Condition::GreaterOrEqual => 10,
        Condition::Less => 11,
        Condition::Greater => 12,
        Condition::LessOrEqual => 13,
    }
}

#[derive(Default)]
pub(in crate::jit) struct Encoder(Buffer);

impl Encoder {
    fn put(&mut self, opcode: u32, to: u32, left: u32, right: u32) {
        self.0.put(&(opcode | right << 16 | left << 5 | to).to_le_bytes());
    }

    /// `movz` or `movn`, and `movk` for each quarter that is then wrong.
    fn constant(&mut self, to: u32, constant: u64) {
        let quarter = |index: u32| u32::from((constant >> (16 * index)) as u16);
        let (filler, start) = if quarter(3) == 0xffff { (0xffff, 0x9280_0000) } else { (0, 0xd280_0000) };
        self.put(start, to, quarter(0) ^ filler, 0);
        for index in (1..4).filter(|&index| quarter(index) != filler) {
            self.put(0xf280_0000 | index << 21, to, quarter(index), 0);
        }
    }

    fn access(&mut self, opcode: u32, bytes: u8, register: u32, Mem { base, index, displacement }: Mem) {
        let (opcode, mut base, bytes) = (opcode | bytes.ilog2() << 30, number(base), i32::from(bytes));
        if let Some((index, shift)) = index {
            self.put(size(8) | ADD | u32::from(shift) << 10, ADDRESS, base, number(index));
            base = ADDRESS;
        }
        if displacement % bytes == 0 && (0..4096).contains(&(displacement / bytes)) {
            self.put(opcode | 1 << 24 | ((displacement / bytes) as u32) << 10, register, base, 0);
        } else if (-256..256).contains(&displacement) {
            self.put(opcode | (displacement as u32 & 0x1ff) << 12, register, base, 0);
        } else {
            assert!(index.is_none(), "a table is within reach of its base");
            self.constant(ADDRESS, displacement as u64);
            self.put(opcode | 0x0020_6800, register, base, ADDRESS);
        }
    }

    fn load_into(&mut self, bytes: u8, to: u32, from: Source) {
        match from {
            Constant(constant) => self.constant(to, constant & mask(8 * bytes)),
            Memory(memory) => self.access(LOAD, bytes, to, memory),
            Register(from) if bytes == 8 && number(from) == to => {}
            Register(from) if bytes >= 4 => self.put(size(bytes) | OR, to, ZERO, number(from)),
            Register(from) => self.put(0x5300_0000 | (8 * u32::from(bytes) - 1) << 10, to, number(from), 0),
        }
    }

    fn load_signed_into(&mut self, bytes: u8, to: u32, from: Source) {
        let from = self.register(bytes.max(4), to, from, bytes);
        self.put(0x9340_0000 | (8 * u32::from(bytes) - 1) << 10, to, from, 0);
    }

    /// The register that has an operand of `bytes`, for an instruction that reads `wanted`.
    fn register(&mut self, wanted: u8, spare: u32, source: Source, bytes: u8) -> u32 {
        match source {
            Register(register) if wanted == bytes => number(register),
            _ => {
                self.load_into(bytes, spare, source);
                spare
            }
        }
    }

    fn operands(&mut self, bytes: u8, left: Source, right: Source) -> (u32, u32) {
        (self.register(bytes.max(4), LEFT, left, bytes), self.register(bytes.max(4), RIGHT, right, bytes))
    }

    /// An addition or a subtraction, whose constant may fit in the instruction.
    fn sum(&mut self, opcode: u32, bytes: u8, to: u32, left: u32, right: Source) {
        let amount = if let Constant(constant) = right { sign_extend(constant, 8 * bytes) } else { i64::MAX };
        if amount.unsigned_abs() < 4096 {
            let opcode = (opcode ^ u32::from(amount < 0) << 30) & !ADD | 0x1100_0000;
            return self.put(size(bytes) | opcode | (amount.unsigned_abs() as u32) << 10, to, left, 0);
        }
        let right = self.register(bytes, RIGHT, right, bytes);
        self.put(size(bytes) | opcode, to, left, right);
    }
}

impl Assembler for Encoder {
    fn is_supported() -> bool {
        cfg!(all(target_arch = "aarch64", target_endian = "little"))
    }

    fn has_multiply_add() -> bool {
        true
    }

    fn buffer(&mut self) -> &mut Buffer {
        &mut self.0
    }

    fn patch(code: &mut [u8], distance: i32) {
        let (opcode, words) = (u32::from_le_bytes([code[0], code[1], code[2], code[3]]), distance >> 2);
        assert!(words.unsigned_abs() < 1 << 18, "a superblock is far shorter than a megabyte");
        let field = if opcode == JUMP { words as u32 & 0x3ff_ffff } else { (words as u32 & 0x7_ffff) << 5 };
        code[..4].copy_from_slice(&(opcode | field).to_le_bytes());
    }

    fn prologue(&mut self) {
        self.load(8, CONTEXT, Reg(0));
        self.load(8, A, Reg(1));
    }

    fn epilogue(&mut self) {
        self.load(8, Reg(0), A);
        self.put(0xd65f_0000, 0, 30, 0);
    }

    fn load(&mut self, bytes: u8, to: Reg, from: impl Into<Source>) {
        self.load_into(bytes, number(to), from.into());
    }

    fn load_signed(&mut self, bytes: u8, to: Reg, from: impl Into<Source>) {
        self.load_signed_into(bytes, number(to), from.into());
    }

    fn load_address(&mut self, to: Reg, Mem { base, index, displacement }: Mem) {
        let (index, shift) = index.map_or((ZERO, 0), |(index, shift)| (number(index), shift));
        self.put(size(8) | ADD | u32::from(shift) << 10, number(to), number(base), index);
        self.sum(ADD, 8, number(to), number(to), Constant(displacement as u64));
    }

    fn store(&mut self, bytes: u8, to: Mem, from: impl Into<Source>) {
        let from = match from.into() {
            Constant(0) => ZERO,
            from => self.register(bytes, LEFT, from, bytes),
        };
        self.access(STORE, bytes, from, to);
    }

    fn add_to(&mut self, to: Mem, amount: i32, if_negative: Option<Label>) {
        self.access(LOAD, 8, LEFT, to);
        self.sum(ADD | SETS_FLAGS, 8, LEFT, LEFT, Constant(amount as u64));
        self.access(STORE, 8, LEFT, to);
        if let Some(label) = if_negative {
            self.0.put_jump(&(JUMP_ON | IF_NEGATIVE).to_le_bytes(), label);
        }
    }

    fn unary(&mut self, op: Unary, to: Reg, from: impl Into<Source>) {
        let (to, from) = (number(to), self.register(8, LEFT, from.into(), 8));
        match op {
            Unary::LeadingZeros => self.put(0xdac0_1000, to, from, 0),
            Unary::TrailingZeros => {
                self.put(0xdac0_0000, to, from, 0);
                self.put(0xdac0_1000, to, to, 0);
            }
            // `fmov`, `cnt`, `addv`, and `fmov` back.
            Unary::CountOnes => {
                self.put(0x9e67_0000, 0, from, 0);
                self.put(0x0e20_5800, 0, 0, 0);
                self.put(0x0e31_b800, 0, 0, 0);
                self.put(0x1e26_0000, to, 0, 0);
            }
        }
    }

    fn binary(&mut self, op: Binary, bytes: u8, to: Reg, left: impl Into<Source>, right: impl Into<Source>) {
        let (to, left, right) = (number(to), self.register(bytes, LEFT, left.into(), bytes), right.into());
        let opcode = match op {
            Binary::Add => return self.sum(ADD, bytes, to, left, right),
            Binary::Subtract => return self.sum(SUBTRACT, bytes, to, left, right),
            Binary::And => AND,
            Binary::Or => OR,
            Binary::Xor => XOR,
            Binary::Multiply => 0x1b00_7c00,
            Binary::ShiftLeft => 0x1ac0_2000,
            Binary::ShiftRight => 0x1ac0_2400,
            Binary::SignedShiftRight => 0x1ac0_2800,
            Binary::RotateRight => 0x1ac0_2c00,
            Binary::MultiplyHigh { is_signed } => 0x1b40_7c00 | u32::from(!is_signed) << 23,
            Binary::Divide { is_signed } | Binary::Remainder { is_signed } => {
                0x1ac0_0800 | u32::from(is_signed) << 10
            }
        };
        let right = self.register(bytes, RIGHT, right, bytes);
        if let Binary::Remainder { .. } = op {
            self.put(size(bytes) | opcode, ADDRESS, left, right);
            // `msub`
            return self.put(size(bytes) | 0x1b00_8000 | left << 10, to, ADDRESS, right);
        }
        self.put(size(bytes) | opcode, to, left, right);
    }

    fn float(&mut self, op: Float, bytes: u8, to: Reg, operands: &[Source]) {
        let (precision, mut last) = (u32::from(bytes == 8) << 22, ZERO);
        for (vector, &operand) in (0..).zip(operands) {
            last = self.register(8, LEFT, operand, 8);
            self.put(0x9e67_0000, vector, last, 0);
        }
        match op {
            Float::Multiply => self.put(precision | 0x1e20_0800, 0, 0, 1),
            Float::Divide => self.put(precision | 0x1e20_1800, 0, 0, 1),
            Float::Add => self.put(precision | 0x1e20_2800, 0, 0, 1),
            Float::Subtract => self.put(precision | 0x1e20_3800, 0, 0, 1),
            Float::SquareRoot => self.put(precision | 0x1e21_c000, 0, 0, 0),
            Float::MultiplyAdd => self.put(precision | 0x1f00_0000 | 2 << 10, 0, 0, 1),
            Float::Convert => self.put(if bytes == 8 { 0x1e22_c000 } else { 0x1e62_4000 }, 0, 0, 0),
            Float::Round(rounding) => {
                let mode = match rounding {
                    Rounding::NearestEven => 0,
                    Rounding::Up => 1,
                    Rounding::Down => 2,
                    Rounding::TowardZero => 3,
                    Rounding::NearestAway => 4,
                };
                self.put(precision | 0x1e24_4000 | mode << 15, 0, 0, 0);
            }
            Float::FromInteger => self.put(precision | 0x9e22_0000, 0, last, 0),
            Float::Truncate => return self.put(precision | 0x9e38_0000, number(to), 0, 0),
            Float::Order => {
                self.put(precision | 0x1e20_2000, 0, 0, 1);
                self.choose(Condition::Less, to, Constant(1), Constant(2));
                return self.choose(Condition::Greater, to, Constant(4), Register(to));
            }
        }
        self.put(size(bytes) | precision | 0x1e26_0000, number(to), 0, 0);
    }

    fn compare(&mut self, Test { condition, bytes, left, right }: Test) {
        use Condition::*;
        match condition {
            Disjoint | Overlaps => {
                let (left, right) = self.operands(bytes, left, right);
                self.put(size(bytes) | AND_SETTING_FLAGS, ZERO, left, right);
            }
            _ if bytes >= 4 => {
                let left = self.register(bytes, LEFT, left, bytes);
                self.sum(SUBTRACT | SETS_FLAGS, bytes, ZERO, left, right);
            }
            Less | LessOrEqual | Greater | GreaterOrEqual => {
                self.load_signed_into(bytes, LEFT, left);
                self.load_signed_into(bytes, RIGHT, right);
                self.put(SUBTRACT | SETS_FLAGS, ZERO, LEFT, RIGHT);
            }
            _ => {
                let (left, right) = self.operands(bytes, left, right);
                self.put(SUBTRACT | SETS_FLAGS, ZERO, left, right);
            }
        }
    }

    fn choose(&mut self, condition: Condition, to: Reg, then: Source, otherwise: Source) {
        let (then, otherwise) = self.operands(8, then, otherwise);
        self.put(0x9a80_0000 | code(condition) << 12, number(to), then, otherwise);
    }

    fn set(&mut self, condition: Condition, to: Reg) {
        self.put(0x1a80_0400 | (code(condition) ^ 1) << 12, number(to), ZERO, ZERO);
    }

    fn jump_on(&mut self, condition: Condition, label: Label) {
        self.0.put_jump(&(JUMP_ON | code(condition)).to_le_bytes(), label);
    }

    fn jump(&mut self, label: Label) {
        self.0.put_jump(&JUMP.to_le_bytes(), label);
    }

    fn jump_to(&mut self, address: impl Into<Source>) {
        let address = self.register(8, LEFT, address.into(), 8);
        self.put(0xd61f_0000, 0, address, 0);
    }
}
