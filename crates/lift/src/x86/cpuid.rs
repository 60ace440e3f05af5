//! The one processor that `cpuid` describes: the x86-64 baseline and nothing more.
//!
//! glibc reads the features only of vendors that it knows, and learns AMD's caches in the fewest steps.

use surely_ir::BinaryOp;

use super::Instruction;
use super::registers::{RAX, RBX, RCX, RDX};
use crate::graph::Value;
use crate::pcode::Result;

const FPU: u32 = 1;
const TSC: u32 = 1 << 4;
const CX8: u32 = 1 << 8;
const SYSCALL: u32 = 1 << 11;
const CMOV: u32 = 1 << 15;
const NX: u32 = 1 << 20;
const MMX: u32 = 1 << 23;
const FXSR: u32 = 1 << 24;
const SSE: u32 = 1 << 25;
const SSE2: u32 = 1 << 26;
const LONG_MODE: u32 = 1 << 29;

const VENDOR: [u32; 3] =
    [u32::from_le_bytes(*b"Auth"), u32::from_le_bytes(*b"cAMD"), u32::from_le_bytes(*b"enti")];
/// Family 15, model 5.
const SIGNATURE: u32 = 0xf50;
/// 64 KiB in 2 ways, with lines of 64 bytes.
const LEVEL_1: u32 = 64 << 24 | 2 << 16 | 1 << 8 | 64;
/// 1 MiB in 16 ways.
const LEVEL_2: u32 = 1024 << 16 | 8 << 12 | 1 << 8 | 64;
/// 8 MiB in 16 ways.
const LEVEL_3: u32 = 16 << 18 | 8 << 12 | 1 << 8 | 64;

/// Each leaf with its `eax`, `ebx`, `ecx` and `edx`. All others are zero.
const LEAVES: [(u32, [u32; 4]); 6] = [
    (0, [1, VENDOR[0], VENDOR[1], VENDOR[2]]),
    (1, [SIGNATURE, 0, 0, FPU | TSC | CX8 | CMOV | MMX | FXSR | SSE | SSE2]),
    (0x8000_0000, [0x8000_0006, 0, 0, 0]),
    (0x8000_0001, [SIGNATURE, 0, 0, SYSCALL | NX | LONG_MODE]),
    (0x8000_0005, [0, 0, LEVEL_1, LEVEL_1]),
    (0x8000_0006, [0, 0, LEVEL_2, LEVEL_3]),
];

impl Instruction<'_, '_> {
    pub fn identify(&mut self) -> Result {
        let whole = self.code.get(RAX);
        let asked = self.code.graph.extract(whole, 0, 32);
        for (index, slot) in [RAX, RBX, RCX, RDX].into_iter().enumerate() {
            let graph = &mut self.code.graph;
            let answer = LEAVES.iter().filter(|leaf| leaf.1[index] != 0).fold(
                Value::ZERO,
                |otherwise, (leaf, answers)| {
                    let is_asked = graph.with_constant(BinaryOp::Equal, 32, asked, (*leaf).into());
                    let answer = graph.constant(answers[index].into());
                    graph.select(is_asked, answer, otherwise)
                },
            );
            self.code.set(slot, answer);
        }
        Ok(())
    }
}
