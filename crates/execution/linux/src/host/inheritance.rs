//! What `execve` hands on from our own process, and so what a real run from the same shell starts with.

use std::collections::BTreeSet;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use nix::libc;
use nix::libc::SIGPIPE;
use rustix::fs::OFlags;

use super::kernel_text;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Inheritance {
    pub umask: u16,
    /// As under `nohup`. The lowest bit is for signal 1.
    pub ignored_signals: u64,
    pub blocked_signals: u64,
    /// The numbers above 2 that are open. What they lead to is none of the program's business.
    pub descriptors: BTreeSet<u32>,
}

/// Whether `SIGPIPE` was ignored when this process began. Rust's runtime then ignores it, and resets it in each child.
pub fn ignores_broken_pipes() -> bool {
    static IS_IGNORED: AtomicBool = AtomicBool::new(false);
    #[expect(unsafe_code, reason = "a foreign call, from a constructor")]
    extern "C" fn look() {
        // SAFETY: all zeros are a valid `sigaction`, and with no new action the call only fills the old one.
        let old = unsafe {
            let mut old: libc::sigaction = std::mem::zeroed();
            libc::sigaction(SIGPIPE, std::ptr::null(), &raw mut old);
            old
        };
        IS_IGNORED.store(old.sa_sigaction == libc::SIG_IGN, Ordering::Relaxed);
    }
    // SAFETY: the section holds functions that run before `main`, and this one needs nothing of the runtime.
    #[expect(unsafe_code)]
    #[unsafe(link_section = ".init_array")]
    #[used]
    static LOOK: extern "C" fn() = look;
    IS_IGNORED.load(Ordering::Relaxed)
}

/// A number in a file of the kernel's that has a named field on each line.
fn field(text: &str, name: &str, radix: u32) -> Option<u64> {
    text.lines().find_map(|line| u64::from_str_radix(line.strip_prefix(name)?.trim(), radix).ok())
}

fn survives_exec(number: &u32) -> bool {
    let flags = kernel_text(&format!("/proc/self/fdinfo/{number}")).and_then(|it| field(&it, "flags:", 8));
    flags.is_some_and(|flags| flags & u64::from(OFlags::CLOEXEC.bits()) == 0)
}

impl Inheritance {
    /// As it was at the first call.
    pub(super) fn ours() -> &'static Self {
        static OURS: OnceLock<Inheritance> = OnceLock::new();
        OURS.get_or_init(Self::read)
    }

    fn read() -> Self {
        // The call `umask` tells the mask only by changing it, which other threads would notice.
        let status = kernel_text("/proc/self/status").unwrap_or_default();
        let open = std::fs::read_dir("/proc/self/fd").into_iter().flatten().flatten();
        let numbers = open.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        Self {
            umask: field(&status, "Umask:", 8).unwrap_or(0o022) as u16,
            ignored_signals: field(&status, "SigIgn:", 16).unwrap_or(0)
                & !(u64::from(!ignores_broken_pipes()) << (SIGPIPE - 1)),
            blocked_signals: field(&status, "SigBlk:", 16).unwrap_or(0),
            descriptors: numbers.filter(|&number| number > 2).filter(survives_exec).collect(),
        }
    }

    pub fn ignores(&self, signal: i32) -> bool {
        self.ignored_signals >> (signal - 1) & 1 != 0
    }

    pub(super) fn words_for_blocked(&self) -> Option<String> {
        words("signals blocked", (1..=64).filter(|signal| self.blocked_signals >> (signal - 1) & 1 != 0))
    }

    pub(super) fn words_for_descriptors(&self) -> Option<String> {
        words("descriptors open", self.descriptors.iter().copied())
    }
}

fn words(what: &str, numbers: impl Iterator<Item = u32>) -> Option<String> {
    let list = numbers.map(|number| number.to_string()).collect::<Vec<_>>().join(", ");
    (!list.is_empty()).then(|| format!("The program starts with these {what}, as this analysis did: {list}."))
}
