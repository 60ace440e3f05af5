//! Splitting an instruction such as `addl $1, total` between its load and its store.
//!
//! The instruction is executed whole. Its store is then undone, and made again when the thread goes on.

use iced_x86::{Decoder, DecoderOptions, InstructionInfoFactory, Mnemonic, OpAccess, OpKind, Register};

use crate::tracer::Thread;

const LONGEST_INSTRUCTION: u64 = 15;
/// Those of `user_regs_struct`, by index.
#[rustfmt::skip]
const REGISTERS: [(Register, usize); 18] = [
    (Register::R15, 0), (Register::R14, 1), (Register::R13, 2), (Register::R12, 3), (Register::RBP, 4),
    (Register::RBX, 5), (Register::R11, 6), (Register::R10, 7), (Register::R9, 8), (Register::R8, 9),
    (Register::RAX, 10), (Register::RCX, 11), (Register::RDX, 12), (Register::RSI, 13), (Register::RDI, 14),
    (Register::RSP, 19), (Register::FS, 21), (Register::GS, 22),
];

/// Bytes that are to be written to a thread's memory.
pub(super) struct Store {
    address: u64,
    bytes: Vec<u8>,
}

impl Store {
    /// What undoes the instruction at `address`, which the thread is about to execute. There is none unless that is
    /// a load and then one store, with nothing to keep other threads out.
    pub fn undoing(thread: Thread, address: u64) -> Option<Self> {
        let byte = |address: u64, offset| {
            thread.read_number(address.wrapping_add(offset), 1).ok().map(|it| it as u8)
        };
        let code: Vec<u8> = (0..LONGEST_INSTRUCTION).map_while(|offset| byte(address, offset)).collect();
        let instruction = Decoder::with_ip(64, &code, address, DecoderOptions::NONE).decode();
        let is_refused = match instruction.mnemonic() {
            Mnemonic::Xchg => true,
            // The bit may lie outside the operand.
            Mnemonic::Btc | Mnemonic::Btr | Mnemonic::Bts => instruction.op1_kind() == OpKind::Register,
            _ => instruction.has_lock_prefix() || instruction.has_rep_prefix(),
        };
        let mut factory = InstructionInfoFactory::new();
        let operands = factory.info(&instruction).used_memory();
        let loads = operands.iter().any(|it| it.access() != OpAccess::Write);
        let is_store =
            |access| matches!(access, OpAccess::Write | OpAccess::ReadWrite | OpAccess::ReadCondWrite);
        let target = operands.iter().find(|it| is_store(it.access())).filter(|_| loads && !is_refused)?;
        let address = target.virtual_address(0, |register, _, _| value(thread, register))?;
        let bytes = (0..target.memory_size().size() as u64).map(|offset| byte(address, offset));
        Some(Self { address, bytes: bytes.collect::<Option<_>>()? })
    }

    /// Makes it, and gives the one that undoes it.
    pub fn apply(mut self, thread: Thread) -> nix::Result<Self> {
        for (byte, address) in self.bytes.iter_mut().zip(self.address..) {
            *byte = thread.replace_byte(address, *byte)?;
        }
        Ok(self)
    }
}

/// For a segment register, its base.
fn value(thread: Thread, register: Register) -> Option<u64> {
    match REGISTERS.iter().find(|(it, _)| *it == register.full_register()) {
        Some(&(_, index)) => thread.user_word(index).ok(),
        None => register.is_segment_register().then_some(0),
    }
}
