//! An architecture with its tools, and how cases run under its qemu, through `harness.h`.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::ops::Range;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;
use std::sync::{Mutex, PoisonError};

use fastrand::Rng;
use surely_ir::{Mode, Width};
use surely_lift::Architecture;

use crate::listing::output;
use crate::trial::Run;

/// Nothing is mapped here but the code and the data.
pub const RESERVED: Range<u64> = 0x1c00_0000..0x2400_0000;
pub const CODE: Range<u64> = 0x2000_0000..0x2000_3000;
pub const DATA: Range<u64> = 0x2000_3000..0x2000_6000;
/// Where a case's code goes.
pub const START: u64 = CODE.start + 0x1800;
pub const CODE_SIZE: usize = 128;

pub const SIGILL: u64 = 4;
pub const SIGTRAP: u64 = 5;
pub const SIGBUS: u64 = 7;
pub const SIGSEGV: u64 = 11;

pub struct Target {
    pub architecture: Architecture,
    /// What the names of its compiler and its other tools start with.
    pub triple: &'static str,
    pub qemu: &'static [&'static str],
    /// From this folder. It decides the words of a state.
    pub harness: &'static str,
    /// The word of a state that is the program counter.
    pub pc: usize,
    /// Code that traps wherever it is entered.
    pub filler: [u8; 4],
    /// Where a state has the register with this name and index. Bits in no piece are not compared.
    pub pieces: fn(&str, usize) -> Vec<Piece>,
    /// A random state, whose program counter is at most a few bytes after [`START`].
    pub state: fn(&mut Rng, Mode) -> Vec<u64>,
    /// Whether qemu is known to depart from the manual, or from Linux, when it ends a run so.
    pub excuses: fn(&Run, &End) -> bool,
}

/// The `width` bits of a state's `word` from `low` on are those of a register from `at` on.
#[derive(Clone, Copy)]
pub struct Piece {
    pub word: usize,
    pub low: u8,
    pub width: Width,
    pub at: u8,
}

impl Piece {
    pub fn whole(word: usize) -> Self {
        Self { word, low: 0, width: 64, at: 0 }
    }
}

pub struct Case {
    pub state: Vec<u64>,
    pub code: [u8; CODE_SIZE],
}

/// How a case ends.
pub struct End {
    pub signal: u64,
    pub state: Vec<u64>,
    /// Of eight bytes, by address.
    pub changed_words: BTreeMap<u64, u64>,
}

impl Target {
    pub fn assemble(&self, text: &str) -> Vec<u8> {
        let folder = tempfile::tempdir().unwrap();
        let [source, object] = ["code.s", "code.o"].map(|name| folder.path().join(name));
        fs::write(&source, format!("{text}\n")).unwrap();
        output(self.tool("as").arg(&source).arg("-o").arg(&object));
        output(self.tool("objcopy").args(["-O", "binary", "-j", ".text"]).arg(&object));
        fs::read(object).unwrap()
    }

    /// `memory` is what the code and the data hold before each case.
    pub fn run(&self, memory: &[u8], cases: &[&Case]) -> Vec<End> {
        let folder = tempfile::tempdir().unwrap();
        let [harness, input] = ["harness", "input"].map(|name| folder.path().join(name));
        self.build_harness(&harness);
        let mut bytes = memory.to_vec();
        for case in cases {
            bytes.extend(case.state.iter().flat_map(|word| word.to_le_bytes()).chain(case.code));
        }
        fs::write(&input, bytes).unwrap();
        let input = File::open(input).unwrap();
        let report = output(Command::new(self.qemu[0]).args(&self.qemu[1..]).arg(harness).stdin(input));

        let mut words = report.as_chunks().0.iter().map(|word| u64::from_le_bytes(*word));
        let mut next = || words.next().expect("a report for each case");
        let read_end = |case: &&Case| {
            let (signal, state) = (next(), case.state.iter().map(|_| next()).collect());
            let changes = std::iter::from_fn(|| Some(next()).filter(|at| *at != 0).map(|at| (at, next())));
            End { signal, state, changed_words: changes.collect() }
        };
        cases.iter().map(read_end).collect()
    }

    fn build_harness(&self, path: &Path) {
        static COMPILED: Mutex<BTreeMap<&str, Vec<u8>>> = Mutex::new(BTreeMap::new());
        let mut compiled = COMPILED.lock().unwrap_or_else(PoisonError::into_inner);
        let program = compiled.entry(self.harness).or_insert_with(|| {
            let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/qemu").join(self.harness);
            let flags = ["-O2", "-static", "-fno-stack-protector", "-o"];
            output(self.tool("gcc").args(flags).arg(path).arg(source));
            fs::read(path).unwrap()
        });
        fs::write(path, program).unwrap();
        fs::set_permissions(path, fs::Permissions::from_mode(0o700)).unwrap();
    }

    fn tool(&self, name: &str) -> Command {
        Command::new(format!("{}-{name}", self.triple))
    }
}
