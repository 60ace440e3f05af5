//! The registers that user code has.

use surely_ir::BinaryOp::Add;
use surely_ir::float::Rules;
use surely_ir::{Slot, Width};

use super::Instruction;
use crate::graph::{Node, Value};
use crate::pcode::{FloatUnit, Lanes, Result};
use crate::registers::RegisterFile;

/// The number that means zero to some instructions, and the stack pointer to others.
pub const SPECIAL: u32 = 31;

pub const LINK: Slot = Slot(30);
pub const STACK_POINTER: Slot = Slot(31);
/// Negative, zero, carry and overflow.
pub const FLAGS: [Slot; 4] = [Slot(32), Slot(33), Slot(34), Slot(35)];
pub const CARRY: Slot = FLAGS[2];
pub const THREAD_POINTER: Slot = Slot(36);
pub const FPCR: Slot = Slot(37);
/// Without the exceptions that the floating-point unit gathers itself.
pub const FPSR: Slot = Slot(38);
/// Whether an exclusive store would succeed.
pub const EXCLUSIVE: Slot = Slot(39);
const FIRST_VECTOR: u8 = 40;

const STACK_ALIGNMENT: u64 = 16;

pub fn lay_out() -> (RegisterFile, FloatUnit) {
    let mut file = RegisterFile::default();
    for name in (0..SPECIAL).map(|number| format!("x{number}")).chain(["sp".into()]) {
        file.add(&name, 64, 0);
    }
    assert_eq!(["nf", "zf", "cf", "vf"].map(|name| file.add_own_flag(name)), FLAGS);
    let others = [("tpidr_el0", 64), ("fpcr", 32), ("fpsr", 32), ("exclusive", 1)];
    assert_eq!(others.map(|(name, width)| file.add(name, width, 0)), [THREAD_POINTER, FPCR, FPSR, EXCLUSIVE]);
    for index in 0..64 {
        file.add(&format!("v{}.{}", index / 2, index % 2), 64, 0);
    }
    let unit = FloatUnit::new(&mut file, "float", Rules::Arm);
    (file.finish(), unit)
}

/// The slot of half a vector register. Lists of registers wrap around.
pub fn half(register: u32, half: u8) -> Slot {
    Slot(FIRST_VECTOR + 2 * (register % 32) as u8 + half)
}

impl Instruction<'_, '_> {
    /// Of the general registers in this instruction.
    pub fn width(&self) -> Width {
        if self.is_set('x') { 64 } else { 32 }
    }

    /// The low bits of a general register, or zero.
    pub fn general(&mut self, number: u32, width: Width) -> Value {
        if number == SPECIAL {
            return Value::ZERO;
        }
        let whole = self.code.get(Slot(number as u8));
        self.extract(whole, 0, width)
    }

    pub fn set_general(&mut self, number: u32, value: Value) {
        if number != SPECIAL {
            self.code.set(Slot(number as u8), value);
        }
    }

    /// The general register that a field names, or zero.
    pub fn operand(&mut self, letter: char) -> Value {
        self.general(self.field(letter), self.width())
    }

    /// Writes the general register `d`, if there is one.
    pub fn set_result(&mut self, value: Value) -> Result {
        self.set_general(self.field('d'), value);
        Ok(())
    }

    /// All of the general register `n`, or the stack pointer.
    pub fn base(&mut self) -> Value {
        self.code.get(Slot(self.field('n') as u8))
    }

    /// Writes the general register that a field names, or the stack pointer.
    pub fn set_pointer(&mut self, letter: char, value: Value) -> Result {
        let slot = Slot(self.field(letter) as u8);
        if slot == STACK_POINTER {
            self.require_aligned_stack(value);
        }
        self.code.set(slot, value);
        Ok(())
    }

    /// Processors fault on an access through a misaligned stack pointer, and emulators do not. So the runs
    /// that misalign it go no further.
    fn require_aligned_stack(&mut self, new: Value) {
        let (old, graph) = (self.code.get(STACK_POINTER), &mut self.code.graph);
        let residue = |value| match graph.node(value) {
            Node::Binary(Add, 64, base, more) => {
                graph.as_constant(more).map_or((value, 0), |more| (base, more % STACK_ALIGNMENT))
            }
            _ => (value, 0),
        };
        if residue(old) != residue(new) {
            let is_misaligned = graph.is_misaligned(new, STACK_ALIGNMENT);
            graph.unsupported_if(is_misaligned, "a misaligned stack pointer");
        }
    }

    pub fn vector(&mut self, register: u32) -> Lanes {
        [0, 1].map(|index| self.code.get(half(register, index)))
    }

    pub fn set_vector(&mut self, register: u32, [low, high]: Lanes) {
        self.code.set(half(register, 0), low);
        self.code.set(half(register, 1), high);
    }
}
