//! The options of AddressSanitizer, from the program's own defaults and then from `ASAN_OPTIONS`.

use surely_machine::Stop;

use crate::guest::unsupported;

/// Parts of the names of options that decide only what is printed, or how a report or a signal ends the process.
const HARMLESS: [&str; 13] = [
    "symbol",
    "print_",
    "verbosity",
    "color",
    "log_",
    "_context_size",
    "fast_unwind_",
    "detect_odr_violation",
    "abort_on_error",
    "exitcode",
    "handle_",
    "disable_coredump",
    "dedup_token_length",
];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Options {
    pub checks_leaks: bool,
    /// Whether locals live outside the stack, so that their use after a return is found.
    pub has_fake_stack: bool,
    pub checks_families: bool,
    pub may_return_null: bool,
    /// Whether any option was given, which may change how the process ends.
    pub are_given: bool,
}

impl Options {
    pub fn new(has_fake_stack: bool) -> Self {
        Self { checks_leaks: true, has_fake_stack, checks_families: true, ..Self::default() }
    }

    /// With those of a text such as `detect_leaks=0:symbolize=1`.
    pub fn with(mut self, text: &[u8]) -> Result<Self, Stop> {
        for option in
            String::from_utf8_lossy(text).split([':', ',', ' ', '\t', '\r', '\n']).filter(|it| !it.is_empty())
        {
            let (name, value) = option.split_once('=').unwrap_or((option, ""));
            self.are_given = true;
            let switch = match name {
                "detect_leaks" => &mut self.checks_leaks,
                "detect_stack_use_after_return" => &mut self.has_fake_stack,
                "alloc_dealloc_mismatch" => &mut self.checks_families,
                "allocator_may_return_null" => &mut self.may_return_null,
                _ if HARMLESS.iter().any(|part| name.contains(part)) => continue,
                _ => return unsupported(format_args!("AddressSanitizer's option `{name}`")),
            };
            *switch = match value {
                "1" | "true" | "yes" => true,
                "0" | "false" | "no" => false,
                _ => return unsupported(format_args!("AddressSanitizer's option `{option}`")),
            };
        }
        Ok(self)
    }
}
