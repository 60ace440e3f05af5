//! Circuits against the same operations on numbers.

use fastrand::Rng;
use surely_float::{build, evaluate};
use surely_ir::float::{Format, Function, Operation, Part, Rules, control};
use surely_ir::mask;
use surely_term::{Evaluator, Term, Terms, Var, Variable};

use crate::generate::{FORMATS, functions, inputs, operands, rounds};

fn sample(rng: &mut Rng, operation: Operation) -> Vec<u64> {
    let settings =
        if rng.bool() { 0 } else { rng.u64(..8) << 3 | (1 << rng.u8(..16) & 0x7f) << control::GUARDS };
    let mut operands = operands(rng, operation.format, operation.function);
    if operation.format == Format::Extended && operation.data_words() > 1 && rng.u8(..16) == 0 {
        // The leading bit at odds with the exponent.
        operands[rng.usize(..2)] ^= 1 << 63;
    }
    let rounding = rng.u64(..8).saturating_sub(3);
    inputs(operation.format, operation.data_words(), settings | rounding, operands, rng.u64(..256))
}

fn widths(operation: Operation) -> Vec<u8> {
    let data = (0..operation.data_words()).map(|index| match operation.function {
        Function::FromInteger(integer) => integer.width,
        _ if operation.format == Format::Extended && index % 2 == 1 => 16,
        _ => operation.format.width(),
    });
    [control::WIDTH].into_iter().chain(data).chain([8]).collect()
}

/// The bits of `free` vary, and the others are constants, which simplify the circuit in other ways.
fn check(rng: &mut Rng, operation: Operation, free: &[u64]) {
    let (terms, fixed) = (Terms::new(), sample(rng, operation));
    let word = |(index, width): (usize, u8)| {
        let varying =
            terms.and(terms.declare(Variable::new("input", width)), terms.constant(width, free[index]));
        terms.or(varying, terms.constant(width, fixed[index] & !free[index] & mask(width)))
    };
    let words: Vec<Term> = widths(operation).into_iter().enumerate().map(word).collect();
    let parts = [Part::Low, Part::High, Part::Status].into_iter().filter(|part| operation.width(*part) > 0);
    let circuits: Vec<_> = parts.map(|part| (part, build(&terms, operation, part, &words))).collect();
    for _ in 0..rounds(60) {
        let values = sample(rng, operation);
        let mut evaluator = Evaluator::new(&terms, |var: Var| values[var.index()]);
        let inputs: Vec<u64> = words.iter().map(|word| evaluator.value(*word)).collect();
        for (part, circuit) in &circuits {
            let found = (evaluator.value(circuit.is_refused) == 0).then(|| evaluator.value(circuit.word));
            assert_eq!(
                found,
                evaluate(operation, *part, &inputs),
                "{part:?} of {operation:?} on {inputs:x?}"
            );
        }
    }
}

fn agrees(format: Format, rules: &[Rules]) {
    let mut rng = Rng::with_seed(2);
    for function in functions(format) {
        for &rules in rules {
            let operation = Operation { function, format, rules, rounding: None };
            check(&mut rng, operation, &[u64::MAX; Operation::MOST_INPUTS]);
            for _ in 0..rounds(2) {
                let free = [(); Operation::MOST_INPUTS]
                    .map(|()| rng.choice([0, 0, u64::MAX, u64::MAX, 0xf00]).unwrap());
                check(&mut rng, operation, &free);
            }
        }
    }
}

#[test]
fn tables() {
    let mut rng = Rng::with_seed(3);
    for (format, function) in
        FORMATS.into_iter().flat_map(|format| functions(format).into_iter().map(move |it| (format, it)))
    {
        let (operation, terms) =
            (Operation { function, format, rules: Rules::X87, rounding: None }, Terms::new());
        let [first, second, old] = [2, 1, 8].map(|width| terms.declare(Variable::new("input", width)));
        let (index, rows) = (terms.concat(first, second), [(); 8].map(|()| sample(&mut rng, operation)));
        let column =
            |(word, width)| terms.table(index, &rows.each_ref().map(|row| terms.constant(width, row[word])));
        let mut words: Vec<Term> = widths(operation).into_iter().enumerate().map(column).collect();
        words[1 + operation.data_words()] = old;
        for part in [Part::Low, Part::Status] {
            let circuit = build(&terms, operation, part, &words);
            for (row, inputs) in (0..).zip(&rows) {
                let values = [row >> 1, row & 1, inputs[inputs.len() - 1]];
                let mut evaluator = Evaluator::new(&terms, |var: Var| values[var.index()]);
                let found = (evaluator.value(circuit.is_refused) == 0).then(|| evaluator.value(circuit.word));
                assert_eq!(
                    found,
                    evaluate(operation, part, inputs),
                    "{part:?} of {operation:?} on {inputs:x?}"
                );
            }
        }
    }
}

#[test]
fn half() {
    agrees(Format::Half, &[Rules::Arm]);
}

#[test]
fn single() {
    agrees(Format::Single, &[Rules::Sse, Rules::X87, Rules::Arm, Rules::RiscV]);
}

#[test]
fn double() {
    agrees(Format::Double, &[Rules::Sse, Rules::Arm]);
}

#[test]
fn extended() {
    agrees(Format::Extended, &[Rules::X87]);
}
