//! `surely triage`: from options to a campaign, and from that to its reports.

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use clap::{Arg, Args};
use indicatif::{ProgressBar, ProgressStyle};
use surely::triage::{Campaign, Progress};
use surely::{Algorithm, Control, Goal, Place, Question, Verdict};

use crate::arguments::{LimitOptions, LuckOptions, MachineOptions, Program};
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
    /// Search near each fragile crash for an input that always crashes at the same place, and save it
    #[arg(long)]
    improve: bool,
    /// Save, for each group, a smallest input with the same kind, place and verdict
    #[arg(long, visible_alias = "minimize")]
    minimise: bool,
    /// Also judge whether each input kills this build, the one that users run
    #[arg(long, value_name = "PROGRAM")]
    shipped: Option<PathBuf>,
    /// Mark each group as new, remaining or fixed since this report.json
    #[arg(long, value_name = "REPORT")]
    baseline: Option<PathBuf>,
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
    luck: LuckOptions,
    #[command(flatten)]
    machine: MachineOptions,

    /// Judge only the Kth of N parts, from 1, and write no reports
    #[arg(long, value_name = "K/N", help_heading = "Several machines")]
    shard: Option<String>,
    /// Take in the results that shards have left in these --out folders
    #[arg(long, value_name = "DIR", num_args = 1.., help_heading = "Several machines")]
    merge: Vec<PathBuf>,

    #[command(flatten)]
    limits: LimitOptions,
}

/// Here a limit is for each input.
pub fn reword_limits(option: Arg) -> Arg {
    match option.get_id().as_str() {
        "timeout" => option.help("Stop each search, and each real run, after this long [default: 30]"),
        "memory" => {
            option.help("Stop each search at this much memory [default: 2G, or less if that is not left]")
        }
        "jobs" => option.help("Judge this many inputs at once [default: one for each core]"),
        _ => option,
    }
}

impl Triage {
    pub fn run(self) -> Result<Status, Failure> {
        let triage = self.triage()?;
        if let Some(missing) = self.sources.iter().find(|folder| !folder.is_dir()) {
            return Err(format!("{} is not a folder; --sources takes one", missing.display()).into());
        }
        triage.passed_over().into_iter().for_each(|note| terminal::diagnostic("note", note));
        let mut bar = None;
        let merges = !self.merge.is_empty();
        let campaign =
            triage.run_with(&Control::default(), move |progress| show(&mut bar, progress, merges))?;
        self.report(&campaign)?;
        Ok(self.status(&campaign))
    }

    fn triage(&self) -> Result<surely::triage::Triage, Failure> {
        use surely::triage::Triage;
        let triage = Triage::new(self.question()?, &self.folder, &self.out)?.fork_for_each_input();
        let triage = self.merge.iter().fold(triage.program_name(&self.program.command[0]), Triage::merge);
        let triage = self.shard.as_deref().into_iter().try_fold(triage, Triage::shard)?;
        let triage = if self.improve { triage.improve() } else { triage };
        let triage = if self.minimise { triage.minimise() } else { triage };
        let triage = self.shipped.iter().fold(triage, Triage::shipped);
        let triage = self.baseline.as_deref().into_iter().try_fold(triage, Triage::baseline)?;
        Ok(if self.replay { triage.replay(self.runs) } else { triage })
    }

    fn question(&self) -> Result<Question, Failure> {
        let question = self.luck.apply(self.program.apply(Question::new(PathBuf::new(), Goal::Crash))?)?;
        let question = self.avoid.iter().cloned().fold(self.machine.apply(question), Question::avoid);
        let question = self.assume.iter().map(String::as_str).try_fold(question, Question::assume)?;
        Ok(self.limits.apply(self.algorithm.into_iter().fold(question, Question::algorithm)))
    }

    /// Printing comes first, so that the answer is seen even if it cannot be saved.
    fn report(&self, campaign: &Campaign) -> Result<(), Failure> {
        let printed =
            if self.program.json { terminal::print(campaign.to_json()) } else { terminal::print(campaign) };
        // Shards may share a folder, in which the report of one would pass for that of all.
        if self.shard.is_none() {
            terminal::diagnostic("report", campaign.write_reports(&self.sources)?.display());
        }
        printed
    }

    fn status(&self, campaign: &Campaign) -> Status {
        let mut statuses = campaign.crashes().map(|crash| (Status::of(crash.verdict, &self.expect), crash));
        let Some((status, first)) = statuses.find(|(status, _)| *status != Status::Success) else {
            return Status::Success;
        };
        if status == Status::Unexpected {
            terminal::diagnostic("unexpected", format!("{} is {}", first.file.display(), first.verdict));
        }
        status
    }
}

/// The bar is drawn only on this thread, since workers are forked from it. Dropping it clears it.
fn show(
    bar: &mut Option<ProgressBar>,
    Progress { stage, stored, missing, done, .. }: Progress,
    merges: bool,
) {
    if done == 0 {
        *bar = None;
        if stored + missing > 0 {
            terminal::diagnostic(&stage.to_string(), format!("{missing} to do, {stored} already stored"));
        }
        if merges && missing > 0 {
            let causes = "a shard is missing, or it had another machine, program or options";
            terminal::diagnostic(
                "note",
                format!("the shards have no result that holds here for {missing}; {causes}"),
            );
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
