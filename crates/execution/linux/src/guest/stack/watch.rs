//! The end of the first frame, whose place depends on the length of the environment's array.
//!
//! While variables are left to luck it is unmodelled, so that each access to it is noticed.

use std::ops::Range;

use surely_machine::Address;
use surely_model::ReasonKind;

use super::frames_base;
use crate::guest::Guest;

/// How the array in the first frame stands to the real one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Array {
    /// It is the whole environment.
    Complete,
    /// It lacks the variables that are luck, but only the loader has run so far.
    Unwatched,
    /// It lacks them, and each access to it or to the rest of the frame is a fault.
    Watched,
}

pub fn watched_offsets(guest: &Guest) -> Range<u64> {
    guest.stack().frame.variables.start..guest.stack().frame.end
}

pub fn is_watched(guest: &Guest, address: Address) -> bool {
    guest.space.array == Array::Watched
        && address.base == frames_base(guest)
        && watched_offsets(guest).contains(&address.offset)
}

/// From now on, notices each access. The loader has read the array by the time that it gets to a hook.
pub fn watch_array(guest: &mut Guest) {
    if guest.space.array == Array::Unwatched {
        guest.space.array = Array::Watched;
        guest.machine.memory.mark_unmodelled(frames_base(guest), watched_offsets(guest));
    }
}

/// Stops watching, with nothing known of the frame from an offset on.
pub fn give_up_frame(guest: &mut Guest, start: u64) {
    let (world, base, watched) = (guest.world, frames_base(guest), watched_offsets(guest));
    guest.machine.memory.mark_mapped(base, watched.clone());
    for offset in (start..watched.end).step_by(world.word().into()) {
        let value =
            world.unknown("first_frame", &[offset - watched.start], world.width, ReasonKind::FirstFrame);
        guest.write(Address { base, offset }, world.word(), value);
    }
    (guest.space.array, guest.space.has_env_luck) = (Array::Complete, true);
}

pub fn overrun_first_frame(guest: &mut Guest) {
    if guest.space.array == Array::Watched {
        give_up_frame(guest, watched_offsets(guest).start);
    }
}

/// At `clearenv`, after which the C library has no variable that is luck.
pub fn empty_array(guest: &mut Guest) {
    watch_array(guest);
    let end = watched_offsets(guest).end;
    give_up_frame(guest, end);
}
