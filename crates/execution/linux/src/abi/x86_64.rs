//! Linux on x86-64.

use surely_lift::Architecture;

use super::{Abi, Windows};

const TOP: u64 = 0x7fff_ffff_f000;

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
        top: TOP,
        program: TOP / 3 * 2,
        random_bits: 28..=32,
        stack_spread: 1 << 34,
        break_distance: 1 << 30,
        library_alignment: 12,
        end: Some(TOP),
        most_allocated: 1 << 33,
    },
};
