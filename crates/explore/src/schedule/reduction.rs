//! Every schedule of one input, but for those that only swap independent steps.
//!
//! This is dynamic partial-order reduction (Flanagan and Godefroid, 2005), depth first and with states. Another thread
//! is tried at a state only where a [summary](super::summary) shows a race with the step that was taken there. A state
//! on a cycle has all its threads tried. If a tail turns out to race, its accesses become heads, and the search starts
//! again from the last state in which one thread was alone.

use std::sync::Arc;
use std::time::Duration;

use rustc_hash::FxHashMap;
use surely_machine::{Move, Outcome, Race, ThreadId};
use surely_model::ReasonKind;

use super::doubts::{Reorderings, check_race};
use super::states::{Key, States, Visit};
use super::step::{Progress, Run, Step, Stepper};
use super::summary::{Conflict, Event, Part, Summaries, Summary};
use crate::executor::Executor;

/// A step from one state to the next.
#[derive(Clone, Copy)]
struct Edge {
    event: Event,
    /// Whether it is taken in the end by a run that stays where it can be: it needs no stall, and no odd choice.
    is_fair: bool,
}

/// A state on the way to the current one.
struct Node<S> {
    run: Run<S>,
    edge: Option<Edge>,
    /// Its place among the open states, and the least place of one that it leads to.
    place: usize,
    low: usize,
    /// The moves that are to be made here, of which so many have been begun.
    moves: Vec<Move>,
    begun: usize,
    step: Option<Step<S>>,
    /// How many races were known when it was first searched.
    races: usize,
}

/// A state whose strongly connected component is not complete.
#[derive(Default)]
struct Open {
    key: Option<Key>,
    summary: Summary,
    /// Those to other open states, with their places.
    edges: Vec<(Event, usize)>,
    has_exit: bool,
}

pub(super) struct Reduction<S> {
    stack: Vec<Node<S>>,
    open: Vec<Open>,
    states: States,
    /// Where in the stack each kind of step has first led to.
    depths: FxHashMap<Event, usize>,
    summaries: Summaries,
    reorderings: Reorderings,
    /// What has been learnt, while the search goes back to start again.
    lessons: Option<Vec<Race>>,
}

impl<S: Clone + Send> Node<S> {
    fn add(&mut self, next: Move) {
        if !self.moves.contains(&next) {
            self.moves.push(next);
        }
    }

    fn add_all(&mut self) {
        self.run.situation.ready.clone().iter().for_each(|it| self.add(Move::Run(it.thread)));
    }

    /// Makes sure that one of some threads is tried here. If none can run, any other may be what lets them.
    fn add_one_of(&mut self, threads: &[ThreadId]) {
        let is_ready = |thread: &&ThreadId| self.run.situation.ready.iter().any(|it| it.thread == **thread);
        let mut moves = threads.iter().filter(is_ready).map(|&it| Move::Run(it));
        match moves.clone().find(|it| self.moves.contains(it)).or_else(|| moves.next()) {
            Some(next) => self.add(next),
            None => self.add_all(),
        }
    }

    /// Whether the move that is under way holds other threads up.
    fn is_stalling(&self) -> bool {
        let is_taken = |thread| self.moves[self.begun - 1] == Move::Run(thread);
        self.run.situation.ready.iter().any(|it| is_taken(it.thread) && it.stall > Some(Duration::ZERO))
    }
}

impl<S: Clone + Send> Reduction<S> {
    pub fn new(stepper: &Stepper<'_, S>, start: Run<S>) -> Self {
        let (stack, open, states, depths, summaries, reorderings, lessons) = Default::default();
        let mut reduction = Self { stack, open, states, depths, summaries, reorderings, lessons };
        reduction.push(stepper, start, None, None);
        reduction
    }

    pub fn is_over(&self) -> bool {
        self.stack.is_empty()
    }

    pub fn states(&self) -> u64 {
        self.states.count
    }

    /// The first state of the current run in which threads can take turns.
    pub fn first_choice(&mut self) -> Option<Run<S>> {
        self.stack.iter_mut().find(|it| !it.run.situation.is_alone).map(|it| it.run.fork())
    }

    /// Does a little work.
    pub fn advance(&mut self, stepper: &mut Stepper<'_, S>, executor: &mut Executor<'_, S>) {
        if self.lessons.is_some() {
            return self.start_again(stepper, executor);
        }
        let Some(node) = self.stack.last_mut() else { return };
        if let Some(step) = &mut node.step {
            match stepper.advance(executor, step) {
                Progress::Going => {}
                Progress::Ended(run) => self.enter(stepper, executor, *run),
                Progress::Over => node.step = None,
            }
        } else if let Some(&next) = node.moves.get(node.begun) {
            node.begun += 1;
            node.step = Some(stepper.begin(executor, node.run.fork(), next));
            // What else can be afforded depends on the stall.
            if node.is_stalling() {
                node.add_all();
            }
        } else {
            self.leave(stepper, executor);
        }
    }

    fn push(&mut self, stepper: &Stepper<'_, S>, run: Run<S>, edge: Option<Edge>, key: Option<Key>) {
        let (place, moves) = (self.open.len(), Vec::from_iter((!run.is_over()).then(|| run.ordinary_move())));
        let blocked = if run.situation.ready.is_empty() { &run.situation.blocked[..] } else { &[] };
        self.open.push(Open { key, summary: self.summaries.of_blocked(blocked), ..Open::default() });
        key.into_iter().for_each(|key| self.states.open(key, place));
        self.stack.push(Node {
            run,
            edge,
            place,
            low: place,
            moves,
            begun: 0,
            step: None,
            races: stepper.races.count(),
        });
    }

    /// Goes on to the state that a step has led to.
    fn enter(&mut self, stepper: &mut Stepper<'_, S>, executor: &mut Executor<'_, S>, mut run: Run<S>) {
        let (node, taken) = (
            self.stack.last_mut().expect("a step has a state"),
            Arc::clone(&run.trail.steps[run.trail.steps.len() - 1]),
        );
        let footprint = &taken.footprint;
        let is_fair = !node.is_stalling() && footprint.choices.iter().all(|&it| it == 0);
        let edge = Edge { event: self.summaries.event(footprint), is_fair };
        if !node.run.situation.is_alone && !footprint.is_unraced {
            footprint.displaces.iter().for_each(|&thread| node.add_one_of(&[thread]));
            self.reorderings.note_step(executor, footprint, &node.run.path);
            footprint
                .races
                .iter()
                .filter(|&&it| !stepper.races.has(it))
                .for_each(|&it| self.lessons.get_or_insert_default().push(it));
        }
        // Two schedules meet again after steps that depend on each other, and a cycle has some step twice.
        let has_stopped =
            run.situation.ready.iter().all(|it| it.thread != footprint.thread || it.stall.is_some());
        let is_on_stack = |depth: &usize| {
            self.stack.get(*depth).and_then(|it| it.edge).is_some_and(|it| it.event == edge.event)
        };
        let is_repeated = self.depths.get(&edge.event).is_some_and(is_on_stack);
        if !is_repeated {
            self.depths.insert(edge.event, self.stack.len());
        }
        let key = (has_stopped || is_repeated || self.summaries.is_contended(edge.event)).then(|| {
            let (digest, allowance) = stepper.scheduler.digest(&mut run.path, &mut executor.engine);
            Key { digest, condition: run.path.condition(), allowance }
        });
        match key.and_then(|key| self.states.find(key)) {
            Some(visit) => self.absorb(stepper, executor, edge, visit),
            None if self.stack.len() < executor.tuning.most_switches => {
                self.push(stepper, run, Some(edge), key)
            }
            None => {
                let reason = ReasonKind::TooManySwitches(executor.tuning.most_switches);
                stepper.file(executor, &mut run.path, &run.trail, Outcome::Unexplored(reason));
                self.absorb(stepper, executor, edge, Visit::Closed(Summary::default()));
            }
        }
    }

    /// Takes in what can come after a step from the current state.
    fn absorb(
        &mut self,
        stepper: &mut Stepper<'_, S>,
        executor: &mut Executor<'_, S>,
        edge: Edge,
        visit: Visit,
    ) {
        let node = self.stack.last_mut().expect("a step has a state");
        let (place, is_alone) = (node.place, node.run.situation.is_alone);
        let later = match visit {
            Visit::Closed(summary) => {
                self.open[place].has_exit |= edge.is_fair;
                summary
            }
            Visit::Open(target) => {
                node.low = node.low.min(target);
                node.add_all();
                let (blocked, own) =
                    (self.summaries.of_blocked(&node.run.situation.blocked), &mut self.open[place]);
                own.summary = self.summaries.either(&own.summary, &blocked);
                own.edges.push((edge.event, target));
                self.open[target].summary.clone()
            }
        };
        // All that comes later comes after a thread that is alone, and so after all before that.
        if !is_alone {
            for conflict in self.carry(place, edge.event, &later) {
                self.resolve(stepper, executor, &conflict);
            }
        }
    }

    fn carry(&mut self, place: usize, event: Event, later: &Summary) -> Vec<Conflict> {
        let summary = self.summaries.before(event, later);
        self.open[place].summary = self.summaries.either(&self.open[place].summary, &summary);
        self.summaries.conflicts(event, later)
    }

    fn resolve(&mut self, stepper: &mut Stepper<'_, S>, executor: &mut Executor<'_, S>, conflict: &Conflict) {
        let [first, second] = conflict.accesses;
        if first.part == Part::Tail || second.part == Part::Tail {
            let span = first.touch.conflict(&second.touch).expect("the two conflict");
            let race = if first.touch.is_coarse || second.touch.is_coarse {
                Race::Page(span)
            } else {
                Race::Bytes(span)
            };
            if !stepper.races.has(race) || self.stack[self.last_start()].races < stepper.races.count() {
                return self.lessons.get_or_insert_default().push(race);
            }
        }
        if self.lessons.is_none() {
            let node = self.stack.last_mut().expect("a step has a state");
            check_race(stepper, executor, &mut node.run, conflict);
            self.reorderings.note_race(conflict);
            node.add_one_of(&conflict.leaders);
        }
    }

    /// The depth of the state after the last in which a thread was alone.
    fn last_start(&self) -> usize {
        let earlier = &self.stack[..self.stack.len() - 1];
        earlier.iter().rposition(|it| it.run.situation.is_alone).map_or(0, |depth| depth + 1)
    }

    /// Goes back, and gathers the other races of this run on the way.
    fn start_again(&mut self, stepper: &mut Stepper<'_, S>, executor: &mut Executor<'_, S>) {
        // The step that has taught something may have led to a state in which a thread is alone, or to the first after that.
        let last_shared = self.stack.iter().rposition(|it| !it.run.situation.is_alone).unwrap_or(0);
        let depth =
            self.stack[..last_shared].iter().rposition(|it| it.run.situation.is_alone).map_or(0, |it| it + 1);
        while self.stack.len() > depth + 1 {
            let node = self.stack.pop().expect("there are more");
            let summary = self.open[node.place].summary.clone();
            self.absorb(
                stepper,
                executor,
                node.edge.expect("only the first has none"),
                Visit::Closed(summary),
            );
        }
        let races = Arc::make_mut(&mut stepper.races);
        self.lessons.take().into_iter().flatten().for_each(|race| races.learn(race));
        let Node { run, edge, place, .. } = self.stack.pop().expect("there is one more");
        let key = self.open[place].key;
        self.open.truncate(place);
        self.states.keep_open(place);
        self.push(stepper, run, edge, key);
    }

    /// Goes back from a state whose moves have all been made, unless it turns out to need more.
    fn leave(&mut self, stepper: &mut Stepper<'_, S>, executor: &mut Executor<'_, S>) {
        let node = self.stack.last_mut().expect("there is a state to leave");
        let (place, low, edge) = (node.place, node.low, node.edge);
        let mut visit = Visit::Open(low);
        if low == place {
            let is_cycle = !self.open[place].edges.is_empty();
            if is_cycle && !node.run.situation.is_ending && !self.open[place..].iter().any(|it| it.has_exit) {
                if !node.moves.contains(&Move::Idle) {
                    return node.add(Move::Idle);
                } else if let Some(fate) = stepper.scheduler.fate_of_spinning(&node.run.path) {
                    stepper.file(executor, &mut node.run.path, &node.run.trail, fate);
                }
            }
            if is_cycle {
                self.settle(stepper, executor, place);
            }
            if self.lessons.is_some() {
                return;
            }
            visit = Visit::Closed(self.open[place].summary.clone());
            for Open { key, summary, .. } in self.open.drain(place..) {
                key.into_iter().for_each(|key| self.states.close(key, summary.clone()));
            }
        }
        self.stack.pop();
        match (edge, visit) {
            (None, _) => self.reorderings.file(executor),
            (Some(edge), Visit::Open(low)) => {
                self.absorb(stepper, executor, edge, Visit::Open(place));
                self.stack.last_mut().into_iter().for_each(|parent| parent.low = parent.low.min(low));
            }
            (Some(edge), closed) => self.absorb(stepper, executor, edge, closed),
        }
    }

    /// Carries summaries round the cycles of a component until none changes.
    fn settle(&mut self, stepper: &mut Stepper<'_, S>, executor: &mut Executor<'_, S>, first: usize) {
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) && self.lessons.is_none() && !executor.should_stop() {
            for place in (first..self.open.len()).rev() {
                let before = self.open[place].summary.clone();
                for (event, target) in self.open[place].edges.clone() {
                    let later = self.open[target].summary.clone();
                    self.carry(place, event, &later)
                        .iter()
                        .for_each(|conflict| self.resolve(stepper, executor, conflict));
                }
                has_changed |= self.open[place].summary != before;
            }
        }
    }
}
