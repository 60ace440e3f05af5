//! What AddressSanitizer's allocator checks, before the heap's model does the work.

use surely_ir::BinaryOp;
use surely_machine::{Address, Stop, Value};
use surely_model::ReasonKind;
use surely_model::crash::Kind;

use super::options::Options;
use crate::crash::Report;
use crate::guest::{Guest, Handled, Operations, ZERO, unsupported};
use crate::libc::{Allocator, Demand, Family, Heap};

/// A larger request is reported.
const MOST_ALLOWED: u64 = 1 << 40;
/// From this size on, libFuzzer's limit or the machine's memory decide.
const LARGE: u64 = 2 << 30;

/// A function of the `malloc` family.
pub(super) fn call(guest: &mut Guest, heap: &mut Heap, options: Options, function: Allocator) -> Handled {
    let (world, [first, second, third]) =
        (guest.world, [guest.argument(0)?, guest.argument(1)?, guest.argument(2)?]);
    let size = match function {
        Allocator::Free => ZERO,
        Allocator::Calloc => {
            let overflow = world.binary(BinaryOp::MultiplyHigh, world.width, first, second);
            if guest.is_null(overflow)? {
                world.multiply(world.width, first, second)
            } else {
                u64::MAX.into()
            }
        }
        Allocator::Realloc | Allocator::Memalign => second,
        Allocator::PosixMemalign => third,
        _ => first,
    };
    let report = match function {
        Allocator::Free => check_release(guest, heap, options, Family::Malloc, None)?,
        _ => check_size(guest, options, size)?,
    };
    match report {
        Some(report) => Ok(Some(report.end(guest))),
        None => heap.stand_in(guest, function).map(|()| None),
    }
}

/// `alignment` is the place of that argument.
pub(super) fn new(
    guest: &mut Guest,
    heap: &mut Heap,
    options: Options,
    family: Family,
    alignment: Option<usize>,
) -> Handled {
    let (back, size) = (guest.return_address()?, guest.argument(0)?);
    let alignment = alignment.map_or(Ok(1), |index| guest.argument(index).and_then(|it| guest.number(it)))?;
    if let Some(report) = check_size(guest, options, size)? {
        return Ok(Some(report.end(guest)));
    } else if !alignment.is_power_of_two() {
        return Err(ReasonKind::OddAlignment.into());
    }
    let block = heap.allocate(guest, Demand::plain(size, alignment))?;
    heap.history.set_family(block, family);
    guest.finish_call(back, Value::Pointer(block, 0));
    Ok(None)
}

/// `size` is the place of that argument.
pub(super) fn delete(
    guest: &mut Guest,
    heap: &mut Heap,
    options: Options,
    family: Family,
    size: Option<usize>,
) -> Handled {
    let size = size.map(|index| guest.argument(index)).transpose()?;
    match check_release(guest, heap, options, family, size)? {
        Some(report) => Ok(Some(report.end(guest))),
        None => heap.stand_in(guest, Allocator::Free).map(|()| None),
    }
}

pub(super) fn usable_size(guest: &mut Guest, heap: &mut Heap) -> Result<(), Stop> {
    let pointer = guest.argument(0)?;
    let size =
        heap.live_block(guest, pointer)?.and_then(|block| guest.machine.memory.regions().block_size(block));
    guest.return_value(size.unwrap_or(ZERO))
}

fn check_size(guest: &mut Guest, options: Options, size: Value) -> Result<Option<Report>, Stop> {
    if guest.linux.settings.stances.is_on(surely_model::Source::Faults) {
        unsupported("failing an allocation of AddressSanitizer")
    } else if guest.is_less(size, LARGE)? {
        Ok(None)
    } else if options.may_return_null || guest.is_at_most(size, MOST_ALLOWED)? {
        Err(ReasonKind::LargeAllocation { mebibytes: LARGE >> 20 }.into())
    } else {
        Ok(Some(Report::new(Kind::Abort, "allocation-size-too-big")))
    }
}

/// Checks that the block in the first argument is freed as it was allocated.
fn check_release(
    guest: &mut Guest,
    heap: &mut Heap,
    options: Options,
    family: Family,
    size: Option<Value>,
) -> Result<Option<Report>, Stop> {
    let pointer = guest.argument(0)?;
    let Some(block) = heap.live_block(guest, pointer)? else { return Ok(None) };
    let Some(record) = heap.history.get(block) else { return Ok(None) };
    let word = match size {
        _ if record.family != family => options.checks_families.then_some("alloc-dealloc-mismatch"),
        Some(size) if !guest.is_null(size)? && !guest.is_equal(size, record.size)? => {
            Some("new-delete-type-mismatch")
        }
        _ => None,
    };
    Ok(word.map(|word| Report {
        access: heap.history.release_of(Address { base: block, offset: 0 }),
        ..Report::new(Kind::BadFree, word)
    }))
}
