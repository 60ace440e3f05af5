//! Where the debug information says that functions were inlined.

use std::borrow::Cow;
use std::collections::HashMap;

use gimli::{AttributeValue, DebugInfoOffset, EndianSlice, LittleEndian};
use object::{Object, ObjectSection};

type Reader<'a> = EndianSlice<'a, LittleEndian>;
type Entry<'a, 'unit> = gimli::DebuggingInformationEntry<'unit, 'unit, Reader<'a>>;
type Unit<'a, 'unit> = gimli::UnitRef<'unit, Reader<'a>>;

/// How many references may lie between a copy and its name. Compilers use up to three.
const MAX_REFERENCES: usize = 8;

/// The entries of inlined copies, under both the source name and the mangled name of each function.
#[derive(Debug, Default)]
pub(crate) struct InlinedCopies(HashMap<String, Vec<u64>>);

impl InlinedCopies {
    /// Gives `None` where debug information is absent, damaged or kept in other files.
    pub fn read(bytes: &[u8]) -> Option<Self> {
        let file = object::File::parse(bytes).ok()?;
        let load = |id: gimli::SectionId| match file.section_by_name(id.name()) {
            Some(section) => uncompressed(&section).ok_or(()),
            None => Ok(Cow::Borrowed(&[][..])),
        };
        let sections = gimli::DwarfSections::load(load).ok()?;
        let dwarf = sections.borrow(|section| Reader::new(section, LittleEndian));

        let mut index = Index::default();
        let mut headers = dwarf.units();
        let mut any = false;
        while let Some(header) = headers.next().ok()? {
            let unit = dwarf.unit(header).ok().filter(|unit| unit.dwo_id.is_none())?;
            index.add_unit(unit.unit_ref(&dwarf)).ok()?;
            any = true;
        }
        any.then(|| index.by_name())
    }

    pub fn entries_of(&self, name: &str) -> &[u64] {
        self.0.get(name).map_or(&[], Vec::as_slice)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }
}

fn uncompressed<'a>(section: &object::Section<'a, '_>) -> Option<Cow<'a, [u8]>> {
    let data = section.compressed_data().ok()?;
    (data.uncompressed_size <= crate::MAX_FILE_SIZE).then(|| data.decompress().ok())?
}

/// A description of a function, which may leave its names to another description.
struct Function<'a> {
    names: [Option<Reader<'a>>; 2],
    origin: Option<DebugInfoOffset>,
}

/// References may cross units, so names are resolved only when all the units have been read.
#[derive(Default)]
struct Index<'a> {
    functions: HashMap<DebugInfoOffset, Function<'a>>,
    copies: HashMap<DebugInfoOffset, Vec<u64>>,
}

impl<'a> Index<'a> {
    fn add_unit(&mut self, unit: Unit<'a, '_>) -> gimli::Result<()> {
        let mut entries = unit.entries();
        while let Some((_, entry)) = entries.next_dfs()? {
            match (entry.tag(), entry.offset().to_debug_info_offset(&unit.header)) {
                (gimli::DW_TAG_subprogram, Some(offset)) => {
                    let name = |attribute| {
                        entry.attr_value(attribute)?.map(|value| unit.attr_string(value)).transpose()
                    };
                    let names = [name(gimli::DW_AT_name)?, name(gimli::DW_AT_linkage_name)?];
                    self.functions.insert(offset, Function { names, origin: origin(unit, entry)? });
                }
                (gimli::DW_TAG_inlined_subroutine, _) => {
                    if let Some((origin, address)) = origin(unit, entry)?.zip(entry_address(unit, entry)?) {
                        self.copies.entry(origin).or_default().push(address);
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn by_name(&self) -> InlinedCopies {
        let mut by_name: HashMap<String, Vec<u64>> = HashMap::new();
        for (origin, addresses) in &self.copies {
            let chain =
                std::iter::successors(self.functions.get(origin), |it| self.functions.get(&it.origin?));
            for name in chain.take(MAX_REFERENCES).flat_map(|function| function.names).flatten() {
                by_name.entry(name.to_string_lossy().into_owned()).or_default().extend(addresses);
            }
        }
        InlinedCopies(by_name)
    }
}

fn origin<'a>(unit: Unit<'a, '_>, entry: &Entry<'a, '_>) -> gimli::Result<Option<DebugInfoOffset>> {
    let origin = entry.attr_value(gimli::DW_AT_abstract_origin)?;
    Ok(match origin.or(entry.attr_value(gimli::DW_AT_specification)?) {
        Some(AttributeValue::UnitRef(offset)) => offset.to_debug_info_offset(&unit.header),
        Some(AttributeValue::DebugInfoRef(offset)) => Some(offset),
        _ => None,
    })
}

/// DWARF 5, section 2.18: the entry is an address, or a distance from the first address, or that address.
fn entry_address<'a>(unit: Unit<'a, '_>, entry: &Entry<'a, '_>) -> gimli::Result<Option<u64>> {
    let first = match entry.attr_value(gimli::DW_AT_low_pc)? {
        Some(low) => unit.attr_address(low)?,
        None => unit.die_ranges(entry)?.next()?.map(|range| range.begin),
    };
    let Some(value) = entry.attr_value(gimli::DW_AT_entry_pc)? else { return Ok(first) };
    match value.udata_value() {
        Some(distance) => Ok(first.and_then(|first| first.checked_add(distance))),
        None => unit.attr_address(value),
    }
}
