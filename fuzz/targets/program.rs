//! A program's file: its headers, symbols and debug information, and then its first instructions.
#![no_main]

use std::sync::Arc;

use libfuzzer_sys::fuzz_target;
use surely::{Goal, Question};
use surely_fuzz::{enter_work_folder, start};
use surely_image::{Activation, Image};

const FILE: &str = "./mutant";
const BARE: &str = "format = 1\nprogram = 'mutant'\nplatform = 'bare'\ngoal = 'return'";

fuzz_target!(init: enter_work_folder(), |bytes: &[u8]| {
    let Ok(image) = Image::parse(Arc::new(bytes.to_vec())) else { return };
    look_around(&image);
    std::fs::write(FILE, bytes).unwrap();
    start(Ok(Question::new(FILE, Goal::Crash).search(4)));
    std::fs::write("bare.toml", BARE).unwrap();
    start(Question::from_file("bare.toml"));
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
