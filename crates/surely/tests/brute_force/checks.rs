//! The questions that are put to `surely`, and what its answers must satisfy.

use fastrand::Rng;
use serde_json::Value;
use surely::Verdict;

use crate::Census;
use crate::generate::INPUT_BYTES;
use crate::support::{self, Program};
use crate::truth::{Goal, Input, Truth};

/// Far more than nearly all of these programs need.
const TIMEOUT: f64 = 5.0;
/// Threads make a search differ from run to run, and cost a campaign more time than they save.
const THREADED_PERCENT: u32 = 20;

/// Why a program's checks end early.
pub enum Setback {
    Wrong(String),
    /// The answer to this question claims nothing false, but the next would take as long.
    OutOfTime(String),
}

type Check = fn(&mut Trial<'_>) -> Result<(), Setback>;

/// Each check, after the percentage of builds that it is made on.
pub const CHECKS: &[(u32, Check)] = &[
    (100, searches),
    (50, given_inputs),
    (20, tight_depths),
    (20, tight_time),
    (100, algorithms),
    (50, assumptions),
];

/// What an algorithm must find out, given time.
#[derive(Clone, Copy, PartialEq)]
pub enum Promise {
    Nothing,
    Reachability,
    Everything,
}

pub const ALGORITHMS: &[(&str, Promise)] = &[
    ("se", Promise::Reachability),
    ("bmc", Promise::Reachability),
    ("rse", Promise::Reachability),
    ("rse+", Promise::Everything),
    ("rse-forall", Promise::Nothing),
    ("rse-forall+", Promise::Nothing),
    ("rbmc", Promise::Everything),
];

/// One build of one program.
pub struct Trial<'a> {
    pub program: Program,
    pub truth: &'a Truth,
    pub goals: &'a [Goal],
    pub rng: Rng,
    pub census: &'a Census,
}

struct Question {
    goal: Goal,
    /// `None` to search for one.
    input: Option<Input>,
    options: Vec<String>,
    promise: Promise,
    /// Seconds that are meant to be too few.
    timeout: Option<f64>,
}

impl Question {
    fn reach(goal: Goal) -> Self {
        Self { goal, input: None, options: Vec::new(), promise: Promise::Everything, timeout: None }
    }

    fn with(mut self, option: &str, value: impl ToString) -> Self {
        self.options.extend([option.to_owned(), value.to_string()]);
        self
    }
}

fn searches(trial: &mut Trial<'_>) -> Result<(), Setback> {
    trial.goals.iter().try_for_each(|&goal| trial.ask(&Question::reach(goal)).map(drop))
}

/// Tries one input of each true verdict.
fn given_inputs(trial: &mut Trial<'_>) -> Result<(), Setback> {
    let (goal, mut inputs) = (trial.some_goal(), Input::all());
    trial.rng.shuffle(&mut inputs);
    let truth = trial.truth;
    [Verdict::Robust, Verdict::Fragile, Verdict::Unreachable]
        .into_iter()
        .filter_map(|verdict| inputs.iter().find(|&&input| truth.verdict(goal, &[input]) == verdict))
        .try_for_each(|&input| trial.ask(&Question { input: Some(input), ..Question::reach(goal) }).map(drop))
}

/// Closes in on the least depth that decides, since that is where some paths end and others are cut.
fn tight_depths(trial: &mut Trial<'_>) -> Result<(), Setback> {
    let goal = trial.some_goal();
    let (mut too_low, mut enough) = (0, 4096);
    for _ in 0..5 {
        let depth = (too_low + enough) / 2;
        let question = Question { promise: Promise::Nothing, ..Question::reach(goal) };
        let verdict = trial.ask(&question.with("--depth", depth))?;
        trial.census.count(if verdict.is_decided() { "decided within a depth" } else { "cut by a depth" });
        *(if verdict.is_decided() { &mut enough } else { &mut too_low }) = depth;
    }
    Ok(())
}

/// Interrupts the search at about the time that most answers take.
fn tight_time(trial: &mut Trial<'_>) -> Result<(), Setback> {
    let timeout = Some(f64::from(trial.rng.u32(25..80)) / 1000.0);
    let question = Question { timeout, ..Question::reach(trial.some_goal()) };
    let verdict = trial.ask(&question)?;
    trial.census.count(if verdict.is_decided() { "decided in haste" } else { "cut by the clock" });
    Ok(())
}

fn algorithms(trial: &mut Trial<'_>) -> Result<(), Setback> {
    let question = trial.with_some_algorithm();
    trial.ask(&question).map(drop)
}

fn assumptions(trial: &mut Trial<'_>) -> Result<(), Setback> {
    let truth = trial.truth.under_premises();
    for question in [Question::reach(trial.some_goal()), trial.with_some_algorithm()] {
        let verdict_of = |truth: &Truth| truth.verdict(question.goal, &Input::all());
        if verdict_of(&truth) != verdict_of(trial.truth) {
            trial.census.count("changed by an assumption");
        }
        trial.ask_against(&truth, &question.with("--assume", "premise+0: (arg0 & 0xffffffff) != 0"))?;
    }
    Ok(())
}

impl Trial<'_> {
    fn with_some_algorithm(&mut self) -> Question {
        let &(name, promise) = self.rng.choice(ALGORITHMS).unwrap();
        self.census.count(name);
        // Only `auto` has the stand-in that covers a variable of any length.
        let promise = if self.truth.sources().any(|it| it == "env") { Promise::Nothing } else { promise };
        Question { promise, ..Question::reach(self.some_goal()) }.with("--algorithm", name)
    }

    fn some_goal(&mut self) -> Goal {
        *self.rng.choice(self.goals).unwrap()
    }

    fn ask(&mut self, question: &Question) -> Result<Verdict, Setback> {
        self.ask_against(self.truth, question)
    }

    /// The verdict, if nothing in the answer contradicts the truth.
    fn ask_against(&mut self, truth: &Truth, question: &Question) -> Result<Verdict, Setback> {
        let given = question.input.map(Input::bytes);
        let (command, option, value) = match given {
            Some(bytes) => ("check", "--input", self.program.write("input", &bytes)),
            None => ("reach", "--size", INPUT_BYTES.to_string()),
        };
        let (goal, timeout) = (question.goal.text(), question.timeout.unwrap_or(TIMEOUT).to_string());
        let jobs = if self.rng.u32(..100) < THREADED_PERCENT { "2" } else { "1" };
        let mut arguments = vec![command, option, &value, "--goal", &goal, "--timeout", &timeout, "--json"];
        arguments.extend(["--jobs", jobs, "--env", "TZ=UTC0"]);
        arguments.extend(question.options.iter().map(String::as_str));
        let ran = self.program.run(&arguments);
        self.census.count("answers");
        let judged = match ran.status {
            Some(0 | 3) => judge(truth, question, &ran.json(), question.timeout.unwrap_or(TIMEOUT)),
            status => Err(format!("it ended with {status:?}")),
        };
        let given = given.map_or(String::new(), |bytes| format!(" on the bytes {bytes:?}"));
        let asked = format!("surely {}{given}", arguments.join(" "));
        let verdict =
            judged.map_err(|why| Setback::Wrong(format!("{asked}: {why}\n{}{}", ran.stdout, ran.stderr)))?;
        let is_late = question.timeout.is_none() && ran.stdout.contains("raise --timeout");
        if is_late { Err(Setback::OutOfTime(asked)) } else { Ok(verdict) }
    }
}

fn judge(truth: &Truth, question: &Question, answer: &Value, timeout: f64) -> Result<Verdict, String> {
    use Verdict::{Fragile, Reachable, Robust, Unknown, Unreachable};
    let Question { goal, input, .. } = *question;
    let is_late = answer["stats"]["seconds"].as_f64().ok_or("it has no time")? >= timeout;
    let promise = if is_late { Promise::Nothing } else { question.promise };
    let verdict = [Robust, Fragile, Unreachable, Reachable, Unknown]
        .into_iter()
        .find(|verdict| answer["verdict"] == verdict.name())
        .ok_or("there is no such verdict")?;
    let really = truth.verdict(goal, &input.map_or_else(Input::all, |input| vec![input]));
    let is_enough = match promise {
        Promise::Nothing => !verdict.is_decided(),
        Promise::Reachability => verdict == Reachable,
        Promise::Everything => false,
    };
    if verdict != really && !is_enough {
        return Err(format!("the verdict is {}, but the truth is {}", verdict.name(), really.name()));
    }
    let asks_less = question.options.iter().any(|option| option == "se" || option == "bmc");
    if !verdict.is_decided() && !asks_less && answer["reasons"][0].is_null() {
        return Err("it is undecided for no reason".to_owned());
    }
    let trigger = match (verdict, support::trigger(answer)) {
        (Unreachable | Unknown, None) => return Ok(verdict),
        (Robust | Fragile | Reachable, Some(bytes)) => Input::from_bytes(&bytes),
        _ => return Err("a trigger must come with exactly the verdicts that reach the goal".to_owned()),
    };
    let worth = truth.verdict(goal, &[trigger]);
    if matches!(worth, Unreachable | Unknown) || verdict == Robust && worth != Robust {
        return Err(format!("the trigger is really {}", worth.name()));
    }
    let sources = support::luck(answer);
    // A source without examples is only a suspect, which is all that a search may have when it is cut short.
    let is_cut_short = is_late || question.options.iter().any(|option| option == "--depth");
    let is_suspect = |at: usize| is_cut_short && answer["luck"][at]["hit"].is_null();
    let mut blamed = sources.iter().enumerate().filter(|&(at, _)| !is_suspect(at));
    if let Some((_, idle)) = blamed.find(|(_, source)| !truth.matters(source, goal, trigger)) {
        return Err(format!("`{idle}` does not matter to the trigger"));
    }
    let may_matter = |source| is_late || truth.matters(source, goal, trigger);
    if verdict == Fragile && !sources.into_iter().any(may_matter) {
        return Err("it names no luck that matters".to_owned());
    }
    // The text of a variable has no natural odds.
    if is_late && answer["odds_reason"].is_string() || truth.sources().any(|source| source == "env") {
        return Ok(verdict);
    }
    crate::odds::judge(truth, goal, trigger, promise == Promise::Everything, answer)?;
    Ok(verdict)
}
