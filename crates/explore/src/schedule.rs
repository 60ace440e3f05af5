//! Putting paths to wait, and choosing whose turn it is.

use surely_machine::{Machine, Path, System};

use crate::distance::Distances;
use crate::frontier::{Effort, Outlook, Waiting, site};
use crate::novelty::Novelty;
use crate::search::{Next, Search};

/// Until this many paths wait, their order matters less than the time that distances take.
const FEW_PATHS: usize = 8;
/// With more paths than this the search goes depth first, which takes no more memory.
const MOST_WAITING: usize = 1 << 13;
/// The most outcomes of one operation that are listed before any of them is followed, and the most work on that.
const MOST_OUTCOMES: u32 = 48;
const MOST_LISTING: u64 = 1_000;
/// Turns that take more work than this get only half of it all, while cheaper ones wait.
const DEAR_TURN: u64 = 256;

#[derive(Default)]
pub(crate) struct Schedule {
    novelty: Novelty,
    distances: Distances,
    /// The work done on the paths that had waited longest, in dear turns, and in all.
    fair_work: u64,
    dear_work: u64,
    all_work: u64,
    /// The engine's work when the latest turn began.
    pub turn_start: u64,
}

impl<S: System> Search<'_, '_, S> {
    pub fn wait(&mut self, mut waiting: Waiting<S::State>) {
        let is_detour = self.system.detour(&waiting.path).is_some();
        let machine = &mut waiting.path.machine;
        let familiarity = self.schedule.novelty.meet(self.engine.world, machine);
        let is_worth_measuring = self.frontier.len() >= FEW_PATHS && !machine.is_wild();
        let distance = if is_worth_measuring { self.distance(machine) } else { 0 };
        let this_turn = self.engine.work() - self.schedule.turn_start;
        let is_dear = this_turn.max(self.expenses.typical(site(machine))) > DEAR_TURN;
        self.frontier.push(waiting, Outlook { familiarity, distance, is_detour, is_dear });
    }

    pub fn distance(&mut self, machine: &mut Machine) -> u32 {
        self.schedule.distances.of(self.system, self.engine, machine)
    }

    /// Takes the sides of a fork to their next blocks, where it shows which way each went, to wait there.
    pub fn land(&mut self, mut paths: Vec<Path<S::State>>) {
        let (mut forks, end) = (0, self.engine.work() + MOST_LISTING);
        paths.reverse();
        while let Some(path) = paths.pop() {
            let machine = &path.machine;
            if machine.is_between_blocks()
                || machine.is_wild()
                || forks >= MOST_OUTCOMES
                || self.engine.work() >= end
                || self.should_pause()
            {
                self.wait(Waiting::new(path));
                continue;
            }
            let fuel = machine.fuel_for_one_block();
            match self.advance(path, fuel, Effort::default()) {
                Next::Nothing => {}
                Next::Same(path) | Next::Narrowed(path) => self.wait(Waiting::new(path)),
                Next::Fork(path, fork) => {
                    forks += 1;
                    paths.extend(self.split(path, *fork));
                }
            }
        }
    }

    /// Gives a turn to the most promising path or, so that none starves, to the one that has waited longest.
    pub fn take_next_turn(&mut self) {
        if self.frontier.len() > MOST_WAITING
            && let Some(newest) = self.frontier.take(|waiting| waiting.effort == Effort::default())
        {
            return self.take_turn(newest, 0);
        }
        let start = self.engine.work();
        let Schedule { fair_work, dear_work, all_work, .. } = self.schedule;
        let (is_fair, avoids_dear) =
            (fair_work * self.policy.one_fair_in <= all_work, dear_work * 2 > all_work);
        if let Some(waiting) =
            if is_fair { self.frontier.take_oldest() } else { self.frontier.take_best(avoids_dear) }
        {
            self.take_turn(waiting, 0);
        }
        let work = self.engine.work() - start + 1;
        self.schedule.all_work += work;
        self.schedule.dear_work += if work > DEAR_TURN { work } else { 0 };
        self.schedule.fair_work += if is_fair { work } else { 0 };
    }
}
