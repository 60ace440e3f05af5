//! The same functions where every argument is exact, and every byte that matters is a number that all runs may read.
//!
//! Each gives what its general model would, or else `None` before it has changed anything.

use memchr::{memchr, memchr2, memmem, memrchr};
use surely_machine::{Address, PAGE, Usage, Value};

use super::{Case, Compared, StringCall, StringFunction, compare_bytes};
use crate::guest::{Guest, ZERO};
use crate::libc::{Libc, is_known_to_have_plain_letters};
use crate::shortcut::CallSite;

/// Longer work is left to the general models, which notice an interrupt and know the limits of size.
const MOST_BYTES: u64 = 1 << 20;

/// Where a scan has ended.
#[derive(Clone, Copy)]
enum End {
    /// At the bytes with this index.
    At(u64, [u8; 2]),
    Limit,
}

/// The result of the call that is about to start.
#[inline(always)]
pub fn on_plain_bytes(guest: &mut Guest, libc: &mut Libc, call: StringCall, site: CallSite) -> Option<Value> {
    use StringFunction::*;
    let stack = site.stack;
    let function = Some(call.function).filter(|_| !call.is_wide())?;
    let count = if call.is_checked { 4 } else { function.arguments() };
    let mut arguments = [ZERO; 4];
    for (index, argument) in arguments.iter_mut().enumerate().take(count) {
        *argument = guest.plain_argument(stack, index)?;
    }
    if guest.engine.trace.is_some() {
        super::traced::trace_operands(guest, call, arguments);
    }
    let [first, second, third, fourth] = arguments;
    if call.is_checked && third.as_number()? > fourth.as_number()? {
        return None;
    }
    let (start, byte) = (first.as_address()?, second.as_number().map(|number| number as u8));
    let found = |index: Option<u64>| index.map_or(ZERO, |index| start.plus(index).into());
    Some(match function {
        Memcpy | Memmove | Mempcpy => {
            let (length, linux) = (third.as_number()?, guest.linux);
            let may_overlap = function == Memmove || linux.abi.memcpy_moves && !linux.is_musl;
            copy(guest, stack, [start, second.as_address()?], length, may_overlap)?;
            found(Some(if function == Mempcpy { length } else { 0 }))
        }
        Memset => {
            let length = third.as_number()?;
            let is_done = length == 0
                || spares_return(stack, start, length, guest)
                    && guest.machine.memory.pages.fill_simple(guest.world, start, length, byte?);
            is_done.then_some(first)?
        }
        Strlen => length(guest, start, u64::MAX)?.into(),
        Strnlen => length(guest, start, second.as_number()?)?.into(),
        Memchr | Rawmemchr => {
            let (byte, limit) = (byte?, if function == Memchr { third.as_number()? } else { u64::MAX });
            found(scan(guest, [start], limit, |[bytes]| memchr(byte, bytes))?.index())
        }
        Strchr | Strchrnul => {
            let byte = byte?;
            let End::At(index, [last, _]) = scan(guest, [start], u64::MAX, |[it]| memchr2(byte, 0, it))?
            else {
                return None;
            };
            found((last == byte || function == Strchrnul).then_some(index))
        }
        Strrchr => {
            let count = length(guest, start, u64::MAX)? + 1;
            found(memrchr(byte?, whole(guest, [start], [count])?[0]).map(|index| index as u64))
        }
        Memrchr => found(memrchr(byte?, whole(guest, [start], [third.as_number()?])?[0]).map(|it| it as u64)),
        Strspn | Strcspn | Strpbrk => {
            let (is_member, spans) = (members(guest, second.as_address()?)?, function == Strspn);
            let ends = |&byte: &u8| byte == 0 || is_member(byte) != spans;
            let End::At(index, [last, _]) = scan(guest, [start], u64::MAX, |[it]| it.iter().position(ends))?
            else {
                return None;
            };
            if function == Strpbrk { found((last != 0).then_some(index)) } else { index.into() }
        }
        Strstr | Memmem => {
            let (needle, lengths) = if function == Memmem {
                (third.as_address()?, [second.as_number()?, fourth.as_number()?])
            } else {
                let needle = second.as_address()?;
                (needle, [length(guest, start, PAGE)?, length(guest, needle, PAGE)?])
            };
            let [haystack, needle] =
                whole(guest, [start, needle], lengths).filter(|_| lengths[0].max(lengths[1]) < PAGE)?;
            found(memmem::find(haystack, needle).map(|index| index as u64))
        }
        Memcmp => order(guest, libc, site, [start, second.as_address()?], Compared::Memory, Some(third))?,
        Strcmp | Strncmp => {
            let limit = (function == Strncmp).then_some(third);
            order(guest, libc, site, [start, second.as_address()?], Compared::Strings(Case::Matters), limit)?
        }
        Strcasecmp | Strncasecmp if is_known_to_have_plain_letters(guest, libc) => {
            let limit = (function == Strncasecmp).then_some(third);
            order(guest, libc, site, [start, second.as_address()?], Compared::Strings(Case::Ignored), limit)?
        }
        Strcpy | Stpcpy | Strcat => {
            let (from, kept) =
                (second.as_address()?, if function == Strcat { length(guest, start, u64::MAX)? } else { 0 });
            let count = length(guest, from, u64::MAX)?;
            copy(guest, stack, [start.plus(kept), from], count + 1, false)?;
            found(Some(if function == Stpcpy { count } else { 0 }))
        }
        Strncpy | Stpncpy => {
            let (from, size) = (second.as_address()?, third.as_number()?);
            let (count, mut padded) = (length(guest, from, size)?, Vec::new());
            let fits = (1..=PAGE).contains(&size)
                && !(start.base == from.base && start.offset.abs_diff(from.offset) <= size)
                && spares_return(stack, start, size, guest);
            padded.extend_from_slice(whole(guest, [from], [count]).filter(|_| fits)?[0]);
            guest.machine.memory.pages.fill_simple(guest.world, start, size, 0).then_some(())?;
            guest.machine.memory.write_bytes(guest.world, start, &padded);
            found(Some(if function == Stpncpy { count } else { 0 }))
        }
        Strncat | Strcasecmp | StrcasecmpL | Strcasestr | Strncasecmp | StrncasecmpL => return None,
    })
}

impl End {
    fn index(self) -> Option<u64> {
        if let Self::At(index, _) = self { Some(index) } else { None }
    }
}

/// Reads strings in step, a page at a time, until `search` finds something or `limit` bytes have been read.
#[inline(always)]
fn scan<const N: usize>(
    guest: &mut Guest,
    starts: [Address; N],
    limit: u64,
    search: impl Fn([&[u8]; N]) -> Option<usize>,
) -> Option<End> {
    let mut done = 0;
    while done < limit {
        let pieces =
            guest.machine.memory.pages.bytes_at(guest.world, starts.map(|start| start.plus(done)))?;
        let count = pieces.iter().fold(limit - done, |count, it| count.min(it.numbers.len() as u64)) as usize;
        let found = search(pieces.map(|piece| &piece.numbers[..count]));
        if !pieces.iter().all(|piece| piece.are_plain(found.map_or(count, |index| index + 1)))
            || done > MOST_BYTES
        {
            return None;
        } else if let Some(index) = found {
            return Some(End::At(done + index as u64, [0, N - 1].map(|it| pieces[it].numbers[index])));
        }
        done += count as u64;
    }
    Some(End::Limit)
}

#[inline(always)]
fn length(guest: &mut Guest, string: Address, limit: u64) -> Option<u64> {
    Some(scan(guest, [string], limit, |[bytes]| memchr(0, bytes))?.index().unwrap_or(limit))
}

/// So many bytes from each address on, if they are plain and lie in one page.
fn whole<'g, const N: usize>(
    guest: &'g mut Guest,
    starts: [Address; N],
    counts: [u64; N],
) -> Option<[&'g [u8]; N]> {
    let pieces = guest.machine.memory.pages.bytes_at(guest.world, starts)?;
    let has_them = |at: usize| {
        counts[at] <= pieces[at].numbers.len() as u64 && pieces[at].are_plain(counts[at] as usize)
    };
    (0..N).all(has_them).then(|| std::array::from_fn(|at| &pieces[at].numbers[..counts[at] as usize]))
}

/// Tells whether a byte is in a string.
fn members(guest: &mut Guest, set: Address) -> Option<impl Fn(u8) -> bool + use<>> {
    let (count, mut bits) = (length(guest, set, u64::MAX)?, [0_u64; 4]);
    for &byte in whole(guest, [set], [count])?[0] {
        bits[usize::from(byte / 64)] |= 1 << (byte % 64);
    }
    Some(move |byte: u8| bits[usize::from(byte / 64)] >> (byte % 64) & 1 == 1)
}

/// Whether a write keeps clear of the word at the top of the stack, which may be the way back.
#[inline(always)]
fn spares_return(stack: Address, to: Address, length: u64, guest: &Guest) -> bool {
    to.base != stack.base
        || to.offset
            >= stack.offset + if guest.linux.registers.link.is_some() { 0 } else { guest.world.word().into() }
        || to.offset.saturating_add(length) <= stack.offset
}

#[inline(always)]
fn copy(
    guest: &mut Guest,
    stack: Address,
    [to, from]: [Address; 2],
    length: u64,
    may_overlap: bool,
) -> Option<()> {
    let is_defined = may_overlap || to.base != from.base || to.offset.abs_diff(from.offset) >= length;
    let is_done = length == 0
        || is_defined
            && spares_return(stack, to, length, guest)
            && guest.machine.memory.copy_simple(guest.world, to, from, length);
    is_done.then_some(())
}

/// The first index at which two rows of equal length differ or, if they are strings, end.
#[inline(always)]
fn mismatch([left, right]: [&[u8]; 2], are_strings: bool) -> Option<usize> {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    let ((ours, _), (theirs, _)) = (left.as_chunks::<8>(), right.as_chunks::<8>());
    for (index, (&ours, &theirs)) in ours.iter().zip(theirs).enumerate() {
        let (ours, theirs) = (u64::from_le_bytes(ours), u64::from_le_bytes(theirs));
        // The lowest bit of this is in the first zero byte.
        let zeros = if are_strings { ours.wrapping_sub(ONES) & !ours & (ONES << 7) } else { 0 };
        if let ends @ 1.. = (ours ^ theirs) | zeros {
            return Some(8 * index + ends.trailing_zeros() as usize / 8);
        }
    }
    (8 * ours.len()..left.len()).find(|&at| left[at] != right[at] || are_strings && left[at] == 0)
}

/// As `memcmp` looks for it. That may read all the bytes, wherever the first difference is.
#[inline(always)]
fn first_difference(guest: &mut Guest, starts: [Address; 2], count: u64) -> Option<End> {
    let memory = &mut guest.machine.memory;
    if let Some([left, right]) = memory.pages.bytes_at(guest.world, starts)
        && count <= left.numbers.len().min(right.numbers.len()) as u64
    {
        let found = mismatch([&left.numbers[..count as usize], &right.numbers[..count as usize]], false);
        let read = found.map_or(count as usize, |index| index + 1);
        let end = found.map_or(End::Limit, |at| End::At(at as u64, [left.numbers[at], right.numbers[at]]));
        return (left.are_plain(read) && right.are_plain(read)).then_some(end);
    }
    let is_readable = |it: Address| {
        memory.regions().has_exact_size(it.base) && count <= memory.regions().reach(it, Usage::Read)
    };
    (count == 0 || starts.into_iter().all(is_readable)).then_some(())?;
    scan(guest, starts, count, |rows| mismatch(rows, false))
}

#[inline(always)]
fn order(
    guest: &mut Guest,
    libc: &mut Libc,
    site: CallSite,
    starts: [Address; 2],
    compared: Compared,
    limit: Option<Value>,
) -> Option<Value> {
    let count = limit.map_or(Some(u64::MAX), Value::as_number)?;
    let end = match compared {
        Compared::Memory => first_difference(guest, starts, count),
        Compared::Strings(Case::Matters) => scan(guest, starts, count, |strings| mismatch(strings, true)),
        Compared::Strings(Case::Ignored) => scan(guest, starts, count, |[left, right]| {
            left.iter().zip(right).position(|(ours, theirs)| *ours == 0 || !ours.eq_ignore_ascii_case(theirs))
        }),
    };
    let (matched, [left, right]) = match end? {
        End::At(index, bytes) if compared == Compared::Strings(Case::Ignored) => {
            (index, bytes.map(|byte| byte.to_ascii_lowercase()))
        }
        End::At(index, bytes) => (index, bytes),
        End::Limit => (count.saturating_sub(1), [0; 2]),
    };
    guest.engine.note_match(matched);
    Some(compare_bytes(guest, libc, site, [left, right], (compared, limit)))
}
