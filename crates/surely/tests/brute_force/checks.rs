//! The questions that are put to `surely`, and what its answers must satisfy.

use fastrand::Rng;
use serde_json::Value;
use surely::Verdict;

use crate::Census;
use crate::generate::INPUT_BYTES;
use crate::support::{self, Program};
use crate::truth::{Goal, Input, Truth};

/// Far more than any of these programs needs. It only keeps a search that is stuck from hanging the test.
const TIMEOUT: &str = "60";

type Check = fn(&mut Trial<'_>) -> Result<(), String>;

/// Each check, after the percentage of builds that it is made on.
pub const CHECKS: &[(u32, Check)] = &[(100, searches), (50, given_inputs), (25, tight_depths)];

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
    must_be_decided: bool,
}

impl Question {
    fn reach(goal: Goal) -> Self {
        Self { goal, input: None, options: Vec::new(), must_be_decided: true }
    }
}

fn searches(trial: &mut Trial<'_>) -> Result<(), String> {
    trial.goals.iter().try_for_each(|&goal| trial.ask(&Question::reach(goal)).map(drop))
}

/// Tries one input of each true verdict.
fn given_inputs(trial: &mut Trial<'_>) -> Result<(), String> {
    let (goal, mut inputs) = (trial.some_goal(), Input::all());
    trial.rng.shuffle(&mut inputs);
    [Verdict::Robust, Verdict::Fragile, Verdict::Unreachable]
        .into_iter()
        .filter_map(|verdict| inputs.iter().find(|&&input| trial.truth.verdict(goal, &[input]) == verdict))
        .try_for_each(|&input| trial.ask(&Question { input: Some(input), ..Question::reach(goal) }).map(drop))
}

/// Closes in on the least depth that decides, since that is where some paths end and others are cut.
fn tight_depths(trial: &mut Trial<'_>) -> Result<(), String> {
    let goal = trial.some_goal();
    let (mut too_low, mut enough) = (0, 4096);
    for _ in 0..5 {
        let depth = (too_low + enough) / 2;
        let options = vec!["--depth".to_owned(), format!("{depth}")];
        let verdict = trial.ask(&Question { options, must_be_decided: false, ..Question::reach(goal) })?;
        trial.census.count(if verdict.is_decided() { "decided within a depth" } else { "cut by a depth" });
        *(if verdict.is_decided() { &mut enough } else { &mut too_low }) = depth;
    }
    Ok(())
}

impl Trial<'_> {
    fn some_goal(&mut self) -> Goal {
        *self.rng.choice(self.goals).unwrap()
    }

    /// The verdict, if nothing in the answer contradicts the truth.
    fn ask(&self, question: &Question) -> Result<Verdict, String> {
        let given = question.input.map(Input::bytes);
        let (command, option, value) = match given {
            Some(bytes) => ("check", "--input", self.program.write("input", &bytes)),
            None => ("reach", "--size", INPUT_BYTES.to_string()),
        };
        let goal = question.goal.text();
        let mut arguments = vec![command, option, &value, "--goal", &goal, "--timeout", TIMEOUT, "--json"];
        arguments.extend(question.options.iter().map(String::as_str));
        let ran = self.program.run(&arguments);
        self.census.count("answers");
        let judged = match ran.status {
            Some(0 | 3) => self.judge(question, &ran.json()),
            status => Err(format!("it ended with {status:?}")),
        };
        judged.map_err(|why| {
            let given = given.map_or(String::new(), |bytes| format!(" on the bytes {bytes:?}"));
            format!("surely {}{given}: {why}\n{}{}", arguments.join(" "), ran.stdout, ran.stderr)
        })
    }

    fn judge(&self, question: &Question, answer: &Value) -> Result<Verdict, String> {
        use Verdict::{Fragile, Reachable, Robust, Unknown, Unreachable};
        let Question { goal, input, must_be_decided, .. } = *question;
        let verdict = [Robust, Fragile, Unreachable, Reachable, Unknown]
            .into_iter()
            .find(|verdict| answer["verdict"] == verdict.name())
            .ok_or("there is no such verdict")?;
        let truth = self.truth.verdict(goal, &input.map_or_else(Input::all, |input| vec![input]));
        if verdict != truth && (verdict.is_decided() || must_be_decided) {
            return Err(format!("the verdict is {}, but the truth is {}", verdict.name(), truth.name()));
        }
        if !verdict.is_decided() && answer["reasons"][0].is_null() {
            return Err("it is undecided for no reason".to_owned());
        }
        let trigger = match (verdict, support::trigger(answer)) {
            (Unreachable | Unknown, None) => return Ok(verdict),
            (Robust | Fragile | Reachable, Some(bytes)) => Input::from_bytes(&bytes),
            _ => return Err("a trigger must come with exactly the verdicts that reach the goal".to_owned()),
        };
        let worth = self.truth.verdict(goal, &[trigger]);
        if worth == Unreachable || verdict == Robust && worth != Robust {
            return Err(format!("the trigger is really {}", worth.name()));
        }
        let sources = support::luck(answer);
        if let Some(idle) = sources.iter().find(|source| !self.truth.matters(source, goal, trigger)) {
            return Err(format!("`{idle}` does not matter to the trigger"));
        }
        if verdict == Fragile && sources.is_empty() {
            return Err("it names no luck".to_owned());
        }
        Ok(verdict)
    }
}
