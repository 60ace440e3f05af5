//! Where each instruction gets its meaning. One that is not named here is unsupported.

use surely_ir::float::Format;
use surely_ir::{BinaryOp, Draw, Fault, Order, Strength, UnaryOp};

use super::aes::Direction::{Decrypt, Encrypt};
use super::flags::Flag::{self, *};
use super::registers::{RBX, RSI};
use super::shift::Shift;
use super::vector::Sign::{Signed, Unsigned};
use super::vector::element_width;
use super::{Feature, Instruction};
use crate::pcode::{Flow, Result, Unsupported};

/// Whether an opcode of the two-byte map is for floating-point arithmetic.
fn is_floating(opcode: u8) -> bool {
    matches!(opcode, 0x2a | 0x2c..=0x2f | 0x51 | 0x58..=0x5f | 0x7c | 0x7d | 0xc2 | 0xd0 | 0xe6)
}

impl Instruction<'_, '_> {
    pub fn translate(&mut self) -> Result {
        let mnemonic = self.code.decoded.mnemonic();
        if self.prefixes.mislead(mnemonic, self.layout.is_64_bit()) {
            return Err(Unsupported);
        }
        let plain = mnemonic.strip_prefix(b"v").unwrap_or(mnemonic);
        if plain.starts_with(b"movnt") && plain != b"movntdqa" || matches!(plain, b"maskmovq" | b"maskmovdqu")
        {
            self.code.graph.order(Order::NonTemporal);
        }
        let next = self.prefixes.operands.unwrap_or(0);
        match self.prefixes.opcode {
            Some(escape @ 0xd8..=0xdf) => self.x87(escape & 7, next),
            Some(0x0f) if is_floating(next) => self.sse(next),
            // Told by their opcodes, since they share mnemonics with other instructions.
            Some(0xa4..=0xa7 | 0xaa..=0xaf) => self.string(),
            // Not the exchange that it seems, which would clear the top of `rax`.
            Some(0x90) if !self.prefixes.extends_register() || self.prefixes.repeat == Some(0xf3) => Ok(()),
            Some(0x8c) => self.store_segment(),
            Some(0x8e) => self.load_segment(),
            _ => self.general(mnemonic),
        }
    }

    /// For one half of an instruction that has a VEX prefix.
    pub fn translate_twin(&mut self) -> Result {
        match self.prefixes.operands {
            Some(opcode) if is_floating(opcode) => self.sse(opcode),
            _ => self.vector(self.code.decoded.mnemonic()),
        }
    }

    fn general(&mut self, mnemonic: &[u8]) -> Result {
        match mnemonic {
            b"mov" | b"lea" | b"push" | b"pop" | b"movzx" | b"movsx" | b"movsxd" | b"cmov" | b"set"
            | b"not" | b"xchg" | b"leave" | b"cbw" | b"cwde" | b"cdqe" | b"cwd" | b"cdq" | b"cqo"
            | b"clc" | b"stc" | b"cmc" | b"cld" | b"std" | b"lahf" | b"sahf" | b"movnti" | b"salc"
            | b"pusha" | b"popa" | b"pushad" | b"popad" => self.code.run(),
            b"add" | b"sub" | b"cmp" | b"inc" | b"dec" | b"neg" | b"adc" | b"sbb" | b"xadd" | b"cmpxchg" => {
                self.with_half_carry()
            }
            b"and" | b"or" | b"xor" | b"test" => self.with_undefined(&[Adjust]),
            b"mul" | b"imul" => self.with_undefined(&[Parity, Adjust, Zero, Sign]),
            b"bt" | b"bts" | b"btr" | b"btc" => self.with_undefined(&[Parity, Adjust, Sign, Overflow]),
            // Vendors disagree on 16-bit transfers.
            b"j" | b"jmp" | b"call" | b"ret" | b"jecxz" | b"jrcxz" | b"loop" | b"loopz" | b"loopnz"
                if !self.prefixes.short_operands =>
            {
                self.code.run()
            }
            b"nop" | b"nop/reserved" | b"wait" | b"endbr32" | b"endbr64" | b"rdsspd" | b"rdsspq"
            | b"lfence" | b"sfence" | b"prefetcht0" | b"prefetcht1" | b"prefetcht2" | b"prefetchnta"
            | b"prefetchw" => Ok(()),
            b"mfence" => self.code.fence(Strength::FULL),

            b"shl" => self.shift(Shift::Left),
            b"shr" => self.shift(Shift::Right),
            b"sar" => self.shift(Shift::SignedRight),
            b"shld" => self.shift(Shift::DoubleLeft),
            b"shrd" => self.shift(Shift::DoubleRight),
            b"rol" => self.shift(Shift::RotateLeft),
            b"ror" => self.shift(Shift::RotateRight),
            b"rcl" => self.shift(Shift::CarryLeft),
            b"rcr" => self.shift(Shift::CarryRight),
            b"div" => self.divide(Unsigned),
            b"idiv" => self.divide(Signed),
            b"bsf" => self.scan_bits(UnaryOp::TrailingZeros),
            b"bsr" => self.scan_bits(UnaryOp::LeadingZeros),
            // Older processors ignore the prefix that makes these two of the others.
            b"tzcnt" if !self.cpu.features.has(Feature::Bmi1) => self.scan_bits(UnaryOp::TrailingZeros),
            b"lzcnt" if !self.cpu.features.has(Feature::Lzcnt) => self.scan_bits(UnaryOp::LeadingZeros),
            b"tzcnt" => self.count_zeros(UnaryOp::TrailingZeros),
            b"lzcnt" => self.count_zeros(UnaryOp::LeadingZeros),
            b"adcx" => self.add_with_flag(Carry),
            b"adox" => self.add_with_flag(Overflow),
            b"movbe" => self.swap_bytes(1),

            b"daa" => self.adjust_packed(BinaryOp::Add),
            b"das" => self.adjust_packed(BinaryOp::Subtract),
            b"aaa" => self.adjust_unpacked(BinaryOp::Add),
            b"aas" => self.adjust_unpacked(BinaryOp::Subtract),
            b"aam" => self.split_digits(),
            b"aad" => self.join_digits(),
            b"popcnt" => self.code.run(),
            b"crc32" => self.accumulate_checksum(),
            b"bswap" if !self.prefixes.short_operands => self.swap_bytes(0),
            b"cmpxchg8b" | b"cmpxchg16b" => self.compare_and_exchange_pair(),
            b"xlat" => self.with_segment(RBX, |this| this.code.run()),
            b"pushfd" | b"pushfq" => self.push_flags(),
            b"popfd" | b"popfq" => self.pop_flags(),

            b"syscall" if self.layout.is_64_bit() => self.system_call(),
            b"int" => self.interrupt(),
            b"int3" => self.end_with(Flow::Fault(Fault::Breakpoint)),
            b"ud0" | b"ud1" | b"ud2" => self.end_with(Flow::Fault(Fault::Illegal)),
            b"hlt" | b"cli" | b"sti" | b"in" | b"out" | b"insb" | b"insw" | b"insd" | b"outsb" | b"outsw"
            | b"outsd" | b"clts" | b"invd" | b"wbinvd" | b"invlpg" | b"lgdt" | b"lidt" | b"lldt" | b"ltr"
            | b"lmsw" | b"rdmsr" | b"wrmsr" | b"swapgs" => self.end_with(Flow::Fault(Fault::Protection)),
            b"cpuid" => self.end_with(Flow::Identify),
            b"xgetbv" => self.read_enabled_state(),
            b"rdtsc" => self.read_cycles(),
            b"rdtscp" => self.read_cycles_and_processor(),
            b"rdpid" => self.read_processor(),
            b"rdrand" => self.read_random(None),
            b"rdseed" => self.read_random(Some(Draw::Readiness)),
            b"stmxcsr" => self.store_mxcsr(),
            b"ldmxcsr" => self.load_mxcsr(),
            b"emms" => {
                self.enter_mmx(0);
                Ok(())
            }
            b"fxsave" | b"fxsave64" => self.save_vector_state(),
            b"fxrstor" | b"fxrstor64" => self.restore_vector_state(),
            b"xsave" | b"xsave64" => self.save_extended_state(false),
            b"xsavec" | b"xsavec64" => self.save_extended_state(true),
            b"xrstor" | b"xrstor64" => self.restore_extended_state(),

            b"movups" | b"movupd" | b"movdqu" | b"lddqu" => self.move_whole(),
            _ => {
                self.code.options.aligned = true;
                self.note_mmx();
                self.vector(mnemonic)
            }
        }
    }

    pub fn vector(&mut self, mnemonic: &[u8]) -> Result {
        match mnemonic {
            b"movaps" | b"movapd" | b"movdqa" | b"movntps" | b"movntpd" | b"movntdq" | b"movntdqa"
            | b"movntq" => self.move_whole(),
            b"movq2dq" => self.move_whole(),
            b"movd" | b"movq" | b"movss" | b"movsd" | b"movlps" | b"movlpd" | b"movhps" | b"movhpd"
            | b"movhlps" | b"movlhps" | b"ptest" | b"pextrb" | b"pextrw" | b"pextrd" | b"pextrq"
            | b"pinsrb" | b"pinsrd" | b"pinsrq" => self.code.run(),
            b"pand" | b"andps" | b"andpd" => self.elementwise(BinaryOp::And, 64),
            b"pandn" | b"andnps" | b"andnpd" => self.and_not(),
            b"por" | b"orps" | b"orpd" => self.elementwise(BinaryOp::Or, 64),
            b"pxor" | b"xorps" | b"xorpd" => self.elementwise(BinaryOp::Xor, 64),
            [b'p', b'a', b'd', b'd', size] => self.elementwise(BinaryOp::Add, element_width(*size)),
            [b'p', b's', b'u', b'b', size] => self.elementwise(BinaryOp::Subtract, element_width(*size)),
            [b'p', b'c', b'm', b'p', b'e', b'q', size] => {
                self.compare_elements(BinaryOp::Equal, element_width(*size))
            }
            [b'p', b'c', b'm', b'p', b'g', b't', size] => {
                self.compare_elements(BinaryOp::SignedLess, element_width(*size))
            }
            b"pmullw" => self.elementwise(BinaryOp::Multiply, 16),
            b"pmuludq" => self.multiply_low_halves(Unsigned),
            b"pshufd" => self.shuffle(32, 1),
            b"shufps" => self.shuffle(32, 0),
            b"shufpd" => self.shuffle(64, 0),
            b"pinsrw" => self.insert_word(),
            b"palignr" => self.align_bytes(),
            b"pshufb" => self.shuffle_bytes(),
            b"punpcklbw" => self.interleave(8, 0),
            b"punpcklwd" => self.interleave(16, 0),
            b"punpckldq" | b"unpcklps" => self.interleave(32, 0),
            b"punpcklqdq" | b"unpcklpd" => self.interleave(64, 0),
            b"punpckhbw" => self.interleave(8, 1),
            b"punpckhwd" => self.interleave(16, 1),
            b"punpckhdq" | b"unpckhps" => self.interleave(32, 1),
            b"punpckhqdq" | b"unpckhpd" => self.interleave(64, 1),
            b"pshuflw" | b"pshufw" => self.shuffle_words(0),
            b"pshufhw" => self.shuffle_words(1),
            b"pmovmskb" => self.gather_signs(8),
            b"movmskps" => self.gather_signs(32),
            b"movmskpd" => self.gather_signs(64),
            b"psllw" => self.shift_elements(BinaryOp::ShiftLeft, 16),
            b"pslld" => self.shift_elements(BinaryOp::ShiftLeft, 32),
            b"psllq" => self.shift_elements(BinaryOp::ShiftLeft, 64),
            b"psrlw" => self.shift_elements(BinaryOp::ShiftRight, 16),
            b"psrld" => self.shift_elements(BinaryOp::ShiftRight, 32),
            b"psrlq" => self.shift_elements(BinaryOp::ShiftRight, 64),
            b"psraw" => self.shift_elements(BinaryOp::SignedShiftRight, 16),
            b"psrad" => self.shift_elements(BinaryOp::SignedShiftRight, 32),
            b"pslldq" => self.shift_bytes(-1),
            b"psrldq" => self.shift_bytes(1),
            b"pminub" => self.minimum(Unsigned, 8),
            b"pminuw" => self.minimum(Unsigned, 16),
            b"pminud" => self.minimum(Unsigned, 32),
            b"pminsb" => self.minimum(Signed, 8),
            b"pminsd" => self.minimum(Signed, 32),
            b"pminsw" => self.minimum(Signed, 16),
            b"pmaxub" => self.maximum(Unsigned, 8),
            b"pmaxuw" => self.maximum(Unsigned, 16),
            b"pmaxud" => self.maximum(Unsigned, 32),
            b"pmaxsb" => self.maximum(Signed, 8),
            b"pmaxsd" => self.maximum(Signed, 32),
            b"pmaxsw" => self.maximum(Signed, 16),
            b"paddsb" => self.saturating(BinaryOp::Add, Signed, 8),
            b"paddsw" => self.saturating(BinaryOp::Add, Signed, 16),
            b"paddusb" => self.saturating(BinaryOp::Add, Unsigned, 8),
            b"paddusw" => self.saturating(BinaryOp::Add, Unsigned, 16),
            b"psubsb" => self.saturating(BinaryOp::Subtract, Signed, 8),
            b"psubsw" => self.saturating(BinaryOp::Subtract, Signed, 16),
            b"psubusb" => self.saturating(BinaryOp::Subtract, Unsigned, 8),
            b"psubusw" => self.saturating(BinaryOp::Subtract, Unsigned, 16),
            b"packsswb" => self.pack(Signed, 8),
            b"packssdw" => self.pack(Signed, 16),
            b"packuswb" => self.pack(Unsigned, 8),
            b"packusdw" => self.pack(Unsigned, 16),
            b"pmulhw" => self.elementwise(BinaryOp::SignedMultiplyHigh, 16),
            b"pmulhuw" => self.elementwise(BinaryOp::MultiplyHigh, 16),
            b"pavgb" => self.average(8),
            b"pavgw" => self.average(16),
            b"pmaddwd" => self.multiply_and_add(),
            b"psadbw" => self.sum_distances(),
            _ => self.vector_extension(mnemonic),
        }
    }

    fn vector_extension(&mut self, mnemonic: &[u8]) -> Result {
        match mnemonic {
            b"movddup" => self.duplicate(64, 1, &[0, 0]),
            b"movsldup" => self.duplicate(32, 4, &[0, 0, 2, 2]),
            b"movshdup" => self.duplicate(32, 4, &[1, 1, 3, 3]),
            b"pabsb" => self.absolute(8),
            b"pabsw" => self.absolute(16),
            b"pabsd" => self.absolute(32),
            b"psignb" => self.apply_signs(8),
            b"psignw" => self.apply_signs(16),
            b"psignd" => self.apply_signs(32),
            b"phaddw" | b"phaddsw" => self.horizontal(BinaryOp::Add, 16, mnemonic == b"phaddsw"),
            b"phsubw" | b"phsubsw" => self.horizontal(BinaryOp::Subtract, 16, mnemonic == b"phsubsw"),
            b"phaddd" => self.horizontal(BinaryOp::Add, 32, false),
            b"phsubd" => self.horizontal(BinaryOp::Subtract, 32, false),
            b"pmulld" => self.elementwise(BinaryOp::Multiply, 32),
            b"pmuldq" => self.multiply_low_halves(Signed),
            b"mpsadbw" => self.sum_sliding_distances(),
            [b'p', b'c', b'l', b'm', b'u', b'l', ..] => self.multiply_polynomials(),
            b"pcmpestrm" => self.compare_strings(0),
            b"pcmpestri" => self.compare_strings(1),
            b"pcmpistrm" => self.compare_strings(2),
            b"pcmpistri" => self.compare_strings(3),
            b"pmaddubsw" => self.multiply_bytes_and_add(),
            b"pmulhrsw" => self.multiply_fractions(),
            [b'p', b'm', b'o', b'v', b's', b'x', from, to] => self.extend(Signed, [*from, *to]),
            [b'p', b'm', b'o', b'v', b'z', b'x', from, to] => self.extend(Unsigned, [*from, *to]),
            b"pblendw" => self.blend(16),
            b"blendps" => self.blend(32),
            b"blendpd" => self.blend(64),
            b"pblendvb" => self.blend_by_signs(8),
            b"blendvps" => self.blend_by_signs(32),
            b"blendvpd" => self.blend_by_signs(64),
            b"extractps" => self.extract_single(),
            b"insertps" => self.insert_single(),
            b"phminposuw" => self.least_word(),
            b"aesenc" | b"aesenclast" => self.cipher_round(Encrypt, mnemonic.ends_with(b"last")),
            b"aesdec" | b"aesdeclast" => self.cipher_round(Decrypt, mnemonic.ends_with(b"last")),
            b"aesimc" => self.unmix_columns(),
            b"aeskeygenassist" => self.expand_key(),
            b"sha1rnds4" => self.sha1_rounds(),
            b"sha1nexte" => self.sha1_next_e(),
            b"sha1msg1" => self.sha1_begin_message(),
            b"sha1msg2" => self.sha1_end_message(),
            b"sha256rnds2" => self.sha256_rounds(),
            b"sha256msg1" => self.sha256_begin_message(),
            b"sha256msg2" => self.sha256_end_message(),
            b"roundss" => self.round_elements(Format::Single, 1),
            b"roundps" => self.round_elements(Format::Single, 4),
            b"roundsd" => self.round_elements(Format::Double, 1),
            b"roundpd" => self.round_elements(Format::Double, 2),
            _ => Err(Unsupported),
        }
    }

    fn string(&mut self) -> Result {
        self.code.options.leaves = self.prefixes.repeat.is_some();
        self.with_segment(RSI, Self::with_half_carry)
    }

    fn with_undefined(&mut self, flags: &[Flag]) -> Result {
        self.code.run()?;
        self.undefine(flags);
        Ok(())
    }

    pub fn end_with(&mut self, flow: Flow) -> Result {
        self.code.flow = flow;
        Ok(())
    }
}
