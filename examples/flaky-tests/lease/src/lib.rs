//! Leases that run out.

use std::time::{SystemTime, UNIX_EPOCH};

/// The seconds since 1970.
pub fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs()
}

/// When a lease that starts now runs out.
pub fn expiry(seconds: u64) -> u64 {
    now() + seconds
}
