//! The SAT solver, behind the little that the bit-blaster needs of it.

use crate::effort::{Interrupt, Meter, Result};

/// CaDiCaL, in process. Literals are as in DIMACS: a variable's number, negative if negated.
///
/// Where it has a free choice, it first tries to make a variable true.
#[derive(Default)]
pub(super) struct Sat(cadical::Solver<Watch>);

/// Polls the interrupt, and counts conflicts by the clauses that are learnt from them.
struct Watch {
    interrupt: Interrupt,
    conflicts: u64,
}

impl cadical::Callbacks for Watch {
    fn terminate(&mut self) -> bool {
        self.interrupt.is_raised()
    }

    fn max_length(&self) -> i32 {
        i32::MAX
    }

    fn learn(&mut self, _clause: &[i32]) {
        self.conflicts += 1;
    }
}

impl Sat {
    pub fn add_clause(&mut self, literals: impl IntoIterator<Item = i32>) {
        self.0.add_clause(literals);
    }

    /// Whether the clauses can hold together with the assumptions, which last for this call only.
    /// `None` if so many conflicts are not enough to tell.
    pub fn solve(&mut self, assumptions: &[i32], conflicts: u64, meter: &mut Meter) -> Result<Option<bool>> {
        self.0.set_callbacks(Some(Watch { interrupt: meter.interrupt.clone(), conflicts: 0 }));
        if let Ok(limit) = i32::try_from(conflicts) {
            self.0.set_limit("conflicts", limit).expect("CaDiCaL has a limit on conflicts");
        }
        let answer = self.0.solve_with(assumptions.iter().copied());
        meter.record_sat_call(self.0.get_callbacks().map_or(0, |watch| watch.conflicts));
        meter.poll()?;
        Ok(answer)
    }

    /// A variable's value, straight after `solve` found a solution.
    pub fn value(&self, variable: i32) -> bool {
        self.0.value(variable).unwrap_or(true)
    }
}
