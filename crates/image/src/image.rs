//! A loadable file, and the questions that it answers.

use std::fmt;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use crate::inlined::InlinedCopies;
use crate::layout::Layout;
use crate::symbols::{self, Symbols};
use crate::{Format, ImageError, Machine, ProgramHeaders, Segment, Symbol, SymbolKind};

/// The size of the largest file that [`Image::open`] reads.
pub const MAX_FILE_SIZE: u64 = 2 << 30;

/// A program or shared library.
pub struct Image {
    bytes: Arc<Vec<u8>>,
    layout: Layout,
    symbols: OnceLock<Symbols>,
    inlined: OnceLock<Option<InlinedCopies>>,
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
        Self::parse(Arc::new(std::fs::read(path)?))
    }

    /// Checks the headers of a program or a shared library, and reads nothing else yet.
    pub fn parse(bytes: Arc<Vec<u8>>) -> Result<Self, ImageError> {
        let layout = Layout::parse(&bytes)?;
        Ok(Self { bytes, layout, symbols: OnceLock::new(), inlined: OnceLock::new() })
    }

    /// The whole file.
    pub fn bytes(&self) -> &Arc<Vec<u8>> {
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
            Format::Elf => Ok(()),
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

    /// The bytes of `segment` that come from the file.
    pub fn contents(&self, segment: &Segment) -> &[u8] {
        let rest = self.bytes.get(segment.file_offset as usize..).unwrap_or_default();
        rest.get(..segment.file_size as usize).unwrap_or_default()
    }

    /// Where the program headers are mapped.
    pub fn program_headers(&self) -> ProgramHeaders {
        self.layout.program_headers
    }

    /// Whether Linux gives it a stack that can be executed.
    pub fn has_executable_stack(&self) -> bool {
        self.layout.executable_stack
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
        self.symbol_table().imported().any(|import| import == name)
    }

    /// Whether it has no symbols but those that dynamic linking needs.
    pub fn is_stripped(&self) -> bool {
        !self.symbol_table().has_full_table()
    }

    /// Whether it has readable debug information, without which inlined copies cannot be found.
    pub fn has_debug_info(&self) -> bool {
        self.inlined().is_some()
    }

    /// The function that holds `address`, and the distance from its start.
    /// Among aliases, the one with the fewest leading underscores, and then the shortest, is chosen.
    pub fn function_at(&self, address: u64) -> Option<(&str, u64)> {
        let holds =
            |it: &Symbol| address.checked_sub(it.address).is_some_and(|offset| offset < it.size.max(1));
        self.symbols()
            .filter(|symbol| {
                matches!(symbol.kind, SymbolKind::Function | SymbolKind::Indirect) && holds(symbol)
            })
            .map(|symbol| (symbol.name, address - symbol.address))
            .min_by_key(|&(name, offset)| (offset, name.find(|letter| letter != '_'), name.len()))
    }

    /// Every address at which the function `name` starts, in ascending order: its own, those of the
    /// compiler's clones of it and, with debug information, those of its inlined copies.
    pub fn entries_of(&self, name: &str) -> Vec<u64> {
        let copies = self.code_symbols().filter(|symbol| symbols::is_copy_of(symbol.name, name));
        let inlined = self.inlined().into_iter().flat_map(|inlined| inlined.entries_of(name)).copied();
        // A copy that the linker dropped keeps its debug information, with an address near zero.
        let live = inlined.filter(|&address| self.is_code(address));
        let mut entries: Vec<_> = copies.map(|symbol| symbol.address).chain(live).collect();
        entries.sort_unstable();
        entries.dedup();
        entries
    }

    /// The few functions that someone who wrote `name` may have meant, nearest first.
    pub fn similar_symbols(&self, name: &str) -> Vec<String> {
        let defined = self.code_symbols().map(|symbol| symbol.name);
        let inlined = self.inlined().into_iter().flat_map(InlinedCopies::names);
        let names = defined.chain(self.symbol_table().imported()).chain(inlined);
        symbols::similar(name, names.filter(|&other| other != name))
    }

    pub(crate) fn code_symbols(&self) -> impl Iterator<Item = Symbol<'_>> {
        self.symbols().filter(|symbol| {
            matches!(symbol.kind, SymbolKind::Function | SymbolKind::Other) && self.is_code(symbol.address)
        })
    }

    fn symbol_table(&self) -> &Symbols {
        self.symbols.get_or_init(|| Symbols::read(&self.bytes, &self.layout))
    }

    fn inlined(&self) -> Option<&InlinedCopies> {
        self.inlined.get_or_init(|| InlinedCopies::read(&self.bytes)).as_ref()
    }
}

impl fmt::Debug for Image {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Image").field("layout", &self.layout).finish_non_exhaustive()
    }
}
