//! Operations whose inputs hang on a few bits, as tables of their outcomes.
//!
//! A table is smaller than most circuits, and is a constant if the bits turn out not to matter.

use surely_ir::float::{Event, Operation, Part};
use surely_term::{Evaluator, Term, Terms, Var};

use crate::{Circuit, evaluate};

/// How many bits the variables may have in all.
const MOST_BITS: u8 = 8;
/// How many subterms the inputs may have.
const MOST_TERMS: usize = 2000;

/// The variables in `roots`, each with the position that it has when they are side by side.
fn few_variables(terms: &Terms, roots: &[Term]) -> Option<Vec<(Var, u8)>> {
    let (mut variables, mut bits, mut visited) = (Vec::new(), 0, 0);
    let visit = |term| {
        visited += 1;
        if let Some(var) = terms.as_var(term) {
            variables.push((var, bits));
            bits += if terms.variable(var).is_restricted() { MOST_BITS + 1 } else { terms.width(term) };
        }
        if bits <= MOST_BITS && visited <= MOST_TERMS { Ok(true) } else { Err(()) }
    };
    terms.try_post_order(roots, visit).ok()?;
    Some(variables)
}

/// `None` if the inputs can be too many things.
pub fn build(terms: &Terms, operation: Operation, part: Part, inputs: &[Term]) -> Option<Circuit> {
    let (data, old_status) = inputs[..operation.inputs(part)].split_at(1 + operation.data_words());
    let variables = few_variables(terms, data)?;
    let joined = variables.iter().map(|(var, _)| terms.var(*var)).reduce(|low, high| terms.concat(high, low));
    let (index, width) = (joined.unwrap_or(Term::FALSE), operation.width(part).max(1));
    let (words, guards): (Vec<_>, Vec<_>) = (0..=terms.range(index).high)
        .map(|row| {
            let value = |var| variables.iter().find(|each| each.0 == var).map_or(0, |each| row >> each.1);
            let (mut evaluator, mut numbers) = (Evaluator::new(terms, value), [0; Operation::MOST_INPUTS]);
            numbers.iter_mut().zip(data).for_each(|(number, term)| *number = evaluator.value(*term));
            let word = evaluate(operation, part, &numbers);
            (terms.constant(width, word.unwrap_or(0)), terms.boolean(word.is_none()))
        })
        .unzip();
    let word = old_status.iter().fold(terms.table(index, &words), |events, old| {
        let kept = terms.extract(*old, 0, terms.width(*old).min(Event::STICKY.count_ones() as u8));
        terms.or(events, terms.zero_extend(kept, width))
    });
    Some(Circuit { word, is_refused: terms.table(index, &guards) })
}
