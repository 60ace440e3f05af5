//! The runs and the search that judge one test.

use std::ffi::OsString;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use surely_analysis::{Control, GiveUp, Launcher, Transcript};
use surely_image::Image;
use surely_model::{Channel, Error, Input, Problem, Reason, Verdict};
use surely_report::suite::TestResult;

use crate::framework::{Framework, Test};

/// A short timeout is meant for the searches, and every one of them needs the list.
const LEAST_TIME_TO_LIST: Duration = Duration::from_secs(10);

#[derive(Serialize, Deserialize)]
pub(crate) enum Judged {
    Tested(Box<TestResult>),
    Skipped,
}

impl Judged {
    pub fn undecided(name: &str, reason: Reason) -> Self {
        Self::Tested(TestResult::undecided(name, reason).into())
    }
}

/// Why a program gives no list of tests.
pub(crate) enum NoList {
    /// It has no known framework, or does not pass its arguments on to that.
    NotKept,
    Unexplored(Reason),
}

pub(crate) struct Judge<'a> {
    /// With the user's arguments.
    pub problem: Problem,
    /// With none, the whole program is one test.
    pub framework: Option<&'static dyn Framework>,
    pub control: &'a Control,
    /// Arguments that are the same for all tests, which the input then selects.
    shared_arguments: Option<Vec<OsString>>,
}

impl<'a> Judge<'a> {
    pub fn new(
        problem: &Problem,
        framework: Option<&'static dyn Framework>,
        image: &Image,
        control: &'a Control,
    ) -> Self {
        let mut problem = problem.clone();
        problem
            .replacements
            .extend(framework.and_then(Framework::stub).iter().flat_map(|it| it.replacements(image)));
        Self { problem, framework, control, shared_arguments: None }
    }

    /// The tests that the user's arguments select.
    pub fn list(&self, launcher: &mut Launcher) -> Result<Result<Vec<Test>, NoList>, Error> {
        let Some(framework) = self.framework else { return Ok(Err(NoList::NotKept)) };
        let arguments = &self.problem.arguments;
        let mut tests = match self.listed(framework, arguments, launcher)? {
            Ok(tests) => tests,
            no_list => return Ok(no_list),
        };
        if let Some(arguments) = framework.only_disabled(arguments) {
            let disabled = match self.listed(framework, &arguments, launcher)? {
                Ok(disabled) => disabled,
                no_list => return Ok(no_list),
            };
            for test in &mut tests {
                test.is_disabled = disabled.iter().any(|it| it.name == test.name);
            }
        }
        Ok(Ok(tests))
    }

    fn listed(
        &self,
        framework: &dyn Framework,
        arguments: &[OsString],
        launcher: &mut Launcher,
    ) -> Result<Result<Vec<Test>, NoList>, Error> {
        let mut problem = Problem { arguments: framework.list(arguments), ..self.problem.clone() };
        problem.limits.timeout = problem.limits.timeout.map(|limit| limit.max(LEAST_TIME_TO_LIST));
        let Transcript { output, is_hit } = match launcher.run_once(&problem, self.control)? {
            Ok(transcript) => transcript,
            Err(reason) => {
                return Ok(Err(NoList::Unexplored(explain("the tests could not be listed", reason))));
            }
        };
        let tests = framework.read_list(&String::from_utf8_lossy(&output), arguments);
        let is_broken = tests.as_ref().is_none_or(Vec::is_empty) || !framework.exits_with_count();
        if !is_hit && is_broken && (tests.is_some() || output.is_empty()) {
            return Err(Error::Program(format!(
                "{} fails when it is asked to list its tests; check its arguments, and give it what it needs with \
                 --env and --file",
                self.problem.program.display()
            )));
        }
        Ok(tests.ok_or(NoList::NotKept))
    }

    /// Does the start-up once for all tests, if the framework can be told which one to run only after that.
    pub fn share_start_up(&mut self, tests: &[Test], launcher: &mut Launcher) -> Result<(), Error> {
        let Some(framework) = self.framework.filter(|_| self.problem.channel() == Channel::StandardInput)
        else {
            return Ok(());
        };
        let sample = tests.iter().find(|test| framework.is_plain(&test.name));
        let Some((arguments, sample)) = framework.with_flag_file(&self.problem.arguments).zip(sample) else {
            return Ok(());
        };
        let mut problem = Problem { arguments, input: Input::given([]), ..self.problem.clone() };
        // Some builds of a framework have no such file, and some programs overrule its filter.
        add_to_input(&mut problem, framework.list(&framework.select(&[], sample, &[])));
        let run = launcher.run_once(&problem, self.control)?.ok().filter(|run| run.is_hit);
        let listed = run.and_then(|run| framework.read_list(&String::from_utf8_lossy(&run.output), &[]));
        if matches!(listed.as_deref(), Some([only]) if only.name == sample.name) {
            launcher.start_up(&problem, self.control)?;
            self.shared_arguments = Some(problem.arguments);
        }
        Ok(())
    }

    pub fn test(
        &self,
        test: &Test,
        launcher: &mut Launcher,
        give_up: GiveUp<'_, Judged>,
    ) -> Result<Judged, Error> {
        let start = Instant::now();
        let finish = |mut result: TestResult| {
            self.word_replacements(&mut result.assumptions);
            result.seconds = start.elapsed().as_secs_f64();
            Judged::Tested(result.into())
        };
        let mut problem = match self.select(test, launcher)? {
            Ok(problem) => problem,
            Err(reason) => return Ok(finish(TestResult::undecided(&test.name, reason))),
        };
        let on_overrun = |answer: &_| give_up(finish(TestResult::new(&test.name, Clone::clone(answer))));
        let result = TestResult::new(&test.name, launcher.answer(&problem, self.control, &on_overrun)?);

        // A test that skips itself exits with 0 too.
        let check =
            self.framework.and_then(Framework::skip_check).filter(|_| result.verdict == Verdict::Robust);
        let Some(check) = check else { return Ok(finish(result)) };
        let flags = check.flags.iter().map(OsString::from);
        match self.shared_arguments.as_ref() == Some(&problem.arguments) {
            true => add_to_input(&mut problem, flags),
            false => problem.arguments.extend(flags),
        }
        Ok(match launcher.run_once(&problem, self.control)? {
            Ok(run) if (check.has_run)(&String::from_utf8_lossy(&run.output)) => finish(result),
            Ok(_) => Judged::Skipped,
            Err(reason) => {
                let reason = explain("the test never fails, but it may be skipped", reason);
                finish(TestResult::undecided(&test.name, reason))
            }
        })
    }

    /// The user has written no replacement, and would not know these by their symbols.
    fn word_replacements(&self, assumptions: &mut Vec<String>) {
        let places = Vec::from_iter(self.problem.replacements.iter().map(|it| it.place.to_string()));
        assumptions.retain(|sentence| !places.iter().any(|place| sentence.contains(place)));
        let stub = self.framework.and_then(Framework::stub).filter(|_| !places.is_empty());
        assumptions.extend(stub.map(|stub| stub.assumption.into()));
    }

    /// The problem in which the program runs this test and no other.
    fn select(&self, test: &Test, launcher: &mut Launcher) -> Result<Result<Problem, Reason>, Error> {
        let Some(framework) = self.framework else { return Ok(Ok(self.problem.clone())) };
        if let Some(arguments) = self.shared_arguments.clone().filter(|_| framework.is_plain(&test.name)) {
            let mut problem = Problem { arguments, input: Input::given([]), ..self.problem.clone() };
            add_to_input(&mut problem, framework.select(&[], test, &[]));
            return Ok(Ok(problem));
        }
        let mut others = Vec::new();
        // The second try leaves out whatever else the name has matched.
        for _ in 0..2 {
            let arguments = framework.select(&self.problem.arguments, test, &others);
            let problem = Problem { arguments, ..self.problem.clone() };
            // An argument that names a file lets the program read it, and this one is of the program's own choosing.
            let given = self.problem.readable_files();
            if let Some(file) = problem.readable_files().iter().find(|file| !given.contains(file)) {
                let remedy = format!("--file {} lets it", file.display());
                return Ok(Err(unsupported("the test's name would let the program read a file", remedy)));
            }
            if problem.channel() != self.problem.channel() {
                break;
            }
            if framework.selects_exactly() {
                return Ok(Ok(problem));
            }
            let selected = match self.listed(framework, &problem.arguments, launcher)? {
                Ok(selected) => selected,
                Err(NoList::Unexplored(reason)) => return Ok(Err(reason)),
                Err(NoList::NotKept) => break,
            };
            let names = selected.into_iter().filter(|it| !it.is_disabled).map(|it| it.name);
            let (own, rest): (Vec<_>, _) = names.partition(|name| *name == test.name);
            match (own.len(), rest.len()) {
                (0, _) => break,
                (_, 0) => return Ok(Ok(problem)),
                _ => others = rest,
            }
        }
        let what = format!("no filter of {} selects this test alone", framework.name());
        Ok(Err(unsupported(&what, "rename the test, or keep `main` from setting the filter".into())))
    }
}

/// Adds a line for each flag to the file that the framework reads.
fn add_to_input(problem: &mut Problem, flags: impl IntoIterator<Item = OsString>) {
    if let Input::Given(bytes) = &mut problem.input {
        let lines = flags.into_iter().flat_map(|flag| flag.into_encoded_bytes().into_iter().chain([b'\n']));
        Arc::make_mut(bytes).extend(lines);
    }
}

fn unsupported(what: &str, remedy: String) -> Reason {
    let mut reason = Reason::new(what);
    (reason.kind, reason.remedy) = ("unsupported".into(), Some(remedy));
    reason
}

fn explain(consequence: &str, mut reason: Reason) -> Reason {
    reason.what = format!("{consequence}: {}", reason.what);
    reason
}
