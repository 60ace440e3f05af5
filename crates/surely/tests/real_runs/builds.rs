//! The ways in which a generated program is compiled.

use std::fmt;
use std::path::{Path, PathBuf};
use std::process::Command;

use fastrand::Rng;

use crate::generate::Generated;
use crate::support::{Ran, X86};

const LEVELS: [&str; 6] = ["-O0", "-O1", "-O2", "-O2", "-O3", "-Os"];
const LINKINGS: &[&str] = &["", "", "", "", "-fno-PIE -no-pie", "-static", "-static-pie"];
const GCC: (&str, &[&str]) = ("gcc", LINKINGS);
const CLANG: (&str, &[&str]) = ("clang", LINKINGS);
/// Each with its ways to link. A 32-bit program is static, so that it runs on a host with no 32-bit loader.
const COMPILERS: [(&str, &[&str]); 9] =
    [GCC, GCC, GCC, GCC, CLANG, CLANG, CLANG, CLANG, (X86.compiler, &["-static"])];
const EXTRAS: [&str; 6] =
    ["", "", "", "-fstack-protector-all", "-fno-builtin", "-D_FORTIFY_SOURCE=2 -Wl,-z,now"];
const DEBUGGING: [&str; 9] = [
    "-g",
    "-g",
    "-g",
    "-g0",
    "-g1",
    "-gdwarf-4",
    "-g -gsplit-dwarf",
    "-g -fdebug-types-section",
    "-g -ffunction-sections",
];
/// Each with a flag of `/proc/cpuinfo` that shows that this machine can run it.
const PROCESSORS: [(&str, &str); 2] = [("-march=x86-64-v2", "sse4_2"), ("-march=x86-64-v3", "avx2")];

/// The compiler and its options.
pub struct Build(Vec<&'static str>);

impl Build {
    pub fn new(generated: &Generated, rng: &mut Rng) -> Self {
        let (compiler, linkings) = rng.choice(COMPILERS).unwrap();
        let is_line = generated.goal.starts_with("program.c:");
        let debugging =
            rng.choice(DEBUGGING).filter(|&it| generated.has_elusive_goal && !(is_line && it == "-g0"));
        let (processor, flag) = rng.choice(PROCESSORS).unwrap();
        let is_newer = rng.u32(..if generated.family.name == "processor" { 2 } else { 10 }) == 0
            && std::fs::read_to_string("/proc/cpuinfo").unwrap().contains(flag);
        let options = [
            compiler,
            rng.choice(LEVELS).unwrap(),
            debugging.unwrap_or("-g"),
            linkings[rng.usize(..linkings.len())],
            rng.choice(EXTRAS).unwrap(),
            if is_newer { processor } else { "" },
            "-w program.c -o program -lm",
        ];
        Self(options.into_iter().flat_map(str::split_whitespace).collect())
    }

    /// Leaves the sources and the program in `folder`.
    pub fn compile(&self, source: &str, folder: &Path) -> PathBuf {
        std::fs::write(folder.join("common.h"), include_str!("common.h")).unwrap();
        std::fs::write(folder.join("program.c"), source).unwrap();
        let compiled = Ran::from(Command::new(self.0[0]).args(&self.0[1..]).current_dir(folder));
        assert_eq!(compiled.status, Some(0), "{source}\n{self}\n{}", compiled.stderr);
        folder.join("program")
    }
}

impl fmt::Display for Build {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0.join(" "))
    }
}
