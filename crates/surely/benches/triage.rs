//! The time and the memory to triage 1,000 and 10,000 distinct crashes.

mod common;
#[path = "../tests/support/mod.rs"]
mod support;

use common::campaign::Campaign;

const JOBS: &str = "2";

fn main() {
    println!("{:9} {:>7} {:>9} {:>8} {:>9}", "build", "crashes", "seconds", "peak MB", "rerun, s");
    let measure = |build: &str, campaign: fn(usize) -> Campaign, count: usize| {
        let campaign = campaign(count);
        let [first, again] = [(); 2].map(|()| campaign.triage("report", JOBS).1);
        let peak = first.peak_mb.unwrap();
        println!("{build:9} {count:7} {:9.1} {peak:8.0} {:9.1}", first.seconds, again.seconds);
        first.seconds
    };
    let [few, many] = [1_000, 10_000].map(|count| measure("plain", Campaign::new, count));
    measure("sanitizer", Campaign::sanitized, 10_000);
    println!("Ten times as many take {:.1} times as long, with --jobs {JOBS}.", many / few);
}
