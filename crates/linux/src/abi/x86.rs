//! Linux on 32-bit x86, as a 64-bit kernel runs it.

use surely_lift::Architecture;

use super::{Abi, StatLayout, Windows};
use crate::syscall::{Seconds, Syscall};

/// Programs and mappings move by up to 2^8 pages, and the stack by up to 2^11.
const MAPPING_SPREAD: u64 = 1 << 20;
const STACK_SPREAD: u64 = 1 << 23;
const TOP: u64 = 0xffff_e000;
/// The kernel keeps at least 128 MiB for the stack.
const MAPPINGS_END: u64 = TOP - (128 << 20);

pub(super) const ABI: Abi = Abi {
    architecture: Architecture::X86,
    elf_machine: 3,
    loader: "/lib/ld-linux.so.2",
    platform: "i686",
    arguments: &[],
    result: "eax",
    scratch: &["ecx"],
    scratch_vectors: (1, 8),
    syscall_number: "eax",
    syscall_arguments: ["ebx", "ecx", "edx", "esi", "edi", "ebp"],
    thread_pointer: "gs_offset",
    syscall,
    comparisons_subtract: false,
    stat: StatLayout { length: 96, inode: 88, links: 20, mode: 16, size: 44, block_size: 52 },
    windows: Windows {
        program: 0x5655_5000..=0x5655_5000 + MAPPING_SPREAD - 0x1000,
        break_distance: 32 << 20,
        mappings_end: MAPPINGS_END - MAPPING_SPREAD..=MAPPINGS_END,
        stack: TOP - STACK_SPREAD - 0x3000..=TOP - 16,
        most_allocated: 1 << 29,
    },
};

fn syscall(number: u64) -> Option<Syscall> {
    use Syscall::*;
    Some(match number {
        1 | 252 => Exit,
        3 => Read,
        4 => Write,
        5 => Open,
        6 => Close,
        13 => Time,
        19 | 140 => Lseek,
        20 | 224 | 258 => OwnId,
        33 => Access,
        37 | 238 => Kill,
        45 => Brk,
        54 => Ioctl,
        64 => ParentId,
        78 => Gettimeofday,
        85 => Readlink,
        91 => Munmap,
        125 => Mprotect,
        146 => Writev,
        174 => Sigaction,
        175 => Sigprocmask,
        180 => Pread,
        191 => Getrlimit,
        192 => Mmap { offset_unit: 4096 },
        195 => Stat,
        197 => Fstat,
        240 | 422 => Futex,
        243 => SetThreadArea,
        265 => ClockGettime(Seconds::Word),
        270 => Tgkill,
        295 => Openat,
        300 => Fstatat,
        311 => SetRobustList,
        340 => Prlimit,
        355 => Getrandom,
        383 => Statx,
        384 => ArchPrctl,
        386 => Rseq,
        403 => ClockGettime(Seconds::Wide),
        _ => return None,
    })
}
