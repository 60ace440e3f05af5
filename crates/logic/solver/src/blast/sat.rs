//! The SAT solver, behind the little that the bit-blaster needs of it.

use super::light::LightSolver;
use crate::effort::{Interrupt, Meter, Result};

/// After this many conflicts in all, a problem is worth CaDiCaL's restarts and simplifications.
const LIGHT_CONFLICTS: u64 = 200;
/// With more clauses, its faster propagation makes up for taking them in.
const LIGHT_CLAUSES: usize = 1 << 18;

/// Our own solver while a problem is easy, and then CaDiCaL, in process. Literals are as in DIMACS: a variable's number, negative if negated.
///
/// Where it has a free choice, it first tries to make a variable true.
pub(super) enum Sat {
    Light(LightSolver),
    Cadical(cadical::Solver<Watch>),
}

/// Polls the interrupt, and counts conflicts by the clauses that are learnt from them.
pub(super) struct Watch {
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

impl Default for Sat {
    fn default() -> Self {
        Self::Light(LightSolver::default())
    }
}

impl Sat {
    pub fn add_clause(&mut self, literals: &[i32]) {
        match self {
            Self::Light(light) if light.clause_count() < LIGHT_CLAUSES => light.add_clause(literals),
            _ => self.cadical().add_clause(literals.iter().copied()),
        }
    }

    /// Whether the clauses can hold together with the assumptions, which last for this call only.
    /// `None` if so many conflicts are not enough to tell.
    pub fn solve(&mut self, assumptions: &[i32], conflicts: u64, meter: &mut Meter) -> Result<Option<bool>> {
        let (mut answer, mut spent) = (None, 0);
        if let Self::Light(light) = self {
            let before = light.conflicts();
            let limit = before.saturating_add(conflicts).min(LIGHT_CONFLICTS);
            answer = light.solve(assumptions, |so_far| so_far < limit && !meter.interrupt.is_raised());
            spent = light.conflicts() - before;
        }
        let may_go_on = spent < conflicts || matches!(self, Self::Cadical(_));
        if answer.is_none() && may_go_on && !meter.interrupt.is_raised() {
            let solver = self.cadical();
            solver.set_callbacks(Some(Watch { interrupt: meter.interrupt.clone(), conflicts: 0 }));
            if let Ok(limit) = i32::try_from(conflicts - spent) {
                solver.set_limit("conflicts", limit).expect("CaDiCaL has a limit on conflicts");
            }
            answer = solver.solve_with(assumptions.iter().copied());
            spent += solver.get_callbacks().map_or(0, |watch| watch.conflicts);
        }
        meter.record_sat_call(spent);
        meter.poll()?;
        Ok(answer)
    }

    /// A variable's value, straight after `solve` found a solution.
    pub fn value(&self, variable: i32) -> bool {
        match self {
            Self::Light(light) => light.value(variable),
            Self::Cadical(solver) => solver.value(variable),
        }
        .unwrap_or(true)
    }

    /// It takes the problem over, if it has yet to.
    fn cadical(&mut self) -> &mut cadical::Solver<Watch> {
        if let Self::Light(light) = self {
            let mut solver = cadical::Solver::new();
            std::mem::take(light).hand_over(|clause| solver.add_clause(clause));
            *self = Self::Cadical(solver);
        }
        match self {
            Self::Cadical(solver) => solver,
            Self::Light(_) => unreachable!("it has handed over"),
        }
    }
}
