//! The kernel's version, its clocks, and the settings that decide where it puts things.

use std::io::Read;

use nix::libc;
use nix::time::ClockId;
use surely_machine::PAGE;

use super::kernel_text;
use crate::guest::layout::HUGE_PAGE;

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
    /// Whether mappings follow one another from low to high, as they did before Linux 2.6.
    pub maps_upwards: bool,
    /// Whether private anonymous mappings of whole huge pages are aligned to them.
    pub aligns_huge_pages: bool,
    pub overcommit: Overcommit,
    /// Of the fine clocks, in nanoseconds.
    pub resolution: u64,
    /// The same of the coarse ones.
    pub tick: u64,
    /// The fields of a `struct timezone`.
    pub time_zone: [i32; 2],
}

/// What gets a random address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Randomization {
    Nothing,
    AllButTheBreak,
    All,
}

/// When the kernel promises more memory than it has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Overcommit {
    /// Unless one request is for more than all memory and swap.
    Heuristic,
    Always,
    Never,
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
/// that the kernel was built with, unless our own address shows that they were raised.
fn random_bits(release: &str) -> [Option<u8>; 2] {
    if let Some(bits) = setting("vm/mmap_rnd_bits") {
        return [Some(bits), setting("vm/mmap_rnd_compat_bits")];
    }
    let options = configuration(release).unwrap_or_default();
    let defaults = ["CONFIG_ARCH_MMAP_RND_BITS=", "CONFIG_ARCH_MMAP_RND_COMPAT_BITS="]
        .map(|name| options.lines().find_map(|line| line.strip_prefix(name)?.parse().ok()));
    if defaults[0].is_some_and(is_beyond) { [None; 2] } else { defaults }
}

/// Distributions have taken this from Linux 6.7 and undone it again, so the version does not tell. Each
/// mapping gives back its first page, so that the next is aligned only if the kernel sees to it.
#[expect(unsafe_code, reason = "foreign calls")]
fn aligns_huge_pages() -> bool {
    const SIZE: usize = 2 * HUGE_PAGE as usize;
    let map = |_| {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        // SAFETY: the mapping is new, nothing refers to it, and it is never accessed.
        unsafe {
            let start = libc::mmap(std::ptr::null_mut(), SIZE, libc::PROT_NONE, flags, -1, 0);
            (start != libc::MAP_FAILED).then(|| {
                libc::munmap(start, PAGE as usize);
                start
            })
        }
    };
    let starts = [(); 4].map(map);
    for start in starts.iter().flatten() {
        // SAFETY: this is the rest of a mapping from above.
        unsafe { libc::munmap(start.byte_add(PAGE as usize), SIZE - PAGE as usize) };
    }
    starts.iter().all(|start| start.is_some_and(|start| (start.addr() as u64).is_multiple_of(HUGE_PAGE)))
}

/// Whether our own program lies higher than so many random bits allow.
fn is_beyond(bits: u8) -> bool {
    const FIRST_PAGE: u64 = 0x5555_5555_4000;
    const CODE_FIELD: usize = 23;
    let status = kernel_text("/proc/self/stat").unwrap_or_default();
    let code = status.rsplit(") ").next().and_then(|fields| fields.split(' ').nth(CODE_FIELD)?.parse().ok());
    let window = FIRST_PAGE + (PAGE << bits) + (1 << 30)..FIRST_PAGE + (PAGE << 32);
    cfg!(target_arch = "x86_64") && code.is_some_and(|code| window.contains(&code))
}

fn resolution(clock: ClockId) -> u64 {
    clock.res().expect("Linux has this clock").tv_nsec() as u64
}

#[expect(unsafe_code, reason = "a foreign call")]
fn time_zone() -> [i32; 2] {
    let mut zone = [0_i32; 2];
    // SAFETY: the kernel takes no pointer for the time, and writes two `int`s for the zone.
    unsafe { libc::syscall(libc::SYS_gettimeofday, 0_usize, zone.as_mut_ptr()) };
    zone
}

impl Kernel {
    pub(super) fn read(release: &str) -> Self {
        const NO_RANDOMIZE: u32 = 0x4_0000;
        const OLD_LAYOUT: u32 = 0x20_0000;
        let mut numbers = release.split(|it: char| !it.is_ascii_digit()).map(|it| it.parse().unwrap_or(0));
        let personality =
            kernel_text("/proc/self/personality").and_then(|it| u32::from_str_radix(&it, 16).ok());
        let has = |flag| personality.is_some_and(|flags| flags & flag != 0);
        let [random_bits, compat_random_bits] = random_bits(release);
        Self {
            version: (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0)),
            randomization: match setting("kernel/randomize_va_space") {
                _ if has(NO_RANDOMIZE) => Randomization::Nothing,
                Some(0) => Randomization::Nothing,
                Some(1) => Randomization::AllButTheBreak,
                _ => Randomization::All,
            },
            random_bits,
            compat_random_bits,
            lowest_mapping: setting("vm/mmap_min_addr").unwrap_or(64 << 10),
            maps_upwards: has(OLD_LAYOUT) || setting("vm/legacy_va_layout") == Some(1),
            aligns_huge_pages: aligns_huge_pages(),
            overcommit: match setting("vm/overcommit_memory") {
                Some(1) => Overcommit::Always,
                Some(2) => Overcommit::Never,
                _ => Overcommit::Heuristic,
            },
            resolution: resolution(ClockId::CLOCK_MONOTONIC),
            tick: resolution(ClockId::CLOCK_MONOTONIC_COARSE),
            time_zone: time_zone(),
        }
    }
}
