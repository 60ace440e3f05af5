//! Trying a thing ever more rarely, the more often it has come up.

use fastrand::Rng;
use rustc_hash::FxHashMap;

/// The first try may fail for a reason of its own input.
const SURE_TRIES: u32 = 2;

#[derive(Default)]
pub(super) struct Backoff(FxHashMap<u64, u32>);

impl Backoff {
    pub fn admits(&mut self, key: u64, rng: &mut Rng) -> bool {
        let count = self.0.entry(key).or_default();
        *count = count.saturating_add(1);
        *count <= SURE_TRIES || rng.u32(..*count) == 0
    }
}
