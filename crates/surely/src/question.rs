//! A question about a program, and the checks that come before any search.

use std::ffi::OsString;
use std::num::{NonZeroU32, NonZeroUsize};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::time::Duration;

use surely_model::schedule::{Forced, Schedule};
use surely_model::{Avoid, Input, Problem, Reach, Search, Text};
use surely_problem_file::{self as problem_file, Deadline};
use surely_report::{Frontend, Invocation};

use crate::{
    Algorithm, Allocator, Answer, Control, CpuLevel, Error, Goal, MaxStall, Place, Reason, Source, Stance,
    Tally,
};

/// Whether a program reaches a goal whatever its luck. Where a setting is given twice, the last holds.
#[derive(Clone, Debug)]
#[must_use]
pub struct Question {
    pub(crate) problem: Problem,
    frontend: Frontend,
}

impl Question {
    /// The most bytes that [`Question::search`] takes.
    pub const MAX_SEARCH_SIZE: usize = Input::MAX_SEARCHED;
    /// The most bytes that [`Question::input`] takes.
    pub const MAX_INPUT_SIZE: usize = Input::MAX_GIVEN;

    #[doc(hidden)]
    pub fn of(problem: Problem, frontend: Frontend) -> Self {
        Self { problem, frontend }
    }

    /// Asks whether the program at this path reaches `goal`, on an empty input.
    pub fn new(program: impl Into<PathBuf>, goal: Goal) -> Self {
        let (goals, input) = (vec![Reach::new(goal)], Input::given([]));
        Self::of(Problem { program: program.into(), goals, input, ..Problem::default() }, Frontend::Options)
    }

    /// The question in a problem file, which can also describe registers, memory and replaced functions.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self, Error> {
        Ok(Self::of(problem_file::read(path.as_ref(), Deadline::default())?, Frontend::Options))
    }

    /// The question that Binsec/RSE would answer if it were run with these arguments.
    pub fn from_binsec(arguments: &[impl AsRef<str>]) -> Result<Self, Error> {
        Ok(Self::of(surely_binsec::translate(arguments, Deadline::default())?, Frontend::Binsec))
    }

    /// The text of a problem file that asks this question, if it is saved at `path`.
    pub fn to_toml(&self, path: impl AsRef<Path>) -> Result<String, Error> {
        Ok(problem_file::to_toml(&self.problem, path.as_ref())?)
    }

    /// Asks the same of another program, with no arguments so far.
    pub fn program(mut self, path: impl Into<PathBuf>) -> Self {
        (self.problem.program, self.problem.arguments) = (path.into(), Vec::new());
        self
    }

    /// Replaces every goal, and its condition, by this one.
    pub fn goal(mut self, goal: Goal) -> Self {
        self.problem.goals = vec![Reach::new(goal)];
        self
    }

    /// Counts a goal only if this expression, such as `arg2 > 4096`, is true there.
    pub fn only_if(mut self, condition: &str) -> Result<Self, Error> {
        let condition = problem_file::expression(&Text::new("--if", condition))?;
        if self.problem.goals.is_empty() {
            return Err(Error::InvalidSetting("a condition needs a goal".into()));
        }
        self.problem.goals.iter_mut().for_each(|goal| goal.condition = Some(condition.clone()));
        Ok(self)
    }

    /// Adds a premise: `EXPR` for the start, or `PLACE: EXPR` for each time a run gets to that place.
    pub fn assume(mut self, assumption: &str) -> Result<Self, Error> {
        self.problem.assumptions.push(problem_file::assumption(&Text::new("--assume", assumption))?);
        Ok(self)
    }

    /// Starts each run by calling this place as a function, with uncontrolled arguments.
    pub fn start_at(mut self, place: Place) -> Self {
        self.problem.from = Some(place);
        self
    }

    /// Chooses how to search.
    pub fn algorithm(mut self, algorithm: Algorithm) -> Self {
        self.problem.algorithm = algorithm;
        self
    }

    /// Adds arguments for the program. The input is standard input, unless these hold `@@` or `___FILE___`,
    /// for the path of a file that holds it, or `@arg`, for the input itself up to its first zero byte.
    pub fn arguments(mut self, arguments: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        self.problem.arguments.extend(arguments.into_iter().map(Into::into));
        self
    }

    /// Searches the inputs of exactly `size` bytes.
    pub fn search(self, size: usize) -> Self {
        self.search_sizes(size..=size)
    }

    /// Searches the inputs of all these lengths.
    pub fn search_sizes(self, sizes: RangeInclusive<usize>) -> Self {
        self.change_search(|search| search.size = Some(sizes))
    }

    /// Searches from this input, which also gives the length unless that is set.
    pub fn seed(self, bytes: impl Into<Vec<u8>>) -> Self {
        self.change_search(|search| search.seed = Some(bytes.into()))
    }

    /// Searches from these inputs too, such as a fuzzer's corpus. Unless the length is set, it ranges from the shortest
    /// seed's to the longest's. An input that is too long is cut.
    pub fn corpus(self, inputs: impl IntoIterator<Item = impl Into<Vec<u8>>>) -> Self {
        self.change_search(|search| search.corpus = inputs.into_iter().map(Into::into).collect())
    }

    /// Lets the search change the seed only at these offsets.
    pub fn free(self, offsets: impl IntoIterator<Item = RangeInclusive<usize>>) -> Self {
        self.change_search(|search| search.free = offsets.into_iter().collect())
    }

    fn change_search(mut self, change: impl FnOnce(&mut Search)) -> Self {
        let mut search = match self.problem.input {
            Input::Search(search) => search,
            Input::None | Input::Given(_) => Search::default(),
        };
        change(&mut search);
        self.problem.input = Input::Search(search);
        self
    }

    /// Judges this one input.
    pub fn input(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.problem.input = Input::given(bytes);
        self
    }

    /// Gives the file that holds the input this name, which has no folder.
    pub fn input_name(mut self, name: impl Into<OsString>) -> Self {
        self.problem.input_name = Some(name.into());
        self
    }

    /// Adds a place where a run counts as a miss.
    pub fn avoid(mut self, place: Place) -> Self {
        self.problem.avoid.push(Avoid { place, condition: None });
        self
    }

    /// Moves a source of luck to the other side, or gives it one value.
    pub fn stance(mut self, source: Source, stance: Stance) -> Self {
        self.problem.stances.insert(source, stance);
        self.problem.env_unset &= source != Source::Env;
        self.problem.start_time.take_if(|_| source == Source::Time);
        self
    }

    /// Lets a run start only in these seconds since 1970.
    pub fn start_time(mut self, seconds: RangeInclusive<u64>) -> Self {
        self.problem.stances.remove(&Source::Time);
        self.problem.start_time = Some(seconds);
        self
    }

    /// Says how long, in all, a run may be held up beyond its own sleeps and its work. The default is 3 seconds.
    pub fn max_stall(mut self, limit: MaxStall) -> Self {
        self.problem.max_stall = limit;
        self
    }

    /// Gives an x86 program a processor of this level, and not this machine's.
    pub fn cpu(mut self, level: CpuLevel) -> Self {
        self.problem.cpu = Some(level);
        self
    }

    /// Gives the program this many processors, and not as many as this machine has.
    pub fn cpus(mut self, count: NonZeroU32) -> Self {
        self.problem.cpus = Some(count);
        self
    }

    /// Leaves the program only the environment variables that [`Question::env`] gives.
    pub fn unset_environment(mut self) -> Self {
        self.problem.stances.remove(&Source::Env);
        self.problem.env_unset = true;
        self
    }

    /// Gives an environment variable this value.
    pub fn env(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.problem.env.insert(name.into(), value.into());
        self
    }

    /// Lets the program read this file, or what is in this folder. A file that an argument names needs no more.
    pub fn file(mut self, path: impl Into<PathBuf>) -> Self {
        self.problem.files.push(path.into());
        self
    }

    /// Chooses what serves `malloc`.
    pub fn allocator(mut self, allocator: Allocator) -> Self {
        self.problem.allocator = allocator;
        self
    }

    /// Looks for the program's loader and shared libraries under this folder.
    pub fn sysroot(mut self, folder: impl Into<PathBuf>) -> Self {
        self.problem.sysroot = Some(folder.into());
        self
    }

    /// Limits the time of the search.
    pub fn timeout(mut self, limit: Duration) -> Self {
        self.problem.limits.timeout = Some(limit);
        self
    }

    /// The [timeout](Self::timeout), if there is one.
    pub fn time_limit(&self) -> Option<Duration> {
        self.problem.limits.timeout
    }

    /// Limits the bytes that this process holds during the search. By default it may take half of what the
    /// machine, its control group and its resource limits leave it, and at most 8 GiB more than it has.
    pub fn memory(mut self, bytes: u64) -> Self {
        self.problem.limits.memory = Some(bytes);
        self
    }

    /// Limits the instructions on any one path.
    pub fn depth(mut self, instructions: u64) -> Self {
        self.problem.limits.depth = Some(instructions);
        self
    }

    /// Limits the threads of the search. By default there is one for each core.
    pub fn jobs(mut self, threads: NonZeroUsize) -> Self {
        self.problem.limits.jobs = Some(threads);
        self
    }

    /// Finds the answer. The program is not run.
    pub fn ask(&self) -> Result<Answer, Error> {
        self.ask_with(&Control::default())
    }

    /// Finds the answer, in a search that can be watched and stopped.
    pub fn ask_with(&self, control: &Control) -> Result<Answer, Error> {
        surely_analysis::answer(&self.problem, self.frontend, control)
    }

    /// Runs the program for real on the given input, `runs` times or until `control` cancels, and counts
    /// the hits. Unlike [`Question::ask`], this lets the program do whatever the user can.
    ///
    /// The timeout applies to each run, and is 10 seconds by default. The other limits have no effect.
    /// A search, or a source that is controlled or pinned, is an error: a real run has its own luck. Only
    /// standard input can be pinned; otherwise it is a pipe and a file by turns. The machine is this one.
    /// So is whatever describes a state or reads one: a start, a condition, an assumption, a set-up.
    pub fn replay(&self, runs: u64, control: &Control) -> Result<Tally, Error> {
        surely_replay::replay(&self.problem, None, runs, control.cancel_flag())
    }

    /// As [`Question::replay`], but holds the threads of each run to a schedule, such as one of an [`Answer`].
    /// The program must be for x86-64. A run that deadlocks ends at once, whatever the goal.
    pub fn force(&self, schedule: &Schedule, runs: u64, control: &Control) -> Result<Forced, Error> {
        surely_replay::force(&self.problem, schedule, runs, control.cancel_flag())
    }

    /// Why a tally of real runs may be off, if it may. A real run counts only the addresses that are sure to be
    /// those of a function or a line, and optimised code may have others.
    pub fn replay_doubts(&self, tally: &Tally) -> Result<Vec<Reason>, Error> {
        let doubts = surely_replay::doubts(&self.problem, tally)?;
        let mut reasons: Vec<_> =
            doubts.iter().map(|it| surely_report::reason(it, Invocation::default())).collect();
        reasons.iter_mut().for_each(|reason| reason.paths = 0);
        Ok(reasons)
    }
}
