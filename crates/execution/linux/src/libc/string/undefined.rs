//! Calls that C leaves undefined, on which the variants of one function differ.
//!
//! No model stands in for these. The real code runs if it is the code that a real run has.

use surely_machine::{Fault, Stop, Usage, Value};
use surely_model::ReasonKind;

use super::{Sought, Unit, is_in_block, scan};
use crate::guest::{Guest, Operations, ZERO};
use crate::libc::indirect::modelled_resolver;
use crate::libc::{Libc, result_of};

/// How far past a match a search for a string may read. glibc looks for the terminator 2 KiB at a time.
const SEARCH_AHEAD: u64 = 4096;

pub(super) type Defined<T = Value> = Result<T, Refusal>;

/// Why a model gives no result. It has changed nothing.
pub(super) enum Refusal {
    Stop(Stop),
    Undefined(Undefined),
}

#[derive(Clone, Copy)]
pub(super) enum Undefined {
    Overread,
    Overlap,
    NegativeSize,
    Misaligned,
    /// C leaves this one to the locale.
    Letters,
}

impl From<Stop> for Refusal {
    fn from(stop: Stop) -> Self {
        Self::Stop(stop)
    }
}

impl From<Undefined> for Refusal {
    fn from(why: Undefined) -> Self {
        Self::Undefined(why)
    }
}

impl Undefined {
    fn reason(self, runs_on_known_processor: bool) -> Stop {
        let call = match self {
            Undefined::Overread => "a call that may or may not read past the end of mapped memory",
            Undefined::Overlap => "a copy onto its own source",
            Undefined::NegativeSize => "a call on a negative number of bytes",
            Undefined::Misaligned => "a call on a wide string that is not aligned",
            Undefined::Letters => "ignoring case in a locale with letters of its own",
        };
        ReasonKind::LibraryVariant { call, runs_on_known_processor }.into()
    }
}

/// Goes on with the code of the function that is about to start, in place of its model.
pub fn run_real_code(guest: &mut Guest, why: Undefined, arguments: &[Value]) -> Result<(), Stop> {
    // AddressSanitizer has checks of its own for such calls.
    if guest.linux.has_asan() && !matches!(why, Undefined::Letters) {
        return Err(why.reason(false));
    }
    // It would fork on each bit of an unknown size, and crowd out the paths that can be decided.
    // An overlap is found only once the size is known to be small.
    if !matches!(why, Undefined::Overlap) && arguments.iter().any(|argument| argument.as_address().is_none())
    {
        return Err(why.reason(false));
    }
    let Some(resolver) = modelled_resolver(guest) else {
        guest.machine.pass_hook();
        return Ok(());
    };
    // The resolvers of other processors take arguments.
    if guest.linux.registers.link.is_some() {
        return Err(why.reason(false));
    } else if !crate::cpu::has_real_variants(guest.linux) {
        return Err(why.reason(true));
    }
    let variant = result_of(guest, resolver).and_then(Value::as_address).ok_or_else(|| why.reason(false))?;
    guest.jump_to_function(variant);
    Ok(())
}

/// How many bytes from a pointer on are sure to be readable, if that is some, but fewer than `size`.
pub fn short_room(guest: &mut Guest, libc: &Libc, start: Value, size: Value) -> Result<Option<u64>, Stop> {
    if start.as_address().is_none() && guest.is_null(size)? {
        return Ok(None);
    }
    let Some(address) = guest.machine.exact_if_possible(guest.engine, start)?.as_address() else {
        return Ok(None);
    };
    let reach = guest.machine.memory.regions().reach(address, Usage::Read);
    let margin = if guest.linux.is_musl { 0 } else { libc.heap.margin(&guest.machine.memory, address.base) };
    // No call reads that far ahead, and one that must read beyond its block is a heap error.
    if reach == 0 || margin > SEARCH_AHEAD {
        return Ok(None);
    }
    let room = guest.world.offset(guest.machine.room(guest.engine, address, Usage::Read), margin as i64);
    if guest.is_at_most(size, room)? { Ok(None) } else { guest.number(room).map(Some) }
}

/// Refuses an object whose end cannot be read, for a function that need not read every byte.
pub fn check_all_readable(guest: &mut Guest, libc: &Libc, start: Value, size: Value) -> Defined<()> {
    // The model reads each byte, and so finds the error.
    if guest.linux.script().seeks_heap_error()
        && !guest.is_null(size)?
        && is_in_block(guest, start, Usage::Read)?
    {
        return Ok(());
    }
    short_room(guest, libc, start, size)?.map_or(Ok(()), |_| Err(Undefined::Overread.into()))
}

/// Refuses a string that runs out of readable memory soon after the bytes that a search had to read.
pub fn check_terminated(guest: &mut Guest, libc: &Libc, string: Value, read: u64) -> Defined<()> {
    let (world, ahead) = (guest.world, Value::Number(read + SEARCH_AHEAD));
    let Some(address) = guest.machine.exact_if_possible(guest.engine, string)?.as_address() else {
        return Ok(());
    };
    let is_roomy = guest.machine.memory.regions().block_size(address.base).is_none()
        && guest.machine.memory.regions().reach(address, Usage::Read) >= read + SEARCH_AHEAD;
    if is_roomy
        || !guest.linux.is_musl && libc.heap.margin(&guest.machine.memory, address.base) > SEARCH_AHEAD
    {
        return Ok(());
    }
    let string = Unit::Byte.string(string).up_to(ahead);
    match scan(guest, Sought::Other, string, |byte, _| (world.is(byte, 0), ZERO)) {
        Ok(_) => Ok(()),
        Err(Stop::Fault(_)) => Err(Undefined::Overread.into()),
        Err(stop) => Err(stop.into()),
    }
}

/// What to make of a model's fault, if the real code starts at `first` and may stop before it gets there.
pub fn unless_read_less(guest: &Guest, stop: Stop, first: Value) -> Refusal {
    match stop {
        Stop::Fault(Fault::Memory) if guest.machine.is_plainly_readable(first) => Undefined::Overread.into(),
        stop => stop.into(),
    }
}
