//! From the stopwatches of a search to the profile that the user is shown.

use std::time::{Duration, Instant};

use surely_explore::Statistics;
use surely_machine::World;
use surely_report::Profile;

/// The profile of an answer that has just been written, by a search that ended at `ended`.
pub(crate) fn profile(loading: Duration, world: &World, statistics: Statistics, ended: Instant) -> Profile {
    let (Statistics { working, solving, odds, .. }, lifting) = (statistics, world.lifting_time());
    let mut profile = Profile::default();
    profile.loading = loading.as_secs_f64();
    profile.lifting = lifting.as_secs_f64();
    profile.running = working.saturating_sub(lifting + solving + odds).as_secs_f64();
    profile.solving = solving.as_secs_f64();
    profile.odds = (odds + ended.elapsed()).as_secs_f64();
    profile.peak_bytes = crate::memory::size_in("/proc/self/status", "VmHWM:");
    profile
}
