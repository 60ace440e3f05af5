//! The bytes that `realloc` keeps, however many they are in each run.

use surely_machine::{Address, Base, Stop, Value};

use crate::guest::{Bounds, Guest, MOST_GUARDED, Operations};

/// The most bytes that are copied although some runs have no use for them.
const MOST_SPARE: u64 = 16 << 20;

pub(super) struct Kept {
    count: Value,
    /// The runs differ in whether they keep the bytes between these.
    bounds: Bounds,
}

impl Kept {
    /// Makes all the decisions that the copy needs.
    pub fn of(guest: &mut Guest, old_size: Value, new_size: Value) -> Result<Self, Stop> {
        let grows = guest.is_less(old_size, new_size)?;
        let count = if grows { old_size } else { new_size };
        let stays_unknown = count.as_number().is_none() && !guest.engine.is_exact();
        // No run sees what lies beyond the new size, so a block that shrinks may keep it.
        let limit = if grows { MOST_GUARDED } else { MOST_SPARE };
        if stays_unknown && guest.classify(count, limit)?.is_some() {
            let high = guest.greatest(count)?;
            let low = if grows { guest.bounds(count)?.low } else { high };
            return Ok(Self { count, bounds: Bounds { low, high } });
        }
        guest.number(count).map(Self::exactly)
    }

    pub fn exactly(count: u64) -> Self {
        Self { count: count.into(), bounds: Bounds { low: count, high: count } }
    }

    pub fn copy(&self, guest: &mut Guest, old: Base, new: Base) -> Result<(), Stop> {
        let (world, Bounds { low, high }) = (guest.world, self.bounds);
        guest.machine.memory.copy_block(guest.engine, old, new, low)?;
        for offset in low..high {
            guest.engine.check_interrupt()?;
            let [before, unwritten] = [old, new].map(|base| guest.read(Address { base, offset }, 1));
            let byte = world.select(8, world.less(world.width, offset, self.count), before, unwritten);
            guest.write(Address { base: new, offset }, 1, byte);
        }
        Ok(())
    }
}
