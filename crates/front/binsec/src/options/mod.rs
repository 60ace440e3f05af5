//! Binsec's options: the configuration file first, then the command line. The last of each holds, lists too.

mod config;
mod flags;

use std::collections::BTreeMap;

use surely_model::{Algorithm, Location};
use surely_problem_file::Deadline;

pub use self::flags::takes_value;
use self::flags::{Flag, Setting, Toggle};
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
                options.apply(
                    argument,
                    &Location::default(),
                    value.map(|value| Span::new(argument, value)),
                )?;
            } else if argument != "sse" {
                files.push(Span::new("the program", argument));
            }
        }
        for file in files {
            if let Some(first) = options.file.replace(file.clone()) {
                let (first, second) = (first.joined(), file.joined());
                return Err(
                    Location::default().error(format!("{first} and {second} are both named as the program"))
                );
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
                return Err(Location::default().error(message));
            }
            (true, false, Mode::Exploration, Merge::Never) => Algorithm::RseForall,
            (true, false, Mode::Exploration, Merge::Opportunistic) => Algorithm::RseForallPlus,
            (true, true, ..) if merges_at_goal => Algorithm::Rbmc,
            (true, false, ..) if merges_at_goal => Algorithm::RsePlus,
            (true, ..) => Algorithm::Rse,
        })
    }

    fn apply(&mut self, name: &str, location: &Location, value: Option<Span>) -> Result<()> {
        let Some((flag, on)) = flags::find(name) else {
            let advice =
                flags::nearest(name).map_or(String::new(), |near| format!("; did you mean `{near}`?"));
            return Err(
                location.error(format!("`{name}` is not a flag of Binsec/RSE's symbolic execution{advice}"))
            );
        };
        match (flag, value) {
            (Flag::Refused(why), _) => {
                return Err(location.error(format!("`{name}` is not supported: {why}")));
            }
            (Flag::Switch(_), Some(value)) => return Err(value.error("expected `true` or `false`")),
            (Flag::Valued(_), None) => return Err(location.error(format!("`{name}` needs a value"))),
            (Flag::Switch(Some(toggle)), None) => *self.toggle(toggle) = on,
            (Flag::Valued(Some(setting)), Some(value)) => self.set(setting, value)?,
            (Flag::Switch(None) | Flag::Valued(None), _) => {}
        }
        Ok(())
    }

    fn toggle(&mut self, toggle: Toggle) -> &mut bool {
        match toggle {
            Toggle::Robust => &mut self.robust,
            Toggle::Incremental => &mut self.incremental,
            Toggle::Yolo => &mut self.yolo,
            Toggle::LoadReadOnly => &mut self.load_read_only,
        }
    }

    fn set(&mut self, setting: Setting, value: Span) -> Result<()> {
        match setting {
            Setting::File if value.joined().is_empty() => return Err(value.error("expected a path")),
            Setting::File => self.file = Some(value),
            Setting::Entry => self.entry = Some(value),
            Setting::Stubs => self.stubs = Some(value),
            Setting::Memory => self.memory = Some(value),
            Setting::Directives => self.directives = Some(value),
            Setting::Depth => self.depth = value.integer()?,
            Setting::Sections => self.sections = each(&value, section)?,
            Setting::Explore => self.explore = each(&value, Span::integer)?,
            Setting::NoExplore => self.no_explore = each(&value, Span::integer)?,
            Setting::Visits => self.visits = each(&value, visit_limit)?.into_iter().collect(),
            Setting::Segments => {
                self.segments = each(&value, |it| it.choice(&[("fs", Segment::Fs), ("gs", Segment::Gs)]))?;
            }
            Setting::Isa => {
                self.isa =
                    value.choice(&[("x86", Some(Isa::X86)), ("arm32", Some(Isa::Arm)), ("unknown", None)])?;
            }
            Setting::ArmModes => {
                self.thumb = value.choice(&[("arm", Some(false)), ("thumb", Some(true)), ("both", None)])?;
            }
            Setting::Mode => {
                self.mode =
                    value.choice(&[("validation", Mode::Validation), ("exploration", Mode::Exploration)])?;
            }
            Setting::Merge => {
                let choices =
                    [("no", Merge::Never), ("opportunistic", Merge::Opportunistic), ("yes", Merge::Always)];
                self.merge = value.choice(&choices)?;
            }
        }
        Ok(())
    }
}

fn each<T>(list: &Span, parse: impl Fn(&Span) -> Result<T>) -> Result<Vec<T>> {
    list.items().iter().map(parse).collect()
}

/// A section that the program lacks is passed over, so a stray comment or quote would silently unload one.
fn section(item: &Span) -> Result<String> {
    let name = item.joined();
    if name.contains([' ', '\t', '#', ';', '"', '\'']) {
        return Err(
            item.error("write the names of sections with commas between them, and no quotes or comment")
        );
    }
    Ok(name)
}

fn visit_limit(item: &Span) -> Result<(u64, u64)> {
    let (address, count) = item.split_once(':').ok_or_else(|| item.error("expected ADDRESS:COUNT"))?;
    Ok((address.integer()?, count.integer()?))
}
