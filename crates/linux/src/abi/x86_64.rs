//! Linux on x86-64.

use surely_lift::Architecture;

use super::{Abi, StatLayout, Windows};
use crate::syscall::{Seconds, Syscall};

/// Programs and mappings move by up to 2^28 pages, and the stack by up to 2^22.
const MAPPING_SPREAD: u64 = 1 << 40;
const STACK_SPREAD: u64 = 1 << 34;
const TOP: u64 = 0x7fff_ffff_f000;
/// The kernel keeps the stack's spread, its limit and a guard clear of mappings.
const MAPPINGS_END: u64 = TOP - STACK_SPREAD - (9 << 20);

pub(super) const ABI: Abi = Abi {
    architecture: Architecture::X86_64,
    elf_machine: 62,
    loader: "/lib64/ld-linux-x86-64.so.2",
    platform: "x86_64",
    arguments: &["rdi", "rsi", "rdx", "rcx", "r8", "r9"],
    result: "rax",
    scratch: &["rcx", "rsi", "rdi", "r8", "r9", "r10", "r11"],
    scratch_vectors: (2, 16),
    syscall_number: "rax",
    syscall_arguments: ["rdi", "rsi", "rdx", "r10", "r8", "r9"],
    thread_pointer: "fs_offset",
    syscall,
    comparisons_subtract: true,
    stat: StatLayout { length: 144, inode: 8, links: 16, mode: 24, size: 48, block_size: 56 },
    windows: Windows {
        program: 0x5555_5555_4000..=0x5555_5555_4000 + MAPPING_SPREAD - 0x1000,
        break_distance: 1 << 30,
        mappings_end: MAPPINGS_END - MAPPING_SPREAD..=MAPPINGS_END,
        stack: TOP - STACK_SPREAD..=TOP - 16,
        most_allocated: 1 << 33,
    },
};

fn syscall(number: u64) -> Option<Syscall> {
    use Syscall::*;
    Some(match number {
        0 => Read,
        1 => Write,
        2 => Open,
        3 => Close,
        4 => Stat,
        5 => Fstat,
        8 => Lseek,
        9 => Mmap { offset_unit: 1 },
        10 => Mprotect,
        11 => Munmap,
        12 => Brk,
        13 => Sigaction,
        14 => Sigprocmask,
        16 => Ioctl,
        17 => Pread,
        20 => Writev,
        21 => Access,
        39 | 186 | 218 => OwnId,
        60 | 231 => Exit,
        62 | 200 => Kill,
        89 => Readlink,
        96 => Gettimeofday,
        110 => ParentId,
        158 => ArchPrctl,
        201 => Time,
        202 => Futex,
        228 => ClockGettime(Seconds::Word),
        234 => Tgkill,
        257 => Openat,
        262 => Fstatat,
        273 => SetRobustList,
        302 => Prlimit,
        318 => Getrandom,
        332 => Statx,
        334 => Rseq,
        _ => return None,
    })
}
