//! What glibc is told of the processor.
//!
//! Its string functions have variants for AVX-512 and for transactions, which we cannot run. They agree with
//! the others on every call that C defines, so glibc is not told of those features. Where that could show
//! in any other way, either it is told after all, or the path is unexplored.

use std::collections::BTreeMap;
use std::path::Path;

use memchr::memmem;
use parking_lot::Mutex;
use surely_image::Image;
use surely_lift::{Cpu, Feature, Leaf};
use surely_machine::{Address, Machine, Stop};
use surely_model::ReasonKind;

use crate::Linux;
use crate::guest::ZERO;
use crate::objects::Object;

const UNSUPPORTED: [Feature; 2] = [Feature::Avx512, Feature::Rtm];
/// A static program may run the string functions with no model, where those for SSE2 take the least time.
const SLOW: [Feature; 3] = [Feature::Ssse3, Feature::Sse42, Feature::Bmi2];
/// What `CPU_FEATURE_ACTIVE` calls, and how its code ends.
const FEATURE_QUERY: &str = "__x86_get_cpuid_feature_leaf";
const FEATURE_QUERY_END: [u8; 10] = [0x48, 0xc1, 0xe7, 0x05, 0x48, 0x8d, 0x44, 0x38, 0x14, 0xc3];
const V4_FOLDER: &str = "glibc-hwcaps/x86-64-v4";

pub(crate) struct GlibcView {
    cpu: Cpu,
    /// Features that the processor has.
    hidden: Vec<Feature>,
    pub is_static_glibc: bool,
    /// In a static program, the first code to ask for each leaf that has hidden features.
    first_to_ask: Mutex<BTreeMap<(u32, u32), Address>>,
}

fn code(image: &Image) -> impl Iterator<Item = &[u8]> {
    image.segments().iter().filter(|segment| segment.executable).map(|segment| image.contents(segment))
}

pub(crate) fn is_static_glibc(program: &Image) -> bool {
    program.interpreter().is_none() && memmem::find(program.bytes(), b"GLIBC_TUNABLES").is_some()
}

/// Whether a file may have the maths functions that are for FMA. They round otherwise, and need AVX2.
fn may_use_fma(image: &Image) -> bool {
    const VEX_38: [u8; 2] = [0xc4, 0xe2];
    const SCALAR_FMA: [u8; 3] = [0x99, 0xa9, 0xb9];
    code(image).any(|code| {
        memmem::find_iter(code, &VEX_38).any(|at| code.get(at + 3).is_some_and(|it| SCALAR_FMA.contains(it)))
    })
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
        let is_static_glibc = is_static_glibc(program);
        // glibc has no such variants for 32-bit code.
        let must_know_all = program.machine() != surely_image::Machine::X86_64
            || program.imports(FEATURE_QUERY)
            || is_static_glibc && code(program).any(|code| memmem::find(code, &FEATURE_QUERY_END).is_some())
            || needs_v4(program);
        let mut hidden: Vec<_> =
            UNSUPPORTED.into_iter().filter(|it| !must_know_all && cpu.has(*it)).collect();
        if is_static_glibc && !hidden.is_empty() {
            hidden.extend(SLOW.into_iter().chain((!may_use_fma(program)).then_some(Feature::Avx2)));
        }
        Self { cpu, hidden, is_static_glibc, first_to_ask: Mutex::default() }
    }

    fn hides(&self, feature: Feature) -> bool {
        self.hidden.contains(&feature)
    }

    pub(super) fn hides_features(&self) -> bool {
        !self.hidden.is_empty()
    }

    /// Whether the code at hand is glibc's. A static glibc asks for the features before any other code does,
    /// and is done before there is a thread pointer.
    pub(super) fn is_asking(&self, linux: &Linux, machine: &Machine, leaf: (u32, u32)) -> bool {
        let site = machine.instruction(linux.world());
        if self.is_static_glibc {
            return machine.get(linux.registers.thread_pointer) == ZERO
                && (self.hidden_in(leaf).next().is_none()
                    || *self.first_to_ask.lock().entry(leaf).or_insert(site) == site);
        }
        let is_glibc = |known: &Object| known.is_loader || known.is_c_library && known.file.is_library;
        !linux.is_musl && linux.objects.at(machine, site).is_some_and(|(known, _)| is_glibc(known))
    }

    /// The register and the bit of each feature that is hidden in a leaf.
    fn hidden_in(&self, leaf: (u32, u32)) -> impl Iterator<Item = (usize, u8)> {
        let places = self.hidden.iter().map(|feature| feature.place());
        places.filter(move |place| (place.0, place.1) == leaf).map(|(.., register, bit)| (register, bit))
    }

    pub(super) fn censor(&self, leaf: (u32, u32), answer: &mut Leaf) {
        self.hidden_in(leaf).for_each(|(register, bit)| answer[register] &= !(1 << bit));
    }

    /// Fails if the loader, which has tried `path` and found `library`, might have done otherwise had it
    /// known all. It looks for its own libraries under the sysroot too.
    pub fn check_loading(&self, linux: &Linux, path: &Path, library: Option<&Object>) -> Result<(), Stop> {
        let (sysroot, image) =
            (linux.settings.sysroot.as_deref(), library.and_then(|it| it.image.as_deref()));
        let name = path.file_name().unwrap_or_default();
        if self.hides_features() && image.is_some_and(|image| image.imports(FEATURE_QUERY)) {
            return Err(ReasonKind::AsksForFeatures { who: name.display().to_string() }.into());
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
            return Err(ReasonKind::LibraryForV4.into());
        }
        Ok(())
    }

    /// On Intel's processors, glibc makes up an `AT_HWCAP` that has a bit for AVX-512.
    pub(super) fn alters_hwcap(&self) -> bool {
        self.cpu.is_intel() && self.hides(Feature::Avx512)
    }
}
