//! The blocks that are compiled together, so that a loop stays in compiled code.

use surely_ir::{Exit, Mode, Op, Transfer};

use crate::context::block_cache::BlockCache;
use crate::context::code::Lifted;
use crate::{Address, Memory};

/// The compiler's memory grows with the size of a function.
const MOST_OPERATIONS: usize = 600;

/// A jump from one block of a region to another.
#[derive(Clone, Copy)]
pub(super) struct Edge {
    pub distance: i64,
    /// An index among the members.
    pub to: usize,
}

pub(super) struct Member<'w> {
    pub lifted: &'w Lifted,
    pub ops: &'w [Op],
    pub edges: Vec<Edge>,
}

/// Blocks of one segment. Since a block is known by its segment too, they are neighbours wherever it lies.
pub(super) struct Region<'w> {
    pub members: Vec<Member<'w>>,
    /// That in which every edge arrives.
    pub mode: Mode,
}

impl<'w> Region<'w> {
    pub fn of_one(lifted: &'w Lifted, ops: &'w [Op]) -> Self {
        Self { members: vec![Member { lifted, ops, edges: Vec::new() }], mode: Mode::default() }
    }

    /// The block at `pc`, and the wanted ones that it leads to without an event or a call.
    pub fn around(
        root: &'w Lifted,
        (pc, mode): (Address, Mode),
        memory: &Memory,
        block_cache: &mut BlockCache<'w>,
        is_wanted: impl Fn(&Lifted) -> bool,
    ) -> Self {
        let mut region = Self { mode: mode.instruction_set(), ..Self::of_one(root, &root.block.ops) };
        let is_fixed = block_cache.get((memory.arrangement(), pc, mode)).is_some();
        let Some(segment) = memory.segment(pc).filter(|_| is_fixed) else { return region };
        let (mut addresses, mut from) = (vec![pc], 0);
        while let Some(member) = region.members.get(from) {
            for distance in jumps(member.lifted) {
                let target = addresses[from].plus(distance as u64);
                let found = block_cache.get((memory.arrangement(), target, region.mode)).filter(|lifted| {
                    (segment.start..segment.end).contains(&target.offset)
                        && lifted.hook.is_none()
                        && lifted.is_library == root.is_library
                });
                let Some(lifted) = found else { continue };
                let known = region.members.iter().position(|member| member.lifted.id == lifted.id);
                if known.is_none() && is_wanted(lifted) && region.size() < MOST_OPERATIONS {
                    region.members[from].edges.push(Edge { distance, to: addresses.len() });
                    region.members.push(Member { lifted, ops: &lifted.block.ops, edges: Vec::new() });
                    addresses.push(target);
                }
                region.members[from].edges.extend(known.map(|to| Edge { distance, to }));
            }
            from += 1;
        }
        region
    }

    fn size(&self) -> usize {
        self.members.iter().map(|member| member.ops.len() + 1).sum()
    }
}

fn jumps(lifted: &Lifted) -> Vec<i64> {
    match lifted.block.exit {
        // A block that only jumps to itself is an event.
        Exit::Direct { transfer: Transfer::Jump, distance } if distance != 0 => vec![distance],
        Exit::Branch { taken, not_taken, .. } => vec![taken, not_taken],
        _ => Vec::new(),
    }
}
