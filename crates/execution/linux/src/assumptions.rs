//! What every verdict about a process rests on, in words for the user.

use surely_image::Machine;
use surely_model::{Premises, Source};

use crate::{Linux, Reliance};

/// What a real run must be like for the verdict to hold for it.
pub fn assumptions(linux: &Linux) -> Premises {
    let (settings, image) = (&linux.settings, &linux.settings.image);
    let is_dynamic = image.interpreter().is_some();
    let is_called = settings.from.is_some();
    let has_boundary = is_dynamic || !image.linked_library().is_empty();
    let stack = format!(
        "Addresses lie where {}, and the stack's limit is {} MiB.",
        linux.layout.words(),
        settings.host.stack_limit() >> 20
    );
    let processor = words_for_processor(linux);
    let input =
        settings.given.input.as_ref().map(|path| format!("The input is the file {}.", path.display()));
    let standing = Premises::applying(&[
        (
            !settings.stances.is_on(Source::Faults),
            "Allocations and system calls do not fail (`faults` is off).",
        ),
        (
            settings.stances.is_on(Source::Faults),
            "A call fails by luck only with its usual errors: for want of memory, space, locks or descriptors, or of I/O.",
        ),
        (!settings.stances.is_on(Source::ShortIo), "Reads and writes are never partial (`short-io` is off)."),
        (
            true,
            "Standard output and error are two pipes, and no signal is sent from outside. Other open descriptors, and signals that are blocked or ignored, are those that this analysis inherited.",
        ),
        (input.is_some(), input.as_deref().unwrap_or_default()),
        (
            !settings.env_unset,
            "The variables that set up the loader and the C library, such as `LD_PRELOAD` and `GLIBC_TUNABLES`, are unset unless `--env` gives them.",
        ),
        (true, &processor),
        (true, &stack),
        (
            is_dynamic,
            "Loading does not depend on the stack's alignment, nor on the order in which the libraries lie.",
        ),
    ]);
    let mut particular = Premises::applying(&[
        (settings.env_unset, "Every environment variable that `--env` does not give is unset."),
        (
            settings.env_is_regional,
            "Every environment variable that `--env` does not give is unset, but for the time zone and the locale.",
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
    ]);
    particular.extend(settings.instrumentation.assumptions());
    particular.extend(settings.given.consulted.assumptions(&settings.given.named));
    particular.extend(settings.reliances.noted().into_iter().filter_map(|it| words_for(linux, it)));
    Premises { standing, particular }
}

fn words_for_processor(linux: &Linux) -> String {
    let instructions = match (&linux.x86, linux.machine()) {
        (Some(x86), _) => return x86.words(),
        (None, Machine::Arm) => "ARMv7, VFP and NEON",
        (None, Machine::AArch64) => "ARMv8.0 and nothing later",
        (None, _) => "RV64GC",
    };
    format!("The processor is a plain one, with the instructions of {instructions}.")
}

fn words_for(linux: &Linux, reliance: Reliance) -> Option<String> {
    let given = &linux.settings.given;
    Some(match reliance {
        Reliance::User => format!(
            "The program runs as user {} and group {}, as this analysis did.",
            given.user.id, given.user.group
        ),
        Reliance::WorkingFolder => {
            format!("The program starts in {}.", given.path(given.working_folder).display())
        }
        Reliance::FileSystem => format!(
            "No other process uses the program's files, and the file systems and the umask ({:03o}) are as they are here.",
            linux.settings.host.inheritance.umask
        ),
        Reliance::Host(fact) => linux.settings.host.words_for(fact)?,
        Reliance::Pace => linux.settings.pace.words(),
        Reliance::That(sentence) => sentence.into(),
    })
}
