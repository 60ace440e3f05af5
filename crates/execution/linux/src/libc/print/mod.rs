//! glibc's `printf` and its kin, where luck is printed and nothing reads it. The real ones fork on every digit.
//!
//! The arguments are read as the real code would, and the result is a stand-in. The stream gets one byte in place of
//! the text, so that it has a buffer and something to flush, as it would have had.

mod format;

use surely_image::Machine;
use surely_machine::{
    Abstraction, Address, LUCK, RegionKind, Stop, Usage, Value, begin_abstraction, refutation, stand_in,
};
use surely_model::Source;

use self::format::{Argument, MOST_PADDING, Precision};
use super::parse::{Variadic, variadic};
use super::stream::{hide_buffer, output_descriptor};
use super::string::{Unit, string_length};
use crate::guest::stack::is_stack;
use crate::guest::{Continuation, Guest, ZERO};
use crate::kernel::{self, Kernel, is_prone_to};

const MOST_FORMAT: u64 = 4096;

/// One function of the family.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Printer {
    /// The index of the stream among its arguments, unless that is standard output.
    pub stream: Option<usize>,
    pub text: Printed,
}

/// What a function prints.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Printed {
    /// The format at this index, and its arguments.
    Format(usize, Variadic),
    /// Its first argument.
    String,
    /// As `fwrite` does.
    Bytes,
}

/// Stands in for the function that is about to start, or lets it run.
pub fn print(guest: &mut Guest, kernel: &mut Kernel, printer: Printer) -> Result<(), Stop> {
    let is_allowed = !guest.linux.is_musl
        && !kernel.output.has_conversions
        && guest.machine.may_abstract(guest.engine, Abstraction::Text);
    let found = if is_allowed { unread_luck(guest, kernel, printer) } else { Ok(None) };
    let found = match found {
        // The real code has the fault, after whatever comes before it.
        Err(Stop::Fault(_) | Stop::Unexplored(_)) => None,
        other => other?,
    };
    let Some(((stream, result), put)) = found.and_then(|it| Some((it, guest.neighbour("__overflow")?)))
    else {
        guest.machine.pass_hook();
        return Ok(());
    };
    begin_abstraction(guest.engine, Abstraction::Text)?;
    kernel.output.is_unformatted = true;
    hide_buffer(guest, stream, Abstraction::Text)?;
    guest.call(put, &[stream, Value::Number(b'?'.into())], Continuation::Print(result))
}

/// Ends the call, now that the stream has its byte.
pub fn resume_print(guest: &mut Guest, result: Value, put: Value) -> Result<(), Stop> {
    if guest.int(put)? < 0 {
        return Err(refutation(guest.world, Abstraction::Text).into());
    }
    guest.resume();
    guest.return_value(result)
}

/// Notes that the program registers a conversion, and lets it.
pub fn note_conversion(guest: &mut Guest, kernel: &mut Kernel) -> Result<(), Stop> {
    kernel.output.has_conversions = true;
    guest.machine.pass_hook();
    Ok(())
}

/// Stands in for `__fpending`, if it might count text that was left out.
pub fn count_pending(guest: &mut Guest, kernel: &mut Kernel) -> Result<(), Stop> {
    if !kernel.output.is_unformatted {
        guest.machine.pass_hook();
        return Ok(());
    }
    let count = any_length(guest);
    guest.return_value(count)
}

fn any_length(guest: &Guest) -> Value {
    let (world, call) = (guest.world, guest.machine.steps());
    world.value(stand_in(world, Abstraction::Text, &[call], world.width, [0, i32::MAX.into()]))
}

/// The stream and the call's result, if it prints luck where nothing reads it.
fn unread_luck(guest: &mut Guest, kernel: &Kernel, printer: Printer) -> Result<Option<(Value, Value)>, Stop> {
    let first = guest.argument(0)?;
    let result = match printer.text {
        Printed::Format(index, passing) => formats_luck(guest, index, passing)?.then(|| any_length(guest)),
        Printed::String => string_is_luck(guest, first, None)?.then(|| any_length(guest)),
        Printed::Bytes => {
            let (size, count) = (guest.argument(1)?, guest.argument(2)?);
            let is_wanted = size == Value::Number(1) && is_luck(guest, count) && !guest.is_null(count)?;
            is_wanted.then(|| guest.stretch(first, count, Usage::Read).map(|_| count)).transpose()?
        }
    };
    // Most calls print no luck, and are spared the search for symbols.
    let Some(result) = result else { return Ok(None) };
    let stream = match (printer.stream, guest.library_variable("stdout")) {
        (Some(index), _) => guest.argument(index)?,
        (None, Some(variable)) => guest.load_word(variable, 0)?,
        (None, None) => return Ok(None),
    };
    Ok((is_unread(guest, kernel, stream) && is_unobserved(guest)).then_some((stream, result)))
}

/// Whether a stream is one of the standard two, takes bytes, and leads only to where nothing looks.
fn is_unread(guest: &mut Guest, kernel: &Kernel, stream: Value) -> bool {
    let is_it = |name| guest.neighbour(name).map(Value::from) == Some(stream);
    (is_it("_IO_2_1_stdout_") || is_it("_IO_2_1_stderr_"))
        && output_descriptor(guest, stream).is_some_and(|descriptor| kernel::is_unread(kernel, descriptor))
}

/// Whether nothing can tell that the real code has not run: no failure, no place in the library, no end of the stack.
fn is_unobserved(guest: &Guest) -> bool {
    let (pointer, stack) = (guest.stack_pointer(), guest.stack());
    !is_prone_to(guest, Source::Faults)
        && !is_prone_to(guest, Source::ShortIo)
        && guest.linux.objects.library_sites(guest.machine).next().is_none()
        && pointer.as_address().is_some_and(|it| it.base == stack.base || has_room_below(guest, it))
        && !stack.is_exhausted(guest.world, pointer)
}

/// Whether a thread's stack has more than any `printf` takes.
fn has_room_below(guest: &Guest, pointer: Address) -> bool {
    const ROOM: u64 = 128 << 10;
    pointer.offset > ROOM && is_stack(guest, pointer.plus(ROOM.wrapping_neg()))
}

fn is_luck(guest: &Guest, value: Value) -> bool {
    match value {
        Value::Number(_) => false,
        Value::Term(term) => guest.world.terms.tags(term).intersects(LUCK),
        Value::Pointer(..) | Value::Unset { .. } | Value::Indeterminate { .. } | Value::Instance { .. } => {
            true
        }
    }
}

/// Reads a string, and tells whether its length is luck.
fn string_is_luck(guest: &mut Guest, string: Value, limit: Option<u64>) -> Result<bool, Stop> {
    let string = guest.machine.exact_if_possible(guest.engine, string)?;
    // However long the value of an environment variable is, it ends before the stack does.
    let is_variable = matches!(string, Value::Pointer(base, _) if guest.world.bases.placement(base).kind == RegionKind::Variable);
    if is_variable
        && guest.machine.is_plainly_readable(string)
        && guest.load(string, 1).map(|it| is_luck(guest, it))?
    {
        return Ok(true);
    }
    let string = Unit::Byte.string(string);
    let length = string_length(guest, limit.map_or(string, |limit| string.up_to(Value::Number(limit))))?;
    Ok(is_luck(guest, length))
}

/// How many doubles can be passed before the next moves the other arguments along, where they have registers of their own.
fn most_doubles(guest: &mut Guest, fixed: usize, passing: Variadic) -> Result<usize, Stop> {
    const REGISTERS: usize = 8;
    // Where a `va_list` says how far it has come through the saved registers, and what it says at their end.
    let (field, end) = match (guest.linux.machine(), passing) {
        (Machine::X86_64, Variadic::List) => (4, 176),
        (Machine::AArch64, Variadic::List) => (28, 0),
        _ => return Ok(REGISTERS),
    };
    let list = guest.argument(fixed)?;
    let offset = guest.load_field(list, field, 4)?.as_number();
    Ok(offset.map_or(0, |offset| (end - i64::from(offset as i32)).max(0) as usize / 16))
}

/// Reads all that a format prints, and tells whether any of it is luck. A format that does more than print has none.
fn formats_luck(guest: &mut Guest, index: usize, passing: Variadic) -> Result<bool, Stop> {
    let (format, mut text) = (guest.argument(index)?, Vec::new());
    loop {
        match guest.load_field(format, text.len() as u64, 1)? {
            ZERO => break,
            Value::Number(byte) if (text.len() as u64) < MOST_FORMAT => text.push(byte as u8),
            _ => return Ok(false),
        }
    }
    let Some(arguments) = format::arguments(&text) else { return Ok(false) };
    if arguments.iter().filter(|&&it| it == Argument::Double).count()
        > most_doubles(guest, index + 1, passing)?
    {
        return Ok(false);
    }
    let (world, machine, fixed) = (guest.world, guest.linux.machine(), index + 1);
    // ARM puts 64 bits at an even word.
    let first_word = match passing {
        Variadic::List if machine == Machine::Arm => match guest.argument(fixed)?.as_address() {
            Some(list) => list.offset as usize / 4,
            None => return Ok(false),
        },
        _ => fixed,
    };
    let (mut next, mut last_count, mut has_luck) = (0, None, false);
    for argument in arguments {
        let words = match argument {
            Argument::Double if matches!(machine, Machine::X86_64 | Machine::AArch64) => 0,
            Argument::Double | Argument::Integer(64) => 8 / usize::from(world.word()),
            _ => 1,
        };
        next += usize::from(words == 2 && machine == Machine::Arm) * ((first_word + next) % 2);
        for _ in 0..words {
            let word = variadic(guest, passing, fixed, next)?;
            next += 1;
            has_luck |= match argument {
                Argument::Count => {
                    last_count = world.extract(word, 0, 32).as_number().filter(|&it| it <= MOST_PADDING);
                    if last_count.is_none() {
                        return Ok(false);
                    }
                    false
                }
                Argument::Integer(width) => is_luck(guest, world.extract(word, 0, width.min(world.width))),
                Argument::Word | Argument::Double => is_luck(guest, word),
                Argument::String(_) if guest.is_null(word)? => false,
                Argument::String(Precision::None) => string_is_luck(guest, word, None)?,
                Argument::String(Precision::Given(limit)) => string_is_luck(guest, word, Some(limit))?,
                Argument::String(Precision::Argument) => string_is_luck(guest, word, last_count)?,
            };
        }
        // One that is in a vector register is not looked at. It is luck only if some operation has made it so.
        has_luck |= words == 0 && world.abstractions.is_used(Abstraction::Float);
    }
    Ok(has_luck)
}
