//! ARMv7 in user mode, little-endian: the ARM and Thumb-2 instruction sets, with VFPv4 and NEON.
//!
//! The specification accepts encodings that the manual calls unpredictable, and needs an instruction's
//! address to decode some. So tables of [forms](form) say which encodings are supported. They leave plain
//! arithmetic to the specification, while conditions, accesses and transfers are done here.

mod branch;
mod condition;
mod form;
mod forms_arm;
mod forms_thumb;
mod integer;
mod memory;
mod multiply;
mod registers;
mod state;
mod status;
mod vector;

use surely_ir::{Block, Mode, Op, Operand, Processor, Register, Slot, Width};

use crate::block::{self, InstructionSet, Refusal};
use crate::graph::{Graph, Value};
use crate::pcode::{Flow, Options, Result, Translator, require};
use crate::registers::RegisterFile;
use crate::sleigh::Specification;
use form::{Encoding, Fields};
use registers::{MODE, SP, general};
use state::State;

static DIGEST: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/arm.digest"));

pub struct Arm {
    specification: Specification,
    thumb_context: u64,
    /// As within `it al`, where short instructions leave the flags alone.
    it_context: u64,
    file: RegisterFile,
}

/// One instruction on its way into a block.
struct Instruction<'a, 'block> {
    code: &'a mut Translator<'block>,
    arm: &'a Arm,
    encoding: Encoding,
    fields: Fields,
    state: State,
    /// The distance from the block's start to the instruction's.
    start: i64,
}

impl Arm {
    pub fn new() -> Self {
        let specification = Specification::new(DIGEST);
        Self {
            specification,
            thumb_context: specification.context(&[("TMode", 1)]),
            it_context: specification.context(&[("TMode", 1), ("cond_full", 14), ("cond_mask", 8)]),
            file: registers::lay_out(specification),
        }
    }

    /// Has the specification decode an instruction.
    fn decode(&self, translator: &mut Translator, encoding: Encoding, state: State) -> Result {
        let context = match encoding {
            Encoding::Arm(_) => 0,
            Encoding::Short(_) if state.is_in_it_block() => self.it_context,
            Encoding::Short(_) | Encoding::Long(_) => self.thumb_context,
        };
        require(translator.decoded.decode(&encoding.bytes(), context) == Some(encoding.length()))
    }
}

impl InstructionSet for Arm {
    fn translator(&self) -> Translator<'_> {
        Translator::new(self.specification, &self.file, Graph::new(32))
    }

    fn translate(
        &self,
        translator: &mut Translator,
        code: &[u8],
        start: usize,
        mode: Mode,
    ) -> std::result::Result<usize, Refusal> {
        // Only a block's last instruction can make the mode vary.
        let changed = translator.registers.get(MODE);
        let changed = changed.and_then(|value| translator.graph.as_constant(value));
        let state = State::new(changed.map_or(mode, |number| Mode(number as u32)));
        let (encoding, condition) = Encoding::read(&code[start..], state).ok_or(Refusal::Truncated)?;
        (translator.options, translator.flow) = (Options::default(), Flow::Next);

        let outcome = encoding.look_up(state).and_then(|(meaning, fields)| {
            let mut instruction =
                Instruction { code: translator, arm: self, encoding, fields, state, start: start as i64 };
            instruction.set_state(state.advanced());
            instruction.perform_if(condition, meaning)
        });
        if outcome.is_err() {
            let name = self.decode(translator, encoding, state);
            return Err(name.map_or(Refusal::Undecodable, |()| Refusal::Unsupported(encoding.length())));
        }
        let unchanged = translator.graph.constant(mode.0.into());
        translator.registers.entry(MODE).take_if(|value| *value == unchanged);
        Ok(encoding.length())
    }
}

impl Processor for Arm {
    fn address_width(&self) -> Width {
        32
    }

    fn registers(&self) -> &[Register] {
        &self.file.registers
    }

    fn stack_pointer(&self) -> Slot {
        general(SP)
    }

    fn mode_register(&self) -> Option<Slot> {
        Some(MODE)
    }

    fn code_alignment(&self, mode: Mode) -> u64 {
        if State::new(mode).is_thumb() { 2 } else { 4 }
    }

    fn lift(&self, code: &[u8], mode: Mode, ends_before: &dyn Fn(u64) -> bool) -> Block {
        let mut block = block::lift(self, code, mode, ends_before);
        let state = State::new(mode);
        // An instruction uses up its place in an IT block even if it is skipped.
        if state.is_in_it_block() && block.ops.iter().any(|op| matches!(op, Op::LeaveIf { .. })) {
            let advance = Op::Copy { to: MODE, from: Operand::Constant(state.advanced().number()) };
            block.ops = [advance].into_iter().chain(block.ops).collect();
        }
        block
    }
}

impl Instruction<'_, '_> {
    /// Does what the specification says.
    fn specified(&mut self) -> Result {
        self.specified_as(self.encoding)
    }

    fn specified_as(&mut self, encoding: Encoding) -> Result {
        self.arm.decode(self.code, encoding, self.state)?;
        self.code.begin(self.start as usize, self.code.options)?;
        self.code.run()
    }

    /// Does what the specification says, where the manual allows the encoding.
    fn specified_if(&mut self, is_allowed: fn(&Self) -> bool) -> Result {
        require(is_allowed(self))?;
        self.specified()
    }

    fn barrier(&mut self, option: u32) -> Result {
        self.code.fence(crate::arm_family::barrier(option))
    }

    /// A hint.
    fn nothing(&self) -> Result {
        Ok(())
    }

    fn constant(&mut self, number: u32) -> Value {
        self.code.graph.constant(number.into())
    }

    /// The distance from the block's start to the instruction's end.
    fn end(&self) -> i64 {
        self.start + self.encoding.length() as i64
    }

    fn set_state(&mut self, state: State) {
        let mode = self.code.graph.constant(state.number());
        self.code.set(MODE, mode);
    }
}
