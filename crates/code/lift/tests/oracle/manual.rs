//! What the manual says, mostly by way of `iced-x86`: which forms we owe, and what they leave undefined.

use iced_x86::Mnemonic::*;
use iced_x86::{Code, CpuidFeature, Instruction, OpKind, RflagsBits};

use surely_lift::{Cpu, Feature};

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
        F2xm1 | Fyl2x | Fyl2xp1 | Fpatan => true,
        mnemonic => {
            matches!(mnemonic, Rdtsc | Rdtscp | Rdpid | Rdrand | Rdseed)
                || moves_x87_state(instruction.code())
        }
    }
}

/// The bits of the x87 status word that an instruction may leave undefined.
pub fn undefined_conditions(instruction: &Instruction) -> u64 {
    let conditions = [
        (RflagsBits::C0, 1 << 8),
        (RflagsBits::C1, 1 << 9),
        (RflagsBits::C2, 1 << 10),
        (RflagsBits::C3, 1 << 14),
    ];
    let more = match instruction.mnemonic() {
        // A partial remainder has no quotient.
        Fprem | Fprem1 => !RflagsBits::C2,
        // Here processors differ from their manuals.
        Fcomi | Fcomip | Fucomi | Fucomip => RflagsBits::C1,
        // Whether the result is inexact, which the interpreter mixes with the other events.
        F2xm1 | Fyl2x | Fyl2xp1 | Fpatan => return 0x47ff,
        _ => 0,
    };
    conditions
        .iter()
        .filter(|bit| (instruction.rflags_undefined() | more) & bit.0 != 0)
        .map(|bit| bit.1)
        .sum()
}

pub fn moves_x87_state(code: Code) -> bool {
    matches!(code.mnemonic(), Fldenv | Fnstenv | Frstor | Fnsave | Fninit | Fxsave | Fxsave64)
}

pub fn moves_extended_state(code: Code) -> bool {
    matches!(code.mnemonic(), Xsave | Xsave64 | Xsavec | Xsavec64 | Xrstor | Xrstor64)
}

/// Whether the processor at hand has what is past x86-64-v3 in a form. The tests need all the rest.
pub fn is_on_this_machine(code: Code) -> bool {
    code.cpuid_features().iter().all(|feature| match feature {
        CpuidFeature::ADX => is_x86_feature_detected!("adx"),
        CpuidFeature::AES => is_x86_feature_detected!("aes"),
        CpuidFeature::PCLMULQDQ => is_x86_feature_detected!("pclmulqdq"),
        CpuidFeature::RDPID => Cpu::default().has(Feature::Rdpid),
        CpuidFeature::SHA => is_x86_feature_detected!("sha"),
        CpuidFeature::VAES => is_x86_feature_detected!("vaes"),
        CpuidFeature::VPCLMULQDQ => is_x86_feature_detected!("vpclmulqdq"),
        CpuidFeature::XSAVEC => is_x86_feature_detected!("xsavec"),
        _ => true,
    })
}

pub fn is_mmx(code: Code) -> bool {
    code.mnemonic() == Emms || code.op_code().instruction_string().contains(" mm")
}

pub fn is_floating(code: Code) -> bool {
    let starts = [
        "F", "ADDS", "ADDP", "SUBS", "SUBP", "MULS", "MULP", "DIVS", "DIVP", "SQRT", "MIN", "MAX", "CMPP",
        "CMPS", "COMI", "UCOMI", "CVT", "H", "ROUND",
    ];
    let text = code.op_code().instruction_string().trim_start_matches('V');
    starts.iter().any(|start| text.starts_with(start)) && (text.starts_with('F') || text.contains("mm"))
}

/// Whether it reports on the processor at hand, or names a segment.
pub fn is_particular(instruction: &Instruction) -> bool {
    matches!(instruction.mnemonic(), Cpuid | Xgetbv)
        || (0..2).any(|index| instruction.op_register(index).is_segment_register())
}

/// Whether a form is among the instructions of x86-64-v3 that user code has a use for.
pub fn is_owed(code: Code) -> bool {
    use CpuidFeature::*;
    let is_baseline = code.cpuid_features().iter().all(|feature| {
        matches!(
            feature,
            INTEL8086 | INTEL186 | INTEL286 | INTEL386 | INTEL486 | X64 | CMOV | CX8 | CMPXCHG16B
        ) || matches!(
            feature,
            SSE | SSE2 | FXSR | TSC | MOVBE | RDRAND | RDSEED | POPCNT | LZCNT | PAUSE | CET_IBT
        ) || matches!(feature, FPU | FPU287 | FPU387 | MMX | SSE3 | SSSE3 | SSE4_1 | SSE4_2)
            || matches!(feature, AVX | AVX2 | FMA | F16C | BMI1 | BMI2 | XSAVE | XSAVEC)
            || matches!(feature, ADX | PCLMULQDQ | VPCLMULQDQ | AES | VAES | SHA)
    });
    let text = code.op_code().instruction_string();
    let has = |parts: &[&str]| parts.iter().any(|part| text.contains(part));
    let is_exotic = has(&[
        "m14byte", "m94byte", "PI2P", "2PI", "Sreg", " CS", " DS", " ES", " FS", " GS", " SS", " CR", " DR",
        " TR", ":", "RESERVED",
    ]);
    let is_short_transfer =
        code.op_code().operand_size() == 16 && code.flow_control() != iced_x86::FlowControl::Next;
    let is_left_out = matches!(
        code.mnemonic(),
        // Relics.
        Bound | Into | Int1 | Enter | Pushf | Popf | Maskmovdqu | Vmaskmovdqu | Maskmovq | Fbld | Fbstp | Fneni | Fndisi | Fnsetpm | Fstpnce
        // Their last bits differ between processors.
        | Fptan | Fsin | Fcos | Fsincos | Rcpss | Rcpps | Rsqrtss | Rsqrtps | Vrcpss | Vrcpps | Vrsqrtss | Vrsqrtps
        // Compilers do not emit these.
        | Dpps | Dppd | Movdq2q | Vdpps | Vdppd
        // Segments and descriptors.
        | Arpl | Lar | Lsl | Verr | Verw | Sgdt | Sidt | Sldt | Smsw | Str | Retf | Iret | Iretd | Iretq
    );
    // No assembler writes the fences' other encodings.
    let is_undefined =
        matches!(code, Code::Bswap_r16 | Code::Movsxd_r16_rm16) || format!("{code:?}").contains("fence_");
    // Nor does any write the aliases among the x87 opcodes.
    let is_alias =
        ["_DCD", "_DED", "_DDC", "_DFC", "_DFD"].iter().any(|part| format!("{code:?}").contains(part));
    is_baseline
        && !(code.is_privileged()
            || is_exotic
            || is_short_transfer
            || is_left_out
            || is_alias
            || is_undefined)
}
