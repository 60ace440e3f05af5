//! The value of a formula on a path.

use rustc_hash::FxHashMap;
use surely_ir::BinaryOp;
use surely_machine::{Stop, Value};
use surely_model::ReasonKind;

use crate::Run;
use crate::formula::{Id, Node};

/// The values that are known, for as long as nothing is written.
pub(crate) type Known = FxHashMap<Id, Value>;

/// Keeps a fault of the script's own access from counting as the program's.
pub(crate) fn not_the_programs(stop: Stop) -> Stop {
    match stop {
        Stop::Fault(_) => ReasonKind::ScriptFault.into(),
        other => other,
    }
}

impl Run<'_, '_> {
    pub(crate) fn evaluate(&mut self, id: Id) -> Result<Value, Stop> {
        self.evaluate_with(id, &mut Known::default())
    }

    pub(crate) fn holds(&mut self, condition: Id) -> Result<bool, Stop> {
        let condition = self.evaluate(condition)?;
        self.machine.decide(self.engine, condition)
    }

    pub(crate) fn evaluate_with(&mut self, id: Id, known: &mut Known) -> Result<Value, Stop> {
        if let Some(&value) = known.get(&id) {
            return Ok(value);
        }
        let (world, script) = (self.engine.world, self.script);
        let mut of = |id| self.evaluate_with(id, known);
        let value = match *script.formulas.get(id) {
            Node::Value(value) => value,
            Node::Register(slot) => self.machine.register(self.engine, slot),
            Node::Cell(cell) => self.state.cell(script, cell),
            Node::Image(address) => world.offset(self.image_base, address as i64),
            Node::Load { address, bytes } => {
                let address = of(address)?;
                self.machine.load(self.engine, address, bytes).map_err(not_the_programs)?
            }
            Node::Unary(op, width, from) => world.unary(op, width, of(from)?),
            Node::Binary(op, width, left, right) => world.binary(op, width, of(left)?, of(right)?),
            Node::Extract { from, low, width } => world.extract(of(from)?, low, width),
            Node::SignExtend { from, from_width, width } => world.sign_extend(of(from)?, from_width, width),
            Node::Concat { high, low, low_width, width } => {
                world.concat(of(high)?, of(low)?, low_width, width)
            }
            Node::All(ref conditions) => conditions.iter().try_fold(Value::from(true), |all, &next| {
                Ok::<_, Stop>(world.binary(BinaryOp::And, 1, all, of(next)?))
            })?,
            Node::Select { width, condition, then, otherwise } => {
                let condition = of(condition)?;
                let guards_read = [then, otherwise].iter().any(|&arm| script.formulas.reads_memory(arm));
                if condition.as_number().is_some() || guards_read && script.reads_can_fault {
                    let arm = if self.machine.decide(self.engine, condition)? { then } else { otherwise };
                    self.evaluate_with(arm, known)?
                } else {
                    world.select(width, condition, of(then)?, of(otherwise)?)
                }
            }
        };
        known.insert(id, value);
        Ok(value)
    }
}
