//! The real processor.

use std::fs::{self, File};
use std::process::Command;

use surely_lift::Architecture;

pub const CODE: u64 = 0x5100_0800;
pub const CODE_SIZE: usize = 256;
pub const DATA: u64 = 0x5000_0400;
pub const DATA_SIZE: usize = 1024;
pub const FS_BASE: u64 = 0x1000_0040;
pub const GS_BASE: u64 = 0x2000_0080;
pub const INT3: u8 = 0xcc;

pub const SIGILL: u64 = 4;
pub const SIGTRAP: u64 = 5;
pub const SIGFPE: u64 = 8;
pub const SIGSEGV: u64 = 11;

// The words of a state, after the general registers.
pub const IP: usize = 16;
pub const FLAGS: usize = 17;
pub const SIGNAL: usize = 18;
/// The rest is the area of `fxsave`.
pub const AREA: usize = 19;
/// The control word, the status word and the tags.
pub const X87: usize = AREA;
pub const MXCSR: usize = AREA + 3;
pub const STACK: usize = AREA + 4;
pub const LANES: usize = AREA + 20;
/// After that area: the lanes that AVX adds.
pub const UPPER_LANES: usize = LANES + 32;
pub const WORDS: usize = UPPER_LANES + 32;

/// A bit of `mxcsr` that only AMD's processors have.
const MISALIGNED_SSE: u64 = 1 << 17;

/// Registers and memory, as the harness lays them out.
#[derive(Clone)]
pub struct State {
    pub words: [u64; WORDS],
    pub data: Vec<u8>,
    /// At [`CODE`], amid breakpoints.
    pub code: Vec<u8>,
}

/// Each state at its first signal.
pub fn run<'a>(architecture: Architecture, states: impl Iterator<Item = &'a State>) -> Vec<State> {
    let folder = tempfile::tempdir().unwrap();
    let [source, harness, input, output] =
        ["harness.c", "harness", "in", "out"].map(|name| folder.path().join(name));
    fs::write(&source, include_str!("harness.c")).unwrap();
    let compiler = if architecture == Architecture::X86 { "i686-linux-gnu-gcc" } else { "gcc" };
    let constants = [("CODE", CODE), ("DATA", DATA), ("FS_BASE", FS_BASE), ("GS_BASE", GS_BASE)];
    let compiled = Command::new(compiler)
        .args([
            "-O1",
            "-static",
            "-nostdlib",
            "-fno-pie",
            "-fno-stack-protector",
            "-mno-red-zone",
            "-mno-sse",
        ])
        .args(constants.map(|(name, value)| format!("-D{name}={value}L")))
        .args([format!("-DCODE_SIZE={CODE_SIZE}"), format!("-DDATA_SIZE={DATA_SIZE}")])
        .arg(&source)
        .arg("-o")
        .arg(&harness)
        .status()
        .unwrap_or_else(|error| panic!("this test needs {compiler}: {error}"));
    assert!(compiled.success(), "{compiler} failed on the harness");

    let mut bytes = Vec::new();
    for state in states {
        bytes.extend(state.words.map(u64::to_le_bytes).as_flattened());
        bytes.extend(&state.data);
        bytes.extend(&state.code);
        bytes.resize(bytes.len() + CODE_SIZE - state.code.len(), INT3);
    }
    fs::write(&input, &bytes).unwrap();
    let status = Command::new(&harness)
        .stdin(File::open(&input).unwrap())
        .stdout(File::create(&output).unwrap())
        .status()
        .unwrap_or_else(|error| {
            panic!("this test needs a kernel that runs {architecture:?} programs: {error}")
        });
    let results = fs::read(&output).unwrap();
    assert!(status.success() && results.len() == bytes.len(), "the harness stopped early: {status}");
    results.chunks(8 * WORDS + DATA_SIZE + CODE_SIZE).map(parse).collect()
}

/// Clears [`MISALIGNED_SSE`] in the mask that `fxsave` has just written after `mxcsr`.
pub fn disown_saved_mask(before: &State, after: &mut State) {
    let saved = (after.words[MXCSR] | MISALIGNED_SSE << 32).to_le_bytes();
    let is_new = |&at: &usize| after.data[at..at + 8] == saved && before.data[at..at + 8] != saved;
    if let Some(at) = (0..DATA_SIZE - 8).step_by(8).find(is_new) {
        after.data[at..at + 8].copy_from_slice(&after.words[MXCSR].to_le_bytes());
    }
}

fn parse(bytes: &[u8]) -> State {
    let (words, memory) = bytes.split_at(8 * WORDS);
    let mut words = std::array::from_fn(|index| u64::from_le_bytes(words.as_chunks().0[index]));
    words[MXCSR] &= !(MISALIGNED_SSE << 32);
    State { words, data: memory[..DATA_SIZE].to_vec(), code: Vec::new() }
}
