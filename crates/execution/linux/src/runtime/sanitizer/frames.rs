//! The local variables of an instrumented frame, which starts with a description of them.

use surely_machine::{Address, GRANULE, Value};

use crate::guest::Guest;
use crate::guest::shadow::{self, Poison};

/// No frame is looked for further down than this.
const MOST_FRAME: u64 = 8 << 20;

pub(super) struct Local {
    pub start: Address,
    pub size: u64,
    pub name: String,
}

/// The start of the frame on the real stack that holds an address: that of its left redzone.
pub(super) fn frame_of(guest: &mut Guest, address: Address) -> Option<Address> {
    let granules = (0..address.offset.min(MOST_FRAME) / GRANULE)
        .map(|index| Address { offset: (address.offset / GRANULE - index) * GRANULE, ..address });
    let is_left = |at: Address| (at, shadow::byte_for(guest, at) == Value::Number(Poison::StackLeft as u64));
    granules
        .map(is_left)
        .skip_while(|(_, is_left)| !is_left)
        .take_while(|(_, is_left)| *is_left)
        .last()
        .map(|(at, _)| at)
}

/// The variable of a frame that an address is in, or nearest to.
pub(super) fn local_near(guest: &mut Guest, frame: Address, address: Address) -> Option<Local> {
    let description = guest.machine.memory.pages.load_simple(guest.world, frame.plus(8), 8)?;
    // The count, and for each: offset, size, length of the name, and `name:line`.
    let text = String::from_utf8(guest.known_string(description)?).ok()?;
    let (mut rest, mut locals) = (text.split_once(' ')?.1, Vec::new());
    while let [offset, size, length, tail] = rest.trim_start().splitn(4, ' ').collect::<Vec<_>>()[..] {
        let (name, others) = tail.split_at_checked(length.parse().ok()?)?;
        let name = name.rsplit_once(':').map_or(name, |(name, _line)| name).to_owned();
        locals.push(Local { start: frame.plus(offset.parse().ok()?), size: size.parse().ok()?, name });
        rest = others;
    }
    let distance = |it: &Local| {
        let past = address.offset.saturating_sub(it.start.offset.saturating_add(it.size));
        past.max(it.start.offset.saturating_sub(address.offset))
    };
    locals.into_iter().min_by_key(distance)
}
