//! The table for the terminal: a row for each group, and a few lines under it.

use surely_model::crash::{Campaign, Crash, EarlierGroup, Fatal, Group, Rank, Status};
use surely_model::printable;

use crate::phrases::{self, breakdown, count, shortened};
use crate::story;

const MOST_GROUPS: usize = 30;
const MOST_LISTED: usize = 10;
/// Of sources of luck, and of reasons, under one row.
const MOST_NOTES: usize = 3;
const LONGEST_PLACE: usize = 80;
const LONGEST_NOTE: usize = 200;

/// Each column's heading, and whether it holds numbers. One that is empty in every row is left out.
const COLUMNS: [(&str, bool); 10] = [
    ("#", true),
    ("status", false),
    ("verdict", false),
    ("odds", true),
    ("fatal", false),
    ("reach", true),
    ("real runs", true),
    ("inputs", true),
    ("kind", false),
    ("place", false),
];

type Row = [String; COLUMNS.len()];

/// The campaign in plain text, whose length does not grow with the campaign's. It ends with a line break.
pub fn table(campaign: &Campaign) -> String {
    if campaign.crashes.is_empty() {
        return format!("No inputs were found in {}.\n", printable(&campaign.folder.to_string_lossy()));
    }
    let inputs = count(campaign.crashes.len() as u64, "input");
    let groups = count(campaign.groups.len() as u64, "group");
    let mut lines = vec![format!("{inputs} in {groups}: {}.", breakdown(&campaign.crashes)), String::new()];
    lines.extend(rows(campaign));
    lines.extend(gone(campaign));
    lines.extend(list(campaign, "Inputs that crash every time, in the report's folder:", |crash| {
        crash.finding.better.as_ref().map(|better| format!("{}, from {}", better.file, crash.file.display()))
    }));
    lines.extend(list(campaign, "Real runs DISAGREE with the verdict:", |crash| {
        phrases::disagreement(&crash.finding).map(|how| format!("{}: {how}", crash.file.display()))
    }));
    lines.iter().map(|line| printable(line.trim_end()) + "\n").collect()
}

fn rows(campaign: &Campaign) -> Vec<String> {
    let (shown, hidden) = campaign.groups.split_at(campaign.groups.len().min(MOST_GROUPS));
    let cells: Vec<_> = (1..).zip(shown).map(|(number, group)| cells(campaign, number, group)).collect();
    let width = |at: usize| cells.iter().map(|row| row[at].len()).fold(COLUMNS[at].0.len(), usize::max);
    let widths: [usize; COLUMNS.len()] = std::array::from_fn(width);
    let aligned = |row: &Row| {
        let cell = |at: usize| match COLUMNS[at].1 {
            true => format!("{:>1$}", row[at], widths[at]),
            false => format!("{:1$}", row[at], widths[at]),
        };
        let is_used = |&at: &usize| cells.iter().any(|row| !row[at].is_empty());
        (0..row.len()).filter(is_used).map(cell).collect::<Vec<_>>().join("  ")
    };

    let mut lines = vec![aligned(&COLUMNS.map(|(heading, _)| heading.into()))];
    let indent = " ".repeat(widths[0] + 4);
    for (row, group) in cells.iter().zip(shown) {
        lines.push(aligned(row));
        lines.extend(notes(campaign, group).iter().map(|note| format!("{indent}{note}")));
    }
    if !hidden.is_empty() {
        let more = count(hidden.len() as u64, "more group");
        lines.push(format!("... and {more}, which report.html and --json list"));
    }
    if shown.iter().any(|group| phrases::nominal_share(&campaign.best_of(group).finding).is_some()) {
        lines.push(String::new());
        lines.push("Nominal odds say nothing of how often real runs crash; --replay counts that.".into());
    }
    lines
}

fn cells(campaign: &Campaign, number: usize, group: &Group) -> Row {
    let finding = &campaign.best_of(group).finding;
    let status = campaign.comparison.as_ref().and_then(|it| it.statuses.get(&group.id));
    [
        number.to_string(),
        status.map(|&status| <&str>::from(status)).unwrap_or_default().into(),
        phrases::rank(finding.rank()).into(),
        phrases::odds(finding),
        finding.fatal_to_users().name().into(),
        story::reach(finding).unwrap_or_default(),
        finding
            .replay
            .as_ref()
            .map(|real| format!("{}/{}", real.tally.hits, real.tally.runs))
            .unwrap_or_default(),
        phrases::thousands(group.crashes.len() as u64),
        phrases::kind(finding),
        finding.place().map(|place| shortened(&place.to_string(), LONGEST_PLACE)).unwrap_or_default(),
    ]
}

fn notes(campaign: &Campaign, group: &Group) -> Vec<String> {
    let Crash { file, finding, .. } = campaign.best_of(group);
    let mut notes = vec![format!("input: {}", file.display())];
    notes.extend(
        finding
            .minimised
            .as_ref()
            .map(|it| format!("minimised: {}, {}", it.file, count(it.input.len() as u64, "byte"))),
    );
    let facts = story::facts(finding).into_iter().map(|(heading, fact)| format!("{heading}: {fact}"));
    let luck = finding.luck.iter().take(MOST_NOTES).map(|luck| format!("luck: {}", phrases::luck(luck)));
    let reasons =
        finding.reasons.iter().take(MOST_NOTES).map(|it| format!("unexplored: {}", phrases::reason(it)));
    notes.extend(facts.chain(luck).chain(reasons).map(|note| shortened(&note, LONGEST_NOTE)));
    notes.extend(phrases::nominal_share(finding).map(|share| format!("nominally: {share}")));
    let fate = phrases::real_allocator(finding)
        .filter(|_| finding.rank() > Rank::Robust || finding.fatal == Fatal::Sometimes);
    notes.extend(fate.map(|fate| format!("under its own allocator: {fate}")));
    if campaign.members(group).any(|crash| crash.finding.rank() != finding.rank()) {
        notes.push(format!("all inputs: {}", breakdown(campaign.members(group))));
    }
    notes
}

/// The groups of a baseline that no input is in any more.
fn gone(campaign: &Campaign) -> Vec<String> {
    let item = |(group, status): &(EarlierGroup, Status)| {
        format!("{}: {}", <&str>::from(status), phrases::earlier(group))
    };
    listed(
        "Groups of the baseline that are gone:",
        campaign.comparison.iter().flat_map(|it| &it.gone).map(item),
    )
}

/// The first crashes that have an `item`, under a heading.
fn list(campaign: &Campaign, heading: &str, item: fn(&Crash) -> Option<String>) -> Vec<String> {
    listed(heading, campaign.crashes.iter().filter_map(item))
}

fn listed(heading: &str, mut items: impl Iterator<Item = String>) -> Vec<String> {
    let mut lines: Vec<_> = items.by_ref().take(MOST_LISTED).map(|item| format!("  {item}")).collect();
    match items.count() {
        0 => {}
        hidden => lines.push(format!("  ... and {} more", phrases::thousands(hidden as u64))),
    }
    if !lines.is_empty() {
        lines.splice(0..0, [String::new(), heading.into()]);
    }
    lines
}
