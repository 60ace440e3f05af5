//! Files that may be pipes, whose other end is waited for only until a deadline.

use std::fs::{File, OpenOptions};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::{FileTypeExt, OpenOptionsExt};
use std::path::Path;
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::libc::{ENXIO, O_NONBLOCK};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

/// Linux has no way to wait for a FIFO's first reader for a limited time.
const BETWEEN_TRIES: Duration = Duration::from_millis(10);

/// When to stop waiting. By default, never.
#[derive(Clone, Copy, Debug, Default)]
pub struct Deadline(Option<Instant>);

impl Deadline {
    /// This long from now.
    pub fn after(limit: Option<Duration>) -> Self {
        Self(limit.and_then(|limit| Instant::now().checked_add(limit)))
    }

    /// This one or, if it is never, the other.
    pub fn or(self, other: Self) -> Self {
        Self(self.0.or(other.0))
    }

    /// The time that is left.
    pub fn left(self) -> Option<Duration> {
        self.0.map(|end| end.saturating_duration_since(Instant::now()))
    }
}

/// An open file. A read or a write that would go on past the deadline fails with [`ErrorKind::TimedOut`].
#[derive(Debug)]
pub struct Stream {
    file: File,
    deadline: Deadline,
}

impl Stream {
    /// Opens a file for reading.
    pub fn open(path: &Path, deadline: Deadline) -> io::Result<Self> {
        Ok(Self { file: OpenOptions::new().read(true).custom_flags(O_NONBLOCK).open(path)?, deadline })
    }

    /// This process's standard input, with no buffer that would read ahead.
    pub fn stdin(deadline: Deadline) -> io::Result<Self> {
        Ok(Self { file: io::stdin().as_fd().try_clone_to_owned()?.into(), deadline })
    }

    /// Opens a file for writing, and empties it.
    pub fn create(path: &Path, deadline: Deadline) -> io::Result<Self> {
        let is_fifo = || path.metadata().is_ok_and(|it| it.file_type().is_fifo());
        let mut options = OpenOptions::new();
        options.write(true).create(true).truncate(true).custom_flags(O_NONBLOCK);
        loop {
            match options.open(path) {
                Err(error) if error.raw_os_error() == Some(ENXIO) && is_fifo() => match deadline.left() {
                    Some(Duration::ZERO) => return Err(overdue(PollFlags::POLLOUT)),
                    _ => std::thread::sleep(BETWEEN_TRIES),
                },
                opened => return Ok(Self { file: opened?, deadline }),
            }
        }
    }

    /// All that is left of it, if that is no more than `limit` bytes.
    pub fn read_all(self, limit: usize) -> io::Result<Vec<u8>> {
        let too_large =
            || io::Error::other(format!("it is larger than the limit of {} MiB; cut it down", limit >> 20));
        let size = usize::try_from(self.file.metadata()?.len()).ok().filter(|&size| size <= limit);
        let mut bytes = Vec::with_capacity(size.ok_or_else(too_large)?);
        self.take(limit as u64 + 1).read_to_end(&mut bytes)?;
        if bytes.len() > limit { Err(too_large()) } else { Ok(bytes) }
    }

    /// At most `limit` bytes, from `offset` on.
    pub fn read_part(mut self, offset: u64, limit: usize) -> io::Result<Vec<u8>> {
        // A pipe can be read, but only from its start.
        if offset > 0 {
            self.file.seek(SeekFrom::Start(offset))?;
        }
        let mut bytes = Vec::new();
        self.take(limit as u64).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    /// Whether bytes wait in it, or come by the deadline. None is consumed. A terminal or a device has none.
    pub fn has_data(mut self) -> io::Result<bool> {
        let metadata = self.file.metadata()?;
        match metadata.file_type() {
            kind if kind.is_file() => Ok(self.file.stream_position()? < metadata.len()),
            kind if kind.is_fifo() => Ok(self.poll(PollFlags::POLLIN)?.contains(PollFlags::POLLIN)),
            // A socket counts as readable at its end too. Peeking works alike for every family.
            kind if kind.is_socket() && self.poll(PollFlags::POLLIN)?.contains(PollFlags::POLLIN) => {
                Ok(std::net::TcpStream::from(std::os::fd::OwnedFd::from(self.file)).peek(&mut [0])? > 0)
            }
            _ => Ok(false),
        }
    }

    /// The events that have come by the deadline.
    fn poll(&self, wanted: PollFlags) -> io::Result<PollFlags> {
        loop {
            let limit = self.deadline.left().map(|left| left.try_into().unwrap_or(PollTimeout::MAX));
            let mut watched = [PollFd::new(self.file.as_fd(), wanted)];
            match poll(&mut watched, limit.unwrap_or(PollTimeout::NONE)) {
                Ok(_) => return Ok(watched[0].revents().unwrap_or(wanted)),
                Err(Errno::EINTR) => {}
                Err(errno) => return Err(errno.into()),
            }
        }
    }

    /// Waiting comes first, since a FIFO that has had no writer yet reads as if it had ended.
    fn when_ready(
        &self,
        wanted: PollFlags,
        mut transfer: impl FnMut(&File) -> io::Result<usize>,
    ) -> io::Result<usize> {
        while !self.poll(wanted)?.is_empty() {
            match transfer(&self.file) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                done => return done,
            }
        }
        Err(overdue(wanted))
    }
}

fn overdue(wanted: PollFlags) -> io::Error {
    let other_end = if wanted == PollFlags::POLLIN { "writer" } else { "reader" };
    let text = format!("time ran out while waiting for its {other_end}; start one, or raise --timeout");
    io::Error::new(ErrorKind::TimedOut, text)
}

impl Read for Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.when_ready(PollFlags::POLLIN, |mut file| file.read(buffer))
    }
}

impl Write for Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.when_ready(PollFlags::POLLOUT, |mut file| file.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
