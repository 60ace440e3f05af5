//! Questions that describe a state, from their text to their answer, on both platforms.

mod bare;
mod effects;
mod expressions;
mod process;
mod rules;
#[path = "../support/mod.rs"]
mod support;

use std::time::Duration;

use support::Program;
use surely::{Answer, Error, Question, Verdict};

const PLATFORMS: [&str; 2] = ["linux", "bare"];

/// What a problem file asks, given all of it but its format and its program.
fn question(program: &Program, text: &str) -> Result<Question, Error> {
    let file = tempfile::NamedTempFile::new_in(program.scratch("")).unwrap();
    std::fs::write(&file, format!("format = 1\nprogram = 'program'\n{text}")).unwrap();
    let question = Question::from_file(&file)?.timeout(Duration::from_secs(20));
    Ok(program.target.sysroot.into_iter().fold(question, Question::sysroot))
}

#[track_caller]
fn ask(program: &Program, text: &str) -> Answer {
    match question(program, text).and_then(|question| question.ask()) {
        Ok(answer) => answer,
        Err(error) => panic!("{error}\nin\n{text}"),
    }
}

#[track_caller]
fn expect(verdict: Verdict, program: &Program, text: &str) -> Answer {
    let answer = ask(program, text);
    assert_eq!(answer.verdict, verdict, "{}:\n{text}\n{answer}", program.target.name);
    answer
}

#[track_caller]
fn refusal(program: &Program, text: &str) -> String {
    question(program, text).and_then(|question| question.ask()).expect_err(text).to_string()
}

/// The number that an answer's trigger gives a variable.
#[track_caller]
fn chosen(answer: &Answer, name: &str) -> u64 {
    let bytes = answer.trigger.as_ref().and_then(|trigger| trigger.get(name)).unwrap();
    bytes.iter().rfold(0, |high, &byte| high << 8 | u64::from(byte))
}

fn luck(answer: &Answer) -> Vec<&str> {
    answer.luck.iter().map(|luck| luck.name.as_deref().unwrap_or(luck.source.name())).collect()
}

fn has_reason(answer: &Answer, words: &str) -> bool {
    answer.reasons.iter().any(|reason| reason.what.contains(words))
}
