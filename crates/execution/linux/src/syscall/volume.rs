//! Calls about the file system that a node is on. The host's answer holds, apart from what is free.

use rustix::fs::{StatFs, StatVfsMountFlags};
use surely_ir::{BinaryOp, mask};
use surely_machine::Value;

use super::operands::Field;
use super::{Errno, Failure, Reply, SUCCESS, require};
use crate::reliance::Reliance;
use crate::task::{Task, unsupported};
use crate::vfs::Id;

impl Task<'_, '_> {
    pub(super) fn volume(&self, id: Id) -> Result<StatFs, Failure> {
        let (given, node) = (&self.linux.settings.given, self.node(id));
        let volume = match node.is_pipe() {
            true => std::io::pipe().ok().and_then(|(end, _)| rustix::fs::fstatfs(end).ok()),
            false => given.host_path(id, node.device).and_then(|path| rustix::fs::statfs(path).ok()),
        };
        volume.map_or_else(|| unsupported("asking about a file system that this machine lacks"), Ok)
    }

    /// Fails if a node is mounted only for reading.
    pub(super) fn check_mount(&self, id: Id) -> Result<(), Failure> {
        let is_read_only = |volume: StatFs| volume.f_flags as u64 & StatVfsMountFlags::RDONLY.bits() != 0;
        let is_old = matches!(id, Id::Given(_)) && self.node(id).is_stored();
        require(!is_old || !self.volume(id).is_ok_and(is_read_only), Errno::ReadOnly)
    }

    /// `size` is the one that the calls ending in 64 are told.
    pub(super) fn statfs(&mut self, id: Id, size: Option<Value>, buffer: Value) -> Reply {
        /// Of `struct statfs64`, without and with ARM's padding.
        const SIZES: [i32; 2] = [84, 88];
        if let Some(size) = size {
            require(SIZES.contains(&self.int(size)?), Errno::Invalid)?;
        }
        self.settle(id)?;
        let (world, volume, device) = (self.world, self.volume(id)?, self.node(id).device);
        let (word, count) = (world.word(), if size.is_some() { 8 } else { world.word() });
        let (blocks, files) = (volume.f_blocks, volume.f_files);
        if blocks.max(files) > mask(8 * count) {
            return unsupported("the narrow `statfs` on so large a file system");
        }
        self.rely_on(Reliance::FileSystem);
        let (chance, turn) = (self.chance(), self.process.system_calls);
        let less = |name, all: u64| {
            let used = chance.of_kernel(name, &[turn], 64, all);
            world.binary(BinaryOp::Subtract, 64, Value::Number(all), used)
        };
        let (free, available) = (less("used", blocks), less("withheld", blocks));
        let available = world.select(64, world.binary(BinaryOp::Less, 64, free, available), free, available);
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
        self.write_structure(buffer, end + 4 * u64::from(word), &fields)?;
        SUCCESS
    }
}
