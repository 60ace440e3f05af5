//! The places at which a path is taken out of the machine's hands.

use rustc_hash::FxHashMap;
use strum::{EnumCount, EnumIter, IntoEnumIterator};
use surely_image::{Image, Located, Machine, Symbol, SymbolKind};
use surely_machine::Hook;
use surely_script::Site;

use crate::libc::indirect::decoy_distance;
use crate::libc::sync::Synchroniser;
use crate::libc::{MODELS, Model, nameless_resolvers};
use crate::objects::boundary::{file_offset, is_c_library};
use crate::runtime::sanitizer::Entries;
use crate::{Settings, cpu};

/// A hook is the number of a variant. Those from the last on are the rows of [`MODELS`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumCount, EnumIter)]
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
    /// Where glibc's loader tells a debugger that it starts to load libraries, or is done.
    Rendezvous,
    /// The program's first instruction.
    Entry,
    StartMain,
    /// `main`, in a static program.
    Main,
    /// `malloc` in another library, whose blocks cannot be checked.
    ForeignAllocator,
    /// The `main` of a fuzzer's driver.
    Driver,
    /// A function that only keeps records, such as those for the fuzzer.
    Idle,
    /// One of a sanitizer's runtime.
    Sanitizer,
    LongDivision,
    /// Where the loader rounds the stack pointer for `xsave`.
    Realignment,
    /// `getrandom` in the vDSO.
    VdsoRandom,
    /// The function that has this row of [`MODELS`].
    Model(usize),
}

/// By offset in a file.
pub(crate) type Hooks = FxHashMap<u64, Hook>;

pub(crate) type Sites = FxHashMap<u64, Site>;
/// By link-time address.
type Traps = FxHashMap<u64, Trap>;

/// Marks the hooks at which the script has something to do first.
const SITE: u32 = 1 << 31;
const FIRST_MODEL: usize = Trap::COUNT - 1;

impl Trap {
    /// The trap at a hook, and whether a site is there too.
    pub fn of(hook: Hook) -> (Self, bool) {
        let index = (hook.0 & !SITE) as usize;
        let model = index.checked_sub(FIRST_MODEL).map(Self::Model);
        (model.or_else(|| Self::iter().nth(index)).expect("every hook is a trap's"), hook.0 & SITE != 0)
    }

    pub fn hook(self, is_site: bool) -> Hook {
        let index = match self {
            Self::Model(row) => FIRST_MODEL + row,
            _ => Self::iter().position(|trap| trap == self).expect("every trap is listed"),
        };
        Hook(index as u32 | if is_site { SITE } else { 0 })
    }
}

/// The hooks and the sites of the program or of a library, by offset in the file.
pub fn hooks(
    settings: &Settings,
    image: &Image,
    entries: &Entries,
    is_program: bool,
    is_subject: bool,
) -> (Hooks, Sites) {
    let mut traps = own_traps(settings, image, is_program);
    traps.extend(entries.keys().map(|&address| (address, Trap::Sanitizer)));
    let sites = settings.script.sites(|place| match place {
        _ if is_subject => image.own_addresses(place),
        Located::Imported { name, offset, .. } => image
            .symbols_named(name)
            .iter()
            .filter_map(|symbol| exported_site(image, symbol, *offset, &mut traps))
            .collect(),
        Located::Here(_) => Vec::new(),
    });
    for &address in sites.keys() {
        traps.entry(address).or_insert(Trap::Site);
    }
    let file_offset = |address| file_offset(image, address);
    let hook =
        |(address, trap): (u64, Trap)| Some((file_offset(address)?, trap.hook(sites.contains_key(&address))));
    let hooks = traps.into_iter().filter_map(hook).collect();
    (hooks, sites.into_iter().filter_map(|(address, site)| Some((file_offset(address)?, site))).collect())
}

/// The address of a site that is some bytes past a library's symbol, with the traps that it takes.
fn exported_site(image: &Image, symbol: &Symbol, offset: u64, traps: &mut Traps) -> Option<u64> {
    match (symbol.kind, offset) {
        (SymbolKind::Indirect, 0) => {
            traps.entry(symbol.address).or_insert(Trap::Resolver);
            traps.entry(decoy(image, symbol)).or_insert(Trap::Decoy);
            Some(decoy(image, symbol))
        }
        (SymbolKind::Indirect, _) => {
            traps.insert(symbol.address, Trap::Unplaceable);
            None
        }
        _ => Some(symbol.address.wrapping_add(offset)),
    }
}

fn decoy(image: &Image, resolver: &Symbol) -> u64 {
    resolver.address.wrapping_add(decoy_distance(image.machine()))
}

/// The traps that a file has whatever the places of the problem. Of two at one place, the later holds.
fn own_traps(settings: &Settings, image: &Image, is_program: bool) -> Traps {
    let mut traps: Vec<(u64, Trap)> = Vec::new();
    if is_c_library(image) {
        // A static program may bring a function of the same name, which is then just more of its code.
        let library = if is_program { image.linked_library() } else { Vec::from([0..u64::MAX; 1]) };
        let is_librarys = |symbol: &Symbol| library.iter().any(|range| range.contains(&symbol.address));
        let starts = image.symbols_named("__libc_start_main").into_iter();
        traps.extend(
            starts.filter(|it| library.is_empty() || is_librarys(it)).map(|it| (it.address, Trap::StartMain)),
        );
        for (row, &(names, model)) in MODELS.iter().enumerate() {
            for symbol in names.split(' ').flat_map(|name| image.symbols_named(name)) {
                let (address, trap) = (symbol.address, Trap::Model(row));
                match model {
                    _ if symbol.kind == SymbolKind::Indirect => {
                        traps.extend([(address, Trap::ModelledResolver), (decoy(image, &symbol), trap)]);
                    }
                    // Where there is no choice of variants, it is a plain loop.
                    Model::String(call) if call.is_wide() => {}
                    Model::Sync(_) if !settings.is_scheduled || symbol.is_obsolete => {}
                    Model::Allocator(_) if !settings.models_allocator => {}
                    Model::Environment(_) if library.is_empty() => traps.push((address, trap)),
                    _ => traps.extend(is_librarys(&symbol).then_some((address, trap))),
                }
            }
        }
        traps.extend(image.symbols_named("main").iter().map(|main| (main.address, Trap::Main)));
    } else if is_program && image.interpreter().is_none() {
        let distance = decoy_distance(image.machine());
        let both = |resolver| [(resolver, Trap::Resolver), (resolver + distance, Trap::Decoy)];
        traps.extend(nameless_resolvers(image).into_iter().flat_map(both));
    } else if settings.script.seeks_heap_error() && image.symbols_named("_r_debug").is_empty() {
        // Old loaders, which have that symbol, export an allocator that only they use.
        traps.extend(image.symbols_named("malloc").iter().map(|it| (it.address, Trap::ForeignAllocator)));
    }
    if !is_program {
        traps.extend(image.symbols_named("_dl_debug_state").iter().map(|it| (it.address, Trap::Rendezvous)));
        traps.extend(cpu::realignments(image).into_iter().map(|address| (address, Trap::Realignment)));
    }
    if image.machine() == Machine::Arm {
        traps.extend(image.symbols_named("__udivmoddi4").iter().map(|it| (it.address, Trap::LongDivision)));
    }
    if is_program && settings.is_scheduled {
        // Rust sorts its threads by their addresses, which is luck, only to name one whose stack overflows.
        let lists =
            image.symbols().filter(|it| it.name.contains("14stack_overflow11thread_info16set_current_info"));
        traps.extend(lists.filter(|it| !it.name.ends_with(".cold")).map(|it| (it.address, Trap::Idle)));
        let row = MODELS.iter().position(|it| matches!(it.1, Model::Sync(Synchroniser::Contended)));
        let locks = image
            .symbols()
            .filter(|it| it.name.contains("5futex") && it.name.contains("5Mutex14lock_contended"));
        traps.extend(locks.filter_map(|it| Some((it.address, Trap::Model(row?)))));
    }
    if is_program {
        traps.extend(settings.instrumentation.traps(image));
        traps.push((image.entry(), Trap::Entry));
    }
    traps.into_iter().collect()
}
