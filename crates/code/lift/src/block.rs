//! Gathers instructions into a block, for any architecture.

use surely_ir::{Block, Exit, Instruction, Mode};

use crate::emit::{Deferred, Mark, emit};
use crate::pcode::{Flow, Translator};
use crate::registers::RegisterValues;

const MAX_INSTRUCTIONS: usize = 64;
/// With the longest instruction's nodes, still few enough for operations to have 16-bit indices.
const MAX_NODES: usize = 4000;

/// Why an instruction was not translated.
pub enum Refusal {
    Truncated,
    Undecodable,
    /// The decoded instruction, which has this length.
    Unsupported(usize),
    /// An instruction of this length, from a decoder that names it itself.
    Named(Box<str>, usize),
    /// The same, if older processors lack it.
    Optional(Box<str>, usize),
}

/// What an architecture adds to its specification.
pub trait InstructionSet {
    /// An empty block.
    fn translator(&self) -> Translator<'_>;

    /// Adds the instruction `start` bytes into `code` to the block, and gives its length.
    fn translate(
        &self,
        translator: &mut Translator,
        code: &[u8],
        start: usize,
        mode: Mode,
    ) -> Result<usize, Refusal>;

    /// What gives the flags of a block's [last operation](Translator::last_operation), if the set has such.
    fn defer(&self, _: &Translator) -> Option<Deferred> {
        None
    }
}

pub fn lift(set: &impl InstructionSet, code: &[u8], mode: Mode, ends_before: &dyn Fn(u64) -> bool) -> Block {
    let mut limit = MAX_INSTRUCTIONS;
    loop {
        let mut translator = set.translator();
        let mut marks = Vec::with_capacity(16);
        let mut registers = RegisterValues::new();
        let (mut length, mut flow) = (0, Flow::Next);
        loop {
            let mark = Mark { distance: length as u16, first_node: translator.graph.len() };
            registers.clone_from(&translator.registers);
            let last_operation = translator.last_operation;
            let outcome = set.translate(&mut translator, code, length, mode);
            let stands_alone = translator.options.leaves || matches!(translator.flow, Flow::Fault(_));
            match outcome {
                Ok(more) if marks.is_empty() || !stands_alone => {
                    (length, flow) = (length + more, translator.flow)
                }
                Err(refusal) if marks.is_empty() => return refused(refusal, &translator, code.len()),
                _ => {
                    translator.graph.truncate(mark.first_node);
                    (translator.registers, translator.last_operation) = (registers, last_operation);
                    break;
                }
            }
            marks.push(mark);
            let is_full = marks.len() == limit || translator.graph.len() > MAX_NODES;
            if flow != Flow::Next || stands_alone || is_full || ends_before(length as u64) {
                break;
            }
        }
        match emit(&translator, &marks, length as u16, flow, set.defer(&translator)) {
            Some(block) => return block,
            None if marks.len() == 1 => {
                return refused(Refusal::Unsupported(length), &translator, code.len());
            }
            None => limit = marks.len() / 2,
        }
    }
}

fn refused(refusal: Refusal, translator: &Translator, available: usize) -> Block {
    let (exit, length) = match refusal {
        Refusal::Truncated => (Exit::Truncated, available),
        Refusal::Undecodable => (Exit::Unsupported("an unknown encoding".into()), 1),
        Refusal::Named(name, length) => (Exit::Unsupported(name), length),
        Refusal::Optional(name, length) => (Exit::Optional(name), length),
        Refusal::Unsupported(length) => {
            (Exit::Unsupported(String::from_utf8_lossy(translator.decoded.mnemonic()).into()), length)
        }
    };
    let instructions = [Instruction { distance: 0, first_op: 0 }].into();
    Block { needs_flags: false, ops: [].into(), deferred: None, exit, length: length as u16, instructions }
}
