//! The checks of UndefinedBehaviorSanitizer.

use surely_model::crash::Kind;
use surely_script::RunEvent;

use super::dynamic_type;
use crate::crash::Report;
use crate::guest::{Guest, Handled};

/// By the number that clang puts in a trap.
const CHECKS: [&str; 25] = [
    "add_overflow",
    "builtin_unreachable",
    "cfi_check_fail",
    "divrem_overflow",
    "dynamic_type_cache_miss",
    "float_cast_overflow",
    "function_type_mismatch",
    "implicit_conversion",
    "invalid_builtin",
    "invalid_objc_cast",
    "load_invalid_value",
    "missing_return",
    "mul_overflow",
    "negate_overflow",
    "nullability_arg",
    "nullability_return",
    "nonnull_arg",
    "nonnull_return",
    "out_of_bounds",
    "pointer_overflow",
    "shift_out_of_bounds",
    "sub_overflow",
    "type_mismatch",
    "alignment_assumption",
    "vla_bound_not_positive",
];

fn report(check: &str) -> Report {
    let words = match check.trim_end_matches("_abort").trim_end_matches("_v1") {
        "type_mismatch" => "null, misaligned or too small for its type",
        "add_overflow" => "addition overflows",
        "sub_overflow" => "subtraction overflows",
        "mul_overflow" => "multiplication overflows",
        "divrem_overflow" => "division by zero, or one that overflows",
        "dynamic_type_cache_miss" => "an object is used as a class that it is not",
        "negate_overflow" => "negation overflows",
        "load_invalid_value" => "a loaded value is not valid for its type",
        "nonnull_arg" | "nullability_arg" => "null is passed where it is not allowed",
        "nonnull_return" | "nullability_return" => "null is returned where it is not allowed",
        "float_cast_overflow" => "a floating-point value does not fit its new type",
        "vla_bound_not_positive" => "the length of an array is not positive",
        "builtin_unreachable" => "code that is marked unreachable is reached",
        "invalid_builtin" => "zero is passed to a built-in that counts zero bits",
        other => &other.replace('_', " "),
    };
    Report::new(Kind::UndefinedBehaviour, words)
}

/// At the handler of a check that has failed, or has missed the cache. The report is a crash, though most handlers then return.
pub(super) fn handle(guest: &mut Guest, check: &str) -> Handled {
    let is_fatal = check.ends_with("_abort") || matches!(check, "builtin_unreachable" | "missing_return");
    let has_passed = check.starts_with("dynamic_type_cache_miss") && dynamic_type::is_right(guest)?;
    if !has_passed && (is_fatal || guest.script().is_hit(RunEvent::Crash)?) {
        return Ok(Some(report(check).end(guest)));
    }
    guest.return_address().map(|back| guest.finish_void_call(back)).map(|()| None)
}

/// The report that some x86 code stands for, if it is clang's trap for a failed check: `ud1` with its number.
pub(crate) fn trapped(code: &[u8]) -> Option<Report> {
    let number = match code.strip_prefix(b"\x67").unwrap_or(code) {
        [0x0f, 0xb9, 0x00, ..] => 0,
        [0x0f, 0xb9, 0x40, number, ..] => *number,
        _ => return None,
    };
    CHECKS.get(usize::from(number)).map(|check| report(check))
}
