//! Linux on ARMv7 with hardware floating point, under a 32-bit kernel that keeps 1 GiB for itself.

use surely_lift::Architecture;

use super::{Abi, Windows};

/// Programs and mappings move by up to 2^8 pages, and the stack by up to 2^11.
const MAPPING_SPREAD: u64 = 1 << 20;
const STACK_SPREAD: u64 = 1 << 23;
const TOP: u64 = 0xbf00_0000;
/// The kernel keeps at least 128 MiB for the stack.
const MAPPINGS_END: u64 = TOP - (128 << 20);

pub(super) const ABI: Abi = Abi {
    architecture: Architecture::Arm,
    elf_machine: 40,
    loader: "/lib/ld-linux-armhf.so.3",
    platform: "v7l",
    // Halfwords, Thumb, long products, VFP 1 to 4 with 32 registers, DSP, NEON, a thread register, division.
    capabilities: 0xf_b0d6,
    arguments: "r0-3",
    link: Some("lr"),
    results: "r0 r1 d0-7",
    scratch: "r2 r3 r12 lr d16-31",
    extends_ints: false,
    syscall_number: "r7",
    syscall_arguments: "r0-5",
    thread_pointer: "tpidruro",
    comparisons_subtract: false,
    memcmp_subtracts: false,
    memcpy_moves: false,
    block_alignment: 8,
    windows: Windows {
        kernel: "a 32-bit Linux",
        program: 0x40_0000..=0x40_0000 + MAPPING_SPREAD - 0x1000,
        break_distance: 32 << 20,
        mappings_end: MAPPINGS_END - MAPPING_SPREAD..=MAPPINGS_END,
        library_alignment: 12,
        stack: TOP - STACK_SPREAD - 0x3000..=TOP - 16,
        end: Some(TOP),
        most_allocated: 1 << 29,
    },
};
