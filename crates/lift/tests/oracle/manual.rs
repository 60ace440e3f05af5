//! What the manual says, mostly by way of `iced-x86`: which forms we owe, and what they leave undefined.

use iced_x86::Mnemonic::*;
use iced_x86::{Code, CpuidFeature, Instruction, OpKind, RflagsBits};

use crate::native::State;

const CF: u64 = 1;
const AF: u64 = 1 << 4;
const OF: u64 = 1 << 11;
const FLAGS: [(u32, u64); 6] = [
    (RflagsBits::CF, CF),
    (RflagsBits::PF, 1 << 2),
    (RflagsBits::AF, AF),
    (RflagsBits::ZF, 1 << 6),
    (RflagsBits::SF, 1 << 7),
    (RflagsBits::OF, OF),
];
pub const STATUS_FLAGS: u64 = 0x8d5;

fn size_of_first_operand(instruction: &Instruction) -> usize {
    match instruction.op0_kind() {
        OpKind::Register => instruction.op0_register().size(),
        _ => instruction.memory_size().size(),
    }
}

/// The flags that the state before an instruction does not determine, as bits of the flags register.
pub fn undetermined_flags(instruction: &Instruction, state: &State) -> u64 {
    let mnemonic = instruction.mnemonic();
    if !matches!(mnemonic, Shl | Sal | Shr | Sar | Shld | Shrd | Rol | Ror | Rcl | Rcr) {
        let undefined = FLAGS.iter().filter(|flag| instruction.rflags_undefined() & flag.0 != 0);
        return if mnemonic == Rdseed { CF } else { undefined.map(|flag| flag.1).sum() };
    }
    let width = 8 * size_of_first_operand(instruction) as u64;
    let count =
        instruction.try_immediate(instruction.op_count() - 1).unwrap_or(state.words[1]) % width.max(32);
    let overflow = if count == 1 { 0 } else { OF };
    match mnemonic {
        _ if count == 0 => 0,
        Rol | Ror | Rcl | Rcr => overflow,
        Shld | Shrd if count >= width => STATUS_FLAGS,
        Shl | Sal | Shr if count >= width => overflow | AF | CF,
        _ => overflow | AF,
    }
}

/// Whether more than flags may be undetermined.
pub fn draws_result(instruction: &Instruction) -> bool {
    match instruction.mnemonic() {
        Shld | Shrd => size_of_first_operand(instruction) == 2,
        mnemonic => matches!(mnemonic, Rdtsc | Rdtscp | Rdrand | Rdseed),
    }
}

/// Whether it reports on the processor at hand, or sets up a segment.
pub fn is_particular(instruction: &Instruction) -> bool {
    instruction.mnemonic() == Cpuid || instruction.op0_register().is_segment_register()
}

/// Whether a form is among the integer instructions of the baseline that user code has a use for.
pub fn is_owed(code: Code) -> bool {
    use CpuidFeature::*;
    let is_baseline = code.cpuid_features().iter().all(|feature| {
        matches!(
            feature,
            INTEL8086 | INTEL186 | INTEL286 | INTEL386 | INTEL486 | X64 | CMOV | CX8 | CMPXCHG16B
        ) || matches!(
            feature,
            SSE | SSE2 | FXSR | TSC | MOVBE | RDRAND | RDSEED | POPCNT | LZCNT | PAUSE | CET_IBT
        )
    });
    let text = code.op_code().instruction_string();
    let has = |parts: &[&str]| parts.iter().any(|part| text.contains(part));
    let is_floating = text.contains("xmm")
        && ["ADD", "SUB", "MUL", "DIV", "SQRT", "RSQRT", "RCP", "MIN", "MAX", "CMP", "COMI", "UCOMI", "CVT"]
            .iter()
            .any(|start| text.starts_with(start));
    let is_exotic = has(&[
        " mm", "CVT", "Sreg", " CS", " DS", " ES", " FS", " GS", " SS", " CR", " DR", " TR", ":", "RESERVED",
    ]);
    let is_short_transfer =
        code.op_code().operand_size() == 16 && code.flow_control() != iced_x86::FlowControl::Next;
    let is_left_out = matches!(
        code.mnemonic(),
        // Relics.
        Bound | Into | Int1 | Enter | Pushf | Popf | Maskmovdqu
        // Segments and descriptors.
        | Arpl | Lar | Lsl | Verr | Verw | Sgdt | Sidt | Sldt | Smsw | Str | Retf | Iret | Iretd | Iretq
    );
    // No assembler writes the fences' other encodings.
    let is_undefined =
        matches!(code, Code::Bswap_r16 | Code::Movsxd_r16_rm16) || format!("{code:?}").contains("fence_");
    is_baseline
        && !(code.is_privileged()
            || is_floating
            || is_exotic
            || is_short_transfer
            || is_left_out
            || is_undefined)
}
