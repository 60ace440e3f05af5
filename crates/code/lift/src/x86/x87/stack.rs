//! The register stack. Slots count from its top, so that no instruction indexes them by a variable.

use surely_ir::float::Rules;
use surely_ir::{BinaryOp, Slot};

use crate::graph::Value;
use crate::pcode::{FloatUnit, Lanes};
use crate::registers::RegisterFile;
use crate::x86::Instruction;

pub const INITIAL_CONTROL: u64 = 0x37f;
const STACK_FAULT: &str = "an overflow or underflow of the x87 stack";

pub struct Registers {
    pub unit: FloatUnit,
    pub control_word: Slot,
    /// C0, C2 and C3.
    pub conditions: Slot,
    /// Apart from those, since it is defined when they are not.
    pub c1: Slot,
    /// The number of the physical register that is on top.
    pub top: Slot,
    /// Bit `i` says whether `st(i)` holds a number.
    pub occupied: Slot,
    /// Each significand, with its sign and exponent.
    pub stack: [[Slot; 2]; 8],
}

impl Registers {
    /// `mmx` says where the specification has an MMX register, which is a significand while `top` is zero.
    pub fn new(file: &mut RegisterFile, mmx: impl Fn(usize) -> usize) -> Self {
        Self {
            unit: FloatUnit::new(file, "x87", Rules::X87),
            control_word: file.add("x87_control", 16, INITIAL_CONTROL),
            conditions: file.add("x87_conditions", 3, 0),
            c1: file.add("x87_c1", 1, 0),
            top: file.add("x87_top", 3, 0),
            occupied: file.add("x87_occupied", 8, 0),
            stack: std::array::from_fn(|index| {
                [
                    file.add_at(mmx(index), &format!("st{index}.0"), 64, 0),
                    file.add(&format!("st{index}.1"), 16, 0),
                ]
            }),
        }
    }
}

impl Instruction<'_, '_> {
    pub fn is_occupied(&mut self, index: usize) -> Value {
        let occupied = self.code.get(self.layout.x87.occupied);
        self.code.graph.bit(occupied, index as u8)
    }

    pub fn mark(&mut self, index: usize, is_occupied: Value) {
        let occupied = self.code.get(self.layout.x87.occupied);
        let occupied = self.code.graph.insert(occupied, 8, is_occupied, index as u8, 1);
        self.code.set(self.layout.x87.occupied, occupied);
    }

    /// What a register has in it, even if it counts as empty.
    pub fn contents(&mut self, index: usize) -> Lanes {
        self.layout.x87.stack[index].map(|slot| self.code.get(slot))
    }

    pub fn set_contents(&mut self, index: usize, number: Lanes) {
        for (slot, word) in self.layout.x87.stack[index].into_iter().zip(number) {
            self.code.set(slot, word);
        }
    }

    pub fn st(&mut self, index: usize) -> Lanes {
        let is_occupied = self.is_occupied(index);
        let is_empty = self.code.graph.not(is_occupied);
        self.code.graph.unsupported_if(is_empty, STACK_FAULT);
        self.contents(index)
    }

    pub fn set_st(&mut self, index: usize, number: Lanes) {
        self.set_contents(index, number);
        self.mark(index, Value::ONE);
    }

    /// Makes `st(count)` the top.
    pub fn turn(&mut self, count: u8) {
        let registers = &self.layout.x87;
        let numbers: [_; 8] = std::array::from_fn(|index| self.contents((index + usize::from(count)) % 8));
        numbers.into_iter().enumerate().for_each(|(index, number)| self.set_contents(index, number));
        let (occupied, top) = (self.code.get(registers.occupied), self.code.get(registers.top));
        let graph = &mut self.code.graph;
        let (passed, others) = (graph.extract(occupied, 0, count), graph.extract(occupied, count, 8 - count));
        let (occupied, top) = (
            graph.concat(passed, others, 8 - count, 8),
            graph.with_constant(BinaryOp::Add, 3, top, count.into()),
        );
        self.code.set(registers.occupied, occupied);
        self.code.set(registers.top, top);
    }

    pub fn push(&mut self, number: Lanes) {
        let is_full = self.is_occupied(7);
        self.code.graph.unsupported_if(is_full, STACK_FAULT);
        self.turn(7);
        self.set_st(0, number);
    }

    pub fn pop_times(&mut self, count: usize) {
        for _ in 0..count {
            self.mark(0, Value::ZERO);
            self.turn(1);
        }
    }

    pub fn set_c1(&mut self, value: Value) {
        self.code.set(self.layout.x87.c1, value);
    }

    pub fn undefine_c1(&mut self) {
        let unknown = self.undefined(1);
        self.set_c1(unknown);
    }

    pub fn set_conditions(&mut self, conditions: [Value; 3]) {
        let conditions = self.code.graph.join(&conditions, 1);
        self.code.set(self.layout.x87.conditions, conditions);
    }

    pub fn undefine_conditions(&mut self) {
        let unknown = self.undefined(3);
        self.code.set(self.layout.x87.conditions, unknown);
    }

    /// Sets the condition codes as an instruction does that only moves a number.
    pub fn moved(&mut self) {
        self.set_c1(Value::ZERO);
        self.undefine_conditions();
    }

    /// What any MMX instruction does to the stack. `emms` leaves it empty, and the others full.
    pub fn enter_mmx(&mut self, occupied: u8) {
        let top = self.code.get(self.layout.x87.top);
        let is_turned = self.code.graph.binary(BinaryOp::NotEqual, 3, top, Value::ZERO);
        self.code.graph.unsupported_if(is_turned, "an MMX instruction while the x87 stack is in use");
        let occupied = self.code.graph.constant(occupied.into());
        self.code.set(self.layout.x87.occupied, occupied);
    }
}
