//! Copies whose source and destination share bytes, which C leaves undefined.
//!
//! An overflow into a neighbouring buffer is such a copy, so as much as all variants of the code agree on is kept.

use surely_image::Machine;
use surely_machine::{Address, Value};
use surely_term::Domain;

use super::{Defined, Undefined, Unit};
use crate::guest::{Guest, Operations};

/// Which kind of function makes a copy.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Copier {
    Memmove,
    Memcpy,
    String(Unit),
}

/// A copy down onto its own source that may read bytes again after it has overwritten them.
#[derive(Clone, Copy)]
pub(super) struct Doubt {
    distance: u64,
    /// A string of up to so many bytes is copied correctly all the same.
    safe_length: u64,
}

impl Doubt {
    /// glibc's vector code goes back over a string to align it or to end on a whole vector, and further back
    /// once it takes four vectors at a time. Its other code reads each byte once.
    fn of(machine: Machine, distance: u64) -> Option<Self> {
        let safe_length = match (machine, distance) {
            (Machine::X86_64 | Machine::X86, ..32) | (Machine::AArch64, ..16) => 0,
            (Machine::X86_64, ..128) => 112,
            (Machine::X86, ..128) => 64,
            _ => return None,
        };
        Some(Self { distance, safe_length })
    }
}

/// Refuses a copy of `length` bytes, at most `most`, that overwrites some before it has read them.
pub fn check_overlap(
    guest: &mut Guest,
    copier: Copier,
    [to, from]: [Address; 2],
    length: Value,
    most: u64,
) -> Defined<Option<Doubt>> {
    let (linux, distance) = (guest.linux, to.offset.abs_diff(from.offset));
    let moves =
        copier == Copier::Memmove || copier == Copier::Memcpy && linux.abi.memcpy_moves && !linux.is_musl;
    if moves || to.base != from.base || !(1..most).contains(&distance) {
        return Ok(None);
    }
    if to.offset < from.offset {
        match (copier, linux.machine()) {
            _ if linux.is_musl => return Ok(None),
            (Copier::String(Unit::Byte), machine) => {
                return Ok(Doubt::of(machine, distance).filter(|doubt| most - 1 > doubt.safe_length));
            }
            (Copier::String(Unit::Wide), _) | (_, Machine::X86) => {}
            // Their `memmove` leaves a copy downwards to the same code.
            _ => return Ok(None),
        }
    }
    match guest.is_less(distance, length)? {
        true => Err(Undefined::Overlap.into()),
        false => Ok(None),
    }
}

/// Refuses a copy whose `size` bytes reach its source, where glibc's portable code stores the zeros first.
pub fn check_padding(guest: &mut Guest, unit: Unit, [to, from]: [Address; 2], size: Value) -> Defined<()> {
    let is_x86 = matches!(guest.linux.machine(), Machine::X86_64 | Machine::X86);
    let is_portable = !guest.linux.is_musl && (unit == Unit::Wide || !is_x86);
    let is_below = to.base == from.base && to.offset < from.offset;
    if is_portable && is_below && guest.is_less(from.offset - to.offset, size)? {
        return Err(Undefined::Overlap.into());
    }
    Ok(())
}

/// Makes unspecified the bytes of a string that the copy may find overwritten with others.
pub fn make_unspecified(guest: &Guest, bytes: &mut [Value], length: Value, doubt: Doubt) {
    let (world, steps, distance) = (guest.world, guest.machine.steps(), doubt.distance as usize);
    for index in (0..bytes.len().saturating_sub(distance)).rev() {
        if bytes[index] != bytes[index + distance] {
            let harmless = Value::Number(doubt.safe_length.max((index + distance) as u64));
            let is_doubtful = world.less(world.width, harmless, length);
            let any =
                world.unspecified("copy", &[steps, index as u64], 8, Domain { low: 1, ..Domain::full(8) });
            bytes[index] = world.select(8, is_doubtful, any, bytes[index]);
        }
    }
}
