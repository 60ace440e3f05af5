//! What glibc is told of the processor.
//!
//! Its string functions have variants for AVX-512 and for transactions, which we cannot run. They agree with
//! the others on every call that C defines, so glibc is not told of those features. Where that could show
//! in any other way, either it is told after all, or the path is unexplored.

use std::path::Path;
use std::sync::OnceLock;

use memchr::memmem;
use surely_image::Image;
use surely_lift::{Cpu, Feature, Leaf};
use surely_machine::{Address, Machine, Stop, Value};

use super::needs_level;
use crate::Linux;
use crate::files::Known;

const HIDDEN: [Feature; 2] = [Feature::Avx512, Feature::Rtm];
/// The leaf and the subleaf that have both.
const FEATURES: (u32, u32) = (7, 0);
const STATE_SIZES: (u32, u32) = (0xd, 0);
/// What `CPU_FEATURE_ACTIVE` calls.
const FEATURE_QUERY: &str = "__x86_get_cpu_feature_leaf";
const V4_FOLDER: &str = "glibc-hwcaps/x86-64-v4";

pub(crate) struct GlibcView {
    cpu: Cpu,
    /// Whether glibc is told everything.
    is_whole: bool,
    is_static_glibc: OnceLock<bool>,
    /// In a static program, the first code to ask for [`FEATURES`].
    first_to_ask: OnceLock<Address>,
}

/// Whether a file's notes say that it needs x86-64-v4.
fn needs_v4(image: &Image) -> bool {
    /// The type and the size of the property `GNU_PROPERTY_X86_ISA_1_NEEDED`.
    const NEEDED: [u8; 8] = [0x02, 0x80, 0x00, 0xc0, 4, 0, 0, 0];
    const V4: u8 = 8;
    notes(image).any(|notes| {
        notes.as_chunks::<8>().0.windows(2).any(|property| property[0] == NEEDED && property[1][0] & V4 != 0)
    })
}

/// The contents of each segment of notes in a 64-bit file.
fn notes(image: &Image) -> impl Iterator<Item = &[u8]> {
    const PT_NOTE: u32 = 4;
    let (bytes, headers) = (image.bytes(), image.program_headers());
    let word = |at: usize| Some(u64::from_le_bytes(*bytes.get(at..)?.first_chunk()?) as usize);
    (0..headers.count).filter_map(move |index| {
        let header = word(32)?.checked_add((index * headers.entry_size) as usize)?;
        word(header).filter(|kind| *kind as u32 == PT_NOTE)?;
        bytes.get(word(header + 8)?..)?.get(..word(header + 32)?)
    })
}

impl GlibcView {
    pub(super) fn new(cpu: Cpu, program: &Image) -> Self {
        // glibc has no such variants for 32-bit code.
        let is_whole = program.machine() != surely_image::Machine::X86_64
            || program.imports(FEATURE_QUERY)
            || !program.symbols_named(FEATURE_QUERY).is_empty()
            || needs_v4(program);
        Self { cpu, is_whole, is_static_glibc: OnceLock::new(), first_to_ask: OnceLock::new() }
    }

    fn hides(&self, feature: Feature) -> bool {
        !self.is_whole && self.cpu.has(feature)
    }

    pub(super) fn hides_features(&self) -> bool {
        HIDDEN.into_iter().any(|feature| self.hides(feature))
    }

    /// Whether the `cpuid` at hand is glibc's. A static glibc asks before any other code does, and before
    /// there is a thread pointer.
    pub(super) fn is_asking(&self, linux: &Linux, machine: &Machine, leaf: (u32, u32)) -> bool {
        let (program, site) = (&linux.settings.image, machine.instruction(linux.world()));
        if linux.is_musl {
            return false;
        }
        if program.interpreter().is_some() {
            let is_glibc = |known: &Known| linux.is_loader(known.file.id) || known.is_c_library;
            return linux.file_at(machine, site).is_some_and(|(known, _)| is_glibc(&known));
        }
        machine.get(linux.registers.thread_pointer) == Value::Number(0)
            && *self
                .is_static_glibc
                .get_or_init(|| memmem::find(program.bytes(), b"GLIBC_TUNABLES").is_some())
            && (leaf != FEATURES || *self.first_to_ask.get_or_init(|| site) == site)
    }

    pub(super) fn censor(&self, linux: &Linux, leaf: (u32, u32), answer: &mut Leaf) {
        match leaf {
            _ if self.is_whole => {}
            FEATURES => {
                for (.., register, bit) in HIDDEN.map(Feature::place) {
                    answer[register] &= !(1 << bit);
                }
            }
            // With no size, lazy binding keeps the registers with `fxsave`. For `xsave` it would round the
            // stack pointer to 64 bytes, and so fork four ways. It never changes what only `xsave` keeps.
            STATE_SIZES if can_bind_with_fxsave(linux) => answer[1] = 0,
            _ => {}
        }
    }

    /// Fails if the loader, which has tried `path` and found `library`, might have done otherwise had it
    /// known all. It looks for its own libraries under `sysroot` too.
    pub fn check_loading(
        &self,
        sysroot: Option<&Path>,
        path: &Path,
        library: Option<&Known>,
    ) -> Result<(), Stop> {
        let image = library.and_then(|library| library.image.as_deref());
        let name = path.file_name().unwrap_or_default();
        if self.hides_features() && image.is_some_and(|image| image.imports(FEATURE_QUERY)) {
            return Err(needs_level(format!("{} asks glibc for the processor's features", name.display())));
        }
        if !self.hides(Feature::Avx512) {
            return Ok(());
        }
        // The loader tries a folder that it has found missing only once, whatever it seeks later.
        let rival =
            match path.ancestors().find(|folder| folder.ends_with("glibc-hwcaps")).and_then(Path::parent) {
                Some(folder) if library.is_none() => Some(folder.join(V4_FOLDER)),
                folder => folder
                    .or(path.parent())
                    .filter(|_| image.is_some())
                    .map(|it| it.join(V4_FOLDER).join(name)),
            };
        let exists = |path: &Path| {
            let rooted = sysroot.zip(path.strip_prefix("/").ok()).map(|(root, rest)| root.join(rest));
            path.exists() || rooted.is_some_and(|rooted| rooted.exists())
        };
        if image.is_some_and(needs_v4) || rival.is_some_and(|rival| exists(&rival)) {
            return Err(needs_level("the loader may pick a library that is built for x86-64-v4".into()));
        }
        Ok(())
    }

    /// Fails if what `getauxval` gives for a key would show what is hidden. On Intel's processors, glibc
    /// makes up an `AT_HWCAP` that has a bit for AVX-512.
    #[expect(dead_code)]
    pub fn check_auxiliary(&self, key: Value) -> Result<(), Stop> {
        let may_be_hwcap = !matches!(key, Value::Number(key) if key != super::AT_HWCAP);
        if may_be_hwcap && self.cpu.is_intel() && self.hides(Feature::Avx512) {
            return Err(needs_level("the program asks glibc for `AT_HWCAP`".into()));
        }
        Ok(())
    }
}

/// A loader that is built for x86-64-v3 has no such code.
fn can_bind_with_fxsave(linux: &Linux) -> bool {
    const FXSAVE_ON_STACK: [u8; 4] = [0x0f, 0xae, 0x44, 0x24];
    linux.is_loader(1) && memmem::find(linux.files.get(1).file.contents(), &FXSAVE_ON_STACK).is_some()
}
