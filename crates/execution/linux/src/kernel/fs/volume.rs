//! Calls about the file system that a node is on. The host's answer holds, apart from what is free.

use rustix::fs::{StatFs, StatVfsMountFlags};
use surely_ir::mask;
use surely_machine::Value;

use super::settle_input;
use crate::Reliance;
use crate::guest::{Field, Guest, Operations, unsupported};
use crate::kernel::vfs::Id;
use crate::kernel::{Errno, Kernel, Reply, SUCCESS, require};

pub fn volume_of(kernel: &Kernel, id: Id) -> Reply<StatFs> {
    let (given, node) = (&kernel.linux.settings.given, kernel.node(id));
    let volume = match node.is_pipe() {
        true => std::io::pipe().ok().and_then(|(end, _)| rustix::fs::fstatfs(end).ok()),
        false => given.host_path(id, node.device).and_then(|path| rustix::fs::statfs(path).ok()),
    };
    volume.map_or_else(|| unsupported("asking about a file system that this machine lacks"), Ok)
}

/// Fails if a node is mounted only for reading.
pub fn check_mount(kernel: &Kernel, id: Id) -> Reply<()> {
    let is_read_only = |volume: StatFs| volume.f_flags as u64 & StatVfsMountFlags::RDONLY.bits() != 0;
    let is_old = matches!(id, Id::Given(_)) && kernel.node(id).is_stored();
    require(!is_old || !volume_of(kernel, id).is_ok_and(is_read_only), Errno::ReadOnly)
}

/// `size` is the one that the calls ending in 64 are told.
pub fn statfs(guest: &mut Guest, kernel: &mut Kernel, id: Id, size: Option<Value>, buffer: Value) -> Reply {
    /// Of `struct statfs64`, without and with ARM's padding.
    const SIZES: [i32; 2] = [84, 88];
    if let Some(size) = size {
        require(SIZES.contains(&guest.int(size)?), Errno::Invalid)?;
    }
    settle_input(guest, kernel, id)?;
    let (world, volume, device) = (guest.world, volume_of(kernel, id)?, kernel.node(id).device);
    let (word, count) = (world.word(), if size.is_some() { 8 } else { world.word() });
    let (blocks, files) = (volume.f_blocks, volume.f_files);
    if blocks.max(files) > mask(8 * count) {
        return unsupported("the narrow `statfs` on so large a file system");
    }
    guest.linux.rely_on(Reliance::FileSystem);
    let (chance, turn) = (kernel.chance(), guest.draws.system_calls);
    let less = |name, all: u64| {
        let used = chance.of_kernel(name, &[turn], 64, all);
        world.subtract(64, all, used)
    };
    let (free, available) = (less("used", blocks), less("withheld", blocks));
    let available = world.lesser(64, free, available);
    let number = |value| Value::Number(value as u64);
    let values = [
        (word, number(volume.f_type)),
        (word, number(volume.f_bsize)),
        (count, Value::Number(blocks)),
        (count, free),
        (count, available),
        (count, Value::Number(files)),
        (count, less("inodes", files)),
        (8, chance.of_kernel("volume", &[device], 64, u64::MAX)),
        (word, number(volume.f_namelen)),
        (word, number(volume.f_frsize)),
        (word, number(volume.f_flags)),
    ];
    let mut end = 0;
    let fields: [Field; 11] = values.map(|(size, value)| {
        end += u64::from(size);
        (end - u64::from(size), size, value)
    });
    guest.write_structure(buffer, end + 4 * u64::from(word), &fields)?;
    SUCCESS
}
