//! Instructions that write the program counter, or enter the kernel.

use surely_ir::BinaryOp::{Add, And, ShiftLeft};
use surely_ir::{Fault, Transfer, Width, sign_extend};

use super::Instruction;
use super::form::Encoding;
use super::registers::{EXCLUSIVE, FLAGS, LR, MODE, PC, SP, general};
use super::state::{ALWAYS, State};
use crate::arm_family;
use crate::graph::Value;
use crate::pcode::{Flow, Result, require};

impl Instruction<'_, '_> {
    fn go(&mut self, transfer: Transfer, target: Value) -> Result {
        if transfer == Transfer::Call {
            let link = self.code.graph.here(self.end() + i64::from(self.state.is_thumb()));
            self.code.set(general(LR), link);
        }
        self.code.flow = Flow::Go(transfer, target);
        require(self.state.may_branch())
    }

    /// Goes to an address whose lowest bit is ignored.
    fn go_to_even(&mut self, transfer: Transfer, address: Value) -> Result {
        let target = self.code.graph.with_constant(And, 32, address, !1);
        self.go(transfer, target)
    }

    /// Goes to an address whose lowest bit chooses the instruction set.
    pub fn interwork(&mut self, transfer: Transfer, address: Value) -> Result {
        let mode = self.code.graph.with_constant(And, 32, address, 1);
        self.code.set(MODE, mode);
        self.go_to_even(transfer, address)
    }

    /// The manual's `Align(PC, 4)`.
    pub fn aligned_pc(&mut self) -> Value {
        let pc = self.register(PC);
        if self.state.is_thumb() { self.code.graph.with_constant(And, 32, pc, !3) } else { pc }
    }

    /// The field `i` as a signed number of `width` bits, times `scale`.
    pub fn displacement(&self, width: Width, scale: i64) -> i64 {
        sign_extend(self.field('i').into(), width) * scale
    }

    /// That of Thumb's longest branches, which have the sign `s` and the scrambled bits `j`.
    pub fn long_displacement(&self) -> i64 {
        let top = if self.is_set('s') { 0b100 | self.field('j') } else { self.field('j') ^ 0b11 };
        2 * sign_extend((top << 21 | self.field('i')).into(), 24)
    }

    /// That of Thumb's long conditional branch.
    pub fn conditional_displacement(&self) -> i64 {
        let top = self.field('s') << 2 | self.field('k') << 1 | self.field('j');
        2 * sign_extend((top << 17 | self.field('i')).into(), 20)
    }

    pub fn branch(&mut self, transfer: Transfer, displacement: i64) -> Result {
        let target = self.code.graph.here(self.ahead() + displacement);
        self.go(transfer, target)
    }

    /// `blx` to a label.
    pub fn call_other_set(&mut self, displacement: i64) -> Result {
        require(!self.state.is_thumb() || displacement & 3 == 0)?;
        self.set_state(if self.state.is_thumb() { State::ARM } else { State::THUMB });
        let base = self.aligned_pc();
        let target = self.code.graph.offset(base, displacement);
        self.go(Transfer::Call, target)
    }

    /// A Thumb branch with its own condition, `c`.
    pub fn branch_if(&mut self, displacement: i64) -> Result {
        let condition = self.field('c');
        require(condition < ALWAYS && !self.state.is_in_it_block())?;
        let holds = arm_family::holds(self.code, condition, FLAGS);
        self.code.flow = Flow::Branch(holds, self.ahead() + displacement);
        Ok(())
    }

    /// `cbz`, or `cbnz` if `o` is set.
    pub fn compare_and_branch(&mut self) -> Result {
        let value = self.operand('n');
        let is_zero = self.code.graph.is_zero(value, 32);
        let is_taken = if self.is_set('o') { self.code.graph.not(is_zero) } else { is_zero };
        self.code.flow = Flow::Branch(is_taken, self.ahead() + 2 * i64::from(self.field('i')));
        require(!self.state.is_in_it_block())
    }

    fn transfer_to_register(&self) -> Transfer {
        if self.field('m') == LR { Transfer::Return } else { Transfer::Jump }
    }

    /// `bx`, and ARM's `mov pc`.
    pub fn branch_to_register(&mut self) -> Result {
        let address = self.operand('m');
        self.interwork(self.transfer_to_register(), address)
    }

    pub fn call_register(&mut self) -> Result {
        require(self.field('m') != PC)?;
        let address = self.operand('m');
        self.interwork(Transfer::Call, address)
    }

    /// `tbb`, or `tbh` if `z` is set.
    pub fn branch_by_table(&mut self) -> Result {
        require(self.field('n') != SP)?;
        let (table, index, pc, size) =
            (self.operand('n'), self.operand('m'), self.register(PC), self.field('z'));
        let graph = &mut self.code.graph;
        let offset = graph.with_constant(ShiftLeft, 32, index, size.into());
        let address = graph.binary(Add, 32, table, offset);
        let entry = graph.load(address, 1 << size);
        let distance = graph.with_constant(ShiftLeft, 32, entry, 1);
        let target = graph.binary(Add, 32, pc, distance);
        self.go(Transfer::Jump, target)
    }

    /// ARM's data processing, which is a jump if the destination `d` is the program counter.
    pub fn calculate(&mut self) -> Result {
        if self.field('d') != PC {
            return self.specified();
        }
        // With `s`, it returns from an exception.
        require(!self.is_set('s'))?;
        let stand_in = general(0);
        let saved = self.code.get(stand_in);
        self.specified_as(Encoding::Arm(self.encoding.word() & !0xf000))?;
        let address = self.code.get(stand_in);
        self.code.set(stand_in, saved);
        self.interwork(Transfer::Jump, address)
    }

    /// Thumb's short `mov` between any registers.
    pub fn move_any(&mut self) -> Result {
        let value = self.operand('m');
        if self.field('d') == PC {
            self.go_to_even(self.transfer_to_register(), value)
        } else {
            self.set_result(value)
        }
    }

    /// Thumb's short `add` of any registers.
    pub fn add_any(&mut self) -> Result {
        require((self.field('d'), self.field('m')) != (PC, PC))?;
        let (left, right) = (self.operand('d'), self.operand('m'));
        let sum = self.code.graph.binary(Add, 32, left, right);
        if self.field('d') == PC { self.go_to_even(Transfer::Jump, sum) } else { self.set_result(sum) }
    }

    pub fn system_call(&mut self) -> Result {
        self.code.set(EXCLUSIVE, Value::ZERO);
        self.code.flow = Flow::SystemCall;
        Ok(())
    }

    pub fn fault(&mut self, fault: Fault) -> Result {
        self.set_state(self.state);
        self.code.flow = Flow::Fault(fault);
        Ok(())
    }
}
