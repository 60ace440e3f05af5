//! Searches for an input that reaches a goal in every run, and saves the certificate.
//!
//! ```sh
//! cargo run --example search -- ./overflow hijack 48 proof.smt2
//! ```

use std::error::Error;

use surely::{Control, Question, Verdict};

fn main() -> Result<(), Box<dyn Error>> {
    let [program, goal, size, proof] = &Vec::from_iter(std::env::args().skip(1))[..] else {
        return Err("usage: search PROGRAM GOAL SIZE CERTIFICATE".into());
    };
    let question = Question::new(program, goal.parse()?).search(size.parse()?);
    let answer = question.ask_with(&Control::default().with_certificate())?;

    match (answer.verdict, &answer.trigger) {
        (Verdict::Robust, Some(trigger)) => println!("every time, on {}", trigger.input().escape_ascii()),
        (Verdict::Fragile, _) => answer.luck.iter().for_each(|luck| println!("needs luck: {}", luck.source)),
        _ => println!("{answer}"),
    }
    if let Some(certificate) = &answer.certificate {
        std::fs::write(proof, certificate)?;
    }
    Ok(())
}
