//! Linux on AArch64, with pages of 4 KiB and addresses of 48 bits.

use surely_lift::Architecture;

use super::{Abi, Windows};

/// Programs, mappings and the stack all move by up to 2^18 pages.
const SPREAD: u64 = 1 << 30;
const TOP: u64 = 1 << 48;
/// Programs start two thirds of the way up.
const PROGRAM: u64 = (2 * TOP / 3) & !0xfff;
/// The kernel keeps the stack's spread, its limit and a guard clear of mappings.
const MAPPINGS_END: u64 = TOP - SPREAD - (9 << 20) + 0x1000;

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
        program: PROGRAM..=PROGRAM + SPREAD - 0x1000,
        break_distance: 1 << 30,
        mappings_end: MAPPINGS_END - SPREAD..=MAPPINGS_END,
        library_alignment: 16,
        stack: TOP - SPREAD - 0x3000..=TOP - 16,
        end: Some(TOP),
        most_allocated: 1 << 33,
    },
};
