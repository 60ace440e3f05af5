//! Results and exceptions against `rustc_apfloat`, in every rounding mode.

use std::cmp::Ordering;

use fastrand::Rng;
use rustc_apfloat::ieee::{Double, Half, Quad, Single, X87DoubleExtended};
use rustc_apfloat::{Float, FloatConvert, Round, Status, StatusAnd};
use surely_float::evaluate;
use surely_ir::float::{Event, Format, Function, Operation, Order, Part, Rules, control};
use surely_ir::{mask, sign_extend};

use crate::generate::{functions, inputs, operands, rounds};

/// In the order of [`surely_ir::float::Rounding`].
const MODES: [Round; 5] = [
    Round::NearestTiesToEven,
    Round::TowardZero,
    Round::TowardNegative,
    Round::TowardPositive,
    Round::NearestTiesToAway,
];

/// The bits, unless they are a NaN.
type Expected = StatusAnd<Option<u128>>;

fn bits<F: Float>(outcome: StatusAnd<F>) -> Expected {
    outcome.map(|number| (!number.is_nan()).then(|| number.to_bits()))
}

fn convert<F: Float + FloatConvert<T>, T: Float>(number: F, mode: Round) -> Expected {
    bits::<T>(number.convert_r(mode, &mut false))
}

trait Reference:
    FloatConvert<Half>
    + FloatConvert<Single>
    + FloatConvert<Double>
    + FloatConvert<X87DoubleExtended>
    + FloatConvert<Quad>
{
}

impl Reference for Half {}
impl Reference for Single {}
impl Reference for Double {}
impl Reference for X87DoubleExtended {}

/// `None` if the reference lacks the function.
fn expected<F: Reference>(function: Function, operands: [u128; 3], mode: Round) -> Option<Expected> {
    let [a, b, c] = operands.map(F::from_bits);
    Some(match function {
        Function::FromInteger(integer) if integer.fraction == 0 => bits(match integer.is_signed {
            true => F::from_i128_r(sign_extend(operands[0] as u64, integer.width).into(), mode),
            false => F::from_u128_r(operands[0], mode),
        }),
        _ if a.is_nan() || b.is_nan() || c.is_nan() => return None,
        Function::Add => bits(a.add_r(b, mode)),
        Function::Subtract => bits(a.sub_r(b, mode)),
        Function::Multiply => bits(a.mul_r(b, mode)),
        Function::Divide => bits(a.div_r(b, mode)),
        Function::MultiplyAdd => bits(a.mul_add_r(b, c, mode)),
        Function::RoundToIntegral { reports_inexact: true } => bits(a.round_to_integral(mode)),
        Function::Minimum { .. } => bits(Status::OK.and(a.minimum(b))),
        Function::Maximum { .. } => bits(Status::OK.and(a.maximum(b))),
        Function::Convert(Format::Half) => convert::<F, Half>(a, mode),
        Function::Convert(Format::Single) => convert::<F, Single>(a, mode),
        Function::Convert(Format::Double) => convert::<F, Double>(a, mode),
        Function::Convert(Format::Extended) => convert::<F, X87DoubleExtended>(a, mode),
        Function::Compare { .. } => Status::OK.and(Some(
            1 << match a.partial_cmp(&b)? {
                Ordering::Less => Order::Less,
                Ordering::Equal => Order::Equal,
                Ordering::Greater => Order::Greater,
            } as u8,
        )),
        Function::ToInteger(integer) => {
            let wide: Quad = a.convert(&mut false).value;
            let (scaled, width) = (wide.scalbn(integer.fraction.into()), integer.width.into());
            let whole = match integer.is_signed {
                true => scaled.to_i128_r(width, mode, &mut false).map(|whole| whole as u128),
                false => scaled.to_u128_r(width, mode, &mut false),
            };
            whole.map(|whole| Some(whole & u128::from(mask(integer.width))))
        }
        _ => return None,
    })
}

fn agrees<F: Reference>(format: Format) {
    let mut rng = Rng::with_seed(1);
    for function in functions(format) {
        let operation = Operation { function, format, rules: Rules::Arm, rounding: None };
        for _ in 0..rounds(3000) {
            let (operands, mode) = (operands(&mut rng, format, function), rng.usize(..8).saturating_sub(3));
            let Some(StatusAnd { status, value }) = expected::<F>(function, operands, MODES[mode]) else {
                continue;
            };
            let old = if rng.bool() { Event::Inexact.bit() } else { 0 };
            let inputs = inputs(format, operation.data_words(), mode as u64, operands, old);
            let [low, high, events] =
                [Part::Low, Part::High, Part::Status].map(|part| evaluate(operation, part, &inputs).unwrap());
            let case = format!("{operation:?} on {inputs:x?}");
            if let Some(value) = value {
                assert_eq!(u128::from(high) << 64 | u128::from(low), value, "{case}");
            }
            // The reference has its own ideas of underflow, and of overflow that rounds toward zero.
            for (event, flag) in [
                (Event::Invalid, Status::INVALID_OP),
                (Event::DivisionByZero, Status::DIV_BY_ZERO),
                (Event::Inexact, Status::INEXACT),
            ] {
                assert_eq!(
                    events & event.bit() != 0,
                    status.contains(flag) || old == event.bit(),
                    "{event:?} of {case}"
                );
            }
            assert!(events & Event::Overflow.bit() != 0 || !status.contains(Status::OVERFLOW), "{case}");
        }
    }
}

#[test]
fn half() {
    agrees::<Half>(Format::Half);
}

#[test]
fn single() {
    agrees::<Single>(Format::Single);
}

#[test]
fn double() {
    agrees::<Double>(Format::Double);
}

#[test]
fn extended() {
    agrees::<X87DoubleExtended>(Format::Extended);
}

#[test]
fn only_the_events_that_happen_meet_their_guards() {
    let multiply =
        Operation { function: Function::Multiply, format: Format::Double, rules: Rules::Sse, rounding: None };
    let status = |guarded: Event, a: f64, b: f64| {
        evaluate(multiply, Part::Status, &[guarded.bit() << control::GUARDS, a.to_bits(), b.to_bits(), 0])
    };
    assert_eq!(status(Event::Tiny, 3.0, 0.5), Some(0));
    assert_eq!(status(Event::Tiny, f64::MIN_POSITIVE, 0.5), None);
    assert_eq!(status(Event::Subnormal, f64::MIN_POSITIVE, 0.5), Some(0));
    assert_eq!(status(Event::Subnormal, f64::MIN_POSITIVE / 2.0, 4.0), None);
    assert_eq!(status(Event::Overflow, 0.1, 0.1), Some(Event::Inexact.bit()));
    assert_eq!(status(Event::Overflow, f64::MAX, 2.0), None);
}
