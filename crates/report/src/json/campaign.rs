//! The campaign for a script.

use std::borrow::Cow;

use serde::Serialize;
use surely_model::Reason;
use surely_model::crash::{
    Access, Campaign, ControlRange, Crash, EarlierGroup, Fatal, Frame, Group, Kind, Rank, Replayed,
    Sanitizer, Shipped, Status,
};

use super::frame::FrameJson;
use crate::json::{self, FORMAT, LuckJson, OddsJson};
use crate::story;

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
    /// Indices into the campaign's crashes. A group of the baseline that is gone has none.
    crashes: &'a [usize],
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<Status>,
    minimised: Option<&'a str>,
}

#[derive(Serialize)]
struct CrashJson<'a> {
    file: Cow<'a, str>,
    size: u64,
    hash: &'a str,
    sanitizers: &'a [Sanitizer],
    verdict: &'a str,
    rank: Rank,
    kind: Option<Kind>,
    place: Option<String>,
    message: Option<&'a str>,
    fatal: Fatal,
    access: Option<AccessJson<'a>>,
    control: Option<ControlRange>,
    deciding_bytes: &'a [u64],
    shipped: Option<ShippedJson<'a>>,
    not_shown: Option<&'static str>,
    group: &'a str,
    luck: Vec<LuckJson<'a>>,
    odds: Option<OddsJson>,
    #[serde(skip_serializing_if = "Option::is_none")]
    odds_reason: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    real_allocator: Option<RealAllocatorJson>,
    stack: Vec<FrameJson>,
    reasons: &'a [Reason],
    assumptions: &'a [String],
    better: Option<&'a str>,
    replay: Option<&'a Replayed>,
}

#[derive(Serialize)]
struct AccessJson<'a> {
    size: Option<u64>,
    offset: Option<i64>,
    object_size: Option<u64>,
    object: Option<&'a str>,
    allocated: Vec<FrameJson>,
    freed: Vec<FrameJson>,
}

#[derive(Serialize)]
struct ShippedJson<'a> {
    verdict: &'static str,
    kind: Option<Kind>,
    place: Option<String>,
    odds: Option<OddsJson>,
    luck: Vec<LuckJson<'a>>,
}

#[derive(Serialize)]
struct RealAllocatorJson {
    verdict: &'static str,
    odds: Option<OddsJson>,
}

/// The campaign as one JSON object, on one line with no line break.
pub fn campaign(campaign: &Campaign) -> String {
    let gone = campaign.comparison.iter().flat_map(|it| &it.gone).map(gone);
    json::line(&CampaignJson {
        format: FORMAT,
        command: &campaign.command,
        folder: campaign.folder.to_string_lossy(),
        groups: campaign.groups.iter().map(|it| group(campaign, it)).chain(gone).collect(),
        crashes: campaign.crashes.iter().map(crash).collect(),
    })
}

fn group<'a>(campaign: &'a Campaign, group: &'a Group) -> GroupJson<'a> {
    let best = &campaign.best_of(group).finding;
    GroupJson {
        id: &group.id,
        rank: best.rank(),
        kind: best.kind,
        place: best.place().map(Frame::to_string),
        crashes: &group.crashes,
        status: campaign.comparison.as_ref().and_then(|it| it.statuses.get(&group.id).copied()),
        minimised: campaign.members(group).find_map(|crash| Some(&*crash.finding.minimised.as_ref()?.file)),
    }
}

fn gone((EarlierGroup { id, rank, kind, place, .. }, status): &(EarlierGroup, Status)) -> GroupJson<'_> {
    GroupJson {
        id,
        rank: *rank,
        kind: *kind,
        place: place.clone(),
        crashes: &[],
        status: Some(*status),
        minimised: None,
    }
}

fn access(Access { size, offset, object_size, object, allocated, freed, .. }: &Access) -> AccessJson<'_> {
    let [allocated, freed] = [allocated, freed].map(|stack| stack.iter().map(FrameJson::from).collect());
    AccessJson {
        size: *size,
        offset: *offset,
        object_size: *object_size,
        object: object.as_deref(),
        allocated,
        freed,
    }
}

fn shipped(Shipped { verdict, kind, place, odds, luck }: &Shipped) -> ShippedJson<'_> {
    let (place, odds) = (place.as_ref().map(Frame::to_string), odds.as_ref().map(json::odds));
    ShippedJson {
        verdict: verdict.name(),
        kind: *kind,
        place,
        odds,
        luck: luck.iter().map(json::luck).collect(),
    }
}

fn crash(Crash { file, size, hash, group, finding, .. }: &Crash) -> CrashJson<'_> {
    CrashJson {
        file: file.to_string_lossy(),
        size: *size,
        hash,
        sanitizers: &finding.sanitizers,
        verdict: finding.verdict.name(),
        rank: finding.rank(),
        kind: finding.kind,
        place: finding.place().map(Frame::to_string),
        message: finding.message.as_deref(),
        fatal: finding.fatal,
        access: finding.access.as_ref().map(access),
        control: finding.control,
        deciding_bytes: &finding.deciding_bytes,
        shipped: finding.shipped.as_ref().map(shipped),
        not_shown: story::blind_spot(finding),
        group,
        luck: finding.luck.iter().map(json::luck).collect(),
        odds: finding.odds.as_ref().map(json::odds),
        odds_reason: finding.why_no_odds.as_deref(),
        real_allocator: finding.real_allocator.as_ref().map(|real| RealAllocatorJson {
            verdict: real.verdict.name(),
            odds: real.odds.as_ref().map(json::odds),
        }),
        stack: finding.stack.iter().map(FrameJson::from).collect(),
        reasons: &finding.reasons,
        assumptions: &finding.assumptions,
        better: finding.better.as_ref().map(|better| better.file.as_str()),
        replay: finding.replay.as_ref(),
    }
}
