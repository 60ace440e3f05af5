//! NEON's arithmetic on singles, which ignores the modes in `fpscr`.

use surely_ir::BinaryOp::Xor;
use surely_ir::float::{Format, Function, Integer, Operation, Order, Rounding, control};

use super::{RIGHT, TARGET};
use crate::arm::Instruction;
use crate::arm::registers::UNIT;
use crate::arm_family::FLUSHING;
use crate::graph::Value;
use crate::pcode::Result;

/// The manual's `StandardFPSCRValue`.
const STANDARD: u64 = 1 << control::DEFAULT_NAN | 1 << FLUSHING[0] | 1 << FLUSHING[1];

impl Instruction<'_, '_> {
    fn standard(&mut self, function: Function, data: &[Value]) -> Value {
        let rounding = matches!(function, Function::ToInteger(_)).then_some(Rounding::TowardZero);
        let operation = Operation { function, format: Format::Single, rules: UNIT.rules, rounding };
        let (control, status) = (self.code.graph.constant(STANDARD), self.code.get(UNIT.status));
        let outcome = self.code.graph.float(operation, control, status, data);
        self.code.set(UNIT.status, outcome.status);
        outcome.words[0]
    }

    fn magnitude_if(&mut self, letter: char, single: Value) -> Value {
        self.code.graph.extract(single, 0, if self.is_set(letter) { 31 } else { 32 })
    }

    fn negated_single_if(&mut self, letter: char, single: Value) -> Value {
        self.code.graph.with_constant(Xor, 32, single, u64::from(self.field(letter)) << 31)
    }

    /// `x` takes the results' magnitudes. With `w` they are added to the target or, if it is set, subtracted.
    pub fn singles(&mut self, function: Function) -> Result {
        let mut results = self.elements(TARGET, self.size(), 32)?;
        for (target, pair) in results.iter_mut().zip(self.pairs(32)?) {
            let result = self.standard(function, &pair);
            *target = if self.optional('w').is_some() {
                let terms = [*target, self.negated_single_if('w', result)];
                self.standard(Function::Add, &terms)
            } else {
                self.magnitude_if('x', result)
            };
        }
        self.set_elements(TARGET, &results, 32)
    }

    /// The maxima or, if `o` is set, the minima.
    pub fn extreme_singles(&mut self) -> Result {
        let functions =
            [Function::Maximum { prefers_numbers: false }, Function::Minimum { prefers_numbers: false }];
        self.singles(functions[self.field('o') as usize])
    }

    /// `o` negates the products.
    pub fn fused_singles(&mut self) -> Result {
        let mut results = self.elements(TARGET, self.size(), 32)?;
        for (target, [left, right]) in results.iter_mut().zip(self.pairs(32)?) {
            let operands = [self.negated_single_if('o', left), right, *target];
            *target = self.standard(Function::MultiplyAdd, &operands);
        }
        self.set_elements(TARGET, &results, 32)
    }

    /// All ones where the operands, or with `x` their magnitudes, are in one of these orders.
    pub fn compare_singles(&mut self, orders: &[Order]) -> Result {
        let function = Function::Compare { is_signalling: orders != [Order::Equal] };
        let compare = |it: &mut Self, pair: [Value; 2]| {
            let operands = pair.map(|single| it.magnitude_if('x', single));
            let (found, graph) = (it.standard(function, &operands), &mut it.code.graph);
            let holds = orders.iter().fold(Value::ZERO, |so_far, order| {
                let is_found = graph.bit(found, *order as u8);
                graph.or(so_far, is_found)
            });
            graph.sign_extend(holds, 1, 32)
        };
        let results: Vec<_> = self.pairs(32)?.into_iter().map(|pair| compare(self, pair)).collect();
        self.set_elements(TARGET, &results, 32)
    }

    /// From fixed point or, if `o` is set, to it.
    pub fn convert_singles(&mut self, fraction: u8) -> Result {
        let integer = Integer { width: 32, is_signed: !self.is_set('u'), fraction };
        let function = if self.is_set('o') { Function::ToInteger } else { Function::FromInteger }(integer);
        let mut elements = self.elements(RIGHT, self.size(), 32)?;
        elements.iter_mut().for_each(|element| *element = self.standard(function, &[*element]));
        self.set_elements(TARGET, &elements, 32)
    }
}
