//! What Windows reads of a PE file: the headers and the section table.

use object::LittleEndian as LE;
use object::pe;
use object::read::pe::{ImageNtHeaders, ImageOptionalHeader, optional_header_magic};

use crate::layout::{self, Layout};
use crate::{Format, ImageError, Machine, ProgramHeaders, Segment};

const INVALID_HEADER: ImageError = ImageError::Damaged("its PE header is missing or invalid");

pub(crate) fn layout(bytes: &[u8]) -> Result<Layout, ImageError> {
    match optional_header_magic(bytes) {
        Ok(pe::IMAGE_NT_OPTIONAL_HDR32_MAGIC) => parse_class::<pe::ImageNtHeaders32>(bytes),
        Ok(pe::IMAGE_NT_OPTIONAL_HDR64_MAGIC) => parse_class::<pe::ImageNtHeaders64>(bytes),
        _ => Err(INVALID_HEADER),
    }
}

fn parse_class<Pe: ImageNtHeaders>(bytes: &[u8]) -> Result<Layout, ImageError> {
    let mut offset = pe::ImageDosHeader::parse(bytes).map_err(|_| INVALID_HEADER)?.nt_headers_offset().into();
    let (headers, _) = Pe::parse(bytes, &mut offset).map_err(|_| INVALID_HEADER)?;
    let machine = machine(headers.file_header().machine.get(LE), headers.is_type_64())?;
    let sections = headers.sections(bytes, offset).map_err(|_| ImageError::Truncated)?;
    let base = headers.optional_header().image_base();
    let segments = sections.iter().map(|section| segment(section, base));
    Ok(Layout {
        format: Format::Pe,
        machine,
        // Relocations are not applied, so the file stays at the base that it prefers.
        position_independent: false,
        entry: match headers.optional_header().address_of_entry_point() {
            0 => 0,
            entry => base.saturating_add(entry.into()),
        },
        interpreter: None,
        segments: layout::loadable(segments, machine, bytes.len() as u64)?,
        stored_copies: Vec::new(),
        unmappable: None,
        program_headers: ProgramHeaders::default(),
        alignment: crate::PAGE_SIZE,
        executable_stack: false,
        executable_data: false,
    })
}

fn machine(number: u16, is_64_bit: bool) -> Result<Machine, ImageError> {
    let name = match (number, is_64_bit) {
        (pe::IMAGE_FILE_MACHINE_AMD64, true) => return Ok(Machine::X86_64),
        (pe::IMAGE_FILE_MACHINE_I386, false) => return Ok(Machine::X86),
        (pe::IMAGE_FILE_MACHINE_AMD64 | pe::IMAGE_FILE_MACHINE_I386, _) => {
            return Err(ImageError::Damaged("its word size does not suit its processor"));
        }
        (pe::IMAGE_FILE_MACHINE_ARMNT | pe::IMAGE_FILE_MACHINE_ARM64, _) => "Windows on ARM".to_owned(),
        _ => format!("PE machine {number:#x}"),
    };
    Err(ImageError::UnsupportedArchitecture(name))
}

fn segment(section: &pe::ImageSectionHeader, base: u64) -> Segment {
    let has = |flags| section.characteristics.get(LE) & flags != 0;
    let (file_offset, raw_size) = (section.pointer_to_raw_data.get(LE), section.size_of_raw_data.get(LE));
    // Old linkers leave the virtual size zero. The raw size is padded, so it may be the larger.
    let memory_size = Some(section.virtual_size.get(LE)).filter(|&size| size > 0).unwrap_or(raw_size);
    Segment {
        address: base.saturating_add(section.virtual_address.get(LE).into()),
        memory_size: memory_size.into(),
        file_offset: file_offset.into(),
        file_size: if file_offset == 0 { 0 } else { raw_size.min(memory_size).into() },
        readable: has(pe::IMAGE_SCN_MEM_READ),
        writable: has(pe::IMAGE_SCN_MEM_WRITE),
        executable: has(pe::IMAGE_SCN_MEM_EXECUTE | pe::IMAGE_SCN_CNT_CODE),
    }
}
