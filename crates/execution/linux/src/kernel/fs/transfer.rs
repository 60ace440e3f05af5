//! What reads and writes have in common: the checks that come first, and the buffers.

use surely_ir::BinaryOp;
use surely_machine::{Address, Usage, Value};

use super::descriptor::{settled_descriptor, usable_descriptor};
use crate::guest::{Guest, unsupported};
use crate::kernel::vfs::Opening;
use crate::kernel::{Errno, Failure, Kernel, Reply, require};
use crate::reliance::Reliance;

/// The kernel's limit on the buffers of one `readv` or `writev`.
const MOST_BUFFERS: i32 = 1024;
/// No count can take a position up to this one past the last.
const SAFE_POSITION: u64 = 1 << 62;

/// A pointer and a length.
pub(super) type Buffer = (Value, Value);

/// The buffers of a call, as its arguments give them.
#[derive(Clone, Copy)]
pub(super) enum Buffers {
    /// A pointer and a length.
    One(Value, Value),
    /// An array of `struct iovec`, and its length.
    Vector(Value, Value),
}

/// A read or a write that the kernel would hand on to the file.
pub(super) struct Transfer {
    pub number: u32,
    pub opening: Opening,
    pub buffers: Vec<Buffer>,
    /// The sum of their lengths, as 64 bits.
    pub count: Value,
    /// Where in the file it starts.
    pub position: Value,
    /// Whether that is the descriptor's position, which then moves.
    pub advances: bool,
}

/// Checks a transfer at an offset, or else at the descriptor's position, that uses its buffers in some way.
pub fn check_transfer(
    guest: &mut Guest,
    kernel: &mut Kernel,
    number: Value,
    buffers: Buffers,
    offset: Option<Value>,
    usage: Usage,
) -> Reply<Transfer> {
    if let Some(offset) = offset {
        require(!guest.is_negative(offset)?, Errno::Invalid)?;
    }
    let (number, opening) = if offset.is_some() {
        settled_descriptor(guest, kernel, number)?
    } else {
        usable_descriptor(guest, kernel, number)?
    };
    require(offset.is_none() || !kernel.node(opening.node).is_pipe(), Errno::NotSeekable)?;
    let is_allowed = if usage == Usage::Write { opening.can_read() } else { opening.can_write() };
    require(is_allowed, Errno::BadDescriptor)?;
    let buffers = match buffers {
        Buffers::One(pointer, length) => vec![(pointer, length)],
        Buffers::Vector(array, count) => load_vector(guest, array, count)?,
    };
    for &buffer in &buffers {
        check_in_user_space(guest, buffer, usage)?;
    }
    let add = |left, right| guest.world.binary(BinaryOp::Add, 64, left, right);
    let count = buffers.iter().map(|&(_, length)| length).reduce(add).unwrap_or(Value::Number(0));
    let position = offset.unwrap_or(opening.position);
    if position.as_number().is_none_or(|position| position > SAFE_POSITION) {
        let end = add(position, count);
        require(!guest.is_negative(end)?, Errno::Invalid)?;
    }
    Ok(Transfer { number, opening, buffers, count, position, advances: offset.is_none() })
}

/// Whether the call is a `readv` or a `writev` of nothing, which never gets as far as the file.
pub fn is_empty_vector(guest: &mut Guest, buffers: Buffers, count: Value) -> Reply<bool> {
    Ok(matches!(buffers, Buffers::Vector(..))
        && guest.compare_wide(count, BinaryOp::Equal, Value::Number(0))?)
}

/// Fails for a buffer that reaches past the process's addresses, however little of it would be used.
fn check_in_user_space(guest: &mut Guest, (pointer, length): Buffer, usage: Usage) -> Reply<()> {
    let (world, Some(end)) = (guest.world, guest.linux.abi.windows.end) else { return Ok(()) };
    // Most buffers fit wherever their region lies, and then luck stays out of the question.
    let sure_room = pointer.as_address().and_then(|Address { base, offset }| {
        end.checked_sub(world.bases.placement(base).window.high.checked_add(offset)?)
    });
    if let Some(room) = sure_room
        && guest.compare(length, BinaryOp::LessOrEqual, Value::Number(room))?
    {
        return Ok(());
    }
    let end = Value::Number(end);
    let last_start = world.binary(BinaryOp::Subtract, world.width, end, length);
    let fits = guest.compare(length, BinaryOp::LessOrEqual, end)?
        && guest.compare(pointer, BinaryOp::LessOrEqual, last_start)?;
    // Such a write also runs off a stack that lies lower, so these runs alone would put the blame on its address.
    if let Some(Address { base, offset }) = pointer.as_address().filter(|_| !fits && usage == Usage::Read)
        && guest.stack().has(base)
        && let Some(lowest) = world.bases.placement(base).window.low.checked_add(offset)
        && guest.compare(Value::Number(lowest), BinaryOp::LessOrEqual, last_start)?
        && guest.compare(length, BinaryOp::LessOrEqual, end)?
    {
        return unsupported("a system call on a buffer that runs off the stack");
    }
    if !fits {
        guest.linux.rely_on(Reliance::That(
            "The kernel refuses a buffer that reaches past the process's addresses, as Linux 6.1 does.",
        ));
    }
    require(fits, Errno::BadAddress)
}

/// The buffers in an array of `struct iovec`.
fn load_vector(guest: &mut Guest, array: Value, count: Value) -> Reply<Vec<Buffer>> {
    let count @ 0..=MOST_BUFFERS = guest.int(count)? else { return Err(Errno::Invalid.into()) };
    let mut buffers = Vec::new();
    for index in 0..count as u64 {
        let (pointer, length) = (guest.load_word(array, 2 * index)?, guest.load_word(array, 2 * index + 1)?);
        if guest.is_negative(guest.long(length))? {
            return Err(Errno::Invalid.into());
        }
        buffers.push((pointer, length));
    }
    Ok(buffers)
}

/// Where the first `length` bytes of some buffers are, in pieces.
pub fn spread(
    guest: &mut Guest,
    buffers: &[Buffer],
    length: u64,
    usage: Usage,
) -> Reply<Vec<(Address, u64)>> {
    let (mut pieces, mut left) = (Vec::new(), length);
    for &(pointer, room) in buffers {
        let part @ 1.. = guest.at_most(room, left)? else { continue };
        pieces.push((piece_address(guest, pointer, Value::Number(part), usage, pieces.is_empty())?, part));
        left -= part;
    }
    Ok(pieces)
}

/// The address of one buffer of a transfer. What a fault in a later one does depends on the kind of file.
pub fn piece_address(
    guest: &mut Guest,
    pointer: Value,
    length: Value,
    usage: Usage,
    is_first: bool,
) -> Reply<Address> {
    match guest.buffer(pointer, length, usage).map_err(Failure::from) {
        Err(Failure::Errno(_)) if !is_first => unsupported("a transfer that faults part of the way"),
        other => other,
    }
}

/// Notes that a transfer has got to this offset of a file.
pub fn advance_to(kernel: &mut Kernel, transfer: &Transfer, end: u64) {
    if transfer.advances {
        kernel.descriptors.change(transfer.number, |it| it.position = Value::Number(end));
    }
}
