//! DWARF, from the file itself or from a separate one. Each part is read when it is first needed.

mod dropped;
mod frames;
mod inlined;
mod lines;
mod locals;
mod separate;
mod types;
mod unwind;

use std::sync::{Arc, Mutex, OnceLock};

use gimli::{DwarfSections, EndianSlice, LittleEndian, SectionId};
use object::{Object, ObjectSection};

pub use frames::Frame;
pub(crate) use inlined::InlinedCopies;
pub use lines::LineError;
pub use locals::{Activation, Local};
pub(crate) use separate::{Lookup, SeparateFile};

use crate::Image;

type Sections = DwarfSections<Arc<[u8]>>;
type Reader<'a> = EndianSlice<'a, LittleEndian>;
type Unit<'a, 'unit> = gimli::UnitRef<'unit, Reader<'a>>;
type Entry<'a, 'unit> = gimli::DebuggingInformationEntry<'unit, 'unit, Reader<'a>>;

pub(crate) struct DebugInfo {
    sections: Sections,
    /// What `dwz` has moved to a file that several programs share.
    shared: Option<Sections>,
    inlined: OnceLock<Option<InlinedCopies>>,
    frames: OnceLock<Option<Mutex<frames::Context>>>,
}

impl DebugInfo {
    /// Gives `None` if the file has none, or if its sections are damaged.
    pub fn read(bytes: &[u8], shared: impl FnOnce() -> Option<Vec<u8>>) -> Option<Self> {
        is_in(bytes).then_some(())?;
        Some(Self {
            sections: sections(bytes)?,
            shared: shared().and_then(|bytes| sections(&bytes)),
            inlined: OnceLock::new(),
            frames: OnceLock::new(),
        })
    }

    pub fn inlined(&self, image: &Image) -> Option<&InlinedCopies> {
        self.inlined.get_or_init(|| InlinedCopies::read(&self.slices(), image)).as_ref()
    }

    pub fn slices(&self) -> gimli::Dwarf<Reader<'_>> {
        self.view(|section| Reader::new(section, LittleEndian))
    }

    fn view<'a, R>(&'a self, reader: impl Fn(&'a Arc<[u8]>) -> R) -> gimli::Dwarf<R> {
        match &self.shared {
            Some(shared) => self.sections.borrow_with_sup(shared, reader),
            None => self.sections.borrow(reader),
        }
    }
}

/// Whether a file holds debug information.
pub(crate) fn is_in(bytes: &[u8]) -> bool {
    object::File::parse(bytes).is_ok_and(|file| file.section_by_name(SectionId::DebugInfo.name()).is_some())
}

fn sections(bytes: &[u8]) -> Option<Sections> {
    use SectionId::{DebugLoc, DebugLocLists, DebugMacinfo, DebugMacro, DebugTypes};
    let file = object::File::parse(bytes).ok()?;
    let load = |id: SectionId| match file.section_by_name(id.name()) {
        Some(section) if !matches!(id, DebugLoc | DebugLocLists | DebugMacinfo | DebugMacro | DebugTypes) => {
            let data = section.compressed_data().map_err(drop)?;
            let data = (data.uncompressed_size <= crate::MAX_FILE_SIZE).then_some(data).ok_or(())?;
            data.decompress().map(Arc::from).map_err(drop)
        }
        _ => Ok(Arc::default()),
    };
    Sections::load(load).ok()
}
