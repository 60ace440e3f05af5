//! Conditional execution.

use surely_ir::Transfer;

use super::Instruction;
use super::form::Meaning;
use super::registers::FLAGS;
use super::state::{ALWAYS, State};
use crate::arm_family;
use crate::graph::{Node, Value};
use crate::pcode::{Flow, Result, Unsupported, require};
use crate::registers::RegisterValues;

impl Instruction<'_, '_> {
    /// Makes an instruction's writes conditional if that is all it does, and else gives it a block.
    pub fn perform_if(&mut self, condition: u32, meaning: Meaning) -> Result {
        if condition == ALWAYS {
            return meaning(self);
        }
        let holds = arm_family::holds(self.code, condition, FLAGS);
        let (before, fields, first_node) = (self.code.registers.clone(), self.fields, self.code.graph.len());
        meaning(self)?;
        let graph = &self.code.graph;
        let has_effect = graph.values().skip(first_node).any(|value| graph.has_effect(value));
        let plain_jump = match self.code.flow {
            Flow::Go(Transfer::Jump, target) if self.code.registers.iter().eq(before.iter()) => {
                Some(graph.node(target))
            }
            _ => None,
        };
        match (self.code.flow, plain_jump) {
            (Flow::Next, _) if !has_effect => self.select_writes(holds, before),
            (_, Some(Node::Here(distance))) => self.code.flow = Flow::Branch(holds, distance),
            // Whether these trap when their condition fails is up to the implementation.
            (Flow::Fault(_), _) => return Err(Unsupported),
            _ => {
                self.code.graph.truncate(first_node);
                (self.code.registers, self.fields, self.code.flow) = (before, fields, Flow::Next);
                self.code.options.leaves = true;
                let fails = self.code.graph.not(holds);
                self.code.graph.leave_if(fails, self.end());
                meaning(self)?;
            }
        }
        Ok(())
    }

    fn select_writes(&mut self, holds: Value, before: RegisterValues) {
        let after = std::mem::replace(&mut self.code.registers, before);
        for (slot, new) in after.iter() {
            let old = self.code.get(slot);
            let value = self.code.graph.select(holds, new, old);
            self.code.set(slot, value);
        }
    }

    /// `it`, with the condition `c` and the mask `k`.
    pub fn if_then(&mut self) -> Result {
        let (condition, mask) = (self.field('c'), self.field('k'));
        require(mask != 0 && !self.state.is_in_it_block())?;
        require(condition < ALWAYS || (condition == ALWAYS && mask.is_power_of_two()))?;
        self.set_state(State::with_it(condition << 4 | mask));
        Ok(())
    }
}
