//! Whether a branch may be several tests in one.
//!
//! When `if (c == 'A')` and `if (c == 'B')` guard equal statements, GCC keeps one statement and tests for both
//! values at once. No join is left to show that. What shows it is that the test lets just a few values through.

use std::collections::BTreeSet;

use surely_ir::{Block, Exit, Op, Operand, Slot};

use super::instruction::{Decoder, evaluate, truncated};

/// How many instructions such a test may have.
pub(super) const MAX_LENGTH: usize = 10;
/// With more values than this it is taken for a range that the source has, such as that of the digits.
const MAX_VALUES: usize = 8;

/// `way` is the addresses of some instructions that run in turn, and last of the one that they lead to.
pub(super) fn admits_few_values(decoder: &Decoder, way: &[u64]) -> bool {
    let step = |pair: &[u64]| Some((decoder.single(pair[0])?, pair[1].wrapping_sub(pair[0]) as i64));
    let steps: Vec<_> = way.windows(2).rev().map_while(step).collect();
    let steps: Vec<_> = steps.into_iter().rev().collect();
    let constants = steps.iter().flat_map(|(block, _)| operations(block)).flat_map(|op| match *op {
        Op::Copy { from, .. } => vec![from],
        Op::Binary { left, right, .. } => vec![left, right],
        _ => Vec::new(),
    });
    let centres =
        constants.filter_map(|it| if let Operand::Constant(it) = it { Some(it as i32) } else { None });
    let reach = MAX_VALUES as i64 + 1;
    let near = centres.map(i64::from).flat_map(|it| [it, -it]).flat_map(|it| it - reach..=it + reach);
    let values: BTreeSet<_> = near.chain(-reach..256 + reach).collect();
    (0..steps.len()).any(|first| {
        let mut admitted = BTreeSet::new();
        for &value in &values {
            match passes(decoder, &steps[first..], value as u64) {
                // A test of one byte lets through all the numbers that end in it.
                Some(true) if admitted.len() <= MAX_VALUES => drop(admitted.insert(value as u8)),
                Some(false) => {}
                _ => return false,
            }
        }
        (2..=MAX_VALUES).contains(&admitted.len())
    })
}

fn operations(block: &Block) -> impl Iterator<Item = &Op> {
    block.ops.iter().chain(block.deferred.iter().flatten())
}

/// Whether each step goes its distance when all that they read is `value`. `None` if they are no whole test.
fn passes(decoder: &Decoder, steps: &[(Block, i64)], value: u64) -> Option<bool> {
    let mut slots = [None; Slot::COUNT];
    for (slot, register) in slots.iter_mut().zip(decoder.processor.registers()) {
        *slot = (!register.is_flag && register.width > 1).then(|| truncated(value, register.width));
    }
    let (mut loads, mut branches) = (BTreeSet::new(), 0);
    for (block, distance) in steps {
        for op in operations(block) {
            let result = match *op {
                Op::Load { bytes, address, displacement, .. } => {
                    loads.insert((read(&slots, address), displacement));
                    Some(truncated(value, 8 * bytes))
                }
                _ => evaluate(op, |operand| read(&slots, operand)),
            };
            if let Some(slot) = op.written() {
                slots[usize::from(slot.0)] = result;
            }
        }
        if let Exit::Branch { condition, taken, not_taken } = block.exit {
            branches += 1;
            if *distance != if read(&slots, condition)? != 0 { taken } else { not_taken } {
                return Some(false);
            }
        }
    }
    // Several branches on several variables are several conditions.
    (branches == 1 || loads.len() <= 1).then_some(true)
}

fn read(slots: &[Option<u64>; Slot::COUNT], operand: Operand) -> Option<u64> {
    match operand {
        Operand::Constant(number) => Some(number),
        Operand::Slot(slot) => slots[usize::from(slot.0)],
    }
}
