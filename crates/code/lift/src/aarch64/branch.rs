//! Jumps, calls and returns. Here `v` inverts a test.

use surely_ir::BinaryOp::{Equal, NotEqual};
use surely_ir::Transfer;

use super::form::{Form, form};
use super::registers::LINK;
use super::{Instruction, LENGTH};
use crate::graph::Value;
use crate::pcode::{Flow, Result};

pub const FORMS: &[Form] = &[
    form("0 00101 iiiiiiiiiiiiiiiiiiiiiiiiii", "b", |it| it.go_directly(Transfer::Jump)),
    form("1 00101 iiiiiiiiiiiiiiiiiiiiiiiiii", "bl", |it| it.go_directly(Transfer::Call)),
    form("01010100 iiiiiiiiiiiiiiiiiii 0 cccc", "b.cond", |it| it.branch_on_flags()),
    form("x 011010 v iiiiiiiiiiiiiiiiiii ttttt", "cbz or cbnz", |it| it.branch_on_register()),
    form("b 011011 v bbbbb iiiiiiiiiiiiii ttttt", "tbz or tbnz", |it| it.branch_on_bit()),
    form("1101011 0000 11111 000000 nnnnn 00000", "br", |it| it.go_to_register(Transfer::Jump)),
    form("1101011 0001 11111 000000 nnnnn 00000", "blr", |it| it.go_to_register(Transfer::Call)),
    form("1101011 0010 11111 000000 nnnnn 00000", "ret", |it| it.go_to_register(Transfer::Return)),
];

impl Instruction<'_, '_> {
    /// The field `i`, which counts instructions, in bytes.
    pub fn distance(&self) -> i64 {
        self.signed('i') * LENGTH as i64
    }

    fn go(&mut self, transfer: Transfer, target: Value) -> Result {
        if transfer == Transfer::Call {
            let next = self.here(LENGTH as i64);
            self.code.set(LINK, next);
        }
        self.code.flow = Flow::Go(transfer, target);
        Ok(())
    }

    fn go_directly(&mut self, transfer: Transfer) -> Result {
        let target = self.here(self.distance());
        self.go(transfer, target)
    }

    fn go_to_register(&mut self, transfer: Transfer) -> Result {
        let target = self.general(self.field('n'), 64);
        self.go(transfer, target)
    }

    fn branch_if(&mut self, condition: Value) -> Result {
        self.code.flow = Flow::Branch(condition, self.start + self.distance());
        Ok(())
    }

    fn branch_on_flags(&mut self) -> Result {
        let holds = self.holds();
        self.branch_if(holds)
    }

    fn branch_on_register(&mut self) -> Result {
        let (value, test) = (self.operand('t'), if self.is_set('v') { NotEqual } else { Equal });
        let holds = self.binary(test, self.width(), value, Value::ZERO);
        self.branch_if(holds)
    }

    fn branch_on_bit(&mut self) -> Result {
        let value = self.general(self.field('t'), 64);
        let bit = self.extract(value, self.field('b') as u8, 1);
        let holds = self.with_constant(Equal, 1, bit, self.field('v').into());
        self.branch_if(holds)
    }
}
