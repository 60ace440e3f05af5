//! Linux on x86-64.

use surely_lift::Architecture;

use super::{Abi, Windows};

/// Programs and mappings move by up to 2^28 pages, and the stack by up to 2^22.
const MAPPING_SPREAD: u64 = 1 << 40;
const STACK_SPREAD: u64 = 1 << 34;
const TOP: u64 = 0x7fff_ffff_f000;
/// The kernel keeps the stack's spread, its limit and a guard clear of mappings.
const MAPPINGS_END: u64 = TOP - STACK_SPREAD - (9 << 20) + 0x1000;

pub(super) const ABI: Abi = Abi {
    architecture: Architecture::X86_64,
    elf_machine: 62,
    loader: "/lib64/ld-linux-x86-64.so.2",
    platform: "x86_64",
    // The processor decides it.
    capabilities: 0,
    arguments: "rdi rsi rdx rcx r8 r9",
    link: None,
    results: "rax rdx xmm0 xmm1 ymm0",
    scratch: "rcx rsi rdi r8-11 xmm2-15 ymm1-15",
    extends_ints: false,
    syscall_number: "rax",
    syscall_arguments: "rdi rsi rdx r10 r8 r9",
    thread_pointer: "fs_offset",
    comparisons_subtract: true,
    memcmp_subtracts: false,
    memcpy_moves: true,
    block_alignment: 16,
    windows: Windows {
        kernel: "a 64-bit Linux",
        program: 0x5555_5555_4000..=0x5555_5555_4000 + MAPPING_SPREAD - 0x1000,
        break_distance: 1 << 30,
        mappings_end: MAPPINGS_END - MAPPING_SPREAD..=MAPPINGS_END,
        library_alignment: 12,
        stack: TOP - STACK_SPREAD - 0x3000..=TOP - 16,
        end: Some(TOP),
        most_allocated: 1 << 33,
    },
};
