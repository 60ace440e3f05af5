//! How a system call ends.

use surely_ir::mask;
use surely_machine::{Fault, Stop, Value};

use surely_model::ReasonKind;

use super::Kernel;
use super::process::Spawned;
use crate::guest::{Ending, ZERO, unsupported};
use crate::startup::replace::Command;

/// The numbers are the same on every supported architecture.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Errno {
    NotPermitted = 1,
    NoEntry = 2,
    Interrupted = 4,
    Io = 5,
    NoAddress = 6,
    BadDescriptor = 9,
    NoChild = 10,
    TryAgain = 11,
    NoMemory = 12,
    Denied = 13,
    BadAddress = 14,
    Busy = 16,
    Exists = 17,
    CrossDevice = 18,
    NoDevice = 19,
    NotFolder = 20,
    IsFolder = 21,
    Invalid = 22,
    SystemFull = 23,
    TooManyOpen = 24,
    NotTerminal = 25,
    TextBusy = 26,
    NoSpace = 28,
    NotSeekable = 29,
    ReadOnly = 30,
    BrokenPipe = 32,
    OutOfRange = 34,
    NameTooLong = 36,
    NoLocks = 37,
    NotImplemented = 38,
    NotEmpty = 39,
    Loop = 40,
    NoData = 61,
    Overflow = 75,
    NotSupported = 95,
    TimedOut = 110,
    Quota = 122,
}

/// Why a system call has no result.
pub(crate) enum Failure {
    Errno(Errno),
    Ends(Ending),
    Stop(Stop),
    /// The thread cannot go on for now, or is gone.
    Blocks,
    /// The call is to be made again once a signal's handler has run.
    Restarts,
    /// It has this result, once the thread that it has made is on the machine.
    Starts(Value, Spawned),
    /// The process goes on as another program.
    Replaces(Box<Command>),
}

impl Failure {
    /// For a model that has used the kernel's means, and has dealt with all that it expects.
    pub fn into_stop(self) -> Stop {
        match self {
            Self::Stop(stop) => stop,
            Self::Errno(Errno::BadAddress) => Fault::Memory.into(),
            _ => ReasonKind::Unsupported("this use of a lock".into()).into(),
        }
    }
}

pub(crate) type Reply<T = Value> = Result<T, Failure>;

pub const SUCCESS: Reply = Ok(ZERO);

/// Fails with an error unless a condition holds.
pub fn require(condition: bool, errno: Errno) -> Reply<()> {
    if condition { Ok(()) } else { Err(errno.into()) }
}

/// For a result that the kernel stores once the call has taken effect, which a fault there does not undo.
pub fn after_effect<T>(stored: Result<T, Stop>) -> Reply<T> {
    match stored {
        Err(Stop::Fault(Fault::Memory)) => unsupported("a system call that faults after it has taken effect"),
        other => Ok(other?),
    }
}

impl From<Stop> for Failure {
    fn from(stop: Stop) -> Self {
        match stop {
            Stop::Fault(Fault::Memory) => Self::Errno(Errno::BadAddress),
            stop => Self::Stop(stop),
        }
    }
}

impl From<Errno> for Failure {
    fn from(errno: Errno) -> Self {
        Self::Errno(errno)
    }
}

pub fn error_result(kernel: &Kernel, errno: Errno) -> Value {
    Value::Number((errno as u64).wrapping_neg() & mask(kernel.world.width))
}
