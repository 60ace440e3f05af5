//! What triage has found.

use std::fmt;
use std::path::{Path, PathBuf};

use surely_model::crash::{self, Kind};
use surely_report::SourceRoots;
use surely_triage::save;

use crate::{Error, Luck, Odds, Reason, Tally, Verdict};

/// Every input of a campaign, judged and ranked. It displays as the command's table.
#[derive(Clone, Debug)]
pub struct Campaign {
    pub(super) ranked: crash::Campaign,
    pub(super) out: PathBuf,
}

/// One input, and what is known of it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Crash<'a> {
    /// Its path, which starts with the folder of inputs.
    pub file: &'a Path,
    /// Whether it kills the program or misuses the heap.
    pub verdict: Verdict,
    /// Whether it is not robust as it stands, but is once environment variables are unset.
    pub is_robust_without_env: bool,
    /// What goes wrong, such as `null-read`.
    pub kind: Option<&'static str>,
    /// Where, such as `parse (main.c:12)`. The text is the program's, and is not escaped.
    pub place: Option<String>,
    /// An exception's type and text, the message of a panic or an assertion, or a sanitizer's check.
    pub message: Option<&'a str>,
    /// Whether the process dies when its own allocator runs: `always`, `sometimes`, `never` or `unknown`.
    pub fatal: &'static str,
    /// Whether the [shipped](super::Triage::shipped) build dies.
    pub shipped: Option<Verdict>,
    /// An id that it shares with the other inputs of the same bug.
    pub group: &'a str,
    /// The sources of luck that the outcome depends on.
    pub luck: &'a [Luck],
    /// The chance that it crashes.
    pub odds: Option<&'a Odds>,
    /// For a heap error, or luck from the model allocator: whether a signal kills the program under its own.
    pub real_allocator: Option<Verdict>,
    /// Why the verdict is undecided.
    pub reasons: &'a [Reason],
    /// What the verdict rests on.
    pub assumptions: &'a [String],
    /// An input near this fragile one that crashes at the same place in every run, if one was found.
    pub better: Option<&'a [u8]>,
    /// If it stands for its group, the [smallest](super::Triage::minimise) input that does the same.
    pub minimised: Option<&'a [u8]>,
    /// How real runs ended, if any were made.
    pub replay: Option<Tally>,
    /// How those contradict the verdict or the odds, if they do.
    pub disagreement: Option<&'a str>,
}

impl Campaign {
    /// The inputs, from the surest crash.
    pub fn crashes(&self) -> impl ExactSizeIterator<Item = Crash<'_>> {
        self.ranked.crashes.iter().map(crash)
    }

    /// What `triage --json` prints. It also has each input's stack, its bad access and the input's control of that.
    pub fn to_json(&self) -> String {
        surely_report::json::campaign(&self.ranked)
    }

    /// Writes `report.json`, `report.sarif` and `report.html` beside the stored results, and gives the last one's
    /// path. They may quote source files from the current project, the program's, and the folders `sources`.
    pub fn write_reports(&self, sources: &[PathBuf]) -> Result<PathBuf, Error> {
        let sources = SourceRoots::new(Path::new(&self.ranked.command[0]), sources);
        let write = |name: &str, text: String| {
            let path = self.out.join(name);
            save(&path, text.as_bytes()).map(|()| path)
        };
        write("report.json", self.to_json())?;
        write("report.sarif", surely_report::sarif(&self.ranked, &sources))?;
        write("report.html", surely_report::html(&self.ranked, &sources))
    }
}

impl fmt::Display for Campaign {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(surely_report::table(&self.ranked).trim_end())
    }
}

fn crash(crash::Crash { file, group, finding, .. }: &crash::Crash) -> Crash<'_> {
    Crash {
        file,
        verdict: finding.verdict,
        is_robust_without_env: finding.is_robust_without_env,
        kind: finding.kind.map(Kind::name),
        place: finding.place().map(ToString::to_string),
        message: finding.message.as_deref(),
        fatal: finding.fatal.name(),
        shipped: finding.shipped.as_ref().map(|shipped| shipped.verdict),
        minimised: finding.minimised.as_ref().map(|least| &least.input[..]),
        group,
        luck: &finding.luck,
        odds: finding.odds.as_ref(),
        real_allocator: finding.real_allocator.as_ref().map(|real| real.verdict),
        reasons: &finding.reasons,
        assumptions: &finding.assumptions,
        better: finding.better.as_ref().map(|better| &better.input[..]),
        replay: finding.replay.as_ref().map(|real| real.tally),
        disagreement: finding.replay.as_ref().and_then(|real| real.disagreement.as_deref()),
    }
}
