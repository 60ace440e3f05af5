//! The trigger with the best odds, by branch and bound on a diagram of triggers and luck together.
//!
//! Give each run a gain, such that the gains of a trigger's runs sum to more than zero exactly when its odds
//! beat the best so far. Taking the better side at each of the trigger's bits, and the mean at each bit of
//! luck, bounds that sum: it is what a trigger could gain if it saw the luck above it in the diagram. If the
//! better side is the same wherever a bit is met, a real trigger gains as much. Otherwise, branch on that bit.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};

use biodivine_lib_bdd::op_function::{and, and_not, xor};
use biodivine_lib_bdd::{Bdd, BddPointer, BddVariable};
use num_bigint::BigInt;
use num_traits::Signed;
use surely_solver::{GaveUp, Model};

use crate::diagram::{Diagrams, apply};
use crate::{Counter, Result};

/// How a trigger stands among all.
#[derive(Clone, Debug, Default)]
pub struct Ranking {
    /// One with a greater share of known hits: the greatest that was found.
    pub better: Option<Model>,
    /// One that would beat both if its runs of unknown fate all hit.
    pub hopeful: Option<Model>,
    /// Whether no trigger can beat `better` or, without that, the given one.
    pub is_proved: bool,
}

/// A value for some levels.
type Choices = Vec<Option<bool>>;

/// `part` in `whole` runs.
struct Share {
    part: BigInt,
    whole: BigInt,
}

enum Policy {
    Consistent(Choices),
    /// Under these choices, the better side at this level depends on luck.
    Branch {
        choices: Choices,
        level: usize,
    },
}

/// The runs that count, with the lowest level true in those that win and false in the others.
struct Objective<'d> {
    diagrams: &'d Diagrams,
    is_luck: Vec<bool>,
    outcomes: Bdd,
}

pub(crate) fn improve(
    counter: &mut Counter,
    diagrams: &Diagrams,
    trigger: &Model,
    ranking: &mut Ranking,
) -> Result<()> {
    counter.renew_allowance();
    let known = objective(counter, diagrams, &diagrams.hits)?;
    let mut best = ranking.better.as_ref().unwrap_or(trigger).clone();
    let mut found = Ok(Some(best.clone()));
    counter.renew_allowance();
    while let Ok(Some(next)) = found {
        ranking.better = (next != *trigger).then(|| next.clone());
        found = beat(counter, &known, &share(counter, &known, &next), &next);
        best = next;
    }
    counter.renew_allowance();
    let possible = apply(counter, and_not, &diagrams.runs, &diagrams.misses)?;
    if possible != diagrams.hits {
        let hoped = objective(counter, diagrams, &possible)?;
        ranking.hopeful = beat(counter, &hoped, &share(counter, &known, &best), &best)?;
    }
    ranking.is_proved = ranking.hopeful.is_none() && found?.is_none();
    Ok(())
}

fn objective<'d>(counter: &mut Counter, diagrams: &'d Diagrams, wins: &Bdd) -> Result<Objective<'d>> {
    let loses = diagrams.variables.mk_not_var(BddVariable::from_index(diagrams.levels.len()));
    let marked = apply(counter, xor, wins, &loses)?;
    Ok(Objective {
        diagrams,
        is_luck: diagrams.levels.iter().map(|&(var, _)| counter.is_luck(var)).collect(),
        outcomes: apply(counter, and, &marked, &diagrams.runs)?,
    })
}

fn choices(counter: &Counter, objective: &Objective<'_>, trigger: &Model) -> Choices {
    let bit = |&(var, position)| {
        (!counter.is_luck(var)).then(|| trigger.get(counter.terms, var) >> position & 1_u64 == 1)
    };
    objective.diagrams.levels.iter().map(bit).collect()
}

fn share(counter: &Counter, objective: &Objective<'_>, trigger: &Model) -> Share {
    let choices = choices(counter, objective, trigger);
    let total = |loss: u8| objective.gains(&choices, [loss.into(), 1.into()]).pop().unwrap_or_default();
    Share { part: total(0), whole: total(1) }
}

/// A trigger that wins more than a share of its runs, and is like `near` where that is as good.
fn beat(
    counter: &mut Counter,
    objective: &Objective<'_>,
    Share { part, whole }: &Share,
    near: &Model,
) -> Result<Option<Model>> {
    let (levels, defaults) = (&objective.diagrams.levels, choices(counter, objective, near));
    let mut weigh = |choices: &Choices| {
        // The numbers have up to two bits for each level.
        counter.spend((objective.outcomes.size() * (1 + levels.len() / 1024)) as u64)?;
        let gains = objective.gains(choices, [-part, whole - part]);
        let bound = gains[objective.outcomes.root_pointer().to_index()].clone();
        let policy = || objective.policy(&gains, choices.clone(), &defaults);
        Ok::<_, GaveUp>(bound.is_positive().then(|| (bound, policy())))
    };
    let mut open = Vec::from_iter(weigh(&vec![None; levels.len()])?);
    while let Some((_, policy)) = open.pop() {
        match policy {
            Policy::Branch { mut choices, level } => {
                let first = open.len();
                for value in [false, true] {
                    choices[level] = Some(value);
                    open.extend(weigh(&choices)?);
                }
                open[first..].sort_by(|(a, _), (b, _)| a.cmp(b));
            }
            Policy::Consistent(choices) => {
                let mut trigger = near.clone();
                for (&(var, position), value) in levels.iter().zip(choices) {
                    let Some(value) = value else { continue };
                    let others = trigger.get(counter.terms, var) & !(1 << position);
                    trigger.set(var, others | u64::from(value) << position);
                }
                return Ok(Some(trigger));
            }
        }
    }
    Ok(None)
}

impl Objective<'_> {
    fn sides(&self, node: BddPointer) -> [BddPointer; 2] {
        [self.outcomes.low_link_of(node), self.outcomes.high_link_of(node)]
    }

    fn level(&self, node: BddPointer) -> usize {
        self.outcomes.var_of(node).to_index()
    }

    /// For each node, a bound on its gain, given those of a loss and of a win. It is scaled to stay whole.
    fn gains(&self, choices: &Choices, payoffs: [BigInt; 2]) -> Vec<BigInt> {
        let scale = self.is_luck.iter().filter(|&&is_luck| is_luck).count();
        let payoffs = payoffs.map(|payoff| payoff << scale);
        let mut gains: Vec<BigInt> = Vec::with_capacity(self.outcomes.size());
        // A node comes after both of its sides.
        for node in self.outcomes.pointers() {
            let (level, sides) = (self.level(node), self.sides(node));
            let side = |value: bool| &gains[sides[usize::from(value)].to_index()];
            gains.push(match self.is_luck.get(level) {
                _ if node.is_terminal() => BigInt::ZERO,
                None => payoffs[usize::from(sides[1].is_one())].clone(),
                Some(true) => (side(false) + side(true)) >> 1,
                Some(false) => choices[level].map_or_else(|| side(false).max(side(true)), side).clone(),
            });
        }
        gains
    }

    /// Follows the better sides from the root, level by level.
    fn policy(&self, gains: &[BigInt], given: Choices, defaults: &Choices) -> Policy {
        let mut choices = given.clone();
        let root = self.outcomes.root_pointer();
        let mut reached = BTreeMap::from([(self.level(root), BTreeSet::from([root]))]);
        while let Some((level, nodes)) = reached.pop_first().filter(|(level, _)| *level < choices.len()) {
            if !self.is_luck[level] && choices[level].is_none() {
                let is_wanted = |order: Ordering| {
                    let mut sides = nodes.iter().map(|&node| self.sides(node));
                    sides.any(|[low, high]| gains[high.to_index()].cmp(&gains[low.to_index()]) == order)
                };
                choices[level] = match (is_wanted(Ordering::Less), is_wanted(Ordering::Greater)) {
                    (true, true) => return Policy::Branch { choices: given, level },
                    (false, false) => defaults[level],
                    (_, is_set) => Some(is_set),
                };
            }
            for (value, side) in
                nodes.iter().flat_map(|&node| [false, true].into_iter().zip(self.sides(node)))
            {
                if choices[level].is_none_or(|chosen| chosen == value) {
                    reached.entry(self.level(side)).or_default().insert(side);
                }
            }
        }
        Policy::Consistent(choices)
    }
}
