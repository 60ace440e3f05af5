//! Encodings for x86-64, with SSE4.1 and `popcnt`.

use surely_ir::float::Rounding;
use surely_ir::{mask, sign_extend};

use super::Source::{Constant, Memory, Register};
use super::{
    A, Assembler, B, Binary, Buffer, C, CONTEXT, Condition, Float, Label, Mem, Reg, Source, Test, Unary,
};

/// The number of each [`Reg`]. The scratch registers are `rax`, `rdx` and `rcx`, as divisions and shifts want.
const NUMBERS: [u8; 15] = [6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 0, 2, 1, 5, 3];
const CALLEE_SAVED: [u8; 6] = [3, 5, 12, 13, 14, 15];
const ARGUMENTS: [Reg; 2] = [Reg(1), Reg(0)];

const REX: u8 = 0x40;
const JUMP: u8 = 0xe9;
const IF_NEGATIVE: u8 = 8;

/// The operand that the ModRM byte describes.
#[derive(Clone, Copy)]
enum Rm {
    Direct(u8),
    Indirect(Mem),
}

fn number(register: Reg) -> u8 {
    NUMBERS[usize::from(register.0)]
}

fn direct(register: Reg) -> Rm {
    Rm::Direct(number(register))
}

/// The constant as an instruction of this size can hold it.
fn immediate(bytes: u8, source: Source) -> Option<i32> {
    let Constant(constant) = source else { return None };
    sign_extend(constant, 8 * bytes).try_into().ok()
}

fn reads(source: Source, register: Reg) -> bool {
    match source {
        Register(own) => own == register,
        Memory(Mem { base, index, .. }) => base == register || index.is_some_and(|it| it.0 == register),
        Constant(_) => false,
    }
}

fn code(condition: Condition) -> u8 {
    match condition {
        Condition::Below => 2,
        Condition::AboveOrEqual => 3,
        Condition::Equal | Condition::Disjoint => 4,
        Condition::NotEqual | Condition::Overlaps => 5,
        Condition::BelowOrEqual => 6,
        Condition::Above => 7,
        Condition::Less => 12,
        Condition::GreaterOrEqual => 13,
        Condition::LessOrEqual => 14,
        Condition::Greater => 15,
    }
}

/// The instructions that share one pattern of opcodes.
#[derive(Clone, Copy)]
enum Group {
    Add = 0,
    Or = 1,
    And = 4,
    Subtract = 5,
    Xor = 6,
    Compare = 7,
}

#[derive(Default)]
pub(in crate::jit) struct Encoder(Buffer);

impl Encoder {
    /// An instruction on operands of some bytes. `field` is a register's number, or more of the opcode.
    fn instruction(&mut self, bytes: u8, opcode: &[u8], field: u8, rm: Rm) {
        let (base, index) = match rm {
            Rm::Direct(register) => (register, None),
            Rm::Indirect(it) => (number(it.base), it.index.map(|(index, shift)| (number(index), shift))),
        };
        if bytes == 2 {
            self.0.put(&[0x66]);
        }
        let extensions =
            u8::from(bytes == 8) << 3 | field >> 3 << 2 | index.map_or(0, |it| it.0 >> 3 << 1) | base >> 3;
        // Without the prefix, the low bytes of some registers have no name.
        if extensions != 0 || bytes == 1 {
            self.0.put(&[REX | extensions]);
        }
        self.0.put(opcode);
        let (field, base) = ((field & 7) << 3, base & 7);
        let Rm::Indirect(Mem { displacement, .. }) = rm else { return self.0.put(&[0xc0 | field | base]) };
        let (mode, length) = match displacement {
            0 if base != 5 => (0, 0),
            -128..=127 => (0x40, 1),
            _ => (0x80, 4),
        };
        match index.or((base == 4).then_some((4, 0))) {
            Some((index, shift)) => self.0.put(&[mode | field | 4, shift << 6 | (index & 7) << 3 | base]),
            None => self.0.put(&[mode | field | base]),
        }
        self.0.put(&displacement.to_le_bytes()[..length]);
    }

    /// The same, for an opcode whose form for one byte comes just before it.
    fn sized(&mut self, bytes: u8, opcode: u8, field: u8, rm: Rm) {
        self.instruction(bytes, &[opcode - u8::from(bytes == 1)], field, rm);
    }

    fn put_immediate(&mut self, bytes: u8, immediate: i32) {
        self.0.put(&immediate.to_le_bytes()[..usize::from(bytes.min(4))]);
    }

    fn rm(&mut self, source: Source) -> Rm {
        match source {
            Memory(memory) => Rm::Indirect(memory),
            _ => direct(self.register(8, source)),
        }
    }

    fn register(&mut self, bytes: u8, source: Source) -> Reg {
        if let Register(register) = source {
            return register;
        }
        self.load(bytes, C, source);
        C
    }

    /// Brings a left operand to where the result goes.
    fn start(&mut self, bytes: u8, to: Reg, left: Source) {
        if left != Register(to) {
            self.load(bytes, to, left);
        }
    }

    fn group(&mut self, group: Group, bytes: u8, left: Rm, right: Source) {
        let group = group as u8;
        match (immediate(bytes, right), left, right) {
            (Some(small @ -128..=127), ..) if bytes > 1 => {
                self.instruction(bytes, &[0x83], group, left);
                self.put_immediate(1, small);
            }
            (Some(immediate), ..) => {
                self.sized(bytes, 0x81, group, left);
                self.put_immediate(bytes, immediate);
            }
            (_, Rm::Direct(left), Memory(right)) => {
                self.sized(bytes, group << 3 | 3, left, Rm::Indirect(right))
            }
            _ => {
                let right = self.register(bytes, right);
                self.sized(bytes, group << 3 | 1, number(right), left);
            }
        }
    }

    /// An operation of a group or, with none, a multiplication.
    fn combine(&mut self, group: Option<Group>, bytes: u8, to: Reg, left: Source, right: Source) {
        let commutes = !matches!(group, Some(Group::Subtract));
        let swaps = commutes && (right == Register(to) || matches!(left, Constant(_)));
        let (left, mut right) = if swaps { (right, left) } else { (left, right) };
        match (group, left, right, immediate(bytes, right)) {
            (Some(Group::Add), Register(base), _, Some(displacement)) if base != to => {
                return self.instruction(
                    bytes,
                    &[0x8d],
                    number(to),
                    Rm::Indirect(base.at(0).plus(displacement)),
                );
            }
            (Some(Group::Add), Register(base), Register(index), _) if base != to => {
                return self.instruction(bytes, &[0x8d], number(to), Rm::Indirect(base.indexed(index, 0)));
            }
            (None, _, _, Some(factor)) => {
                let left = self.rm(left);
                self.instruction(bytes, &[0x69], number(to), left);
                return self.put_immediate(4, factor);
            }
            _ => {}
        }
        if reads(right, to) && left != Register(to) {
            self.load(bytes, C, right);
            right = Register(C);
        }
        self.start(bytes, to, left);
        if let Some(group) = group {
            return self.group(group, bytes, direct(to), right);
        }
        let right = self.rm(right);
        self.instruction(bytes, &[0x0f, 0xaf], number(to), right);
    }

    fn shift(&mut self, kind: u8, bytes: u8, to: Reg, left: Source, count: Source) {
        if let Constant(count) = count {
            self.start(bytes, to, left);
            self.instruction(bytes, &[0xc1], kind, direct(to));
            return self.0.put(&[count as u8]);
        }
        self.load(4, C, count);
        self.start(bytes, to, left);
        self.instruction(bytes, &[0xd3], kind, direct(to));
    }

    /// `mul`, `imul`, `div` or `idiv`, which work on `rax` and `rdx`.
    fn widening(&mut self, divides: bool, is_signed: bool, bytes: u8, left: Source, right: Source) {
        self.load(bytes, C, right);
        self.load(bytes, A, left);
        match (divides, is_signed) {
            (true, true) => self.0.put(&[REX | u8::from(bytes == 8) << 3, 0x99]),
            (true, false) => self.load(4, B, 0),
            (false, _) => {}
        }
        self.instruction(bytes, &[0xf7], 4 + 2 * u8::from(divides) + u8::from(is_signed), direct(C));
    }

    fn prefixed(&mut self, prefix: u8, bytes: u8, opcode: &[u8], field: u8, rm: Rm) {
        self.0.put(&[prefix]);
        self.instruction(bytes, opcode, field, rm);
    }
}

impl Assembler for Encoder {
    fn is_supported() -> bool {
        #[cfg(target_arch = "x86_64")]
        return is_x86_feature_detected!("sse4.1") && is_x86_feature_detected!("popcnt");
        #[cfg(not(target_arch = "x86_64"))]
        false
    }

    fn has_multiply_add() -> bool {
        #[cfg(target_arch = "x86_64")]
        return is_x86_feature_detected!("fma");
        #[cfg(not(target_arch = "x86_64"))]
        false
    }

    fn buffer(&mut self) -> &mut Buffer {
        &mut self.0
    }

    fn patch(code: &mut [u8], distance: i32) {
        let length = if code[0] == JUMP { 5 } else { 6 };
        code[length - 4..length].copy_from_slice(&(distance - length as i32).to_le_bytes());
    }

    fn prologue(&mut self) {
        CALLEE_SAVED.iter().for_each(|register| self.0.put(&[REX | register >> 3, 0x50 | register & 7]));
        self.load(8, CONTEXT, ARGUMENTS[0]);
        self.load(8, A, ARGUMENTS[1]);
    }

    fn epilogue(&mut self) {
        CALLEE_SAVED
            .iter()
            .rev()
            .for_each(|register| self.0.put(&[REX | register >> 3, 0x58 | register & 7]));
        self.0.put(&[0xc3]);
    }

    fn load(&mut self, bytes: u8, to: Reg, from: impl Into<Source>) {
        let from = match from.into() {
            Register(from) if from == to && bytes == 8 => return,
            Constant(constant) => {
                let (constant, to) = (constant & mask(8 * bytes), number(to));
                let is_wide = constant > u32::MAX.into();
                if is_wide || to >= 8 {
                    self.0.put(&[REX | u8::from(is_wide) << 3 | to >> 3]);
                }
                self.0.put(&[0xb8 | to & 7]);
                return self.0.put(&constant.to_le_bytes()[..if is_wide { 8 } else { 4 }]);
            }
            from => self.rm(from),
        };
        match bytes {
            1 => self.instruction(1, &[0x0f, 0xb6], number(to), from),
            2 => self.instruction(4, &[0x0f, 0xb7], number(to), from),
            _ => self.instruction(bytes, &[0x8b], number(to), from),
        }
    }

    fn load_signed(&mut self, bytes: u8, to: Reg, from: impl Into<Source>) {
        let (from, opcode): (_, &[u8]) = match (from.into(), bytes) {
            (Constant(constant), _) => return self.load(8, to, sign_extend(constant, 8 * bytes) as u64),
            (from, 1) => (from, &[0x0f, 0xbe]),
            (from, 2) => (from, &[0x0f, 0xbf]),
            (from, 4) => (from, &[0x63]),
            (from, _) => return self.load(8, to, from),
        };
        let from = self.rm(from);
        self.instruction(8, opcode, number(to), from);
    }

    fn load_address(&mut self, to: Reg, of: Mem) {
        self.instruction(8, &[0x8d], number(to), Rm::Indirect(of));
    }

    fn store(&mut self, bytes: u8, to: Mem, from: impl Into<Source>) {
        let from = from.into();
        if let Some(immediate) = immediate(bytes, from) {
            self.sized(bytes, 0xc7, 0, Rm::Indirect(to));
            return self.put_immediate(bytes, immediate);
        }
        let from = self.register(bytes, from);
        self.sized(bytes, 0x89, number(from), Rm::Indirect(to));
    }

    fn add_to(&mut self, to: Mem, amount: i32, if_negative: Option<Label>) {
        self.group(Group::Add, 8, Rm::Indirect(to), Constant(amount as u64));
        if let Some(label) = if_negative {
            self.0.put_jump(&[0x0f, 0x80 | IF_NEGATIVE, 0, 0, 0, 0], label);
        }
    }

    fn unary(&mut self, op: Unary, to: Reg, from: impl Into<Source>) {
        let from = self.rm(from.into());
        match op {
            Unary::CountOnes => self.prefixed(0xf3, 8, &[0x0f, 0xb8], number(to), from),
            // `tzcnt`, which is `bsf` on a processor that lacks it.
            Unary::TrailingZeros => self.prefixed(0xf3, 8, &[0x0f, 0xbc], number(to), from),
            Unary::LeadingZeros => {
                self.instruction(8, &[0x0f, 0xbd], number(to), from);
                self.group(Group::Xor, 4, direct(to), Constant(63));
            }
        }
    }

    fn binary(&mut self, op: Binary, bytes: u8, to: Reg, left: impl Into<Source>, right: impl Into<Source>) {
        let (left, right) = (left.into(), right.into());
        match op {
            Binary::Add => self.combine(Some(Group::Add), bytes, to, left, right),
            Binary::Subtract => self.combine(Some(Group::Subtract), bytes, to, left, right),
            Binary::And => self.combine(Some(Group::And), bytes, to, left, right),
            Binary::Or => self.combine(Some(Group::Or), bytes, to, left, right),
            Binary::Xor => self.combine(Some(Group::Xor), bytes, to, left, right),
            Binary::Multiply => self.combine(None, bytes, to, left, right),
            Binary::RotateRight => self.shift(1, bytes, to, left, right),
            Binary::ShiftLeft => self.shift(4, bytes, to, left, right),
            Binary::ShiftRight => self.shift(5, bytes, to, left, right),
            Binary::SignedShiftRight => self.shift(7, bytes, to, left, right),
            Binary::MultiplyHigh { is_signed }
            | Binary::Divide { is_signed }
            | Binary::Remainder { is_signed } => {
                self.widening(!matches!(op, Binary::MultiplyHigh { .. }), is_signed, bytes, left, right);
                self.load(8, to, if matches!(op, Binary::Divide { .. }) { A } else { B });
            }
        }
    }

    fn float(&mut self, op: Float, bytes: u8, to: Reg, operands: &[Source]) {
        let (is_double, [first, second]) = (bytes == 8, [0, 1].map(Rm::Direct));
        let [scalar, other] = if is_double { [0xf2, 0xf3] } else { [0xf3, 0xf2] };
        for (vector, &operand) in (0..).zip(operands) {
            let operand = self.rm(operand);
            self.prefixed(0x66, 8, &[0x0f, 0x6e], vector, operand);
        }
        match op {
            Float::Add => self.prefixed(scalar, 4, &[0x0f, 0x58], 0, second),
            Float::Multiply => self.prefixed(scalar, 4, &[0x0f, 0x59], 0, second),
            Float::Subtract => self.prefixed(scalar, 4, &[0x0f, 0x5c], 0, second),
            Float::Divide => self.prefixed(scalar, 4, &[0x0f, 0x5e], 0, second),
            Float::SquareRoot => self.prefixed(scalar, 4, &[0x0f, 0x51], 0, first),
            Float::Convert => self.prefixed(other, 4, &[0x0f, 0x5a], 0, first),
            // `vfmadd213sd xmm0, xmm1, xmm2`
            Float::MultiplyAdd => self.0.put(&[0xc4, 0xe2, u8::from(is_double) << 7 | 0x71, 0xa9, 0xc2]),
            Float::Round(rounding) => {
                self.prefixed(0x66, 4, &[0x0f, 0x3a, 0x0a + u8::from(is_double)], 0, first);
                self.0.put(&[match rounding {
                    Rounding::NearestEven | Rounding::NearestAway => 0,
                    Rounding::Down => 1,
                    Rounding::Up => 2,
                    Rounding::TowardZero => 3,
                }]);
            }
            Float::FromInteger => {
                let integer = self.rm(operands[0]);
                self.prefixed(scalar, 8, &[0x0f, 0x2a], 0, integer);
            }
            Float::Truncate => return self.prefixed(scalar, 8, &[0x0f, 0x2c], number(to), first),
            Float::Order => {
                self.instruction(if is_double { 2 } else { 4 }, &[0x0f, 0x2e], 0, second);
                self.choose(Condition::Below, to, Constant(1), Constant(2));
                return self.choose(Condition::Above, to, Constant(4), Register(to));
            }
        }
        self.prefixed(0x66, bytes, &[0x0f, 0x7e], 0, direct(to));
    }

    fn compare(&mut self, Test { condition, bytes, left, right }: Test) {
        let rm = self.rm(left);
        if !matches!(condition, Condition::Disjoint | Condition::Overlaps) {
            return match (rm, right) {
                (Rm::Direct(register), Constant(0)) => self.sized(bytes, 0x85, register, rm),
                _ => self.group(Group::Compare, bytes, rm, right),
            };
        }
        if let Some(immediate) = immediate(bytes, right) {
            self.sized(bytes, 0xf7, 0, rm);
            return self.put_immediate(bytes, immediate);
        }
        if let (Rm::Direct(left), Memory(right)) = (rm, right) {
            return self.sized(bytes, 0x85, left, Rm::Indirect(right));
        }
        let right = self.register(bytes, right);
        self.sized(bytes, 0x85, number(right), rm);
    }

    fn choose(&mut self, condition: Condition, to: Reg, then: Source, otherwise: Source) {
        let swaps = then == Register(to);
        let (then, otherwise) = if swaps { (otherwise, then) } else { (then, otherwise) };
        let then = self.rm(then);
        self.load(8, to, otherwise);
        self.instruction(8, &[0x0f, 0x40 | (code(condition) ^ u8::from(swaps))], number(to), then);
    }

    fn set(&mut self, condition: Condition, to: Reg) {
        self.instruction(1, &[0x0f, 0x90 | code(condition)], 0, direct(C));
        self.load(1, to, C);
    }

    fn jump_on(&mut self, condition: Condition, label: Label) {
        self.0.put_jump(&[0x0f, 0x80 | code(condition), 0, 0, 0, 0], label);
    }

    fn jump(&mut self, label: Label) {
        self.0.put_jump(&[JUMP, 0, 0, 0, 0], label);
    }

    fn jump_to(&mut self, address: impl Into<Source>) {
        let address = self.rm(address.into());
        self.instruction(4, &[0xff], 4, address);
    }
}
