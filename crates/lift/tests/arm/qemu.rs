//! Runs cases under qemu-arm, through `harness.c`.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::ops::Range;
use std::process::Command;

/// Nothing is mapped here but the code and the data.
pub const RESERVED: Range<u32> = 0x1c00_0000..0x2400_0000;
pub const CODE: Range<u32> = 0x2000_0000..0x2000_3000;
pub const DATA: Range<u32> = 0x2000_3000..0x2000_6000;
/// Where a case's code goes.
pub const START: u32 = CODE.start + 0x1800;
pub const CODE_SIZE: usize = 128;
pub const THREAD_POINTER: u32 = 0x1234_5678;

pub const SIGILL: u32 = 4;
pub const SIGTRAP: u32 = 5;
pub const SIGBUS: u32 = 7;
pub const SIGSEGV: u32 = 11;

// A state is the general registers, and then these.
pub const PC: usize = 15;
pub const CPSR: usize = 16;
pub const VECTOR: usize = 17;
pub const FPSCR: usize = 81;
pub type State = [u32; 82];

pub struct Case {
    pub state: State,
    pub code: [u8; CODE_SIZE],
}

/// How a case ends.
#[derive(Debug, PartialEq)]
pub struct End {
    pub signal: u32,
    pub state: State,
    /// By address.
    pub changed_words: BTreeMap<u32, u32>,
}

/// The standard output of a tool, which must succeed.
pub fn output(command: &mut Command) -> Vec<u8> {
    let tool = command.get_program().to_string_lossy().into_owned();
    let output = command.output().unwrap_or_else(|error| panic!("this test needs {tool}: {error}"));
    assert!(
        output.status.success(),
        "{tool}: {}\n{}",
        output.status,
        String::from_utf8_lossy(&output.stderr)
    );
    output.stdout
}

/// `memory` is what the code and the data hold before each case.
pub fn run<'a>(memory: &[u8], cases: impl ExactSizeIterator<Item = &'a Case>) -> Vec<End> {
    let folder = tempfile::tempdir().unwrap();
    let (harness, input) = (folder.path().join("harness"), folder.path().join("input"));
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/arm/harness.c");
    let flags = ["-O2", "-marm", "-static", "-fno-stack-protector", source, "-o"];
    output(Command::new("arm-linux-gnueabihf-gcc").args(flags).arg(&harness));

    let (count, mut bytes) = (cases.len(), memory.to_vec());
    for case in cases {
        bytes.extend(case.state.iter().flat_map(|word| word.to_le_bytes()).chain(case.code));
    }
    fs::write(&input, bytes).unwrap();
    let input = File::open(input).unwrap();
    let report = output(Command::new("qemu-arm").args(["-cpu", "cortex-a15"]).arg(harness).stdin(input));

    let mut words = report.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word));
    let mut next = || words.next().expect("a report for each case");
    let mut read_end = || {
        let (signal, state) = (next(), std::array::from_fn(|_| next()));
        let changes = std::iter::from_fn(|| Some(next()).filter(|at| *at != 0).map(|at| (at, next())));
        End { signal, state, changed_words: changes.collect() }
    };
    (0..count).map(|_| read_end()).collect()
}
