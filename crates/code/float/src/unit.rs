//! One operation from its inputs to its outcome, and the rules for NaNs that all functions share.

use surely_ir::float::{Event, Format, Function, Operation, Part, Rules, control};

use crate::encoding::{Float, infinity, quiet_bit};
use crate::natural::Natural;

/// The bit of an extended operand that [`Function::Widen`] sets.
pub const WAS_SUBNORMAL: u8 = 80;

/// The settings that an operation runs under.
pub struct Unit<N> {
    pub rules: Rules,
    pub control: N,
    pub rounding: N,
}

#[derive(Clone, Copy)]
pub struct Outcome<N> {
    pub result: N,
    pub events: N,
}

impl<N: Natural> Outcome<N> {
    #[inline(always)]
    pub fn exact(result: N) -> Self {
        Self { result, events: result.constant(0) }
    }

    #[inline(always)]
    pub fn with(self, event: Event, happens: N) -> Self {
        Self { events: self.events | happens << event as u8, ..self }
    }

    #[inline(always)]
    pub fn raising(self, event: Event) -> Self {
        self.with(event, self.result.constant(1))
    }
}

/// One of two outcomes. It computes both only if it has to.
#[inline(always)]
pub fn choose<N: Natural>(
    condition: N,
    then: impl FnOnce() -> Outcome<N>,
    otherwise: impl FnOnce() -> Outcome<N>,
) -> Outcome<N> {
    match condition.known() {
        Some(0) => otherwise(),
        Some(_) => then(),
        None => {
            let (then, otherwise) = (then(), otherwise());
            let result = condition.select(then.result, otherwise.result);
            Outcome { result, events: condition.select(then.events, otherwise.events) }
        }
    }
}

#[inline(always)]
fn any<N: Natural>(operands: &[Float<N>], test: impl Fn(&Float<N>) -> N) -> N {
    operands[1..].iter().fold(test(&operands[0]), |any, operand| any | test(operand))
}

/// The word for a part, and whether a guarded event happens.
pub fn perform<N: Natural>(operation: Operation, part: Part, input: impl Fn(usize) -> N) -> (N, N) {
    let Operation { function, format, rules, rounding } = operation;
    let (control, never) = (input(0), input(0).constant(0));
    let rounding = match rounding {
        Some(rounding) => control.constant(rounding as u128),
        None => (control >> control::ROUNDING).low(3),
    };
    let unit = Unit { rules, control, rounding };
    let (outcome, has_subnormal) = if let Function::FromInteger(integer) = function {
        (unit.integer_to_float(format, integer, input(1)), never)
    } else {
        let operand = |index: usize| match format {
            Format::Extended => Float::new(format, input(2 * index + 2) << 64 | input(2 * index + 1)),
            _ => Float::new(format, input(index + 1)),
        };
        match operation.data_words() / format.words() {
            1 => unit.apply(function, &[operand(0)]),
            2 => unit.apply(function, &[operand(0), operand(1)]),
            _ => unit.apply(function, &[operand(0), operand(1), operand(2)]),
        }
    };
    match part {
        Part::Low => (outcome.result.low(64), never),
        Part::High => (outcome.result >> 64, never),
        Part::Status => {
            let guards = (control >> control::GUARDS).low(Event::RoundedUp as u8);
            let is_guarded = !(outcome.with(Event::Subnormal, has_subnormal).events & guards).is(0);
            let shown = Event::STICKY | if rules == Rules::X87 { Event::RoundedUp.bit() } else { 0 };
            let old = input(1 + operation.data_words()) & control.constant(Event::STICKY.into());
            (old | outcome.events & control.constant(shown.into()), is_guarded)
        }
    }
}

impl<N: Natural> Unit<N> {
    #[inline(always)]
    pub fn follows(&self, rules: Rules) -> N {
        self.control.constant((self.rules == rules).into())
    }

    /// The outcome, and whether an operand is subnormal.
    fn apply(&self, function: Function, operands: &[Float<N>]) -> (Outcome<N>, N) {
        let (a, b) = (&operands[0], &operands[operands.len().min(2) - 1]);
        let has_nan = any(operands, |operand| operand.is_nan);
        let outcome = match function {
            Function::Compare { is_signalling } => self.compare(a, b, is_signalling),
            Function::Minimum { prefers_numbers } => self.extremum(a, b, false, prefers_numbers),
            Function::Maximum { prefers_numbers } => self.extremum(a, b, true, prefers_numbers),
            Function::MultiplyAdd => self.multiply_add(a, b, &operands[2]),
            Function::ToInteger(integer) => self.float_to_integer(a, integer),
            Function::Convert(format) => self.convert(a, format),
            Function::Widen => self.widen(a),
            Function::Quotient { is_nearest } => self.quotient(a, b, is_nearest),
            _ => choose(has_nan, || self.propagate(a.format, operands), || self.on_numbers(function, a, b)),
        };
        let has_subnormal = any(operands, |operand| operand.is_subnormal | operand.bits.bit(WAS_SUBNORMAL));
        let is_reported = match (self.rules, function) {
            (Rules::Arm | Rules::RiscV, _) | (_, Function::ToInteger(_) | Function::Widen) => false,
            (Rules::Sse, Function::RoundToIntegral { .. }) => false,
            (Rules::Sse, Function::Convert(_)) => a.format != Format::Half,
            (Rules::X87, Function::Convert(format)) => format == Format::Extended,
            _ => true,
        };
        if !is_reported {
            return (outcome, has_subnormal);
        }
        let is_outranked = has_nan | !outcome.events.low(Event::Overflow as u8).is(0);
        (outcome.with(Event::Subnormal, has_subnormal & !is_outranked), has_subnormal)
    }

    /// The functions whose result is a NaN if an operand is, on operands that are not.
    fn on_numbers(&self, function: Function, a: &Float<N>, b: &Float<N>) -> Outcome<N> {
        match function {
            Function::Add => self.add(a, b),
            Function::Subtract => self.add(a, &Float { sign: !b.sign, ..*b }),
            Function::Multiply => self.multiply(a, b),
            Function::Divide => self.divide(a, b),
            Function::SquareRoot => self.square_root(a),
            Function::RoundToIntegral { reports_inexact } => self.round_to_integral(a, reports_inexact),
            Function::Scale => self.scale(a, b),
            Function::Exponent => self.exponent(a),
            Function::Significand => self.significand(a),
            Function::Remainder { is_nearest } => self.remainder(a, b, is_nearest),
            _ => unreachable!("{function:?} has its own rules for NaNs"),
        }
    }

    fn default_nan(&self, format: Format) -> N {
        let sign = self.follows(Rules::Sse) | self.follows(Rules::X87);
        infinity(format, sign) | sign.constant(quiet_bit(format))
    }

    /// The outcome of an operation that has no meaningful result.
    pub fn invalid(&self, format: Format) -> Outcome<N> {
        Outcome::exact(self.default_nan(format)).raising(Event::Invalid)
    }

    /// The outcome in `format` when some of the operands are NaNs.
    pub fn propagate(&self, format: Format, operands: &[Float<N>]) -> Outcome<N> {
        let (first, last) = (&operands[0], &operands[operands.len() - 1]);
        let earliest = |test: fn(&Float<N>) -> N, otherwise: N| {
            operands.iter().rfold(otherwise, |later, each| test(each).select(each.special_in(format), later))
        };
        let first_nan = earliest(|operand| operand.is_nan, last.special_in(format));
        let chosen = match self.rules {
            Rules::Sse | Rules::RiscV => first_nan,
            Rules::Arm => earliest(|operand| operand.is_signalling, first_nan),
            Rules::X87 => {
                let rank = |operand: &Float<N>| operand.significand << 1 | !operand.sign;
                (last.is_nan & rank(first).less(rank(last))).select(last.special_in(format), first_nan)
            }
        };
        let is_default = self.follows(Rules::RiscV)
            | self.control.bit(control::DEFAULT_NAN)
            | any(operands, |operand| operand.is_malformed);
        let quiet = chosen | chosen.constant(quiet_bit(format));
        Outcome::exact(is_default.select(self.default_nan(format), quiet))
            .with(Event::Invalid, any(operands, |operand| operand.is_signalling))
    }
}
