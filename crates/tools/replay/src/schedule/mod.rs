//! Forcing a schedule on a real run of an x86-64 program.
//!
//! Only the thread whose turn it is executes code. It stops at each system call, so a thread whose turn has ended in
//! a wait stops again as it leaves the kernel, and is held there. A turn begins once all threads are at rest. After
//! the last turn, or as soon as the run departs from the schedule, all run freely.

mod breakpoints;
mod departure;
mod signals;
mod store;
mod system_call;
mod task;

use std::io;
use std::time::{Duration, Instant};

use surely_model::schedule::{Schedule, Turn, TurnEnd};

use self::breakpoints::Breakpoints;
use self::departure::Cause;
pub(crate) use self::departure::Departure;
use self::signals::Signals;
use self::store::Store;
pub(crate) use self::task::Stop;
use self::task::{Hold, Task};
use crate::launch::Launcher;
use crate::mappings::Libraries;
use crate::run::Outcome;
use crate::tracer::{Event, Register, Thread};
use crate::waiting::{Rest, State};

#[derive(Clone, Copy)]
enum Phase {
    /// The next turn, or the free run after the last, may begin when this long has passed since then.
    Before(Instant, Duration),
    /// The turn's thread, which exists, has been let go.
    During,
    Over,
}

pub(crate) struct Scheduler<'a> {
    launcher: &'a Launcher<'a>,
    schedule: &'a Schedule,
    /// In order of birth.
    tasks: Vec<Task<'a>>,
    /// Those that have stopped before their parents told of them.
    strays: Vec<Thread>,
    signals: Signals,
    index: usize,
    phase: Phase,
    departure: Option<Cause>,
}

impl<'a> Scheduler<'a> {
    pub fn new(launcher: &'a Launcher<'a>, schedule: &'a Schedule, root: Thread) -> Self {
        let phase = Phase::Before(Instant::now(), Duration::ZERO);
        let tasks = vec![Task::new(root, Breakpoints::of(0, &schedule.turns))];
        Self {
            launcher,
            schedule,
            tasks,
            strays: Vec::new(),
            signals: Signals::default(),
            index: 0,
            phase,
            departure: None,
        }
    }

    /// Must see each stop first, since it leaves the program's memory as it should be.
    pub fn note(&mut self, thread: Thread, event: &Event) -> io::Result<Stop> {
        if matches!(self.phase, Phase::Over) {
            return Ok(Stop::Other);
        }
        match *event {
            Event::Spawned { child, .. } => {
                let mut task = Task::new(child, Breakpoints::of(self.tasks.len(), &self.schedule.turns));
                if self.strays.extract_if(.., |stray| *stray == child).count() > 0 {
                    task.hold = Hold::Held(0);
                }
                self.tasks.push(task);
            }
            // It takes the id of its leader, whose end is never reported.
            Event::Executed { former } if former != thread => {
                self.task(thread).into_iter().for_each(|leader| leader.hold = Hold::Gone);
                self.task(former).into_iter().for_each(|task| task.thread = thread);
            }
            _ => {}
        }
        Ok(self.task(thread).map_or(Ok(Stop::Other), |task| task.note(event))?)
    }

    /// Holds or resumes a thread that has stopped and is due `signal`. After the last turn that is left to the
    /// caller, with the signal that this returns.
    pub fn steer(
        &mut self,
        thread: Thread,
        stop: Stop,
        signal: i32,
        libraries: &mut Libraries,
    ) -> io::Result<Option<i32>> {
        let is_own = matches!(stop, Stop::Arrived(_) | Stop::Split | Stop::Own)
            || self.task(thread).is_some_and(|task| task.absorbs(signal))
            || self.signals.absorbs(thread, signal);
        let signal = if is_own { 0 } else { signal };
        match (self.phase, self.task(thread)) {
            (Phase::Over, _) => return Ok(Some(signal)),
            (_, Some(task)) => task.hold = Hold::Held(signal),
            (_, None) => self.strays.push(thread),
        }
        if self.is_running(thread) {
            self.go_on(stop, signal, libraries)?;
        }
        Ok(None)
    }

    pub fn note_end(&mut self, thread: Thread) {
        let was_running = self.is_running(thread);
        self.task(thread).into_iter().for_each(|task| task.hold = Hold::Gone);
        if was_running {
            self.end_by_exit();
        }
    }

    /// Moves on while no thread is running.
    pub fn at_rest(&mut self, rest: &Rest, libraries: &mut Libraries) -> io::Result<()> {
        let is_vforking = |thread| {
            self.tasks.iter().any(|it| it.thread == thread && it.call.is_some_and(|call| call.is_vfork))
        };
        let is_busy =
            rest.states().any(|(thread, state)| state == State::Uninterruptible && !is_vforking(thread));
        match self.phase {
            Phase::Before(since, stall) if !is_busy && since.elapsed() >= stall => self.begin_turn(libraries),
            Phase::During if !is_busy => self.judge_wait(rest),
            _ => Ok(()),
        }
    }

    /// How the run, which is over, has departed from the schedule, if it has.
    pub fn departure(self, outcome: Outcome) -> Option<Departure<'a>> {
        let turn = self.schedule.turns.get(self.index)?;
        let cause = match (self.phase, outcome) {
            (Phase::Over, _) => self.departure?,
            (_, Outcome::TimedOut) => Cause::TimedOut,
            (Phase::During, _) if self.ends_with_run() => return None,
            _ => Cause::RunOver,
        };
        Some(Departure { index: self.index, turn, cause })
    }

    /// The one that is under way.
    fn turn(&self) -> &'a Turn {
        &self.schedule.turns[self.index]
    }

    fn ends_with_run(&self) -> bool {
        self.index + 1 == self.schedule.turns.len() && self.turn().end == TurnEnd::Ended
    }

    fn task(&mut self, thread: Thread) -> Option<&mut Task<'a>> {
        self.tasks.iter_mut().find(|task| task.thread == thread && task.hold != Hold::Gone)
    }

    fn is_running(&self, thread: Thread) -> bool {
        matches!(self.phase, Phase::During) && self.tasks[self.turn().thread].thread == thread
    }

    fn begin_turn(&mut self, libraries: &mut Libraries) -> io::Result<()> {
        let turn = self.schedule.turns.get(self.index);
        let Some(task) = turn.and_then(|turn| self.tasks.get_mut(turn.thread)) else {
            self.release(turn.map(|_| Cause::NotStarted));
            return Ok(());
        };
        self.phase = Phase::During;
        task.breakpoints.forget_addresses();
        task.call.iter_mut().for_each(|call| call.was_retried = false);
        match task.hold {
            Hold::Held(signal) => self.resume(signal, libraries)?,
            Hold::Gone => self.end_by_exit(),
            Hold::Free => {}
        }
        Ok(())
    }

    /// The turn's thread has stopped.
    fn go_on(&mut self, stop: Stop, signal: i32, libraries: &mut Libraries) -> io::Result<()> {
        let (Turn { thread: number, end }, remaining) = (self.turn(), &self.schedule.turns[self.index..]);
        let task = &mut self.tasks[*number];
        match stop {
            Stop::Arrived(address) => self.arrive(address)?,
            Stop::Split => self.end_turn(),
            Stop::Waited if matches!(end, TurnEnd::Blocked(_)) => self.end_turn(),
            _ if signal == 0 || task.expects_signal()? => self.resume(signal, libraries)?,
            _ => {
                let is_deferred = self.signals.defers(task.thread, signal, remaining)?;
                self.resume(if is_deferred { 0 } else { signal }, libraries)?;
            }
        }
        Ok(())
    }

    /// The turn's thread has stopped at a breakpoint.
    fn arrive(&mut self, address: u64) -> nix::Result<()> {
        let Turn { thread: number, end } = self.turn();
        let task = &mut self.tasks[*number];
        task.thread.set(Register::ProgramCounter, address)?;
        match *end {
            _ if !end.point().is_some_and(|point| task.breakpoints.is_at(address, point)) => {
                task.step_over(address)?
            }
            TurnEnd::PreemptedWithin(_) => match Store::undoing(task.thread, address) {
                Some(undo) => {
                    task.undo = Some(undo);
                    task.step_over(address)?;
                }
                None => self.release(Some(Cause::Indivisible)),
            },
            TurnEnd::Signalled { signal, .. } => {
                self.signals.inject(task.thread, signal.into())?;
                task.hold = Hold::Held(signal.into());
                self.end_turn();
            }
            _ => self.end_turn(),
        }
        Ok(())
    }

    fn resume(&mut self, signal: i32, libraries: &mut Libraries) -> io::Result<()> {
        let number = self.turn().thread;
        let task = &mut self.tasks[number];
        task.finish_instruction()?;
        if task.call.is_none() {
            task.breakpoints.plant(task.thread, self.index, self.launcher, libraries)?;
        }
        task.hold = Hold::Free;
        Ok(task.thread.resume(signal, true)?)
    }

    /// The turn's thread is not held, and yet does not run.
    fn judge_wait(&mut self, rest: &Rest) -> io::Result<()> {
        let Turn { thread: number, end } = self.turn();
        let task = &mut self.tasks[*number];
        let (thread, call, should_block) = (task.thread, task.call, matches!(end, TurnEnd::Blocked(_)));
        let is_stuck = rest.is_stuck(thread) || rest.state(thread) != Some(State::Asleep);
        match call {
            _ if rest.state(thread) == Some(State::Zombie) => self.note_end(thread),
            // The kernel may have woken another waiter in its place, so it looks at its futex again.
            Some(call) if call.has_blocked && call.is_futex() && !call.was_retried => task.nudge()?,
            Some(call) if call.has_blocked && !is_stuck => {}
            _ if should_block && call.is_none_or(|call| !call.has_blocked || call.is_futex()) => {
                task.call.iter_mut().for_each(|call| call.has_blocked = true);
                self.end_turn();
            }
            _ if rest.is_deadlock() && self.ends_with_run() => self.end_turn(),
            _ if is_stuck => self.release(Some(Cause::Stuck)),
            _ => {}
        }
        Ok(())
    }

    fn end_by_exit(&mut self) {
        if self.turn().end == TurnEnd::Ended { self.end_turn() } else { self.release(Some(Cause::Exited)) }
    }

    /// The stall comes at the first interruption, or else after the first turn.
    fn end_turn(&mut self) {
        let Schedule { turns, stall, .. } = self.schedule;
        let stalls = self.index == turns.iter().position(|turn| turn.end.point().is_some()).unwrap_or(0);
        self.index += 1;
        self.phase = Phase::Before(Instant::now(), stall.filter(|_| stalls).unwrap_or_default());
    }

    /// Lets all threads run freely.
    fn release(&mut self, departure: Option<Cause>) {
        (self.phase, self.departure) = (Phase::Over, departure);
        self.signals.release();
        // A thread that cannot be written to or resumed has been killed.
        self.tasks.iter_mut().for_each(|task| _ = task.finish_instruction());
        let held = self.tasks.iter().filter_map(|task| match task.hold {
            Hold::Held(signal) => Some((task.thread, signal)),
            _ => None,
        });
        for (thread, signal) in held.chain(self.strays.drain(..).map(|thread| (thread, 0))) {
            let _ = thread.resume(signal, true);
        }
    }
}
