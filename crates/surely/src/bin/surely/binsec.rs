//! `surely binsec`, whose arguments mix Binsec/RSE's flags with our options.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::Args;
use surely::{Error, Question};
use surely_problem_file::Deadline;
use surely_report::Frontend;

use crate::answer::{Output, save};
use crate::arguments::AnalysisOptions;
use crate::{Failure, Status};

const NAME: &str = "binsec";

#[derive(Args)]
pub struct Binsec {
    /// Write the set-up and these options as a problem file, and do not search
    #[arg(long, value_name = "FILE", conflicts_with_all = ["json", "trigger", "expect", "stats"])]
    #[arg(conflicts_with_all = ["certificate", "cross_check", "assumptions"])]
    write_problem: Option<PathBuf>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    /// What you would give to Binsec/RSE, such as `-config config.ini`; options may come anywhere among them
    #[arg(value_name = "FLAGS", required = true)]
    flags: Vec<String>,
    #[command(flatten)]
    analysis: AnalysisOptions,
}

impl Binsec {
    pub fn run(self) -> Result<Status, Failure> {
        let timeout = self.analysis.limits.timeout;
        let problem = surely_binsec::translate(&self.flags, Deadline::after(timeout));
        let question = self.analysis.apply(Question::of(problem.map_err(Error::from)?, Frontend::Binsec))?;
        let Some(path) = self.write_problem else {
            return Output { analysis: self.analysis, json: self.json, lacks_input: false }.answer(&question);
        };
        save("problem", &path, question.to_toml(&path)?, Deadline::after(timeout))?;
        Ok(Status::Success)
    }
}

/// Moves Binsec's flags behind a `--`, where they cannot be taken for ours. Other commands are left alone.
pub fn set_flags_apart(mut arguments: Vec<OsString>) -> Vec<OsString> {
    if arguments.get(1).is_none_or(|command| command != NAME) {
        return arguments;
    }
    let (mut mixed, mut flags) = (arguments.split_off(2).into_iter(), Vec::new());
    let ours = Binsec::augment_args(clap::Command::new(NAME));
    while let Some(argument) = mixed.next() {
        let (list, takes_value) = match &*argument.to_string_lossy() {
            "--" => break,
            "-h" | "-help" => return [arguments, vec!["--help".into()]].concat(),
            text => match text.strip_prefix("--") {
                Some(option) => (&mut arguments, takes_value(&ours, option)),
                None => (&mut flags, surely_binsec::takes_value(text)),
            },
        };
        list.push(argument);
        list.extend(takes_value.then(|| mixed.next()).flatten());
    }
    arguments.into_iter().chain(["--".into()]).chain(flags).chain(mixed).collect()
}

fn takes_value(command: &clap::Command, name: &str) -> bool {
    command
        .get_arguments()
        .any(|option| option.get_long() == Some(name) && option.get_action().takes_values())
}
