//! `surely triage`: from options to a campaign, and from that to its reports.

use std::cell::RefCell;
use std::io::{self, IsTerminal};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Args;
use indicatif::{ProgressBar, ProgressStyle};
use surely::{Algorithm, Examiner, Goal, Place, Question, Verdict};
use surely_digest::Sources;
use surely_triage::{Campaign, Plan, Progress, Shard, Stage, save};

use crate::arguments::{Luck, Program};
use crate::{Failure, Status, terminal, values};

pub const EXIT_STATUS: &str = "Exit status: 0 if every input was decided, 3 if not, 2 for bad usage or bad \
    input. With --expect, 0 if every verdict is expected and 1 otherwise.";

#[derive(Args)]
pub struct Triage {
    /// The output of AFL++, libFuzzer, LibAFL or honggfuzz, or a plain folder of inputs
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// Where the reports and the results go; a rerun does only what is missing there
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Search near each fragile crash for an input that strikes the same place every time, and save it
    #[arg(long)]
    improve: bool,
    /// Also run each input for real, in a scratch folder, and flag any disagreement with its verdict
    #[arg(long)]
    replay: bool,
    /// How many real runs to make of each input
    #[arg(long, value_name = "N", default_value_t = 20, value_parser = values::positive, requires = "replay")]
    runs: u64,
    /// Exit with 1 if an input has any other verdict: robust, fragile, unreachable, reachable or unknown
    #[arg(long, value_name = "VERDICT", value_delimiter = ',')]
    expect: Vec<Verdict>,
    /// Let the reports quote source files in this folder, besides the current project's; may be repeated
    #[arg(long, value_name = "DIR")]
    sources: Vec<PathBuf>,
    /// Count a run that gets to this place as one that does not crash; may be repeated
    #[arg(long, value_name = "PLACE")]
    avoid: Vec<Place>,
    /// Leave out the runs in which this is false, at the start or at that place; may be repeated
    #[arg(long, value_name = "[PLACE:] EXPR")]
    assume: Vec<String>,
    /// How to search, as for `check` [default: auto]
    #[arg(long, value_name = "NAME")]
    algorithm: Option<Algorithm>,
    #[command(flatten)]
    program: Program,
    #[command(flatten)]
    luck: Luck,

    /// Judge only the Kth of N parts, from 1, and write no reports
    #[arg(long, value_name = "K/N", help_heading = "Several machines")]
    shard: Option<Shard>,
    /// Take in the results that shards have left in these --out folders
    #[arg(long, value_name = "DIR", num_args = 1.., help_heading = "Several machines")]
    merge: Vec<PathBuf>,

    /// Stop each search, and each real run, after this long
    #[arg(long, value_name = "SECONDS", value_parser = values::seconds, help_heading = "Limits")]
    #[arg(default_value = "30")]
    timeout: Duration,
    /// Stop each search at this much memory
    #[arg(long, value_name = "SIZE", value_parser = values::memory, help_heading = "Limits")]
    #[arg(default_value = "2G")]
    memory: u64,
    /// Leave a path unexplored after this many instructions
    #[arg(long, value_name = "N", value_parser = values::positive, help_heading = "Limits")]
    depth: Option<u64>,
    /// Judge this many inputs at once [default: one for each core]
    #[arg(long, value_name = "N", value_parser = values::jobs, help_heading = "Limits")]
    jobs: Option<NonZeroUsize>,
}

impl Triage {
    pub fn run(self) -> Result<Status, Failure> {
        let (question, found) = (self.question()?, surely_triage::find(&self.folder)?);
        self.check_folders()?;
        if self.replay {
            // With no runs, this only finds what would stop them, before a long analysis does.
            question.replay(0, &Default::default())?;
        }
        let mut examiner = Examiner::new(&question)?;
        found.note.iter().for_each(|note| terminal::complain("note", note));

        let plan = Plan {
            out: self.out.clone(),
            merged: self.merge.clone(),
            shard: self.shard,
            jobs: self
                .jobs
                .or_else(|| std::thread::available_parallelism().ok())
                .unwrap_or(NonZeroUsize::MIN),
            improves: self.improve,
            runs: self.replay.then_some(self.runs),
        };
        let bar = RefCell::new(None);
        let crashes = plan.run(&mut examiner, found.files, &|progress| show(&mut bar.borrow_mut(), progress));
        drop(bar);
        let command = self.program.command.iter().map(|word| word.to_string_lossy().into_owned()).collect();
        let campaign = Campaign::new(command, self.folder.clone(), crashes?);
        self.report(&campaign)?;
        Ok(self.status(&campaign))
    }

    fn question(&self) -> Result<Question, Failure> {
        let question = self.luck.apply(self.program.apply(Question::new(PathBuf::new(), Goal::Crash))?)?;
        let question = self.avoid.iter().cloned().fold(question, Question::avoid);
        let question = self.assume.iter().map(String::as_str).try_fold(question, Question::assume)?;
        let question = self.algorithm.into_iter().fold(question, Question::algorithm);
        Ok(self.depth.into_iter().fold(question.timeout(self.timeout).memory(self.memory), Question::depth))
    }

    fn check_folders(&self) -> Result<(), Failure> {
        if let Some(missing) = self.sources.iter().find(|folder| !folder.is_dir()) {
            return Err(format!("{} is not a folder; --sources takes one", missing.display()).into());
        } else if self.out.canonicalize().ok() == Some(self.folder.canonicalize()?) {
            return Err("the reports would be taken for inputs; give --out a folder of its own".into());
        }
        Ok(())
    }

    /// Printing comes first, so that the answer is seen even if it cannot be saved.
    fn report(&self, campaign: &Campaign) -> Result<(), Failure> {
        let json = surely_digest::json(campaign);
        let printed = match self.program.json {
            true => terminal::print(json.trim_end()),
            false => terminal::print(surely_digest::table(campaign).trim_end()),
        };
        // Shards may share a folder, in which the report of one would pass for that of all.
        if self.shard.is_none() {
            let sources = Sources::new(Path::new(&self.program.command[0]), &self.sources);
            let page = self.out.join("report.html");
            save(&self.out.join("report.json"), json.as_bytes())?;
            save(&self.out.join("report.sarif"), surely_digest::sarif(campaign, &sources).as_bytes())?;
            save(&page, surely_digest::html(campaign, &sources).as_bytes())?;
            terminal::complain("report", page.display());
        }
        printed
    }

    fn status(&self, campaign: &Campaign) -> Status {
        let status = |crash: &&surely_triage::Crash| crate::status(crash.finding.verdict, &self.expect);
        let Some(first) = campaign.crashes.iter().find(|crash| status(crash) != Status::Success) else {
            return Status::Success;
        };
        if status(&first) == Status::Unexpected {
            terminal::complain(
                "unexpected",
                format!("{} is {}", first.file.display(), first.finding.verdict),
            );
        }
        status(&first)
    }
}

/// The bar is drawn only on this thread, since workers are forked from it. Dropping it clears it.
fn show(bar: &mut Option<ProgressBar>, Progress { stage, stored, missing, done }: Progress) {
    let label = match stage {
        Stage::Examine => "judging",
        Stage::Improve => "improving",
        Stage::Replay => "replaying",
    };
    if done == 0 {
        *bar = None;
        if stored + missing > 0 {
            terminal::complain(label, format!("{missing} to do, {stored} already stored"));
        }
        if missing > 0 && io::stderr().is_terminal() {
            let style = ProgressStyle::with_template("{wide_bar} {human_pos}/{human_len}, {eta} left");
            *bar = Some(ProgressBar::new(missing as u64).with_style(style.expect("the template is valid")));
        }
    }
    if let Some(bar) = bar {
        bar.update(|state| state.set_pos(done as u64));
    }
}
