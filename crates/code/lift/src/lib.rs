//! Machine code to optimised blocks. Internal to `surely`.
//!
//! Instructions become a graph of simplified values, which becomes a [`Block`](surely_ir::Block). For x86
//! and ARMv7, Ghidra's SLEIGH specifications decode each instruction and give its p-code: the architecture's
//! module says which instructions they get right, and supplies the semantics of the others. AArch64 and
//! RISC-V, and x86's VEX encodings, are regular enough to have small decoders of their own.
//!
//! - An instruction is either lifted as the processor runs it, or `Unsupported` in a block of its own.
//! - What the manual leaves undefined is drawn, never guessed.
//! - Every access that an instruction makes is in its block, in order, even if the result is not used.
//! - The specifications are digested at build time, so a processor is ready at once.
//!
//! ```
//! use surely_ir::{BinaryOp, Exit, Mode, Op};
//! use surely_lift::{Architecture, processor};
//!
//! // cmp rdi, rsi; jl +16
//! let block = processor(Architecture::X86_64).lift(&[0x48, 0x39, 0xf7, 0x7c, 0x10], Mode(0), &|_| false);
//!
//! assert!(matches!(block.ops[0], Op::Binary { op: BinaryOp::SignedLess, .. }));
//! assert!(matches!(block.exit, Exit::Branch { taken: 21, not_taken: 5, .. }));
//! ```

mod aarch64;
mod arm;
mod arm_family;
mod block;
mod emit;
mod graph;
mod pcode;
mod registers;
mod riscv;
mod sleigh;
mod x86;

use surely_ir::Processor;

pub use x86::{CPUID_SLOTS, Cpu, Feature, Leaf, Level, has_subleaves};

/// An instruction set that can be lifted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Architecture {
    /// 64-bit x86.
    X86_64,
    /// 32-bit x86.
    X86,
    /// Little-endian ARMv7. Bit 0 of its `mode` register chooses Thumb, and the rest is the IT state.
    Arm,
    /// Little-endian 64-bit ARM: ARMv8.0-A, with the atomic and checksum instructions of ARMv8.1.
    AArch64,
    /// 64-bit RISC-V: RV64GC, with Zba, Zbb and Zbs.
    RiscV64,
}

/// A processor that runs all of an architecture's code that can be lifted.
pub fn processor(architecture: Architecture) -> Box<dyn Processor> {
    processor_like(architecture, None)
}

/// The same, but on x86 an instruction that `cpu` lacks is illegal.
pub fn processor_like(architecture: Architecture, cpu: Option<Cpu>) -> Box<dyn Processor> {
    match architecture {
        Architecture::X86_64 => Box::new(x86::X86::new(64, cpu)),
        Architecture::X86 => Box::new(x86::X86::new(32, cpu)),
        Architecture::Arm => Box::new(arm::Arm::new()),
        Architecture::AArch64 => Box::new(aarch64::AArch64::new()),
        Architecture::RiscV64 => Box::new(riscv::RiscV::new()),
    }
}
