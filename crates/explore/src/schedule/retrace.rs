//! A witness run again, a block at a time, to tell where each thread was when another took over.

use std::time::Duration;

use rustc_hash::FxHashMap;
use surely_machine::{Address, Effect, Outcome, Path, Position, Resource, Scheduler, Switch, ThreadId};
use surely_solver::{Budget, Model};

use super::step::{Taken, Trail};
use crate::executor::Executor;
use crate::{Interleaving, RacingAccess, Turn};

/// A longer run is not retraced.
const MOST_BLOCKS: u64 = 1 << 23;
/// A race is looked for among so many of the last steps.
const LAST_STEPS: usize = 512;

/// How often a thread has come to each block, and that block's length.
type Arrivals = FxHashMap<Address, (u64, u64)>;

struct Retracer<'r, 'e, S> {
    scheduler: &'r dyn Scheduler<S>,
    executor: &'r mut Executor<'e, S>,
    run: &'r Model,
    path: Path<S>,
    arrivals: FxHashMap<ThreadId, Arrivals>,
    blocks: u64,
}

/// There is none if the run is too long, or does not go the same way without merging.
pub(super) fn retrace<S: Clone + Send>(
    scheduler: &dyn Scheduler<S>,
    executor: &mut Executor<'_, S>,
    path: Path<S>,
    trail: &Trail,
    run: &Model,
) -> Option<Interleaving> {
    let mut retracer = Retracer { scheduler, executor, run, path, arrivals: FxHashMap::default(), blocks: 0 };
    let (mut born, mut turns, mut starts) = (Vec::new(), Vec::<Turn>::new(), Vec::new());
    let mut stall = Duration::ZERO;
    for taken in &trail.steps {
        let (ready, thread) = (scheduler.situation(&retracer.path).ready, taken.footprint.thread);
        born.extend(
            ready
                .iter()
                .filter(|it| it.stall.is_none() && !born.contains(&it.thread))
                .map(|it| it.thread)
                .collect::<Vec<_>>(),
        );
        if taken.next != surely_machine::Move::Idle {
            stall += ready.iter().find(|it| it.thread == thread)?.stall.unwrap_or_default();
        }
        scheduler.begin(&mut retracer.path, &mut retracer.executor.engine, taken.next, &taken.races);
        let (number, before) = (born.iter().position(|&it| it == thread), retracer.turn(thread, 0));
        retracer.take(taken)?;
        starts.push(number.map(|number| (number, before.end.clone())));
        let Some(number) = number.filter(|_| taken.next != surely_machine::Move::Idle) else { continue };
        let after = retracer.turn(thread, number);
        turns.pop_if(|last| {
            last.thread == number && last.signal.is_none() && last.end.switch != Switch::Waits
        });
        if after.end.signal.is_some() && after.end.signal != before.end.signal {
            turns.push(Turn { thread: number, signal: after.end.signal, ..before });
        }
        turns.push(after);
    }
    if let Some(last) = turns.last_mut().filter(|it| it.end.switch == Switch::Preempted) {
        last.end.switch = Switch::Exited;
    }
    let access = |(index, is_write): (usize, bool)| {
        starts[index].clone().map(|(thread, place)| RacingAccess { thread, is_write, place })
    };
    let race = race_in(trail).and_then(|[first, second]| Some([access(first)?, access(second)?]));
    Some(Interleaving { turns, race, stall, sampled: None })
}

/// Two steps whose heads race on data, each with whether it writes. The latest pair around a switch says the most.
fn race_in(trail: &Trail) -> Option<[(usize, bool); 2]> {
    let steps: Vec<_> = trail.steps.iter().map(|it| &it.footprint).collect();
    let is_by_switch = |index: usize| {
        [index - 1, index + 1]
            .iter()
            .any(|&it| steps.get(it).is_some_and(|it| it.thread != steps[index].thread))
    };
    let first = steps.len().saturating_sub(LAST_STEPS).max(1);
    let pairs = (first..steps.len()).flat_map(|later| (first..later).map(move |earlier| [earlier, later]));
    let races =
        pairs.filter(|&[earlier, later]| steps[earlier].thread != steps[later].thread).filter_map(|pair| {
            let [[one], [other]] = pair.map(|index| &steps[index].head[..]) else { return None };
            let is_data = matches!(one.conflict(other)?.resource, Resource::Memory(..))
                && one.effect != Effect::Commute;
            is_data
                .then_some([(pair[0], one.effect == Effect::Write), (pair[1], other.effect == Effect::Write)])
        });
    races.max_by_key(|pair| {
        pair.map(|(index, _)| usize::from(is_by_switch(index)) + 2 * usize::from(steps[index].is_racy))
            .iter()
            .sum::<usize>()
    })
}

impl<S: Clone + Send> Retracer<'_, '_, S> {
    /// Where the current thread is.
    fn turn(&self, thread: ThreadId, number: usize) -> Turn {
        let end: Position = self.scheduler.position(&self.path, &self.executor.engine);
        let holds = |block: &Address, length| {
            end.instruction
                .is_some_and(|it| it.base == block.base && it.offset.wrapping_sub(block.offset) < length)
        };
        let blocks = self.arrivals.get(&thread).into_iter().flatten();
        let visit = blocks
            .filter(|(block, (_, length))| holds(block, *length))
            .map(|(_, (count, _))| count)
            .sum::<u64>();
        Turn { thread: number, end, visit: visit.max(1), signal: None }
    }

    fn take(&mut self, taken: &Taken) -> Option<()> {
        let (mut choices, terms) = (taken.footprint.choices.iter(), &self.executor.engine.world.terms);
        while self.blocks < MOST_BLOCKS && !self.executor.engine.interrupt.is_raised() {
            let machine = &self.path.machine;
            let (fuel, steps, was_between) =
                (machine.fuel_for_one_block(), machine.steps(), machine.is_at_hook());
            let (outcome, _) = self.executor.probe(&mut self.path, fuel, Budget::UNLIMITED);
            let (machine, engine) = (&mut self.path.machine, &mut self.executor.engine);
            if machine.is_at_hook() && (machine.steps() != steps || !was_between) {
                let (pc, mode) = (machine.pc(), machine.mode(engine));
                let length = || machine.peek(engine, pc, mode).map_or(0, |block| block.length.into());
                self.arrivals
                    .entry(taken.footprint.thread)
                    .or_default()
                    .entry(pc)
                    .or_insert_with(|| (0, { length }()))
                    .0 += 1;
            }
            self.blocks += 1;
            match outcome {
                Outcome::Paused | Outcome::Passed | Outcome::Assumed(_) => {}
                Outcome::Forked(fork) if self.run.evaluate(terms, fork.condition) == 1 => {
                    machine.constraints = fork.holds
                }
                Outcome::Forked(fork) => machine.constraints = fork.fails?,
                Outcome::Choose(_) => self.scheduler.choose(&mut self.path, *choices.next()?),
                Outcome::Yielded => {
                    self.scheduler.finish(&mut self.path, engine);
                    return Some(());
                }
                _ => break,
            }
        }
        None
    }
}
