//! Ranks a fuzzer's crashes, and stops once it has judged enough. The next run goes on from there.
//!
//! ```sh
//! cargo run --example triage -- ./parser findings report 100
//! ```

use std::error::Error;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use surely::triage::Triage;
use surely::{Control, Goal, Question};

fn main() -> Result<(), Box<dyn Error>> {
    let [program, folder, out, enough] = &Vec::from_iter(std::env::args().skip(1))[..] else {
        return Err("usage: triage PROGRAM FOLDER OUT COUNT".into());
    };
    let (enough, cancel) = (enough.parse::<usize>()?, Arc::new(AtomicBool::new(false)));

    // This program starts no thread, so it may fork, which is faster.
    let triage = Triage::new(Question::new(program, Goal::Crash), folder, out)?.fork_for_each_input();
    let campaign = triage.run_with(&Control::default().cancel_on(Arc::clone(&cancel)), |progress| {
        eprintln!("{}: {} of {}", progress.stage, progress.done, progress.missing);
        cancel.store(progress.done >= enough, Ordering::Relaxed);
    })?;

    for crash in campaign.crashes() {
        println!("{} {} {}", crash.verdict, crash.kind.unwrap_or("-"), crash.file.display());
    }
    eprintln!("see {}", campaign.write_reports(&[])?.display());
    Ok(())
}
