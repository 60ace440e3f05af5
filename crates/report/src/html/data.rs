//! What the page's script is given. Findings that read alike are stored once.

use indexmap::IndexSet;
use serde_json::{Value, json};
use surely_model::crash::{Campaign, Crash, Finding, Frame, Rank, SavedInput};
use surely_model::{Luck, printable};

use super::quotes::Quotes;
use crate::SourceRoots;
use crate::phrases::{self, rank_counts, shortened};
use crate::story;

/// The groups' best inputs share this many bytes, and all the others share as many again.
const INPUT_BYTES: usize = 1 << 20;
const LEAST_INPUT_BYTES: usize = 64;
const MOST_FRAMES: usize = 32;
const LONGEST_TEXT: usize = 1000;
/// The lines that are shown on each side of a marked one.
const CONTEXT: u32 = 3;

pub(super) fn of(campaign: &Campaign, sources: &SourceRoots) -> Value {
    let mut pools = Pools::default();
    let share = |among: usize| (INPUT_BYTES / among.max(1)).next_multiple_of(16).max(LEAST_INPUT_BYTES);
    let (for_best, for_others) = (share(campaign.groups.len()), share(campaign.crashes.len()));
    let groups = Value::from_iter(campaign.groups.iter().map(|group| {
        let shares = std::iter::once(for_best).chain(std::iter::repeat(for_others));
        let crashes = campaign.members(group).zip(shares).map(|(it, most)| pools.crash(campaign, it, most));
        let status = campaign.comparison.as_ref().and_then(|it| it.statuses.get(&group.id));
        json!({ "id": text(&group.id), "status": status, "crashes": Value::from_iter(crashes) })
    }));
    let rank = |(rank, inputs)| json!({ "id": rank, "name": phrases::rank(rank), "inputs": inputs });
    let mut data = json!({
        "command": text(&campaign.command.join(" ")),
        "folder": text(&campaign.folder.to_string_lossy()),
        "version": env!("CARGO_PKG_VERSION"),
        "context": CONTEXT,
        "ranks": Value::from_iter(rank_counts(&campaign.crashes).into_iter().map(rank)),
    });
    data["groups"] = groups;
    let gone = campaign.comparison.iter().flat_map(|it| &it.gone);
    data["gone"] = gone.map(|(group, status)| json!([status, text(&phrases::earlier(group))])).collect();
    data["files"] = pools.quotes.read(sources);
    data["findings"] = Value::from_iter(pools.findings);
    data["frames"] = Value::from_iter(pools.frames);
    data["assumptions"] = Value::from_iter(pools.assumptions);
    data
}

/// Foreign text, with nothing in it that is invisible or that reorders a line.
pub(super) fn text(text: &str) -> String {
    printable(&shortened(text, LONGEST_TEXT))
}

/// Distinct values, which others refer to by number.
#[derive(Default)]
struct Pools<'a> {
    findings: IndexSet<Value>,
    frames: IndexSet<Value>,
    assumptions: IndexSet<Value>,
    quotes: Quotes<'a>,
}

impl<'a> Pools<'a> {
    fn crash(&mut self, campaign: &Campaign, crash: &'a Crash, most_bytes: usize) -> Value {
        let Crash { file, size, input, finding, .. } = crash;
        let name = file.strip_prefix(&campaign.folder).ok().filter(|name| !name.as_os_str().is_empty());
        let saved = |saved: &SavedInput| json!({ "name": text(&saved.file), "size": saved.input.len(), "hex": hex(&saved.input, input.len().min(most_bytes)) });
        json!({
            "name": text(&name.unwrap_or(file).to_string_lossy()),
            "size": size,
            "hex": hex(input, most_bytes),
            "finding": self.finding(finding),
            "better": finding.better.as_ref().map(saved),
            "minimised": finding.minimised.as_ref().map(saved),
            "deciding": finding.deciding_bytes,
            "runs": finding.replay.as_ref().map(|real| [real.tally.hits, real.tally.runs]),
            "replay": finding.replay.as_ref().map(phrases::replay),
            "disagreement": phrases::disagreement(finding).map(text),
        })
    }

    fn finding(&mut self, finding: &'a Finding) -> usize {
        let odds = phrases::open_odds(finding).filter(|odds| !odds.is_nominal());
        let bounds = match finding.rank() {
            Rank::Robust | Rank::RobustWithoutEnv => Some([1.0, 1.0]),
            Rank::CannotCrash => Some([0.0, 0.0]),
            Rank::Fragile | Rank::Undecided => odds.map(|odds| [odds.low, odds.high]),
        };
        let assumption = |it: &String| self.assumptions.insert_full(text(it).into()).0;
        let assumptions = Value::from_iter(finding.assumptions.iter().map(assumption));
        let facts = story::facts(finding).into_iter().map(|(heading, fact)| json!([heading, text(&fact)]));
        let stacks =
            finding.access.iter().flat_map(|it| [("Allocated by", &it.allocated), ("Freed by", &it.freed)]);
        let origins = Value::from_iter(
            stacks
                .filter(|(_, stack)| !stack.is_empty())
                .map(|(heading, stack)| json!([heading, self.stack(stack)])),
        );
        let finding = json!({
            "facts": Value::from_iter(facts),
            "origins": origins,
            "fatal": finding.kind.map(|_| finding.fatal_to_users()),
            "reach": story::reach(finding),
            "rank": finding.rank(),
            "kind": phrases::kind(finding),
            "meaning": finding.kind.map(|kind| kind.meaning()),
            "place": finding.place().map(|frame| self.frame(frame)),
            "verdict": phrases::verdict(finding),
            "odds": phrases::odds(finding),
            "bounds": bounds,
            "basis": phrases::basis(finding).as_deref().map(text),
            "luck": Value::from_iter(finding.luck.iter().map(luck)),
            "marks": self.marks(finding),
            "stack": self.stack(&finding.stack),
            "depth": finding.stack.len(),
            "reasons": Value::from_iter(finding.reasons.iter().map(|reason| text(&phrases::reason(reason)))),
            "assumptions": assumptions,
        });
        self.findings.insert_full(finding).0
    }

    fn stack(&mut self, frames: &'a [Frame]) -> Value {
        frames.iter().take(MOST_FRAMES).map(|frame| self.frame(frame)).collect()
    }

    fn frame(&mut self, frame: &'a Frame) -> usize {
        let line = frame.file.as_deref().zip(frame.line);
        let spot = Frame { function: None, ..frame.clone() }.to_string();
        let frame = json!({
            "name": frame.function.as_deref().map(text),
            "spot": text(&spot),
            "file": line.map(|(file, line)| self.quotes.want(file, line, 0)),
            "line": frame.line,
        });
        self.frames.insert_full(frame).0
    }

    /// The lines that tell the story: where luck enters, where it decides, and where the run goes wrong.
    fn marks(&mut self, finding: &'a Finding) -> Value {
        let mut marks = Vec::new();
        let mut mark = |line: Option<(&'a str, u32)>, role: &str, label: String| {
            marks.extend(line.map(|(file, line)| {
                let file = self.quotes.want(file, line, CONTEXT);
                json!({ "file": file, "line": line, "role": role, "label": text(&label) })
            }));
        };
        for luck in &finding.luck {
            let (entry, source) = (luck.file.as_deref().zip(luck.line), phrases::source(luck));
            let decision = luck.decided_at.as_deref().and_then(|place| line_of(place, finding));
            mark(entry, "luck", format!("luck enters: {source}"));
            mark(decision.filter(|_| decision != entry), "decision", format!("{source} decides"));
        }
        let line = |frame: Option<&'a Frame>| frame.and_then(|it| it.file.as_deref().zip(it.line));
        if let Some(access) = &finding.access {
            mark(line(story::own_frame(&access.allocated)), "origin", "allocated".into());
            mark(line(story::own_frame(&access.freed)), "origin", "freed".into());
        }
        mark(line(finding.place()), "crash", phrases::kind(finding));
        marks.into()
    }
}

/// The line of a place such as `main (main.c:9)`, if just one of the finding's files has that name.
fn line_of<'a>(place: &str, finding: &'a Finding) -> Option<(&'a str, u32)> {
    let (name, line) = place.strip_suffix(')')?.rsplit_once('(')?.1.rsplit_once(':')?;
    let files = finding.luck.iter().map(|luck| &luck.file).chain(finding.stack.iter().map(|it| &it.file));
    let mut namesakes = files.flatten().filter(|file| file.rsplit('/').next() == Some(name));
    let file = namesakes.next()?;
    namesakes.all(|other| other == file).then_some((file, line.parse().ok()?))
}

fn luck(luck: &Luck) -> Value {
    let examples = luck.examples.iter().map(|it| json!([text(&it.name), text(&it.hit), text(&it.miss)]));
    json!({
        "source": text(phrases::source(luck)),
        "condition": luck.condition.as_deref().map(text),
        "place": luck.place.as_deref().map(text),
        "variable": luck.variable.as_deref().map(text),
        "allocation": luck.allocation.as_deref().map(text),
        "decision": luck.decided_at.as_deref().map(text),
        "examples": Value::from_iter(examples),
    })
}

fn hex(bytes: &[u8], most: usize) -> String {
    hex::encode(&bytes[..most.min(bytes.len())])
}
