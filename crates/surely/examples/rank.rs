//! Sorts inputs by their odds of crashing a program, and tries each in real runs.
//!
//! ```sh
//! cargo run --example rank -- ./parser crashes/*
//! ```

use std::error::Error;
use std::time::Duration;

use surely::{Control, Goal, Question};

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let program = arguments.next().ok_or("usage: rank PROGRAM INPUT...")?;
    let question = Question::new(program, Goal::Crash).timeout(Duration::from_secs(30));

    let mut rows = Vec::new();
    for file in arguments {
        let question = question.clone().input(std::fs::read(&file)?);
        let (answer, tally) = (question.ask()?, question.replay(10, &Control::default())?);
        let chance = answer.odds.map_or(0.0, |odds| odds.low);
        rows.push((chance, format!("{} {}/{} {file}", answer.verdict, tally.hits, tally.runs)));
    }
    rows.sort_by(|(left, _), (right, _)| right.total_cmp(left));
    rows.iter().for_each(|(_, row)| println!("{row}"));
    Ok(())
}
