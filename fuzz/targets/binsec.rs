//! A Binsec/RSE set-up: a configuration with its directives and stubs, a form feed, and a memory file.
#![no_main]

use libfuzzer_sys::fuzz_target;
use surely::Question;
use surely_fuzz::{enter_work_folder, harmless_text, start};

fuzz_target!(init: enter_work_folder(), |bytes: &[u8]| {
    let Some(text) = harmless_text(bytes) else { return };
    let (config, memory) = text.split_once('\x0c').unwrap_or((text, ""));
    std::fs::write("config.ini", config).unwrap();
    std::fs::write("memory.txt", memory).unwrap();
    let question = Question::from_binsec(&["-config", "config.ini"]);
    if let Ok(question) = &question {
        let _ = question.to_toml("written.toml");
    }
    start(question);
});
