//! Programs that were built for a fuzzer or with a sanitizer.
//!
//! AFL++'s runtime runs as it does outside the fuzzer. A driver's `main`, such as libFuzzer's, gives way to
//! one call of the harness.

mod driver;
pub(crate) mod libtest;
pub(crate) mod openmp;
pub(crate) mod panic;
pub(crate) mod sanitizer;

use memchr::memmem;
use surely_image::{Image, Machine, SymbolKind};
use surely_machine::{Access, Base, Content, Memory, PAGE, Segment, Value, World};
use surely_model::crash;

use crate::Error;
use crate::guest::Guest;
use crate::trap::Trap;

pub(crate) use self::driver::{Driver, DriverStep};
use self::sanitizer::Sanitizer;

/// Those that are refused.
const SANITIZERS: [(&str, &str); 5] = [
    ("__hwasan_init", "HWAddressSanitizer"),
    ("__msan_init", "MemorySanitizer"),
    ("__tsan_init", "ThreadSanitizer"),
    ("__lsan_init", "LeakSanitizer"),
    ("__dfsan_set_label", "DataFlowSanitizer"),
];
const OTHER_BUILD: &str = "build it with -g, and with AddressSanitizer or no sanitizer";
const BUILD_WITHOUT: &str = "build it with -g and no sanitizer; heap errors are found without one";
const DRIVER_SOURCES: [&str; 2] = ["FuzzerMain.cpp", "aflpp_driver.c"];

/// The state of what stands in for those in one process.
#[derive(Clone, Debug, Default)]
pub(crate) struct Runtime {
    pub driver: Driver,
    pub sanitizer: Sanitizer,
}

impl Runtime {
    pub fn is_compatible(&self, other: &Self) -> bool {
        self.driver == other.driver && self.sanitizer.is_compatible(&other.sanitizer)
    }

    /// The status that the process may exit with, if a signal that would kill it can be caught.
    pub fn status_if_caught(&self, guest: &Guest, signal: i32) -> Option<Value> {
        self.driver.status_if_caught(guest, signal).or_else(|| self.sanitizer.status_if_caught(guest, signal))
    }

    /// The status after a sanitizer's report.
    pub fn status_of_report(&self, guest: &Guest) -> Value {
        self.driver
            .status_if_caught(guest, nix::libc::SIGABRT)
            .unwrap_or_else(|| self.sanitizer.status(guest))
    }
}

/// What a fuzzer or a sanitizer has added to a program.
#[derive(Clone, Copy, Debug, Default)]
pub struct Instrumentation {
    has_afl: bool,
    has_libfuzzer: bool,
    has_asan: bool,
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
        let has = |symbol: &str| image.imports(symbol) || function(symbol).is_some();
        let has_asan = has("__asan_init");
        if let Some((_, name)) = SANITIZERS.iter().find(|(symbol, _)| !has_asan && has(symbol)) {
            return refuse(&format!("was built with {name}, which is not supported"), OTHER_BUILD);
        } else if has_asan && image.machine() != Machine::X86_64 {
            return refuse(
                "was built with AddressSanitizer, which is supported only on x86-64",
                BUILD_WITHOUT,
            );
        }
        let has_ubsan =
            sanitizer::is_runtime(image) || image.imported().any(|name| name.starts_with("__ubsan_handle_"));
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
            has_asan,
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

    /// Whether it was built with AddressSanitizer.
    pub fn has_asan(&self) -> bool {
        self.has_asan
    }

    /// Whether it has the runtime of some sanitizer.
    pub fn has_sanitizer(&self) -> bool {
        self.has_asan || self.has_ubsan
    }

    /// Which those are.
    pub fn sanitizers(&self) -> Vec<crash::Sanitizer> {
        let address = self.has_asan.then_some(crash::Sanitizer::Address);
        address.into_iter().chain(self.has_ubsan.then_some(crash::Sanitizer::Undefined)).collect()
    }

    /// Maps what the runtime needs from the start. `stubs` is the region of the [stubs](crate::guest::Stub).
    pub(crate) fn prepare(&self, world: &World, memory: &mut Memory, stubs: Base) {
        if self.has_asan {
            sanitizer::map_shadow(world, memory);
        }
        // An unwinder that finds no description of the harness's caller reads that code, to see if it ends a handler.
        if self.has_harness() {
            memory.map(world, stubs, Segment::new(0..PAGE, Access::READ, Content::Zero));
        }
    }

    /// Whether an environment variable is the runtime's own, and so is not left to luck.
    pub fn unsets(&self, name: &[u8]) -> bool {
        self.has_afl && (name.starts_with(b"AFL_") || name.starts_with(b"__AFL_"))
            || self.has_libfuzzer && name.starts_with(b"RUST_LIBFUZZER_")
    }

    pub(crate) fn traps(&self, program: &Image) -> Vec<(u64, Trap)> {
        if !self.has_harness() {
            return Vec::new();
        }
        let role = |name: &str| {
            let is_tracer = name.starts_with("__sanitizer_cov_trace_") && !name.ends_with("_init");
            if name == "main" { Some(Trap::Driver) } else { is_tracer.then_some(Trap::Idle) }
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
                self.has_asan,
                "The verdict is about this build with AddressSanitizer, whose report is a crash and which fills new \
                 blocks. `ASAN_OPTIONS` is unset, unless `--env` gives it.",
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
