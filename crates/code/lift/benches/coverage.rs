//! How much of real code lifts, on each architecture, and which forms are missing.
//!
//! `cargo bench -p surely-lift --bench coverage -- [FILE]...` reads each C library, and the files given.
//! A form is a mnemonic with the kinds of its operands. It counts as lifted if all its encodings are.
//! In stripped ARM files objdump takes some data for code, so archives give truer figures there.

#[path = "../tests/support/listing.rs"]
mod listing;

use std::cmp::Reverse;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use surely_lift::{Architecture, processor};

/// With its ELF machine number.
const TARGETS: [(Architecture, &str, u16); 5] = [
    (Architecture::X86_64, "x86_64-linux-gnu", 62),
    (Architecture::X86, "i686-linux-gnu", 3),
    (Architecture::Arm, "arm-linux-gnueabihf", 40),
    (Architecture::AArch64, "aarch64-linux-gnu", 183),
    (Architecture::RiscV64, "riscv64-linux-gnu", 243),
];

fn main() -> ExitCode {
    let arguments = std::env::args_os().skip(1).filter(|argument| argument != "--bench");
    let programs: Vec<_> = arguments.map(PathBuf::from).map(|path| (machine(&path), path)).collect();
    let is_known = |machine: Option<u16>| TARGETS.iter().any(|target| Some(target.2) == machine);
    if let Some((_, path)) = programs.iter().find(|(machine, _)| !is_known(*machine)) {
        eprintln!("{} is not an ELF file for one of the five architectures", path.display());
        return ExitCode::FAILURE;
    }
    for (architecture, triple, number) in TARGETS {
        report(architecture, triple, "the C library", &listing::libraries(triple));
        let own = programs.iter().filter(|(machine, _)| *machine == Some(number));
        let own: Vec<_> = own.map(|(_, path)| path.clone()).collect();
        if !own.is_empty() {
            report(architecture, triple, "the files given", &own);
        }
    }
    ExitCode::SUCCESS
}

/// That of an ELF file, or of the first in an archive.
fn machine(path: &Path) -> Option<u16> {
    let contents = fs::read(path).ok()?;
    let header = contents.windows(20).find(|header| header.starts_with(b"\x7fELF"))?;
    Some(u16::from_le_bytes([header[18], header[19]]))
}

fn report(architecture: Architecture, triple: &str, title: &str, files: &[PathBuf]) {
    let (processor, listing) = (processor(architecture), listing::list(triple, files));
    let instructions = listing.values().flat_map(|encodings| encodings.values()).sum();
    let mut missing = Vec::new();
    for (form, encodings) in &listing {
        let refused: Vec<_> = encodings.iter().filter(|(encoding, _)| !encoding.lifts(&*processor)).collect();
        if let Some((example, _)) = refused.first() {
            missing.push((refused.iter().map(|(_, count)| **count).sum::<usize>(), form, &example.0));
        }
    }
    missing.sort_by_key(|(count, ..)| Reverse(*count));
    println!(
        "{triple}, {title}: {} instructions and {} forms lift",
        share(missing.iter().map(|(count, ..)| count).sum(), instructions),
        share(missing.len(), listing.len())
    );
    let (wide, others): (Vec<_>, _) =
        missing.into_iter().partition(|(_, form, _)| is_wide(architecture, form));
    if !wide.is_empty() {
        let count: usize = wide.iter().map(|(count, ..)| count).sum();
        println!("{count:>9}  in {} forms of AVX-512 or SVE, which the C library is not offered", wide.len());
    }
    for (count, form, example) in others {
        let example: String = example.iter().map(|byte| format!("{byte:02x}")).collect();
        println!("{count:>9}  {form:<60} {example}");
    }
}

/// Libraries hold such code for other processors, and choose it only there.
fn is_wide(architecture: Architecture, form: &str) -> bool {
    match architecture {
        Architecture::X86_64 | Architecture::X86 => form.starts_with(['v', 'k']),
        Architecture::AArch64 => ["z.", " p.", " p,"].iter().any(|operand| form.contains(operand)),
        Architecture::Arm | Architecture::RiscV64 => false,
    }
}

/// Rounded down, so that only all is 100%.
fn share(missing: usize, all: usize) -> String {
    let hundredths = 10_000 * (all - missing) / all.max(1);
    format!("{}.{:02}% of {all}", hundredths / 100, hundredths % 100)
}
