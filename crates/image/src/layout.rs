//! What the kernel reads of an ELF file: the file header and the program headers.

use std::path::PathBuf;

use object::read::elf::{FileHeader, ProgramHeader};
use object::{Endianness, elf};

use crate::ImageError;

/// The unit in which segments are mapped.
pub const PAGE_SIZE: u64 = 4096;

/// The processor that a file is built for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Machine {
    /// 64-bit x86.
    X86_64,
    /// 32-bit x86.
    X86,
}

impl Machine {
    fn address_space_size(self) -> u64 {
        match self {
            Self::X86_64 => 1 << 47,
            Self::X86 => 1 << 32,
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
    /// Where it starts in the file: congruent to `address` modulo the page, unless `file_size` is zero.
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

    fn validate(&self, machine: Machine, file_size: u64) -> Result<(), ImageError> {
        let fits = |start: u64, size, limit| start.checked_add(size).is_some_and(|end| end <= limit);
        if self.file_size > self.memory_size {
            Err(ImageError::Damaged("a segment is larger in the file than in memory"))
        } else if !fits(self.address, self.memory_size, machine.address_space_size()) {
            Err(ImageError::Damaged("a segment lies outside the address space"))
        } else if self.file_size == 0 {
            Ok(())
        } else if !fits(self.file_offset, self.file_size, file_size) {
            Err(ImageError::Truncated)
        } else if self.address % PAGE_SIZE != self.file_offset % PAGE_SIZE {
            Err(ImageError::Damaged("a segment is not aligned with its place in the file"))
        } else {
            Ok(())
        }
    }
}

/// The program headers in memory, as `AT_PHDR`, `AT_PHENT` and `AT_PHNUM` describe them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
    pub machine: Machine,
    pub position_independent: bool,
    pub entry: u64,
    pub interpreter: Option<PathBuf>,
    pub segments: Vec<Segment>,
    pub program_headers: ProgramHeaders,
    pub executable_stack: bool,
}

impl Layout {
    pub fn parse(bytes: &[u8]) -> Result<Self, ImageError> {
        match bytes {
            [] => Err(ImageError::Empty),
            [b'#', b'!', ..] => Err(ImageError::Script),
            [0x7f, b'E', b'L', b'F', class @ ..] => match class.first() {
                Some(&elf::ELFCLASS32) => Self::parse_class::<elf::FileHeader32<Endianness>>(bytes),
                Some(&elf::ELFCLASS64) => Self::parse_class::<elf::FileHeader64<Endianness>>(bytes),
                Some(_) => Err(ImageError::Damaged("it is neither 32-bit nor 64-bit")),
                None => Err(ImageError::Truncated),
            },
            _ => Err(ImageError::NotElf),
        }
    }

    fn parse_class<Elf: FileHeader<Endian = Endianness>>(bytes: &[u8]) -> Result<Self, ImageError> {
        if bytes.len() < size_of::<Elf>() {
            return Err(ImageError::Truncated);
        }
        let invalid_header = |_| ImageError::Damaged("its header is invalid");
        let header = Elf::parse(bytes).map_err(invalid_header)?;
        let endian = header.endian().map_err(invalid_header)?;
        let position_independent = match header.e_type(endian) {
            elf::ET_EXEC => false,
            elf::ET_DYN => true,
            elf::ET_REL => return Err(ImageError::ObjectFile),
            elf::ET_CORE => return Err(ImageError::CoreDump),
            _ => return Err(ImageError::Damaged("its type is unknown")),
        };
        let machine = machine(header.e_machine(endian), header.is_class_64(), endian)?;

        let entry_size = size_of::<Elf::ProgramHeader>();
        if usize::from(header.e_phentsize(endian)) != entry_size {
            return Err(ImageError::Damaged("its program headers have the wrong size"));
        }
        let headers = header.program_headers(endian, bytes).map_err(|_| ImageError::Truncated)?;
        let of_type = |kind| headers.iter().filter(move |header| header.p_type(endian) == kind);

        let segments = segments(of_type(elf::PT_LOAD), endian, machine, bytes.len() as u64)?;
        let offset = header.e_phoff(endian).into();
        Ok(Self {
            machine,
            position_independent,
            entry: header.e_entry(endian).into(),
            interpreter: of_type(elf::PT_INTERP)
                .next()
                .map(|it| interpreter(it, endian, bytes))
                .transpose()?,
            program_headers: ProgramHeaders {
                address: segments.iter().find_map(|segment| segment.address_of(offset)).unwrap_or(0),
                entry_size: entry_size as u64,
                count: headers.len() as u64,
            },
            segments,
            // Where the header is missing, Linux assumes an old program only on 32-bit x86.
            executable_stack: of_type(elf::PT_GNU_STACK)
                .next_back()
                .map_or(machine == Machine::X86, |header| header.p_flags(endian) & elf::PF_X != 0),
        })
    }
}

fn machine(number: u16, is_64_bit: bool, endian: Endianness) -> Result<Machine, ImageError> {
    let name = match (number, is_64_bit, endian) {
        (elf::EM_X86_64, true, Endianness::Little) => return Ok(Machine::X86_64),
        (elf::EM_386, false, Endianness::Little) => return Ok(Machine::X86),
        (elf::EM_X86_64, false, Endianness::Little) => "the x32 ABI",
        (elf::EM_X86_64 | elf::EM_386, ..) => {
            return Err(ImageError::Damaged("its word size or byte order does not suit its processor"));
        }
        (elf::EM_ARM, ..) => "ARM",
        (elf::EM_AARCH64, ..) => "AArch64",
        (elf::EM_RISCV, ..) => "RISC-V",
        (elf::EM_MIPS, ..) => "MIPS",
        (elf::EM_PPC | elf::EM_PPC64, ..) => "PowerPC",
        (elf::EM_S390, ..) => "IBM Z",
        (elf::EM_SPARC | elf::EM_SPARCV9, ..) => "SPARC",
        (elf::EM_LOONGARCH, ..) => "LoongArch",
        _ => return Err(ImageError::UnsupportedArchitecture(format!("ELF machine {number}"))),
    };
    Err(ImageError::UnsupportedArchitecture(name.to_owned()))
}

fn segments<'a, Header: ProgramHeader + 'a>(
    headers: impl Iterator<Item = &'a Header>,
    endian: Header::Endian,
    machine: Machine,
    file_size: u64,
) -> Result<Vec<Segment>, ImageError> {
    let mut segments: Vec<Segment> = Vec::new();
    for header in headers {
        let flags = header.p_flags(endian);
        let segment = Segment {
            address: header.p_vaddr(endian).into(),
            memory_size: header.p_memsz(endian).into(),
            file_offset: header.p_offset(endian).into(),
            file_size: header.p_filesz(endian).into(),
            readable: flags & elf::PF_R != 0,
            writable: flags & elf::PF_W != 0,
            executable: flags & elf::PF_X != 0,
        };
        segment.validate(machine, file_size)?;
        if segment.memory_size == 0 {
            continue;
        }
        if segments.last().is_some_and(|previous| segment.address < previous.end()) {
            return Err(ImageError::Damaged("its segments overlap or are out of order"));
        }
        segments.push(segment);
    }
    if segments.is_empty() {
        return Err(ImageError::Damaged("it has nothing to load"));
    }
    Ok(segments)
}

fn interpreter<Header: ProgramHeader>(
    header: &Header,
    endian: Header::Endian,
    bytes: &[u8],
) -> Result<PathBuf, ImageError> {
    let path = header.interpreter(endian, bytes).ok().flatten().and_then(|path| str::from_utf8(path).ok());
    path.filter(|path| !path.is_empty())
        .map(PathBuf::from)
        .ok_or(ImageError::Damaged("the path of its loader is invalid"))
}
