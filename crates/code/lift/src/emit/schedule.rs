//! Gives values their slots. A register's last value goes straight there once its first is not needed.

use surely_ir::float::Operation;
use surely_ir::{Op, Operand, Slot};

use crate::graph::{Graph, Node, Value};

/// The most that any node has.
const OPERANDS: usize = Operation::MOST_INPUTS;

#[derive(Clone, Copy, Default)]
struct Status {
    /// Where the value is, once computed.
    slot: Option<Slot>,
    /// How many operations, copies to registers included, have yet to read it.
    readers: u16,
    /// How many of those are copies to registers.
    copies: u8,
    /// Whether its slot is a register that it stays in.
    is_settled: bool,
}

/// Operations in the making. A step gives `None` if the scratch slots run out.
pub struct Schedule<'a> {
    graph: &'a Graph,
    ops: Vec<Op>,
    /// By value.
    status: Vec<Status>,
    /// By slot: whether it holds something that is still needed.
    is_taken: [bool; Slot::COUNT],
    first_scratch: usize,
    /// The registers that have yet to get their values.
    writes: Vec<(Slot, Value)>,
    /// Values for registers that were still taken, and that nothing else was waiting for.
    postponed: Vec<Value>,
    /// No register changes until this has run.
    last_leave: Option<Value>,
    result: Option<Value>,
}

impl<'a> Schedule<'a> {
    /// Prepares to compute `values` from the `given` ones, then to make `writes` and to read `result`.
    pub fn new(
        graph: &'a Graph,
        first_scratch: usize,
        given: &[(Slot, Value)],
        values: &[Value],
        writes: Vec<(Slot, Value)>,
        result: Option<Value>,
    ) -> Self {
        let mut status = vec![Status::default(); graph.len()];
        let mut is_taken = [false; Slot::COUNT];
        for (slot, value) in given {
            status[value.index()].slot = Some(*slot);
            is_taken[usize::from(slot.0)] = true;
        }
        for (_, value) in &writes {
            status[value.index()].copies += 1;
            status[value.index()].readers += 1;
        }
        let mut last_leave = None;
        for &value in values {
            graph.operands(value).iter().for_each(|operand| status[operand.index()].readers += 1);
            if let Node::LeaveIf(..) = graph.node(value) {
                last_leave = Some(value);
            }
        }
        result.iter().for_each(|value| status[value.index()].readers += 1);
        let ops = Vec::with_capacity(values.len() + writes.len());
        Self {
            graph,
            ops,
            status,
            is_taken,
            first_scratch,
            writes,
            postponed: Vec::new(),
            last_leave,
            result,
        }
    }

    pub fn ops(&self) -> &[Op] {
        &self.ops
    }

    pub fn run(&mut self, values: &[Value]) -> Option<()> {
        values.iter().try_for_each(|value| self.compute(*value, true))
    }

    /// Makes the writes that are left, and tells where the result is.
    pub fn finish(&mut self) -> Option<Operand> {
        for value in std::mem::take(&mut self.postponed) {
            self.compute(value, false)?;
        }
        self.copy_to_free_registers();
        // What is left waits for itself, or for the result.
        while let Some(&(register, _)) = self.writes.first() {
            let spare = self.take_scratch()?;
            let blocker =
                self.status.iter_mut().find(|status| status.slot == Some(register) && status.readers > 0)?;
            blocker.slot = Some(spare);
            self.ops.push(Op::Copy { to: spare, from: Operand::Slot(register) });
            self.free(register);
            self.copy_to_free_registers();
        }
        self.operand(self.result.unwrap_or(Value::ZERO))
    }

    fn compute(&mut self, value: Value, may_postpone: bool) -> Option<()> {
        let (graph, status) = (self.graph, self.status[value.index()]);
        let (node, inputs) = (graph.node(value), graph.operands(value));
        let mut write = None;
        if status.copies > 0 && self.last_leave < Some(value) {
            write = self.direct_write(value);
            if write.is_none() {
                self.copy_to_free_registers();
                write = self.direct_write(value);
            }
            if write.is_none()
                && may_postpone
                && status.readers == status.copies.into()
                && !graph.has_effect(value)
            {
                self.postponed.push(value);
                return Some(());
            }
        }
        let mut operands = [Operand::Constant(0); OPERANDS];
        for (operand, value) in operands.iter_mut().zip(inputs) {
            *operand = self.operand(*value)?;
        }
        let mut slots = [Slot(0); OPERANDS];
        if let Node::DivideWide { .. } | Node::Float(..) = node {
            slots = self.in_slots(&operands[..inputs.len()])?;
        }
        inputs.iter().for_each(|operand| self.release(*operand));
        let to = match write {
            Some(index) => self.writes.swap_remove(index).0,
            None => self.take_scratch()?,
        };
        self.ops.push(instantiate(node, to, &operands, slots)?);
        self.status[value.index()].slot = Some(to);
        if write.is_some() {
            self.settle(value, to);
        } else if status.readers == 0 {
            self.free(to);
        }
        Some(())
    }

    /// The index of a write of `value` whose register is free, or will be once the operands are read.
    fn direct_write(&self, value: Value) -> Option<usize> {
        let operands = self.graph.operands(value).iter().copied();
        let is_last_read = |register: Slot, operand: Value| {
            let status = self.status[operand.index()];
            status.slot == Some(register)
                && usize::from(status.readers) == operands.clone().filter(|other| *other == operand).count()
        };
        self.writes.iter().position(|&(register, written)| {
            written == value
                && (!self.is_taken[usize::from(register.0)]
                    || operands.clone().any(|operand| is_last_read(register, operand)))
        })
    }

    fn copy_to_free_registers(&mut self) {
        let mut index = 0;
        while let Some(&(to, value)) = self.writes.get(index) {
            index += 1;
            if !self.is_taken[usize::from(to.0)]
                && let Some(from) = self.operand(value)
            {
                self.writes.swap_remove(index - 1);
                self.ops.push(Op::Copy { to, from });
                if let (Operand::Slot(old), false) = (from, self.status[value.index()].is_settled) {
                    self.free(old);
                }
                self.settle(value, to);
                index = 0;
            }
        }
    }

    /// Notes that `value` has reached one of its registers, where later operations can read it.
    fn settle(&mut self, value: Value, register: Slot) {
        self.is_taken[usize::from(register.0)] = true;
        let status = &mut self.status[value.index()];
        *status = Status {
            slot: Some(register),
            readers: status.readers - 1,
            copies: status.copies - 1,
            is_settled: true,
        };
    }

    fn release(&mut self, value: Value) {
        let status = &mut self.status[value.index()];
        status.readers -= 1;
        if let Status { slot: Some(slot), readers: 0, is_settled: false, .. } = *status {
            self.free(slot);
        }
    }

    /// `None` until the value is computed.
    fn operand(&self, value: Value) -> Option<Operand> {
        self.graph
            .as_constant(value)
            .map(Operand::Constant)
            .or(self.status[value.index()].slot.map(Operand::Slot))
    }

    /// Puts the constants among the next operation's operands in scratch slots.
    fn in_slots(&mut self, operands: &[Operand]) -> Option<[Slot; OPERANDS]> {
        let before = self.is_taken;
        let mut slots = [Slot(0); OPERANDS];
        for (slot, &from) in slots.iter_mut().zip(operands) {
            if let Operand::Slot(held) = from {
                *slot = held;
            } else {
                *slot = self.take_scratch()?;
                self.ops.push(Op::Copy { to: *slot, from });
            }
        }
        self.is_taken = before;
        Some(slots)
    }

    fn take_scratch(&mut self) -> Option<Slot> {
        let index = (self.first_scratch..Slot::COUNT).find(|index| !self.is_taken[*index])?;
        self.is_taken[index] = true;
        Some(Slot(index as u8))
    }

    fn free(&mut self, slot: Slot) {
        self.is_taken[usize::from(slot.0)] = false;
    }
}

/// The operation for a node, given its operands in order: as they are, and as slots if it needs that.
fn instantiate(
    node: Node,
    to: Slot,
    &[a, b, c, ..]: &[Operand; OPERANDS],
    slots: [Slot; OPERANDS],
) -> Option<Op> {
    Some(match node {
        Node::Constant(_) | Node::Input(_) => return None,
        Node::Here(distance) => Op::Here { to, distance },
        Node::Unary(op, width, _) => Op::Unary { op, width, to, from: a },
        Node::Binary(op, width, ..) => Op::Binary { op, width, to, left: a, right: b },
        Node::Extract { low, width, .. } => Op::Extract { to, from: a, low, width },
        Node::SignExtend { from_width, width, .. } => Op::SignExtend { to, from: a, from_width, width },
        Node::Concat { low_width, width, .. } => Op::Concat { to, high: a, low: b, low_width, width },
        Node::Select { width, .. } => Op::Select { width, to, condition: a, then: b, otherwise: c },
        Node::DivideWide { .. } => Op::DivideWide { to, high: slots[0], low: slots[1], divisor: slots[2] },
        Node::Float(operation, part, _) => Op::Float { operation, part, to, from: slots },
        Node::Load { bytes, displacement, .. } => Op::Load { to, bytes, address: a, displacement },
        Node::Store { bytes, displacement, .. } => Op::Store { from: a, bytes, address: b, displacement },
        Node::Order(order) => Op::Order(order),
        Node::Draw(kind, width) => Op::Draw { to, width, kind },
        Node::FaultIf(_, fault) => Op::FaultIf { condition: a, fault },
        Node::UnsupportedIf(_, what) => Op::UnsupportedIf { condition: a, what },
        Node::LeaveIf(_, distance) => Op::LeaveIf { condition: a, distance },
    })
}
