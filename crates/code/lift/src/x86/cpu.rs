//! Which x86 processor runs the code: this machine's, or a typical one of some level.

use std::hash::{Hash, Hasher};

use surely_ir::Slot;

use super::features::Feature::{self, *};
use super::features::Features;
use super::registers::{RAX, RBX, RCX, RDX};

/// `eax`, `ebx`, `ecx` and `edx`, as `cpuid` leaves them.
pub type Leaf = [u32; 4];

/// The registers of a [`Leaf`].
pub const CPUID_SLOTS: [Slot; 4] = [RAX, RBX, RCX, RDX];

/// A level of the x86-64 psABI.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Level {
    /// Up to SSE2.
    Baseline,
    /// Up to SSE4.2.
    V2,
    /// Up to AVX2, with FMA and BMI.
    V3,
}

/// An x86 processor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cpu {
    /// This machine's.
    #[cfg(target_arch = "x86_64")]
    Host,
    /// One with the features of a level, and no others.
    Typical(Level),
}

impl Default for Cpu {
    /// This machine's, if it is an x86.
    fn default() -> Self {
        #[cfg(target_arch = "x86_64")]
        return Self::Host;
        #[cfg(not(target_arch = "x86_64"))]
        Self::Typical(Level::V3)
    }
}

impl Hash for Cpu {
    /// By what it tells of itself, so that the processors of two machines differ.
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        const MOST_LEAVES: u32 = 0x30;
        const MOST_SUBLEAVES: u32 = 4;
        let leaves = [0, EXTENDED]
            .into_iter()
            .flat_map(|first| first..=self.cpuid(first, 0)[0].min(first + MOST_LEAVES));
        for leaf in leaves.filter(|leaf| !self.differs_by_kind(*leaf)) {
            (0..MOST_SUBLEAVES).for_each(|subleaf| self.cpuid(leaf, subleaf).hash(hasher));
        }
        self.enabled_state().hash(hasher);
    }
}

impl Cpu {
    /// What `cpuid` answers, with zeros for the bits that [tell cores apart](Self::core_bits).
    pub fn cpuid(self, leaf: u32, subleaf: u32) -> Leaf {
        let subleaf = if has_subleaves(leaf) { subleaf } else { 0 };
        let answer = match self {
            #[cfg(target_arch = "x86_64")]
            Self::Host => host::cpuid(leaf, subleaf),
            Self::Typical(level) => level.cpuid(leaf, subleaf),
        };
        let varying = self.core_bits(leaf);
        std::array::from_fn(|index| answer[index] & !varying[index])
    }

    /// The bits of a leaf that depend on which core answers.
    pub fn core_bits(self, leaf: u32) -> Leaf {
        const ALL: u32 = u32::MAX;
        let exists = || leaf <= self.cpuid(leaf & EXTENDED, 0)[0];
        match leaf {
            1 => [0, 0xff << 24, 0, 0],
            0xb | 0x1f | 0x8000_0026 if exists() => [0, 0, 0, ALL],
            0x8000_001e if exists() => [ALL, 0xff, 0xff, 0],
            _ => [0; 4],
        }
    }

    /// Whether a leaf depends on the kind of core that answers, beyond those bits.
    pub fn differs_by_kind(self, leaf: u32) -> bool {
        matches!(leaf, 2 | 4 | 6 | 0xa | 0xb | 0x14 | 0x16 | 0x18 | 0x1a | 0x1c | 0x1f | 0x23 | 0x8000_0006)
            && self.has(Hybrid)
    }

    /// Whether Intel made it.
    pub fn is_intel(self) -> bool {
        self.cpuid(0, 0)[1].to_le_bytes() == *b"Genu"
    }

    /// What it calls itself, and its widest vectors.
    pub fn name(self) -> String {
        let brand =
            (0x8000_0002..=0x8000_0004).flat_map(|leaf| self.cpuid(leaf, 0)).flat_map(u32::to_le_bytes);
        let brand: String = brand.filter(|byte| matches!(byte, b' '..=b'~')).map(char::from).collect();
        let extensions = [(Avx512, "AVX-512"), (Avx2, "AVX2"), (Avx, "AVX"), (Sse42, "SSE4.2")];
        let newest = extensions.into_iter().find(|(feature, _)| self.has(*feature)).map_or("SSE2", |it| it.1);
        format!("{}, with {newest}", brand.trim())
    }

    /// `XCR0`: the parts of the state that the kernel has enabled.
    pub fn enabled_state(self) -> u64 {
        match self {
            _ if !self.has(Xsave) => 0,
            #[cfg(target_arch = "x86_64")]
            Self::Host => host::enabled_state(),
            Self::Typical(_) => AVX_STATE.into(),
        }
    }

    /// Whether `cpuid` offers a feature.
    pub fn has(self, feature: Feature) -> bool {
        let (leaf, subleaf, register, bit) = feature.place();
        leaf <= self.cpuid(leaf & EXTENDED, 0)[0] && self.cpuid(leaf, subleaf)[register] >> bit & 1 == 1
    }

    pub(super) fn features(self) -> Features {
        Feature::ALL.into_iter().filter(|feature| self.has(*feature)).collect()
    }
}

/// The first of the extended leaves.
const EXTENDED: u32 = 0x8000_0000;
/// x87, SSE and AVX.
pub const AVX_STATE: u32 = 7;

/// Code leaves anything in `ecx` when it asks for these others.
pub fn has_subleaves(leaf: u32) -> bool {
    !matches!(leaf, 0..=3 | 5 | 6 | 0x15 | 0x16 | 0x19 | 0x4000_0000 | 0x4000_0001)
        && !matches!(leaf, EXTENDED..=0x8000_001c | 0x8000_001e | 0x8000_001f | 0x8000_0021)
}

impl Level {
    fn features(self) -> impl Iterator<Item = Feature> {
        let v2 = [Sse3, Ssse3, Sse41, Sse42, Popcnt, Cmpxchg16b, Lahf].map(|feature| (Self::V2, feature));
        let v3 = [Avx, Avx2, Bmi1, Bmi2, F16c, Fma, Lzcnt, Movbe, Xsave].map(|feature| (Self::V3, feature));
        v2.into_iter().chain(v3).filter(move |(level, _)| *level <= self).map(|(_, feature)| feature)
    }

    /// glibc reads the features only of vendors that it knows, and learns AMD's caches in the fewest steps.
    fn cpuid(self, leaf: u32, subleaf: u32) -> Leaf {
        /// Family 15, model 5.
        const SIGNATURE: u32 = 0xf50;
        /// FPU, TSC, CX8, CMOV, CLFSH, MMX, FXSR, SSE and SSE2.
        const BASELINE: u32 = 1 | 1 << 4 | 1 << 8 | 1 << 15 | 1 << 19 | 0xf << 23;
        /// SYSCALL, NX and long mode.
        const LONG_MODE: u32 = 1 << 11 | 1 << 20 | 1 << 29;
        /// Lines of 64 bytes, and one core.
        const SIZES: u32 = 8 << 8 | 1 << 16;
        /// The processor's side of [`Xsave`].
        const XSAVE: u32 = 1 << 26;
        /// 64 KiB in 2 ways, with lines of 64 bytes.
        const LEVEL_1: u32 = 64 << 24 | 2 << 16 | 1 << 8 | 64;
        /// 1 MiB in 16 ways.
        const LEVEL_2: u32 = 1024 << 16 | 8 << 12 | 1 << 8 | 64;
        /// 8 MiB in 16 ways.
        const LEVEL_3: u32 = 16 << 18 | 8 << 12 | 1 << 8 | 64;
        let [auth, camd, enti] = [*b"Auth", *b"cAMD", *b"enti"].map(u32::from_le_bytes);
        let has_avx = self == Self::V3;
        let mut answer = match (leaf, subleaf) {
            (0, _) => [if has_avx { 0xd } else { 1 }, auth, camd, enti],
            (1, _) => [SIGNATURE, SIZES, if has_avx { XSAVE } else { 0 }, BASELINE],
            (0xd, 0) if has_avx => [AVX_STATE, 832, 832, 0],
            (0xd, 2) if has_avx => [256, 576, 0, 0],
            (EXTENDED, _) => [0x8000_0006, 0, 0, 0],
            (0x8000_0001, _) => [SIGNATURE, 0, 0, LONG_MODE],
            (0x8000_0005, _) => [0, 0, LEVEL_1, LEVEL_1],
            (0x8000_0006, _) => [0, 0, LEVEL_2, LEVEL_3],
            _ => [0; 4],
        };
        for (its_leaf, its_subleaf, register, bit) in self.features().map(Feature::place) {
            answer[register] |= u32::from((its_leaf, its_subleaf) == (leaf, subleaf)) << bit;
        }
        answer
    }
}

#[cfg(target_arch = "x86_64")]
mod host {
    use std::arch::x86_64::{__cpuid_count, _xgetbv};
    use std::collections::BTreeMap;
    use std::sync::{Mutex, PoisonError};

    use super::Leaf;

    /// The most answers that are kept. The program that asks is not trusted.
    const MOST_KEPT: usize = 1024;

    /// Each is asked once, since in a virtual machine the instruction takes microseconds.
    pub fn cpuid(leaf: u32, subleaf: u32) -> Leaf {
        static ANSWERS: Mutex<BTreeMap<(u32, u32), Leaf>> = Mutex::new(BTreeMap::new());
        let mut answers = ANSWERS.lock().unwrap_or_else(PoisonError::into_inner);
        if answers.len() == MOST_KEPT {
            answers.pop_last();
        }
        *answers.entry((leaf, subleaf)).or_insert_with(|| {
            #[allow(unsafe_code, unused_unsafe, reason = "newer compilers call it safe")]
            // SAFETY: every x86-64 processor has the instruction, and it changes nothing.
            let answer = unsafe { __cpuid_count(leaf, subleaf) };
            [answer.eax, answer.ebx, answer.ecx, answer.edx]
        })
    }

    #[allow(unsafe_code)]
    pub fn enabled_state() -> u64 {
        // SAFETY: the kernel has enabled the instruction, and register 0 always exists.
        if is_x86_feature_detected!("xsave") { unsafe { _xgetbv(0) } } else { 0 }
    }
}
