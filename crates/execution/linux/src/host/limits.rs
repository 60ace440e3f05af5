//! The limits on resources that a process inherits.

use nix::sys::resource;
use nix::sys::resource::Resource::*;
use nix::sys::resource::getrlimit;

/// Each resource and what it limits, in the order of the numbers that all supported architectures give them.
const RESOURCES: [(resource::Resource, &str); 16] = [
    (RLIMIT_CPU, "seconds of processor time"),
    (RLIMIT_FSIZE, "bytes in a file"),
    (RLIMIT_DATA, "bytes of data"),
    (RLIMIT_STACK, "bytes of stack"),
    (RLIMIT_CORE, "bytes in a core dump"),
    (RLIMIT_RSS, "resident bytes"),
    (RLIMIT_NPROC, "processes"),
    (RLIMIT_NOFILE, "descriptors"),
    (RLIMIT_MEMLOCK, "locked bytes"),
    (RLIMIT_AS, "bytes of address space"),
    (RLIMIT_LOCKS, "file locks"),
    (RLIMIT_SIGPENDING, "pending signals"),
    (RLIMIT_MSGQUEUE, "bytes in message queues"),
    (RLIMIT_NICE, "priority"),
    (RLIMIT_RTPRIO, "real-time priority"),
    (RLIMIT_RTTIME, "microseconds at real-time priority"),
];

/// Something that has a limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Resource(usize);

impl Resource {
    pub const PROCESSOR_TIME: Self = Self(0);
    pub const FILE_SIZE: Self = Self(1);
    pub const DATA: Self = Self(2);
    pub const STACK: Self = Self(3);
    pub const CORE_DUMP: Self = Self(4);
    pub const DESCRIPTORS: Self = Self(7);
    pub const ADDRESSES: Self = Self(9);

    pub fn numbered(number: i32) -> Option<Self> {
        usize::try_from(number).ok().filter(|&number| number < RESOURCES.len()).map(Self)
    }
}

/// What is enforced, and how far the process may raise that. `u64::MAX` is no limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Limit {
    pub soft: u64,
    pub hard: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Limits([Limit; RESOURCES.len()]);

impl Limits {
    pub(super) fn read() -> Self {
        Self(RESOURCES.map(|(resource, _)| {
            let (soft, hard) = getrlimit(resource).expect("Linux has each of these resources");
            Limit { soft, hard }
        }))
    }

    pub fn of(&self, resource: Resource) -> Limit {
        self.0[resource.0]
    }

    pub fn set(&mut self, resource: Resource, limit: Limit) {
        self.0[resource.0] = limit;
    }

    /// Every descriptor's number is below this.
    pub fn descriptors(&self) -> u32 {
        self.of(Resource::DESCRIPTORS).soft.min(i32::MAX as u64) as u32
    }

    pub(super) fn words_for(&self, resource: Resource) -> String {
        let words = |limit| if limit == u64::MAX { "unlimited".into() } else { format!("{limit}") };
        let (Limit { soft, hard }, what) = (self.of(resource), RESOURCES[resource.0].1);
        format!("The limit on {what} is as it is here: {} (hard: {}).", words(soft), words(hard))
    }
}
