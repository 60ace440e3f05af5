//! A problem file, with its expressions, statements, goals and places.
#![no_main]

use libfuzzer_sys::fuzz_target;
use surely::Question;
use surely_fuzz::{enter_work_folder, harmless_text, start};

const FILE: &str = "problem.toml";

fuzz_target!(init: enter_work_folder(), |bytes: &[u8]| {
    let Some(text) = harmless_text(bytes) else { return };
    std::fs::write(FILE, text).unwrap();
    let question = Question::from_file(FILE);
    if let Ok(question) = &question {
        let _ = question.to_toml(FILE);
    }
    start(question);
});
