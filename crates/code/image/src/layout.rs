//! What a loader reads of a file, whatever its format.

use std::path::PathBuf;

use crate::{ImageError, elf, pe};

/// The unit in which segments are mapped.
pub const PAGE_SIZE: u64 = 4096;

/// The kind of executable file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Format {
    /// That of Linux, and of most firmware.
    Elf,
    /// That of Windows: PE32 or PE32+.
    Pe,
}

/// The processor that a file is built for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Machine {
    /// 64-bit x86.
    X86_64,
    /// 32-bit x86.
    X86,
    /// 32-bit little-endian ARM, in either instruction set.
    Arm,
    /// 64-bit little-endian ARM.
    AArch64,
    /// 64-bit little-endian RISC-V.
    RiscV64,
}

impl Machine {
    /// The address of the instruction that a code pointer leads to. On ARM, bit 0 only selects Thumb.
    pub fn code_address(self, pointer: u64) -> u64 {
        if self == Self::Arm { pointer & !1 } else { pointer }
    }

    /// On x86-64, the ABI keeps even a kernel out of the last 16 MiB.
    fn address_space_size(self) -> u64 {
        if matches!(self, Self::X86 | Self::Arm) { 1 << 32 } else { u64::MAX << 24 }
    }

    pub(crate) fn user_space_size(self) -> u64 {
        match self {
            Self::X86_64 | Self::RiscV64 => 1 << 47,
            Self::AArch64 => 1 << 48,
            Self::X86 | Self::Arm => 1 << 32,
        }
    }
}

/// A part of the file that is mapped into memory. It is never empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Segment {
    /// Where it starts in memory.
    pub address: u64,
    /// Its size in memory. What the file does not fill is zero.
    pub memory_size: u64,
    /// Where it starts in the file. In a file that Linux can start, that is congruent to `address` modulo
    /// the page, unless `file_size` is zero.
    pub file_offset: u64,
    /// How many of its bytes come from the file.
    pub file_size: u64,
    /// Whether it may be read.
    pub readable: bool,
    /// Whether it may be written.
    pub writable: bool,
    /// Whether it may be executed.
    pub executable: bool,
}

impl Segment {
    /// The address just past it.
    pub fn end(&self) -> u64 {
        self.address + self.memory_size
    }

    /// Whether `address` lies in it.
    pub fn contains(&self, address: u64) -> bool {
        (self.address..self.end()).contains(&address)
    }

    /// Where the file's byte at `offset` is mapped, if this segment maps it.
    pub fn address_of(&self, offset: u64) -> Option<u64> {
        let distance = offset.checked_sub(self.file_offset)?;
        (distance < self.file_size).then(|| self.address + distance)
    }

    pub(crate) fn validate(&self, machine: Machine, file_size: u64) -> Result<(), ImageError> {
        let fits = |start: u64, size, limit| start.checked_add(size).is_some_and(|end| end <= limit);
        if self.file_size > self.memory_size {
            Err(ImageError::Damaged("a segment is larger in the file than in memory"))
        } else if !fits(self.address, self.memory_size, machine.address_space_size()) {
            Err(ImageError::Damaged("a segment lies outside the address space"))
        } else if self.file_size > 0 && !fits(self.file_offset, self.file_size, file_size) {
            Err(ImageError::Truncated)
        } else {
            Ok(())
        }
    }
}

/// The program headers in memory, as `AT_PHDR`, `AT_PHENT` and `AT_PHNUM` describe them. All zero in PE.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ProgramHeaders {
    /// Where they are mapped; zero if no segment maps them.
    pub address: u64,
    /// The size of one.
    pub entry_size: u64,
    /// How many there are.
    pub count: u64,
}

#[derive(Debug)]
pub(crate) struct Layout {
    pub format: Format,
    pub machine: Machine,
    pub position_independent: bool,
    /// With its Thumb bit.
    pub entry: u64,
    pub interpreter: Option<PathBuf>,
    pub segments: Vec<Segment>,
    pub stored_copies: Vec<Segment>,
    /// Why Linux cannot map the segments. Firmware and kernels need not keep its rules.
    pub unmappable: Option<&'static str>,
    pub program_headers: ProgramHeaders,
    /// The greatest that a segment asks for: a power of two, and at least a page.
    pub alignment: u64,
    pub executable_stack: bool,
    pub executable_data: bool,
}

impl Layout {
    pub fn parse(bytes: &[u8]) -> Result<Self, ImageError> {
        match bytes {
            [] => Err(ImageError::Empty),
            [b'#', b'!', ..] => Err(ImageError::Script),
            [0x7f, b'E', b'L', b'F', ..] => elf::layout(bytes),
            [b'M', b'Z', ..] => pe::layout(bytes),
            _ => Err(ImageError::UnknownFormat),
        }
    }
}

/// The segments that are not empty, in ascending order, if they are disjoint and inside the file.
pub(crate) fn loadable(
    all: impl Iterator<Item = Segment>,
    machine: Machine,
    file_size: u64,
) -> Result<Vec<Segment>, ImageError> {
    let mut segments: Vec<Segment> = Vec::new();
    for segment in all {
        segment.validate(machine, file_size)?;
        segments.extend((segment.memory_size > 0).then_some(segment));
    }
    segments.sort_by_key(|segment| segment.address);
    if !segments.is_sorted_by(|first, second| first.end() <= second.address) {
        return Err(ImageError::Damaged("its segments overlap"));
    }
    if segments.is_empty() {
        return Err(ImageError::Damaged("it has nothing to load"));
    }
    Ok(segments)
}
