//! Linux on 32-bit x86, as a 64-bit kernel runs it.

use surely_lift::Architecture;

use super::{Abi, Windows};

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
        program: 0x5655_5000..=0x5655_5000 + MAPPING_SPREAD - 0x1000,
        break_distance: 32 << 20,
        mappings_end: MAPPINGS_END - MAPPING_SPREAD..=MAPPINGS_END,
        library_alignment: 12,
        stack: TOP - STACK_SPREAD - 0x3000..=TOP - 16,
        end: None,
        most_allocated: 1 << 29,
    },
};
