//! Binsec's options: the configuration file first, then the command line. The last of each holds, lists too.

mod config;
mod flags;

use std::collections::BTreeMap;

use surely_model::{Algorithm, Location, TextError};
use surely_problem_file::Deadline;

use self::flags::Flag;
pub use self::flags::takes_value;
use crate::Result;
use crate::program::Isa;
use crate::span::Span;

const DEFAULT_DEPTH: u64 = 1000;

/// The segments whose base a set-up can give.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Segment {
    Fs,
    Gs,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Mode {
    #[default]
    Validation,
    Exploration,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Merge {
    #[default]
    Never,
    Opportunistic,
    Always,
}

/// The options that have a meaning here. Those in DBA are still text.
#[derive(Default)]
pub(crate) struct Options {
    pub file: Option<Span>,
    pub entry: Option<Span>,
    pub isa: Option<Isa>,
    /// Whether all code is Thumb, or all is ARM.
    pub thumb: Option<bool>,
    pub segments: Vec<Segment>,
    pub stubs: Option<Span>,
    pub memory: Option<Span>,
    pub sections: Vec<String>,
    pub load_read_only: bool,
    pub directives: Option<Span>,
    pub explore: Vec<u64>,
    pub no_explore: Vec<u64>,
    pub depth: u64,
    /// Addresses, and how often a path may visit each.
    pub visits: BTreeMap<u64, u64>,
    robust: bool,
    incremental: bool,
    yolo: bool,
    mode: Mode,
    merge: Merge,
}

impl Options {
    pub fn parse(arguments: &[&str], deadline: Deadline) -> Result<Self> {
        let mut options = Self { depth: DEFAULT_DEPTH, incremental: true, ..Self::default() };
        if let Some(pair) = arguments.windows(2).find(|pair| pair[0] == "-config") {
            for entry in config::entries(&Span::new(pair[0], pair[1]).read_file(deadline)?)? {
                options.apply(&entry.flag, &entry.key.location_at(0), entry.value)?;
            }
        }
        let (mut arguments, mut files) = (arguments.iter().copied(), Vec::new());
        while let Some(argument) = arguments.next() {
            if argument.starts_with('-') {
                let value = takes_value(argument).then(|| arguments.next()).flatten();
                options.apply(argument, &Location::default(), value.map(|it| Span::new(argument, it)))?;
            } else if argument != "sse" {
                files.push(Span::new("the program", argument));
            }
        }
        for file in files {
            if let Some(first) = options.file.replace(file.clone()) {
                let (first, second) = (first.joined(), file.joined());
                return Err(TextError::new(format!("{first} and {second} are both named as the program")));
            }
        }
        Ok(options)
    }

    /// The algorithm of the paper that these options select.
    pub fn algorithm(&self) -> Result<Algorithm> {
        let merges_at_goal =
            self.mode == Mode::Validation && (self.merge == Merge::Always || !self.incremental);
        Ok(match (self.robust, self.yolo, self.mode, self.merge) {
            (false, false, ..) => Algorithm::Se,
            (false, true, ..) => Algorithm::Bmc,
            (true, _, Mode::Exploration, Merge::Always) => {
                let message =
                    "-sse-robust-merge yes needs -sse-robust-mode validation; or use `opportunistic`";
                return Err(TextError::new(message));
            }
            (true, false, Mode::Exploration, Merge::Never) => Algorithm::RseForall,
            (true, false, Mode::Exploration, Merge::Opportunistic) => Algorithm::RseForallPlus,
            (true, true, ..) if merges_at_goal => Algorithm::Rbmc,
            (true, false, ..) if merges_at_goal => Algorithm::RsePlus,
            (true, ..) => Algorithm::Rse,
        })
    }

    fn apply(&mut self, name: &str, location: &Location, value: Option<Span>) -> Result<()> {
        let refuse = |why: String| Err(location.error(format!("`{name}` {why}")));
        let Some((flag, on)) = flags::find(name) else {
            let advice =
                flags::nearest(name).map_or(String::new(), |near| format!("; did you mean `{near}`?"));
            return refuse(format!("is not a flag of Binsec/RSE's symbolic execution{advice}"));
        };
        match (flag, value) {
            (Flag::Refused(why), _) => return refuse(format!("is not supported: {why}")),
            (Flag::Switch(_), Some(value)) => return Err(value.error("expected `true` or `false`")),
            (Flag::Valued(_), None) => return refuse("needs a value".into()),
            (Flag::Switch(set), None) => set(self, on),
            (Flag::Valued(set), Some(value)) => set(self, value)?,
        }
        Ok(())
    }
}
