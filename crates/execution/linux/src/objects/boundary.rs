//! Where library code lies within a file that holds other code too, and which library it is.

use std::ops::Range;

use surely_image::Image;

/// What a compiler calls in place of an instruction. These keep to conventions of their own.
const HELPERS: [&str; 4] = ["__aeabi_", "__gnu_thumb1_case_", "__riscv_save_", "__riscv_restore_"];

pub(crate) fn is_c_library(image: &Image) -> bool {
    !image.symbols_named("__libc_start_main").is_empty()
}

/// Whether a program or a library was built for musl.
pub(crate) fn uses_musl(image: &Image) -> bool {
    match image.interpreter().and_then(|loader| loader.file_name()) {
        Some(name) => name.as_encoded_bytes().starts_with(b"ld-musl"),
        None => !image.symbols_named("__init_libc").is_empty(),
    }
}

/// Whether it is known that the blocks of a program or a library come from the C library's `malloc`.
pub(crate) fn has_library_allocator(image: &Image) -> bool {
    let own = image.symbols_named("malloc");
    if !is_c_library(image) {
        return own.is_empty() && !is_static(image);
    }
    let library = image.linked_library();
    own.iter().all(|symbol| library.iter().any(|range| range.contains(&symbol.address)))
}

/// Whether a file needs no other, as far as its loader and its imports show.
pub(crate) fn is_static(image: &Image) -> bool {
    image.interpreter().is_none() && image.entry() != 0 && !image.imports("__cxa_finalize")
}

/// The offsets in a file at which code is the library's although the file is the program, or the reverse.
pub(crate) fn exceptions(image: &Image, is_program: bool, is_library: bool) -> Vec<Range<u64>> {
    let addresses = if is_program {
        image.linked_library()
    } else if is_library && !is_c_library(image) {
        let is_helper = |name: &str| HELPERS.iter().any(|prefix| name.starts_with(prefix));
        let helpers = image.symbols().filter(|it| is_helper(it.name));
        helpers.map(|it| it.address..it.address.saturating_add(it.size)).collect()
    } else {
        Vec::new()
    };
    let in_file = |range: Range<u64>| {
        file_offset(image, range.start).map(|start| start..start.saturating_add(range.end - range.start))
    };
    addresses.into_iter().filter(|range| !range.is_empty()).filter_map(in_file).collect()
}

pub(crate) fn file_offset(image: &Image, address: u64) -> Option<u64> {
    let segment = image.segments().iter().find(|segment| segment.contains(address))?;
    Some(address - segment.address + segment.file_offset)
}
