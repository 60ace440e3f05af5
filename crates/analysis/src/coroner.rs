//! A process that is watched for how and where its paths crash.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use surely_linux::{Linux, Process};
use surely_machine::{Address, Engine, LUCK, Machine, Outcome, Path, Reason, System, Value, World};
use surely_model::crash::{Frame, Kind, cause};
use surely_odds::{Counter, Fates};
use surely_solver::{Interrupt, Model};
use surely_term::Term;

use crate::diagnosis::{kind, stack};

/// Beyond this many ways to crash, one input's further ones are not told apart.
const MOST_WEIGHED: usize = 16;

/// One way to crash, and the runs that do.
#[derive(Clone)]
pub struct Site {
    /// What goes wrong.
    pub kind: Kind,
    /// The innermost frame first.
    pub stack: Vec<Frame>,
    cause: String,
    runs: Term,
}

pub(crate) struct Coroner<'a> {
    linux: &'a Linux,
    /// If there is one, a crash with any other cause is a miss.
    wanted: Option<&'a str>,
    sites: Mutex<Vec<Site>>,
    has_env_luck: AtomicBool,
    may_survive: AtomicBool,
}

impl<'a> Coroner<'a> {
    pub fn new(linux: &'a Linux, wanted: Option<&'a str>) -> Self {
        Self { linux, wanted, sites: Mutex::default(), has_env_luck: false.into(), may_survive: false.into() }
    }

    /// Whether some path has asked for an environment variable that is left to luck.
    pub fn has_env_luck(&self) -> bool {
        self.has_env_luck.load(Ordering::Relaxed)
    }

    /// Whether some run ends in an error that only the analysis is sure to notice.
    pub fn may_survive(&self) -> bool {
        self.may_survive.load(Ordering::Relaxed)
    }

    /// The first way to crash, if it can be had without waiting for the search.
    pub fn first(&self) -> Option<Site> {
        self.sites.try_lock().ok()?.first().cloned()
    }

    /// The way in which the most runs are known to crash.
    pub fn likeliest(&self, interrupt: &Interrupt) -> Option<Site> {
        let world = self.linux.world();
        let mut sites = self.sites.lock().expect("no thread has panicked").clone();
        if sites.len() <= 1 {
            return sites.pop();
        }
        let mut counter = Counter::new(&world.terms, &*world.bases, LUCK, interrupt);
        let mut chance = |hits| {
            let fates = Fates { hits, misses: world.terms.not(hits), excluded: Term::FALSE };
            counter.odds(fates, &Model::default()).map_or(0.0, |odds| odds.low)
        };
        let weighed = sites.into_iter().take(MOST_WEIGHED).map(|site| (chance(site.runs), site));
        weighed.min_by(|(left, _), (right, _)| right.total_cmp(left)).map(|(_, site)| site)
    }

    /// Notes a path that has crashed, and tells whether that counts.
    fn record(&self, path: &Path<Process>, engine: &mut Engine<'_>) -> bool {
        let Some(harm) = self.linux.harm(path, engine) else { return self.wanted.is_none() };
        let callers = self.linux.call_stack(&path.machine);
        let (kind, stack) = (kind(harm, &callers), stack(&callers));
        let (cause, runs) = (cause(kind, &stack), path.condition());
        if let Some(wanted) = self.wanted {
            return cause == wanted;
        }
        self.may_survive.fetch_or(path.state.heap_error().is_some(), Ordering::Relaxed);
        let mut sites = self.sites.lock().expect("no thread has panicked");
        match sites.iter_mut().find(|site| site.cause == cause) {
            Some(site) => site.runs = engine.world.terms.or(site.runs, runs),
            None => sites.push(Site { kind, stack, cause, runs }),
        }
        true
    }
}

impl System for Coroner<'_> {
    type State = Process;

    fn advance(&self, path: &mut Path<Process>, engine: &mut Engine<'_>, fuel: u64) -> Outcome {
        let outcome = self.linux.advance(path, engine, fuel);
        self.has_env_luck.fetch_or(path.state.has_env_luck(), Ordering::Relaxed);
        match outcome {
            Outcome::Hit if !self.record(path, engine) => Outcome::Miss,
            other => other,
        }
    }

    fn depth(&self, path: &Path<Process>) -> u64 {
        self.linux.depth(path)
    }

    fn can_merge(&self, left: &Process, right: &Process) -> bool {
        self.linux.can_merge(left, right)
    }

    fn merge(&self, world: &World, left: &mut Process, right: Process, selector: Value) {
        self.linux.merge(world, left, right, selector);
    }

    fn has_goal_at(&self, machine: &Machine, address: Address) -> bool {
        self.linux.has_goal_at(machine, address)
    }

    fn detour(&self, path: &Path<Process>) -> Option<Reason> {
        self.linux.detour(path)
    }

    fn describe(&self, path: &Path<Process>) -> String {
        self.linux.describe(path)
    }
}
