//! Writing to descriptors, and changing a file's size. Nothing reaches the host.

use imbl::Vector;
use nix::libc::SIGPIPE;
use surely_machine::{PAGE, Usage, Value};
use surely_model::Source;

use super::{
    MOST_WRITTEN, PathAt, Transfer, advance_to, check_transfer, check_writable, checked_piece, exact_size,
    first_bytes, overwrite, replace_contents, resolve, settle_input, spread, too_much_writing,
    usable_descriptor,
};
use crate::guest::{Guest, Operations, Phase, ZERO, unsupported};
use crate::kernel::output::keep_last_words;
use crate::kernel::signal::raise;
use crate::kernel::vfs::{Data, Id, Kind, Opening, flag};
use crate::kernel::{
    Call, Errno, Failure, Kernel, Piece, Reply, SUCCESS, is_prone_to, print, require, shorten,
};

pub const PIPE_CAPACITY: u64 = 64 << 10;
/// The most that the kernel transfers in one call.
const MOST_TRANSFERRED: u64 = 0x7fff_f000;
/// How much of the loader's complaint is kept.
const MOST_LOADER_OUTPUT: u64 = 1024;

/// Writes at an offset, or else at the descriptor's position.
pub fn write(guest: &mut Guest, kernel: &mut Kernel, call: Call) -> Reply {
    let transfer = check_transfer(guest, kernel, call, Usage::Read)?;
    let Transfer { ref opening, count, .. } = transfer;
    match kernel.node(opening.node).kind {
        Kind::Output if opening.has(flag::NONBLOCK) && guest.is_less_wide(PIPE_CAPACITY, count)? => {
            unsupported("writing more than a pipe holds without waiting")
        }
        // The pool of randomness takes everything too.
        Kind::Output | Kind::Random(_) => write_stream(guest, kernel, &transfer),
        Kind::Full if transfer.is_empty_vector(guest)? => SUCCESS,
        Kind::Full => Err(Errno::NoSpace.into()),
        Kind::Counter(counter) => super::counter::add_count(guest, kernel, &transfer, counter),
        Kind::File(_) | Kind::Pipe(_) if guest.is_zero_wide(count)? => SUCCESS,
        Kind::File(data) => write_file(guest, kernel, &transfer, &data),
        Kind::Pipe(held) => write_pipe(guest, kernel, &transfer, held),
        _ => {
            let taken = guest.world.lesser(64, count, MOST_TRANSFERRED.into());
            Ok(guest.world.extract(taken, 0, guest.world.width))
        }
    }
}

/// A write to a pipe that is always drained. Its length can stay symbolic.
fn write_stream(guest: &mut Guest, kernel: &mut Kernel, transfer: &Transfer) -> Reply {
    let (buffers, mut count, mut pieces) = (&transfer.buffers, transfer.count, Vec::new());
    for &(pointer, length) in buffers {
        if !guest.is_null(length)? {
            let address = checked_piece(guest.buffer(pointer, length, Usage::Read), pieces.is_empty())?;
            pieces.push(Piece { address, length });
        }
    }
    if !guest.is_at_most_wide(count, MOST_TRANSFERRED)? {
        return unsupported("writing 2 GiB at once");
    }
    if is_prone_to(guest, Source::ShortIo) {
        let whole = guest.exact(count, MOST_TRANSFERRED)?;
        let done = shorten(guest, "write", whole)?;
        let parts = spread(guest, buffers, done, Usage::Read)?.into_iter();
        pieces = parts.map(|(address, length)| Piece { address, length: Value::Number(length) }).collect();
        count = Value::Number(done);
    }
    if transfer.opening.node == Id::OUTPUT
        && let Some(ending) = print(guest, kernel, &pieces)?
    {
        return Err(Failure::Ends(ending));
    }
    if transfer.opening.node == Id::ERRORS && guest.linux.settings.keeps_history {
        keep_last_words(guest, kernel.output, &pieces);
    }
    if guest.lifecycle.phase == Phase::Loading && guest.space.helper.is_none() {
        keep_complaint(guest, &pieces);
    }
    Ok(guest.world.extract(count, 0, guest.world.width))
}

fn keep_complaint(guest: &mut Guest, pieces: &[Piece]) {
    let mut output = guest.linux.loader_output.lock();
    for piece in pieces {
        let room = MOST_LOADER_OUTPUT.saturating_sub(output.len() as u64);
        let bytes = (0..piece.length.as_number().unwrap_or(0).min(room))
            .map(|index| guest.read(piece.address.plus(index), 1));
        output.extend(bytes.filter_map(Value::as_number).map(|byte| byte as u8));
    }
}

/// The bytes of a write, if there is room for them all.
fn gather(guest: &mut Guest, transfer: &Transfer, room: u64) -> Reply<Option<Vector<Value>>> {
    let whole = guest.at_most(transfer.count, room + 1)?;
    if whole > room {
        return Ok(None);
    }
    let (length, mut bytes) = (shorten(guest, "write", whole)?, Vector::new());
    for (address, part) in spread(guest, &transfer.buffers, length, Usage::Read)? {
        bytes.extend((0..part).map(|index| guest.read(address.plus(index), 1)));
    }
    Ok(Some(bytes))
}

fn write_pipe(guest: &mut Guest, kernel: &mut Kernel, transfer: &Transfer, held: u64) -> Reply {
    let id = transfer.opening.node;
    if !kernel.descriptors.openings_of(id).any(Opening::can_read) {
        raise(kernel, SIGPIPE)?;
        return Err(Errno::BrokenPipe.into());
    }
    // The kernel fills a pipe by pages, and may leave half of each unused.
    let room = if held == 0 { PIPE_CAPACITY } else { (PIPE_CAPACITY / 2 - PAGE).saturating_sub(held) };
    let Some(bytes) = gather(guest, transfer, room)? else {
        return unsupported("writing more to a pipe than it is sure to hold");
    };
    let length = bytes.len() as u64;
    kernel.written.set(id, kernel.written.get(id) + bytes);
    kernel.change_node(id, |node| node.kind = Kind::Pipe(held + length));
    Ok(Value::Number(length))
}

fn write_file(guest: &mut Guest, kernel: &mut Kernel, transfer: &Transfer, data: &Data) -> Reply {
    let opening = &transfer.opening;
    let start = match opening.has(flag::APPEND) {
        true => exact_size(guest, kernel, data)?,
        false => guest.at_most(transfer.position, MOST_WRITTEN)?,
    };
    let Some(new) = gather(guest, transfer, MOST_WRITTEN.saturating_sub(start))? else {
        return too_much_writing();
    };
    let length = new.len() as u64;
    overwrite(guest, kernel, opening.node, start, new)?;
    advance_to(kernel, transfer, Value::Number(start + length));
    Ok(Value::Number(length))
}

pub fn truncate(guest: &mut Guest, kernel: &mut Kernel, path: PathAt, size: Value) -> Reply {
    require(!guest.is_negative(size)?, Errno::Invalid)?;
    let id = resolve(guest, kernel, path, 0)?;
    settle_input(guest, kernel, id)?;
    let node = kernel.node(id);
    require(!node.is_folder(), Errno::IsFolder)?;
    require(matches!(node.kind, Kind::File(_)), Errno::Invalid)?;
    check_writable(kernel, id)?;
    resize(guest, kernel, id, size)
}

pub fn ftruncate(guest: &mut Guest, kernel: &mut Kernel, number: Value, size: Value) -> Reply {
    require(!guest.is_negative(size)?, Errno::Invalid)?;
    let (_, opening) = usable_descriptor(guest, kernel, number)?;
    require(opening.can_write(), Errno::Invalid)?;
    resize(guest, kernel, opening.node, size)
}

fn resize(guest: &mut Guest, kernel: &mut Kernel, id: Id, size: Value) -> Reply {
    let Kind::File(data) = kernel.node(id).kind else { return Err(Errno::Invalid.into()) };
    let size = guest.at_most(size, MOST_WRITTEN + 1)?;
    let mut bytes = first_bytes(guest, kernel, id, &data, size)?;
    bytes.extend((bytes.len() as u64..size).map(|_| ZERO));
    replace_contents(guest, kernel, id, bytes)?;
    SUCCESS
}
