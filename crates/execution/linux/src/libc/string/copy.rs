//! Moving and filling bytes, as many as each run asks for.

use surely_image::Machine;
use surely_ir::{BinaryOp, mask};
use surely_machine::{Address, Fault, Stop, Usage, Value};

use super::{
    Copier, Defined, MOST_BYTES, MOST_UNCERTAIN, Undefined, Unit, check_overlap, check_padding,
    make_unspecified, string_length,
};
use crate::guest::{Guest, Operations, ZERO, unsupported};

/// The greatest length that a search that prefers exact ones forks on.
const MOST_FORKED: u64 = 64;

/// Whether a pointer, which must allow the usage, is into a heap block.
pub fn is_in_block(guest: &mut Guest, pointer: Value, usage: Usage) -> Result<bool, Stop> {
    let address = guest.address(pointer, usage)?;
    Ok(guest.machine.memory.block_size(address.base).is_some())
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

/// The greatest value of a length, after forking until it is exact or at least small.
fn bound_length(guest: &mut Guest, length: Value) -> Result<(Value, u64), Stop> {
    let stays_unknown =
        length.as_number().is_none() && !(guest.engine.is_exact() && guest.greatest(length)? <= MOST_FORKED);
    if stays_unknown && guest.is_at_most(length, MOST_UNCERTAIN)? {
        return Ok((length, guest.greatest(length)?));
    }
    match guest.number(length)? {
        exact @ ..=MOST_BYTES => Ok((Value::Number(exact), exact)),
        _ => unsupported(format_args!("moving more than {} MiB at once", MOST_BYTES >> 20)),
    }
}

/// Stores the first `length` of the bytes, which there must be enough of.
fn put_first(
    guest: &mut Guest,
    to: Address,
    length: Value,
    bytes: impl IntoIterator<Item = Value>,
) -> Result<(), Stop> {
    let (world, memory) = (guest.world, &mut guest.machine.memory);
    for (index, byte) in (0..).zip(bytes) {
        guest.engine.check_interrupt()?;
        let value = match world.less(world.width, index, length) {
            Value::Number(1) => byte,
            is_within => world.select(8, is_within, byte, memory.read(world, to.plus(index), 1)),
        };
        memory.write(world, to.plus(index), 1, value);
    }
    Ok(())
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
    let from = sized_stretch(guest, from, length, Usage::Read)?;
    let to = sized_stretch(guest, to, length, Usage::Write)?;
    let (length, most) = bound_length(guest, length)?;
    let doubt = check_overlap(guest, copier, [to, from], length, most)?;
    if doubt.is_none() && length.as_number().is_some() {
        return Ok(guest.copy_in_pieces(to, from, most)?);
    }
    let mut bytes = bytes_at(guest, from, most)?;
    if let Some(doubt) = doubt {
        // The terminator is stored last.
        make_unspecified(guest, &mut bytes, guest.world.offset(length, -1), doubt);
    }
    Ok(put_first(guest, to, length, bytes)?)
}

/// Fills `size` bytes with copies of a character.
pub fn fill(guest: &mut Guest, unit: Unit, to: Value, character: Value, size: Value) -> Defined<()> {
    if guest.is_null(size)? {
        return Ok(());
    }
    let (world, to) = (guest.world, sized_stretch(guest, to, size, Usage::Write)?);
    let filled = match (bound_length(guest, size)?, character) {
        ((Value::Number(_), count), Value::Number(character)) => {
            guest.in_pieces(to, count, |guest, to, piece| {
                let count = (piece.end - piece.start) as usize / usize::from(unit.size());
                let bytes = character.to_le_bytes()[..unit.size().into()].repeat(count);
                guest.machine.memory.write_bytes(world, to, &bytes);
            })
        }
        ((size, most), _) => {
            let bytes = (0..unit.size()).map(|index| world.extract(character, 8 * index, 8));
            put_first(guest, to, size, bytes.cycle().take(most as usize))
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
    let (size, most) = bound_length(guest, size)?;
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
    put_first(guest, to, size, copied.chain(std::iter::repeat(ZERO)).take(most as usize))?;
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
