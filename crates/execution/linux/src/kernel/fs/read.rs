//! Reading from descriptors.

use surely_machine::{Usage, Value};
use surely_model::Source;

use super::{
    Buffer, Contents, PIPE_CAPACITY, Transfer, advance_to, check_transfer, contents_of, extent_of,
    greatest_size, mark_read_through, settle_input, spread,
};
use crate::guest::{Bounds, Guest, MOST_GUARDED, Operations, ZERO, unsupported};
use crate::kernel::vfs::{Kind, Opening, flag};
use crate::kernel::wait::{self, Interrupted};
use crate::kernel::{Call, Errno, Kernel, Reply, is_prone_to, require, shorten};

/// The most bytes that one call takes from a device.
const MOST_FROM_DEVICE: u64 = 1 << 20;
/// Up to this many random bytes always come whole.
const WHOLE_RANDOM: u64 = 256;

/// Reads at an offset, or else at the descriptor's position.
pub fn read(guest: &mut Guest, kernel: &mut Kernel, call: Call) -> Reply {
    let transfer = check_transfer(guest, kernel, call, Usage::Write)?;
    let count = read_checked(guest, kernel, call, &transfer)?;
    if transfer.opening.hidden_buffer.is_some() {
        kernel.descriptors.change(transfer.number, |opening| opening.hidden_buffer = None);
    }
    Ok(count)
}

fn read_checked(guest: &mut Guest, kernel: &mut Kernel, call: Call, transfer: &Transfer) -> Reply {
    let (id, buffers, count) = (transfer.opening.node, &transfer.buffers, transfer.count);
    let kind = kernel.node(id).kind;
    let contents = match &kind {
        Kind::File(data) => contents_of(kernel, id, data)?,
        Kind::Input(_) => Contents::Input,
        Kind::Pipe(0) => return read_empty_pipe(guest, kernel, &transfer.opening, count),
        &Kind::Counter(counter) => return super::counter::read_count(guest, kernel, transfer, counter),
        Kind::Pipe(_) => Contents::Written(kernel.written.get(id)),
        Kind::Folder(_) if transfer.is_empty_vector(guest)? => return Ok(ZERO),
        Kind::Folder(_) => return Err(Errno::IsFolder.into()),
        Kind::Zero | Kind::Full => return read_device(guest, buffers, count, |_| ZERO),
        Kind::Random(_) => return read_device(guest, buffers, count, |guest| guest.random_byte()),
        Kind::Null | Kind::Output | Kind::Link(_) => return Ok(ZERO),
    };
    let (size, position) = extent_of(kernel, &kind, transfer.position)?;
    if matches!(kind, Kind::File(_)) && count != ZERO {
        mark_read_through(guest, kernel, &transfer.opening);
    }
    if !guest.is_less_wide(position, size)? {
        return Ok(ZERO);
    }
    let most = greatest_size(kernel, size);
    let may_vary =
        matches!(contents, Contents::Input) && buffers.len() == 1 && !is_prone_to(guest, Source::ShortIo);
    let (start, starts) = match may_vary.then(|| guest.wide_bounds(position)).transpose()?.flatten() {
        Some(starts) => (position, starts),
        None => guest.exact(position, most).map(|low| (Value::Number(low), Bounds { low, high: low }))?,
    };
    let left = guest.world.subtract(64, size, start);
    let mut length = if guest.is_at_most_wide(count, left)? { count } else { left };
    if matches!(kind, Kind::Input(_)) && most > PIPE_CAPACITY && guest.is_less_wide(PIPE_CAPACITY, length)? {
        settle_input(guest, kernel, id)?;
        if !kernel.node(id).is_pipe() {
            return read(guest, kernel, call);
        }
        length = Value::Number(PIPE_CAPACITY);
    }
    let (length, longest) = match may_vary {
        true => guest.transfer_length(length, most - starts.low, MOST_GUARDED)?,
        false => {
            let whole = guest.exact(length, most)?;
            shorten(guest, "read", whole).map(|done| (Value::Number(done), done))?
        }
    };
    if let (Value::Number(mut offset), Value::Number(length)) = (start, length) {
        for (address, part) in spread(guest, buffers, length, Usage::Write)? {
            contents.copy_out(guest, offset, address, part)?;
            offset += part;
        }
    } else if !guest.is_zero_wide(length)? {
        let (to, within) =
            (guest.buffer(buffers[0].0, length, Usage::Write)?, most.min(starts.high + longest));
        let bytes = guest.bytes_from(contents.values(guest, starts.low..within), (start, starts), longest)?;
        let is_hidden = transfer.opening.hidden_buffer == Some(buffers[0].0);
        let written = if is_hidden { guest.world.lesser(64, count, longest.into()) } else { length };
        guest.write_first(to, written, bytes)?;
    }
    let end = guest.world.add(64, start, length);
    match kind {
        Kind::Input(_) => kernel.change_node(id, |node| node.kind = Kind::Input(end)),
        Kind::Pipe(held) => {
            kernel.change_node(id, |node| node.kind = Kind::Pipe(held - longest));
            kernel.written.set(id, kernel.written.get(id).skip(longest as usize));
        }
        _ => advance_to(kernel, transfer, end),
    }
    Ok(guest.world.extract(length, 0, guest.world.width))
}

fn read_empty_pipe(guest: &mut Guest, kernel: &mut Kernel, opening: &Opening, count: Value) -> Reply {
    let has_writer = kernel.descriptors.openings_of(opening.node).any(Opening::can_write);
    if !has_writer || guest.is_zero_wide(count)? {
        return Ok(ZERO);
    }
    require(!opening.has(flag::NONBLOCK), Errno::TryAgain)?;
    wait::for_change(guest, kernel, None, Interrupted::MayRestart).and(Ok(ZERO))
}

fn read_device(guest: &mut Guest, buffers: &[Buffer], count: Value, byte: fn(&mut Guest) -> Value) -> Reply {
    let length = match guest.at_most(count, MOST_FROM_DEVICE + 1)? {
        length @ ..=WHOLE_RANDOM => length,
        length @ ..=MOST_FROM_DEVICE => shorten(guest, "read", length)?,
        _ => return unsupported(format!("taking more than {MOST_FROM_DEVICE} bytes from a device at once")),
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
