//! Linux on 64-bit RISC-V, with addresses of 39 bits.

use surely_lift::Architecture;

use super::{Abi, Windows};

const TOP: u64 = 1 << 38;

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
        top: TOP,
        program: TOP / 3 * 2,
        random_bits: 18..=24,
        stack_spread: 1 << 30,
        break_distance: 1 << 30,
        library_alignment: 12,
        end: Some(TOP),
        most_allocated: 1 << 33,
    },
};
