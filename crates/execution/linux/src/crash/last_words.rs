//! Why a program aborts, by what its runtime has just written to standard error.

use surely_model::crash::Kind;

use super::Report;

/// Gets the message from what follows its usual start.
type Reader = fn(&str) -> Option<String>;

/// Reads the last thing that a runtime has said.
pub(super) fn report(written: &[u8]) -> Option<Report> {
    let text = String::from_utf8_lossy(written);
    let readers: [(&str, Kind, Reader); 4] = [
        ("terminate called after throwing an instance of '", Kind::Exception, gnu_exception),
        (" uncaught exception of type ", Kind::Exception, |rest| rest.lines().next().map(Into::into)),
        (" panicked at ", Kind::Panic, panic),
        (": Assertion `", Kind::Assertion, |rest| rest.strip_suffix("' failed.\n").map(Into::into)),
    ];
    let found = readers.iter().filter_map(|&(start, kind, read)| {
        let at = text.rfind(start)?;
        Some((at, Report::new(kind, &read(&text[at + start.len()..])?)))
    });
    found.max_by_key(|&(at, _)| at).map(|(_, report)| report)
}

/// From `Type'`, and on the next line perhaps `what():  text`.
fn gnu_exception(rest: &str) -> Option<String> {
    let (kind, rest) = rest.split_once("'\n")?;
    Some(
        rest.strip_prefix("  what():  ")
            .map_or_else(|| kind.into(), |text| format!("{kind}: {}", text.trim_end())),
    )
}

/// From the place, and on the next lines the message and perhaps a note.
fn panic(rest: &str) -> Option<String> {
    let lines =
        rest.lines().skip(1).take_while(|line| !line.starts_with("note: ") && *line != "stack backtrace:");
    Some(lines.collect::<Vec<_>>().join(" ").trim().into())
}
