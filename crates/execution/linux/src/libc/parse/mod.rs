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
use crate::guest::Guest;

/// Parts of the names of the functions that the real parsers run.
const WORKERS: [&str; 9] =
    ["strto", "scan", "mpn", "round_and_return", "flow", "sputbackc", "_buffer_", "_IO_str", "__shgetc"];

/// Whether the script has something to do in code that a model of a parser would skip.
pub(crate) fn has_site_in_parser(guest: &Guest) -> bool {
    let here = guest.object_at(guest.machine.pc()).map(|(_, offset)| offset);
    guest.linux.objects.library_sites(guest.machine).any(|(known, offset)| {
        let function =
            known.image.as_ref().zip(known.address_of(offset)).and_then(|(it, at)| it.function_at(at));
        Some(offset) != here
            && function.is_some_and(|(name, _)| WORKERS.iter().any(|part| name.contains(part)))
    })
}
