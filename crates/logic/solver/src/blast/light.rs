//! A small SAT solver for the first conflicts of a problem, which are all that most problems have.
//!
//! CaDiCaL spends far longer on taking such a problem in, and on freeing it, than on solving it. This one allocates
//! nothing for a clause. It learns the first unique implication point's clause and moves variables to the front as
//! CaDiCaL does, but never restarts and never forgets.

use std::ops::{Not, Range};

/// Twice a variable's number, plus one if negated. There is no variable zero.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Literal(u32);

impl Literal {
    fn new(dimacs: i32) -> Self {
        Self(dimacs.unsigned_abs() << 1 | u32::from(dimacs < 0))
    }

    fn dimacs(self) -> i32 {
        if self.0 & 1 == 0 { self.variable() as i32 } else { -(self.variable() as i32) }
    }

    fn variable(self) -> usize {
        self.index() >> 1
    }

    fn index(self) -> usize {
        self.0 as usize
    }
}

impl Not for Literal {
    type Output = Self;

    fn not(self) -> Self {
        Self(self.0 ^ 1)
    }
}

/// Twice a clause's index, plus the position of one of its first two literals. Zero ends a list.
type Watch = u32;

struct Clause {
    literals: Range<u32>,
    /// For each of its first two literals: the next clause that watches it.
    next: [Watch; 2],
}

#[derive(Clone, Copy, Default)]
struct Variable {
    level: u32,
    /// The clause that implied its value, or zero.
    reason: u32,
    /// Its last value was false.
    is_negated: bool,
    is_seen: bool,
    /// Its neighbours in the queue of decisions, or zero, and when it came to the front.
    older: u32,
    newer: u32,
    stamp: u32,
}

pub(super) struct LightSolver {
    /// The first stands for none, as does the first variable.
    clauses: Vec<Clause>,
    literals: Vec<Literal>,
    variables: Vec<Variable>,
    /// By literal, like the next.
    values: Vec<Option<bool>>,
    watches: Vec<Watch>,
    trail: Vec<Literal>,
    propagated: usize,
    /// Where each decision is in the trail.
    decisions: Vec<usize>,
    newest: usize,
    /// All newer variables have values.
    undecided: usize,
    is_refuted: bool,
    conflicts: u64,
}

impl Default for LightSolver {
    fn default() -> Self {
        Self {
            clauses: vec![Clause { literals: 0..0, next: [0; 2] }],
            literals: Vec::new(),
            variables: vec![Variable::default()],
            values: vec![None; 2],
            watches: vec![0; 2],
            trail: Vec::new(),
            propagated: 0,
            decisions: Vec::new(),
            newest: 0,
            undecided: 0,
            is_refuted: false,
            conflicts: 0,
        }
    }
}

impl LightSolver {
    pub fn conflicts(&self) -> u64 {
        self.conflicts
    }

    pub fn clause_count(&self) -> usize {
        self.clauses.len() - 1
    }

    pub fn add_clause(&mut self, clause: &[i32]) {
        self.backtrack(0);
        let (start, mut holds) = (self.literals.len(), false);
        for &dimacs in clause {
            let literal = self.declare(dimacs);
            holds |= self.value_of(literal) == Some(true) || self.literals[start..].contains(&!literal);
            if self.value_of(literal).is_none() && !self.literals[start..].contains(&literal) {
                self.literals.push(literal);
            }
        }
        match self.literals[start..] {
            _ if holds => {}
            [] => self.is_refuted = true,
            [only] => self.assign(only, 0),
            _ => {
                self.watch_clause_from(start);
                return;
            }
        }
        self.literals.truncate(start);
    }

    /// Whether the clauses can hold together with the assumptions. `None` once `may_go_on` refuses a conflict, which
    /// it is asked with the number so far.
    pub fn solve(&mut self, assumptions: &[i32], may_go_on: impl Fn(u64) -> bool) -> Option<bool> {
        self.backtrack(0);
        let assumptions: Vec<_> = assumptions.iter().map(|&dimacs| self.declare(dimacs)).collect();
        while !self.is_refuted {
            if let Some(conflict) = self.propagate() {
                if self.decisions.is_empty() {
                    self.is_refuted = true;
                } else if may_go_on(self.conflicts) {
                    self.learn(conflict);
                } else {
                    return None;
                }
                continue;
            }
            let assumption = assumptions.get(self.decisions.len()).copied();
            let Some(decision) = assumption.or_else(|| self.choose()) else { return Some(true) };
            self.decisions.push(self.trail.len());
            match self.value_of(decision) {
                None => self.assign(decision, 0),
                Some(true) => {}
                Some(false) => break,
            }
        }
        Some(false)
    }

    /// Straight after `solve` found a solution.
    pub fn value(&self, variable: i32) -> Option<bool> {
        *self.values.get(Literal::new(variable).index())?
    }

    /// Gives clauses that name its last variable and say what its own do, with all that it has learnt.
    pub fn hand_over(mut self, mut add: impl FnMut(&mut dyn Iterator<Item = i32>)) {
        self.backtrack(0);
        let last = self.variables.len() as i32 - 1;
        if last > 0 {
            add(&mut [last, -last].into_iter());
        }
        let refutation = self.is_refuted.then_some(&[][..]);
        let clauses = (1..self.clauses.len()).map(|index| &self.literals[self.range(index)]);
        for clause in refutation.into_iter().chain(self.trail.chunks(1)).chain(clauses) {
            add(&mut clause.iter().map(|literal| literal.dimacs()));
        }
    }

    #[inline]
    fn declare(&mut self, dimacs: i32) -> Literal {
        let literal = Literal::new(dimacs);
        while self.variables.len() <= literal.variable() {
            self.variables.push(Variable::default());
            self.values.extend([None; 2]);
            self.watches.extend([0; 2]);
            self.enqueue(self.variables.len() - 1);
            self.undecided = self.newest;
        }
        literal
    }

    fn value_of(&self, literal: Literal) -> Option<bool> {
        self.values[literal.index()]
    }

    fn range(&self, clause: usize) -> Range<usize> {
        let Range { start, end } = self.clauses[clause].literals;
        start as usize..end as usize
    }

    /// Makes a clause of the last literals, which are at least two, and gives its index.
    fn watch_clause_from(&mut self, start: usize) -> u32 {
        let index = self.clauses.len() as u32;
        let next = [0, 1].map(|position| {
            let literal = self.literals[start + position as usize];
            std::mem::replace(&mut self.watches[literal.index()], index << 1 | position)
        });
        self.clauses.push(Clause { literals: start as u32..self.literals.len() as u32, next });
        index
    }

    #[inline]
    fn assign(&mut self, literal: Literal, reason: u32) {
        (self.values[literal.index()], self.values[(!literal).index()]) = (Some(true), Some(false));
        let variable = &mut self.variables[literal.variable()];
        (variable.level, variable.reason) = (self.decisions.len() as u32, reason);
        variable.is_negated = literal.0 & 1 == 1;
        self.trail.push(literal);
    }

    /// Gives a clause that has become false, if one does.
    fn propagate(&mut self) -> Option<usize> {
        while let Some(&literal) = self.trail.get(self.propagated) {
            self.propagated += 1;
            let (mut previous, mut watch) = (0, self.watches[(!literal).index()]);
            while watch != 0 {
                let (clause, position) = (watch as usize >> 1, watch as usize & 1);
                let (next, range) = (self.clauses[clause].next[position], self.range(clause));
                let (literals, values) = (&mut self.literals[range], &self.values);
                let other = literals[1 - position];
                let may_hold = |at: &usize| values[literals[*at].index()] != Some(false);
                if values[other.index()] == Some(true) {
                    previous = watch;
                } else if let Some(spare) = (2..literals.len()).find(may_hold) {
                    literals.swap(position, spare);
                    let list = &mut self.watches[literals[position].index()];
                    self.clauses[clause].next[position] = std::mem::replace(list, watch);
                    match previous as usize {
                        0 => self.watches[(!literal).index()] = next,
                        previous => self.clauses[previous >> 1].next[previous & 1] = next,
                    }
                } else if values[other.index()].is_none() {
                    self.assign(other, clause as u32);
                    previous = watch;
                } else {
                    return Some(clause);
                }
                watch = next;
            }
        }
        None
    }

    /// Adds the clause that a conflict teaches, goes back to where that implies something, and assigns it.
    fn learn(&mut self, conflict: usize) {
        self.conflicts += 1;
        let (mut earlier, mut seen) = (Vec::new(), Vec::new());
        let implied = self.analyse(conflict, &mut earlier, &mut seen);
        earlier.retain(|literal| !self.is_redundant(*literal));
        seen.sort_unstable_by_key(|&variable| self.variables[variable].stamp);
        for variable in seen {
            self.variables[variable].is_seen = false;
            self.move_to_front(variable);
        }
        let level = |literal: Literal| self.variables[literal.variable()].level as usize;
        let Some(latest) = (0..earlier.len()).max_by_key(|&at| level(earlier[at])) else {
            self.backtrack(0);
            return self.assign(implied, 0);
        };
        earlier.swap(0, latest);
        self.backtrack(level(earlier[0]));
        let start = self.literals.len();
        self.literals.extend([implied].into_iter().chain(earlier));
        let reason = self.watch_clause_from(start);
        self.assign(implied, reason);
    }

    /// Resolves a false clause until one literal of the current level is left, and gives that.
    fn analyse(&mut self, mut clause: usize, earlier: &mut Vec<Literal>, seen: &mut Vec<usize>) -> Literal {
        let (mut open, mut position) = (0, self.trail.len());
        loop {
            for &literal in &self.literals[self.range(clause)] {
                let variable = &mut self.variables[literal.variable()];
                if variable.level > 0 && !std::mem::replace(&mut variable.is_seen, true) {
                    seen.push(literal.variable());
                    if variable.level as usize == self.decisions.len() {
                        open += 1;
                    } else {
                        earlier.push(literal);
                    }
                }
            }
            let is_seen = |literal: &Literal| self.variables[literal.variable()].is_seen;
            position = self.trail[..position].iter().rposition(is_seen).expect("a literal is open");
            open -= 1;
            if open == 0 {
                return !self.trail[position];
            }
            clause = self.variables[self.trail[position].variable()].reason as usize;
        }
    }

    /// Whether the other literals of the clause that is being learnt imply this one, of an earlier level.
    fn is_redundant(&self, literal: Literal) -> bool {
        let reason = self.variables[literal.variable()].reason as usize;
        let is_known = |other: &Literal| {
            let Variable { is_seen, level, .. } = self.variables[other.variable()];
            is_seen || level == 0
        };
        reason != 0 && self.literals[self.range(reason)].iter().all(is_known)
    }

    #[inline]
    fn backtrack(&mut self, level: usize) {
        let Some(&length) = self.decisions.get(level) else { return };
        for literal in self.trail.drain(length..) {
            (self.values[literal.index()], self.values[(!literal).index()]) = (None, None);
            if self.variables[literal.variable()].stamp > self.variables[self.undecided].stamp {
                self.undecided = literal.variable();
            }
        }
        self.decisions.truncate(level);
        self.propagated = length;
    }

    /// The newest variable that has no value, with its last one.
    fn choose(&mut self) -> Option<Literal> {
        while self.values[2 * self.undecided].is_some() {
            self.undecided = self.variables[self.undecided].older as usize;
        }
        let is_negated = self.variables[self.undecided].is_negated;
        (self.undecided != 0).then_some(Literal((self.undecided as u32) << 1 | u32::from(is_negated)))
    }

    /// The variable has a value.
    fn move_to_front(&mut self, variable: usize) {
        let Variable { older, newer, .. } = self.variables[variable];
        if variable != self.newest {
            self.variables[older as usize].newer = newer;
            self.variables[newer as usize].older = older;
            self.enqueue(variable);
        }
    }

    fn enqueue(&mut self, variable: usize) {
        let older = std::mem::replace(&mut self.newest, variable);
        self.variables[older].newer = variable as u32;
        let stamp = self.variables[older].stamp + 1;
        self.variables[variable] =
            Variable { older: older as u32, newer: 0, stamp, ..self.variables[variable] };
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;

    fn literals(random: &mut Rng, variables: i32, count: usize) -> Vec<i32> {
        (0..count).map(|_| random.i32(1..=variables) * if random.bool() { 1 } else { -1 }).collect()
    }

    #[test]
    fn it_agrees_with_cadical_as_clauses_come_and_once_it_hands_over() {
        let (mut random, mut answers) = (Rng::with_seed(1), [0; 2]);
        for _ in 0..400 {
            let variables = random.i32(1..60);
            let (mut light, mut reference) =
                (LightSolver::default(), cadical::Solver::<cadical::Timeout>::new());
            let mut clauses = Vec::new();
            // Near 4.3 clauses for each variable, both answers are likely and neither is easy.
            for _ in 0..8 {
                for _ in 0..=variables / 2 {
                    let length = [1, 2, 2, 4, 4].get(random.usize(..100)).copied().unwrap_or(3);
                    let clause = literals(&mut random, variables, length);
                    light.add_clause(&clause);
                    reference.add_clause(clause.iter().copied());
                    clauses.push(clause);
                }
                let (count, is_limited) = (random.usize(..4), random.u8(..4) == 0);
                let assumptions = literals(&mut random, variables, count);
                let limit = if is_limited { light.conflicts() + 2 } else { u64::MAX };
                let Some(answer) = light.solve(&assumptions, |conflicts| conflicts < limit) else { continue };
                assert_eq!(Some(answer), reference.solve_with(assumptions.iter().copied()));
                let holds = |literal: &i32| light.value(*literal) == Some(true);
                assert!(
                    !answer || assumptions.iter().all(holds) && clauses.iter().all(|it| it.iter().any(holds))
                );
                answers[usize::from(answer)] += 1;
            }
            let mut successor = cadical::Solver::<cadical::Timeout>::new();
            light.hand_over(|clause| successor.add_clause(clause));
            for count in 0..4 {
                let assumptions = literals(&mut random, variables, count).into_iter();
                assert_eq!(successor.solve_with(assumptions.clone()), reference.solve_with(assumptions));
            }
        }
        assert!(answers.iter().all(|count| *count > 300), "{answers:?}");
    }
}
