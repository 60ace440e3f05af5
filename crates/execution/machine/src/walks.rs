//! Loops that walk through memory, so that one which leaves its array can be caught.
//!
//! A pointer into the stack or the globals does not say which variable it is for. But an instruction that goes on by
//! the same stride, after the same number of steps, is still meant for the variable that it has just been in.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::cpu::Cursor;
use crate::{Address, Engine, Fault, Machine, RegionKind, Result, Usage, Value};

/// An operation of a block, and the call that it runs in.
type Key = (Address, usize, Option<Address>);

struct Walk {
    last: Address,
    step: u64,
    /// The distance and the steps between its last two accesses.
    pace: (u64, u64),
    /// The offsets within which it may go on unasked.
    allowed: Range<u64>,
}

/// What an engine knows of the walks of its one path. While it has this, it compiles nothing.
#[derive(Default)]
pub struct Walks {
    all: FxHashMap<Key, Walk>,
    /// The walk that the machine has stopped at.
    stopped: Option<Key>,
}

impl Walks {
    /// After a [`Fault::Fence`]: the last two accesses of the walk that is about to go on, if there is one.
    pub fn stopped(&self) -> Option<[Address; 2]> {
        let walk = &self.all[&self.stopped?];
        Some([walk.last.plus(walk.pace.0.wrapping_neg()), walk.last])
    }

    /// Lets that walk go on for as long as it keeps within some offsets.
    pub fn allow(&mut self, offsets: Range<u64>) {
        if let Some(walk) = self.stopped.take().and_then(|key| self.all.get_mut(&key)) {
            walk.allowed = offsets;
        }
    }
}

impl Engine<'_> {
    /// Does a task that runs copies of the path, whose accesses are no part of its walks.
    pub fn aside<T>(&mut self, task: impl FnOnce(&mut Self) -> T) -> T {
        let walks = self.walks.take();
        let result = task(self);
        self.walks = walks;
        result
    }
}

/// Before an instruction's access.
#[cold]
pub(crate) fn note(
    machine: &mut Machine,
    engine: &mut Engine<'_>,
    address: Value,
    length: u8,
    usage: Usage,
) -> Result<()> {
    let (Some(walks), Some(here), Cursor::Within(_, index)) =
        (&mut engine.walks, address.as_address(), machine.cpu.cursor)
    else {
        return Ok(());
    };
    // The C library reads strings by the word.
    if engine.world.bases.outline(here.base).kind == RegionKind::Block
        || usage == Usage::Read && machine.is_in_c_library()
    {
        return Ok(());
    }
    let (key, step) =
        ((machine.pc(), index, machine.calls().last().map(|call| call.return_to)), machine.steps());
    let walk = walks.all.entry(key).or_insert(Walk { last: here, step, pace: (0, 0), allowed: 0..0 });
    let pace = (here.offset.wrapping_sub(walk.last.offset), step.wrapping_sub(walk.step));
    if here.base != walk.last.base || pace != walk.pace || pace.0 == 0 {
        walk.allowed = 0..0;
    } else if here.offset < walk.allowed.start || here.offset.saturating_add(length.into()) > walk.allowed.end
    {
        walks.stopped = Some(key);
        (machine.cpu.last_access, machine.cpu.last_length) = (Some((address, usage)), length);
        return Err(Fault::Fence.into());
    }
    (walk.pace, walk.last, walk.step) = (if here.base == walk.last.base { pace } else { (0, 0) }, here, step);
    Ok(())
}
