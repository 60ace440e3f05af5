//! The string constants that a block refers to. A key that is looked up by its hash shows in no comparison.

use rustc_hash::FxHashMap;
use surely_ir::{BinaryOp, Block, Op, Operand, Slot};
use surely_machine::{Address, Memory, Value, World};

/// A longer one is a message.
const MOST_LETTERS: u64 = 32;

pub(super) fn literals(world: &World, memory: &mut Memory, block: &Block, start: Address) -> Vec<Vec<u8>> {
    let (mut known, mut found) = (FxHashMap::<Slot, Value>::default(), Vec::new());
    for op in &block.ops {
        let value = |operand| match operand {
            Operand::Slot(slot) => known.get(&slot).copied(),
            Operand::Constant(number) => Some(Value::Number(number)),
        };
        let result = match *op {
            Op::Here { distance, .. } => Some(start.plus(distance as u64).into()),
            Op::Copy { from, .. } | Op::Store { from, .. } => value(from),
            Op::Binary { op: op @ (BinaryOp::Add | BinaryOp::And), width, left, right, .. } => {
                value(left).zip(value(right)).map(|(left, right)| world.binary(op, width, left, right))
            }
            _ => None,
        };
        let address = result.and_then(Value::as_address);
        found.extend(address.and_then(|address| literal_at(world, memory, address)));
        match (op.written(), address) {
            (Some(slot), Some(address)) => _ = known.insert(slot, address.into()),
            (Some(slot), None) => _ = known.remove(&slot),
            (None, _) => {}
        }
    }
    found
}

fn literal_at(world: &World, memory: &mut Memory, address: Address) -> Option<Vec<u8>> {
    let segment = memory.regions().segment(address).filter(|it| it.access.read && !it.access.write)?;
    let mut text = Vec::new();
    for index in 0..(segment.end - address.offset).min(MOST_LETTERS + 1) {
        match memory.read(world, address.plus(index), 1).as_number()? as u8 {
            0 => return Some(text),
            letter @ b' '..=b'~' => text.push(letter),
            _ => break,
        }
    }
    None
}
