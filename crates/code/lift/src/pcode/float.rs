//! Floating-point operations under a processor's control and status registers.
//!
//! The specifications' own floating-point p-code knows nothing of rounding modes, exceptions or NaN
//! payloads, so it is never used.

use surely_ir::Slot;
use surely_ir::float::{Format, Function, Operation, Rounding, Rules, control};

use super::{Lanes, Translator};
use crate::graph::Value;
use crate::registers::RegisterFile;

/// The registers that floating-point operations go by, in the layouts of [`surely_ir::float`].
#[derive(Clone, Copy)]
pub struct FloatUnit {
    pub rules: Rules,
    pub control: Slot,
    pub status: Slot,
    /// Overrides the control register's.
    pub rounding: Option<Rounding>,
}

impl FloatUnit {
    /// Adds the registers `NAME_mode` and `NAME_events`.
    pub fn new(file: &mut RegisterFile, name: &str, rules: Rules) -> Self {
        let control = file.add(&format!("{name}_mode"), control::WIDTH, 0);
        Self { rules, control, status: file.add(&format!("{name}_events"), 8, 0), rounding: None }
    }

    /// The unit for an instruction that has its own rounding.
    pub fn rounding(self, rounding: Rounding) -> Self {
        Self { rounding: Some(rounding), ..self }
    }
}

impl Translator<'_> {
    /// The result of an operation, whose events go to the unit's status.
    pub fn float(&mut self, unit: FloatUnit, function: Function, format: Format, data: &[Value]) -> Value {
        self.float_words(unit, function, format, data)[0]
    }

    /// Like [`float`](Self::float), for a result that may be extended.
    pub fn float_words(
        &mut self,
        unit: FloatUnit,
        function: Function,
        format: Format,
        data: &[Value],
    ) -> Lanes {
        let operation = Operation { function, format, rules: unit.rules, rounding: unit.rounding };
        let (control, status) = (self.get(unit.control), self.get(unit.status));
        let outcome = self.graph.float(operation, control, status, data);
        self.set_part(unit.status, 0, 1, outcome.status);
        outcome.words
    }
}
