//! The named parts of a file that are mapped.

use object::{Object, ObjectSection, SectionFlags, SectionKind, elf, pe};

/// A named part of the file that is mapped into memory. It is never empty.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Section {
    /// Its name, such as `.rodata`.
    pub name: String,
    /// Where it starts in memory.
    pub address: u64,
    /// Its size in memory.
    pub size: u64,
    /// Whether it may be written.
    pub writable: bool,
}

pub(crate) fn read(bytes: &[u8]) -> Vec<Section> {
    let Ok(file) = object::File::parse(bytes) else { return Vec::new() };
    let mapped = file.sections().filter_map(|section| {
        let writable = match section.flags() {
            // Thread-local zeros have an address, but it is that of the next section.
            _ if section.kind() == SectionKind::UninitializedTls => return None,
            SectionFlags::Elf { sh_flags } if sh_flags & u64::from(elf::SHF_ALLOC) != 0 => {
                sh_flags & u64::from(elf::SHF_WRITE) != 0
            }
            SectionFlags::Coff { characteristics } => characteristics & pe::IMAGE_SCN_MEM_WRITE != 0,
            _ => return None,
        };
        let name = section.name().ok()?.to_owned();
        Some(Section { name, address: section.address(), size: section.size(), writable })
    });
    mapped.filter(|it| it.size > 0 && it.address.checked_add(it.size).is_some()).collect()
}
