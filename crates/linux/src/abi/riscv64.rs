//! Linux on 64-bit RISC-V, with addresses of 39 bits.

use surely_lift::Architecture;

use super::{Abi, Windows};

/// Programs, mappings and the stack all move by up to 2^18 pages.
const SPREAD: u64 = 1 << 30;
const TOP: u64 = 1 << 38;
/// Programs start two thirds of the way up.
const PROGRAM: u64 = (TOP / 3 * 2) & !0xfff;
/// The kernel keeps the stack's spread, its limit and a guard clear of mappings.
const MAPPINGS_END: u64 = TOP - SPREAD - (9 << 20) + 0x1000;

pub(super) const ABI: Abi = Abi {
    architecture: Architecture::RiscV64,
    elf_machine: 243,
    loader: "/lib/ld-linux-riscv64-lp64d.so.1",
    platform: "",
    // A bit for each of the letters in IMAFDC.
    capabilities: 0x112d,
    arguments: "a0-7",
    link: Some("ra"),
    results: "a0 a1 f10 f11",
    scratch: "ra t0-6 a2-7 f0-7 f12-17 f28-31",
    extends_ints: true,
    syscall_number: "a7",
    syscall_arguments: "a0-5",
    thread_pointer: "tp",
    comparisons_subtract: true,
    memcmp_subtracts: true,
    memcpy_moves: false,
    block_alignment: 16,
    windows: Windows {
        kernel: "a Linux for 39-bit addresses",
        program: PROGRAM..=PROGRAM + SPREAD - 0x1000,
        break_distance: 1 << 30,
        mappings_end: MAPPINGS_END - SPREAD..=MAPPINGS_END,
        library_alignment: 12,
        stack: TOP - SPREAD - 0x3000..=TOP - 16,
        end: Some(TOP),
        most_allocated: 1 << 33,
    },
};
