//! `rdseed`, which may have no number ready.

use memchr::memmem;

use crate::guest::Guest;

/// Whether the instruction at hand is in the loop of libstdc++'s `std::random_device`. That tries a hundred
/// times and then takes a number from `rdrand`, so its failures add many paths, and no other result.
pub fn waits_for_seed(guest: &Guest) -> bool {
    const PAUSE: [u8; 2] = [0xf3, 0x90];
    /// How far after the first try the loop's `pause` may lie.
    const REACH: usize = 64;
    let Some((known, offset)) = guest.object_at(guest.machine.instruction(guest.world)) else { return false };
    let bytes = known.file.contents();
    let mut ahead = bytes.get(offset as usize..).unwrap_or_default().windows(PAUSE.len()).take(REACH);
    ahead.any(|code| code == PAUSE) && memmem::find(bytes, b"random_device: rdseed failed").is_some()
}
