//! Campaigns to report on.

use std::fs;
use std::path::Path;

use surely_model::crash::{
    Access, Campaign, Comparison, ControlRange, Crash, Fatal, Finding, Frame, Group, Kind, Replayed,
    SavedInput, Shipped, Status,
};
use surely_model::{Example, Luck, Method, Odds, Reason, Source, Tally, Verdict};
use surely_report::SourceRoots;
use tempfile::TempDir;

/// Markup, a script, a link, a placeholder, a terminal's escape and a mark that reverses text.
pub const HOSTILE: &str = "</script></pre><!--<img src=x onerror=document.title='owned'>&amp;[a](javascript:b){0}\u{1b}[2J\u{202e}\n";

const SOURCE: &str = "\
static int parse(const struct record *record) {
\tint shard = getpid() % 2;
\tstruct table *table = NULL;
\tif (shard == 0 && record->size < 8)
\t\treturn table->size;
\treturn 100 / record->size;
}

int main(void) {
\treturn parse(next_record());
}
";

/// A folder that holds `parse.c`.
pub struct Project(TempDir);

impl Project {
    pub fn new() -> Self {
        let project = Self(tempfile::tempdir().unwrap());
        fs::write(project.path("parse.c"), SOURCE).unwrap();
        project
    }

    pub fn path(&self, name: &str) -> String {
        self.0.path().canonicalize().unwrap().join(name).to_str().unwrap().to_owned()
    }

    pub fn sources(&self) -> SourceRoots {
        SourceRoots::only([self.0.path().to_owned()])
    }

    /// A crash of every rank, best first.
    pub fn campaign(&self) -> Campaign {
        let file = self.path("parse.c");
        let certain = crash_at(Verdict::Robust, Kind::Division, &file, 6);
        let mut unless_set = crash_at(Verdict::Fragile, Kind::Abort, &file, 10);
        unless_set.is_robust_without_env = true;
        unless_set.stack[0] = Frame { module: "target".into(), address: 0x1234, ..Frame::default() };

        let mut pid = Luck::new(Source::Pid);
        (pid.file, pid.line) = (Some(file.clone()), Some(2));
        pid.place = Some("parse (parse.c:2)".into());
        pid.decided_at = Some("parse (parse.c:4)".into());
        pid.condition = Some("pid % 2 == 0".into());
        pid.examples.push(Example::new("pid", "2", "1"));
        let mut lucky = crash_at(Verdict::Fragile, Kind::NullRead, &file, 5);
        let mut half = Odds::new(0.5, 0.5, Method::Exact);
        half.nominal.push(Source::Pid);
        (lucky.luck, lucky.odds) = (vec![pid], Some(half));
        lucky.better =
            Some(SavedInput { input: b"REC\0\x01<b>record 4".to_vec(), file: "better/one".into() });

        let mut rare = Finding { verdict: Verdict::Fragile, ..certain.clone() };
        rare.odds = Some(Odds::new(0.1, 0.3, Method::Sampled { runs: 1000, confidence: 0.9999 }));
        let possible = crash_at(Verdict::Reachable, Kind::UseAfterFreeRead, &file, 0);
        let mut unknown = Finding::new(Verdict::Unknown);
        unknown.reasons.push(Reason::new("time ran out"));
        let mut harmless = Finding::new(Verdict::Unreachable);
        let disagreement = Some("a real run crashed".into());
        harmless.replay = Some(Replayed { tally: tally(10, 1), disagreement });

        let ids = ["d1", "d1", "ab", "0e", "d1", "af", "unknown", "unreachable"];
        let findings = [certain.clone(), certain, unless_set, lucky, rare, possible, unknown, harmless];
        campaign(Path::new(&self.path("found")), ids.into_iter().map(String::from).zip(findings))
    }

    /// A new overflow of which all is known, and a group of the baseline that is fixed.
    pub fn overflow_campaign(&self) -> Campaign {
        let mut finding = crash_at(Verdict::Robust, Kind::HeapOverflowWrite, &self.path("parse.c"), 5);
        let allocated = finding.stack[1..].to_vec();
        finding.access = Some(Access {
            size: Some(4),
            offset: Some(20),
            object_size: Some(16),
            allocated,
            ..Access::default()
        });
        finding.control = Some(ControlRange { low: 0, high: 115, low_size: 4, high_size: 4, proved: true });
        (finding.deciding_bytes, finding.fatal) = (vec![4], Fatal::Always);
        finding.shipped = Some(Shipped {
            verdict: Verdict::Unreachable,
            kind: None,
            place: None,
            odds: None,
            luck: Vec::new(),
        });
        finding.minimised = Some(SavedInput { input: b"REC".to_vec(), file: "minimised/one".into() });
        finding.replay = Some(Replayed { tally: tally(20, 20), disagreement: None });
        let mut campaign = campaign(Path::new("found"), [("ff".into(), finding)]);
        let gone = r#"{"id": "aa", "rank": "robust", "kind": "division", "place": "parse (parse.c:6)", "crashes": []}"#;
        let gone = vec![(serde_json::from_str(gone).unwrap(), Status::Fixed)];
        campaign.comparison = Some(Comparison { statuses: [("ff".into(), Status::New)].into(), gone });
        campaign
    }

    /// One crash, with [`HOSTILE`] wherever a program or a fuzzer chooses the text.
    pub fn hostile_campaign(&self) -> Campaign {
        let (text, file) = (|| HOSTILE.to_owned(), self.path("a b:#?.c"));
        fs::write(&file, HOSTILE).unwrap();
        let mut finding = crash_at(Verdict::Fragile, Kind::Abort, &file, 1);
        finding.stack[0].function = Some(text());
        finding.stack[1] = Frame {
            file: Some(format!("javascript:{HOSTILE}/../../../x")),
            module: text(),
            ..Frame::default()
        };
        let mut luck = Luck::variable(text());
        [luck.place, luck.file, luck.variable, luck.allocation, luck.decided_at, luck.condition] =
            std::array::from_fn(|_| Some(text()));
        (luck.line, luck.examples) = (Some(u32::MAX), vec![Example::new(text(), text(), text())]);
        finding.luck = vec![luck.clone(), luck];
        (finding.reasons, finding.assumptions) = (vec![Reason::new(text())], vec![text()]);
        (finding.why_no_odds, finding.message) = (Some(text()), Some(text()));
        let (offset, object_size, allocated) = (Some(1), Some(1), finding.stack.clone());
        finding.access =
            Some(Access { offset, object_size, object: Some(text()), allocated, ..Access::default() });
        finding.better = Some(SavedInput { input: text().into(), file: text() });
        finding.replay = Some(Replayed { tally: tally(1, 0), disagreement: Some(text()) });
        let mut campaign = campaign(Path::new(HOSTILE), [("ff".into(), finding)]);
        campaign.command = vec![text()];
        campaign.crashes[0].file.push(HOSTILE);
        (campaign.crashes[0].input, campaign.crashes[0].size) = ((0..=255).collect(), 256);
        campaign
    }

    /// 10,000 long inputs: half in one group, and the rest in 500.
    pub fn large_campaign(&self) -> Campaign {
        let file = self.path("parse.c");
        let crash =
            |line: u32| (format!("{line:04x}"), crash_at(Verdict::Robust, Kind::WildRead, &file, line));
        let lines = (0..10_000).map(|number| if number < 5000 { 1 } else { 2 + number % 500 });
        let mut campaign = campaign(Path::new("found"), lines.map(crash));
        for crash in &mut campaign.crashes {
            (crash.input, crash.size) = (vec![b'x'; Crash::MOST_KEPT], 5000);
        }
        campaign
    }
}

fn tally(runs: u64, hits: u64) -> Tally {
    let mut tally = Tally::default();
    (tally.runs, tally.hits) = (runs, hits);
    tally
}

pub fn crash_at(verdict: Verdict, kind: Kind, file: &str, line: u32) -> Finding {
    let frame = |function: &str, line| Frame {
        function: Some(function.into()),
        file: Some(file.into()),
        line: Some(line),
        module: "target".into(),
        address: 0x1000,
        is_accessor: false,
    };
    Finding {
        kind: Some(kind),
        stack: vec![frame("parse", line), frame("main", 10)],
        ..Finding::new(verdict)
    }
}

/// A campaign with an input for each finding, which comes with the id of its group.
pub fn campaign(folder: &Path, findings: impl IntoIterator<Item = (String, Finding)>) -> Campaign {
    let command = vec![folder.with_file_name("target").to_str().unwrap().to_owned(), "@@".into()];
    let mut campaign = Campaign {
        command,
        folder: folder.into(),
        crashes: Vec::new(),
        groups: Vec::new(),
        comparison: None,
    };
    for (number, (id, finding)) in findings.into_iter().enumerate() {
        match campaign.groups.iter_mut().find(|group| group.id == id) {
            Some(group) => group.crashes.push(number),
            None => campaign.groups.push(Group { id: id.clone(), crashes: vec![number] }),
        }
        let input = format!("REC\0\x07<b>record {number}").into_bytes();
        let file = folder.join(format!("id:{number:06}"));
        campaign.crashes.push(Crash {
            file,
            size: input.len() as u64,
            hash: number.to_string(),
            input,
            group: id,
            finding,
        });
    }
    campaign
}
