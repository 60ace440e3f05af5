//! How and where the paths of a process crash.

use std::sync::OnceLock;

use surely_explore::{Hit, Monitor};
use surely_linux::{Linux, State};
use surely_machine::{Engine, LUCK, Path, World};
use surely_model::crash::{Frame, Kind, cause};
use surely_odds::{Counter, Outcomes};
use surely_solver::{Interrupt, Model};
use surely_term::Term;

use crate::diagnosis::{kind, stack};

/// Beyond this many ways to crash, one input's further ones are not told apart.
const MOST_WEIGHED: usize = 16;

/// One way to crash.
#[derive(Clone)]
pub(crate) struct Site {
    /// What goes wrong.
    pub kind: Kind,
    /// The innermost frame first.
    pub stack: Vec<Frame>,
    cause: String,
    /// Whether it is an error that only the analysis is sure to notice.
    pub may_survive: bool,
}

/// Gives each hit its site, if it is a crash, and flags the paths that ask for an environment variable left to luck.
pub(crate) struct CrashMonitor<'a> {
    pub linux: &'a Linux,
    /// If there is one, a crash with any other cause is a miss.
    pub wanted: Option<&'a str>,
    /// All that can be told of a search that overruns its limit, and so returns nothing.
    pub first: OnceLock<Site>,
}

impl Monitor<State> for CrashMonitor<'_> {
    type Payload = Option<Site>;

    fn payload(&self, path: &Path<State>, engine: &mut Engine<'_>) -> Option<Option<Site>> {
        let Some(harm) = surely_linux::harm(self.linux, path, engine) else {
            return self.wanted.is_none().then_some(None);
        };
        let callers = surely_linux::call_stack(self.linux, &path.machine);
        let (kind, stack) = (kind(harm, &callers), stack(&callers));
        let cause = cause(kind, &stack);
        if let Some(wanted) = self.wanted {
            return (cause == wanted).then_some(None);
        }
        let site = Site { kind, stack, cause, may_survive: path.state.heap_error().is_some() };
        if path.machine.sure_run(engine.world).is_some() {
            self.first.get_or_init(|| site.clone());
        }
        Some(Some(site))
    }

    fn tells_hits_apart(&self) -> bool {
        self.wanted.is_none()
    }

    fn flags(&self, process: &State) -> bool {
        process.has_env_luck()
    }
}

/// The way in which the most runs are known to crash.
pub(crate) fn likeliest(world: &World, hits: &[Hit<Option<Site>>], interrupt: &Interrupt) -> Option<Site> {
    let mut sites: Vec<(&Site, Term)> = Vec::new();
    for (site, runs) in hits.iter().filter_map(|hit| Some((hit.payload.as_ref()?, hit.runs))) {
        match sites.iter_mut().find(|(known, _)| known.cause == site.cause) {
            Some((_, known)) => *known = world.terms.or(*known, runs),
            None => sites.push((site, runs)),
        }
    }
    if let [(site, _)] = sites[..] {
        return Some(site.clone());
    }
    let mut counter = Counter::new(&world.terms, &*world.bases, LUCK, interrupt);
    let mut chance = |hits| {
        let outcomes = Outcomes { hits, misses: world.terms.not(hits), excluded: Term::FALSE };
        counter.odds(outcomes, &Model::default()).map_or(0.0, |odds| odds.low)
    };
    let weighed = sites.into_iter().take(MOST_WEIGHED).map(|(site, runs)| (chance(runs), site));
    weighed.min_by(|(left, _), (right, _)| right.total_cmp(left)).map(|(_, site)| site.clone())
}
