//! The runtime's functions that change the shadow.

use surely_machine::{Address, GRANULE, Stop, Usage};

use super::Sanitizer;
use super::entries::ShadowCall;
use super::globals::DESCRIPTION;
use crate::guest::shadow::{self, Poison};
use crate::guest::{Guest, Operations, unsupported};

/// The size of each redzone of an `alloca`, and what its own is rounded up to.
const ALLOCA_REDZONE: u64 = 32;

pub(super) fn apply(sanitizer: &mut Sanitizer, guest: &mut Guest, call: ShadowCall) -> Result<(), Stop> {
    let (world, first, second) = (guest.world, guest.argument(0)?, guest.argument(1)?);
    let distance = |guest: &mut Guest, end, start| guest.number(world.subtract(world.width, end, start));
    match call {
        ShadowCall::NoReturn => unpoison_stack(guest),
        ShadowCall::RegisterGlobals => {
            let count = guest.number(second)?;
            sanitizer.poisoned.extend(sanitizer.globals.register(guest, first, count)?);
        }
        // Each unit of a file registers the same section, and a flag tells that one has.
        ShadowCall::RegisterSection if guest.is_null(second)? || guest.load_word(first, 0)? != 0.into() => {}
        ShadowCall::RegisterSection => {
            let count = guest.argument(2).and_then(|end| distance(guest, end, second))? / DESCRIPTION;
            sanitizer.poisoned.extend(sanitizer.globals.register(guest, second, count)?);
            guest.store(first, world.word(), 1.into())?;
        }
        ShadowCall::Set(byte) => {
            let (start, count) = (guest.machine.pointer(guest.engine, first)?, guest.number(second)?);
            guest.machine.memory.open_shadow(world, start);
            guest.stretch(start.into(), count, Usage::Write)?;
            guest.in_pieces(start, count, |guest, to, piece| {
                guest.machine.memory.write_bytes(world, to, &vec![byte; (piece.end - piece.start) as usize]);
            })?;
        }
        ShadowCall::PoisonAlloca => {
            let (start, size) = range(guest, first, second)?;
            shadow::fill(
                guest,
                start.plus(ALLOCA_REDZONE.wrapping_neg()),
                ALLOCA_REDZONE / GRANULE,
                Poison::AllocaLeft as u8,
            );
            shadow::surround(
                guest,
                start,
                size,
                size.next_multiple_of(ALLOCA_REDZONE) + ALLOCA_REDZONE,
                Poison::AllocaRight,
            );
        }
        ShadowCall::UnpoisonAllocas if guest.is_null(first)? || guest.is_less(second, first)? => {}
        ShadowCall::UnpoisonAllocas => {
            let (start, size) = range(guest, first, world.subtract(world.width, second, first))?;
            shadow::fill(guest, start, size / GRANULE, 0);
        }
        ShadowCall::PoisonLocal | ShadowCall::PoisonRegion => {
            let (start, size) = range(guest, first, second)?;
            let poison = if call == ShadowCall::PoisonLocal { Poison::AfterScope } else { Poison::ByUser };
            shadow::poison(guest, start, size, poison)?;
            sanitizer.poisoned.insert(start.base);
        }
        ShadowCall::Unpoison => {
            range(guest, first, second).and_then(|(start, size)| shadow::unpoison(guest, start, size))?
        }
        ShadowCall::Container if guest.is_null(first)? => {}
        ShadowCall::Container => {
            let (start, size) = range(guest, first, world.subtract(world.width, second, first))?;
            let used = guest.argument(3).and_then(|middle| distance(guest, middle, first))?.min(size);
            shadow::poison(guest, start.plus(used), size - used, Poison::Container)?;
            shadow::unpoison(guest, start, used)?;
            sanitizer.poisoned.insert(start.base);
        }
    }
    Ok(())
}

/// An exact range in one region.
fn range(
    guest: &mut Guest,
    start: surely_machine::Value,
    size: surely_machine::Value,
) -> Result<(Address, u64), Stop> {
    let (start, size) = (guest.machine.pointer(guest.engine, start)?, guest.number(size)?);
    let is_within = size <= guest.machine.memory.regions().reach(start, Usage::Read)
        || guest.stack().has(start.base) && guest.stack().may_have(start.offset.saturating_add(size));
    if is_within { Ok((start, size)) } else { unsupported("poisoning memory that is not all mapped") }
}

/// Clears the shadow of all frames, since some will be left without a return.
pub(super) fn unpoison_stack(guest: &mut Guest) {
    if let Some(pointer) = guest.stack_pointer().as_address().filter(|it| guest.stack().has(it.base)) {
        let used = guest.stack().frame.start.saturating_sub(pointer.offset);
        shadow::fill(guest, pointer, used / GRANULE, 0);
    }
}
