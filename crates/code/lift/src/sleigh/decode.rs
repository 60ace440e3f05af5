//! From bytes to the tree of constructors that match them.

use surely_ir::{mask, sign_extend};

use super::digest::{Constructor, Operand, Record, Specification, Template};
use super::handle::{Handle, Number};
use super::layout::{expression, operand};

/// Constructors nest at most this deep, however many prefixes the bytes have.
const MAX_DEPTH: u32 = 40;

/// A node of a [`Decoded`] instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NodeId(pub(super) u32);

impl NodeId {
    pub const ROOT: Self = Self(0);
}

/// The instruction, or one of its operands at any depth.
#[derive(Clone, Copy, Default)]
pub(super) struct Node {
    /// Present if it came from a table.
    pub constructor: Option<Constructor>,
    /// Its operands are next to each other, and after it.
    pub first_operand: u32,
    pub start: u32,
    pub end: u32,
    pub handle: Option<Handle>,
}

/// The last instruction that was decoded.
pub struct Decoded {
    pub specification: Specification,
    bytes: u128,
    context: u64,
    pub(super) nodes: Vec<Node>,
}

impl Decoded {
    pub fn new(specification: Specification) -> Self {
        Self { specification, bytes: 0, context: 0, nodes: Vec::new() }
    }

    /// Decodes the start of `code`, as if zeros followed it, and gives the instruction's length.
    pub fn decode(&mut self, code: &[u8], context: u64) -> Option<usize> {
        let mut bytes = [0; 16];
        let known = code.len().min(bytes.len());
        bytes[..known].copy_from_slice(&code[..known]);
        self.bytes = u128::from_be_bytes(bytes);
        self.context = context;
        self.nodes.clear();
        self.nodes.reserve(32);
        self.nodes.push(Node::default());
        self.expand(NodeId::ROOT, 0, 0)?;
        Some(self.length() as usize).filter(|length| (1..=bytes.len()).contains(length))
    }

    pub fn length(&self) -> u32 {
        self.node(NodeId::ROOT).end
    }

    /// In lower case, without the parts that operands contribute, such as a condition.
    pub fn mnemonic(&self) -> &'static [u8] {
        self.node(self.instruction()).constructor.map_or(b"", Constructor::mnemonic)
    }

    /// The operand in this position of the instruction's assembly text.
    pub fn shown_operand(&self, position: u32) -> Option<NodeId> {
        self.shown(self.instruction(), position)
    }

    pub fn operand(&self, node: NodeId, index: u32) -> NodeId {
        NodeId(self.node(node).first_operand + index)
    }

    /// Whether the node came from a table, and so is meant to have a template.
    pub fn is_constructed(&self, node: NodeId) -> bool {
        self.node(node).constructor.is_some()
    }

    pub fn template(&self, node: NodeId) -> Option<Template> {
        self.node(node).constructor?.template()
    }

    pub(super) fn node(&self, node: NodeId) -> &Node {
        &self.nodes[node.0 as usize]
    }

    fn shown(&self, node: NodeId, position: u32) -> Option<NodeId> {
        Some(self.operand(node, self.node(node).constructor?.shown(position)?))
    }

    /// The node below the prefixes.
    fn instruction(&self) -> NodeId {
        let mut node = NodeId::ROOT;
        while self.node(node).constructor.is_some_and(|constructor| constructor.mnemonic().is_empty())
            && let Some(inner) = self.shown(node, 0)
        {
            node = inner;
        }
        node
    }

    fn bytes_from(&self, offset: u32) -> u128 {
        self.bytes.unbounded_shl(8 * offset)
    }

    fn expand(&mut self, id: NodeId, table: u32, depth: u32) -> Option<()> {
        if depth > MAX_DEPTH {
            return None;
        }
        let start = self.node(id).start;
        let constructor = self.specification.choose(table, self.context, self.bytes_from(start))?;
        let first_operand = self.nodes.len() as u32;
        self.nodes[id.0 as usize] =
            Node { constructor: Some(constructor), first_operand, start, ..Node::default() };
        self.nodes.resize(self.nodes.len() + constructor.operands().len(), Node::default());
        for (value, shift, mask) in constructor.context_changes() {
            let value = self.evaluate(value, id, start)?.plain()?;
            self.context = self.context & !mask | value << shift & mask;
        }
        let mut end = start + constructor.least_length();
        for (operand, index) in constructor.operands().zip(first_operand..) {
            let start = self.start_of(operand, id);
            let node = &mut self.nodes[index as usize];
            (node.start, node.end) = (start, start + operand.least_length());
            if operand.kind() == operand::TABLE {
                self.expand(NodeId(index), operand.table(), depth + 1)?;
            }
            end = end.max(self.node(NodeId(index)).end);
        }
        self.nodes[id.0 as usize].end = end;
        Some(())
    }

    #[inline(always)]
    fn start_of(&self, operand: Operand, parent: NodeId) -> u32 {
        let earlier_end = operand.follows().map(|index| self.node(self.operand(parent, index)).end);
        earlier_end.unwrap_or(self.node(parent).start) + operand.offset()
    }

    /// The value of an expression of the constructor at `node`, whose tokens start at `offset`.
    pub(super) fn evaluate(&self, record: Record, node: NodeId, offset: u32) -> Option<Number> {
        let bit_field = |source: u64| {
            let (shifted, bits) = (source >> record.word(1), record.word(2) as u8);
            Number::Plain(if record.word(3) == 0 {
                shifted & mask(bits)
            } else {
                sign_extend(shifted, bits) as u64
            })
        };
        Some(match record.word(0) {
            expression::NUMBER => Number::Plain(record.number(1)),
            expression::CONTEXT => bit_field(self.context),
            expression::TOKEN => {
                let bytes = (self.bytes_from(offset + record.word(4)) >> 64) as u64;
                bit_field(if record.word(6) == 0 {
                    bytes.swap_bytes()
                } else {
                    bytes >> (64 - 8 * record.word(5))
                })
            }
            expression::OPERAND => {
                let operand = self.node(node).constructor?.operand(record.word(1));
                self.evaluate(operand.expression(), node, self.start_of(operand, node))?
            }
            expression::START => Number::Relative(0),
            expression::NEXT => Number::Relative(self.length().into()),
            expression::UNKNOWN => return None,
            kind => {
                let left = self.evaluate(record.follow(1), node, offset)?;
                combine(kind, left, self.evaluate(record.follow(2), node, offset)?)?
            }
        })
    }
}

fn combine(kind: u32, left: Number, right: Number) -> Option<Number> {
    match (kind, left, right) {
        (expression::ADD, any, Number::Plain(more)) | (expression::ADD, Number::Plain(more), any) => {
            Some(any.plus(more))
        }
        (expression::SUBTRACT, any, Number::Plain(less)) => Some(any.plus(less.wrapping_neg())),
        (_, Number::Plain(left), Number::Plain(right)) => Some(Number::Plain(match kind {
            expression::MULTIPLY => left.wrapping_mul(right),
            expression::DIVIDE => (left as i64).checked_div(right as i64)? as u64,
            expression::SHIFT_LEFT => left.wrapping_shl(right as u32),
            expression::SHIFT_RIGHT => (left as i64).wrapping_shr(right as u32) as u64,
            expression::AND => left & right,
            expression::OR => left | right,
            expression::XOR => left ^ right,
            _ => return None,
        })),
        _ => None,
    }
}
