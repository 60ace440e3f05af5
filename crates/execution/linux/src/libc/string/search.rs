//! Looking for a byte, a set of bytes or a string.

use surely_machine::{Address, Base, Stop, Usage, Value};
use surely_term::Node;

use super::{
    Case, Defined, MOST_UNCERTAIN, Sought, Strings, Unit, check_all_readable, check_terminated, scan,
    string_characters, string_length, unless_read_less,
};
use crate::guest::{Bounds, Guest, MOST_GUARDED, Operations, ZERO, unsupported};
use crate::libc::Libc;

/// The most pairs of bytes that one search compares.
const MOST_PAIRS: u64 = 1 << 26;

/// Which bytes a span is made of.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Span {
    Members,
    Others,
}

/// What a search for a character makes of a terminator.
#[derive(Clone, Copy)]
pub(super) enum AtEnd {
    Null,
    Address,
    GoOn,
}

/// The address of the first `wanted` character.
pub fn find(guest: &mut Guest, string: Strings<1>, wanted: Value, at_end: AtEnd) -> Result<Value, Stop> {
    let (string, skipped) = anchor(guest, string, at_end)?;
    let (world, Strings { unit, starts: [start], .. }) = (guest.world, string);
    scan(guest, Sought::Position, string, |character, index| {
        let has_begun = world.less_or_equal(world.width, skipped, index);
        let is_wanted = world.both(has_begun, world.equal(unit.width(), character, wanted));
        let here = unit.address(world, start, index);
        let result = match at_end {
            AtEnd::GoOn => return (is_wanted, here),
            AtEnd::Null => ZERO,
            AtEnd::Address => here,
        };
        let ends = world.either(is_wanted, world.equal(unit.width(), character, 0));
        (ends, world.select(world.width, is_wanted, here, result))
    })
}

/// The same characters as part of ones whose start is exact, and how many come before them. So bytes that may start at
/// many places, such as a stream's second line, are searched once for all.
fn anchor(guest: &mut Guest, string: Strings<1>, at_end: AtEnd) -> Result<(Strings<1>, Value), Stop> {
    let (world, Strings { unit, starts: [start], limit }) = (guest.world, string);
    if start.as_address().is_some() || limit == Some(ZERO) {
        return Ok((string, ZERO));
    }
    let (base, offset) = world.split(start);
    if let (Unit::Byte, AtEnd::GoOn, Some(limit), false) = (unit, at_end, limit, base == Base::ABSOLUTE)
        && let Some(Bounds { low, high }) = guest.wide_bounds(offset)?
        && let lowest = (Address { base, offset: low })
        && guest.machine.is_plainly_readable(lowest.into())
        && guest.machine.memory.regions().reach(lowest, Usage::Read) > high - low
        && guest.is_at_most(limit, MOST_GUARDED)?
    {
        // Most often it is the lesser of two, each of which ends at a plain place.
        let limit = match *world.terms.node(world.term(limit, world.width)) {
            Node::Ite { condition, then, otherwise } => {
                world.value(if guest.decide(world.value(condition))? { then } else { otherwise })
            }
            _ => limit,
        };
        let skipped = world.subtract(world.width, offset, low);
        return Ok((unit.string(lowest.into()).up_to(world.add(world.width, skipped, limit)), skipped));
    }
    Ok((Strings { starts: [guest.machine.exact_if_possible(guest.engine, start)?], ..string }, ZERO))
}

/// The address of the last `wanted` byte among so many or, without a size, in a string.
pub fn find_last(guest: &mut Guest, string: Strings<1>, wanted: Value) -> Result<Value, Stop> {
    let Strings { unit, starts: [start], limit: size } = string;
    let (world, mut last) = (guest.world, ZERO);
    scan(guest, Sought::Position, string, |byte, index| {
        let here = unit.address(world, start, index);
        last = world.select(world.width, world.equal(unit.width(), byte, wanted), here, last);
        let is_final = |size| world.equal(world.width, size, index + 1);
        (size.map_or_else(|| world.equal(unit.width(), byte, ZERO), is_final), last)
    })
}

/// What `result` makes of the byte that ends a string's first span, and of its index.
pub fn span_end(
    guest: &mut Guest,
    [string, set]: [Value; 2],
    span: Span,
    result: impl Fn(Value, u64) -> Value,
) -> Result<Value, Stop> {
    let (world, set) = (guest.world, string_characters(guest, set)?);
    // Nothing is in an empty set, and the real functions then leave the string unread.
    if span == Span::Members && set.is_empty() {
        return Ok(result(ZERO, 0));
    }
    scan(guest, Sought::Position, Unit::Byte.string(string), |byte, index| {
        let is_member =
            world.any(set.iter().map(|&(member, exists)| world.both(exists, world.equal(8, byte, member))));
        let ends = match span {
            Span::Members => world.not(is_member),
            Span::Others => world.either(is_member, world.is(byte, 0)),
        };
        (ends, result(byte, index))
    })
}

/// The first place where a needle lies in a haystack. Each is a string, or else as many bytes as its limit says.
pub fn find_bytes(
    guest: &mut Guest,
    libc: &Libc,
    haystack: Strings<1>,
    needle: Strings<1>,
    case: Case,
) -> Defined {
    let (world, [start], size) = (guest.world, haystack.starts, haystack.limit);
    let length = needle.limit.map_or_else(|| string_length(guest, needle), Ok);
    let length = length.map_err(|stop| unless_read_less(guest, stop, needle.starts[0]))?;
    let length = match guest.number(length)? {
        0 => return Ok(start),
        length @ ..=MOST_UNCERTAIN => length,
        _ => return unsupported(format_args!("looking for more than {MOST_UNCERTAIN} bytes")),
    };
    let (mut wanted, mut seen, mut pairs) = (Vec::new(), Vec::new(), 0);
    scan(guest, Sought::Other, needle.up_to(length.into()), |byte, _| {
        wanted.push(case.fold(world, byte));
        (ZERO, ZERO)
    })
    .map_err(|stop| unless_read_less(guest, stop, needle.starts[0]))?;
    if let Some(size) = size {
        check_all_readable(guest, libc, start, size)?;
    }
    let found = scan(guest, Sought::Position, haystack, |byte, index| {
        seen.push(case.fold(world, byte));
        let mut matches = Value::from(index + 1 >= length);
        for (&ours, &theirs) in seen.iter().rev().zip(wanted.iter().rev()) {
            if matches == ZERO {
                break;
            }
            matches = world.both(matches, world.equal(8, ours, theirs));
            pairs += 1;
        }
        let is_over = if size.is_some() { ZERO } else { world.is(byte, 0) };
        let start = world.offset(start, index as i64 + 1 - length as i64);
        let ends = world.either(world.either(matches, is_over), (pairs > MOST_PAIRS).into());
        (ends, world.select(world.width, matches, start, ZERO))
    })?;
    if pairs > MOST_PAIRS {
        return unsupported("so long a search for a string");
    }
    if size.is_none() {
        check_terminated(guest, libc, start, seen.len() as u64)?;
    }
    Ok(found)
}
