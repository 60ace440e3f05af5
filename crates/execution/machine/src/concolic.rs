//! Following one input along its own path, with the input as terms but with no fork and no query.
//!
//! The machine's constraints then no longer say which runs it stands for, so nothing that it does proves anything.

use std::cell::RefCell;

use surely_solver::Model;
use surely_term::{Evaluator, Term, Terms, Var};

use crate::{Address, Machine, World};

/// Something about the input that a run has depended on.
#[derive(Clone, Copy, Debug)]
pub struct Decision {
    /// A condition, or a wider term whose exact value was needed.
    pub term: Term,
    /// The value that it had.
    pub value: u64,
    /// The instruction, and where the two innermost calls return to.
    pub site: [Option<Address>; 3],
}

type Lookup<'w> = Box<dyn Fn(Var) -> u64 + Send + 'w>;

/// How far a run has come.
#[derive(Clone, Copy, Debug)]
pub struct Moment {
    /// How many decisions it has made.
    pub decisions: usize,
    /// How many instructions its engine has run.
    pub instructions: u64,
}

/// Settles what a machine whose luck is fixed would fork on.
pub struct Concolic<'w> {
    evaluator: RefCell<Evaluator<'w, Lookup<'w>>>,
    /// Those so far, in order.
    pub decisions: Vec<Decision>,
    /// When a sanitizer last began to check an address that depends on the input.
    pub last_check: Option<Moment>,
    /// Whether the operands of floating point are decisions too, so that all together fix the path.
    pub is_complete: bool,
}

impl<'w> Concolic<'w> {
    /// For a run on this input.
    pub fn new(terms: &'w Terms, input: Model) -> Self {
        let lookup: Lookup<'w> = Box::new(move |variable| input.get(terms, variable));
        Self {
            evaluator: RefCell::new(Evaluator::new(terms, lookup)),
            decisions: Vec::new(),
            last_check: None,
            is_complete: false,
        }
    }

    /// Notes that a sanitizer's check begins, after so many instructions.
    pub fn begin_check(&mut self, instructions: u64) {
        self.last_check = Some(Moment { decisions: self.decisions.len(), instructions });
    }

    pub(crate) fn evaluate(&self, term: Term) -> u64 {
        self.evaluator.borrow_mut().value(term)
    }

    /// The value of a term on which the course of the run depends.
    pub(crate) fn decide(&mut self, machine: &Machine, world: &World, term: Term) -> u64 {
        let (value, mut callers) = (self.evaluate(term), machine.calls().iter().rev().map(|it| it.return_to));
        let site = [Some(machine.instruction(world)), callers.next(), callers.next()];
        self.decisions.push(Decision { term, value, site });
        value
    }
}
