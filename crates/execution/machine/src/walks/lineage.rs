//! Where the values in registers and memory have come from, as far as that tells what a pointer is meant for.

use rustc_hash::FxHashMap;
use surely_ir::{BinaryOp, Op, Operand, Slot};

use crate::{Address, Machine, Value};

/// A smaller number is no address.
const LOWEST_ADDRESS: u64 = 1 << 16;

/// What is known of one value.
#[derive(Clone, Copy, Default)]
pub(super) struct Lineage {
    /// When it was last picked among others, as from a table, and not just computed from what was there.
    pub picked: u64,
    pub anchor: Option<Anchor>,
}

/// A pointer to which an index has been added.
#[derive(Clone, Copy)]
pub(super) struct Anchor {
    pub pointer: Address,
    /// Whether it was the frame's own address, so that constants still say which local is meant.
    is_frame: bool,
}

impl Anchor {
    fn plus(self, constant: u64) -> Self {
        if self.is_frame { Self { pointer: self.pointer.plus(constant), ..self } } else { self }
    }
}

/// Each lineage is kept with its value. If that has changed, a model has written it, and it counts as picked.
#[derive(Default)]
pub(super) struct Lineages {
    /// Counts operations.
    pub now: u64,
    slots: FxHashMap<Slot, (Value, Lineage)>,
    memory: FxHashMap<Address, (Value, Lineage)>,
}

fn as_pointer(value: Value) -> Option<Address> {
    value
        .as_address()
        .filter(|it| value.as_number().is_none() || (LOWEST_ADDRESS..1 << 31).contains(&it.offset))
}

fn recall(known: &mut (Value, Lineage), value: Value, fresh: Lineage) -> Lineage {
    if known.0 != value {
        *known = (value, fresh);
    }
    known.1
}

impl Lineages {
    fn fresh(&self) -> Lineage {
        Lineage { picked: self.now, anchor: None }
    }

    fn of(&mut self, machine: &Machine, operand: Operand) -> Lineage {
        let (Operand::Slot(slot), fresh) = (operand, self.fresh()) else { return Lineage::default() };
        let value = machine.get(slot);
        let lineage = recall(self.slots.entry(slot).or_insert((value, fresh)), value, fresh);
        // A call or a model moves the stack pointer and puts it back.
        if slot == machine.cpu.frame_slots.0[0] { Lineage::default() } else { lineage }
    }

    /// That of an access's address.
    pub fn of_address(&mut self, machine: &Machine, operand: Operand, displacement: i32) -> Lineage {
        let (lineage, displacement) = (self.of(machine, operand), i64::from(displacement) as u64);
        // Code at a fixed address has a global as its displacement.
        let global = as_pointer(displacement.into());
        let anchor = lineage.anchor.map(|it| it.plus(displacement));
        Lineage { anchor: anchor.or(global.map(|pointer| Anchor { pointer, is_frame: false })), ..lineage }
    }

    fn anchor_of_sum(&mut self, machine: &Machine, left: Operand, right: Operand) -> Option<Anchor> {
        let ((own, pointer), index) = match [left, right].map(|it| as_pointer(machine.operand(it))) {
            [Some(pointer), None] => ((left, pointer), right),
            [None, Some(pointer)] => ((right, pointer), left),
            _ => return None,
        };
        let anchor = self.of(machine, own).anchor;
        match index {
            Operand::Constant(constant) => anchor.map(|it| it.plus(constant)),
            Operand::Slot(_) => {
                let is_frame = machine.cpu.frame_slots.0.map(Operand::Slot).contains(&own);
                anchor.or(Some(Anchor { pointer, is_frame }))
            }
        }
    }

    /// Before an operation writes its result. A load comes with its address, unless it has just picked that.
    pub fn assign(&mut self, machine: &Machine, op: &Op, loaded: Option<Address>, to: Slot, value: Value) {
        let fresh = self.fresh();
        let lineage = match (*op, loaded) {
            (_, Some(address)) => recall(self.memory.entry(address).or_insert((value, fresh)), value, fresh),
            (Op::Load { .. } | Op::Select { .. }, _) => fresh,
            (Op::Copy { from, .. }, _) => self.of(machine, from),
            _ => Lineage {
                picked: op.operands().map(|it| self.of(machine, it).picked).max().unwrap_or(0),
                anchor: match *op {
                    Op::Binary { op: BinaryOp::Add, left, right, .. } => {
                        self.anchor_of_sum(machine, left, right)
                    }
                    Op::Binary {
                        op: BinaryOp::Subtract, left, right: Operand::Constant(constant), ..
                    } => self.of(machine, left).anchor.map(|it| it.plus(constant.wrapping_neg())),
                    _ => None,
                },
            },
        };
        self.slots.insert(to, (value, lineage));
    }

    pub fn store(&mut self, machine: &Machine, address: Address, from: Operand) {
        let lineage = self.of(machine, from);
        let anchor = lineage.anchor.map(|it| Anchor { is_frame: false, ..it });
        self.memory.insert(address, (machine.operand(from), Lineage { anchor, ..lineage }));
    }
}
