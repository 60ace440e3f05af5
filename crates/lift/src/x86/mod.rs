//! x86 and x86-64.

mod cpuid;
mod decimal;
mod divide;
mod environment;
mod extensions;
mod flags;
mod integer;
mod prefixes;
mod registers;
mod semantics;
mod shift;
mod sse;
mod system;
mod vector;
mod x87;

use surely_ir::{Block, Mode, Processor, Register, Slot, Width};

use crate::block::{self, InstructionSet, Refusal};
use crate::graph::Graph;
use crate::pcode::{Options, Translator};
use crate::registers::RegisterFile;
use crate::sleigh::Specification;
use prefixes::Prefixes;
use registers::{Layout, RSP};

static DIGEST_32: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/x86.digest"));
static DIGEST_64: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/x86-64.digest"));

const MAX_LENGTH: usize = 15;
const WAIT: u8 = 0x9b;

pub struct X86 {
    specification: Specification,
    context: u64,
    file: RegisterFile,
    layout: Layout,
}

/// One instruction on its way into a block.
struct Instruction<'a, 'block> {
    code: &'a mut Translator<'block>,
    layout: &'a Layout,
    prefixes: Prefixes,
    bytes: &'a [u8],
}

impl X86 {
    pub fn new(width: Width) -> Self {
        let (digest, settings): (_, &[_]) = match width {
            64 => (DIGEST_64, &[("longMode", 1), ("addrsize", 2), ("opsize", 1)]),
            _ => (DIGEST_32, &[("addrsize", 1), ("opsize", 1)]),
        };
        let specification = Specification::new(digest);
        let (file, layout) = registers::lay_out(specification, width);
        Self { specification, context: specification.context(settings), file, layout }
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
        // One thread runs at a time, so locks change nothing.
        let options =
            Options { ignored: &[b"LOCK", b"UNLOCK", b"XACQUIRE", b"XRELEASE"], ..Options::default() };
        let bytes = &code[..length];
        translator
            .begin(start + skipped, options)
            .and_then(|()| {
                Instruction { code: translator, layout: &self.layout, prefixes, bytes }.translate()
            })
            .map_or(Err(Refusal::Unsupported(length)), |()| Ok(length))
    }
}

impl Processor for X86 {
    fn address_width(&self) -> Width {
        self.layout.width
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
