//! The tags of variables. Every bit is given out here.

use surely_model::Source;
use surely_term::Tags;

/// Marks the variables that nobody controls.
pub const LUCK: Tags = Tags(1);
/// Marks the variables that are bases.
pub const BASE: Tags = Tags(1 << 1);
/// Marks the input and the controlled variables.
pub const INPUT: Tags = Tags(1 << 2);
const FIRST_SOURCE_BIT: usize = 3;
const FIRST_VARIABLE_BIT: usize = FIRST_SOURCE_BIT + Source::ALL.len();
const LAST_VARIABLE_BIT: usize = 29;
/// Marks the stand-ins for costly values.
pub const ABSTRACT: Tags = Tags(1 << 30);
/// Marks the variables that stand for unspecified values.
pub const UNSPECIFIED: Tags = Tags(1 << 31);

/// Marks the variables of one of [`Source::ALL`], whichever side it is on.
pub fn tag(source: Source) -> Tags {
    Tags(1 << (FIRST_SOURCE_BIT + source as usize))
}

/// Marks one of the uncontrolled variables that a problem describes. The last ones share a tag, if there are many.
pub fn variable_tag(index: usize) -> Tags {
    Tags(1 << (FIRST_VARIABLE_BIT + index).min(LAST_VARIABLE_BIT))
}
