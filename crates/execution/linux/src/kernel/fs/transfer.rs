//! What reads and writes have in common: the checks that come first, and the buffers.

use surely_machine::{Address, Stop, Usage, Value};

use super::{settled_descriptor, usable_descriptor};
use crate::guest::{Guest, Operations, ZERO, unsupported};
use crate::kernel::vfs::Opening;
use crate::kernel::{Call, Errno, Failure, Kernel, Reply, Sysno, require};

/// The kernel's limit on the buffers of one `readv` or `writev`.
const MOST_BUFFERS: i32 = 1024;
/// No count can take a position up to this one past the last.
const SAFE_POSITION: u64 = 1 << 62;

/// A pointer and a length.
pub(super) type Buffer = (Value, Value);

/// The address and the length of each.
type Pieces = Vec<(Address, u64)>;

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
    /// Whether the buffers came in an array of `struct iovec`.
    is_vector: bool,
}

impl Transfer {
    /// Whether it is a `readv` or a `writev` of nothing, which never gets as far as the file.
    pub fn is_empty_vector(&self, guest: &mut Guest) -> Reply<bool> {
        Ok(self.is_vector && guest.is_zero_wide(self.count)?)
    }
}

/// Checks a transfer at an offset, or else at the descriptor's position, that uses its buffers in some way.
pub fn check_transfer(guest: &mut Guest, kernel: &mut Kernel, call: Call, usage: Usage) -> Reply<Transfer> {
    let [number, pointer, length, ..] = call.arguments;
    let offset = matches!(call.name, Sysno::Pread64 | Sysno::Pwrite64).then(|| call.wide_argument(kernel, 3));
    if let Some(offset) = offset {
        require(!guest.is_negative(offset)?, Errno::Invalid)?;
    }
    let descriptor = if offset.is_some() { settled_descriptor } else { usable_descriptor };
    let (number, opening) = descriptor(guest, kernel, number)?;
    require(offset.is_none() || !kernel.node(opening.node).is_pipe(), Errno::NotSeekable)?;
    let is_allowed = if usage == Usage::Write { opening.can_read() } else { opening.can_write() };
    require(is_allowed, Errno::BadDescriptor)?;
    let is_vector = matches!(call.name, Sysno::Readv | Sysno::Writev);
    let buffers = if is_vector { load_vector(guest, pointer, length)? } else { vec![(pointer, length)] };
    for &buffer in &buffers {
        check_in_user_space(guest, buffer, usage)?;
    }
    let add = |left, right| guest.world.add(64, left, right);
    let count = buffers.iter().map(|&(_, length)| length).reduce(add).unwrap_or(ZERO);
    let position = offset.unwrap_or(opening.position);
    if position.as_number().is_none_or(|position| position > SAFE_POSITION) {
        let end = add(position, count);
        require(!guest.is_negative(end)?, Errno::Invalid)?;
    }
    Ok(Transfer { number, opening, buffers, count, position, advances: offset.is_none(), is_vector })
}

/// Fails for a buffer that reaches past the process's addresses, however little of it would be used.
fn check_in_user_space(guest: &mut Guest, (pointer, length): Buffer, usage: Usage) -> Reply<()> {
    let (world, Some(end)) = (guest.world, guest.linux.abi.windows.end) else { return Ok(()) };
    // Most buffers fit wherever their region lies, and then luck stays out of the question.
    let sure_room = pointer.as_address().and_then(|Address { base, offset }| {
        end.checked_sub(world.bases.placement(base).window.high.checked_add(offset)?)
    });
    if let Some(room) = sure_room
        && guest.is_at_most(length, room)?
    {
        return Ok(());
    }
    let end = Value::Number(end);
    let last_start = world.subtract(world.width, end, length);
    let fits = guest.is_at_most(length, end)? && guest.is_at_most(pointer, last_start)?;
    // Such a write also runs off a stack that lies lower, so these runs alone would put the blame on its address.
    if let Some(Address { base, offset }) = pointer.as_address().filter(|_| !fits && usage == Usage::Read)
        && guest.stack().has(base)
        && let Some(lowest) = world.bases.placement(base).window.low.checked_add(offset)
        && guest.is_at_most(lowest, last_start)?
        && guest.is_at_most(length, end)?
    {
        return unsupported("a system call on a buffer that runs off the stack");
    }
    if !fits {
        guest.linux.rely_on(
            "The kernel refuses a buffer that reaches past the process's addresses, as Linux 6.1 does.",
        );
    }
    require(fits, Errno::BadAddress)
}

/// The buffers in an array of `struct iovec`.
fn load_vector(guest: &mut Guest, array: Value, count: Value) -> Reply<Vec<Buffer>> {
    let count @ 0..=MOST_BUFFERS = guest.int(count)? else { return Err(Errno::Invalid.into()) };
    let mut buffers = Vec::new();
    for index in 0..count as u64 {
        let (pointer, length) = (guest.load_word(array, 2 * index)?, guest.load_word(array, 2 * index + 1)?);
        require(!guest.is_negative(guest.long(length))?, Errno::Invalid)?;
        buffers.push((pointer, length));
    }
    Ok(buffers)
}

/// Where the first `length` bytes of some buffers are, in pieces.
pub fn spread(guest: &mut Guest, buffers: &[Buffer], length: u64, usage: Usage) -> Reply<Pieces> {
    let (mut pieces, mut left) = (Vec::new(), length);
    for &(pointer, room) in buffers {
        let part @ 1.. = guest.at_most(room, left)? else { continue };
        pieces.push((checked_piece(guest.buffer(pointer, part, usage), pieces.is_empty())?, part));
        left -= part;
    }
    Ok(pieces)
}

/// The address of one buffer of a transfer. What a fault in a later one does depends on the kind of file.
pub fn checked_piece(address: Result<Address, Stop>, is_first: bool) -> Reply<Address> {
    match address.map_err(Failure::from) {
        Err(Failure::Errno(_)) if !is_first => unsupported("a transfer that faults part of the way"),
        other => other,
    }
}

/// Notes that a transfer has got to this offset of a file.
pub fn advance_to(kernel: &mut Kernel, transfer: &Transfer, end: Value) {
    if transfer.advances {
        kernel.descriptors.change(transfer.number, |it| it.position = end);
    }
}
