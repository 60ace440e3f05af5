//! `surely test`: from options to a suite, and from that to its reports.

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use clap::{Arg, Args};
use indicatif::{ProgressBar, ProgressStyle};
use surely::suite::{self, Progress, Report, Suite};
use surely::{Control, Goal, Question};
use surely_problem_file::Deadline;

use crate::answer::save;
use crate::arguments::{LimitOptions, LuckOptions, MachineOptions, Program};
use crate::{Failure, Status, terminal};

pub const EXIT_STATUS: &str = "Exit status: 0 if every test is sturdy, 1 if any is flaky or failing, 3 if any other \
    is undecided, 2 if there is no test, or for bad usage or bad input.";

#[derive(Args)]
pub struct Test {
    /// Also write the results to this file, as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Exit with 0 if there is no test to judge, as Cargo needs of a runner
    #[arg(long)]
    allow_no_tests: bool,
    /// List what each verdict assumes
    #[arg(long)]
    assumptions: bool,
    #[command(flatten)]
    program: Program,
    #[command(flatten)]
    luck: LuckOptions,
    #[command(flatten)]
    machine: MachineOptions,
    #[command(flatten)]
    limits: LimitOptions,
}

/// Here a limit is for each test, and there is no input.
pub fn reword(option: Arg) -> Arg {
    match option.get_id().as_str() {
        "command" => option.help("The test program and its arguments, such as its framework's filters"),
        "input_name" => option.hide(true),
        "uncontrolled" => {
            option.help("Leave this source to luck: faults or short-io, or env for every variable")
        }
        "timeout" => option.help("Stop the search of each test after this long [default: 30]"),
        "memory" => option
            .help("Stop the search of each test at this much memory [default: its share of what is left]"),
        "jobs" => option.help("Judge this many tests at once [default: one for each core]"),
        _ => option,
    }
}

impl Test {
    pub fn run(self) -> Result<Status, Failure> {
        let question = self.luck.apply(self.program.apply(Question::new(PathBuf::new(), Goal::Exit(0)))?)?;
        let suite = Suite::new(self.limits.apply(self.machine.apply(question)))?.fork_for_each_test();
        let suite = if self.allow_no_tests { suite.allow_no_tests() } else { suite };
        let mut bar = None;
        let report =
            suite.run_with(&Control::default().skip_cleanup(), move |progress| show(&mut bar, progress))?;
        self.write(&report)?;
        Ok(status(&report))
    }

    /// Each is tried even if the other fails, so that a long search is never lost.
    fn write(&self, report: &Report) -> Result<(), Failure> {
        let printed = match (self.program.json, self.assumptions) {
            (true, _) => terminal::print(report.to_json()),
            (false, true) => terminal::print(format_args!("{report:#}")),
            (false, false) => terminal::print(report),
        };
        let deadline = Deadline::after(self.limits.timeout);
        printed.and(self.junit.iter().try_for_each(|path| save("report", path, report.to_junit(), deadline)))
    }
}

fn status(report: &Report) -> Status {
    use suite::Status::{Failing, Flaky, Undecided};
    match (report.count(Flaky) + report.count(Failing), report.count(Undecided)) {
        (0, 0) => Status::Success,
        (0, _) => Status::Undecided,
        _ => Status::Unexpected,
    }
}

/// The bar is drawn only on this thread, since workers are forked from it. Dropping it clears it.
fn show(bar: &mut Option<ProgressBar>, Progress { total, done, failed, .. }: Progress) {
    if !io::stderr().is_terminal() {
        return;
    }
    let bar = bar.get_or_insert_with(|| {
        let style = ProgressStyle::with_template("{wide_bar} {human_pos}/{human_len} tests{msg}, {eta} left");
        ProgressBar::new(total as u64).with_style(style.expect("the template is valid"))
    });
    bar.update(|state| state.set_pos(done as u64));
    if failed > 0 {
        bar.set_message(format!(", {failed} flaky or failing"));
    }
}
