//! Asking which descriptors are ready.

use surely_machine::{Usage, Value};

use super::{PIPE_CAPACITY, check_descriptor_count, extent_of, file_or_pipe, settle_input};
use crate::guest::{Guest, Operations, ZERO, unsupported};
use crate::host::Fact;
use crate::kernel::clock::Reading;
use crate::kernel::signal::mask_for_call;
use crate::kernel::vfs::{Id, Kind, Opening, flag};
use crate::kernel::wait::{self, Interrupted};
use crate::kernel::{Call, Errno, Failure, Kernel, Reply, after_effect, load_duration, require, write_pair};

/// Each with its twin for normal data.
const IN: u64 = 0x1 | 0x40;
const PRIORITY: u64 = 0x2;
const OUT: u64 = 0x4 | 0x100;
const ERROR: u64 = 0x8;
const HUNG_UP: u64 = 0x10;
const INVALID: u64 = 0x20;
const FD_SETSIZE: u32 = 1024;
/// The minor number of `/dev/random`.
const BLOCKING_RANDOM: u8 = 8;

/// How long a call waits at most.
#[derive(Clone, Copy)]
struct Timeout {
    duration: Reading,
    /// The `struct timespec` that gets the time that is left, and the size of its fields.
    place: Option<(Value, u8)>,
}

/// The events of a descriptor, among those that are wanted and those that are always told.
fn events_of(guest: &mut Guest, kernel: &mut Kernel, number: u32, wanted: u64) -> Reply<u64> {
    if let Some(id) = kernel.descriptors.get(number)?.map(|opening| opening.node) {
        settle_input(guest, kernel, id)?;
    }
    let descriptors = &kernel.descriptors;
    let Some(opening) = descriptors.get(number)?.filter(|opening| !opening.has(flag::PATH)) else {
        guest.linux.rely_on(Fact::Descriptors);
        return Ok(INVALID);
    };
    let has_end = |end: fn(&Opening) -> bool| descriptors.openings_of(opening.node).any(end);
    let when = |condition: bool, events: u64| if condition { events } else { 0 };
    let events = match kernel.node(opening.node).kind {
        Kind::Input(_) if wanted & IN == 0 => HUNG_UP,
        kind @ Kind::Input(_) => {
            let (size, position) = extent_of(kernel, &kind, opening.position)?;
            HUNG_UP | when(guest.is_less_wide(position, size)?, IN)
        }
        Kind::Output => OUT,
        Kind::Counter(it) => when(it.count > 0, IN) | when(!it.is_timer && it.count < u64::MAX - 1, OUT),
        Kind::Pipe(held) if opening.can_read() => {
            when(held > 0, IN) | when(!has_end(Opening::can_write), HUNG_UP)
        }
        Kind::Pipe(held) if held > PIPE_CAPACITY / 4 => return unsupported("polling a well-filled pipe"),
        Kind::Pipe(_) => OUT | when(!has_end(Opening::can_read), ERROR),
        Kind::Random(BLOCKING_RANDOM) => IN,
        _ => IN | OUT,
    };
    Ok(events & (wanted | ERROR | HUNG_UP))
}

/// The same for `poll`. Rust's start-up asks only whether standard input is open, which is worth no fork.
fn polled_events(guest: &mut Guest, kernel: &mut Kernel, number: u32, wanted: u64) -> Reply {
    let node = kernel.descriptors.get(number)?.filter(|it| !it.has(flag::PATH)).map(|it| it.node);
    if wanted == 0 && node == Some(Id::INPUT) && matches!(kernel.node(Id::INPUT).kind, Kind::Input(_)) {
        return Ok(file_or_pipe(kernel, 16, ZERO, Value::Number(HUNG_UP)));
    }
    events_of(guest, kernel, number, wanted).map(Value::Number)
}

/// Ends a call that has found something ready, or else waits.
fn wait(guest: &mut Guest, kernel: &mut Kernel, is_ready: bool, timeout: Option<Timeout>) -> Reply<()> {
    let duration = timeout.map(|it| it.duration);
    if duration == Some(Reading::ZERO) {
        return Ok(());
    }
    let place = timeout.and_then(|it| it.place);
    if let Some((pointer, size)) = place {
        after_effect(guest.buffer(pointer, 2 * u64::from(size), Usage::Write))?;
    }
    let reply = match is_ready {
        true => Ok(()),
        false => wait::for_change(guest, kernel, duration.map(wait::Timeout::For), Interrupted::Fails),
    };
    let is_early = is_ready || matches!(reply, Err(Failure::Errno(Errno::Interrupted)));
    if let Some(((pointer, size), duration)) = place.zip(duration).filter(|_| is_early || reply.is_ok()) {
        let left = if is_early { wait::time_left(guest, kernel, duration) } else { Reading::ZERO };
        write_pair(guest, pointer, size, [left.whole, left.nanoseconds])?;
    }
    reply
}

fn load_timeout(guest: &mut Guest, pointer: Value, size: u8) -> Reply<Option<Timeout>> {
    if guest.is_null(pointer)? {
        return Ok(None);
    }
    Ok(Some(Timeout { duration: load_duration(guest, pointer, size)?, place: Some((pointer, size)) }))
}

pub fn poll(guest: &mut Guest, kernel: &mut Kernel, call: Call) -> Reply {
    let [_, _, milliseconds, ..] = call.arguments;
    let duration = u64::try_from(guest.int(milliseconds)?).ok().map(|milliseconds| Reading {
        whole: Value::Number(milliseconds / 1000),
        nanoseconds: Value::Number(milliseconds % 1000 * 1_000_000),
    });
    poll_array(guest, kernel, call, duration.map(|duration| Timeout { duration, place: None }))
}

pub fn ppoll(guest: &mut Guest, kernel: &mut Kernel, call: Call) -> Reply {
    let ([_, _, timeout, mask, mask_size, ..], size) = (call.arguments, call.time_size());
    let timeout = load_timeout(guest, timeout, size)?;
    use_mask(guest, kernel, mask, mask_size)?;
    poll_array(guest, kernel, call, timeout)
}

fn use_mask(guest: &mut Guest, kernel: &mut Kernel, mask: Value, size: Value) -> Reply<()> {
    if guest.is_null(mask)? { Ok(()) } else { mask_for_call(guest, kernel, mask, size) }
}

fn poll_array(guest: &mut Guest, kernel: &mut Kernel, call: Call, timeout: Option<Timeout>) -> Reply {
    let [array, count, ..] = call.arguments;
    let count = guest.int(count)? as u32;
    check_descriptor_count(kernel, count, Errno::Invalid)?;
    let mut results = Vec::new();
    for entry in (0..u64::from(count)).map(|index| 8 * index) {
        let (number, wanted) = (guest.load_field(array, entry, 4)?, guest.load_field(array, entry + 4, 2)?);
        let events = match u32::try_from(guest.int(number)?) {
            Ok(number) => {
                guest.number(wanted).map(|wanted| polled_events(guest, kernel, number, wanted))??
            }
            Err(_) => ZERO,
        };
        let field = guest.world.offset(array, entry as i64 + 6);
        results.push((guest.buffer(field, 2, Usage::Write)?, events));
    }
    let (world, width) = (guest.world, guest.world.width);
    let ready = results.iter().fold(ZERO, |ready, &(_, events)| {
        world.select(width, world.equal(16, events, 0), ready, world.add(width, ready, Value::Number(1)))
    });
    if timeout.is_none_or(|it| it.duration != Reading::ZERO) {
        let is_ready = !guest.decide(world.equal(width, ready, 0))?;
        wait(guest, kernel, is_ready, timeout)?;
    }
    for (address, events) in results {
        guest.write(address, 2, events);
    }
    Ok(ready)
}

pub fn pselect(guest: &mut Guest, kernel: &mut Kernel, call: Call) -> Reply {
    let ([count, reads, writes, others, limit, masking], size) = (call.arguments, call.time_size());
    let [mask, mask_size] = match guest.is_null(masking)? {
        true => [ZERO; 2],
        false => [guest.load_word(masking, 0)?, guest.load_word(masking, 1)?],
    };
    let (timeout, word) = (load_timeout(guest, limit, size)?, guest.world.word());
    use_mask(guest, kernel, mask, mask_size)?;
    let most = kernel.descriptors.end().max(FD_SETSIZE);
    let count = u32::try_from(guest.int(count)?).map_err(|_| Errno::Invalid)?.min(most);
    let (mut results, width) = (Vec::new(), u32::from(guest.world.width));
    for (set, wanted) in [(reads, IN | HUNG_UP | ERROR), (writes, OUT | ERROR), (others, PRIORITY)] {
        let end = if guest.is_null(set)? { 0 } else { count };
        for first in (0..end).step_by(width as usize) {
            let (pointer, used) = (guest.world.offset(set, (first / 8).into()), width.min(end - first));
            let asked = guest.load_word(pointer, 0)?;
            let (asked, mut ready) = (guest.number(guest.world.extract(asked, 0, used as u8))?, 0_u64);
            for bit in (0..used).filter(|bit| asked >> bit & 1 != 0) {
                let events = events_of(guest, kernel, first + bit, wanted)?;
                if events == INVALID {
                    // The kernel looks no further than its table, which has at least a word's worth.
                    let is_closed = !kernel.descriptors.is_open(first + bit);
                    require(first > 0 || !is_closed, Errno::BadDescriptor)?;
                    return unsupported("selecting a high descriptor that is closed, or one for a path,");
                }
                ready |= u64::from(events & wanted != 0) << bit;
            }
            results.push((guest.buffer(pointer, u64::from(word), Usage::Write)?, ready));
        }
    }
    let ready: u32 = results.iter().map(|(_, ready)| ready.count_ones()).sum();
    wait(guest, kernel, ready > 0, timeout)?;
    for (address, ready) in results {
        guest.write(address, word, Value::Number(ready));
    }
    Ok(Value::Number(ready.into()))
}
