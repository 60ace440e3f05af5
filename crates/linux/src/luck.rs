//! The sources of luck, and the side that each is on.

use surely_machine::{LUCK, Source};
use surely_term::Tags;

/// Marks the bytes of the controlled input.
pub const INPUT: Tags = Tags(1 << 7);

/// Something that varies from run to run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Luck {
    Canary,
    Stack,
    Heap,
    Image,
    Uninit,
    Time,
    Pid,
    Random,
    Undefined,
}

impl Luck {
    /// Every source.
    pub const ALL: [Self; 9] = {
        use Luck::*;
        [Canary, Stack, Heap, Image, Uninit, Time, Pid, Random, Undefined]
    };

    /// Marks the source's variables, whichever side it is on.
    pub fn tag(self) -> Tags {
        Tags(1 << (8 + self as u32))
    }
}

/// The side that a source is on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Stance {
    /// Nobody chooses its values.
    #[default]
    Uncontrolled,
    /// The trigger chooses them.
    Controlled,
    /// The user has chosen.
    Pinned(u64),
}

/// The stance of every source.
#[derive(Clone, Copy, Debug, Default)]
pub struct Stances([Stance; Luck::ALL.len()]);

impl Stances {
    /// Moves a source.
    pub fn set(&mut self, luck: Luck, stance: Stance) {
        self.0[luck as usize] = stance;
    }

    pub(crate) fn pin(&self, luck: Luck) -> Option<u64> {
        match self.0[luck as usize] {
            Stance::Pinned(value) => Some(value),
            Stance::Uncontrolled | Stance::Controlled => None,
        }
    }

    /// How to declare the source's variables.
    pub fn source(&self, luck: Luck) -> Source {
        let side = if self.0[luck as usize] == Stance::Uncontrolled { LUCK } else { Tags::NONE };
        let pinned = self.pin(luck).map(|value| match luck {
            Luck::Uninit | Luck::Random => u64::from_le_bytes([value as u8; 8]),
            Luck::Undefined => value.wrapping_neg(),
            _ => value,
        });
        Source { tags: luck.tag() | side, pinned }
    }
}
