//! Branches. Those that go forward within an instruction become conditions on its writes.

use surely_ir::Transfer;

use super::{Flow, Result, Translator, Unsupported, code};
use crate::graph::{Node, Value};
use crate::sleigh::{NodeId, Operation};

/// Which of an instruction's operations run.
pub(super) struct Control {
    /// The condition under which the next one does.
    pub active: Value,
    /// The labels still to come, each with the condition of a branch to it.
    waiting: Vec<(u32, Value)>,
    labels: u32,
}

impl Default for Control {
    fn default() -> Self {
        Self { active: Value::ONE, waiting: Vec::new(), labels: 0 }
    }
}

impl Control {
    /// The first of `count` new labels.
    pub fn reserve_labels(&mut self, count: u32) -> u32 {
        self.labels += count;
        self.labels - count
    }

    pub fn finish(&mut self) -> Result {
        self.active = Value::ONE;
        // A branch that never met its label went backwards.
        if self.waiting.is_empty() { Ok(()) } else { Err(Unsupported) }
    }
}

impl Translator<'_> {
    /// Makes the writes of `action` depend on `condition`.
    pub fn only_if(&mut self, condition: Value, action: impl FnOnce(&mut Self) -> Result) -> Result {
        self.control.active = condition;
        action(self)?;
        self.control.finish()
    }

    pub(super) fn reach_label(&mut self, label: u32) {
        for (_, condition) in self.control.waiting.extract_if(.., |(target, _)| *target == label) {
            let is_complement = self.graph.not(condition) == self.control.active;
            self.control.active =
                if is_complement { Value::ONE } else { self.graph.or(self.control.active, condition) };
        }
    }

    pub(super) fn transfer(&mut self, operation: Operation, node: NodeId, labels: u32) -> Result {
        let (code, place) = (operation.code(), self.input(operation, node, 0)?);
        let mut condition = Value::ONE;
        if code == code::BRANCH_IF {
            let place = self.input(operation, node, 1)?;
            let value = self.read(place)?;
            condition = self.graph.bit(value, 0);
        }
        let target = match (code, place.address()) {
            (code::BRANCH | code::BRANCH_IF | code::CALL, Some(address)) => address,
            (code::BRANCH | code::BRANCH_IF, None) => {
                let taken = self.skip_if(condition);
                self.control.waiting.push((labels + operation.immediate(), taken));
                return Ok(());
            }
            _ => self.read(place)?,
        };
        let is_to_end = self.graph.node(target) == Node::Here(self.end());
        match (code, self.graph.node(target)) {
            (code::BRANCH | code::BRANCH_IF, _) if is_to_end && !self.options.leaves => {
                self.skip_if(condition);
            }
            _ if self.control.active != Value::ONE => return Err(Unsupported),
            (code::BRANCH_IF, Node::Here(distance)) if is_to_end => self.graph.leave_if(condition, distance),
            (code::BRANCH_IF, Node::Here(distance)) => self.flow = Flow::Branch(condition, distance),
            (code::BRANCH | code::BRANCH_INDIRECT, _) => self.flow = Flow::Go(Transfer::Jump, target),
            (code::CALL | code::CALL_INDIRECT, _) => self.flow = Flow::Go(Transfer::Call, target),
            (code::RETURN, _) => self.flow = Flow::Go(Transfer::Return, target),
            _ => return Err(Unsupported),
        }
        Ok(())
    }

    /// Goes on only where `condition` fails, and gives the condition of the runs that branch off.
    fn skip_if(&mut self, condition: Value) -> Value {
        let (active, stays) = (self.control.active, self.graph.not(condition));
        self.control.active = self.graph.and(active, stays);
        self.graph.and(active, condition)
    }
}
