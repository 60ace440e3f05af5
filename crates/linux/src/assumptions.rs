//! What every verdict about a process rests on, in words for the user.

use surely_image::Located;

use crate::stack::STACK_LIMIT;
use crate::{Linux, boundary};

impl Linux {
    /// What a real run must be like for the verdict to hold for it.
    pub fn assumptions(&self) -> Vec<String> {
        let (settings, image) = (&self.settings, &self.settings.image);
        let is_dynamic = image.interpreter().is_some();
        let has_place = settings.script.places().any(|place| matches!(place, Located::Here(_)));
        let is_called = settings.from.is_some();
        let has_boundary = is_dynamic || !boundary::linked_library(image).is_empty();
        let stack = format!(
            "Addresses lie where {} with default settings puts them, and the stack's limit is {} MiB.",
            self.abi.windows.kernel,
            STACK_LIMIT >> 20
        );
        let all = [
            (true, "Allocations and system calls do not fail (`faults` is off)."),
            (
                true,
                "Reads and writes are never partial (`short-io` is off), and the standard streams are pipes.",
            ),
            (
                !settings.env_unset,
                "Code that reads the environment without `getenv`, and the C library itself, find it empty.",
            ),
            (true, "The processor is a plain one, with SSE2 and nothing later."),
            (true, &stack),
            (
                is_dynamic,
                "Libraries lie in the order of loading, each below the last, and loading does not depend on the stack's alignment.",
            ),
            (
                !has_boundary,
                "The program is static and no symbols show where its C library lies, so what that leaves on the stack and in registers counts as written.",
            ),
            (
                !settings.models_allocator,
                "The program's own allocator runs: only the addresses of its arenas are luck, and it decides what a fresh block holds.",
            ),
            (
                !self.comparisons_subtract(),
                "The program uses only the sign of what `strcmp`, `memcmp` and their kin return.",
            ),
            (
                has_place && !settings.subject.has_debug_info(),
                "The program has no debug information, so inlined copies of a function do not count as it.",
            ),
            (
                is_called && settings.library.is_none(),
                "The start is called in place of `main`: constructors have run, and nothing else has changed a variable.",
            ),
            (
                settings.library.is_some(),
                "The start is the first call into the library: its constructors have run, and nothing else has changed a variable.",
            ),
            (
                is_called,
                "Its caller keeps to the calling convention, and any register or argument that is not described holds anything.",
            ),
        ];
        all.into_iter().filter(|(applies, _)| *applies).map(|(_, text)| text.to_owned()).collect()
    }
}
