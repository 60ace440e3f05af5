//! The facts about this machine that are the same in every run here.

mod fingerprint;
mod inheritance;
mod kernel;
mod limits;
mod processors;

use std::os::unix::ffi::OsStrExt;
use std::sync::OnceLock;

use nix::sys::{sysinfo, utsname};
use surely_lift::Cpu;
use surely_model::Problem;

pub use self::fingerprint::{consulted_libraries, consulted_settings, machine_settings};
pub(crate) use self::inheritance::Inheritance;
pub(crate) use self::kernel::{Kernel, Overcommit, Randomization};
pub(crate) use self::limits::{Limit, Limits, Resource};
pub(crate) use self::processors::Processors;

/// The machine that a process runs on. An answer holds wherever this is equal.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Host {
    /// For programs that are for x86.
    cpu: Cpu,
    pub(crate) processors: Processors,
    pub(crate) limits: Limits,
    pub(crate) inheritance: Inheritance,
    pub(crate) names: Names,
    /// In bytes.
    pub(crate) memory: u64,
    /// In bytes.
    pub(crate) swap: u64,
    pub(crate) kernel: Kernel,
}

/// What `uname` tells.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Names {
    pub host: Vec<u8>,
    pub release: Vec<u8>,
    pub version: Vec<u8>,
    pub machine: Vec<u8>,
    pub domain: Vec<u8>,
}

/// A part of a [`Host`] that an answer lists if some path relied on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Fact {
    Processors,
    Names,
    Memory,
    Limit(Resource),
    /// Whether this signal starts out ignored.
    Disposition(i32),
    BlockedSignals,
    Descriptors,
    TimeZone,
    Resolution,
}

/// A file of the kernel's that holds one line, without the line's end.
fn kernel_text(path: &str) -> Option<String> {
    Some(std::fs::read_to_string(path).ok()?.trim_end().into())
}

impl Host {
    /// This machine, and what a process inherits from ours, as they were at the first call.
    pub fn this() -> &'static Self {
        static THIS: OnceLock<Host> = OnceLock::new();
        THIS.get_or_init(Self::read)
    }

    /// The same, with what a problem says otherwise.
    pub fn of(problem: &Problem) -> Self {
        let mut host = Self::this().clone();
        host.cpu = crate::cpu::chosen(problem);
        if let Some(count) = problem.cpus {
            host.processors = Processors::numbering(count);
        }
        host
    }

    /// Reads only what a process inherits from ours, for a caller that is about to change it.
    pub fn note_inheritance() {
        Inheritance::ours();
    }

    /// Whether a real run is to start with `SIGPIPE` ignored, which a child of ours does not by itself.
    pub fn ignores_broken_pipes() -> bool {
        inheritance::ignores_broken_pipes()
    }

    fn read() -> Self {
        let names = utsname::uname().expect("`uname` fails only for a bad pointer");
        let sizes = sysinfo::sysinfo().expect("`sysinfo` fails only for a bad pointer");
        Self {
            cpu: Cpu::default(),
            processors: Processors::read(),
            limits: Limits::read(),
            inheritance: Inheritance::ours().clone(),
            names: Names {
                host: names.nodename().as_bytes().into(),
                release: names.release().as_bytes().into(),
                version: names.version().as_bytes().into(),
                machine: names.machine().as_bytes().into(),
                domain: names.domainname().as_bytes().into(),
            },
            memory: sizes.ram_total(),
            swap: sizes.swap_total(),
            kernel: Kernel::read(&names.release().to_string_lossy()),
        }
    }

    /// The most bytes that a process's first stack may take up, or `u64::MAX`.
    pub fn stack_limit(&self) -> u64 {
        self.limits.of(Resource::STACK).soft
    }

    /// The most bytes that one request can get, of memory or else of addresses, and the fact that says so.
    pub(crate) fn most_at_once(&self, is_memory: bool) -> (u64, Fact) {
        let limit = |resource| (self.limits.of(resource).soft, Fact::Limit(resource));
        let mut most = limit(Resource::ADDRESSES);
        if is_memory && self.kernel.overcommit == Overcommit::Heuristic {
            most = most.min((self.memory + self.swap, Fact::Memory));
        }
        most
    }

    /// So many bytes of blocks and as many of mappings are not refused, with room left for the allocator's waste.
    pub(crate) fn surely_available(&self) -> u64 {
        let limit = [Resource::ADDRESSES, Resource::DATA].map(|resource| self.limits.of(resource).soft / 4);
        let memory = match self.kernel.overcommit {
            Overcommit::Always => u64::MAX,
            Overcommit::Heuristic => (self.memory + self.swap) / 16 * 15,
            Overcommit::Never => (self.memory + self.swap) / 16,
        };
        memory.min(limit[0]).min(limit[1])
    }

    /// A fact, as a sentence for the user, unless it is that nothing is inherited.
    pub(crate) fn words_for(&self, fact: Fact) -> Option<String> {
        Some(match fact {
            Fact::Processors => self.processors.words(),
            Fact::Names => format!(
                "The machine is called {} and runs Linux {}, like this one.",
                self.names.host.escape_ascii(),
                self.names.release.escape_ascii()
            ),
            Fact::Memory => format!(
                "The machine has {} MiB of memory and {} MiB of swap, like this one.",
                self.memory >> 20,
                self.swap >> 20
            ),
            Fact::Disposition(signal) if self.inheritance.ignores(signal) => {
                format!("The program starts with signal {signal} ignored, as this analysis did.")
            }
            Fact::Disposition(_) => return None,
            Fact::BlockedSignals => self.inheritance.words_for_blocked()?,
            Fact::Descriptors => self.inheritance.words_for_descriptors()?,
            Fact::TimeZone => {
                format!(
                    "The kernel's own time zone is {} minutes west of UTC, as it is here.",
                    self.kernel.time_zone[0]
                )
            }
            Fact::Resolution => format!(
                "Clocks have a resolution of {} ns, and coarse ones of {} ns, as they do here.",
                self.kernel.resolution, self.kernel.tick
            ),
            Fact::Limit(resource) => self.limits.words_for(resource),
        })
    }
}
