//! How and where the paths of a process crash.

use std::sync::OnceLock;

use surely_explore::{Hit, Monitor};
use surely_linux::{Harm, Linux, State};
use surely_machine::{Engine, LUCK, Path, World};
use surely_model::crash::{Access, Finding, Frame, Kind, cause};
use surely_odds::{Counter, Outcomes};
use surely_solver::{Interrupt, Model};
use surely_term::Term;

use crate::diagnosis::{access, kind, stack};

/// Beyond this many ways to crash, one input's further ones are not told apart.
const MOST_WEIGHED: usize = 16;

/// One way to crash.
#[derive(Clone)]
pub(crate) struct Site {
    pub kind: Kind,
    /// The innermost frame first.
    stack: Vec<Frame>,
    message: Option<String>,
    pub access: Option<Access>,
    pub cause: String,
    /// Whether it is an error that only the analysis is sure to notice.
    pub may_survive: bool,
}

impl Site {
    /// That of a path, if it has crashed.
    pub fn of(linux: &Linux, path: &Path<State>, engine: &mut Engine<'_>) -> Option<Self> {
        let (harm, callers) =
            (surely_linux::harm(linux, path, engine)?, surely_linux::call_stack(linux, &path.machine));
        let kind = kind(&harm, &callers);
        let (stack, access) = (stack(kind, &callers), surely_linux::misuse(linux, path, engine).map(access));
        let message = if let Harm::Reported(_, message) = harm { message } else { None };
        let cause = cause(kind, &stack, access.as_ref());
        let may_survive =
            path.state.heap_error().is_some() || kind.is_overflow_of_variable() && !linux.has_asan();
        Some(Self { kind, stack, message, access, cause, may_survive })
    }

    /// Makes it the way in which a finding goes wrong.
    pub fn tell(self, finding: &mut Finding) {
        (finding.kind, finding.stack, finding.may_survive) = (Some(self.kind), self.stack, self.may_survive);
        (finding.message, finding.access) = (self.message, self.access);
    }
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
        let Some(site) = Site::of(self.linux, path, engine) else {
            return self.wanted.is_none().then_some(None);
        };
        if let Some(wanted) = self.wanted {
            return (site.cause == wanted).then_some(None);
        }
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
