//! Which side each source of luck is on.

use std::collections::BTreeMap;

use surely_model::{Source, Stance};
use surely_term::Tags;

use crate::{LUCK, tag};

/// The stance of every source. One that is absent is uncontrolled, if it [is on](Self::is_on).
#[derive(Clone, Debug, Default)]
pub struct Stances(pub BTreeMap<Source, Stance>);

impl Stances {
    /// Whether the source plays a part. One that is off by default needs a side, and a pin turns it off.
    pub fn is_on(&self, source: Source) -> bool {
        !source.is_off_by_default()
            || matches!(self.0.get(&source), Some(Stance::Controlled | Stance::Uncontrolled))
    }

    /// The one value that the user has given a source.
    pub fn pin(&self, source: Source) -> Option<u64> {
        match self.0.get(&source) {
            Some(&Stance::Pinned(value)) => Some(value),
            _ => None,
        }
    }

    /// The same, repeated to fill 64 bits if it is a byte or a bit.
    pub(crate) fn wide_pin(&self, source: Source) -> Option<u64> {
        self.pin(source).map(|value| match source {
            Source::Uninit | Source::Random => u64::from_le_bytes([value as u8; 8]),
            Source::Undefined => value.wrapping_neg(),
            _ => value,
        })
    }

    /// Whether the trigger chooses any of the sources that have these tags.
    pub(crate) fn controls_any(&self, tags: Tags) -> bool {
        self.0.iter().any(|(&source, stance)| *stance == Stance::Controlled && tags.intersects(tag(source)))
    }

    /// The tags of the source's variables.
    pub fn tags(&self, source: Source) -> Tags {
        let is_luck = self.0.get(&source).is_none_or(|stance| *stance == Stance::Uncontrolled);
        tag(source) | if is_luck { LUCK } else { Tags::NONE }
    }
}
