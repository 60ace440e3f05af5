//! Jumps and branches.

use surely_ir::BinaryOp::*;
use surely_ir::Transfer;

use super::Instruction;
use super::registers::{RA, T0};
use crate::graph::{Node, Value};
use crate::pcode::{Flow, Result, Unsupported, require};

/// The manual tells calls and returns from jumps by their use of these two registers.
fn is_link(number: u32) -> bool {
    matches!(number, RA | T0)
}

impl Instruction<'_, '_> {
    pub fn jump(&mut self) -> Result {
        self.go_by(self.start + self.word.jump_offset())
    }

    pub fn jump_to_register(&mut self) -> Result {
        require(self.word.funct3() == 0)?;
        let base = self.rs1();
        let address = self.code.graph.offset(base, self.word.immediate());
        // After `auipc`, this is how far calls and tail calls are written.
        if let Node::Here(distance) = self.code.graph.node(address) {
            return self.go_by(distance & !1);
        }
        let target = self.code.graph.with_constant(And, 64, address, !1);
        self.go(target, if is_link(self.word.rs1()) { Transfer::Return } else { Transfer::Jump })
    }

    fn go_by(&mut self, distance: i64) -> Result {
        let target = self.code.graph.here(distance);
        self.go(target, Transfer::Jump)
    }

    fn go(&mut self, target: Value, unless_linking: Transfer) -> Result {
        let transfer = if is_link(self.word.rd()) { Transfer::Call } else { unless_linking };
        self.code.flow = Flow::Go(transfer, target);
        let link = self.code.graph.here(self.end);
        self.set_rd(link)
    }

    pub fn branch(&mut self) -> Result {
        let (left, right) = (self.rs1(), self.rs2());
        let (op, left, right) = match self.word.funct3() {
            0b000 => (Equal, left, right),
            0b001 => (NotEqual, left, right),
            0b100 => (SignedLess, left, right),
            0b101 => (SignedLessOrEqual, right, left),
            0b110 => (Less, left, right),
            0b111 => (LessOrEqual, right, left),
            _ => return Err(Unsupported),
        };
        let holds = self.code.graph.binary(op, 64, left, right);
        self.code.flow = Flow::Branch(holds, self.start + self.word.branch_offset());
        Ok(())
    }
}
