//! The `stat` family.

use surely_ir::BinaryOp;
use surely_machine::{PAGE, Value};

use super::operands::Field;
use super::{Errno, Failure, Reply, SUCCESS, require};
use crate::Luck;
use crate::clock::Reading;
use crate::reliance::Reliance;
use crate::task::Task;
use crate::vfs::{Data, Id, Kind, Node, Stamp};

/// The flags that concern only network file systems and automatic mounts.
const HINTS: i32 = 0x800 | SYNC_OR_NOT;
const SYNC_OR_NOT: i32 = 0x6000;
/// The minor numbers of the devices that hold pipes and everything else. Their major number is 0.
const PIPES: u64 = 13;
const FILES: u64 = 30;
/// The major number of `/dev/null` and its kin.
const MEMORY_DEVICES: u64 = 1;

struct Status {
    node: Node,
    inode: Value,
    mode: Value,
    device: u64,
    /// The major and minor numbers of the device that the node is.
    device_number: [u64; 2],
    size: Value,
    blocks: Value,
    stamps: [Reading; 3],
}

fn number(value: impl Into<u64>) -> Value {
    Value::Number(value.into())
}

impl Task<'_, '_> {
    /// When a node was last read, written and changed.
    fn stamps(&self, id: Id, node: &Node) -> [Reading; 3] {
        let source = self.linux.settings.stances.source(Luck::Time);
        let draw =
            |event| Reading::any_date(self.world, source, &format!("time.file.{}.{event}", id.inode()));
        node.stamps.map(|stamp| match stamp {
            Stamp::Known(reading) => reading,
            Stamp::Change(number) => draw(number.to_string()),
            Stamp::Read(number) => draw(format!("{number}.read")),
        })
    }

    fn status(&self, id: Id) -> Status {
        let (world, node) = (self.world, self.node(id));
        let size = match &node.kind {
            Kind::File(Data::Host(file)) => number(file.size),
            Kind::File(Data::Input) => self.linux.script().input_size(world),
            Kind::File(Data::Library(file)) => number(file.contents().len() as u64),
            Kind::File(Data::Fixed(_)) if self.linux.settings.given.path(id).starts_with("/sys") => {
                number(PAGE)
            }
            Kind::Folder(_) => number(PAGE),
            Kind::File(Data::Written(size)) => number(*size),
            Kind::Link(target) if !self.linux.settings.given.path(id).starts_with("/proc") => {
                number(target.len() as u64)
            }
            _ => number(0_u64),
        };
        let pages = world.binary(
            BinaryOp::Divide,
            64,
            world.binary(BinaryOp::Add, 64, size, number(PAGE - 1)),
            number(PAGE),
        );
        let blocks = match &node.kind {
            Kind::File(Data::Host(file)) => number(file.blocks),
            Kind::Link(_) => number(0_u64),
            _ => world.binary(BinaryOp::Multiply, 64, pages, number(PAGE / 512)),
        };
        let device_number = match node.kind {
            Kind::Null => [MEMORY_DEVICES, 3],
            Kind::Zero => [MEMORY_DEVICES, 5],
            Kind::Full => [MEMORY_DEVICES, 7],
            Kind::Random(minor) => [MEMORY_DEVICES, minor.into()],
            _ => [0, 0],
        };
        if !node.is_pipe() && !self.is_seeking_library() {
            self.rely_on(Reliance::FileSystem);
        }
        Status {
            inode: number(id.inode()),
            mode: number(node.type_code() << 12 | node.permissions),
            device: if node.is_pipe() { PIPES } else { FILES },
            device_number,
            size,
            blocks,
            stamps: self.stamps(id, &node),
            node,
        }
    }

    fn status_at(&mut self, at: Value, path: Value, flags: Value) -> Result<Status, Failure> {
        // The loader asks about a path only to skip folders in later searches, so each may as well exist.
        if self.is_seeking_library() && !self.path(path)?.is_empty() {
            return Ok(self.status(Id::ROOT));
        }
        self.resolve_with(at, path, flags, HINTS).map(|id| self.status(id))
    }

    pub(super) fn fstat(&mut self, number: Value, buffer: Value) -> Reply {
        let id = self.descriptor(number)?.1.node;
        self.write_stat(buffer, &self.status(id))
    }

    pub(super) fn stat(&mut self, at: Value, path: Value, buffer: Value, flags: Value) -> Reply {
        let status = self.status_at(at, path, flags)?;
        self.write_stat(buffer, &status)
    }

    fn write_stat(&mut self, buffer: Value, status: &Status) -> Reply {
        let (at, word, [major, minor]) = (self.dialect().stat(), self.world.word(), status.device_number);
        let mut fields: Vec<Field> = vec![
            (0, 8, number(status.device)),
            (at.inode, 8, status.inode),
            (at.links, 4, number(status.node.links)),
            (at.mode, 4, status.mode),
            (at.owner, 4, number(status.node.owner.id)),
            (at.owner + 4, 4, number(status.node.owner.group)),
            (at.device_number, 8, number(major << 8 | minor)),
            (at.size, 8, status.size),
            (at.block_size, 4, number(PAGE)),
            (at.blocks, 8, status.blocks),
        ];
        fields.extend(at.short_inode.map(|offset| (offset, 4, status.inode)));
        let words = status.stamps.iter().flat_map(|stamp| [stamp.whole, stamp.nanoseconds]);
        fields.extend(
            (at.stamps..).step_by(word.into()).zip(words).map(|(offset, value)| (offset, word, value)),
        );
        self.write_structure(buffer, at.length, &fields)?;
        SUCCESS
    }

    pub(super) fn statx(&mut self, [at, path, flags, wanted, buffer]: [Value; 5]) -> Reply {
        const BASIC_FIELDS: u32 = 0x7ff;
        /// Of the times of the last read, write and change.
        const STAMPS: [u64; 3] = [64, 112, 96];
        let wanted = self.int(wanted)?;
        require(wanted >= 0 && self.int(flags)? & SYNC_OR_NOT != SYNC_OR_NOT, Errno::Invalid)?;
        let status = self.status_at(at, path, flags)?;
        if wanted as u32 & !BASIC_FIELDS != 0 {
            self.rely_on(Reliance::Lacks(
                "the fields that `statx` adds to `stat`, such as the time of birth",
            ));
        }
        let mut fields: Vec<Field> = vec![
            (0, 4, number(BASIC_FIELDS)),
            (4, 4, number(PAGE)),
            (16, 4, number(status.node.links)),
            (20, 4, number(status.node.owner.id)),
            (24, 4, number(status.node.owner.group)),
            (28, 2, status.mode),
            (32, 8, status.inode),
            (40, 8, status.size),
            (48, 8, status.blocks),
            (128, 4, number(status.device_number[0])),
            (132, 4, number(status.device_number[1])),
            (140, 4, number(status.device)),
        ];
        for (offset, stamp) in STAMPS.into_iter().zip(status.stamps) {
            fields.extend([(offset, 8, stamp.whole), (offset + 8, 4, stamp.nanoseconds)]);
        }
        self.write_structure(buffer, 256, &fields)?;
        SUCCESS
    }
}
