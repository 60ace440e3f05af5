//! Linux on ARMv7 with hardware floating point, under a 32-bit kernel that keeps 1 GiB for itself.

use surely_lift::Architecture;

use super::{Abi, Windows};

const TOP: u64 = 0xbf00_0000;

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
        top: TOP,
        program: 0x40_0000,
        random_bits: 8..=16,
        stack_spread: 1 << 23,
        break_distance: 32 << 20,
        library_alignment: 12,
        end: Some(TOP),
        most_allocated: 1 << 29,
    },
};
