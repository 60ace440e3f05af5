//! A finished campaign: its crashes in order, and their groups.

use std::path::PathBuf;

use crate::Finding;

/// Every input of a campaign, judged. It holds no times, so equal work gives an equal campaign.
#[derive(Clone, Debug, PartialEq)]
pub struct Campaign {
    /// The program and its arguments.
    pub command: Vec<String>,
    /// The folder that the inputs were found in.
    pub folder: PathBuf,
    /// Best first.
    pub crashes: Vec<Crash>,
    /// In the order of their best crashes. Each crash is in exactly one.
    pub groups: Vec<Group>,
}

/// One input.
#[derive(Clone, Debug, PartialEq)]
pub struct Crash {
    /// Its path, which starts with the campaign's folder.
    pub file: PathBuf,
    /// Its length.
    pub size: u64,
    /// Its bytes, or the first [`Crash::MOST_KEPT`] of them.
    pub input: Vec<u8>,
    /// The id of its group.
    pub group: String,
    /// What is known of it.
    pub finding: Finding,
}

impl Crash {
    /// The most bytes of an input that a campaign holds.
    pub const MOST_KEPT: usize = 4096;
}

/// The inputs that go wrong in one way at one place. Those with no known crash are grouped by their verdict.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Group {
    /// Hex digits that depend only on the cause, or else `unknown` or `unreachable`.
    pub id: String,
    /// Indices into [`Campaign::crashes`], best first. There is at least one.
    pub crashes: Vec<usize>,
}
