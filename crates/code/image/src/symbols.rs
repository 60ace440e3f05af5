//! The symbol tables of a file, read as one.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::OnceLock;

use object::{Object, ObjectSection, ObjectSymbol, SymbolFlags, SymbolSection, elf};

use crate::layout::Layout;
use crate::name_index::NameIndex;
use crate::{Format, Machine};

/// What a symbol names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SymbolKind {
    /// A function.
    Function,
    /// An `ifunc`: the address is that of a resolver, which returns the function's.
    Indirect,
    /// A variable.
    Data,
    /// A variable that each thread has a copy of. Its address is its offset in the thread's block.
    ThreadLocal,
    /// A label with no type.
    Other,
}

/// A name that a file defines.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Symbol<'a> {
    /// The name, without any `@VERSION`.
    pub name: &'a str,
    /// Where it is.
    pub address: u64,
    /// Its size in bytes; zero if unknown.
    pub size: u64,
    /// What it names.
    pub kind: SymbolKind,
    /// Whether it is a Thumb function, so that a pointer to it is `address + 1`.
    pub thumb: bool,
    /// Whether another definition may override it, as is usual for a second name of a function.
    pub is_weak: bool,
    /// Whether it is an old version of its name, which only programs that were linked with it get.
    pub is_obsolete: bool,
}

impl<'a> Symbol<'a> {
    fn of(entry: &object::Symbol, name: &'a str, kind: SymbolKind) -> Self {
        let (address, size, is_weak) = (entry.address(), entry.size(), entry.is_weak());
        Self { name, address, size, kind, thumb: false, is_weak, is_obsolete: false }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Symbols {
    /// Every name, end to end, which saves an allocation for each.
    names: String,
    /// Each has its name in `names`, and none of its own.
    definitions: Vec<(Range<usize>, Symbol<'static>)>,
    /// Made when a name is first looked up.
    index: OnceLock<NameIndex>,
    imports: Vec<Range<usize>>,
    /// On ARM, the addresses at which Thumb code (true) or ARM code (false) begins.
    instruction_sets: BTreeMap<u64, bool>,
    pub has_full_table: bool,
    /// How many source files it names. Those of glibc are named as objects, and do not count.
    pub source_files: usize,
    pub global_pointer: Option<u64>,
}

impl Symbols {
    pub fn read(bytes: &[u8], layout: &Layout) -> Self {
        let Ok(file) = object::File::parse(bytes) else { return Self::default() };
        let mut symbols = Self { has_full_table: file.symbols().next().is_some(), ..Self::default() };
        symbols.definitions.reserve(file.symbols().count() + file.dynamic_symbols().count());
        // Names may share their bytes in the file, but only a forged table shares this many.
        let is_forged = |symbols: &Self| symbols.names.len() / 4 > bytes.len();
        let full = file.symbols().filter(|symbol| !symbol.is_undefined());
        let versions = file.section_by_name(".gnu.version").and_then(|it| it.data().ok()).unwrap_or_default();
        let is_hidden = |symbol: &object::Symbol| {
            versions.get(2 * symbol.index().0 + 1).is_some_and(|high| high & 0x80 != 0)
        };
        let dynamic = file.dynamic_symbols().map(|symbol| (is_hidden(&symbol), symbol));
        for (is_obsolete, symbol) in full.map(|symbol| (false, symbol)).chain(dynamic) {
            match layout.format {
                Format::Elf => symbols.add_elf(&symbol, layout.machine, is_obsolete),
                Format::Pe => symbols.add_coff(&symbol),
            }
            if is_forged(&symbols) {
                return Self::default();
            }
        }
        let exports =
            if layout.format == Format::Pe { file.exports().unwrap_or_default() } else { Vec::new() };
        for export in exports {
            let is_code = layout.segments.iter().any(|it| it.executable && it.contains(export.address()));
            let kind = if is_code { SymbolKind::Function } else { SymbolKind::Data };
            let (name, address) = (&String::from_utf8_lossy(export.name()), export.address());
            symbols.define(Symbol {
                name,
                address,
                size: 0,
                kind,
                thumb: false,
                is_weak: false,
                is_obsolete: false,
            });
            if is_forged(&symbols) {
                return Self::default();
            }
        }
        symbols
    }

    fn add_elf(&mut self, symbol: &object::Symbol, machine: Machine, is_obsolete: bool) {
        let (SymbolFlags::Elf { st_info, .. }, Ok(name)) = (symbol.flags(), symbol.name()) else { return };
        let kind = match st_info & 0xf {
            elf::STT_FUNC => SymbolKind::Function,
            elf::STT_GNU_IFUNC => SymbolKind::Indirect,
            elf::STT_OBJECT | elf::STT_COMMON => SymbolKind::Data,
            elf::STT_TLS => SymbolKind::ThreadLocal,
            elf::STT_FILE => {
                let is_start_up = name == "crtstuff.c" || name.ends_with("crt1.c");
                self.source_files += usize::from(!(name.is_empty() || name.ends_with(".o") || is_start_up));
                return;
            }
            elf::STT_SECTION => return,
            _ => SymbolKind::Other,
        };
        let (name, version) = name.split_once('@').unwrap_or((name, "@"));
        let defined = Symbol {
            is_obsolete: is_obsolete || !version.starts_with('@'),
            ..Symbol::of(symbol, name, kind)
        };
        if name == "__global_pointer$" && !symbol.is_undefined() {
            self.global_pointer = Some(defined.address);
        }
        match symbol.section() {
            SymbolSection::Undefined if !name.is_empty() => {
                let name = self.intern(name);
                self.imports.push(name);
            }
            SymbolSection::Section(_) if machine == Machine::Arm => self.define_arm(defined),
            SymbolSection::Section(_) if kind == SymbolKind::Other && is_assemblers_own(name, machine) => {}
            SymbolSection::Section(_) => self.define(defined),
            _ => {}
        }
    }

    /// "ELF for the Arm Architecture", 5.5: mapping symbols and the low bit of functions mark Thumb code.
    fn define_arm(&mut self, mut symbol: Symbol) {
        match symbol.name.split('.').next() {
            Some("$d") => {}
            Some(mark @ ("$a" | "$t")) => _ = self.instruction_sets.insert(symbol.address, mark == "$t"),
            _ => {
                if matches!(symbol.kind, SymbolKind::Function | SymbolKind::Indirect) {
                    symbol.thumb = symbol.address & 1 == 1;
                    symbol.address &= !1;
                    self.instruction_sets.entry(symbol.address).or_insert(symbol.thumb);
                }
                self.define(symbol);
            }
        }
    }

    fn add_coff(&mut self, symbol: &object::Symbol) {
        let (SymbolSection::Section(_), Ok(name)) = (symbol.section(), symbol.name()) else { return };
        let kind = match symbol.kind() {
            // Each object file that was linked leaves a symbol for each of its sections.
            _ if name.starts_with('.') => return,
            object::SymbolKind::Section | object::SymbolKind::File => return,
            object::SymbolKind::Text => SymbolKind::Function,
            _ => SymbolKind::Other,
        };
        self.define(Symbol::of(symbol, name, kind));
    }

    fn define(&mut self, symbol: Symbol) {
        if !symbol.name.is_empty() {
            let name = self.intern(symbol.name);
            self.definitions.push((name, Symbol { name: "", ..symbol }));
        }
    }

    fn intern(&mut self, name: &str) -> Range<usize> {
        let start = self.names.len();
        self.names.push_str(name);
        start..self.names.len()
    }

    /// The last address, up to `address`, that is marked as Thumb code (true) or as ARM code (false).
    pub fn instruction_set_mark(&self, address: u64) -> Option<(u64, bool)> {
        self.instruction_sets.range(..=address).next_back().map(|(&marked, &thumb)| (marked, thumb))
    }

    pub fn defined(&self) -> impl Iterator<Item = Symbol<'_>> {
        self.definitions.iter().map(|definition| self.symbol(definition))
    }

    pub fn imported(&self) -> impl Iterator<Item = &str> {
        self.imports.iter().map(|name| &self.names[name.clone()])
    }

    pub fn named(&self, name: &str) -> Vec<Symbol<'_>> {
        let names = self.definitions.iter().map(|(name, _)| &self.names[name.clone()]);
        let candidates = self.index.get_or_init(|| NameIndex::new(names)).candidates(name);
        let mut found: Vec<_> = candidates
            .map(|index| self.symbol(&self.definitions[index]))
            .filter(|it| it.name == name)
            .collect();
        found.sort_unstable();
        found.dedup_by_key(|symbol| symbol.address);
        found
    }

    fn symbol(&self, (name, symbol): &(Range<usize>, Symbol<'static>)) -> Symbol<'_> {
        Symbol { name: &self.names[name.clone()], ..*symbol }
    }
}

/// Whether a label is a mapping symbol, which tells code from data, or is kept only for a relocation.
fn is_assemblers_own(name: &str, machine: Machine) -> bool {
    // On RISC-V the list of extensions may follow `$x`.
    matches!(machine, Machine::AArch64 | Machine::RiscV64)
        && ["$x", "$d", ".L"].iter().any(|it| name.starts_with(it))
}

/// Whether `symbol` is `function`, or a compiler's copy of the whole of it such as `function.isra.0`.
/// A `.cold` or `.part.0` piece is not: it starts in the middle.
pub(crate) fn is_copy_of(symbol: &str, function: &str) -> bool {
    const CLONES: [&str; 8] =
        ["isra", "constprop", "lto_priv", "clone", "llvm", "specialized", "argprom", "__uniq"];
    let marks_clone = |word: &str| CLONES.contains(&word) || word.bytes().all(|byte| byte.is_ascii_digit());
    symbol.strip_prefix(function).is_some_and(|rest| {
        rest.is_empty() || rest.strip_prefix('.').is_some_and(|suffix| suffix.split('.').all(marks_clone))
    })
}

/// The few of `names` that someone who wrote `wanted` may have meant, nearest first.
pub(crate) fn similar<'a>(wanted: &str, names: impl Iterator<Item = &'a str>) -> Vec<String> {
    const SUGGESTIONS: usize = 5;
    let wanted = wanted.split('@').next().unwrap_or(wanted).to_lowercase();
    let tolerance = (wanted.len() / 3).clamp(1, 3);
    let distance = |name: &str| {
        let name = name.to_lowercase();
        let extra = name.len().abs_diff(wanted.len());
        let edits = (extra <= tolerance).then(|| strsim::osa_distance(&wanted, &name));
        // A name that holds the wanted one may be its mangled form, or a piece of it.
        let holds_it = wanted.len() >= 3 && name.contains(&wanted);
        edits.filter(|&edits| edits <= tolerance).or(holds_it.then_some(extra))
    };
    let mut near: Vec<_> = names.filter_map(|name| Some((distance(name)?, name))).collect();
    near.sort_unstable();
    near.dedup();
    near.into_iter().take(SUGGESTIONS).map(|(_, name)| name.to_owned()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clones_are_copies_and_pieces_are_not() {
        for copy in ["f", "f.isra.0", "f.constprop.1.isra.0", "f.lto_priv.0", "f.llvm.123456"] {
            assert!(is_copy_of(copy, "f"), "{copy}");
        }
        for other in ["f2", "g", "f.cold", "f.part.0", "f.part.0.isra.0", "f.isra.0.cold", "f.resolver"] {
            assert!(!is_copy_of(other, "f"), "{other}");
        }
    }

    #[test]
    fn near_names_come_nearest_first() {
        let names = ["main", "_Z5parsePKc", "parse.part.0", "Parse", "prase", "purge"];
        assert_eq!(similar("parse", names.into_iter()), ["Parse", "prase", "_Z5parsePKc", "parse.part.0"]);
    }
}
