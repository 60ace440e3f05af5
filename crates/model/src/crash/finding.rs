//! What is known of one input.

use std::collections::BTreeSet;
use std::fmt;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::cause::{cause, place};
use super::{Access, BlindSpot, ControlRange, Fatal, Kind, Sanitizer, Shipped};
use crate::{Luck, Method, Odds, Reason, Source, Tally, Verdict};

/// What the analysis of one input has found.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    /// Whether it crashes, with the environment left to luck.
    pub verdict: Verdict,
    /// Whether it is not robust as it stands, but is once environment variables are unset.
    pub is_robust_without_env: bool,
    /// What goes wrong, if anything is known to.
    pub kind: Option<Kind>,
    /// Whether some of the runs that count end in a heap error, which a real run may not notice.
    pub may_survive: bool,
    /// The calls under way at that moment, from the innermost. The C library's are left out.
    pub stack: Vec<Frame>,
    /// An exception's type and text, the message of a panic or an assertion, or a sanitizer's check.
    #[serde(default)]
    pub message: Option<String>,
    /// The bad access, if that is what goes wrong.
    #[serde(default)]
    pub access: Option<Access>,
    /// How far other inputs can move it.
    #[serde(default)]
    pub control: Option<ControlRange>,
    /// The offsets of the input's bytes that the fault turns on.
    #[serde(default)]
    pub deciding_bytes: Vec<u64>,
    /// Whether the process dies when its own allocator runs.
    #[serde(default)]
    pub fatal: Fatal,
    /// Those of the build.
    #[serde(default)]
    pub sanitizers: Vec<Sanitizer>,
    /// If it cannot crash, what the build cannot show.
    #[serde(default)]
    pub blind_spot: Option<BlindSpot>,
    /// The sources of luck that the outcome depends on.
    pub luck: Vec<Luck>,
    /// The chance that it crashes.
    pub odds: Option<Odds>,
    /// Why an input that can crash has no odds.
    pub why_no_odds: Option<String>,
    /// For a heap error, or luck from the model allocator: whether a signal kills the program under its own.
    #[serde(default)]
    pub real_allocator: Option<RealAllocator>,
    /// Why the verdict is undecided.
    pub reasons: Vec<Reason>,
    /// What the verdict rests on.
    pub assumptions: Vec<String>,
    /// What it has taken from this machine.
    #[serde(default, rename = "basis")]
    pub dependencies: Dependencies,
    /// An input near this fragile one that crashes at the same place in every run.
    #[serde(skip)]
    pub better: Option<SavedInput>,
    /// Whether such an input was looked for.
    #[serde(skip)]
    pub was_searched_near: bool,
    /// The shortest input that was found with the same kind, place and verdict.
    #[serde(skip)]
    pub minimised: Option<SavedInput>,
    /// What it does to another build.
    #[serde(skip)]
    pub shipped: Option<Shipped>,
    /// What real runs did.
    #[serde(skip)]
    pub replay: Option<Replayed>,
}

/// Something that may differ on another machine, or later on this one.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Dependency {
    /// A setting of the machine, by name.
    Setting(String),
    /// Whatever is at this path.
    Path(String),
    /// The same, for a path that is not UTF-8.
    RawPath(Vec<u8>),
}

impl From<PathBuf> for Dependency {
    fn from(path: PathBuf) -> Self {
        path.into_os_string().into_string().map_or_else(|raw| Self::RawPath(raw.into_vec()), Self::Path)
    }
}

/// What some run has looked at on this machine. A finding of an earlier edition has none.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Dependencies {
    /// Each of them.
    #[serde(rename = "facts")]
    pub all: BTreeSet<Dependency>,
    /// The hash of their values, once the finding is stored.
    pub state: String,
}

/// What is known of an input when the program's own allocator runs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RealAllocator {
    /// Whether a signal kills the program.
    pub verdict: Verdict,
    /// The chance of that.
    pub odds: Option<Odds>,
}

/// The classes that crashes are ranked by, best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Rank {
    /// It crashes in every run.
    Robust,
    /// It does so once environment variables are unset.
    RobustWithoutEnv,
    /// It needs luck.
    Fragile,
    /// Its verdict is `reachable` or `unknown`.
    Undecided,
    /// It crashes in no run.
    CannotCrash,
}

/// A function that was running, and the place in it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Frame {
    /// The function, demangled.
    pub function: Option<String>,
    /// The source file, with the path that it had when it was compiled.
    pub file: Option<String>,
    /// The line.
    pub line: Option<u32>,
    /// The file name of the program or library.
    pub module: String,
    /// An address in the instruction, as objdump prints it. An inlined function shares it with its caller.
    pub address: u64,
    /// Whether a bad access is here only because the caller has asked for it.
    #[serde(default)]
    pub is_accessor: bool,
}

/// An input that triage has made from another.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SavedInput {
    /// Its bytes.
    pub input: Vec<u8>,
    /// Where it is saved, relative to the report's folder.
    pub file: String,
}

/// Real runs of an input, set against its finding.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Replayed {
    /// A hit is a run that a signal killed.
    #[serde(flatten)]
    pub tally: Tally,
    /// How they contradict the verdict or the odds, if they do.
    pub disagreement: Option<String>,
}

impl Finding {
    /// A finding with this verdict and nothing else.
    pub fn new(verdict: Verdict) -> Self {
        Self { verdict, ..Self::default() }
    }

    /// A finding of nothing, for this reason.
    pub fn unknown(reason: Reason) -> Self {
        Self { reasons: vec![reason], ..Self::new(Verdict::Unknown) }
    }

    /// Whether no higher limit could add to it.
    pub fn is_final(&self) -> bool {
        let is_counted = |odds: &Odds| odds.method == Method::Exact && odds.high <= odds.low.next_up();
        let may_need_env = !self.is_robust_without_env && self.luck.iter().any(|it| it.source == Source::Env);
        let is_settled = |verdict, odds: &Option<Odds>| match verdict {
            Verdict::Robust | Verdict::Unreachable => true,
            Verdict::Fragile => odds.as_ref().is_some_and(is_counted) && !may_need_env,
            Verdict::Reachable | Verdict::Unknown => false,
        };
        is_settled(self.verdict, &self.odds)
            && self.real_allocator.as_ref().is_none_or(|real| is_settled(real.verdict, &real.odds))
    }

    /// The odds that tell most about real runs: under the program's own allocator, if it has any there.
    pub fn best_odds(&self) -> Option<&Odds> {
        self.real_allocator.as_ref().and_then(|real| real.odds.as_ref()).or(self.odds.as_ref())
    }

    /// Its class.
    pub fn rank(&self) -> Rank {
        match self.verdict {
            Verdict::Robust => Rank::Robust,
            _ if self.is_robust_without_env => Rank::RobustWithoutEnv,
            Verdict::Fragile => Rank::Fragile,
            Verdict::Reachable | Verdict::Unknown => Rank::Undecided,
            Verdict::Unreachable => Rank::CannotCrash,
        }
    }

    /// Its [`cause`], if a crash is known.
    pub fn cause(&self) -> Option<String> {
        self.kind.map(|kind| cause(kind, &self.stack, self.access.as_ref()))
    }

    /// Whether it kills the build that users run. A sanitizer's report does not tell that.
    pub fn fatal_to_users(&self) -> Fatal {
        let is_address_error =
            |kind: Kind| kind.is_overflow() || kind.is_heap_error() || kind == Kind::UseAfterScope;
        match (&self.shipped, self.kind) {
            (Some(shipped), _) => Fatal::of(shipped.verdict),
            (_, Some(Kind::UndefinedBehaviour)) => Fatal::Unknown,
            (_, Some(kind)) if is_address_error(kind) && self.sanitizers.contains(&Sanitizer::Address) => {
                Fatal::Unknown
            }
            _ => self.fatal,
        }
    }

    /// How many bytes outside its object the input can have the bad access touch.
    pub fn reach(&self) -> Option<u64> {
        Some(self.control?.reach(self.access.as_ref()?.object_size?))
    }

    /// Where it goes wrong: the innermost frame that is the program's own, and more than an accessor.
    pub fn place(&self) -> Option<&Frame> {
        place(&self.stack)
    }
}

/// `parse (main.c:12)`, or as much of that as is known. The text is the program's, and is not escaped.
impl fmt::Display for Frame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let file = self.file.as_deref().and_then(|file| file.rsplit('/').next());
        let spot = match file.zip(self.line) {
            Some((file, line)) => format!("{file}:{line}"),
            None => format!("{}+{:#x}", self.module, self.address),
        };
        match &self.function {
            Some(function) => write!(f, "{function} ({spot})"),
            None => f.write_str(&spot),
        }
    }
}
