//! `getenv` and its kin, for the variables that are luck.

use surely_ir::BinaryOp;
use surely_machine::{Address, Origin, PAGE, Quantity, Setting, Stop, Value, World};
use surely_model::{ReasonKind, Source};
use surely_term::{Domain, Term};

use super::ranges::{Range, ZONES};
use super::{Array, Asked, EnvironmentFunction, locale};
use crate::reliance::Reliance;
use crate::stack::map_string;
use crate::task::Task;

/// How much of a value is modelled. No terminator is forced, and a run that reads on is unexplored.
const VALUE_BYTES: u64 = 256;
const MOST_VARIABLES: usize = 128;
const NULL: Value = Value::Number(0);

impl Task<'_, '_> {
    /// Stands in for the function that is about to start, or lets it run.
    pub fn environment_function(&mut self, function: EnvironmentFunction) -> Result<(), Stop> {
        let is_luck = self.process.shape.environment.array != Array::Complete && self.has_first_array()?;
        match if is_luck { self.answer_for_luck(function)? } else { None } {
            Some((back, result)) => self.finish_call(back, result),
            None => {
                self.process.shape.environment.serving =
                    is_luck.then(|| self.machine.calls().last()).flatten().map(|call| call.return_to);
                self.machine.pass_hook();
            }
        }
        Ok(())
    }

    fn answer_for_luck(&mut self, function: EnvironmentFunction) -> Result<Option<(Address, Value)>, Stop> {
        use EnvironmentFunction::*;
        match function {
            Clear => self.empty_array(),
            // These may move the array to the heap, where reading it would go unnoticed.
            Set | Put if self.environ().is_some() => self.complete_array()?,
            Get | Set | Put | Unset => {}
        }
        let (pointer, back) = (self.argument(0)?, self.return_address()?);
        if self.process.shape.environment.array == Array::Complete || self.is_null(pointer)? {
            return Ok(None);
        }
        let (name, has_value) = self.name_at(pointer)?;
        let name = Some(name).filter(|name| self.is_left_to_luck(name) && (function == Put || !has_value));
        if let (Get, Some(name)) = (function, &name) {
            return Ok(if self.was_put(name)? { None } else { Some((back, self.variable(name)?)) });
        }
        if let (Set | Put, Some(name)) = (function, &name) {
            let keeps_old =
                function == Set && self.argument(2).and_then(|overwrites| self.int(overwrites))? == 0;
            let may_fail = self.linux.settings.stances.is_on(Source::Faults);
            if (keeps_old || may_fail) && self.is_set(name)? {
                return match keeps_old {
                    true => Ok(Some((back, NULL))),
                    false => Err(ReasonKind::SetenvMayFail(name.escape_ascii().to_string()).into()),
                };
            }
        }
        let environment = &mut self.process.shape.environment;
        environment.settled.extend(name);
        environment.put.extend((function == Put && has_value).then_some(pointer));
        Ok(None)
    }

    fn is_left_to_luck(&self, name: &[u8]) -> bool {
        !name.is_empty()
            && !self.process.shape.environment.settled.contains(name)
            && !self.linux.settings.instrumentation.unsets(name)
    }

    /// The text at a pointer up to its end or an equals sign, and whether it is the latter.
    fn name_at(&mut self, pointer: Value) -> Result<(Vec<u8>, bool), Stop> {
        let mut name = Vec::new();
        for index in 0..PAGE as i64 {
            let byte = self.machine.load(self.engine, self.world.offset(pointer, index), 1)?;
            match self.only_byte(byte)? {
                Some(end @ (0 | b'=')) => return Ok((name, end != 0)),
                Some(byte) => name.push(byte),
                None => break,
            }
        }
        Err(ReasonKind::VaryingVariableName.into())
    }

    /// Whether a string that `putenv` was given now has this name.
    fn was_put(&mut self, name: &[u8]) -> Result<bool, Stop> {
        for string in self.process.shape.environment.put.clone() {
            if self.machine.is_plainly_readable(string) && self.name_at(string)? == (name.to_vec(), true) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn is_set(&mut self, name: &[u8]) -> Result<bool, Stop> {
        match self.process.shape.environment.asked.get(name) {
            Some(Asked::Listed(Some(_))) => Ok(true),
            _ => self.machine.decide(self.engine, self.draw_variable(name, Setting::IsSet)),
        }
    }

    pub(super) fn draw_variable(&self, name: &[u8], setting: Setting) -> Value {
        let width = if matches!(setting, Setting::Byte(_)) { 8 } else { 1 };
        let quantity = Quantity::Environment(name.escape_ascii().to_string().into(), setting);
        self.world.draw(Origin::new(Source::Env, quantity), width, Domain::full(width))
    }

    /// What `getenv` returns.
    fn variable(&mut self, name: &[u8]) -> Result<Value, Stop> {
        let values: Option<Vec<&str>> = match Range::of(name) {
            _ if !self.is_called_by_c_library()? => None,
            Range::Setting => return Ok(NULL),
            Range::Zones => {
                self.rely_on(Reliance::That(
                    "The time zone is this machine's, or has an offset that some place keeps now, or one of four rules for summer time.",
                ));
                Some(ZONES.into())
            }
            Range::Locales => Some(locale::values(self.linux, &self.process.shape.environment, name)),
            Range::Any => None,
        };
        let other = || Err(ReasonKind::SharedVariable(name.escape_ascii().to_string()).into());
        match (self.process.shape.environment.asked.get(name).cloned(), values) {
            (None | Some(Asked::Listed(None)), Some(values)) => {
                Ok(self.list_variable(name, &values)?.map_or(NULL, Value::from))
            }
            (None, None) => self.free_variable(name).and_then(|()| self.variable(name)),
            (Some(Asked::Free { is_set, text }), None) => {
                Ok(self.world.select(self.world.width, is_set, text.into(), NULL))
            }
            (Some(Asked::Free { is_set, .. }), Some(_)) if !self.machine.decide(self.engine, is_set)? => {
                Ok(NULL)
            }
            (Some(Asked::Free { text, .. }), Some(values)) => match self.narrow(text, &values)? {
                true => Ok(text.into()),
                false => other(),
            },
            // The program may tell more values apart than the C library was tried with.
            (Some(Asked::Listed(None)), None) if self.is_set(name)? => other(),
            (Some(Asked::Listed(found)), _) => Ok(found.map_or(NULL, |(_, text)| text.into())),
        }
    }

    fn check_count(&self) -> Result<(), Stop> {
        match self.process.shape.environment.asked.len() < MOST_VARIABLES {
            true => Ok(()),
            false => Err(ReasonKind::TooManyVariables(MOST_VARIABLES).into()),
        }
    }

    /// Puts text in a region of its own.
    pub(super) fn place_text(&mut self, bytes: &[Value]) -> Address {
        let (text, shape) = (&self.stack().text, &mut self.process.shape);
        let distance = text.size() + PAGE + shape.environment.asked.len() as u64 * VALUE_BYTES;
        let size = Some(size_of_string(self.world, bytes));
        let base = text.place_variable(self.linux, &mut shape.space, distance, bytes.len() as u64, size);
        let start = map_string(self.world, &mut self.machine.memory, base, bytes.len() as u64);
        self.write_text(start, bytes.iter().copied());
        start
    }

    fn write_text(&mut self, start: Address, bytes: impl Iterator<Item = Value>) {
        for (offset, byte) in (0..).zip(bytes) {
            self.machine.memory.write(self.world, start.plus(offset), 1, byte);
        }
    }

    /// Gives a variable any text. That is written only once, since the program may change it.
    fn free_variable(&mut self, name: &[u8]) -> Result<(), Stop> {
        self.check_count()?;
        let bytes: Vec<Value> =
            (0..VALUE_BYTES).map(|index| self.draw_variable(name, Setting::Byte(index))).collect();
        let asked =
            Asked::Free { is_set: self.draw_variable(name, Setting::IsSet), text: self.place_text(&bytes) };
        self.process.shape.environment.asked.insert(name.into(), asked);
        Ok(())
    }

    /// Gives a variable the first of some values that luck picks, if it picks one.
    pub(super) fn list_variable(&mut self, name: &[u8], values: &[&str]) -> Result<Option<Address>, Stop> {
        self.check_count()?;
        let mut text = None;
        for &value in values {
            if self.machine.decide(self.engine, self.draw_variable(name, Setting::Equals((*value).into())))? {
                text = Some((value.into(), self.place_text(&terminated(value).collect::<Vec<_>>())));
                break;
            }
        }
        let start = text.as_ref().map(|&(_, start)| start);
        self.process.shape.environment.asked.insert(name.into(), Asked::Listed(text));
        Ok(start)
    }

    /// Makes some text exact if it is one of some values, and tells whether it is.
    fn narrow(&mut self, start: Address, values: &[&str]) -> Result<bool, Stop> {
        let (world, memory) = (self.world, &mut self.machine.memory);
        let bytes: Vec<Value> =
            (0..VALUE_BYTES).map(|offset| memory.read(world, start.plus(offset), 1)).collect();
        for value in values {
            let equal = |(&own, wanted)| world.terms.eq(world.term(own, 8), world.term(wanted, 8));
            if self.machine.decide(
                self.engine,
                world.value(world.terms.all(bytes.iter().zip(terminated(value)).map(equal))),
            )? {
                self.write_text(start, terminated(value));
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Gives the reason, if an uncharted address is in text that the environment decides.
    pub fn check_variable_text(&self, address @ Address { base, .. }: Address) -> Result<(), Stop> {
        if address == locale::mixed_name(self) {
            return Err(ReasonKind::WholeLocaleName.into());
        }
        let Some(name) = self.process.shape.environment.name_at(base) else { return Ok(()) };
        Err(ReasonKind::LongVariable { name: name.escape_ascii().to_string(), most: VALUE_BYTES }.into())
    }
}

/// How many of some bytes a string takes up, with its terminator.
fn size_of_string(world: &World, bytes: &[Value]) -> Term {
    let count = |count: usize| Value::Number(count as u64);
    let size = bytes.iter().enumerate().rfold(count(bytes.len()), |longer, (index, &byte)| {
        world.select(16, world.binary(BinaryOp::Equal, 8, byte, NULL), count(index + 1), longer)
    });
    world.term(size, world.width)
}

fn terminated(text: &str) -> impl Iterator<Item = Value> {
    text.bytes().chain([0]).map(|byte| Value::Number(byte.into()))
}
