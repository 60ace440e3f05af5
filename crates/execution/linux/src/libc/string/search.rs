//! Looking for a byte, a set of bytes or a string.

use surely_ir::BinaryOp;
use surely_machine::{Stop, Value};

use super::compare::Case;
use super::scan::{MOST_UNCERTAIN, Sought, scan, string_characters, string_length};
use super::undefined::{Refusal, check_all_readable, check_terminated, unless_read_less};
use crate::guest::{Guest, unsupported};
use crate::libc::{Libc, NULL, Unit};

/// The most pairs of bytes that one search compares.
const MOST_PAIRS: u64 = 1 << 26;

/// Which bytes a span is made of.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Span {
    Members,
    Others,
}

/// The address of the first `wanted` byte. Given a terminator's address, `at_terminator` tells what
/// the result is there, or that the search goes on.
pub fn find(
    guest: &mut Guest,
    unit: Unit,
    start: Value,
    wanted: Value,
    limit: Option<Value>,
    at_terminator: impl Fn(Value) -> Option<Value>,
) -> Result<Value, Stop> {
    let (world, logic) = (guest.world, guest.logic());
    scan(guest, Sought::Position, unit, [start], limit.map(|limit| (limit, NULL)), |[byte], index| {
        let (is_wanted, here) = (unit.equal(world, byte, wanted), unit.address(world, start, index));
        match at_terminator(here) {
            Some(result) => (
                logic.either(is_wanted, unit.equal(world, byte, NULL)),
                world.select(world.width, is_wanted, here, result),
            ),
            None => (is_wanted, here),
        }
    })
}

/// The address of the last `wanted` byte among so many or, without a size, in a string.
pub fn find_last(
    guest: &mut Guest,
    unit: Unit,
    start: Value,
    wanted: Value,
    size: Option<Value>,
) -> Result<Value, Stop> {
    let (world, mut last) = (guest.world, NULL);
    scan(guest, Sought::Position, unit, [start], size.map(|size| (size, NULL)), |[byte], index| {
        let here = unit.address(world, start, index);
        last = world.select(world.width, unit.equal(world, byte, wanted), here, last);
        let is_final = |size| world.binary(BinaryOp::Equal, world.width, size, Value::Number(index + 1));
        (size.map_or_else(|| unit.equal(world, byte, NULL), is_final), last)
    })
}

/// What `result` makes of the byte that ends a string's first span, and of its index.
pub fn span_end(
    guest: &mut Guest,
    string: Value,
    set: Value,
    span: Span,
    result: impl Fn(Value, u64) -> Value,
) -> Result<Value, Stop> {
    let (logic, set) = (guest.logic(), string_characters(guest, set)?);
    // Nothing is in an empty set, and the real functions then leave the string unread.
    if span == Span::Members && set.is_empty() {
        return Ok(result(NULL, 0));
    }
    scan(guest, Sought::Position, Unit::Byte, [string], None, |[byte], index| {
        let is_member = set.iter().fold(NULL, |any, &(member, exists)| {
            logic.either(any, logic.both(exists, logic.equal(byte, member)))
        });
        let ends = match span {
            Span::Members => logic.not(is_member),
            Span::Others => logic.either(is_member, logic.is(byte, 0)),
        };
        (ends, result(byte, index))
    })
}

pub fn find_string(
    guest: &mut Guest,
    libc: &Libc,
    haystack: Value,
    needle: Value,
    case: Case,
) -> Result<Value, Refusal> {
    let length = string_length(guest, Unit::Byte, needle, None)
        .map_err(|stop| unless_read_less(guest, stop, needle))?;
    find_bytes(guest, libc, haystack, None, needle, length, case)
}

/// The first place where the needle lies among so many bytes or, without a size, in a string.
pub fn find_bytes(
    guest: &mut Guest,
    libc: &Libc,
    haystack: Value,
    size: Option<Value>,
    needle: Value,
    length: Value,
    case: Case,
) -> Result<Value, Refusal> {
    let (world, logic) = (guest.world, guest.logic());
    let length = match guest.number(length)? {
        0 => return Ok(haystack),
        length @ ..=MOST_UNCERTAIN => length,
        _ => return unsupported(format_args!("looking for more than {MOST_UNCERTAIN} bytes")),
    };
    let (mut wanted, mut seen, mut pairs) = (Vec::new(), Vec::new(), 0);
    scan(guest, Sought::Other, Unit::Byte, [needle], Some((Value::Number(length), NULL)), |[byte], _| {
        wanted.push(case.fold(logic, byte));
        (NULL, NULL)
    })
    .map_err(|stop| unless_read_less(guest, stop, needle))?;
    if let Some(size) = size {
        check_all_readable(guest, libc, haystack, size)?;
    }
    let found = scan(
        guest,
        Sought::Position,
        Unit::Byte,
        [haystack],
        size.map(|size| (size, NULL)),
        |[byte], index| {
            seen.push(case.fold(logic, byte));
            let mut matches = Value::from(index + 1 >= length);
            for (&ours, &theirs) in seen.iter().rev().zip(wanted.iter().rev()) {
                if matches == NULL {
                    break;
                }
                matches = logic.both(matches, logic.equal(ours, theirs));
                pairs += 1;
            }
            let is_over = if size.is_some() { NULL } else { logic.is(byte, 0) };
            let start = world.offset(haystack, index as i64 + 1 - length as i64);
            let ends = logic.either(logic.either(matches, is_over), (pairs > MOST_PAIRS).into());
            (ends, world.select(world.width, matches, start, NULL))
        },
    )?;
    if pairs > MOST_PAIRS {
        return unsupported("so long a search for a string");
    }
    if size.is_none() {
        check_terminated(guest, libc, haystack, seen.len() as u64)?;
    }
    Ok(found)
}
