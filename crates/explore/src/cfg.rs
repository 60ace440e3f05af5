//! A control-flow graph that grows from the places where paths turn up. It misses what only a pointer leads to.

use std::collections::VecDeque;
use std::collections::btree_map::{BTreeMap, Entry};

use surely_ir::{Block, Exit, Mode, Op, Operand, Transfer};
use surely_machine::{Address, Content, Engine, Machine};

#[derive(Default)]
pub(crate) struct Node {
    pub length: u16,
    /// Where the function may go on.
    pub successors: Vec<Address>,
    pub callee: Option<Address>,
    /// Whether it returns, or jumps to somewhere that may.
    pub may_return: bool,
    /// Whether it ends in a computed jump.
    pub is_switch: bool,
}

pub(crate) type Graph = BTreeMap<Address, Node>;

/// What code to add, and the most blocks of it.
pub(crate) enum Extent {
    Function(usize),
    /// Callees too, but no library.
    Program(usize),
}

pub(crate) fn is_own_code(machine: &Machine, address: Address) -> bool {
    machine.memory.regions().segment(address).is_some_and(|segment| match &segment.content {
        Content::File { file, shift, .. } => !file.is_library_at(address.offset.wrapping_add(*shift)),
        _ => false,
    })
}

/// Adds the blocks that are nearest from `root`, and lists them.
pub(crate) fn grow(
    graph: &mut Graph,
    engine: &mut Engine<'_>,
    machine: &mut Machine,
    root: Address,
    extent: Extent,
) -> Vec<Address> {
    let mut added = Vec::new();
    let (Extent::Function(most) | Extent::Program(most)) = extent;
    let (limit, is_program) = (graph.len() + most, matches!(extent, Extent::Program(_)));
    let mut queue = VecDeque::from([(root, machine.mode(engine).instruction_set())]);
    while let Some((address, mode)) = queue.pop_front().filter(|_| graph.len() < limit) {
        let Entry::Vacant(place) = graph.entry(address) else { continue };
        added.push(address);
        let node = place.insert(Node { may_return: true, ..Node::default() });
        let is_covered = !is_program || is_own_code(machine, address);
        let Some(block) = is_covered.then(|| machine.peek(engine, address, mode)).flatten() else { continue };
        let (written, to) =
            (written_mode(engine, block, mode), |distance: i64| address.plus(distance as u64));
        node.length = block.length;
        node.successors = continuations(block).map(to).collect();
        node.is_switch = matches!(block.exit, Exit::Indirect { transfer: Transfer::Jump, .. });
        node.may_return =
            node.is_switch || matches!(block.exit, Exit::Indirect { transfer: Transfer::Return, .. });
        if let Exit::Direct { transfer: Transfer::Call, distance } = block.exit {
            node.callee = Some(to(distance));
        }
        let has_left = node.callee.is_some() || matches!(block.exit, Exit::Indirect { .. });
        let next_mode = if has_left { mode.instruction_set() } else { written };
        queue.extend(node.successors.iter().map(|&next| (next, next_mode)));
        queue.extend(node.callee.filter(|_| is_program).map(|callee| (callee, written)));
    }
    added
}

/// The distances at which a function may go on after a block.
fn continuations(block: &Block) -> impl Iterator<Item = i64> {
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
    early.chain(exits)
}

/// The mode that a block's own operations leave.
fn written_mode(engine: &Engine<'_>, block: &Block, mode: Mode) -> Mode {
    let register = engine.world.processor.mode_register();
    let written = block.ops.iter().rev().find_map(|op| match *op {
        Op::Copy { to, from: Operand::Constant(number) } if Some(to) == register => Some(Mode(number as u32)),
        _ => None,
    });
    written.unwrap_or(mode)
}
