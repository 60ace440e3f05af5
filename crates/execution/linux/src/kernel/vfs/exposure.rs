//! How much a program may learn of the host's files. It is untrusted, and a trigger or a report could carry
//! off whatever it reads.

use std::fs::Metadata;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

/// What a program may learn of a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Exposure {
    /// Nothing. A run that comes upon it is unexplored.
    Private,
    /// It is on the way to what the user gave, so its status is known, but not what it holds.
    OnTheWay,
    /// It is a file of the system that everyone may read.
    Public,
    /// The user gave it, or the program made it.
    Given,
}

/// The kernel's files that tell the same to every process that is started here.
const MACHINE_FACTS: &[&str] = &[
    "/proc/filesystems",
    "/proc/self/cgroup",
    "/proc/self/mountinfo",
    "/proc/self/mounts",
    "/proc/sys/kernel/ngroups_max",
    "/proc/sys/vm/overcommit_memory",
    "/sys/kernel/mm/transparent_hugepage/enabled",
    "/sys/kernel/mm/transparent_hugepage/hpage_pmd_size",
];

pub(super) const CONTROL_GROUPS: &str = "/sys/fs/cgroup";
/// The files of a control group that limit the use of processors.
const PROCESSOR_QUOTAS: &[&str] = &["cgroup.controllers", "cpu.cfs_period_us", "cpu.cfs_quota_us", "cpu.max"];

/// Whether an absolute path is in one of the folders of the system's own files.
pub(super) fn is_of_system(path: &Path) -> bool {
    let top = path.iter().nth(1).unwrap_or_default().as_bytes();
    matches!(top, b"bin" | b"etc" | b"opt" | b"sbin" | b"usr") || top.starts_with(b"lib")
}

pub(crate) fn is_of_kernel(path: &Path) -> bool {
    path.starts_with("/proc") || path.starts_with("/sys")
}

pub(super) fn is_machine_fact(path: &Path) -> bool {
    MACHINE_FACTS.iter().any(|fact| path == Path::new(fact))
        || path.starts_with(CONTROL_GROUPS) && PROCESSOR_QUOTAS.iter().any(|name| path.ends_with(name))
}

/// Whether the host would answer about the analysis itself, or about processes that come and go.
pub(super) fn is_about_a_process(path: &Path) -> bool {
    let Ok(rest) = path.strip_prefix("/proc") else { return false };
    let top = rest.iter().next().unwrap_or_default().as_bytes();
    (matches!(top, b"self" | b"thread-self") || top.first().is_some_and(u8::is_ascii_digit))
        && !is_machine_fact(path)
}

/// Whether a path tells how many processors there are to use.
pub(super) fn is_about_processors(path: &Path) -> bool {
    let roots = ["/proc/cpuinfo", "/proc/stat", "/sys/devices/system/cpu", "/sys/devices/system/node"];
    roots.iter().chain(&[CONTROL_GROUPS]).any(|root| path.starts_with(root))
}

/// Whether everyone may read a node, once they have come to it.
pub(super) fn is_readable_by_all(metadata: &Metadata) -> bool {
    let rights = if metadata.is_dir() { 0o005 } else { 0o004 };
    metadata.mode() & rights == rights
}

/// The same, for a path without links and all the folders on its way.
pub(crate) fn is_open_to_all(path: &Path) -> bool {
    path.ancestors().all(|step| std::fs::metadata(step).is_ok_and(|it| is_readable_by_all(&it)))
}

/// The same, for one who has come as far as `top`, which must be on the way.
pub(crate) fn is_open_below(top: &Path, path: &Path) -> bool {
    let mut steps = path.ancestors().take_while(|&step| step != top);
    path.starts_with(top) && steps.all(|step| std::fs::metadata(step).is_ok_and(|it| is_readable_by_all(&it)))
}
