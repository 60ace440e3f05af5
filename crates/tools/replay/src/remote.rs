//! The little of GDB's remote protocol that it takes to watch a program in qemu-user.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::net::UnixStream;

/// Far more than the longest packet that qemu sends.
const LONGEST_PACKET: u64 = 1 << 16;

/// A connection to a program that is stopped, except during [`Remote::resume`].
pub struct Remote(BufReader<UnixStream>);

impl Remote {
    /// Speaks to whatever is at the other end.
    pub fn new(stream: UnixStream) -> Self {
        Self(BufReader::new(stream))
    }

    /// Runs it, with `signal` unless that is zero, until it gets a signal or ends. The numbers are GDB's own.
    pub fn resume(&mut self, signal: u8) -> io::Result<Option<u8>> {
        let reply = self.ask(&if signal == 0 { "c".into() } else { format!("C{signal:02x}") })?;
        match &reply[..] {
            [b'S' | b'T', high, low, ..] => Ok(bytes_of(&[*high, *low])?.pop()),
            [b'W' | b'X', ..] => Ok(None),
            _ => Err(unexpected()),
        }
    }

    /// Makes it stop before the instruction at `address`.
    pub fn set_breakpoint(&mut self, address: u64) -> io::Result<()> {
        self.order(&format!("Z0,{address:x},4"))
    }

    pub(crate) fn clear_breakpoint(&mut self, address: u64) -> io::Result<()> {
        self.order(&format!("z0,{address:x},4"))
    }

    /// The general registers of the thread that stopped, end to end.
    pub fn registers(&mut self) -> io::Result<Vec<u8>> {
        bytes_of(&self.ask("g")?)
    }

    pub(crate) fn set_registers(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.order(&format!("G{}", hex::encode(bytes)))
    }

    /// What Linux tells a new process about itself.
    pub fn auxiliary_vector(&mut self) -> io::Result<Vec<u8>> {
        let mut reply = self.ask("qXfer:auxv:read::0,400")?.into_iter();
        reply.next().filter(|kind| b"lm".contains(kind)).ok_or_else(unexpected)?;
        let unescaped = || {
            reply.next().and_then(|byte| if byte == b'}' { Some(reply.next()? ^ 0x20) } else { Some(byte) })
        };
        Ok(std::iter::from_fn(unescaped).collect())
    }

    fn order(&mut self, request: &str) -> io::Result<()> {
        if self.ask(request)? == b"OK" { Ok(()) } else { Err(unexpected()) }
    }

    fn ask(&mut self, request: &str) -> io::Result<Vec<u8>> {
        let checksum = request.bytes().fold(0, u8::wrapping_add);
        self.0.get_mut().write_all(format!("${request}#{checksum:02x}").as_bytes())?;
        let (mut packet, mut reply) = (self.0.by_ref().take(LONGEST_PACKET), Vec::new());
        packet.skip_until(b'$')?;
        packet.read_until(b'#', &mut reply)?;
        // A local socket damages nothing, so the checksum is only skipped.
        packet.read_exact(&mut [0; 2])?;
        reply.pop();
        self.0.get_mut().write_all(b"+")?;
        Ok(reply)
    }
}

fn bytes_of(digits: &[u8]) -> io::Result<Vec<u8>> {
    hex::decode(digits).map_err(|_| unexpected())
}

pub(crate) fn unexpected() -> io::Error {
    io::Error::other("qemu gave an unexpected reply; it must be version 6 or later")
}
