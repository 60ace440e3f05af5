//! `surely replay`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::{Args, ValueEnum};
use surely::schedule::{Forced, Schedule};
use surely::{Goal, Question, Reason, Tally};
use surely_model::{Input, printable};
use surely_report::json::SavedSchedules;

use crate::arguments::Subject;
use crate::values::{self, Choice};
use crate::{Failure, Status, input, terminal, translate};

/// The longest trigger, in hex, and as much again for the rest.
const LARGEST_ANSWER: usize = 4 * Input::MAX_GIVEN;

#[derive(Args)]
pub struct Replay {
    /// The file that holds the input, or - for standard input [default: empty, or the trigger of --schedule]
    #[arg(long, value_name = "FILE")]
    input: Option<PathBuf>,
    /// How many times to run it
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = values::positive)]
    runs: u64,
    /// Hold the threads to a schedule of the answer that --json has saved in this file, or - for standard input
    #[arg(long, value_name = "FILE")]
    schedule: Option<PathBuf>,
    /// The schedule that misses the goal, or the one that hits it [default: the one with more preemptions]
    #[arg(long, value_name = "OUTCOME", requires = "schedule")]
    force: Option<Side>,
    #[command(flatten)]
    subject: Subject,
    /// Stop a run after this long, and count it as a miss [default: 10]
    #[arg(long, value_name = "SECONDS", value_parser = values::seconds)]
    timeout: Option<Duration>,
    /// env=unset gives the program only the variables of --env; stdin=file or stdin=pipe fixes its standard input
    #[arg(long, value_name = "SOURCE=VALUE", value_parser = values::pin)]
    pin: Vec<Choice>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Side {
    Miss,
    Hit,
}

impl Side {
    fn name(self) -> &'static str {
        if self == Self::Hit { "hit" } else { "miss" }
    }

    fn verb(self) -> &'static str {
        if self == Self::Hit { "hits" } else { "misses" }
    }
}

impl Replay {
    pub fn run(mut self) -> Result<Status, Failure> {
        let saved = self.schedule.as_deref().map(|path| self.read_answer(path)).transpose()?;
        let mut question = self.subject.question_about(self.input.as_deref(), self.timeout)?;
        question = translate::choose(question, std::mem::take(&mut self.pin))?;
        match saved.as_ref().and_then(|saved| saved.input.clone()) {
            _ if self.input.is_some() => {}
            Some(trigger) => question = question.input(trigger),
            None => input::confirm_empty_for_replay(&question)?,
        }
        let (question, control) =
            (self.timeout.into_iter().fold(question, Question::timeout), terminal::interruptible()?);
        let Some(saved) = saved else {
            return self.print(&question, question.replay(self.runs, &control)?, None);
        };
        let (side, schedule) = self.choose(saved)?;
        let forced = question.force(&schedule, self.runs, &control)?;
        self.print(&question, forced.tally, Some((side, &forced)))
    }

    fn read_answer(&self, path: &Path) -> Result<SavedSchedules, Failure> {
        if input::is_stdin(path) && self.input.as_deref().is_some_and(input::is_stdin) {
            return Err("--schedule and --input cannot both be standard input".into());
        }
        let bytes = input::read("answer", path, LARGEST_ANSWER, self.timeout)?;
        let text = str::from_utf8(&bytes).map_err(|_| "it is not UTF-8 text, as --json prints".to_owned());
        let saved = text.and_then(SavedSchedules::from_json);
        saved.map_err(|why| format!("cannot read the answer {}: {why}", path.display()).into())
    }

    /// Unless the user has chosen, the one that ordinary runs take less often, or else the one that is a failure.
    fn choose(&self, SavedSchedules { hit, miss, .. }: SavedSchedules) -> Result<(Side, Schedule), Failure> {
        let failure = if self.subject.goal == Some(Goal::Exit(0)) { Side::Miss } else { Side::Hit };
        let found =
            [(Side::Miss, miss), (Side::Hit, hit)].into_iter().filter_map(|(side, it)| Some((side, it?)));
        let allowed = found.filter(|(side, _)| self.force.is_none_or(|wanted| wanted == *side));
        allowed.max_by_key(|(side, schedule)| (schedule.preemptions(), *side == failure)).ok_or_else(|| {
            match self.force {
                Some(side) => format!("the answer has no schedule that {} the goal", side.verb()).into(),
                None => "the answer has no schedule; replay its trigger with --input".into(),
            }
        })
    }

    fn print(
        &self,
        question: &Question,
        tally: Tally,
        forced: Option<(Side, &Forced)>,
    ) -> Result<Status, Failure> {
        let mut doubts = question.replay_doubts(&tally)?;
        doubts.extend(forced.and_then(|(_, forced)| departure(forced)));
        terminal::print(if self.subject.program.json {
            surely_report::json::tally(tally, forced.map(|(side, it)| (side.name(), it.departures)), &doubts)
        } else {
            text(tally, forced.map(|(side, _)| side), &doubts)
        })?;
        Ok(if tally.runs == self.runs && doubts.is_empty() { Status::Success } else { Status::Undecided })
    }
}

fn departure(Forced { tally, departures, first_departure, .. }: &Forced) -> Option<Reason> {
    let how = first_departure.as_ref()?;
    let mut reason =
        Reason::new(format!("{departures} of {} runs departed from the schedule ({how})", tally.runs));
    reason.remedy = Some("give the program, the arguments and the goal that the answer is for".into());
    (reason.kind, reason.paths) = ("schedule".into(), 0);
    Some(reason)
}

fn text(Tally { runs, hits, timeouts, .. }: Tally, side: Option<Side>, doubts: &[Reason]) -> String {
    let schedule =
        side.map(|side| format!(", under the schedule that {} it", side.verb())).unwrap_or_default();
    let late = (timeouts > 0).then(|| format!("; {timeouts} ran out of time, which --timeout can extend"));
    let warning = |doubt: &Reason| {
        let text = format!("{}; {}", doubt.what, doubt.remedy.as_deref().unwrap_or_default());
        format!("\nThat count may be off: {}.", printable(&text))
    };
    let warnings: String = doubts.iter().map(warning).collect();
    format!("{hits} of {runs} runs reached the goal{schedule}{}.{warnings}", late.unwrap_or_default())
}
