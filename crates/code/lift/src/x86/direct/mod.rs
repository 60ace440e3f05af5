//! The commonest instructions, which take a tenth of the time here that they take through the specification.
//!
//! This is only a shortcut. Whatever it does not know, such as a known opcode with an odd prefix, is left to
//! the specification.

mod decode;
mod operand;

use surely_ir::BinaryOp::{self, *};
use surely_ir::{Transfer, UnaryOp, Width, mask};

use super::Instruction;
use super::deferred::flag_of;
use super::flags::Flag::{self, *};
use super::registers::{RBP, RSP};
use super::shift::Shift;
use super::vector::Sign;
use crate::graph::Value;
use crate::pcode::{FlagOperation, Flow, Place, Result};
use operand::Operand;

/// A decoded instruction.
pub struct Form {
    operation: Operation,
    /// In Intel's order.
    operands: [Operand; 2],
    pub length: usize,
}

#[derive(Clone, Copy)]
enum Operation {
    Nothing,
    /// Also to a wider place, which it fills with zeros.
    Move,
    MoveSigned,
    /// By the low four bits of the opcode, like the next two.
    MoveIf(u8),
    SetIf(u8),
    /// To this distance from the instruction's end, like the next.
    JumpIf(u8, i64),
    GoNear(Transfer, i64),
    Go(Transfer),
    Return,
    LoadAddress,
    Push,
    Pop,
    Leave,
    Calculate(BinaryOp),
    /// Sets only the flags.
    Compare(BinaryOp),
    /// `inc` and `dec`.
    Step(BinaryOp),
    Not,
    Negate,
    /// `cdq` and its like.
    FillWithSign,
    /// `imul`, by the first operand or else by a constant.
    Multiply(Option<i64>),
    Divide(Sign),
    Shift(Shift),
    /// One that the specification only decodes, by its mnemonic.
    Vector(&'static [u8]),
}

impl Instruction<'_, '_> {
    /// `end` is the distance from the block's start to the instruction's end.
    pub fn perform(&mut self, form: &Form, end: i64) -> Result {
        let [first, second] = form.operands;
        let (target, source) = (self.place(first, end), self.place(second, end));
        let (width, pointer_size) = (target.width(), self.layout.width / 8);
        self.operands = Some([target, source]);
        match form.operation {
            Operation::Nothing => Ok(()),
            Operation::Move if target.size <= 8 && source.size <= 8 => {
                let value = self.code.read(source)?;
                self.code.write(target, value)
            }
            Operation::Move => self.code.copy(target, source),
            Operation::MoveSigned => {
                let value = self.code.read(source)?;
                let value = self.code.graph.sign_extend(value, source.width(), width);
                self.code.write(target, value)
            }
            Operation::MoveIf(condition) => {
                let holds = self.condition(condition);
                let (new, old) = (self.code.read(source)?, self.code.read(target)?);
                let value = self.code.graph.select(holds, new, old);
                self.code.write(target, value)
            }
            Operation::SetIf(condition) => {
                let holds = self.condition(condition);
                self.code.write(target, holds)
            }
            Operation::JumpIf(condition, distance) => {
                let holds = self.condition(condition);
                self.end_with(Flow::Branch(holds, end + distance))
            }
            Operation::GoNear(transfer, distance) => {
                let address = self.code.graph.here(end + distance);
                self.go(transfer, address, end);
                Ok(())
            }
            Operation::Go(transfer) => self.code.read(target).map(|address| self.go(transfer, address, end)),
            Operation::Return => {
                let address = self.pop_word();
                self.end_with(Flow::Go(Transfer::Return, address))
            }
            Operation::LoadAddress => self.code.write(target, source.address().unwrap_or(Value::ZERO)),
            Operation::Push => self.code.read(target).map(|value| self.push_word(value)),
            Operation::Pop => {
                let value = self.pop_word();
                self.code.write(target, value)
            }
            Operation::Leave => {
                let frame = self.code.get(RBP);
                self.code.set(RSP, frame);
                let outer = self.pop_word();
                self.code.set_part(RBP, 0, pointer_size, outer);
                Ok(())
            }
            Operation::Calculate(op) => {
                let operands = [self.code.read(target)?, self.code.read(source)?];
                self.note_operation(op, width, operands);
                let result = self.code.graph.binary(op, width, operands[0], operands[1]);
                self.code.write(target, result)
            }
            Operation::Compare(op) => {
                let operands = [self.code.read(target)?, self.code.read(source)?];
                self.note_operation(op, width, operands);
                Ok(())
            }
            Operation::Step(op) => self.step(op, target),
            Operation::Not => {
                let value = self.code.read(target)?;
                let result = self.code.graph.unary(UnaryOp::Not, width, value);
                self.code.write(target, result)
            }
            Operation::Negate => {
                let value = self.code.read(target)?;
                self.note_operation(Subtract, width, [Value::ZERO, value]);
                let result = self.code.graph.unary(UnaryOp::Negate, width, value);
                self.code.write(target, result)
            }
            Operation::FillWithSign => {
                let value = self.code.read(source)?;
                let signs = self.code.graph.sign_fill(value, width);
                self.code.write(target, signs)
            }
            Operation::Multiply(factor) => self.multiply(target, source, factor),
            Operation::Divide(sign) => {
                self.code.last_operation = None;
                self.divide(sign)
            }
            Operation::Shift(kind) => self.shift(kind),
            Operation::Vector(mnemonic) => {
                self.code.options.aligned = true;
                self.vector(mnemonic)
            }
        }
    }

    /// Makes all the flags describe an operation.
    fn note_operation(&mut self, op: BinaryOp, width: Width, [left, right]: [Value; 2]) {
        let (op, operands) = match op {
            Add => (op, [left, right]),
            Subtract if left == right => (op, [Value::ZERO; 2]),
            Subtract => (op, [left, right]),
            // The result alone tells them.
            _ => (Or, [self.code.graph.binary(op, width, left, right), Value::ZERO]),
        };
        self.code.last_operation = Some(FlagOperation { op, width, operands });
    }

    fn condition(&mut self, code: u8) -> Value {
        let holds = match code >> 1 {
            0 => self.flag(Overflow),
            1 => self.flag(Carry),
            2 => self.flag(Zero),
            3 => self.combine_flags(Or, Carry, Zero),
            4 => self.flag(Flag::Sign),
            5 => self.flag(Parity),
            6 => self.combine_flags(Xor, Overflow, Flag::Sign),
            _ => {
                let (is_zero, is_less) = (self.flag(Zero), self.combine_flags(Xor, Overflow, Flag::Sign));
                self.code.graph.or(is_zero, is_less)
            }
        };
        if code & 1 == 0 { holds } else { self.code.graph.not(holds) }
    }

    fn combine_flags(&mut self, op: BinaryOp, first: Flag, second: Flag) -> Value {
        let (first, second) = (self.flag(first), self.flag(second));
        self.code.graph.binary(op, 1, first, second)
    }

    fn go(&mut self, transfer: Transfer, address: Value, end: i64) {
        if transfer == Transfer::Call {
            let next = self.code.graph.here(end);
            self.push_word(next);
        }
        self.code.flow = Flow::Go(transfer, address);
    }

    fn push_word(&mut self, value: Value) {
        let (size, top) = (self.layout.width / 8, self.code.get(RSP));
        let top = self.code.graph.offset(top, -i64::from(size));
        self.code.set(RSP, top);
        self.code.graph.store(top, size, value);
    }

    fn pop_word(&mut self) -> Value {
        let (size, top) = (self.layout.width / 8, self.code.get(RSP));
        let value = self.code.graph.load(top, size);
        let top = self.code.graph.offset(top, size.into());
        self.code.set(RSP, top);
        value
    }

    /// It leaves the carry alone.
    fn step(&mut self, op: BinaryOp, target: Place) -> Result {
        let (value, width) = (self.code.read(target)?, target.width());
        let operation = FlagOperation { op, width, operands: [value, Value::ONE] };
        for flag in [Parity, Adjust, Zero, Flag::Sign, Overflow] {
            let new = flag_of(operation, flag, &mut self.code.graph);
            self.set_flag(flag, new);
        }
        let result = self.code.graph.binary(op, width, value, Value::ONE);
        self.code.write(target, result)
    }

    fn multiply(&mut self, target: Place, source: Place, factor: Option<i64>) -> Result {
        let (width, right) = (target.width(), self.code.read(source)?);
        let left = match factor {
            Some(number) => self.code.graph.constant(number as u64 & mask(width)),
            None => self.code.read(target)?,
        };
        let graph = &mut self.code.graph;
        let product = graph.binary(BinaryOp::Multiply, width, left, right);
        let overflows = if width == 64 {
            let (high, signs) =
                (graph.binary(SignedMultiplyHigh, 64, left, right), graph.sign_fill(product, 64));
            graph.binary(NotEqual, 64, high, signs)
        } else {
            let [left, right, kept] =
                [left, right, product].map(|it| graph.sign_extend(it, width, 2 * width));
            let exact = graph.binary(BinaryOp::Multiply, 2 * width, left, right);
            graph.binary(NotEqual, 2 * width, kept, exact)
        };
        self.code.last_operation = None;
        self.set_flag(Carry, overflows);
        self.set_flag(Overflow, overflows);
        self.undefine(&[Parity, Adjust, Zero, Flag::Sign]);
        self.code.write(target, product)
    }
}
