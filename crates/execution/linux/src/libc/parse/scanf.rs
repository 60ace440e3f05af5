//! glibc's `scanf` family on unknown text. The real ones fork on each space, sign and digit.
//!
//! A stream stays the library's. The model takes bytes from its buffer as the inline `getc` does, and calls
//! the library's `__underflow` where that does.

use surely_ir::mask;
use surely_machine::{Address, Stop, Subset, Usage, Value};
use surely_model::Source;

use super::format::Directive;
use super::{Character, Matcher, Standard, Variadic, format, match_format, variadic};
use crate::guest::{Continuation, Guest, Operations, ZERO, unsupported};
use crate::libc::stream::{BUFFER_END, READ_END, READ_POINTER};
use crate::libc::string::{settle_address, string_characters};
use crate::libc::{Libc, Locale, errno_address, has_plain_letters};

/// The most bytes of text that one call of the model looks at.
const MOST_TEXT: usize = 256;

/// The flags of a `FILE` that cannot be read, has ended or failed, holds a byte that was pushed back, or is being written.
const UNUSUAL_FLAGS: u64 = 0x4 | 0x10 | 0x20 | 0x100 | 0x800;

/// One function of the family.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Scanner {
    pub text: Text,
    pub standard: Standard,
    pub targets: Variadic,
}

impl Scanner {
    fn format_index(self) -> usize {
        usize::from(self.text != Text::StandardInput)
    }
}

/// Where the text comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Text {
    StandardInput,
    Stream,
    String,
}

/// Why the model has called `__underflow`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Refill {
    /// To fill the stream's empty buffer, before this function starts again.
    Before(Address),
    /// To have the stream notice its end, before the call returns this.
    After(Value),
}

/// What a call has to work on.
struct Scanned {
    text: Vec<Character>,
    /// Whether there may be more.
    is_partial: bool,
    /// The address of the text, in a string or in the stream's buffer.
    start: Value,
    stream: Option<Value>,
}

/// What became of a call.
#[derive(PartialEq, Eq)]
enum Handler {
    Model,
    Library,
}

/// Stands in for the function that is about to start, unless its real code has to run or is as good.
pub fn stand_in_for_scanf(guest: &mut Guest, libc: &mut Libc, scanner: Scanner) -> Result<(), Stop> {
    if guest.linux.is_musl || try_scanf(guest, libc, scanner)? == Handler::Library {
        guest.machine.pass_hook();
    }
    Ok(())
}

fn try_scanf(guest: &mut Guest, libc: &mut Libc, scanner: Scanner) -> Result<Handler, Stop> {
    let (Scanner { text, standard, .. }, format) = (scanner, guest.argument(scanner.format_index())?);
    let format: Option<Vec<u8>> =
        string_characters(guest, format)?.iter().map(|(byte, _)| Some(byte.as_number()? as u8)).collect();
    let directives = format.and_then(|format| format::parse(&format, guest.world.width, standard));
    let Some(directives) = directives.filter(|all| !all.is_empty()) else { return Ok(Handler::Library) };
    let source = match text {
        Text::String => string_source(guest)?,
        _ => {
            let Some(stream) = plain_stream(guest, text)? else { return Ok(Handler::Library) };
            if has_known_text(guest, stream)? {
                return Ok(Handler::Library);
            }
            let source = stream_source(guest, stream)?;
            if source.text.is_empty() {
                return underflow(guest, stream, Refill::Before(guest.pointer_ahead(0)));
            }
            source
        }
    };
    if source.text.iter().all(|(byte, _)| byte.as_number().is_some())
        || !has_plain_letters(guest, libc, Locale::Current)?
    {
        return Ok(Handler::Library);
    }
    scan_text(guest, libc, source, &directives, scanner)
}

/// Whether a stream's buffer plainly has text, and all that the model would look at is known.
fn has_known_text(guest: &mut Guest, stream: Value) -> Result<bool, Stop> {
    let (next, end) = (guest.load_word(stream, READ_POINTER)?, guest.load_word(stream, READ_END)?);
    Ok(match (next.as_address(), guest.world.subtract(guest.world.width, end, next)) {
        (Some(next), Value::Number(left @ 1..)) => {
            guest.machine.memory.pages.are_plain(guest.world, next, left.min(MOST_TEXT as u64))
        }
        _ => false,
    })
}

fn scan_text(
    guest: &mut Guest,
    libc: &mut Libc,
    source: Scanned,
    format: &[Directive],
    scanner: Scanner,
) -> Result<Handler, Stop> {
    let (world, back) = (guest.world, guest.return_address()?);
    let Some(errno) = errno_address(guest) else { return Ok(Handler::Library) };
    let (start, length) = (guest.machine.pointer(guest.engine, source.start)?, source.text.len() as u64);
    let mut matcher = Matcher::new(guest.world, source.text, guest.read(errno, 4));
    let Some(result) = match_format(guest, libc, &mut matcher, format)? else { return Ok(Handler::Library) };
    let matters = source.is_partial || source.stream.is_some();
    let has_met_end = matters && guest.decide(matcher.has_met_end)?;
    if has_met_end && source.is_partial {
        return Ok(Handler::Library);
    }
    let mut writes = Vec::new();
    for (index, values) in std::mem::take(&mut matcher.assignments).into_iter().enumerate() {
        let target = variadic(guest, scanner.targets, scanner.format_index() + 1, index)?;
        if guest.is_null(target)? {
            return Ok(Handler::Library);
        }
        let size: u64 = values.iter().map(|&(_, size)| u64::from(size)).sum();
        let address = guest.stretch(target, size, Usage::Write)?;
        // The real code stores each field as it goes, which may change the text that is still to come.
        let first_size = values.first().map_or(1, |&(_, size)| u64::from(size));
        let ahead = start.offset.saturating_sub(first_size - 1)..=start.offset + length;
        if address.base == start.base && ahead.contains(&address.offset) {
            return Ok(Handler::Library);
        }
        writes.push((address, values));
    }
    if let Some(stream) = source.stream {
        let next = match has_met_end {
            true => guest.load_word(stream, READ_END)?,
            false => settle_address(guest, world.add(world.width, source.start, matcher.taken()))?,
        };
        let field = world.offset(stream, (READ_POINTER * u64::from(world.word())) as i64);
        writes
            .push((guest.stretch(field, u64::from(world.word()), Usage::Write)?, vec![(next, world.word())]));
    }
    writes.push((errno, vec![(matcher.errno, 4)]));
    writes.into_iter().for_each(|(address, values)| guest.write_all(address, &values));
    match source.stream.filter(|_| has_met_end) {
        Some(stream) => return underflow(guest, stream, Refill::After(guest.as_int(result))),
        None => guest.finish_call(back, guest.as_int(result)),
    }
    Ok(Handler::Model)
}

fn string_source(guest: &mut Guest) -> Result<Scanned, Stop> {
    let (world, string) = (guest.world, guest.argument(0)?);
    let characters = string_characters(guest, string)?;
    let text = characters.iter().take(MOST_TEXT).map(|&(byte, _)| (byte, world.is(byte, 0))).collect();
    Ok(Scanned { text, is_partial: characters.len() > MOST_TEXT, start: string, stream: None })
}

/// The stream, if reading it does nothing out of the ordinary.
fn plain_stream(guest: &mut Guest, text: Text) -> Result<Option<Value>, Stop> {
    let linux = guest.linux;
    let may_fail = [Source::Faults, Source::ShortIo].into_iter().any(|it| linux.settings.stances.is_on(it));
    // The hook is met again after the first fill, and a script must not see that.
    let is_site = linux.objects.is_at_site(guest.machine);
    if is_site || may_fail || guest.neighbour("__underflow").is_none() {
        return Ok(None);
    }
    let stream = if text == Text::Stream {
        guest.argument(0)?
    } else {
        let Some(variable) = guest.library_variable("stdin") else {
            return Ok(None);
        };
        guest.load_word(variable, 0)?
    };
    let flags = guest.load(stream, 4)?;
    Ok(flags.as_number().is_some_and(|flags| flags & UNUSUAL_FLAGS == 0).then_some(stream))
}

fn stream_source(guest: &mut Guest, stream: Value) -> Result<Scanned, Stop> {
    let (world, next, end) =
        (guest.world, guest.load_word(stream, READ_POINTER)?, guest.load_word(stream, READ_END)?);
    if guest.is_equal(next, end)? {
        return Ok(Scanned { text: Vec::new(), is_partial: false, start: end, stream: Some(stream) });
    }
    let start = guest.machine.exact_if_possible(guest.engine, next)?;
    let (left, buffer_end) = (world.subtract(world.width, end, start), guest.load_word(stream, BUFFER_END)?);
    let is_long = guest.is_less(MOST_TEXT as u64, left)?;
    let (mut text, mut longer) = (Vec::new(), Subset::of(guest.machine));
    for index in 0..if is_long { MOST_TEXT as u64 } else { guest.greatest(left)? } {
        let is_within = guest.machine.simplify(guest.engine, world.less(world.width, index, left))?;
        let byte = guest.load(world.offset(start, index as i64), 1)?;
        longer.keep(guest.engine, is_within);
        text.push((
            world.select(8, is_within, longer.simplify(guest.engine, byte), ZERO),
            world.not(is_within),
        ));
    }
    let is_partial = is_long || guest.is_equal(end, buffer_end)?;
    Ok(Scanned { text, is_partial, start, stream: Some(stream) })
}

fn underflow(guest: &mut Guest, stream: Value, why: Refill) -> Result<Handler, Stop> {
    let Some(function) = guest.neighbour("__underflow") else { return Ok(Handler::Library) };
    guest.call(function, &[stream], Continuation::Scanf(why)).map(|()| Handler::Model)
}

/// Goes on with the call, now that `__underflow` has returned.
pub fn resume_scanf(guest: &mut Guest, why: Refill, next: Value) -> Result<(), Stop> {
    let has_ended = guest.is_equal(guest.world.extract(next, 0, 32), mask(32))?;
    guest.resume();
    match why {
        Refill::Before(function) => {
            guest.jump_to_function(function);
            if has_ended {
                guest.machine.pass_hook();
            }
        }
        Refill::After(result) if has_ended => guest.return_value(result)?,
        Refill::After(_) => return unsupported("`scanf` on a stream that goes on after a short read"),
    }
    Ok(())
}
