//! The ways in which a run can go wrong.

use std::fmt;

use serde::{Deserialize, Serialize};

/// What goes wrong. An address below 64 KiB is null, and any other that cannot be used is wild.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[allow(missing_docs, reason = "`Kind::meaning` describes each")]
pub enum Kind {
    WildJump,
    SmashedCanary,
    WildWrite,
    HeapOverflowWrite,
    UseAfterFreeWrite,
    DoubleFree,
    BadFree,
    FortifyFailure,
    WildRead,
    HeapOverflowRead,
    UseAfterFreeRead,
    NullJump,
    NullWrite,
    NullRead,
    StackOverflow,
    Division,
    Assertion,
    Abort,
    IllegalInstruction,
    Signal,
    InputOverwritten,
    HarnessExit,
}

impl Kind {
    /// The word for it in JSON, and as a rule's id.
    pub fn name(self) -> &'static str {
        self.words().0
    }

    /// One sentence that says what it is.
    pub fn meaning(self) -> &'static str {
        self.words().2
    }

    /// Whether a real run may survive it.
    pub fn is_heap_error(self) -> bool {
        use Kind::*;
        matches!(
            self,
            HeapOverflowWrite
                | HeapOverflowRead
                | UseAfterFreeWrite
                | UseAfterFreeRead
                | DoubleFree
                | BadFree
        )
    }

    #[rustfmt::skip]
    fn words(self) -> (&'static str, &'static str, &'static str) {
        match self {
            Self::WildJump => ("wild-jump", "wild jump", "A return, jump or call goes where there is no code."),
            Self::SmashedCanary => ("smashed-canary", "smashed canary", "The stack protector finds its canary overwritten."),
            Self::WildWrite => ("wild-write", "wild write", "A write goes to memory that is unmapped or read-only."),
            Self::HeapOverflowWrite => ("heap-overflow-write", "heap overflow (write)", "A write goes outside its heap block."),
            Self::UseAfterFreeWrite => ("use-after-free-write", "use after free (write)", "A write goes to a block that was freed."),
            Self::DoubleFree => ("double-free", "double free", "A block is freed twice."),
            Self::BadFree => ("bad-free", "bad free", "What is freed is not a heap block."),
            Self::FortifyFailure => ("fortify-failure", "fortify failure", "A check of _FORTIFY_SOURCE stops an overflow."),
            Self::WildRead => ("wild-read", "wild read", "A read goes to memory that is unmapped or unreadable."),
            Self::HeapOverflowRead => ("heap-overflow-read", "heap overflow (read)", "A read goes outside its heap block."),
            Self::UseAfterFreeRead => ("use-after-free-read", "use after free (read)", "A read goes to a block that was freed."),
            Self::NullJump => ("null-jump", "null jump", "A return, jump or call goes through a null pointer."),
            Self::NullWrite => ("null-write", "null write", "A write goes through a null pointer."),
            Self::NullRead => ("null-read", "null read", "A read goes through a null pointer."),
            Self::StackOverflow => ("stack-overflow", "stack overflow", "The stack grows past its limit."),
            Self::Division => ("division", "division fault", "A division is by zero, or its result does not fit."),
            Self::Assertion => ("assertion", "failed assertion", "An assertion fails."),
            Self::Abort => ("abort", "abort", "The program aborts."),
            Self::IllegalInstruction => ("illegal-instruction", "illegal instruction", "The program runs a trap, or bytes that are no instruction."),
            Self::Signal => ("signal", "fatal signal", "Some other signal kills the program."),
            Self::InputOverwritten => ("input-overwritten", "input overwritten", "A libFuzzer harness changes its constant input."),
            Self::HarnessExit => ("harness-exit", "harness exit", "A libFuzzer harness calls exit."),
        }
    }
}

/// A few words for a person.
impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.words().1)
    }
}
