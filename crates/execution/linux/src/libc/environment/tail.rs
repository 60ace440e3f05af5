//! What the C library makes of a value that may be longer than what is modelled of it.
//!
//! No run may read the rest, but most programs only measure a value or take a number from it. Its length is luck of its
//! own. The number is a stand-in, which also spares the solver a number of hundreds of digits.

use surely_ir::{Width, mask};
use surely_machine::{
    Abstraction, Address, Fault, Origin, Setting, Stop, Usage, Value, begin_abstraction, stand_in,
};
use surely_model::Source;
use surely_term::Domain;

use super::variables::{VALUE_BYTES, draw_variable};
use super::{Asked, Environment};
use crate::guest::stack::LONGEST_ARGUMENT;
use crate::guest::{Guest, Operations};
use crate::libc::parse::{Parser, Size};
use crate::libc::{EINVAL, ERANGE, errno_address};

/// A string that is the value of a variable, or the end of it.
struct Text {
    name: Vec<u8>,
    start: Address,
    /// The first byte that is not modelled.
    tail: Address,
}

impl Environment {
    /// The first argument of the function that is about to start, if it is such a string.
    fn text_argument(&self, guest: &mut Guest) -> Result<Option<Text>, Stop> {
        let start = guest.argument(0)?;
        let Some(start) = guest.machine.exact_if_possible(guest.engine, start)?.as_address() else {
            return Ok(None);
        };
        // The program may have written to the rest that it has been given.
        let name = self.name_at(start.base).filter(|_| !self.has_rest.contains(&start.base));
        let Some((name, &Asked::Free { text, .. })) = name.map(|name| (name, &self.asked[name])) else {
            return Ok(None);
        };
        let tail = text.plus(VALUE_BYTES);
        Ok((text..tail).contains(&start).then(|| Text { name: name.into(), start, tail }))
    }

    /// Finishes a call of `strlen`, if its model has stopped at the tail of a value.
    pub fn measure_tail(&self, guest: &mut Guest, stop: Stop) -> Result<(), Stop> {
        let (world, Stop::Fault(Fault::Unmodelled(Some(reached)))) = (guest.world, &stop) else {
            return Err(stop);
        };
        let Some(Text { name, start, tail }) = self.text_argument(guest)?.filter(|it| it.tail == *reached)
        else {
            return Err(stop);
        };
        let high = (LONGEST_ARGUMENT as u64).saturating_sub(VALUE_BYTES + name.len() as u64 + 2);
        let origin =
            Origin::number(Source::Env, format!("bytes_past_{VALUE_BYTES}({})", name.escape_ascii()));
        let rest = world.draw(origin, world.width, Domain { low: 0, high, alignment: 0 });
        guest.return_value(world.add(world.width, rest, tail.offset - start.offset))
    }

    /// Stands in for `strtol` or its kin on a value, with any result, any error and any end. Tells whether it has.
    pub fn parse_value(&mut self, guest: &mut Guest, parser: Parser) -> Result<bool, Stop> {
        if !self.has_luck() || !guest.machine.may_abstract(guest.engine, Abstraction::Setting) {
            return Ok(false);
        }
        let (world, Some(Text { name, start, tail })) = (guest.world, self.text_argument(guest)?) else {
            return Ok(false);
        };
        let length = tail.offset - start.offset;
        let is_as_drawn =
            guest.read(start, 1) == draw_variable(guest, &name, Setting::Byte(VALUE_BYTES - length));
        // A base that is not one leaves the end unset.
        let has_base = matches!(world.extract(guest.argument(2)?, 0, 32), Value::Number(0 | 2..=36));
        let Some(errno) = (is_as_drawn && has_base).then(|| errno_address(guest)).flatten() else {
            return Ok(false);
        };
        let (back, end_variable, call) = (guest.return_address()?, guest.argument(1)?, guest.machine.steps());
        let end_variable = match guest.is_null(end_variable)? {
            true => None,
            // The rest gets a region of its own, which must be free to lie where the real one does.
            false if world.stances.0.contains_key(&Source::Stack) => return Ok(false),
            false => Some(guest.stretch(end_variable, u64::from(world.word()), Usage::Write)?),
        };
        begin_abstraction(guest.engine, Abstraction::Setting)?;
        let within = |index, width: Width, most: u64| {
            world.value(stand_in(world, Abstraction::Setting, &[call, index], width, [0, most.into()]))
        };
        let any = |index, width| within(index, width, mask(width));
        if let Some(end_variable) = end_variable {
            let rest: Vec<_> = (0..VALUE_BYTES).map(|index| any(6 + index, 8)).collect();
            let rest = self.place_text(guest, &rest);
            self.has_rest.insert(tail.base);
            let near = world.add(world.width, start, within(0, world.width, length - 1));
            guest.write(end_variable, world.word(), world.select(world.width, any(1, 1), rest.into(), near));
        }
        let error = world.select(32, any(2, 1), Value::Number(ERANGE), Value::Number(EINVAL));
        let error = if guest.linux.is_musl { error } else { Value::Number(ERANGE) };
        let before = guest.read(errno, 4);
        guest.write(errno, 4, world.select(32, any(3, 1), error, before));
        guest.finish_call(back, any(4, world.width));
        if parser.size == Size::LongLong && world.width < 64 {
            guest.machine.set(guest.linux.registers.second_result, any(5, 32));
        }
        Ok(true)
    }
}
