//! How many processors there are, and which of them a process may use.

use std::num::NonZeroU32;

use nix::libc;

use super::kernel_text;

/// The most that Linux can be built for.
const MOST: usize = 8192;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Processors {
    /// A bit for each that the process may use, in as many bytes as the kernel's own sets have.
    pub affinity: Vec<u8>,
    /// Those that run, as a list such as `0-3,6`.
    online: String,
    /// Those that could be added too.
    possible: String,
}

/// The C library's function hides the size of the kernel's set.
#[expect(unsafe_code, reason = "a foreign call")]
fn affinity() -> Option<Vec<u8>> {
    let mut set = vec![0_u8; MOST / 8];
    // SAFETY: the kernel writes no more than the length that it is given.
    let size = unsafe { libc::syscall(libc::SYS_sched_getaffinity, 0, set.len(), set.as_mut_ptr()) };
    set.truncate(size.try_into().ok()?);
    Some(set)
}

/// The ranges of a list such as `0-3,6`.
fn ranges(list: &str) -> impl Iterator<Item = (u32, u32)> {
    list.split(',').filter_map(|range| {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        first.parse().ok().zip(last.parse().ok())
    })
}

impl Processors {
    pub(super) fn read() -> Self {
        let count = std::thread::available_parallelism;
        let plain =
            || Self::numbering(count().ok().and_then(|it| it.try_into().ok()).unwrap_or(NonZeroU32::MIN));
        let list = |name| kernel_text(&format!("/sys/devices/system/cpu/{name}"));
        Self {
            affinity: affinity().unwrap_or_else(|| plain().affinity),
            online: list("online").unwrap_or_else(|| plain().online),
            possible: list("possible").unwrap_or_else(|| plain().possible),
        }
    }

    /// So many, all of which run and may be used.
    pub(super) fn numbering(count: NonZeroU32) -> Self {
        let count = (count.get() as usize).min(MOST);
        let mut affinity = vec![0; count.next_multiple_of(64) / 8];
        (0..count).for_each(|number| affinity[number / 8] |= 1 << (number % 8));
        let list = if count == 1 { "0".into() } else { format!("0-{}", count - 1) };
        Self { affinity, online: list.clone(), possible: list }
    }

    /// The numbers of those that the process may use.
    pub fn usable(&self) -> Vec<u32> {
        let is_usable = |number: &u32| self.affinity[*number as usize / 8] >> (number % 8) & 1 != 0;
        (0..8 * self.affinity.len() as u32).filter(is_usable).collect()
    }

    /// The fewest bits that a set must have for the kernel to fill it.
    pub fn least_set(&self) -> u32 {
        ranges(&self.possible).last().map_or(1, |(_, last)| last + 1)
    }

    /// The paths and contents of the files that list them.
    pub fn files(&self) -> [(&'static str, String); 2] {
        [
            ("/sys/devices/system/cpu/online", format!("{}\n", self.online)),
            ("/sys/devices/system/cpu/possible", format!("{}\n", self.possible)),
        ]
    }

    pub(super) fn words(&self) -> String {
        let online: u32 = ranges(&self.online).map(|(first, last)| last - first + 1).sum();
        let usable = self.usable().len();
        format!(
            "The number of processors is {online}, of which the program may use {usable} (`--cpus` sets both)."
        )
    }
}
