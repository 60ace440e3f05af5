//! The functions of the source, and where the debug information says that each has code.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;

use gimli::{AttributeValue, DebugInfoOffset, DwAt, DwoId};

use super::build::FrameUse;
use super::dropped::{Dropped, first_address};
use super::variables::Variables;
use super::{Build, CodeUnit, Compiler, DebugInfo, Entry, Position, Reader, Unit};
use crate::symbols::is_copy_of;
use crate::{Image, Symbol, demangle};

/// How many references may lie between a copy and its name. Compilers use up to three.
const MAX_REFERENCES: usize = 8;
/// How many of the namespaces and classes around a function are a part of its name.
const MAX_SCOPES: usize = 32;
const SCOPES: [gimli::DwTag; 4] = [
    gimli::DW_TAG_namespace,
    gimli::DW_TAG_class_type,
    gimli::DW_TAG_structure_type,
    gimli::DW_TAG_union_type,
];

#[derive(Debug, Default)]
pub(crate) struct Functions {
    all: Vec<Function>,
    instances: Vec<Instance>,
    /// Each is under its symbol, and unless the debug information gives a mangled one, under its source name.
    by_name: HashMap<String, Vec<usize>>,
    /// By the start of each stretch of a body: that instance, and then those that are inlined in it.
    bodies: BTreeMap<u64, usize>,
    nests: HashMap<usize, Vec<usize>>,
    /// The function that each call names, by the address after it.
    callees: HashMap<u64, usize>,
    pub variables: Variables,
}

/// A function that one unit defines.
#[derive(Debug)]
pub(crate) struct Function {
    pub names: Vec<String>,
    pub build: Build,
    /// The unit that defines it, and that unit's number for its file.
    pub source: (usize, Option<u64>),
    pub position: Option<Position>,
    pub signature: Signature,
    /// Whether its unit has types. If not, the signature is always that of `void f(void)`.
    pub has_types: bool,
    pub never_returns: bool,
    /// Whether the compiler says that it was inlined or cloned.
    pub was_copied: bool,
    /// Whether it is defined, and nothing says what became of it.
    pub is_lost: bool,
    /// The names of the other functions that are said to have the same body.
    pub twins: Vec<String>,
    instances: Vec<usize>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Signature {
    pub parameters: usize,
    pub has_result: bool,
}

/// Code of a function: a body, a clone, a piece or an inlined copy.
#[derive(Debug)]
pub(crate) struct Instance {
    pub entry: u64,
    pub ranges: Vec<Range<u64>>,
    pub is_inlined: bool,
    /// The call that it was inlined for.
    pub call: Option<Position>,
    /// Whether the entry is marked as such, and is not just its first address.
    pub is_marked: bool,
    pub build: Build,
    /// The unit that has the code.
    pub unit: usize,
    /// Whether it starts where the function does. A piece such as `f.part.0` starts in the middle.
    is_whole: bool,
    function: usize,
}

impl Instance {
    pub fn contains(&self, address: u64) -> bool {
        self.ranges.iter().any(|range| range.contains(&address))
    }
}

impl Functions {
    /// Gives `None` where debug information is damaged or missing.
    pub(super) fn read(debug: &DebugInfo, image: &Image) -> Option<Self> {
        let (mut index, dwarf) = (Index::default(), debug.slices());
        for (file, dwarf) in [(File::Own, Some(&dwarf)), (File::Shared, dwarf.sup())] {
            for unit in dwarf.into_iter().flat_map(|dwarf| debug.code_units(dwarf)) {
                index.add_unit(image, file, &unit.ok()?).ok()?;
            }
        }
        let lacks = |&(origin, _): &(Reference, _)| origin.0 == File::Shared && dwarf.sup().is_none();
        let is_whole = !index.units.is_empty() && !index.instances.iter().any(lacks);
        is_whole.then(|| index.resolve(&whole_functions(image.code_symbols())))
    }

    pub fn all(&self) -> &[Function] {
        &self.all
    }

    pub fn named(&self, name: &str) -> impl Iterator<Item = &Function> {
        self.by_name.get(name).into_iter().flatten().map(|&index| &self.all[index])
    }

    pub fn instances<'a>(&'a self, function: &'a Function) -> impl Iterator<Item = &'a Instance> {
        function.instances.iter().map(|&index| &self.instances[index])
    }

    pub fn function_of(&self, instance: &Instance) -> &Function {
        &self.all[instance.function]
    }

    /// The last function of a unit that begins before a position.
    pub fn defining(&self, unit: usize, position: Position) -> Option<&Function> {
        let is_before = |it: &&Function| {
            it.source == (unit, Some(position.file)) && it.position.is_some_and(|it| it <= position)
        };
        self.all.iter().filter(is_before).max_by_key(|it| it.position)
    }

    pub fn named_by_call(&self, return_address: u64) -> Option<&Function> {
        self.callees.get(&return_address).map(|&index| &self.all[index])
    }

    pub fn bodies(&self) -> impl Iterator<Item = &Instance> {
        self.instances.iter().filter(|instance| !instance.is_inlined)
    }

    /// The body that holds an address, and then the inlined copies that do, from the outermost.
    pub fn around(&self, address: u64) -> impl Iterator<Item = &Instance> {
        let body = self.bodies.range(..=address).next_back().map(|(_, body)| body);
        let body = body.filter(|&&body| self.instances[body].contains(address));
        let nest = body.into_iter().chain(body.and_then(|body| self.nests.get(body)).into_iter().flatten());
        nest.map(|&index| &self.instances[index]).filter(move |instance| instance.contains(address))
    }

    /// The entries of all the copies of a function that was inlined or folded.
    pub fn entries_of(&self, name: &str) -> impl Iterator<Item = u64> {
        let instances =
            self.named(name).filter(|it| self.may_lack_symbol(it)).flat_map(|it| self.instances(it));
        instances.filter(|instance| instance.is_whole).map(|instance| instance.entry)
    }

    /// The names of the functions that symbols may not show: those that are inlined or folded, or have no code.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let unlisted = self.all.iter().filter(|it| it.instances.is_empty() || self.may_lack_symbol(it));
        unlisted.flat_map(|function| &function.names).map(String::as_str)
    }

    fn may_lack_symbol(&self, function: &Function) -> bool {
        !function.twins.is_empty() || self.instances(function).any(|instance| instance.is_inlined)
    }

    /// A body ties a description to a symbol that it leaves out, as for a static C++ function. Several symbols or
    /// descriptions with one body may be different functions that were folded into one.
    fn tie_bodies(&mut self, symbols: &HashMap<u64, BTreeSet<&str>>) {
        let mut owners: HashMap<u64, Vec<usize>> = HashMap::new();
        // An assembler describes each name of a function.
        for body in self.bodies().filter(|body| body.build.compiler != Compiler::Unknown) {
            owners.entry(body.entry).or_default().push(body.function);
        }
        for (entry, owners) in owners {
            let names: BTreeSet<_> =
                owners.iter().filter_map(|&it| self.all[it].names.first().cloned()).collect();
            let symbol =
                symbols.get(&entry).filter(|it| it.len() == 1 && names.len() <= 1).and_then(|it| it.first());
            for owner in owners {
                let function = &mut self.all[owner];
                let others = names.iter().filter(|name| !function.names.contains(name));
                function.twins.extend(others.take(1).cloned());
                function.names.extend(symbol.map(|&it| it.to_owned()));
            }
        }
    }
}

/// The functions that start at each address, as themselves or as clones.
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
    Split(DwoId),
}

type Reference = (File, DebugInfoOffset);

/// A name in the source, and the index of the name of what it is declared in.
#[derive(Clone, Copy)]
struct Name<'a> {
    text: Reader<'a>,
    scope: Option<usize>,
}

/// A description of a function, which may leave some of what it says to another.
#[derive(Default)]
struct Description<'a> {
    name: Option<Name<'a>>,
    symbol: Option<Reader<'a>>,
    /// What it is an instance of.
    origin: Option<Reference>,
    declaration: Option<Reference>,
    unit: usize,
    file: Option<u64>,
    position: Option<Position>,
    signature: Signature,
    never_returns: bool,
    was_copied: bool,
    is_declaration: bool,
    /// Even if the linker has dropped it.
    had_code: bool,
}

struct UnitSummary {
    build: Build,
    has_types: bool,
}

/// What an entry of the walk is inside.
#[derive(Clone, Copy)]
enum Open {
    Scope(usize),
    /// With the index of its instance, if it has code.
    Function(Reference, Option<usize>),
}

/// References may cross units, so names are resolved only when all the units have been read.
#[derive(Default)]
struct Index<'a> {
    units: Vec<UnitSummary>,
    scopes: Vec<Name<'a>>,
    descriptions: HashMap<Reference, Description<'a>>,
    /// Those that are no declaration and no instance of another, in the order of the file.
    definitions: Vec<Reference>,
    instances: Vec<(Reference, Instance)>,
    calls: Vec<(u64, Reference)>,
    variables: Variables,
    nests: HashMap<usize, Vec<usize>>,
}

impl<'a> Index<'a> {
    fn add_unit(&mut self, image: &Image, file: File, whole: &CodeUnit<'a, '_>) -> gimli::Result<()> {
        let Some(unit) = whole.entries() else { return Ok(()) };
        let file = whole.own.dwo_id.map_or(file, File::Split);
        let (mut entries, mut dropped) = (unit.entries(), Dropped::new(image, whole.skeleton())?);
        let (mut depth, mut open) = (0, Vec::<(isize, Open)>::new());
        let mut summary = UnitSummary { build: Build::default(), has_types: false };
        let (first_instance, mut frame_use) = (self.instances.len(), FrameUse::default());
        while let Some((descent, entry)) = entries.next_dfs()? {
            depth += descent;
            while open.pop_if(|&mut (opened, _)| opened >= depth).is_some() {}
            let is_dropped = dropped.holds(descent, unit, entry)?;
            if summary.build.is_rust && matches!(open.last(), Some((_, Open::Function(_, Some(_))))) {
                frame_use.add(entry)?;
            }
            let outwards = || open.iter().rev().map(|&(_, open)| open);
            let name = || {
                let scope = outwards().find_map(|it| if let Open::Scope(it) = it { Some(it) } else { None });
                gimli::Result::Ok(text(unit, entry, gimli::DW_AT_name)?.map(|text| Name { text, scope }))
            };
            match (entry.tag(), entry.offset().to_debug_info_offset(&unit.header)) {
                (gimli::DW_TAG_compile_unit, _) => {
                    let producer = text(unit, entry, gimli::DW_AT_producer)?;
                    summary.build = producer.map(|it| Build::of(&it.to_string_lossy())).unwrap_or_default();
                }
                (gimli::DW_TAG_subprogram, Some(offset)) => {
                    let (name, reference) = (name()?, (file, offset));
                    let description =
                        Description { name, unit: self.units.len(), ..describe(file, unit, entry)? };
                    let body = match description.had_code && !is_dropped {
                        true => self.add_instance(reference, summary.build, unit, entry)?,
                        false => None,
                    };
                    if description.origin.is_none() && !description.is_declaration {
                        self.definitions.push(reference);
                    }
                    self.descriptions.insert(reference, description);
                    open.push((depth, Open::Function(reference, body)));
                }
                (gimli::DW_TAG_inlined_subroutine, _) if !is_dropped => {
                    let body =
                        outwards().find_map(|it| if let Open::Function(_, body) = it { body } else { None });
                    if let Some(origin) =
                        reference(file, unit, entry.attr_value(gimli::DW_AT_abstract_origin)?)
                        && let Some(copy) = self.add_instance(origin, summary.build, unit, entry)?
                        && let Some(body) = body
                    {
                        self.nests.entry(body).or_default().push(copy);
                    }
                }
                (gimli::DW_TAG_formal_parameter, _) => {
                    if let Some(&(opened, Open::Function(function, _))) = open.last()
                        && let Some(description) = self.descriptions.get_mut(&function)
                    {
                        description.signature.parameters += usize::from(opened + 1 == depth);
                    }
                }
                (gimli::DW_TAG_variable, _) if !summary.build.is_rust => {
                    self.variables.add(self.units.len(), unit, entry)?
                }
                (gimli::DW_TAG_call_site | gimli::DW_TAG_GNU_call_site, _)
                    if !is_dropped && summary.build.compiler == Compiler::Gcc =>
                {
                    let either =
                        |new, old| gimli::Result::Ok(entry.attr_value(new)?.or(entry.attr_value(old)?));
                    let origin = either(gimli::DW_AT_call_origin, gimli::DW_AT_abstract_origin)?;
                    let callee = reference(file, unit, origin);
                    let after = either(gimli::DW_AT_call_return_pc, gimli::DW_AT_low_pc)?;
                    self.calls.extend(after.and_then(|it| unit.attr_address(it).ok()?).zip(callee));
                }
                (gimli::DW_TAG_base_type, _) => summary.has_types = true,
                (tag, _) if SCOPES.contains(&tag) => {
                    if let Some(name) = name()? {
                        open.push((depth, Open::Scope(self.scopes.len())));
                        self.scopes.push(name);
                    }
                }
                _ => {}
            }
        }
        if frame_use.live_in_frames() {
            self.instances[first_instance..]
                .iter_mut()
                .for_each(|(_, it)| it.build.is_optimised = Some(false));
        }
        self.units.push(summary);
        Ok(())
    }

    fn add_instance(
        &mut self,
        of: Reference,
        mut build: Build,
        unit: Unit<'a, '_>,
        entry: &Entry<'a, '_>,
    ) -> gimli::Result<Option<usize>> {
        let Some(address) = entry_address(unit, entry)? else { return Ok(None) };
        let (mut list, mut ranges) = (unit.die_ranges(entry)?, Vec::new());
        while let Some(range) = list.next()? {
            ranges.push(range.begin..range.end);
        }
        let is_inlined = entry.tag() == gimli::DW_TAG_inlined_subroutine;
        // LLVM lists a function's calls only if it has optimised it.
        if !is_inlined && build.compiler == Compiler::Llvm {
            let lists_calls = entry.attr_value(gimli::DW_AT_call_all_calls)?;
            build.is_optimised =
                lists_calls.or(entry.attr_value(gimli::DW_AT_GNU_all_call_sites)?).map(|_| true);
        }
        let instance = Instance {
            entry: address,
            ranges,
            is_inlined,
            call: Position::of(entry, Position::CALL)?,
            is_marked: entry.attr_value(gimli::DW_AT_entry_pc)?.is_some() && build.has_markers,
            build,
            unit: self.units.len(),
            is_whole: is_inlined,
            function: 0,
        };
        self.instances.push((of, instance));
        Ok(Some(self.instances.len() - 1))
    }

    fn resolve(mut self, symbols: &HashMap<u64, BTreeSet<&str>>) -> Functions {
        let (nests, variables) = (std::mem::take(&mut self.nests), std::mem::take(&mut self.variables));
        let mut functions = Functions { nests, variables, ..Functions::default() };
        let mut numbers = HashMap::new();
        let mut number = |all: &mut Vec<Function>, index: &Self, reference| {
            *numbers.entry(index.original(reference)).or_insert_with_key(|&original| {
                all.push(index.function(original));
                all.len() - 1
            })
        };
        for (index, (of, mut instance)) in std::mem::take(&mut self.instances).into_iter().enumerate() {
            instance.function = number(&mut functions.all, &self, of);
            let function = &mut functions.all[instance.function];
            function.instances.push(index);
            function.is_lost = false;
            if !instance.is_inlined {
                functions.bodies.extend(instance.ranges.iter().map(|range| (range.start, index)));
                instance.is_whole = symbols.contains_key(&instance.entry);
            }
            functions.instances.push(instance);
        }
        functions.tie_bodies(symbols);
        for &reference in self.definitions.iter().filter(|it| !self.descriptions[it].had_code) {
            number(&mut functions.all, &self, reference);
        }
        let callee = |&(after, callee): &(u64, _)| Some((after, *numbers.get(&self.original(callee))?));
        functions.callees = self.calls.iter().filter_map(callee).collect();
        for (index, function) in functions.all.iter_mut().enumerate() {
            function.names.sort_unstable();
            function.names.dedup();
            for name in &function.names {
                functions.by_name.entry(name.clone()).or_default().push(index);
            }
        }
        functions
    }

    /// The description that all the instances of a function lead to.
    fn original(&self, reference: Reference) -> Reference {
        let origins = std::iter::successors(Some(reference), |it| self.descriptions.get(it)?.origin);
        origins.take(MAX_REFERENCES).last().unwrap_or(reference)
    }

    fn function(&self, original: Reference) -> Function {
        let next = |it: &&Description| self.descriptions.get(&it.origin.or(it.declaration)?);
        let chain: Vec<_> =
            std::iter::successors(self.descriptions.get(&original), next).take(MAX_REFERENCES).collect();
        let symbols = chain.iter().filter_map(|it| Some(it.symbol?.to_string_lossy().into_owned()));
        let mut names: Vec<_> = symbols.collect();
        if !names.iter().any(|symbol| demangle::is_mangled(symbol)) {
            // The last is the declaration, which is inside its scopes.
            names.extend(chain.iter().rev().find_map(|it| it.name).map(|name| self.qualified(name)));
        }
        let (nothing, has_result) = (Description::default(), chain.iter().any(|it| it.signature.has_result));
        let own = chain.first().copied().unwrap_or(&nothing);
        let unit = self.units.get(own.unit);
        Function {
            names,
            build: unit.map(|unit| unit.build).unwrap_or_default(),
            source: (own.unit, chain.iter().find_map(|it| it.file)),
            position: own.position,
            signature: Signature { has_result, ..own.signature },
            has_types: unit.is_some_and(|unit| unit.has_types),
            never_returns: chain.iter().any(|it| it.never_returns),
            was_copied: own.was_copied,
            is_lost: !own.was_copied && !own.had_code,
            twins: Vec::new(),
            instances: Vec::new(),
        }
    }

    fn qualified(&self, name: Name<'a>) -> String {
        let outwards = std::iter::successors(Some(name), |name| Some(self.scopes[name.scope?]));
        let mut parts: Vec<_> = outwards.take(MAX_SCOPES).map(|name| name.text.to_string_lossy()).collect();
        parts.reverse();
        demangle::simplified(&parts.join("::"))
    }
}

fn describe<'a>(file: File, unit: Unit<'a, '_>, entry: &Entry<'a, '_>) -> gimli::Result<Description<'a>> {
    let (mut it, mut attributes) = (Description::default(), entry.attrs());
    it.position = Position::of(entry, Position::DECLARATION)?;
    while let Some(attribute) = attributes.next()? {
        let value = attribute.value();
        match attribute.name() {
            // Before DWARF 4, compilers borrowed an attribute from MIPS.
            gimli::DW_AT_linkage_name | gimli::DW_AT_MIPS_linkage_name => {
                it.symbol = Some(unit.attr_string(value)?)
            }
            gimli::DW_AT_abstract_origin => it.origin = reference(file, unit, Some(value)),
            gimli::DW_AT_specification => it.declaration = reference(file, unit, Some(value)),
            gimli::DW_AT_decl_file => it.file = attribute.raw_value().udata_value(),
            gimli::DW_AT_type => it.signature.has_result = true,
            gimli::DW_AT_noreturn => it.never_returns = value == AttributeValue::Flag(true),
            gimli::DW_AT_declaration => it.is_declaration = value == AttributeValue::Flag(true),
            gimli::DW_AT_low_pc | gimli::DW_AT_ranges => it.had_code = true,
            gimli::DW_AT_inline => {
                let inlined = [gimli::DW_INL_inlined, gimli::DW_INL_declared_inlined];
                it.was_copied = inlined.map(AttributeValue::Inline).contains(&value);
            }
            _ => {}
        }
    }
    Ok(it)
}

fn text<'a>(unit: Unit<'a, '_>, entry: &Entry<'a, '_>, name: DwAt) -> gimli::Result<Option<Reader<'a>>> {
    entry.attr_value(name)?.map(|value| unit.attr_string(value)).transpose()
}

fn reference(file: File, unit: Unit, value: Option<AttributeValue<Reader>>) -> Option<Reference> {
    match value? {
        AttributeValue::UnitRef(offset) => Some((file, offset.to_debug_info_offset(&unit.header)?)),
        AttributeValue::DebugInfoRef(offset) => Some((file, offset)),
        AttributeValue::DebugInfoRefSup(offset) => Some((File::Shared, offset)),
        _ => None,
    }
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
