//! Programs that were built for a fuzzer or with a sanitizer.
//!
//! AFL++'s runtime runs as it does outside the fuzzer. A driver's `main`, such as libFuzzer's, gives way to
//! one call of the harness.

mod driver;

use memchr::memmem;
use surely_image::{Image, SymbolKind};

use crate::Error;
use crate::trap::Trap;

pub(crate) use self::driver::{Driver, DriverStep};

const SANITIZERS: [(&str, &str); 6] = [
    ("__asan_init", "AddressSanitizer"),
    ("__hwasan_init", "HWAddressSanitizer"),
    ("__msan_init", "MemorySanitizer"),
    ("__tsan_init", "ThreadSanitizer"),
    ("__lsan_init", "LeakSanitizer"),
    ("__dfsan_set_label", "DataFlowSanitizer"),
];
const BUILD_WITHOUT: &str = "build it with -g and no sanitizer (-fsanitize=fuzzer alone, no AFL_USE_*SAN, \
    cargo fuzz build -s none); heap errors are found without one";
const BUILD_TO_TRAP: &str = "build with -fsanitize-undefined-trap-on-error, which makes each finding a crash";
/// What starts UndefinedBehaviorSanitizer, which clang links with libFuzzer even if nothing uses it.
const SANITIZER_STARTS: [&str; 3] = [
    "_ZN7__ubsan16InitAsStandaloneEv",
    "_ZN7__ubsan27InitAsStandaloneIfNecessaryEv",
    "_ZN7__ubsanL19PreInitAsStandaloneEv",
];
const DRIVER_SOURCES: [&str; 2] = ["FuzzerMain.cpp", "aflpp_driver.c"];

/// What a fuzzer has added to a program.
#[derive(Clone, Copy, Debug, Default)]
pub struct Instrumentation {
    has_afl: bool,
    has_libfuzzer: bool,
    has_ubsan: bool,
    /// The link-time address of `LLVMFuzzerTestOneInput`, if `main` is a driver's.
    harness: Option<u64>,
    initializer: Option<u64>,
    /// The copy of `atexit` that libFuzzer has brought into the program.
    atexit: Option<u64>,
}

impl Instrumentation {
    /// What libFuzzer exits with when it reports a crash.
    pub const CRASH_STATUS: u8 = 77;

    /// What a program has, or why it cannot be analysed.
    pub fn of(image: &Image) -> Result<Self, Error> {
        let function =
            |name: &str| image.symbols_named(name).pop().map(|it| it.address | u64::from(it.thumb));
        let holds = |text: &[u8]| memmem::find(image.bytes(), text).is_some();
        let refuse = |what: &str, remedy: &str| Err(Error::Program(format!("the program {what}; {remedy}")));
        for (symbol, name) in SANITIZERS {
            if image.imports(symbol) || function(symbol).is_some() {
                return refuse(&format!("was built with {name}, which is not supported"), BUILD_WITHOUT);
            }
        }
        // The runtime that is linked in has a weak import of its own.
        let has_ubsan = function(SANITIZER_STARTS[0]).is_some();
        if image.imported().any(|name| name.starts_with("__ubsan_handle_") && !name.ends_with("cfi_bad_type"))
        {
            return refuse("loads UndefinedBehaviorSanitizer, which is not supported", BUILD_TO_TRAP);
        }
        let has_libfuzzer = holds(b"ERROR: libFuzzer: deadly signal\n\0");
        if has_libfuzzer && image.is_stripped() {
            return refuse("is a libFuzzer build without symbols", "give the build from before `strip`");
        }
        let has_driver = has_libfuzzer || function("LLVMFuzzerRunDriver").is_some();
        // A program may have a `main` of its own, which starts the driver after other work.
        let owns_main = || {
            image.symbols_named("main").iter().any(|main| {
                let file = image.frames_at(main.address).pop().and_then(|frame| frame.file);
                file.is_some_and(|file| !DRIVER_SOURCES.iter().any(|name| file.ends_with(name)))
            })
        };
        Ok(Self {
            has_afl: holds(b"__AFL_SHM_ID\0"),
            has_libfuzzer,
            has_ubsan,
            harness: function("LLVMFuzzerTestOneInput").filter(|_| has_driver && !owns_main()),
            initializer: function("LLVMFuzzerInitialize"),
            atexit: function("atexit"),
        })
    }

    /// Whether the input goes to a harness, so that a real run needs it in a file.
    pub fn has_harness(&self) -> bool {
        self.harness.is_some()
    }

    /// Whether that harness is libFuzzer's, which catches the signals of a crash.
    pub fn has_libfuzzer(&self) -> bool {
        self.has_libfuzzer && self.has_harness()
    }

    /// Whether an environment variable is the runtime's own, and so is not left to luck.
    pub fn unsets(&self, name: &[u8]) -> bool {
        self.has_afl && (name.starts_with(b"AFL_") || name.starts_with(b"__AFL_"))
    }

    pub(crate) fn traps(&self, program: &Image) -> Vec<(u64, Trap)> {
        if !self.has_harness() && !self.has_ubsan {
            return Vec::new();
        }
        let role = |name: &str| {
            let is_tracer = name.starts_with("__sanitizer_cov_trace_") && !name.ends_with("_init");
            let needs_sanitizer = name.starts_with("__ubsan_handle_") || name.starts_with("__interceptor_");
            match name {
                "main" if self.has_harness() => Some(Trap::Driver),
                _ if is_tracer && self.has_harness() || SANITIZER_STARTS.contains(&name) => Some(Trap::Idle),
                _ => (needs_sanitizer && self.has_ubsan).then_some(Trap::Sanitizer),
            }
        };
        let functions = program.symbols().filter(|symbol| symbol.kind == SymbolKind::Function);
        functions.filter_map(|symbol| Some((symbol.address, role(symbol.name)?))).collect()
    }

    pub(crate) fn assumptions(&self) -> impl Iterator<Item = String> {
        let all = [
            (
                self.has_afl,
                "AFL++ is not running: `AFL_*` and `__AFL_*` are unset, unless `--env` gives them.",
            ),
            (
                self.has_harness(),
                "In place of the fuzzer's `main`, `LLVMFuzzerInitialize` is called if there is one, and then \
                 `LLVMFuzzerTestOneInput`, once, with the input in a heap block of its size, and then `exit`.",
            ),
        ];
        all.into_iter().filter(|(applies, _)| *applies).map(|(_, text)| text.to_owned())
    }
}
