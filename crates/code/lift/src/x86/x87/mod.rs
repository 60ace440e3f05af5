//! The x87 unit, decoded from its opcodes. Sines, cosines and tangents are unsupported: their error has
//! no useful bound near multiples of π.

mod arithmetic;
mod stack;
mod state;

use surely_ir::float::{Format, Function, Integer, Rounding, Transcendental};

use super::Instruction;
use super::registers::RAX;
use crate::graph::Value;
use crate::pcode::{Lanes, Result, Unsupported};
use arithmetic::Report;
pub use stack::Registers;

/// How an operand in memory is encoded.
#[derive(Clone, Copy)]
enum Memory {
    Real(Format),
    Whole(u8),
}

impl Instruction<'_, '_> {
    /// `escape` is the low three bits of the opcode.
    pub fn x87(&mut self, escape: u8, modrm: u8) -> Result {
        let (extension, index) = (modrm >> 3 & 7, usize::from(modrm & 7));
        if modrm < 0xc0 {
            // For a saved area, the specification's operand is the address.
            let operand = self.code.operand(0)?;
            let address = operand.address().map_or_else(|| self.code.read(operand), Ok)?;
            self.x87_in_memory(escape, extension, address)
        } else {
            self.x87_in_registers(escape, extension, index)
        }
    }

    fn x87_in_memory(&mut self, escape: u8, extension: u8, address: Value) -> Result {
        use Memory::{Real, Whole};
        let usual = [Real(Format::Single), Whole(4), Real(Format::Double), Whole(2)][usize::from(escape / 2)];
        match (escape, extension) {
            (0 | 2 | 4 | 6, _) => {
                let operand = self.read_number(usual, address)?;
                self.operate(extension, operand, 0);
            }
            (_, 0) => self.load_number(usual, address)?,
            (3, 5) => self.load_number(Real(Format::Extended), address)?,
            (7, 5) => self.load_number(Whole(8), address)?,
            (_, 2 | 3) => self.store_number(usual, None, address, extension == 3)?,
            (3, 7) => self.store_number(Real(Format::Extended), None, address, true)?,
            (7, 7) => self.store_number(Whole(8), None, address, true)?,
            (3 | 7, 1) => self.store_number(usual, Some(Rounding::TowardZero), address, true)?,
            (5, 1) => self.store_number(Whole(8), Some(Rounding::TowardZero), address, true)?,
            (1, 5) => self.load_control_word(address)?,
            (1, 7) => {
                let word = self.code.get(self.layout.x87.control_word);
                self.write_at(address, 0, 2, word)?;
            }
            (5, 7) => {
                let word = self.status_word();
                self.write_at(address, 0, 2, word)?;
            }
            _ if self.prefixes.has_size_prefix => return Err(Unsupported),
            (1, 4) => self.load_environment(address)?,
            (1, 6) => self.store_environment(address)?,
            (5, 4) => self.restore_x87(address)?,
            (5, 6) => self.save_x87(address)?,
            _ => return Err(Unsupported),
        }
        Ok(())
    }

    fn x87_in_registers(&mut self, escape: u8, extension: u8, index: usize) -> Result {
        match (escape, extension, index) {
            (0, ..) | (4 | 6, 0 | 1 | 4.., _) | (6, 3, 1) => {
                let operand = self.st(index);
                self.operate(extension, operand, if escape == 0 { 0 } else { index });
                self.pop_times(usize::from(escape == 6));
            }
            (1, 0, _) => {
                let number = self.st(index);
                self.push(number);
                self.moved();
            }
            (1, 1, _) => {
                let (first, other) = (self.st(0), self.st(index));
                self.set_st(0, other);
                self.set_st(index, first);
                self.moved();
            }
            (5, 2 | 3, _) => {
                let number = self.st(0);
                self.set_st(index, number);
                self.pop_times(usize::from(extension == 3));
                self.moved();
            }
            (1, 2, 0) => {}
            (1, 4, 0 | 1) => self.change_sign(index == 1),
            (1, 4, 4) => self.compare_top([Value::ZERO; 2], true, Report::Conditions, 0),
            (1, 4, 5) => self.examine(),
            (1, 5, ..7) => self.push_constant(index),
            (1, 6, 0) => self.approximate(Transcendental::PowerMinusOne),
            (1, 6, 1) => self.approximate(Transcendental::Logarithm),
            (1, 6, 3) => self.approximate(Transcendental::Angle),
            (1, 7, 1) => self.approximate(Transcendental::LogarithmOfOnePlus),
            (1, 6, 4) => self.split_top(),
            (1, 6, 5) => self.partial_remainder(true),
            (1, 7, 0) => self.partial_remainder(false),
            (1, 6, 6 | 7) => {
                self.turn(if index == 6 { 7 } else { 1 });
                self.moved();
            }
            (1, 7, 2) => self.replace_top(Function::SquareRoot, 1),
            (1, 7, 4) => self.replace_top(Function::RoundToIntegral { reports_inexact: true }, 1),
            (1, 7, 5) => self.replace_top(Function::Scale, 2),
            (2 | 3, ..=3, _) => self.move_if(extension, escape == 3, index),
            (2, 5, 1) | (5, 4 | 5, _) => {
                let (operand, pops) =
                    (self.st(index), if escape == 2 { 2 } else { usize::from(extension - 4) });
                self.compare_top(operand, false, Report::Conditions, pops);
            }
            (3 | 7, 5 | 6, _) => {
                let operand = self.st(index);
                self.compare_top(operand, extension == 6, Report::Flags, usize::from(escape == 7));
            }
            (3, 4, 2) => self.clear_exceptions(),
            (3, 4, 3) => self.reset_x87(),
            (5 | 7, 0, _) => {
                self.mark(index, Value::ZERO);
                self.pop_times(usize::from(escape == 7));
                self.undefine_c1();
                self.undefine_conditions();
            }
            (7, 4, 0) => {
                let word = self.status_word();
                self.code.set_part(RAX, 0, 2, word);
            }
            _ => return Err(Unsupported),
        }
        Ok(())
    }

    /// The exact value of an operand in memory. Whatever uses it has the events.
    fn read_number(&mut self, memory: Memory, address: Value) -> Result<Lanes> {
        Ok(match memory {
            Memory::Real(Format::Extended) => [self.read_at(address, 0, 8)?, self.read_at(address, 8, 2)?],
            Memory::Real(format) => {
                let bits = self.read_at(address, 0, format.width() / 8)?;
                self.quietly(Function::Widen, format, &[bits])
            }
            Memory::Whole(size) => {
                let number = self.read_at(address, 0, size)?;
                self.quietly(Function::FromInteger(Integer::signed(8 * size)), Format::Extended, &[number])
            }
        })
    }

    fn load_number(&mut self, memory: Memory, address: Value) -> Result {
        let number = match memory {
            Memory::Real(format) if format != Format::Extended => {
                let bits = self.read_at(address, 0, format.width() / 8)?;
                self.undefine_conditions();
                self.compute_with(None, Function::Convert(Format::Extended), format, &[bits])
            }
            _ => {
                self.moved();
                self.read_number(memory, address)?
            }
        };
        self.push(number);
        Ok(())
    }

    fn store_number(
        &mut self,
        memory: Memory,
        rounding: Option<Rounding>,
        address: Value,
        pops: bool,
    ) -> Result {
        let number = self.st(0);
        let conversion = match memory {
            Memory::Real(Format::Extended) => None,
            Memory::Real(format) => Some((Function::Convert(format), format.width() / 8)),
            Memory::Whole(size) => Some((Function::ToInteger(Integer::signed(8 * size)), size)),
        };
        if let Some((function, size)) = conversion {
            let [bits, _] = self.compute_with(rounding, function, Format::Extended, &number);
            self.write_at(address, 0, size, bits)?;
            self.undefine_conditions();
        } else {
            self.write_at(address, 0, 8, number[0])?;
            self.write_at(address, 8, 2, number[1])?;
            self.moved();
        }
        self.pop_times(pops.into());
        Ok(())
    }
}
