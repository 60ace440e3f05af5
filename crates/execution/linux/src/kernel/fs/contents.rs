//! The bytes of a file or a pipe, wherever they are kept.

use std::ops::Range;

use imbl::Vector;
use surely_machine::{Address, Stop, Value};
use surely_model::{Channel, ReasonKind};

use super::{SET_GROUP, SET_USER, change_contents};
use crate::Linux;
use crate::guest::{Guest, ZERO, unsupported};
use crate::host::Resource;
use crate::kernel::vfs::{Data, HostFile, Id, Kind, Sharing};
use crate::kernel::{Errno, Kernel, Reply};

/// The most bytes that one path keeps in files that it has written.
pub const MOST_WRITTEN: u64 = 8 << 20;
const READING_MAPS: &str = "reading /proc/self/maps";

pub type Bytes = Vector<Value>;

/// Bytes that can be read at any offset.
pub(crate) enum Contents<'a> {
    Plain(&'a [u8]),
    Input,
    Written(Vector<Value>),
}

impl Contents<'_> {
    fn byte(&self, linux: &Linux, offset: u64) -> Value {
        match self {
            Self::Plain(bytes) => Value::Number(bytes[offset as usize].into()),
            Self::Input => linux.script().input.byte(linux.world(), offset as usize),
            Self::Written(bytes) => bytes[offset as usize],
        }
    }

    /// Copies some of them to memory that can take it.
    pub fn copy_out(&self, guest: &mut Guest, offset: u64, to: Address, length: u64) -> Result<(), Stop> {
        let linux = guest.linux;
        guest.in_pieces(to, length, |guest, to, piece| {
            let (first, end) = (offset + piece.start, offset + piece.end);
            let plain = match self {
                Self::Plain(bytes) => Some(*bytes),
                Self::Input => linux.script().input.given().map(|bytes| bytes.as_slice()),
                Self::Written(_) => None,
            };
            match plain {
                Some(bytes) => {
                    guest.machine.memory.write_bytes(guest.world, to, &bytes[first as usize..end as usize])
                }
                None => (first..end).for_each(|at| guest.write(to.plus(at - first), 1, self.byte(linux, at))),
            }
        })
    }

    /// The bytes in a range.
    pub fn values(&self, guest: &Guest, range: Range<u64>) -> Vec<Value> {
        range.map(|offset| self.byte(guest.linux, offset)).collect()
    }

    /// Whether some block holds only zeros, so that it need not be stored. The input is written whole.
    pub fn may_have_holes(&self) -> bool {
        const LEAST_BLOCK: usize = 1024;
        match self {
            Self::Plain(bytes) => bytes.chunks(LEAST_BLOCK).any(|block| block.iter().all(|&byte| byte == 0)),
            Self::Input => false,
            Self::Written(bytes) => (0..bytes.len())
                .step_by(LEAST_BLOCK)
                .any(|start| bytes.skip(start).iter().take(LEAST_BLOCK).all(|&byte| byte == ZERO)),
        }
    }
}

fn host_bytes(file: &HostFile) -> Result<&[u8], Stop> {
    let refusal = || unsupported(format_args!("{}, which is unreadable or too large,", file.path.display()));
    file.bytes().map_or_else(refusal, Ok)
}

pub fn too_much_writing<T>() -> Reply<T> {
    unsupported(format_args!("keeping more than {} MiB in files", MOST_WRITTEN >> 20))
}

pub fn contents_of<'d>(kernel: &Kernel, id: Id, data: &'d Data) -> Result<Contents<'d>, Stop> {
    if kernel.node(id).sharing == Sharing::Writable {
        return unsupported("using a file that has a shared, writable mapping");
    }
    Ok(match data {
        Data::Input => Contents::Input,
        Data::Host(file) => Contents::Plain(host_bytes(file)?),
        Data::Library(file) => Contents::Plain(file.contents()),
        Data::Fixed(bytes) => Contents::Plain(bytes),
        Data::Maps => return unsupported(READING_MAPS),
        Data::Written(_) => Contents::Written(kernel.written.get(id)),
    })
}

/// How many bytes can be read from a file, which for one of the kernel's is not what `stat` says.
pub fn size_of(kernel: &Kernel, data: &Data) -> Result<Value, Stop> {
    Ok(match data {
        Data::Written(size) => Value::Number(*size),
        Data::Input => kernel.linux.script().input.size(kernel.world),
        Data::Host(file) => Value::Number(host_bytes(file)?.len() as u64),
        Data::Library(file) => Value::Number(file.contents().len() as u64),
        Data::Fixed(bytes) => Value::Number(bytes.len() as u64),
        Data::Maps => return unsupported(READING_MAPS),
    })
}

/// The size of a file or a pipe, and the position in it.
pub fn extent_of(kernel: &Kernel, kind: &Kind, position: Value) -> Result<(Value, Value), Stop> {
    Ok(match *kind {
        Kind::File(ref data) => (size_of(kernel, data)?, position),
        Kind::Input(read) if kernel.linux.settings.channel == Channel::StandardInput => {
            (size_of(kernel, &Data::Input)?, read)
        }
        Kind::Pipe(length) => (Value::Number(length), ZERO),
        _ => (ZERO, ZERO),
    })
}

/// The number that a file's size is, after forking if the trigger chooses it.
pub fn exact_size(guest: &mut Guest, kernel: &Kernel, data: &Data) -> Result<u64, Stop> {
    let size = size_of(kernel, data)?;
    guest.exact(size, greatest_size(kernel, size))
}

/// Asking for the input's length ends the head start, so no other file's size may do that.
pub fn greatest_size(kernel: &Kernel, size: Value) -> u64 {
    size.as_number().unwrap_or_else(|| kernel.linux.script().input.max_size() as u64)
}

/// Up to `most` bytes from the start of a file, in a form that can be changed.
pub fn first_bytes(guest: &mut Guest, kernel: &Kernel, id: Id, data: &Data, most: u64) -> Reply<Bytes> {
    let length = exact_size(guest, kernel, data)?.min(most);
    bytes_of(kernel, id, data, 0..length)
}

/// The same for a range that lies within the file.
pub fn bytes_of(kernel: &Kernel, id: Id, data: &Data, range: Range<u64>) -> Reply<Bytes> {
    match contents_of(kernel, id, data)? {
        Contents::Written(bytes) if range == (0..bytes.len() as u64) => Ok(bytes),
        _ if range.end - range.start > MOST_WRITTEN => too_much_writing(),
        contents => Ok(range.map(|offset| contents.byte(kernel.linux, offset)).collect()),
    }
}

/// Puts bytes into a file, which grows as far as they need.
pub fn overwrite(guest: &mut Guest, kernel: &mut Kernel, id: Id, start: u64, new: Bytes) -> Reply<()> {
    let Kind::File(data) = &kernel.node(id).kind else { return Err(Errno::Invalid.into()) };
    let (mut bytes, start) = (first_bytes(guest, kernel, id, data, u64::MAX)?, start as usize);
    bytes.extend((bytes.len()..start).map(|_| ZERO));
    for (offset, byte) in (start..).zip(new) {
        match bytes.get_mut(offset) {
            Some(old) => *old = byte,
            None => bytes.push_back(byte),
        }
    }
    replace_contents(guest, kernel, id, bytes)
}

pub fn replace_contents(guest: &mut Guest, kernel: &mut Kernel, id: Id, bytes: Vector<Value>) -> Reply<()> {
    let (node, written, size) = (kernel.node(id), &kernel.written, bytes.len() as u64);
    if node.sharing != Sharing::None || matches!(node.kind, Kind::File(Data::Fixed(_) | Data::Maps)) {
        return unsupported("changing a file that is mapped, or is the kernel's");
    }
    if node.permissions & (SET_USER | SET_GROUP) != 0 && !kernel.user().is_root() {
        return unsupported("changing a file that has a set-user or set-group bit");
    }
    if written.total() - written.get(id).len() as u64 + size > MOST_WRITTEN {
        return too_much_writing();
    }
    if size > guest.linux.settings.host.limits.of(Resource::FILE_SIZE).soft {
        return Err(Stop::from(ReasonKind::FileSizeLimit).into());
    }
    kernel.written.set(id, bytes);
    change_contents(guest, kernel, id, |node| node.kind = Kind::File(Data::Written(size)));
    Ok(())
}
