//! Moving bits about, so that what a write puts in part of a register is what a read finds there.

use surely_ir::{BinaryOp, Width, mask, sign_extend};

use super::{Graph, Node, Value, natural_width};

impl Graph {
    /// `width` bits of `from`, starting at bit `low`.
    #[inline]
    pub fn extract(&mut self, from: Value, low: u8, width: Width) -> Value {
        if low == 0 && self.fits(from, width) { from } else { self.extract_part(from, low, width) }
    }

    fn extract_part(&mut self, from: Value, low: u8, width: Width) -> Value {
        let possible = self.possible(from) >> low & mask(width);
        if possible == 0 {
            return Value::ZERO;
        }
        let end = low + width;
        match self.node(from) {
            Node::Constant(_) => self.constant(possible),
            Node::Extract { from, low: skipped, width: kept } => {
                self.extract(from, skipped + low, width.min(kept - low))
            }
            Node::Concat { low: part, low_width, .. } if end <= low_width => self.extract(part, low, width),
            Node::Concat { high, low_width, .. } if low >= low_width => {
                self.extract(high, low - low_width, width)
            }
            Node::Concat { high, low: part, low_width, .. } => {
                let high = self.extract(high, 0, end - low_width);
                let part = self.extract(part, low, low_width - low);
                self.concat(high, part, low_width - low, width)
            }
            Node::SignExtend { from, from_width, .. } if end <= from_width => self.extract(from, low, width),
            Node::SignExtend { from, from_width, .. } if low == 0 => {
                self.sign_extend(from, from_width, width)
            }
            Node::SignExtend { from, from_width, width: whole }
                if low >= from_width && end <= whole && width == from_width =>
            {
                self.sign_fill(from, width)
            }
            Node::Binary(op @ (BinaryOp::Add | BinaryOp::Subtract | BinaryOp::Multiply), _, left, right)
                if low == 0 && self.narrows_freely(left, width) && self.narrows_freely(right, width) =>
            {
                let (left, right) = (self.extract(left, 0, width), self.extract(right, 0, width));
                self.binary(op, width, left, right)
            }
            _ => self.number(Node::Extract { from, low, width }, possible),
        }
    }

    /// Whether taking the low `width` bits needs no operation.
    fn narrows_freely(&self, value: Value, width: Width) -> bool {
        match self.node(value) {
            Node::Constant(_) => true,
            Node::SignExtend { from_width, .. } => from_width == width,
            _ => self.fits(value, width),
        }
    }

    pub fn bit(&mut self, from: Value, index: u8) -> Value {
        self.extract(from, index, 1)
    }

    pub fn sign_extend(&mut self, from: Value, from_width: Width, width: Width) -> Value {
        if from_width == width || self.possible(from) >> (from_width - 1) == 0 {
            return from;
        }
        match self.node(from) {
            Node::Constant(number) => self.constant(sign_extend(number, from_width) as u64 & mask(width)),
            Node::SignExtend { from, from_width, .. } => self.sign_extend(from, from_width, width),
            _ => self.number(Node::SignExtend { from, from_width, width }, mask(width)),
        }
    }

    /// `width` copies of the sign of a number of that width.
    pub fn sign_fill(&mut self, from: Value, width: Width) -> Value {
        self.with_constant(BinaryOp::SignedShiftRight, width, from, (width - 1).into())
    }

    /// `high << low_width | low`, which has `width` bits in all.
    pub fn concat(&mut self, high: Value, low: Value, low_width: Width, width: Width) -> Value {
        if high == Value::ZERO {
            return low;
        }
        let possible = self.possible(high) << low_width | self.possible(low);
        match (self.node(high), self.node(low)) {
            (Node::Constant(_), Node::Constant(_)) => self.constant(possible),
            (
                Node::Extract { from, low: middle, width: rest },
                Node::Extract { from: same, low: start, width: kept },
            ) if from == same && kept == low_width && start + kept == middle => {
                self.extract(from, start, kept + rest)
            }
            _ => self.number(Node::Concat { high, low, low_width, width }, possible),
        }
    }

    /// Parts of one width side by side, the least significant first.
    pub fn join(&mut self, parts: &[Value], width: Width) -> Value {
        let Some((first, rest)) = parts.split_first() else { return Value::ZERO };
        rest.iter()
            .zip(1..)
            .fold(*first, |low, (high, count)| self.concat(*high, low, count * width, (count + 1) * width))
    }

    /// `whole`, which has `whole_width` bits, with `width` of them from `low` on replaced.
    pub fn insert(&mut self, whole: Value, whole_width: Width, part: Value, low: u8, width: Width) -> Value {
        let (mut result, end) = (part, low + width);
        if low > 0 {
            let below = self.extract(whole, 0, low);
            result = self.concat(part, below, low, end);
        }
        if end < whole_width {
            let above = self.extract(whole, end, whole_width - end);
            result = self.concat(above, result, end, whole_width);
        }
        result
    }

    pub fn select(&mut self, condition: Value, then: Value, otherwise: Value) -> Value {
        match (condition, then, otherwise) {
            (Value::ZERO, ..) => otherwise,
            (Value::ONE, ..) => then,
            _ if then == otherwise => then,
            (_, Value::ONE, Value::ZERO) => condition,
            _ => {
                let possible = self.possible(then) | self.possible(otherwise);
                self.number(
                    Node::Select { width: natural_width(possible), condition, then, otherwise },
                    possible,
                )
            }
        }
    }

    /// The choice that the bits of `index` from `low` on pick. Their number is a power of two.
    pub fn pick(&mut self, choices: &[Value], index: Value, low: u8) -> Value {
        if let [only] = *choices {
            return only;
        }
        let (first, second) = choices.split_at(choices.len() / 2);
        let is_second = self.bit(index, low + first.len().ilog2() as u8);
        let [first, second] = [first, second].map(|half| self.pick(half, index, low));
        self.select(is_second, second, first)
    }

    /// `by` is less than `width`.
    pub fn rotate_right(&mut self, value: Value, width: Width, by: u8) -> Value {
        if by == 0 {
            return value;
        }
        let (high, low) = (self.extract(value, 0, by), self.extract(value, by, width - by));
        self.concat(high, low, width - by, width)
    }

    /// The 64 bits that start at bit `low` of these lanes, with zeros on both sides of them.
    pub fn window(&mut self, lanes: &[Value], low: i64) -> Value {
        let lane = |index: i64| usize::try_from(index).ok().and_then(|index| lanes.get(index).copied());
        let [first, second] = [0, 1].map(|next| lane(low.div_euclid(64) + next).unwrap_or(Value::ZERO));
        match low.rem_euclid(64) as u8 {
            0 => first,
            skip => {
                let (low, high) = (self.extract(first, skip, 64 - skip), self.extract(second, 0, skip));
                self.concat(high, low, 64 - skip, 64)
            }
        }
    }

    pub fn shift_lanes_right(&mut self, lanes: [Value; 2], count: u64) -> [Value; 2] {
        [0, 64].map(|low| self.window(&lanes, low + count.min(128) as i64))
    }

    pub fn shift_lanes_left(&mut self, lanes: [Value; 2], count: u64) -> [Value; 2] {
        [0, 64].map(|low| self.window(&lanes, low - count.min(128) as i64))
    }
}
