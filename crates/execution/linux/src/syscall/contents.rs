//! The bytes of a file or a pipe, wherever they are kept.

use std::ops::Range;

use imbl::Vector;
use surely_machine::{Address, Stop, Value};
use surely_model::{Channel, ReasonKind};

use super::Failure;
use super::metadata::{SET_GROUP, SET_USER};
use crate::host::Resource;
use crate::task::{Task, unsupported};
use crate::vfs::{Data, HostFile, Id, Kind, Sharing};

/// The most bytes that one path keeps in files that it has written.
pub(super) const MOST_WRITTEN: u64 = 8 << 20;
const READING_MAPS: &str = "reading /proc/self/maps";

/// Bytes that can be read at any offset.
pub(super) enum Contents<'a> {
    Plain(&'a [u8]),
    Input,
    Written(Vector<Value>),
}

impl Contents<'_> {
    /// Whether some block holds only zeros, so that it need not be stored. The input is written whole.
    pub fn may_have_holes(&self) -> bool {
        const LEAST_BLOCK: usize = 1024;
        match self {
            Self::Plain(bytes) => bytes.chunks(LEAST_BLOCK).any(|block| block.iter().all(|&byte| byte == 0)),
            Self::Input => false,
            Self::Written(bytes) => (0..bytes.len()).step_by(LEAST_BLOCK).any(|start| {
                bytes.skip(start).iter().take(LEAST_BLOCK).all(|&byte| byte == Value::Number(0))
            }),
        }
    }
}

fn host_bytes(file: &HostFile) -> Result<&[u8], Stop> {
    let refusal = || unsupported(format_args!("{}, which is unreadable or too large,", file.path.display()));
    file.bytes().map_or_else(refusal, Ok)
}

pub(super) fn too_much_writing<T>() -> Result<T, Failure> {
    unsupported(format_args!("keeping more than {} MiB in files", MOST_WRITTEN >> 20))
}

impl Task<'_, '_> {
    pub(super) fn contents<'d>(&self, id: Id, data: &'d Data) -> Result<Contents<'d>, Stop> {
        if self.node(id).sharing == Sharing::Writable {
            return unsupported("using a file that has a shared, writable mapping");
        }
        Ok(match data {
            Data::Input => Contents::Input,
            Data::Host(file) => Contents::Plain(host_bytes(file)?),
            Data::Library(file) => Contents::Plain(file.contents()),
            Data::Fixed(bytes) => Contents::Plain(bytes),
            Data::Maps => return unsupported(READING_MAPS),
            Data::Written(_) => Contents::Written(self.process.written.get(id)),
        })
    }

    /// How many bytes can be read from a file, which for one of the kernel's is not what `stat` says.
    pub(super) fn size_of(&self, data: &Data) -> Result<Value, Stop> {
        Ok(match data {
            Data::Written(size) => Value::Number(*size),
            Data::Input => self.linux.script().input_size(self.world),
            Data::Host(file) => Value::Number(host_bytes(file)?.len() as u64),
            Data::Library(file) => Value::Number(file.contents().len() as u64),
            Data::Fixed(bytes) => Value::Number(bytes.len() as u64),
            Data::Maps => return unsupported(READING_MAPS),
        })
    }

    /// The size of a file or a pipe, and the position in it.
    pub(super) fn extent_of(&self, kind: &Kind, position: Value) -> Result<(Value, Value), Stop> {
        Ok(match *kind {
            Kind::File(ref data) => (self.size_of(data)?, position),
            Kind::Input(read) if self.linux.settings.channel == Channel::StandardInput => {
                (self.size_of(&Data::Input)?, Value::Number(read))
            }
            Kind::Pipe(length) => (Value::Number(length), Value::Number(0)),
            _ => (Value::Number(0), Value::Number(0)),
        })
    }

    /// The number that a file's size is, after forking if the trigger chooses it.
    pub(super) fn exact_size(&mut self, size: Value) -> Result<u64, Stop> {
        self.exact(size, self.greatest_size(size))
    }

    /// Asking for the input's length ends the head start, so no other file's size may do that.
    pub(super) fn greatest_size(&self, size: Value) -> u64 {
        size.as_number().unwrap_or_else(|| self.linux.script().input_length() as u64)
    }

    fn byte_of(&self, contents: &Contents<'_>, offset: u64) -> Value {
        match contents {
            Contents::Plain(bytes) => Value::Number(bytes[offset as usize].into()),
            Contents::Input => self.linux.script().input_byte(self.world, offset as usize),
            Contents::Written(bytes) => bytes[offset as usize],
        }
    }

    /// Copies from contents to memory that can take it.
    pub(super) fn copy_out(
        &mut self,
        contents: &Contents<'_>,
        offset: u64,
        to: Address,
        length: u64,
    ) -> Result<(), Stop> {
        self.in_pieces(to, length, |task, to, piece| {
            task.copy_piece(contents, offset + piece.start, to, piece.end - piece.start)
        })
    }

    fn copy_piece(&mut self, contents: &Contents<'_>, offset: u64, to: Address, length: u64) {
        let plain = match contents {
            Contents::Plain(bytes) => Some(*bytes),
            Contents::Input => self.linux.script().given_input().map(|bytes| bytes.as_slice()),
            Contents::Written(_) => None,
        };
        if let Some(bytes) = plain {
            return self.machine.memory.write_bytes(
                self.world,
                to,
                &bytes[offset as usize..][..length as usize],
            );
        }
        for index in 0..length {
            let byte = self.byte_of(contents, offset + index);
            self.machine.memory.write(self.world, to.plus(index), 1, byte);
        }
    }

    /// Up to `most` bytes from the start of a file, in a form that can be changed.
    pub(super) fn first_bytes(&mut self, id: Id, data: &Data, most: u64) -> Result<Vector<Value>, Failure> {
        let length = self.exact_size(self.size_of(data)?)?.min(most);
        self.bytes_of(id, data, 0..length)
    }

    /// The same for a range that lies within the file.
    pub(super) fn bytes_of(&self, id: Id, data: &Data, range: Range<u64>) -> Result<Vector<Value>, Failure> {
        match self.contents(id, data)? {
            Contents::Written(bytes) if range == (0..bytes.len() as u64) => Ok(bytes),
            _ if range.end - range.start > MOST_WRITTEN => too_much_writing(),
            contents => Ok(range.map(|offset| self.byte_of(&contents, offset)).collect()),
        }
    }

    /// Puts bytes into a file, which grows as far as they need.
    pub(super) fn overwrite(
        &mut self,
        id: Id,
        data: &Data,
        start: u64,
        new: Vector<Value>,
    ) -> Result<(), Failure> {
        let (mut bytes, start) = (self.first_bytes(id, data, u64::MAX)?, start as usize);
        bytes.extend((bytes.len()..start).map(|_| Value::Number(0)));
        for (offset, byte) in (start..).zip(new) {
            match bytes.get_mut(offset) {
                Some(old) => *old = byte,
                None => bytes.push_back(byte),
            }
        }
        self.replace_contents(id, bytes)
    }

    pub(super) fn replace_contents(&mut self, id: Id, bytes: Vector<Value>) -> Result<(), Failure> {
        let (node, written, size) = (self.node(id), &self.process.written, bytes.len() as u64);
        if node.sharing != Sharing::None || matches!(node.kind, Kind::File(Data::Fixed(_) | Data::Maps)) {
            return unsupported("changing a file that is mapped, or is the kernel's");
        }
        if node.permissions & (SET_USER | SET_GROUP) != 0 && !self.user().is_root() {
            return unsupported("changing a file that has a set-user or set-group bit");
        }
        if written.total() - written.get(id).len() as u64 + size > MOST_WRITTEN {
            return too_much_writing();
        }
        if size > self.linux.settings.host.limits.of(Resource::FILE_SIZE).soft {
            return Err(Stop::from(ReasonKind::FileSizeLimit).into());
        }
        self.process.written.set(id, bytes);
        self.change_contents(id, |node| node.kind = Kind::File(Data::Written(size)));
        Ok(())
    }
}
