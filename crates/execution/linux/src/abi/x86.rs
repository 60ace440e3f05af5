//! Linux on 32-bit x86, as a 64-bit kernel runs it.

use surely_lift::Architecture;

use super::{Abi, Windows};

const TOP: u64 = 0xffff_e000;

pub(super) const ABI: Abi = Abi {
    architecture: Architecture::X86,
    elf_machine: 3,
    loader: "/lib/ld-linux.so.2",
    platform: "i686",
    // The processor decides it.
    capabilities: 0,
    arguments: "",
    link: None,
    results: "eax edx xmm0 ymm0",
    scratch: "ecx xmm1-7 ymm1-7",
    extends_ints: false,
    syscall_number: "eax",
    syscall_arguments: "ebx ecx edx esi edi ebp",
    thread_pointer: "gs_offset",
    comparisons_subtract: false,
    memcmp_subtracts: false,
    memcpy_moves: false,
    block_alignment: 16,
    windows: Windows {
        kernel: "a 64-bit Linux",
        top: TOP,
        program: 0x5655_5000,
        random_bits: 8..=16,
        stack_spread: 1 << 23,
        break_distance: 32 << 20,
        library_alignment: 12,
        end: None,
        most_allocated: 1 << 29,
    },
};
