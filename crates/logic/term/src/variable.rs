//! Variables, and the values that they may take.

use std::ops::{BitOr, BitOrAssign};

use crate::{Key, Width, mask};

/// A declared variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Var(pub(crate) u32);

impl Var {
    /// Its place in the order of declaration, from 0.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A set of marks, whose meaning is the caller's. A term has the marks of all its variables.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Tags(pub u32);

impl Tags {
    /// The empty set.
    pub const NONE: Self = Self(0);

    /// Whether the two sets share a mark.
    pub const fn intersects(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

impl BitOr for Tags {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for Tags {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

/// The aligned numbers between two unsigned bounds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Domain {
    /// Inclusive.
    pub low: u64,
    /// Inclusive.
    pub high: u64,
    /// This many low bits are zero.
    pub alignment: u8,
}

impl Domain {
    /// Every number of `width` bits.
    pub const fn full(width: Width) -> Self {
        Self { low: 0, high: mask(width), alignment: 0 }
    }

    /// One number.
    pub const fn exactly(value: u64) -> Self {
        Self { low: value, high: value, alignment: 0 }
    }

    /// Whether `value` is within the bounds, and aligned.
    pub const fn contains(&self, value: u64) -> bool {
        self.low <= value && value <= self.high && value & mask(self.alignment) == 0
    }

    /// The members that fit in `width` bits, with bounds that are members. `None` if there are none.
    pub(crate) fn tightened(self, width: Width) -> Option<Self> {
        let slack = mask(self.alignment);
        let low = self.low.checked_add(slack)? & !slack;
        let high = self.high.min(mask(width)) & !slack;
        (low <= high).then_some(Self { low, high, ..self })
    }
}

/// What there is to know about a variable.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variable {
    /// What it stands for.
    pub key: Key,
    /// How many bits it has.
    pub width: Width,
    /// The values that it may take.
    pub domain: Domain,
    /// Its value in a model that does not mention it. In the domain.
    pub typical: u64,
    /// The marks that it gives to every term that mentions it.
    pub tags: Tags,
}

impl Variable {
    /// An untagged variable that has only a name, may take any value, and is typically 0.
    pub fn new(name: impl Into<String>, width: Width) -> Self {
        Self::keyed(Key::new(name.into()), width)
    }

    /// The same, with any key.
    pub fn keyed(key: Key, width: Width) -> Self {
        Self { key, width, domain: Domain::full(width), typical: 0, tags: Tags::NONE }
    }

    /// The same variable with another domain.
    pub fn within(self, domain: Domain) -> Self {
        Self { domain, ..self }
    }

    /// The same variable with other tags.
    pub fn tagged(self, tags: Tags) -> Self {
        Self { tags, ..self }
    }

    /// Whether its domain excludes some value of its width.
    pub fn is_restricted(&self) -> bool {
        self.domain != Domain::full(self.width)
    }
}
