//! Where a crash is, and what the crashes of one bug have in common.

use std::collections::BTreeMap;

use super::{Access, Frame, Kind};
use crate::is_system_source;

/// The starts of the names of the languages' own libraries, and of their functions.
const RUNTIME_MODULES: [&str; 6] =
    ["libstdc++.", "libc++", "libgcc_s.", "libunwind.", "libasan.", "libubsan."];
const RUNTIME_FUNCTIONS: [&str; 12] = [
    "std::",
    "core::",
    "alloc::",
    "libfuzzer_sys::",
    "__rust",
    "rust_begin_unwind",
    "__cxa",
    "__cxxabiv1::",
    "__gnu_cxx::",
    "_Unwind_",
    "__clang_call_terminate",
    "operator new",
];
/// libFuzzer wraps these, in code that has no lines.
const FUZZER_WRAPPERS: [&str; 9] =
    ["bcmp", "memcmp", "memmem", "strcasecmp", "strcasestr", "strcmp", "strncasecmp", "strncmp", "strstr"];
/// So many bytes after a global are its redzone, at least.
const NEAR: i128 = 32;
/// What an accessor is never blamed on, since all of a small program's bugs would then be there.
const ENTRIES: [&str; 3] = ["main", "LLVMFuzzerTestOneInput", "rust_fuzzer_test_input"];

impl Frame {
    /// Whether it is code of the language or of the fuzzer, which only does what the program has asked for.
    fn is_runtime(&self) -> bool {
        let function = self.function.as_deref().map(|name| name.trim_start_matches('<'));
        self.file.as_ref().is_some_and(is_system_source)
            || self.file.is_none() && function.is_some_and(|name| FUZZER_WRAPPERS.contains(&name))
            || RUNTIME_MODULES.iter().any(|start| self.module.starts_with(start))
            || function.is_some_and(|name| RUNTIME_FUNCTIONS.iter().any(|start| name.starts_with(start)))
    }

    /// Its function and that function's file, or else all that is known of it.
    fn scope(&self) -> String {
        let file = self.file.as_deref().and_then(|file| file.rsplit('/').next());
        self.function
            .as_ref()
            .zip(file)
            .map_or_else(|| self.to_string(), |(function, file)| format!("{function} ({file})"))
    }
}

/// The index of the innermost frame that is the program's own.
pub fn innermost_own(stack: &[Frame]) -> Option<usize> {
    stack.iter().position(|frame| !frame.is_runtime())
}

/// The frame that is to blame: the program's innermost or, if that is an accessor, its caller.
pub(super) fn place(stack: &[Frame]) -> Option<&Frame> {
    let mut own = stack.iter().filter(|frame| !frame.is_runtime());
    let Some(innermost) = own.next() else { return stack.first() };
    let is_entry = |frame: &&Frame| frame.function.as_deref().is_some_and(|name| ENTRIES.contains(&name));
    own.next().filter(|caller| innermost.is_accessor && !is_entry(caller)).or(Some(innermost))
}

/// What goes wrong and where, which the crashes of a group share. With debug information, it does not depend on how
/// or in which folder the program was built.
pub fn cause(kind: Kind, stack: &[Frame], access: Option<&Access>) -> String {
    let spot = || place(stack).map(Frame::to_string).unwrap_or_default();
    let is_global = matches!(kind, Kind::GlobalOverflowRead | Kind::GlobalOverflowWrite);
    match (place(stack), access.and_then(origin)) {
        _ if kind == Kind::StackOverflow => {
            format!("{} {}", kind.name(), recursion(stack).unwrap_or_else(spot))
        }
        // The global that is nearest to a far index is only a neighbour.
        (Some(frame), _) if is_global && !access.is_some_and(is_near_named) => {
            format!("overflow {}", frame.scope())
        }
        // One bad index or one stale pointer is often used on several lines, to read and to write.
        (Some(frame), Some(object)) if kind.is_overflow() || kind.shows_overflow() => {
            format!("overflow {} {object}", frame.scope())
        }
        (Some(frame), Some(object)) if matches!(kind, Kind::UseAfterFreeRead | Kind::UseAfterFreeWrite) => {
            format!("use-after-free {} {object}", frame.scope())
        }
        _ => format!("{} {}", kind.name(), spot()),
    }
}

/// Whether an access is just past a variable. Literals have names such as `<string literal>`, `*.LC1` and `__const.f.x`.
fn is_near_named(access: &Access) -> bool {
    let beyond =
        access.offset.zip(access.object_size).map(|(offset, size)| i128::from(offset) - i128::from(size));
    beyond.is_some_and(|it| (0..NEAR).contains(&it))
        && access.object.as_ref().is_some_and(|it| !it.starts_with('<') && !it.contains('.'))
}

/// What tells an object from others of its program: where it was freed or else allocated, or its name.
fn origin(access: &Access) -> Option<String> {
    let frame = place(&access.freed).or(place(&access.allocated));
    frame.map(Frame::to_string).or_else(|| access.object.clone())
}

/// The stack may end in any function of a cycle, or in one that it calls. The first by name stands for all.
fn recursion(stack: &[Frame]) -> Option<String> {
    let mut counts = BTreeMap::<String, usize>::new();
    for function in stack.iter().map(|frame| frame.function.clone().unwrap_or_else(|| frame.to_string())) {
        *counts.entry(function).or_default() += 1;
    }
    counts.into_iter().find(|&(_, count)| count > 2).map(|(function, _)| function)
}
