//! DWARF, from the file itself or from a separate one. Each part is read when it is first needed.

mod build;
mod dropped;
mod frames;
mod functions;
mod lines;
mod locals;
mod separate;
mod split;
mod types;
mod unwind;
mod variables;

use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};

use gimli::{Dwarf, DwarfSections, DwoId, EndianSlice, LittleEndian, SectionId, UnitHeader, UnitType};
use object::{Object, ObjectSection};

pub(crate) use build::{Build, Compiler};
pub use frames::Frame;
pub(crate) use functions::{Function, Functions, Instance};
pub use lines::LineError;
pub(crate) use lines::{Position, Row, code_of_line, rows};
pub use locals::{Activation, Local};
pub(crate) use separate::{Lookup, SeparateFile};

use self::split::SplitUnits;
use crate::Image;

type Sections = DwarfSections<Arc<[u8]>>;
type Reader<'a> = EndianSlice<'a, LittleEndian>;
type Unit<'a, 'unit> = gimli::UnitRef<'unit, Reader<'a>>;
type Entry<'a, 'unit> = gimli::DebuggingInformationEntry<'unit, 'unit, Reader<'a>>;

pub(crate) struct DebugInfo {
    sections: Sections,
    /// What `dwz` has moved to a file that several programs share.
    shared: Option<Sections>,
    /// The program's path, if it has one.
    path: Option<PathBuf>,
    split: OnceLock<Option<SplitUnits>>,
    functions: OnceLock<Option<Functions>>,
    frames: OnceLock<Option<Mutex<frames::Context>>>,
}

/// A unit that may describe code.
struct CodeUnit<'a, 'dwarf> {
    dwarf: &'dwarf Dwarf<Reader<'a>>,
    own: gimli::Unit<Reader<'a>>,
    debug: &'a DebugInfo,
    split: std::cell::OnceCell<Option<(Dwarf<Reader<'a>>, gimli::Unit<Reader<'a>>)>>,
}

impl<'a> CodeUnit<'a, '_> {
    /// The part that has its lines and its addresses.
    fn skeleton(&self) -> Unit<'a, '_> {
        self.own.unit_ref(self.dwarf)
    }

    /// The part that has its functions, unless that is in a file that is not there.
    fn entries(&self) -> Option<Unit<'a, '_>> {
        let Some(id) = self.own.dwo_id else { return Some(self.skeleton()) };
        let read = || {
            let dwarf =
                self.debug.split_dwarf(id, self.dwarf, |section| Reader::new(section, LittleEndian))?;
            let mut unit = split::unit_with_id(&dwarf, id)?;
            unit.copy_relocated_attributes(&self.own);
            Some((dwarf, unit))
        };
        self.split.get_or_init(read).as_ref().map(|(dwarf, unit)| unit.unit_ref(dwarf))
    }
}

impl DebugInfo {
    /// Gives `None` if the file has none, or if its sections are damaged.
    pub fn read(
        bytes: &[u8],
        path: Option<PathBuf>,
        shared: impl FnOnce() -> Option<Vec<u8>>,
    ) -> Option<Self> {
        is_in(bytes).then_some(())?;
        let (split, functions, frames) = Default::default();
        let (sections, shared) = (sections(bytes)?, shared().and_then(|bytes| sections(&bytes)));
        Some(Self { sections, shared, path, split, functions, frames })
    }

    pub fn functions(&self, image: &Image) -> Option<&Functions> {
        self.functions.get_or_init(|| Functions::read(self, image)).as_ref()
    }

    fn slices(&self) -> Dwarf<Reader<'_>> {
        self.view(|section| Reader::new(section, LittleEndian))
    }

    fn view<'a, R>(&'a self, reader: impl Fn(&'a Arc<[u8]>) -> R) -> Dwarf<R> {
        match &self.shared {
            Some(shared) => self.sections.borrow_with_sup(shared, reader),
            None => self.sections.borrow(reader),
        }
    }

    /// All the units but those of types, which share the table of lines of another and have no folder.
    fn code_units<'a, 'dwarf>(
        &'a self,
        dwarf: &'dwarf Dwarf<Reader<'a>>,
    ) -> impl Iterator<Item = gimli::Result<CodeUnit<'a, 'dwarf>>> {
        headers(dwarf)
            .filter(|header| !header.as_ref().is_ok_and(|it| matches!(it.type_(), UnitType::Type { .. })))
            .map(move |it| Ok(CodeUnit { dwarf, own: dwarf.unit(it?)?, debug: self, split: <_>::default() }))
    }

    fn split_dwarf<'a, R: gimli::Reader>(
        &'a self,
        id: DwoId,
        parent: &Dwarf<R>,
        reader: impl Fn(&'a Arc<[u8]>) -> R,
    ) -> Option<Dwarf<R>> {
        let find = || Some(SplitUnits::find(&self.slices(), self.path.as_ref()?));
        self.split.get_or_init(find).as_ref()?.dwarf(id, parent, reader)
    }
}

/// The header of each unit. Nothing follows an error.
fn headers<'a>(dwarf: &Dwarf<Reader<'a>>) -> impl Iterator<Item = gimli::Result<UnitHeader<Reader<'a>>>> {
    let mut headers = dwarf.units();
    std::iter::from_fn(move || headers.next().transpose())
}

/// Whether a file holds debug information.
pub(crate) fn is_in(bytes: &[u8]) -> bool {
    object::File::parse(bytes).is_ok_and(|file| file.section_by_name(SectionId::DebugInfo.name()).is_some())
}

fn sections(bytes: &[u8]) -> Option<Sections> {
    let file = object::File::parse(bytes).ok()?;
    Sections::load(|id| section(&file, id, Some(id.name()))).ok()
}

/// The contents of a section, or nothing if it is absent or of no use here.
fn section(file: &object::File, id: SectionId, name: Option<&str>) -> gimli::Result<Arc<[u8]>> {
    use SectionId::{DebugInfo, DebugLoc, DebugLocLists, DebugMacinfo, DebugMacro, DebugTypes};
    let is_unused = matches!(id, DebugMacinfo | DebugMacro | DebugLoc | DebugLocLists | DebugTypes);
    let is_split = name != Some(id.name());
    // A package's index points into all of its sections.
    let Some(name) = name.filter(|_| is_split || !is_unused) else {
        return Ok(Arc::default());
    };
    // In a `.dwo` file, which is not linked, each type may have a section of its own.
    let parts: Vec<_> = match id {
        DebugInfo if is_split => file.sections().filter(|section| section.name() == Ok(name)).collect(),
        _ => file.section_by_name(name).into_iter().collect(),
    };
    let mut bytes = Vec::new();
    for part in parts {
        let room = crate::MAX_FILE_SIZE.saturating_sub(bytes.len() as u64);
        let data = part.compressed_data().ok().filter(|data| data.uncompressed_size <= room);
        let data = data.and_then(|data| data.decompress().ok()).ok_or(gimli::Error::Io)?;
        if !is_split {
            return Ok(data.into());
        }
        bytes.extend_from_slice(&data);
    }
    Ok(bytes.into())
}
