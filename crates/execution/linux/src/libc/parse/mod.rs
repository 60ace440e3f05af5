//! `strtol`, `strtod`, `scanf` and their kin, on text that is not known.

mod decimal;
mod fields;
mod format;
mod number;
mod reading;
mod real;
mod scanf;
mod variadic;

use self::fields::*;
pub(crate) use self::number::*;
pub(crate) use self::reading::*;
pub(crate) use self::real::*;
pub(crate) use self::scanf::*;
pub(crate) use self::variadic::*;
