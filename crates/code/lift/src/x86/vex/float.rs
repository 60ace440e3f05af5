//! FMA, F16C, and the register that governs them.

use surely_ir::BinaryOp::{LessOrEqual, Xor};
use surely_ir::float::{Format, Function};
use surely_ir::mask;

use super::Vex;
use crate::graph::Value;
use crate::pcode::{Result, Unsupported, require};

impl Vex<'_, '_> {
    /// The opcode's high digit orders the operands, and its low digit gives the signs and the shape.
    pub fn multiply_and_add(&mut self) -> Result {
        let (opcode, target) = (self.encoding.opcode, self.encoding.register);
        let format = if self.encoding.is_wide { Format::Double } else { Format::Single };
        let (kind, width) = (opcode & 15, format.width());
        let is_scalar = kind > 8 && kind & 1 == 1;
        let count = if is_scalar { 1 } else { self.count(width) };
        let mut results = self.elements_of(target, width, count.max(128 / width));
        let (second, third) =
            (self.elements_of(self.extra(), width, count), self.source_elements(width, count));
        for index in 0..count.into() {
            let [mut a, b, mut c] = match opcode >> 4 {
                9 => [results[index], third[index], second[index]],
                10 => [second[index], results[index], third[index]],
                _ => [second[index], third[index], results[index]],
            };
            if kind >= 12 {
                a = self.negate_number(format, a);
            }
            if if kind < 8 { usize::from(kind) % 2 == index % 2 } else { kind & 2 != 0 } {
                c = self.negate_number(format, c);
            }
            results[index] = self.code.float(self.cpu.layout.sse, Function::MultiplyAdd, format, &[a, b, c]);
        }
        self.set_elements(width, &results)
    }

    /// A NaN keeps its sign.
    fn negate_number(&mut self, format: Format, value: Value) -> Value {
        let (graph, width) = (&mut self.code.graph, format.width());
        let magnitude = graph.extract(value, 0, width - 1);
        let infinity = mask(format.exponent_width()) << (format.precision() - 1);
        let is_number = graph.with_constant(LessOrEqual, width, magnitude, infinity);
        let negated = graph.with_constant(Xor, width, value, 1 << (width - 1));
        graph.select(is_number, negated, value)
    }

    /// `vcvtph2ps`.
    pub fn widen_halves(&mut self) -> Result {
        self.refuse_extra()?;
        let (unit, halves) = (self.cpu.layout.sse, self.source_elements(16, self.count(32)));
        let widen = |half| self.code.float(unit, Function::Convert(Format::Single), Format::Half, &[half]);
        let singles: Vec<_> = halves.into_iter().map(widen).collect();
        self.set_elements(32, &singles)
    }

    /// `vcvtps2ph`.
    pub fn narrow_to_halves(&mut self) -> Result {
        let immediate = self.encoding.immediate;
        let unit = self.shared().unit_for(immediate);
        let singles = self.elements_of(self.encoding.register, 32, self.count(32));
        let narrow =
            |single| self.code.float(unit, Function::Convert(Format::Half), Format::Single, &[single]);
        let halves: Vec<_> = singles.into_iter().map(narrow).collect();
        let lanes = self.join(&halves, 16);
        self.store(&lanes);
        self.refuse_extra()
    }

    pub fn move_mxcsr(&mut self) -> Result {
        require(!self.encoding.is_long)?;
        let address = self.address(self.addressing()?);
        match self.encoding.register & 7 {
            2 => {
                let word = self.code.graph.load(address, 4);
                self.shared().set_mxcsr(word);
            }
            3 => {
                let word = self.shared().mxcsr();
                self.code.graph.store(address, 4, word);
            }
            _ => return Err(Unsupported),
        }
        self.refuse_extra()
    }
}
