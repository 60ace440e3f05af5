//! What the kernel reads of an ELF file: the file header and the program headers.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use object::read::elf::{FileHeader, ProgramHeader};
use object::{Endianness, elf};

use crate::layout::{self, Layout};
use crate::{Format, ImageError, Machine, PAGE_SIZE, ProgramHeaders, Segment};

pub(crate) fn layout(bytes: &[u8]) -> Result<Layout, ImageError> {
    match bytes.get(elf::ELFMAG.len()) {
        Some(&elf::ELFCLASS32) => parse_class::<elf::FileHeader32<Endianness>>(bytes),
        Some(&elf::ELFCLASS64) => parse_class::<elf::FileHeader64<Endianness>>(bytes),
        Some(_) => Err(ImageError::Damaged("it is neither 32-bit nor 64-bit")),
        None => Err(ImageError::Truncated),
    }
}

fn parse_class<Elf: FileHeader<Endian = Endianness>>(bytes: &[u8]) -> Result<Layout, ImageError> {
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

    let loads: Vec<_> = of_type(elf::PT_LOAD).map(|header| load(header, endian)).collect();
    let segments = layout::loadable(loads.iter().map(|load| load.segment), machine, bytes.len() as u64)?;
    let mut stored_copies = stored_copies(&loads, &segments);
    stored_copies.retain(|copy| copy.validate(machine, bytes.len() as u64).is_ok());
    let offset = header.e_phoff(endian).into();
    let alignments = of_type(elf::PT_LOAD).map(|header| header.p_align(endian).into());
    let stack = of_type(elf::PT_GNU_STACK).next_back();
    // Where that header is missing, Linux assumes an old program only on 32-bit processors.
    let is_old = stack.is_none() && matches!(machine, Machine::X86 | Machine::Arm);
    let interpreter = |header: &Elf::ProgramHeader| match header.interpreter(endian, bytes) {
        Ok(Some(path @ [_, ..])) => Ok(PathBuf::from(OsStr::from_bytes(path))),
        _ => Err(ImageError::Damaged("the path of its loader is invalid")),
    };
    Ok(Layout {
        format: Format::Elf,
        machine,
        position_independent,
        entry: header.e_entry(endian).into(),
        interpreter: of_type(elf::PT_INTERP).next().map(interpreter).transpose()?,
        program_headers: ProgramHeaders {
            address: segments.iter().find_map(|segment| segment.address_of(offset)).unwrap_or(0),
            entry_size: entry_size as u64,
            count: headers.len() as u64,
        },
        segments,
        stored_copies,
        unmappable: why_unmappable(&loads, machine),
        alignment: alignments.filter(|it: &u64| it.is_power_of_two()).fold(PAGE_SIZE, u64::max),
        executable_stack: stack.map_or(is_old, |header| header.p_flags(endian) & elf::PF_X != 0),
        executable_data: is_old,
    })
}

fn machine(number: u16, is_64_bit: bool, endian: Endianness) -> Result<Machine, ImageError> {
    let name = match (number, is_64_bit, endian) {
        (elf::EM_X86_64, true, Endianness::Little) => return Ok(Machine::X86_64),
        (elf::EM_386, false, Endianness::Little) => return Ok(Machine::X86),
        (elf::EM_ARM, false, Endianness::Little) => return Ok(Machine::Arm),
        (elf::EM_AARCH64, true, Endianness::Little) => return Ok(Machine::AArch64),
        (elf::EM_RISCV, true, Endianness::Little) => return Ok(Machine::RiscV64),
        (elf::EM_X86_64, false, Endianness::Little) => "the x32 ABI",
        (elf::EM_X86_64 | elf::EM_386, ..) | (elf::EM_ARM, true, _) => {
            return Err(ImageError::Damaged("its word size or byte order does not suit its processor"));
        }
        (elf::EM_ARM, ..) => "big-endian ARM",
        (elf::EM_AARCH64, _, Endianness::Big) => "big-endian AArch64",
        (elf::EM_AARCH64, ..) => "the ILP32 ABI of AArch64",
        (elf::EM_RISCV, _, Endianness::Big) => "big-endian RISC-V",
        (elf::EM_RISCV, ..) => "32-bit RISC-V",
        (elf::EM_MIPS, ..) => "MIPS",
        (elf::EM_PPC | elf::EM_PPC64, ..) => "PowerPC",
        (elf::EM_S390, ..) => "IBM Z",
        (elf::EM_SPARC | elf::EM_SPARCV9, ..) => "SPARC",
        (elf::EM_LOONGARCH, ..) => "LoongArch",
        _ => return Err(ImageError::UnsupportedArchitecture(format!("ELF machine {number}"))),
    };
    Err(ImageError::UnsupportedArchitecture(name.to_owned()))
}

/// A segment, as the program headers list it.
struct Load {
    segment: Segment,
    physical_address: u64,
}

fn load<Header: ProgramHeader>(header: &Header, endian: Header::Endian) -> Load {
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
    Load { segment, physical_address: header.p_paddr(endian).into() }
}

fn why_unmappable(loads: &[Load], machine: Machine) -> Option<&'static str> {
    let segments = || loads.iter().map(|load| load.segment).filter(|segment| segment.memory_size > 0);
    if segments().any(|it| it.end() > machine.user_space_size()) {
        Some("a segment lies outside the address space of a process")
    } else if !segments().is_sorted_by_key(|it| it.address) {
        Some("its segments are out of order")
    } else if segments().any(|it| it.file_size > 0 && it.address % PAGE_SIZE != it.file_offset % PAGE_SIZE) {
        Some("a segment is not aligned with its place in the file")
    } else {
        None
    }
}

/// The file's bytes at each physical address that is clear of the `segments`. Such an address may mean nothing,
/// or nothing to code under an MMU, so it counts only if some code runs where it is stored.
fn stored_copies(loads: &[Load], segments: &[Segment]) -> Vec<Segment> {
    if !loads.iter().any(|load| load.segment.executable && load.segment.address == load.physical_address) {
        return Vec::new();
    }
    let is_clear = |copy: &Segment| {
        let next = segments.get(segments.partition_point(|it| it.end() <= copy.address));
        next.is_none_or(|next| next.address.saturating_sub(copy.address) >= copy.file_size)
    };
    let copy =
        |it: &Load| Segment { address: it.physical_address, memory_size: it.segment.file_size, ..it.segment };
    // A linker that has no use for the field leaves it zero.
    loads.iter().map(copy).filter(|copy| copy.address != 0 && copy.file_size > 0 && is_clear(copy)).collect()
}
