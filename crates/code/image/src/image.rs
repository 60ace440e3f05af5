//! A loadable file, and the questions that it answers.

use std::fmt;
use std::io::Read;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, OnceLock};

use crate::debug::{self, DebugInfo, Functions, Lookup, SeparateFile};
use crate::layout::Layout;
use crate::symbols::Symbols;
use crate::{
    Contents, Format, ImageError, Machine, PAGE_SIZE, ProgramHeaders, Section, Segment, Symbol, SymbolKind,
    linking, sections,
};

/// The size of the largest file that [`Image::open`] reads.
pub const MAX_FILE_SIZE: u64 = 2 << 30;

/// A program or shared library.
pub struct Image {
    bytes: Arc<Contents>,
    layout: Layout,
    symbols: OnceLock<Symbols>,
    /// Only a file that was read from a path can have a separate debug file.
    lookup: Option<Lookup>,
    separate: OnceLock<Option<(SeparateFile, Symbols)>>,
    debug: OnceLock<Option<DebugInfo>>,
}

impl Image {
    /// Reads a file that can be run. Unlike [`Image::read`], this refuses a library with no entry point.
    pub fn open(path: &Path) -> Result<Self, ImageError> {
        let image = Self::read(path)?;
        match image.entry() {
            0 if image.is_position_independent() || image.format() == Format::Pe => Err(ImageError::Library),
            entry if !image.is_code(entry) => Err(ImageError::Damaged("its entry point is not in its code")),
            _ => Ok(image),
        }
    }

    /// Reads a program or a library, whatever its entry point.
    pub fn read(path: &Path) -> Result<Self, ImageError> {
        // Opening a pipe would block, so look first.
        let metadata = std::fs::metadata(path)?;
        if metadata.is_dir() {
            return Err(ImageError::Folder);
        } else if !metadata.is_file() {
            return Err(ImageError::NotRegular);
        } else if metadata.len() > MAX_FILE_SIZE {
            return Err(ImageError::TooLarge);
        }
        check_kind(path)?;
        let lookup = Some(Lookup { path: path.to_owned(), roots: vec!["/".into()] });
        Ok(Self { lookup, ..Self::parse(Contents::read(path)?)? })
    }

    /// Looks for a separate debug file under this folder's `usr/lib/debug` too, and first.
    pub fn with_sysroot(mut self, folder: PathBuf) -> Self {
        if let Some(lookup) = &mut self.lookup {
            lookup.roots.insert(0, folder);
        }
        self
    }

    /// Checks the headers of a program or a shared library, and reads nothing else yet.
    pub fn parse(bytes: impl Into<Contents>) -> Result<Self, ImageError> {
        let bytes = Arc::new(bytes.into());
        let layout = Layout::parse(&bytes)?;
        let (symbols, separate, debug) = Default::default();
        Ok(Self { bytes, layout, symbols, lookup: None, separate, debug })
    }

    /// The whole file.
    pub fn bytes(&self) -> &Arc<Contents> {
        &self.bytes
    }

    /// The kind of file.
    pub fn format(&self) -> Format {
        self.layout.format
    }

    /// Refuses a file that Linux cannot start.
    pub fn check_process(&self) -> Result<(), ImageError> {
        match self.format() {
            Format::Pe => Err(ImageError::NeedsDescribedState("a PE file")),
            Format::Elf => self.layout.unmappable.map_or(Ok(()), |why| Err(ImageError::Unmappable(why))),
        }
    }

    /// The processor that it is built for.
    pub fn machine(&self) -> Machine {
        self.layout.machine
    }

    /// Whether it may be loaded at any page.
    pub fn is_position_independent(&self) -> bool {
        self.layout.position_independent
    }

    /// The address of its first instruction; zero in most libraries.
    pub fn entry(&self) -> u64 {
        self.machine().code_address(self.layout.entry)
    }

    /// Whether the code at `address` is Thumb, by the nearest symbol at or before it, or the entry point.
    pub fn is_thumb(&self, address: u64) -> bool {
        if self.machine() != Machine::Arm {
            return false;
        }
        let entry_is_thumb = self.layout.entry != self.entry();
        let mark = self.symbol_table().instruction_set_mark(address);
        let entry_is_nearer = |marked| marked < self.entry() && self.entry() <= address;
        mark.filter(|&(marked, _)| !entry_is_nearer(marked)).map_or(entry_is_thumb, |(_, thumb)| thumb)
    }

    /// The dynamic loader that it asks for.
    pub fn interpreter(&self) -> Option<&Path> {
        self.layout.interpreter.as_deref()
    }

    /// What is mapped, in ascending order. There is at least one segment; neighbours may share a page.
    pub fn segments(&self) -> &[Segment] {
        &self.layout.segments
    }

    /// Where firmware stores the segments that it copies into place when it starts.
    pub fn stored_copies(&self) -> &[Segment] {
        &self.layout.stored_copies
    }

    /// What start-up code puts in RISC-V's `gp`, on which the linker has relied.
    pub fn global_pointer(&self) -> Option<u64> {
        (self.machine() == Machine::RiscV64).then(|| self.symbol_table().global_pointer)?
    }

    /// The bytes of `segment` that come from the file.
    pub fn contents(&self, segment: &Segment) -> &[u8] {
        let rest = self.bytes.get(segment.file_offset as usize..).unwrap_or_default();
        rest.get(..segment.file_size as usize).unwrap_or_default()
    }

    /// What the file has from an address to the end of its segment.
    pub fn bytes_at(&self, address: u64) -> &[u8] {
        let segment = self.segments().iter().find(|segment| segment.contains(address));
        segment.and_then(|it| self.contents(it).get((address - it.address) as usize..)).unwrap_or_default()
    }

    /// The sections that are mapped, in the file's order; none if their table is absent or damaged.
    pub fn sections(&self) -> Vec<Section> {
        sections::read(&self.bytes)
    }

    /// The functions that the loader calls first in a 64-bit file, as far as its own bytes give them.
    pub fn constructors(&self) -> Vec<u64> {
        let sections = self.sections().into_iter().filter(|section| section.name == ".init_array");
        let words =
            sections.flat_map(|it| self.bytes_at(it.address).as_chunks().0.iter().take(it.size as usize / 8));
        words
            .map(|&word| u64::from_le_bytes(word))
            .filter(|&address| address != 0 && self.is_code(address))
            .collect()
    }

    /// The addresses of the C library in a static program, or none if its symbols do not show them.
    pub fn linked_library(&self) -> Vec<Range<u64>> {
        linking::library(self)
    }

    /// Where the program headers are mapped.
    pub fn program_headers(&self) -> ProgramHeaders {
        self.layout.program_headers
    }

    /// Whether Linux gives it a stack that can be executed.
    pub fn has_executable_stack(&self) -> bool {
        self.layout.executable_stack
    }

    /// Whether Linux lets it execute whatever it can read.
    pub fn can_execute_all_it_reads(&self) -> bool {
        self.layout.executable_data
    }

    /// What its segments ask to be aligned to: a power of two, and at least a page.
    pub fn alignment(&self) -> u64 {
        self.layout.alignment
    }

    /// Whether `address` is in a segment that can be executed.
    pub fn is_code(&self, address: u64) -> bool {
        self.segments().iter().any(|segment| segment.executable && segment.contains(address))
    }

    /// The definitions of `name`, in any version, by ascending address.
    pub fn symbols_named(&self, name: &str) -> Vec<Symbol<'_>> {
        self.symbol_table().named(name)
    }

    /// Every definition. One that both symbol tables hold comes twice.
    pub fn symbols(&self) -> impl Iterator<Item = Symbol<'_>> {
        self.symbol_table().defined()
    }

    /// Whether it leaves `name` for the dynamic loader to find in a library.
    pub fn imports(&self, name: &str) -> bool {
        self.imported().any(|import| import == name)
    }

    /// All the names that it [imports](Self::imports).
    pub fn imported(&self) -> impl Iterator<Item = &str> {
        self.symbol_table().imported()
    }

    /// Whether it has no symbols but those that dynamic linking needs.
    pub fn is_stripped(&self) -> bool {
        !self.symbol_table().has_full_table
    }

    /// Whether it has readable debug information, without which inlined copies cannot be found.
    pub fn has_debug_info(&self) -> bool {
        self.debug_info().is_some_and(|debug| debug.functions(self).is_some())
    }

    /// The symbol of the function that holds `address`, and the distance from its start.
    /// Among aliases, the one with the fewest leading underscores, and then the shortest, is chosen.
    pub fn function_at(&self, address: u64) -> Option<(&str, u64)> {
        let holds =
            |it: &Symbol| address.checked_sub(it.address).is_some_and(|offset| offset < it.size.max(1));
        self.all_symbols()
            .filter(|it| matches!(it.kind, SymbolKind::Function | SymbolKind::Indirect) && holds(it))
            .map(|symbol| (symbol.name, address - symbol.address))
            .min_by_key(|&(name, offset)| (offset, name.find(|letter| letter != '_'), name.len()))
    }

    /// The largest global variable that holds `address`. One in a section of the program's own naming may be part of a
    /// table that the linker puts together, and does not count.
    pub fn global_at(&self, address: u64) -> Option<Symbol<'_>> {
        let holds = |it: &Symbol| it.kind == SymbolKind::Data && address.wrapping_sub(it.address) < it.size;
        let symbol = self.all_symbols().filter(holds).max_by_key(|symbol| symbol.size)?;
        let section = self.sections().into_iter().find(|it| address.wrapping_sub(it.address) < it.size)?;
        [".data", ".bss", ".rodata", ".data.rel.ro"].contains(&&*section.name).then_some(symbol)
    }

    /// Whether the function at an address adds up addresses as its source does. LLVM folds constants at every level.
    pub fn keeps_sums_at(&self, address: u64) -> bool {
        let build = self.functions().around(address).next().map(|body| body.build);
        build.is_some_and(|it| it.is_optimised == Some(false) && it.compiler != crate::debug::Compiler::Llvm)
    }

    /// Its own definitions, and those that were stripped into a separate debug file.
    pub(crate) fn all_symbols(&self) -> impl Iterator<Item = Symbol<'_>> {
        let stripped = self.is_stripped().then(|| self.separate()).flatten();
        self.symbols().chain(stripped.into_iter().flat_map(|(_, symbols)| symbols.defined()))
    }

    pub(crate) fn symbol_table(&self) -> &Symbols {
        self.symbols.get_or_init(|| Symbols::read(&self.bytes, &self.layout))
    }

    /// Empty without readable debug information.
    pub(crate) fn functions(&self) -> &Functions {
        static NONE: LazyLock<Functions> = LazyLock::new(Functions::default);
        self.debug_info().and_then(|debug| debug.functions(self)).unwrap_or(&NONE)
    }

    pub(crate) fn debug_info(&self) -> Option<&DebugInfo> {
        let read = || {
            let separate = self.separate().map(|(file, _)| file);
            let bytes = separate.map_or(&self.bytes[..], |file| &file.bytes);
            let shared = || {
                let lookup = self.lookup.as_ref()?;
                lookup.shared_file(separate.map_or(&lookup.path, |file| &file.path), bytes)
            };
            DebugInfo::read(bytes, self.lookup.as_ref().map(|lookup| lookup.path.clone()), shared)
        };
        self.debug.get_or_init(read).as_ref()
    }

    pub(crate) fn separate(&self) -> Option<&(SeparateFile, Symbols)> {
        let read = || {
            let file =
                self.lookup.as_ref().filter(|_| !debug::is_in(&self.bytes))?.separate_file(&self.bytes)?;
            let symbols = Symbols::read(&file.bytes, &self.layout);
            Some((file, symbols))
        };
        self.separate.get_or_init(read).as_ref()
    }
}

/// Refuses a file of the wrong kind by its first page, since the whole may take seconds to read.
fn check_kind(path: &Path) -> Result<(), ImageError> {
    let mut start = Vec::new();
    std::fs::File::open(path)?.take(PAGE_SIZE).read_to_end(&mut start)?;
    match Layout::parse(&start) {
        Ok(_) | Err(ImageError::Truncated | ImageError::Damaged(_)) => Ok(()),
        Err(error) => Err(error),
    }
}

impl fmt::Debug for Image {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Image").field("layout", &self.layout).finish_non_exhaustive()
    }
}
