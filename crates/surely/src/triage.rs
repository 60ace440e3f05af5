//! Ranking a fuzzer's crashes by how surely they happen, as `surely triage` does.
//!
//! ```no_run
//! use surely::triage::Triage;
//! use surely::{Goal, Question};
//!
//! let question = Question::new("./parser", Goal::Crash).arguments(["@@"]);
//! let campaign = Triage::new(question, "findings", "report")?.improve().run()?;
//! for crash in campaign.crashes() {
//!     println!("{} is {}", crash.file.display(), crash.verdict);
//! }
//! campaign.write_reports(&[])?;
//! # Ok::<(), surely::Error>(())
//! ```

mod campaign;

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use surely_analysis::memory;
use surely_model::Input;
use surely_model::crash::Baseline;
use surely_triage::{Found, Plan};
pub use surely_triage::{Stage, StageProgress as Progress};

pub use self::campaign::{Campaign, Crash};
use crate::{Control, Error, Goal, Question, Source, Stance};

/// Without one, a single input could hold up all the others for good.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);
/// For each input that has a process of its own, where the machine allows as much.
const DEFAULT_MEMORY: u64 = 2 << 30;

/// A program, the inputs that a fuzzer has left, and what to do with them.
#[derive(Debug)]
#[must_use]
pub struct Triage {
    question: Question,
    program_name: OsString,
    folder: PathBuf,
    found: Found,
    plan: Plan,
    baseline: Option<Baseline>,
}

impl Triage {
    /// Finds the inputs in `folder`, which is a fuzzer's or a plain one. Results are stored in the folder `out`,
    /// and what is already there is not done again.
    ///
    /// The question's goal must be [`Goal::Crash`], and it may describe no state. Its input
    /// is ignored. Its limits are for each search, with a timeout of 30 seconds by default. Its jobs say how many
    /// inputs are judged at once. Unless it says otherwise, standard input is a regular file, as under a fuzzer.
    pub fn new(
        mut question: Question,
        folder: impl Into<PathBuf>,
        out: impl Into<PathBuf>,
    ) -> Result<Self, Error> {
        let (folder, out) = (folder.into(), out.into());
        // Anything more would change findings, and is not in the hash of their set-up.
        let has_only_options =
            question.problem.watches.is_empty() && question.problem.limits.visits.is_empty();
        if question.problem.plain_goal() != Some(&Goal::Crash) || !has_only_options {
            let needs =
                "a Linux process, the goal `crash`, and no start, condition, watch or described state";
            return Err(Error::InvalidSetting(format!("triage needs {needs}")));
        }
        let found = surely_triage::find(&folder)?;
        if out.canonicalize().is_ok_and(|out| folder.canonicalize().is_ok_and(|folder| out == folder)) {
            let why = "the reports would be taken for inputs; give --out a folder of its own";
            return Err(Error::InvalidSetting(why.into()));
        }
        question.problem.input = Input::given([]);
        question.problem.stances.entry(Source::Stdin).or_insert(Stance::FILE);
        question.problem.limits.timeout.get_or_insert(DEFAULT_TIMEOUT);
        let jobs = question.problem.limits.jobs.or_else(|| std::thread::available_parallelism().ok());
        let jobs = jobs.unwrap_or(NonZeroUsize::MIN);
        let plan = Plan {
            out,
            merged: Vec::new(),
            shard: None,
            jobs,
            forks: false,
            improves: false,
            minimises: false,
            shipped: None,
            runs: None,
        };
        let program_name = question.problem.program.clone().into();
        Ok(Self { question, program_name, folder, found, plan, baseline: None })
    }

    /// A sentence on what in the folder was not taken for an input, if it may have been meant as one.
    pub fn passed_over(&self) -> Option<&str> {
        self.found.note.as_deref()
    }

    /// Also searches near each fragile crash for an input that crashes at the same place every time, and saves it.
    pub fn improve(mut self) -> Self {
        self.plan.improves = true;
        self
    }

    /// Also saves, for each group, a smallest input with the same kind, place and verdict.
    pub fn minimise(mut self) -> Self {
        self.plan.minimises = true;
        self
    }

    /// Also judges whether each input kills this build, the one that users run. It gets the same arguments.
    pub fn shipped(mut self, program: impl Into<PathBuf>) -> Self {
        self.plan.shipped = Some(program.into());
        self
    }

    /// Marks each group as new, remaining or fixed since an earlier `report.json`.
    pub fn baseline(mut self, report: &Path) -> Result<Self, Error> {
        self.baseline = Some(surely_triage::read_baseline(report)?);
        Ok(self)
    }

    /// Also runs each input for real this many times, in a scratch folder. As with [`Question::replay`], the
    /// program can do whatever the user can.
    pub fn replay(mut self, runs: u64) -> Self {
        self.plan.runs = Some(runs);
        self
    }

    /// Judges only one of several equal parts, such as `3/8`. They count from 1.
    pub fn shard(mut self, part: &str) -> Result<Self, Error> {
        let refuse = |remedy| Error::InvalidSetting(format!("`{part}` is no shard; {remedy}"));
        self.plan.shard = Some(part.parse().map_err(refuse)?);
        Ok(self)
    }

    /// Takes in the results that a shard has stored in this folder.
    pub fn merge(mut self, out: impl Into<PathBuf>) -> Self {
        self.plan.merged.push(out.into());
        self
    }

    /// Calls the program by this name in the reports, and not by its path.
    pub fn program_name(mut self, name: impl Into<OsString>) -> Self {
        self.program_name = name.into();
        self
    }

    /// Judges each input in a copy of this process, and not on a thread. The program then starts up once for all
    /// inputs, each has the limit on memory to itself, by default at most 2 GiB, and a search that overruns a limit is ended.
    ///
    /// Only a process with one thread can be copied. In any other, [`Triage::run`] gives an error.
    pub fn fork_for_each_input(mut self) -> Self {
        // Stored results are keyed by the limit, so it must not follow each change in what is free.
        let default = || DEFAULT_MEMORY.min(1 << memory::default_limit().max(1).ilog2());
        self.question.problem.limits.memory.get_or_insert_with(default);
        self.plan.forks = true;
        self
    }

    /// Judges and ranks the inputs.
    pub fn run(&self) -> Result<Campaign, Error> {
        self.run_with(&Control::default(), |_| {})
    }

    /// The same, calling `observe` on this thread at the start of each stage and after each input.
    ///
    /// Of `control`, only [cancellation](Control::cancel_on) applies. It leaves `unknown` the inputs that were
    /// not done, and a later run does those.
    pub fn run_with(&self, control: &Control, mut observe: impl FnMut(Progress)) -> Result<Campaign, Error> {
        let (problem, control) =
            (&self.question.problem, Control::default().cancel_on(Arc::clone(control.cancel_flag())));
        let crashes = self.plan.run(problem, &self.found.files, &control, &mut observe)?;
        let words = std::iter::once(&self.program_name).chain(&problem.arguments);
        let command = words.map(|word| word.to_string_lossy().into_owned()).collect();
        let mut ranked = surely_model::crash::Campaign::new(command, self.folder.clone(), crashes);
        ranked.comparison = self.baseline.as_ref().map(|baseline| baseline.compare(&ranked));
        Ok(Campaign { ranked, out: self.plan.out.clone() })
    }
}
