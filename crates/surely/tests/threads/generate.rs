//! Random programs of two or three threads.

use fastrand::Rng;

use crate::language::Statement::{BoundedSpin, Do, If, Locked, TryLocked, Wait};
use crate::language::{Action, OBJECTS, Statement, Test, Threads};

/// What a program is mostly made of. An even mix would seldom have a waiter meet its signal.
#[derive(Clone, Copy)]
enum Theme {
    Atomics,
    Spins,
    Locks,
    Conditions,
    Races,
    Flags,
}

const THEMES: [Theme; 6] =
    [Theme::Races, Theme::Flags, Theme::Atomics, Theme::Spins, Theme::Locks, Theme::Conditions];

struct Generator<'a> {
    rng: &'a mut Rng,
    theme: Theme,
}

pub fn threads(rng: &mut Rng) -> Threads {
    let (count, theme) = (rng.usize(2..=3), THEMES[rng.usize(..THEMES.len())]);
    let mut generator = Generator { rng, theme };
    let mut bodies: Vec<Vec<_>> = Vec::new();
    for _ in 0..count {
        let length = generator.rng.usize(1..=5 - count);
        bodies.push((0..length).flat_map(|_| generator.guarded()).collect());
    }
    if rng.u32(..3) > 0 {
        let test = if rng.u32(..5) == 0 { Test::Input(true) } else { Test::Value(rng.u8(..3)) };
        bodies[rng.usize(..count)].push(If(test, vec![Do(Action::Bug)]));
    }
    let mut others: Vec<_> = (1..count).collect();
    let main = &mut bodies[0];
    for &thread in &others {
        main.insert(usize::from(rng.u32(..5) == 0), Do(Action::Spawn(thread)));
    }
    rng.shuffle(&mut others);
    for thread in others {
        match rng.u32(..8) {
            0 => {}
            1 if !matches!(main.last(), Some(Do(Action::Spawn(_)))) => {
                main.insert(main.len() - 1, Do(Action::Join(thread)));
            }
            _ => main.push(Do(Action::Join(thread))),
        }
    }
    Threads(bodies)
}

impl Generator<'_> {
    /// Mostly the first, so that threads meet.
    fn object(&mut self) -> usize {
        self.rng.usize(..=OBJECTS) % OBJECTS
    }

    fn guarded(&mut self) -> Vec<Statement> {
        // A race beside atomics mostly leaves the order of accesses in doubt, so races are not mixed in.
        let theme = if self.rng.u32(..4) == 0 { THEMES[self.rng.usize(1..THEMES.len())] } else { self.theme };
        let body = match theme {
            Theme::Atomics => (0..self.rng.usize(1..=2)).map(|_| self.atomic()).collect(),
            Theme::Spins => self.spin(),
            Theme::Locks => {
                let mutex = self.rng.usize(..OBJECTS);
                vec![self.section(mutex, true)]
            }
            Theme::Flags => (0..self.rng.usize(2..=3)).map(|_| self.flag()).collect(),
            Theme::Races => self.race(),
            Theme::Conditions => self.condition(),
        };
        match self.rng.u32(..10) {
            0 | 1 => vec![If(Test::Input(self.rng.bool()), body)],
            2 => vec![self.atomic(), If(Test::Value(self.rng.u8(..2)), body)],
            _ => body,
        }
    }

    fn atomic(&mut self) -> Statement {
        let (at, new) = (self.object(), self.rng.u8(..3));
        Do(match self.rng.u32(..7) {
            0 | 1 => Action::Load(at),
            2 | 3 => Action::Store(at, new),
            4 => Action::Exchange(at, new),
            5 => Action::CompareExchange(at, self.rng.u8(..2), new),
            _ => Action::Add(at),
        })
    }

    /// Stores of one value leave no trace of their order, so that schedules meet in one state.
    fn flag(&mut self) -> Statement {
        let at = self.rng.usize(..OBJECTS);
        Do(if self.rng.u32(..5) < 3 { Action::Store(at, 1) } else { Action::Load(at) })
    }

    fn spin(&mut self) -> Vec<Statement> {
        let at = self.object();
        match self.rng.u32(..5) {
            0 => vec![BoundedSpin(at)],
            1 | 2 => vec![Do(Action::Await(at)), self.atomic()],
            _ => vec![Do(Action::Store(at, 1)), self.atomic()],
        }
    }

    fn section(&mut self, mutex: usize, may_nest: bool) -> Statement {
        let mut body = vec![Do(Action::Get(mutex))];
        if self.rng.u32(..4) > 0 {
            body.push(Do(Action::Increment(mutex)));
        }
        match self.rng.u32(..6) {
            0 | 1 if may_nest => body.push(self.section((mutex + 1) % OBJECTS, false)),
            // It may sleep for ever with the outer lock, and leave others blocked on that.
            3 | 4 if !may_nest => body.insert(0, Wait { mutex, loops: true }),
            2 => body.insert(self.rng.usize(..=body.len()), self.atomic()),
            _ => {}
        }
        if self.rng.u32(..4) == 0 { TryLocked(mutex, body) } else { Locked(mutex, body) }
    }

    /// An access that a lock near it does not guard.
    fn race(&mut self) -> Vec<Statement> {
        let access = Do(if self.rng.bool() { Action::Peek } else { Action::Poke(self.rng.u8(1..3)) });
        let mut body = vec![Do(Action::Get(0)), Do(Action::Increment(0))];
        match self.rng.u32(..4) {
            0 => vec![access, Locked(0, body)],
            1 => {
                body.push(access);
                vec![Locked(0, body)]
            }
            _ => vec![Locked(0, body), access],
        }
    }

    fn condition(&mut self) -> Vec<Statement> {
        let mutex = usize::from(self.rng.u32(..8) == 0);
        let wake = Do(if self.rng.u32(..3) == 0 { Action::Broadcast(mutex) } else { Action::Signal(mutex) });
        let increment = Do(Action::Increment(mutex));
        match self.rng.u32(..9) {
            0..4 => vec![Locked(mutex, vec![Wait { mutex, loops: self.rng.bool() }, Do(Action::Get(mutex))])],
            4 | 5 => vec![Locked(mutex, vec![increment, wake])],
            6 | 7 => vec![Locked(mutex, vec![increment]), wake],
            _ => vec![wake, Locked(mutex, vec![increment])],
        }
    }
}
