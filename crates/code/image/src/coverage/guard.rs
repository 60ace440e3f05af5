//! Which values a branch lets through.
//!
//! When `if (c == 'A')` and `if (c == 'B')` guard equal statements, GCC keeps one statement and tests for both
//! values at once. No join is left to show that, but the values may.

use std::collections::BTreeSet;

use surely_ir::{Block, Exit, Op, Operand, Slot, mask};

use super::instruction::{Decoder, evaluate};

/// How many instructions such a test may have.
pub(super) const MAX_LENGTH: usize = 10;
/// So few values may have been tested one by one.
const MAX_VALUES: usize = 8;

#[derive(PartialEq)]
pub(super) enum Test {
    /// It lets one value through, so it is not two tests in one.
    Equality,
    /// It is one comparison or a test of one bit, or is not understood.
    Plain,
    /// It lets a few values through, or has two bounds or more.
    Compound,
}

/// `way` is the addresses of some instructions that run in turn, and last of the one that they lead to.
pub(super) fn test(decoder: &Decoder, way: &[u64]) -> Test {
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
    let far = (8..63).map(|bit| (1 << bit) + 0x55).flat_map(|it: i64| [it, -it]);
    let values: BTreeSet<_> = near.chain(far).chain(-reach..256 + reach).map(|it| it as u64).collect();
    let mut test = Test::Plain;
    for steps in (0..steps.len()).map(|first| &steps[first..]) {
        let outcome = |&value: &u64| Some((value, passes(decoder, steps, value)?));
        let Some(outcomes) = values.iter().map(outcome).collect::<Option<Vec<_>>>() else { continue };
        let is_last =
            steps.iter().filter(|(block, _)| matches!(block.exit, Exit::Branch { .. })).count() == 1;
        match count(&outcomes, true) {
            2..=MAX_VALUES => return Test::Compound,
            1 if is_last => test = Test::Equality,
            _ if is_last && !is_plain(&outcomes) => return Test::Compound,
            _ => {}
        }
    }
    test
}

/// How many values have an outcome. A test of one byte treats alike all the numbers that end in it.
fn count(outcomes: &[(u64, bool)], outcome: bool) -> usize {
    outcomes.iter().filter(|it| it.1 == outcome).map(|it| it.0 as u8).collect::<BTreeSet<_>>().len()
}

fn is_plain(outcomes: &[(u64, bool)]) -> bool {
    let has_one_bound = |width: u32, sign: u64| {
        let mut sorted = outcomes.to_vec();
        sorted.sort_by_key(|&(value, _)| (value << (64 - width)) ^ sign);
        sorted.chunk_by(|a, b| a.1 == b.1).count() <= 2
    };
    let follows = |bit: u32, set: bool| outcomes.iter().all(|it| (it.0 >> bit & 1 == 1) == (it.1 == set));
    count(outcomes, false) <= 1
        || [8, 16, 32, 64].into_iter().any(|width| has_one_bound(width, 0) || has_one_bound(width, 1 << 63))
        || (0..64).any(|bit| follows(bit, true) || follows(bit, false))
}

fn operations(block: &Block) -> impl Iterator<Item = &Op> {
    block.ops.iter().chain(block.deferred.as_deref().into_iter().flatten())
}

/// Whether each step goes its distance when all that they read is `value`. `None` if they are no whole test.
fn passes(decoder: &Decoder, steps: &[(Block, i64)], value: u64) -> Option<bool> {
    let mut slots = [None; Slot::COUNT];
    for (slot, register) in slots.iter_mut().zip(decoder.processor.registers()) {
        *slot = (!register.is_flag && register.width > 1).then(|| value & mask(register.width));
    }
    let (mut loads, mut branches) = (BTreeSet::new(), 0);
    for (block, distance) in steps {
        for op in operations(block) {
            let result = match *op {
                Op::Load { bytes, address, displacement, .. } => {
                    loads.insert((read(&slots, address), displacement));
                    Some(value & mask(8 * bytes))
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
