//! The places at which a path is taken out of the machine's hands.

use rustc_hash::FxHashMap;
use surely_image::{Image, Located, Symbol, SymbolKind};
use surely_machine::Hook;
use surely_script::Site;

use crate::Settings;
use crate::heap::Allocator;
use crate::strings::StringFunction;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Trap {
    /// A site of the script, and nothing else.
    Site,
    /// The resolver of an indirect function that is modelled.
    ModelledResolver,
    /// The resolver of another that is a site.
    Resolver,
    /// Where such a function is made to be.
    Decoy,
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
    ("", Trap::Site),
    ("", Trap::ModelledResolver),
    ("", Trap::Decoy),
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

/// Marks the hooks at which the script has something to do first.
const SITE: u32 = 1 << 31;

impl Trap {
    /// The trap at a hook, and whether a site is there too.
    pub fn of(hook: Hook) -> (Self, bool) {
        (TRAPS[(hook.0 & !SITE) as usize].1, hook.0 & SITE != 0)
    }

    fn hook(self, is_site: bool) -> Hook {
        let index = TRAPS.iter().position(|(_, trap)| *trap == self).expect("every trap is listed");
        Hook(index as u32 | if is_site { SITE } else { 0 })
    }
}

pub(crate) fn is_c_library(image: &Image) -> bool {
    !image.symbols_named("__libc_start_main").is_empty()
}

/// The hooks and the sites of the program or of a library, by offset in the file.
pub(crate) fn hooks(
    settings: &Settings,
    image: &Image,
    is_program: bool,
    is_subject: bool,
) -> (FxHashMap<u64, Hook>, FxHashMap<u64, Site>) {
    let mut traps = own_traps(image, is_program);
    let sites = settings.script.sites(|place| match place {
        _ if is_subject => image.own_addresses(place),
        Located::Imported { name, offset } => image
            .symbols_named(name)
            .iter()
            .filter_map(|symbol| exported_site(symbol, *offset, &mut traps))
            .collect(),
        Located::Here(_) => Vec::new(),
    });
    for &address in sites.keys() {
        traps.entry(address).or_insert(Trap::Site);
    }
    let file_offset = |address: u64| {
        let segment = image.segments().iter().find(|segment| segment.contains(address))?;
        Some(address - segment.address + segment.file_offset)
    };
    let hook =
        |(address, trap): (u64, Trap)| Some((file_offset(address)?, trap.hook(sites.contains_key(&address))));
    let hooks = traps.into_iter().filter_map(hook).collect();
    (hooks, sites.into_iter().filter_map(|(address, site)| Some((file_offset(address)?, site))).collect())
}

/// The address of a site that is some bytes past a library's symbol, with the traps that it takes.
fn exported_site(symbol: &Symbol, offset: u64, traps: &mut FxHashMap<u64, Trap>) -> Option<u64> {
    match (symbol.kind, offset) {
        (SymbolKind::Indirect, 0) => {
            traps.entry(symbol.address).or_insert(Trap::Resolver);
            traps.entry(symbol.address + 1).or_insert(Trap::Decoy);
            Some(symbol.address + 1)
        }
        (SymbolKind::Indirect, _) => {
            traps.insert(symbol.address, Trap::Unplaceable);
            None
        }
        _ => Some(symbol.address.wrapping_add(offset)),
    }
}

/// The traps that a file has whatever the problem. Of two at one place, the later holds.
fn own_traps(image: &Image, is_program: bool) -> FxHashMap<u64, Trap> {
    let addresses = |name: &str| image.symbols_named(name).into_iter().map(|symbol| symbol.address);
    let mut traps: Vec<(u64, Trap)> = Vec::new();
    if is_c_library(image) {
        // A static program may bring an allocator of its own, which is then just more of its code.
        let owns_allocator = is_program && !addresses("malloc").eq(addresses("__libc_malloc"));
        for &(name, trap) in TRAPS.iter().filter(|(name, _)| !name.is_empty()) {
            for symbol in image.symbols_named(name) {
                match (symbol.kind, trap) {
                    (SymbolKind::Indirect, _) => {
                        traps.extend([(symbol.address, Trap::ModelledResolver), (symbol.address + 1, trap)])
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
    traps.into_iter().collect()
}
