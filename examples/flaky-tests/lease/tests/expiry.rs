//! Two tests, of which one fails if the clock ticks between its two readings.

use lease::{expiry, now};

#[test]
fn lasts_at_least_a_minute() {
    let start = now();
    assert!(expiry(60) >= start + 60);
}

#[test]
fn lasts_exactly_a_minute() {
    let start = now();
    assert_eq!(expiry(60), start + 60);
}
