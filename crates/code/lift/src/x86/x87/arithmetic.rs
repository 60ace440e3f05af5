//! The x87 instructions that compute.

use surely_ir::BinaryOp::{self, And, Equal, Xor};
use surely_ir::float::{
    Event, Format, Function, Operation, Rounding, Rules, Transcendental, control, quotient,
};

use crate::graph::Value;
use crate::pcode::{FloatUnit, Lanes};
use crate::x86::Instruction;
use crate::x86::flags::Flag;

const SIGN: u8 = 15;
const TOP_EXPONENT: u64 = 0x7fff;

/// One, log₂10, log₂e, π, log₁₀2, ln 2 and zero: the exponent, and the significand rounded toward zero,
/// to the nearest and up.
const CONSTANTS: [(u64, u64, [u64; 2]); 7] = [
    (0x3fff, 1 << 63, [0, 0]),
    (0x4000, 0xd49a_784b_cd1b_8afe, [0, 1]),
    (0x3fff, 0xb8aa_3b29_5c17_f0bb, [1, 1]),
    (0x4000, 0xc90f_daa2_2168_c234, [1, 1]),
    (0x3ffd, 0x9a20_9a84_fbcf_f798, [1, 1]),
    (0x3ffe, 0xb172_17f7_d1cf_79ab, [1, 1]),
    (0, 0, [0, 0]),
];

/// Where the result of a comparison goes.
#[derive(Clone, Copy)]
pub enum Report {
    Conditions,
    Flags,
}

/// What a register holds. A malformed number is none of these.
pub struct Class {
    pub is_zero: Value,
    pub is_subnormal: Value,
    pub is_normal: Value,
    pub is_infinite: Value,
    pub is_nan: Value,
}

impl Instruction<'_, '_> {
    fn compute(&mut self, function: Function, operands: &[Lanes]) -> Lanes {
        self.compute_with(None, function, Format::Extended, operands.as_flattened())
    }

    /// An operation whose events go to the status word. C1 says whether it rounded up.
    pub fn compute_with(
        &mut self,
        rounding: Option<Rounding>,
        function: Function,
        format: Format,
        data: &[Value],
    ) -> Lanes {
        let unit = FloatUnit { rounding, ..self.layout.x87.unit };
        let (result, events) =
            (self.code.float_words(unit, function, format, data), self.code.get(unit.status));
        let rounded_up = self.code.graph.bit(events, Event::RoundedUp as u8);
        self.set_c1(rounded_up);
        result
    }

    /// An operation that needs no settings and reports no events.
    pub fn quietly(&mut self, function: Function, format: Format, data: &[Value]) -> Lanes {
        let operation = Operation { function, format, rules: Rules::X87, rounding: None };
        self.code.graph.float_result(operation, Value::ZERO, data)
    }

    /// The eight operations on the top and another number, by their opcode's extension.
    pub fn operate(&mut self, extension: u8, other: Lanes, target: usize) {
        let function = match extension {
            0 => Function::Add,
            1 => Function::Multiply,
            2 | 3 => return self.compare_top(other, true, Report::Conditions, usize::from(extension - 2)),
            4 | 5 => Function::Subtract,
            _ => Function::Divide,
        };
        let top = self.st(0);
        let result =
            self.compute(function, &if matches!(extension, 5 | 7) { [other, top] } else { [top, other] });
        self.set_st(target, result);
        self.undefine_conditions();
    }

    /// Applies a function to the topmost `count` numbers.
    pub fn replace_top(&mut self, function: Function, count: usize) {
        let operands: Vec<_> = (0..count).map(|index| self.st(index)).collect();
        let result = self.compute(function, &operands);
        self.set_st(0, result);
        self.undefine_conditions();
    }

    /// The last bits of the result are drawn.
    pub fn approximate(&mut self, function: Transcendental) {
        let (unit, function) = (self.layout.x87.unit, Function::Approximate(function));
        let operation = Operation { function, format: Format::Extended, rules: Rules::X87, rounding: None };
        let operands: Vec<_> = (0..operation.data_words() / 2).map(|index| self.st(index)).collect();
        let (mode, status) = (self.code.get(unit.control), self.code.get(unit.status));
        // Whether it counts as exact says nothing of which result it is.
        let [for_result, for_status] = [(); 2].map(|()| {
            let choice = self.undefined(2);
            self.code.graph.insert(mode, control::WIDTH, choice, control::CHOICE, 2)
        });
        let status = self.code.graph.float(operation, for_status, status, operands.as_flattened()).status;
        let result = self.code.graph.float_result(operation, for_result, operands.as_flattened());
        self.code.set(unit.status, status);
        self.set_st(operands.len() - 1, result);
        self.pop_times(operands.len() - 1);
        self.undefine_c1();
        self.undefine_conditions();
    }

    pub fn compare_top(&mut self, other: Lanes, is_signalling: bool, report: Report, pops: usize) {
        let top = self.st(0);
        let [order, _] = self.compute(Function::Compare { is_signalling }, &[top, other]);
        match report {
            Report::Conditions => {
                let conditions = self.order_flags(order);
                self.set_conditions(conditions);
            }
            Report::Flags => {
                self.set_order_flags(order);
                // The manuals have it cleared, but Intel's processors leave it.
                self.undefine_c1();
            }
        }
        self.pop_times(pops);
    }

    pub fn change_sign(&mut self, clears: bool) {
        let [significand, head] = self.st(0);
        let (op, bits) = if clears { (And, TOP_EXPONENT) } else { (Xor, 1 << SIGN) };
        let head = self.code.graph.with_constant(op, 16, head, bits);
        self.set_st(0, [significand, head]);
        self.moved();
    }

    pub fn push_constant(&mut self, index: usize) {
        let (exponent, truncated, [nearest, up]) = CONSTANTS[index];
        let mut significands = [truncated; 4];
        significands[Rounding::NearestEven as usize] += nearest;
        significands[Rounding::Up as usize] += up;
        let mode = self.code.get(self.layout.x87.unit.control);
        let graph = &mut self.code.graph;
        let rounding = graph.extract(mode, control::ROUNDING, 2);
        let number = [graph.look_up(rounding, 2, &significands), graph.constant(exponent)];
        self.push(number);
        self.moved();
    }

    /// `fxtract`.
    pub fn split_top(&mut self) {
        let number = self.st(0);
        let significand = self.quietly(Function::Significand, Format::Extended, &number);
        self.replace_top(Function::Exponent, 1);
        self.push(significand);
    }

    /// `fprem` and `fprem1`.
    pub fn partial_remainder(&mut self, is_nearest: bool) {
        let operands = [self.st(0), self.st(1)];
        let [step, _] =
            self.quietly(Function::Quotient { is_nearest }, Format::Extended, operands.as_flattened());
        self.replace_top(Function::Remainder { is_nearest }, 2);
        let [is_partial, is_meaningless] =
            [quotient::PARTIAL, quotient::MEANINGLESS].map(|bit| self.code.graph.bit(step, bit));
        let [c1, c3, c0] = [0, 1, 2].map(|bit| {
            let (digit, unknown) = (self.code.graph.bit(step, bit), self.undefined(1));
            self.code.graph.select(is_meaningless, unknown, digit)
        });
        self.set_conditions([c0, is_partial, c3]);
        self.set_c1(c1);
    }

    /// `fcmovb`, `fcmove`, `fcmovbe` and `fcmovu`, or their opposites.
    pub fn move_if(&mut self, test: u8, is_negated: bool, index: usize) {
        let flags: &[_] = match test {
            0 => &[Flag::Carry],
            1 => &[Flag::Zero],
            2 => &[Flag::Carry, Flag::Zero],
            _ => &[Flag::Parity],
        };
        let holds = flags.iter().fold(Value::ZERO, |any, flag| {
            let flag = self.flag(*flag);
            self.code.graph.or(any, flag)
        });
        let (top, other) = (self.st(0), self.st(index));
        let (then, otherwise) = if is_negated { (top, other) } else { (other, top) };
        let chosen = [0, 1].map(|word| self.code.graph.select(holds, then[word], otherwise[word]));
        self.set_st(0, chosen);
        self.undefine_conditions();
    }

    pub fn classify(&mut self, index: usize) -> Class {
        let [significand, head] = self.contents(index);
        let graph = &mut self.code.graph;
        let exponent = graph.extract(head, 0, SIGN);
        let [is_least, is_top] = [0, TOP_EXPONENT].map(|edge| graph.with_constant(Equal, 16, exponent, edge));
        let [is_blank, is_round] = [0, 1 << 63].map(|bits| graph.with_constant(Equal, 64, significand, bits));
        let (is_edge, leads) = (graph.or(is_least, is_top), graph.bit(significand, 63));
        let is_special = graph.and(is_top, leads);
        let mut but_not = |holds, fails| graph.binary(BinaryOp::Less, 1, fails, holds);
        let (is_subnormal, is_normal, is_nan) =
            (but_not(is_least, is_blank), but_not(leads, is_edge), but_not(is_special, is_round));
        Class {
            is_zero: graph.and(is_least, is_blank),
            is_subnormal,
            is_normal,
            is_infinite: graph.and(is_top, is_round),
            is_nan,
        }
    }

    /// `fxam`.
    pub fn examine(&mut self) {
        let Class { is_zero, is_subnormal, is_normal, is_infinite, is_nan } = self.classify(0);
        let (is_occupied, [_, head]) = (self.is_occupied(0), self.contents(0));
        let graph = &mut self.code.graph;
        let classes: [(&[_], _); 3] = [
            (&[is_nan, is_infinite], Value::ONE),
            (&[is_normal, is_infinite, is_subnormal], Value::ZERO),
            (&[is_zero, is_subnormal], Value::ONE),
        ];
        let conditions = classes.map(|(classes, if_empty)| {
            let any = classes.iter().fold(Value::ZERO, |any, class| graph.or(any, *class));
            graph.select(is_occupied, any, if_empty)
        });
        let sign = graph.bit(head, SIGN);
        self.set_conditions(conditions);
        self.set_c1(sign);
    }
}
