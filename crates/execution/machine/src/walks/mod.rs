//! Accesses that show which variable they are for, so that one which leaves it can be caught.
//!
//! A pointer into the stack or the globals does not say that. But a loop that computes its next address in the same
//! way, and goes on by the same stride, is still meant for the variable that it has just been in. And an index is
//! meant for the array that it is added to.

mod lineage;

use std::hash::BuildHasher;
use std::ops::Range;

use rustc_hash::{FxBuildHasher, FxHashMap};
use surely_ir::{Op, Operand, Slot};

use self::lineage::Lineages;
use crate::cpu::Cursor;
use crate::{Address, Engine, Fault, Machine, RegionKind, Result, Usage, Value};

/// An operation of a block, and the call that it runs in.
type Key = (Address, usize, Option<Address>);

/// The accesses of one operation.
struct Walk {
    last: Address,
    /// The time and the route of that access.
    time: u64,
    route: u64,
    /// The distance and the route between its last two accesses.
    pace: (u64, u64),
    /// The offsets within which it may go on unasked.
    allowed: Range<u64>,
    /// The same for an index that is added to this pointer.
    indexed: Option<(Address, Range<u64>)>,
}

/// Why an access may be meant for some variable.
#[derive(Clone, Copy, Debug)]
pub enum Intent {
    /// It goes on from these two.
    Stride([Address; 2]),
    /// It adds an index to this pointer.
    Index(Address),
}

/// What an engine knows of the accesses of its one path. While it has this, it compiles nothing.
#[derive(Default)]
pub struct Walks {
    all: FxHashMap<Key, Walk>,
    lineages: Lineages,
    /// The sum of the hashes of all operations so far.
    route: u64,
    /// The address of the load that is under way, if it is the same as last time.
    reloaded: Option<Address>,
    /// The access that the machine has stopped at.
    stopped: Option<(Key, Intent)>,
}

impl Walks {
    /// After a [`Fault::Fence`]: the intent of the access that is about to be made, if it has one.
    pub fn stopped(&self) -> Option<Intent> {
        self.stopped.map(|(_, intent)| intent)
    }

    /// Lets accesses with that intent go on for as long as they keep within some offsets.
    pub fn allow(&mut self, offsets: Range<u64>) {
        match self.stopped.take().and_then(|(key, intent)| Some((self.all.get_mut(&key)?, intent))) {
            Some((walk, Intent::Stride(_))) => walk.allowed = offsets,
            Some((walk, Intent::Index(pointer))) => walk.indexed = Some((pointer, offsets)),
            None => {}
        }
    }

    /// Before an operation writes its result.
    #[cold]
    pub(crate) fn assign(&mut self, machine: &Machine, op: &Op, to: Slot, value: Value) {
        self.lineages.now += 1;
        self.route = self.route.wrapping_add(FxBuildHasher.hash_one((machine.pc(), to)));
        self.lineages.assign(machine, op, self.reloaded.take(), to, value);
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

/// Before a load or a store at this address.
#[cold]
pub(crate) fn note(machine: &mut Machine, engine: &mut Engine<'_>, op: &Op, address: Value) -> Result<()> {
    let (operand, displacement, length, stored): (Operand, i32, u8, Option<Operand>) = match *op {
        Op::Load { address, displacement, bytes, .. } => (address, displacement, bytes, None),
        Op::Store { address, displacement, bytes, from } => (address, displacement, bytes, Some(from)),
        _ => return Ok(()),
    };
    // A run on one input may keep its index as a term.
    let exact = address.as_address().or_else(|| {
        let (base, offset) = engine.concolic.as_ref().map(|_| engine.world.split(address))?;
        Some(Address { base, offset: machine.witness(engine, offset) })
    });
    let (Some(walks), Some(here), Cursor::Within(_, index)) = (&mut engine.walks, exact, machine.cpu.cursor)
    else {
        return Ok(());
    };
    let usage = if stored.is_some() { Usage::Write } else { Usage::Read };
    let lineage = walks.lineages.of_address(machine, operand, displacement);
    let (key, time, route) = (
        (machine.pc(), index, machine.calls().last().map(|call| call.return_to)),
        walks.lineages.now,
        walks.route,
    );
    let first = Walk { last: here, time, route, pace: (0, 0), allowed: 0..0, indexed: None };
    let walk = walks.all.entry(key).or_insert(first);

    let goes_on = here.base == walk.last.base && lineage.picked <= walk.time;
    let pace = (here.offset.wrapping_sub(walk.last.offset), route.wrapping_sub(walk.route));
    let is_steady = goes_on && pace == walk.pace && pace.0 != 0;
    let leaves = |range: &Range<u64>| {
        here.offset < range.start || here.offset.saturating_add(length.into()) > range.end
    };
    let is_unasked = |pointer: &Address| {
        (pointer.base == here.base && pointer.offset < here.offset)
            && walk.indexed.as_ref().is_none_or(|(known, range)| known != pointer || leaves(range))
    };
    let stride = Intent::Stride([walk.last.plus(pace.0.wrapping_neg()), walk.last]);
    let index = lineage.anchor.map(|it| it.pointer).filter(is_unasked).map(Intent::Index);
    // The C library reads strings by the word.
    let is_watched = engine.world.bases.outline(here.base).kind != RegionKind::Block
        && !(usage == Usage::Read && machine.is_in_c_library());
    if let Some(intent) =
        (is_steady && leaves(&walk.allowed)).then_some(stride).or(index).filter(|_| is_watched)
    {
        walks.stopped = Some((key, intent));
        (machine.cpu.last_access, machine.cpu.last_length) = (Some((address, usage)), length);
        return Err(Fault::Fence.into());
    }
    if !is_steady {
        walk.allowed = 0..0;
    }
    walks.reloaded = (stored.is_none() && here == walk.last).then_some(here);
    (walk.pace, walk.last, walk.time, walk.route) = (if goes_on { pace } else { (0, 0) }, here, time, route);
    stored.into_iter().for_each(|from| walks.lineages.store(machine, here, from));
    Ok(())
}
