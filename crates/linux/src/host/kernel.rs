//! The kernel's version, and the settings that decide where it puts things.

use std::io::Read;

use super::kernel_text;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Kernel {
    /// The first two numbers of its release.
    pub version: (u32, u32),
    pub randomization: Randomization,
    /// Of the addresses of a native program and its mappings, if that can be found out.
    pub random_bits: Option<u8>,
    /// The same for a 32-bit program under a 64-bit kernel.
    pub compat_random_bits: Option<u8>,
    /// `vm.mmap_min_addr`.
    pub lowest_mapping: u64,
}

/// What gets a random address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Randomization {
    Nothing,
    AllButTheBreak,
    All,
}

fn setting<T: std::str::FromStr>(name: &str) -> Option<T> {
    kernel_text(&format!("/proc/sys/{name}"))?.parse().ok()
}

/// The options that the kernel was built with.
fn configuration(release: &str) -> Option<String> {
    kernel_text(&format!("/boot/config-{release}")).or_else(|| {
        let (file, mut text) = (std::fs::File::open("/proc/config.gz").ok()?, String::new());
        flate2::read::GzDecoder::new(file).read_to_string(&mut text).ok().map(|_| text)
    })
}

/// The random bits of native and of 32-bit programs. Only root may read them, so others go by the defaults
/// that the kernel was built with.
fn random_bits(release: &str) -> [Option<u8>; 2] {
    if let Some(bits) = setting("vm/mmap_rnd_bits") {
        return [Some(bits), setting("vm/mmap_rnd_compat_bits")];
    }
    let options = configuration(release).unwrap_or_default();
    ["CONFIG_ARCH_MMAP_RND_BITS=", "CONFIG_ARCH_MMAP_RND_COMPAT_BITS="]
        .map(|name| options.lines().find_map(|line| line.strip_prefix(name)?.parse().ok()))
}

impl Kernel {
    pub(super) fn read(release: &str) -> Self {
        const NO_RANDOMIZE: u32 = 0x4_0000;
        let mut numbers = release.split(|it: char| !it.is_ascii_digit()).map(|it| it.parse().unwrap_or(0));
        let personality =
            kernel_text("/proc/self/personality").and_then(|it| u32::from_str_radix(&it, 16).ok());
        let [random_bits, compat_random_bits] = random_bits(release);
        Self {
            version: (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0)),
            randomization: match setting("kernel/randomize_va_space") {
                _ if personality.is_some_and(|flags| flags & NO_RANDOMIZE != 0) => Randomization::Nothing,
                Some(0) => Randomization::Nothing,
                Some(1) => Randomization::AllButTheBreak,
                _ => Randomization::All,
            },
            random_bits,
            compat_random_bits,
            lowest_mapping: setting("vm/mmap_min_addr").unwrap_or(64 << 10),
        }
    }
}
