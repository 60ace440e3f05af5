//! The choice among the ways to count, and the account of their work.

use surely_solver::{GaveUp, Interrupt, Model, Premises};
use surely_term::{Substitution, Tags, Term, Terms, Var};

use crate::diagram::diagrams;
use crate::order::Direction;
use crate::simulate::simulate;
use crate::space::{Space, space};
use crate::{Odds, Ranking, Result, best};

/// The steps that one method may take, unless more are allowed. A step is about one node of a diagram.
const LEAST_ALLOWANCE: u64 = 150_000;

/// What is known of the runs, as conditions on the trigger and the luck.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Outcomes {
    /// They reach the goal.
    pub hits: Term,
    /// They do not, unless they are among the hits.
    pub misses: Term,
    /// They break an assumption, and count neither way.
    pub excluded: Term,
}

/// Counts luck.
pub struct Counter<'a> {
    pub(crate) terms: &'a Terms,
    pub(crate) premises: &'a dyn Premises,
    luck: Tags,
    pub(crate) interrupt: &'a Interrupt,
    pub(crate) allowance: u64,
    steps: u64,
    /// The number of steps at which the current method must give up.
    deadline: u64,
}

impl<'a> Counter<'a> {
    /// The variables with any of the tags `luck` are luck, and the others make up the trigger.
    pub fn new(terms: &'a Terms, premises: &'a dyn Premises, luck: Tags, interrupt: &'a Interrupt) -> Self {
        Self { terms, premises, luck, interrupt, allowance: LEAST_ALLOWANCE, steps: 0, deadline: 0 }
    }

    /// The same counter, with at least this many steps for each method that it tries.
    pub fn allowing(self, steps: u64) -> Self {
        Self { allowance: self.allowance.max(steps), ..self }
    }

    /// The steps that it has taken.
    pub fn steps(&self) -> u64 {
        self.steps
    }

    /// Bounds on the share of the runs on a trigger that hit.
    pub fn odds(&mut self, outcomes: Outcomes, trigger: &Model) -> Result<Odds> {
        let (outcomes, replaced) = self.with_distances(outcomes);
        let mut odds = self.count(outcomes, trigger)?;
        let decides = |&(_, own): &(Var, Term)| {
            self.terms.vars(&[own]).iter().all(|it| odds.deciding.contains(it) || self.is_base(*it))
        };
        let deciding: Vec<Var> = replaced.into_iter().filter(decides).map(|(base, _)| base).collect();
        odds.deciding.extend(deciding);
        Ok(odds)
    }

    /// Looks for a trigger with better odds than this one's. Fails if the diagram is too large.
    pub fn rank(&mut self, outcomes: Outcomes, trigger: &Model) -> Result<Ranking> {
        let space = space(self, self.with_distances(outcomes).0, None)?;
        let (mut ranking, mut has_diagram) = (Ranking::default(), false);
        // Carries run upwards and comparisons downwards, so each order gives tight bounds for one of them.
        for direction in [Direction::LowBitsFirst, Direction::HighBitsFirst] {
            let diagrams = diagrams(self, &space, direction);
            has_diagram |= diagrams.is_ok();
            match diagrams.and_then(|diagrams| best::improve(self, &diagrams, trigger, &mut ranking)) {
                Ok(()) => break,
                Err(GaveUp::OverBudget) => {}
                Err(GaveUp::Interrupted) => return Err(GaveUp::Interrupted),
            }
        }
        if has_diagram { Ok(ranking) } else { Err(GaveUp::OverBudget) }
    }

    /// The same outcomes with each base that lies near another as a distance from that, and the bases so replaced. Two
    /// addresses that differ by little would make a large diagram, and no sample would hold such a pair.
    fn with_distances(&self, mut outcomes: Outcomes) -> (Outcomes, Vec<(Var, Term)>) {
        let (terms, mut replaced) = (self.terms, Vec::new());
        let mut bases = terms.vars(&[outcomes.hits, outcomes.misses, outcomes.excluded]);
        bases.retain(|&var| self.is_base(var) && self.is_luck(var));
        let anchors = |base| std::iter::successors(Some(base), |&it| Some(self.premises.relative(it)?.0));
        let rests_on = |base, anchor| anchors(base).any(|it| it == anchor);
        let is_shared = |base, anchor| bases.iter().any(|&it| !rests_on(it, base) && rests_on(it, anchor));
        let mut tied: Vec<Var> = bases.iter().flat_map(|&base| anchors(base)).collect();
        tied.sort_unstable_by_key(|&base| (std::cmp::Reverse(anchors(base).count()), base));
        tied.dedup();
        for base in tied {
            let is_needed = |&(anchor, _): &(Var, Term)| self.is_luck(anchor) && is_shared(base, anchor);
            let Some((anchor, own)) = self.premises.relative(base).filter(is_needed) else { continue };
            let breaks_premise = terms.not(self.premises.between(anchor, base).unwrap_or(Term::TRUE));
            let mut substitution = Substitution::new(terms, |var| (var == base).then_some(own));
            let [hits, misses, excluded] =
                [outcomes.hits, outcomes.misses, terms.or(outcomes.excluded, breaks_premise)]
                    .map(|it| substitution.apply(it));
            outcomes = Outcomes { hits, misses, excluded };
            replaced.push((base, own));
        }
        (outcomes, replaced)
    }

    fn count(&mut self, outcomes: Outcomes, trigger: &Model) -> Result<Odds> {
        let space = space(self, outcomes, Some(trigger))?;
        match diagrams(self, &space, Direction::HighBitsFirst) {
            Ok(diagrams) => {
                let deciding = diagrams.deciding_variables();
                match self.without_idle_bases(&space, outcomes, &deciding) {
                    Some(outcomes) => self.count(outcomes, trigger),
                    None => Ok(Odds::exact(&diagrams.tally(), deciding)),
                }
            }
            Err(GaveUp::OverBudget) => simulate(self, &space),
            Err(GaveUp::Interrupted) => Err(GaveUp::Interrupted),
        }
    }

    /// The outcomes of a space, if they mention bases that they do not depend on. The premises of those would weigh
    /// the values of the other bases by how much room they leave.
    fn without_idle_bases(&self, space: &Space, outcomes: Outcomes, deciding: &[Var]) -> Option<Outcomes> {
        let (terms, [hits, misses, _]) = (self.terms, space.roots);
        let is_base = |var: Var| self.is_base(var);
        let mut fixing = Substitution::new(terms, |var| {
            let variable = terms.variable(var);
            (is_base(var) && !deciding.contains(&var))
                .then(|| terms.constant(variable.width, variable.typical))
        });
        let fixed = [hits, misses].map(|root| fixing.apply(root));
        let has_idle_bases = fixed != [hits, misses] && deciding.iter().copied().any(is_base);
        has_idle_bases.then_some(Outcomes { hits: fixed[0], misses: fixed[1], ..outcomes })
    }

    /// Puts a trigger's values in the place of its variables.
    pub(crate) fn fixing<'m>(
        &self,
        trigger: &'m Model,
    ) -> Substitution<'a, impl Fn(Var) -> Option<Term> + use<'a, 'm>> {
        let (terms, luck) = (self.terms, self.luck);
        Substitution::new(terms, move |var| {
            let variable = terms.variable(var);
            (!variable.tags.intersects(luck)).then(|| terms.constant(variable.width, trigger.get(terms, var)))
        })
    }

    /// A distance between two bases is none.
    fn is_base(&self, var: Var) -> bool {
        self.terms.variable(var).tags.intersects(self.premises.tags())
    }

    pub(crate) fn is_luck(&self, var: Var) -> bool {
        self.terms.variable(var).tags.intersects(self.luck)
    }

    /// Starts a method.
    pub(crate) fn renew_allowance(&mut self) {
        self.deadline = self.steps.saturating_add(self.allowance);
    }

    pub(crate) fn steps_left(&self) -> u64 {
        self.deadline.saturating_sub(self.steps)
    }

    /// Counts steps that no allowance limits.
    pub(crate) fn charge(&mut self, steps: u64) -> Result<()> {
        self.steps += steps;
        if self.interrupt.is_raised() { Err(GaveUp::Interrupted) } else { Ok(()) }
    }

    pub(crate) fn spend(&mut self, steps: u64) -> Result<()> {
        self.charge(steps)?;
        if self.steps > self.deadline { Err(GaveUp::OverBudget) } else { Ok(()) }
    }
}
