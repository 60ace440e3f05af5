//! The auxiliary vector: what the kernel tells a new process, in the kernel's order.

use std::sync::OnceLock;

use surely_image::Machine;
use surely_machine::{Address, PAGE, Value};

use super::vdso;
use crate::Linux;
use crate::cpu::X86;

const PHDR: u64 = 3;
const PHENT: u64 = 4;
const PHNUM: u64 = 5;
const PAGESZ: u64 = 6;
const BASE: u64 = 7;
const FLAGS: u64 = 8;
const ENTRY: u64 = 9;
const UID: u64 = 11;
const EUID: u64 = 12;
const GID: u64 = 13;
const EGID: u64 = 14;
const PLATFORM: u64 = 15;
pub(crate) const HWCAP: u64 = 16;
const CLKTCK: u64 = 17;
const SECURE: u64 = 23;
const RANDOM: u64 = 25;
pub(crate) const HWCAP2: u64 = 26;
const RSEQ_FEATURE_SIZE: u64 = 27;
const RSEQ_ALIGN: u64 = 28;
const EXECFN: u64 = 31;
const SYSINFO: u64 = 32;
pub(crate) const SYSINFO_EHDR: u64 = 33;
pub(crate) const MINSIGSTKSZ: u64 = 51;

/// Where the kernel has put things.
pub(crate) struct Start {
    pub headers: Value,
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
    let (headers, user) = (linux.settings.image.program_headers(), linux.settings.given.user);
    let number = |key, number| Some((key, Entry::Value(Value::Number(number))));
    let is_native = linux.x86.is_some() && cfg!(target_arch = "x86_64");
    let as_here = |key| number(key, own(key).filter(|_| is_native)?);
    let processor = linux.x86.as_ref().map(X86::auxiliary);
    let of_processor = |key| number(key, processor?.into_iter().find(|&(own, _)| own == key)?.1);
    let is_x86 = linux.settings.image.machine() == Machine::X86;
    let all = [
        is_x86.then(|| (SYSINFO, Entry::Value(start.vdso.plus(vdso::ENTRY).into()))),
        Some((SYSINFO_EHDR, Entry::Value(start.vdso.into()))),
        of_processor(MINSIGSTKSZ),
        of_processor(HWCAP).or(number(HWCAP, linux.abi.capabilities)),
        number(PAGESZ, PAGE),
        number(CLKTCK, 100),
        Some((PHDR, Entry::Value(start.headers))),
        number(PHENT, headers.entry_size),
        number(PHNUM, headers.count),
        Some((BASE, Entry::Value(start.loader))),
        number(FLAGS, 0),
        Some((ENTRY, Entry::Value(start.entry))),
        number(UID, user.id.into()),
        number(EUID, user.id.into()),
        number(GID, user.group.into()),
        number(EGID, user.group.into()),
        number(SECURE, 0),
        Some((RANDOM, Entry::Random)),
        of_processor(HWCAP2),
        Some((EXECFN, Entry::Name)),
        (!linux.abi.platform.is_empty()).then_some((PLATFORM, Entry::Platform)),
        as_here(RSEQ_FEATURE_SIZE),
        as_here(RSEQ_ALIGN),
        number(0, 0),
    ];
    all.into_iter().flatten().collect()
}
