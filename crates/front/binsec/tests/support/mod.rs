//! Set-ups in a scratch folder.

use surely_model::{Problem, TextError};

/// What most set-ups of the tests begin with. The program does not exist.
pub const X86: &[&str] = &["-isa", "x86", "-file", "absent", "-sse-explore", "0x1000"];

/// Translates `flags`, followed by each flag of `files` with the path of a file that holds its text.
pub fn translate(flags: &[&str], files: &[(&str, &str)]) -> Result<Problem, TextError> {
    let folder = tempfile::tempdir().unwrap();
    let mut arguments: Vec<_> = flags.iter().map(|&flag| flag.to_owned()).collect();
    for (flag, text) in files {
        let path = folder.path().join(flag.trim_start_matches('-'));
        std::fs::write(&path, text).unwrap();
        arguments.extend([(*flag).to_owned(), path.to_str().unwrap().to_owned()]);
    }
    surely_binsec::translate(&arguments, Default::default())
}

pub fn with(more: &[&str]) -> Result<Problem, TextError> {
    translate(&[X86, more].concat(), &[])
}

pub fn lines(items: &[impl ToString]) -> Vec<String> {
    items.iter().map(ToString::to_string).collect()
}
