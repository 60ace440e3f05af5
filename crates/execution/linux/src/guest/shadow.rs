//! Reading and writing AddressSanitizer's shadow.
//!
//! A byte of it is zero if its granule may be used, from 1 to 7 if only so many first bytes may, and else poison.

use surely_ir::BinaryOp;
use surely_machine::{Address, GRANULE, SHADOW_OFFSET, Stop, Usage, Value};

use super::{Guest, Operations, ZERO};

/// Why a granule may not be used, with the sanitizer's own numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::FromRepr)]
#[repr(u8)]
pub(crate) enum Poison {
    AllocaLeft = 0xca,
    AllocaRight = 0xcb,
    StackLeft = 0xf1,
    StackMiddle = 0xf2,
    StackRight = 0xf3,
    AfterReturn = 0xf5,
    ByUser = 0xf7,
    AfterScope = 0xf8,
    Global = 0xf9,
    Heap = 0xfa,
    Container = 0xfc,
    Freed = 0xfd,
}

/// The byte of shadow for an exact address.
pub fn byte_for(guest: &mut Guest, address: Address) -> Value {
    let is_open = guest.world.has_shadow(address.base)
        && guest.machine.memory.open_shadow(guest.world, address.shadow());
    if is_open { guest.read(address.shadow(), 1) } else { ZERO }
}

/// Gives so many granules, from the one that holds an address, the same byte of shadow.
pub fn fill(guest: &mut Guest, start: Address, granules: u64, byte: u8) {
    if guest.world.has_shadow(start.base) && guest.machine.memory.open_shadow(guest.world, start.shadow()) {
        let room = guest.machine.memory.regions().reach(start.shadow(), Usage::Write);
        guest.machine.memory.write_bytes(
            guest.world,
            start.shadow(),
            &vec![byte; granules.min(room) as usize],
        );
    }
}

/// The shadow of an object that starts a granule, and of the redzone that takes up the rest of `whole` bytes.
pub fn surround(guest: &mut Guest, start: Address, size: u64, whole: u64, poison: Poison) {
    let end = size / GRANULE * GRANULE;
    fill(guest, start.plus(end), whole.saturating_sub(end).div_ceil(GRANULE), poison as u8);
    if size > end {
        fill(guest, start.plus(end), 1, (size - end) as u8);
    }
}

/// Poisons as much of a range as the shadow can tell from the usable bytes after it.
pub fn poison(guest: &mut Guest, start: Address, size: u64, poison: Poison) -> Result<(), Stop> {
    let (end, skipped) = (start.plus(size), start.offset % GRANULE);
    let [first, last] = [start, end].map(|address| byte_for(guest, address));
    let (first, last) = (guest.concretize(first, 8)? as u8 as i8, guest.concretize(last, 8)? as u8 as i8);
    let ends_with_usable = (1..=(end.offset % GRANULE) as i8).contains(&last);
    let granules = (skipped + size) / GRANULE + u64::from(ends_with_usable);
    fill(guest, start, granules, poison as u8);
    if skipped > 0 && granules > 0 {
        fill(guest, start, 1, if first == 0 { skipped as i8 } else { first.min(skipped as i8) } as u8);
    }
    Ok(())
}

/// Makes a range usable, and what comes before it in its first granule.
pub fn unpoison(guest: &mut Guest, start: Address, size: u64) -> Result<(), Stop> {
    let (end, last) = (start.plus(size), byte_for(guest, start.plus(size)));
    let (last, rest) = (guest.concretize(last, 8)? as u8 as i8, (end.offset % GRANULE) as i8);
    fill(guest, start, (start.offset % GRANULE + size) / GRANULE, 0);
    if size > 0 && rest > 0 && last != 0 {
        fill(guest, end, 1, last.max(rest) as u8);
    }
    Ok(())
}

/// The first byte that may not be used, of so many from an address on.
pub fn first_poisoned(guest: &mut Guest, start: Address, length: u64) -> Result<Option<Address>, Stop> {
    let (world, end) = (guest.world, start.offset.saturating_add(length));
    let mut granule = Address { offset: start.offset / GRANULE * GRANULE, ..start };
    while granule.offset < end
        && world.has_shadow(start.base)
        && guest.machine.memory.open_shadow(world, granule.shadow())
    {
        if guest.machine.memory.pages.load_simple(world, granule.shadow(), 8) == Some(ZERO) {
            granule = granule.plus(8 * GRANULE);
            continue;
        }
        let byte = guest.read(granule.shadow(), 1);
        match guest.concretize(byte, 8)? {
            0 => granule = granule.plus(GRANULE),
            usable => {
                let first = granule.offset + if usable < GRANULE { usable } else { 0 };
                return Ok(
                    Some(Address { offset: first.max(start.offset), ..start }).filter(|it| it.offset < end)
                );
            }
        }
    }
    Ok(None)
}

/// The check that a compiler puts before an access of 1, 2, 4, 8 or 16 bytes.
pub fn fails_check(guest: &mut Guest, address: Value, size: u64) -> Result<bool, Stop> {
    let (world, width) = (guest.world, guest.world.width);
    let shifted = world.binary(BinaryOp::ShiftRight, width, address, u64::from(GRANULE.ilog2()).into());
    let shadow = guest.load(world.add(width, shifted, SHADOW_OFFSET), size.div_ceil(GRANULE) as u8)?;
    let last = world.add(8, world.extract(address, 0, 3), size - 1);
    let passes_usable = world.binary(BinaryOp::SignedLessOrEqual, 8, world.extract(shadow, 0, 8), last);
    guest.decide(
        world.both(world.not_equal(16, shadow, 0), world.either((size >= GRANULE).into(), passes_usable)),
    )
}
