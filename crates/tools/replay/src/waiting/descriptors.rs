//! Whether anything but the program itself can make a descriptor ready.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::Path;

use super::calls::Interface;
use crate::tracer::Thread;

/// A call that watches more is not judged.
const MOST_WATCHED: usize = 1 << 16;
const POLLFD_SIZE: usize = 8;

pub(super) fn is_internal(thread: Thread, descriptor: u32) -> bool {
    let Ok(target) = fs::read_link(format!("/proc/{}/fd/{descriptor}", thread.0)) else { return false };
    match &*target.to_string_lossy() {
        "anon_inode:[eventfd]" | "anon_inode:[signalfd]" => true,
        "anon_inode:[timerfd]" => facts(thread, descriptor)
            .is_some_and(|it| it.contains("it_value: (0, 0)") && it.contains("ticks: 0")),
        name => name.starts_with("pipe:") && !is_open_here(&target),
    }
}

/// Such a pipe is one that the program has inherited, or one of its standard streams.
fn is_open_here(pipe: &Path) -> bool {
    let Ok(entries) = fs::read_dir("/proc/self/fd") else { return true };
    entries.flatten().any(|entry| entry.path().read_link().is_ok_and(|it| it == pipe))
}

/// The descriptors that a call with these arguments waits for.
pub(super) fn watched(thread: Thread, interface: Interface, arguments: &[u64; 6]) -> Option<Vec<u32>> {
    let count = |argument: u64| Some(argument as u32 as usize).filter(|&count| count <= MOST_WATCHED);
    match interface {
        Interface::Poll => {
            let entries = memory(thread, arguments[0], count(arguments[1])? * POLLFD_SIZE)?;
            let numbers = entries.chunks(POLLFD_SIZE).filter_map(|it| it.first_chunk().copied());
            // A negative one is skipped.
            Some(numbers.filter_map(|bytes| i32::from_le_bytes(bytes).try_into().ok()).collect())
        }
        Interface::Select => {
            let (count, mut descriptors) = (count(arguments[0])?, Vec::new());
            for &address in arguments[1..4].iter().filter(|&&address| address != 0) {
                let set = memory(thread, address, count.div_ceil(8))?;
                descriptors.extend(
                    (0..count).filter(|bit| set[bit / 8] >> (bit % 8) & 1 == 1).map(|bit| bit as u32),
                );
            }
            Some(descriptors)
        }
        Interface::Epoll => {
            let facts = facts(thread, arguments[0] as u32)?;
            let entries = facts.lines().filter_map(|line| line.strip_prefix("tfd:"));
            entries.map(|entry| entry.split_whitespace().next()?.parse().ok()).collect()
        }
    }
}

fn facts(thread: Thread, descriptor: u32) -> Option<String> {
    fs::read_to_string(format!("/proc/{}/fdinfo/{descriptor}", thread.0)).ok()
}

fn memory(thread: Thread, address: u64, length: usize) -> Option<Vec<u8>> {
    let mut bytes = vec![0; length];
    File::open(format!("/proc/{}/mem", thread.0)).ok()?.read_exact_at(&mut bytes, address).ok()?;
    Some(bytes)
}
