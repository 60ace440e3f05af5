//! A program's file: its headers, symbols and debug information, and then its first instructions.
#![no_main]


use libfuzzer_sys::fuzz_target;
use surely::{Algorithm, Goal, Question};
use surely_fuzz::{enter_work_folder, start};
use surely_image::{Activation, Image};

const FILE: &str = "./mutant";

fuzz_target!(init: enter_work_folder(), |bytes: &[u8]| {
    let Ok(image) = Image::parse(bytes.to_vec()) else { return };
    look_around(&image);
    // Starting takes far longer than reading, so only one mutant in four gets that far.
    let question = match bytes.iter().map(|&byte| usize::from(byte)).sum::<usize>() % 8 {
        0 => Ok(Question::new(FILE, Goal::Crash).search(4)),
        1 => Question::from_file("bare.toml"),
        _ => return,
    };
    std::fs::write(FILE, bytes).unwrap();
    start(question.map(|question| question.algorithm(Algorithm::Se)));
});

/// Asks what goals and reports ask.
fn look_around(image: &Image) {
    const STACK: u64 = 0x10000;
    image.sections();
    for place in ["main", "copy+4", "ns::check", "mian", "subject.c:14"] {
        let _ = image.locate(&place.parse().unwrap()).map_err(|error| error.to_string());
    }
    for address in image.entries_of("parse_packet").into_iter().chain([image.entry()]) {
        image.describe(address);
        let activation = Activation {
            address,
            is_calling: false,
            first_stack_pointer: Some(STACK),
            stack_pointer: STACK - 64,
            frame_pointer: STACK - 8,
        };
        for byte in (STACK - 64..STACK).step_by(12) {
            image.local_at(activation, byte);
        }
    }
}
