//! Overflows of locals and globals in a build with no sanitizer, where symbols or debug information give their bounds.
//!
//! An access is checked if its [`Intent`] shows its variable, or if it is a library's use of a range that starts in one.
//! That is done only while the engine has walks.

use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use surely_image::{Activation, readable};
use surely_machine::{Address, Fault, Frame, Intent, Outcome, Stop, Usage, Value};
use surely_model::crash::Kind;

use super::{Attempt, Object, Report};
use crate::guest::{Ending, Guest};
use crate::objects;

/// The variables that have been looked up.
#[derive(Default)]
pub(crate) struct Variables(Mutex<FxHashMap<Spot, Option<Variable>>>);

/// An address and, for a local, the code and the stack pointer of its frame.
type Spot = (Address, Option<(Address, u64)>);

#[derive(Clone)]
struct Variable {
    start: u64,
    end: u64,
    name: String,
    /// Whether no other variable may have the same bytes.
    is_alone: bool,
}

fn variable_at(guest: &Guest, address: Address) -> Option<Variable> {
    any_variable_at(guest, address).filter(|it| it.is_alone)
}

fn any_variable_at(guest: &Guest, address: Address) -> Option<Variable> {
    let frames = guest.stack().has(address.base).then(|| guest.machine.frames(guest.world));
    let holds = |frame: &&Frame| frame.entry.is_some_and(|entry| address.offset < entry.stack);
    let frame = if let Some(frames) = &frames { Some(frames.iter().find(holds)?) } else { None };
    let key = (address, frame.map(|frame| (frame.code, frame.offsets.stack)));
    let look_up = || frame.map_or_else(|| global_at(guest, address), |frame| local_at(guest, frame, address));
    guest.linux.variables.0.lock().entry(key).or_insert_with(look_up).clone()
}

fn local_at(guest: &Guest, frame: &Frame, address: Address) -> Option<Variable> {
    let (known, offset) =
        guest.object_at(frame.code).filter(|(known, offset)| !known.is_c_library_at(*offset))?;
    let activation = Activation {
        address: known.address_of(offset)?,
        is_calling: frame.is_calling,
        first_stack_pointer: frame.entry.map(|entry| entry.stack),
        stack_pointer: frame.offsets.stack,
        frame_pointer: frame.offsets.frame,
    };
    let local = known.image.as_ref()?.local_at(activation, address.offset)?;
    Some(Variable {
        start: local.whole.start,
        end: local.whole.end,
        name: local.variable,
        is_alone: local.is_alone,
    })
}

fn global_at(guest: &Guest, address: Address) -> Option<Variable> {
    let (&id, origin) = guest.space.files.iter().find(|(_, origin)| origin.base == address.base)?;
    let known =
        Some(guest.linux.objects.get(id)).filter(|it| !it.file.is_c_library || !it.file.is_library)?;
    let symbol = known.image.as_ref()?.global_at(address.offset.wrapping_sub(origin.offset))?;
    let start = origin.plus(symbol.address).offset;
    // A function's own static variable has a number or that function's name added.
    let name = readable(symbol.name).split('.').rfind(|part| part.parse::<u64>().is_err())?.to_owned();
    Some(Variable { start, end: start.saturating_add(symbol.size), name, is_alone: true })
}

fn note_overflow(
    guest: &mut Guest,
    attempt: Attempt,
    Address { base, .. }: Address,
    Variable { start, end, name, .. }: Variable,
) {
    let kind = match (guest.stack().has(base), attempt.usage) {
        (true, Usage::Write) => Kind::StackOverflowWrite,
        (true, _) => Kind::StackOverflowRead,
        (false, Usage::Write) => Kind::GlobalOverflowWrite,
        (false, _) => Kind::GlobalOverflowRead,
    };
    let object = Object {
        name: Some(name),
        ..Object::new(Address { base, offset: start }, Value::Number(end - start))
    };
    guest.lifecycle.death.report =
        Some(Report { kind, message: None, access: Some((attempt, Some(object))) }.into());
}

/// Faults if a range that a library function is about to use runs out of the variable that it starts in.
#[cold]
pub(crate) fn check_range(
    guest: &mut Guest,
    start: Address,
    length: Value,
    usage: Usage,
) -> Result<(), Stop> {
    let Some(variable) = variable_at(guest, start) else { return Ok(()) };
    if guest.is_at_most(length, variable.end - start.offset)? {
        return Ok(());
    }
    let (address, range_start) = (Address { offset: variable.end, ..start }.into(), Some(start.into()));
    note_overflow(guest, Attempt { address, usage, size: Some(length), range_start }, start, variable);
    Err(Fault::Fence.into())
}

/// The variable that an access at `next` is surely meant for.
fn intended(guest: &Guest, intent: Intent, next: Address, usage: Usage) -> Option<Variable> {
    match intent {
        Intent::Stride([earlier, last]) => {
            variable_at(guest, last).filter(|it| (it.start..it.end).contains(&earlier.offset))
        }
        Intent::Index(pointer) => {
            variable_at(guest, pointer).filter(|it| it.start == pointer.offset).filter(|it| {
                // An optimiser may turn `later[i - 16]` into `earlier[i]`, so what it reads or has a name for is in doubt.
                let is_as_written = |(known, offset): (&Arc<objects::Object>, u64)| {
                    Some(known.image.as_ref()?.keeps_sums_at(known.address_of(offset)?))
                };
                next.offset < it.end
                    || guest.object_at(guest.machine.pc()).and_then(is_as_written) == Some(true)
                    || usage == Usage::Write && any_variable_at(guest, next).is_none()
            })
        }
    }
}

/// After [`Fault::Fence`]: ends the run if that is an overflow. Otherwise the access can start again.
pub(crate) fn judge_fence(guest: &mut Guest) -> Option<Ending> {
    let intent = guest.engine.walks.as_ref().and_then(|walks| walks.stopped());
    if let Some((intent, attempt)) = intent.zip(Attempt::last(guest)) {
        let (next, length) = (attempt.example(guest), u64::from(guest.machine.last_length()));
        match intended(guest, intent, next, attempt.usage) {
            Some(variable)
                if next.offset < variable.start || next.offset.saturating_add(length) > variable.end =>
            {
                note_overflow(guest, attempt, next, variable)
            }
            variable => {
                guest.engine.walks.as_mut()?.allow(variable.map_or(0..u64::MAX, |it| it.start..it.end))
            }
        }
    }
    guest.machine.memory.remove_fences();
    guest.lifecycle.death.report.is_some().then_some(Ending::Judged(Outcome::Hit))
}
