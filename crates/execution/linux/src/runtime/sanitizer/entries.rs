//! The functions of a sanitizer's runtime, and what stands in for each.

use rustc_hash::FxHashMap;
use surely_image::{Image, SymbolKind};
use surely_machine::Usage;

use crate::libc::{Allocator, Family};

/// A runtime defines one of these.
const MARKS: [&str; 2] = ["__asan_init", "__ubsan_handle_add_overflow"];
/// An interceptor has up to three entry points.
const INTERCEPTORS: [&str; 3] = ["__interceptor_trampoline_", "___interceptor_", "__interceptor_"];
/// What starts a runtime, besides `__asan_init`. Clang links UndefinedBehaviorSanitizer with libFuzzer even if nothing
/// uses it.
const STARTS: [&str; 3] = [
    "_ZN7__ubsan16InitAsStandaloneEv",
    "_ZN7__ubsan27InitAsStandaloneIfNecessaryEv",
    "_ZN7__ubsanL19PreInitAsStandaloneEv",
];
/// Parts of the names of functions that change no verdict. Those for leaks can only excuse one.
const IDLE: [&str; 9] = [
    "version_mismatch_check",
    "_dynamic_init",
    "__asan_unregister_",
    "_death_callback",
    "poison_cxx_array_cookie",
    "__lsan_disable",
    "__lsan_enable",
    "__lsan_ignore_object",
    "register_root_region",
];
/// Likewise of those whose own code can run, since it needs nothing that the start would have set up.
const HARMLESS: [&str; 6] = [
    "__sanitizer_cov_",
    "_default_options",
    "load_cxx_array_cookie",
    "__sanitizer_weak_hook_",
    "__sanitizer_acquire_crash_state",
    "__ubsan_handle_function_type_mismatch_v1",
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Entry {
    Start,
    /// Any other start of a runtime.
    Open,
    Idle,
    /// The compiled check has failed. With no size, that is the second argument.
    Report(Usage, Option<u64>),
    /// The same check, as a call.
    Check(Usage, Option<u64>),
    Shadow(ShadowCall),
    /// With the class of the frame's size.
    NewFrame(u8),
    EndFrame(u8),
    Allocator(Allocator),
    UsableSize,
    /// With the places of its arguments for the alignment and, if it frees, for the size.
    New(Family, Option<usize>),
    Delete(Family, Option<usize>),
    /// It goes on to the library function of this name.
    Interceptor(Box<str>),
    /// The check of UndefinedBehaviorSanitizer that has this name has failed.
    Undefined(Box<str>),
    Unsupported,
}

/// A function that changes the shadow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ShadowCall {
    Set(u8),
    RegisterGlobals,
    RegisterSection,
    NoReturn,
    PoisonAlloca,
    UnpoisonAllocas,
    PoisonLocal,
    PoisonRegion,
    Unpoison,
    Container,
}

/// By link-time address.
pub(crate) type Entries = FxHashMap<u64, Entry>;

pub(crate) fn is_runtime(image: &Image) -> bool {
    MARKS.iter().any(|name| !image.symbols_named(name).is_empty())
}

/// There are none unless the file holds a runtime.
pub(crate) fn entries(image: &Image, is_program: bool) -> Entries {
    let mut entries = Entries::default();
    let has_allocator = !image.symbols_named(MARKS[0]).is_empty();
    if !is_runtime(image) {
        return entries;
    }
    for symbol in image.symbols().filter(|it| it.kind == SymbolKind::Function) {
        // A program may define an `operator new` of its own, in place of the runtime's weak one.
        let operator =
            || (has_allocator && (symbol.is_weak || !is_program)).then(|| operator(symbol.name))?;
        if let Some(entry) = entry(symbol.name).or_else(operator) {
            entries.entry(symbol.address).or_insert(entry);
        }
    }
    if !is_program {
        entries.extend(image.constructors().into_iter().map(|address| (address, Entry::Open)));
    }
    entries
}

fn entry(name: &str) -> Option<Entry> {
    let has = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
    if let Some(function) = INTERCEPTORS.iter().find_map(|prefix| name.strip_prefix(prefix)) {
        return Some(intercepted(function));
    } else if STARTS.contains(&name) {
        return Some(Entry::Open);
    } else if !["__asan_", "__lsan_", "__ubsan_", "__sanitizer_"].iter().any(|it| name.starts_with(it))
        || has(&HARMLESS)
    {
        return None;
    }
    Some(match (name.strip_prefix("__asan_"), name.strip_prefix("__ubsan_handle_")) {
        _ if has(&IDLE) => Entry::Idle,
        (Some(function), _) => address_function(function).unwrap_or(Entry::Unsupported),
        (_, Some(check)) => Entry::Undefined(check.into()),
        _ if name == "__sanitizer_annotate_contiguous_container" => Entry::Shadow(ShadowCall::Container),
        _ => Entry::Unsupported,
    })
}

fn intercepted(function: &str) -> Entry {
    Entry::Allocator(match function {
        "malloc" => Allocator::Malloc,
        "calloc" => Allocator::Calloc,
        "realloc" => Allocator::Realloc,
        "free" | "cfree" => Allocator::Free,
        "memalign" | "aligned_alloc" | "__libc_memalign" => Allocator::Memalign,
        "posix_memalign" => Allocator::PosixMemalign,
        "valloc" => Allocator::Valloc,
        "pvalloc" => Allocator::Pvalloc,
        "malloc_usable_size" => return Entry::UsableSize,
        "mallopt" | "mallinfo" | "malloc_stats" | "swapcontext" | "makecontext" => return Entry::Unsupported,
        _ => return Entry::Interceptor(function.into()),
    })
}

/// A function of AddressSanitizer, by its name without the prefix.
fn address_function(name: &str) -> Option<Entry> {
    use ShadowCall::*;
    let number = |prefix: &str| name.strip_prefix(prefix)?.trim_start_matches("always_").parse().ok();
    Some(match name {
        "init" => Entry::Start,
        "memcpy" | "memmove" | "memset" => Entry::Interceptor(name.into()),
        "register_globals" => Entry::Shadow(RegisterGlobals),
        "register_elf_globals" => Entry::Shadow(RegisterSection),
        "handle_no_return" => Entry::Shadow(NoReturn),
        "alloca_poison" => Entry::Shadow(PoisonAlloca),
        "allocas_unpoison" => Entry::Shadow(UnpoisonAllocas),
        "poison_stack_memory" => Entry::Shadow(PoisonLocal),
        "poison_memory_region" => Entry::Shadow(PoisonRegion),
        "unpoison_stack_memory" | "unpoison_memory_region" => Entry::Shadow(Unpoison),
        _ => {
            let set = name.strip_prefix("set_shadow_").and_then(|byte| u8::from_str_radix(byte, 16).ok());
            let frame =
                number("stack_malloc_").map(Entry::NewFrame).or(number("stack_free_").map(Entry::EndFrame));
            return set.map(|byte| Entry::Shadow(Set(byte))).or(frame).or_else(|| access(name));
        }
    })
}

/// Such as `report_load4`, `store16_noabort` or `loadN`. By default, even the second kind ends the run.
fn access(name: &str) -> Option<Entry> {
    let name = name.trim_end_matches("_noabort");
    let (is_report, name) = name.strip_prefix("report_").map_or((false, name), |rest| (true, rest));
    let (usage, size) = (name.strip_prefix("load").map(|size| (Usage::Read, size)))
        .or(name.strip_prefix("store").map(|size| (Usage::Write, size)))?;
    let size = if matches!(size, "_n" | "N") { None } else { Some(size.parse().ok()?) };
    Some(if is_report { Entry::Report(usage, size) } else { Entry::Check(usage, size) })
}

/// A form of `operator new` or `operator delete`, by its mangled name.
fn operator(name: &str) -> Option<Entry> {
    let (kind, parameters) = name.trim_end_matches("RKSt9nothrow_t").split_at_checked(4)?;
    let family = if kind.ends_with('a') { Family::NewArray } else { Family::New };
    match (kind, parameters) {
        ("_Znw" | "_Zna", "m") => Some(Entry::New(family, None)),
        ("_Znw" | "_Zna", "mSt11align_val_t") => Some(Entry::New(family, Some(1))),
        ("_Zdl" | "_Zda", "Pv" | "PvSt11align_val_t") => Some(Entry::Delete(family, None)),
        ("_Zdl" | "_Zda", "Pvm" | "PvmSt11align_val_t") => Some(Entry::Delete(family, Some(1))),
        _ => None,
    }
}
