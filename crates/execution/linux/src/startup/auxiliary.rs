//! The auxiliary vector: what the kernel tells a new process, in the kernel's order.

use std::sync::OnceLock;

use nix::libc::{
    AT_BASE, AT_CLKTCK, AT_EGID, AT_ENTRY, AT_EUID, AT_EXECFN, AT_FLAGS, AT_GID, AT_HWCAP, AT_HWCAP2,
    AT_MINSIGSTKSZ, AT_PAGESZ, AT_PHDR, AT_PHENT, AT_PHNUM, AT_PLATFORM, AT_RANDOM, AT_SECURE,
    AT_SYSINFO_EHDR, AT_UID,
};
use surely_image::Machine;
use surely_machine::{Address, PAGE, Value};

use super::vdso;
use crate::Linux;
use crate::cpu::X86;

const AT_RSEQ_FEATURE_SIZE: u64 = 27;
const AT_RSEQ_ALIGN: u64 = 28;
const AT_SYSINFO: u64 = 32;

/// Where the kernel has put things.
pub(crate) struct Start {
    pub headers: Value,
    pub header_size: u64,
    pub header_count: u64,
    pub entry: Value,
    /// Null for a static program.
    pub loader: Value,
    pub vdso: Address,
}

/// A value, or a pointer to a part of the stack.
pub(crate) enum Entry {
    Value(Value),
    Random,
    Platform,
    Name,
}

/// What this machine's kernel has told us by a key.
pub(crate) fn own(key: u64) -> Option<u64> {
    static OWN: OnceLock<Vec<u8>> = OnceLock::new();
    let (words, _) =
        OWN.get_or_init(|| std::fs::read("/proc/self/auxv").unwrap_or_default()).as_chunks::<8>();
    let pair = words.chunks_exact(2).find(|pair| u64::from_ne_bytes(pair[0]) == key)?;
    Some(u64::from_ne_bytes(pair[1]))
}

/// The keys and their values, with the pair that ends them.
pub(crate) fn entries(linux: &Linux, start: &Start) -> Vec<(u64, Entry)> {
    let user = linux.settings.given.user;
    let number = |key, number| Some((key, Entry::Value(Value::Number(number))));
    let is_native = linux.x86.is_some() && cfg!(target_arch = "x86_64");
    let as_here = |key| number(key, own(key).filter(|_| is_native)?);
    let processor = linux.x86.as_ref().map(X86::auxiliary);
    let of_processor = |key| number(key, processor?.into_iter().find(|&(own, _)| own == key)?.1);
    let is_x86 = linux.machine() == Machine::X86;
    let all = [
        is_x86.then(|| (AT_SYSINFO, Entry::Value(start.vdso.plus(vdso::ENTRY).into()))),
        Some((AT_SYSINFO_EHDR, Entry::Value(start.vdso.into()))),
        of_processor(AT_MINSIGSTKSZ),
        of_processor(AT_HWCAP).or(number(AT_HWCAP, linux.abi.capabilities)),
        number(AT_PAGESZ, PAGE),
        number(AT_CLKTCK, 100),
        Some((AT_PHDR, Entry::Value(start.headers))),
        number(AT_PHENT, start.header_size),
        number(AT_PHNUM, start.header_count),
        Some((AT_BASE, Entry::Value(start.loader))),
        number(AT_FLAGS, 0),
        Some((AT_ENTRY, Entry::Value(start.entry))),
        number(AT_UID, user.id.into()),
        number(AT_EUID, user.id.into()),
        number(AT_GID, user.group.into()),
        number(AT_EGID, user.group.into()),
        number(AT_SECURE, 0),
        Some((AT_RANDOM, Entry::Random)),
        of_processor(AT_HWCAP2),
        Some((AT_EXECFN, Entry::Name)),
        (!linux.abi.platform.is_empty()).then_some((AT_PLATFORM, Entry::Platform)),
        as_here(AT_RSEQ_FEATURE_SIZE),
        as_here(AT_RSEQ_ALIGN),
        number(0, 0),
    ];
    all.into_iter().flatten().collect()
}
