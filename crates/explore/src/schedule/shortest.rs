//! From a schedule to one with the same fate and fewer preemptions.

use surely_machine::{Move, ThreadId};

use super::step::{Choosing, Run, Stepper, Trail, Witness};
use crate::executor::Executor;

/// Looks for a better witness within some number of steps.
pub(super) struct Shortener<'s, 'a, 'e, S> {
    pub stepper: &'s mut Stepper<'a, S>,
    pub executor: &'s mut Executor<'e, S>,
    /// The count of steps at which it ends.
    pub end: u64,
}

/// Each thread's turn after some steps, with how many steps it has.
fn turns_of(trail: &Trail, skipped: usize) -> Vec<(ThreadId, usize)> {
    let threads: Vec<_> = trail.steps.iter().skip(skipped).map(|it| it.footprint.thread).collect();
    threads.chunk_by(|one, next| one == next).map(|turn| (turn[0], turn.len())).collect()
}

impl<S: Clone + Send> Shortener<'_, '_, '_, S> {
    pub fn shorten(&mut self, start: &mut Run<S>, mut best: Witness) -> Witness {
        while let Some(trail) = self.with_one_change(start, &best) {
            best.trail = trail;
        }
        let fewest =
            (0..best.trail.preemptions).find_map(|most| self.within(start.fork(), most, best.is_hit));
        Witness { trail: fewest.unwrap_or(best.trail), ..best }
    }

    fn take(&mut self, run: Run<S>, next: Move) -> Option<Run<S>> {
        (self.stepper.steps < self.end)
            .then(|| self.stepper.take(self.executor, run, next, Choosing::Listed(Vec::new())))?
    }

    /// Tries each turn left out, and each run to its thread's next wait.
    fn with_one_change(&mut self, start: &mut Run<S>, witness: &Witness) -> Option<Trail> {
        let turns = turns_of(&witness.trail, start.trail.steps.len());
        let changes = (0..turns.len()).rev().flat_map(|index| [(index, 0), (index, usize::MAX)]);
        changes.take(if witness.trail.preemptions > 0 { usize::MAX } else { 0 }).find_map(
            |(index, length)| {
                let mut changed = turns.clone();
                changed[index].1 = length;
                self.follow(start.fork(), &changed, witness.is_hit)
                    .filter(|it| it.preemptions < witness.trail.preemptions)
            },
        )
    }

    /// Keeps to some turns as far as they can be taken.
    fn follow(&mut self, mut run: Run<S>, turns: &[(ThreadId, usize)], is_hit: bool) -> Option<Trail> {
        let mut turns = turns.iter().rev().copied().collect::<Vec<_>>();
        while run.is_hit != Some(is_hit) && !run.is_over() {
            let is_ready = |thread| run.situation.ready.iter().any(|it| it.thread == thread);
            while turns.pop_if(|(thread, left)| *left == 0 || !is_ready(*thread)).is_some() {}
            let next = turns.last_mut().map_or(run.ordinary_move(), |(thread, left)| {
                *left -= 1;
                Move::Run(*thread)
            });
            run = self.take(run, next)?;
        }
        (run.is_hit == Some(is_hit)).then_some(run.trail)
    }

    /// Tries every schedule that has at most so many preemptions (Musuvathi and Qadeer, 2007).
    fn within(&mut self, start: Run<S>, most: usize, is_hit: bool) -> Option<Trail> {
        let mut waiting = vec![(None, start)];
        while let Some((next, mut run)) = waiting.pop() {
            if let Some(next) = next {
                run = self.take(run, next)?;
            }
            if run.is_hit == Some(is_hit) {
                return Some(run.trail);
            }
            let allowed =
                |thread: &ThreadId| run.trail.preemptions + usize::from(run.is_preemption(*thread)) <= most;
            let mut moves: Vec<_> =
                run.situation.ready.iter().map(|it| it.thread).filter(allowed).map(Move::Run).collect();
            moves.extend((run.situation.ready.is_empty() && !run.is_over()).then_some(Move::Idle));
            waiting.extend(moves.into_iter().map(|next| (Some(next), run.fork())));
        }
        None
    }
}
