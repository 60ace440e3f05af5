//! GCC's OpenMP runtime.
//!
//! It looks at a barrier some hundred thousand times before it waits there, and each look would be a step of its own.
//! With no such looks its threads do the same, in any order that they could have had.

use memchr::memmem;
use surely_machine::{Address, Stop};

use crate::guest::Guest;

const VARIABLE: &str = "GOMP_SPINCOUNT";

/// At `getenv`: the text `0`, if that runtime asks how long to spin.
pub(crate) fn spin_count(guest: &mut Guest) -> Result<Option<Address>, Stop> {
    if !guest.linux.settings.is_scheduled
        || guest.linux.settings.env.contains_key(std::ffi::OsStr::new(VARIABLE))
    {
        return Ok(None);
    }
    let (name, back) = (guest.argument(0)?, guest.return_address()?);
    let caller = guest.object_at(back).filter(|(it, _)| it.path.to_string_lossy().contains("libgomp"));
    Ok(caller.filter(|_| guest.known_string(name).is_some_and(|it| it == VARIABLE.as_bytes())).and_then(
        |(caller, _)| {
            // The name of its first version ends in that text.
            let offset = memmem::find(caller.file.contents(), b"GOMP_1.0\0")? + "GOMP_1.".len();
            Some(guest.space.files.get(&caller.file.id)?.plus(caller.address_of(offset as u64)?))
        },
    ))
}
