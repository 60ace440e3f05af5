//! Calls that C leaves undefined, on which the variants of one function differ.
//!
//! No model stands in for these. The real code runs if it is the code that a real run has.

use surely_ir::BinaryOp;
use surely_machine::{Fault, Stop, Usage, Value};
use surely_model::ReasonKind;

use super::scan::Sought;
use super::{NULL, Unit};
use crate::task::Task;

/// How far past a match a search for a string may read. glibc looks for the terminator 2 KiB at a time.
const SEARCH_AHEAD: u64 = 4096;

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

impl Task<'_, '_> {
    /// Goes on with the code of the function that is about to start, in place of its model.
    pub(super) fn run_real_code(&mut self, why: Undefined, arguments: &[Value]) -> Result<(), Stop> {
        // It would fork on each bit of an unknown size, and crowd out the paths that can be decided.
        // An overlap is found only once the size is known to be small.
        if !matches!(why, Undefined::Overlap)
            && arguments.iter().any(|argument| argument.as_address().is_none())
        {
            return Err(why.reason(false));
        }
        let Some(resolver) = self.modelled_resolver() else {
            self.machine.pass_hook();
            return Ok(());
        };
        // The resolvers of other processors take arguments.
        if self.linux.registers.link.is_some() {
            return Err(why.reason(false));
        } else if !self.linux.has_real_variants() {
            return Err(why.reason(true));
        }
        let variant =
            self.result_of(resolver)?.and_then(Value::as_address).ok_or_else(|| why.reason(false))?;
        self.jump_to_function(variant);
        Ok(())
    }

    /// How many bytes from a pointer on are sure to be readable, if that is some, but fewer than `size`.
    pub(super) fn room_short_of(&mut self, pointer: Value, size: Value) -> Result<Option<u64>, Stop> {
        if pointer.as_address().is_none() && self.is_null(size)? {
            return Ok(None);
        }
        let Some(address) = self.machine.exact_if_possible(self.engine, pointer)?.as_address() else {
            return Ok(None);
        };
        let reach = self.machine.memory.reach(address, Usage::Read);
        let margin = if self.linux.is_musl { 0 } else { self.process.heap.margin(address.base) };
        // No call reads that far ahead, and one that must read beyond its block is a heap error.
        if reach == 0 || margin > SEARCH_AHEAD {
            return Ok(None);
        }
        let room = self.world.offset(self.machine.room(self.engine, address, Usage::Read), margin as i64);
        if self.compare(size, BinaryOp::LessOrEqual, room)? { Ok(None) } else { self.number(room).map(Some) }
    }

    /// Refuses an object whose end cannot be read, for a function that need not read every byte.
    pub(super) fn check_all_readable(&mut self, start: Value, size: Value) -> Result<(), Refusal> {
        // The model reads each byte, and so finds the error.
        if self.linux.script().seeks_heap_error()
            && !self.is_null(size)?
            && self.is_in_block(start, Usage::Read)?
        {
            return Ok(());
        }
        self.room_short_of(start, size)?.map_or(Ok(()), |_| Err(Undefined::Overread.into()))
    }

    /// Refuses a string that runs out of readable memory soon after the bytes that a search had to read.
    pub(super) fn check_terminated(&mut self, string: Value, read: u64) -> Result<(), Refusal> {
        let (logic, ahead) = (self.logic(), Value::Number(read + SEARCH_AHEAD));
        let Some(address) = self.machine.exact_if_possible(self.engine, string)?.as_address() else {
            return Ok(());
        };
        let is_roomy = self.machine.memory.block_size(address.base).is_none()
            && self.machine.memory.reach(address, Usage::Read) >= read + SEARCH_AHEAD;
        if is_roomy || !self.linux.is_musl && self.process.heap.margin(address.base) > SEARCH_AHEAD {
            return Ok(());
        }
        match self.scan(Sought::Other, Unit::Byte, [string], Some((ahead, NULL)), |[byte], _| {
            (logic.is(byte, 0), NULL)
        }) {
            Ok(_) => Ok(()),
            Err(Stop::Fault(_)) => Err(Undefined::Overread.into()),
            Err(stop) => Err(stop.into()),
        }
    }

    /// What to make of a model's fault, if the real code starts at `first` and may stop before it gets there.
    pub(super) fn unless_read_less(&self, stop: Stop, first: Value) -> Refusal {
        match stop {
            Stop::Fault(Fault::Memory) if self.machine.is_plainly_readable(first) => {
                Undefined::Overread.into()
            }
            stop => stop.into(),
        }
    }
}
