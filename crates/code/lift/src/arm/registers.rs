//! The registers that user code has.

use surely_ir::Slot;
use surely_ir::float::Rules;

use super::Instruction;
use crate::graph::Value;
use crate::pcode::{FloatUnit, Result};
use crate::registers::RegisterFile;
use crate::sleigh::Specification;

// The numbers that encodings give to the general registers.
pub const SP: u32 = 13;
pub const LR: u32 = 14;
pub const PC: u32 = 15;

/// Negative, zero, carry and overflow.
pub const FLAGS: [Slot; 4] = [Slot(15), Slot(16), Slot(17), Slot(18)];
pub const CARRY: Slot = FLAGS[2];
pub const SATURATED: Slot = Slot(19);
/// A bit for each byte of a parallel sum.
pub const GREATER_OR_EQUAL: Slot = Slot(20);
pub const MODE: Slot = Slot(21);
pub const THREAD_POINTER: Slot = Slot(22);
/// Whether an exclusive store would succeed.
pub const EXCLUSIVE: Slot = Slot(23);
pub const FPSCR: Slot = Slot(24);
const FIRST_DOUBLE: u8 = 25;
pub const UNIT: FloatUnit =
    FloatUnit { rules: Rules::Arm, control: Slot(57), status: Slot(58), rounding: None };

/// The slot of a general register other than the program counter.
pub fn general(number: u32) -> Slot {
    debug_assert!(number < PC);
    Slot(number as u8)
}

/// The slot of one of the 32 registers of the floating-point unit.
pub fn double(number: u32) -> Slot {
    Slot(FIRST_DOUBLE + number as u8)
}

pub fn lay_out(specification: Specification) -> RegisterFile {
    let offset = |name: &str| specification.register(name).expect("the specification has every register").0;
    let mut file = RegisterFile::default();
    for name in (0..SP).map(|number| format!("r{number}")).chain(["sp".into(), "lr".into()]) {
        file.add_at(offset(&name), &name, 32, 0);
    }
    let flags = [("NG", "nf"), ("ZR", "zf"), ("CY", "cf"), ("OV", "vf")];
    assert_eq!(flags.map(|(theirs, ours)| file.add_flag(offset(theirs), ours)), FLAGS);
    let others = [("qf", 1), ("ge", 4), ("mode", 9), ("tpidruro", 32), ("exclusive", 1), ("fpscr", 32)];
    assert_eq!(
        others.map(|(name, width)| file.add(name, width, 0)),
        [SATURATED, GREATER_OR_EQUAL, MODE, THREAD_POINTER, EXCLUSIVE, FPSCR]
    );
    for name in (0..32).map(|number| format!("d{number}")) {
        file.add_at(offset(&name), &name, 64, 0);
    }
    let unit = FloatUnit::new(&mut file, "float", UNIT.rules);
    assert_eq!([unit.control, unit.status], [UNIT.control, UNIT.status]);
    for name in ["tmpNG", "tmpZR", "tmpCY", "tmpOV", "shift_carry"] {
        file.add_temporary(offset(name), 1);
    }
    file.finish()
}

impl Instruction<'_, '_> {
    /// The distance from the block's start to where the program counter reads as pointing.
    pub fn ahead(&self) -> i64 {
        self.start + if self.state.is_thumb() { 4 } else { 8 }
    }

    pub fn register(&mut self, number: u32) -> Value {
        if number == PC { self.code.graph.here(self.ahead()) } else { self.code.get(general(number)) }
    }

    /// The register that a field names.
    pub fn operand(&mut self, letter: char) -> Value {
        self.register(self.field(letter))
    }

    /// Writes the register that the field `d` names.
    pub fn set_result(&mut self, value: Value) -> Result {
        self.code.set(general(self.field('d')), value);
        Ok(())
    }
}
