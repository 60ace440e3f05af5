//! How much memory this process holds, and how much more it may take.

use std::fs;
use std::path::Path;

use nix::sys::resource::{Resource, getrlimit};

/// A search that needs more is rarely decided by it, and takes minutes to get there.
const MOST_BY_DEFAULT: u64 = 8 << 30;
/// For each version of control groups: its controller, where that is mounted, and its files with a limit.
const CONTROL_GROUPS: [(&str, &str, &[&str]); 2] = [
    ("", "sys/fs/cgroup", &["memory.max", "memory.high"]),
    ("memory", "sys/fs/cgroup/memory", &["memory.limit_in_bytes"]),
];

/// The bytes that are resident.
pub fn in_use() -> u64 {
    memory_stats::memory_stats().map_or(0, |used| used.physical_mem as u64)
}

/// The limit on [`in_use`] for a search that was given none. It leaves half of the room, since a table that
/// grows is copied whole, and more is mapped than is resident.
pub fn default_limit() -> u64 {
    let used = in_use();
    let own_limits = [Resource::RLIMIT_AS, Resource::RLIMIT_DATA].map(|resource| getrlimit(resource).ok());
    let limits = own_limits.into_iter().flatten().map(|(soft, _)| soft).chain(group_limit("/".as_ref()));
    // What the machine can give without swapping.
    let available = size_in("/proc/meminfo", "MemAvailable:");
    let room = limits.map(|limit| limit.saturating_sub(used)).chain(available).min();
    used + (room.unwrap_or(u64::MAX) / 2).min(MOST_BY_DEFAULT)
}

/// The bytes after `label` in one of the kernel's tables.
pub(crate) fn size_in(table: &str, label: &str) -> Option<u64> {
    let table = fs::read_to_string(table).ok()?;
    let kibibytes = table.lines().find_map(|line| line.strip_prefix(label)?.strip_suffix("kB"))?;
    Some(kibibytes.trim().parse::<u64>().ok()? << 10)
}

/// The least limit of this process's control group and of those above it. A container may see only the top.
fn group_limit(root: &Path) -> Option<u64> {
    let memberships = fs::read_to_string(root.join("proc/self/cgroup")).ok()?;
    let limit = |(controller, mount, files): (&str, &str, &[&str])| {
        let group = memberships.lines().find_map(|line| {
            let (controllers, group) = line.split_once(':')?.1.split_once(":/")?;
            controllers.split(',').any(|name| name == controller).then_some(Path::new(group))
        })?;
        let folders = group.ancestors().map(|group| root.join(mount).join(group));
        let files = folders.flat_map(|folder| files.iter().map(move |file| folder.join(file)));
        files.filter_map(|file| fs::read_to_string(file).ok()?.trim().parse().ok()).min()
    };
    CONTROL_GROUPS.into_iter().filter_map(limit).min()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn system(files: &[(&str, &str)]) -> tempfile::TempDir {
        let root = tempfile::tempdir().unwrap();
        for (path, text) in files {
            fs::create_dir_all(root.path().join(path).parent().unwrap()).unwrap();
            fs::write(root.path().join(path), text).unwrap();
        }
        root
    }

    #[test]
    fn a_group_is_held_to_the_limits_above_it() {
        let unified = system(&[
            ("proc/self/cgroup", "0::/jobs/ours\n"),
            ("sys/fs/cgroup/jobs/ours/memory.max", "max\n"),
            ("sys/fs/cgroup/jobs/memory.max", "4096\n"),
            ("sys/fs/cgroup/others/memory.max", "1\n"),
        ]);
        assert_eq!(group_limit(unified.path()), Some(4096));
        let container = system(&[
            ("proc/self/cgroup", "5:cpu:/a\n4:blkio,memory:/docker/0a1b\n0::/\n"),
            ("sys/fs/cgroup/memory/memory.limit_in_bytes", "8192\n"),
        ]);
        assert_eq!(group_limit(container.path()), Some(8192));
    }

    #[test]
    fn this_machine_leaves_some_room() {
        assert!(size_in("/proc/meminfo", "MemAvailable:").is_some_and(|bytes| bytes > 0));
        assert!(default_limit() > in_use());
    }
}
