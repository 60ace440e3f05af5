//! The campaign for a script.

use std::borrow::Cow;

use serde::Serialize;
use surely_model::Reason;
use surely_model::crash::{Campaign, Crash, Frame, Group, Kind, Rank, Replayed};

use crate::json::{self, FORMAT, LuckJson, OddsJson};

#[derive(Serialize)]
struct CampaignJson<'a> {
    format: u32,
    command: &'a [String],
    folder: Cow<'a, str>,
    groups: Vec<GroupJson<'a>>,
    crashes: Vec<CrashJson<'a>>,
}

/// A group's rank, kind and place are those of its best crash.
#[derive(Serialize)]
struct GroupJson<'a> {
    id: &'a str,
    rank: Rank,
    kind: Option<Kind>,
    place: Option<String>,
    /// Indices into the campaign's crashes.
    crashes: &'a [usize],
}

#[derive(Serialize)]
struct CrashJson<'a> {
    file: Cow<'a, str>,
    size: u64,
    verdict: &'a str,
    rank: Rank,
    kind: Option<Kind>,
    place: Option<String>,
    group: &'a str,
    luck: Vec<LuckJson<'a>>,
    odds: Option<OddsJson>,
    #[serde(skip_serializing_if = "Option::is_none")]
    odds_reason: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    real_allocator: Option<RealAllocatorJson>,
    stack: Vec<FrameJson<'a>>,
    reasons: &'a [Reason],
    assumptions: &'a [String],
    better: Option<&'a str>,
    replay: Option<&'a Replayed>,
}

#[derive(Serialize)]
struct RealAllocatorJson {
    verdict: &'static str,
    odds: Option<OddsJson>,
}

#[derive(Serialize)]
struct FrameJson<'a> {
    function: Option<&'a str>,
    file: Option<&'a str>,
    line: Option<u32>,
    module: &'a str,
    /// As text, because many readers of JSON round a number of 64 bits.
    address: String,
}

/// The campaign as one JSON object, on one line with no line break.
pub fn campaign(campaign: &Campaign) -> String {
    json::line(&CampaignJson {
        format: FORMAT,
        command: &campaign.command,
        folder: campaign.folder.to_string_lossy(),
        groups: campaign.groups.iter().map(|it| group(campaign, it)).collect(),
        crashes: campaign.crashes.iter().map(crash).collect(),
    })
}

fn group<'a>(campaign: &Campaign, group: &'a Group) -> GroupJson<'a> {
    let best = &campaign.best_of(group).finding;
    GroupJson {
        id: &group.id,
        rank: best.rank(),
        kind: best.kind,
        place: best.place().map(Frame::to_string),
        crashes: &group.crashes,
    }
}

fn crash(Crash { file, size, group, finding, .. }: &Crash) -> CrashJson<'_> {
    CrashJson {
        file: file.to_string_lossy(),
        size: *size,
        verdict: finding.verdict.name(),
        rank: finding.rank(),
        kind: finding.kind,
        place: finding.place().map(Frame::to_string),
        group,
        luck: finding.luck.iter().map(json::luck).collect(),
        odds: finding.odds.as_ref().map(json::odds),
        odds_reason: finding.why_no_odds.as_deref(),
        real_allocator: finding.real_allocator.as_ref().map(|real| RealAllocatorJson {
            verdict: real.verdict.name(),
            odds: real.odds.as_ref().map(json::odds),
        }),
        stack: finding.stack.iter().map(frame).collect(),
        reasons: &finding.reasons,
        assumptions: &finding.assumptions,
        better: finding.better.as_ref().map(|better| better.file.as_str()),
        replay: finding.replay.as_ref(),
    }
}

fn frame(Frame { function, file, line, module, address }: &Frame) -> FrameJson<'_> {
    let (function, file) = (function.as_deref(), file.as_deref());
    FrameJson { function, file, line: *line, module, address: format!("{address:#x}") }
}
