//! Models of `mem*` and `str*`. The real ones fork on alignment, which is luck, and byte by byte.
//!
//! A model forks only to make its pointers exact, and where some runs would leave mapped memory.

use surely_ir::{BinaryOp, mask};
use surely_machine::{Address, Stop, Usage, Value};

use crate::task::{Task, unsupported};

/// The most bytes that one call moves.
const MOST_MOVED: u64 = 64 << 20;
/// The most bytes that a call may or may not touch, depending on the run. Longer spans fork by length.
const MOST_UNCERTAIN: u64 = 4096;
const NULL: Value = Value::Number(0);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum StringFunction {
    Memchr,
    Memcmp,
    Memmove,
    Mempcpy,
    Memset,
    Rawmemchr,
    Stpcpy,
    Strcat,
    Strchr,
    Strchrnul,
    Strcmp,
    Strcpy,
    Strlen,
    Strncmp,
    Strncpy,
    Strnlen,
    Strrchr,
}

/// What a scan has seen: for each byte at which it may end, the condition that it does and its result.
/// The last condition holds in all runs that get there.
type Endings = Vec<(Value, Value)>;

impl Task<'_, '_> {
    /// Stands in for the function that is about to start.
    pub fn string_function(&mut self, function: StringFunction) -> Result<(), Stop> {
        use StringFunction::*;
        let world = self.world;
        let add = |left, right| world.binary(BinaryOp::Add, world.width, left, right);
        let count = match function {
            Strlen => 1,
            Memchr | Memcmp | Memmove | Mempcpy | Memset | Strncmp | Strncpy => 3,
            _ => 2,
        };
        let mut arguments = [NULL; 3];
        for (index, argument) in arguments.iter_mut().enumerate().take(count) {
            *argument = self.argument(index)?;
        }
        let [first, second, third] = arguments;
        let byte = world.extract(second, 0, 8);
        let result = match function {
            Strlen => self.length(first, None)?,
            Strnlen => self.length(first, Some(second))?,
            Strchr => self.find(first, byte, None, |_| Some(NULL))?,
            Strchrnul => self.find(first, byte, None, Some)?,
            Memchr => self.find(first, byte, Some(third), |_| None)?,
            Rawmemchr => self.find(first, byte, None, |_| None)?,
            Strrchr => self.find_last(first, byte)?,
            Memcmp => self.difference([first, second], Some(third), false)?,
            Strcmp => self.difference([first, second], None, true)?,
            Strncmp => self.difference([first, second], Some(third), true)?,
            Memmove => self.copy(first, second, third).map(|()| first)?,
            Mempcpy => self.copy(first, second, third).map(|()| add(first, third))?,
            Memset => self.set(first, byte, third).map(|()| first)?,
            Strcpy => self.copy_string(first, second).map(|_| first)?,
            Stpcpy => add(first, self.copy_string(first, second)?),
            Strcat => {
                let end = add(first, self.length(first, None)?);
                self.copy_string(end, second).map(|_| first)?
            }
            Strncpy => self.copy_and_pad(first, second, third).map(|()| first)?,
        };
        // Read only now, since the function may have overwritten it.
        let back = self.return_address()?;
        self.finish_call(back, result);
        Ok(())
    }

    fn equal(&self, left: Value, right: Value) -> Value {
        self.world.binary(BinaryOp::Equal, 8, left, right)
    }

    fn either(&self, left: Value, right: Value) -> Value {
        self.world.binary(BinaryOp::Or, 1, left, right)
    }

    /// Reads the strings in step, up to a bound at which the result is `at_bound`. For the bytes at each
    /// index, `look` says whether the scan ends there, and with what.
    fn scan<const N: usize>(
        &mut self,
        pointers: [Value; N],
        bound: Option<(Value, Value)>,
        mut look: impl FnMut(&Self, [Value; N], u64) -> (Value, Value),
    ) -> Result<Value, Stop> {
        let world = self.world;
        if let Some((_, at_bound)) = bound.filter(|&(limit, _)| limit == NULL) {
            return Ok(at_bound);
        }
        let mut starts = pointers;
        for start in &mut starts {
            *start = self.machine.exact_if_possible(self.engine, *start)?;
        }
        // The runs that are still scanning.
        let (mut scanning, mut endings) = (self.machine.facts.clone(), Endings::new());
        let mut goes_on =
            |task: &mut Self, endings: &mut Endings, (ends, result): (Value, Value)| -> Result<bool, Stop> {
                if ends == NULL {
                    return Ok(true);
                }
                endings.push((ends, result));
                let rest = task.engine.solver.assume(
                    &scanning,
                    world.terms.not(world.term(ends, 1)),
                    task.engine.budget,
                )?;
                Ok(rest.map(|facts| scanning = facts).is_some())
            };
        for index in 0.. {
            if let Some((limit, at_bound)) = bound {
                let is_reached = world.binary(BinaryOp::Equal, world.width, limit, Value::Number(index));
                if !goes_on(self, &mut endings, (is_reached, at_bound))? {
                    break;
                }
            }
            let addresses = starts.map(|start| world.offset(start, index as i64));
            let is_too_long = endings.len() as u64 > MOST_UNCERTAIN || index > MOST_MOVED;
            if is_too_long || !addresses.iter().all(|&address| self.machine.is_plainly_readable(address)) {
                let has_ended = endings.iter().fold(NULL, |any, &(ends, _)| self.either(any, ends));
                if self.machine.decide(self.engine, has_ended)? {
                    break;
                } else if is_too_long {
                    return unsupported(format_args!(
                        "a string that may end at more than {MOST_UNCERTAIN} places"
                    ));
                }
            }
            let mut bytes = addresses;
            for byte in &mut bytes {
                *byte = self.machine.load(self.engine, *byte, 1)?;
            }
            let ending = look(self, bytes, index);
            if !goes_on(self, &mut endings, ending)? {
                break;
            }
        }
        let last = endings.pop().map_or(NULL, |(_, result)| result);
        Ok(endings
            .into_iter()
            .rfold(last, |later, (ends, result)| world.select(world.width, ends, result, later)))
    }

    fn length(&mut self, string: Value, limit: Option<Value>) -> Result<Value, Stop> {
        self.scan([string], limit.map(|limit| (limit, limit)), |task, [byte], index| {
            (task.equal(byte, NULL), Value::Number(index))
        })
    }

    /// The address of the first `wanted` byte. Given a terminator's address, `at_terminator` tells what
    /// the result is there, or that the search goes on.
    fn find(
        &mut self,
        start: Value,
        wanted: Value,
        limit: Option<Value>,
        at_terminator: impl Fn(Value) -> Option<Value>,
    ) -> Result<Value, Stop> {
        self.scan([start], limit.map(|limit| (limit, NULL)), |task, [byte], index| {
            let (is_wanted, here) = (task.equal(byte, wanted), task.world.offset(start, index as i64));
            match at_terminator(here) {
                Some(result) => (
                    task.either(is_wanted, task.equal(byte, NULL)),
                    task.world.select(task.world.width, is_wanted, here, result),
                ),
                None => (is_wanted, here),
            }
        })
    }

    fn find_last(&mut self, string: Value, wanted: Value) -> Result<Value, Stop> {
        let mut last = NULL;
        self.scan([string], None, |task, [byte], index| {
            last = task.world.select(
                task.world.width,
                task.equal(byte, wanted),
                task.world.offset(string, index as i64),
                last,
            );
            (task.equal(byte, NULL), last)
        })
    }

    fn difference(
        &mut self,
        strings: [Value; 2],
        limit: Option<Value>,
        ends_at_zero: bool,
    ) -> Result<Value, Stop> {
        self.scan(strings, limit.map(|limit| (limit, NULL)), |task, [left, right], _| {
            let world = task.world;
            let differs = world.binary(BinaryOp::NotEqual, 8, left, right);
            // Where the bytes are equal, a constant one says best whether both are zero.
            let either = if left.as_number().is_some() { left } else { right };
            let result = if task.linux.abi.comparisons_subtract {
                world.binary(BinaryOp::Subtract, 32, left, right)
            } else {
                world.select(
                    32,
                    world.binary(BinaryOp::Less, 8, left, right),
                    Value::Number(mask(32)),
                    differs,
                )
            };
            (if ends_at_zero { task.either(differs, task.equal(either, NULL)) } else { differs }, result)
        })
    }

    /// The start of `length` bytes that allow the usage, or the fault that the real function would meet.
    fn span(&mut self, pointer: Value, length: Value, usage: Usage) -> Result<Address, Stop> {
        let (address, beyond) = self.extent(pointer, length, usage)?;
        if let Some(beyond) = beyond {
            self.machine.address(self.engine, beyond, usage)?;
            return unsupported("a copy that runs from one mapping into another");
        }
        Ok(address)
    }

    /// The greatest value of a length, after forking until it is exact or at least small.
    fn most(&mut self, length: Value) -> Result<(Value, u64), Stop> {
        if length.as_number().is_none()
            && self.compare(length, BinaryOp::LessOrEqual, Value::Number(MOST_UNCERTAIN))?
        {
            return Ok((length, self.machine.greatest(self.engine, length)?));
        }
        match self.number(length)? {
            exact @ ..=MOST_MOVED => Ok((Value::Number(exact), exact)),
            _ => unsupported(format_args!("moving more than {} MiB at once", MOST_MOVED >> 20)),
        }
    }

    /// Stores the first `length` of the bytes, which there must be enough of.
    fn put(&mut self, to: Address, length: Value, bytes: impl IntoIterator<Item = Value>) {
        let (world, memory) = (self.world, &mut self.machine.memory);
        for (index, byte) in (0..).zip(bytes) {
            let value = match world.binary(BinaryOp::Less, world.width, Value::Number(index), length) {
                Value::Number(1) => byte,
                is_within => world.select(8, is_within, byte, memory.read(world, to.plus(index), 1)),
            };
            memory.write(world, to.plus(index), 1, value);
        }
    }

    fn bytes(&mut self, from: Address, count: u64) -> Vec<Value> {
        (0..count).map(|index| self.machine.memory.read(self.world, from.plus(index), 1)).collect()
    }

    fn copy(&mut self, to: Value, from: Value, length: Value) -> Result<(), Stop> {
        if self.is_null(length)? {
            return Ok(());
        }
        let (from, to) = (self.span(from, length, Usage::Read)?, self.span(to, length, Usage::Write)?);
        let (length, most) = self.most(length)?;
        if length.as_number().is_some() {
            self.machine.memory.copy(self.world, to, from, most);
        } else {
            let bytes = self.bytes(from, most);
            self.put(to, length, bytes);
        }
        Ok(())
    }

    fn set(&mut self, to: Value, byte: Value, length: Value) -> Result<(), Stop> {
        if self.is_null(length)? {
            return Ok(());
        }
        let to = self.span(to, length, Usage::Write)?;
        match (self.most(length)?, byte) {
            ((Value::Number(_), count), Value::Number(byte)) => {
                self.machine.memory.write_bytes(self.world, to, &vec![byte as u8; count as usize])
            }
            ((length, most), _) => self.put(to, length, (0..most).map(|_| byte)),
        }
        Ok(())
    }

    /// Copies a string with its terminator, and returns its length.
    fn copy_string(&mut self, to: Value, from: Value) -> Result<Value, Stop> {
        let length = self.length(from, None)?;
        self.copy(to, from, self.world.offset(length, 1))?;
        Ok(length)
    }

    fn copy_and_pad(&mut self, to: Value, from: Value, size: Value) -> Result<(), Stop> {
        if self.is_null(size)? {
            return Ok(());
        }
        let (world, length) = (self.world, self.length(from, Some(size))?);
        let (from, to) =
            (self.machine.address(self.engine, from, Usage::Read)?, self.span(to, size, Usage::Write)?);
        let ((size, most), longest) = (self.most(size)?, self.machine.greatest(self.engine, length)?);
        let is_copied = |index| world.binary(BinaryOp::Less, world.width, Value::Number(index), length);
        let copied = (0..)
            .zip(self.bytes(from, longest))
            .map(|(index, byte)| world.select(8, is_copied(index), byte, NULL));
        self.put(to, size, copied.chain(std::iter::repeat(NULL)).take(most as usize));
        Ok(())
    }
}
