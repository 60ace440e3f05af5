//! `strtol`, `scanf` and their kin, on text that is not known.

mod fields;
mod format;
pub(crate) mod number;
pub(crate) mod reading;
pub(crate) mod scanf;
pub(crate) mod variadic;
