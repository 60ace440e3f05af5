//! The places at which a path is taken out of the machine's hands.

use rustc_hash::FxHashMap;
use surely_image::{Image, Located, SymbolKind};
use surely_machine::Hook;

use crate::heap::Allocator;
use crate::strings::StringFunction;
use crate::{Goal, Settings};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Trap {
    Goal,
    Avoid,
    /// The resolver of an indirect function that is modelled or watched. It is made to return the
    /// address of its own second byte, where the real trap is.
    Resolver,
    /// A place within an indirect function, whose code is not known by that name.
    Unplaceable,
    /// The program's first instruction.
    Entry,
    StartMain,
    /// `main`, in a static program.
    Main,
    Getenv,
    Allocator(Allocator),
    String(StringFunction),
}

/// Each trap, by the name of its function in the C library if it has one. A hook is an index here.
const TRAPS: &[(&str, Trap)] = &[
    ("", Trap::Goal),
    ("", Trap::Avoid),
    ("", Trap::Resolver),
    ("", Trap::Unplaceable),
    ("", Trap::Entry),
    ("", Trap::Main),
    ("__libc_start_main", Trap::StartMain),
    ("getenv", Trap::Getenv),
    ("secure_getenv", Trap::Getenv),
    ("malloc", Trap::Allocator(Allocator::Malloc)),
    ("calloc", Trap::Allocator(Allocator::Calloc)),
    ("realloc", Trap::Allocator(Allocator::Realloc)),
    ("free", Trap::Allocator(Allocator::Free)),
    ("memalign", Trap::Allocator(Allocator::Memalign)),
    ("aligned_alloc", Trap::Allocator(Allocator::Memalign)),
    ("posix_memalign", Trap::Allocator(Allocator::PosixMemalign)),
    ("valloc", Trap::Allocator(Allocator::Unsupported)),
    ("pvalloc", Trap::Allocator(Allocator::Unsupported)),
    ("malloc_usable_size", Trap::Allocator(Allocator::Unsupported)),
    ("memchr", Trap::String(StringFunction::Memchr)),
    ("memcmp", Trap::String(StringFunction::Memcmp)),
    ("__memcmpeq", Trap::String(StringFunction::Memcmp)),
    ("memmove", Trap::String(StringFunction::Memmove)),
    ("memcpy", Trap::String(StringFunction::Memmove)),
    ("mempcpy", Trap::String(StringFunction::Mempcpy)),
    ("memset", Trap::String(StringFunction::Memset)),
    ("rawmemchr", Trap::String(StringFunction::Rawmemchr)),
    ("stpcpy", Trap::String(StringFunction::Stpcpy)),
    ("strcat", Trap::String(StringFunction::Strcat)),
    ("strchr", Trap::String(StringFunction::Strchr)),
    ("strchrnul", Trap::String(StringFunction::Strchrnul)),
    ("strcmp", Trap::String(StringFunction::Strcmp)),
    ("strcpy", Trap::String(StringFunction::Strcpy)),
    ("strlen", Trap::String(StringFunction::Strlen)),
    ("strncmp", Trap::String(StringFunction::Strncmp)),
    ("strncpy", Trap::String(StringFunction::Strncpy)),
    ("strnlen", Trap::String(StringFunction::Strnlen)),
    ("strrchr", Trap::String(StringFunction::Strrchr)),
];

impl Trap {
    pub fn of(hook: Hook) -> Self {
        TRAPS[hook.0 as usize].1
    }

    fn hook(self) -> Hook {
        Hook(TRAPS.iter().position(|(_, trap)| *trap == self).expect("every trap is listed") as u32)
    }
}

pub(crate) fn is_c_library(image: &Image) -> bool {
    !image.symbols_named("__libc_start_main").is_empty()
}

/// The hooks of the program or of a library, by offset in the file. Of two at one place, the later holds.
pub(crate) fn hooks(settings: &Settings, image: &Image, is_program: bool) -> FxHashMap<u64, Hook> {
    let addresses = |name: &str| image.symbols_named(name).into_iter().map(|symbol| symbol.address);
    let mut traps: Vec<(u64, Trap)> = Vec::new();
    if is_c_library(image) {
        // A static program may bring an allocator of its own, which is then just more of its code.
        let owns_allocator = is_program && !addresses("malloc").eq(addresses("__libc_malloc"));
        for &(name, trap) in TRAPS.iter().filter(|(name, _)| !name.is_empty()) {
            for symbol in image.symbols_named(name) {
                match (symbol.kind, trap) {
                    (SymbolKind::Indirect, _) => {
                        traps.extend([(symbol.address, Trap::Resolver), (symbol.address + 1, trap)])
                    }
                    (_, Trap::Allocator(_)) if owns_allocator => {}
                    // The same goes for a plain function of that name, which the library's seldom is.
                    (_, Trap::String(_)) if is_program => {}
                    _ => traps.push((symbol.address, trap)),
                }
            }
        }
        traps.extend(addresses("main").map(|address| (address, Trap::Main)));
    }
    if is_program {
        traps.push((image.entry(), Trap::Entry));
    }
    let goal = if let Goal::Place(place) = &settings.goal { Some((place, Trap::Goal)) } else { None };
    for (place, trap) in settings.avoid.iter().map(|place| (place, Trap::Avoid)).chain(goal) {
        match place {
            _ if is_program => {
                traps.extend(image.own_addresses(place).iter().map(|&address| (address, trap)))
            }
            Located::Imported { name, offset } => {
                for symbol in image.symbols_named(name) {
                    match (symbol.kind, offset) {
                        (SymbolKind::Indirect, 0) => {
                            traps.extend([(symbol.address, Trap::Resolver), (symbol.address + 1, trap)])
                        }
                        (SymbolKind::Indirect, _) => traps.push((symbol.address, Trap::Unplaceable)),
                        _ => traps.push((symbol.address.wrapping_add(*offset), trap)),
                    }
                }
            }
            Located::Here(_) => {}
        }
    }
    let file_offset = |address: u64| {
        let segment = image.segments().iter().find(|segment| segment.contains(address))?;
        Some(address - segment.address + segment.file_offset)
    };
    traps.into_iter().filter_map(|(address, trap)| Some((file_offset(address)?, trap.hook()))).collect()
}
