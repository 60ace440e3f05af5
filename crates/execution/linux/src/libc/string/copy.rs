//! Moving and filling bytes, as many as each run asks for.

use surely_image::Machine;
use surely_ir::{BinaryOp, mask};
use surely_machine::{Address, Base, Fault, Stop, Subset, Usage, Value};

use super::{
    Copier, Defined, MOST_BYTES, Undefined, Unit, check_overlap, check_padding, make_unspecified,
    string_length,
};
use crate::guest::{Guest, MOST_GUARDED, Operations, ZERO, unsupported};

/// The greatest length that a search that prefers exact ones forks on.
const MOST_FORKED: u64 = 64;

/// Whether a pointer, which must allow the usage, is into a heap block.
pub fn is_in_block(guest: &mut Guest, pointer: Value, usage: Usage) -> Result<bool, Stop> {
    let address = guest.address(pointer, usage)?;
    Ok(guest.machine.memory.regions().block_size(address.base).is_some())
}

pub fn is_negative_size(guest: &mut Guest, size: Value) -> Result<bool, Stop> {
    guest.decide(guest.world.binary(BinaryOp::SignedLess, guest.world.width, size, ZERO))
}

/// Like [`Guest::stretch`], for a size that the caller gives.
///
/// Code that loops up to the end's address does not fault on a negative size, if that end is mapped. On ARM,
/// older code takes such a size for a small one.
fn sized_stretch(guest: &mut Guest, pointer: Value, size: Value, usage: Usage) -> Defined<Address> {
    let (address, beyond) = guest.extent(pointer, size, usage)?;
    if beyond.is_none() {
        return Ok(address);
    }
    if !is_in_block(guest, pointer, usage)? && is_negative_size(guest, size)? {
        let is_arm = guest.linux.machine() == Machine::Arm;
        let last =
            size.as_number().filter(|_| !is_arm).map(|size| guest.world.offset(pointer, (size - 1) as i64));
        match last.map(|last| guest.address(last, usage)) {
            Some(Err(Stop::Fault(Fault::Memory))) => {}
            None | Some(Ok(_) | Err(Stop::Fault(_))) => return Err(Undefined::NegativeSize.into()),
            Some(Err(stop)) => return Err(stop.into()),
        }
    }
    Ok(guest.stretch(pointer, size, usage)?)
}

/// The length to write at an address and a bound on it, after forking until it is exact or at least small.
fn bound_length(guest: &mut Guest, to: Address, length: Value) -> Result<(Value, u64), Stop> {
    let stays_unknown =
        length.as_number().is_none() && !(guest.engine.is_exact() && guest.greatest(length)? <= MOST_FORKED);
    let limit = if stays_unknown && guest.fills_block(to, length) { MOST_BYTES } else { MOST_GUARDED };
    if stays_unknown && let Some(most) = guest.classify(length, limit)? {
        return Ok((length, most.min(guest.machine.memory.regions().reach(to, Usage::Write))));
    }
    match guest.number(length)? {
        exact @ ..=MOST_BYTES => Ok((Value::Number(exact), exact)),
        _ => unsupported(format_args!("moving more than {} MiB at once", MOST_BYTES >> 20)),
    }
}

fn bytes_at(guest: &mut Guest, from: Address, count: u64) -> Result<Vec<Value>, Stop> {
    let mut bytes = Vec::new();
    guest.in_pieces(from, count, |guest, _, piece| {
        bytes.extend(piece.map(|index| guest.read(from.plus(index), 1)));
    })?;
    Ok(bytes)
}

pub fn copy_bytes(guest: &mut Guest, to: Value, from: Value, length: Value, copier: Copier) -> Defined<()> {
    if guest.is_null(length)? {
        return Ok(());
    }
    // A fault at the far end of the source must not hide that the copy leaves its block.
    if guest.linux.script().seeks_heap_error() && !is_in_block(guest, from, Usage::Read)? {
        sized_stretch(guest, to, length, Usage::Write)?;
    }
    if copy_from_varying(guest, to, from, length)? {
        return Ok(());
    }
    let from = sized_stretch(guest, from, length, Usage::Read)?;
    let to = sized_stretch(guest, to, length, Usage::Write)?;
    let (length, most) = bound_length(guest, to, length)?;
    let most = most.min(guest.machine.memory.regions().reach(from, Usage::Read));
    let doubt = check_overlap(guest, copier, [to, from], length, most)?;
    if doubt.is_none() && (length.as_number().is_some() || guest.fills_block(to, length)) {
        return Ok(guest.copy_in_pieces(to, from, most)?);
    }
    let mut bytes = bytes_at(guest, from, most)?;
    if let Some(doubt) = doubt {
        // The terminator is stored last.
        make_unspecified(guest, &mut bytes, guest.world.offset(length, -1), doubt);
    }
    Ok(guest.write_first(to, length, bytes)?)
}

/// Copies from a place that the input chooses among many, if all of them are readable and in another region.
fn copy_from_varying(guest: &mut Guest, to: Value, from: Value, length: Value) -> Defined<bool> {
    let (world, (base, offset)) = (guest.world, guest.world.split(from));
    if to.as_address().is_none_or(|to| to.base == base) || base == Base::ABSOLUTE {
        return Ok(false);
    }
    let Some(bounds) = guest.wide_bounds(offset)? else { return Ok(false) };
    let lowest = Address { base, offset: bounds.low };
    let Some(most) = guest.classify(length, MOST_GUARDED)? else { return Ok(false) };
    let stop = world.add(world.width, offset, length);
    let reach = guest.machine.memory.regions().reach(lowest, Usage::Read);
    let is_readable = guest.is_at_most(world.subtract(world.width, stop, bounds.low), reach)?
        && guest
            .machine
            .memory
            .regions()
            .block_size(base)
            .map_or(Ok(true), |size| guest.is_at_most(stop, size))?;
    if !is_readable {
        return Ok(false);
    }
    let to = sized_stretch(guest, to, length, Usage::Write)?;
    let mut all = bytes_at(guest, lowest, reach.min(bounds.high - bounds.low + most))?;
    // A byte is copied only by the runs that end beyond it.
    let mut further = Subset::of(guest.machine);
    for (at, byte) in (bounds.low..).zip(&mut all) {
        further.keep(guest.engine, world.less(world.width, at, stop));
        *byte = further.simplify(guest.engine, *byte);
    }
    let bytes = guest.bytes_from(all, (offset, bounds), most)?;
    guest.write_first(to, length, bytes)?;
    Ok(true)
}

/// Fills `size` bytes with copies of a character.
pub fn fill(guest: &mut Guest, unit: Unit, to: Value, character: Value, size: Value) -> Defined<()> {
    if guest.is_null(size)? {
        return Ok(());
    }
    let (world, to) = (guest.world, sized_stretch(guest, to, size, Usage::Write)?);
    let (size, most) = bound_length(guest, to, size)?;
    let size = if guest.fills_block(to, size) { Value::Number(most) } else { size };
    let filled = match (size, character) {
        (Value::Number(_), Value::Number(character)) => guest.in_pieces(to, most, |guest, to, piece| {
            let count = (piece.end - piece.start) as usize / usize::from(unit.size());
            let bytes = character.to_le_bytes()[..unit.size().into()].repeat(count);
            guest.machine.memory.write_bytes(world, to, &bytes);
        }),
        _ => {
            let bytes = (0..unit.size()).map(|index| world.extract(character, 8 * index, 8));
            guest.write_first(to, size, bytes.cycle().take(most as usize))
        }
    };
    Ok(filled?)
}

/// Copies a string with its terminator, and returns the number of bytes before that.
pub fn copy_string(guest: &mut Guest, unit: Unit, to: Value, from: Value) -> Defined {
    let length = unit.bytes(guest.world, string_length(guest, unit.string(from))?);
    copy_bytes(guest, to, from, unit.address(guest.world, length, 1), Copier::String(unit))?;
    Ok(length)
}

/// The zeros that follow a string that is copied up to a limit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Padding {
    Terminator,
    ToLimit,
}

/// Copies a string of at most `limit` characters, and returns the number of its bytes.
pub fn copy_and_pad(guest: &mut Guest, unit: Unit, operands: [Value; 3], padding: Padding) -> Defined {
    let [to, from, limit] = operands;
    let (world, length) = (guest.world, string_length(guest, unit.string(from).up_to(limit))?);
    let has_terminator = world.less(world.width, length, limit);
    let read = unit.bytes(world, world.add(world.width, length, has_terminator));
    let total = if padding == Padding::ToLimit { limit } else { world.offset(length, 1) };
    let (size, length) = (bytes_in(guest, unit, total)?, unit.bytes(world, length));
    if guest.is_null(size)? {
        return Ok(length);
    }
    let longest = guest.greatest(length)?;
    let to = sized_stretch(guest, to, size, Usage::Write)?;
    let (size, most) = bound_length(guest, to, size)?;
    let mut source = Vec::new();
    if longest > 0 {
        let from = guest.machine.pointer(guest.engine, from)?;
        check_padding(guest, unit, [to, from], size)?;
        let doubt =
            check_overlap(guest, Copier::String(unit), [to, from], read, longest + u64::from(unit.size()))?;
        source = bytes_at(guest, from, longest)?;
        if let Some(doubt) = doubt {
            make_unspecified(guest, &mut source, length, doubt);
        }
    }
    let is_copied = |index| world.less(world.width, index, length);
    let copied = (0..).zip(source).map(|(index, byte)| world.select(8, is_copied(index), byte, ZERO));
    guest.write_first(to, size, copied.chain(std::iter::repeat(ZERO)).take(most as usize))?;
    Ok(length)
}

/// The bytes of as many characters as the caller says.
pub fn bytes_in(guest: &mut Guest, unit: Unit, count: Value) -> Defined {
    let most = Value::Number(mask(guest.world.width) / u64::from(unit.size()));
    match unit == Unit::Byte || guest.is_at_most(count, most)? {
        true => Ok(unit.bytes(guest.world, count)),
        false => Err(Undefined::NegativeSize.into()),
    }
}
