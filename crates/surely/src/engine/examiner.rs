//! Judging many inputs of one program: does each crash, how, and is there a surer one near it?

use std::ffi::OsStr;
use std::num::NonZeroUsize;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use surely_image::{Image, Machine};
use surely_linux::{Linux, Process};
use surely_machine::{Engine, Path};
use surely_problem::{Allocator, Assumption, Event, Goal, Input, Limits, Problem};
use surely_replay::Scratch;
use surely_triage::{Analyst, Digest, Finding, Tally};

use super::coroner::{Coroner, Site};
use super::{Search, refusal};
use crate::watchdog::{Watchdog, nothing_known};
use crate::{Answer, Control, Error, Question, Source, Stance, Verdict};

/// The search near a crash first frees every byte, if there are no more than this, and then a few at a time.
const MOST_FREED: usize = 1024;
const WINDOW: usize = 16;
const TIME_SHARES: u32 = 8;
/// Start-up is done once, so it is not held to the limits for one input.
const START_UP_TIME: Duration = Duration::from_secs(60);
/// To be raised by a release that would judge an input otherwise, so that stored findings are not reused.
const SEMANTICS: &str = "1";

/// A program that has started up, and waits for an input.
///
/// Its tables grow with each input, so each is best judged in a copy of the process. It serves the `triage`
/// command, and is no part of the library's stable interface.
pub struct Examiner {
    as_asked: Prepared,
    /// Absent if that is how it was asked.
    without_env: Option<Prepared>,
}

struct Prepared {
    problem: Problem,
    image: Arc<Image>,
    linux: Linux,
    head_start: Option<Path<Process>>,
}

struct Searched {
    answer: Answer,
    site: Option<Site>,
    has_env_luck: bool,
    may_survive: bool,
}

impl Examiner {
    /// Starts a question's program. Its goal and its input are ignored, and its limits are for each search.
    pub fn new(question: &Question) -> Result<Self, Error> {
        let image = Arc::new(question.open()?);
        let mut problem = Problem { input: Input::given([]), ..question.problem.clone() };
        problem.limits.jobs = Some(NonZeroUsize::MIN);
        let seeking = |events: &[Event]| {
            let goals = events.iter().cloned().map(Goal::new).collect();
            Prepared::new(Problem { goals, ..problem.clone() }, &image)
        };
        // Heap errors cannot be seen in a program that brings its own allocator.
        let as_asked = match (problem.allocator == Allocator::Model)
            .then(|| seeking(&[Event::Crash, Event::HeapError]))
        {
            None | Some(Err(Error::Program(_))) => seeking(&[Event::Crash])?,
            Some(prepared) => prepared?,
        };
        let unset = Question { problem: as_asked.problem.clone() }.unset_environment().problem;
        let without_env = (!problem.env_unset).then(|| Prepared::new(unset, &image)).transpose()?;
        Ok(Self { as_asked, without_env })
    }
}

impl Analyst for Examiner {
    const MOST_BYTES: usize = Question::MAX_INPUT_SIZE;

    fn setup(&self) -> Digest {
        let Prepared { problem, linux, .. } = &self.as_asked;
        let os = |text: &OsStr| Digest::of_bytes(text.as_encoded_bytes());
        let stance = |(source, stance): (&Source, &Stance)| match stance {
            Stance::Controlled => format!("{source} controlled"),
            Stance::Pinned(value) => format!("{source} {value}"),
            _ => format!("{source} uncontrolled"),
        };
        let assumption = |Assumption { place, condition }: &Assumption| match place {
            Some(place) => format!("{place}: {condition}"),
            None => condition.to_string(),
        };
        let switches = [problem.env_unset, problem.allocator == Allocator::Model];
        let file = |path: &PathBuf| [os(path.as_os_str()), Digest::of_tree(path)];
        Digest::of([
            Digest::of_bytes(SEMANTICS),
            os(problem.program.as_os_str()),
            Digest::of(problem.arguments.iter().map(|argument| os(argument))),
            Digest::of(problem.env.iter().flat_map(|(name, value)| [os(name), os(value)])),
            Digest::of(problem.stances.iter().map(stance).map(Digest::of_bytes)),
            Digest::of(problem.assumptions.iter().map(assumption).map(Digest::of_bytes)),
            Digest::of(problem.avoid.iter().map(|avoid| Digest::of_bytes(avoid.place.to_string()))),
            Digest::of_bytes(problem.algorithm.to_string()),
            Digest::of_bytes(switches.map(u8::from)),
            Digest::of(linux.images().iter().map(|image| Digest::of_bytes(&**image.bytes()))),
            Digest::of(problem.readable_files().iter().flat_map(file)),
        ])
    }

    fn limits(&self) -> Digest {
        let Limits { timeout, memory, depth, .. } = self.as_asked.problem.limits;
        Digest::of_bytes(format!("{} {timeout:?} {memory:?} {depth:?}", env!("CARGO_PKG_VERSION")))
    }

    fn timeout(&self) -> Duration {
        self.as_asked.problem.limits.timeout.unwrap_or(Duration::MAX)
    }

    fn examine(&mut self, input: &[u8]) -> Finding {
        let (given, timeout) = (|| Input::given(input), self.as_asked.problem.limits.timeout);
        let Searched { answer, mut site, has_env_luck, may_survive } =
            match self.as_asked.search(given(), timeout, None) {
                Ok(searched) => searched,
                Err(error) => return Finding::unknown(error.to_string()),
            };
        let may_need_env = match answer.verdict {
            Verdict::Fragile => answer.luck.iter().any(|luck| luck.source == Source::Env),
            Verdict::Reachable | Verdict::Unknown => has_env_luck,
            Verdict::Robust | Verdict::Unreachable => false,
        };
        let mut finding = Finding {
            may_survive,
            luck: answer.luck,
            odds: answer.odds,
            why_no_odds: answer.why_no_odds,
            reasons: answer.reasons,
            assumptions: answer.assumptions,
            ..Finding::new(answer.verdict)
        };
        if let Some(prepared) = self.without_env.as_mut().filter(|_| may_need_env)
            && let Ok(unset) = prepared.search(given(), timeout, None)
            && unset.answer.verdict == Verdict::Robust
        {
            (finding.is_robust_without_env, site) = (true, unset.site);
            finding.may_survive |= unset.may_survive;
            if finding.verdict == Verdict::Unknown {
                finding.verdict = Verdict::Reachable;
            }
        }
        if let Some(Site { kind, stack, .. }) = site {
            (finding.kind, finding.stack) = (Some(kind), stack);
        }
        finding
    }

    fn improve(&mut self, input: &[u8], finding: &Finding) -> Option<Vec<u8>> {
        let (start, limit, cause) = (Instant::now(), self.as_asked.problem.limits.timeout, finding.group());
        let whole = (1..=MOST_FREED).contains(&input.len()).then(|| (0..=input.len() - 1, 2));
        let windows = windows(input.len()).map(|window| (window, TIME_SHARES));
        for (free, shares) in whole.into_iter().chain(windows) {
            let left = limit.map(|limit| limit.saturating_sub(start.elapsed()).min(limit / shares));
            if left == Some(Duration::ZERO) {
                break;
            }
            let is_whole = free == (0..=input.len() - 1);
            let near = surely_problem::Search { size: None, seed: Some(input.to_vec()), free: vec![free] };
            let answer = self.as_asked.search(Input::Search(near), left, Some(&cause)).ok()?.answer;
            match answer.verdict {
                Verdict::Robust => return Some(answer.trigger?.input().to_vec()),
                verdict if verdict.is_decided() && is_whole => break,
                _ => {}
            }
        }
        None
    }

    fn replay(&self, input: &[u8], runs: u64, is_env_unset: bool) -> Result<Tally, String> {
        let Prepared { problem, image, .. } = &self.as_asked;
        let scratch = Scratch::new(problem.readable_files());
        let scratch =
            scratch.map_err(|error| format!("cannot make a scratch folder: {error}; set TMPDIR"))?;
        let mut question = Question { problem: problem.clone() }.goal(crate::Goal::Crash).input(input);
        question.problem.env_unset |= is_env_unset;
        let has_aslr = matches!(image.machine(), Machine::X86 | Machine::X86_64);
        let mut tally = Tally { runs: 0, hits: 0, timeouts: 0, has_aslr };
        // The batches double, so that an input that hangs does not wait out the limit in every run.
        while tally.runs < runs && tally.timeouts == 0 {
            let count = tally.runs.clamp(1, runs - tally.runs);
            let batch = question.replay_in(Some(&scratch), count, &Control::default());
            let crate::Tally { runs, hits, timeouts, .. } = batch.map_err(|error| error.to_string())?;
            tally = Tally { runs: tally.runs + runs, hits: tally.hits + hits, timeouts, has_aslr };
        }
        Ok(tally)
    }
}

/// Overlapping ranges of an input, from its end, since a crash tends to follow the last bytes that were read.
fn windows(length: usize) -> impl Iterator<Item = RangeInclusive<usize>> {
    let width = if length > WINDOW { WINDOW } else { 2 };
    (0..length).rev().step_by(width / 2).map(move |last| last.saturating_sub(width - 1)..=last)
}

impl Prepared {
    fn new(problem: Problem, image: &Arc<Image>) -> Result<Self, Error> {
        let linux = Linux::new(&problem, Arc::clone(image)).map_err(refusal)?;
        let start = |interrupt| linux.head_start(&mut Engine::new(linux.world(), interrupt));
        let limits = Limits { timeout: Some(START_UP_TIME), ..Limits::default() };
        let watchdog = Watchdog { limits: &limits, control: &Control::default(), start: Instant::now() };
        let (head_start, _) = watchdog.watch(nothing_known, start);
        // Each copy of the process would otherwise read the debug information anew.
        linux.images().iter().for_each(|image| drop(image.frames_at(image.entry())));
        Ok(Self { head_start: head_start.map_err(refusal)?, problem, image: Arc::clone(image), linux })
    }

    fn search(
        &mut self,
        input: Input,
        timeout: Option<Duration>,
        wanted: Option<&str>,
    ) -> Result<Searched, Error> {
        let mut problem = Problem { input, ..self.problem.clone() };
        problem.limits.timeout = timeout;
        problem.check()?;
        let search = Search { problem: &problem, control: &Control::default(), start: Instant::now() };
        let path = match &mut self.head_start {
            Some(path) => {
                self.linux.set_input(problem.input.clone());
                path.fork()
            }
            None => {
                self.linux = Linux::new(&problem, Arc::clone(&self.image)).map_err(refusal)?;
                self.linux.start().map_err(refusal)?
            }
        };
        let coroner = Coroner::new(&self.linux, wanted);
        let answer = search.process(&self.linux, &coroner, path)?;
        let (has_env_luck, may_survive) = (coroner.has_env_luck(), coroner.may_survive());
        Ok(Searched { answer, has_env_luck, may_survive, site: coroner.likeliest() })
    }
}
