//! Reading an earlier report.

use std::path::Path;

use surely_model::Error;
use surely_model::crash::Baseline;

/// A report on 100,000 crashes is about half as large.
const MOST_BYTES: u64 = 1 << 30;

/// Reads a `report.json`, or what `--json` has printed.
pub fn read_baseline(path: &Path) -> Result<Baseline, Error> {
    let refuse = |why: &dyn std::fmt::Display| {
        let remedy = "give the report.json of an earlier triage";
        Error::Triage(format!("cannot use the baseline {}: {why}; {remedy}", path.display()))
    };
    match path.metadata().map_err(|error| refuse(&error))? {
        found if !found.is_file() => return Err(refuse(&"it is not a regular file")),
        found if found.len() > MOST_BYTES => return Err(refuse(&"it is larger than 1 GiB")),
        _ => {}
    }
    let text = std::fs::read_to_string(path).map_err(|error| refuse(&error))?;
    serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|error| refuse(&error))
}
