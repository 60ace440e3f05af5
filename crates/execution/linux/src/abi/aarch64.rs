//! Linux on AArch64, with pages of 4 KiB and addresses of 48 bits.

use surely_lift::Architecture;

use super::{Abi, Windows};

const TOP: u64 = 1 << 48;

pub(super) const ABI: Abi = Abi {
    architecture: Architecture::AArch64,
    elf_machine: 183,
    loader: "/lib/ld-linux-aarch64.so.1",
    platform: "aarch64",
    // Floating point and Advanced SIMD.
    capabilities: 0b11,
    arguments: "x0-7",
    link: Some("x30"),
    results: "x0 x1 v0-3",
    scratch: "x2-18 x30 v4-7 v16-31",
    extends_ints: false,
    syscall_number: "x8",
    syscall_arguments: "x0-5",
    thread_pointer: "tpidr_el0",
    comparisons_subtract: false,
    memcmp_subtracts: false,
    memcpy_moves: false,
    block_alignment: 16,
    windows: Windows {
        kernel: "a Linux for 48-bit addresses",
        top: TOP,
        program: 2 * TOP / 3,
        random_bits: 18..=33,
        stack_spread: 1 << 30,
        break_distance: 1 << 30,
        library_alignment: 16,
        end: Some(TOP),
        most_allocated: 1 << 33,
    },
};
