//! Where control can go after a block, as far as its code tells.

use surely_ir::{Block, Exit, Mode, Op, Operand, Slot, Transfer};

/// The distances at which a function may go on after a block.
pub(crate) fn continuations(block: &Block) -> Vec<i64> {
    let next = i64::from(block.length);
    let exits = match block.exit {
        Exit::Direct { transfer: Transfer::Call, .. }
        | Exit::Indirect { transfer: Transfer::Call, .. }
        | Exit::SystemCall
        | Exit::Identify => vec![next],
        Exit::Direct { distance, .. } => vec![distance],
        Exit::Branch { taken, not_taken, .. } => vec![not_taken, taken],
        Exit::Indirect { .. }
        | Exit::Fault(_)
        | Exit::Unsupported(_)
        | Exit::Optional(_)
        | Exit::Truncated => Vec::new(),
    };
    let early = block
        .ops
        .iter()
        .filter_map(|op| if let Op::LeaveIf { distance, .. } = op { Some(*distance) } else { None });
    early.chain(exits).collect()
}

/// The mode in which a function goes on after a block that it entered in `mode`.
pub(crate) fn mode_after(block: &Block, mode: Mode, register: Option<Slot>) -> Mode {
    if matches!(block.exit, Exit::Indirect { .. } | Exit::Direct { transfer: Transfer::Call, .. }) {
        return mode.instruction_set();
    }
    written_mode(block, mode, register)
}

/// The mode that a block's own operations leave.
pub(crate) fn written_mode(block: &Block, mode: Mode, register: Option<Slot>) -> Mode {
    let written = block.ops.iter().rev().find_map(|op| match *op {
        Op::Copy { to, from: Operand::Constant(number) } if Some(to) == register => Some(Mode(number as u32)),
        _ => None,
    });
    written.unwrap_or(mode)
}
