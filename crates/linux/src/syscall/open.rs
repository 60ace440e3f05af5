//! Calls that take a path or describe a file. Only the loader is given files.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use surely_machine::{PAGE, Value};

use super::{Descriptor, Errno, Failure, Reply, SUCCESS};
use crate::process::Phase;
use crate::task::{Task, unsupported};

/// The usual limit on open descriptors.
const MOST_DESCRIPTORS: usize = 1024;

struct Status {
    inode: u64,
    mode: u16,
    size: u64,
}

impl Status {
    fn of(descriptor: &Descriptor) -> Self {
        const PIPE: u16 = 0o010_600;
        match descriptor {
            Descriptor::Input => Self { inode: 1, mode: PIPE, size: 0 },
            Descriptor::Output => Self { inode: 2, mode: PIPE, size: 0 },
            Descriptor::Random => Self { inode: 3, mode: 0o020_666, size: 0 },
            Descriptor::File { file, .. } => {
                Self { inode: 4 + file.id as u64, mode: 0o100_755, size: file.contents().len() as u64 }
            }
        }
    }
}

/// A structure of `length` bytes that is zero but for some fields.
fn structure(length: usize, fields: &[(usize, &[u8])]) -> Vec<u8> {
    let mut bytes = vec![0; length];
    for &(at, field) in fields {
        bytes[at..at + field.len()].copy_from_slice(field);
    }
    bytes
}

impl Task<'_, '_> {
    fn path(&mut self, pointer: Value) -> Result<PathBuf, Failure> {
        match self.string(pointer)? {
            Some(bytes) => Ok(OsStr::from_bytes(&bytes).into()),
            None => unsupported("a file name that varies from run to run"),
        }
    }

    /// Whether the loader is asking, rather than a library's constructor or the program.
    pub fn is_loader(&self) -> bool {
        self.process.shape.phase == Phase::Loading && self.linux.is_in_loader(self.machine)
    }

    pub(super) fn open(&mut self, path: Value, flags: Value) -> Reply {
        const CLOEXEC_LARGEFILE_NOCTTY_NONBLOCK: i32 = 0o2_000_000 | 0o100_000 | 0o400 | 0o4_000;
        let (path, only_reads) =
            (self.path(path)?, self.int(flags)? & !CLOEXEC_LARGEFILE_NOCTTY_NONBLOCK == 0);
        let descriptor = if only_reads && ["/dev/urandom", "/dev/random"].map(Path::new).contains(&&*path) {
            Descriptor::Random
        } else if only_reads && self.is_loader() {
            let known = self.linux.files.open(&self.linux.settings, &path).ok_or(Errno::NoEntry)?;
            Descriptor::File { file: Arc::clone(&known.file), position: 0 }
        } else {
            return unsupported(format_args!("opening {}", path.display()));
        };
        let descriptors = Arc::make_mut(&mut self.process.shape.descriptors);
        let index = descriptors.iter().position(Option::is_none).unwrap_or(descriptors.len());
        if index == MOST_DESCRIPTORS {
            return unsupported(format_args!("opening more than {MOST_DESCRIPTORS} files"));
        }
        descriptors.resize(descriptors.len().max(index + 1), None);
        descriptors[index] = Some(descriptor);
        Ok(Value::Number(index as u64))
    }

    /// The loader asks only for files of settings, such as `/etc/ld.so.preload`, and is given none.
    pub(super) fn access(&mut self, path: Value) -> Reply {
        let path = self.path(path)?;
        if self.is_loader() {
            Err(Errno::NoEntry.into())
        } else {
            unsupported(format_args!("looking for {}", path.display()))
        }
    }

    pub(super) fn readlink(&mut self, path: Value, buffer: Value, size: Value) -> Reply {
        let path = self.path(path)?;
        if path != Path::new("/proc/self/exe") {
            return unsupported(format_args!("reading the link {}", path.display()));
        }
        let size @ 1.. = self.int(size)? else { return Err(Errno::Invalid.into()) };
        let program = self.linux.files.program();
        let target = program.path.as_os_str().as_bytes();
        let target = &target[..target.len().min(size as usize)];
        self.write_bytes(buffer, target)?;
        Ok(Value::Number(target.len() as u64))
    }

    fn status(&mut self, number: Value, path: Value, flags: Value) -> Result<Status, Failure> {
        const EMPTY_PATH: i32 = 0x1000;
        let path = self.path(path)?;
        if path.as_os_str().is_empty() && self.int(flags)? & EMPTY_PATH != 0 && self.int(number)? >= 0 {
            Ok(Status::of(&self.descriptor(number)?.1))
        } else if self.is_loader() {
            // The loader asks only to skip folders in later searches, so each may as well exist.
            Ok(Status { inode: 0, mode: 0o040_755, size: 0 })
        } else {
            unsupported(format_args!("looking for {}", path.display()))
        }
    }

    pub(super) fn fstat(&mut self, number: Value, buffer: Value) -> Reply {
        let status = Status::of(&self.descriptor(number)?.1);
        self.write_stat(buffer, &status)
    }

    pub(super) fn fstatat(&mut self, number: Value, path: Value, buffer: Value, flags: Value) -> Reply {
        let status = self.status(number, path, flags)?;
        self.write_stat(buffer, &status)
    }

    fn write_stat(&mut self, buffer: Value, status: &Status) -> Reply {
        let [length, inode, links, mode, size, block_size] = match self.linux.abi.elf_machine {
            62 => [144, 8, 16, 24, 48, 56], 3 => [96, 88, 20, 16, 44, 52], 40 => [104, 96, 20, 16, 48, 56], _ => [128, 8, 20, 16, 48, 56] };
        let fields: [(usize, &[u8]); 5] = [
            (inode, &status.inode.to_le_bytes()),
            (links, &[1]),
            (mode, &status.mode.to_le_bytes()),
            (size, &status.size.to_le_bytes()),
            (block_size, &(PAGE as u32).to_le_bytes()),
        ];
        self.write_bytes(buffer, &structure(length, &fields))?;
        SUCCESS
    }

    pub(super) fn statx(&mut self, number: Value, path: Value, flags: Value, buffer: Value) -> Reply {
        const BASIC_FIELDS: u32 = 0x7ff;
        let status = self.status(number, path, flags)?;
        let fields: [(usize, &[u8]); 6] = [
            (0, &BASIC_FIELDS.to_le_bytes()),
            (4, &(PAGE as u32).to_le_bytes()),
            (16, &[1]),
            (28, &status.mode.to_le_bytes()),
            (32, &status.inode.to_le_bytes()),
            (40, &status.size.to_le_bytes()),
        ];
        self.write_bytes(buffer, &structure(256, &fields))?;
        SUCCESS
    }
}
