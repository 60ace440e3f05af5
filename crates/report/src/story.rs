//! What a crash does, in words: its access, the input's control of that, and what it means for users.

use surely_model::Verdict;
use surely_model::crash::{Access, BlindSpot, ControlRange, Finding, Frame, Kind, innermost_own};

use crate::phrases::{self, count, thousands};

fn signed(offset: i64) -> String {
    format!("{}{}", if offset < 0 { "-" } else { "" }, thousands(offset.unsigned_abs()))
}

/// The program's own innermost frame of a stack.
pub(crate) fn own_frame(stack: &[Frame]) -> Option<&Frame> {
    stack.get(innermost_own(stack).unwrap_or(0))
}

/// ``4 bytes at offset 20 of `name`, which has 20``, or as much of that as is known.
pub(crate) fn access(Access { size, offset, object_size, object, .. }: &Access) -> Option<String> {
    let object = object.as_ref().map_or_else(|| "a block".into(), |name| format!("`{name}`"));
    let spot = offset.zip(*object_size).map(|(offset, whole)| {
        format!("offset {} of {object}, which has {}", signed(offset), count(whole, "byte"))
    });
    match (size.map(|size| count(size, "byte")), spot) {
        (Some(size), Some(spot)) => Some(format!("{size} at {spot}")),
        (size, spot) => size.or(spot),
    }
}

/// How far the input moves the access, if at all.
pub(crate) fn control(finding: &Finding) -> Option<String> {
    let ControlRange { low, high, low_size, high_size, proved } = finding.control.filter(varies)?;
    let sizes = (low_size < high_size)
        .then(|| format!(", with sizes from {} to {}", thousands(low_size), thousands(high_size)));
    let doubt = if proved { "" } else { " (found so far)" };
    Some(format!("offsets from {} to {}{}{doubt}", signed(low), signed(high), sizes.unwrap_or_default()))
}

fn varies(control: &ControlRange) -> bool {
    control.low_size < control.high_size
        || control.high.abs_diff(control.low) >= control.high_size.max(1)
        || control.high_size <= 16 && control.low < control.high
}

/// The same in a few letters: how many bytes outside its object the access can touch.
pub(crate) fn reach(finding: &Finding) -> Option<String> {
    const UNITS: [&str; 7] = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
    let reach = finding.reach().filter(|_| {
        finding.control.as_ref().is_some_and(varies) && finding.kind.is_some_and(Kind::is_overflow)
    })?;
    let power = (reach.max(1).ilog2().saturating_sub(3) / 10) as usize;
    Some(format!(
        "{} {}",
        thousands((reach as f64 / 1024_f64.powi(power as i32)).round() as u64),
        UNITS[power]
    ))
}

/// What the input does to the build that users run, as a clause.
pub(crate) fn shipped(finding: &Finding) -> Option<String> {
    let shipped = finding.shipped.as_ref()?;
    let how = shipped.kind.map(|kind| format!(", by {}", kind.label())).unwrap_or_default();
    let place = shipped.place.as_ref().map(|place| format!(" in {place}")).unwrap_or_default();
    let sources: Vec<&str> = shipped.luck.iter().map(phrases::source).collect();
    let luck = if sources.is_empty() { String::new() } else { format!("; luck: {}", sources.join(", ")) };
    let fate = phrases::fate(shipped.verdict, shipped.odds.as_ref());
    Some(if shipped.verdict == Verdict::Unreachable { fate } else { format!("{fate}{how}{place}{luck}") })
}

/// Why an input that cannot crash may still be a bug, and which build would show that.
pub(crate) fn blind_spot(finding: &Finding) -> Option<&'static str> {
    Some(match finding.blind_spot? {
        BlindSpot::Variables => {
            "this build cannot show every overflow of a local or a global; one with -fsanitize=address can"
        }
        BlindSpot::Memory => {
            "this build cannot show an overflow or a use after free that it survives; one with -fsanitize=address can"
        }
        BlindSpot::Undefined => {
            "this build may not show undefined behaviour, such as an overflow within a structure; one with -fsanitize=undefined can"
        }
    })
}

/// The facts that are known of a crash, each after its heading.
pub(crate) fn facts(finding: &Finding) -> Vec<(&'static str, String)> {
    let of_access = |fact: fn(&Access) -> Option<String>| finding.access.as_ref().and_then(fact);
    let not_found = finding.was_searched_near && finding.better.is_none();
    let all = [
        ("message", finding.message.clone()),
        ("access", of_access(access)),
        ("allocated", of_access(|it| own_frame(&it.allocated).map(Frame::to_string))),
        ("freed", of_access(|it| own_frame(&it.freed).map(Frame::to_string))),
        ("input's control", control(finding)),
        ("shipped build", shipped(finding)),
        ("not shown", blind_spot(finding).map(Into::into)),
        ("improving", not_found.then(|| "no nearby input was found that always crashes".into())),
    ];
    all.into_iter().filter_map(|(heading, fact)| Some((heading, fact?))).collect()
}
