//! A boolean circuit in which equal gates are shared and constants never reach a gate.

use std::array::from_fn;
use std::ops::Not;

use rustc_hash::FxHashMap;

/// The output of a gate, or its negation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Bit(u32);

impl Bit {
    pub(crate) const FALSE: Self = Self(0);
    pub(crate) const TRUE: Self = Self(1);

    pub(crate) fn constant(value: bool) -> Self {
        Self(value.into())
    }

    pub(super) fn of_gate(gate: usize) -> Self {
        Self((gate as u32) << 1)
    }

    /// The gate's place in its circuit.
    pub fn gate(self) -> usize {
        (self.0 >> 1) as usize
    }

    /// Whether the gate's output is flipped.
    pub fn is_negated(self) -> bool {
        self.0 & 1 == 1
    }

    pub(crate) fn negated_if(self, negate: bool) -> Self {
        Self(self.0 ^ u32::from(negate))
    }

    /// Its value in many runs at once, given those of the gates.
    #[inline]
    pub fn read<const N: usize>(self, values: &[[u64; N]]) -> [u64; N] {
        let (lanes, flips) = (&values[self.gate()], u64::from(self.is_negated()).wrapping_neg());
        from_fn(|word| lanes[word] ^ flips)
    }

    fn plain(self) -> Self {
        Self(self.0 & !1)
    }
}

impl Not for Bit {
    type Output = Self;

    fn not(self) -> Self {
        self.negated_if(true)
    }
}

/// One gate of a circuit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Gate {
    /// A free bit or, as gate 0, the constant false.
    Input,
    /// Whether both are true.
    And([Bit; 2]),
    /// Whether they differ.
    Xor([Bit; 2]),
    /// The second if the first, otherwise the third.
    Select([Bit; 3]),
    /// Whether at least two are true.
    Majority([Bit; 3]),
}

impl Gate {
    pub(super) fn operands(&self) -> &[Bit] {
        match self {
            Self::Input => &[],
            Self::And(operands) | Self::Xor(operands) => operands,
            Self::Select(operands) | Self::Majority(operands) => operands,
        }
    }

    /// The outputs in many runs at once, one for each bit of the words. An input counts as false.
    #[inline]
    pub fn apply<const N: usize>(self, read: impl Fn(Bit) -> [u64; N]) -> [u64; N] {
        match self {
            Self::Input => [0; N],
            Self::And([a, b]) => {
                let (a, b) = (read(a), read(b));
                from_fn(|at| a[at] & b[at])
            }
            Self::Xor([a, b]) => {
                let (a, b) = (read(a), read(b));
                from_fn(|at| a[at] ^ b[at])
            }
            Self::Select([a, b, c]) => {
                let (a, b, c) = (read(a), read(b), read(c));
                from_fn(|at| a[at] & b[at] | !a[at] & c[at])
            }
            Self::Majority([a, b, c]) => {
                let (a, b, c) = (read(a), read(b), read(c));
                from_fn(|at| a[at] & b[at] | c[at] & (a[at] | b[at]))
            }
        }
    }
}

/// The gates that the `roots` depend on, oldest first, without the constant.
pub(super) fn cone(gates: &[Gate], roots: &[Bit]) -> impl Iterator<Item = Bit> + use<> {
    let mut is_needed = vec![false; gates.len()];
    roots.iter().for_each(|root| is_needed[root.gate()] = true);
    for (index, gate) in gates.iter().enumerate().rev() {
        if is_needed[index] {
            gate.operands().iter().for_each(|operand| is_needed[operand.gate()] = true);
        }
    }
    (1..gates.len()).filter(move |&index| is_needed[index]).map(Bit::of_gate)
}

/// The gates, each after its operands. Gate 0 is the constant false.
///
/// Each input has a hint, a value that we would like it to keep, and each gate is simulated on the hints.
pub(super) struct Gates {
    gates: Vec<Gate>,
    hints: Vec<bool>,
    shared: FxHashMap<Gate, Bit>,
}

impl Gates {
    pub fn new() -> Self {
        Self { gates: vec![Gate::Input], hints: vec![false], shared: FxHashMap::default() }
    }

    pub fn len(&self) -> usize {
        self.gates.len()
    }

    pub fn get(&self, bit: Bit) -> Gate {
        self.gates[bit.gate()]
    }

    /// The bit's value when every input takes its hint.
    pub fn hint(&self, bit: Bit) -> bool {
        self.hints[bit.gate()] != bit.is_negated()
    }

    pub fn cone(&self, roots: &[Bit]) -> impl Iterator<Item = Bit> + use<> {
        cone(&self.gates, roots)
    }

    /// The value of each gate when the `chosen` inputs or negations are true, and the others take their hints.
    pub fn run(&self, chosen: &[Bit]) -> Vec<bool> {
        let mut values = self.hints.clone();
        chosen.iter().for_each(|bit| values[bit.gate()] = !bit.is_negated());
        for (index, gate) in self.gates.iter().enumerate().filter(|(_, gate)| **gate != Gate::Input) {
            values[index] = gate.apply(|bit| [u64::from(values[bit.gate()] != bit.is_negated())]) == [1];
        }
        values
    }

    fn push(&mut self, gate: Gate, hint: bool) -> Bit {
        self.gates.push(gate);
        self.hints.push(hint);
        Bit::of_gate(self.gates.len() - 1)
    }

    fn share(&mut self, gate: Gate, hint: bool) -> Bit {
        if let Some(&bit) = self.shared.get(&gate) {
            return bit;
        }
        let bit = self.push(gate, hint);
        self.shared.insert(gate, bit);
        bit
    }

    pub fn input(&mut self, hint: bool) -> Bit {
        self.push(Gate::Input, hint)
    }

    pub fn and(&mut self, a: Bit, b: Bit) -> Bit {
        let (a, b) = (a.min(b), a.max(b));
        if a == Bit::FALSE || a == !b {
            Bit::FALSE
        } else if a == Bit::TRUE || a == b {
            b
        } else {
            self.share(Gate::And([a, b]), self.hint(a) && self.hint(b))
        }
    }

    pub fn or(&mut self, a: Bit, b: Bit) -> Bit {
        !self.and(!a, !b)
    }

    pub fn xor(&mut self, a: Bit, b: Bit) -> Bit {
        let negate = a.is_negated() != b.is_negated();
        let (a, b) = (a.min(b).plain(), a.max(b).plain());
        let plain = match self.get(b) {
            _ if a == b => Bit::FALSE,
            _ if a == Bit::FALSE => b,
            Gate::Xor([same, other] | [other, same]) if same == a => other,
            _ => self.share(Gate::Xor([a, b]), self.hint(a) != self.hint(b)),
        };
        plain.negated_if(negate)
    }

    pub fn select(&mut self, condition: Bit, then: Bit, otherwise: Bit) -> Bit {
        let (then, otherwise) = if condition.is_negated() { (otherwise, then) } else { (then, otherwise) };
        let condition = condition.plain();
        if condition == Bit::FALSE || then == otherwise {
            otherwise
        } else if then == !otherwise {
            self.xor(condition, otherwise)
        } else if then == Bit::TRUE || then == condition {
            self.or(condition, otherwise)
        } else if then == Bit::FALSE || then == !condition {
            self.and(!condition, otherwise)
        } else if otherwise == Bit::TRUE || otherwise == !condition {
            self.or(!condition, then)
        } else if otherwise == Bit::FALSE || otherwise == condition {
            self.and(condition, then)
        } else {
            let negate = then.is_negated();
            let (then, otherwise) = (then.plain(), otherwise.negated_if(negate));
            let hint = self.hint(if self.hint(condition) { then } else { otherwise });
            self.share(Gate::Select([condition, then, otherwise]), hint).negated_if(negate)
        }
    }

    /// Whether at least two of the three are true: an adder's carry.
    pub fn majority(&mut self, a: Bit, b: Bit, c: Bit) -> Bit {
        let mut operands = [a, b, c];
        operands.sort_unstable();
        let negate = operands[0].is_negated();
        let [a, b, c] = operands.map(|bit| bit.negated_if(negate));
        let plain = if a == Bit::FALSE {
            self.and(b, c)
        } else if a == b || b == c {
            b
        } else if a == !b {
            c
        } else if b == !c {
            a
        } else {
            let votes = [a, b, c].into_iter().filter(|&bit| self.hint(bit)).count();
            self.share(Gate::Majority([a, b, c]), votes >= 2)
        };
        plain.negated_if(negate)
    }
}
