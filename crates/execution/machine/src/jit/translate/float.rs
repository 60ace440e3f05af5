//! Floating point on the host's unit, where IEEE 754 leaves a processor no choice.
//!
//! That is under the default control word, and where no NaN comes out. The events are known if no operand is
//! subnormal and the result is normal or plainly zero: then only `Inexact` can happen, which most programs have
//! long since raised. All else is left to the interpreter.

use std::mem::offset_of;

use smallvec::SmallVec;
use surely_ir::float::{Event, Format, Function, Integer, Operation, Part, Rounding, Rules};
use surely_ir::{Op, Operand, Slot, mask};

use super::arithmetic::{cut, extend};
use super::frame::{BITS, Held};
use super::log;
use super::operations::guess_numbers;
use super::writer::Writer;
use crate::Value;
use crate::jit::assembler::Condition::{AboveOrEqual, Below, Disjoint, Equal, Less, NotEqual};
use crate::jit::assembler::{A, Assembler, B, Binary, CONTEXT, Float, Label, Native, Reg, Source, Unary};
use crate::jit::context::Context;
use crate::jit::site::{Doubt, Word};
use crate::value::tag;

/// The layout of a format that the host has.
#[derive(Clone, Copy)]
struct Layout {
    bytes: u8,
    precision: u64,
    /// That of infinities, with every bit set.
    top_exponent: u64,
}

impl Layout {
    fn of(format: Format) -> Option<Self> {
        let (precision, top_exponent) = (format.precision().into(), mask(format.exponent_width()));
        let layout = Self { bytes: format.width() / 8, precision, top_exponent };
        matches!(format, Format::Single | Format::Double).then_some(layout)
    }

    /// Puts in [`B`] the exponent of a number, with its sign above.
    fn exponent(self, code: &mut Native, number: impl Into<Source>) {
        code.binary(Binary::ShiftRight, self.bytes, B, number, self.precision - 1);
    }

    /// Goes to the label unless a number is a zero. It changes [`B`].
    fn unless_zero(self, code: &mut Native, number: impl Into<Source>, label: Label) {
        code.binary(Binary::ShiftLeft, self.bytes, B, number, 1);
        code.branch(NotEqual.of(self.bytes, B, 0), label);
    }
}

/// An operation that the host can do.
#[derive(Clone, Copy)]
struct Plan {
    function: Function,
    /// Of the operation's format, and of its result's.
    from: Layout,
    to: Layout,
    rounding: Rounding,
}

impl Plan {
    fn new(Operation { function, format, rules, rounding }: Operation, part: Part) -> Option<Self> {
        use Function::*;
        let (from, rounding) = (Layout::of(format)?, rounding.unwrap_or(Rounding::NearestEven));
        let is_supported = match function {
            Add | Subtract | Multiply | Divide | SquareRoot | FromInteger(Integer { fraction: 0, .. }) => {
                rounding == Rounding::NearestEven
            }
            Convert(other) => other != format && rounding == Rounding::NearestEven,
            MultiplyAdd => Native::has_multiply_add() && rounding == Rounding::NearestEven,
            Compare { .. } => true,
            RoundToIntegral { .. } | ToInteger(Integer { fraction: 0, .. }) => {
                rounding != Rounding::NearestAway
            }
            _ => false,
        };
        let to = if let Convert(other) = function { Layout::of(other)? } else { from };
        (is_supported && rules != Rules::X87 && part != Part::High).then_some(Self {
            function,
            from,
            to,
            rounding,
        })
    }
}

pub(super) fn operate(
    writer: &mut Writer<'_>,
    op: &Op,
    operation: Operation,
    part: Part,
    to: Slot,
    from: &[Slot],
) {
    // The old status, which comes last, may be a term when all else is a number.
    let varies = writer.hint().is_some_and(|seen| !matches!(seen.result, Some(Value::Number(_))));
    let are_numbers = !varies && guess_numbers(writer, op);
    let control = Operand::Slot(from[0]);
    let was_default = writer.hint().is_none_or(|seen| seen.operands[0] == Value::Number(0));
    let Some(plan) = Plan::new(operation, part).filter(|_| was_default) else {
        writer.output(to, !are_numbers);
        writer.always_retry();
        return writer.finish(Some(to), false);
    };
    if are_numbers && writer.seen(Doubt::Address).is_some() && writer.get(control).constant().is_none() {
        let held = writer.load(control);
        writer.hand_over_if(NotEqual.of(8, held.bits(), 0), Some(Doubt::Address));
        writer.frame.replace(held.words[BITS], Word::Constant(0));
    }
    let operands: SmallVec<[Held; 5]> = op.operands().map(|operand| load_bits(writer, operand)).collect();
    let (inputs, old) = operands.split_at(1 + operation.data_words());
    let events = old.first().filter(|old| !old.is_number()).map(|_| writer.frame.allocate(&mut writer.code));
    let output = writer.output(to, !are_numbers);
    inputs.iter().for_each(|operand| writer.retry_if(NotEqual.of(4, operand.head(), tag::NUMBER)));
    writer.retry_if(NotEqual.of(8, inputs[0].bits(), 0));
    let data: SmallVec<[Source; 3]> = inputs[1..].iter().map(|it| it.bits()).collect();
    let head = if let [old] = *old {
        events.into_iter().for_each(|events| find_events(writer, old, events));
        check_events(writer, plan, &data, events.map_or(old.bits(), Source::Register));
        writer.code.binary(Binary::And, 4, output.bits, old.bits(), Event::STICKY);
        old.head()
    } else {
        result(writer, plan, &data);
        log::comparison(writer, op);
        writer.code.load(8, output.bits, A);
        tag::NUMBER.into()
    };
    output.head.into_iter().for_each(|to| writer.code.load(8, to, head));
    writer.finish(Some(to), false);
}

/// Finds some events that a status is sure to have, or retries.
fn find_events(writer: &mut Writer<'_>, status: Held, events: Reg) {
    let found = writer.code.label();
    writer.code.load(8, events, status.bits());
    writer.code.branch(Equal.of(4, status.head(), tag::NUMBER), found);
    writer.retry_if(NotEqual.of(8, status.head(), CONTEXT.at(offset_of!(Context, status.value))));
    writer.code.load(8, events, CONTEXT.at(offset_of!(Context, status.events)));
    writer.code.bind(found);
}

/// An operand that keeps no register for its head, since an operation may have five.
fn load_bits(writer: &mut Writer<'_>, operand: Operand) -> Held {
    writer.frame.release_head(&mut writer.code, operand);
    writer.load(operand)
}

/// Retries if a number is subnormal or a NaN.
fn require_ordinary(writer: &mut Writer<'_>, layout: Layout, number: Source) {
    let ([is_extreme, done], retry) = ([(); 2].map(|()| writer.code.label()), writer.retry());
    layout.exponent(&mut writer.code, number);
    writer.code.binary(Binary::Add, 4, B, B, 1);
    writer.code.branch(Disjoint.of(4, B, layout.top_exponent - 1), is_extreme);
    writer.code.bind(done);
    writer.cold(|Writer { code, .. }| {
        code.bind(is_extreme);
        code.binary(Binary::ShiftLeft, 8, B, number, 65 - layout.precision);
        code.branch(NotEqual.of(8, B, 0), retry);
        code.jump(done);
    });
}

/// Computes in [`A`], and retries where the host's answer would not be the guest's. A NaN may be the host's own.
fn compute(writer: &mut Writer<'_>, Plan { function, from, to, rounding }: Plan, data: &[Source]) {
    let op = match function {
        Function::Add => Float::Add,
        Function::Subtract => Float::Subtract,
        Function::Multiply => Float::Multiply,
        Function::Divide => Float::Divide,
        Function::SquareRoot => Float::SquareRoot,
        Function::MultiplyAdd => Float::MultiplyAdd,
        Function::Convert(_) => Float::Convert,
        Function::RoundToIntegral { .. } => Float::Round(rounding),
        Function::Compare { .. } => {
            data.iter().for_each(|&number| require_ordinary(writer, from, number));
            Float::Order
        }
        Function::FromInteger(Integer { width, is_signed, .. }) => {
            extend(&mut writer.code, A, data[0], if is_signed { width } else { 64 });
            if !is_signed && width == 64 {
                writer.retry_if(Less.of(8, A, 0));
            }
            return writer.code.float(Float::FromInteger, to.bytes, A, &[A.into()]);
        }
        Function::ToInteger(Integer { width, is_signed, .. }) => {
            // Even rounded up, its magnitude is then below half of the range.
            let most_bits = u64::from(width) - 1 - u64::from(rounding != Rounding::TowardZero);
            from.exponent(&mut writer.code, data[0]);
            if is_signed {
                writer.code.binary(Binary::And, 4, B, B, from.top_exponent);
            }
            writer.retry_if(AboveOrEqual.of(4, B, from.top_exponent / 2 + most_bits));
            let mut whole = data[0];
            if rounding != Rounding::TowardZero {
                writer.code.float(Float::Round(rounding), from.bytes, A, data);
                whole = A.into();
            }
            writer.code.float(Float::Truncate, from.bytes, A, &[whole]);
            return cut(&mut writer.code, A, A, width);
        }
        _ => unreachable!("{function:?} has no plan"),
    };
    writer.code.float(op, to.bytes, A, data);
}

fn result(writer: &mut Writer<'_>, plan: Plan, data: &[Source]) {
    compute(writer, plan, data);
    if !matches!(plan.function, Function::Compare { .. } | Function::FromInteger(_) | Function::ToInteger(_))
    {
        plan.to.exponent(&mut writer.code, A);
        writer.code.binary(Binary::Add, 4, B, B, 1);
        writer.retry_if(Disjoint.of(4, B, plan.to.top_exponent));
    }
}

/// Retries unless the operation adds nothing to the `old` events.
fn check_events(writer: &mut Writer<'_>, plan: Plan, data: &[Source], old: Source) {
    use Function::*;
    if !matches!(plan.function, FromInteger(_)) {
        data.iter().for_each(|&number| require_ordinary(writer, plan.from, number));
    }
    if let Compare { .. } | RoundToIntegral { reports_inexact: false } = plan.function {
        return;
    }
    compute(writer, plan, data);
    let ([is_extreme, may_be_new, done], retry) = ([(); 3].map(|()| writer.code.label()), writer.retry());
    if !matches!(plan.function, FromInteger(_) | ToInteger(_) | RoundToIntegral { .. }) {
        // A result with the least exponent may have been tiny before it was rounded.
        plan.to.exponent(&mut writer.code, A);
        writer.code.binary(Binary::Subtract, 4, B, B, 2);
        writer.code.binary(Binary::And, 4, B, B, plan.to.top_exponent);
        writer.code.branch(AboveOrEqual.of(4, B, plan.to.top_exponent - 2), is_extreme);
    }
    writer.code.branch(Disjoint.of(4, old, Event::Inexact.bit()), may_be_new);
    writer.code.bind(done);
    writer.cold(|Writer { code, .. }| {
        code.bind(is_extreme);
        require_exact_zero(code, plan, data, [done, retry]);
        code.bind(may_be_new);
        require_exact(code, plan, data, retry);
        code.jump(done);
    });
}

/// Goes to `done` if [`A`] is a zero that no rounding has made, and else retries.
fn require_exact_zero(code: &mut Native, plan: Plan, data: &[Source], [done, retry]: [Label; 2]) {
    plan.to.unless_zero(code, A, retry);
    let factors = match plan.function {
        Function::Add | Function::Subtract => return code.jump(done),
        Function::MultiplyAdd => {
            plan.from.unless_zero(code, data[2], retry);
            &data[..2]
        }
        Function::Multiply => data,
        _ => &data[..1],
    };
    for &factor in factors {
        let next = code.label();
        plan.from.unless_zero(code, factor, next);
        code.jump(done);
        code.bind(next);
    }
    code.jump(retry);
}

/// Retries unless the result in [`A`] is plainly exact.
fn require_exact(
    code: &mut Native,
    Plan { function, from, to, rounding }: Plan,
    data: &[Source],
    retry: Label,
) {
    let require = |code: &mut Native, op: Float, operands: &[Source], expected: Source| {
        code.float(op, from.bytes, B, operands);
        code.branch(NotEqual.of(from.bytes, B, expected), retry);
    };
    let result = Source::Register(A);
    match function {
        // Of these two differences, the one from the greater operand is computed exactly.
        Function::Add => {
            require(code, Float::Subtract, &[result, data[0]], data[1]);
            require(code, Float::Subtract, &[result, data[1]], data[0]);
        }
        Function::Subtract => {
            require(code, Float::Subtract, &[data[0], result], data[1]);
            require(code, Float::Add, &[result, data[1]], data[0]);
        }
        Function::Multiply => require_short_factors(code, from, [data[1], data[0]], retry),
        Function::Divide | Function::SquareRoot => {
            let factors = [data.get(1).copied().unwrap_or(result), result];
            require(code, Float::Multiply, &factors, data[0]);
            require_short_factors(code, from, factors, retry);
        }
        Function::Convert(_) => require(code, Float::Convert, &[result], data[0]),
        Function::RoundToIntegral { .. } | Function::ToInteger(_) => {
            require(code, Float::Round(rounding), data, data[0]);
        }
        Function::FromInteger(Integer { width, is_signed, .. }) => {
            extend(code, A, data[0], if is_signed { width } else { 64 });
            code.binary(Binary::Add, 8, A, A, 1 << to.precision);
            code.branch(AboveOrEqual.of(8, A, 2 << to.precision), retry);
        }
        _ => code.jump(retry),
    }
}

/// Retries unless two normal numbers have so few digits that their product has them all. Only the second may be [`A`].
fn require_short_factors(code: &mut Native, layout: Layout, factors: [Source; 2], retry: Label) {
    let scratch: [Reg; 2] = [B, A];
    for (zeros, factor) in scratch.into_iter().zip(factors) {
        code.binary(Binary::Or, 8, zeros, factor, 1 << (layout.precision - 1));
        code.unary(Unary::TrailingZeros, zeros, zeros);
    }
    code.binary(Binary::Add, 4, A, A, B);
    code.branch(Below.of(4, A, layout.precision), retry);
}
