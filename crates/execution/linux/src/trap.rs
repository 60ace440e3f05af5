//! The places at which a path is taken out of the machine's hands.

use rustc_hash::FxHashMap;
use surely_image::{Image, Located, Machine, Symbol, SymbolKind};
use surely_machine::Hook;
use surely_script::Site;

use crate::boundary::{file_offset, is_c_library};
use crate::environment::EnvironmentFunction;
use crate::environment::locale::{COLLATE, MESSAGES, MONETARY, Reader, TIME};
use crate::fuzzing::Runtime;
use crate::indirect::decoy_distance;
use crate::models::Standard::{self, C23, C99};
use crate::models::{
    Allocator, Fourth, Parser, Scanner, Size, StringCall, StringFunction, Text, Unit, Variadic,
};
use crate::syscall::{Lister, Temporary};
use crate::{Settings, cpu};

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
    Environment(EnvironmentFunction),
    Temporary(Temporary),
    Lister(Lister),
    /// `malloc` in another library, whose blocks cannot be checked.
    ForeignAllocator,
    Runtime(Runtime),
    Allocator(Allocator),
    String(StringCall),
    Number(Parser),
    Scanf(Scanner),
    LongDivision,
    MakeContext,
    /// Where the loader rounds the stack pointer for `xsave`.
    Realignment,
    /// `getauxval`.
    Auxiliary,
    /// It would read what the kernel last wrote for `rseq`, which changes at any moment.
    CurrentProcessor,
    UniformNumber,
    SetLocale,
    LocaleReader(Reader),
    /// `getrandom` in the vDSO.
    VdsoRandom,
    /// What `-pg` calls, by a convention that keeps the caller's arguments.
    Profiler,
}

const SIGNED: Parser = Parser { size: Size::Long, is_signed: true, standard: C99, fourth: Fourth::Absent };
const UNSIGNED: Parser = Parser { is_signed: false, ..SIGNED };
const LONG_SIGNED: Parser = Parser { size: Size::LongLong, ..SIGNED };
const LONG_UNSIGNED: Parser = Parser { size: Size::LongLong, ..UNSIGNED };

const fn number(parser: Parser, standard: Standard, fourth: Fourth) -> Trap {
    Trap::Number(Parser { standard, fourth, ..parser })
}

const fn scanf(text: Text, standard: Standard, targets: Variadic) -> Trap {
    Trap::Scanf(Scanner { text, standard, targets })
}

const fn bytes(function: StringFunction) -> Trap {
    Trap::String(StringCall { function, unit: Unit::Byte, is_checked: false })
}

const fn wide(function: StringFunction) -> Trap {
    Trap::String(StringCall { function, unit: Unit::Wide, is_checked: false })
}

const fn checked(function: StringFunction, unit: Unit) -> Trap {
    Trap::String(StringCall { function, unit, is_checked: true })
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
    ("", Trap::Runtime(Runtime::Driver)),
    ("", Trap::Runtime(Runtime::Idle)),
    ("", Trap::Runtime(Runtime::Sanitizer)),
    ("", Trap::ForeignAllocator),
    ("", Trap::LongDivision),
    ("__libc_start_main", Trap::StartMain),
    ("", Trap::VdsoRandom),
    ("setlocale", Trap::SetLocale),
    ("nl_langinfo", Trap::LocaleReader(Reader::OfItem)),
    ("strftime", Trap::LocaleReader(Reader::Of(TIME))),
    ("wcsftime", Trap::LocaleReader(Reader::Of(TIME))),
    ("strptime", Trap::LocaleReader(Reader::Of(TIME))),
    ("strcoll", Trap::LocaleReader(Reader::Of(COLLATE))),
    ("strxfrm", Trap::LocaleReader(Reader::Of(COLLATE))),
    ("wcscoll", Trap::LocaleReader(Reader::Of(COLLATE))),
    ("wcsxfrm", Trap::LocaleReader(Reader::Of(COLLATE))),
    ("fnmatch", Trap::LocaleReader(Reader::Of(COLLATE))),
    ("regcomp", Trap::LocaleReader(Reader::Of(COLLATE))),
    ("re_compile_pattern", Trap::LocaleReader(Reader::Of(COLLATE))),
    ("localeconv", Trap::LocaleReader(Reader::Of(MONETARY))),
    ("dcgettext", Trap::LocaleReader(Reader::Of(MESSAGES))),
    ("dcngettext", Trap::LocaleReader(Reader::Of(MESSAGES))),
    ("rpmatch", Trap::LocaleReader(Reader::Of(MESSAGES))),
    ("arc4random_uniform", Trap::UniformNumber),
    ("sched_getcpu", Trap::CurrentProcessor),
    ("", Trap::Realignment),
    ("getauxval", Trap::Auxiliary),
    ("makecontext", Trap::MakeContext),
    ("mcount", Trap::Profiler),
    ("__fentry__", Trap::Profiler),
    ("__gnu_mcount_nc", Trap::Profiler),
    ("getenv", Trap::Environment(EnvironmentFunction::Get)),
    ("secure_getenv", Trap::Environment(EnvironmentFunction::Get)),
    ("setenv", Trap::Environment(EnvironmentFunction::Set)),
    ("unsetenv", Trap::Environment(EnvironmentFunction::Unset)),
    ("putenv", Trap::Environment(EnvironmentFunction::Put)),
    ("clearenv", Trap::Environment(EnvironmentFunction::Clear)),
    ("scandir", Trap::Lister(Lister::Scandir)),
    ("scandir64", Trap::Lister(Lister::Scandir)),
    ("glob", Trap::Lister(Lister::Glob)),
    ("glob64", Trap::Lister(Lister::Glob)),
    ("mkstemp", Trap::Temporary(Temporary::PLAIN)),
    ("mkstemp64", Trap::Temporary(Temporary::PLAIN)),
    ("mkostemp", Trap::Temporary(Temporary::FLAGGED)),
    ("mkostemp64", Trap::Temporary(Temporary::FLAGGED)),
    ("mkstemps", Trap::Temporary(Temporary::SUFFIXED)),
    ("mkstemps64", Trap::Temporary(Temporary::SUFFIXED)),
    ("mkostemps", Trap::Temporary(Temporary::SUFFIXED_AND_FLAGGED)),
    ("mkostemps64", Trap::Temporary(Temporary::SUFFIXED_AND_FLAGGED)),
    ("mkdtemp", Trap::Temporary(Temporary::Folder)),
    ("malloc", Trap::Allocator(Allocator::Malloc)),
    ("calloc", Trap::Allocator(Allocator::Calloc)),
    ("realloc", Trap::Allocator(Allocator::Realloc)),
    ("free", Trap::Allocator(Allocator::Free)),
    ("memalign", Trap::Allocator(Allocator::Memalign)),
    ("aligned_alloc", Trap::Allocator(Allocator::Memalign)),
    ("posix_memalign", Trap::Allocator(Allocator::PosixMemalign)),
    ("valloc", Trap::Allocator(Allocator::Valloc)),
    ("pvalloc", Trap::Allocator(Allocator::Pvalloc)),
    ("mallopt", Trap::Allocator(Allocator::Mallopt)),
    ("malloc_trim", Trap::Allocator(Allocator::Trim)),
    ("brk", Trap::Allocator(Allocator::Break)),
    ("sbrk", Trap::Allocator(Allocator::Break)),
    ("malloc_usable_size", Trap::Allocator(Allocator::Unsupported)),
    ("mallinfo", Trap::Allocator(Allocator::Unsupported)),
    ("mallinfo2", Trap::Allocator(Allocator::Unsupported)),
    ("malloc_info", Trap::Allocator(Allocator::Unsupported)),
    ("malloc_stats", Trap::Allocator(Allocator::Unsupported)),
    ("strtol", number(SIGNED, C99, Fourth::Absent)),
    ("strtol_l", number(SIGNED, C99, Fourth::Locale)),
    ("__strtol_internal", number(SIGNED, C99, Fourth::Grouping)),
    ("__isoc23_strtol", number(SIGNED, C23, Fourth::Absent)),
    ("__isoc23_strtol_l", number(SIGNED, C23, Fourth::Locale)),
    ("strtoul", number(UNSIGNED, C99, Fourth::Absent)),
    ("strtoul_l", number(UNSIGNED, C99, Fourth::Locale)),
    ("__strtoul_internal", number(UNSIGNED, C99, Fourth::Grouping)),
    ("__isoc23_strtoul", number(UNSIGNED, C23, Fourth::Absent)),
    ("__isoc23_strtoul_l", number(UNSIGNED, C23, Fourth::Locale)),
    ("strtoll", number(LONG_SIGNED, C99, Fourth::Absent)),
    ("strtoll_l", number(LONG_SIGNED, C99, Fourth::Locale)),
    ("__strtoll_internal", number(LONG_SIGNED, C99, Fourth::Grouping)),
    ("__isoc23_strtoll", number(LONG_SIGNED, C23, Fourth::Absent)),
    ("__isoc23_strtoll_l", number(LONG_SIGNED, C23, Fourth::Locale)),
    ("strtoull", number(LONG_UNSIGNED, C99, Fourth::Absent)),
    ("strtoull_l", number(LONG_UNSIGNED, C99, Fourth::Locale)),
    ("__strtoull_internal", number(LONG_UNSIGNED, C99, Fourth::Grouping)),
    ("__isoc23_strtoull", number(LONG_UNSIGNED, C23, Fourth::Absent)),
    ("__isoc23_strtoull_l", number(LONG_UNSIGNED, C23, Fourth::Locale)),
    ("scanf", scanf(Text::StandardInput, C99, Variadic::Arguments)),
    ("__isoc99_scanf", scanf(Text::StandardInput, C99, Variadic::Arguments)),
    ("__isoc23_scanf", scanf(Text::StandardInput, C23, Variadic::Arguments)),
    ("vscanf", scanf(Text::StandardInput, C99, Variadic::List)),
    ("__isoc99_vscanf", scanf(Text::StandardInput, C99, Variadic::List)),
    ("__isoc23_vscanf", scanf(Text::StandardInput, C23, Variadic::List)),
    ("fscanf", scanf(Text::Stream, C99, Variadic::Arguments)),
    ("__isoc99_fscanf", scanf(Text::Stream, C99, Variadic::Arguments)),
    ("__isoc23_fscanf", scanf(Text::Stream, C23, Variadic::Arguments)),
    ("vfscanf", scanf(Text::Stream, C99, Variadic::List)),
    ("__isoc99_vfscanf", scanf(Text::Stream, C99, Variadic::List)),
    ("__isoc23_vfscanf", scanf(Text::Stream, C23, Variadic::List)),
    ("sscanf", scanf(Text::String, C99, Variadic::Arguments)),
    ("__isoc99_sscanf", scanf(Text::String, C99, Variadic::Arguments)),
    ("__isoc23_sscanf", scanf(Text::String, C23, Variadic::Arguments)),
    ("vsscanf", scanf(Text::String, C99, Variadic::List)),
    ("__isoc99_vsscanf", scanf(Text::String, C99, Variadic::List)),
    ("__isoc23_vsscanf", scanf(Text::String, C23, Variadic::List)),
    ("__memcpy_chk", checked(StringFunction::Memcpy, Unit::Byte)),
    ("__memmove_chk", checked(StringFunction::Memmove, Unit::Byte)),
    ("__mempcpy_chk", checked(StringFunction::Mempcpy, Unit::Byte)),
    ("__memset_chk", checked(StringFunction::Memset, Unit::Byte)),
    ("__wmemset_chk", checked(StringFunction::Memset, Unit::Wide)),
    ("memchr", bytes(StringFunction::Memchr)),
    ("memcmp", bytes(StringFunction::Memcmp)),
    ("__memcmpeq", bytes(StringFunction::Memcmp)),
    ("memmem", bytes(StringFunction::Memmem)),
    ("memcpy", bytes(StringFunction::Memcpy)),
    ("__aeabi_memcpy", bytes(StringFunction::Memcpy)),
    ("memmove", bytes(StringFunction::Memmove)),
    ("mempcpy", bytes(StringFunction::Mempcpy)),
    ("memrchr", bytes(StringFunction::Memrchr)),
    ("memset", bytes(StringFunction::Memset)),
    ("rawmemchr", bytes(StringFunction::Rawmemchr)),
    ("stpcpy", bytes(StringFunction::Stpcpy)),
    ("stpncpy", bytes(StringFunction::Stpncpy)),
    ("strcasecmp", bytes(StringFunction::Strcasecmp)),
    ("strcasecmp_l", bytes(StringFunction::StrcasecmpL)),
    ("strcasestr", bytes(StringFunction::Strcasestr)),
    ("strcat", bytes(StringFunction::Strcat)),
    ("strchr", bytes(StringFunction::Strchr)),
    ("strchrnul", bytes(StringFunction::Strchrnul)),
    ("strcmp", bytes(StringFunction::Strcmp)),
    ("strcpy", bytes(StringFunction::Strcpy)),
    ("strcspn", bytes(StringFunction::Strcspn)),
    ("strlen", bytes(StringFunction::Strlen)),
    ("strncasecmp", bytes(StringFunction::Strncasecmp)),
    ("strncasecmp_l", bytes(StringFunction::StrncasecmpL)),
    ("strncat", bytes(StringFunction::Strncat)),
    ("strncmp", bytes(StringFunction::Strncmp)),
    ("strncpy", bytes(StringFunction::Strncpy)),
    ("strnlen", bytes(StringFunction::Strnlen)),
    ("strpbrk", bytes(StringFunction::Strpbrk)),
    ("strrchr", bytes(StringFunction::Strrchr)),
    ("strspn", bytes(StringFunction::Strspn)),
    ("strstr", bytes(StringFunction::Strstr)),
    ("wcpcpy", wide(StringFunction::Stpcpy)),
    ("wcpncpy", wide(StringFunction::Stpncpy)),
    ("wcscat", wide(StringFunction::Strcat)),
    ("wcschr", wide(StringFunction::Strchr)),
    ("wcscmp", wide(StringFunction::Strcmp)),
    ("wcscpy", wide(StringFunction::Strcpy)),
    ("wcslen", wide(StringFunction::Strlen)),
    ("wcsncat", wide(StringFunction::Strncat)),
    ("wcsncmp", wide(StringFunction::Strncmp)),
    ("wcsncpy", wide(StringFunction::Strncpy)),
    ("wcsnlen", wide(StringFunction::Strnlen)),
    ("wcsrchr", wide(StringFunction::Strrchr)),
    ("wmemchr", wide(StringFunction::Memchr)),
    ("wmemcmp", wide(StringFunction::Memcmp)),
    ("wmemset", wide(StringFunction::Memset)),
];

/// By offset in a file.
pub(crate) type Hooks = FxHashMap<u64, Hook>;

/// Marks the hooks at which the script has something to do first.
const SITE: u32 = 1 << 31;

impl Trap {
    /// The trap at a hook, and whether a site is there too.
    pub fn of(hook: Hook) -> (Self, bool) {
        (TRAPS[(hook.0 & !SITE) as usize].1, hook.0 & SITE != 0)
    }

    pub fn hook(self, is_site: bool) -> Hook {
        let index = TRAPS.iter().position(|(_, trap)| *trap == self).expect("every trap is listed");
        Hook(index as u32 | if is_site { SITE } else { 0 })
    }
}

/// The hooks and the sites of the program or of a library, by offset in the file.
pub(crate) fn hooks(
    settings: &Settings,
    image: &Image,
    is_program: bool,
    is_subject: bool,
) -> (Hooks, FxHashMap<u64, Site>) {
    let mut traps = own_traps(settings, image, is_program);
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
fn exported_site(
    image: &Image,
    symbol: &Symbol,
    offset: u64,
    traps: &mut FxHashMap<u64, Trap>,
) -> Option<u64> {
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
fn own_traps(settings: &Settings, image: &Image, is_program: bool) -> FxHashMap<u64, Trap> {
    let mut traps: Vec<(u64, Trap)> = Vec::new();
    if is_c_library(image) {
        // A static program may bring a function of the same name, which is then just more of its code.
        let library = if is_program { image.linked_library() } else { Vec::from([0..u64::MAX; 1]) };
        let is_librarys = |symbol: &Symbol| library.iter().any(|range| range.contains(&symbol.address));
        for &(name, trap) in TRAPS.iter().filter(|(name, _)| !name.is_empty()) {
            for symbol in image.symbols_named(name) {
                match (symbol.kind, trap) {
                    (SymbolKind::Indirect, _) => traps
                        .extend([(symbol.address, Trap::ModelledResolver), (decoy(image, &symbol), trap)]),
                    // Where there is no choice of variants, it is a plain loop.
                    (_, Trap::String(StringCall { unit: Unit::Wide, .. })) => {}
                    (_, Trap::Allocator(_)) if !settings.models_allocator => {}
                    (_, Trap::StartMain | Trap::Environment(_)) if library.is_empty() => {
                        traps.push((symbol.address, trap))
                    }
                    _ => traps.extend(is_librarys(&symbol).then_some((symbol.address, trap))),
                }
            }
        }
        traps.extend(image.symbols_named("main").iter().map(|main| (main.address, Trap::Main)));
    } else if is_program && image.interpreter().is_none() {
        let distance = decoy_distance(image.machine());
        let both = |resolver| [(resolver, Trap::Resolver), (resolver + distance, Trap::Decoy)];
        traps.extend(cpu::nameless_resolvers(image).into_iter().flat_map(both));
    } else if settings.script.seeks_heap_error() && image.symbols_named("_r_debug").is_empty() {
        // Old loaders, which have that symbol, export an allocator that only they use.
        traps.extend(image.symbols_named("malloc").iter().map(|it| (it.address, Trap::ForeignAllocator)));
    }
    if !is_program {
        traps.extend(cpu::realignments(image).into_iter().map(|address| (address, Trap::Realignment)));
    }
    if image.machine() == Machine::Arm {
        traps.extend(image.symbols_named("__udivmoddi4").iter().map(|it| (it.address, Trap::LongDivision)));
    }
    if is_program {
        traps.extend(settings.instrumentation.traps(image));
        traps.push((image.entry(), Trap::Entry));
    }
    traps.into_iter().collect()
}
