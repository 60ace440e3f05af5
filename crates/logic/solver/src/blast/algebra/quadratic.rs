//! Solving quadratic equations by deciding variables until the rest is linear.
//!
//! After each decision, elimination finds the sums of equations in which all products cancel. Each of
//! these removes a variable without a decision, which may in turn cancel more products.

use super::polynomial::{Polynomial, equations};
use crate::blast::gates::{Bit, Gate, Gates};
use crate::blast::search::{Search, Step};
use crate::effort::{Meter, Result};

/// A set of equations. There are no more than it has bits.
type Rows = u64;

/// A set of variables, by number. Number 0 is the constant 1.
type Variables = u128;

/// With more variables than equations by this many, there are too many solutions to check them all.
const MOST_SPARE_VARIABLES: usize = 8;

/// How many coefficients can be worked on in the time that it takes to build a gate.
const COLUMNS_PER_STEP: usize = 64;

/// Lists the solutions of those requirements that are quadratic in the inputs.
pub(in crate::blast) struct Linearisation {
    /// The variables, by number. The last is decided first.
    inputs: Vec<Bit>,
    pending: Vec<System>,
}

impl Linearisation {
    /// A search, if the equations come close to determining their variables.
    pub fn new(gates: &Gates, required: &[Bit], meter: &Meter) -> Result<Option<Self>> {
        let mut equations = equations(gates, required, 2, meter)?;
        equations.retain(|zero| zero.variables().all(|bit| gates.get(bit) == Gate::Input));
        equations.sort_by_key(|zero| std::cmp::Reverse(zero.degree()));
        equations.truncate(Rows::BITS as usize);
        let is_quadratic = equations.first().is_some_and(|zero| zero.degree() == 2);
        let Some(inputs) = numbered(&equations).filter(|_| is_quadratic) else { return Ok(None) };

        let mut system = System {
            variables: (0..inputs.len() as u8).collect(),
            columns: vec![0; column(0, inputs.len())],
            constants: 0,
            removed: Vec::new(),
        };
        for (row, equation) in equations.iter().enumerate() {
            for monomial in equation.monomials() {
                let [a, b] = monomial.map(|bit| inputs.iter().take_while(|&&input| input != bit).count());
                system.add(a, b, 1 << row);
            }
        }
        Ok(Some(Self { inputs, pending: vec![system] }))
    }
}

impl Search for Linearisation {
    fn step(&mut self, gates: &Gates) -> (Step, usize) {
        let Some(mut system) = self.pending.pop() else { return (Step::Exhausted, 0) };
        let cost = 1 + system.columns.len() / COLUMNS_PER_STEP;
        if !system.propagate() {
            return (Step::Unfinished, cost);
        }
        let last = system.variables.len() - 1;
        if last == 0 {
            let values = system.solution();
            let literal = |(number, input): (usize, &Bit)| input.negated_if(values >> number & 1 == 0);
            return (Step::Candidate(self.inputs.iter().enumerate().map(literal).collect()), cost);
        }
        let hint = gates.hint(self.inputs[usize::from(system.variables[last])]);
        for (mut system, value) in [(system.clone(), !hint), (system, hint)] {
            system.remove(last, value.into());
            self.pending.push(system);
        }
        (Step::Unfinished, cost)
    }
}

/// The constant 1 and the variables, unless they are too many. Those of the equation that is closest to
/// being decided come last, so that decisions pay off soon.
fn numbered(equations: &[Polynomial]) -> Option<Vec<Bit>> {
    let variables = |equation: &Polynomial| {
        let mut variables: Vec<Bit> = equation.variables().collect();
        variables.sort_unstable();
        variables.dedup();
        variables
    };
    let mut open: Vec<Vec<Bit>> = equations.iter().map(variables).collect();
    let mut order = Vec::new();
    while let Some(&next) =
        open.iter().filter(|rest| !rest.is_empty()).min_by_key(|rest| rest.len()).map(|rest| &rest[0])
    {
        if order.len() == equations.len() + MOST_SPARE_VARIABLES {
            return None;
        }
        order.push(next);
        open.iter_mut().for_each(|rest| rest.retain(|&bit| bit != next));
    }
    Some([Bit::TRUE].into_iter().chain(order.into_iter().rev()).collect())
}

/// Where the product of the variables at places `low < high` is kept.
fn column(low: usize, high: usize) -> usize {
    high * (high - 1) / 2 + low
}

/// Polynomials that must be zero, stored by monomial, so that one operation serves them all.
#[derive(Clone)]
struct System {
    /// The number of the variable at each place. The constant 1 stays at place 0.
    variables: Vec<u8>,
    /// The equations that have each product.
    columns: Vec<Rows>,
    /// The equations that have a constant term.
    constants: Rows,
    /// The variables that are gone, each with those whose sum it is.
    removed: Vec<(u8, Variables)>,
}

impl System {
    /// Adds the product of the variables at two places to some equations.
    fn add(&mut self, a: usize, b: usize, rows: Rows) {
        match (a.min(b), a.max(b)) {
            (_, 0) => self.constants ^= rows,
            (low, high) => self.columns[column(if low == high { 0 } else { low }, high)] ^= rows,
        }
    }

    /// Replaces the variable at `place` by the sum of those at some lower places.
    fn remove(&mut self, place: usize, places: Variables) {
        let start = column(0, place);
        let mut partners = self.columns[start..start + place].to_vec();
        let mut end = start;
        for high in place + 1..self.variables.len() {
            let row = column(0, high);
            partners.push(self.columns[row + place]);
            self.columns.copy_within(row..row + place, end);
            self.columns.copy_within(row + place + 1..row + high, end + place);
            end += high - 1;
        }
        self.columns.truncate(end);

        let mut numbers = 0;
        for addend in (0..place).filter(|addend| places >> addend & 1 == 1) {
            numbers |= 1 << self.variables[addend];
            partners.iter().enumerate().for_each(|(partner, &rows)| self.add(addend, partner, rows));
        }
        self.removed.push((self.variables.remove(place), numbers));
    }

    /// Clears a column but for one of the `free` rows, if it has any, and returns that row.
    fn pivot(&mut self, column: usize, free: Rows) -> Rows {
        let candidates = self.columns[column] & free;
        let pivot = candidates & candidates.wrapping_neg();
        let others = self.columns[column] ^ pivot;
        if pivot != 0 && others != 0 {
            let position = pivot.trailing_zeros();
            let add = |rows: &mut Rows| *rows ^= others & (*rows >> position & 1).wrapping_neg();
            self.columns.iter_mut().for_each(add);
            add(&mut self.constants);
        }
        pivot
    }

    /// Removes variables for as long as some sum of equations is linear. False if one says that 1 is 0.
    fn propagate(&mut self) -> bool {
        loop {
            let count = self.variables.len();
            let mut linear = Rows::MAX;
            for high in 2..count {
                for product in column(1, high)..column(high, high) {
                    linear ^= self.pivot(product, linear);
                }
            }
            let mut solved = Vec::new();
            for place in (1..count).rev() {
                let row = self.pivot(column(0, place), linear);
                linear ^= row;
                solved.extend((row != 0).then_some((place, row)));
            }
            if self.constants & linear != 0 {
                return false;
            } else if solved.is_empty() {
                return true;
            }
            for (place, row) in solved {
                let rows =
                    (1..place).rev().map(|lower| self.columns[column(0, lower)]).chain([self.constants]);
                let places = rows.fold(0, |places, rows| places << 1 | Variables::from(rows & row != 0));
                self.remove(place, places);
            }
        }
    }

    /// The variables that are 1, once all are gone.
    fn solution(&self) -> Variables {
        self.removed.iter().rev().fold(1, |ones, &(number, addends)| {
            ones | Variables::from((ones & addends).count_ones() & 1) << number
        })
    }
}
