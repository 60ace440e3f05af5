//! Every interleaving of a program, with no reduction and nothing of the engine.

use std::collections::{BTreeMap, HashMap};

use crate::language::{Action, DIGESTS, LOOKS, OBJECTS, Statement, Test, Threads};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum End {
    Bug,
    Exit(u8),
    Deadlock,
    Spins,
}

/// The ways that a run can end, each with its chance if every move is as likely as any other.
pub type Ends = BTreeMap<End, f64>;

/// One indivisible step. The jumps are relative, and count from the next step.
#[derive(Clone, Copy)]
enum Step {
    Do(Action),
    SkipUnless(Test, usize),
    SkipIfSet(usize, usize),
    Back(usize),
    Lock(usize),
    TryLock(usize),
    Unlock(usize),
    Sleep(usize),
    Return,
}

fn lower(body: &[Statement]) -> Vec<Step> {
    let unless = |test, rest: Vec<Step>| [vec![Step::SkipUnless(test, rest.len())], rest].concat();
    let steps = |statement: &Statement| match *statement {
        Statement::Do(action) => vec![Step::Do(action)],
        Statement::If(test, ref body) => unless(test, lower(body)),
        Statement::Locked(at, ref body) => {
            [vec![Step::Lock(at)], lower(body), vec![Step::Unlock(at)]].concat()
        }
        Statement::TryLocked(at, ref body) => {
            let held = [lower(body), vec![Step::Unlock(at)]].concat();
            [vec![Step::TryLock(at)], unless(Test::Value(0), held)].concat()
        }
        Statement::Wait { mutex, loops } => {
            let back = Step::Back(if loops { 4 } else { 0 });
            vec![Step::SkipIfSet(mutex, 3), Step::Sleep(mutex), Step::Lock(mutex), back]
        }
        Statement::BoundedSpin(at) => {
            let look = vec![Step::Do(Action::Load(at))];
            (1..LOOKS).fold(look.clone(), |rest, _| [look.clone(), unless(Test::Value(0), rest)].concat())
        }
    };
    body.iter().flat_map(steps).collect()
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
enum Mode {
    #[default]
    Unborn,
    Running,
    Asleep(usize),
    Ended,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Thread {
    mode: Mode,
    next: usize,
    value: u8,
    seen: u8,
}

impl Thread {
    fn see(&mut self, value: u8) {
        (self.value, self.seen) = (value, (self.seen * 3 + value) % DIGESTS);
    }
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct State {
    threads: Vec<Thread>,
    shared: [u8; OBJECTS],
    plain: [u8; OBJECTS],
    racy: u8,
    held: [bool; OBJECTS],
    may_wake_spuriously: bool,
    end: Option<End>,
}

impl State {
    fn those(&self, is_wanted: impl Fn(Mode) -> bool) -> Vec<usize> {
        (0..self.threads.len()).filter(|&it| is_wanted(self.threads[it].mode)).collect()
    }

    fn waking(&self, thread: usize) -> Self {
        let mut state = self.clone();
        state.threads[thread].mode = Mode::Running;
        state
    }

    /// The states after a step; none if it has to wait.
    fn after(mut self, thread: usize, step: Step, is_key: bool) -> Vec<Self> {
        let own = &mut self.threads[thread];
        own.next += 1;
        match step {
            Step::Do(action) => return self.after_action(thread, action),
            Step::SkipUnless(Test::Input(wanted), _) if wanted == is_key => {}
            Step::SkipUnless(Test::Value(wanted), _) if wanted == own.value => {}
            Step::SkipIfSet(at, _) if self.plain[at] == 0 => {}
            Step::SkipUnless(_, count) | Step::SkipIfSet(_, count) => own.next += count,
            Step::Back(count) => own.next -= count,
            Step::Lock(at) if self.held[at] => return Vec::new(),
            Step::Lock(at) => self.held[at] = true,
            Step::TryLock(at) => own.see(std::mem::replace(&mut self.held[at], true).into()),
            Step::Unlock(at) => self.held[at] = false,
            Step::Sleep(at) => (self.held[at], own.mode) = (false, Mode::Asleep(at)),
            Step::Return if thread == 0 => self.end = Some(End::Exit(own.seen)),
            Step::Return => own.mode = Mode::Ended,
        }
        vec![self]
    }

    fn after_action(mut self, thread: usize, action: Action) -> Vec<Self> {
        let (mut own, shared) = (self.threads[thread], &mut self.shared);
        match action {
            Action::Load(at) => own.see(shared[at]),
            Action::Store(at, new) => shared[at] = new,
            Action::Exchange(at, new) => own.see(std::mem::replace(&mut shared[at], new)),
            Action::CompareExchange(at, old, new) => {
                own.see(shared[at]);
                if shared[at] == old {
                    shared[at] = new;
                }
            }
            Action::Add(at) => {
                own.see(shared[at]);
                shared[at] += 1;
            }
            Action::Await(at) if shared[at] == 0 => return Vec::new(),
            Action::Await(_) => {}
            Action::Peek => own.see(self.racy),
            Action::Poke(new) => self.racy = new,
            Action::Get(at) => own.see(self.plain[at]),
            Action::Increment(at) => self.plain[at] += 1,
            Action::Signal(at) => {
                let sleepers = self.those(|it| it == Mode::Asleep(at));
                if !sleepers.is_empty() {
                    return sleepers.into_iter().map(|it| self.waking(it)).collect();
                }
            }
            Action::Broadcast(at) => {
                self.those(|it| it == Mode::Asleep(at)).into_iter().for_each(|it| self = self.waking(it));
            }
            Action::Spawn(other) => self = self.waking(other),
            Action::Join(other) if self.threads[other].mode != Mode::Ended => return Vec::new(),
            Action::Join(other) => own.see(self.threads[other].seen),
            Action::Bug => self.end = Some(End::Bug),
        }
        self.threads[thread] = own;
        vec![self]
    }
}

struct Enumeration {
    code: Vec<Vec<Step>>,
    is_key: bool,
    known: HashMap<State, Ends>,
}

impl Enumeration {
    /// No state leads to itself: a spin is one step that waits, and only a wake-up repeats a wait.
    fn ends(&mut self, state: State) -> Ends {
        if let Some(end) = state.end {
            return Ends::from([(end, 1.0)]);
        } else if let Some(known) = self.known.get(&state) {
            return known.clone();
        }
        let step_of = |thread: usize| self.code[thread][state.threads[thread].next];
        let running = state.those(|it| it == Mode::Running);
        let mut moves: Vec<_> =
            running.iter().flat_map(|&it| state.clone().after(it, step_of(it), self.is_key)).collect();
        if moves.is_empty() {
            let spins = running.iter().any(|&it| matches!(step_of(it), Step::Do(Action::Await(_))));
            moves.push(State { end: Some(if spins { End::Spins } else { End::Deadlock }), ..state.clone() });
        }
        let has_company = state.those(|it| it != Mode::Unborn).len() > 1;
        let sleepers =
            state.those(|it| matches!(it, Mode::Asleep(_)) && state.may_wake_spuriously && has_company);
        moves.extend(sleepers.into_iter().map(|it| State { may_wake_spuriously: false, ..state.waking(it) }));
        let (mut ends, count) = (Ends::new(), moves.len() as f64);
        for (end, chance) in moves.into_iter().flat_map(|it| self.ends(it)) {
            *ends.entry(end).or_default() += chance / count;
        }
        self.known.insert(state, ends.clone());
        ends
    }
}

/// How the program can end, given whether its input is the key. No wake-up is spurious before a second thread starts.
pub fn ends(program: &Threads, is_key: bool, may_wake_spuriously: bool) -> Ends {
    let code: Vec<_> = program.0.iter().map(|body| [lower(body), vec![Step::Return]].concat()).collect();
    let start =
        State { threads: vec![Thread::default(); code.len()], may_wake_spuriously, ..State::default() }
            .waking(0);
    Enumeration { code, is_key, known: HashMap::new() }.ends(start)
}
