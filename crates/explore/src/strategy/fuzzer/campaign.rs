//! The loop of the fuzzer: choose a kept input, and try variants of it.
//!
//! An input's first turn goes from the cheap and precise to the dear: copy compared values into it, shrink it, and flip
//! the decisions of its concolic run. Later turns edit it at random or, near the goal, word by word.

use std::collections::VecDeque;
use std::hash::BuildHasher;

use fastrand::Rng;
use rustc_hash::{FxBuildHasher, FxHashSet};
use surely_machine::Decision;
use surely_model::Search;
use surely_solver::Model;
use surely_term::Terms;

use super::backoff::Backoff;
use super::candidate::{Candidate, PADDINGS, Shape};
use super::corpus::Queue;
use super::coverage::{Merit, mix};
use super::dictionary::Dictionary;
use super::flips::{Flips, PathCondition, Query, Urgency};
use super::havoc::Havoc;
use super::observer::{Comparison, Operands};
use super::replacement::Replacer;
use super::shrinking::Shrinking;
use super::syntax;
use super::trials::{Target, Trials};
use super::variables::Variables;
use crate::Tuning;

/// A turn that promises little counts as this many times its work, so that its queue leaves more to the others.
const STALE_PRICE: u64 = 3;
/// After this many turns, an input on the frontier promises little.
const FRESH_TURNS: u32 = 6;
const QUEUES: [Queue; 3] = [Queue::Frontier, Queue::Code, Queue::Rest];
/// The last comparisons near the goal are the likeliest to have kept a run from it. So many always get a try, in an
/// ordinary input and in one on the frontier.
const LAST_COMPARISONS: [usize; 2] = [2, 4];
/// The words of the dictionary that an input on the frontier is tried with in one turn.
const WORDS_PER_TURN: usize = 8;

pub(super) struct Campaign<'w> {
    terms: &'w Terms,
    tuning: Tuning,
    pub trials: Trials,
    /// Those that have yet to run.
    seeds: VecDeque<Candidate>,
    dictionary: Dictionary,
    flips: Flips,
    replacements: Backoff,
    rng: Rng,
    /// The work of each queue, and that of ordinary queries and of urgent ones.
    spent: [u64; 3],
    solving: [u64; 2],
}

/// An entry of the corpus, and whether it was chosen as one of the nearest to the goal.
#[derive(Clone, Copy)]
struct Turn {
    index: usize,
    is_frontier: bool,
}

impl<'w> Campaign<'w> {
    pub fn new(terms: &'w Terms, tuning: &Tuning, search: &Search, variables: Variables) -> Self {
        let shape = Shape::of(search);
        let seed =
            |bytes: &[u8]| Candidate { bytes: bytes[..bytes.len().min(shape.most())].to_vec(), padding: 0 };
        let blank = PADDINGS.map(|padding| Candidate { bytes: Vec::new(), padding });
        Self {
            terms,
            tuning: tuning.clone(),
            seeds: search.seeds().map(seed).chain(blank).collect(),
            trials: Trials::new(shape, variables, tuning.first_run_limit),
            dictionary: Dictionary::default(),
            flips: Flips::default(),
            replacements: Backoff::default(),
            rng: Rng::with_seed(0),
            spent: [0; _],
            solving: [0; _],
        }
    }

    /// Runs a seed, or gives some kept input a turn.
    pub fn step(&mut self, target: &mut dyn Target) {
        if let Some(seed) = self.seeds.pop_front() {
            return self.trials.attempt(target, seed);
        }
        let (start, shares) = (target.work(), self.tuning.queue_shares);
        let due = (0..QUEUES.len()).min_by_key(|&it| self.spent[it] / shares[it]).unwrap_or(0);
        let Trials { corpus, observer, .. } = &mut self.trials;
        let chosen = [QUEUES[due], Queue::Code, Queue::Frontier].into_iter().find_map(|queue| {
            let index = corpus.choose(queue, &observer.coverage, &mut self.rng)?;
            Some(Turn { index, is_frontier: queue == Queue::Frontier })
        });
        let is_fresh = chosen.is_some_and(|Turn { index, is_frontier }| {
            let entry = &corpus.entries[index];
            match is_frontier {
                true => entry.merit == Merit::Near && entry.frontier_turns < FRESH_TURNS,
                false => entry.merit <= Merit::Variety && entry.turns == 0,
            }
        });
        if let Some(turn) = chosen {
            self.take_turn(target, turn);
        }
        target.spend(1 + self.trials.corpus.entries.len() as u64 / 256);
        self.spent[due] += (target.work() - start) * if is_fresh { 1 } else { STALE_PRICE };
    }

    fn candidate(&self, turn: Turn) -> Candidate {
        self.trials.corpus.entries[turn.index].candidate.clone()
    }

    /// Each part tells whether the turn goes on. It does not once there is a better input, or a hit.
    fn take_turn(&mut self, target: &mut dyn Target, turn: Turn) {
        for (word, is_near) in target.take_literals() {
            self.dictionary.add_word(&word, is_near);
        }
        let entry = &self.trials.corpus.entries[turn.index];
        let earlier = if turn.is_frontier { entry.frontier_turns } else { entry.turns };
        let goes_on = match earlier {
            0 => self.analyse(target, turn),
            _ if self.rng.u32(..self.tuning.retrace_one_in) == 0 => self.flip_decisions(target, turn),
            _ if turn.is_frontier => self.reword(target, turn),
            _ => true,
        };
        if !goes_on {
            return;
        }
        let entry = &mut self.trials.corpus.entries[turn.index];
        entry.turns += 1;
        entry.frontier_turns += u32::from(turn.is_frontier);
        for _ in 0..self.tuning.edits_per_turn[usize::from(earlier > 0)] {
            let Self { rng, trials: Trials { corpus, shape, .. }, dictionary, .. } = self;
            let child = Havoc { rng, corpus, dictionary, parent: turn.index, most: shape.most() }.mutate();
            if !self.trials.attempt_all(target, [child]) {
                break;
            }
        }
    }

    fn analyse(&mut self, target: &mut dyn Target, turn: Turn) -> bool {
        // One replacement often gets further, and then nothing else is needed of this input.
        if turn.is_frontier && !self.replace_compared(target, turn) {
            return false;
        }
        let tries = self.tuning.shrinking_tries[usize::from(turn.is_frontier)];
        let has_shrunk = Shrinking::run(&mut self.trials, target, turn.index, tries, turn.is_frontier);
        if (has_shrunk || !turn.is_frontier) && !self.replace_compared(target, turn) {
            return false;
        }
        let entry = &self.trials.corpus.entries[turn.index];
        if entry.merit <= Merit::Code {
            self.dictionary.learn_from(&entry.candidate.bytes, self.is_accepted(turn));
            let mut variants = syntax::completions(&entry.candidate, &self.dictionary);
            variants.extend(syntax::sequences(&entry.candidate, self.trials.corpus.nearest()));
            let partners = self.trials.corpus.partners_of(turn.index);
            let crossings = partners.flat_map(|partner| syntax::crossings(&entry.candidate, partner));
            variants.extend(crossings.take(self.tuning.most_variants));
            if !self.trials.attempt_all(target, variants) {
                return false;
            }
        }
        if turn.is_frontier
            && (self.is_accepted(turn) || self.trials.corpus.entries[turn.index].merit == Merit::Near)
        {
            let variants = syntax::variants(&self.candidate(turn), &self.dictionary);
            if !self.trials.attempt_all(target, variants.into_iter().take(self.tuning.most_variants)) {
                return false;
            }
        }
        self.flip_decisions(target, turn)
    }

    /// Whether an entry gets further than some other input does.
    fn is_accepted(&self, turn: Turn) -> bool {
        self.trials.corpus.entries[turn.index].nearness > self.trials.observer.coverage.least_nearness
    }

    fn replace_compared(&mut self, target: &mut dyn Target, turn: Turn) -> bool {
        let parent = self.candidate(turn);
        let input = self.trials.shape.input(&parent);
        let comparisons = self.trials.comparisons(target, &parent, &input);
        let (mut replacer, mut seen) = (Replacer::new(&parent, &input), FxHashSet::default());
        let (mut urgent, distance) = (Vec::new(), self.trials.observer.last.distance);
        for comparison in comparisons.iter().rev().filter(|it| seen.insert(*it)) {
            let is_urgent =
                comparison.is_near && urgent.len() < LAST_COMPARISONS[usize::from(turn.is_frontier)];
            urgent.extend(is_urgent.then_some(comparison));
            let is_due = self.replacements.admits(mix(aim(comparison), distance.into()), &mut self.rng);
            if (is_due || is_urgent) && replacer.variants.len() < self.tuning.most_variants {
                self.dictionary.learn_from_comparison(comparison, &input);
                replacer.satisfy(comparison, is_urgent);
            }
        }
        // An input that is refused early needs more than a guess.
        let is_promising =
            self.is_accepted(turn) && self.trials.corpus.entries[turn.index].merit <= Merit::Variety;
        let guesses = if turn.is_frontier { urgent.len() } else { is_promising.into() };
        urgent.into_iter().take(guesses).for_each(|comparison| replacer.guess(comparison));
        target.spend(comparisons.len() as u64 / 32);
        self.trials.attempt_all(target, replacer.variants.into_iter().take(self.tuning.most_variants))
    }

    /// Tries the next words of the dictionary in an entry.
    fn reword(&mut self, target: &mut dyn Target, turn: Turn) -> bool {
        let parent = self.candidate(turn);
        let mut replacer = Replacer::new(&parent, &parent.bytes);
        let [near, other] = &mut self.trials.corpus.entries[turn.index].words_tried;
        for word in self.dictionary.near_words.iter().skip(*near).take(WORDS_PER_TURN) {
            replacer.word(word);
            *near += 1;
        }
        for word in self.dictionary.words.iter().skip(*other).take(WORDS_PER_TURN) {
            replacer.variants.extend(syntax::with_value(&parent, word));
            *other += 1;
        }
        self.trials.attempt_all(target, replacer.variants.into_iter().take(self.tuning.most_variants))
    }

    fn flip_decisions(&mut self, target: &mut dyn Target, turn: Turn) -> bool {
        let (parent, end) = (self.candidate(turn), self.candidate(turn).bytes.len());
        // Padding is often refused before the checks that a letter would meet.
        let is_open =
            self.trials.corpus.entries[turn.index].merit <= Merit::Code && end < self.trials.shape.most();
        let is_whole = !is_open || turn.is_frontier || self.is_accepted(turn);
        (!is_whole || self.flip_run(target, turn, &parent))
            && (!is_open
                || self.flip_run(target, Turn { is_frontier: false, ..turn }, &parent.with(end..end, b"a")))
    }

    /// Flips the decisions of an entry's run, or of that of a slightly longer `parent`.
    fn flip_run(&mut self, target: &mut dyn Target, turn: Turn, parent: &Candidate) -> bool {
        let input = self.trials.shape.input(parent);
        let decisions = self.trials.decisions(target, &input);
        let Some(queries) = self.flip_bytes(target, turn, parent, &decisions) else { return false };
        let model = self.trials.variables.model(&input);
        let mut condition = PathCondition::new(self.terms, &decisions, target.solver(), model);
        let is_best =
            self.trials.corpus.entries[turn.index].distance == self.trials.observer.coverage.distance;
        for Query { decision, is_urgent, is_optimistic } in queries {
            let (start, class) = (target.work(), usize::from(is_urgent && is_best));
            if self.solving[class] * self.tuning.solver_gets_one_in[class] > start + self.tuning.patience {
                continue;
            }
            let budget = self.tuning.flip_budgets[class];
            let mut attempt = |target: &mut dyn Target, found: Option<Model>| {
                let (kept, trials) = (self.trials.corpus.entries.len(), &mut self.trials);
                let candidate =
                    parent.like(&trials.variables.input(self.terms, &found?, input.clone()), &trials.shape);
                Some((trials.attempt_all(target, [candidate]), trials.corpus.entries.len() > kept))
            };
            let mut result = Some((true, false));
            if is_optimistic {
                let found = condition.flip_optimistically(target.solver(), decision, budget);
                result = attempt(target, found);
            }
            if result == Some((true, false)) {
                let found = condition.flip(target.solver(), decision, budget);
                result = attempt(target, found);
            }
            self.solving[class] += target.work() - start;
            if matches!(result, Some((false, _))) || target.should_stop() {
                return false;
            }
        }
        true
    }

    /// Flips the decisions on single bytes, and gives the queries that are due, if the turn goes on.
    fn flip_bytes(
        &mut self,
        target: &mut dyn Target,
        turn: Turn,
        parent: &Candidate,
        decisions: &[Decision],
    ) -> Option<Vec<Query>> {
        let (entry, variables) = (&self.trials.corpus.entries[turn.index], &self.trials.variables);
        let next_byte = variables.at(entry.candidate.bytes.len()).filter(|_| entry.merit <= Merit::Code);
        let urgency = Urgency { distance: entry.distance, is_frontier: turn.is_frontier, next_byte };
        let plan = self.flips.plan(self.terms, decisions, urgency, &mut self.dictionary, &mut self.rng);
        let edits = plan
            .bytes
            .iter()
            .rev()
            .filter_map(|&(variable, byte)| Some((variables.offset_of(variable)?, byte)));
        // What was there may be right just after the new byte.
        let edits: Vec<_> = edits.flat_map(|(at, byte)| [(at..at + 1, byte), (at..at, byte)]).collect();
        let variants = edits
            .into_iter()
            .take(self.tuning.most_variants)
            .map(|(range, byte)| parent.with(range, &[byte]));
        self.trials.attempt_all(target, variants).then_some(plan.queries)
    }
}

/// A hash of what a replacement is after, without the side that is likely to be the input's.
fn aim(Comparison { site, operands, .. }: &Comparison) -> u64 {
    match operands {
        Operands::Numbers([_, constant], _, true) => mix(*site, *constant),
        Operands::Strings([_, right]) => mix(*site, FxBuildHasher.hash_one(right)),
        _ => *site,
    }
}
