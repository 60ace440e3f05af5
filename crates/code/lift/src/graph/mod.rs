//! A block while it is built: numbered values, each computed once, in the order of their effects.

mod bits;
mod checksum;
mod float;
mod simplify;

use surely_ir::float::{Operation, Part};
use surely_ir::{BinaryOp, Draw, Fault, Order, Slot, UnaryOp, Width, mask, sign_extend};

pub use checksum::Polynomial;

/// The result of a node. Operands come before their users.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(u32);

impl Value {
    pub const ZERO: Self = Self(0);
    pub const ONE: Self = Self(1);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// An [`Op`](surely_ir::Op) on values, or a value that needs none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Node {
    Constant(u64),
    /// What a register held when the block began.
    Input(Slot),
    Here(i64),
    Unary(UnaryOp, Width, Value),
    Binary(BinaryOp, Width, Value, Value),
    Extract {
        from: Value,
        low: u8,
        width: Width,
    },
    SignExtend {
        from: Value,
        from_width: Width,
        width: Width,
    },
    Concat {
        high: Value,
        low: Value,
        low_width: Width,
        width: Width,
    },
    Select {
        width: Width,
        condition: Value,
        then: Value,
        otherwise: Value,
    },
    DivideWide {
        high: Value,
        low: Value,
        divisor: Value,
    },
    Float(Operation, Part, [Value; Operation::MOST_INPUTS]),
    Load {
        bytes: u8,
        address: Value,
        displacement: i32,
    },
    Store {
        from: Value,
        bytes: u8,
        address: Value,
        displacement: i32,
    },
    Order(Order),
    Draw(Draw, Width),
    FaultIf(Value, Fault),
    UnsupportedIf(Value, &'static str),
    LeaveIf(Value, i64),
}

impl Node {
    /// Its first three operands, and how many it has.
    #[inline(always)]
    fn operands(self) -> ([Value; 3], u8) {
        let none = Value::ZERO;
        match self {
            Self::Constant(_) | Self::Input(_) | Self::Here(_) | Self::Draw(..) | Self::Order(_) => {
                ([none; 3], 0)
            }
            Self::Unary(_, _, a)
            | Self::Extract { from: a, .. }
            | Self::SignExtend { from: a, .. }
            | Self::Load { address: a, .. }
            | Self::FaultIf(a, _)
            | Self::UnsupportedIf(a, _)
            | Self::LeaveIf(a, _) => ([a, none, none], 1),
            Self::Binary(_, _, a, b)
            | Self::Concat { high: a, low: b, .. }
            | Self::Store { from: a, address: b, .. } => ([a, b, none], 2),
            Self::Select { condition: a, then: b, otherwise: c, .. }
            | Self::DivideWide { high: a, low: b, divisor: c } => ([a, b, c], 3),
            Self::Float(operation, part, [a, b, c, ..]) => ([a, b, c], operation.inputs(part) as u8),
        }
    }

    #[inline(always)]
    fn has_effect(self) -> bool {
        match self {
            Self::Load { .. } | Self::Store { .. } | Self::FaultIf(..) | Self::LeaveIf(..) => true,
            Self::UnsupportedIf(..) | Self::Float(_, Part::Status, _) | Self::Order(_) => true,
            Self::Draw(kind, _) => kind != Draw::Undefined,
            _ => false,
        }
    }

    /// Equal nodes have the same.
    #[inline(always)]
    fn bucket(self) -> u8 {
        let ([a, b, _], _) = self.operands();
        let detail = match self {
            Self::Constant(number) => number,
            Self::Input(slot) => !u64::from(slot.0) << 20,
            Self::Here(distance) => !distance as u64,
            Self::Binary(op, ..) => op as u64,
            Self::Extract { low, .. } => low.into(),
            _ => 0,
        };
        // Fibonacci hashing.
        let key = detail ^ u64::from(a.0) << 8 ^ u64::from(b.0) << 24;
        (key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56) as u8
    }
}

/// A node, with what each pass over the graph would otherwise have to work out.
struct Entry {
    node: Node,
    /// The bits that its result can have set.
    possible: u64,
    operands: [Value; 3],
    operand_count: u8,
    has_effect: bool,
    /// The numbered node before it in its bucket, or zero.
    previous: Value,
}

/// The nodes of one block. Its constructors simplify as they go.
pub struct Graph {
    pub address_width: Width,
    entries: Vec<Entry>,
    /// The last numbered node of each bucket, or zero. Most blocks have so few nodes that a general hash
    /// table would cost more than all the rest.
    buckets: [Value; 256],
}

impl Graph {
    pub fn new(address_width: Width) -> Self {
        let mut graph = Self { address_width, entries: Vec::with_capacity(128), buckets: [Value::ZERO; 256] };
        graph.push(Node::Constant(0), 0);
        graph.push(Node::Constant(1), 1);
        graph
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn values(&self) -> impl DoubleEndedIterator<Item = Value> + ExactSizeIterator + use<> {
        (0..self.entries.len() as u32).map(Value)
    }

    /// Forgets the nodes from `length` on.
    pub fn truncate(&mut self, length: usize) {
        for last in &mut self.buckets {
            while last.index() >= length {
                *last = self.entries[last.index()].previous;
            }
        }
        self.entries.truncate(length);
    }

    #[inline]
    pub fn node(&self, value: Value) -> Node {
        self.entries[value.index()].node
    }

    #[inline]
    pub fn operands(&self, value: Value) -> &[Value] {
        let entry = &self.entries[value.index()];
        match &entry.node {
            Node::Float(_, _, inputs) => &inputs[..entry.operand_count.into()],
            _ => &entry.operands[..entry.operand_count.into()],
        }
    }

    /// Whether a node must run, and in its turn, even if nothing uses its result.
    #[inline]
    pub fn has_effect(&self, value: Value) -> bool {
        self.entries[value.index()].has_effect
    }

    #[inline]
    pub fn as_constant(&self, value: Value) -> Option<u64> {
        match self.node(value) {
            Node::Constant(number) => Some(number),
            _ => None,
        }
    }

    #[inline]
    fn possible(&self, value: Value) -> u64 {
        self.entries[value.index()].possible
    }

    #[inline]
    fn fits(&self, value: Value, width: Width) -> bool {
        self.possible(value) <= mask(width)
    }

    #[inline(always)]
    fn push(&mut self, node: Node, possible: u64) -> Value {
        let (value, (operands, operand_count)) = (Value(self.entries.len() as u32), node.operands());
        let (has_effect, previous) = (node.has_effect(), Value::ZERO);
        self.entries.push(Entry { node, possible, operands, operand_count, has_effect, previous });
        value
    }

    /// The one value of a node that need not run twice.
    #[inline(always)]
    fn number(&mut self, node: Node, possible: u64) -> Value {
        if possible == 0 {
            return Value::ZERO;
        }
        let bucket = usize::from(node.bucket());
        let mut value = self.buckets[bucket];
        while value != Value::ZERO {
            let entry = &self.entries[value.index()];
            if entry.node == node {
                return value;
            }
            value = entry.previous;
        }
        value = self.push(node, possible);
        self.entries[value.index()].previous = std::mem::replace(&mut self.buckets[bucket], value);
        value
    }

    pub fn constant(&mut self, number: u64) -> Value {
        if number == 1 { Value::ONE } else { self.number(Node::Constant(number), number) }
    }

    pub fn input(&mut self, slot: Slot, width: Width) -> Value {
        self.number(Node::Input(slot), mask(width))
    }

    pub fn here(&mut self, distance: i64) -> Value {
        self.number(Node::Here(distance), mask(self.address_width))
    }

    pub fn divide_wide(&mut self, high: Value, low: Value, divisor: Value) -> Value {
        self.number(Node::DivideWide { high, low, divisor }, u64::MAX)
    }

    pub fn draw(&mut self, kind: Draw, width: Width) -> Value {
        self.push(Node::Draw(kind, width), mask(width))
    }

    pub fn load(&mut self, address: Value, bytes: u8) -> Value {
        let (address, displacement) = self.split_address(address);
        self.push(Node::Load { bytes, address, displacement }, mask(8 * bytes))
    }

    pub fn store(&mut self, address: Value, bytes: u8, from: Value) {
        let (address, displacement) = self.split_address(address);
        self.push(Node::Store { from, bytes, address, displacement }, 0);
    }

    pub fn order(&mut self, order: Order) {
        self.push(Node::Order(order), 0);
    }

    pub fn fault_if(&mut self, condition: Value, fault: Fault) {
        if condition != Value::ZERO {
            self.push(Node::FaultIf(condition, fault), 0);
        }
    }

    /// `bytes` is a power of two.
    pub fn is_misaligned(&mut self, address: Value, bytes: u64) -> Value {
        let excess = self.with_constant(BinaryOp::And, self.address_width, address, bytes - 1);
        self.binary(BinaryOp::NotEqual, self.address_width, excess, Value::ZERO)
    }

    pub fn fault_if_misaligned(&mut self, address: Value, bytes: u64) {
        let is_misaligned = self.is_misaligned(address, bytes);
        self.fault_if(is_misaligned, Fault::Protection);
    }

    /// `what` completes "... is not supported".
    pub fn unsupported_if(&mut self, condition: Value, what: &'static str) {
        if condition != Value::ZERO {
            // Once is enough, since the runs that meet it go no further.
            self.number(Node::UnsupportedIf(condition, what), 1);
        }
    }

    pub fn leave_if(&mut self, condition: Value, distance: i64) {
        self.push(Node::LeaveIf(condition, distance), 0);
    }

    /// The address `bytes` further on.
    pub fn offset(&mut self, address: Value, bytes: i64) -> Value {
        self.with_constant(BinaryOp::Add, self.address_width, address, bytes as u64)
    }

    fn split_address(&mut self, address: Value) -> (Value, i32) {
        let split = match self.node(address) {
            Node::Here(distance) => Some((self.here(0), distance)),
            Node::Binary(BinaryOp::Add, width, base, more) if width == self.address_width => {
                self.as_constant(more).map(|more| (base, sign_extend(more, width)))
            }
            _ => None,
        };
        split.and_then(|(base, more)| Some((base, more.try_into().ok()?))).unwrap_or((address, 0))
    }
}

/// The narrowest of the usual widths that holds these bits.
fn natural_width(bits: u64) -> Width {
    match bits {
        0..=1 => 1,
        2..=0xff => 8,
        0x100..=0xffff => 16,
        0x1_0000..=0xffff_ffff => 32,
        _ => 64,
    }
}
