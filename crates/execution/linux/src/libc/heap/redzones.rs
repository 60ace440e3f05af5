//! What AddressSanitizer's allocator does to a block and to its shadow.
//!
//! Only the redzones that every layout has are poisoned. An access that goes further may land in another block of a
//! real run, so it stays an ordinary heap error.

use surely_machine::{Address, Base, Content, GRANULE, SHADOW_MARGIN, Value};

use super::GRAIN;
use crate::guest::shadow::{self, Poison};
use crate::guest::{Guest, Operations, ZERO};

/// The first bytes of a new block get this.
const FILLING: [u8; 4096] = [0xbe; 4096];
/// If a block's size varies by more granules than this, it gets no right redzone.
const MOST_VARYING: u64 = 1 << 10;

/// How many bytes from its start on belong to a block or to the redzone after it.
fn whole(size: u64) -> u64 {
    size.next_multiple_of(GRAIN) + GRAIN
}

pub(super) fn open(guest: &mut Guest, block: Base, size: Value, greatest: u64, content: &Content) {
    let (world, start) = (guest.world, Address { base: block, offset: 0 });
    let granules = SHADOW_MARGIN + whole(greatest) / GRANULE;
    guest.machine.memory.allocate(world, block.shadow(), granules.into(), granules, Content::Zero);
    shadow::fill(
        guest,
        start.plus((SHADOW_MARGIN * GRANULE).wrapping_neg()),
        SHADOW_MARGIN,
        Poison::Heap as u8,
    );
    if *content == Content::Unwritten {
        guest.machine.memory.write_bytes(world, start, &FILLING[..FILLING.len().min(greatest as usize)]);
    }
    if let Value::Number(size) = size {
        return shadow::surround(guest, start, size, whole(size), Poison::Heap);
    }
    let (width, least) = (world.width, world.terms.range(world.term(size, world.width)).low);
    let end = world.and(width, world.add(width, size, 2 * GRAIN - 1), !(GRAIN - 1));
    let varying = least / GRANULE..whole(greatest) / GRANULE;
    for offset in
        varying.clone().filter(|_| varying.end - varying.start <= MOST_VARYING).map(|it| it * GRANULE)
    {
        let past = world.select(8, world.less(width, offset, end), Value::Number(Poison::Heap as u64), ZERO);
        let last = world.select(8, world.less(width, offset, size), world.extract(size, 0, 3), past);
        let byte = world.select(8, world.less_or_equal(width, offset + GRANULE, size), ZERO, last);
        guest.write(start.plus(offset).shadow(), 1, byte);
    }
}

pub(super) fn close(guest: &mut Guest, block: Base, greatest: u64) {
    shadow::fill(guest, Address { base: block, offset: 0 }, greatest.div_ceil(GRANULE), Poison::Freed as u8);
}
