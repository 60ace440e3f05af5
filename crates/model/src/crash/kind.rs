//! The ways in which a run can go wrong.

use serde::{Deserialize, Serialize};
use strum::{EnumMessage, IntoStaticStr};

/// What goes wrong, the gravest first. An address below 64 KiB is null, and any other that cannot be used is wild.
///
/// Reports quote the sentence above each kind.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    EnumMessage,
    IntoStaticStr,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Kind {
    /// A return, jump or call goes where there is no code.
    WildJump,
    /// The stack protector finds its canary overwritten.
    SmashedCanary,
    /// A write goes to memory that is unmapped or read-only.
    WildWrite,
    /// A write goes outside its local variable.
    #[strum(message = "local overflow (write)")]
    StackOverflowWrite,
    /// A write goes outside its heap block.
    #[strum(message = "heap overflow (write)")]
    HeapOverflowWrite,
    /// A write goes outside its global variable.
    #[strum(message = "global overflow (write)")]
    GlobalOverflowWrite,
    /// A write goes to a block that was freed.
    #[strum(message = "use after free (write)")]
    UseAfterFreeWrite,
    /// A block is freed twice.
    DoubleFree,
    /// What is freed is not a heap block.
    BadFree,
    /// A local variable is used after its scope has ended.
    UseAfterScope,
    /// A check of _FORTIFY_SOURCE stops an overflow.
    FortifyFailure,
    /// A read goes to memory that is unmapped or unreadable.
    WildRead,
    /// A read goes outside its local variable.
    #[strum(message = "local overflow (read)")]
    StackOverflowRead,
    /// A read goes outside its heap block.
    #[strum(message = "heap overflow (read)")]
    HeapOverflowRead,
    /// A read goes outside its global variable.
    #[strum(message = "global overflow (read)")]
    GlobalOverflowRead,
    /// A read goes to a block that was freed.
    #[strum(message = "use after free (read)")]
    UseAfterFreeRead,
    /// A return, jump or call goes through a null pointer.
    NullJump,
    /// A write goes through a null pointer.
    NullWrite,
    /// A read goes through a null pointer.
    NullRead,
    /// The stack grows past its limit.
    StackOverflow,
    /// A division is by zero, or its result does not fit.
    #[strum(message = "division fault")]
    Division,
    /// A sanitizer finds an operation whose result the language leaves open.
    UndefinedBehaviour,
    /// Nothing catches a C++ exception.
    #[strum(message = "uncaught exception")]
    Exception,
    /// A Rust panic aborts the program.
    Panic,
    /// An assertion fails.
    #[strum(message = "failed assertion")]
    Assertion,
    /// The program aborts.
    Abort,
    /// The program runs a trap, or bytes that are no instruction.
    IllegalInstruction,
    /// Some other signal kills the program.
    #[strum(message = "fatal signal")]
    Signal,
    /// Every thread and process waits for ever.
    Deadlock,
    /// A libFuzzer harness changes its constant input.
    InputOverwritten,
    /// A libFuzzer harness calls exit.
    HarnessExit,
}

impl Kind {
    /// The word for it in JSON, and as a rule's id.
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// A few words for a person.
    pub fn label(self) -> String {
        self.get_message().map_or_else(|| self.name().replace('-', " "), str::to_owned)
    }

    /// One sentence that says what it is.
    pub fn meaning(self) -> &'static str {
        self.get_documentation().expect("each kind is documented")
    }

    /// Whether it is an access outside an object.
    pub fn is_overflow(self) -> bool {
        use Kind::*;
        matches!(
            self,
            StackOverflowWrite
                | HeapOverflowWrite
                | GlobalOverflowWrite
                | StackOverflowRead
                | HeapOverflowRead
                | GlobalOverflowRead
        )
    }

    /// Whether it is one outside a local or a global variable.
    pub fn is_overflow_of_variable(self) -> bool {
        self.is_overflow() && !self.is_heap_error()
    }

    /// Whether it is how such an access shows, once it has hit a canary or a return address.
    pub fn shows_overflow(self) -> bool {
        matches!(self, Self::SmashedCanary | Self::WildJump)
    }

    /// Whether it is a read, a write or a free through a bad pointer.
    pub fn is_bad_access(self) -> bool {
        use Kind::*;
        self.is_overflow()
            || self.is_heap_error()
            || matches!(self, WildWrite | WildRead | UseAfterScope | NullWrite | NullRead)
    }

    /// Whether it changes memory that it should not, or shows that something has.
    pub fn corrupts(self) -> bool {
        self <= Self::UseAfterScope
    }

    /// Whether it is a misuse of the heap, which a real run may survive.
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
}
