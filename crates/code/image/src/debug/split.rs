//! Split DWARF: the program holds a skeleton of each unit, and the rest is in a `.dwo` file or a `.dwp` package.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use gimli::{Dwarf, DwarfPackageSections, DwoId, Section, SectionId};

use super::separate::read_named;
use super::{Reader, Sections, headers, section};

pub(super) struct SplitUnits {
    package: Option<DwarfPackageSections<Arc<[u8]>>>,
    files: HashMap<DwoId, SplitFile>,
    nothing: Arc<[u8]>,
}

struct SplitFile {
    /// Where it may be.
    paths: Vec<PathBuf>,
    sections: OnceLock<Option<Sections>>,
}

impl SplitUnits {
    /// As GDB does, this looks for `PROGRAM.dwp`, where each file was made, and beside the program.
    pub fn find(dwarf: &Dwarf<Reader>, program: &Path) -> Self {
        let program = program.canonicalize().unwrap_or_else(|_| program.to_owned());
        let beside = program.parent().unwrap_or(&program);
        let path = |text: Reader| PathBuf::from(OsStr::from_bytes(text.slice()));
        let file = |header| {
            let unit = dwarf.unit(header).ok()?;
            let name = path(dwarf.attr_string(&unit, unit.dwo_name().ok()??).ok()?);
            let made = beside.join(unit.comp_dir.map(path).unwrap_or_default()).join(&name);
            let paths = vec![made, beside.join(&name), beside.join(name.file_name()?)];
            Some((unit.dwo_id?, SplitFile { paths, sections: OnceLock::new() }))
        };
        let files = headers(dwarf).map_while(Result::ok).filter_map(file).collect();
        let mut package = program.clone().into_os_string();
        package.push(".dwp");
        let package = read_named(Path::new(&package)).and_then(|bytes| {
            let file = object::File::parse(&bytes[..]).ok()?;
            DwarfPackageSections::load(|id| section(&file, id, id.dwo_name())).ok()
        });
        Self { package, files, nothing: Arc::default() }
    }

    /// The sections that hold the rest of a skeleton of `parent`.
    pub fn dwarf<'a, R: gimli::Reader>(
        &'a self,
        id: DwoId,
        parent: &Dwarf<R>,
        reader: impl Fn(&'a Arc<[u8]>) -> R,
    ) -> Option<Dwarf<R>> {
        let packaged = self.package.as_ref().and_then(|package| {
            package.borrow(&reader, reader(&self.nothing)).ok()?.find_cu(id, parent).ok()?
        });
        packaged.or_else(|| {
            let file = self.files.get(&id)?;
            let sections = file.sections.get_or_init(|| file.paths.iter().find_map(|path| read(path, id)));
            let mut dwarf = sections.as_ref()?.borrow(reader);
            dwarf.make_dwo(parent);
            Some(dwarf)
        })
    }
}

/// A `.dwo` file, unless it is from another build.
fn read(path: &Path, id: DwoId) -> Option<Sections> {
    let bytes = read_named(path)?;
    let file = object::File::parse(&bytes[..]).ok()?;
    let mut sections = Sections::load(|id: SectionId| section(&file, id, id.dwo_name())).ok()?;
    let mut dwarf = sections.borrow(|section| Reader::new(section, gimli::LittleEndian));
    dwarf.file_type = gimli::DwarfFileType::Dwo;
    // `addr2line` reads only the first unit, and types may come before it.
    let start = unit_with_id(&dwarf, id)?.header.offset().as_debug_info_offset()?.0;
    let units: Arc<[u8]> = dwarf.debug_info.reader().slice().get(start..)?.into();
    sections.debug_info = units.into();
    Some(sections)
}

pub(super) fn unit_with_id<'a>(dwarf: &Dwarf<Reader<'a>>, id: DwoId) -> Option<gimli::Unit<Reader<'a>>> {
    let mut units = headers(dwarf).map_while(Result::ok).filter_map(|header| dwarf.unit(header).ok());
    units.find(|unit| unit.dwo_id == Some(id))
}
