//! Reading a string to its end, wherever that lies in each run.
//!
//! A scan forks only to make its pointers exact, and where some runs would leave mapped memory.

use surely_machine::{LUCK, Stop, Value, World};
use surely_solver::Constraints;

use super::{Strings, Unit};
use crate::guest::{Guest, Operations, ZERO, unsupported};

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

/// One scan, with the places at which it may have ended so far.
struct Scan {
    /// Whether it forks on each ending.
    forks: bool,
    /// The runs that got past the first `checked` endings.
    scanning: Constraints,
    checked: usize,
    endings: Endings,
}

/// For each byte at which a scan may end, the condition that it does and its result. The last condition holds in
/// all runs that get there.
pub(super) type Endings = Vec<(Value, Value)>;

/// Reads a string up to its limit, where the result is zero. For the character at each index, `look` says whether
/// the scan ends there, and with what.
pub fn scan(
    guest: &mut Guest,
    sought: Sought,
    string: Strings<1>,
    mut look: impl FnMut(Value, u64) -> (Value, Value),
) -> Result<Value, Stop> {
    let endings = find_endings(guest, sought, string, ZERO, |[character], index| look(character, index))?;
    Ok(first_ending(guest.world, &endings))
}

fn first_ending(world: &World, endings: &[(Value, Value)]) -> Value {
    match endings {
        // Without the null among them, the addresses show as one base and a small offset.
        [found @ .., (_, ZERO)] if found.len() > FEW_ENDINGS => {
            let is_found = world.any(found.iter().map(|&(ends, _)| ends));
            world.select(world.width, is_found, world.first(world.width, found.iter().copied()), ZERO)
        }
        all => world.first(world.width, all.iter().copied()),
    }
}

/// Like [`scan`], for several strings and any result at their limit, before the endings are made one value.
pub(super) fn find_endings<const N: usize>(
    guest: &mut Guest,
    sought: Sought,
    Strings { unit, mut starts, limit }: Strings<N>,
    at_limit: Value,
    mut look: impl FnMut([Value; N], u64) -> (Value, Value),
) -> Result<Endings, Stop> {
    let world = guest.world;
    if limit == Some(ZERO) {
        return Ok(vec![(true.into(), at_limit)]);
    }
    for start in &mut starts {
        *start = guest.machine.exact_if_possible(guest.engine, *start)?;
    }
    let forks = sought == Sought::Position && guest.engine.is_exact();
    let mut scan =
        Scan { forks, scanning: guest.machine.constraints.clone(), checked: 0, endings: Vec::new() };
    let mut most = if sought == Sought::Order { MOST_COMPARED } else { MOST_UNCERTAIN };
    for index in 0.. {
        guest.engine.check_interrupt()?;
        if let Some(limit) = limit {
            let is_reached = world.equal(world.width, limit, index);
            if scan.surely_ends(guest, (is_reached, at_limit))? {
                break;
            }
        }
        let mut bytes = starts.map(|start| unit.address(world, start, index));
        let is_too_long = scan.endings.len() as u64 > most || index > MOST_BYTES;
        if is_too_long || !bytes.iter().all(|&address| guest.machine.is_plainly_readable(address)) {
            let has_ended = world.any(scan.endings.iter().map(|&(ends, _)| ends));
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
        let asks = has_luck || scan.endings.len() - scan.checked >= MOST_UNCHECKED;
        if asks && !scan.has_runs_left(guest)? || scan.surely_ends(guest, look(bytes, index))? {
            break;
        }
    }
    Ok(scan.endings)
}

impl Scan {
    /// Notes an ending, or forks on it, and tells whether it is plain that no run gets past it.
    fn surely_ends(&mut self, guest: &mut Guest, (ends, result): (Value, Value)) -> Result<bool, Stop> {
        let ends = if self.forks { guest.decide(ends)?.into() } else { ends };
        self.endings.extend((ends != ZERO).then_some((ends, result)));
        Ok(ends == true.into())
    }

    /// Whether any run gets past all the endings so far.
    fn has_runs_left(&mut self, guest: &mut Guest) -> Result<bool, Stop> {
        let (world, unchecked) = (guest.world, &self.endings[self.checked..]);
        if unchecked.is_empty() {
            return Ok(true);
        }
        let goes_on =
            world.terms.all(unchecked.iter().map(|&(ends, _)| world.terms.not(world.term(ends, 1))));
        let rest = guest.engine.solver.assume(&self.scanning, goes_on, guest.engine.budget)?;
        self.checked = self.endings.len();
        Ok(rest.map(|constraints| self.scanning = constraints).is_some())
    }
}

/// An address that a search has found, or null: exact, if the search prefers that.
pub fn settle_address(guest: &mut Guest, found: Value) -> Result<Value, Stop> {
    if !guest.engine.is_exact() || found.as_address().is_some() {
        Ok(found)
    } else if guest.is_null(found)? {
        Ok(ZERO)
    } else {
        guest.machine.exact_if_possible(guest.engine, found)
    }
}

pub(super) fn string_length(guest: &mut Guest, string: Strings<1>) -> Result<Value, Stop> {
    let (world, at_limit) = (guest.world, string.limit.unwrap_or(ZERO));
    let look = |[character]: [Value; 1], index| {
        (world.equal(string.unit.width(), character, 0), Value::Number(index))
    };
    Ok(first_ending(world, &find_endings(guest, Sought::Position, string, at_limit, look)?))
}

/// Each byte that a string has in some run, with the condition that it comes before the terminator.
pub fn string_characters(guest: &mut Guest, string: Value) -> Result<Vec<(Value, Value)>, Stop> {
    let (world, mut characters, mut is_within) = (guest.world, Vec::new(), Value::from(true));
    scan(guest, Sought::Other, Unit::Byte.string(string), |byte, _| {
        is_within = world.both(is_within, world.not(world.is(byte, 0)));
        characters.extend((is_within != ZERO).then_some((byte, is_within)));
        (world.is(byte, 0), ZERO)
    })?;
    Ok(characters)
}
