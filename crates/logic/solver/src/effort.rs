//! The two ways in which a query ends without an answer: an interrupt, and a budget.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use surely_term::{Term, Terms, Var};

/// A flag that ends every query of the solvers that share it. Clones are the same flag.
#[derive(Clone, Debug, Default)]
pub struct Interrupt {
    own: Arc<AtomicBool>,
    outer: Option<Arc<Self>>,
}

impl Interrupt {
    /// A flag that is not raised.
    pub fn new() -> Self {
        Self::default()
    }

    /// A flag that is raised whenever this one is, and can also be raised alone.
    pub fn nested(&self) -> Self {
        Self { own: Arc::default(), outer: Some(Arc::new(self.clone())) }
    }

    /// Raises the flag for good. Safe to call from a signal handler.
    pub fn raise(&self) {
        self.own.store(true, Ordering::Relaxed);
    }

    /// Whether the flag has been raised.
    #[inline]
    pub fn is_raised(&self) -> bool {
        self.own.load(Ordering::Relaxed) || self.outer.as_ref().is_some_and(|outer| outer.is_raised())
    }
}

impl From<Arc<AtomicBool>> for Interrupt {
    fn from(flag: Arc<AtomicBool>) -> Self {
        Self { own: flag, outer: None }
    }
}

/// A limit on the effort of one call, counted in SAT conflicts so that it does not depend on the clock.
///
/// Building 64 gates counts as one conflict, and a round of ∃∀ as 16. With a budget of zero only the
/// methods that need no SAT solver are tried.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Budget(u64);

impl Budget {
    /// No limit: only an interrupt ends the call early.
    pub const UNLIMITED: Self = Self(u64::MAX);

    /// The effort of `n` conflicts.
    pub const fn conflicts(n: u64) -> Self {
        Self(n)
    }

    /// The effort of building `n` gates, rounded down.
    pub const fn gates(n: u64) -> Self {
        Self(n / STEPS_PER_CONFLICT)
    }
}

/// Why a query has no answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum GaveUp {
    /// The [`Interrupt`] was raised.
    #[error("the solver was interrupted")]
    Interrupted,
    /// The [`Budget`] ran out.
    #[error("the solver ran out of its budget")]
    OverBudget,
}

pub(crate) type Result<T, E = GaveUp> = std::result::Result<T, E>;

/// What a solver has done since it was made.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stats {
    /// Calls of the solver's methods.
    pub queries: u64,
    /// Those of them that a look at what is known answered.
    pub look_ups: u64,
    /// Calls of the SAT solver.
    pub sat_calls: u64,
    /// Conflicts in the SAT solver.
    pub conflicts: u64,
    /// Gates built by the bit-blaster.
    pub gates: u64,
    /// Subterms that were visited to read conditions, and to join paths.
    pub visits: u64,
}

/// A step is the effort of building one gate.
pub(crate) const STEPS_PER_CONFLICT: u64 = 64;
const CONFLICTS_PER_ROUND: u64 = 16;

/// Accounts for the effort of one call.
pub(crate) struct Meter<'s> {
    pub interrupt: &'s Interrupt,
    pub stats: &'s mut Stats,
    steps_left: u64,
}

impl<'s> Meter<'s> {
    pub fn new(budget: Budget, interrupt: &'s Interrupt, stats: &'s mut Stats) -> Self {
        stats.queries += 1;
        Self { interrupt, stats, steps_left: budget.0.saturating_mul(STEPS_PER_CONFLICT) }
    }

    pub fn poll(&self) -> Result<()> {
        if self.interrupt.is_raised() { Err(GaveUp::Interrupted) } else { Ok(()) }
    }

    /// [`Terms::post_order`], unless it is interrupted.
    pub fn post_order(&self, terms: &Terms, roots: &[Term]) -> Result<Vec<Term>> {
        terms.try_post_order(roots, |_| self.poll().map(|()| true))
    }

    /// [`Terms::vars`], unless it is interrupted.
    pub fn vars(&self, terms: &Terms, roots: &[Term]) -> Result<Vec<Var>> {
        let mut vars: Vec<Var> =
            self.post_order(terms, roots)?.into_iter().filter_map(|term| terms.as_var(term)).collect();
        vars.sort_unstable();
        Ok(vars)
    }

    pub fn conflicts_left(&self) -> u64 {
        self.steps_left / STEPS_PER_CONFLICT
    }

    pub fn charge(&mut self, steps: u64) -> Result<()> {
        self.poll()?;
        let left = self.steps_left.checked_sub(steps);
        self.steps_left = left.unwrap_or(0);
        left.map(drop).ok_or(GaveUp::OverBudget)
    }

    pub fn charge_gates(&mut self, gates: u64) -> Result<()> {
        self.stats.gates += gates;
        self.charge(gates)
    }

    pub fn charge_round(&mut self) -> Result<()> {
        self.charge(CONFLICTS_PER_ROUND * STEPS_PER_CONFLICT)
    }

    /// Records a call that is over, and whose result stands even if it overdrew the budget.
    pub fn record_sat_call(&mut self, conflicts: u64) {
        self.stats.sat_calls += 1;
        self.stats.conflicts += conflicts;
        self.steps_left = self.steps_left.saturating_sub(conflicts.saturating_mul(STEPS_PER_CONFLICT));
    }
}
