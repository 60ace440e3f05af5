//! Reading a string to its end, wherever that lies in each run.
//!
//! A scan forks only to make its pointers exact, and where some runs would leave mapped memory.

use surely_machine::{Address, LUCK, Stop, Subset, Usage, Value, World};
use surely_model::ReasonKind;
use surely_solver::Constraints;

use super::position::unary_position;
use super::{Strings, Unit};
use crate::guest::{Guest, MOST_GUARDED, Operations, ZERO, unsupported};

/// The most bytes that one call reads or moves.
pub(super) const MOST_BYTES: u64 = 64 << 20;
/// The most bytes that a call may or may not read, depending on luck.
pub(super) const MOST_UNCERTAIN: u64 = 4096;
/// The most endings of a scan that no luck bears on: a limit, the end of a block and a character, at each byte.
const MOST_ENDINGS: u64 = 3 * MOST_GUARDED;
/// The same for a comparison, which costs far less for each byte.
const MOST_COMPARED: u64 = 1 << 20;
/// A position with more endings than this is a unary number.
const FEW_POSITIONS: usize = 2;
/// The rewriter does not see through a choice among more endings than this.
pub(super) const FEW_ENDINGS: usize = 64;
/// At how many places a scan may have ended before it asks whether any run is left. Later it asks ever more rarely.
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
    /// The runs that got past them all, once there is one.
    going: Option<Subset>,
    /// The endings at which a string leaves a block whose size varies, each with the string's start.
    overruns: Vec<(usize, Address)>,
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
    if sought == Sought::Position {
        position(guest, &endings)
    } else {
        Ok(first_ending(guest.world, &endings))
    }
}

fn position(guest: &mut Guest, endings: &[(Value, Value)]) -> Result<Value, Stop> {
    let unary = if endings.len() > FEW_POSITIONS { unary_position(guest, endings)? } else { None };
    Ok(unary.unwrap_or_else(|| first_ending(guest.world, endings)))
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
    let scanning = guest.machine.constraints.clone();
    let mut scan =
        Scan { forks, scanning, checked: 0, endings: Vec::new(), going: None, overruns: Vec::new() };
    let mut most = if sought == Sought::Order { MOST_COMPARED } else { MOST_ENDINGS };
    'characters: for index in 0.. {
        guest.engine.check_interrupt()?;
        if let Some(limit) = limit {
            let is_reached = world.equal(world.width, limit, index);
            let result = if at_limit == limit { Value::Number(index) } else { at_limit };
            if scan.surely_ends(guest, (is_reached, result))? {
                break;
            }
        }
        let mut bytes = starts.map(|start| unit.address(world, start, index));
        let is_too_long = scan.endings.len() as u64 > most || index > MOST_BYTES;
        let mut checked = [None; N];
        for ((&byte, start), checked) in bytes.iter().zip(starts).zip(&mut checked) {
            if let (Unit::Byte, false, Some(byte), Some(start)) =
                (unit, forks, byte.as_address(), start.as_address())
                && let Some(size @ Value::Term(_)) = guest.machine.memory.regions().block_size(byte.base)
                && guest.machine.memory.regions().reach(byte, Usage::Read) > 0
            {
                if scan.surely_overruns(guest, world.less_or_equal(world.width, size, byte.offset), start)? {
                    break 'characters;
                }
                *checked = Some(byte);
            }
        }
        let is_readable = |at: usize| checked[at].is_some() || guest.machine.is_plainly_readable(bytes[at]);
        if is_too_long || !(0..N).all(is_readable) {
            let has_ended = world.any(scan.endings.iter().map(|&(ends, _)| ends));
            if guest.decide(has_ended)? {
                break;
            } else if is_too_long {
                return unsupported(format_args!("a string that may end at more than {most} places"));
            }
        }
        for (byte, checked) in bytes.iter_mut().zip(checked) {
            let character = match checked {
                Some(address) => guest.read(address, 1),
                None => guest.load(*byte, unit.size())?,
            };
            *byte = scan.simplify(guest, character)?;
        }
        // Luck that no run reads would only make the result look fragile.
        let is_luck = |byte| matches!(byte, Value::Term(term) if world.terms.tags(term).intersects(LUCK));
        let has_luck = bytes.into_iter().any(is_luck);
        most = if has_luck { MOST_UNCERTAIN } else { most };
        let asks = has_luck || scan.endings.len() - scan.checked >= MOST_UNCHECKED.max(scan.checked / 2);
        if asks && !scan.has_runs_left(guest)? || scan.surely_ends(guest, look(bytes, index))? {
            break;
        }
    }
    scan.finish(guest)
}

impl Scan {
    /// Notes an ending, or forks on it, and tells whether it is plain that no run gets past it.
    fn surely_ends(&mut self, guest: &mut Guest, (ends, result): (Value, Value)) -> Result<bool, Stop> {
        let mut ends = if self.forks { guest.decide(ends)?.into() } else { self.simplify(guest, ends)? };
        if ends.as_number().is_none() {
            let going = self.going.get_or_insert_with(|| Subset::of(guest.machine));
            ends = guest.world.not(going.keep(guest.engine, guest.world.not(ends)));
        }
        self.endings.extend((ends != ZERO).then_some((ends, result)));
        Ok(ends == true.into())
    }

    /// The same for the end of the block that a string lies in.
    fn surely_overruns(
        &mut self,
        guest: &mut Guest,
        is_outside: Value,
        start: Address,
    ) -> Result<bool, Stop> {
        let index = self.endings.len();
        let is_sure = self.surely_ends(guest, (is_outside, ZERO))?;
        self.overruns.extend((index < self.endings.len()).then_some((index, start)));
        Ok(is_sure)
    }

    /// A value as it is in the runs that have got this far.
    fn simplify(&mut self, guest: &mut Guest, value: Value) -> Result<Value, Stop> {
        match &mut self.going {
            Some(going) => Ok(going.simplify(guest.engine, value)),
            None => guest.machine.simplify(guest.engine, value),
        }
    }

    /// The endings, after the runs that leave a block have met their fault.
    fn finish(mut self, guest: &mut Guest) -> Result<Endings, Stop> {
        let (world, mut starts) =
            (guest.world, Vec::from_iter(self.overruns.iter().map(|&(_, start)| start)));
        starts.sort_unstable();
        starts.dedup();
        for start in starts {
            let is_overrun = |index| self.overruns.binary_search(&(index, start)).is_ok().into();
            let endings =
                self.endings.iter().enumerate().map(|(index, &(ends, _))| (ends, is_overrun(index)));
            if guest.decide(world.first(1, endings))? {
                let size = guest.machine.memory.regions().block_size(start.base).unwrap_or(ZERO);
                let first_outside = world.greater(world.width, size, Value::Number(start.offset));
                guest.load(world.add(world.width, Address { offset: 0, ..start }, first_outside), 1)?;
                return Err(ReasonKind::Internal("a byte beyond its block can be read").into());
            }
        }
        // No run has these endings now. They stay for what they say of the size, with results that keep the order.
        for &(index, _) in self.overruns.iter().rev() {
            match self.endings.get(index + 1) {
                Some(&(_, next)) => self.endings[index].1 = next,
                None => _ = self.endings.pop(),
            }
        }
        Ok(self.endings)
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

pub fn string_length(guest: &mut Guest, string: Strings<1>) -> Result<Value, Stop> {
    let (world, at_limit) = (guest.world, string.limit.unwrap_or(ZERO));
    let look = |[character]: [Value; 1], index| {
        (world.equal(string.unit.width(), character, 0), Value::Number(index))
    };
    let endings = find_endings(guest, Sought::Position, string, at_limit, look)?;
    position(guest, &endings)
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
