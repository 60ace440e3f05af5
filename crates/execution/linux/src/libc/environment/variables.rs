//! `getenv` and its kin, for the variables that are luck.

use surely_machine::{Address, Origin, PAGE, Quantity, Setting, Stop, Value, World};
use surely_model::{ReasonKind, Source};
use surely_term::Term;

use super::array::{environ_address, has_first_array};
use super::ranges::{Range, ZONES};
use super::{Asked, Environment, EnvironmentFunction, locale};
use crate::guest::stack::{Array, empty_array, map_string};
use crate::guest::{Guest, Operations, ZERO};
use crate::runtime::{openmp, panic};

/// How much of a value is modelled. No terminator is forced, and a run that reads on is unexplored.
pub(super) const VALUE_BYTES: u64 = 256;
const MOST_VARIABLES: usize = 128;

impl Environment {
    /// Stands in for the function that is about to start, or lets it run.
    pub fn stand_in(&mut self, guest: &mut Guest, function: EnvironmentFunction) -> Result<(), Stop> {
        if function == EnvironmentFunction::Get
            && let Some(text) = openmp::spin_count(guest)?
        {
            return guest.return_value(text.into());
        }
        let is_luck = guest.space.array != Array::Complete && has_first_array(guest)?;
        match if is_luck { self.answer(guest, function)? } else { None } {
            Some(result) => guest.return_value(result)?,
            None => {
                self.serving =
                    is_luck.then(|| guest.machine.calls().last()).flatten().map(|call| call.return_to);
                guest.machine.pass_hook();
            }
        }
        Ok(())
    }

    fn answer(&mut self, guest: &mut Guest, function: EnvironmentFunction) -> Result<Option<Value>, Stop> {
        use EnvironmentFunction::*;
        match function {
            Clear => empty_array(guest),
            // These may move the array to the heap, where reading it would go unnoticed.
            Set | Put if environ_address(guest).is_some() => self.complete_array(guest)?,
            Get | Set | Put | Unset => {}
        }
        let pointer = guest.argument(0)?;
        // A forged way back is refused before anything is drawn.
        guest.return_address()?;
        if guest.space.array == Array::Complete || guest.is_null(pointer)? {
            return Ok(None);
        }
        let (name, has_value) = name_at(guest, pointer)?;
        let name =
            Some(name).filter(|name| self.is_left_to_luck(guest, name) && (function == Put || !has_value));
        if let (Get, Some(name)) = (function, &name) {
            return if self.was_put(guest, name)? { Ok(None) } else { self.value_of(guest, name).map(Some) };
        }
        if let (Set | Put, Some(name)) = (function, &name) {
            let keeps_old =
                function == Set && guest.argument(2).and_then(|overwrites| guest.int(overwrites))? == 0;
            let may_fail = guest.linux.settings.stances.is_on(Source::Faults);
            if (keeps_old || may_fail) && self.is_set(guest, name)? {
                return match keeps_old {
                    true => Ok(Some(ZERO)),
                    false => Err(ReasonKind::SetenvMayFail(name.escape_ascii().to_string()).into()),
                };
            }
        }
        self.settled.extend(name);
        self.put.extend((function == Put && has_value).then_some(pointer));
        Ok(None)
    }

    fn is_left_to_luck(&self, guest: &Guest, name: &[u8]) -> bool {
        let is_unset = guest.linux.settings.instrumentation.unsets(name)
            || guest.linux.settings.env_is_regional
                && !matches!(Range::of(name), Range::Zones | Range::Locales)
            || name == b"RUST_BACKTRACE" && panic::is_printing(guest);
        !name.is_empty() && !self.settled.contains(name) && !is_unset
    }

    /// Whether a string that `putenv` was given now has this name.
    fn was_put(&self, guest: &mut Guest, name: &[u8]) -> Result<bool, Stop> {
        for string in self.put.clone() {
            if guest.machine.is_plainly_readable(string) && name_at(guest, string)? == (name.to_vec(), true) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn is_set(&self, guest: &mut Guest, name: &[u8]) -> Result<bool, Stop> {
        match self.asked.get(name) {
            Some(Asked::Listed(Some(_))) => Ok(true),
            _ => guest.decide(draw_variable(guest, name, Setting::IsSet)),
        }
    }

    /// What `getenv` returns.
    fn value_of(&mut self, guest: &mut Guest, name: &[u8]) -> Result<Value, Stop> {
        let values: Option<Vec<&str>> = match Range::of(name) {
            _ if !guest.is_called_by_c_library()? => None,
            Range::Setting => return Ok(ZERO),
            Range::Zones => {
                guest.linux.rely_on("The time zone is this machine's, or has an offset that some place keeps now, or one of four rules for summer time.");
                Some(ZONES.into())
            }
            Range::Locales => Some(locale::values(guest.linux, self, name)),
            Range::Any => None,
        };
        let other = || Err(ReasonKind::SharedVariable(name.escape_ascii().to_string()).into());
        match (self.asked.get(name).cloned(), values) {
            (None | Some(Asked::Listed(None)), Some(values)) => {
                Ok(self.list_variable(guest, name, &values)?.map_or(ZERO, Value::from))
            }
            (None, None) => self.free_variable(guest, name).and_then(|()| self.value_of(guest, name)),
            (Some(Asked::Free { is_set, text }), None) => {
                Ok(guest.world.select(guest.world.width, is_set, text.into(), ZERO))
            }
            (Some(Asked::Free { is_set, .. }), Some(_)) if !guest.decide(is_set)? => Ok(ZERO),
            (Some(Asked::Free { text, .. }), Some(values)) => match narrow(guest, text, &values)? {
                true => Ok(text.into()),
                false => other(),
            },
            // The program may tell more values apart than the C library was tried with.
            (Some(Asked::Listed(None)), None) if self.is_set(guest, name)? => other(),
            (Some(Asked::Listed(found)), _) => Ok(found.map_or(ZERO, |(_, text)| text.into())),
        }
    }

    fn check_count(&self) -> Result<(), Stop> {
        match self.asked.len() < MOST_VARIABLES {
            true => Ok(()),
            false => Err(ReasonKind::TooManyVariables(MOST_VARIABLES).into()),
        }
    }

    /// Puts text in a region of its own.
    pub(super) fn place_text(&self, guest: &mut Guest, bytes: &[Value]) -> Address {
        let text = &guest.stack().text;
        let distance = text.size() + PAGE + self.asked.len() as u64 * VALUE_BYTES;
        let size = Some(size_of_string(guest.world, bytes));
        let base =
            text.place_variable(guest.linux, &mut guest.space.placed, distance, bytes.len() as u64, size);
        let start = map_string(guest.world, &mut guest.machine.memory, base, bytes.len() as u64);
        write_text(guest, start, bytes.iter().copied());
        start
    }

    /// Gives a variable any text. That is written only once, since the program may change it.
    fn free_variable(&mut self, guest: &mut Guest, name: &[u8]) -> Result<(), Stop> {
        self.check_count()?;
        let bytes: Vec<Value> =
            (0..VALUE_BYTES).map(|index| draw_variable(guest, name, Setting::Byte(index))).collect();
        let (is_set, text) = (draw_variable(guest, name, Setting::IsSet), self.place_text(guest, &bytes));
        self.asked.insert(name.into(), Asked::Free { is_set, text });
        Ok(())
    }

    /// Gives a variable the first of some values that luck picks, if it picks one.
    pub(super) fn list_variable(
        &mut self,
        guest: &mut Guest,
        name: &[u8],
        values: &[&str],
    ) -> Result<Option<Address>, Stop> {
        self.check_count()?;
        let mut text = None;
        for &value in values {
            if guest.decide(draw_variable(guest, name, Setting::Equals((*value).into())))? {
                text = Some((value.into(), self.place_text(guest, &terminated(value).collect::<Vec<_>>())));
                break;
            }
        }
        let start = text.as_ref().map(|&(_, start)| start);
        self.asked.insert(name.into(), Asked::Listed(text));
        Ok(start)
    }

    /// Gives the reason, if an unmodelled address is in text that the environment decides.
    pub fn check_variable_text(&self, guest: &Guest, address: Address) -> Result<(), Stop> {
        if address == locale::mixed_name(guest) {
            return Err(ReasonKind::WholeLocaleName.into());
        }
        let Some(name) = self.name_at(address.base) else { return Ok(()) };
        Err(ReasonKind::LongVariable { name: name.escape_ascii().to_string(), most: VALUE_BYTES }.into())
    }
}

/// The text at a pointer up to its end or an equals sign, and whether it is the latter.
fn name_at(guest: &mut Guest, pointer: Value) -> Result<(Vec<u8>, bool), Stop> {
    let mut name = Vec::new();
    for index in 0..PAGE as i64 {
        let byte = guest.load(guest.world.offset(pointer, index), 1)?;
        match guest.only_byte(byte)? {
            Some(end @ (0 | b'=')) => return Ok((name, end != 0)),
            Some(byte) => name.push(byte),
            None => break,
        }
    }
    Err(ReasonKind::VaryingVariableName.into())
}

pub fn draw_variable(guest: &Guest, name: &[u8], setting: Setting) -> Value {
    let width = if matches!(setting, Setting::Byte(_)) { 8 } else { 1 };
    let quantity = Quantity::Environment(name.escape_ascii().to_string().into(), setting);
    guest.world.draw_any(Origin::new(Source::Env, quantity), width)
}

fn write_text(guest: &mut Guest, start: Address, bytes: impl Iterator<Item = Value>) {
    for (offset, byte) in (0..).zip(bytes) {
        guest.write(start.plus(offset), 1, byte);
    }
}

/// Makes some text exact if it is one of some values, and tells whether it is.
fn narrow(guest: &mut Guest, start: Address, values: &[&str]) -> Result<bool, Stop> {
    let (world, memory) = (guest.world, &mut guest.machine.memory);
    let bytes: Vec<Value> =
        (0..VALUE_BYTES).map(|offset| memory.read(world, start.plus(offset), 1)).collect();
    for value in values {
        let equal = |(&own, wanted)| world.terms.eq(world.term(own, 8), world.term(wanted, 8));
        if guest.decide(world.value(world.terms.all(bytes.iter().zip(terminated(value)).map(equal))))? {
            write_text(guest, start, terminated(value));
            return Ok(true);
        }
    }
    Ok(false)
}

/// How many of some bytes a string takes up, with its terminator.
fn size_of_string(world: &World, bytes: &[Value]) -> Term {
    let count = |count: usize| Value::Number(count as u64);
    let size = bytes.iter().enumerate().rfold(count(bytes.len()), |longer, (index, &byte)| {
        world.select(16, world.equal(8, byte, 0), count(index + 1), longer)
    });
    world.term(size, world.width)
}

fn terminated(text: &str) -> impl Iterator<Item = Value> {
    text.bytes().chain([0]).map(|byte| Value::Number(byte.into()))
}
