//! Reading and writing descriptors.

use std::sync::Arc;

use surely_ir::BinaryOp;
use surely_machine::{File, Usage, Value};

use super::{Errno, Failure, Reply, SUCCESS};
use crate::process::Phase;
use crate::task::{Task, unsupported};

/// The most random bytes that one call is given.
const MOST_RANDOM: u64 = 1 << 20;
/// The kernel's limit on the buffers of one `writev`.
const MOST_BUFFERS: i32 = 1024;
/// How much of the loader's complaint is kept.
const MOST_LOADER_OUTPUT: u64 = 1024;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Descriptor {
    /// A pipe that holds the whole input.
    Input,
    /// A pipe whose reader takes everything.
    Output,
    Random,
    /// A file that the loader has opened.
    File {
        file: Arc<File>,
        position: u64,
    },
}

impl Task<'_, '_> {
    pub(super) fn descriptor(&mut self, number: Value) -> Result<(usize, Descriptor), Failure> {
        let count = Value::Number(self.process.shape.descriptors.len() as u64);
        if !self.compare(self.world.extract(number, 0, 32), BinaryOp::Less, count)? {
            return Err(Errno::BadDescriptor.into());
        }
        let index = self.int(number)? as usize;
        Ok((index, self.process.shape.descriptors[index].clone().ok_or(Errno::BadDescriptor)?))
    }

    pub(super) fn close(&mut self, number: Value) -> Reply {
        let (index, _) = self.descriptor(number)?;
        Arc::make_mut(&mut self.process.shape.descriptors)[index] = None;
        SUCCESS
    }

    /// The smaller of a count and what is available.
    fn at_most(&mut self, count: Value, available: u64) -> Result<u64, Failure> {
        Ok(if self.compare(count, BinaryOp::Less, Value::Number(available))? {
            self.number(count)?
        } else {
            available
        })
    }

    /// Stores `length` bytes, each of which `byte` gives.
    fn fill(&mut self, buffer: Value, length: u64, mut byte: impl FnMut(&mut Self, u64) -> Value) -> Reply {
        if length > 0 {
            let address = self.buffer(buffer, Value::Number(length), Usage::Write)?;
            for index in 0..length {
                let value = byte(self, index);
                self.machine.memory.write(self.world, address.plus(index), 1, value);
            }
        }
        Ok(Value::Number(length))
    }

    pub(super) fn read(&mut self, number: Value, buffer: Value, count: Value) -> Reply {
        match self.descriptor(number)? {
            (_, Descriptor::Input) => {
                let start = self.process.shape.input_read;
                let length =
                    self.at_most(count, (self.linux.settings.script.input_length() - start) as u64)?;
                let result = self.fill(buffer, length, |task, index| {
                    task.linux.settings.script.input_byte(task.world, start + index as usize)
                })?;
                self.process.shape.input_read += length as usize;
                Ok(result)
            }
            (_, Descriptor::Output) => Err(Errno::BadDescriptor.into()),
            (_, Descriptor::Random) => self.fill_randomly(buffer, count),
            (index, Descriptor::File { file, position }) => {
                let length = self.read_file(&file, position, buffer, count)?;
                Arc::make_mut(&mut self.process.shape.descriptors)[index] =
                    Some(Descriptor::File { file, position: position + length });
                Ok(Value::Number(length))
            }
        }
    }

    pub(super) fn pread(&mut self, number: Value, buffer: Value, count: Value, position: Value) -> Reply {
        match self.descriptor(number)?.1 {
            Descriptor::Input | Descriptor::Output => Err(Errno::NotSeekable.into()),
            Descriptor::Random => self.fill_randomly(buffer, count),
            Descriptor::File { file, .. } => {
                let position = self.number(position)?;
                self.read_file(&file, position, buffer, count).map(Value::Number)
            }
        }
    }

    fn read_file(&mut self, file: &File, position: u64, buffer: Value, count: Value) -> Result<u64, Failure> {
        let rest = file.contents().get(position as usize..).unwrap_or_default();
        let length = self.at_most(count, rest.len() as u64)?;
        self.write_bytes(buffer, &rest[..length as usize])?;
        Ok(length)
    }

    pub(super) fn getrandom(&mut self, buffer: Value, count: Value, flags: Value) -> Reply {
        const RANDOM_AND_INSECURE: i32 = 6;
        let flags = self.int(flags)?;
        if flags & !7 != 0 || flags & RANDOM_AND_INSECURE == RANDOM_AND_INSECURE {
            return Err(Errno::Invalid.into());
        }
        self.fill_randomly(buffer, count)
    }

    fn fill_randomly(&mut self, buffer: Value, count: Value) -> Reply {
        match self.at_most(count, MOST_RANDOM + 1)? {
            length @ ..=MOST_RANDOM => self.fill(buffer, length, |task, _| task.random_byte()),
            _ => unsupported(format_args!("asking for more than {MOST_RANDOM} random bytes at once")),
        }
    }

    pub(super) fn write(&mut self, number: Value, buffer: Value, count: Value) -> Reply {
        self.check_output(number)?;
        self.emit(buffer, count)
    }

    pub(super) fn writev(&mut self, number: Value, buffers: Value, count: Value) -> Reply {
        self.check_output(number)?;
        let count @ 0..=MOST_BUFFERS = self.int(count)? else { return Err(Errno::Invalid.into()) };
        let mut total = Value::Number(0);
        for index in 0..count as u64 {
            let (buffer, length) =
                (self.load_word(buffers, 2 * index)?, self.load_word(buffers, 2 * index + 1)?);
            match self.emit(buffer, length) {
                Err(Failure::Errno(_)) if index > 0 => {
                    return unsupported("a `writev` that faults part of the way");
                }
                written => total = self.world.binary(BinaryOp::Add, self.world.width, total, written?),
            }
        }
        Ok(total)
    }

    fn check_output(&mut self, number: Value) -> Result<(), Failure> {
        if self.descriptor(number)?.1 == Descriptor::Output {
            Ok(())
        } else {
            Err(Errno::BadDescriptor.into())
        }
    }

    fn emit(&mut self, buffer: Value, count: Value) -> Reply {
        if !self.is_null(count)? {
            let address = self.buffer(buffer, count, Usage::Read)?;
            if let (Phase::Loading, Value::Number(count)) = (self.process.shape.phase, count) {
                let mut output = self.linux.loader_output.lock();
                let room = MOST_LOADER_OUTPUT.saturating_sub(output.len() as u64);
                let bytes = (0..count.min(room))
                    .map(|index| self.machine.memory.read(self.world, address.plus(index), 1));
                output.extend(bytes.filter_map(Value::as_number).map(|byte| byte as u8));
            }
        }
        Ok(count)
    }

    pub(super) fn lseek(&mut self, number: Value) -> Reply {
        match self.descriptor(number)?.1 {
            Descriptor::Input | Descriptor::Output => Err(Errno::NotSeekable.into()),
            Descriptor::Random | Descriptor::File { .. } => unsupported("seeking in a file"),
        }
    }

    pub(super) fn ioctl(&mut self, number: Value, request: Value) -> Reply {
        const TCGETS: i32 = 0x5401;
        const TIOCGWINSZ: i32 = 0x5413;
        match (self.descriptor(number)?.1, self.int(request)?) {
            (Descriptor::Random, TCGETS | TIOCGWINSZ) => Err(Errno::Invalid.into()),
            (_, TCGETS | TIOCGWINSZ) => Err(Errno::NotTerminal.into()),
            (_, request) => unsupported(format_args!("`ioctl` {request:#x}")),
        }
    }
}
