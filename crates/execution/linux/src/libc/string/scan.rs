//! Reading a string to its end, wherever that lies in each run.
//!
//! A scan forks only to make its pointers exact, and where some runs would leave mapped memory.

use surely_ir::BinaryOp;
use surely_machine::{LUCK, Stop, Value};
use surely_solver::Constraints;

use crate::guest::{Guest, unsupported};
use crate::libc::{NULL, Unit};

/// The most bytes that one call reads or moves.
pub(super) const MOST_BYTES: u64 = 64 << 20;
/// The most bytes that a call may or may not touch, depending on the run.
pub(super) const MOST_UNCERTAIN: u64 = 4096;
/// The same for a comparison that no luck bears on, which costs far less for each byte.
const MOST_COMPARED: u64 = 1 << 20;
/// The rewriter does not see through a choice among more endings than this.
pub(super) const FEW_ENDINGS: usize = 64;
/// At how many places a scan may have ended before it asks whether any run is left.
const MOST_UNCHECKED: usize = 16;

/// What a scan finds out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sought {
    /// A length or an address, on which the search may prefer to fork.
    Position,
    /// Which of two strings comes first.
    Order,
    Other,
}

/// What a scan has seen.
struct Progress {
    /// The runs that got past the first `checked` endings.
    scanning: Constraints,
    checked: usize,
    endings: Endings,
}

/// For each byte at which a scan may end, the condition that it does and its result. The last condition holds in
/// all runs that get there.
pub(super) type Endings = Vec<(Value, Value)>;

/// Reads the strings in step, up to a bound at which the result is `at_bound`. For the bytes at each
/// index, `look` says whether the scan ends there, and with what.
pub fn scan<const N: usize>(
    guest: &mut Guest,
    sought: Sought,
    unit: Unit,
    pointers: [Value; N],
    bound: Option<(Value, Value)>,
    look: impl FnMut([Value; N], u64) -> (Value, Value),
) -> Result<Value, Stop> {
    let (world, logic) = (guest.world, guest.logic());
    Ok(match &find_endings(guest, sought, unit, pointers, bound, look)?[..] {
        // Without the null among them, the addresses show as one base and a small offset.
        [found @ .., (_, NULL)] if found.len() > FEW_ENDINGS => {
            let is_found = found.iter().fold(NULL, |any, &(ends, _)| logic.either(any, ends));
            world.select(world.width, is_found, logic.first(world.width, found.iter().copied()), NULL)
        }
        all => logic.first(world.width, all.iter().copied()),
    })
}

/// The same, before the endings are made one value.
pub(super) fn find_endings<const N: usize>(
    guest: &mut Guest,
    sought: Sought,
    unit: Unit,
    pointers: [Value; N],
    bound: Option<(Value, Value)>,
    mut look: impl FnMut([Value; N], u64) -> (Value, Value),
) -> Result<Endings, Stop> {
    let (world, logic) = (guest.world, guest.logic());
    if let Some((_, at_bound)) = bound.filter(|&(limit, _)| limit == NULL) {
        return Ok(vec![(true.into(), at_bound)]);
    }
    let mut starts = pointers;
    for start in &mut starts {
        *start = guest.machine.exact_if_possible(guest.engine, *start)?;
    }
    let forks = sought == Sought::Position && guest.engine.is_exact();
    let mut progress =
        Progress { scanning: guest.machine.constraints.clone(), checked: 0, endings: Vec::new() };
    let mut most = if sought == Sought::Order { MOST_COMPARED } else { MOST_UNCERTAIN };
    for index in 0.. {
        guest.engine.check_interrupt()?;
        if let Some((limit, at_bound)) = bound {
            let is_reached = world.binary(BinaryOp::Equal, world.width, limit, Value::Number(index));
            if surely_ends(guest, &mut progress, forks, (is_reached, at_bound))? {
                break;
            }
        }
        let mut bytes = starts.map(|start| unit.address(world, start, index));
        let is_too_long = progress.endings.len() as u64 > most || index > MOST_BYTES;
        if is_too_long || !bytes.iter().all(|&address| guest.machine.is_plainly_readable(address)) {
            let has_ended = progress.endings.iter().fold(NULL, |any, &(ends, _)| logic.either(any, ends));
            if guest.decide(has_ended)? {
                break;
            } else if is_too_long {
                return unsupported(format_args!("a string that may end at more than {most} places"));
            }
        }
        for byte in &mut bytes {
            *byte = guest.load(*byte, unit.size())?;
        }
        // Luck that no run reads would only make the result look fragile.
        let is_luck = |byte| matches!(byte, Value::Term(term) if world.terms.tags(term).intersects(LUCK));
        let has_luck = bytes.into_iter().any(is_luck);
        most = if has_luck { MOST_UNCERTAIN } else { most };
        let asks = has_luck || progress.endings.len() - progress.checked >= MOST_UNCHECKED;
        if asks && !has_runs_left(guest, &mut progress)?
            || surely_ends(guest, &mut progress, forks, look(bytes, index))?
        {
            break;
        }
    }
    Ok(progress.endings)
}

/// Notes an ending, or forks on it, and tells whether it is plain that no run gets past it.
fn surely_ends(
    guest: &mut Guest,
    progress: &mut Progress,
    forks: bool,
    (ends, result): (Value, Value),
) -> Result<bool, Stop> {
    let ends = if forks { guest.decide(ends)?.into() } else { ends };
    progress.endings.extend((ends != NULL).then_some((ends, result)));
    Ok(ends == true.into())
}

/// Whether any run gets past all the endings so far.
fn has_runs_left(guest: &mut Guest, progress: &mut Progress) -> Result<bool, Stop> {
    let (world, unchecked) = (guest.world, &progress.endings[progress.checked..]);
    if unchecked.is_empty() {
        return Ok(true);
    }
    let goes_on = world.terms.all(unchecked.iter().map(|&(ends, _)| world.terms.not(world.term(ends, 1))));
    let rest = guest.engine.solver.assume(&progress.scanning, goes_on, guest.engine.budget)?;
    progress.checked = progress.endings.len();
    Ok(rest.map(|constraints| progress.scanning = constraints).is_some())
}

/// An address that a search has found, or null: exact, if the search prefers that.
pub fn settle_address(guest: &mut Guest, found: Value) -> Result<Value, Stop> {
    if !guest.engine.is_exact() || found.as_address().is_some() {
        Ok(found)
    } else if guest.is_null(found)? {
        Ok(NULL)
    } else {
        guest.machine.exact_if_possible(guest.engine, found)
    }
}

pub(super) fn string_length(
    guest: &mut Guest,
    unit: Unit,
    string: Value,
    limit: Option<Value>,
) -> Result<Value, Stop> {
    let world = guest.world;
    let bound = limit.map(|limit| (limit, limit));
    scan(guest, Sought::Position, unit, [string], bound, |[character], index| {
        (unit.equal(world, character, NULL), Value::Number(index))
    })
}

/// Each byte that a string has in some run, with the condition that it comes before the terminator.
pub fn string_characters(guest: &mut Guest, string: Value) -> Result<Vec<(Value, Value)>, Stop> {
    let (logic, mut characters, mut is_within) = (guest.logic(), Vec::new(), Value::from(true));
    scan(guest, Sought::Other, Unit::Byte, [string], None, |[byte], _| {
        is_within = logic.both(is_within, logic.not(logic.is(byte, 0)));
        characters.extend((is_within != NULL).then_some((byte, is_within)));
        (logic.is(byte, 0), NULL)
    })?;
    Ok(characters)
}
