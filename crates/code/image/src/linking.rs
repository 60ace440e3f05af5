//! What the linker has left in a file: the C library, and pointers to functions.

use std::collections::HashMap;
use std::ops::Range;

use object::{Object, ObjectSymbol, ObjectSymbolTable, RelocationTarget};

use crate::{Image, Machine, SymbolKind};

/// The first functions of the first member that a linker takes from the archive of glibc or of musl.
const FIRST_FUNCTIONS: [&str; 4] =
    ["__libc_start_main", "__libc_start_call_main", "call_fini", "__init_libc"];
/// How the names begin of the sections that may hold a pointer to code.
const DATA_SECTIONS: [&str; 7] =
    [".data", ".rodata", ".rel", ".got", ".dynsym", ".init_array", ".fini_array"];

pub(crate) enum Pointee {
    Import(String),
    Own(u64),
}

/// A linker lays code out in the order of its inputs, and the C library is the last. The compiler's helpers
/// that the program needs come before it, and so are no library calls.
pub(crate) fn library(image: &Image) -> Vec<Range<u64>> {
    let Some(start_main) = image.symbols_named("__libc_start_main").pop() else { return Vec::new() };
    let mut functions: Vec<_> = image.symbols().filter(|it| it.kind == SymbolKind::Function).collect();
    functions.sort_unstable_by_key(|function| function.address);
    let up_to_it = functions.iter().rev().skip_while(|function| function.address >= start_main.address);
    let own_start = up_to_it.take_while(|function| FIRST_FUNCTIONS.contains(&function.name)).last();
    let segment = image.segments().iter().find(|segment| segment.contains(start_main.address));
    let code = own_start.unwrap_or(&start_main).address..segment.map_or(0, |segment| segment.end());
    if functions.iter().any(|function| function.name == "main" && code.contains(&function.address)) {
        return Vec::new();
    }
    // What seldom runs is set apart, before all other code.
    let is_set_apart = |name: &str| match name.strip_suffix(".cold") {
        Some(whole) => functions.iter().any(|it| it.name == whole && code.contains(&it.address)),
        None => name == "abort",
    };
    let apart = functions.iter().filter(|it| it.address < code.start && is_set_apart(it.name));
    let apart = apart.map(|it| it.address..it.address.saturating_add(it.size));
    std::iter::once(code.clone()).chain(apart).collect()
}

/// What the loader puts at each of these addresses.
pub(crate) fn pointers(image: &Image) -> HashMap<u64, Pointee> {
    let Ok(file) = object::File::parse(&image.bytes()[..]) else { return HashMap::new() };
    let symbols = file.dynamic_symbol_table();
    let pointee = |relocation: object::Relocation| match relocation.target() {
        RelocationTarget::Symbol(index) => match symbols.as_ref()?.symbol_by_index(index).ok()? {
            symbol if symbol.is_undefined() => Some(Pointee::Import(symbol.name().ok()?.to_owned())),
            symbol => Some(Pointee::Own(image.machine().code_address(symbol.address()))),
        },
        _ => Some(Pointee::Own(relocation.addend().try_into().ok().filter(|&address| address > 0)?)),
    };
    let relocations = file.dynamic_relocations().into_iter().flatten();
    relocations.filter_map(|(pointer, relocation)| Some((pointer, pointee(relocation)?))).collect()
}

/// The address that `ebx` holds when 32-bit x86 code calls an import.
pub(crate) fn offset_table(image: &Image) -> Option<u64> {
    let sections = image.sections();
    [".got.plt", ".got"].iter().find_map(|name| Some(sections.iter().find(|it| it.name == *name)?.address))
}

/// Whether its data, its relocations or its exports have this address of code.
pub(crate) fn holds_pointer_to(image: &Image, function: u64) -> bool {
    let size = if matches!(image.machine(), Machine::X86 | Machine::Arm) { 4 } else { 8 };
    let pointer = (function | u64::from(image.is_thumb(function))).to_le_bytes();
    let is_data = |name: &str| DATA_SECTIONS.iter().any(|it| name.starts_with(it));
    image.sections().iter().filter(|section| is_data(&section.name)).any(|section| {
        let words = image.bytes_at(section.address).chunks_exact(size);
        words.take(section.size as usize / size).any(|word| *word == pointer[..size])
    })
}
