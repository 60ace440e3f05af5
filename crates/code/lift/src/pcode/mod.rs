//! From an instruction's p-code to the block's graph, for any architecture.
//!
//! A decoder that has no specification still builds its block in a [`Translator`], and runs no p-code.

mod arithmetic;
mod code;
mod float;
mod flow;
mod storage;
mod wide;

use surely_ir::{BinaryOp, Fault, Order, Strength, Transfer, Width};

use crate::graph::{Graph, Value};
use crate::registers::{RegisterFile, RegisterValues};
use crate::sleigh::{Decoded, NodeId, Operation, Space, Specification};
pub use float::FloatUnit;
use flow::Control;
use storage::Scratch;
pub use storage::{Lanes, Place};

/// The instruction has no semantics that we can vouch for.
#[derive(Clone, Copy, Debug)]
pub struct Unsupported;

pub type Result<T = ()> = std::result::Result<T, Unsupported>;

/// Refuses an encoding that the manual reserves, or calls undefined or unpredictable.
pub fn require(condition: bool) -> Result {
    if condition { Ok(()) } else { Err(Unsupported) }
}

/// Where control goes after an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    Next,
    Go(Transfer, Value),
    /// To a distance from the block's start, or else to the next instruction.
    Branch(Value, i64),
    SystemCall,
    Identify,
    Fault(Fault),
}

/// A sum or a difference whose overflow the p-code tested.
#[derive(Clone, Copy)]
pub struct Sum {
    pub left: Value,
    pub right: Value,
    pub result: Value,
}

/// An operation from which all the flags follow. Most are never read, so each is built only when it is.
#[derive(Clone, Copy)]
pub struct FlagOperation {
    pub op: BinaryOp,
    pub width: Width,
    pub operands: [Value; 2],
}

/// How to read one instruction's p-code, where architectures differ.
#[derive(Clone, Copy, Default)]
pub struct Options {
    /// The instruction is a block of its own, and a branch to its end leaves that block.
    pub leaves: bool,
    /// A 16-byte operand in memory must be aligned.
    pub aligned: bool,
    /// Opaque operations that have no effect.
    pub ignored: &'static [&'static [u8]],
}

/// Adds instructions to a block.
pub struct Translator<'a> {
    pub graph: Graph,
    pub decoded: Decoded,
    pub file: &'a RegisterFile,
    pub registers: RegisterValues,
    /// If present, it is what the flags describe, whatever `registers` has for them.
    pub last_operation: Option<FlagOperation>,
    /// The distance from the block's start to the instruction's.
    start: i64,
    pub options: Options,
    pub flow: Flow,
    pub sums: Vec<Sum>,
    control: Control,
    scratch: Scratch,
}

impl<'a> Translator<'a> {
    pub fn new(specification: Specification, file: &'a RegisterFile, graph: Graph) -> Self {
        Self {
            graph,
            decoded: Decoded::new(specification),
            file,
            registers: RegisterValues::new(),
            last_operation: None,
            start: 0,
            options: Options::default(),
            flow: Flow::Next,
            sums: Vec::new(),
            control: Control::default(),
            scratch: Scratch::default(),
        }
    }

    /// Turns to the instruction that was just decoded, `start` bytes into the block.
    pub fn begin(&mut self, start: usize, options: Options) -> Result {
        self.reset(start, options);
        self.decoded.resolve().ok_or(Unsupported)
    }

    /// The same, for one that the specification has not decoded.
    pub fn reset(&mut self, start: usize, options: Options) {
        (self.start, self.options, self.flow) = (start as i64, options, Flow::Next);
        self.sums.clear();
        self.control = Control::default();
        self.scratch.clear();
    }

    /// The distance from the block's start to the instruction's end.
    pub fn end(&self) -> i64 {
        self.start + i64::from(self.decoded.length())
    }

    /// All that a fence does.
    pub fn fence(&mut self, strength: Strength) -> Result {
        self.graph.order(Order::Fence(strength));
        Ok(())
    }

    /// Does what the specification says.
    pub fn run(&mut self) -> Result {
        self.build(NodeId::ROOT)?;
        self.control.finish()
    }

    /// The operand in this position of the assembly text, for semantics that replace the specification's.
    pub fn operand(&mut self, position: u32) -> Result<Place> {
        let node = self.decoded.shown_operand(position).ok_or(Unsupported)?;
        self.build(node)?;
        let mut handle = self.decoded.handle(node).ok_or(Unsupported)?;
        if handle.space == Space::Constant && handle.size == 0 {
            handle.size = 8;
        }
        self.place(handle)
    }

    /// Runs a node's template. The decoder bounds the depth.
    fn build(&mut self, node: NodeId) -> Result {
        if !self.decoded.is_constructed(node) {
            return Ok(());
        }
        let template = self.decoded.template(node).ok_or(Unsupported)?;
        let labels = self.control.reserve_labels(template.labels());
        for operation in template.operations() {
            match operation.code() {
                code::BUILD => self.build(self.decoded.operand(node, operation.immediate()))?,
                code::LABEL => self.reach_label(labels + operation.immediate()),
                _ if self.flow != Flow::Next => return Err(Unsupported),
                _ if self.control.active == Value::ZERO => {}
                code::BRANCH..=code::CALL_INDIRECT | code::RETURN => {
                    self.transfer(operation, node, labels)?
                }
                _ => self.perform(operation, node)?,
            }
        }
        Ok(())
    }

    fn perform(&mut self, operation: Operation, node: NodeId) -> Result {
        match operation.code() {
            code::USER => {
                let name = self.decoded.specification.user_operation(operation.immediate().into());
                let is_ignored = name.is_some_and(|name| self.options.ignored.contains(&name));
                if is_ignored { Ok(()) } else { Err(Unsupported) }
            }
            code::LOAD => {
                let output = self.output(operation, node)?;
                let source = self.pointee(operation, node, output.size)?;
                self.copy(output, source)
            }
            code::STORE => {
                let source = self.input(operation, node, 2)?;
                let target = self.pointee(operation, node, source.size)?;
                self.copy(target, source)
            }
            code => {
                let (output, left) = (self.output(operation, node)?, self.input(operation, node, 0)?);
                let right = operation.input(1).map(|_| self.input(operation, node, 1)).transpose()?;
                if output.size.max(left.size) > 8 {
                    let result = self.compute_wide(code, left, right)?;
                    self.write_lanes(output, result)
                } else {
                    let result = self.compute(code, output.width(), left, right)?;
                    self.write(output, result)
                }
            }
        }
    }

    fn pointee(&mut self, operation: Operation, node: NodeId, size: u8) -> Result<Place> {
        if Space::from_number(operation.immediate()) != Some(Space::Memory) {
            return Err(Unsupported);
        }
        let pointer = self.input(operation, node, 1)?;
        Ok(Place::memory(self.read(pointer)?, size))
    }

    fn input(&mut self, operation: Operation, node: NodeId, index: u32) -> Result<Place> {
        let handle = operation.input(index).and_then(|varnode| self.decoded.varnode(varnode, node));
        self.place(handle.ok_or(Unsupported)?)
    }

    fn output(&mut self, operation: Operation, node: NodeId) -> Result<Place> {
        let handle = operation.output().and_then(|varnode| self.decoded.varnode(varnode, node));
        self.place(handle.ok_or(Unsupported)?)
    }
}
