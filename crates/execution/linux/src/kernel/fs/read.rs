//! Reading from descriptors.

use surely_ir::BinaryOp;
use surely_machine::{Usage, Value};

use super::contents::{Contents, contents_of, copy_out, extent_of, greatest_size};
use super::stamps::mark_read_through;
use super::stdin::settle_input;
use super::transfer::{Buffer, Buffers, advance_to, check_transfer, is_empty_vector, spread};
use super::write::PIPE_CAPACITY;
use crate::guest::{Guest, unsupported};
use crate::kernel::faults::shorten;
use crate::kernel::vfs::{Kind, Opening, flag};
use crate::kernel::{Errno, Kernel, Reply, require};

/// The most bytes that one call takes from a device.
const MOST_FROM_DEVICE: u64 = 1 << 20;
/// Up to this many random bytes always come whole.
const WHOLE_RANDOM: u64 = 256;

/// Reads at an offset, or else at the descriptor's position.
pub fn read(
    guest: &mut Guest,
    kernel: &mut Kernel,
    number: Value,
    buffers: Buffers,
    offset: Option<Value>,
) -> Reply {
    let (transfer, given) = (check_transfer(guest, kernel, number, buffers, offset, Usage::Write)?, buffers);
    let (id, buffers, count) = (transfer.opening.node, &transfer.buffers, transfer.count);
    let kind = kernel.node(id).kind;
    let contents = match &kind {
        Kind::File(data) => contents_of(kernel, id, data)?,
        Kind::Input(_) => Contents::Input,
        Kind::Pipe(0) => return read_empty_pipe(guest, kernel, &transfer.opening, count),
        Kind::Pipe(_) => Contents::Written(kernel.written.get(id)),
        Kind::Folder(_) if is_empty_vector(guest, given, count)? => return Ok(Value::Number(0)),
        Kind::Folder(_) => return Err(Errno::IsFolder.into()),
        Kind::Zero | Kind::Full => return read_device(guest, buffers, count, |_| Value::Number(0)),
        Kind::Random(_) => return read_device(guest, buffers, count, |guest| guest.random_byte()),
        Kind::Null | Kind::Output | Kind::Link(_) => return Ok(Value::Number(0)),
    };
    let (size, position) = extent_of(kernel, &kind, transfer.position)?;
    if matches!(kind, Kind::File(_)) && count != Value::Number(0) {
        mark_read_through(guest, kernel, &transfer.opening);
    }
    if !guest.compare_wide(position, BinaryOp::Less, size)? {
        return Ok(Value::Number(0));
    }
    let most = greatest_size(kernel, size);
    let start = guest.exact(position, most)?;
    let left = guest.world.binary(BinaryOp::Subtract, 64, size, Value::Number(start));
    let length = if guest.compare_wide(count, BinaryOp::LessOrEqual, left)? { count } else { left };
    let capacity = Value::Number(PIPE_CAPACITY);
    let length = match kind {
        Kind::Input(_) if most > PIPE_CAPACITY && guest.compare_wide(capacity, BinaryOp::Less, length)? => {
            settle_input(guest, kernel, id)?;
            if !kernel.node(id).is_pipe() {
                return read(guest, kernel, number, given, offset);
            }
            PIPE_CAPACITY
        }
        _ => guest.exact(length, most)?,
    };
    let length = shorten(guest, "read", length)?;

    let mut end = start;
    for (address, part) in spread(guest, buffers, length, Usage::Write)? {
        copy_out(guest, kernel, &contents, end, address, part)?;
        end += part;
    }
    match kind {
        Kind::Input(_) => kernel.change_node(id, |node| node.kind = Kind::Input(end)),
        Kind::Pipe(held) => {
            kernel.change_node(id, |node| node.kind = Kind::Pipe(held - length));
            kernel.written.set(id, kernel.written.get(id).skip(length as usize));
        }
        _ => advance_to(kernel, &transfer, end),
    }
    Ok(Value::Number(length))
}

fn read_empty_pipe(guest: &mut Guest, kernel: &mut Kernel, opening: &Opening, count: Value) -> Reply {
    let has_writer = kernel.descriptors.openings_of(opening.node).any(Opening::can_write);
    if !has_writer || guest.compare_wide(count, BinaryOp::Equal, Value::Number(0))? {
        return Ok(Value::Number(0));
    }
    require(!opening.has(flag::NONBLOCK), Errno::TryAgain)?;
    unsupported("waiting for a pipe that only this process can fill")
}

fn read_device(
    guest: &mut Guest,
    buffers: &[Buffer],
    count: Value,
    mut byte: impl FnMut(&mut Guest) -> Value,
) -> Reply {
    let length = match guest.at_most(count, MOST_FROM_DEVICE + 1)? {
        length @ ..=WHOLE_RANDOM => length,
        length @ ..=MOST_FROM_DEVICE => shorten(guest, "read", length)?,
        _ => {
            return unsupported(format_args!(
                "taking more than {MOST_FROM_DEVICE} bytes from a device at once"
            ));
        }
    };
    for (address, part) in spread(guest, buffers, length, Usage::Write)? {
        for index in 0..part {
            let value = byte(guest);
            guest.write(address.plus(index), 1, value);
        }
    }
    Ok(Value::Number(length))
}

pub fn getrandom(guest: &mut Guest, buffer: Value, count: Value, flags: Value) -> Reply {
    const RANDOM_AND_INSECURE: i32 = 6;
    let flags = guest.int(flags)?;
    require(flags & !7 == 0 && flags & RANDOM_AND_INSECURE != RANDOM_AND_INSECURE, Errno::Invalid)?;
    read_device(guest, &[(buffer, count)], count, |guest| guest.random_byte())
}
