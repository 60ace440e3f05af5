//! Two tests with `harness = false`. One fails if the clock ticks between its two readings.

use lease::{expiry, now};

fn lasts_at_least_a_minute() {
    let start = now();
    assert!(expiry(60) >= start + 60);
}

fn lasts_exactly_a_minute() {
    let start = now();
    assert_eq!(expiry(60), start + 60);
}

/// Runs the test that the argument names, or else both.
fn main() {
    match std::env::args().nth(1).as_deref() {
        Some("at_least") => lasts_at_least_a_minute(),
        Some("exactly") => lasts_exactly_a_minute(),
        Some(other) => panic!("there is no test `{other}`"),
        None => {
            lasts_at_least_a_minute();
            lasts_exactly_a_minute();
        }
    }
}
