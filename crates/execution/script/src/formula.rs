//! Checked expressions. A machine's values have at most 64 bits, so a wider one is a list of pieces.

use surely_ir::{BinaryOp, Slot, UnaryOp, Width};
use surely_machine::Value;

/// An index into [`Formulas`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Id(usize);

/// A variable or a temporary of at most 64 bits, or one byte of a wider one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Cell(pub usize);

pub(crate) enum Node {
    Value(Value),
    Register(Slot),
    Cell(Cell),
    /// Where this link-time address is in the run.
    Image(u64),
    Load {
        address: Id,
        bytes: u8,
    },
    Unary(UnaryOp, Width, Id),
    Binary(BinaryOp, Width, Id, Id),
    Extract {
        from: Id,
        low: u8,
        width: Width,
    },
    SignExtend {
        from: Id,
        from_width: Width,
        width: Width,
    },
    Concat {
        high: Id,
        low: Id,
        low_width: Width,
        width: Width,
    },
    Select {
        width: Width,
        condition: Id,
        then: Id,
        otherwise: Id,
    },
    All(Vec<Id>),
}

/// The pieces of a value with their widths, least significant first. There is at least one.
#[derive(Clone, Debug)]
pub(crate) struct Bits(pub Vec<(Id, Width)>);

impl Bits {
    pub fn one(id: Id, width: Width) -> Self {
        Self(vec![(id, width)])
    }

    pub fn width(&self) -> u32 {
        self.0.iter().map(|&(_, width)| u32::from(width)).sum()
    }
}

#[derive(Default)]
pub(crate) struct Formulas {
    /// Each with whether it reads memory.
    nodes: Vec<(Node, bool)>,
}

impl Formulas {
    pub fn get(&self, id: Id) -> &Node {
        &self.nodes[id.0].0
    }

    pub fn reads_memory(&self, id: Id) -> bool {
        self.nodes[id.0].1
    }

    pub fn add(&mut self, node: Node) -> Id {
        let any = |operands: &[Id]| operands.iter().any(|&id| self.reads_memory(id));
        let reads_memory = match node {
            Node::Value(_) | Node::Register(_) | Node::Cell(_) | Node::Image(_) => false,
            Node::Load { .. } => true,
            Node::Unary(.., from) | Node::Extract { from, .. } | Node::SignExtend { from, .. } => {
                any(&[from])
            }
            Node::Binary(.., a, b) | Node::Concat { high: a, low: b, .. } => any(&[a, b]),
            Node::Select { condition, then, otherwise, .. } => any(&[condition, then, otherwise]),
            Node::All(ref conditions) => any(conditions),
        };
        self.nodes.push((node, reads_memory));
        Id(self.nodes.len() - 1)
    }

    pub fn number(&mut self, number: u64) -> Id {
        self.add(Node::Value(Value::Number(number)))
    }

    pub fn binary(&mut self, op: BinaryOp, width: Width, left: Id, right: Id) -> Id {
        self.add(Node::Binary(op, width, left, right))
    }

    pub fn with_number(&mut self, op: BinaryOp, width: Width, left: Id, right: u64) -> Id {
        let right = self.number(right);
        self.binary(op, width, left, right)
    }

    pub fn not(&mut self, condition: Id) -> Id {
        self.add(Node::Unary(UnaryOp::Not, 1, condition))
    }

    pub fn select(&mut self, width: Width, condition: Id, then: Id, otherwise: Id) -> Id {
        self.add(Node::Select { width, condition, then, otherwise })
    }

    pub fn zero_extend(&mut self, mut bits: Bits, width: u32) -> Bits {
        let zero = self.number(0);
        bits.0.extend(words(width - bits.width()).map(|width| (zero, width)));
        bits
    }

    /// `width` bits, from bit `low` on.
    pub fn slice(&mut self, bits: &Bits, low: u32, width: u32) -> Bits {
        let (mut pieces, mut start) = (Vec::new(), 0);
        for &(id, own) in &bits.0 {
            let (first, end) = (low.max(start), (low + width).min(start + u32::from(own)));
            if first < end {
                pieces.push(self.extract((id, own), (first - start) as u8, (end - first) as Width));
            }
            start += u32::from(own);
        }
        Bits(pieces)
    }

    fn extract(&mut self, (from, own): (Id, Width), low: u8, width: Width) -> (Id, Width) {
        (if width == own { from } else { self.add(Node::Extract { from, low, width }) }, width)
    }

    /// Pieces of at most 64 bits in all, as one.
    pub fn join(&mut self, bits: &Bits) -> (Id, Width) {
        bits.0[1..].iter().fold(bits.0[0], |(low, low_width), &(high, high_width)| {
            let width = low_width + high_width;
            (self.add(Node::Concat { high, low, low_width, width }), width)
        })
    }

    /// The same bits, in pieces of these widths.
    pub fn regroup(&mut self, bits: &Bits, widths: impl IntoIterator<Item = Width>) -> Vec<Id> {
        let (mut index, mut used) = (0, 0);
        let take = |mut wanted: Width| {
            let mut pieces = Vec::new();
            while wanted > 0 {
                let (piece, own) = (bits.0[index], bits.0[index].1);
                let taken = wanted.min(own - used);
                pieces.push(self.extract(piece, used, taken));
                wanted -= taken;
                (index, used) = if used + taken == own { (index + 1, 0) } else { (index, used + taken) };
            }
            self.join(&Bits(pieces)).0
        };
        widths.into_iter().map(take).collect()
    }

    /// Two values of one width, in pieces that match.
    pub fn pair(&mut self, left: &Bits, right: &Bits) -> Vec<(Width, Id, Id)> {
        let widths = words(left.width());
        let (left, right) = (self.regroup(left, widths.clone()), self.regroup(right, widths.clone()));
        widths.zip(left).zip(right).map(|((width, left), right)| (width, left, right)).collect()
    }

    pub fn equal(&mut self, left: &Bits, right: &Bits) -> Id {
        let pairs = self.pair(left, right).into_iter();
        let parts =
            pairs.map(|(width, left, right)| self.binary(BinaryOp::Equal, width, left, right)).collect();
        self.add(Node::All(parts))
    }

    /// Whether a value is other than zero.
    pub fn truth(&mut self, bits: &Bits) -> Id {
        if let [(condition, 1)] = bits.0[..] {
            return condition;
        }
        let zero = self.zero_extend(Bits(Vec::new()), bits.width());
        let is_zero = self.equal(bits, &zero);
        self.not(is_zero)
    }
}

/// The widths of the pieces of `size` bits that make up `width`. The last may be narrower.
pub(crate) fn pieces(width: u32, size: Width) -> impl Iterator<Item = Width> + Clone {
    (0..width).step_by(size.into()).map(move |low| (width - low).min(size.into()) as Width)
}

pub(crate) fn words(width: u32) -> impl Iterator<Item = Width> + Clone {
    pieces(width, 64)
}
