//! Watches a search, and cancels it once it has run enough instructions.
//!
//! ```sh
//! cargo run --example watch -- ./test exit:0 1000000
//! ```

use std::error::Error;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use surely::{Control, Question};

fn main() -> Result<(), Box<dyn Error>> {
    let [program, goal, enough] = &Vec::from_iter(std::env::args().skip(1))[..] else {
        return Err("usage: watch PROGRAM GOAL INSTRUCTIONS".into());
    };
    let (enough, cancel) = (enough.parse::<u64>()?, Arc::new(AtomicBool::new(false)));
    let control = Control::default().cancel_on(Arc::clone(&cancel)).on_progress(move |progress| {
        eprintln!("{} instructions, on {} paths", progress.instructions, progress.paths);
        cancel.fetch_or(progress.instructions >= enough, Ordering::Relaxed);
    });

    // A cancelled search still answers, with what it knew.
    println!("{}", Question::new(program, goal.parse()?).ask_with(&control)?.to_json());
    Ok(())
}
