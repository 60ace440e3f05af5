//! The registers that user code has.

use surely_ir::float::Rules;
use surely_ir::{Slot, Width};

use super::Instruction;
use crate::graph::Value;
use crate::pcode::{FloatUnit, Result};
use crate::registers::RegisterFile;

// The numbers that encodings give to some general registers.
pub const ZERO: u32 = 0;
pub const RA: u32 = 1;
pub const SP: u32 = 2;
pub const T0: u32 = 5;

/// From `x1` on.
const GENERAL: &str =
    "ra sp gp tp t0 t1 t2 s0 s1 a0 a1 a2 a3 a4 a5 a6 a7 s2 s3 s4 s5 s6 s7 s8 s9 s10 s11 t3 t4 t5 t6";
const FIRST_FLOAT: u8 = 31;
/// Its control register is `frm`, and its status has the bits of `fflags` in the opposite order.
pub const UNIT: FloatUnit =
    FloatUnit { rules: Rules::RiscV, control: Slot(63), status: Slot(64), rounding: None };
/// Whether `lr` has reserved an address, and which.
pub const RESERVED: Slot = Slot(65);
pub const RESERVATION: Slot = Slot(66);

/// The slot of a general register other than `zero`.
pub fn general(number: u32) -> Slot {
    Slot(number as u8 - 1)
}

pub fn float(number: u32) -> Slot {
    Slot(FIRST_FLOAT + number as u8)
}

pub fn lay_out() -> RegisterFile {
    let mut file = RegisterFile::default();
    for name in GENERAL.split(' ').map(String::from).chain((0..32).map(|number| format!("f{number}"))) {
        file.add(&name, 64, 0);
    }
    let unit = FloatUnit::new(&mut file, "float", UNIT.rules);
    assert_eq!([unit.control, unit.status], [UNIT.control, UNIT.status]);
    assert_eq!([file.add("reserved", 1, 0), file.add("reservation", 64, 0)], [RESERVED, RESERVATION]);
    file
}

impl Instruction<'_, '_> {
    fn register(&mut self, number: u32) -> Value {
        if number == ZERO { Value::ZERO } else { self.code.get(general(number)) }
    }

    pub fn rs1(&mut self) -> Value {
        self.register(self.word.rs1())
    }

    pub fn rs2(&mut self) -> Value {
        self.register(self.word.rs2())
    }

    pub fn set_rd(&mut self, value: Value) -> Result {
        if self.word.rd() != ZERO {
            self.code.set(general(self.word.rd()), value);
        }
        Ok(())
    }

    /// Writes a number of `width` bits, extended by its sign.
    pub fn set_rd_signed(&mut self, value: Value, width: Width) -> Result {
        let extended = self.code.graph.sign_extend(value, width, 64);
        self.set_rd(extended)
    }
}
