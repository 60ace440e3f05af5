//! Matching unknown text against a format, as glibc's `scanf` does.
//!
//! The place in the text is one condition for each byte, so only the success of a field forks, and the two
//! ends of a word.

use surely_ir::float::Format;
use surely_ir::{Width, mask};
use surely_machine::{Stop, Value, World};

use super::decimal::Decimal;
use super::format::{Directive, Field, Kind};
use super::{Notation, Reading, has_plain_numbers};
use crate::guest::{Guest, Operations, ZERO};
use crate::libc::{ERANGE, Libc, Locale};

/// A byte of the text, and the condition that the text has ended there. It is then zero.
pub(super) type Character = (Value, Value);

/// What is stored through one argument: values, each with its size in bytes.
pub(super) type Assignment = Vec<(Value, u8)>;

/// A text while it is being matched.
pub(super) struct Matcher<'w> {
    world: &'w World,
    /// It surely ends at the last.
    text: Vec<Character>,
    /// For each byte, the condition that it is the next.
    places: Vec<Value>,
    /// The condition that the end has been read.
    pub has_met_end: Value,
    pub errno: Value,
    /// What `errno` was when the end was first read. Each later attempt to read puts that back.
    errno_at_end: Value,
    pub assignments: Vec<Assignment>,
}

/// `None` if the format goes on.
type Matched = Result<Option<Halt>, Stop>;

/// Why a format was not matched to its end.
enum Halt {
    Mismatch,
    EndOfText,
    /// Only the real code can tell, as where the versions of the library disagree.
    Unknown,
}

impl<'w> Matcher<'w> {
    pub fn new(world: &'w World, mut text: Vec<Character>, errno: Value) -> Self {
        text.push((ZERO, true.into()));
        let places = (0..text.len()).map(|index| (index == 0).into()).collect();
        Self { world, text, places, has_met_end: ZERO, errno, errno_at_end: ZERO, assignments: Vec::new() }
    }

    /// What a function of the next byte's index comes to in each run.
    fn at_place(&self, width: Width, function: impl Fn(usize) -> Value) -> Value {
        let mut places = self.places.iter().enumerate().filter(|(_, is_next)| **is_next != ZERO);
        let first = places.next().map_or(ZERO, |(index, _)| function(index));
        places.fold(first, |others, (index, &is_next)| {
            self.world.select(width, is_next, function(index), others)
        })
    }

    /// How many bytes have been taken.
    pub fn taken(&self) -> Value {
        self.at_place(self.world.width, |index| Value::Number(index as u64))
    }

    /// Reads the next byte while `errno` seems to be `seen`, and returns the condition that there is none.
    fn peek(&mut self, seen: Value) -> Value {
        let world = self.world;
        let is_end = self.at_place(1, |index| self.text[index].1);
        self.errno = world.select(32, self.has_met_end, self.errno_at_end, self.errno);
        self.errno_at_end = world.select(32, self.has_met_end, self.errno_at_end, seen);
        self.has_met_end = world.either(self.has_met_end, is_end);
        is_end
    }

    fn advance(&mut self) {
        self.places.pop();
        self.places.insert(0, ZERO);
    }

    fn skip_spaces(&mut self) {
        let (world, mut is_skipping) = (self.world, ZERO);
        for (place, &(byte, _)) in self.places.iter_mut().zip(&self.text) {
            let is_here = world.either(*place, is_skipping);
            is_skipping = world.both(is_here, world.is_space(byte));
            *place = world.both(is_here, world.not(world.is_space(byte)));
        }
    }

    /// Moves past a number.
    fn read_number(&mut self, notation: Notation, width: Width, limit: Option<u16>) -> (Reading<'w>, Value) {
        let world = self.world;
        let (mut reading, mut count) = (Reading::new(world, width, notation), ZERO);
        let (mut is_going, mut ends_in_prefix) = (ZERO, ZERO);
        for (index, (place, &(byte, _))) in (0..).zip(self.places.iter_mut().zip(&self.text)) {
            let (is_here, was_prefix) = (world.either(*place, is_going), reading.is_after_prefix);
            let is_full = |limit: u16| world.equal(16, count, u64::from(limit));
            reading.begin(*place);
            is_going = reading.step(world.select(8, limit.map_or(ZERO, is_full), ZERO, byte), index);
            *place = world.both(is_here, world.not(is_going));
            ends_in_prefix = world.either(ends_in_prefix, world.both(*place, was_prefix));
            if limit.is_some() {
                count = world.add(16, count, is_going);
            }
        }
        (reading, ends_in_prefix)
    }

    /// Moves past a floating-point number. One that breaks off where it needs a digit counts as unusual.
    fn read_decimal(&mut self, format: Format) -> Decimal<'w> {
        let (world, mut decimal, mut is_going) = (self.world, Decimal::new(self.world, format), ZERO);
        for (index, (place, &(byte, _))) in (0..).zip(self.places.iter_mut().zip(&self.text)) {
            let (is_here, needs_digit) = (world.either(*place, is_going), decimal.needs_digit());
            decimal.begin(*place);
            is_going = decimal.step(byte, index);
            *place = world.both(is_here, world.not(is_going));
            decimal.is_unusual = world.either(decimal.is_unusual, world.both(*place, needs_digit));
        }
        decimal
    }
}

/// What `scanf` returns, unless only the real code can tell.
pub fn match_format(
    guest: &mut Guest,
    libc: &mut Libc,
    matcher: &mut Matcher,
    directives: &[Directive],
) -> Result<Option<Value>, Stop> {
    for (index, &directive) in directives.iter().enumerate() {
        let follows_spaces = index > 0 && directives[index - 1] == Directive::Spaces;
        let halt = match directive {
            Directive::Spaces => {
                matcher.skip_spaces();
                if index + 1 == directives.len() {
                    matcher.peek(matcher.errno);
                }
                None
            }
            Directive::Literal(wanted) => match_literal(guest, matcher, wanted)?,
            Directive::Field(field) => match_field(guest, libc, matcher, field, follows_spaces)?,
        };
        match halt {
            None => {}
            Some(Halt::Unknown) => return Ok(None),
            Some(Halt::EndOfText) if matcher.assignments.is_empty() => {
                return Ok(Some(Value::Number(mask(32))));
            }
            Some(Halt::EndOfText | Halt::Mismatch) => break,
        }
    }
    Ok(Some(Value::Number(matcher.assignments.len() as u64)))
}

fn match_literal(guest: &mut Guest, matcher: &mut Matcher, wanted: u8) -> Matched {
    let (world, is_end) = (guest.world, matcher.peek(matcher.errno));
    if guest.decide(matcher.at_place(1, |index| world.is(matcher.text[index].0, wanted)))? {
        matcher.advance();
        return Ok(None);
    }
    let tells = matcher.assignments.is_empty() && guest.decide(is_end)?;
    Ok(Some(if tells { Halt::EndOfText } else { Halt::Mismatch }))
}

fn match_field(
    guest: &mut Guest,
    libc: &mut Libc,
    matcher: &mut Matcher,
    field: Field,
    follows_spaces: bool,
) -> Matched {
    if follows_spaces || field.kind != Kind::Character {
        // Here `errno` is cleared for the while.
        let errno = matcher.errno;
        matcher.skip_spaces();
        matcher.peek(ZERO);
        matcher.errno = errno;
    }
    let is_end = matcher.peek(matcher.errno);
    if guest.decide(is_end)? {
        return Ok(Some(Halt::EndOfText));
    }
    // No run that is left has read the end.
    matcher.has_met_end = ZERO;
    let assignment = match field.kind {
        Kind::Character => {
            let byte = matcher.at_place(8, |index| matcher.text[index].0);
            matcher.advance();
            vec![(byte, 1)]
        }
        Kind::Word => match_word(guest, matcher, field.limit)?,
        Kind::Real(_) if !has_plain_numbers(guest, Locale::Current)? => return Ok(Some(Halt::Unknown)),
        Kind::Real(format) => {
            let decimal = matcher.read_decimal(format);
            matcher.peek(matcher.errno);
            match decimal.finish(guest, libc)? {
                None => return Ok(Some(Halt::Unknown)),
                Some(_) if guest.is_null(decimal.end)? => return Ok(Some(Halt::Mismatch)),
                Some(number) => vec![(number, format.width() / 8)],
            }
        }
        Kind::Number { notation, is_signed, width } => {
            let world = guest.world;
            let (reading, ends_in_prefix) =
                matcher.read_number(notation, width.max(world.width), field.limit);
            matcher.peek(matcher.errno);
            if guest.is_null(reading.end)? {
                return Ok(Some(Halt::Mismatch));
            } else if guest.decide(ends_in_prefix)? {
                return Ok(Some(Halt::Unknown));
            }
            let (number, overflows) = reading.finish(is_signed);
            matcher.errno = world.select(32, overflows, Value::Number(ERANGE), matcher.errno);
            vec![(world.extract(number, 0, width), width / 8)]
        }
    };
    matcher.assignments.extend(field.is_stored.then_some(assignment));
    Ok(None)
}

fn match_word(guest: &mut Guest, matcher: &mut Matcher, limit: Option<u16>) -> Result<Assignment, Stop> {
    let (world, start, mut word) = (matcher.world, guest.number(matcher.taken())? as usize, Vec::new());
    let most = limit.map_or(usize::MAX, usize::from);
    for &(byte, is_end) in matcher.text[start..].iter().take(most) {
        if guest.decide(world.either(is_end, world.is_space(byte)))? {
            break;
        }
        word.push((byte, 1));
    }
    matcher.places = (0..matcher.text.len()).map(|index| (index == start + word.len()).into()).collect();
    if word.len() < most {
        matcher.peek(matcher.errno);
    }
    word.push((ZERO, 1));
    Ok(word)
}
