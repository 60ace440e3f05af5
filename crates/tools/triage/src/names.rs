//! The name of the file that holds each input.
//!
//! Inputs share a start-up only if they share its arguments, and a fuzzer's name for a crash is not one that the
//! program ever saw. So an input keeps just its extension, by which programs tell formats apart.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use surely_model::{Channel, Problem};

const LONGEST_EXTENSION: usize = 12;

/// The files, by the name that they get if it is not the default. There is at least one batch.
pub(crate) fn batches(problem: &Problem, files: &[PathBuf]) -> BTreeMap<Option<OsString>, Vec<PathBuf>> {
    if problem.channel() != Channel::File || problem.input_name.is_some() || files.is_empty() {
        return BTreeMap::from([(problem.input_name.clone(), files.to_vec())]);
    }
    let mut batches = BTreeMap::<_, Vec<_>>::new();
    for file in files {
        let name = extension(file).map(|extension| format!("input.{extension}").into());
        batches.entry(name).or_default().push(file.clone());
    }
    batches
}

/// What follows a dot is no extension if it is a serial number, or a part of a fuzzer's notes.
fn extension(file: &Path) -> Option<&str> {
    file.extension().and_then(OsStr::to_str).filter(|text| {
        text.len() <= LONGEST_EXTENSION
            && text.bytes().all(|byte| byte.is_ascii_alphanumeric())
            && text.bytes().any(|byte| byte.is_ascii_alphabetic())
    })
}
