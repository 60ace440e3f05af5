//! The ways in which a generated program is compiled.

use std::fmt;

use fastrand::Rng;

use crate::support::{AARCH64, ARM, Program, RISCV64, Target, X86, X86_64};

/// Each with clang's name for it.
pub const TARGETS: [(Target, &str); 5] = [
    (X86_64, "x86_64-linux-gnu"),
    (X86, "i686-linux-gnu"),
    (ARM, "arm-linux-gnueabihf"),
    (AARCH64, "aarch64-linux-gnu"),
    (RISCV64, "riscv64-linux-gnu"),
];
const LEVELS: [&str; 6] = ["-O0", "-O1", "-O2", "-O2", "-O3", "-Os"];
const MOVING: &[&str] = &["-fPIE", "-pie"];
const LINKINGS: [&[&str]; 5] = [MOVING, &["-fno-PIE", "-no-pie"], &["-static"], &["-static"], &["-static"]];
const EXTRAS: [&[&str]; 6] =
    [&[], &[], &[], &["-fstack-protector-all"], &["-fno-builtin"], &["-D_FORTIFY_SOURCE=2", "-Wl,-z,now"]];

pub struct Build {
    pub target: Target,
    flags: Vec<String>,
}

impl Build {
    /// Consecutive seeds go through every target with each compiler. A program that takes its own address for
    /// luck `must_move`.
    pub fn new(seed: u64, must_move: bool, rng: &mut Rng) -> Self {
        let (mut target, triple) = TARGETS[seed as usize % TARGETS.len()];
        let mut flags = vec![rng.choice(LEVELS).unwrap().to_owned()];
        if seed as usize / TARGETS.len() % 2 == 1 {
            target.compiler = "clang";
            flags.push(format!("--target={triple}"));
        }
        let linking = if must_move { MOVING } else { rng.choice(LINKINGS).unwrap() };
        flags.extend(linking.iter().map(|&flag| flag.to_owned()));
        flags.extend(rng.choice(EXTRAS).unwrap().iter().map(|&flag| flag.to_owned()));
        Self { target, flags }
    }

    pub fn compile(&self, source: &str) -> Program {
        Program::from_source(source, self.target, &self.flags.iter().map(String::as_str).collect::<Vec<_>>())
    }
}

impl fmt::Display for Build {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} {}", self.target.compiler, self.flags.join(" "))
    }
}
