//! The campaign in SARIF 2.1.0: a rule for each kind of crash, and a result for each group.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use serde_json::{Value, json};
use surely_model::crash::{Campaign, Crash, Finding, Frame, Group, Kind, Rank, Status};
use surely_model::{Luck, Verdict, printable};

use crate::SourceRoots;
use crate::phrases::{self, rank_counts};

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
const ROOT: &str = "SRCROOT";
const MOST_ATTACHED: usize = 10;

/// The campaign as a SARIF log. Inputs that cannot crash are counted, and give no result.
pub fn sarif(campaign: &Campaign, sources: &SourceRoots) -> String {
    let finding = |group| &campaign.best_of(group).finding;
    let groups: Vec<_> =
        campaign.groups.iter().filter(|&it| finding(it).rank() != Rank::CannotCrash).collect();
    let rules = Vec::from_iter(groups.iter().map(|group| Rule::of(finding(group))).collect::<BTreeSet<_>>());
    let log = Log { campaign, root: sources.project(), rules: &rules };
    let run = json!({
        "tool": { "driver": {
            "name": "surely",
            "semanticVersion": env!("CARGO_PKG_VERSION"),
            "rules": Value::from_iter(rules.iter().map(|rule| rule.descriptor())),
        } },
        "originalUriBaseIds": log.root.map(|root| json!({ ROOT: { "uri": file_uri(&root.join("")) } })),
        "invocations": [{
            "executionSuccessful": true,
            "toolExecutionNotifications": Value::from_iter(campaign.crashes.iter().filter_map(|it| log.notice(it))),
        }],
        "results": Value::from_iter(groups.iter().map(|group| log.result(group))),
        "properties": { "inputs": rank_counts(&campaign.crashes) },
    });
    let mut log = json!({ "$schema": SCHEMA, "version": "2.1.0", "runs": [run] });
    drop_nulls(&mut log);
    format!("{log:#}\n")
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rule {
    Known(Kind),
    Unclassified,
    Undecided,
}

impl Rule {
    fn of(finding: &Finding) -> Self {
        let kindless = if finding.verdict == Verdict::Unknown { Self::Undecided } else { Self::Unclassified };
        finding.kind.map_or(kindless, Self::Known)
    }

    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Known(kind) => (kind.name(), kind.meaning()),
            Self::Unclassified => ("crash", "The program crashes, in a way that is not known."),
            Self::Undecided => ("undecided", "Whether the input can crash the program is undecided."),
        }
    }

    fn descriptor(self) -> Value {
        let (id, meaning) = self.words();
        let help = "Run the program on an attached input. A robust one crashes in every run, and a fragile one \
                    needs the luck that the result names.";
        json!({
            "id": id,
            "shortDescription": { "text": meaning },
            "fullDescription": { "text": meaning },
            "help": { "text": help },
        })
    }
}

struct Log<'a> {
    campaign: &'a Campaign,
    root: Option<&'a Path>,
    /// Sorted.
    rules: &'a [Rule],
}

impl Log<'_> {
    fn result(&self, group: &Group) -> Value {
        let Crash { file, finding, .. } = self.campaign.best_of(group);
        let rule = Rule::of(finding);
        let odds = finding.odds.as_ref();
        let status = self.campaign.comparison.as_ref().and_then(|it| it.statuses.get(&group.id));
        // Only a failure may have a level or a rank.
        let (kind, level, rank) = match (finding.rank(), finding.verdict) {
            (Rank::Robust, _) => ("fail", "error", Some(100.0)),
            (Rank::RobustWithoutEnv, _) => ("fail", "error", Some(90.0)),
            (Rank::Fragile, _) => {
                ("fail", "warning", Some(20.0 + 60.0 * finding.best_odds().map_or(0.0, |odds| odds.low)))
            }
            (_, Verdict::Reachable) => ("fail", "warning", Some(10.0)),
            _ => ("open", "none", None),
        };
        let frame =
            |frame: &Frame| json!({ "location": self.frame(frame), "module": printable(&frame.module) });
        let stack = json!({ "frames": Value::from_iter(finding.stack.iter().map(frame)) });
        let inputs = self.campaign.members(group).take(MOST_ATTACHED).map(|crash| {
            let description = message(&format!("An input. {}", phrases::verdict(&crash.finding)));
            json!({ "artifactLocation": self.input(&crash.file), "description": description })
        });
        json!({
            "ruleId": rule.words().0,
            "ruleIndex": self.rules.binary_search(&rule).ok(),
            "kind": kind,
            "level": level,
            "rank": rank,
            "baselineState": status.map(|&status| if status == Status::New { "new" } else { "unchanged" }),
            "message": message(&result_message(finding, group.crashes.len())),
            "locations": [finding.place().map_or_else(|| self.whole(file), |place| self.frame(place))],
            "stacks": (!finding.stack.is_empty()).then_some([stack]),
            "relatedLocations": Value::from_iter((1..).zip(&finding.luck).filter_map(|(id, it)| self.luck(id, it))),
            "attachments": Value::from_iter(inputs),
            "partialFingerprints": { "crashGroup/v1": group.id },
            "properties": {
                "verdict": finding.verdict.name(),
                "fatal": finding.fatal,
                "odds": odds.map(|it| json!({ "low": it.low, "high": it.high, "nominal": it.is_nominal() })),
                "realAllocator": finding.real_allocator.as_ref().map(|real| real.verdict.name()),
                "luck": Value::from_iter(finding.luck.iter().map(|luck| luck.source.name())),
                "inputs": rank_counts(self.campaign.members(group)),
            },
        })
    }

    fn notice(&self, crash: &Crash) -> Option<Value> {
        let text =
            format!("Real runs disagree with the verdict: {}.", phrases::disagreement(&crash.finding)?);
        Some(json!({ "level": "warning", "message": message(&text), "locations": [self.whole(&crash.file)] }))
    }

    fn frame(&self, frame: &Frame) -> Value {
        let in_module = || {
            let program =
                self.campaign.command.first().map(Path::new).filter(|it| it.ends_with(&frame.module));
            // Only a library's name is known. GitHub refuses a whole log if one result has no artifact.
            let library = || json!({ "uri": percent_encoded(Path::new(&frame.module)) });
            json!({
                "artifactLocation": program.map_or_else(library, |program| self.input(program)),
                "address": { "absoluteAddress": frame.address, "kind": "instruction" },
            })
        };
        let function = |name: &str| {
            let (last, whole) = (name.rsplit("::").next().map(printable), printable(name));
            json!([{ "name": last, "fullyQualifiedName": whole, "kind": "function" }])
        };
        json!({
            "physicalLocation": frame.file.as_ref().map_or_else(in_module, |file| self.line(file, frame.line)),
            "logicalLocations": frame.function.as_deref().map(function),
        })
    }

    fn luck(&self, id: usize, luck: &Luck) -> Option<Value> {
        let place = self.line(luck.file.as_ref()?, luck.line);
        Some(json!({ "id": id, "physicalLocation": place, "message": message(&luck_sentence(luck)) }))
    }

    fn line(&self, file: &str, line: Option<u32>) -> Value {
        let region = line.filter(|&line| line > 0).map(|line| json!({ "startLine": line }));
        json!({ "artifactLocation": self.artifact(Path::new(file)), "region": region })
    }

    fn whole(&self, file: &Path) -> Value {
        json!({ "physicalLocation": { "artifactLocation": self.input(file) } })
    }

    /// A file whose path is relative to the current folder, which may lie below the root.
    fn input(&self, file: &Path) -> Value {
        self.artifact(&std::path::absolute(file).unwrap_or_else(|_| file.to_owned()))
    }

    fn artifact(&self, file: &Path) -> Value {
        let file = without_dots(file);
        match self.root.and_then(|root| file.strip_prefix(root).ok()).unwrap_or(&file) {
            outside if outside.is_absolute() => json!({ "uri": file_uri(outside) }),
            inside => json!({ "uri": percent_encoded(inside), "uriBaseId": self.root.map(|_| ROOT) }),
        }
    }
}

/// A result's message. Its first sentence can stand alone.
fn result_message(finding: &Finding, inputs: usize) -> String {
    let place = finding.place().map(|place| format!(" in {place}")).unwrap_or_default();
    let mut opening =
        format!("{}{place}, from {}.", phrases::kind(finding), phrases::count(inputs as u64, "input"));
    opening[..1].make_ascii_uppercase();
    let mut sentences = vec![opening, phrases::verdict(finding)];
    sentences.extend(phrases::basis(finding));
    sentences.extend(
        crate::story::facts(finding)
            .into_iter()
            .map(|(heading, fact)| format!("{}{}: {fact}.", heading[..1].to_uppercase(), &heading[1..])),
    );
    sentences.extend(finding.luck.iter().map(luck_sentence));
    sentences
        .extend(finding.reasons.first().map(|reason| format!("Unexplored: {}.", phrases::reason(reason))));
    sentences.extend(finding.better.as_ref().map(|it| format!("The input {} crashes every time.", it.file)));
    sentences.join(" ")
}

fn luck_sentence(luck: &Luck) -> String {
    format!("Luck: {}.", phrases::luck(luck))
}

/// In a message, `{0}` is a placeholder and `[text](target)` is a link.
fn message(text: &str) -> Value {
    json!({ "text": printable(text).replace('{', "{{").replace('}', "}}").replace("](", "] (") })
}

/// A URI may hold no `..`, which also keeps a relative one inside the root.
fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => drop(plain.pop()),
            name => plain.push(name),
        }
    }
    plain
}

fn file_uri(absolute: &Path) -> String {
    format!("file://{}", percent_encoded(absolute))
}

/// A colon is encoded too, so that no path can pass for a scheme.
fn percent_encoded(path: &Path) -> String {
    let encoded = |&byte: &u8| match byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte) {
        true => char::from(byte).to_string(),
        false => format!("%{byte:02X}"),
    };
    path.as_os_str().as_encoded_bytes().iter().map(encoded).collect()
}

/// SARIF leaves out what is not known.
fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|_, field| !field.is_null());
            fields.values_mut().for_each(drop_nulls);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}
