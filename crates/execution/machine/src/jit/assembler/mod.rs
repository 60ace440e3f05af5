//! The few instructions that compiled code is made of, and their encodings for each host.
//!
//! Both encoders are always built, so that neither can rot. The code can run at any address.

#[cfg_attr(not(target_arch = "aarch64"), allow(dead_code))]
mod aarch64;
mod buffer;
#[cfg_attr(target_arch = "aarch64", allow(dead_code))]
mod x86_64;

use surely_ir::float::Rounding;
use surely_ir::{mask, sign_extend};

pub(super) use self::buffer::{Buffer, Label, Section};

#[cfg(target_arch = "aarch64")]
pub(super) type Native = aarch64::Encoder;
#[cfg(not(target_arch = "aarch64"))]
pub(super) type Native = x86_64::Encoder;

/// One of the host's registers, by its role.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Reg(pub u8);

/// The first so many registers keep values from one operation to the next.
pub(super) const KEPT: usize = 10;
/// Scratch registers. Divisions and the upper halves of products change all three.
pub(super) const A: Reg = Reg(10);
pub(super) const B: Reg = Reg(11);
/// An encoder may change it for a constant of more than 32 bits, two operands in memory, a count of
/// bits that is not constant, a choice, or a result that takes the place of its right operand.
pub(super) const C: Reg = Reg(12);
/// The address of the machine's `Cpu`.
pub(super) const CPU: Reg = Reg(13);
/// The address of the thread's `Context`.
pub(super) const CONTEXT: Reg = Reg(14);

/// The address `base + (index << shift) + displacement`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Mem {
    pub base: Reg,
    pub index: Option<(Reg, u8)>,
    pub displacement: i32,
}

impl Reg {
    /// A field of what it points to.
    pub fn at(self, offset: usize) -> Mem {
        Mem { base: self, index: None, displacement: offset as i32 }
    }

    pub fn indexed(self, index: Self, shift: u8) -> Mem {
        Mem { base: self, index: Some((index, shift)), displacement: 0 }
    }
}

impl Mem {
    pub fn plus(self, bytes: i32) -> Self {
        Self { displacement: self.displacement + bytes, ..self }
    }
}

/// What an instruction reads. One of fewer than 8 bytes reads the low ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Source {
    Register(Reg),
    Constant(u64),
    Memory(Mem),
}

impl From<Reg> for Source {
    fn from(register: Reg) -> Self {
        Self::Register(register)
    }
}

impl From<u64> for Source {
    fn from(number: u64) -> Self {
        Self::Constant(number)
    }
}

impl From<Mem> for Source {
    fn from(memory: Mem) -> Self {
        Self::Memory(memory)
    }
}

/// Each is next to its opposite. *Below* and *above* are unsigned, and *less* and *greater* signed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::FromRepr)]
pub(super) enum Condition {
    Equal,
    NotEqual,
    Below,
    AboveOrEqual,
    BelowOrEqual,
    Above,
    Less,
    GreaterOrEqual,
    LessOrEqual,
    Greater,
    /// No bit is set in both.
    Disjoint,
    Overlaps,
}

/// A comparison of two numbers of 1, 2, 4 or 8 bytes.
#[derive(Clone, Copy, Debug)]
pub(super) struct Test {
    pub condition: Condition,
    pub bytes: u8,
    pub left: Source,
    pub right: Source,
}

impl Condition {
    pub fn of(self, bytes: u8, left: impl Into<Source>, right: impl Into<Source>) -> Test {
        Test { condition: self, bytes, left: left.into(), right: right.into() }
    }
}

impl std::ops::Not for Test {
    type Output = Self;

    fn not(self) -> Self {
        let opposite = Condition::from_repr(self.condition as usize ^ 1).expect("they come in pairs");
        Self { condition: opposite, ..self }
    }
}

impl Test {
    /// Whether it holds, if it compares constants.
    pub fn outcome(self) -> Option<bool> {
        let (Source::Constant(left), Source::Constant(right)) = (self.left, self.right) else { return None };
        let width = 8 * self.bytes;
        let (left, right) = (left & mask(width), right & mask(width));
        Some(match self.condition {
            Condition::Equal => left == right,
            Condition::Below => left < right,
            Condition::BelowOrEqual => left <= right,
            Condition::Less => sign_extend(left, width) < sign_extend(right, width),
            Condition::LessOrEqual => sign_extend(left, width) <= sign_extend(right, width),
            Condition::Disjoint => left & right == 0,
            _ => !(!self).outcome()?,
        })
    }

    /// The same test, with a constant only on the right.
    fn ordered(self) -> Self {
        use Condition::*;
        let Source::Constant(_) = self.left else { return self };
        let mirrored = match self.condition {
            Below => Above,
            Above => Below,
            BelowOrEqual => AboveOrEqual,
            AboveOrEqual => BelowOrEqual,
            Less => Greater,
            Greater => Less,
            LessOrEqual => GreaterOrEqual,
            GreaterOrEqual => LessOrEqual,
            symmetric => symmetric,
        };
        mirrored.of(self.bytes, self.right, self.left)
    }
}

/// On 4 or 8 bytes. Counts of bits are taken modulo the size, and a division must have a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Binary {
    Add,
    Subtract,
    Multiply,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    SignedShiftRight,
    RotateRight,
    /// Only on 8 bytes.
    MultiplyHigh {
        is_signed: bool,
    },
    Divide {
        is_signed: bool,
    },
    Remainder {
        is_signed: bool,
    },
}

/// On 8 bytes. Zeros are counted only in a number that has a one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Unary {
    CountOnes,
    LeadingZeros,
    TrailingZeros,
}

/// On the bits of floating-point numbers of 4 or 8 bytes, as IEEE 754 has it by default.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Float {
    Add,
    Subtract,
    Multiply,
    Divide,
    SquareRoot,
    /// Only if the host [has it](Assembler::has_multiply_add).
    MultiplyAdd,
    /// 1 for less, 2 for equal and 4 for greater. Neither is a NaN.
    Order,
    /// To a whole number. Ties do not go away from zero.
    Round(Rounding),
    /// From the other size.
    Convert,
    /// From a signed integer of 8 bytes.
    FromInteger,
    /// To one, which it fits in.
    Truncate,
}

/// Writes instructions. A result of fewer than 8 bytes is extended with zeros, and may take the place of
/// an operand.
pub(super) trait Assembler: Default {
    /// Whether the host can run the code.
    fn is_supported() -> bool;

    fn has_multiply_add() -> bool;

    fn buffer(&mut self) -> &mut Buffer;

    /// Points the jump that starts `code` at the instruction `distance` bytes from it.
    fn patch(code: &mut [u8], distance: i32);

    /// Starts a C function whose two arguments become [`CONTEXT`] and [`A`].
    fn prologue(&mut self);

    /// Returns [`A`] from it.
    fn epilogue(&mut self);

    fn load(&mut self, bytes: u8, to: Reg, from: impl Into<Source>);

    /// Extends with the sign to 8 bytes.
    fn load_signed(&mut self, bytes: u8, to: Reg, from: impl Into<Source>);

    fn load_address(&mut self, to: Reg, of: Mem);

    fn store(&mut self, bytes: u8, to: Mem, from: impl Into<Source>);

    /// Adds to 8 bytes of memory, and goes to the label if the sum is negative.
    fn add_to(&mut self, to: Mem, amount: i32, if_negative: Option<Label>);

    fn unary(&mut self, op: Unary, to: Reg, from: impl Into<Source>);

    fn binary(&mut self, op: Binary, bytes: u8, to: Reg, left: impl Into<Source>, right: impl Into<Source>);

    fn float(&mut self, op: Float, bytes: u8, to: Reg, operands: &[Source]);

    /// Makes the comparison that the next [`choose`](Self::choose), [`set`](Self::set) or
    /// [`jump_on`](Self::jump_on) goes by. Only its right operand may be a constant.
    fn compare(&mut self, test: Test);

    fn choose(&mut self, condition: Condition, to: Reg, then: Source, otherwise: Source);

    fn set(&mut self, condition: Condition, to: Reg);

    fn jump_on(&mut self, condition: Condition, label: Label);

    fn jump(&mut self, label: Label);

    /// Goes to the address in a register or in memory.
    fn jump_to(&mut self, address: impl Into<Source>);

    fn label(&mut self) -> Label {
        self.buffer().label()
    }

    fn bind(&mut self, label: Label) {
        self.buffer().bind(label);
    }

    fn branch(&mut self, test: Test, label: Label) {
        match test.outcome() {
            Some(true) => self.jump(label),
            Some(false) => {}
            None => {
                self.compare(test.ordered());
                self.jump_on(test.ordered().condition, label);
            }
        }
    }

    fn select(&mut self, test: Test, to: Reg, then: impl Into<Source>, otherwise: impl Into<Source>) {
        let (then, otherwise) = (then.into(), otherwise.into());
        if let Some(holds) = test.outcome() {
            return self.load(8, to, if holds { then } else { otherwise });
        }
        self.compare(test.ordered());
        self.choose(test.ordered().condition, to, then, otherwise);
    }

    /// One if the test holds, and else zero.
    fn truth(&mut self, test: Test, to: Reg) {
        if let Some(holds) = test.outcome() {
            return self.load(8, to, u64::from(holds));
        }
        self.compare(test.ordered());
        self.set(test.ordered().condition, to);
    }

    /// The code, with its hot section first.
    fn link(&mut self) -> Vec<u8> {
        self.buffer().link(Self::patch)
    }
}
