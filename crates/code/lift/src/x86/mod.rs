//! x86 and x86-64.

mod aes;
mod cpu;
mod decimal;
mod deferred;
mod direct;
mod divide;
mod environment;
mod extensions;
mod features;
mod flags;
mod integer;
mod prefixes;
mod registers;
mod semantics;
mod sha;
mod shift;
mod sse;
mod system;
mod text;
mod vector;
mod vex;
mod x87;
mod xsave;

use surely_ir::{Block, Fault, Mode, Order, Processor, Register, Slot, Strength, Width};

use crate::block::{self, InstructionSet, Refusal};
use crate::emit::Deferred;
use crate::graph::Graph;
use crate::pcode::{self, Flow, Options, Place, Translator, Unsupported, require};
use crate::registers::RegisterFile;
use crate::sleigh::Specification;
pub use cpu::{CPUID_SLOTS, Cpu, Leaf, Level, has_subleaves};
use deferred::FlagRoutines;
use direct::Form;
pub use features::Feature;
use features::Features;
use prefixes::Prefixes;
use registers::{Layout, RSP};
use vex::{Encoding, Vex};

static DIGEST_32: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/x86.digest"));
static DIGEST_64: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/x86-64.digest"));

const MAX_LENGTH: usize = 15;
const WAIT: u8 = 0x9b;
const EVEX: u8 = 0x62;

pub struct X86 {
    specification: Specification,
    context: u64,
    file: RegisterFile,
    layout: Layout,
    features: Features,
    /// `XCR0`.
    enabled_state: u64,
    flag_routines: FlagRoutines,
}

/// One instruction on its way into a block.
struct Instruction<'a, 'block> {
    cpu: &'a X86,
    code: &'a mut Translator<'block>,
    layout: &'a Layout,
    prefixes: Prefixes,
    bytes: &'a [u8],
    /// Its first two operands, unless they are the specification's.
    operands: Option<[Place; 2]>,
    /// Whether it stands in for half of one with a VEX prefix.
    is_twin: bool,
}

impl<'a, 'block> Instruction<'a, 'block> {
    fn new(cpu: &'a X86, code: &'a mut Translator<'block>, prefixes: Prefixes, bytes: &'a [u8]) -> Self {
        Self { cpu, code, layout: &cpu.layout, prefixes, bytes, operands: None, is_twin: false }
    }
}

impl X86 {
    pub fn new(width: Width, cpu: Option<Cpu>) -> Self {
        let (digest, settings): (_, &[_]) = match width {
            64 => (DIGEST_64, &[("longMode", 1), ("addrsize", 2), ("opsize", 1)]),
            _ => (DIGEST_32, &[("addrsize", 1), ("opsize", 1)]),
        };
        let specification = Specification::new(digest);
        let (file, layout) = registers::lay_out(specification, width);
        let features = cpu.map_or(Features::ALL, Cpu::features);
        let enabled_state = cpu.map_or(cpu::AVX_STATE.into(), Cpu::enabled_state);
        Self {
            specification,
            context: specification.context(settings),
            file,
            layout,
            features,
            enabled_state,
            flag_routines: FlagRoutines::default(),
        }
    }

    /// Translates an instruction of `length` bytes, unless the processor lacks what it needs.
    fn provided(
        &self,
        needed: Option<Feature>,
        translator: &mut Translator,
        code: &[u8],
        length: usize,
        translate: impl FnOnce(&mut Translator) -> pcode::Result,
    ) -> Result<usize, Refusal> {
        if needed.is_some_and(|feature| !self.features.has(feature)) {
            translator.flow = Flow::Fault(Fault::Illegal);
        } else if translate(translator).is_err() {
            let name = match translator.decoded.decode(code, self.context) {
                Some(_) => String::from_utf8_lossy(translator.decoded.mnemonic()).into(),
                None => "an unknown encoding".into(),
            };
            let refusal =
                if needed.is_some_and(Feature::is_past_v3) { Refusal::Optional } else { Refusal::Named };
            return Err(refusal(name, length));
        }
        Ok(length)
    }

    fn translate_vex(
        &self,
        translator: &mut Translator,
        code: &[u8],
        start: usize,
        prefixes: Prefixes,
    ) -> Result<usize, Refusal> {
        translator.reset(start, Options::default());
        if prefixes.opcode == Some(EVEX) {
            return self.provided(Some(Feature::Avx512), translator, code, 1, |_| Err(Unsupported));
        }
        let encoding = match Encoding::decode(&code[prefixes.length..], self.layout.is_64_bit()) {
            Err(Refusal::Truncated) if code.len() == MAX_LENGTH => Err(Refusal::Undecodable),
            decoded => decoded,
        }?;
        let length = prefixes.length + encoding.length;
        self.provided(Some(encoding.feature()), translator, code, length, |translator| {
            require(prefixes.suit_vex(self.layout.is_64_bit()))?;
            let (segment, end) = (prefixes.segment, (start + length) as i64);
            Vex { cpu: self, code: translator, segment, encoding, end }.translate()
        })
    }
}

impl InstructionSet for X86 {
    fn translator(&self) -> Translator<'_> {
        Translator::new(self.specification, &self.file, Graph::new(self.layout.width))
    }

    fn translate(
        &self,
        translator: &mut Translator,
        code: &[u8],
        start: usize,
        _: Mode,
    ) -> Result<usize, Refusal> {
        let code = &code[start..code.len().min(start + MAX_LENGTH)];
        let prefixes = Prefixes::scan(code, self.layout.is_64_bit());
        if let Some(form) = Form::decode(code, &prefixes, self.layout.width) {
            translator.reset(start, Options::default());
            let (length, end) = (form.length, (start + form.length) as i64);
            let outcome = Instruction::new(self, translator, prefixes, &code[..length]).perform(&form, end);
            return outcome.map(|()| length).map_err(|_| Refusal::Undecodable);
        }
        deferred::build_flags(translator, &self.layout);
        // In 32-bit code these are older instructions, unless those would have no operand in memory.
        if matches!(prefixes.opcode, Some(0xc4 | 0xc5 | EVEX))
            && (self.layout.is_64_bit() || prefixes.operands >= Some(0xc0))
        {
            return self.translate_vex(translator, code, start, prefixes);
        }
        let skipped = prefixes.redundant;
        // The specification would join it to the next instruction.
        let code = if prefixes.opcode == Some(WAIT) { &code[..=prefixes.length] } else { code };
        let length =
            match translator.decoded.decode(&code[skipped..], self.context).map(|rest| skipped + rest) {
                Some(length) if length <= code.len() => length,
                Some(..=MAX_LENGTH) => return Err(Refusal::Truncated),
                None if prefixes.opcode.is_none() && code.len() < MAX_LENGTH => {
                    return Err(Refusal::Truncated);
                }
                _ => return Err(Refusal::Undecodable),
            };
        let options =
            Options { ignored: &[b"LOCK", b"UNLOCK", b"XACQUIRE", b"XRELEASE"], ..Options::default() };
        let bytes = &code[..length];
        let needed = Feature::of(&prefixes, bytes, translator.decoded.mnemonic(), self.layout.is_64_bit());
        self.provided(needed, translator, &code[skipped..], length, |translator| {
            translator.begin(start + skipped, options)?;
            if !prefixes.make_atomic() {
                return Instruction::new(self, translator, prefixes, bytes).translate();
            }
            translator.graph.order(Order::Begin(Strength::FULL));
            Instruction::new(self, translator, prefixes, bytes).translate()?;
            translator.graph.order(Order::End);
            translator.graph.order(Order::Fence(Strength::FULL));
            Ok(())
        })
    }

    fn defer(&self, translator: &Translator) -> Option<Deferred> {
        let operation = translator.last_operation?;
        Some(self.flag_routines.defer(operation, &translator.graph, self))
    }
}

impl Processor for X86 {
    fn address_width(&self) -> Width {
        self.layout.width
    }

    fn has_total_store_order(&self) -> bool {
        true
    }

    fn registers(&self) -> &[Register] {
        &self.file.registers
    }

    fn stack_pointer(&self) -> Slot {
        RSP
    }

    fn lift(&self, code: &[u8], mode: Mode, ends_before: &dyn Fn(u64) -> bool) -> Block {
        block::lift(self, code, mode, ends_before)
    }
}
