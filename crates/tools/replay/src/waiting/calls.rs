//! The system calls that wait or set timers, on x86-64 and on 32-bit x86.

use std::fs::File;
use std::io::Read;

use crate::tracer::Thread;

/// The numbering of a thread's system calls.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Abi {
    X86_64,
    X86,
}

/// What a call does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Call {
    /// Waits with no time limit, for a child or a signal.
    Pause,
    Sleep,
    Futex,
    /// `rt_sigtimedwait`.
    SignalWait,
    /// Reads or writes the descriptor that is its first argument.
    Transfer,
    /// Waits for any of several descriptors.
    Multiplex(Interface, Timeout),
    Alarm,
    /// `setitimer`, with the size of a number in its structure.
    SetInterval(u64),
    /// `timer_settime`, likewise.
    SetTimer(u64),
    DeleteTimer,
}

/// How a call names its descriptors.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Interface {
    Poll,
    Select,
    Epoll,
}

/// Which argument limits a wait.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Timeout {
    /// A negative number is no limit.
    Milliseconds(usize),
    /// Nor is a null pointer.
    Pointer(usize),
}

impl Abi {
    pub fn of(thread: Thread) -> Option<Self> {
        let mut header = [0; 5];
        File::open(format!("/proc/{}/exe", thread.0)).ok()?.read_exact(&mut header).ok()?;
        match &header {
            b"\x7fELF\x01" => Some(Self::X86),
            b"\x7fELF\x02" => Some(Self::X86_64),
            _ => None,
        }
    }

    /// As a seccomp filter sees it.
    pub fn audit_number(self) -> u32 {
        match self {
            Self::X86_64 => 0xc000_003e,
            Self::X86 => 0x4000_0003,
        }
    }

    pub fn call(self, number: u64) -> Option<Call> {
        self.calls().iter().find(|(_, numbers)| numbers.contains(&number)).map(|&(call, _)| call)
    }

    pub fn calls(self) -> &'static [(Call, &'static [u64])] {
        use Call::*;
        use Interface::*;
        use Timeout::*;
        match self {
            Self::X86_64 => &[
                (Pause, &[34, 61, 130, 247]), // pause, wait4, rt_sigsuspend, waitid
                (Sleep, &[35, 230]),          // nanosleep, clock_nanosleep
                (Futex, &[202]),
                (SignalWait, &[128]),
                (Transfer, &[0, 1, 19, 20]), // read, write, readv, writev
                (Multiplex(Poll, Milliseconds(2)), &[7]), // poll
                (Multiplex(Epoll, Milliseconds(3)), &[232, 281]), // epoll_wait, epoll_pwait
                (Multiplex(Poll, Pointer(2)), &[271]), // ppoll
                (Multiplex(Epoll, Pointer(3)), &[441]), // epoll_pwait2
                (Multiplex(Select, Pointer(4)), &[23, 270]), // select, pselect6
                (Alarm, &[37]),
                (SetInterval(8), &[38]),
                (SetTimer(8), &[223]),
                (DeleteTimer, &[226]),
            ],
            // The same calls, with `waitpid` and the forms that take a time of 64 bits.
            Self::X86 => &[
                (Pause, &[7, 29, 114, 179, 284]),
                (Sleep, &[162, 267, 407]),
                (Futex, &[240, 422]),
                (SignalWait, &[177, 421]),
                (Transfer, &[3, 4, 145, 146]),
                (Multiplex(Poll, Milliseconds(2)), &[168]),
                (Multiplex(Epoll, Milliseconds(3)), &[256, 319]),
                (Multiplex(Poll, Pointer(2)), &[309, 414]),
                (Multiplex(Epoll, Pointer(3)), &[441]),
                (Multiplex(Select, Pointer(4)), &[142, 308, 413]),
                (Alarm, &[27]),
                (SetInterval(4), &[104]),
                (SetTimer(4), &[260]),
                (SetTimer(8), &[409]),
                (DeleteTimer, &[263]),
            ],
        }
    }
}

impl Call {
    /// Whether it is a wait that time alone never ends.
    pub fn is_untimed(self, arguments: &[u64; 6]) -> bool {
        match self {
            Self::Pause | Self::Transfer => true,
            Self::Futex => arguments[3] == 0,
            Self::SignalWait => arguments[2] == 0,
            Self::Multiplex(_, Timeout::Milliseconds(timeout)) => (arguments[timeout] as i32) < 0,
            Self::Multiplex(_, Timeout::Pointer(timeout)) => arguments[timeout] == 0,
            _ => false,
        }
    }

    pub fn changes_timer(self) -> bool {
        matches!(self, Self::Alarm | Self::SetInterval(_) | Self::SetTimer(_) | Self::DeleteTimer)
    }
}
