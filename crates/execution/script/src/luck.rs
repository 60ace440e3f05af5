//! The sources of luck, the side that each is on, and the tags by which a verdict names them.

use std::collections::BTreeMap;

use surely_machine::{LUCK, Source, UNSPECIFIED};
use surely_model::Stance;
use surely_term::Tags;

use crate::Luck;

/// Marks the input and the controlled variables.
pub const INPUT: Tags = Tags(1 << 2);
const FIRST_SOURCE_BIT: u32 = 3;
const FIRST_LABEL_BIT: u32 = FIRST_SOURCE_BIT + Luck::ALL.len() as u32;
const LAST_LABEL_BIT: u32 = UNSPECIFIED.0.trailing_zeros() - 1;

/// Marks the variables of one of [`Luck::ALL`], whichever side it is on.
pub fn tag(luck: Luck) -> Tags {
    Tags(1 << (FIRST_SOURCE_BIT + luck as u32))
}

/// The stance of every source.
#[derive(Clone, Debug, Default)]
pub struct Stances(BTreeMap<Luck, Stance>);

impl Stances {
    /// A source that is absent is uncontrolled, if it [is on](Self::is_on).
    pub fn new(stances: BTreeMap<Luck, Stance>) -> Self {
        Self(stances)
    }

    /// Whether the source plays a part. One that is off by default needs a side, and a pin turns it off.
    pub fn is_on(&self, luck: Luck) -> bool {
        !luck.is_off_by_default()
            || matches!(self.0.get(&luck), Some(Stance::Controlled | Stance::Uncontrolled))
    }

    /// The one value that the user has given a source.
    pub fn pin(&self, luck: Luck) -> Option<u64> {
        match self.0.get(&luck) {
            Some(&Stance::Pinned(value)) => Some(value),
            _ => None,
        }
    }

    /// How to declare the source's variables.
    pub fn source(&self, luck: Luck) -> Source {
        let is_luck = self.0.get(&luck).is_none_or(|stance| *stance == Stance::Uncontrolled);
        let pinned = self.pin(luck).map(|value| match luck {
            Luck::Uninit | Luck::Random => u64::from_le_bytes([value as u8; 8]),
            Luck::Undefined => value.wrapping_neg(),
            _ => value,
        });
        Source { tags: tag(luck) | if is_luck { LUCK } else { Tags::NONE }, pinned }
    }
}

/// The names of the luck that a problem describes. Each has a tag of its own, until the tags run out.
#[derive(Default)]
pub(crate) struct Labels(Vec<String>);

impl Labels {
    /// How to declare the luck with this name. One that is called after a source belongs to that source.
    pub fn source(&mut self, stances: &Stances, name: &str) -> Source {
        if let Some(&luck) = Luck::ALL.iter().find(|&&luck| luck.name() == name && luck < Luck::Env) {
            return stances.source(luck);
        }
        let index = self.0.iter().position(|other| other == name).unwrap_or_else(|| {
            self.0.push(name.to_owned());
            self.0.len() - 1
        });
        Source { tags: LUCK | Self::tag(index), pinned: None }
    }

    fn tag(index: usize) -> Tags {
        Tags(1 << (FIRST_LABEL_BIT as usize + index).min(LAST_LABEL_BIT as usize))
    }

    /// The names that have these tags. Those that share a tag come as one.
    pub fn named_by(&self, tags: Tags) -> Vec<String> {
        let named: Vec<(Tags, &str)> = (0..).map(Self::tag).zip(self.0.iter().map(String::as_str)).collect();
        let groups = named.chunk_by(|a, b| a.0 == b.0).filter(|group| group[0].0.intersects(tags));
        groups.map(|group| group.iter().map(|(_, name)| *name).collect::<Vec<_>>().join(" or ")).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_share_a_tag_only_when_tags_run_out() {
        let (mut labels, stances) = (Labels::default(), Stances::default());
        let last = (LAST_LABEL_BIT - FIRST_LABEL_BIT) as usize;
        let tags: Vec<Tags> =
            (0..=last + 1).map(|index| labels.source(&stances, &format!("x{index}")).tags).collect();
        assert_eq!(labels.named_by(tags[3] | tags[last - 1]), ["x3".into(), format!("x{}", last - 1)]);
        assert_eq!(labels.named_by(tags[last + 1]), [format!("x{last} or x{}", last + 1)]);
        assert!(Luck::ALL.iter().all(|&luck| labels.named_by(tag(luck)).is_empty()));
    }
}
