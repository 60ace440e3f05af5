//! The global variables that instrumented code has registered.

use imbl::Vector;
use surely_machine::{Address, Base, Stop, Usage, Value};

use crate::guest::Guest;
use crate::guest::shadow::{self, Poison};

/// The size of the runtime's `__asan_global`.
pub(super) const DESCRIPTION: u64 = 64;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Global {
    pub start: Address,
    pub size: u64,
    /// With its redzone.
    whole: u64,
    /// A C string.
    pub name: Value,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Globals(Vector<Global>);

impl Globals {
    /// Poisons the redzones of the variables in an array of descriptions, and gives the regions that hold them.
    pub fn register(&mut self, guest: &mut Guest, array: Value, count: u64) -> Result<Vec<Base>, Stop> {
        let mut new = Vec::new();
        for index in 0..count {
            let description = guest.world.offset(array, (index * DESCRIPTION) as i64);
            let mut field = |index| guest.load_word(description, index);
            let [start, size, whole, name] = [field(0)?, field(1)?, field(2)?, field(3)?];
            let start = guest.address(start, Usage::Read)?;
            let whole = guest.number(whole)?.min(guest.machine.memory.regions().reach(start, Usage::Read));
            new.push(Global { start, size: guest.number(size)?, whole, name });
        }
        new.iter().for_each(|it| shadow::surround(guest, it.start, it.size, it.whole, Poison::Global));
        self.0.extend(new.iter().copied());
        Ok(new.iter().map(|it| it.start.base).collect())
    }

    /// The variable that an address is in, or nearest to.
    pub fn near(&self, address: Address) -> Option<Global> {
        let distance = |it: &&Global| {
            address
                .offset
                .saturating_sub(it.start.offset + it.size)
                .max(it.start.offset.saturating_sub(address.offset))
        };
        self.0.iter().filter(|it| it.start.base == address.base).min_by_key(distance).copied()
    }
}
