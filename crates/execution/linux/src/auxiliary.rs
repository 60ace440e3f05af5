//! The auxiliary vector: what the kernel tells a new process, in the kernel's order.

use std::sync::OnceLock;

use surely_image::Machine;
use surely_machine::{PAGE, Stop, Value};

use crate::Linux;
use crate::cpu::X86;
use crate::task::{Task, unsupported};

const IGNORE: u64 = 1;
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
pub(crate) const SYSINFO_EHDR: u64 = 33;
pub(crate) const MINSIGSTKSZ: u64 = 51;

/// Where the kernel has put things.
pub(crate) struct Start {
    pub headers: Value,
    pub entry: Value,
    /// Null for a static program.
    pub loader: Value,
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

/// Which entry, counted from 0, would lead to the vDSO. The C library must not find it, since it has no code.
pub(crate) fn vdso_index(linux: &Linux) -> u64 {
    (linux.settings.image.machine() == Machine::X86).into()
}

/// At `dl_iterate_phdr`, which lists the vDSO too in a real run. Code that looks for a stack frame's file misses nothing.
pub(crate) fn check_listing(task: &mut Task<'_, '_>) -> Result<(), Stop> {
    let back = task.return_address()?;
    let caller = task.linux.file_at(task.machine, back).filter(|(known, _)| known.is_subject);
    let is_own = caller.is_some_and(|(known, offset)| {
        let name = known.describe(offset);
        !known.file.is_library_at(offset)
            && !["nwind", "backtrace", "sanitizer"].iter().any(|part| name.contains(part))
    });
    if is_own { unsupported("listing the loaded objects, of which the vDSO is one,") } else { Ok(()) }
}

/// The keys and their values, with the pair that ends them.
pub(crate) fn entries(linux: &Linux, start: &Start) -> Vec<(u64, Entry)> {
    let (headers, user) = (linux.settings.image.program_headers(), linux.settings.given.user);
    let number = |key, number| Some((key, Entry::Value(Value::Number(number))));
    let is_native = linux.x86.is_some() && cfg!(target_arch = "x86_64");
    let as_here = |key| number(key, own(key).filter(|_| is_native)?);
    let processor = linux.x86.as_ref().map(X86::auxiliary);
    let of_processor = |key| number(key, processor?.into_iter().find(|&(own, _)| own == key)?.1);
    let hidden = (0..=vdso_index(linux)).map(|_| number(IGNORE, 0));
    let rest = [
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
    hidden.chain(rest).flatten().collect()
}
