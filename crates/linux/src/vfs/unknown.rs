//! What is taken to be at a path that the user did not name. The host is never asked.

use std::path::Path;

/// What nearly every Linux has, so that to assume its absence would make a verdict useless.
const USUALLY_THERE: &[&str] = &[
    "/bin",
    "/boot",
    "/dev",
    "/etc/fstab",
    "/etc/group",
    "/etc/hostname",
    "/etc/hosts",
    "/etc/issue",
    "/etc/machine-id",
    "/etc/os-release",
    "/etc/passwd",
    "/etc/profile",
    "/etc/protocols",
    "/etc/resolv.conf",
    "/etc/services",
    "/etc/shadow",
    "/etc/shells",
    "/lib",
    "/lib64",
    "/proc",
    "/sbin",
    "/sys",
    "/usr/bin",
    "/usr/include",
    "/usr/lib",
    "/usr/sbin",
    "/usr/share/locale",
    "/usr/share/zoneinfo",
];

/// The exceptions, which common libraries look for as they start, and do without.
const OPTIONAL: &[&str] = &[
    "/dev/afl_snapshot",
    "/proc/filesystems",
    "/proc/mounts",
    "/proc/self/maps",
    "/sys/fs/selinux",
    "/usr/lib/charset.alias",
    "/usr/share/zoneinfo/GMT",
    "/usr/share/zoneinfo/UTC",
    "/usr/share/zoneinfo/UTC0",
];

/// Whether a verdict may rest on there being nothing at this absolute path.
pub(crate) fn may_be_absent(path: &Path) -> bool {
    let is_under = |roots: &[&str]| roots.iter().any(|root| path.starts_with(root));
    is_under(OPTIONAL) || !is_under(USUALLY_THERE)
}
