//! What NEON does with the integers in one position of its vectors.

use surely_ir::BinaryOp::{self, *};
use surely_ir::{UnaryOp, Width, mask};

use crate::graph::{Graph, Value};

/// The type of an element.
#[derive(Clone, Copy)]
pub struct Lane {
    pub width: Width,
    pub is_signed: bool,
}

/// An operation on two elements. A test gives all ones or zero.
#[derive(Clone, Copy)]
pub enum Arithmetic {
    Plain(BinaryOp),
    /// Half of the exact result plus this much.
    Halved(BinaryOp, u64),
    Greater,
    AtLeast,
    Same,
    /// Whether some bit is set in both.
    Overlaps,
    Maximum,
    Minimum,
    Distance,
    /// The second, shifted left by the signed low byte of the first.
    ShiftedBy,
}

impl Arithmetic {
    pub fn takes_doubles(self) -> bool {
        matches!(self, Self::Plain(Add | Subtract) | Self::ShiftedBy)
    }

    pub fn apply(self, graph: &mut Graph, lane: Lane, [left, right]: [Value; 2]) -> Value {
        let width = lane.width;
        let test = |graph: &mut Graph, op, left, right| {
            let holds = graph.binary(op, width, left, right);
            graph.sign_extend(holds, 1, width)
        };
        let (less, at_most) =
            if lane.is_signed { (SignedLess, SignedLessOrEqual) } else { (Less, LessOrEqual) };
        match self {
            Self::Plain(op) => graph.binary(op, width, left, right),
            Self::Halved(op, more) => {
                let [left, right] = [left, right].map(|element| lane.widen(graph, element));
                let exact = graph.binary(op, 2 * width, left, right);
                let exact = graph.with_constant(Add, 2 * width, exact, more);
                graph.extract(exact, 1, width)
            }
            Self::Greater => test(graph, less, right, left),
            Self::AtLeast => test(graph, at_most, right, left),
            Self::Same => test(graph, Equal, left, right),
            Self::Overlaps => {
                let both = graph.binary(And, width, left, right);
                test(graph, NotEqual, both, Value::ZERO)
            }
            Self::Maximum | Self::Minimum => {
                let is_less = graph.binary(less, width, left, right);
                let (then, otherwise) = if let Self::Minimum = self { (left, right) } else { (right, left) };
                graph.select(is_less, then, otherwise)
            }
            Self::Distance => {
                let [most, least] =
                    [Self::Maximum, Self::Minimum].map(|end| end.apply(graph, lane, [left, right]));
                graph.binary(Subtract, width, most, least)
            }
            Self::ShiftedBy => {
                let count = graph.extract(left, 0, 8);
                let (back, goes_right) = (graph.unary(UnaryOp::Negate, 8, count), graph.bit(count, 7));
                let to_right = graph.binary(lane.right_shift(), width, right, back);
                let to_left = graph.binary(ShiftLeft, width, right, count);
                graph.select(goes_right, to_right, to_left)
            }
        }
    }
}

impl Lane {
    pub fn doubled(self) -> Self {
        Self { width: 2 * self.width, ..self }
    }

    pub fn right_shift(self) -> BinaryOp {
        if self.is_signed { SignedShiftRight } else { ShiftRight }
    }

    /// The same number in twice the width.
    pub fn widen(self, graph: &mut Graph, element: Value) -> Value {
        if self.is_signed { graph.sign_extend(element, self.width, 2 * self.width) } else { element }
    }

    /// The nearest element to one of twice the width, and whether it differs.
    pub fn saturate(self, graph: &mut Graph, wide: Value, is_wide_signed: bool) -> (Value, Value) {
        let (width, low) = (2 * self.width, graph.extract(wide, 0, self.width));
        let kept = self.widen(graph, low);
        let overflows = graph.binary(NotEqual, width, kept, wide);
        let is_negative = if is_wide_signed { graph.bit(wide, width - 1) } else { Value::ZERO };
        let limit = self.limit(graph, is_negative);
        (graph.select(overflows, limit, low), overflows)
    }

    /// The nearest element to a sum or a difference, and whether it differs.
    pub fn saturating(self, graph: &mut Graph, op: BinaryOp, [left, right]: [Value; 2]) -> (Value, Value) {
        let result = graph.binary(op, self.width, left, right);
        let is_negative = if self.is_signed { graph.bit(right, self.width - 1) } else { Value::ZERO };
        let goes_down = if op == Add { is_negative } else { graph.not(is_negative) };
        let less = if self.is_signed { SignedLess } else { Less };
        let [grew, shrank] =
            [(left, result), (result, left)].map(|(low, high)| graph.binary(less, self.width, low, high));
        let (overflows, limit) = (graph.select(goes_down, grew, shrank), self.limit(graph, goes_down));
        (graph.select(overflows, limit, result), overflows)
    }

    /// The least element, or else the greatest.
    fn limit(self, graph: &mut Graph, is_least: Value) -> Value {
        let most = mask(self.width - u8::from(self.is_signed));
        let [least, most] = [!most & mask(self.width), most].map(|limit| graph.constant(limit));
        graph.select(is_least, least, most)
    }
}
