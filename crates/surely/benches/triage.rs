//! The time and the memory to triage 1,000 and 10,000 distinct crashes.

mod common;
#[path = "../tests/support/mod.rs"]
mod support;

use common::campaign::Campaign;

const JOBS: &str = "2";

fn main() {
    println!("{:>7} {:>9} {:>8} {:>9}", "crashes", "seconds", "peak MB", "rerun, s");
    let [few, many] = [1_000, 10_000].map(|count| {
        let campaign = Campaign::new(count);
        let [first, again] = [(); 2].map(|()| campaign.triage("report", JOBS).1);
        println!("{count:7} {:9.1} {:8.0} {:9.1}", first.seconds, first.peak_mb.unwrap(), again.seconds);
        first.seconds
    });
    println!("Ten times as many take {:.1} times as long, with --jobs {JOBS}.", many / few);
}
