//! Where the debug information says that functions were inlined.

use std::collections::{BTreeSet, HashMap};

use gimli::{AttributeValue, DebugInfoOffset};

use super::dropped::{Dropped, first_address};
use super::{Entry, Reader, Unit};
use crate::symbols::is_copy_of;
use crate::{Image, Symbol, demangle};

/// How many references may lie between a copy and its name. Compilers use up to three.
const MAX_REFERENCES: usize = 8;
/// How many of the namespaces and classes around a function are a part of its name.
const MAX_SCOPES: usize = 32;

/// The entries of all the copies of each function that was inlined. They are under its symbol, and unless the
/// debug information gives a mangled one, under its source name too.
#[derive(Debug, Default)]
pub(crate) struct InlinedCopies(HashMap<String, Vec<u64>>);

impl InlinedCopies {
    /// Gives `None` where debug information is damaged, or is in `.dwo` files.
    pub fn read(dwarf: &gimli::Dwarf<Reader>, image: &Image) -> Option<Self> {
        let mut index = Index::default();
        for (file, dwarf) in [(File::Own, Some(dwarf)), (File::Shared, dwarf.sup())] {
            let Some(dwarf) = dwarf else { continue };
            let mut headers = dwarf.units();
            while let Some(header) = headers.next().ok()? {
                let unit = dwarf.unit(header).ok().filter(|unit| unit.dwo_id.is_none())?;
                index.add_unit(image, file, unit.unit_ref(dwarf)).ok()?;
            }
        }
        let is_whole = dwarf.sup().is_some() || index.copies.keys().all(|&(file, _)| file == File::Own);
        is_whole.then(|| index.by_name(&whole_functions(image.code_symbols())))
    }

    pub fn entries_of(&self, name: &str) -> &[u64] {
        self.0.get(name).map_or(&[], Vec::as_slice)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }
}

/// The functions that start at each address, as themselves or as clones. A piece such as `f.part.0` has the
/// description of its function, but starts in the middle.
fn whole_functions<'a>(symbols: impl Iterator<Item = Symbol<'a>>) -> HashMap<u64, BTreeSet<&'a str>> {
    let mut functions: HashMap<_, BTreeSet<_>> = HashMap::new();
    for symbol in symbols {
        let (original, _) = demangle::split_suffix(symbol.name);
        if is_copy_of(symbol.name, original) {
            functions.entry(symbol.address).or_default().insert(original);
        }
    }
    functions
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum File {
    Own,
    Shared,
}

type Reference = (File, DebugInfoOffset);

/// A name in the source, and the index of the name of what it is declared in.
#[derive(Clone, Copy)]
struct Name<'a> {
    text: Reader<'a>,
    scope: Option<usize>,
}

/// A description of a function, which may leave its names to another description.
struct Function<'a> {
    name: Option<Name<'a>>,
    symbol: Option<Reader<'a>>,
    origin: Option<Reference>,
}

/// References may cross units, so names are resolved only when all the units have been read.
#[derive(Default)]
struct Index<'a> {
    scopes: Vec<Name<'a>>,
    functions: HashMap<Reference, Function<'a>>,
    copies: HashMap<Reference, Vec<u64>>,
    /// The entries of the copies that are not inlined.
    bodies: HashMap<Reference, Vec<u64>>,
}

impl<'a> Index<'a> {
    fn add_unit(&mut self, image: &Image, file: File, unit: Unit<'a, '_>) -> gimli::Result<()> {
        let (mut entries, mut depth, mut dropped) = (unit.entries(), 0, Dropped::new(image, unit)?);
        // The scopes that are open, each with its depth.
        let mut open: Vec<(isize, usize)> = Vec::new();
        while let Some((descent, entry)) = entries.next_dfs()? {
            depth += descent;
            while open.pop_if(|&mut (opened, _)| opened >= depth).is_some() {}
            let is_dropped = dropped.holds(descent, unit, entry)?;
            let address = || if is_dropped { Ok(None) } else { entry_address(unit, entry) };
            let text = |attribute| entry.attr_value(attribute)?.map(|it| unit.attr_string(it)).transpose();
            let scope = open.last().map(|&(_, scope)| scope);
            let name = || gimli::Result::Ok(text(gimli::DW_AT_name)?.map(|text| Name { text, scope }));
            match (entry.tag(), entry.offset().to_debug_info_offset(&unit.header)) {
                (gimli::DW_TAG_subprogram, Some(offset)) => {
                    // Before DWARF 4, compilers borrowed an attribute from MIPS.
                    let symbol = text(gimli::DW_AT_linkage_name)?.or(text(gimli::DW_AT_MIPS_linkage_name)?);
                    let origin = origin(file, unit, entry)?;
                    if let Some(origin) = origin {
                        self.bodies.entry(origin).or_default().extend(address()?);
                    }
                    self.functions.insert((file, offset), Function { name: name()?, symbol, origin });
                }
                (gimli::DW_TAG_inlined_subroutine, _) => {
                    if let Some(origin) = origin(file, unit, entry)? {
                        self.copies.entry(origin).or_default().extend(address()?);
                    }
                }
                (
                    gimli::DW_TAG_namespace
                    | gimli::DW_TAG_class_type
                    | gimli::DW_TAG_structure_type
                    | gimli::DW_TAG_union_type,
                    _,
                ) => {
                    if let Some(name) = name()? {
                        open.push((depth, self.scopes.len()));
                        self.scopes.push(name);
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn by_name(&self, functions: &HashMap<u64, BTreeSet<&str>>) -> InlinedCopies {
        let mut by_name: HashMap<String, Vec<u64>> = HashMap::new();
        for (origin, addresses) in &self.copies {
            let chain =
                std::iter::successors(self.functions.get(origin), |it| self.functions.get(&it.origin?));
            let chain: Vec<_> = chain.take(MAX_REFERENCES).collect();
            let symbols = chain.iter().filter_map(|it| Some(it.symbol?.to_string_lossy().into_owned()));
            let mut names: Vec<_> = symbols.collect();
            if !names.iter().any(|symbol| demangle::is_mangled(symbol)) {
                // The last is the declaration, which is inside its scopes.
                names.extend(chain.iter().rev().find_map(|it| it.name).map(|name| self.qualified(name)));
            }
            // A body ties the description to a symbol that it leaves out, as for a static C++ function.
            let mut entries = addresses.clone();
            for body in self.bodies.get(origin).into_iter().flatten() {
                let Some(symbols) = functions.get(body) else { continue };
                entries.push(*body);
                // Several may be different functions that were folded into one.
                names.extend(symbols.first().filter(|_| symbols.len() == 1).map(|&it| it.to_owned()));
            }
            for name in BTreeSet::from_iter(names) {
                by_name.entry(name).or_default().extend(&entries);
            }
        }
        InlinedCopies(by_name)
    }

    fn qualified(&self, name: Name<'a>) -> String {
        let outwards = std::iter::successors(Some(name), |name| Some(self.scopes[name.scope?]));
        let mut parts: Vec<_> = outwards.take(MAX_SCOPES).map(|name| name.text.to_string_lossy()).collect();
        parts.reverse();
        demangle::simplified(&parts.join("::"))
    }
}

fn origin<'a>(file: File, unit: Unit<'a, '_>, entry: &Entry<'a, '_>) -> gimli::Result<Option<Reference>> {
    let origin = entry.attr_value(gimli::DW_AT_abstract_origin)?;
    Ok(match origin.or(entry.attr_value(gimli::DW_AT_specification)?) {
        Some(AttributeValue::UnitRef(offset)) => {
            offset.to_debug_info_offset(&unit.header).map(|it| (file, it))
        }
        Some(AttributeValue::DebugInfoRef(offset)) => Some((file, offset)),
        Some(AttributeValue::DebugInfoRefSup(offset)) => Some((File::Shared, offset)),
        _ => None,
    })
}

/// DWARF 5, section 2.18: the entry is an address, or a distance from the first address, or that address.
fn entry_address<'a>(unit: Unit<'a, '_>, entry: &Entry<'a, '_>) -> gimli::Result<Option<u64>> {
    let first = first_address(unit, entry)?;
    let Some(value) = entry.attr_value(gimli::DW_AT_entry_pc)? else { return Ok(first) };
    match value.udata_value() {
        Some(distance) => Ok(first.and_then(|first| first.checked_add(distance))),
        None => unit.attr_address(value),
    }
}
