//! The extensions of the instruction set, and which of them an instruction needs.

use super::prefixes::Prefixes;

macro_rules! features {
    ($($(#[$doc:meta])* $name:ident: $leaf:literal, $subleaf:literal, $register:ident, $bit:literal;)*) => {
        /// Something that only some x86 processors have.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[allow(missing_docs)]
        pub enum Feature {
            $($(#[$doc])* $name,)*
        }

        impl Feature {
            pub(super) const ALL: [Self; [$($bit),*].len()] = [$(Self::$name),*];

            /// Where `cpuid` shows it: the leaf, the subleaf, the index of the register, and the bit.
            pub fn place(self) -> (u32, u32, usize, u8) {
                match self {
                    $(Self::$name => ($leaf, $subleaf, $register, $bit),)*
                }
            }
        }
    };
}

const EAX: usize = 0;
const EBX: usize = 1;
const ECX: usize = 2;
const EDX: usize = 3;

features! {
    Sse3: 1, 0, ECX, 0;
    Pclmul: 1, 0, ECX, 1;
    Ssse3: 1, 0, ECX, 9;
    Fma: 1, 0, ECX, 12;
    Cmpxchg16b: 1, 0, ECX, 13;
    Sse41: 1, 0, ECX, 19;
    Sse42: 1, 0, ECX, 20;
    Movbe: 1, 0, ECX, 22;
    Popcnt: 1, 0, ECX, 23;
    Aes: 1, 0, ECX, 25;
    /// As the kernel has enabled it.
    Xsave: 1, 0, ECX, 27;
    Avx: 1, 0, ECX, 28;
    F16c: 1, 0, ECX, 29;
    Rdrand: 1, 0, ECX, 30;
    FsGsBase: 7, 0, EBX, 0;
    Bmi1: 7, 0, EBX, 3;
    Avx2: 7, 0, EBX, 5;
    Bmi2: 7, 0, EBX, 8;
    /// Transactions.
    Rtm: 7, 0, EBX, 11;
    /// Its foundation, without which no other part counts.
    Avx512: 7, 0, EBX, 16;
    Rdseed: 7, 0, EBX, 18;
    Adx: 7, 0, EBX, 19;
    Sha: 7, 0, EBX, 29;
    /// Its forms for shorter vectors.
    Avx512Vl: 7, 0, EBX, 31;
    Gfni: 7, 0, ECX, 8;
    WideAes: 7, 0, ECX, 9;
    WidePclmul: 7, 0, ECX, 10;
    Rdpid: 7, 0, ECX, 22;
    /// Cores of more than one kind.
    Hybrid: 7, 0, EDX, 15;
    AvxVnni: 7, 1, EAX, 4;
    Xsavec: 0xd, 1, EAX, 1;
    /// `lahf` and `sahf` in 64-bit code.
    Lahf: 0x8000_0001, 0, ECX, 0;
    Lzcnt: 0x8000_0001, 0, ECX, 5;
    Sse4a: 0x8000_0001, 0, ECX, 6;
    Fma4: 0x8000_0001, 0, ECX, 16;
    Rdtscp: 0x8000_0001, 0, EDX, 27;
}

use Feature::*;

#[derive(Clone, Copy)]
pub struct Features(u64);

impl Features {
    pub const ALL: Self = Self(u64::MAX);

    pub fn has(self, feature: Feature) -> bool {
        self.0 >> feature as u8 & 1 == 1
    }
}

impl FromIterator<Feature> for Features {
    fn from_iter<I: IntoIterator<Item = Feature>>(features: I) -> Self {
        Self(features.into_iter().fold(0, |bits, feature| bits | 1 << feature as u8))
    }
}

impl Feature {
    /// Whether a processor of the level x86-64-v3 lacks it.
    pub(super) fn is_past_v3(self) -> bool {
        !super::Cpu::Typical(super::Level::V3).has(self)
    }

    /// What an instruction without a VEX prefix needs, if not every x86-64 processor has it.
    pub(super) fn of(prefixes: &Prefixes, bytes: &[u8], mnemonic: &[u8], is_64_bit: bool) -> Option<Self> {
        Some(match *bytes.get(prefixes.length..)? {
            [0x9e | 0x9f] if is_64_bit => Lahf,
            [0xdb | 0xdd | 0xdf, ..] if mnemonic == b"fisttp" => Sse3,
            [0x0f, 0x38, opcode, ..] => match opcode {
                0x00..=0x0b | 0x1c..=0x1e => Ssse3,
                0x37 => Sse42,
                0x10..=0x41 => Sse41,
                0xc8..=0xcd => Sha,
                0xcf => Gfni,
                0xdb..=0xdf => Aes,
                0xf0 | 0xf1 if mnemonic == b"crc32" => Sse42,
                0xf0 | 0xf1 => Movbe,
                0xf6 if matches!(mnemonic, b"adcx" | b"adox") => Adx,
                _ => return None,
            },
            [0x0f, 0x3a, opcode, ..] => match opcode {
                0x0f => Ssse3,
                0x08..=0x42 => Sse41,
                0x44 => Pclmul,
                0x60..=0x63 => Sse42,
                0xcc => Sha,
                0xce | 0xcf => Gfni,
                0xdf => Aes,
                _ => return None,
            },
            [0x0f, 0x7c | 0x7d | 0xd0 | 0xf0, ..] => Sse3,
            [0x0f, 0x12 | 0x16, ..] if prefixes.repeat.is_some() => Sse3,
            [0x0f, 0x01 | 0x2b | 0x78 | 0x79 | 0xae | 0xb8 | 0xc7, ..] => match mnemonic {
                b"popcnt" => Popcnt,
                b"cmpxchg16b" => Cmpxchg16b,
                b"rdrand" => Rdrand,
                b"rdseed" => Rdseed,
                b"rdpid" => Rdpid,
                b"rdtscp" => Rdtscp,
                b"xgetbv" | b"xsave" | b"xsave64" | b"xrstor" | b"xrstor64" => Xsave,
                b"xsavec" | b"xsavec64" => Xsavec,
                b"rdfsbase" | b"rdgsbase" | b"wrfsbase" | b"wrgsbase" => FsGsBase,
                b"extrq" | b"insertq" | b"movntss" | b"movntsd" => Sse4a,
                _ => return None,
            },
            _ => return None,
        })
    }
}
