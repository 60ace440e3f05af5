//! Descriptors that hold a count: `eventfd`'s and `timerfd`'s.

use surely_machine::Value;

use super::{Transfer, free_descriptor, stamp_now};
use crate::guest::{Guest, unsupported};
use crate::kernel::vfs::{Counter, Id, Kind, Node, Opening, flag};
use crate::kernel::wait::{self, Interrupted};
use crate::kernel::{Errno, Kernel, Reply, require};

const SIZE: u64 = 8;

pub fn eventfd(guest: &mut Guest, kernel: &mut Kernel, count: Value, flags: Value) -> Reply {
    const SEMAPHORE: u32 = 1;
    let (count, flags) = (u64::from(guest.int(count)? as u32), guest.int(flags)? as u32);
    let counter = Counter { count, is_semaphore: flags & SEMAPHORE != 0, is_timer: false };
    open_counter(guest, kernel, counter, flags & !SEMAPHORE).map(|(number, _)| number)
}

/// A new descriptor, and its node.
pub fn open_counter(
    guest: &mut Guest,
    kernel: &mut Kernel,
    counter: Counter,
    flags: u32,
) -> Reply<(Value, Id)> {
    require(flags & !(flag::CLOSE_ON_EXEC | flag::NONBLOCK) == 0, Errno::Invalid)?;
    let number = free_descriptor(guest, kernel, 0)?;
    let node = Node::new(Kind::Counter(counter), 0o600, kernel.user(), stamp_now(guest, kernel));
    let id = kernel.tree.add(node);
    let opening = Opening::new(id, flag::READ_WRITE | flags & flag::NONBLOCK);
    kernel.descriptors.open(number, opening, flags & flag::CLOSE_ON_EXEC != 0);
    Ok((Value::Number(number.into()), id))
}

fn only_buffer(guest: &mut Guest, transfer: &Transfer) -> Reply {
    require(!guest.is_less_wide(transfer.count, SIZE)?, Errno::Invalid)?;
    match transfer.buffers[..] {
        [(pointer, _)] => Ok(pointer),
        _ => unsupported("a count that is spread over several buffers"),
    }
}

fn wait_or_fail(guest: &mut Guest, kernel: &mut Kernel, transfer: &Transfer) -> Reply<()> {
    require(!transfer.opening.has(flag::NONBLOCK), Errno::TryAgain)?;
    wait::for_change(guest, kernel, None, Interrupted::MayRestart)
}

pub(super) fn read_count(
    guest: &mut Guest,
    kernel: &mut Kernel,
    transfer: &Transfer,
    counter: Counter,
) -> Reply {
    let buffer = only_buffer(guest, transfer)?;
    if counter.count == 0 {
        wait_or_fail(guest, kernel, transfer)?;
    }
    let taken = if counter.is_semaphore { 1 } else { counter.count };
    guest.write_fields(buffer, &[(taken.into(), SIZE as u8)])?;
    set_count(kernel, transfer, Counter { count: counter.count - taken, ..counter })
}

pub(super) fn add_count(
    guest: &mut Guest,
    kernel: &mut Kernel,
    transfer: &Transfer,
    counter: Counter,
) -> Reply {
    let buffer = only_buffer(guest, transfer)?;
    let more = guest.load(buffer, SIZE as u8).and_then(|more| guest.concretize(more, 64))?;
    require(!counter.is_timer && more != u64::MAX, Errno::Invalid)?;
    if more >= u64::MAX - counter.count {
        wait_or_fail(guest, kernel, transfer)?;
    }
    set_count(kernel, transfer, Counter { count: counter.count + more, ..counter })
}

fn set_count(kernel: &mut Kernel, transfer: &Transfer, counter: Counter) -> Reply {
    kernel.change_node(transfer.opening.node, |node| node.kind = Kind::Counter(counter));
    Ok(SIZE.into())
}
